/* A latency report in sentences. */
#include "report_private.h"

/* One direction's maximum is pointed out at this multiple of the other's. */
#define MIN_ASYMMETRY 3
/* A counter that rises for more of the time than this coincides with any outlier by chance. */
#define STEADY_SHARE 0.25

enum rs_outlier_cause rs_outlier_cause_in(const json_t *object, const char *key)
{
	enum rs_outlier_cause cause = 0;

	while (cause < RS_OUTLIER_CAUSES &&
	       !rs_json_text_is(object, key, rs_outlier_cause_name(cause)))
		cause++;
	return cause;
}

const char *rs_outlier_cause_words(enum rs_outlier_cause cause)
{
	static const char *const words[RS_OUTLIER_CAUSES + 1] = {
		"start-up",   "this host's scheduling", "the remote host's scheduling",
		"the fabric", "an unknown cause",	"not examined",
	};

	return words[cause];
}

size_t rs_count_outliers(const json_t *report, enum rs_host from, enum rs_outlier_cause cause)
{
	const json_t *row;
	size_t count = 0;

	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++)
		count += rs_json_get_count(json_object_get(started_by(row, from), "causes"),
					   cause < RS_OUTLIER_CAUSES ? rs_outlier_cause_name(cause)
								     : RS_NOT_EXAMINED);
	return count;
}

static void say_host(struct rs_line *line, const json_t *report, enum rs_host host)
{
	const json_t *facts = started_by(json_object_get(report, "hosts"), host);

	RS_SAY(*line, "%s (%s/%zu)", rs_json_get_word(facts, "hostname", rs_whose(host)),
	       rs_json_get_word(facts, "device", "?"), rs_json_get_count(facts, "port"));
}

struct rs_line rs_latency_heading(const json_t *report)
{
	const json_t *rows = json_object_get(report, "rows"), *first = json_array_get(rows, 0);
	const json_t *last = json_array_get(rows, json_array_size(rows) - 1);
	struct rs_line line = { "" };

	RS_SAY(line, "%s %s of %zu B",
	       rs_json_get_word(json_object_get(report, "settings"), "transport", "?"),
	       rs_op_verb(rs_latency_op(report)), rs_json_get_count(first, "bytes"));
	if (rs_json_get_flag(report, "sweep"))
		RS_SAY(line, " to %zu B", rs_json_get_count(last, "bytes"));
	else
		RS_SAY(line, " for %s",
		       rs_format_seconds(rs_json_get_figure(first, "duration_s")).text);
	RS_SAY(line, ", local ");
	say_host(&line, report, RS_LOCAL);
	RS_SAY(line, ", remote ");
	say_host(&line, report, RS_REMOTE);
	return line;
}

/* The highest maximum of one direction, over all sizes. */
struct peak {
	enum rs_host from;
	double us, excess_us; /* The first is 0 without any ping. */
	size_t bytes;
	enum rs_outlier_cause cause;
};

/* By its height above the typical, or in a sweep the largest size would always have it. */
static struct peak find_peak(const json_t *report, enum rs_host from, bool warm_up, size_t bytes)
{
	struct peak peak = { .from = from, .excess_us = -INFINITY };
	const json_t *row;

	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++) {
		const json_t *measured = started_by(row, from);
		const json_t *figures = warm_up ? json_object_get(measured, "warm_up") : measured;
		double us = rs_json_get_figure(figures, "max_us");
		double excess_us = us - rs_json_get_figure(measured, "typical_us");

		if ((bytes && bytes != rs_json_get_count(row, "bytes")) ||
		    !(excess_us > peak.excess_us))
			continue;
		peak = (struct peak){ from, us, excess_us, rs_json_get_count(row, "bytes"),
				      rs_outlier_cause_in(figures, "max_cause") };
	}
	return peak;
}

static struct peak higher_peak(const json_t *report, bool warm_up)
{
	struct peak local = find_peak(report, RS_LOCAL, warm_up, 0),
		    remote = find_peak(report, RS_REMOTE, warm_up, 0);

	if (rs_json_get_flag(report, "sweep"))
		return remote.excess_us > local.excess_us ? remote : local;
	return remote.us > local.us ? remote : local;
}

static struct rs_line describe_peak(const json_t *report, struct peak peak)
{
	struct rs_line line = { "" };

	RS_SAY(line, "%s, from %s", rs_format_us(peak.us).text, rs_whose(peak.from));
	if (rs_json_get_flag(report, "sweep"))
		RS_SAY(line, " at %zu B", peak.bytes);
	return line;
}

static void explain_maximum(json_t *findings, const json_t *report)
{
	const struct peak peak = higher_peak(report, false), first = higher_peak(report, true);
	const struct peak back =
		find_peak(report, peak.from == RS_LOCAL ? RS_REMOTE : RS_LOCAL, false, peak.bytes);
	struct rs_line line = describe_peak(report, peak);

	if (peak.us <= 0) {
		rs_add_sentence(findings, "No ping was answered after the warm-up.");
	} else {
		if (back.us > 0 && peak.us >= MIN_ASYMMETRY * back.us)
			RS_SAY(line, ", %.0f times the other direction's", peak.us / back.us);
		if (peak.cause < RS_OUTLIER_CAUSES)
			RS_SAY(line, "; it is attributed to %s",
			       rs_outlier_cause_words(peak.cause));
		rs_add_sentence(findings,
				rs_json_get_flag(report, "sweep")
					? "The %s furthest above the typical is %s."
					: "The longest %s is %s.",
				rs_latency_words(report).noun, line.text);
	}
	if (first.cause < RS_OUTLIER_CAUSES &&
	    first.us > find_peak(report, first.from, false, first.bytes).us)
		rs_add_sentence(findings,
				"The warm-up has a higher one: %s, attributed to %s. A tool that "
				"counts its first pings would report that.",
				describe_peak(report, first).text,
				rs_outlier_cause_words(first.cause));
}

static void explain_losses(json_t *findings, const json_t *report)
{
	size_t lost = 0, late = 0;
	struct rs_line line = { "" };
	const json_t *row;

	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++) {
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			const json_t *figures = started_by(row, host);

			lost += rs_json_get_count(figures, "lost") +
				rs_json_get_count(json_object_get(figures, "warm_up"), "lost");
			late += rs_json_get_count(figures, "late");
		}
	}
	if (lost)
		RS_SAY(line, "Pings with no answer in time: %zu. They are in no percentile. ",
		       lost);
	if (late)
		RS_SAY(line, "Answers that came late or twice, and were ignored: %zu. ", late);
	if (line.text[0])
		rs_add_sentence(findings, "%.*s", (int)strlen(line.text) - 1, line.text);
}

/* Returns whether it has any. */
static bool explain_counters(json_t *findings, const json_t *report, enum rs_host host)
{
	struct rs_line line = { "" };
	bool watched = false;
	const json_t *row;

	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++) {
		json_t *counters = started_by(json_object_get(row, "counters"), host), *counter;
		const char *name;

		watched |= rs_json_get_count(counters, "watched") > 0;
		json_object_foreach(json_object_get(counters, "rose"), name, counter)
			if (!line.text[0] && rs_json_get_figure(counter, "share") > STEADY_SHARE)
				RS_SAY(line,
				       "%.64s of %s rose during %.0f%% of the time, so an outlier "
				       "may coincide with it by chance; a shorter --interval makes "
				       "that less likely.",
				       name, rs_whose(host),
				       100 * rs_json_get_figure(counter, "share"));
	}
	if (line.text[0])
		rs_add_sentence(findings, "%s", line.text);
	return watched;
}

static void explain_fabric(json_t *findings, const json_t *report)
{
	bool local = explain_counters(findings, report, RS_LOCAL);
	bool remote = explain_counters(findings, report, RS_REMOTE);

	if (!local || !remote)
		rs_add_sentence(findings,
				"No counter of loss, pauses or CNPs was read on %s, so \"%s\" does "
				"not rule "
				"out the fabric.",
				local || remote ? rs_whose(local ? RS_REMOTE : RS_LOCAL)
						: "either host",
				rs_outlier_cause_words(RS_OUTLIER_CAUSE_UNKNOWN));
}

/* For the cause of the maximum, which is what users want to fix. */
static void advise(json_t *findings, const json_t *report)
{
	enum rs_outlier_cause cause = higher_peak(report, false).cause;

	if (cause == RS_OUTLIER_CAUSE_LOCAL || cause == RS_OUTLIER_CAUSE_REMOTE)
		rs_add_sentence(
			findings,
			"The ping loop of %s lost its CPU. Start rocescope there on two or more "
			"CPUs that nothing else uses (taskset -c), and keep interrupts off them.",
			rs_whose(cause == RS_OUTLIER_CAUSE_LOCAL ? RS_LOCAL : RS_REMOTE));
	else if (cause == RS_OUTLIER_CAUSE_FABRIC)
		rs_add_sentence(findings, "Match the UTC in " RS_OUTLIERS_FILE
					  " against the switches' logs; " RS_COUNTER_EVENTS_FILE
					  " has each counter's rises.");
	else if (cause == RS_OUTLIER_CAUSE_UNKNOWN)
		rs_add_sentence(
			findings,
			"No single gap in either ping loop explains it. That leaves many short "
			"ones, a switch's queue, the NICs, or PCIe and its power saving.");
}

json_t *rs_latency_findings(const json_t *report)
{
	json_t *findings = json_array();

	explain_maximum(findings, report);
	advise(findings, report);
	explain_losses(findings, report);
	explain_fabric(findings, report);
	return findings;
}
