/* The causes that were not found. Missing is not zero: one ruled out is told from one not checked.
 */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "verdict.h"

/* Short of a tie, these are still too much to rule a cause out. */
#define HINT_CHANCE 0.2
#define HINT_SHARE 0.9
enum { MIN_READINGS_PER_FALL = 8 };

struct judgement {
	bool ruled_out;
	const char *why; /* NULL if the cause has no bearing on this run. */
};

static bool runs_dcqcn(const struct rs_report *report)
{
	const json_t *qos =
		json_object_get(rs_run_host(&report->run, rs_end_name(report, true)), "qos");

	return strcasestr(rs_json_get_text(qos, "algorithm"), "dcqcn") != NULL;
}

/* What the counters of one cause showed, taken together. */
struct counts {
	unsigned hosts; /* A bit for each that read one. */
	bool evidence, rose, coarse, hints;
};

static struct counts counts_of(const struct rs_report *report, enum rs_cause cause)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	bool of_wire = rs_run_is(&report->run, "capture");
	struct counts counts = { 0 };

	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &report->findings.evidence[i];
		const char *column = rows->counter_names[i];

		if (rs_cause_of_counter(column) != cause || !evidence->readings)
			continue;
		/* A link that never dropped may be full of errors, and a host's capture may miss
		 * its RoCE. */
		if (of_wire)
			counts.hosts = 3;
		else if (!strstr(column, "_link_down") && !strstr(column, "_capture_"))
			counts.hosts |= strncmp(column, "local_", strlen("local_")) == 0 ? 1U : 2U;
		if (evidence->total == 0)
			continue;
		counts.rose = true;
		counts.evidence |= rs_is_evidence(evidence);
		counts.hints |= evidence->chance < HINT_CHANCE ||
				evidence->total_at_dips > HINT_SHARE * evidence->total;
		counts.coarse |=
			evidence->readings < MIN_READINGS_PER_FALL * report->findings.fall_count;
	}
	return counts;
}

static struct judgement by_counters(const struct rs_report *report, enum rs_cause cause)
{
	static const char *const none[] = { NULL, "counted none, on this host only",
					    "counted none, on the far host only", "counted none" };
	const struct rs_findings *findings = &report->findings;
	struct counts counts = counts_of(report, cause);

	/* It is listed there, as a side effect of the cause that was named. */
	if (counts.evidence)
		return (struct judgement){ 0 };
	if (counts.rose && report->run.conditions.passive && !findings->fall_count)
		return (struct judgement){
			false, "counted some; what the job would carry without them is unknown"
		};
	if (counts.rose && !findings->fall_count)
		return (struct judgement){ findings->cause == RS_CAUSE_HEALTHY ||
						   findings->flat.cause != RS_CAUSE_HEALTHY,
					   "counted some, without a dip" };
	if (counts.rose && findings->fall_count < RS_MIN_DIPS_FOR_PERIOD)
		return (struct judgement){ false,
					   "counted some, but the dips are too few to tell" };
	if (counts.hints)
		return (struct judgement){ false, "rose at the dips, but that may be chance" };
	if (counts.coarse)
		return (struct judgement){ false, "counted some, but was read too rarely to tell" };
	if (counts.rose)
		return (struct judgement){ true, "counted some, but not with the dips" };
	if (!counts.hosts)
		return (struct judgement){ false, "not recorded" };
	/* Some NICs steer by delay, and send no CNPs. */
	if (cause == RS_CAUSE_ECN_CONGESTION && findings->cause != RS_CAUSE_HEALTHY &&
	    !runs_dcqcn(report))
		return (struct judgement){ false, "counted none, but the NICs may not run DCQCN" };
	return (struct judgement){ true, none[counts.hosts] };
}

static struct judgement of_clock(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	double share = findings->baseline_gbps / findings->ceiling.gbps[RS_CAP_LINK];

	if (findings->climb.telling)
		return (struct judgement){ true, findings->climb.even
							 ? "the queue fills too fast"
							 : "no even climb of the round trip" };
	if (findings->cnps_are_regular)
		return (struct judgement){ false, isnan(findings->rtt_us)
							  ? "no round-trip probe"
							  : "too few probes between the dips" };
	if (findings->by_cause[RS_CAUSE_ECN_CONGESTION].falls && findings->dip_count &&
	    findings->dip_count <= RS_MIN_DIPS_FOR_PERIOD)
		return (struct judgement){ false, "too few dips" };
	if (findings->flat.ragged)
		return (struct judgement){ false, "the rows are too long" };
	if (share < RS_FULL_WIRE_SHARE || isnan(share))
		return (struct judgement){ false, isnan(share) ? "the wire may not have been full"
							       : "the wire was not full" };
	if (!by_counters(report, RS_CAUSE_ECN_CONGESTION).ruled_out && findings->dip_count &&
	    !findings->by_cause[RS_CAUSE_ECN_CONGESTION].falls)
		return (struct judgement){ false, "it takes CNPs to tell" };
	return (struct judgement){ true, "no regular dips with CNPs in this time" };
}

static struct judgement of_ceilings(const struct rs_report *report, enum rs_cause cause)
{
	const struct rs_ceiling *ceiling = &report->findings.ceiling;
	const json_t *path =
		json_object_get(rs_run_host(&report->run, rs_end_name(report, true)), "path");

	if (report->run.conditions.passive)
		return (struct judgement){ 0 };
	if ((ceiling->binding == RS_CAP_LINK || ceiling->binding == RS_CAP_PACER) &&
	    report->findings.flat.cause == RS_CAUSE_HEALTHY)
		return (struct judgement){ true, "the flow reaches its ceiling" };
	if (cause == RS_CAUSE_RATE_LIMIT
		    ? !json_is_number(json_object_get(path, "limit_gbps"))
		    : isnan(ceiling->gbps[RS_CAP_PCIE] + ceiling->gbps[RS_CAP_WINDOW]))
		return (struct judgement){ false, "not recorded" };
	return (struct judgement){ true, "none fits the rate" };
}

static struct judgement judge(const struct rs_report *report, enum rs_cause cause)
{
	const struct rs_findings *findings = &report->findings;

	if (findings->by_cause[cause].falls ||
	    (cause == RS_CAUSE_ECN_CONGESTION && findings->climb.of_clock))
		return (struct judgement){ 0 };
	if (cause == RS_CAUSE_CLOCK_MISMATCH)
		return of_clock(report);
	if (cause == RS_CAUSE_RATE_LIMIT || cause == RS_CAUSE_HOST_LIMIT)
		return of_ceilings(report, cause);
	if (cause != RS_CAUSE_HOST_STALL)
		return by_counters(report, cause);
	if (!findings->fall_count || report->run.conditions.passive)
		return (struct judgement){ 0 };
	return (struct judgement){ findings->stalls_recorded, findings->stalls_recorded
								      ? "our polls kept up"
								      : "not recorded" };
}

json_t *rs_verdict_alternatives(const struct rs_report *report)
{
	json_t *lists = json_pack("{s{} s{}}", "ruled_out", "not_checked");

	for (enum rs_cause cause = 0; cause < RS_CAUSE_UNEXPLAINED; cause++) {
		struct judgement judgement = judge(report, cause);

		if (judgement.why)
			json_object_set_new(json_object_get(lists, judgement.ruled_out
									   ? "ruled_out"
									   : "not_checked"),
					    rs_cause_name(cause), json_string(judgement.why));
	}
	return lists;
}
