#include "report/summary.h"

#include <math.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "flow.h"
#include "flow/flow.h"
#include "report/explanation.h"

#define MIN_GROUP_SIZE 1.5

void rs_add_sentence(json_t *list, const char *format, ...)
{
	struct rs_line line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	json_array_append_new(list, rs_json_text(line.text));
}

static void name_host(struct rs_line *line, const json_t *host)
{
	const char *name = rs_json_get_text(host, "hostname"),
		   *device = rs_json_get_text(host, "device");

	RS_SAY(*line, "%.64s%s%.64s", name, *name && *device ? " " : "", device);
	/* A log may name neither. */
	if (json_object_get(host, "port"))
		RS_SAY(*line, "/%lld", rs_json_get_integer(host, "port"));
	else if (!*name && !*device)
		RS_SAY(*line, "A logged port");
}

/* The default, RC WRITE, is not named. */
static void name_flow(struct rs_line *line, const json_t *settings)
{
	struct rs_flow flow = { 0 };

	if (rs_parse_op(rs_json_get_text(settings, "op"), &flow.op) &&
	    rs_parse_transport(rs_json_get_text(settings, "transport"), &flow.transport) &&
	    (flow.op != RS_WRITE || flow.transport != RS_RC))
		RS_SAY(*line, ", by %s", rs_flow_kind(&flow).text);
}

struct rs_line rs_summary_origin(const struct rs_report *report)
{
	const struct rs_run *run = &report->run;
	const json_t *simulation = json_object_get(run->manifest, "simulation");
	struct rs_line line = { "" };

	if (simulation) {
		RS_SAY(line, "SIMULATED: scenario %.200s, seed %lld. No NIC was measured.",
		       rs_json_get_text(simulation, "name"),
		       rs_json_get_integer(simulation, "seed"));
	} else if (rs_run_is_simulated(run)) {
		RS_SAY(line, "SIMULATED: no NIC was measured.");
	} else if (rs_run_host(run, "local")) {
		name_host(&line, rs_run_host(run, run->conditions.reads ? "remote" : "local"));
		if (rs_run_host(run, "remote")) {
			RS_SAY(line, " to ");
			name_host(&line,
				  rs_run_host(run, run->conditions.reads ? "local" : "remote"));
			name_flow(&line, json_object_get(run->manifest, "settings"));
		}
		if (run->clock.kind)
			RS_SAY(line, ", from %s", rs_format_wall_clock(&run->clock, 0).text);
	}
	return rs_printable(line.text);
}

struct rs_line rs_summary_ending(const struct rs_report *report)
{
	const char *failure = rs_json_get_text(report->run.manifest, "failure");
	struct rs_line line = { "" };

	if (failure[0])
		RS_SAY(line, "The run ended early: %s", failure);
	else if (rs_json_text_is(report->run.manifest, "status", "running"))
		RS_SAY(line, "The run is still going on, or was killed");
	return rs_printable(line.text);
}

static void describe_ceiling(struct rs_line *line, const struct rs_report *report)
{
	const struct rs_conditions *conditions = &report->run.conditions;
	double link_gbps = report->findings.ceiling.gbps[RS_CAP_LINK];

	if (link_gbps > 0)
		RS_SAY(*line, "; ceiling %s: %gG", rs_format_rate(link_gbps).text,
		       conditions->link_gbps);
	if (conditions->mtu_bytes > 0)
		RS_SAY(*line, "%s MTU %.0f", link_gbps > 0 ? "," : ";", conditions->mtu_bytes);
	if (conditions->pace_gbps > 0)
		RS_SAY(*line, "; paced at %s", rs_format_rate(conditions->pace_gbps).text);
}

/* Rows seldom end on the second that was asked for, and 01:59:59 for 02:00 would only puzzle. */
static struct rs_utc_text format_edge(const struct rs_report *report, double row_edge_s,
				      double asked_s)
{
	bool same_row = fabs(asked_s - row_edge_s) < fmin(report->findings.row_s, 1);

	return rs_format_wall_clock(&report->run.clock, same_row ? asked_s : row_edge_s);
}

struct rs_line rs_summary_rates(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_run *run = &report->run;
	struct rs_line line = { "" };

	if (findings->fall_count)
		RS_SAY(line, "%s %s, ", rs_format_rate(findings->baseline_gbps).text,
		       findings->dip_count ? "between dips" : "at best");
	RS_SAY(line, "%s on average (", rs_format_rate(findings->mean_gbps).text);
	if (report->has_clock_window)
		RS_SAY(line, "%s to %s, ",
		       format_edge(report, findings->start_s, run->window.from_s).text,
		       format_edge(report, findings->end_s, run->window.to_s).text);
	if (isfinite(run->window.from_s) || isfinite(run->window.to_s))
		RS_SAY(line, "%.10g to %.10g s", findings->start_s, findings->end_s);
	else
		RS_SAY(line, "%s", rs_format_seconds(findings->end_s - findings->start_s).text);
	RS_SAY(line, " in rows of %s", rs_format_seconds(findings->row_s).text);
	describe_ceiling(&line, report);
	RS_SAY(line, ")");
	return line;
}

static void describe_cycle(struct rs_line *line, const struct rs_findings *findings)
{
	const struct rs_period *period = &findings->period;

	if (!period->dips) {
		if (findings->dip_count > 1)
			RS_SAY(*line, findings->dip_count < RS_MIN_DIPS_FOR_PERIOD
					      ? ", too few to find a period"
					      : ", with no period");
		return;
	}
	if (period->dips < findings->dip_count)
		RS_SAY(*line, ", %zu of them", period->dips);
	else
		RS_SAY(*line, ",");
	/* Several dips to a period come in groups. */
	RS_SAY(*line, (double)period->dips * period->period_s >
				      MIN_GROUP_SIZE * (findings->end_s - findings->start_s)
			      ? " a group "
			      : " one ");
	rs_say_period(line, period);
}

struct rs_line rs_summary_dips(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_finding *oscillation = rs_finding_of(findings, RS_FOUND_OSCILLATION);
	struct rs_line line = { "" };

	if (findings->baseline_gbps <= 0 && report->run.conditions.port_is_shared) {
		RS_SAY(line, "This function sent no RDMA traffic");
	} else if (findings->baseline_gbps <= 0) {
		RS_SAY(line,
		       report->run.conditions.passive ? "The port was idle" : "Nothing completed");
	} else if (!findings->dip_count && oscillation) {
		RS_SAY(line, "The rate ");
		rs_say_oscillation(&line, oscillation);
	} else if (!findings->dip_count && findings->threshold_gbps >= findings->baseline_gbps) {
		RS_SAY(line, "The rate is too unsteady for dips to be detected");
	} else if (!findings->dip_count) {
		RS_SAY(line, "No dips deeper than %.3g%%",
		       100 * findings->threshold_gbps / findings->baseline_gbps);
	} else {
		RS_SAY(line, "%zu dip%s", findings->dip_count, findings->dip_count == 1 ? "" : "s");
		describe_cycle(&line, findings);
		RS_SAY(line, ", %.*f%% deep, %s long; %s ", findings->median_depth < 0.095,
		       100 * findings->median_depth,
		       rs_format_seconds(findings->median_length_s).text,
		       findings->dip_count == 1 ? "it costs" : "they cost");
		rs_say_cost(&line, findings, findings->dip_lost_bytes);
	}
	return line;
}

/* As in a short run or window, where a counter that rose at every dip may have done so by luck. */
static bool has_too_few_dips(const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	const struct rs_findings *findings = &report->findings;

	if (!findings->dip_count || findings->dip_count >= RS_MIN_DIPS_FOR_PERIOD)
		return false;
	for (size_t i = 0; i < rows->counter_count; i++)
		if (findings->evidence[i].cause != RS_CAUSE_UNEXPLAINED &&
		    findings->evidence[i].dips_with_rise == findings->fall_count)
			return true;
	return false;
}

static void say_ppm(struct rs_line *line, const struct rs_climb *climb)
{
	/* Down to the first digit of the error. */
	int decimals = (int)fmin(fmax(0, ceil(-log10(climb->ppm_error))), 6);

	if (climb->drift_ppm.from > 0)
		RS_SAY(*line, ", by about %.2g ppm at first, drifting to %.2g",
		       climb->drift_ppm.from, climb->drift_ppm.to);
	else
		RS_SAY(*line, ", by about %.*f ppm +-%.*f", decimals, climb->ppm, decimals,
		       climb->ppm_error);
}

void rs_say_not_checked(struct rs_line *line, const struct rs_findings *findings,
			enum rs_cause except)
{
	const char *lead = "; not checked: ";

	for (enum rs_cause cause = 0; cause < RS_CAUSE_UNEXPLAINED; cause++) {
		if (findings->others[cause].status != RS_NOT_CHECKED || cause == except)
			continue;
		RS_SAY(*line, "%s%s", lead, rs_cause_name(cause));
		lead = ", ";
	}
}

struct rs_line rs_summary_cause(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	enum rs_cause cause = findings->cause;
	struct rs_line line = { "" };

	RS_SAY(line, "Cause: %s (", rs_cause_name(cause));
	if (cause == RS_CAUSE_INCONCLUSIVE)
		RS_SAY(line, "%s", findings->why_inconclusive);
	else if (cause == RS_CAUSE_PACKET_LOSS && report->run.conditions.lossy)
		RS_SAY(line, "messages are lost on the way");
	else if (cause == RS_CAUSE_UNEXPLAINED && rs_outages_explain_the_rest(report))
		RS_SAY(line, "the connection was lost, and no counter shows why; see the events");
	else if (cause == RS_CAUSE_UNEXPLAINED && has_too_few_dips(report))
		RS_SAY(line,
		       "a counter rose at each dip, but with so few dips that may be coincidence");
	else if (cause != findings->fabric_cause)
		RS_SAY(line, "rocescope's own stalls cost most, but the fabric also shows %s",
		       rs_cause_name(findings->fabric_cause));
	else
		RS_SAY(line, "%s", rs_causes[cause].meaning);
	if (cause == RS_CAUSE_CLOCK_MISMATCH)
		say_ppm(&line, &findings->climb);
	if (cause == RS_CAUSE_HEALTHY)
		rs_say_not_checked(&line, findings, RS_CAUSE_COUNT);
	if (cause < RS_CAUSE_UNEXPLAINED && findings->by_cause[RS_CAUSE_UNEXPLAINED].lost_bytes >
						    findings->by_cause[cause].lost_bytes)
		RS_SAY(line, "; but most of the lost rate is unexplained");
	RS_SAY(line, ")");
	return line;
}
