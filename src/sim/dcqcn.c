#include "dcqcn.h"

#include "arithmetic.h"

/* Halving the distance to line rate never gets there, so the limiter is released within 1 Mb/s. */
#define RELEASE_GBPS 0.001

struct rs_dcqcn rs_dcqcn_at_line_rate(const struct rs_scenario *scenario)
{
	return (struct rs_dcqcn){
		.scenario = scenario,
		.rate_gbps = scenario->link_gbps,
		.target_gbps = scenario->link_gbps,
		.alpha = 1,
		.timer_s = INFINITY,
		.bytes_left = INFINITY,
	};
}

static void begin_recovery(struct rs_dcqcn *dcqcn, double now_s)
{
	dcqcn->limited = true;
	dcqcn->last_cut_s = now_s;
	dcqcn->timer_steps = dcqcn->byte_steps = 0;
	dcqcn->timer_s = now_s + dcqcn->scenario->increase_period_us / 1e6;
	dcqcn->bytes_left = rs_or_infinite(dcqcn->scenario->increase_bytes);
}

struct rs_dcqcn rs_dcqcn_start(const struct rs_scenario *scenario, double gbps, double now_s)
{
	struct rs_dcqcn dcqcn = rs_dcqcn_at_line_rate(scenario);

	if (gbps > 0)
		dcqcn.rate_gbps = dcqcn.target_gbps = fmin(gbps, scenario->link_gbps);
	if (gbps > 0 || scenario->delay_target_us > 0)
		begin_recovery(&dcqcn, now_s);
	return dcqcn;
}

static void keep_share(struct rs_dcqcn *dcqcn, double share)
{
	dcqcn->rate_gbps = fmax(dcqcn->rate_gbps * fmax(share, dcqcn->scenario->min_cut_share),
				dcqcn->scenario->min_rate_mbps / 1e3);
}

static void cut(struct rs_dcqcn *dcqcn, double quiet_us)
{
	const struct rs_scenario *scenario = dcqcn->scenario;
	double keep = 1 - scenario->alpha_gain;

	/* Alpha decays in every period without a CNP; that is caught up here, not ticked. */
	dcqcn->alpha *= pow(keep, floor(quiet_us / scenario->alpha_period_us));
	/* By NVIDIA's default, cuts in a row keep the target from before the first of them. */
	if (scenario->clamp_target > 0 || dcqcn->timer_steps + dcqcn->byte_steps > 0)
		dcqcn->target_gbps = dcqcn->rate_gbps;
	keep_share(dcqcn, 1 - dcqcn->alpha / 2);
	dcqcn->alpha = keep * dcqcn->alpha + scenario->alpha_gain;
}

void rs_dcqcn_on_cnp(struct rs_dcqcn *dcqcn, double now_s)
{
	const struct rs_scenario *scenario = dcqcn->scenario;
	double quiet_us = (now_s - dcqcn->last_cut_s) * 1e6;

	/* The margin is for CNPs sent at this very spacing by a slightly faster clock. */
	if (dcqcn->limited && quiet_us < scenario->cut_period_us * 0.999)
		return;
	if (dcqcn->limited || scenario->first_cnp_share == 0)
		cut(dcqcn, dcqcn->limited ? quiet_us : 0);
	else
		dcqcn->rate_gbps = dcqcn->target_gbps =
			scenario->first_cnp_share * scenario->link_gbps;
	begin_recovery(dcqcn, now_s);
}

/* With keep_state alpha goes on decaying, so a CNP after a long gap cuts almost nothing. */
static void regain_line_rate(struct rs_dcqcn *dcqcn)
{
	if (dcqcn->scenario->keep_state > 0) {
		dcqcn->rate_gbps = dcqcn->target_gbps = dcqcn->scenario->link_gbps;
		dcqcn->timer_s = dcqcn->bytes_left = INFINITY;
	} else {
		*dcqcn = rs_dcqcn_at_line_rate(dcqcn->scenario);
	}
}

static void raise_rate(struct rs_dcqcn *dcqcn)
{
	const struct rs_scenario *scenario = dcqcn->scenario;
	bool by_timer = dcqcn->timer_steps > scenario->fast_recovery_steps;
	bool by_bytes = dcqcn->byte_steps > scenario->fast_recovery_steps;
	double step_mbps = by_timer && by_bytes && scenario->hyper_mbps > 0
				   ? scenario->hyper_mbps
				   : scenario->increase_mbps;

	if (by_timer || by_bytes)
		dcqcn->target_gbps =
			rs_min(dcqcn->target_gbps + step_mbps / 1e3, scenario->link_gbps);
	dcqcn->rate_gbps = (dcqcn->rate_gbps + dcqcn->target_gbps) / 2;
	if (dcqcn->rate_gbps > scenario->link_gbps - RELEASE_GBPS)
		regain_line_rate(dcqcn);
}

void rs_dcqcn_on_timer(struct rs_dcqcn *dcqcn)
{
	dcqcn->timer_steps++;
	dcqcn->timer_s += dcqcn->scenario->increase_period_us / 1e6;
	raise_rate(dcqcn);
}

void rs_dcqcn_on_bytes(struct rs_dcqcn *dcqcn)
{
	dcqcn->byte_steps++;
	dcqcn->bytes_left = dcqcn->scenario->increase_bytes;
	raise_rate(dcqcn);
}

void rs_dcqcn_on_delay(struct rs_dcqcn *dcqcn, double queue_delay_s)
{
	const struct rs_scenario *scenario = dcqcn->scenario;
	double delay_us = queue_delay_s * 1e6;

	if (delay_us > scenario->delay_target_us)
		keep_share(dcqcn, (scenario->base_rtt_us + scenario->delay_target_us) /
					  (scenario->base_rtt_us + delay_us));
	else
		dcqcn->rate_gbps = rs_min(dcqcn->rate_gbps + scenario->increase_mbps / 1e3,
					  scenario->link_gbps);
	dcqcn->timer_s += scenario->increase_period_us / 1e6;
}
