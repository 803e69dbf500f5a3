/* From a series to a report on the screen and on disk, for run, analyze and plot. */
#include <math.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "commands.h"
#include "record/format.h"
#include "record/overwrite.h"
#include "report/dashboard.h"

/* Late enough for a series whose time_s counts from 1970. */
#define LATEST_NS (INT64_C(1) << 62)

static int parse_time(const char *option, const char *text, double *time_s,
		      struct rs_clock_time *clock_time, struct rs_error *err)
{
	int64_t ns;

	if (!text)
		return 0;
	if (rs_parse_duration(text, &ns) && ns >= 0 && ns <= LATEST_NS)
		*time_s = rs_seconds(ns);
	else if (!rs_parse_clock_time(text, clock_time))
		return rs_refuse(err,
				 "give a time_s such as 90 or 2h, a time of day such as 23:30 or "
				 "23:30:15+01:00, or a date such as 2026-01-31T23:30Z",
				 "%s takes a time, not \"%.64s\"", option, text);
	return 0;
}

int rs_finish_input_options(struct rs_input_options *read, struct rs_error *err)
{
	struct rs_window *window = &read->input.window;

	read->input.notifier = rs_to_stderr;
	if (parse_time("--from", read->from, &window->from_s, &read->input.from, err) ||
	    parse_time("--to", read->to, &window->to_s, &read->input.to, err))
		return -err->code;
	if (window->from_s >= window->to_s)
		return rs_refuse(err, "both count from the start of the run",
				 "--from must be before --to");
	return rs_parse_column_roles(read, err);
}

static int check_link_rate(const struct rs_report *report, struct rs_error *err)
{
	const struct rs_run *run = &report->run;
	double gbps = run->series ? report->findings.baseline_gbps
				  : rs_json_get_number(json_object_get(run->manifest, "perftest"),
						       "best_gbps");

	if (rs_exceeds_link(gbps, run->given_link_gbps))
		return rs_refuse(err,
				 "correct --link-rate or --rate-unit; for a sum of directions or "
				 "ports, give the sum of their links",
				 "the rate is %s, which a link of %s cannot carry",
				 rs_format_rate(gbps).text,
				 rs_format_rate(run->given_link_gbps).text);
	return 0;
}

static int check_every(const struct rs_input *input, const struct rs_report *report,
		       struct rs_error *err)
{
	if (input->every_ns && !report->stretches)
		return rs_refuse(err, "leave it out",
				 "--every takes a series of rates, and %s holds none", input->path);
	return 0;
}

int rs_open_report(const char *path, struct rs_input_options read, const char *folder,
		   struct rs_report *report, struct rs_error *err)
{
	int ret;

	read.input.path = path;
	if (rs_finish_input_options(&read, err))
		return -err->code;
	ret = rs_report_open(&read.input, folder, report, err);
	if (!ret && (check_link_rate(report, err) || check_every(&read.input, report, err))) {
		rs_report_close(report);
		return -err->code;
	}
	if (ret || !report->run.series)
		return ret;
	if (rs_series_was_cut(report->run.series))
		rs_notify(&rs_to_stderr, "the last row is cut short, and was left out");
	if (rs_series_has_holes(report->run.series))
		rs_notify(&rs_to_stderr, "rows are missing; that time counts as not measured");
	return 0;
}

void rs_print_report(const struct rs_report *report, bool json)
{
	(json ? rs_report_print_json : rs_report_print)(stdout, report);
}

struct rs_picture rs_png_in(const char *folder, const char *stem)
{
	return (struct rs_picture){
		.path = rs_path("%s/%s.png", folder, stem),
		.script = rs_path("%s/%s.gp", folder, stem),
		.format = "png",
	};
}

int rs_save_results(const struct rs_report *report, const char *folder, struct rs_error *err)
{
	const struct rs_picture picture = rs_png_in(folder, RS_DASHBOARD_STEM);

	if (rs_check_results(folder, "run", err) || rs_make_folder(folder, err) ||
	    rs_report_save(report, folder, err))
		return -err->code;
	if (!report->run.series || rs_run_folder_is_temporary())
		return 0;
	if (rs_dashboard_write(report, &picture, err))
		return -err->code;
	return rs_draw_or_warn(&picture, &rs_to_stderr, err);
}
