#include "counters.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/wire_format.h"
#include "base/text.h"
#include "hosts.h"
#include "sources/samplers.h"

#define PREAMBLE_AND_GAP_BYTES 20
#define AT(field) offsetof(struct rs_fabric_state, field)

enum { ROWS_PER_BYTE_COUNT = 100 };

enum source { SENDER_DRIVER, SENDER_ETHTOOL, RECEIVER_DRIVER, RECEIVER_ETHTOOL };

enum kind {
	COUNT,
	WITH_PFC,    /* A count that mlx5 has only while the priority has PFC. */
	WITHOUT_PFC, /* One that we read in its place. */
	CLEAN,	     /* Nothing in the model raises it. */
	BYTES,
};

/* A P in a name stands for the flow's priority. */
static const struct rs_simulated_counter {
	enum source source;
	enum kind kind;
	const char *name;
	size_t offset;
} table[] = {
	{ SENDER_DRIVER, COUNT, "rp_cnp_handled", AT(cnp_handled) },
	{ SENDER_DRIVER, CLEAN, "rp_cnp_ignored", 0 },
	{ SENDER_DRIVER, COUNT, "packet_seq_err", AT(seq_naks) },
	{ SENDER_DRIVER, COUNT, "local_ack_timeout_err", AT(ack_timeouts) },
	{ SENDER_DRIVER, COUNT, "rnr_nak_retry_err", AT(rnr_naks) },
	{ SENDER_DRIVER, COUNT, "roce_adp_retrans", AT(adaptive_timeouts) },
	{ SENDER_DRIVER, COUNT, "roce_slow_restart_cnps", AT(sender_restart_cnps) },

	{ SENDER_ETHTOOL, WITH_PFC, "rx_prioP_pause", AT(pauses_received) },
	{ SENDER_ETHTOOL, WITH_PFC, "rx_prioP_pause_duration", AT(paused_us) },
	{ SENDER_ETHTOOL, WITHOUT_PFC, "rx_pause_ctrl_phy", AT(pauses_received) },
	{ SENDER_ETHTOOL, CLEAN, "rx_crc_errors_phy", 0 },
	{ SENDER_ETHTOOL, CLEAN, "link_down_events_phy", 0 },
	{ SENDER_ETHTOOL, BYTES, "tx_prioP_bytes", AT(sent_bytes) },

	{ RECEIVER_DRIVER, COUNT, "np_cnp_sent", AT(cnp_sent) },
	{ RECEIVER_DRIVER, COUNT, "np_ecn_marked_roce_packets", AT(ecn_marked) },
	{ RECEIVER_DRIVER, COUNT, "out_of_sequence", AT(gaps) },
	{ RECEIVER_DRIVER, COUNT, "out_of_buffer", AT(no_buffer) },
	{ RECEIVER_DRIVER, COUNT, "roce_slow_restart_cnps", AT(receiver_restart_cnps) },

	{ RECEIVER_ETHTOOL, WITH_PFC, "tx_prioP_pause", AT(pauses_sent) },
	{ RECEIVER_ETHTOOL, WITH_PFC, "tx_prioP_pause_duration", AT(pausing_us) },
	{ RECEIVER_ETHTOOL, WITHOUT_PFC, "tx_pause_ctrl_phy", AT(pauses_sent) },
	{ RECEIVER_ETHTOOL, COUNT, "rx_crc_errors_phy", AT(crc_errors) },
	{ RECEIVER_ETHTOOL, COUNT, "rx_discards_phy", AT(discards) },
	{ RECEIVER_ETHTOOL, COUNT, "rx_prioP_discards", AT(discards) },
	{ RECEIVER_ETHTOOL, CLEAN, "link_down_events_phy", 0 },
	{ RECEIVER_ETHTOOL, BYTES, "rx_prioP_bytes", AT(received_bytes) },
};

static bool is_driver(enum source source)
{
	return source == SENDER_DRIVER || source == RECEIVER_DRIVER;
}

static enum rs_host host_of(const struct rs_simulated_counters *counters, enum source source)
{
	return (source < RECEIVER_DRIVER) == (counters->sender == RS_LOCAL) ? RS_LOCAL : RS_REMOTE;
}

static void add(struct rs_simulated_source *source, const struct rs_simulated_counter *counter,
		const struct rs_scenario *scenario)
{
	bool of_driver = is_driver(counter->source);
	char *name = source->readings[source->sample.count].name, *mark;

	rs_copy_printable(source->sample.source, RS_NAME_SIZE,
			  of_driver ? RS_SOURCE_DRIVER : RS_SOURCE_ETHTOOL);
	rs_copy_printable(name, RS_NAME_SIZE, counter->name);
	mark = strchr(name, 'P');
	if (mark)
		*mark = (char)('0' + rs_scenario_path(scenario).priority);
	source->offsets[source->sample.count] = of_driver ? (uint64_t)scenario->counter_start : 0;
	source->sample.readings = source->readings;
	source->counters[source->sample.count++] = counter;
}

/* It first comes after one period, less @early_share of one. */
static struct rs_recurrence recur(int64_t every_ns, double early_share)
{
	int64_t first_ns = every_ns - (int64_t)(early_share * (double)every_ns);

	return (struct rs_recurrence){ every_ns, every_ns ? first_ns : INT64_MAX };
}

/* Moves on to the first time after @now_ns, if it was due. */
static bool take_if_due(struct rs_recurrence *recurrence, int64_t now_ns)
{
	bool due = recurrence->due_ns <= now_ns;

	while (recurrence->due_ns <= now_ns)
		recurrence->due_ns += recurrence->every_ns;
	return due;
}

static void schedule(struct rs_simulated_source *source, bool of_driver,
		     const struct rs_scenario *scenario, int64_t row_ns, struct rs_random *seeds)
{
	int64_t min_ns =
		llround((of_driver ? scenario->driver_pace_s : scenario->ethtool_pace_s) * 1e9);
	int64_t cache_ns =
		llround((of_driver ? scenario->driver_cache_s : scenario->ethtool_cache_s) * 1e9);

	/* A whole number of rows, as the real samplers keep. */
	source->read = recur(roundup(MAX(min_ns, row_ns), row_ns),
			     scenario->read_offset_share * rs_random_unit(seeds));
	source->refresh = recur(cache_ns, scenario->read_offset_share * rs_random_unit(seeds));
	source->reset = recur(llround(scenario->counter_reset_every_s * 1e9), 0);
	source->byte_count = recur(ROWS_PER_BYTE_COUNT * row_ns, 0);
}

void rs_simulated_counters_init(struct rs_simulated_counters *counters,
				const struct rs_scenario *scenario, int64_t interval_ns,
				struct rs_random *seeds)
{
	double packets = rs_packets_per_message(scenario->size_bytes, scenario->mtu_bytes);

	*counters = (struct rs_simulated_counters){
		.frame_share =
			1 - PREAMBLE_AND_GAP_BYTES * packets / rs_message_wire_bytes(scenario),
	};
	for (enum source s = 0; s <= RECEIVER_ETHTOOL; s++)
		schedule(&counters->sources[s], is_driver(s), scenario,
			 rs_pace_for_interval(interval_ns), seeds);
	for (size_t i = 0; i < RS_COUNT_OF(table); i++)
		if (table[i].kind != (scenario->pfc > 0 ? WITHOUT_PFC : WITH_PFC))
			add(&counters->sources[table[i].source], &table[i], scenario);
}

static uint64_t value_of(const struct rs_simulated_counter *counter,
			 const struct rs_fabric_state *state, double frame_share)
{
	const void *field = (const char *)state + counter->offset;

	if (counter->kind == BYTES)
		return (uint64_t)(fmax(0, *(const double *)field) * frame_share);
	return counter->kind == CLEAN ? 0 : *(const uint64_t *)field;
}

static void read_source(struct rs_simulated_counters *counters, enum source which,
			const struct rs_fabric_state *state, int64_t time_ns, bool all)
{
	struct rs_simulated_source *source = &counters->sources[which];
	/* Just after a reading, so that nothing is counted and then lost unseen. */
	bool reset = take_if_due(&source->reset, time_ns);
	bool with_bytes =
		take_if_due(&source->byte_count, time_ns) || all || reset || source->was_reset;
	/* mlx5's hw_counters have 32 bits. */
	uint64_t mask = is_driver(which) ? UINT32_MAX : UINT64_MAX;

	for (size_t i = 0; i < source->sample.count; i++) {
		uint64_t value = value_of(source->counters[i], state, counters->frame_share);

		source->readings[i].valid = with_bytes || source->counters[i]->kind != BYTES;
		source->readings[i].raw = (value + source->offsets[i]) & mask;
		if (reset)
			source->offsets[i] = -value;
	}
	source->sample.time_ns = time_ns;
	source->was_reset = reset;
}

void rs_simulated_counters_feed(struct rs_simulated_counters *counters,
				const struct rs_fabric_state *state, int64_t time_ns, bool all,
				struct rs_recorder *recorder)
{
	counters->due_ns = INT64_MAX;
	for (enum source s = 0; s <= RECEIVER_ETHTOOL; s++) {
		struct rs_simulated_source *source = &counters->sources[s];

		if (take_if_due(&source->refresh, time_ns))
			source->copy = *state;
		if (take_if_due(&source->read, time_ns) || all) {
			read_source(counters, s, source->refresh.every_ns ? &source->copy : state,
				    time_ns, all);
			rs_recorder_add_sample(recorder, host_of(counters, s), &source->sample);
		}
		counters->due_ns =
			MIN(counters->due_ns, MIN(source->read.due_ns, source->refresh.due_ns));
	}
}

json_t *rs_simulated_totals(const struct rs_simulated_counters *counters,
			    const struct rs_fabric_state *state)
{
	json_t *totals = json_pack("{s{} s{}}", "local", "remote");

	for (enum source s = 0; s <= RECEIVER_ETHTOOL; s++) {
		const struct rs_simulated_source *source = &counters->sources[s];
		json_t *host = json_object_get(totals, rs_host_name(host_of(counters, s)));

		for (size_t i = 0; i < source->sample.count; i++)
			json_object_set_new(
				host, source->readings[i].name,
				json_integer((json_int_t)value_of(source->counters[i], state,
								  counters->frame_share)));
	}
	json_object_set_new(totals, "bytes", json_integer((json_int_t)state->payload_bytes));
	return totals;
}
