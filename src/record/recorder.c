#include "record/recorder.h"

#include <stdlib.h>
#include <sys/param.h>

#include "port_totals.h"
#include "row_bytes.h"
#include "row_counters.h"

struct round_trip {
	int64_t time_ns; /* When the probe came back. */
	int64_t rtt_ns;
};

struct outage {
	int64_t from_ns, to_ns;
};

struct rs_recorder {
	struct rs_recorder_sink sink;
	struct rs_stream streams[RS_MAX_STREAMS];
	struct rs_throughput throughputs[RS_MAX_STREAMS];
	int64_t ends_ns[RS_MAX_STREAMS]; /* The earliest possible, or RS_NO_END_NS. */
	size_t stream_count;
	struct rs_queue outages; /* Of struct outage. */
	struct rs_totals totals[RS_DIRECTIONS];
	bool has_totals, has_own_rows;
	struct rs_counters counters;
	struct rs_queue round_trips; /* Of struct round_trip. */
	int64_t interval_ns;	     /* 0 until the start. */
	int64_t load_ns, pause_ns;
	int64_t written_ns;
	bool out_of_memory;
};

struct rs_recorder *rs_recorder_create(const struct rs_recorder_sink *sink)
{
	struct rs_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return NULL;
	recorder->sink = *sink;
	recorder->round_trips = RS_QUEUE_OF(struct round_trip);
	recorder->outages = RS_QUEUE_OF(struct outage);
	rs_recorder_set_streams(recorder, &(struct rs_stream){ RS_SENT, true, true }, 1);
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
		recorder->totals[direction] = RS_NO_TOTALS;
	rs_counters_init(&recorder->counters, &recorder->sink);
	return recorder;
}

void rs_recorder_destroy(struct rs_recorder *recorder)
{
	if (!recorder)
		return;
	for (size_t i = 0; i < recorder->stream_count; i++)
		rs_throughput_release(&recorder->throughputs[i]);
	rs_queue_free(&recorder->outages);
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
		rs_queue_free(&recorder->totals[direction].points);
	rs_counters_release(&recorder->counters);
	rs_queue_free(&recorder->round_trips);
	free(recorder);
}

void rs_recorder_set_streams(struct rs_recorder *recorder, const struct rs_stream *streams,
			     size_t count)
{
	recorder->stream_count = count;
	for (size_t i = 0; i < count; i++) {
		recorder->streams[i] = streams[i];
		recorder->ends_ns[i] = RS_NO_END_NS;
		rs_throughput_init(&recorder->throughputs[i]);
	}
}

void rs_recorder_end_stream(struct rs_recorder *recorder, size_t stream, int64_t not_before_ns)
{
	recorder->ends_ns[stream] = MIN(recorder->ends_ns[stream], not_before_ns);
}

void rs_recorder_plan_pauses(struct rs_recorder *recorder, int64_t load_ns, int64_t pause_ns)
{
	recorder->load_ns = load_ns;
	recorder->pause_ns = pause_ns;
}

void rs_recorder_mark_outage(struct rs_recorder *recorder, int64_t time_ns, bool begins)
{
	struct outage *last = rs_queue_at(&recorder->outages, recorder->outages.count - 1);

	if (!begins && last)
		last->to_ns = time_ns;
	if (begins && !rs_queue_push(&recorder->outages, &(struct outage){ time_ns, INT64_MAX }))
		recorder->out_of_memory = true;
}

void rs_recorder_add_progress(struct rs_recorder *recorder, const struct rs_progress *progress)
{
	if (!rs_throughput_add(&recorder->throughputs[progress->stream], progress))
		recorder->out_of_memory = true;
}

void rs_recorder_add_total(struct rs_recorder *recorder, enum rs_direction direction,
			   const struct rs_total *total)
{
	recorder->has_totals = true;
	if (!rs_queue_push(&recorder->totals[direction].points, total))
		recorder->out_of_memory = true;
}

void rs_recorder_add_sample(struct rs_recorder *recorder, enum rs_host host,
			    const struct rs_sample *sample)
{
	if (!rs_counters_add(&recorder->counters, host, sample))
		recorder->out_of_memory = true;
}

void rs_recorder_restart_source(struct rs_recorder *recorder, enum rs_host host, const char *source)
{
	rs_counters_restart(&recorder->counters, host, source);
}

void rs_recorder_add_round_trip(struct rs_recorder *recorder, int64_t time_ns, int64_t rtt_ns)
{
	if (!rs_queue_push(&recorder->round_trips, &(struct round_trip){ time_ns, rtt_ns }))
		recorder->out_of_memory = true;
}

void rs_recorder_set_priority(struct rs_recorder *recorder, enum rs_host host, int priority)
{
	recorder->counters.priorities[host] = priority;
}

void rs_recorder_start(struct rs_recorder *recorder, int64_t interval_ns)
{
	const struct rs_queue *cells = &recorder->counters.cells;

	recorder->interval_ns = interval_ns;
	if (!rs_counters_fix_columns(&recorder->counters))
		recorder->out_of_memory = true;
	recorder->sink.header(recorder->sink.context, rs_queue_at(cells, 0), cells->count);
}

/*
 * Once a thread has run out of messages, the rate says nothing of the link. The first row keeps a
 * rate, over the time that its direction ran, because a short run has no other.
 */
static void mark_end_of_load(const struct rs_recorder *recorder, enum rs_direction direction,
			     struct rs_recorded_row *row)
{
	int64_t first_ns = RS_NO_END_NS, last_ns = 0;

	for (size_t i = 0; i < recorder->stream_count; i++) {
		const struct rs_throughput *throughput = &recorder->throughputs[i];
		int64_t seen_ns = throughput->latest.completed_ns, end_ns = recorder->ends_ns[i];

		if (recorder->streams[i].has_bytes && recorder->streams[i].direction == direction) {
			/* A late poll stretches the last completion over time that was idle. */
			first_ns = MIN(first_ns, MAX(end_ns, seen_ns - throughput->unseen_ns));
			last_ns = MAX(last_ns, MAX(end_ns, seen_ns));
		}
	}
	if (first_ns > row->end_ns)
		return;
	if (row->start_ns) {
		row->unmeasured[direction] = true;
		row->unloaded_ns[direction] = row->end_ns - row->start_ns;
	} else if (last_ns > 0 && last_ns < row->end_ns) {
		row->unloaded_ns[direction] = row->end_ns - last_ns;
	}
}

/* The row that begins as the load resumes lacks a round trip of bytes, so it has no rate either. */
static void mark_pause(const struct rs_recorder *recorder, struct rs_recorded_row *row)
{
	int64_t length_ns = row->end_ns - row->start_ns;
	int64_t phase_ns = row->start_ns % (recorder->load_ns + recorder->pause_ns);

	if (phase_ns + length_ns <= recorder->load_ns && (phase_ns || !row->start_ns))
		return;
	row->flags |= RS_FLAG_PAUSED;
	row->unmeasured[RS_SENT] = true;
	row->unloaded_ns[RS_SENT] = length_ns;
}

static void fill_from_streams(struct rs_recorder *recorder, struct rs_recorded_row *row)
{
	const struct outage *outage;

	for (size_t i = 0; i < recorder->stream_count; i++) {
		const struct rs_stream *stream = &recorder->streams[i];
		struct rs_recorded_row part = { .start_ns = row->start_ns, .end_ns = row->end_ns };

		rs_throughput_fill(&recorder->throughputs[i], &part);
		if (stream->is_sender)
			row->stall_ns = MAX(row->stall_ns, part.stall_ns);
		else if (recorder->throughputs[i].latest.polled_ns > row->start_ns)
			row->receiver_stall_ns = MAX(row->receiver_stall_ns, part.stall_ns);
		if (!stream->has_bytes)
			continue;
		*(stream->direction == RS_SENT ? &row->bytes : &row->reverse_bytes) += part.bytes;
		row->flags |= part.flags;
	}
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
		mark_end_of_load(recorder, direction, row);
	if (recorder->pause_ns)
		mark_pause(recorder, row);
	while ((outage = rs_queue_at(&recorder->outages, 0)) && outage->to_ns <= row->start_ns)
		rs_queue_pop(&recorder->outages);
	if (outage && outage->from_ns < row->end_ns)
		row->flags |= RS_FLAG_OUTAGE;
}

static int by_rtt(const void *left, const void *right)
{
	const struct round_trip *a = left, *b = right;

	return (a->rtt_ns > b->rtt_ns) - (a->rtt_ns < b->rtt_ns);
}

/* Takes those up to @until_ns out of @trips. NAN if there is none. */
static double take_median_rtt_us(struct rs_queue *trips, int64_t until_ns)
{
	struct round_trip *taken = rs_queue_at(trips, 0);
	size_t count = 0, lower, upper;

	/* What is popped stays where it is until the next push. */
	for (; trips->count && taken[count].time_ns <= until_ns; count++)
		rs_queue_pop(trips);
	if (!count)
		return NAN;
	qsort(taken, count, sizeof(*taken), by_rtt);
	lower = (count - 1) / 2;
	upper = count / 2;
	return (double)(taken[lower].rtt_ns + taken[upper].rtt_ns) / 2e3;
}

static void write_row(struct rs_recorder *recorder, int64_t end_ns, int64_t readings_until_ns)
{
	struct rs_recorded_row row = { .start_ns = recorder->written_ns,
				       .end_ns = end_ns,
				       .receiver_stall_ns = -1 };

	if (recorder->has_totals) {
		row.unmeasured[RS_SENT] =
			!rs_totals_fill(&recorder->totals[RS_SENT], &row, &row.bytes);
		row.unmeasured[RS_RECEIVED] =
			!rs_totals_fill(&recorder->totals[RS_RECEIVED], &row, &row.reverse_bytes);
	} else {
		fill_from_streams(recorder, &row);
	}
	row.rtt_us = take_median_rtt_us(&recorder->round_trips, end_ns);
	rs_counters_fill(&recorder->counters, readings_until_ns, &row);
	recorder->sink.row(recorder->sink.context, &row);
	recorder->written_ns = end_ns;
}

static void write_whole_rows(struct rs_recorder *recorder, int64_t until_ns)
{
	while (recorder->interval_ns && recorder->written_ns + recorder->interval_ns <= until_ns)
		write_row(recorder, recorder->written_ns + recorder->interval_ns,
			  recorder->written_ns + recorder->interval_ns);
}

int rs_recorder_advance(struct rs_recorder *recorder, int64_t end_ns, struct rs_error *err)
{
	int64_t overdue_ns = INT64_MAX, final_ns = INT64_MAX;
	int64_t until_ns = rs_counters_read_ns(&recorder->counters);

	for (size_t i = 0; i < recorder->stream_count; i++) {
		const struct rs_throughput *throughput = &recorder->throughputs[i];

		overdue_ns = MIN(overdue_ns, throughput->latest.polled_ns - RS_MAX_WAIT_NS);
		final_ns = MIN(final_ns, recorder->streams[i].has_bytes
						 ? rs_throughput_final_ns(throughput)
						 : throughput->latest.polled_ns);
	}
	if (recorder->has_totals) {
		final_ns = MIN(rs_totals_known_ns(&recorder->totals[RS_SENT]),
			       rs_totals_known_ns(&recorder->totals[RS_RECEIVED]));
		overdue_ns = final_ns - RS_MAX_WAIT_NS;
	}
	until_ns = MIN(MAX(until_ns, overdue_ns), final_ns);
	/* One short, so that there is always a row left for the last readings, wherever it ends. */
	write_whole_rows(recorder, MIN(until_ns, end_ns) - 1);
	return recorder->out_of_memory ? rs_out_of_memory(err) : 0;
}

void rs_recorder_end_row_at(struct rs_recorder *recorder, int64_t time_ns)
{
	if (recorder->has_own_rows)
		write_row(recorder, time_ns, time_ns);
	recorder->has_own_rows = true;
	recorder->written_ns = time_ns;
}

int rs_recorder_finish(struct rs_recorder *recorder, int64_t end_ns, struct rs_error *err)
{
	write_whole_rows(recorder, end_ns - 1);
	if (end_ns > recorder->written_ns)
		write_row(recorder, end_ns, INT64_MAX);
	return recorder->out_of_memory ? rs_out_of_memory(err) : 0;
}
