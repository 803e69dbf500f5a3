/* The ports that a server offers. */
#include "base/json.h"
#include "base/text.h"
#include "control/messages.h"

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
		json_array_append_new(
			list, json_pack("{ss si sb sb sb si si ss si so}", "device", port->device,
					"port", port->number, "active", port->active, "roce",
					port->roce, "infiniband", port->infiniband, "lid",
					port->lid, "lmc", port->lmc, "state", port->state,
					"mtu_bytes", port->mtu_bytes, "gids", gids_to_json(port)));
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
		       : rs_malformed("address", err);
}

static int port_from_json(const json_t *json, struct rs_port *port, struct rs_error *err)
{
	const json_t *gids = json_object_get(json, "gids");
	int64_t number, mtu_bytes, lid, lmc;

	if (rs_get_integer(json, "port", 1, UINT8_MAX, &number, err) ||
	    rs_get_integer(json, "mtu_bytes", 0, INT32_MAX, &mtu_bytes, err) ||
	    rs_get_integer(json, "lid", 0, UINT16_MAX, &lid, err) ||
	    rs_get_integer(json, "lmc", 0, RS_MAX_LMC, &lmc, err))
		return -err->code;
	*port = (struct rs_port){
		.number = (unsigned)number,
		.active = rs_json_get_flag(json, "active"),
		.roce = rs_json_get_flag(json, "roce"),
		.infiniband = rs_json_get_flag(json, "infiniband"),
		.lid = (unsigned)lid,
		.lmc = (unsigned)lmc,
		.mtu_bytes = (unsigned)mtu_bytes,
	};
	if (port->active && !rs_is_mtu(mtu_bytes))
		return rs_malformed("mtu_bytes", err);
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
		return rs_malformed("ports", err);
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct rs_port port;

		if (port_from_json(json_array_get(list, i), &port, err))
			return -err->code;
		if (!rs_queue_push(ports, &port))
			return rs_out_of_memory(err);
	}
	return 0;
}
