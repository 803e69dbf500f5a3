#include "message_counters.h"

#include <sys/param.h>

#include "base/text.h"
#include "base/thread.h"

#define LONGEST_SLEEP_NS (20 * RS_MS)

/* A loss is known only after a wait, and belongs to the time when the message was missed. */
static const struct source {
	const char *name;
	enum rs_message_counter first, last;
	int64_t lag_ns;
} sources[] = {
	{ RS_SOURCE_MESSAGES, RS_MESSAGES_SENT, RS_MESSAGES_DUPLICATED, 0 },
	{ RS_SOURCE_LOSSES, RS_MESSAGES_LOST_IN_FABRIC, RS_MESSAGES_LOST_NO_BUFFER,
	  RS_LOSS_WAIT_NS },
};

enum { SOURCES = RS_COUNT_OF(sources) };

uint64_t rs_message_counters_total(const struct rs_message_counters *counters,
				   enum rs_message_counter count)
{
	uint64_t total = 0;

	for (size_t i = 0; i < counters->worker_count; i++)
		total += atomic_load_explicit(&counters->workers[i].published[count],
					      memory_order_relaxed);
	return total;
}

static void read_source(const struct rs_message_counters *counters, const struct source *source,
			int64_t time_ns)
{
	const struct rs_endpoint *endpoint = counters->workers->shared->endpoint;
	bool sends = rs_end_sends(&endpoint->flow, endpoint->end),
	     receives = counters->workers->counts_arrivals;
	struct rs_sample *sample;
	uint64_t sum = 0;

	if ((source->lag_ns && !receives) || !(sample = rs_sample_create(source->name)))
		return;
	sample->time_ns = counters->workers->shared->origin_ns + time_ns;
	for (enum rs_message_counter count = source->first; count <= source->last; count++) {
		uint64_t total = rs_message_counters_total(counters, count);

		if (count == RS_MESSAGES_SENT ? sends : receives)
			rs_sample_add(sample, rs_message_counter_name(count), total, true);
		sum += total;
	}
	if (source->lag_ns)
		rs_sample_add(sample, "lost", sum, true);
	rs_sample_queue_put(counters->sample_queue, sample);
}

static void *counters_thread(void *context)
{
	const struct rs_message_counters *counters = context;
	const struct rs_worker_shared *shared = counters->workers->shared;
	int64_t read_ns[SOURCES] = { 0 };

	while (!shared->stopping) {
		int64_t now_ns = rs_now_ns() - shared->origin_ns, sleep_ns = LONGEST_SLEEP_NS;

		for (size_t i = 0; i < SOURCES; i++) {
			int64_t time_ns = now_ns - sources[i].lag_ns;

			if (time_ns >= read_ns[i] + counters->pace_ns) {
				read_ns[i] = time_ns - time_ns % counters->pace_ns;
				read_source(counters, &sources[i], read_ns[i]);
			}
			sleep_ns = MIN(sleep_ns, read_ns[i] + counters->pace_ns - time_ns);
		}
		rs_sleep_ns(sleep_ns);
	}
	return NULL;
}

void rs_message_counters_read(const struct rs_message_counters *counters)
{
	for (size_t i = 0; i < SOURCES; i++)
		read_source(counters, &sources[i],
			    rs_now_ns() - counters->workers->shared->origin_ns);
}

int rs_message_counters_start(struct rs_message_counters *counters, struct rs_error *err)
{
	int ret = rs_thread_start(&counters->thread, "message-counts", counters_thread, counters,
				  err);

	counters->running = !ret;
	return ret;
}

void rs_message_counters_stop(struct rs_message_counters *counters)
{
	if (!counters->running)
		return;
	pthread_join(counters->thread, NULL);
	counters->running = false;
	rs_message_counters_read(counters);
}
