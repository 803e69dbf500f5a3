/* The evidence for each finding, in sentences. */
#include "base/units.h"
#include "report/explanation.h"
#include "report/ranking.h"
#include "switch.h"

/* The rest of the report counts dips and level changes apart, so a total of both shows its parts.
 */
static struct rs_line of_falls(const struct rs_findings *findings, size_t count)
{
	struct rs_line line = { "" };
	size_t dips = findings->dip_count, levels = findings->fall_count - dips;

	RS_SAY(line, "%zu of %zu %s%s", count, dips + levels, levels ? "rate drop" : "dip",
	       dips + levels == 1 ? "" : "s");
	if (dips && levels)
		RS_SAY(line, " (%zu dip%s and %zu level change%s)", dips, dips == 1 ? "" : "s",
		       levels, levels == 1 ? "" : "s");
	return line;
}

static void describe_dips_of(struct rs_line *line, const struct rs_evidence *evidence,
			     const struct rs_findings *findings)
{
	size_t falls = findings->fall_count;
	const char *noun = findings->dip_count == falls ? "dip" : "rate drop";

	if (!falls)
		RS_SAY(*line, "rose, but there was no dip");
	else if (evidence->correlated || evidence->dips_with_rise)
		RS_SAY(*line, "rose at %s", of_falls(findings, evidence->dips_with_rise).text);
	else
		RS_SAY(*line, "did not rise with the %ss", noun);
	if (evidence->dips_with_rise && evidence->total_at_dips == evidence->total)
		RS_SAY(*line, ", and never outside one");
	if (evidence->dips_with_rise && !evidence->correlated)
		RS_SAY(*line, ", which may be coincidence");
}

static struct rs_line describe_counter(const char *name, const struct rs_evidence *evidence,
				       const struct rs_findings *findings)
{
	enum rs_counted counts = rs_role_of(name)->counts;
	double per_s = evidence->total / (findings->end_s - findings->start_s);
	struct rs_line line = { "" };

	RS_SAY(line, "%s ", name);
	if (evidence->use == RS_OTHER_DIRECTION)
		RS_SAY(line, "rose, but it counts for the other direction");
	else if (evidence->adds_up && counts == RS_COUNTS_MESSAGES)
		RS_SAY(line, "counts enough lost messages to account for the missing rate");
	else if (evidence->adds_up && !evidence->correlated)
		RS_SAY(line, "shows paused time that covers the time lost in the dips");
	else if (evidence->shortfall_per_s > 0 && counts == RS_COUNTS_PAUSED_US)
		RS_SAY(line, "shows pauses for %.3g%% of the time while the rate is low",
		       evidence->shortfall_per_s / 1e4);
	else if (evidence->explains_loss)
		RS_SAY(line, "rose by enough to account for the loss");
	else if (evidence->correlation < 0 && !evidence->correlated)
		RS_SAY(line, "rises whenever the rate drops (correlation %.2f)",
		       evidence->correlation);
	else if (evidence->in_phase && !evidence->correlated)
		RS_SAY(line, "rises in phase with the rate's oscillation");
	else if (evidence->shortfall_per_s > 0)
		RS_SAY(line, "rose by %s a second while the rate was low",
		       rs_format_figure(evidence->shortfall_per_s).text);
	else if (!evidence->correlated && evidence->throughout && counts == RS_COUNTS_PAUSED_US)
		RS_SAY(line, "shows pauses for %.3g%% of the time", per_s / 1e4);
	else if (!evidence->correlated && evidence->throughout)
		RS_SAY(line, "rose throughout, by %s a second", rs_format_figure(per_s).text);
	else
		describe_dips_of(&line, evidence, findings);
	RS_SAY(line, " (%.0f in all, read every %s)", evidence->total,
	       rs_format_seconds(evidence->pace_s).text);
	return line;
}

static bool has_cause(const struct rs_findings *findings, const struct rs_finding *finding,
		      enum rs_cause cause)
{
	return finding->cause == cause || finding->effects >> cause & 1 ||
	       (finding->cause == RS_CAUSE_CLOCK_MISMATCH &&
		cause == findings->climb.switch_response && cause != RS_CAUSE_UNEXPLAINED);
}

/* The finding that a counter is listed under; NULL if it supports none. */
static const struct rs_finding *finding_of_counter(const struct rs_findings *findings,
						   const struct rs_evidence *evidence,
						   bool has_role)
{
	const struct rs_finding *end = findings->list + findings->count, *best = NULL;
	bool conclusive = rs_affects_rate(evidence) || evidence->over_threshold ||
			  ((findings->climb.of_clock || findings->has_standing_queue) &&
			   evidence->cause == findings->climb.switch_response);

	if (!conclusive || (!has_role && !evidence->correlated))
		return NULL;
	for (const struct rs_finding *finding = findings->list; finding < end; finding++) {
		/* Rate drops get the counters correlated with them; other kinds get the rest. */
		if (has_cause(findings, finding, evidence->cause) &&
		    (!best ||
		     (finding->cause == evidence->cause && best->cause != evidence->cause) ||
		     (!best->falls == evidence->correlated &&
		      !finding->falls != evidence->correlated)))
			best = finding;
	}
	/* Otherwise it is a side effect of a cause earlier in enum rs_cause. */
	for (const struct rs_finding *finding = findings->list; !best && has_role && finding < end;
	     finding++)
		if (finding->cause < evidence->cause)
			best = finding;
	return best;
}

/* With a NULL @finding, those that rose but support no finding. */
static void add_counters(json_t *list, const struct rs_report *report,
			 const struct rs_finding *finding)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	const struct rs_findings *findings = &report->findings;

	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];
		bool has_role = rs_has_cause(rows->counter_names[i]);

		if (evidence->total > 0 && (finding || has_role) &&
		    finding_of_counter(findings, evidence, has_role) == finding)
			rs_add_sentence(
				list, "%s",
				describe_counter(rows->counter_names[i], evidence, findings).text);
	}
}

static void add_queue(json_t *list, const struct rs_findings *findings)
{
	const struct rs_climb *climb = &findings->climb;
	double excess_gbps = climb->ppm / 1e6 * climb->line_gbps;
	struct rs_line fitted = { "" };

	if (climb->cycles > 1)
		RS_SAY(fitted, " (fitted to %zu climbs)", climb->cycles);
	if (climb->of_clock)
		rs_add_sentence(list,
				"the round trip climbs evenly by %s%s: a queue that fills at %s, "
				"up to about %s (+-%s)",
				rs_format_seconds(climb->height_us / 1e6).text, fitted.text,
				rs_format_rate(excess_gbps).text,
				rs_format_bytes(climb->threshold_bytes).text,
				rs_format_bytes(climb->threshold_error_bytes).text);
	else if (climb->even)
		rs_add_sentence(list,
				"the round trip climbs by %.3g ppm (%s), %s: other traffic, or a "
				"slower link",
				climb->ppm, rs_format_rate(excess_gbps).text,
				findings->baseline_gbps <
						RS_FULL_WIRE_SHARE *
							findings->ceiling.gbps[RS_CAP_LINK]
					? "while the flow is below line rate"
					: "too much for a clock offset");
	if (findings->empty_rtt_us > 0)
		rs_add_sentence(list, "the round trip stays at %s, and was %s at its lowest",
				rs_format_seconds(findings->rtt_us / 1e6).text,
				rs_format_seconds(findings->empty_rtt_us / 1e6).text);
	else if (findings->has_standing_queue)
		rs_add_sentence(list,
				"the round trip stays at %s, while marks or pauses never stop",
				rs_format_seconds(findings->rtt_us / 1e6).text);
}

static void add_stalls(json_t *list, const struct rs_findings *findings,
		       const struct rs_finding *finding)
{
	double longest_us = 0;
	size_t at_receiver = 0, count = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);

		if (fall->cause != RS_CAUSE_HOST_STALL || fall->onset_s < finding->start_s ||
		    fall->end_s > finding->end_s)
			continue;
		longest_us = fmax(longest_us, fall->stall_us);
		at_receiver += fall->receiver_stalled;
		count++;
	}
	if (finding->falls)
		rs_add_sentence(list, "gaps of up to %s between %s polls caused %s",
				rs_format_seconds(longest_us / 1e6).text,
				2 * at_receiver > count ? "the receiver's" : "rocescope's",
				of_falls(findings, finding->falls).text);
	else
		rs_add_sentence(list, "gaps between rocescope's polls outlasted the posted work, "
				      "and account for the bytes that those rows lack");
}

static void add_ceiling(json_t *list, const struct rs_report *report)
{
	const struct rs_conditions *conditions = &report->run.conditions;
	const struct rs_findings *findings = &report->findings;
	enum rs_cap cap = findings->ceiling.binding;
	struct rs_line line = { "" };

	if (cap == RS_CAP_LIMIT)
		RS_SAY(line, "the limit of %s on the sender's traffic class",
		       rs_format_rate(conditions->limit_gbps).text);
	else if (cap == RS_CAP_PCIE && conditions->pcie_bridge[0])
		RS_SAY(line, "a PCIe link of %s, at %s%s %s %s host,",
		       rs_format_rate(conditions->pcie_gbps).text,
		       conditions->bridge_leads_to_gpu ? "" : "bridge ", conditions->pcie_bridge,
		       conditions->bridge_leads_to_gpu ? "on the path to the GPU of" : "of",
		       conditions->bridge_is_remote ? "the remote" : "this");
	else if (cap == RS_CAP_PCIE)
		RS_SAY(line, "a PCIe link of %s", rs_format_rate(conditions->pcie_gbps).text);
	else if (cap == RS_CAP_WINDOW)
		RS_SAY(line, "a window of %s over a round trip of %s",
		       rs_format_bytes(conditions->window_bytes).text,
		       rs_format_seconds(findings->rtt_us / 1e6).text);
	if (line.text[0])
		rs_add_sentence(list,
				"%s leaves about %s of payload, which matches the measured rate",
				line.text, rs_format_rate(findings->ceiling.gbps[cap]).text);
}

json_t *rs_evidence_for(const struct rs_report *report, const struct rs_finding *finding)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_finding *queue = rs_finding_of(findings, RS_FOUND_QUEUE);
	json_t *list = json_array();

	add_counters(list, report, finding);
	if (!finding)
		return list;
	rs_add_switch_evidence(list, report, finding);
	if (finding == (queue ? queue : findings->list))
		add_queue(list, findings);
	if (finding->cause == RS_CAUSE_HOST_STALL)
		add_stalls(list, findings, finding);
	if (finding->kind == RS_FOUND_LEVEL_CHANGE && !finding->falls)
		add_ceiling(list, report);
	if (finding->cause == RS_CAUSE_RATE_LIMIT && finding->falls)
		rs_add_sentence(list, "the sender's rate limit was changed just as the rate did");
	if (finding->cause == RS_CAUSE_LINK_ERRORS && report->run.conditions.link_drop_count)
		rs_add_sentence(list, "a port went down (see the events)");
	return list;
}

json_t *rs_verdict_evidence(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	json_t *list = json_array();

	for (size_t i = 0; i <= findings->count; i++) {
		const struct rs_finding *finding = i < findings->count ? &findings->list[i] : NULL;
		json_t *sentences = rs_evidence_for(report, finding);

		if (finding && finding->cause != findings->cause)
			rs_add_sentence(list, "also %s", rs_describe_finding(report, finding).text);
		json_array_extend(list, sentences);
		json_decref(sentences);
	}
	return list;
}
