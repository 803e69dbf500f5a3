/* The report as people read it: the summary, the evidence, and what the run cannot tell. */
#include <math.h>
#include <string.h>

#include "analysis/wire.h"
#include "base/text.h"
#include "base/units.h"
#include "report/sections.h"
#include "summary.h"

enum { MAX_SHORTFALLS_SHOWN = 5 };

/* IPv6 and a VLAN tag take up to 2.1% more of the wire than we reckon with. */
#define FULL_WIRE_SHARE 0.97
#define NOISY_SHARE 0.1

/* What the counters of each cause count. */
static const char *const symptoms[RS_CAUSE_COUNT] = {
	[RS_CAUSE_LINK_ERRORS] = "link errors",
	[RS_CAUSE_RECEIVER_NOT_READY] = "missing buffers",
	[RS_CAUSE_PACKET_LOSS] = "loss",
	[RS_CAUSE_PFC_BACKPRESSURE] = "pauses",
	[RS_CAUSE_ECN_CONGESTION] = "CNPs or ECN marks",
};

static void print_shortfalls(FILE *out, const struct rs_findings *findings)
{
	size_t shown = 0;

	for (size_t i = 0; i < findings->fall_count && shown < MAX_SHORTFALLS_SHOWN; i++) {
		const struct rs_dip *fall = &findings->falls[i];
		double length_s = fall->end_s - fall->onset_s;

		if (!fall->lasting)
			continue;
		shown++;
		fprintf(out, "A lasting fall to about %s, from %.10g to %.10g s\n",
			rs_format_rate(fmax(0, findings->baseline_gbps -
						       fall->lost_bytes * 8 / 1e9 / length_s))
				.text,
			round(fall->onset_s * 1e6) / 1e6, fall->end_s);
	}
}

static void print_counter(FILE *out, const char *name, const struct rs_evidence *evidence,
			  const struct rs_findings *findings)
{
	size_t falls = findings->fall_count;
	const char *noun = findings->dip_count == falls ? "dip" : "fall";

	fprintf(out, "  - %s ", name);
	if (!falls)
		fprintf(out, "rose without a dip");
	else if (evidence->tied || evidence->dips_with_rise)
		fprintf(out, "rose at %zu of %zu %s%s", evidence->dips_with_rise, falls, noun,
			falls == 1 ? "" : "s");
	else
		fprintf(out, "did not rise with the %ss", noun);
	if (evidence->dips_with_rise && evidence->total_at_dips == evidence->total)
		fprintf(out, ", and never outside one");
	if (evidence->dips_with_rise && !evidence->tied)
		fprintf(out, ", which may be chance");
	fprintf(out, " (%.0f in all, read every %s)\n", evidence->total,
		rs_format_seconds(evidence->pace_s).text);
}

static void print_counters(FILE *out, const struct rs_report *report, bool tied)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);

	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &report->findings.evidence[i];

		if (evidence->tied == tied && evidence->total > 0 &&
		    (tied || rs_is_witness(rows->counter_names[i])))
			print_counter(out, rows->counter_names[i], evidence, &report->findings);
	}
}

static void print_other_causes(FILE *out, const struct rs_findings *findings)
{
	for (enum rs_cause cause = 0; cause < RS_CAUSE_COUNT; cause++) {
		const struct rs_cause_share *share = &findings->by_cause[cause];

		if (share->falls && cause != findings->cause)
			fprintf(out, "  - also %s: %zu of %zu, costing %s\n", rs_cause_name(cause),
				share->falls, findings->fall_count,
				rs_format_bytes(share->lost_bytes).text);
	}
}

static void print_stalls(FILE *out, const struct rs_findings *findings)
{
	double longest_us = 0;

	for (size_t i = 0; i < findings->fall_count; i++)
		if (findings->falls[i].cause == RS_CAUSE_HOST_STALL)
			longest_us = fmax(longest_us, findings->falls[i].stall_us);
	if (longest_us > 0)
		fprintf(out, "  - gaps of up to %s between our own polls made %zu of %zu\n",
			rs_format_seconds(longest_us / 1e6).text,
			findings->by_cause[RS_CAUSE_HOST_STALL].falls, findings->fall_count);
}

static void add_to_list(struct rs_line *list, const char *item, const char *remark)
{
	rs_append(list->text, sizeof(list->text), "%s%s%s", list->text[0] ? "; " : "", item,
		  remark);
}

/* Missing is not zero: a cause whose counters stood still is told from one that has none. */
static void print_absences(FILE *out, const struct rs_report *report)
{
	static const char *const by_hosts[] = { "", " (this host only)", " (far host only)", "" };
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	unsigned hosts[RS_CAUSE_COUNT] = { 0 }; /* A bit for each that read one of its counters. */
	bool rose[RS_CAUSE_COUNT] = { false };
	struct rs_line none = { "" }, unknown = { "" };

	for (size_t i = 0; i < rows->counter_count; i++) {
		const char *column = rows->counter_names[i];
		enum rs_cause cause = rs_cause_of_counter(column);

		rose[cause] |= report->findings.evidence[i].total > 0;
		/* A link that never dropped may still be full of errors. */
		if (report->findings.evidence[i].readings && !strstr(column, "_link_down"))
			hosts[cause] |= strncmp(column, "local_", strlen("local_")) == 0 ? 1U : 2U;
	}
	for (enum rs_cause cause = 0; symptoms[cause]; cause++)
		if (!rose[cause])
			add_to_list(hosts[cause] ? &none : &unknown, symptoms[cause],
				    by_hosts[hosts[cause]]);
	if (report->findings.fall_count && !report->findings.stalls_recorded)
		add_to_list(&unknown, "our own stalls", "");
	if (none.text[0])
		fprintf(out, "  - counted none: %s\n", none.text);
	if (report->findings.fall_count && hosts[RS_CAUSE_ECN_CONGESTION] &&
	    !rose[RS_CAUSE_ECN_CONGESTION])
		fputs("    (no CNPs clears congestion only if the NICs run DCQCN)\n", out);
	if (unknown.text[0])
		fprintf(out, "  - not recorded: %s\n", unknown.text);
}

/* NAN if the link's rate is unknown. */
static double share_of_wire(const struct rs_report *report)
{
	double size_bytes = rs_run_setting(&report->run, "size_bytes");
	double mtu_bytes = rs_run_setting(&report->run, "mtu_bytes");

	if (rs_link_gbps(&report->run) <= 0 || size_bytes <= 0 || mtu_bytes <= 0)
		return NAN;
	return report->findings.baseline_gbps * rs_wire_bytes_per_message(size_bytes, mtu_bytes) /
	       size_bytes / rs_link_gbps(&report->run);
}

static void print_next_step(FILE *out, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;

	if (findings->cause == RS_CAUSE_ECN_CONGESTION && findings->period.dips &&
	    !(share_of_wire(report) < FULL_WIRE_SHARE))
		fputs("Suspect: clock mismatch, where a sender's clock outruns the switch's\n"
		      "  and slowly fills its queue. Periodic traffic from another host looks the\n"
		      "  same. If it is the clock, a limit just under line rate ends the dips.\n",
		      out);
	if (findings->cause == RS_CAUSE_HOST_STALL)
		fputs("Next: keep more work posted (a larger -t), or use idle cores (taskset).\n",
		      out);
	if (findings->cause == RS_CAUSE_UNEXPLAINED && findings->dip_count &&
	    findings->dip_count < RS_MIN_DIPS_FOR_PERIOD)
		fputs("Next: look at a longer time; so few dips can rarely rule out chance.\n",
		      out);
	if (findings->threshold_gbps > NOISY_SHARE * findings->baseline_gbps)
		fprintf(out,
			"Note: the rows are so uneven that a dip under %.0f%% cannot be seen.\n"
			"  If a row holds few messages, lengthen --interval. If it holds many,\n"
			"  dips may come every row or two: shorten it.\n",
			fmin(100, 100 * findings->threshold_gbps / findings->baseline_gbps));
}

static void print_limits(FILE *out, const struct rs_report *report)
{
	const struct rs_run *run = &report->run;
	double share = share_of_wire(report);

	if (run->about && !rs_run_is_simulated(run)) {
		fputs("Not tested: GPU memory", out);
		if (share < FULL_WIRE_SHARE)
			fprintf(out,
				"; clock mismatch, which needs a full wire (this was %.0f%% full)",
				100 * share);
		else if (isnan(share))
			fputs("; clock mismatch, unless the wire was full", out);
		fputs(".\n", out);
	}
}

static void print_series(FILE *out, const struct rs_report *report)
{
	struct rs_line origin = rs_summary_origin(report), ending = rs_summary_ending(report);
	json_t *priorities = rs_priorities_used(report);

	if (origin.text[0])
		fprintf(out, "%s\n", origin.text);
	if (ending.text[0])
		fprintf(out, "%s\n", ending.text);
	if (report->watch)
		rs_print_watch(out, report->watch);
	fprintf(out, "%s\n%s\n", rs_summary_rates(report).text, rs_summary_dips(report).text);
	print_shortfalls(out, &report->findings);
	fprintf(out, "%s\n", rs_summary_cause(report).text);
	print_counters(out, report, true);
	print_stalls(out, &report->findings);
	print_other_causes(out, &report->findings);
	print_counters(out, report, false);
	print_absences(out, report);
	print_next_step(out, report);
	if (priorities)
		rs_print_priorities(out, priorities);
	json_decref(priorities);
	print_limits(out, report);
}

void rs_report_print(FILE *out, const struct rs_report *report)
{
	static const char *const captures[] = { "capture", "remote_capture" };
	const json_t *section = json_object_get(report->run.about, "perftest");

	if (section)
		rs_print_perftest(out, section);
	if (report->run.series)
		print_series(out, report);
	for (size_t i = 0; i < RS_COUNT_OF(captures); i++)
		if ((section = json_object_get(report->run.about, captures[i])))
			rs_print_capture(out, section);
}
