/* What the driver made of the path that we asked for, once the QPs are connected. */
#include <dlfcn.h>
#include <string.h>

#include "endpoint_private.h"

enum { ECN_BITS = 2, ECN_MASK = 3, MAX_DSCP = 63 };

/* By name, so that hosts with other NICs need no libmlx5. libibverbs has loaded it privately. */
static void *mlx5_function(const char *name)
{
	void *provider = dlopen("libmlx5.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
	void *function = dlsym(RTLD_DEFAULT, name);

	if (provider)
		dlclose(provider);
	return function;
}

/* Moves the probe's QP to the first QP's port. 1 if it is there, 0 if not, RS_ANY if unknown. */
static int align_bond_port(struct rs_endpoint *endpoint)
{
	int (*query)(struct ibv_qp *, uint8_t *, uint8_t *) =
		mlx5_function("mlx5dv_query_qp_lag_port");
	int (*modify)(struct ibv_qp *, uint8_t) = mlx5_function("mlx5dv_modify_qp_lag_port");
	struct ibv_qp *load = endpoint->qps[0].verbs,
		      *probe = endpoint->qps[endpoint->flow.qps].verbs;
	uint8_t load_port, probe_port, active_port;

	/* It fails alike without a bond, without DEVX, and on a bond's ports 3 and 4. */
	if (!query || !modify || query(load, &load_port, &active_port))
		return strstr(endpoint->name, "bond") || strstr(endpoint->gid.netdev, "bond")
			       ? RS_ANY
			       : 1;
	endpoint->address.facts.bond_port = load_port;
	return (!query(probe, &probe_port, &active_port) && probe_port == load_port) ||
	       !modify(probe, load_port);
}

static int align_probe(struct rs_endpoint *endpoint)
{
	const struct rs_driver *driver = endpoint->driver;

	if (!endpoint->flow.probe)
		return RS_ANY;
	/* There the LIDs and the service level pick the path. */
	if (endpoint->infiniband)
		return 1;
	if (driver->assigns_bond_ports)
		return align_bond_port(endpoint);
	return driver->label_picks_path ? 1 : driver->ignores_flow_label ? 0 : RS_ANY;
}

/* The ECN bits are the NIC's to set, and no driver reports those on the wire. */
static int64_t tos_of(const struct rs_endpoint *endpoint, int traffic_class)
{
	bool is_dscp = endpoint->driver->reports_dscp && endpoint->gid.v2;
	int dscp = is_dscp ? traffic_class : traffic_class >> ECN_BITS;

	/* Older bnxt_re hands the firmware the whole byte for a DSCP, to an unknown effect. */
	return dscp > MAX_DSCP ? RS_ANY : dscp << ECN_BITS | (endpoint->flow.tos & ECN_MASK);
}

static void read_path(const struct rs_endpoint *endpoint, struct rs_qp_facts *facts)
{
	struct ibv_qp_attr attr = { 0 };
	struct ibv_qp_init_attr init;

	/* A UD QP has no path of its own, and irdma reports none. */
	if (endpoint->flow.transport == RS_UD ||
	    ibv_query_qp(endpoint->qps[0].verbs, &attr, IBV_QP_AV, &init))
		return;
	if (endpoint->infiniband || endpoint->driver->reports_service_level)
		facts->service_level = attr.ah_attr.sl;
	if (!attr.ah_attr.is_global)
		return;
	facts->tos = tos_of(endpoint, attr.ah_attr.grh.traffic_class);
	if (attr.ah_attr.grh.flow_label)
		facts->flow_label = attr.ah_attr.grh.flow_label & RS_MAX_FLOW_LABEL;
}

void rs_qp_facts_query(struct rs_endpoint *endpoint)
{
	endpoint->address.facts.probe_shares_path = align_probe(endpoint);
	read_path(endpoint, &endpoint->address.facts);
}
