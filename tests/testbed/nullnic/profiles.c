/* What each vendor's driver does its own way, as read in its source. */
#include <stdio.h>
#include <stdlib.h>

#include "nullnic.h"

enum { MELLANOX = 0x02c9, ECE_VENDOR = 0x15b3, ECE_VERSION = 1 << 28, CONNECTX_7 = 0x1021 };

static const struct profile profiles[] = {
	{ .name = "plain" },
	{ "mlx5", MELLANOX, CONNECTX_7, .has_ece = true },
	{ "mlx5-bond", MELLANOX, CONNECTX_7, .has_ece = true, .bonded = true },
	/* Broadcom's own driver, on a chip with several lossless queues. */
	{ "bnxt_re", 0x14e4, .max_inline = 96, .no_uc = true, .needs_sge = true,
	  .ignores_qp_access = true, .path_by_qpn = true, .reports_dscp = true, .default_dscp = 26,
	  .default_priority = 3 },
	{ "irdma", 0x8086, .max_depth = 4063, .max_inline = 101, .no_uc = true,
	  .ignores_qp_access = true, .reports_no_path = true },
	{ .name = "ionic", .vendor_id = 0x1dd8, .no_uc = true },
	{ "hns", 0x19e5, .no_uc = true, .reports_dscp = true },
};

struct profile profile_named(const char *name)
{
	if (!name || !*name)
		return (struct profile){ 0 };
	for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++)
		if (strcmp(profiles[i].name, name) == 0)
			return profiles[i];
	fprintf(stderr, "nullnic: there is no profile %s\n", name);
	abort();
}

void set_vector(struct qp *qp, const struct ibv_ah_attr *vector)
{
	qp->vector = *vector;
	if (settings.profile.default_dscp && !(vector->grh.traffic_class >> 2)) {
		qp->vector.grh.traffic_class = settings.profile.default_dscp << 2;
		qp->vector.sl = settings.profile.default_priority;
	}
	if (settings.profile.path_by_qpn)
		qp->vector.grh.flow_label = 0;
}

struct ibv_ah_attr report_vector(const struct qp *qp)
{
	struct ibv_ah_attr vector = qp->vector;

	if (settings.profile.reports_dscp)
		vector.grh.traffic_class >>= 2;
	/* mlx5 keeps a RoCE QP's in another field than the one that it reads. */
	if (settings.profile.vendor_id == MELLANOX && !settings.lid)
		vector.sl = 0;
	return settings.profile.reports_no_path ? (struct ibv_ah_attr){ 0 } : vector;
}

uint32_t path_of(const struct qp *qp)
{
	uint32_t entropy = qp->vector.grh.flow_label ? qp->vector.grh.flow_label : qp->dest_qp_num;

	return (settings.lid ? qp->vector.dlid : entropy) % (PATHS / 2) * 2 + (qp->bond_port == 2);
}

int ibv_query_ece(struct ibv_qp *base, struct ibv_ece *ece)
{
	const struct qp *qp = (struct qp *)base;

	if (!settings.profile.has_ece)
		return EOPNOTSUPP;
	*ece = (struct ibv_ece){ .vendor_id = ECE_VENDOR,
				 .options =
					 qp->ece ? qp->ece : ECE_VERSION | (uint32_t)settings.ece };
	return 0;
}

/* It takes effect on the way to RTR, less the options that this device lacks. */
int ibv_set_ece(struct ibv_qp *base, struct ibv_ece *ece)
{
	if (!settings.profile.has_ece)
		return EOPNOTSUPP;
	if (ece->vendor_id != ECE_VENDOR || ece->comp_mask)
		return EINVAL;
	((struct qp *)base)->ece_asked = ece->options & (ECE_VERSION | settings.ece);
	return 0;
}

int mlx5dv_query_qp_lag_port(struct ibv_qp *base, uint8_t *port, uint8_t *active_port)
{
	*port = *active_port = ((struct qp *)base)->bond_port;
	return *port ? 0 : EOPNOTSUPP;
}

int mlx5dv_modify_qp_lag_port(struct ibv_qp *base, uint8_t port)
{
	if (!settings.profile.bonded || base->state != IBV_QPS_RTS)
		return EOPNOTSUPP;
	((struct qp *)base)->bond_port = port;
	return 0;
}
