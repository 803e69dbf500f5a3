/* The report as people read it: the summary, the evidence, and what the run cannot tell. */
#include <math.h>
#include <string.h>

#include "analysis/wire.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "summary.h"

enum { MAX_SHORTFALLS_SHOWN = 5 };

/* IPv6 and a VLAN tag take up to 2.1% more of the wire than we reckon with. */
#define FULL_WIRE_SHARE 0.97
#define NOISY_SHARE 0.25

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
		fprintf(out, "A lasting fall to %s; look inside it with --from %.10g --to %.10g\n",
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
		fprintf(out, ", and at no other time");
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
		bool is_witness =
			rs_cause_of_counter(rows->counter_names[i]) != RS_CAUSE_UNEXPLAINED;

		if (evidence->tied == tied && evidence->total > 0 && (tied || is_witness))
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

static void add_to_list(struct rs_line *list, const char *item)
{
	rs_append(list->text, sizeof(list->text), "%s%s", list->text[0] ? "; " : "", item);
}

/* Missing is not zero: a cause whose counters stood still is told from one that has none. */
static void print_absences(FILE *out, const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	bool read[RS_CAUSE_COUNT] = { false }, rose[RS_CAUSE_COUNT] = { false };
	struct rs_line none = { "" }, unknown = { "" };

	for (size_t i = 0; i < rows->counter_count; i++) {
		enum rs_cause cause = rs_cause_of_counter(rows->counter_names[i]);

		read[cause] |= report->findings.evidence[i].readings > 0;
		rose[cause] |= report->findings.evidence[i].total > 0;
	}
	for (enum rs_cause cause = 0; symptoms[cause]; cause++)
		if (!rose[cause])
			add_to_list(read[cause] ? &none : &unknown, symptoms[cause]);
	if (report->findings.fall_count && !report->findings.stalls_recorded)
		add_to_list(&unknown, "our own stalls");
	if (none.text[0])
		fprintf(out, "  - counted none: %s%s\n", none.text,
			report->findings.fall_count && read[RS_CAUSE_ECN_CONGESTION] &&
					!rose[RS_CAUSE_ECN_CONGESTION]
				? " (which clears congestion only if the NICs run DCQCN)"
				: "");
	if (unknown.text[0])
		fprintf(out, "  - not recorded: %s\n", unknown.text);
}

/* NAN if the link's rate is unknown. */
static double share_of_wire(const struct rs_report *report)
{
	const json_t *settings = json_object_get(report->run.about, "settings");
	double size_bytes = json_number_value(json_object_get(settings, "size_bytes"));
	double mtu_bytes = json_number_value(json_object_get(settings, "mtu_bytes"));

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
		fputs("Suspect: clock mismatch, where a sender's clock outruns the switch's and "
		      "slowly fills\n"
		      "  its queue. Periodic traffic from another host looks the same. If it is "
		      "the clock, a\n"
		      "  rate limit just under line rate ends the dips.\n",
		      out);
	if (findings->cause == RS_CAUSE_HOST_STALL)
		fputs("Next: keep more work posted (a larger -t or -s), or give rocescope idle "
		      "cores "
		      "(taskset).\n",
		      out);
	if (findings->cause == RS_CAUSE_UNEXPLAINED && findings->dip_count &&
	    findings->dip_count < RS_MIN_DIPS_FOR_PERIOD)
		fputs("Next: run for longer; so few dips can rarely rule out chance.\n", out);
	if (findings->threshold_gbps > NOISY_SHARE * findings->baseline_gbps)
		fprintf(out,
			"Note: the rows are so uneven that a dip under %.0f%% cannot be seen; a "
			"longer "
			"--interval evens them.\n",
			fmin(100, 100 * findings->threshold_gbps / findings->baseline_gbps));
}

static void print_limits(FILE *out, const struct rs_report *report)
{
	const struct rs_run *run = &report->run;
	const char *status = rs_json_get_text(run->about, "status");
	double share = share_of_wire(report);
	char failure[512];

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
	rs_copy_printable(failure, sizeof(failure), rs_json_get_text(run->about, "failure"));
	if (failure[0])
		fprintf(out, "The run ended early: %s.\n", failure);
	else if (strcmp(status, "running") == 0)
		fputs("The run is still going on, or was killed.\n", out);
}

void rs_report_print(FILE *out, const struct rs_report *report)
{
	struct rs_line origin = rs_summary_origin(report);

	if (origin.text[0])
		fprintf(out, "%s\n", origin.text);
	fprintf(out, "%s\n%s\n", rs_summary_rates(report).text, rs_summary_dips(report).text);
	print_shortfalls(out, &report->findings);
	fprintf(out, "%s\n", rs_summary_cause(report).text);
	print_counters(out, report, true);
	print_stalls(out, &report->findings);
	print_other_causes(out, &report->findings);
	print_counters(out, report, false);
	print_absences(out, report);
	print_next_step(out, report);
	print_limits(out, report);
}
