/* The report as programs read it: report.json, and what --json prints. */
#include <math.h>

#include "base/json.h"
#include "counted_verdict.h"
#include "flow.h"
#include "report/explanation.h"
#include "report/long_run.h"
#include "report/sections.h"

static void set_count(json_t *object, const char *key, double value)
{
	json_object_set_new(object, key, rs_json_count(value));
}

static json_t *causes_to_json(const struct rs_findings *findings)
{
	json_t *causes = json_object();

	for (enum rs_cause cause = 0; cause < RS_CAUSE_COUNT; cause++) {
		json_t *share;

		if (!findings->by_cause[cause].count)
			continue;
		share = json_object();
		set_count(share, "count", (double)findings->by_cause[cause].count);
		set_count(share, "bytes_lost", findings->by_cause[cause].lost_bytes);
		json_object_set_new(causes, rs_cause_name(cause), share);
	}
	return causes;
}

static json_t *shortfalls_to_json(const struct rs_findings *findings)
{
	json_t *list = json_array();

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);
		json_t *json;

		if (!fall->lasting)
			continue;
		json = json_pack("{sf sf sf ss}", "time_s", fall->onset_s, "length_s",
				 fall->end_s - fall->onset_s, "lowest_gbps", fall->lowest_gbps,
				 "cause", rs_cause_name(fall->cause));
		set_count(json, "bytes_lost", fall->lost_bytes);
		json_array_append_new(list, json);
	}
	return list;
}

static json_t *counters_to_json(const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	json_t *counters = json_object();

	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &report->findings.evidence[i];
		json_t *json = json_pack("{sb sf}", "tied_to_dips", evidence->correlated, "chance",
					 evidence->p_value);

		set_count(json, "dips_with_rise", (double)evidence->dips_with_rise);
		set_count(json, "total", evidence->readings ? evidence->total : NAN);
		rs_json_set_number(json, "read_every_s",
				   evidence->readings ? evidence->pace_s : NAN);
		json_object_set_new(counters, rows->counter_names[i], json);
	}
	return counters;
}

static void set_climb(json_t *json, const struct rs_climb *climb)
{
	/* Adding NAN makes each of them null. */
	double known = climb->of_clock ? 0 : NAN;

	rs_json_set_number(json, "clock_offset_ppm", known + climb->ppm);
	rs_json_set_number(json, "clock_offset_error_ppm", known + climb->ppm_error);
	rs_json_set_number(json, "clock_offset_from_ppm", known + climb->drift_ppm.from);
	rs_json_set_number(json, "clock_offset_to_ppm", known + climb->drift_ppm.to);
	set_count(json, "marking_threshold_bytes", known + climb->threshold_bytes);
	set_count(json, "marking_threshold_error_bytes", known + climb->threshold_error_bytes);
	rs_json_set_number(json, "cure_limit_gbps", known + climb->fix_limit_gbps);
}

static json_t *ceiling_to_json(const struct rs_findings *findings)
{
	const struct rs_ceiling *ceiling = &findings->ceiling;
	json_t *all = json_object();

	for (enum rs_cap cap = 0; cap < RS_CAP_COUNT; cap++)
		rs_json_set_number(all, rs_cap_name(cap), ceiling->gbps[cap]);
	return json_pack("{so ss? so}", "gbps", all, "binding",
			 ceiling->binding == RS_CAP_COUNT ? NULL : rs_cap_name(ceiling->binding),
			 "shortfall_percent", rs_json_number(100 * findings->shortfall_share));
}

static json_t *events_to_json(const struct rs_queue *events)
{
	const struct rs_logged_event *event;
	json_t *list = json_array();

	for (size_t i = 0; (event = rs_queue_at(events, i)); i++)
		json_array_append_new(list, json_pack("{sf ss ss ss}", "time_s", event->time_s,
						      "host", rs_host_name(event->host), "event",
						      event->kind, "detail", event->detail));
	return list;
}

json_t *rs_causes_with(const struct rs_findings *findings, enum rs_check_result status)
{
	json_t *causes = json_object();

	for (enum rs_cause cause = 0; cause < RS_CAUSE_UNEXPLAINED; cause++)
		if (findings->others[cause].status == status)
			json_object_set_new(causes, rs_cause_name(cause),
					    json_string(findings->others[cause].why));
	return causes;
}

static void set_verdict(json_t *json, const struct rs_report *report)
{
	json_object_update_new(
		json, json_pack("{ss so so so so?}", "confidence", report->findings.confidence,
				"findings", rs_findings_to_json(report), "evidence",
				rs_verdict_evidence(report), "notes", rs_verdict_notes(report),
				"next", rs_verdict_next_step(report)));
	json_object_update_new(
		json, json_pack("{so so so}", "ruled_out",
				rs_causes_with(&report->findings, RS_RULED_OUT), "harmless",
				rs_causes_with(&report->findings, RS_HARMLESS), "not_checked",
				rs_causes_with(&report->findings, RS_NOT_CHECKED)));
}

static json_t *series_to_json(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	json_t *status = json_object_get(report->run.manifest, "status");
	json_t *json = json_pack("{sb ss sO?}", "simulated", rs_run_is_simulated(&report->run),
				 "cause", rs_cause_name(findings->cause), "status", status);

	rs_json_set_number(json, "mean_gbps", findings->mean_gbps);
	rs_json_set_number(json, "baseline_gbps", findings->baseline_gbps);
	rs_json_set_number(json, "min_gbps", findings->min_gbps);
	rs_json_set_number(json, "p1_gbps", findings->p1_gbps);
	rs_json_set_number(json, "p5_gbps", findings->p5_gbps);
	rs_json_set_number(json, "unmeasured_percent", 100 * findings->unmeasured_share);
	set_count(json, "dip_count", (double)findings->dip_count);
	rs_json_set_number(json, "period_s", findings->period.period_s);
	rs_json_set_number(json, "period_spread_s", findings->period.spread_s);
	rs_json_set_number(json, "period_from_s", findings->period.drift_s.from);
	rs_json_set_number(json, "period_to_s", findings->period.drift_s.to);
	set_count(json, "dips_on_beat", (double)findings->period.dips);
	set_climb(json, &findings->climb);
	rs_json_set_number(json, "rtt_us", findings->rtt_us);
	rs_json_set_number(json, "dip_depth_percent", 100 * findings->median_depth);
	rs_json_set_number(json, "dip_length_s", findings->median_length_s);
	set_count(json, "dip_bytes_lost", findings->dip_lost_bytes);
	rs_json_set_number(json, "noise_gbps", findings->noise_gbps);
	rs_json_set_number(json, "dip_threshold_gbps", findings->threshold_gbps);
	rs_json_set_number(json, "from_s", findings->start_s);
	rs_json_set_number(json, "to_s", findings->end_s);
	set_count(json, "rows", (double)findings->rows);
	set_count(json, "stalled_rows", findings->stalled_rows);
	rs_json_set_number(json, "interval_s", findings->row_s);
	set_verdict(json, report);
	json_object_set_new(json, "ceiling", ceiling_to_json(findings));
	json_object_set_new(json, "events", events_to_json(&report->run.events));
	json_object_set_new(json, "causes", causes_to_json(findings));
	json_object_set_new(json, "shortfalls", shortfalls_to_json(findings));
	json_object_set_new(json, "worst_events", rs_worst_events_to_json(report));
	json_object_set_new(json, "counters", counters_to_json(report));
	rs_add_flow_to_json(json, report);
	return json;
}

json_t *rs_report_to_json(const struct rs_report *report)
{
	const struct rs_run *run = &report->run;
	json_t *json = run->series ? series_to_json(report) : json_pack("{sb}", "simulated", false);

	rs_add_counted_verdict_to_json(json, report);
	rs_add_sections_to_json(json, report);
	json_object_update(json, json_object_get(run->manifest, "perftest"));
	return json;
}
