/* A series' time_s as the wall clock showed it, and the reverse, for --from and --to. */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "record/input.h"

enum rs_clock_kind {
	RS_NO_CLOCK,
	RS_CLOCK_WITHOUT_DATE, /* Times of day, counted from the first day's midnight. */
	RS_CLOCK_WITHOUT_ZONE, /* Dates, counted from 1970 as if they were UTC. */
	RS_CLOCK_UTC,
};

struct rs_wall_clock {
	enum rs_clock_kind kind;
	int64_t start_ns;    /* At time_s 0. */
	const json_t *steps; /* run.json's "clock_steps", borrowed; may be NULL. */
};

/* Borrows from @manifest, which may be NULL. */
struct rs_wall_clock rs_wall_clock_of(const json_t *manifest);

/* What @clock showed at @time_s, its steps included. */
int64_t rs_wall_clock_ns(const struct rs_wall_clock *clock, double time_s);

/* To the second, and as --from takes it: "2026-01-31T23:59:59Z", without what @clock lacks. */
struct rs_utc_text rs_format_wall_clock(const struct rs_wall_clock *clock, double time_s);

/* The first time_s from @time_s on at which @clock showed a multiple of @step_ns. */
double rs_next_round_time_s(const struct rs_wall_clock *clock, double time_s, int64_t step_ns);

/* "02:30", "02:30:15.5+01:00", "2026-01-31", "2026-01-31T02:30:15Z". Borrows @text. */
bool rs_parse_clock_time(const char *text, struct rs_clock_time *time);

static inline bool rs_has_clock_window(const struct rs_input *input)
{
	return input->from.text || input->to.text;
}

/* Sets @window to @input's, with its clock times placed in a series that covers @span. */
int rs_place_window(const struct rs_input *input, const struct rs_wall_clock *clock,
		    struct rs_window span, struct rs_window *window, struct rs_error *err);
