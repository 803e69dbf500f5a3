/* Ranks the findings, names the cause, and says how sure that is and what is ruled out. */
#include <string.h>

#include "analysis.h"

#define STRONG_P_VALUE 1e-6
/* Not significant, but too suggestive to call a counter harmless. */
#define SUGGESTIVE_P_VALUE 0.2
#define SUGGESTIVE_SHARE 0.9
enum { MIN_READINGS_PER_FALL = 8 };
/* A clock's excess costs no more than this while its queue stands full. */
#define MAX_STANDING_COST 0.02
/* A finding explains a failure if it lasts until this long before the last row, or these rows. */
#define FAILURE_REACH_S 0.5
#define FAILURE_REACH_ROWS 3.0

/* What the counters of one cause showed, taken together. */
struct counts {
	unsigned hosts; /* A bit for each host that read a counter able to rule the cause out. */
	bool rose, affects_rate, over_threshold, too_slow, suggestive, only_at_dips, marks;
	const char *why_ignored; /* Why one that rose is no evidence. */
	bool ignored_is_correlated;
};

static struct counts counts_of(const struct rs_analysis *analysis, enum rs_cause cause)
{
	static const char *const uses[] = {
		[RS_OTHER_DIRECTION] = "counted only for the other direction",
		[RS_NO_PAUSED_TIME] = "counted pause frames, but no paused time",
		[RS_NO_MARKS] = "counted CNPs, but no marks",
	};
	const struct rs_findings *findings = analysis->findings;
	struct counts counts = { .only_at_dips = true };

	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];
		bool at_dips = evidence->total_at_dips > SUGGESTIVE_SHARE * evidence->total;

		if (analysis->roles[i]->cause != cause || !evidence->readings)
			continue;
		if (analysis->conditions->from_capture)
			counts.hosts = 3;
		else if (!analysis->roles[i]->partial && evidence->use != RS_OTHER_DIRECTION)
			counts.hosts |= analysis->rows->counter_names[i][0] == 'l' ? 1U : 2U;
		if (evidence->total > 0 && evidence->use != RS_USED)
			counts.why_ignored = uses[evidence->use];
		counts.ignored_is_correlated |= evidence->use != RS_USED && evidence->correlated;
		if (evidence->total == 0 || evidence->use != RS_USED)
			continue;
		counts.rose = true;
		counts.affects_rate |= rs_affects_rate(evidence);
		counts.over_threshold |= evidence->over_threshold;
		counts.suggestive |= evidence->p_value < SUGGESTIVE_P_VALUE || at_dips;
		counts.only_at_dips &= at_dips;
		counts.marks |= analysis->roles[i]->counts == RS_COUNTS_MARKS;
		counts.too_slow |=
			evidence->readings < MIN_READINGS_PER_FALL * findings->fall_count;
	}
	return counts;
}

/* A cause outranks its effects. Whether @effect shows only what follows from @source. */
static bool follows_from(const struct rs_analysis *analysis, const struct rs_finding *effect,
			 const struct rs_finding *source)
{
	const struct rs_findings *findings = analysis->findings;
	struct counts counts = counts_of(analysis, effect->cause);
	bool steady = effect->kind == RS_FOUND_STEADY_TROUBLE;

	if (effect->kind == RS_FOUND_QUEUE)
		return effect->cause != RS_CAUSE_CLOCK_MISMATCH && source->kind != RS_FOUND_QUEUE &&
		       source->cause < RS_FABRIC_CAUSE_COUNT;
	if (source->cause == RS_CAUSE_CLOCK_MISMATCH)
		return effect->cause == findings->climb.switch_response && !effect->falls &&
		       effect->cause != RS_CAUSE_UNEXPLAINED &&
		       effect->lost_bytes < MAX_STANDING_COST * findings->total_bytes;
	if (!steady || source->cause >= effect->cause || source->cause >= RS_FABRIC_CAUSE_COUNT)
		return false;
	/* The only steady trouble without a cause is CNPs without marks, which loss brings. */
	if (effect->cause == RS_CAUSE_UNEXPLAINED)
		return rs_causes[source->cause].flags & RS_DROPS_PACKETS;
	if (effect->cause == RS_CAUSE_RECEIVER_NOT_READY)
		return false;
	if (source->falls && counts.only_at_dips)
		return true;
	if (effect->cause == RS_CAUSE_PACKET_LOSS)
		return rs_explains_loss(analysis, source->cause);
	return effect->cause == RS_CAUSE_ECN_CONGESTION &&
	       (source->cause == RS_CAUSE_PFC_BACKPRESSURE ||
		(!counts.marks && rs_max_counted(analysis, RS_CAUSE_PACKET_LOSS) >
					  rs_max_counted(analysis, effect->cause) / 100));
}

static void merge_effects(const struct rs_analysis *analysis)
{
	struct rs_findings *findings = analysis->findings;
	struct rs_finding *list = findings->list;

	for (size_t i = findings->count; i-- > 0;) {
		struct rs_finding *source = list;

		while (source < list + findings->count &&
		       (source == &list[i] || !follows_from(analysis, &list[i], source)))
			source++;
		if (source == list + findings->count)
			continue;
		source->lost_bytes += list[i].lost_bytes;
		source->effects |= 1U << list[i].cause | list[i].effects;
		list[i].lost_bytes = 0;
		/* Loss keeps its finding if a clock causes it. */
		if (list[i].cause != RS_CAUSE_PACKET_LOSS || list[i].kind == RS_FOUND_QUEUE ||
		    source->cause != RS_CAUSE_CLOCK_MISMATCH)
			memmove(&list[i], &list[i + 1], (--findings->count - i) * sizeof(*list));
	}
}

static bool ranks_before(const struct rs_findings *findings, const struct rs_finding *a,
			 const struct rs_finding *b)
{
	double a_bytes = findings->by_cause[a->cause].lost_bytes,
	       b_bytes = findings->by_cause[b->cause].lost_bytes;

	if (a->cause == b->cause)
		return a->lost_bytes > b->lost_bytes;
	if (a_bytes != b_bytes)
		return a_bytes > b_bytes;
	return a->effects >> b->cause & 1 || (a->cause < b->cause && !(b->effects >> a->cause & 1));
}

static void move_up(struct rs_findings *findings, size_t from, size_t to)
{
	struct rs_finding moved = findings->list[from];

	memmove(&findings->list[to + 1], &findings->list[to], (from - to) * sizeof(moved));
	findings->list[to] = moved;
}

/* A flow that waits for a timeout loses nothing, so only the time in which it ran is expected. */
static bool lasts_throughout(const struct rs_analysis *analysis, const struct rs_finding *finding)
{
	const struct rs_findings *findings = analysis->findings;
	double running_share = 1;

	if (findings->p5_gbps == 0 && finding->end_s - finding->start_s > rs_span_s(findings) / 2)
		running_share = findings->total_bytes /
				(findings->total_bytes +
				 findings->by_cause[RS_CAUSE_UNEXPLAINED].lost_bytes);
	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		if (analysis->rises[i] && findings->evidence[i].cause == finding->cause &&
		    rs_time_bins_coverage(analysis->rises[i], findings->start_s, findings->end_s) >=
			    RS_SPREAD_COVERAGE * running_share)
			return true;
	return false;
}

static void rank(const struct rs_analysis *analysis)
{
	struct rs_findings *findings = analysis->findings;
	const struct rs_finding *list = findings->list;

	for (size_t i = 0; i < findings->count; i++) {
		findings->by_cause[list[i].cause].count += list[i].falls;
		findings->by_cause[list[i].cause].lost_bytes += list[i].lost_bytes;
	}
	for (size_t i = 0; i < findings->count; i++) {
		struct rs_cause_share *share = &findings->by_cause[list[i].cause];
		size_t to = i;

		/* A queue, or a counter that rises between falls, is not a further fall. */
		share->count +=
			!list[i].falls && (!share->count || list[i].kind == RS_FOUND_LEVEL_CHANGE);
		while (to && ranks_before(findings, &list[i], &list[to - 1]))
			to--;
		move_up(findings, i, to);
	}
	for (size_t i = 1; i < findings->count && list[0].cause == RS_CAUSE_UNEXPLAINED; i++)
		if (!list[i].falls && lasts_throughout(analysis, &list[i]) &&
		    (list[i].cause == RS_CAUSE_LINK_ERRORS ||
		     list[i].cause == RS_CAUSE_PACKET_LOSS) &&
		    !(findings->climb.of_clock && list[i].cause == findings->climb.switch_response))
			move_up(findings, i, 0);
}

/* A QP fails when its retries run out. */
static bool explains_failure(const struct rs_findings *findings, const struct rs_finding *finding)
{
	return (rs_causes[finding->cause].flags & RS_CAUSES_RETRIES) &&
	       findings->end_s - finding->end_s <=
		       fmax(FAILURE_REACH_S, FAILURE_REACH_ROWS * findings->row_s);
}

static const char *why_inconclusive(const struct rs_analysis *analysis)
{
	const struct rs_findings *findings = analysis->findings;

	if (findings->rows < RS_MIN_ROWS)
		return "it takes ten measured rows to call a link healthy";
	if (!analysis->conditions->own_load || findings->row_s <= RS_LONG_ROW_S)
		return NULL;
	if (analysis->rtt_rises)
		return "the round trip rises, and rows this long hold too few probes to tell why";
	for (enum rs_cause cause = 0; cause < RS_FABRIC_CAUSE_COUNT; cause++)
		if (counts_of(analysis, cause).rose)
			return "a counter rose, and rows this long can hide the dips that it "
			       "causes";
	return NULL;
}

static void name_cause(const struct rs_analysis *analysis)
{
	struct rs_findings *findings = analysis->findings;

	for (size_t i = 0; analysis->conditions->failed && i < findings->count; i++) {
		if (explains_failure(findings, &findings->list[i])) {
			move_up(findings, i, 0);
			findings->cause = findings->list[0].cause;
			return;
		}
	}
	if (analysis->conditions->failed)
		findings->cause = RS_CAUSE_RUN_FAILED;
	else if (findings->count)
		findings->cause = findings->list[0].cause;
	else if ((findings->why_inconclusive = why_inconclusive(analysis)))
		findings->cause = RS_CAUSE_INCONCLUSIVE;
	else
		findings->cause = RS_CAUSE_HEALTHY;
}

static enum rs_cause cause_of_fabric(const struct rs_findings *findings)
{
	for (size_t i = 0; findings->cause == RS_CAUSE_HOST_STALL && i < findings->count; i++)
		if (findings->list[i].cause < RS_FABRIC_CAUSE_COUNT)
			return findings->list[i].cause;
	return findings->cause;
}

/* Our own stalls give the period only if they are the cause, and no other finding has one. */
static int describe_dips(struct rs_findings *findings, struct rs_error *err)
{
	struct rs_finding dips;
	bool of_fabric = false;

	findings->period = RS_NO_PERIOD;
	for (size_t i = findings->count; i-- > 0;) {
		const struct rs_finding *finding = &findings->list[i];
		bool ours = finding->cause == RS_CAUSE_HOST_STALL;

		if (finding->period.period_s > 0 &&
		    (!ours || (finding->cause == findings->list[0].cause && !of_fabric))) {
			findings->period = finding->period;
			of_fabric = !ours;
		}
	}
	findings->period.dips = 0;
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);

		findings->dip_lost_bytes += dip->lasting ? 0 : dip->lost_bytes;
		findings->period.dips += dip->pattern && dip->pattern == findings->period.pattern;
	}
	if (rs_gather_dips(findings, RS_CAUSE_COUNT,
			   findings->period.pattern ? 1U << findings->period.pattern : ~0U, &dips,
			   err))
		return -err->code;
	findings->median_depth = dips.depth;
	findings->median_length_s = dips.dip_length_s;
	return 0;
}

static struct rs_judgement not_checked(const char *why)
{
	return (struct rs_judgement){ RS_NOT_CHECKED, why };
}

static struct rs_judgement ruled_out(const char *why)
{
	return (struct rs_judgement){ RS_RULED_OUT, why };
}

static struct rs_judgement judge_counts(const struct rs_analysis *analysis, struct counts counts)
{
	const struct rs_findings *findings = analysis->findings;

	/* It is listed as evidence, being an effect of a cause that was found. */
	if (counts.affects_rate || counts.over_threshold)
		return (struct rs_judgement){ 0 };
	if (analysis->conditions->passive && !findings->fall_count)
		return not_checked(
			"counted some; what the job would carry without them is unknown");
	if (findings->cause == RS_CAUSE_INCONCLUSIVE)
		return not_checked("counted some");
	if (findings->fall_count && findings->fall_count < RS_MIN_DIPS_FOR_PERIOD)
		return not_checked("counted some, but the rate drops are too few to tell");
	if (findings->fall_count && counts.suggestive)
		return not_checked("rose at the dips, but that may be chance");
	if (counts.too_slow)
		return not_checked("counted some, but was read too rarely to tell");
	return (struct rs_judgement){ RS_HARMLESS,
				      "under its threshold, and unrelated to the rate" };
}

/* A switch's counters rule nothing out: they may not be those of every port on the path. */
static const char *why_not_recorded(const struct rs_analysis *analysis, enum rs_cause cause)
{
	const struct rs_switch_counter *counter;
	const char *why = "not recorded";

	for (size_t i = 0; (counter = rs_queue_at(&analysis->conditions->switch_counters, i));
	     i++) {
		if (counter->role->cause != cause || !analysis->findings->at_switch[i].result)
			continue;
		if (analysis->findings->at_switch[i].total > 0)
			return "the switch counted some; not recorded on the hosts";
		why = "none at the switch ports given; not recorded on the hosts";
	}
	return why;
}

/* Ruled out means counted, and none. */
static struct rs_judgement judge_counters(const struct rs_analysis *analysis, enum rs_cause cause)
{
	static const char *const none[] = { NULL, "counted none, on this host only",
					    "counted none, on the remote host only",
					    "counted none" };
	const struct rs_findings *findings = analysis->findings;
	struct counts counts = counts_of(analysis, cause);
	bool of_qps = rs_causes[cause].flags & RS_COUNTED_BY_QPS;

	if (findings->climb.of_clock && cause == findings->climb.switch_response)
		return (struct rs_judgement){ 0 };
	if (counts.rose)
		return judge_counts(analysis, counts);
	if (counts.why_ignored)
		return (struct rs_judgement){ counts.hosts && !counts.ignored_is_correlated &&
							      cause != RS_CAUSE_ECN_CONGESTION
						      ? RS_HARMLESS
						      : RS_NOT_CHECKED,
					      counts.why_ignored };
	if (!counts.hosts)
		return not_checked(why_not_recorded(analysis, cause));
	if (analysis->conditions->port_is_shared && (of_qps || cause == RS_CAUSE_ECN_CONGESTION))
		return not_checked("counted none, but may not count other functions' traffic");
	/* A program that makes its QPs through mlx5's DEVX need not attach them to any counters. */
	if (of_qps && analysis->conditions->passive && !analysis->conditions->from_capture)
		return ruled_out("counted none, on this host's verbs QPs only");
	/* Some NICs steer by delay, and send no CNPs. */
	if (cause == RS_CAUSE_ECN_CONGESTION && findings->count &&
	    !analysis->conditions->runs_dcqcn)
		return not_checked("counted none, but the NICs may not run DCQCN");
	return ruled_out(none[counts.hosts]);
}

static struct rs_judgement judge_clock(const struct rs_analysis *analysis)
{
	const struct rs_findings *findings = analysis->findings;

	if (isnan(findings->rtt_us))
		return not_checked("no round-trip probe");
	if (findings->climb.even && !rs_is_below_line_rate(findings))
		return ruled_out("the queue fills too fast for a clock");
	if (findings->row_s > RS_LONG_ROW_S && counts_of(analysis, RS_CAUSE_ECN_CONGESTION).rose)
		return not_checked("the rows are too long");
	if (rs_is_below_line_rate(findings))
		return not_checked("the flow was below line rate");
	if (findings->has_standing_queue ||
	    (!findings->dip_count && rs_is_congested_throughout(analysis)))
		return not_checked("the queue may have been full from the start");
	if (!findings->climb.conclusive)
		return not_checked("the probes are too few or too noisy");
	if (!analysis->conditions->probe_shares_path)
		return not_checked(
			"no even climb of the round trip, but the probe may take another path");
	return ruled_out("no even climb of the round trip");
}

static struct rs_judgement judge_ceilings(const struct rs_analysis *analysis, enum rs_cause cause)
{
	const struct rs_findings *findings = analysis->findings;
	const struct rs_ceiling *ceiling = &findings->ceiling;

	if ((ceiling->binding == RS_CAP_LINK || ceiling->binding == RS_CAP_PACER) &&
	    !(findings->shortfall_share > 0))
		return ruled_out("the flow reaches its ceiling");
	if (cause == RS_CAUSE_RATE_LIMIT
		    ? !analysis->conditions->limit_was_read
		    : isnan(ceiling->gbps[RS_CAP_PCIE] + ceiling->gbps[RS_CAP_WINDOW]))
		return not_checked("not recorded");
	if (cause == RS_CAUSE_HOST_LIMIT && !analysis->conditions->pcie_was_read)
		return not_checked("one host's PCIe link is unknown");
	if (cause == RS_CAUSE_HOST_LIMIT && isnan(ceiling->expected_gbps))
		return not_checked("the link's speed is unknown");
	return ruled_out("no known limit matches the rate");
}

static struct rs_judgement judge_stalls(const struct rs_findings *findings)
{
	if (!findings->count)
		return (struct rs_judgement){ 0 };
	if (!findings->stalls_recorded)
		return not_checked("not recorded");
	if (findings->stalled_rows > 0)
		return (struct rs_judgement){
			RS_HARMLESS, "rocescope's polling had gaps, but they caused no rate drop"
		};
	return ruled_out("rocescope's polling kept up");
}

static struct rs_judgement judge(const struct rs_analysis *analysis, enum rs_cause cause)
{
	if (analysis->findings->by_cause[cause].count ||
	    (cause >= RS_FABRIC_CAUSE_COUNT && analysis->conditions->passive))
		return (struct rs_judgement){ 0 };
	if (cause == RS_CAUSE_CLOCK_MISMATCH)
		return judge_clock(analysis);
	if (cause == RS_CAUSE_HOST_STALL)
		return judge_stalls(analysis->findings);
	return cause > RS_CAUSE_HOST_STALL ? judge_ceilings(analysis, cause)
					   : judge_counters(analysis, cause);
}

static bool is_proved_by_counters(const struct rs_analysis *analysis)
{
	const struct rs_findings *findings = analysis->findings;
	enum rs_cause cause = findings->cause;
	/* Errors and loss are faults in themselves. */
	bool proved = (rs_causes[cause].flags & RS_DROPS_PACKETS) &&
		      !findings->by_cause[RS_CAUSE_UNEXPLAINED].count &&
		      findings->list[0].kind == RS_FOUND_STEADY_TROUBLE;

	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];

		proved |= evidence->cause == cause &&
			  ((evidence->correlated && evidence->p_value < STRONG_P_VALUE) ||
			   (evidence->adds_up && analysis->roles[i]->counts == RS_COUNTS_MESSAGES));
	}
	/* A cause that would outrank this one rose, and was read too rarely to tell. */
	for (enum rs_cause rival = 0; rival < cause; rival++)
		proved &= !counts_of(analysis, rival).too_slow;
	return proved;
}

static bool is_strong(const struct rs_analysis *analysis)
{
	const struct rs_findings *findings = analysis->findings;

	switch (findings->cause) {
	case RS_CAUSE_HEALTHY:
		for (enum rs_cause cause = 0; cause < RS_FABRIC_CAUSE_COUNT; cause++)
			if (counts_of(analysis, cause).hosts)
				return true;
		return false;
	case RS_CAUSE_HOST_STALL:
		return analysis->conditions->posted_bytes > 0 ||
		       findings->by_cause[findings->cause].count >= RS_MIN_DIPS_FOR_PERIOD;
	case RS_CAUSE_RATE_LIMIT:
		return findings->ceiling.binding == RS_CAP_LIMIT;
	default:
		/* A clock has no counter, and light other traffic looks just like it. */
		return is_proved_by_counters(analysis);
	}
}

static const char *confidence_of(const struct rs_analysis *analysis)
{
	const struct rs_findings *findings = analysis->findings;

	if (findings->cause >= RS_CAUSE_UNEXPLAINED && findings->cause != RS_CAUSE_HEALTHY)
		return "none";
	if (findings->cause == RS_CAUSE_HEALTHY &&
	    findings->threshold_gbps > RS_NOISY_SHARE * findings->baseline_gbps)
		return "weak";
	return findings->unmeasured_share < RS_MUCH_UNMEASURED_SHARE && is_strong(analysis)
		       ? "strong"
		       : "likely";
}

int rs_give_verdict(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;

	merge_effects(analysis);
	rank(analysis);
	name_cause(analysis);
	findings->fabric_cause = cause_of_fabric(findings);
	for (enum rs_cause cause = 0; cause < RS_CAUSE_UNEXPLAINED; cause++)
		findings->others[cause] = judge(analysis, cause);
	findings->confidence = confidence_of(analysis);
	for (size_t i = 0; i < findings->count; i++)
		findings->suspects_clock |= findings->list[i].cause == RS_CAUSE_ECN_CONGESTION &&
					    findings->list[i].period.period_s > 0 &&
					    !findings->climb.conclusive &&
					    !rs_is_below_line_rate(findings);
	return describe_dips(findings, err);
}
