/* A step's folder, read back as a few figures. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "analysis/sustained_rate.h"
#include "base/units.h"
#include "report/outcome.h"
#include "sweep/steps.h"

/* Messages that take longer leave gaps in the rows, which are not dips. */
#define LONGEST_ROUND_S (rs_seconds(RS_MAX_WAIT_NS) / 2)

static int open_report(const char *folder, double from_s, struct rs_report *report,
		       struct rs_error *err)
{
	const struct rs_input input = { .path = folder, .window = { from_s, INFINITY } };

	if (rs_report_open(&input, NULL, report, err))
		return -err->code;
	if (report->run.series && report->run.conditions.size_bytes >= 1)
		return 0;
	rs_report_close(report);
	return rs_refuse(err, NULL, "%s holds no run of a load", folder);
}

static struct rs_path folder_of(const char *parent, const json_t *step)
{
	return rs_path("%s/%s", parent, rs_json_get_word(step, "folder", "unnamed"));
}

static void add_dips(json_t *figures, const char *folder, double settle_s)
{
	json_t *reverse = json_object_get(figures, "reverse");
	struct rs_report report;
	struct rs_error ignored;

	if (open_report(folder, settle_s, &report, &ignored))
		return;
	rs_add_outcome(figures, &report.findings);
	if (report.reverse)
		rs_add_outcome(reverse, report.reverse);
	if (json_is_false(json_object_get(reverse, "steady")))
		json_object_set_new(figures, "steady", json_false());
	rs_report_close(&report);
}

static void add_loss(json_t *figures, const json_t *messages)
{
	const json_t *lost = json_object_get(messages, "lost");
	double sent = rs_json_get_number(messages, "sent");

	if (!json_is_object(messages))
		return;
	json_object_set_new(figures, "messages", json_deep_copy(messages));
	rs_json_set_number(figures, "loss_percent",
			   json_is_number(lost) ? 100 * json_number_value(lost) / sent : NAN);
}

static void add_rate(json_t *figures, const struct rs_report *report,
		     const struct rs_sustained *rate)
{
	const struct rs_conditions *conditions = &report->run.conditions;
	double ceiling_gbps = report->findings.ceiling.gbps[RS_CAP_LINK];

	rs_json_set_number(figures, "gbps", rate->gbps);
	rs_json_set_number(figures, "spread_gbps", rate->spread_gbps);
	rs_json_set_number(figures, "mpps",
			   rs_bytes_from_gbit(rate->gbps) / conditions->size_bytes / 1e6);
	rs_json_set_number(figures, "link_gbps",
			   conditions->link_gbps > 0 ? conditions->link_gbps : NAN);
	rs_json_set_number(figures, "ceiling_gbps", ceiling_gbps);
	rs_json_set_number(figures, "expected_gbps", report->findings.ceiling.expected_gbps);
	rs_json_set_number(figures, "link_percent", 100 * rate->gbps / ceiling_gbps);
	rs_json_set_number(figures, "seconds", rate->seconds);
	json_object_set(
		figures, "depth",
		json_object_get(json_object_get(report->run.manifest, "settings"), "depth"));
	add_loss(figures, json_object_get(report->run.manifest, "messages"));
}

static int measure(json_t *figures, const char *folder, const struct rs_report *report,
		   double settle_s, struct rs_error *err)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	bool whole = rs_json_text_is(report->run.manifest, "status", "complete");
	double round_bytes =
		report->run.conditions.size_bytes * fmax(1, rs_run_setting(&report->run, "qps"));
	struct rs_sustained forward, backward;

	if (rs_sustained_rate(rows, &(struct rs_sustained_config){ round_bytes, settle_s, false },
			      &forward, err) ||
	    rs_sustained_rate(rows, &(struct rs_sustained_config){ round_bytes, settle_s, true },
			      &backward, err))
		return -err->code;
	json_object_set_new(figures, "status", json_string(whole ? "complete" : "interrupted"));
	if (!whole && !forward.settled)
		return 0;
	if (isnan(forward.gbps))
		return rs_fail(err, ETIMEDOUT, "give a longer -D, or a smaller -s or -q",
			       "not even one message for each QP completed in %s",
			       rs_format_seconds(report->findings.end_s).text);
	add_rate(figures, report, &forward);
	if (!isnan(backward.gbps))
		json_object_set_new(figures, "reverse",
				    json_pack("{so sO so}", "gbps", rs_json_number(backward.gbps),
					      "expected_gbps",
					      json_object_get(figures, "expected_gbps"),
					      "spread_gbps", rs_json_number(backward.spread_gbps)));
	add_loss(json_object_get(figures, "reverse"),
		 json_object_get(report->run.manifest, "messages_reverse"));
	if (round_bytes < LONGEST_ROUND_S * rs_bytes_from_gbit(forward.gbps))
		add_dips(figures, folder, settle_s);
	return 0;
}

static int read_step(json_t *figures, const char *folder, double settle_s, struct rs_error *err)
{
	struct rs_report report;
	int ret;

	if (open_report(folder, -INFINITY, &report, err))
		return -err->code;
	ret = measure(figures, folder, &report, settle_s, err);
	rs_report_close(&report);
	return ret;
}

json_t *rs_step_figures(const char *parent, const json_t *step)
{
	const json_t *settle = json_object_get(step, "settle_s");
	json_t *failure = json_object_get(step, "failure");
	json_t *figures = json_pack("{ss sn}", "status", "not-run", "gbps");
	struct rs_error why;

	if (settle)
		json_object_set(figures, "folder", json_object_get(step, "folder"));
	if (failure)
		json_object_set(figures, "failure", failure);
	else if (settle &&
		 read_step(figures, folder_of(parent, step).text, json_number_value(settle), &why))
		rs_step_fail(figures, &why);
	if (rs_step_has_failed(figures))
		json_object_set_new(figures, "status", json_string("failed"));
	return figures;
}

void rs_step_save_report(const char *parent, const json_t *step)
{
	struct rs_path folder = folder_of(parent, step);
	struct rs_report report;
	struct rs_error ignored;

	/* `analyze` can write it later, and a full disk shows at the parent's next save. */
	if (!open_report(folder.text, -INFINITY, &report, &ignored)) {
		rs_report_save(&report, folder.text, &ignored);
		rs_report_close(&report);
	}
}

bool rs_step_has_failed(const json_t *figures)
{
	return json_object_get(figures, "failure") != NULL;
}

int rs_step_error(const json_t *figures, const char *prefix, struct rs_error *err)
{
	const json_t *failure = json_object_get(figures, "failure");

	return rs_fail(err, EIO, rs_json_get_text(failure, "remedy"), "%s: %s", prefix,
		       rs_json_get_text(failure, "cause"));
}
