/* The single rate drops that cost most, which thousands of ordinary dips would otherwise hide. */
#include "base/json.h"
#include "base/units.h"
#include "report/long_run.h"

#define OUTSTANDING_FACTOR 5.0
enum { FEW_FALLS = 5 };

/* Whether @fall costs OUTSTANDING_FACTOR times the median or more. */
static bool is_outstanding(const struct rs_findings *findings, const struct rs_dip *fall)
{
	size_t far_less = 0;

	for (size_t i = 0; i < findings->fall_count; i++)
		far_less += rs_fall_at(findings, i)->lost_bytes * OUTSTANDING_FACTOR <=
			    fall->lost_bytes;
	return 2 * far_less >= findings->fall_count;
}

struct rs_worst rs_worst_events(const struct rs_findings *findings)
{
	struct rs_worst worst = { 0 };

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);
		size_t place = worst.count;

		worst.count += worst.count < RS_MAX_WORST;
		for (; place && worst.falls[place - 1]->lost_bytes < fall->lost_bytes; place--)
			if (place < RS_MAX_WORST)
				worst.falls[place] = worst.falls[place - 1];
		if (place < RS_MAX_WORST)
			worst.falls[place] = fall;
	}
	while (worst.outstanding < worst.count &&
	       (findings->fall_count <= FEW_FALLS ||
		is_outstanding(findings, worst.falls[worst.outstanding])))
		worst.outstanding++;
	return worst;
}

json_t *rs_worst_events_to_json(const struct rs_report *report)
{
	const struct rs_worst worst = rs_worst_events(&report->findings);
	json_t *list = json_array();

	for (size_t i = 0; i < worst.count; i++) {
		const struct rs_dip *fall = worst.falls[i];

		json_array_append_new(list,
				      json_pack("{sf so sf sf so ss}", "time_s", fall->onset_s,
						"utc", rs_utc_to_json(&report->run, fall->onset_s),
						"length_s", fall->end_s - fall->onset_s,
						"lowest_gbps", fall->lowest_gbps, "bytes_lost",
						rs_json_count(fall->lost_bytes), "cause",
						rs_cause_name(fall->cause)));
	}
	return list;
}

struct rs_line rs_describe_worst(const struct rs_report *report, const struct rs_worst *worst,
				 size_t index)
{
	const struct rs_dip *fall = worst->falls[index];
	struct rs_line line = { "" };

	RS_SAY(line, "%c. ", (int)('A' + index));
	if (rs_shows_clock(report))
		RS_SAY(line, "%s", rs_format_wall_clock(&report->run.clock, fall->onset_s).text);
	else
		RS_SAY(line, "At %.1f s", fall->onset_s);
	RS_SAY(line, ": %s long, down to %s; lost %s (%s)",
	       rs_format_seconds(fall->end_s - fall->onset_s).text,
	       rs_format_rate(fall->lowest_gbps).text, rs_format_bytes(fall->lost_bytes).text,
	       rs_cause_name(fall->cause));
	return line;
}

void rs_print_worst_events(FILE *out, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_worst worst = rs_worst_events(findings);
	size_t shown = worst.outstanding ? worst.outstanding : 1;

	if (!rs_is_long(findings) || worst.count < 2)
		return;
	fputs("Worst events:\n", out);
	for (size_t i = 0; i < shown; i++)
		fprintf(out, "  %s\n", rs_describe_worst(report, &worst, i).text);
	if (shown < findings->fall_count)
		fprintf(out, "  None of the other %zu lost more than %s\n",
			findings->fall_count - shown,
			rs_format_bytes(worst.falls[shown - (shown == worst.count)]->lost_bytes)
				.text);
	fputs("Findings:\n", out);
}
