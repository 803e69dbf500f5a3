/* A job that we only watch rests between its bursts, and that is no fault. */
#include "steps.h"

/* Below this share of the baseline a port is idle. */
#define IDLE_DEPTH 0.9
enum { MIN_RESTS = 3 };

static void keep_if(struct rs_findings *findings, bool (*stays)(const struct rs_dip *))
{
	size_t count = findings->fall_count;

	findings->fall_count = findings->dip_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!stays(&findings->falls[i]))
			continue;
		findings->dip_count += !findings->falls[i].lasting;
		findings->falls[findings->fall_count++] = findings->falls[i];
	}
	findings->rests += count - findings->fall_count;
}

static bool is_no_rest(const struct rs_dip *fall)
{
	return fall->depth < IDLE_DEPTH;
}

static bool is_explained(const struct rs_dip *fall)
{
	return fall->cause != RS_CAUSE_UNEXPLAINED;
}

double rs_set_rests_aside(struct rs_findings *findings)
{
	keep_if(findings, is_no_rest);
	return (1 - IDLE_DEPTH) * findings->baseline_gbps;
}

void rs_set_short_rests_aside(struct rs_findings *findings)
{
	if (findings->rests >= MIN_RESTS)
		keep_if(findings, is_explained);
}
