/*
 * Turns timestamped progress and raw counter readings into rows on one time axis. It has one
 * thread and reads no clock, so the simulator drives it just as a real run does.
 */
#pragma once

#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "record/port_bytes.h"
#include "record/progress.h"
#include "sources/sample.h"

/* A completion's bytes are spread over this at most, and a row waits this long for readings. */
#define RS_MAX_WAIT_NS RS_SECOND
#define RS_NO_END_NS INT64_MAX
#define RS_MIN_INTERVAL_NS (100 * RS_US)
#define RS_MAX_INTERVAL_NS (3600 * RS_SECOND)

enum rs_row_flag {
	RS_FLAG_RESET = 1 << 0,	    /* A counter went back; its cell has what came since. */
	RS_FLAG_SATURATED = 1 << 1, /* A counter stands at its maximum; its cell is empty. */
	RS_FLAG_LATE = 1 << 2,	    /* Holds a reading that came after its own row was written. */
	RS_FLAG_SMOOTHED = 1 << 3,  /* The rate is a mean over more rows than this one. */
	RS_FLAG_OUTAGE = 1 << 4,    /* A port was down, or there was no connection. */
	RS_FLAG_PAUSED = 1 << 5,    /* The load was paused as planned, so the row has no rate. */
};

struct rs_cell {
	char column[RS_NAME_SIZE + 8]; /* "remote_cnp_sent" */
	bool read;
	uint64_t rise;
};

struct rs_recorded_row {
	int64_t start_ns, end_ns;
	uint64_t bytes;
	int64_t stall_ns;
	int64_t receiver_stall_ns; /* Negative if the receiver did not report on this row. */
	double rtt_us;		   /* The median; NAN if no probe came back. */
	unsigned flags;
	size_t cell_count;
	const struct rs_cell *cells;

	/* With -b; and of a watched port, whose `bytes` are those sent. */
	uint64_t reverse_bytes;
	bool unmeasured[RS_DIRECTIONS];
	/* With -n: the part of the row without a full load. Its bytes all count. */
	int64_t unloaded_ns[RS_DIRECTIONS];
};

static inline uint64_t rs_row_bytes(const struct rs_recorded_row *row, enum rs_direction direction)
{
	return direction == RS_SENT ? row->bytes : row->reverse_bytes;
}

/* NAN if it was not measured. */
static inline double rs_row_direction_gbps(const struct rs_recorded_row *row,
					   enum rs_direction direction)
{
	if (row->unmeasured[direction])
		return NAN;
	return (double)rs_row_bytes(row, direction) * 8 /
	       (double)(row->end_ns - row->start_ns - row->unloaded_ns[direction]);
}

static inline double rs_row_gbps(const struct rs_recorded_row *row)
{
	return rs_row_direction_gbps(row, RS_SENT);
}

struct rs_event {
	int64_t time_ns;
	enum rs_host host;
	const char *kind; /* "counter-reset" */
	const char *detail;
};

struct rs_recorder_sink {
	void *context;
	/* Once, before any row. */
	void (*header)(void *context, const struct rs_cell *cells, size_t count);
	void (*row)(void *context, const struct rs_recorded_row *row);
	/* A counter's first value, and every change. */
	void (*reading)(void *context, enum rs_host host, const struct rs_sample *sample,
			const struct rs_reading *reading);
	void (*event)(void *context, const struct rs_event *event);
};

struct rs_recorder;

struct rs_recorder *rs_recorder_create(const struct rs_recorder_sink *sink);
void rs_recorder_destroy(struct rs_recorder *recorder);

/* The progress of one thread. */
struct rs_stream {
	enum rs_direction direction; /* RS_RECEIVED is the reverse. */
	bool has_bytes;		     /* They count: it is not a sender on UC or UD. */
	bool is_sender; /* It posts the requests of `gbps`; otherwise it is at the other end. */
};

enum { RS_MAX_STREAMS = 128 };

/* Before any progress. Without it there is one stream, a sender's, with bytes. */
void rs_recorder_set_streams(struct rs_recorder *recorder, const struct rs_stream *streams,
			     size_t count);

/*
 * The sender of @stream has no more messages. It was still sending at @not_before_ns, which matters
 * if they were lost. From its last completion on, its direction has bytes but no rate.
 */
void rs_recorder_end_stream(struct rs_recorder *recorder, size_t stream, int64_t not_before_ns);

/* The load runs for @load_ns, pauses for @pause_ns, and so on. */
void rs_recorder_plan_pauses(struct rs_recorder *recorder, int64_t load_ns, int64_t pause_ns);

/* An outage begins, or ends, at @time_ns. */
void rs_recorder_mark_outage(struct rs_recorder *recorder, int64_t time_ns, bool begins);

/* These two may come before the start. A sample at or before time 0 is only a starting value. */
void rs_recorder_add_progress(struct rs_recorder *recorder, const struct rs_progress *progress);
void rs_recorder_add_sample(struct rs_recorder *recorder, enum rs_host host,
			    const struct rs_sample *sample);

/* The next sample of @source is a starting value again, and no reset. */
void rs_recorder_restart_source(struct rs_recorder *recorder, enum rs_host host,
				const char *source);

/* For a watched port, in place of progress. Times must rise, and may start before 0. */
void rs_recorder_add_total(struct rs_recorder *recorder, enum rs_direction direction,
			   const struct rs_total *total);

/* A probe came back at @time_ns. Times must not fall. */
void rs_recorder_add_round_trip(struct rs_recorder *recorder, int64_t time_ns, int64_t rtt_ns);

/* Before the start: the priority whose pauses are the flow's. Without it, all of them are. */
void rs_recorder_set_priority(struct rs_recorder *recorder, enum rs_host host, int priority);

/* Fixes the interval, and the columns: those of the counters seen so far. */
void rs_recorder_start(struct rs_recorder *recorder, int64_t interval_ns);

/* Writes the rows that can no longer change. The one that holds @end_ns waits for the finish. */
int rs_recorder_advance(struct rs_recorder *recorder, int64_t end_ns, struct rs_error *err);

/*
 * For a log, whose rows lie between its own readings, in place of rs_recorder_advance(). The first
 * call says where the first row starts, and each later one writes a row.
 */
void rs_recorder_end_row_at(struct rs_recorder *recorder, int64_t time_ns);

/* Writes all rows up to @end_ns. The last takes the readings that came after it. */
int rs_recorder_finish(struct rs_recorder *recorder, int64_t end_ns, struct rs_error *err);
