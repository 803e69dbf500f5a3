#include "report/report.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"
#include "flow.h"
#include "record/format.h"
#include "report/long_run.h"
#include "report/ranking.h"
#include "report/sections.h"
#include "switch.h"

int rs_report_open(const struct rs_input *input, const char *folder, struct rs_report *report,
		   struct rs_error *err)
{
	int ret;

	*report = (struct rs_report){ .has_clock_window = rs_has_clock_window(input) };
	ret = rs_run_open(input, folder, &report->run, err);
	if (ret || !report->run.series)
		return ret;
	if (rs_run_is(&report->run, "watch")) {
		report->watch = rs_watch_figures(&report->run, err);
		ret = report->watch ? 0 : -err->code;
		report->run.conditions.port_is_shared = rs_watch_is_shared(report->watch);
	}
	/* A log of the receiving end is judged by what it received. */
	if (rs_json_text_is(json_object_get(report->run.manifest, "log"), "main_direction",
			    "received") &&
	    report->watch && !isnan(rs_watch_figure(report->watch, "received", "bytes"))) {
		rs_series_swap_directions(report->run.series);
		report->run.conditions.reads = true;
	}
	/* A port without byte counters has no rate to analyse, but its other figures are valid. */
	if (report->watch && !report->run.conditions.reads &&
	    isnan(rs_watch_figure(report->watch, "sent", "bytes")) &&
	    isinf(report->run.window.from_s) && isinf(report->run.window.to_s)) {
		rs_series_close(report->run.series);
		report->run.series = NULL;
	} else if (!ret) {
		ret = rs_analyze(rs_series_rows(report->run.series), &report->run.conditions,
				 &report->findings, err);
		if (!ret && input->with)
			ret = rs_check_switch_times(report, input->with, err);
		if (!ret)
			ret = rs_analyze_reverse(report, err);
		if (!report->run.manifest)
			report->run.clock = rs_series_clock(report->run.series);
		if (!ret && input->every_ns &&
		    !(report->stretches = rs_stretches_of(report, input->every_ns, err)))
			ret = -err->code;
	}
	if (ret)
		rs_report_close(report);
	return ret;
}

void rs_report_close(struct rs_report *report)
{
	json_decref(report->watch);
	json_decref(report->stretches);
	if (report->reverse)
		rs_findings_release(report->reverse);
	free(report->reverse);
	rs_findings_release(&report->findings);
	rs_run_close(&report->run);
}

static void write_dips(FILE *out, const void *context)
{
	const struct rs_report *report = context;
	const struct rs_run *run = &report->run;

	fputs("time_s,utc,length_s,depth_percent,lowest_gbps,bytes_lost,cause,on_beat,flags\n",
	      out);
	for (size_t i = 0; i < report->findings.fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(&report->findings, i);
		bool simulated = rs_run_is_simulated(run);
		bool has_utc = rs_run_has_utc(run, dip->onset_s);

		if (dip->lasting)
			continue;
		fprintf(out, "%.6f,%s,%.6f,%.2f,%.6f,%.0f,%s,%d,%s%s%s\n", dip->onset_s,
			has_utc ? rs_format_utc(rs_run_utc_ns(run, dip->onset_s)).text : "",
			dip->end_s - dip->onset_s, 100 * dip->depth, dip->lowest_gbps,
			dip->lost_bytes, rs_cause_name(dip->cause), dip->pattern != 0,
			simulated ? RS_SIMULATED_FLAG : "", simulated && dip->cut_at_end ? "+" : "",
			dip->cut_at_end ? "unfinished" : "");
	}
}

static void write_text(FILE *out, const void *report)
{
	rs_report_print(out, report);
}

void rs_report_print_json(FILE *out, const struct rs_report *report)
{
	json_t *json = rs_report_to_json(report);

	rs_json_print_with_rows(out, json, rs_stored_row, &report->run.perftest_rows);
	json_decref(json);
}

static void write_json(FILE *out, const void *report)
{
	rs_report_print_json(out, report);
}

int rs_report_save(const struct rs_report *report, const char *folder, struct rs_error *err)
{
	int ret = rs_replace_file(rs_path("%s/" RS_REPORT_FILE, folder).text, write_json, report,
				  err);

	if (!ret && report->run.series)
		ret = rs_replace_file(rs_path("%s/" RS_DIPS_FILE, folder).text, write_dips, report,
				      err);
	if (!ret && report->stretches)
		ret = rs_replace_file(rs_path("%s/" RS_EVERY_FILE, folder).text,
				      rs_write_stretches_csv, report, err);
	if (!ret)
		ret = rs_replace_file(rs_path("%s/" RS_REPORT_TEXT_FILE, folder).text, write_text,
				      report, err);
	return ret;
}
