/*
 * A rail cannot be too fast, so the reference is near the top, and stays valid when most rails are
 * slow. It is the second best, so that one high outlier does not make the others look slow.
 */
#include "analysis/rail_outliers.h"

#include <math.h>

#define MIN_GAP_SHARE 0.03
/* Outages widen a spread and only lower the mean, so an uneven reference must not hide more. */
#define MAX_GAP_SHARE 0.1

bool rs_falls_short(double gbps, double reference_gbps, double spread_gbps)
{
	return reference_gbps - gbps > fmin(fmax(MIN_GAP_SHARE * reference_gbps, spread_gbps),
					    MAX_GAP_SHARE * reference_gbps);
}

/* The fastest at @link_gbps other than @except; @count if there is none. */
static size_t fastest(const struct rs_peer *peers, size_t count, double link_gbps, size_t except)
{
	size_t found = count;

	for (size_t i = 0; i < count; i++)
		if (i != except && peers[i].link_gbps == link_gbps && !isnan(peers[i].gbps) &&
		    (found == count || peers[i].gbps > peers[found].gbps))
			found = i;
	return found;
}

static bool is_behind(const struct rs_peer *peer, const struct rs_peer *other)
{
	return rs_falls_short(peer->gbps, other->gbps, other->spread_gbps);
}

void rs_compare_peers(struct rs_peer *peers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct rs_peer *peer = &peers[i];
		size_t best = fastest(peers, count, peer->link_gbps, count);

		peer->against = fastest(peers, count, peer->link_gbps, best);
		if (isnan(peer->gbps) || peer->against == count)
			peer->standing = RS_PEERLESS;
		else if (i == best && is_behind(&peers[peer->against], peer))
			peer->standing = RS_AHEAD;
		else
			peer->standing =
				is_behind(peer, &peers[peer->against]) ? RS_BEHIND : RS_IN_LINE;
	}
}
