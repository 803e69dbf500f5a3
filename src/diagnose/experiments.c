/* The table of experiments: what each changes in the flow, and what its outcome means. */
#include <sys/param.h>

#include "base/json.h"
#include "base/units.h"
#include "diagnosis.h"
#include "report/explanation.h"

#define LONGER_BASELINE_S 20.0
/* Enough for the level of a steady rate. */
#define STEADY_S 2.0
/* Far more than two clocks differ by. */
#define UNDER_LINE_SHARE 0.9975
/* A change must raise the rate by this factor, or fill the link. */
#define FASTER_FACTOR 1.25
/* The round trip at full rate exceeds that at half rate by so much if a queue stands. */
#define QUEUE_FACTOR 2.0
#define MIN_QUEUE_US 5.0
/* With fewer expected, a count of none may be chance. */
#define MIN_EXPECTED_COUNT 5.0
/* One or two may be timeouts of a busy host. */
#define MIN_LOSSES 3.0
/* A prime, and above the number of QPs, which take consecutive labels. */
enum { LABEL_STEP = 1031, OTHER_LABELS = 3, SEVERAL_QPS = 8, REFILL_TRIES = 4 };

static const struct rs_findings *findings_of(const struct rs_observation *seen)
{
	return &seen->report.findings;
}

static double baseline_setting(const struct rs_diagnosis *diagnosis, const char *key)
{
	return rs_run_setting(&diagnosis->baseline.report.run, key);
}

static struct rs_line say_outcome(const struct rs_observation *seen)
{
	const struct rs_findings *findings = findings_of(seen);
	struct rs_line line = { "" };

	RS_SAY(line, "%s on average, %zu dip%s", rs_format_rate(findings->mean_gbps).text,
	       findings->dip_count, findings->dip_count == 1 ? "" : "s");
	if (!isnan(findings->rtt_us))
		RS_SAY(line, ", round trip %s", rs_format_seconds(findings->rtt_us / 1e6).text);
	RS_SAY(line, "; verdict on this run alone: %s", rs_cause_name(findings->cause));
	return line;
}

static bool prepare_baseline(const struct rs_diagnosis *diagnosis, unsigned try,
			     struct rs_session_config *session)
{
	(void)try;
	session->duration_ns = rs_scaled_ns(diagnosis, RS_BASELINE_S);
	return true;
}

static bool prepare_longer_baseline(const struct rs_diagnosis *diagnosis, unsigned try,
				    struct rs_session_config *session)
{
	const struct rs_findings *findings = rs_baseline_of(diagnosis);
	bool counted = false;

	(void)try;
	for (enum rs_cause cause = 0; cause < RS_FABRIC_CAUSE_COUNT; cause++)
		counted |= diagnosis->baseline.counts[cause] > 0;
	session->duration_ns = rs_scaled_ns(diagnosis, LONGER_BASELINE_S);
	return diagnosis->confirmed == RS_SUSPECTS &&
	       (findings->cause == RS_CAUSE_INCONCLUSIVE ||
		(findings->cause == RS_CAUSE_UNEXPLAINED && findings->dip_count && counted));
}

static struct rs_line judge_baseline(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	const struct rs_line line = say_outcome(seen);
	enum rs_cause cause = findings_of(seen)->cause;

	/* What the first one saw is not undone by a second that saw nothing. */
	if (!diagnosis->has_baseline || cause < RS_CAUSE_HEALTHY ||
	    rs_baseline_of(diagnosis)->cause == RS_CAUSE_INCONCLUSIVE)
		rs_set_baseline(diagnosis, seen);
	return line;
}

static bool has_trouble_ended(const struct rs_diagnosis *diagnosis,
			      const struct rs_observation *seen)
{
	if (rs_congestion_count(&diagnosis->baseline) > 0)
		return rs_congestion_count(seen) == 0;
	return rs_is_healthy_but_for_stalls(findings_of(seen));
}

static bool prepare_under_line_rate(const struct rs_diagnosis *diagnosis, unsigned try,
				    struct rs_session_config *session)
{
	const struct rs_findings *findings = rs_baseline_of(diagnosis);

	(void)try;
	session->duration_ns = rs_scaled_ns(diagnosis, RS_BASELINE_S);
	if (rs_has_only_a_queue(diagnosis) ||
	    !(diagnosis->climb_ppm > 0 || findings->suspects_clock))
		return false;
	session->flow.rate_bps = llround(UNDER_LINE_SHARE * rs_link_payload_gbps(diagnosis) * 1e9);
	return true;
}

static struct rs_line judge_under_line_rate(struct rs_diagnosis *diagnosis,
					    struct rs_observation *seen)
{
	if (!has_trouble_ended(diagnosis, seen))
		rs_clear(diagnosis, RS_SUSPECT(FAST_CLOCK));
	else if (diagnosis->climb_ppm > 0 || diagnosis->cleared & RS_SUSPECT(OTHER_SENDERS))
		rs_confirm(diagnosis, RS_FAST_CLOCK);
	return say_outcome(seen);
}

/* Confirms @suspect if the run was faster than the baseline, by a change of its @setting. */
static struct rs_line judge_rate(struct rs_diagnosis *diagnosis, const struct rs_observation *seen,
				 enum rs_suspect suspect, const char *setting)
{
	double gbps = findings_of(seen)->baseline_gbps;
	int64_t value = llround(rs_run_setting(&seen->report.run, setting));
	struct rs_line line = { "" };

	if (gbps > FASTER_FACTOR * rs_baseline_of(diagnosis)->baseline_gbps ||
	    (gbps > RS_FULL_WIRE_SHARE * rs_link_payload_gbps(diagnosis) &&
	     gbps > rs_baseline_of(diagnosis)->baseline_gbps / RS_FULL_WIRE_SHARE)) {
		diagnosis->faster_value = value;
		rs_confirm(diagnosis, suspect);
	} else if (suspect != RS_ECMP_COLLISION || ++diagnosis->slow_labels == OTHER_LABELS) {
		rs_clear(diagnosis, 1U << suspect);
	}
	RS_SAY(line, "with %s %lld, %s against %s", setting, (long long)value,
	       rs_format_rate(gbps).text,
	       rs_format_rate(rs_baseline_of(diagnosis)->baseline_gbps).text);
	return line;
}

static bool prepare_label(const struct rs_diagnosis *diagnosis, unsigned try,
			  struct rs_session_config *session)
{
	session->duration_ns = rs_scaled_ns(diagnosis, STEADY_S);
	session->flow.flow_label = 1 + (session->flow.flow_label + ((int64_t)try + 1) * LABEL_STEP -
					1) % RS_MAX_FLOW_LABEL;
	return true;
}

static struct rs_line judge_label(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	return judge_rate(diagnosis, seen, RS_ECMP_COLLISION, "flow_label");
}

static bool prepare_depth(const struct rs_diagnosis *diagnosis, unsigned try,
			  struct rs_session_config *session)
{
	const struct rs_run *run = &diagnosis->baseline.report.run;
	double depth = baseline_setting(diagnosis, "depth");
	/* Twice what would just fill the link. */
	double deeper = exp2(ceil(log2(2 * depth * rs_link_payload_gbps(diagnosis) /
				       rs_baseline_of(diagnosis)->baseline_gbps)));

	(void)try;
	deeper = fmin(deeper, RS_MAX_DEPTH);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		deeper = fmin(deeper,
			      rs_json_get_figure(
				      json_object_get(rs_run_host(run, rs_host_name(host)), "qp"),
				      "max_depth"));
	session->duration_ns = rs_scaled_ns(diagnosis, STEADY_S);
	session->flow.depth = llround(deeper);
	session->flow.auto_depth = false;
	return deeper > FASTER_FACTOR * depth;
}

static struct rs_line judge_depth(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	return judge_rate(diagnosis, seen, RS_SMALL_WINDOW, "depth");
}

static bool prepare_qps(const struct rs_diagnosis *diagnosis, unsigned try,
			struct rs_session_config *session)
{
	(void)try;
	session->duration_ns = rs_scaled_ns(diagnosis, STEADY_S);
	session->flow.qps = MAX(SEVERAL_QPS, 2 * session->flow.qps);
	return session->flow.qps < RS_MAX_QPS;
}

static struct rs_line judge_qps(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	return judge_rate(diagnosis, seen, RS_ONE_QP, "qps");
}

static bool prepare_half_rate(const struct rs_diagnosis *diagnosis, unsigned try,
			      struct rs_session_config *session)
{
	(void)try;
	session->duration_ns =
		rs_scaled_ns(diagnosis, diagnosis->open & RS_SUSPECT(RANDOM_LOSS) ? RS_BASELINE_S
										  : 2 * STEADY_S);
	session->flow.rate_bps = llround(rs_baseline_of(diagnosis)->mean_gbps / 2 * 1e9);
	return session->flow.rate_bps > 0;
}

static struct rs_line judge_half_rate(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	const struct rs_findings *full = rs_baseline_of(diagnosis), *half = findings_of(seen);
	/* Of the baseline's counts, this share is expected if they go with the bytes sent. */
	double share = half->total_bytes / full->total_bytes;
	double losses = seen->counts[RS_CAUSE_PACKET_LOSS];
	double expected_losses = share * diagnosis->baseline.counts[RS_CAUSE_PACKET_LOSS];
	bool queue = full->rtt_us > fmax(QUEUE_FACTOR * half->rtt_us, half->rtt_us + MIN_QUEUE_US);
	bool ended = share * rs_congestion_count(&diagnosis->baseline) >= MIN_EXPECTED_COUNT &&
		     rs_congestion_count(seen) == 0;
	struct rs_line line = say_outcome(seen);

	if (diagnosis->open & RS_SUSPECT(RANDOM_LOSS)) {
		RS_SAY(line, "; %.0f losses were counted, and %.0f at full rate", losses,
		       diagnosis->baseline.counts[RS_CAUSE_PACKET_LOSS]);
		/* A receiver that discards them has a full buffer, whatever the switches do. */
		if (losses > expected_losses / 4 && losses >= MIN_LOSSES &&
		    !(rs_total_at(&seen->report, false, "port_rx_discards") > 0))
			rs_confirm(diagnosis, RS_RANDOM_LOSS);
		else if (expected_losses >= MIN_EXPECTED_COUNT)
			rs_clear(diagnosis, RS_SUSPECT(RANDOM_LOSS));
	}
	diagnosis->tried_half_rate = true;
	if (diagnosis->open & RS_SUSPECT(OTHER_SENDERS))
		rs_weigh_foreign_traffic(diagnosis);
	if (diagnosis->open & RS_SUSPECT(SLOW_HOP) && (queue || ended))
		rs_confirm(diagnosis, RS_SLOW_HOP);
	else if (!isnan(full->rtt_us + half->rtt_us))
		rs_clear(diagnosis, RS_SUSPECT(SLOW_HOP));
	return line;
}

static bool prepare_reverse(const struct rs_diagnosis *diagnosis, unsigned try,
			    struct rs_session_config *session)
{
	(void)try;
	session->duration_ns = rs_scaled_ns(
		diagnosis, rs_baseline_of(diagnosis)->dip_count ? RS_BASELINE_S : 2 * STEADY_S);
	session->flow.op = RS_READ;
	return true;
}

static struct rs_line judge_reverse(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	const struct rs_findings *findings = findings_of(seen);

	if (rs_is_healthy_but_for_stalls(findings))
		rs_confirm(diagnosis, RS_ONE_DIRECTION);
	else if (findings->fabric_cause == rs_baseline_of(diagnosis)->fabric_cause)
		rs_clear(diagnosis, RS_SUSPECT(ONE_DIRECTION));
	return say_outcome(seen);
}

const struct rs_experiment rs_experiments[RS_MAX_EXPERIMENTS] = {
	{ "baseline", 0, 1,
	  "the load at full rate shows the trouble, and which counters go with it",
	  prepare_baseline, judge_baseline },
	{ "port-bytes", RS_SUSPECT(OTHER_SENDERS), 1,
	  "with the load paused, the receiver's port receives more than the sender's port sends "
	  "only if other hosts send to it",
	  rs_prepare_port_bytes, rs_judge_port_bytes },
	{ "drain-and-refill", RS_SUSPECT(FAST_CLOCK), REFILL_TRIES,
	  "after each short pause, a fast clock makes the round trip climb again, by 1 us a second "
	  "for each ppm; otherwise it stays flat",
	  rs_prepare_refill, rs_judge_refill },
	{ "under-line-rate", RS_SUSPECT(FAST_CLOCK), 1,
	  "0.25% under line rate, the trouble ends if the clock causes it, and goes on otherwise",
	  prepare_under_line_rate, judge_under_line_rate },
	{ "deeper-queue", RS_SUSPECT(SMALL_WINDOW), 1,
	  "with more messages in flight, the rate rises only if the window is too small",
	  prepare_depth, judge_depth },
	{ "flow-label", RS_SUSPECT(ECMP_COLLISION), OTHER_LABELS,
	  "another flow label takes another ECMP path, which is faster only if ours is shared or "
	  "slow",
	  prepare_label, judge_label },
	{ "more-qps", RS_SUSPECT(ONE_QP), 1,
	  "with more QPs, the rate rises only if one QP is the limit", prepare_qps, judge_qps },
	{ "half-rate", RS_SUSPECT(SLOW_HOP) | RS_SUSPECT(RANDOM_LOSS), 1,
	  "at half the rate, a bottleneck's queue, marks and drops end, while a bad link goes on "
	  "losing packets",
	  prepare_half_rate, judge_half_rate },
	{ "reverse", RS_SUSPECT(ONE_DIRECTION), 1,
	  "READs send the data the other way, which is healthy only if the fault is in one "
	  "direction",
	  prepare_reverse, judge_reverse },
	{ "longer-baseline", 0, 1,
	  "with more dips, it shows whether a counter rises with them or by chance",
	  prepare_longer_baseline, judge_baseline },
};
