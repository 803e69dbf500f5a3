#include "counted_verdict.h"

#include "analysis/causes.h"
#include "base/json.h"
#include "base/text.h"
#include "report/ranking.h"

/* For a log without times: the levels of a watch, over a test of this length. */
#define USUAL_TEST_S 10
#define MIN_PAUSES (USUAL_TEST_S * RS_LEVEL_PAUSES_PER_S)
#define MIN_PAUSED_S (USUAL_TEST_S * RS_LEVEL_PAUSED_SHARE)

/* A cause comes before its effects. */
static const struct sign {
	enum rs_cause cause;
	const char *key, *level_key; /* The second is judged if it is known, and else the first. */
	double min_count, level;
	const char *words;
} signs[] = {
	{ RS_CAUSE_LINK_ERRORS, "link_errors", "", 1, 0, "link errors or drops" },
	{ RS_CAUSE_RECEIVER_NOT_READY, "missing_buffers", "", RS_LEVEL_MISSING_BUFFERS, 0,
	  "RNR NAKs or missing buffers" },
	{ RS_CAUSE_PACKET_LOSS, "loss_events", "", 1, 0, "NAKs, timeouts or other signs of loss" },
	{ RS_CAUSE_PFC_BACKPRESSURE, "pauses", "pauses_per_s", MIN_PAUSES, RS_LEVEL_PAUSES_PER_S,
	  "pause frames" },
	{ RS_CAUSE_PFC_BACKPRESSURE, "paused_s", "paused_share", MIN_PAUSED_S,
	  RS_LEVEL_PAUSED_SHARE, "s of paused time" },
	{ RS_CAUSE_ECN_CONGESTION, "cnps", "", RS_LEVEL_CNPS, 0, "CNPs" },
};

struct verdict {
	enum rs_cause cause;
	const char *confidence;
	char counted[512];
};

static bool applies(const struct rs_report *report)
{
	return report->watch && !report->run.series && json_object_get(report->run.manifest, "log");
}

/* The port's figure, or the higher of its two directions'. */
static double figure(const json_t *figures, const char *key)
{
	return fmax(rs_watch_figure(figures, NULL, key),
		    fmax(rs_watch_figure(figures, "sent", key),
			 rs_watch_figure(figures, "received", key)));
}

static struct verdict verdict_of(const json_t *figures)
{
	struct verdict verdict = { RS_CAUSE_INCONCLUSIVE, "weak", "" };

	for (const struct sign *sign = signs; sign < signs + RS_COUNT_OF(signs); sign++) {
		double count = figure(figures, sign->key), level = figure(figures, sign->level_key);

		if (!(count > 0))
			continue;
		rs_append(verdict.counted, sizeof(verdict.counted), "%s%s %s",
			  verdict.counted[0] ? "; " : "", rs_format_figure(count).text,
			  sign->words);
		if (verdict.cause != RS_CAUSE_INCONCLUSIVE ||
		    (isnan(level) ? count < sign->min_count : level < sign->level))
			continue;
		verdict.cause = sign->cause;
		/* Pauses and CNPs may be a busy network's ordinary work. Errors and loss never are.
		 */
		verdict.confidence = sign->min_count == 1 ? "likely" : "weak";
	}
	return verdict;
}

#define NO_RATE                                                                                    \
	"the log has no rate, so dips and their cost are unknown; log a byte counter too, such "   \
	"as port_xmit_data, with `date +%s.%N` before each snapshot"

void rs_add_counted_verdict_to_json(json_t *json, const struct rs_report *report)
{
	struct verdict verdict = verdict_of(report->watch);

	if (!applies(report))
		return;
	rs_json_set_text(json, "cause", rs_cause_name(verdict.cause));
	rs_json_set_text(json, "confidence", verdict.confidence);
	json_object_set_new(json, "notes", json_pack("[s]", NO_RATE));
}

void rs_print_counted_verdict(FILE *out, const struct rs_report *report)
{
	struct verdict verdict = verdict_of(report->watch);

	if (!applies(report))
		return;
	rs_print_paragraph(
		out, "Cause: %s (%s)", rs_cause_name(verdict.cause),
		verdict.cause == RS_CAUSE_INCONCLUSIVE
			? "no counter is over its level, but it takes a rate to call a link healthy"
			: rs_causes[verdict.cause].meaning);
	if (verdict.counted[0])
		rs_print_paragraph(out, "Counted: %s", verdict.counted);
	if (verdict.cause != RS_CAUSE_INCONCLUSIVE)
		fprintf(out, "Confidence: %s\n", verdict.confidence);
	rs_print_paragraph(out, "Note: %s", NO_RATE);
	fputc('\n', out);
}
