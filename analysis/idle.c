/* A job that we only watch rests between its bursts, and that is no fault. */
#include "analysis.h"

/* Below this share of the baseline a port is idle. */
#define IDLE_DEPTH 0.9
/* A capture spreads shorter gaps between bursts, so a short silence in it is an outage. */
#define MIN_CAPTURED_REST_S 0.5
enum { MIN_RESTS = 3 };

static bool is_no_rest(const struct rs_dip *fall, const void *context)
{
	const struct rs_conditions *conditions = context;

	return fall->depth < IDLE_DEPTH ||
	       (conditions->from_capture && fall->end_s - fall->onset_s < MIN_CAPTURED_REST_S);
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
	rs_keep_falls(analysis, is_no_rest, analysis->conditions);
	analysis->rests = falls - analysis->findings->fall_count;
	analysis->job_idles = analysis->rests || !analysis->conditions->from_capture;
	if (analysis->job_idles)
		analysis->idle_gbps = (1 - IDLE_DEPTH) * analysis->findings->baseline_gbps;
	return 0;
}

/* In a job that rests, a fall that no counter explains is a rest that is shorter than a row. */
int rs_drop_short_idle_periods(struct rs_analysis *analysis, struct rs_error *err)
{
	(void)err;
	if (analysis->rests >= MIN_RESTS)
		rs_keep_falls(analysis, is_explained, NULL);
	return 0;
}
