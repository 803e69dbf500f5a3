/* Opens a run folder, a bare series, a capture or a perftest log for analysis. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "analysis/conditions.h"
#include "csv/series.h"
#include "import/events.h"
#include "record/manifest.h"

struct rs_run {
	struct rs_series *series; /* NULL for a log or a capture that holds none. */
	struct rs_window window;
	json_t *manifest;	    /* run.json; NULL for a bare series. */
	double given_link_gbps;	    /* By --link-rate; 0 without it. */
	struct rs_wall_clock clock; /* For a bare series, known after a scan. */
	struct rs_queue events;	    /* Of struct rs_logged_event. */
	struct rs_outages outages;
	struct rs_conditions conditions;
	struct rs_stored_rows perftest_rows; /* Left out of `manifest`. */
};

/* A file that must be converted leaves its run in @folder; with NULL, it leaves nothing. */
int rs_run_open(const struct rs_input *input, const char *folder, struct rs_run *run,
		struct rs_error *err);
void rs_run_close(struct rs_run *run);

/* Past a century, the times are not a run's own and the sum could overflow. */
static inline bool rs_run_has_utc(const struct rs_run *run, double time_s)
{
	return run->clock.kind == RS_CLOCK_UTC && time_s > -3e9 && time_s < 3e9;
}

/* What the wall clock showed at @time_s, its steps included. Only if rs_run_has_utc(). */
static inline int64_t rs_run_utc_ns(const struct rs_run *run, double time_s)
{
	return rs_wall_clock_ns(&run->clock, time_s);
}

/* A number from run.json's settings; 0 if there is none. */
double rs_run_setting(const struct rs_run *run, const char *key);

/* @kind is "run", "watch", "capture" or "perftest". A bare series is none of them. */
bool rs_run_is(const struct rs_run *run, const char *kind);

/* What run.json has on the "local" or "remote" host; NULL if nothing. */
const json_t *rs_run_host(const struct rs_run *run, const char *host);

/* What the analysis needs from its run.json and events. */
struct rs_conditions rs_conditions_of(const struct rs_run *run);
/* The same, or with @reverse for `gbps_reverse`. */
struct rs_conditions rs_conditions_of_direction(const struct rs_run *run, bool reverse);

/* For a bare series, known after a scan. */
bool rs_run_is_simulated(const struct rs_run *run);
