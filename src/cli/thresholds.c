#include "thresholds.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "commands.h"
#include "report/outcome.h"
#include "report/sections.h"

/* With fewer rows, or a dip threshold above this share of the rate, most dips are missed. */
enum { FEW_ROWS = 10, NOISY_PERCENT = 10 };

int rs_cross_threshold(struct rs_error *err, const char *format, ...)
{
	char raw[sizeof(err->cause)], cause[sizeof(raw)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	rs_copy_printable(cause, sizeof(cause), raw);
	rs_fail(err, ERANGE, NULL, "%s", cause);
	err->threshold_crossed = true;
	return -ERANGE;
}

/* @prefix is empty, or a name and a colon. */
static int check_rate(const char *prefix, double gbps, double ceiling_gbps,
		      struct rs_rate_or_share min, struct rs_error *err)
{
	double min_gbps = (double)min.bps / 1e9;

	if (gbps < min_gbps)
		return rs_cross_threshold(err, "--fail-below: %s%.9g Gb/s is below %.9g Gb/s",
					  prefix, gbps, min_gbps);
	if (min.share > 0 && isnan(ceiling_gbps))
		return rs_refuse(err, "give `analyze` --link-rate GBPS, or --fail-below in Gb/s",
				 "--fail-below %.9g%%: %sthe link's rate is not known",
				 100 * min.share, prefix);
	if (gbps < min.share * ceiling_gbps)
		return rs_cross_threshold(
			err, "--fail-below: %s%.9g Gb/s is below %.9g%% of the ceiling, %.6g Gb/s",
			prefix, gbps, 100 * min.share, ceiling_gbps);
	return 0;
}

static int check_dips(const char *prefix, const json_t *figures, struct rs_error *err)
{
	const json_t *steady = json_object_get(figures, "steady");
	double dips = rs_json_get_number(figures, "dip_count"),
	       falls = rs_json_get_number(figures, "shortfall_count");

	if (!steady)
		rs_notify(&rs_to_stderr, "--fail-on-dips: %stoo few messages to show a dip",
			  prefix);
	if (!json_is_false(steady))
		return 0;
	if (dips + falls > 0)
		return rs_cross_threshold(err,
					  "--fail-on-dips: %sdips: %.0f; lasting rate drops: %.0f",
					  prefix, dips, falls);
	return rs_cross_threshold(err, "--fail-on-dips: %s%s", prefix,
				  rs_json_get_number(figures, "baseline_gbps") > 0
					  ? "the rate dips too often to count"
					  : "nothing flowed at all");
}

static int check_health(const char *prefix, const json_t *figures, struct rs_error *err)
{
	const char *cause = rs_json_get_text(figures, "cause");

	if (rs_json_get_flag(figures, "healthy"))
		return 0;
	if (!cause[0])
		return rs_cross_threshold(err, "--fail-unless-healthy: %stoo few messages to judge",
					  prefix);
	return rs_cross_threshold(err, "--fail-unless-healthy: %sthe cause is %s%s", prefix, cause,
				  strcmp(cause, rs_cause_name(RS_CAUSE_HOST_STALL)) == 0
					  ? ", but there are other findings"
					  : "");
}

static int check_one_way(const char *name, const json_t *figures, const char *rate_key,
			 struct rs_thresholds thresholds, struct rs_error *err)
{
	const struct rs_path prefix = rs_path("%s%s", name, name[0] ? ": " : "");
	double gbps = rs_json_get_figure(figures, rate_key);

	if (isnan(gbps))
		return rs_cross_threshold(err, "--fail-*: %s was not measured",
					  name[0] ? name : "the rate");
	if (check_rate(prefix.text, gbps, rs_json_get_figure(figures, "expected_gbps"),
		       thresholds.min, err))
		return -err->code;
	if (thresholds.no_dips && gbps <= 0)
		return rs_cross_threshold(err, "--fail-on-dips: %snothing flowed at all",
					  prefix.text);
	if (thresholds.no_dips && check_dips(prefix.text, figures, err))
		return -err->code;
	return thresholds.healthy ? check_health(prefix.text, figures, err) : 0;
}

int rs_check_figures(const char *name, const json_t *figures, const char *rate_key,
		     struct rs_thresholds thresholds, struct rs_error *err)
{
	const json_t *reverse = json_object_get(figures, "reverse");

	/* It comes first, because a step is steady only if both of its directions are. */
	if (reverse && check_one_way(name, reverse, rate_key, thresholds, err)) {
		rs_append(err->cause, sizeof(err->cause), ", the other way");
		return -err->code;
	}
	return check_one_way(name, figures, rate_key, thresholds, err);
}

/* A perftest table has a best rate and nothing else. A threshold that cannot be judged must not
 * pass. */
static int check_without_series(const struct rs_run *run, const json_t *log,
				struct rs_thresholds thresholds, struct rs_error *err)
{
	const char *remedy = "give a file with a rate over time, or leave the option out";
	struct rs_conditions conditions = run->conditions;
	double best_gbps = rs_json_get_figure(log, "best_gbps"), ceiling_gbps;

	if (thresholds.no_dips || thresholds.healthy)
		return rs_refuse(err, remedy, "there is no series to check with --fail-%s",
				 thresholds.no_dips ? "on-dips" : "unless-healthy");
	if (isnan(best_gbps))
		return rs_refuse(err, remedy, "there is no rate to check with --fail-below");
	conditions.mtu_bytes = rs_json_get_number(log, "mtu_bytes");
	ceiling_gbps = conditions.link_gbps * rs_payload_share(&conditions);
	return check_rate("", best_gbps, ceiling_gbps > 0 ? ceiling_gbps : NAN, thresholds.min,
			  err);
}

static int check_series(const struct rs_report *report, struct rs_thresholds thresholds,
			struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	json_t *figures = json_object();
	int ret;

	rs_add_mean_and_outcome(figures, report);
	ret = rs_check_figures("", figures, "mean_gbps", thresholds, err);
	json_decref(figures);
	if (!ret && thresholds.no_dips &&
	    (findings->rows < FEW_ROWS ||
	     100 * findings->threshold_gbps > NOISY_PERCENT * findings->baseline_gbps))
		rs_notify(&rs_to_stderr, "--fail-on-dips passes, but these rows are too few or too "
					 "uneven to show most dips");
	return ret;
}

int rs_check_thresholds(const struct rs_report *report, struct rs_thresholds thresholds,
			struct rs_error *err)
{
	const json_t *log = json_object_get(report->run.manifest, "perftest");
	bool has_min = thresholds.min.bps || thresholds.min.share > 0;
	bool failed = rs_json_get_length(log, "failures") > 0;

	if (!rs_has_thresholds(thresholds))
		return 0;
	if ((thresholds.healthy || has_min) && (failed || rs_count_ended_early(log)))
		return rs_cross_threshold(err, "--fail-%s: %s",
					  has_min ? "below" : "unless-healthy",
					  failed ? "the test in this log failed"
						 : "a test in this log ended early: it hung or was "
						   "stopped, or the log is cut short");
	if (thresholds.healthy && rs_json_text_is(report->run.manifest, "status", "failed"))
		return rs_cross_threshold(err, "--fail-unless-healthy: the run failed");
	return report->run.series ? check_series(report, thresholds, err)
				  : check_without_series(&report->run, log, thresholds, err);
}
