/* The driver's statistics. Netlink has their names, but only the ioctl has their values. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "bond_sum.h"
#include "name_tables.h"
#include "sources/host_info.h"

#define MIN_PACE_NS (10 * RS_MS)
/* mlx5 has about 70 for each of up to 256 channels. Only the pages in use take memory. */
#define NAMES_BYTES ((size_t)4 << 20)
#define VALUES_BYTES (NAMES_BYTES / ETH_GSTRING_LEN * sizeof(uint64_t))
/* A whole number of pages, whatever their size. */
#define GUARD_BYTES ((size_t)1 << 18)
enum { MAX_TRIES = 3 };

struct ethtool {
	struct rs_bond_sum sums;
	int socket;
	struct ethtool_stats *values;
	struct ethtool_gstrings *names;
	struct ethtool_gstrings *last_names[RS_MAX_NETDEVS];
};

/*
 * The kernel writes as many as the driver has by then, whatever size we give. So the buffer is
 * ample, and ends in a page that makes a longer list fail.
 */
static void *map_guarded(size_t bytes)
{
	void *buffer =
		mmap(NULL, bytes + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (buffer == MAP_FAILED)
		return NULL;
	if (mprotect(buffer, bytes, PROT_READ | PROT_WRITE) == 0)
		return buffer;
	munmap(buffer, bytes + GUARD_BYTES);
	return NULL;
}

static int send_ioctl(const struct ethtool *ethtool, size_t netdev, void *command,
		      struct rs_error *err)
{
	const char *name = ethtool->sums.netdevs.names[netdev];
	struct ifreq request = { .ifr_data = command };

	memcpy(request.ifr_name, name, IF_NAMESIZE);
	if (ioctl(ethtool->socket, SIOCETHTOOL, &request) == 0)
		return 0;
	return rs_fail(err, errno,
		       errno == EPERM || errno == EACCES
			       ? "allow the SIOCETHTOOL ioctl in the seccomp or SELinux policy"
			       : NULL,
		       "ethtool -S %s: %s", name, strerror(errno));
}

/* Sets @same if they are as they were the last time. */
static int read_names(struct ethtool *ethtool, size_t netdev, bool *same, struct rs_error *err)
{
	struct ethtool_gstrings *names = ethtool->names, **last = &ethtool->last_names[netdev];
	size_t bytes;

	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	if (send_ioctl(ethtool, netdev, names, err))
		return -err->code;
	bytes = sizeof(*names) + (size_t)names->len * ETH_GSTRING_LEN;
	*same = *last && (*last)->len == names->len && memcmp(*last, names, bytes) == 0;
	if (*same)
		return 0;
	free(*last);
	*last = malloc(bytes);
	if (!*last)
		return rs_out_of_memory(err);
	memcpy(*last, names, bytes);
	return 0;
}

static void add_values(struct ethtool *ethtool, size_t netdev)
{
	/* A name that fills its slot has no terminating NUL. */
	char name[ETH_GSTRING_LEN + 1] = "";

	for (size_t i = 0; i < ethtool->names->len; i++) {
		memcpy(name, ethtool->names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		rs_bond_sum_add(&ethtool->sums, netdev, name, ethtool->values->data[i]);
	}
}

/*
 * Moving PFC to another priority changes mlx5's names but not their number. So values count only
 * if the names were the same before and after them.
 */
static int read_netdev(struct ethtool *ethtool, size_t netdev, struct rs_error *err)
{
	bool same = false;

	if (!ethtool->last_names[netdev] && read_names(ethtool, netdev, &same, err))
		return -err->code;
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		*ethtool->values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
		if (send_ioctl(ethtool, netdev, ethtool->values, err) ||
		    read_names(ethtool, netdev, &same, err))
			return -err->code;
		if (same && ethtool->values->n_stats == ethtool->names->len) {
			add_values(ethtool, netdev);
			return 0;
		}
	}
	return rs_fail(err, EAGAIN, NULL, "ethtool -S %s: the list of names keeps changing",
		       ethtool->sums.netdevs.names[netdev]);
}

static int ethtool_read(void *state, struct rs_sample *sample, struct rs_error *err)
{
	struct ethtool *ethtool = state;

	rs_bond_sum_start(&ethtool->sums);
	for (size_t netdev = 0; netdev < ethtool->sums.netdevs.count; netdev++)
		if (read_netdev(ethtool, netdev, err))
			return -err->code;
	return rs_bond_sum_finish(&ethtool->sums, sample, err);
}

static void ethtool_close(void *state)
{
	struct ethtool *ethtool = state;

	for (size_t i = 0; i < RS_MAX_NETDEVS; i++)
		free(ethtool->last_names[i]);
	if (ethtool->names)
		munmap(ethtool->names, NAMES_BYTES + GUARD_BYTES);
	if (ethtool->values)
		munmap(ethtool->values, VALUES_BYTES + GUARD_BYTES);
	if (ethtool->socket >= 0)
		close(ethtool->socket);
	rs_bond_sum_release(&ethtool->sums);
	free(ethtool);
}

static int acquire(struct ethtool *ethtool, struct rs_error *err)
{
	ethtool->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (ethtool->socket < 0)
		return rs_fail(err, errno, NULL, "no socket for ethtool: %s", strerror(errno));
	ethtool->names = map_guarded(NAMES_BYTES);
	ethtool->values = map_guarded(VALUES_BYTES);
	return ethtool->names && ethtool->values ? 0 : rs_out_of_memory(err);
}

static int ethtool_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
			struct rs_error *err)
{
	struct ethtool *ethtool = calloc(1, sizeof(*ethtool));

	if (!ethtool)
		return rs_out_of_memory(err);
	ethtool->socket = -1;
	if (rs_bond_sum_init(&ethtool->sums, RS_SOURCE_ETHTOOL, port, err) ||
	    acquire(ethtool, err)) {
		ethtool_close(ethtool);
		return -err->code;
	}
	*min_pace_ns = MIN_PACE_NS;
	*state = ethtool;
	return 0;
}

static void explain_missing(const struct rs_source_port *port, const struct rs_sample *working,
			    struct rs_missing *missing)
{
	missing->hidden = rs_physical_netdevs(port).hidden || rs_is_virtual_function(port);
	if (!missing->hidden && rs_samples_have_column(working, "pause_rx", UINT_MAX))
		missing->counters = "PFC pauses and bytes by priority";
}

const struct rs_source_ops rs_ethtool_source = {
	.source = RS_SOURCE_ETHTOOL,
	.method = "ioctl",
	.holds_rtnl = true,
	.names = &rs_ethernet_names,
	.needs_netdev = true,
	.needs_real_sysfs = true,
	.only_if_useful = true,
	.missing = { "pauses, bytes by priority and link errors", .important = true },
	.explain_missing = explain_missing,
	.open = ethtool_open,
	.read = ethtool_read,
	.close = ethtool_close,
};
