/* The list of counter sources. */
#include "base/text.h"
#include "sources/source.h"

extern const struct rs_source_ops rs_netlink_driver_source, rs_sysfs_driver_source,
	rs_sysfs_port_source, rs_ethtool_source, rs_standard_source, rs_netdev_source;

/* Add new rows at the end: the columns of series.csv come in this order. */
const struct rs_source_ops *const rs_sources[][3] = {
	{ &rs_netlink_driver_source, &rs_sysfs_driver_source },
	{ &rs_sysfs_port_source },
	{ &rs_ethtool_source },
	{ &rs_standard_source },
	{ &rs_netdev_source },
};

const size_t rs_source_count = RS_COUNT_OF(rs_sources);
