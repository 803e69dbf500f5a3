/* From the drivers' and providers' source. None of it has been seen on hardware. */
#include "ports/driver_quirks.h"

#include <string.h>

#include "base/text.h"

static const struct rs_driver unknown = { .name = "" };

static const struct rs_driver drivers[] = {
	{
		.name = "mlx5",
		.prefix = "mlx5",
		.vendor_id = 0x02c9,
		.first_part_id = 0x1011, /* Those below are mlx4's. */
		.label_picks_path = true,
		.assigns_bond_ports = true,
		.large_ud_requests = true,
	},
	{
		.name = "bnxt_re",
		.prefix = "bnxt",
		.vendor_id = 0x14e4,
		.ignores_flow_label = true,
		.reports_dscp = true,
		.reports_service_level = true,
		.needs_post_send = true,
		.needs_sge = true,
		.copies_counters = true,
	},
	{
		.name = "irdma",
		.prefix = "irdma",
		.vendor_id = 0x8086,
		.label_picks_path = true,
		.ignores_ack_timeout = true,
		.ignores_service_level = true,
	},
	{
		/* The label sets the source port, but Pollara can spray a QP over many paths. */
		.name = "ionic",
		.prefix = "ionic",
		.vendor_id = 0x1dd8,
		.fixed_ud_header = true,
	},
	{
		.name = "hns",
		.prefix = "hns",
		.vendor_id = 0x19e5,
		.label_picks_path = true,
		.reports_dscp = true,
		.reports_service_level = true,
	},
};

const struct rs_driver *rs_driver_of_device(uint32_t vendor_id, uint32_t part_id)
{
	for (size_t i = 0; i < RS_COUNT_OF(drivers); i++)
		if (drivers[i].vendor_id == vendor_id && part_id >= drivers[i].first_part_id)
			return &drivers[i];
	return &unknown;
}

const struct rs_driver *rs_driver_named(const char *name)
{
	for (size_t i = 0; i < RS_COUNT_OF(drivers); i++)
		if (strncmp(name, drivers[i].prefix, strlen(drivers[i].prefix)) == 0)
			return &drivers[i];
	return &unknown;
}
