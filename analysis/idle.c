/* A job that we only watch is idle between its bursts, and that is no fault. */
#include "analysis.h"

/* Below this share of the baseline a port is idle. */
#define IDLE_DEPTH 0.9
/* A capture spreads shorter gaps between bursts, so a short silence in it is an outage. */
#define MIN_CAPTURED_IDLE_S 0.5
enum { MIN_IDLE_PERIODS = 3 };

static bool is_not_idle(const struct rs_dip *fall, const void *context)
{
	const struct rs_conditions *conditions = context;

	return fall->depth < IDLE_DEPTH ||
	       (conditions->from_capture && fall->end_s - fall->onset_s < MIN_CAPTURED_IDLE_S);
}

static bool is_explained(const struct rs_dip *fall, const void *context)
{
	(void)context;
	return fall->cause != RS_CAUSE_UNEXPLAINED;
}

int rs_drop_idle_periods(struct rs_analysis *analysis, struct rs_error *err)
{
	size_t falls = analysis->findings->fall_count;

	(void)err;
	if (!analysis->conditions->passive)
		return 0;
	rs_keep_falls(analysis, is_not_idle, analysis->conditions);
	analysis->idle_periods = falls - analysis->findings->fall_count;
	analysis->job_idles = analysis->idle_periods || !analysis->conditions->from_capture;
	if (analysis->job_idles)
		analysis->idle_gbps = (1 - IDLE_DEPTH) * analysis->findings->baseline_gbps;
	return 0;
}

/* In a job with idle periods, an unexplained fall is an idle period shorter than a row. */
int rs_drop_short_idle_periods(struct rs_analysis *analysis, struct rs_error *err)
{
	(void)err;
	if (analysis->idle_periods >= MIN_IDLE_PERIODS)
		rs_keep_falls(analysis, is_explained, NULL);
	return 0;
}
