#include "stats.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_HOLDS = 16384, MAX_PENDING = 32768, MIN_PINGS_FOR_MEDIAN = 3 };

/* The slowest counters are refreshed once a second. */
#define COUNTER_WAIT_NS (1200 * RS_MS)
/* A hold that explains a ping ends shortly before it. A ping's number recurs only after minutes. */
#define HOLDS_KEPT_NS (2 * RS_SECOND)

struct rs_latency_stats *rs_latency_stats_create(enum rs_op op, const int priorities[2])
{
	struct rs_latency_stats *stats = calloc(1, sizeof(*stats));

	if (!stats)
		return NULL;
	stats->op = op;
	rs_counter_events_init(&stats->rises, priorities);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		stats->from[host].holds = RS_QUEUE_OF(struct rs_span);
		stats->from[host].pending = RS_QUEUE_OF(struct rs_outlier);
	}
	return stats;
}

void rs_latency_stats_destroy(struct rs_latency_stats *stats)
{
	if (!stats)
		return;
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		rs_queue_free(&stats->from[host].holds);
		rs_queue_free(&stats->from[host].pending);
	}
	rs_counter_events_release(&stats->rises);
	free(stats);
}

static enum rs_host other(enum rs_host host)
{
	return host == RS_LOCAL ? RS_REMOTE : RS_LOCAL;
}

/* A slow ping that is the only one measured must not be its own reference. */
static int64_t typical_ns(const struct rs_ping_stats *direction)
{
	bool enough = direction->trips.count >= MIN(direction->warm_up.count, MIN_PINGS_FOR_MEDIAN);
	const struct rs_histogram *trips =
		direction->trips.count && enough ? &direction->trips : &direction->warm_up;

	return trips->count ? llround(rs_histogram_quantile_ns(trips, 0.5)) : 0;
}

/* On the edge of a bin, so that the histogram counts outliers exactly. */
int64_t rs_ping_stats_threshold_ns(const struct rs_ping_stats *direction)
{
	int64_t median_ns = typical_ns(direction);

	return median_ns ? rs_histogram_edge_ns(
				   rs_histogram_bin(rs_outlier_threshold_ns(median_ns)) + 1)
			 : 0;
}

/* An answered ping is known by its number. A lost one is long enough to be matched by time. */
static int64_t hold_ns(const struct rs_queue *holds, const struct rs_span *ping)
{
	int64_t start_ns = ping->end_ns - ping->length_ns, longest_ns = 0;

	for (size_t i = 0; i < holds->count; i++) {
		const struct rs_span *hold = rs_queue_at(holds, i);

		if (ping->lost)
			longest_ns = MAX(longest_ns,
					 MIN(hold->end_ns, ping->end_ns) -
						 MAX(hold->end_ns - hold->length_ns, start_ns));
		else if (hold->number == ping->number)
			longest_ns = MAX(longest_ns, MIN(hold->length_ns, ping->length_ns));
	}
	return longest_ns;
}

static void keep_if_worst(struct rs_ping_stats *direction, const struct rs_outlier *outlier)
{
	size_t at = direction->kept_count;

	for (; at && direction->kept[at - 1].ping.length_ns < outlier->ping.length_ns; at--)
		if (at < RS_OUTLIERS_KEPT)
			direction->kept[at] = direction->kept[at - 1];
	if (at < RS_OUTLIERS_KEPT)
		direction->kept[at] = *outlier;
	direction->kept_count = MIN(direction->kept_count + 1, RS_OUTLIERS_KEPT);
}

static void attribute(struct rs_latency_stats *stats, enum rs_host host, struct rs_outlier *outlier)
{
	struct rs_ping_stats *direction = &stats->from[host], *remote = &stats->from[other(host)];
	struct rs_outlier_evidence *evidence = &outlier->evidence;
	const struct rs_span *ping = &outlier->ping;
	const struct rs_rise *rise =
		rs_counter_events_find(&stats->rises, ping->end_ns - ping->length_ns, ping->end_ns);
	/* A stall of the host that waits loses no answer, except that a later WRITE replaces one.
	 */
	int64_t own_ns = ping->lost && stats->op != RS_WRITE ? 0 : ping->gap_ns;
	int64_t remote_ns = hold_ns(&remote->holds, ping);

	evidence->local_gap_ns = host == RS_LOCAL ? own_ns : remote_ns;
	evidence->remote_gap_ns = host == RS_LOCAL ? remote_ns : own_ns;
	evidence->fabric_counted = rise != NULL;
	if (rise)
		outlier->rise = *rise;
	outlier->remote_reported = remote_ns || remote->end_ns >= ping->end_ns;
	outlier->cause = rs_outlier_cause_of(evidence);
	direction->by_cause[outlier->cause]++;
	keep_if_worst(direction, outlier);
}

/* A first ping may be slow enough to be the whole warm-up, and then only later ones show that. */
static void attribute_oldest(struct rs_latency_stats *stats, enum rs_host host)
{
	struct rs_ping_stats *direction = &stats->from[host];
	struct rs_outlier *outlier = rs_queue_at(&direction->pending, 0);

	if (!outlier->counted && outlier->ping.length_ns >= rs_ping_stats_threshold_ns(direction)) {
		outlier->counted = true;
		outlier->evidence.typical_ns = typical_ns(direction);
		direction->outliers++;
	}
	if (outlier->counted)
		attribute(stats, host, outlier);
	rs_queue_pop(&direction->pending);
}

void rs_latency_stats_attribute(struct rs_latency_stats *stats, bool last)
{
	const struct rs_ping_stats *local = &stats->from[RS_LOCAL],
				   *remote = &stats->from[RS_REMOTE];
	/* By the start of a slice: a stall ends one, and its hold is in the next. */
	int64_t reported_ns = MIN(MIN(local->reported_ns, remote->reported_ns),
				  MIN(local->end_ns, remote->end_ns) - COUNTER_WAIT_NS);

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		const struct rs_queue *pending = &stats->from[host].pending;
		struct rs_queue *holds = &stats->from[other(host)].holds;
		const struct rs_outlier *oldest;
		const struct rs_span *hold;

		while ((oldest = rs_queue_at(pending, 0)) &&
		       (last || oldest->ping.end_ns < reported_ns || pending->count > MAX_PENDING))
			attribute_oldest(stats, host);
		while ((hold = rs_queue_at(holds, 0)) && hold->end_ns < reported_ns - HOLDS_KEPT_NS)
			rs_queue_pop(holds);
	}
}

static bool add_outliers(struct rs_ping_stats *direction, enum rs_host host,
			 const struct rs_slice *slice)
{
	int64_t threshold_ns = rs_ping_stats_threshold_ns(direction),
		median_ns = typical_ns(direction);
	bool ok = true;

	direction->outliers += slice->lost + rs_histogram_count_from(
						     &slice->trips, rs_histogram_bin(threshold_ns));
	for (size_t i = 0; ok && i < slice->slow.count; i++) {
		const struct rs_span *ping = &slice->slow.items[i];
		const struct rs_outlier outlier = {
			.from = host,
			.ping = *ping,
			.counted = ping->lost || ping->length_ns >= threshold_ns,
			.evidence = { .trip_ns = ping->length_ns,
				      .typical_ns = median_ns,
				      .warm_up = slice->warm_up && !ping->lost },
		};

		if (outlier.counted || slice->warm_up)
			ok = rs_queue_push(&direction->pending, &outlier);
	}
	return ok;
}

/* Drops the shortest and not the oldest, which pending outliers may still need. */
static bool thin_out(struct rs_queue *holds)
{
	bool ok = true;

	for (int64_t min_ns = RS_US; ok && holds->count > MAX_HOLDS / 2; min_ns *= 2) {
		for (size_t left = holds->count; ok && left; left--) {
			const struct rs_span hold = *(struct rs_span *)rs_queue_at(holds, 0);

			rs_queue_pop(holds);
			ok = hold.length_ns < min_ns || rs_queue_push(holds, &hold);
		}
	}
	return ok;
}

bool rs_latency_stats_add(struct rs_latency_stats *stats, enum rs_host host,
			  const struct rs_slice *slice)
{
	struct rs_ping_stats *direction = &stats->from[host];
	bool ok = true;

	rs_histogram_merge(slice->warm_up ? &direction->warm_up : &direction->trips, &slice->trips);
	*(slice->warm_up ? &direction->warm_up_lost : &direction->lost) += slice->lost;
	direction->late += slice->late;
	direction->longest_gap_ns = MAX(direction->longest_gap_ns, slice->longest_gap_ns);
	direction->reported_ns = slice->start_ns;
	direction->end_ns = slice->end_ns;
	direction->done |= slice->done;
	if (direction->holds.count > MAX_HOLDS)
		ok = thin_out(&direction->holds);
	for (size_t i = 0; ok && i < slice->holds.count; i++)
		ok = rs_queue_push(&direction->holds, &slice->holds.items[i]);
	return ok && add_outliers(direction, host, slice);
}
