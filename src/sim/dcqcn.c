#include "dcqcn.h"

#include <math.h>

/* Halving the distance to line rate never gets there, so the limiter lets go within 1 Mb/s. */
#define RELEASE_GBPS 0.001

struct rs_dcqcn rs_dcqcn_at_line_rate(const struct rs_scenario *scenario)
{
	return (struct rs_dcqcn){
		.scenario = scenario,
		.rate_gbps = scenario->link_gbps,
		.target_gbps = scenario->link_gbps,
		.timer_s = INFINITY,
	};
}

static void cut(struct rs_dcqcn *dcqcn, double quiet_us)
{
	const struct rs_scenario *scenario = dcqcn->scenario;
	double keep = 1 - scenario->alpha_gain;

	/* Alpha decays in every period without a CNP; that is caught up here, not ticked. */
	dcqcn->alpha *= pow(keep, floor(quiet_us / scenario->alpha_period_us));
	/* As NVIDIA's default: cuts in a row keep the target from before the first of them. */
	if (dcqcn->steps > 0)
		dcqcn->target_gbps = dcqcn->rate_gbps;
	dcqcn->rate_gbps =
		fmax(dcqcn->rate_gbps * fmax(1 - dcqcn->alpha / 2, scenario->min_cut_share),
		     scenario->min_rate_mbps / 1e3);
	dcqcn->alpha = keep * dcqcn->alpha + scenario->alpha_gain;
}

void rs_dcqcn_on_cnp(struct rs_dcqcn *dcqcn, double now_s)
{
	const struct rs_scenario *scenario = dcqcn->scenario;
	double quiet_us = (now_s - dcqcn->last_cut_s) * 1e6;

	if (!dcqcn->limited) {
		dcqcn->limited = true;
		dcqcn->rate_gbps = dcqcn->target_gbps =
			scenario->first_cnp_share * scenario->link_gbps;
		dcqcn->alpha = 1;
	} else if (quiet_us < scenario->cut_period_us * 0.999) {
		/* The margin is for CNPs sent at this very spacing by a slightly faster clock. */
		return;
	} else {
		cut(dcqcn, quiet_us);
	}
	dcqcn->last_cut_s = now_s;
	dcqcn->steps = 0;
	dcqcn->timer_s = now_s + scenario->increase_period_us / 1e6;
}

void rs_dcqcn_on_timer(struct rs_dcqcn *dcqcn)
{
	const struct rs_scenario *scenario = dcqcn->scenario;

	if (++dcqcn->steps > scenario->fast_recovery_steps)
		dcqcn->target_gbps = fmin(dcqcn->target_gbps + scenario->increase_mbps / 1e3,
					  scenario->link_gbps);
	dcqcn->rate_gbps = (dcqcn->rate_gbps + dcqcn->target_gbps) / 2;
	dcqcn->timer_s += scenario->increase_period_us / 1e6;
	if (dcqcn->rate_gbps > scenario->link_gbps - RELEASE_GBPS)
		*dcqcn = rs_dcqcn_at_line_rate(scenario);
}
