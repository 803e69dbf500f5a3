/* Queue: the round trip climbs linearly, as with a fast clock, or stays high under load. */
#include <stdlib.h>

#include "analysis/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "rtt_climb.h"

/* Two Ethernet clocks, each within 100 ppm. Thermal drift of a host is under the minimum. */
#define MAX_CLOCK_PPM 200.0
#define MIN_CLOCK_PPM 0.02
/* The same where no dip and no counter shows that there is a queue. */
#define MIN_PPM_ALONE 0.1
#define MOST_DIPS_SHARE 0.8
/* A dip that loses this many times what the queue holds must have emptied it, to this share. */
#define MIN_QUEUES_LOST 100.0
#define EMPTY_SHARE 0.25
#define FULL_SHARE 0.75
/* A clock's dips each come of one rate cut. One this many times as costly has another cause. */
#define MAX_COST_FACTOR 4.0
#define MIN_QUEUE_PACKETS 2.0
/* A flat round trip rules a clock out if it could not hide a queue of even this size. */
#define MIN_THRESHOLD_BYTES 50e3
/* From this many cycles on, their fit together is better than that of single climbs. */
enum { MANY_CYCLES = 4 };
enum { MAX_COSTS = 1024 };
/* A standing queue: the round trip exceeds its lowest by this much, and by this factor. */
#define MIN_STANDING_US 20.0
#define MIN_STANDING_RATIO 3.0
/* Where its lowest is unknown, it takes this much, and marks or pauses all through. */
#define MIN_STANDING_ALONE_US 60.0

/* What a full queue brings, in the order in which switches use them. */
static const enum rs_cause responses[] = { RS_CAUSE_ECN_CONGESTION, RS_CAUSE_PFC_BACKPRESSURE,
					   RS_CAUSE_PACKET_LOSS, RS_CAUSE_UNEXPLAINED };

/* The usual link rate that has this payload rate with an MTU of 1024 or more; else NAN. */
static double usual_link_gbps(double baseline_gbps)
{
	static const double usual_gbps[] = { 10, 25, 40, 50, 100, 200, 400, 800, 1600 };

	for (size_t i = 0; i < RS_COUNT_OF(usual_gbps); i++)
		if (baseline_gbps <= usual_gbps[i] && baseline_gbps > 0.89 * usual_gbps[i])
			return usual_gbps[i];
	return NAN;
}

/* The rate at which the queue drains: the link's if the flow fills it, else the flow's own. */
static double line_gbps(const struct rs_conditions *conditions, double baseline_gbps)
{
	double wire_gbps = baseline_gbps / rs_payload_share(conditions);
	double usual_gbps = usual_link_gbps(baseline_gbps);

	if (wire_gbps > RS_FULL_WIRE_SHARE * conditions->link_gbps &&
	    wire_gbps < conditions->link_gbps / RS_FULL_WIRE_SHARE)
		return conditions->link_gbps;
	return conditions->mtu_bytes > 0 || isnan(usual_gbps) ? wire_gbps : usual_gbps;
}

/* An unknown MTU is the largest if the rate needs that, and else what a 1500 B netdev gives. */
static double packet_bytes(const struct rs_conditions *conditions, double baseline_gbps)
{
	if (conditions->mtu_bytes > 0)
		return conditions->mtu_bytes;
	return baseline_gbps > RS_FULL_WIRE_SHARE * usual_link_gbps(baseline_gbps) ? 4096 : 1024;
}

static struct rs_climb evaluate_climb(const struct rs_analysis *analysis, struct rs_climb climb)
{
	const struct rs_conditions *conditions = analysis->conditions;
	const struct rs_findings *findings = analysis->findings;
	double wire_gbps = line_gbps(conditions, findings->baseline_gbps);
	double bytes_per_us = rs_bytes_from_gbit(wire_gbps) / 1e6;
	/* mlnx_qos takes whole Gb/s. Either step is far more than clocks differ by. */
	double step_gbps = wire_gbps >= 20 ? 1 : wire_gbps / 100;

	climb.line_gbps = wire_gbps;
	climb.fix_limit_gbps = step_gbps * (round(wire_gbps / step_gbps) - 1);
	climb.threshold_bytes = climb.height_us * bytes_per_us;
	climb.threshold_error_bytes = climb.threshold_bytes * climb.ppm_error / climb.ppm;
	climb.conclusive &=
		climb.even || climb.unseen_height_us * bytes_per_us < MIN_THRESHOLD_BYTES;
	climb.even &=
		climb.threshold_bytes >
			MIN_QUEUE_PACKETS * packet_bytes(conditions, findings->baseline_gbps) &&
		climb.ppm >= MIN_CLOCK_PPM;
	climb.of_clock = climb.even && climb.ppm - 2 * climb.ppm_error <= MAX_CLOCK_PPM &&
			 !(fmin(climb.drift_ppm.from, climb.drift_ppm.to) > MAX_CLOCK_PPM) &&
			 !rs_is_below_line_rate(findings);
	return climb;
}

/*
 * A cut of the rate empties a clock's queue at once. Other traffic keeps it full, or pushes it well
 * above where the clock had brought it.
 */
static bool is_kept_full(const struct rs_climb *climb, const struct rs_dip *dip,
			 const struct rs_rtt_at_fall *at)
{
	if (dip->cause == RS_CAUSE_ECN_CONGESTION &&
	    dip->lost_bytes > MIN_QUEUES_LOST * climb->threshold_bytes)
		return at->within_us > climb->base_us + EMPTY_SHARE * climb->height_us;
	return at->within_us > fmax(climb->base_us + 2 * climb->height_us, 1.5 * at->before_us);
}

/* The number of dips of @cause, or 0 if most of them are caused by other traffic. */
static size_t dips_at_full_queue(const struct rs_findings *findings, enum rs_cause cause,
				 const struct rs_climb *climb,
				 const struct rs_rtt_at_fall *at_falls)
{
	size_t dips = 0, pushed = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		if (rs_fall_at(findings, i)->lasting || rs_fall_at(findings, i)->cause != cause)
			continue;
		dips++;
		pushed += is_kept_full(climb, rs_fall_at(findings, i), &at_falls[i]);
	}
	return 2 * pushed > dips ? 0 : dips;
}

/* Switches mark before they pause or drop, so if most dips have CNPs, marking is the response. */
static bool can_respond(const struct rs_analysis *analysis, enum rs_cause cause)
{
	const struct rs_findings *findings = analysis->findings;

	for (size_t i = 0; cause != RS_CAUSE_ECN_CONGESTION && i < analysis->rows->counter_count;
	     i++)
		if (findings->evidence[i].cause == RS_CAUSE_ECN_CONGESTION &&
		    findings->evidence[i].correlated &&
		    (double)findings->evidence[i].dips_with_rise >
			    MOST_DIPS_SHARE * (double)findings->fall_count)
			return false;
	return true;
}

static enum rs_cause response_to(const struct rs_analysis *analysis, const struct rs_climb *climb,
				 const struct rs_rtt_at_fall *at_falls)
{
	for (size_t i = 0; responses[i] != RS_CAUSE_UNEXPLAINED; i++)
		if (dips_at_full_queue(analysis->findings, responses[i], climb, at_falls) &&
		    can_respond(analysis, responses[i]))
			return responses[i];
	for (size_t i = 0; responses[i] != RS_CAUSE_UNEXPLAINED; i++)
		if (rs_max_counted(analysis, responses[i]) > 0)
			return responses[i];
	return RS_CAUSE_UNEXPLAINED;
}

/* A switch does one thing when its queue is full, so the dips of one cause are the clock's. */
static int fit_dips(const struct rs_analysis *analysis, const struct rs_rtt_at_fall *at_falls,
		    struct rs_climb *best, struct rs_error *err)
{
	size_t max_dips = 0;

	*best = RS_NO_CLIMB;
	for (size_t i = 0; i < RS_COUNT_OF(responses); i++) {
		struct rs_climb climb;
		size_t dips;

		if (rs_fit_cycles_of_dips(analysis, responses[i], &climb, err))
			return -err->code;
		climb = evaluate_climb(analysis, climb);
		climb.switch_response = can_respond(analysis, responses[i])
						? responses[i]
						: RS_CAUSE_ECN_CONGESTION;
		/* CNPs are what a clock is known to bring. For the others it takes more cycles. */
		if (i && climb.cycles < MANY_CYCLES)
			continue;
		dips = climb.of_clock
			       ? 1 + dips_at_full_queue(analysis->findings, climb.switch_response,
							&climb, at_falls)
			       : 0;
		if (dips > max_dips || !best->cycles) {
			*best = climb;
			max_dips = dips;
		}
	}
	return 0;
}

static int fit_counters(const struct rs_analysis *analysis, struct rs_climb *best,
			struct rs_error *err)
{
	const struct rs_findings *findings = analysis->findings;

	for (size_t r = 0; responses[r] != RS_CAUSE_UNEXPLAINED; r++) {
		const struct rs_evidence *quickest = NULL;
		struct rs_climb climb;

		for (size_t i = 0; i < analysis->rows->counter_count; i++) {
			const struct rs_evidence *evidence = &findings->evidence[i];
			bool timely =
				evidence->correlated && evidence->pace_s < 2 * findings->row_s;

			if (evidence->cause == responses[r] &&
			    (evidence->correlation < 0 || timely) &&
			    (!quickest || evidence->correlation < quickest->correlation))
				quickest = evidence;
		}
		if (!quickest)
			continue;
		if (rs_fit_cycles_of_counter(analysis, (size_t)(quickest - findings->evidence),
					     &climb, err))
			return -err->code;
		climb = evaluate_climb(analysis, climb);
		climb.switch_response = responses[r];
		if (climb.of_clock &&
		    !(best->even && best->ppm_error / best->ppm < climb.ppm_error / climb.ppm)) {
			*best = climb;
			break;
		}
	}
	return 0;
}

static bool was_full(const struct rs_climb *climb, const struct rs_rtt_at_fall *at)
{
	return at->before_us > climb->base_us + FULL_SHARE * climb->height_us;
}

/* The lower quartile of what the first dips of @cause cost that came at a full queue; or NAN. */
static double min_usual_cost_bytes(const struct rs_findings *findings, enum rs_cause cause,
				   const struct rs_rtt_at_fall *at_falls)
{
	double costs_bytes[MAX_COSTS];
	size_t count = 0;

	for (size_t i = 0; i < findings->fall_count && count < MAX_COSTS; i++)
		if (!rs_fall_at(findings, i)->lasting && rs_fall_at(findings, i)->cause == cause &&
		    was_full(&findings->climb, &at_falls[i]))
			costs_bytes[count++] = rs_fall_at(findings, i)->lost_bytes;
	rs_sort(costs_bytes, count);
	return rs_quantile(costs_bytes, count, 0.25);
}

/* A dip that came before the clock could have filled the queue again has some other cause. */
static void attribute_to_clock(struct rs_findings *findings, enum rs_cause cause,
			       const struct rs_rtt_at_fall *at_falls)
{
	const struct rs_climb *climb = &findings->climb;
	double fastest_ppm = fmax(climb->ppm, fmax(climb->drift_ppm.from, climb->drift_ppm.to));
	double filling_s = climb->height_us / fastest_ppm, last_s = -INFINITY;
	double max_bytes = MAX_COST_FACTOR * min_usual_cost_bytes(findings, cause, at_falls);

	if (!dips_at_full_queue(findings, cause, climb, at_falls))
		return;
	for (size_t i = 0; i < findings->fall_count; i++) {
		struct rs_dip *dip = rs_fall_at(findings, i);
		bool full = dip->onset_s - last_s >= filling_s / 2 || was_full(climb, &at_falls[i]);
		/* What a dip near the threshold costs is measured poorly. */
		bool too_costly =
			dip->lost_bytes > max_bytes &&
			dip->depth * findings->baseline_gbps > 2 * findings->threshold_gbps;

		if (dip->lasting || dip->cause != cause || !full || too_costly)
			continue;
		dip->cause = RS_CAUSE_CLOCK_MISMATCH;
		last_s = dip->end_s;
	}
}

static void add_findings(struct rs_analysis *analysis, const struct rs_climbs *climbs)
{
	struct rs_findings *findings = analysis->findings;
	const struct rs_climb *climb = &findings->climb;
	struct rs_finding finding = { .kind = RS_FOUND_QUEUE,
				      .cause = climb->switch_response,
				      .start_s = climb->start_s,
				      .end_s = climb->last_end_s };

	/* Without the link's rate, a slow path cannot be told from a queue. */
	findings->has_standing_queue = findings->ceiling.gbps[RS_CAP_LINK] > 0 && !climb->even &&
				       findings->rtt_us > MIN_STANDING_ALONE_US &&
				       rs_is_congested_throughout(analysis);
	if (findings->ceiling.gbps[RS_CAP_LINK] > 0 && !climb->even &&
	    findings->rtt_us > fmax(climbs->lowest_us + MIN_STANDING_US,
				    MIN_STANDING_RATIO * climbs->lowest_us))
		findings->empty_rtt_us = climbs->lowest_us;
	findings->has_standing_queue |= !isnan(findings->empty_rtt_us);
	if (climb->of_clock) {
		finding.cause = RS_CAUSE_CLOCK_MISMATCH;
		attribute_to_clock(findings, climb->switch_response, climbs->at_falls);
		/* A single dip may be too little to correlate its counter. */
		if (findings->dip_count <= climb->cycles &&
		    findings->dip_count < RS_MIN_RECURRING_DIPS)
			attribute_to_clock(findings, RS_CAUSE_UNEXPLAINED, climbs->at_falls);
	} else if (!climb->even) {
		finding.cause = findings->climb.switch_response =
			response_to(analysis, &RS_NO_CLIMB, climbs->at_falls);
		finding.start_s = findings->start_s;
		finding.end_s = findings->end_s;
	}
	if (climb->even || findings->has_standing_queue)
		rs_add_finding(analysis, finding);
}

int rs_detect_queue(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	struct rs_climb *climb = &findings->climb, single;
	struct rs_climbs climbs;
	int ret;

	*climb = RS_NO_CLIMB;
	findings->empty_rtt_us = NAN;
	if (isnan(findings->rtt_us) || findings->baseline_gbps <= 0)
		return 0;
	ret = rs_find_climbs(analysis, &climbs, err);
	if (!ret)
		ret = fit_dips(analysis, climbs.at_falls, climb, err);
	single = evaluate_climb(analysis, climbs.climb);
	if (!ret && single.even && !(climb->even && climb->cycles >= MANY_CYCLES)) {
		*climb = single;
		climb->switch_response = response_to(analysis, climb, climbs.at_falls);
		if (!findings->dip_count && climb->switch_response == RS_CAUSE_UNEXPLAINED &&
		    climb->ppm < MIN_PPM_ALONE)
			*climb = RS_NO_CLIMB;
	}
	if (!ret && !(climb->even && climb->cycles >= MANY_CYCLES))
		ret = fit_counters(analysis, climb, err);
	/* Without dips to fit, the longest stretch tells whether the round trip is flat. */
	if (!climb->cycles && !findings->dip_count)
		climb->conclusive =
			climbs.flat_s > 0 && !climbs.flat_rises &&
			climbs.flat_change_us / 1e6 * rs_bytes_from_gbit(single.line_gbps) <
				MIN_THRESHOLD_BYTES;
	analysis->rtt_rises = climbs.flat_rises && !climb->conclusive;
	if (!ret)
		add_findings(analysis, &climbs);
	rs_paged_free(climbs.at_falls);
	return ret;
}
