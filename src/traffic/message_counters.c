#include "message_counters.h"

#include <sys/param.h>

#include "base/thread.h"

#define LONGEST_SLEEP_NS (20 * RS_MS)

/* A loss is known only after a wait, and belongs to the time when the message was missed. */
static const struct source {
	const char *name;
	enum rs_count first, last;
	int64_t lag_ns;
} sources[] = {
	{ RS_SOURCE_MESSAGES, RS_MESSAGES_SENT, RS_MESSAGES_DUPLICATED, 0 },
	{ RS_SOURCE_LOSSES, RS_MESSAGES_LOST_IN_FABRIC, RS_MESSAGES_LOST_NO_BUFFER,
	  RS_LOSS_WAIT_NS },
};

enum { SOURCES = sizeof(sources) / sizeof(sources[0]) };

uint64_t rs_tally_total(const struct rs_tally *tally, enum rs_count count)
{
	uint64_t total = 0;

	for (size_t i = 0; i < tally->lane_count; i++)
		total += atomic_load_explicit(&tally->lanes[i].published[count],
					      memory_order_relaxed);
	return total;
}

static void read_source(const struct rs_tally *tally, const struct source *source, int64_t time_ns)
{
	const struct rs_endpoint *endpoint = tally->lanes->orders->endpoint;
	bool sends = rs_end_sends(&endpoint->flow, endpoint->end),
	     receives = tally->lanes->counts_arrivals;
	struct rs_sweep *sweep;
	uint64_t sum = 0;

	if ((source->lag_ns && !receives) || !(sweep = rs_sweep_create(source->name)))
		return;
	sweep->time_ns = tally->lanes->orders->origin_ns + time_ns;
	for (enum rs_count count = source->first; count <= source->last; count++) {
		uint64_t total = rs_tally_total(tally, count);

		if (count == RS_MESSAGES_SENT ? sends : receives)
			rs_sweep_add(sweep, rs_count_name(count), total, true);
		sum += total;
	}
	if (source->lag_ns)
		rs_sweep_add(sweep, "lost", sum, true);
	rs_inbox_put(tally->inbox, sweep);
}

static void *keep_tally(void *context)
{
	const struct rs_tally *tally = context;
	const struct rs_orders *orders = tally->lanes->orders;
	int64_t read_ns[SOURCES] = { 0 };

	while (!orders->stopping) {
		int64_t now_ns = rs_now_ns() - orders->origin_ns, sleep_ns = LONGEST_SLEEP_NS;

		for (size_t i = 0; i < SOURCES; i++) {
			int64_t time_ns = now_ns - sources[i].lag_ns;

			if (time_ns >= read_ns[i] + tally->pace_ns) {
				read_ns[i] = time_ns - time_ns % tally->pace_ns;
				read_source(tally, &sources[i], read_ns[i]);
			}
			sleep_ns = MIN(sleep_ns, read_ns[i] + tally->pace_ns - time_ns);
		}
		rs_sleep_ns(sleep_ns);
	}
	return NULL;
}

void rs_tally_read(const struct rs_tally *tally)
{
	for (size_t i = 0; i < SOURCES; i++)
		read_source(tally, &sources[i], rs_now_ns() - tally->lanes->orders->origin_ns);
}

int rs_tally_start(struct rs_tally *tally, struct rs_error *err)
{
	int ret = rs_thread_start(&tally->thread, "tally", keep_tally, tally, err);

	tally->running = !ret;
	return ret;
}

void rs_tally_stop(struct rs_tally *tally)
{
	if (!tally->running)
		return;
	pthread_join(tally->thread, NULL);
	tally->running = false;
	rs_tally_read(tally);
}
