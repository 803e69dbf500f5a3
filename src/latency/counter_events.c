#include "counter_events.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "sources/counter_names.h"

enum { MAX_RECENT = 16384, MAX_NAMES = 4 * RS_MAX_SAMPLE_READINGS, UNWATCHED = -1 };

/* A reading may be older than its time: by sysfs's cache, or by a driver's copy. */
#define STALE_NS (12 * RS_MS)
#define STALE_COPY_NS RS_SECOND
/* Rises arrive in the order of their times, give or take this. */
#define DISORDER_NS (5 * RS_SECOND)

/* clang-format off */
static const char *const fault_counters[RS_FAULT_COUNTERS] = {
	"retransmit", "ack_timeout", "seq_nak", "implied_nak", "out_of_seq", "duplicate",
	"rnr_nak", "no_buffer", "rx_errors", "tx_discards", "port_rx_discards", "port_tx_discards",
	"phy_errors", "symbol_errors", "icrc_errors", "link_down",
	"pause_rx", "pause_tx", "pause_rx_us", "pause_tx_us", "tx_wait",
	"cnp_sent", "cnp_handled", "ecn_marked",
};
/* clang-format on */

struct counter {
	const struct rs_counter_name *name;
	enum rs_host host;
	size_t kind;
	uint64_t raw, total;
	int64_t read_ns, covered_ns, covered_until_ns;
};

void rs_counter_events_init(struct rs_counter_events *events, const int priorities[2])
{
	*events = (struct rs_counter_events){
		.hosts = { { .priority = priorities[RS_LOCAL], .indexes = json_object() },
			   { .priority = priorities[RS_REMOTE], .indexes = json_object() } },
		.counters = RS_QUEUE_OF(struct counter),
		.recent = RS_QUEUE_OF(struct rs_rise),
	};
}

void rs_counter_events_release(struct rs_counter_events *events)
{
	json_decref(events->hosts[RS_LOCAL].indexes);
	json_decref(events->hosts[RS_REMOTE].indexes);
	rs_queue_free(&events->counters);
	rs_queue_free(&events->recent);
}

/* Another priority's pauses are not watched, but they rule out a port total that includes them. */
static bool classify(struct rs_counter_events_host *host, struct counter *counter)
{
	const struct rs_counter_name *name = counter->name;
	const char *ours = name->of_flow ? name->of_flow : name->ours;

	for (size_t i = 0; ours && i < RS_FAULT_COUNTERS; i++) {
		if (strcmp(ours, fault_counters[i]) != 0)
			continue;
		if (!host->best_ranks[i] || name->rank < host->best_ranks[i])
			host->best_ranks[i] = name->rank + 1;
		counter->kind = i;
		return !name->of_flow || host->priority < 0 || host->priority == name->priority;
	}
	return false;
}

static bool add_counter(struct rs_counter_events *events, enum rs_host host,
			const struct rs_sample *sample, const struct rs_reading *reading,
			const char *key)
{
	struct counter counter = { .name = rs_counter_lookup(sample->source, reading->name),
				   .host = host,
				   .raw = reading->raw,
				   .read_ns = sample->time_ns };
	bool watched = classify(&events->hosts[host], &counter);
	json_int_t index = watched ? (json_int_t)events->counters.count : UNWATCHED;

	return (!watched || rs_queue_push(&events->counters, &counter)) &&
	       json_object_set_new(events->hosts[host].indexes, key, json_integer(index)) == 0;
}

static bool is_best(const struct rs_counter_events *events, const struct counter *counter)
{
	return counter->name->rank + 1 == events->hosts[counter->host].best_ranks[counter->kind];
}

static bool add_reading(struct rs_counter_events *events, struct counter *counter, int64_t time_ns,
			uint64_t raw)
{
	const struct rs_counter_name *name = counter->name;
	struct rs_rise rise = { counter->read_ns - (name->copied ? STALE_COPY_NS : STALE_NS),
				time_ns, counter->host, name->vendor, 0 };

	rs_counter_step(name, counter->raw, raw, time_ns - counter->read_ns, &rise.amount);
	counter->raw = raw;
	counter->read_ns = time_ns;
	if (!rise.amount || time_ns <= 0 || !is_best(events, counter))
		return true;
	counter->total += rise.amount;
	counter->covered_ns += MAX(time_ns - MAX(rise.since_ns, counter->covered_until_ns), 0);
	counter->covered_until_ns = MAX(time_ns, counter->covered_until_ns);
	if (events->on_rise)
		events->on_rise(events->context, &rise);
	if (events->recent.count == MAX_RECENT)
		rs_queue_pop(&events->recent);
	return rs_queue_push(&events->recent, &rise);
}

bool rs_counter_events_add(struct rs_counter_events *events, enum rs_host host,
			   const struct rs_sample *sample)
{
	const json_t *indexes = events->hosts[host].indexes;
	bool ok = true;

	for (size_t i = 0; ok && i < sample->count; i++) {
		const struct rs_reading *reading = &sample->readings[i];
		char key[2 * RS_NAME_SIZE] = "";
		const json_t *index;

		if (!reading->valid)
			continue;
		rs_append(key, sizeof(key), "%s/%s", sample->source, reading->name);
		index = json_object_get(indexes, key);
		if (!index && json_object_size(indexes) < MAX_NAMES)
			ok = add_counter(events, host, sample, reading, key);
		else if (index && json_integer_value(index) != UNWATCHED)
			ok = add_reading(
				events,
				rs_queue_at(&events->counters, (size_t)json_integer_value(index)),
				sample->time_ns, reading->raw);
	}
	return ok;
}

const struct rs_rise *rs_counter_events_find(const struct rs_counter_events *events,
					     int64_t from_ns, int64_t to_ns)
{
	const struct rs_rise *best = NULL;

	for (size_t i = events->recent.count; i-- > 0;) {
		const struct rs_rise *rise = rs_queue_at(&events->recent, i);

		if (rise->until_ns < from_ns - DISORDER_NS)
			break;
		if (rise->until_ns >= from_ns && rise->since_ns <= to_ns &&
		    (!best || rise->until_ns - rise->since_ns <= best->until_ns - best->since_ns))
			best = rise;
	}
	return best;
}

static json_t *host_to_json(const struct rs_counter_events *events, enum rs_host host)
{
	const struct counter *counter;
	json_t *rose = json_object();
	int watched = 0;

	for (size_t i = 0; (counter = rs_queue_at(&events->counters, i)); i++) {
		if (counter->host != host || !is_best(events, counter))
			continue;
		watched++;
		if (counter->total)
			json_object_set_new(
				rose, counter->name->vendor,
				json_pack("{sI sf}", "rise",
					  (json_int_t)MIN(counter->total, INT64_MAX), "share",
					  (double)counter->covered_ns /
						  (double)MAX(counter->read_ns,
							      counter->covered_until_ns)));
	}
	return json_pack("{si so}", "watched", watched, "rose", rose);
}

json_t *rs_counter_events_to_json(const struct rs_counter_events *events)
{
	return json_pack("{so so}", rs_host_name(RS_LOCAL), host_to_json(events, RS_LOCAL),
			 rs_host_name(RS_REMOTE), host_to_json(events, RS_REMOTE));
}
