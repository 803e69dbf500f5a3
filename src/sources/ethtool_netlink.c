/* Pause, FEC and link-down counts over ethtool netlink, which names them alike for all drivers. */
#include <errno.h>
#include <linux/ethtool_netlink.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "bond_sum.h"
#include "name_tables.h"
#include "sources/netlink_request.h"

#define MIN_PACE_NS (100 * RS_MS)
/* ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT, which headers before Linux 6.2 lack. */
enum { LINK_DOWN_COUNT = 7, MAX_COUNTS = 3 };

static const struct query {
	uint8_t command;
	int header;
	int nest; /* That holds the counts, if they must be asked for; else 0. */
	struct {
		int attribute;
		const char *name;
	} counts[MAX_COUNTS];
} queries[] = {
	{ ETHTOOL_MSG_PAUSE_GET,
	  ETHTOOL_A_PAUSE_HEADER,
	  ETHTOOL_A_PAUSE_STATS,
	  { { ETHTOOL_A_PAUSE_STAT_RX_FRAMES, "rx_pause_frames" },
	    { ETHTOOL_A_PAUSE_STAT_TX_FRAMES, "tx_pause_frames" } } },
	{ ETHTOOL_MSG_FEC_GET,
	  ETHTOOL_A_FEC_HEADER,
	  ETHTOOL_A_FEC_STATS,
	  { { ETHTOOL_A_FEC_STAT_CORRECTED, "fec_corrected_blocks" },
	    { ETHTOOL_A_FEC_STAT_UNCORR, "fec_uncorrectable_blocks" },
	    { ETHTOOL_A_FEC_STAT_CORR_BITS, "fec_corrected_bits" } } },
	{ ETHTOOL_MSG_LINKSTATE_GET,
	  ETHTOOL_A_LINKSTATE_HEADER,
	  0,
	  { { LINK_DOWN_COUNT, "link_down_events" } } },
};

struct standard {
	struct rs_bond_sum sums;
	struct nl_sock *socket;
	int family;

	/* For the callback of the request under way. */
	const struct query *query;
	size_t netdev;
};

static struct nlattr *find_count(struct nl_msg *message, int nest_type, int type)
{
	struct nlattr *found =
		nlmsg_find_attr(nlmsg_hdr(message), GENL_HDRLEN, nest_type ? nest_type : type);

	return found && nest_type ? nla_find(nla_data(found), nla_len(found), type) : found;
}

static int on_reply(struct nl_msg *message, void *context)
{
	struct standard *standard = context;
	const struct query *query = standard->query;

	for (size_t i = 0; i < MAX_COUNTS && query->counts[i].name; i++) {
		struct nlattr *count = find_count(message, query->nest, query->counts[i].attribute);
		size_t bytes = count ? (size_t)nla_len(count) : 0;

		/* FEC counts are arrays: the total and then each lane, or empty if not counted. */
		if (bytes >= sizeof(uint32_t))
			rs_bond_sum_add(&standard->sums, standard->netdev, query->counts[i].name,
					bytes >= sizeof(uint64_t) ? nla_get_u64(count)
								  : nla_get_u32(count));
	}
	return NL_OK;
}

/* NULL when memory runs out. */
static struct nl_msg *build_request(const struct standard *standard)
{
	const struct query *query = standard->query;
	struct nl_msg *request = nlmsg_alloc();
	struct nlattr *header = NULL;

	if (request && genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, standard->family, 0, 0,
				   query->command, ETHTOOL_GENL_VERSION))
		header = nla_nest_start(request, query->header | NLA_F_NESTED);
	if (header &&
	    !nla_put_string(request, ETHTOOL_A_HEADER_DEV_NAME,
			    standard->sums.netdevs.names[standard->netdev]) &&
	    !nla_put_u32(request, ETHTOOL_A_HEADER_FLAGS, query->nest ? ETHTOOL_FLAG_STATS : 0) &&
	    !nla_nest_end(request, header))
		return request;
	nlmsg_free(request);
	return NULL;
}

static int failed(int code, struct rs_error *err)
{
	return rs_fail(err, EIO, NULL, "ethtool netlink: %s", nl_geterror(code));
}

static int standard_read(void *state, struct rs_sample *sample, struct rs_error *err)
{
	struct standard *standard = state;

	rs_bond_sum_start(&standard->sums);
	for (size_t netdev = 0; netdev < standard->sums.netdevs.count; netdev++) {
		for (size_t i = 0; i < RS_COUNT_OF(queries); i++) {
			int ret;

			standard->netdev = netdev;
			standard->query = &queries[i];
			ret = rs_netlink_exchange(standard->socket, build_request(standard),
						  on_reply, standard);
			/* A driver or a kernel may refuse any one query, and answer the rest. */
			if (ret == -NLE_NODEV || ret == -NLE_NOMEM)
				return failed(ret, err);
		}
	}
	return rs_bond_sum_finish(&standard->sums, sample, err);
}

static void standard_close(void *state)
{
	struct standard *standard = state;

	nl_socket_free(standard->socket);
	rs_bond_sum_release(&standard->sums);
	free(standard);
}

static int find_family(struct standard *standard, struct rs_error *err)
{
	int ret;

	standard->socket = nl_socket_alloc();
	ret = standard->socket ? genl_connect(standard->socket) : -NLE_NOMEM;
	if (ret >= 0)
		ret = genl_ctrl_resolve(standard->socket, ETHTOOL_GENL_NAME);
	if (ret < 0)
		return failed(ret, err);
	standard->family = ret;
	nl_socket_disable_auto_ack(standard->socket);
	return 0;
}

static int standard_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
			 struct rs_error *err)
{
	struct standard *standard = calloc(1, sizeof(*standard));

	if (!standard)
		return rs_out_of_memory(err);
	if (rs_bond_sum_init(&standard->sums, RS_SOURCE_STANDARD, port, err) ||
	    find_family(standard, err)) {
		standard_close(standard);
		return -err->code;
	}
	*min_pace_ns = MIN_PACE_NS;
	*state = standard;
	return 0;
}

const struct rs_source_ops rs_standard_source = {
	.source = RS_SOURCE_STANDARD,
	.method = "netlink",
	.holds_rtnl = true,
	.names = &rs_ethernet_names,
	.needs_netdev = true,
	.needs_real_sysfs = true,
	.only_if_useful = true,
	.missing.counters = "the standard pause and FEC counts",
	.open = standard_open,
	.read = standard_read,
	.close = standard_close,
};
