/* The "setup", and the addresses that the two ends exchange. */
#include <errno.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "optional.h"
#include "sources/samplers.h"

enum { MAX_24_BITS = 0xffffff, MULTICAST_QPN = 0xffffff };

/* Far beyond any link. */
#define MAX_RATE_BPS INT64_C(100000000000000)

#define FACT(field, max)                                                                           \
	{                                                                                          \
#field, offsetof(struct rs_qp_facts, field), max                                   \
	}

static const struct {
	const char *key;
	size_t offset;
	int64_t max;
} qp_facts[] = {
	FACT(max_depth, RS_MAX_DEPTH),	 FACT(tos, RS_MAX_TOS),
	FACT(service_level, UINT8_MAX),	 FACT(flow_label, RS_MAX_FLOW_LABEL),
	FACT(ece_vendor_id, UINT32_MAX), FACT(ece_options, UINT32_MAX),
	FACT(bond_port, UINT8_MAX),
};

json_t *rs_qp_facts_to_json(const struct rs_qp_facts *facts)
{
	json_t *json = json_pack("{ss*}", "driver", facts->driver[0] ? facts->driver : NULL);

	for (size_t i = 0; i < RS_COUNT_OF(qp_facts); i++) {
		int64_t value = *(const int64_t *)((const char *)facts + qp_facts[i].offset);

		if (value != RS_ANY)
			json_object_set_new(json, qp_facts[i].key, json_integer(value));
	}
	if (facts->probe_shares_path != RS_ANY)
		json_object_set_new(json, "probe_shares_path",
				    json_boolean(facts->probe_shares_path));
	return json;
}

static int qp_facts_from_json(const json_t *json, struct rs_qp_facts *facts, struct rs_error *err)
{
	const json_t *shares = json_object_get(json, "probe_shares_path");

	*facts = RS_NO_QP_FACTS;
	rs_copy_printable(facts->driver, sizeof(facts->driver), rs_json_get_text(json, "driver"));
	if (json_is_boolean(shares))
		facts->probe_shares_path = json_is_true(shares);
	for (size_t i = 0; i < RS_COUNT_OF(qp_facts); i++)
		if (rs_get_optional(json, qp_facts[i].key, 0, qp_facts[i].max,
				    (int64_t *)((char *)facts + qp_facts[i].offset), err))
			return -err->code;
	return 0;
}

json_t *rs_address_to_json(const struct rs_address *address)
{
	json_t *qpns = json_array();

	for (size_t i = 0; i < address->qp_count; i++)
		json_array_append_new(qpns, json_integer(address->qpns[i]));
	return json_pack("{ss sI sI sI so si si si sb si si so}", "gid",
			 rs_format_gid(&address->gid).text, "buffer", (json_int_t)address->buffer,
			 "rkey", (json_int_t)address->rkey, "psn", (json_int_t)address->psn, "qpns",
			 qpns, "reads", MAX(address->reads, 1), "lid", address->lid, "lmc",
			 address->lmc, "needs_grh", address->needs_grh, "cm_port", address->cm_port,
			 "slices", (int)MAX(address->slices, 1), "qp",
			 rs_qp_facts_to_json(&address->facts));
}

int rs_address_from_json(const json_t *json, int64_t qps, struct rs_address *address,
			 struct rs_error *err)
{
	const json_t *qpns = json_object_get(json, "qpns");
	int64_t buffer, rkey, psn, reads = 1, lid = 0, lmc = 0, cm_port = 0, slices = 1;

	if (rs_get_integer(json, "buffer", INT64_MIN, INT64_MAX, &buffer, err) ||
	    rs_get_integer(json, "rkey", 0, UINT32_MAX, &rkey, err) ||
	    rs_get_integer(json, "psn", 0, MAX_24_BITS, &psn, err) ||
	    rs_get_optional(json, "reads", 1, UINT8_MAX, &reads, err) ||
	    rs_get_optional(json, "slices", 1, RS_MAX_QPS, &slices, err) ||
	    rs_get_optional(json, "lid", 0, RS_MAX_UNICAST_LID, &lid, err) ||
	    rs_get_optional(json, "lmc", 0, RS_MAX_LMC, &lmc, err) ||
	    rs_get_optional(json, "cm_port", 0, UINT16_MAX, &cm_port, err))
		return -err->code;
	*address = (struct rs_address){
		.buffer = (uint64_t)buffer,
		.rkey = (uint32_t)rkey,
		.slices = (uint32_t)slices,
		.psn = (uint32_t)psn,
		.qp_count = json_array_size(qpns),
		.reads = (uint8_t)reads,
		.lid = (uint16_t)lid,
		.lmc = (uint8_t)lmc,
		.needs_grh = rs_json_get_flag(json, "needs_grh"),
		.cm_port = (uint16_t)cm_port,
	};
	if (!rs_parse_gid(rs_json_get_text(json, "gid"), &address->gid))
		return rs_malformed("gid", err);
	if (address->qp_count - (size_t)qps > 1 || address->qp_count > RS_MAX_QPS)
		return rs_malformed("qpns", err);
	for (size_t i = 0; i < address->qp_count; i++) {
		json_int_t qpn = json_integer_value(json_array_get(qpns, i));

		if (qpn < 1 || qpn >= MULTICAST_QPN)
			return rs_malformed("qpns", err);
		address->qpns[i] = (uint32_t)qpn;
	}
	return qp_facts_from_json(json_object_get(json, "qp"), &address->facts, err);
}

#define AT(field) offsetof(struct rs_setup, field)

static const struct {
	const char *key;
	size_t offset;
	int64_t min, max;
	bool optional; /* Then it is 0 if left out. */
} numbers[] = {
	{ "port", AT(port), 1, UINT8_MAX, false },
	{ "gid_index", AT(gid_index), 0, UINT8_MAX, false },
	{ "size_bytes", AT(flow.size_bytes), 1, RS_MAX_SIZE_BYTES, false },
	{ "qps", AT(flow.qps), 1, RS_MAX_QPS, false },
	{ "depth", AT(flow.depth), 1, RS_MAX_DEPTH, false },
	{ "ack_timeout", AT(flow.ack_timeout), 0, RS_MAX_ACK_TIMEOUT, false },
	{ "mtu_bytes", AT(flow.mtu_bytes), RS_MIN_MTU_BYTES, RS_MAX_MTU_BYTES, false },
	{ "tos", AT(flow.tos), 0, RS_MAX_TOS, false },
	{ "pace_ns", AT(pace_ns), 0, RS_MAX_PACE_NS, false },
	{ "receive_depth", AT(flow.receive_depth), 0, RS_MAX_DEPTH, true },
	{ "post_list", AT(flow.post_list), 0, RS_MAX_POST_LIST, true },
	{ "threads", AT(flow.threads), 0, RS_MAX_THREADS, true },
	{ "messages", AT(flow.messages), 0, RS_MAX_MESSAGES, true },
	{ "rate_bps", AT(flow.rate_bps), 0, MAX_RATE_BPS, true },
	{ "service_level", AT(flow.service_level), 0, RS_MAX_SERVICE_LEVEL, true },
	{ "flow_label", AT(flow.flow_label), 0, RS_MAX_FLOW_LABEL, true },
	{ "path", AT(flow.path), RS_ALL_PATHS, (1 << RS_MAX_LMC) - 1, true },
};

static const struct {
	const char *key;
	size_t offset;
} flags[] = {
	{ "more", AT(more) },
	{ "both_ways", AT(flow.both_ways) },
	{ "rdma_cm", AT(flow.rdma_cm) },
	{ "probe", AT(flow.probe) },
	{ "routed", AT(flow.routed) },
	{ "huge_pages", AT(flow.huge_pages) },
	{ "unpinned", AT(flow.unpinned) },
	{ "auto_depth", AT(flow.auto_depth) },
};

json_t *rs_setup_to_json(const struct rs_setup *setup)
{
	const struct rs_flow *flow = &setup->flow;
	const char *fields = (const char *)setup;
	json_t *message = json_pack("{ss ss ss ss ss so}", "type", "setup", "transport",
				    rs_transport_name(flow->transport), "op", rs_op_name(flow->op),
				    "job", setup->job, "device", setup->device, "address",
				    rs_address_to_json(&setup->address));

	for (size_t i = 0; i < RS_COUNT_OF(numbers); i++)
		json_object_set_new(message, numbers[i].key,
				    json_integer(*(const int64_t *)(fields + numbers[i].offset)));
	for (size_t i = 0; i < RS_COUNT_OF(flags); i++)
		json_object_set_new(message, flags[i].key,
				    json_boolean(*(const bool *)(fields + flags[i].offset)));
	/* To a server that knows of no probe, its QP is one more like the rest. */
	json_object_set_new(message, "qps", json_integer(flow->qps + flow->probe));
	return message;
}

static int check_flow(struct rs_setup *setup, struct rs_error *err)
{
	struct rs_flow *flow = &setup->flow;

	flow->qps -= flow->probe;
	if (!flow->qps || (flow->probe && rs_flow_is_lossy(flow)))
		return rs_malformed("probe", err);
	if (!rs_is_mtu(flow->mtu_bytes))
		return rs_malformed("mtu_bytes", err);
	if (rs_flow_needs_server(flow) != (setup->job[0] != '\0'))
		return rs_malformed("job", err);
	return rs_flow_check(flow, err);
}

int rs_setup_from_json(const json_t *message, struct rs_setup *setup, struct rs_error *err)
{
	char *fields = (char *)setup;

	*setup = (struct rs_setup){ 0 };
	if (!rs_parse_transport(rs_json_get_text(message, "transport"), &setup->flow.transport) ||
	    !rs_parse_op(rs_json_get_text(message, "op"), &setup->flow.op))
		return rs_fail(err, EOPNOTSUPP, RS_SAME_RELEASE,
			       "this server takes only transport RC, UC or UD, with op write, read "
			       "or send");
	for (size_t i = 0; i < RS_COUNT_OF(numbers); i++)
		if ((numbers[i].optional ? rs_get_optional : rs_get_integer)(
			    message, numbers[i].key, numbers[i].min, numbers[i].max,
			    (int64_t *)(fields + numbers[i].offset), err))
			return -err->code;
	for (size_t i = 0; i < RS_COUNT_OF(flags); i++)
		*(bool *)(fields + flags[i].offset) = rs_json_get_flag(message, flags[i].key);
	rs_copy_printable(setup->job, sizeof(setup->job), rs_json_get_text(message, "job"));
	rs_copy_printable(setup->device, sizeof(setup->device),
			  rs_json_get_text(message, "device"));
	if (check_flow(setup, err))
		return -err->code;
	return rs_address_from_json(json_object_get(message, "address"), setup->flow.qps,
				    &setup->address, err);
}
