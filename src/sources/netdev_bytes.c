/* The netdevs' own byte counts. Unlike rtnetlink, sysfs gives them without waiting for RTNL. */
#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "bond_sum.h"
#include "name_tables.h"
#include "sources/sysfs.h"

static int netdev_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
		       struct rs_error *err)
{
	struct rs_bond_sum *sums = malloc(sizeof(*sums));

	if (!sums)
		return rs_out_of_memory(err);
	if (rs_bond_sum_init(sums, RS_SOURCE_NETDEV, port, err)) {
		free(sums);
		return -err->code;
	}
	*min_pace_ns = 0;
	*state = sums;
	return 0;
}

static int netdev_read(void *state, struct rs_sample *sample, struct rs_error *err)
{
	static const char *const names[] = { "tx_bytes", "rx_bytes" };
	struct rs_bond_sum *sums = state;

	rs_bond_sum_start(sums);
	for (size_t n = 0; n < sums->netdevs.count; n++) {
		for (size_t i = 0; i < RS_COUNT_OF(names); i++) {
			struct rs_path path =
				rs_sysfs_netdev_file(sums->port, sums->netdevs.names[n],
						     rs_path("statistics/%s", names[i]).text);
			uint64_t bytes;

			if (!rs_sysfs_read_count(path.text, &bytes))
				return rs_fail(err, ENOENT, NULL, "cannot read %s", path.text);
			rs_bond_sum_add(sums, n, names[i], bytes);
		}
	}
	return rs_bond_sum_finish(sums, sample, err);
}

static void netdev_close(void *state)
{
	rs_bond_sum_release(state);
	free(state);
}

const struct rs_source_ops rs_netdev_source = {
	.source = RS_SOURCE_NETDEV,
	.method = "sysfs",
	.names = &rs_ethernet_names,
	.needs_netdev = true,
	.only_if_useful = true,
	.missing.counters = "the netdev's bytes",
	.open = netdev_open,
	.read = netdev_read,
	.close = netdev_close,
};
