/* How each vendor's RDMA driver differs from the others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All false is a driver that we know nothing about. */
struct rs_driver {
	const char *name;   /* "bnxt_re"; "" if unknown. */
	const char *prefix; /* Of that name, and of the PCI driver's: "bnxt". */
	uint32_t vendor_id, first_part_id;

	/* With neither, two QPs of one flow label may or may not take one path. */
	bool label_picks_path, ignores_flow_label;
	bool assigns_bond_ports; /* Each QP gets one, which mlx5dv can read and set. */

	/* ibv_query_qp() gives the DSCP in place of the ToS byte, and a RoCE QP's true SL. */
	bool reports_dscp, reports_service_level;

	bool ignores_ack_timeout, ignores_service_level;
	bool fixed_ud_header;	/* All UD has one UDP source port, and no ECN. */
	bool large_ud_requests; /* A UD send queue holds half of what the device reports. */

	bool needs_post_send; /* Of a batch, its ibv_wr_* calls fill in only the last header. */
	bool needs_sge;	      /* A request without an SGE may fail, so it gets an empty one. */
	bool copies_counters; /* Byte counters, the RDMA device's too, are refreshed by a timer. */
};

/* Neither returns NULL. The ids are those of ibv_query_device(). */
const struct rs_driver *rs_driver_of_device(uint32_t vendor_id, uint32_t part_id);
const struct rs_driver *rs_driver_named(const char *name);
