/* The "setup", and the addresses that the two ends exchange. */
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "control/messages.h"
#include "flow/settings.h"
#include "sources/samplers.h"

enum { MAX_24_BITS = 0xffffff, MULTICAST_QPN = 0xffffff };

#define FACT(field) #field, offsetof(struct rs_qp_facts, field)

static const struct {
	const char *key;
	size_t offset;
	int64_t max;
} qp_facts[] = {
	{ FACT(max_depth), RS_MAX_DEPTH },   { FACT(tos), RS_MAX_TOS },
	{ FACT(service_level), UINT8_MAX },  { FACT(flow_label), RS_MAX_FLOW_LABEL },
	{ FACT(ece_vendor_id), UINT32_MAX }, { FACT(ece_options), UINT32_MAX },
	{ FACT(bond_port), UINT8_MAX },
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
		if (json_object_get(json, qp_facts[i].key) &&
		    rs_get_integer(json, qp_facts[i].key, 0, qp_facts[i].max,
				   (int64_t *)((char *)facts + qp_facts[i].offset), err))
			return -err->code;
	return 0;
}

json_t *rs_address_to_json(const struct rs_address *address)
{
	json_t *qpns = json_array();

	for (size_t i = 0; i < address->qp_count; i++)
		json_array_append_new(qpns, json_integer(address->qpns[i]));
	return json_pack("{ss sI sI sI so si si si sb si so}", "gid",
			 rs_format_gid(&address->gid).text, "buffer", (json_int_t)address->buffer,
			 "rkey", (json_int_t)address->rkey, "psn", (json_int_t)address->psn, "qpns",
			 qpns, "reads", MAX(address->reads, 1), "lid", address->lid, "lmc",
			 address->lmc, "needs_grh", address->needs_grh, "cm_port", address->cm_port,
			 "qp", rs_qp_facts_to_json(&address->facts));
}

int rs_address_from_json(const json_t *json, int64_t qps, struct rs_address *address,
			 struct rs_error *err)
{
	const json_t *qpns = json_object_get(json, "qpns");
	int64_t buffer, rkey, psn, reads, lid, lmc, cm_port;

	if (rs_get_integer(json, "buffer", INT64_MIN, INT64_MAX, &buffer, err) ||
	    rs_get_integer(json, "rkey", 0, UINT32_MAX, &rkey, err) ||
	    rs_get_integer(json, "psn", 0, MAX_24_BITS, &psn, err) ||
	    rs_get_integer(json, "reads", 1, UINT8_MAX, &reads, err) ||

	    rs_get_integer(json, "lid", 0, RS_MAX_UNICAST_LID, &lid, err) ||
	    rs_get_integer(json, "lmc", 0, RS_MAX_LMC, &lmc, err) ||
	    rs_get_integer(json, "cm_port", 0, UINT16_MAX, &cm_port, err))
		return -err->code;
	*address = (struct rs_address){
		.buffer = (uint64_t)buffer,
		.rkey = (uint32_t)rkey,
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

json_t *rs_setup_to_json(const struct rs_setup *setup)
{
	json_t *message = json_pack(
		"{ss ss sb ss sI sI sI so}", "type", "setup", "job", setup->job, "more",
		setup->more, "device", setup->device, "port", (json_int_t)setup->port, "gid_index",
		(json_int_t)setup->gid_index, "pace_ns", (json_int_t)setup->pace_ns, "address",
		rs_address_to_json(&setup->address));

	if (setup->table_follows)
		json_object_set_new(message, "table_follows", json_true());
	json_object_update_new(message, rs_flow_to_json(&setup->flow));
	return message;
}

static int setting_from_json(const json_t *message, const struct rs_flow_setting *setting,
			     struct rs_flow *flow, struct rs_error *err)
{
	bool required = setting->saved == RS_SAVE_ALWAYS;
	int64_t value = rs_json_get_flag(message, setting->key);

	if (!required && !json_object_get(message, setting->key))
		return 0;
	if (rs_flow_setting_is_text(setting))
		return rs_flow_setting_parse(setting, rs_json_get_text(message, setting->key), flow)
			       ? 0
			       : rs_malformed(setting->key, err);
	if (setting->kind != RS_FLOW_FLAG &&
	    rs_get_integer(message, setting->key, required ? setting->min : MIN(setting->min, 0),
			   setting->max, &value, err))
		return -err->code;
	rs_flow_setting_set(setting, flow, value);
	return 0;
}

static int check_flow(const struct rs_setup *setup, struct rs_error *err)
{
	const struct rs_flow *flow = &setup->flow;

	if (flow->probe && (flow->qps == RS_MAX_QPS || rs_flow_is_lossy(flow)))
		return rs_malformed("probe", err);
	if (!rs_is_mtu(flow->mtu_bytes))
		return rs_malformed("mtu_bytes", err);
	if (rs_flow_needs_server(flow) != (setup->job[0] != '\0'))
		return rs_malformed("job", err);
	return rs_flow_check(flow, err);
}

int rs_setup_from_json(const json_t *message, struct rs_setup *setup, struct rs_error *err)
{
	*setup = (struct rs_setup){ .more = rs_json_get_flag(message, "more"),
				    .table_follows = rs_json_get_flag(message, "table_follows") };
	for (const struct rs_flow_setting *setting = rs_flow_settings; setting->key; setting++)
		if (setting_from_json(message, setting, &setup->flow, err))
			return -err->code;
	rs_copy_printable(setup->job, sizeof(setup->job), rs_json_get_text(message, "job"));
	rs_copy_printable(setup->device, sizeof(setup->device),
			  rs_json_get_text(message, "device"));
	if (rs_get_integer(message, "port", 1, UINT8_MAX, &setup->port, err) ||
	    rs_get_integer(message, "gid_index", 0, UINT8_MAX, &setup->gid_index, err) ||
	    rs_get_integer(message, "pace_ns", 0, RS_MAX_PACE_NS, &setup->pace_ns, err) ||
	    check_flow(setup, err))
		return -err->code;
	return rs_address_from_json(json_object_get(message, "address"), setup->flow.qps,
				    &setup->address, err);
}
