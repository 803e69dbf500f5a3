/* Each finding in words and in JSON: what was seen, when, and what it cost. */
#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "report/explanation.h"
#include "report/long_run.h"

static double cost_percent(const struct rs_findings *findings, double lost_bytes)
{
	double all_bytes = findings->total_bytes;

	for (size_t i = 0; i < findings->count; i++)
		all_bytes += findings->list[i].lost_bytes;
	return lost_bytes > 0 ? 100 * lost_bytes / all_bytes : 0;
}

void rs_say_cost(struct rs_line *line, const struct rs_findings *findings, double lost_bytes)
{
	double percent = cost_percent(findings, lost_bytes);

	RS_SAY(*line, "%s%.*f%% (%s)", percent < 0.001 ? "under " : "", percent < 0.1 ? 3 : 1,
	       fmax(percent, 0.001), rs_format_bytes(lost_bytes).text);
}

void rs_say_period(struct rs_line *line, const struct rs_period *period)
{
	if (period->drift_s.from > 0)
		RS_SAY(*line, "every %s at first, drifting to %s",
		       rs_format_seconds(period->drift_s.from).text,
		       rs_format_seconds(period->drift_s.to).text);
	else
		RS_SAY(*line, "every %s", rs_format_seconds(period->period_s).text);
	if (period->spread_s >= 0 && isnan(period->drift_s.from))
		RS_SAY(*line, " (+-%s)",
		       rs_format_seconds(round(period->spread_s * 1e6) / 1e6).text);
}

void rs_say_clock(struct rs_line *line, const struct rs_report *report, double time_s)
{
	if (rs_shows_clock(report))
		RS_SAY(*line, " (%s)", rs_format_wall_clock(&report->run.clock, time_s).text);
}

json_t *rs_utc_to_json(const struct rs_run *run, double time_s)
{
	return rs_run_has_utc(run, time_s)
		       ? json_string(rs_format_utc(rs_run_utc_ns(run, time_s)).text)
		       : json_null();
}

static void say_time(struct rs_line *line, const struct rs_report *report, double time_s)
{
	const struct rs_findings *findings = &report->findings;
	int decimals = (int)fmin(fmax(0, ceil(-log10(findings->row_s) - 1e-6)), 6);

	RS_SAY(*line, "%.*f s", decimals, time_s);
	rs_say_clock(line, report, time_s);
}

static void say_when(struct rs_line *line, const struct rs_report *report,
		     const struct rs_finding *finding)
{
	const struct rs_findings *findings = &report->findings;
	const char *lead = " at ";

	if (finding->kind == RS_FOUND_EVENT) {
		for (size_t i = 0; i < findings->fall_count; i++) {
			const struct rs_dip *dip = rs_fall_at(findings, i);

			if (dip->lasting || dip->cause != finding->cause)
				continue;
			RS_SAY(*line, "%s", lead);
			say_time(line, report, dip->onset_s);
			lead = " and ";
		}
	} else if (finding->throughout ||
		   (finding->start_s <= findings->start_s && finding->end_s >= findings->end_s)) {
		RS_SAY(*line, " throughout");
	} else {
		RS_SAY(*line, " from ");
		say_time(line, report, finding->start_s);
		RS_SAY(*line, " to ");
		say_time(line, report, finding->end_s);
	}
}

static void say_dips(struct rs_line *line, const struct rs_finding *finding)
{
	RS_SAY(*line, "%zu dip%s, ", finding->falls, finding->falls == 1 ? "" : "s");
	if (finding->period.period_s > 0) {
		rs_say_period(line, &finding->period);
		RS_SAY(*line, ", ");
	}
	RS_SAY(*line, "%.*f%% deep and %s long,", finding->depth < 0.095, 100 * finding->depth,
	       rs_format_seconds(finding->dip_length_s).text);
}

static void say_level(struct rs_line *line, const struct rs_finding *finding)
{
	if (finding->falls)
		RS_SAY(*line, "the rate is about %s, %.3g%% below its best level,",
		       rs_format_rate(finding->level_gbps).text, 100 * finding->depth);
	else if (finding->level_gbps <= 0)
		RS_SAY(*line, "nothing flowed");
	else if (finding->depth > 0)
		RS_SAY(*line, "the rate is %.3g%% below the expected %s", 100 * finding->depth,
		       rs_format_rate(finding->level_gbps / (1 - finding->depth)).text);
	else
		RS_SAY(*line, "the rate is capped by a limit");
}

void rs_say_oscillation(struct rs_line *line, const struct rs_finding *finding)
{
	RS_SAY(*line, "oscillates by about %.*f%%", finding->depth < 0.095, 100 * finding->depth);
	if (finding->period.period_s > 0) {
		RS_SAY(*line, " ");
		rs_say_period(line, &finding->period);
	} else {
		RS_SAY(*line, ", with dips too frequent to count");
	}
}

static void say_what(struct rs_line *line, const struct rs_findings *findings,
		     const struct rs_finding *finding)
{
	switch (finding->kind) {
	case RS_FOUND_DIPS:
	case RS_FOUND_EVENT:
		say_dips(line, finding);
		break;
	case RS_FOUND_LEVEL_CHANGE:
		say_level(line, finding);
		break;
	case RS_FOUND_OSCILLATION:
		RS_SAY(*line, "the rate ");
		rs_say_oscillation(line, finding);
		RS_SAY(*line, ",");
		break;
	case RS_FOUND_STEADY_TROUBLE:
		RS_SAY(*line, finding->cause == RS_CAUSE_HOST_STALL
				      ? "gaps in rocescope's polling, each shorter than a row,"
				      : "its counters rose");
		break;
	case RS_FOUND_QUEUE:
		RS_SAY(*line, findings->climb.even ? "a queue fills evenly"
						   : "a standing queue adds delay");
		break;
	default:
		RS_SAY(*line, "%s", rs_finding_kind_name(finding->kind));
	}
}

struct rs_line rs_describe_finding_as(const struct rs_report *report,
				      const struct rs_finding *finding, enum rs_cause cause)
{
	struct rs_line line = { "" };

	RS_SAY(line, "%s: ", rs_cause_name(cause));
	say_what(&line, &report->findings, finding);
	say_when(&line, report, finding);
	if (finding->lost_bytes > 0) {
		RS_SAY(line, "; cost ");
		rs_say_cost(&line, &report->findings, finding->lost_bytes);
	} else if (finding->kind != RS_FOUND_LEVEL_CHANGE) {
		RS_SAY(line, "; no separate cost in rate was measured");
	}
	return line;
}

json_t *rs_findings_to_json(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	json_t *list = json_array();

	for (const struct rs_finding *finding = findings->list;
	     finding < findings->list + findings->count; finding++) {
		json_array_append_new(
			list,
			json_pack("{ss ss ss so so so sI so so so so so sb so}", "kind",
				  rs_finding_kind_name(finding->kind), "cause",
				  rs_cause_name(finding->cause), "text",
				  rs_describe_finding(report, finding).text, "time_s",
				  rs_json_number(finding->start_s), "utc",
				  rs_utc_to_json(&report->run, finding->start_s), "length_s",
				  rs_json_number(finding->end_s - finding->start_s), "count",
				  (json_int_t)(finding->falls ? finding->falls : 1), "bytes_lost",
				  rs_json_count(finding->lost_bytes), "cost_percent",
				  rs_json_number(cost_percent(findings, finding->lost_bytes)),
				  "period_s", rs_json_number(finding->period.period_s),
				  "period_from_s", rs_json_number(finding->period.drift_s.from),
				  "period_to_s", rs_json_number(finding->period.drift_s.to),
				  "may_be_alias", finding->may_be_alias, "evidence",
				  rs_evidence_for(report, finding)));
	}
	return list;
}
