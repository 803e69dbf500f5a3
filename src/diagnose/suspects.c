/* Which suspects a baseline leaves open, and the cause that follows from the one confirmed. */
#include "base/json.h"
#include "base/units.h"
#include "diagnosis.h"
#include "report/explanation.h"

/* A baseline below this share of the link's ceiling is a steady shortfall. */
#define SHORTFALL_SHARE 0.95

const struct rs_suspect_info rs_suspects[RS_SUSPECTS] = {
	[RS_FAST_CLOCK] = { "fast-clock", "the sender's clock is faster than the switch's, so a "
					  "queue fills at line rate" },
	[RS_OTHER_SENDERS] = { "other-senders",
			       "other hosts send to the receiver too, and share its switch port" },
	[RS_ECMP_COLLISION] = { "ecmp-collision", "the flow's ECMP path is shared or slow, and "
						  "another flow label avoids it" },
	[RS_SLOW_HOP] = { "slow-hop", "the load queues at a bottleneck: a slower or shaped port on "
				      "the path, or a host" },
	[RS_RANDOM_LOSS] = { "random-loss",
			     "packets are lost at any load, so not by a full queue: "
			     "look for a bad link or a policer between the switches" },
	[RS_SMALL_WINDOW] = { "small-window", "too little data is in flight for the round trip" },
	[RS_ONE_QP] = { "one-qp", "one QP cannot fill the link, and several do better" },
	[RS_ONE_DIRECTION] = { "one-direction",
			       "only this direction suffers: look at the receiver's PCIe slot and "
			       "memory, and at the switch ports towards it" },
};

void rs_confirm(struct rs_diagnosis *diagnosis, enum rs_suspect suspect)
{
	diagnosis->confirmed = suspect;
	diagnosis->cleared &= ~(1U << suspect);
	diagnosis->open = 0;
}

void rs_clear(struct rs_diagnosis *diagnosis, unsigned suspects)
{
	diagnosis->cleared |= diagnosis->open & suspects;
	diagnosis->open &= ~suspects;
}

bool rs_has_only_a_queue(const struct rs_diagnosis *diagnosis)
{
	enum rs_cause cause = rs_baseline_of(diagnosis)->fabric_cause;

	return cause == RS_CAUSE_HEALTHY || cause == RS_CAUSE_HOST_STALL ||
	       cause == RS_CAUSE_CLOCK_MISMATCH;
}

static unsigned suspects_of_congestion(const struct rs_diagnosis *diagnosis)
{
	const struct rs_findings *findings = rs_baseline_of(diagnosis);
	double link_gbps = rs_link_payload_gbps(diagnosis);
	enum rs_cause cause = findings->fabric_cause;
	unsigned suspects = RS_SUSPECT(OTHER_SENDERS);

	if (cause == RS_CAUSE_PFC_BACKPRESSURE &&
	    rs_total_at(&diagnosis->baseline.report, false, "pause_tx") > 0)
		return RS_SUSPECT(ONE_DIRECTION);
	if (cause == RS_CAUSE_PACKET_LOSS)
		suspects |= RS_SUSPECT(RANDOM_LOSS);
	if (isnan(link_gbps))
		return suspects | RS_SUSPECT(SLOW_HOP);
	if (diagnosis->baseline.peak_gbps > RS_FULL_WIRE_SHARE * link_gbps)
		suspects |= RS_SUSPECT(FAST_CLOCK);
	if (findings->baseline_gbps > SHORTFALL_SHARE * link_gbps)
		return suspects;
	if (cause == RS_CAUSE_UNEXPLAINED)
		suspects |= RS_SUSPECT(SMALL_WINDOW) | RS_SUSPECT(ONE_QP);
	return suspects | RS_SUSPECT(ECMP_COLLISION) | RS_SUSPECT(SLOW_HOP) |
	       RS_SUSPECT(ONE_DIRECTION);
}

static unsigned suspects_of(const struct rs_diagnosis *diagnosis)
{
	const struct rs_findings *findings = rs_baseline_of(diagnosis);
	bool link_known = !isnan(rs_link_payload_gbps(diagnosis));

	switch (findings->fabric_cause) {
	case RS_CAUSE_HEALTHY:
	case RS_CAUSE_HOST_STALL:
		/* Without the link's rate, a steady rate may be that of a bottleneck. */
		return link_known ? RS_SUSPECT(FAST_CLOCK) : RS_SUSPECT(SLOW_HOP);
	case RS_CAUSE_CLOCK_MISMATCH:
		return RS_SUSPECT(FAST_CLOCK) | RS_SUSPECT(OTHER_SENDERS);
	case RS_CAUSE_ECN_CONGESTION:
	case RS_CAUSE_PFC_BACKPRESSURE:
	case RS_CAUSE_PACKET_LOSS:
	case RS_CAUSE_UNEXPLAINED:
		return suspects_of_congestion(diagnosis);
	case RS_CAUSE_HOST_LIMIT:
		if (findings->ceiling.binding != RS_CAP_WINDOW)
			return 0;
		/* A window also seems to be the limit when all of it waits in a queue. */
		return RS_SUSPECT(SMALL_WINDOW) | RS_SUSPECT(ONE_QP) | RS_SUSPECT(SLOW_HOP);
	default:
		return 0;
	}
}

void rs_set_baseline(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	const struct rs_climb *climb = &rs_baseline_of(diagnosis)->climb;

	if (diagnosis->has_baseline)
		rs_report_close(&diagnosis->baseline.report);
	diagnosis->baseline = *seen;
	diagnosis->has_baseline = true;
	*seen = (struct rs_observation){ 0 };
	diagnosis->byte_counters = rs_byte_counters_of(&diagnosis->baseline);
	diagnosis->open = suspects_of(diagnosis) & ~diagnosis->cleared;
	if (climb->of_clock && !diagnosis->refilled) {
		diagnosis->climb_ppm = climb->ppm;
		diagnosis->climb_error_ppm = climb->ppm_error;
	}
}

/* What the switch did when the queue was full or, if it never was, what it is set up to do. */
static enum rs_cause response_to_full_queue(const struct rs_diagnosis *diagnosis)
{
	static const enum rs_cause responses[] = { RS_CAUSE_ECN_CONGESTION,
						   RS_CAUSE_PFC_BACKPRESSURE,
						   RS_CAUSE_PACKET_LOSS };
	const struct rs_climb *climb = &rs_baseline_of(diagnosis)->climb;
	const json_t *path =
		json_object_get(rs_run_host(&diagnosis->baseline.report.run, "local"), "path");

	if (climb->of_clock && climb->switch_response != RS_CAUSE_UNEXPLAINED)
		return climb->switch_response;
	for (size_t i = 0; i < RS_COUNT_OF(responses); i++)
		if (diagnosis->baseline.counts[responses[i]] > 0)
			return responses[i];
	if (!json_is_false(json_object_get(path, "ecn")))
		return RS_CAUSE_ECN_CONGESTION;
	return rs_json_get_flag(path, "pfc") ? RS_CAUSE_PFC_BACKPRESSURE : RS_CAUSE_PACKET_LOSS;
}

enum rs_cause rs_diagnosed_cause(const struct rs_diagnosis *diagnosis)
{
	enum rs_cause cause = rs_baseline_of(diagnosis)->fabric_cause;
	bool only_a_queue = rs_has_only_a_queue(diagnosis);
	bool counted = rs_congestion_count(&diagnosis->baseline) > 0;

	if (!diagnosis->has_baseline)
		return RS_CAUSE_INCONCLUSIVE;
	switch (diagnosis->confirmed) {
	case RS_FAST_CLOCK:
		return RS_CAUSE_CLOCK_MISMATCH;
	case RS_OTHER_SENDERS:
		return only_a_queue || (cause == RS_CAUSE_UNEXPLAINED && counted)
			       ? response_to_full_queue(diagnosis)
			       : cause;
	case RS_SLOW_HOP:
		return cause < RS_FABRIC_CAUSE_COUNT ? cause : RS_CAUSE_UNEXPLAINED;
	case RS_SMALL_WINDOW:
		return RS_CAUSE_HOST_LIMIT;
	default:
		break;
	}
	if (only_a_queue && !isnan(diagnosis->climb_ppm))
		return RS_CAUSE_CLOCK_MISMATCH;
	if (cause == RS_CAUSE_CLOCK_MISMATCH)
		return rs_baseline_of(diagnosis)->climb.switch_response;
	return cause;
}

static json_t *names_of(unsigned suspects)
{
	json_t *names = json_array();

	for (enum rs_suspect suspect = 0; suspect < RS_SUSPECTS; suspect++)
		if (suspects & 1U << suspect)
			json_array_append_new(names, json_string(rs_suspects[suspect].name));
	return names;
}

static struct rs_line explain(const struct rs_diagnosis *diagnosis, enum rs_cause cause)
{
	enum rs_suspect suspect = diagnosis->confirmed;
	struct rs_line line = { "" };

	if (suspect < RS_SUSPECTS)
		RS_SAY(line, "%s", rs_suspects[suspect].meaning);
	else if (rs_causes[cause].meaning)
		RS_SAY(line, "%s", rs_causes[cause].meaning);
	else
		RS_SAY(line, "too little was recorded");
	if (cause == RS_CAUSE_HEALTHY)
		rs_say_not_checked(&line, rs_baseline_of(diagnosis),
				   diagnosis->cleared & RS_SUSPECT(FAST_CLOCK)
					   ? RS_CAUSE_CLOCK_MISMATCH
					   : RS_CAUSE_COUNT);
	if (cause == RS_CAUSE_CLOCK_MISMATCH && diagnosis->climb_ppm > 0)
		RS_SAY(line, "; the offset is %.3g ppm +-%.2g", rs_clock_ppm(diagnosis),
		       diagnosis->climb_error_ppm);
	if (suspect == RS_OTHER_SENDERS)
		RS_SAY(line, "; they send %s", rs_format_rate(diagnosis->foreign_gbps).text);
	if (diagnosis->clock_beside_trickle)
		RS_SAY(line, ", and the sender's clock is also %.3g ppm fast",
		       rs_clock_ppm(diagnosis));
	if (suspect == RS_SLOW_HOP)
		RS_SAY(line, "; it passes %s",
		       rs_format_rate(rs_baseline_of(diagnosis)->baseline_gbps).text);
	return line;
}

static void describe_baseline(const struct rs_diagnosis *diagnosis, enum rs_cause cause,
			      json_t *json)
{
	const struct rs_report *report = &diagnosis->baseline.report;
	json_t *findings = json_array();

	rs_json_set_text(json, "origin", rs_summary_origin(report).text);
	rs_json_set_text(json, "rates", rs_summary_rates(report).text);
	rs_json_set_text(json, "memory",
			 rs_describe_memory(json_object_get(report->run.manifest, "hosts")).text);
	rs_json_set_number(json, "baseline_gbps", report->findings.baseline_gbps);
	rs_json_set_number(json, "mean_gbps", report->findings.mean_gbps);
	rs_json_set_number(json, "rtt_us", report->findings.rtt_us);
	for (size_t i = 0; i < report->findings.count; i++) {
		const struct rs_finding *finding = &report->findings.list[i];
		/* The experiments may have corrected the baseline's cause. */
		bool diagnosed = finding->cause == report->findings.fabric_cause &&
				 finding->cause != RS_CAUSE_HOST_STALL;

		rs_add_sentence(
			findings, "%s",
			rs_describe_finding_as(report, finding, diagnosed ? cause : finding->cause)
				.text);
	}
	json_object_set_new(json, "findings", findings);
	/* The run's own next step is out of date once an experiment has located the fault, or taken
	 * that step. */
	if (cause == report->findings.cause &&
	    !(cause == RS_CAUSE_UNEXPLAINED && diagnosis->cleared & RS_SUSPECT(ONE_QP)) &&
	    (diagnosis->confirmed == RS_SUSPECTS || diagnosis->confirmed == RS_ONE_DIRECTION))
		json_object_set_new(json, "next", rs_verdict_next_step(report));
}

json_t *rs_describe_cause(const struct rs_diagnosis *diagnosis)
{
	enum rs_cause cause = rs_diagnosed_cause(diagnosis);
	enum rs_suspect suspect = diagnosis->confirmed;
	bool clock = cause == RS_CAUSE_CLOCK_MISMATCH || diagnosis->refilled ||
		     diagnosis->clock_beside_trickle;
	json_t *json =
		json_pack("{ss ss? ss so so sn}", "cause", rs_cause_name(cause), "confirmed",
			  suspect < RS_SUSPECTS ? rs_suspects[suspect].name : NULL, "explanation",
			  explain(diagnosis, cause).text, "ruled_out", names_of(diagnosis->cleared),
			  "not_checked", names_of(diagnosis->open), "next");

	clock &= cause == RS_CAUSE_CLOCK_MISMATCH || !(diagnosis->cleared & RS_SUSPECT(FAST_CLOCK));
	rs_json_set_number(json, "clock_offset_ppm", clock ? rs_clock_ppm(diagnosis) : NAN);
	rs_json_set_number(json, "clock_offset_error_ppm",
			   clock ? diagnosis->climb_error_ppm : NAN);
	rs_json_set_number(json, "foreign_gbps", diagnosis->foreign_gbps);
	rs_json_set_number(json, "cause_load_s", diagnosis->load_s);
	if (diagnosis->has_baseline)
		describe_baseline(diagnosis, cause, json);
	return json;
}
