#include "row_counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* Far above any real host; they bound what a broken peer can make us hold. */
enum { MAX_STREAMS = 32, MAX_COUNTERS_PER_STREAM = 2 * RS_MAX_SAMPLE_READINGS };
/* A counter that is cached for a second, and is unchanged after this long, has counted nothing. */
#define MAX_STALE_NS (1500 * RS_MS)

struct rise {
	int64_t time_ns;
	size_t counter;
	enum rs_step step;
	uint64_t amount;
};

void rs_counters_init(struct rs_counters *counters, const struct rs_recorder_sink *sink)
{
	*counters = (struct rs_counters){
		.sink = sink,
		.streams = RS_QUEUE_OF(struct stream),
		.cells = RS_QUEUE_OF(struct rs_cell),
		.priorities = { -1, -1 },
	};
}

void rs_counters_release(struct rs_counters *counters)
{
	struct stream *stream;

	for (size_t i = 0; (stream = rs_queue_at(&counters->streams, i)); i++) {
		rs_queue_free(&stream->counters);
		rs_queue_free(&stream->rises);
	}
	rs_queue_free(&counters->streams);
	rs_queue_free(&counters->cells);
}

static size_t find_stream(const struct rs_counters *counters, enum rs_host host, const char *source)
{
	const struct stream *stream;
	size_t index = 0;

	while ((stream = rs_queue_at(&counters->streams, index)) &&
	       (stream->host != host || strcmp(stream->source, source) != 0))
		index++;
	return index;
}

/* A source lists its counters in the same order each time, so @guess is nearly always right. */
static size_t find_counter(const struct stream *stream, const char *vendor, size_t guess)
{
	const struct counter *counter = rs_queue_at(&stream->counters, guess);
	size_t index = 0;

	if (counter && strcmp(counter->vendor, vendor) == 0)
		return guess;
	while ((counter = rs_queue_at(&stream->counters, index)) &&
	       strcmp(counter->vendor, vendor) != 0)
		index++;
	return index;
}

static void announce(const struct rs_counters *counters, const struct stream *stream,
		     const struct counter *counter, enum rs_step step, uint64_t raw)
{
	struct rs_event event = { stream->read_ns, stream->host, "counter-reset", NULL };
	char detail[192];

	if (step == RS_STEP_RESET) {
		snprintf(detail, sizeof(detail), "%s went back from %" PRIu64 " to %" PRIu64,
			 counter->vendor, counter->raw, raw);
	} else {
		event.kind = "counter-saturated";
		snprintf(detail, sizeof(detail),
			 "%s is at its maximum, %" PRIu64 ", and counts no more until it is reset",
			 counter->vendor, raw);
	}
	event.detail = detail;
	counters->sink->event(counters->sink->context, &event);
}

static bool add_reading(struct rs_counters *counters, struct stream *stream, size_t index,
			const struct rs_sample *sample, const struct rs_reading *reading)
{
	struct counter *counter = rs_queue_at(&stream->counters, index);
	struct rise rise = { .time_ns = stream->read_ns, .counter = index };
	bool had_value = counter->has_value;

	if (!had_value || reading->raw != counter->raw)
		counters->sink->reading(counters->sink->context, stream->host, sample, reading);
	/* An unknown counter may be a gauge, so a decrease is not taken for a reset. */
	if (counter->name->gauge) {
		rise.amount = reading->raw;
	} else if (counter->name->ours) {
		rise.step = rs_counter_step(counter->name, had_value ? counter->raw : reading->raw,
					    reading->raw, rise.time_ns - counter->time_ns,
					    &rise.amount);
		if (rise.step == RS_STEP_RESET ||
		    (rise.step == RS_STEP_SATURATED && !counter->saturated))
			announce(counters, stream, counter, rise.step, reading->raw);
		counter->saturated = rise.step == RS_STEP_SATURATED;
	}
	counter->has_value = true;
	counter->raw = reading->raw;
	counter->time_ns = rise.time_ns;
	return !counter->name->ours || (!had_value && !counter->name->gauge) || rise.time_ns <= 0 ||
	       rs_queue_push(&stream->rises, &rise);
}

/* Read again before its refresh, a cached counter shows zeros, and the refreshes look periodic. */
static bool is_stale_copy(const struct stream *stream, const struct rs_sample *sample)
{
	bool copied = false;

	for (size_t i = 0; i < sample->count; i++) {
		const struct rs_reading *reading = &sample->readings[i];
		const struct counter *counter =
			rs_queue_at(&stream->counters, find_counter(stream, reading->name, i));

		if (!counter ||
		    (counter->name->ours && reading->valid && reading->raw != counter->raw))
			return false;
		copied |= counter->name->copied;
	}
	return copied && stream->read_ns - stream->fresh_ns < MAX_STALE_NS;
}

static bool add_to_stream(struct rs_counters *counters, struct stream *stream,
			  const struct rs_sample *sample)
{
	/* A better offset for the remote host's clock can move its time back a little. */
	if (sample->time_ns > stream->read_ns) {
		stream->gap_ns = sample->time_ns - stream->read_ns;
		stream->read_ns = sample->time_ns;
	}
	if (is_stale_copy(stream, sample))
		return true;
	stream->fresh_ns = stream->read_ns;
	for (size_t i = 0; i < sample->count; i++) {
		const struct rs_reading *reading = &sample->readings[i];
		size_t index = find_counter(stream, reading->name, i);

		if (index == MAX_COUNTERS_PER_STREAM)
			continue;
		if (index == stream->counters.count) {
			struct counter counter = {
				.name = rs_counter_lookup(stream->source, reading->name),
				.cell = NO_CELL,
				.flow_cell = NO_CELL,
			};

			memcpy(counter.vendor, reading->name, sizeof(counter.vendor));
			if (!rs_queue_push(&stream->counters, &counter))
				return false;
		}
		if (reading->valid && !add_reading(counters, stream, index, sample, reading))
			return false;
	}
	return true;
}

bool rs_counters_add(struct rs_counters *counters, enum rs_host host,
		     const struct rs_sample *sample)
{
	size_t index = find_stream(counters, host, sample->source);

	if (index == MAX_STREAMS)
		return true;
	if (index == counters->streams.count) {
		struct stream stream = {
			.host = host,
			.read_ns = sample->time_ns,
			.counters = RS_QUEUE_OF(struct counter),
			.rises = RS_QUEUE_OF(struct rise),
		};

		memcpy(stream.source, sample->source, sizeof(stream.source));
		if (!rs_queue_push(&counters->streams, &stream))
			return false;
	}
	return add_to_stream(counters, rs_queue_at(&counters->streams, index), sample);
}

void rs_counters_restart(struct rs_counters *counters, enum rs_host host, const char *source)
{
	const struct stream *stream =
		rs_queue_at(&counters->streams, find_stream(counters, host, source));
	struct counter *counter;

	for (size_t i = 0; stream && (counter = rs_queue_at(&stream->counters, i)); i++)
		counter->has_value = false;
}

/*
 * A host's samples arrive in order. So a slow source can have no sample before the latest one of
 * any other source, unless its own next one is expected by then, and may be under way.
 */
static int64_t final_ns(const struct stream *stream, int64_t host_read_ns)
{
	int64_t expected_ns = stream->read_ns + stream->gap_ns - stream->gap_ns / 8;
	bool given_up = host_read_ns - expected_ns > RS_MAX_WAIT_NS;

	return expected_ns > host_read_ns || given_up ? host_read_ns : expected_ns;
}

int64_t rs_counters_read_ns(const struct rs_counters *counters)
{
	int64_t read_ns = INT64_MAX, host_read_ns[] = { INT64_MIN, INT64_MIN };
	const struct stream *stream;

	for (size_t i = 0; (stream = rs_queue_at(&counters->streams, i)); i++)
		host_read_ns[stream->host] = MAX(host_read_ns[stream->host], stream->read_ns);
	for (size_t i = 0; (stream = rs_queue_at(&counters->streams, i)); i++)
		read_ns = MIN(read_ns, final_ns(stream, host_read_ns[stream->host]));
	return read_ns;
}

static void apply(const struct rise *rise, const struct counter *counter, struct rs_cell *cells,
		  struct rs_recorded_row *row)
{
	struct rs_cell *cell = &cells[counter->cell];

	if (rise->step != RS_STEP_RISE)
		row->flags |= rise->step == RS_STEP_RESET ? RS_FLAG_RESET : RS_FLAG_SATURATED;
	if (rise->step != RS_STEP_RISE && !rise->amount)
		return;
	cell->read = true;
	if (!counter->name->gauge)
		cell->rise += rise->amount;
	else if (rise->amount > cell->rise)
		cell->rise = rise->amount;
	if (rise->amount && rise->time_ns <= row->start_ns)
		row->flags |= RS_FLAG_LATE;
	if (counter->flow_cell != NO_CELL) {
		cells[counter->flow_cell].read = true;
		cells[counter->flow_cell].rise += counter->of_flow ? rise->amount : 0;
	}
}

void rs_counters_fill(struct rs_counters *counters, int64_t until_ns, struct rs_recorded_row *row)
{
	struct rs_cell *cells = rs_queue_at(&counters->cells, 0);
	struct stream *stream;

	row->cells = cells;
	row->cell_count = counters->cells.count;
	for (size_t i = 0; i < row->cell_count; i++) {
		cells[i].read = false;
		cells[i].rise = 0;
	}
	for (size_t i = 0; (stream = rs_queue_at(&counters->streams, i)); i++) {
		const struct rise *rise;

		while ((rise = rs_queue_at(&stream->rises, 0)) && rise->time_ns <= until_ns) {
			const struct counter *counter =
				rs_queue_at(&stream->counters, rise->counter);

			if (counter->cell != NO_CELL)
				apply(rise, counter, cells, row);
			rs_queue_pop(&stream->rises);
		}
	}
}
