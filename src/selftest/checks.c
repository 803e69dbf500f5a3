/* Checks the operations and the probe, from their steps' figures. */
#include "checks.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "selftest/selftest.h"

/* Half of the 1% within which a rate is expected to agree with its ceiling, and with perftest. */
#define PROBE_TOLERANCE_PERCENT 0.5
/* An RC load of large messages is expected to fill the link. UC and UD may be bound by a CPU. */
#define MIN_LINK_PERCENT 90

json_t *rs_add_check(json_t *checks, const char *id, const char *result, const char *format, ...)
{
	char text[2048];
	va_list arguments;
	json_t *check;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	check = json_pack("{ss ss so}", "id", id, "result", result, "text", rs_json_text(text));
	return json_array_append_new(checks, check) ? NULL : check;
}

/* By its text, which is all that a server sends. Some drivers refuse UC as an invalid type. */
static bool is_unsupported(const struct rs_flow *flow, const char *cause)
{
	struct rs_path refusal =
		rs_path("cannot create %s QP", rs_transport_names[flow->transport]);

	return flow->transport != RS_RC && strstr(cause, refusal.text) &&
	       (strstr(cause, strerror(EOPNOTSUPP)) ||
		(flow->transport == RS_UC && strstr(cause, strerror(EINVAL))));
}

void rs_check_operation(json_t *checks, const char *id, const struct rs_flow *flow,
			const json_t *figures)
{
	const char *cause = rs_json_get_text(json_object_get(figures, "failure"), "cause");
	double gbps = rs_json_get_figure(figures, "gbps");
	double back_gbps = rs_json_get_number(json_object_get(figures, "reverse"), "gbps");
	double link_percent = rs_json_get_figure(figures, "link_percent");
	double loss_percent = rs_json_get_figure(figures, "loss_percent");
	double min_share = flow->both_ways ? fmin(1, back_gbps / gbps) : 1;
	bool slow = flow->transport == RS_RC && link_percent * min_share < MIN_LINK_PERCENT;
	const char *result = slow || loss_percent > 0 ? "note" : "passed";
	char text[1024] = "";

	if (rs_step_has_failed(figures)) {
		result = is_unsupported(flow, cause) ? "unsupported" : "failed";
		rs_append(text, sizeof(text), "%s", cause);
	} else if (isnan(gbps)) {
		result = "unchecked";
		rs_append(text, sizeof(text), "the self-test ended before it was measured");
	} else {
		if (gbps <= 0 || (flow->both_ways && back_gbps <= 0))
			result = "failed";
		rs_append(text, sizeof(text), "%s", rs_format_rate(gbps).text);
		if (!isnan(link_percent))
			rs_append(text, sizeof(text), ", %.1f%% of the link", link_percent);
		if (flow->both_ways)
			rs_append(text, sizeof(text), ", %s in reverse",
				  rs_format_rate(back_gbps).text);
		if (!isnan(loss_percent))
			rs_append(text, sizeof(text), ", %.3g%% of messages lost", loss_percent);
		if (slow)
			rs_append(text, sizeof(text), ". It works; see %s/report.txt for the rate",
				  id);
	}
	json_object_set_new(rs_add_check(checks, id, result, "%s", text), "figures",
			    json_deep_copy(figures));
}

void rs_check_probe(json_t *checks, const struct rs_running_stats *without,
		    const struct rs_running_stats *with)
{
	const struct rs_welch welch = rs_welch_of(without, with, 1);
	double percent = 100 * welch.difference / without->mean;
	double margin_percent = 100 * welch.margin / without->mean;
	bool harmless = fabs(percent) + margin_percent <= PROBE_TOLERANCE_PERCENT;
	bool disturbs = fabs(percent) - margin_percent > PROBE_TOLERANCE_PERCENT;
	const char *result = harmless ? "passed" : disturbs ? "failed" : "unchecked";
	json_t *check;

	if (!isfinite(margin_percent)) {
		rs_add_check(checks, "probe", "unchecked",
			     "it needs %d rounds with a working probe and %d without, and has %zu "
			     "and %zu",
			     RS_MIN_ROUNDS_TO_TEST, RS_MIN_ROUNDS_TO_TEST, with->count,
			     without->count);
		return;
	}
	check = rs_add_check(
		checks, "probe", result,
		"%s in %zu rounds with it, %s in %zu without: %+.2f%% +-%.2f%% at %g%% confidence. "
		"%s %g%%",
		rs_format_rate(with->mean).text, with->count, rs_format_rate(without->mean).text,
		without->count, percent, margin_percent, 100 * RS_CONFIDENCE,
		harmless ? "It changes the rate by less than"
		: disturbs
			? "Use --no-probe: it changes the rate by more than"
			: "The rounds vary too much (a longer -D may help) to detect a change of",
		PROBE_TOLERANCE_PERCENT);
	json_object_set_new(check, "figures",
			    json_pack("{sf sf sf sf}", "with_gbps", with->mean, "without_gbps",
				      without->mean, "difference_percent", percent,
				      "margin_percent", margin_percent));
}
