#include "messages.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "control/protocol.h"
#include "qos/settings.h"
#include "sources/samplers.h"

enum { MAX_SOURCES = 16, MAX_24_BITS = 0xffffff };

#define SAME_RELEASE "use the same release of rocescope at both ends"

bool rs_message_is(const json_t *message, const char *type)
{
	return strcmp(rs_json_get_text(message, "type"), type) == 0;
}

static int malformed(const char *key, struct rs_error *err)
{
	return rs_fail(err, EPROTO, SAME_RELEASE, "a control message has no valid \"%s\"", key);
}

int rs_get_integer(const json_t *object, const char *key, int64_t least, int64_t most,
		   int64_t *value, struct rs_error *err)
{
	const json_t *json = json_object_get(object, key);

	*value = json_integer_value(json);
	if (json_is_integer(json) && *value >= least && *value <= most)
		return 0;
	return rs_fail(err, EPROTO, SAME_RELEASE,
		       "a control message needs \"%s\" from %" PRId64 " to %" PRId64, key, least,
		       most);
}

json_t *rs_hello_to_json(void)
{
	return json_pack("{ss si ss s[sss]}", "type", "hello", "version", RS_PROTOCOL_VERSION,
			 "program", "rocescope " RS_VERSION, "features", "rc-write", "counters",
			 "qos");
}

int rs_hello_check(const json_t *message, struct rs_error *err)
{
	json_int_t version = json_integer_value(json_object_get(message, "version"));

	if (!rs_message_is(message, "hello"))
		return rs_fail(err, EPROTO, SAME_RELEASE, "the first message must be a hello");
	if (version != RS_PROTOCOL_VERSION)
		return rs_fail(err, EPROTO, SAME_RELEASE,
			       "one end speaks protocol version %lld, and the other %d", version,
			       RS_PROTOCOL_VERSION);
	return 0;
}

json_t *rs_error_to_json(const struct rs_error *err)
{
	return json_pack("{ss so so}", "type", "error", "cause", rs_json_text(err->cause), "remedy",
			 rs_json_text(err->remedy));
}

int rs_error_from_json(const json_t *message, struct rs_error *err)
{
	*err = (struct rs_error){ .code = EREMOTEIO };
	rs_copy_printable(err->cause, sizeof(err->cause), rs_json_get_text(message, "cause"));
	rs_copy_printable(err->remedy, sizeof(err->remedy), rs_json_get_text(message, "remedy"));
	return -err->code;
}

static json_t *gids_to_json(const struct rs_port *port)
{
	json_t *list = json_array();

	for (const struct rs_gid *gid = port->gids; gid < port->gids + port->gid_count; gid++)
		json_array_append_new(list,
				      json_pack("{si ss si si ss}", "index", gid->index, "address",
						rs_format_gid(&gid->address).text, "prefix_bits",
						gid->prefix_bits, "roce_version", gid->v2 ? 2 : 1,
						"netdev", gid->netdev));
	return list;
}

json_t *rs_ports_to_json(const struct rs_queue *ports)
{
	const struct rs_port *port;
	json_t *list = json_array();

	for (size_t i = 0; (port = rs_queue_at(ports, i)); i++)
		json_array_append_new(list, json_pack("{ss si sb sb ss si so}", "device",
						      port->device, "port", port->number, "active",
						      port->active, "roce", port->roce, "state",
						      port->state, "mtu_bytes", port->mtu_bytes,
						      "gids", gids_to_json(port)));
	return list;
}

static int gid_from_json(const json_t *json, struct rs_gid *gid, struct rs_error *err)
{
	int64_t index, bits, version;

	if (rs_get_integer(json, "index", 0, INT32_MAX, &index, err) ||
	    rs_get_integer(json, "prefix_bits", 0, 128, &bits, err) ||
	    rs_get_integer(json, "roce_version", 1, 2, &version, err))
		return -err->code;
	*gid = (struct rs_gid){ (unsigned)index, .prefix_bits = (unsigned)bits,
				.v2 = version == 2 };
	rs_copy_printable(gid->netdev, sizeof(gid->netdev), rs_json_get_text(json, "netdev"));
	return rs_parse_gid(rs_json_get_text(json, "address"), &gid->address)
		       ? 0
		       : malformed("address", err);
}

static int port_from_json(const json_t *json, struct rs_port *port, struct rs_error *err)
{
	const json_t *gids = json_object_get(json, "gids");
	int64_t number, mtu_bytes;

	if (rs_get_integer(json, "port", 1, UINT8_MAX, &number, err) ||
	    rs_get_integer(json, "mtu_bytes", 0, INT32_MAX, &mtu_bytes, err))
		return -err->code;
	*port = (struct rs_port){
		.number = (unsigned)number,
		.active = json_is_true(json_object_get(json, "active")),
		.roce = json_is_true(json_object_get(json, "roce")),
		.mtu_bytes = (unsigned)mtu_bytes,
	};
	if (port->active && !rs_is_mtu(mtu_bytes))
		return malformed("mtu_bytes", err);
	rs_copy_printable(port->device, sizeof(port->device), rs_json_get_text(json, "device"));
	rs_copy_printable(port->state, sizeof(port->state), rs_json_get_text(json, "state"));
	for (size_t i = 0; i < json_array_size(gids) && i < RS_MAX_GIDS; i++)
		if (gid_from_json(json_array_get(gids, i), &port->gids[port->gid_count++], err))
			return -err->code;
	return 0;
}

int rs_ports_from_json(const json_t *list, struct rs_queue *ports, struct rs_error *err)
{
	if (!json_array_size(list) || json_array_size(list) > RS_MAX_PORTS)
		return malformed("ports", err);
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct rs_port port;

		if (port_from_json(json_array_get(list, i), &port, err))
			return -err->code;
		if (!rs_queue_push(ports, &port))
			return rs_out_of_memory(err);
	}
	return 0;
}

json_t *rs_address_to_json(const struct rs_address *address, int64_t qps)
{
	json_t *qpns = json_array();

	for (int64_t i = 0; i < qps; i++)
		json_array_append_new(qpns, json_integer(address->qpns[i]));
	return json_pack("{ss sI sI sI so}", "gid", rs_format_gid(&address->gid).text, "buffer",
			 (json_int_t)address->buffer, "rkey", (json_int_t)address->rkey, "psn",
			 (json_int_t)address->psn, "qpns", qpns);
}

int rs_address_from_json(const json_t *json, int64_t qps, struct rs_address *address,
			 struct rs_error *err)
{
	const json_t *qpns = json_object_get(json, "qpns");
	int64_t buffer, rkey, psn;

	if (rs_get_integer(json, "buffer", INT64_MIN, INT64_MAX, &buffer, err) ||
	    rs_get_integer(json, "rkey", 0, UINT32_MAX, &rkey, err) ||
	    rs_get_integer(json, "psn", 0, MAX_24_BITS, &psn, err))
		return -err->code;
	*address = (struct rs_address){ .buffer = (uint64_t)buffer, (uint32_t)rkey, (uint32_t)psn };
	if (!rs_parse_gid(rs_json_get_text(json, "gid"), &address->gid))
		return malformed("gid", err);
	if (json_array_size(qpns) != (size_t)qps)
		return malformed("qpns", err);
	for (size_t i = 0; i < (size_t)qps; i++) {
		json_int_t qpn = json_integer_value(json_array_get(qpns, i));

		if (qpn < 1 || qpn > MAX_24_BITS)
			return malformed("qpns", err);
		address->qpns[i] = (uint32_t)qpn;
	}
	return 0;
}

static const struct {
	const char *key;
	size_t offset;
	int64_t least, most;
} setup_numbers[] = {
	{ "port", offsetof(struct rs_setup, port), 1, UINT8_MAX },
	{ "gid_index", offsetof(struct rs_setup, gid_index), 0, UINT8_MAX },
	{ "size_bytes", offsetof(struct rs_setup, flow.size_bytes), 1, RS_MAX_SIZE_BYTES },
	{ "qps", offsetof(struct rs_setup, flow.qps), 1, RS_MAX_QPS },
	{ "depth", offsetof(struct rs_setup, flow.depth), 1, RS_MAX_DEPTH },
	{ "ack_timeout", offsetof(struct rs_setup, flow.ack_timeout), 0, RS_MAX_ACK_TIMEOUT },
	{ "mtu_bytes", offsetof(struct rs_setup, flow.mtu_bytes), RS_MIN_MTU_BYTES,
	  RS_MAX_MTU_BYTES },
	{ "tos", offsetof(struct rs_setup, flow.tos), 0, RS_MAX_TOS },
	{ "pace_ns", offsetof(struct rs_setup, pace_ns), 0, RS_MAX_PACE_NS },
};

json_t *rs_setup_to_json(const struct rs_setup *setup)
{
	json_t *message = json_pack("{ss ss ss ss so}", "type", "setup", "transport", "RC", "op",
				    "write", "device", setup->device, "address",
				    rs_address_to_json(&setup->address, setup->flow.qps));

	for (size_t i = 0; i < RS_COUNT_OF(setup_numbers); i++)
		json_object_set_new(message, setup_numbers[i].key,
				    json_integer(*(const int64_t *)((const char *)setup +
								    setup_numbers[i].offset)));
	return message;
}

int rs_setup_from_json(const json_t *message, struct rs_setup *setup, struct rs_error *err)
{
	if (strcmp(rs_json_get_text(message, "transport"), "RC") != 0 ||
	    strcmp(rs_json_get_text(message, "op"), "write") != 0)
		return rs_fail(err, EOPNOTSUPP, SAME_RELEASE,
			       "this server takes only transport \"RC\" with op \"write\"");
	for (size_t i = 0; i < RS_COUNT_OF(setup_numbers); i++)
		if (rs_get_integer(message, setup_numbers[i].key, setup_numbers[i].least,
				   setup_numbers[i].most,
				   (int64_t *)((char *)setup + setup_numbers[i].offset), err))
			return -err->code;
	if (!rs_is_mtu(setup->flow.mtu_bytes))
		return malformed("mtu_bytes", err);
	rs_copy_printable(setup->device, sizeof(setup->device),
			  rs_json_get_text(message, "device"));
	return rs_address_from_json(json_object_get(message, "address"), setup->flow.qps,
				    &setup->address, err);
}

struct rs_qos rs_qos_from_ready(const json_t *message)
{
	const json_t *json = json_object_get(message, "qos");
	struct rs_qos qos = rs_qos_from_json(json);

	for (enum rs_qos_part part = 0; !json && part < RS_QOS_PARTS; part++)
		rs_qos_miss(&qos, part, "upgrade rocescope on the server",
			    "its rocescope is too old to send them");
	return qos;
}

static json_t *known_values(json_t *known, const char *source)
{
	if (!json_object_get(known, source) && json_object_size(known) < MAX_SOURCES)
		json_object_set_new(known, source, json_object());
	return json_object_get(known, source);
}

json_t *rs_sweep_to_json(const struct rs_sweep *sweep, json_t *known)
{
	json_t *before = known_values(known, sweep->source), *changed = json_object();

	for (size_t i = 0; i < sweep->count; i++) {
		const struct rs_reading *reading = &sweep->readings[i];
		/* jansson's integers are signed, so the upper half of the range travels negative.
		 */
		json_t *value =
			reading->valid ? json_integer((json_int_t)reading->raw) : json_null();

		if (!json_equal(value, json_object_get(before, reading->name)))
			json_object_set(changed, reading->name, value);
		json_decref(value);
	}
	json_object_update(before, changed);
	return json_pack("{ss ss sI so}", "type", "readings", "source", sweep->source, "time_ns",
			 (json_int_t)sweep->time_ns, "changed", changed);
}

struct rs_sweep *rs_sweep_from_json(const json_t *message, json_t *known, struct rs_error *err)
{
	const char *source = rs_json_get_text(message, "source"), *name;
	json_t *values = known_values(known, source), *value;
	struct rs_sweep *sweep;
	int64_t time_ns;

	if (rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &time_ns, err))
		return NULL;
	if (json_object_update(values, json_object_get(message, "changed")) != 0 ||
	    json_object_size(values) > RS_MAX_SWEEP_READINGS) {
		malformed("changed", err);
		return NULL;
	}
	sweep = rs_sweep_create(source);
	if (!sweep) {
		rs_out_of_memory(err);
		return NULL;
	}
	sweep->time_ns = time_ns;
	json_object_foreach(values, name, value)
		rs_sweep_add(sweep, name, (uint64_t)json_integer_value(value),
			     json_is_integer(value));
	return sweep;
}
