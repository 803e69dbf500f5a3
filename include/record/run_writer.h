/* A run folder being written: a recorder whose rows, readings and events go to files. */
#pragma once

#include "flow/flow.h"
#include "record/manifest.h"
#include "record/recorder.h"

/* Callbacks that show the run while it goes on. Each may be NULL. */
struct rs_row_listener {
	void (*row)(void *context, const struct rs_recorded_row *row);
	void *context;
	struct rs_notifier notifier;
	/* Once, before any row, with what run.json holds. */
	void (*start)(void *context, const json_t *manifest);
	/* At each flush, however long a row is. Its failure ends the run. */
	int (*check)(void *context, struct rs_error *err);
};

struct rs_run_writer;

/* Whether run.json is that of a watched port, whose rows have both directions. */
bool rs_is_watch(const json_t *manifest);
/* The operation, transport and directions in run.json's @settings; an RC WRITE if it has none. */
struct rs_flow rs_flow_kind_in(const json_t *settings);

/*
 * Claims @folder and writes run.json. @manifest adds to that file, and has at least "simulated" and
 * "settings"; among those, a true "probe" gives the series rtt_us, and a false "polled" leaves out
 * stall_us. Borrows @listener. On failure: NULL, with @err set.
 */
struct rs_run_writer *rs_run_writer_open(const char *folder, json_t *manifest,
					 const struct rs_row_listener *listener,
					 struct rs_error *err);

/* For adding progress and counter samples; the calls below do the rest. */
struct rs_recorder *rs_run_writer_recorder(struct rs_run_writer *writer);

/* Takes over @value, for the next run.json that is written. NULL adds nothing. */
void rs_run_writer_note(struct rs_run_writer *writer, const char *key, json_t *value);

/* Says when time 0 is, or with 0 that this is unknown. Call it before adding anything. */
void rs_run_writer_set_origin(struct rs_run_writer *writer, int64_t utc_ns);
/* Logs a step of the wall clock, if there has been one. Time 0 is @origin_ns by rs_now_ns(). */
void rs_run_writer_check_clock(struct rs_run_writer *writer, int64_t origin_ns);

/* Space for the report, and some rows. */
#define RS_MIN_MAX_BYTES (4 << 20)

/* The folder is to take no more than @max_bytes, or 0 for no limit. */
void rs_run_writer_limit(struct rs_run_writer *writer, int64_t max_bytes);
/* Whether that limit has been reached. */
bool rs_run_writer_is_full(const struct rs_run_writer *writer);

int rs_run_writer_start(struct rs_run_writer *writer, int64_t interval_ns, struct rs_error *err);
void rs_run_writer_add_event(struct rs_run_writer *writer, const struct rs_event *event);

/* Makes the rows that are ready. Fails if a write has failed. */
int rs_run_writer_advance(struct rs_run_writer *writer, int64_t end_ns, struct rs_error *err);
/* Hands them to the kernel, and with @durably waits until the disk has them. */
int rs_run_writer_flush(struct rs_run_writer *writer, bool durably, struct rs_error *err);

struct rs_ending {
	int64_t end_ns;	    /* Of the last row. */
	int64_t stopped_ns; /* When a failure was noticed. */
	bool interrupted, failed;
};

/*
 * Writes the last rows and the outcome, and frees @writer. If the run failed, @err comes in with
 * the reason, keeps it whatever else goes wrong, and is what this returns.
 */
int rs_run_writer_close(struct rs_run_writer *writer, const struct rs_ending *ending,
			struct rs_error *err);
