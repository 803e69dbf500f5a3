/* What a long series' report adds: clock times, the worst events, and the rows of --every. */
#pragma once

#include "report/summary.h"

enum { RS_MAX_WORST = 10, RS_MAX_STRETCHES = 10000 };

/* From here on, a time of day is easier to find in other logs than seconds from the start. */
#define RS_LONG_RUN_S 600.0

static inline bool rs_is_long(const struct rs_findings *findings)
{
	return findings->end_s - findings->start_s >= RS_LONG_RUN_S;
}

static inline bool rs_shows_clock(const struct rs_report *report)
{
	return report->run.clock.kind &&
	       (report->has_clock_window || report->findings.end_s >= RS_LONG_RUN_S);
}

/* Adds " (2026-01-31T23:59:59Z)" if rs_shows_clock(). */
void rs_say_clock(struct rs_line *line, const struct rs_report *report, double time_s);
/* The UTC of @time_s, or null. */
json_t *rs_utc_to_json(const struct rs_run *run, double time_s);

/* The rate drops that cost most, worst first. */
struct rs_worst {
	const struct rs_dip *falls[RS_MAX_WORST];
	size_t count;
	size_t outstanding; /* How many of them cost several times as much as the usual one. */
};

struct rs_worst rs_worst_events(const struct rs_findings *findings);
/* One line, which begins with a letter: the findings have numbers. */
struct rs_line rs_describe_worst(const struct rs_report *report, const struct rs_worst *worst,
				 size_t index);
json_t *rs_worst_events_to_json(const struct rs_report *report);
/* Prints nothing for a short series, or for one drop. */
void rs_print_worst_events(FILE *out, const struct rs_report *report);

/*
 * The median time between the dips of the main period, or between any dips if there is none. It
 * takes the falls from index @next that begin before @to_s, and moves @next past them. NAN with
 * fewer than two.
 */
double rs_local_period_s(const struct rs_findings *findings, double to_s, size_t *next);

/* A list with the figures of each stretch of @every_ns. On failure: NULL, with @err set. */
json_t *rs_stretches_of(const struct rs_report *report, int64_t every_ns, struct rs_error *err);
void rs_print_stretches(FILE *out, const json_t *stretches);
/* @report is a struct rs_report that has stretches. */
void rs_write_stretches_csv(FILE *out, const void *report);
