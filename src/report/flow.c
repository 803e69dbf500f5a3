#include "flow.h"

#include <math.h>

#include "analysis/fairness.h"
#include "base/json.h"
#include "base/units.h"
#include "flow/flow.h"
#include "report/explanation.h"

/* More QPs than this are left to qps.csv and report.json. */
enum { MAX_QPS_SHOWN = 8 };

void rs_print_messages(FILE *out, const json_t *messages)
{
	double sent = rs_json_get_number(messages, "sent"),
	       lost = rs_json_get_number(messages, "lost");

	fprintf(out, "Messages: %.0f sent, %.0f received, %.0f lost", sent,
		rs_json_get_number(messages, "received"), lost);
	if (lost > 0)
		fprintf(out, " (%.3g%%: %.0f in the fabric, %.0f for lack of a receive buffer)",
			100 * lost / sent, rs_json_get_number(messages, "lost_in_fabric"),
			rs_json_get_number(messages, "lost_no_buffer"));
	fprintf(out, "; %.0f reordered, %.0f duplicated\n",
		rs_json_get_number(messages, "reordered"),
		rs_json_get_number(messages, "duplicated"));
	if (json_is_false(json_object_get(messages, "exact")))
		fputs("  The traffic was cut off, so it is unknown whether its last messages "
		      "arrived\n",
		      out);
}

struct shares {
	size_t count, min, max;
	double gbps[RS_MAX_QPS];
};

static struct shares shares_of(const json_t *qps)
{
	struct shares shares = { 0 };

	for (; shares.count < json_array_size(qps) && shares.count < RS_MAX_QPS; shares.count++) {
		size_t qp = shares.count;

		shares.gbps[qp] = rs_json_get_number(json_array_get(qps, qp), "gbps");
		shares.min = shares.gbps[qp] < shares.gbps[shares.min] ? qp : shares.min;
		shares.max = shares.gbps[qp] > shares.gbps[shares.max] ? qp : shares.max;
	}
	return shares;
}

/* A new list: each pair of LIDs, with the rate of all its QPs. Empty on RoCE. */
static json_t *paths_of(const json_t *qps)
{
	json_t *paths = json_array();

	for (size_t i = 0; i < json_array_size(qps) && i < RS_MAX_QPS; i++) {
		const json_t *qp = json_array_get(qps, i);
		json_t *path;
		size_t at = 0;

		while ((path = json_array_get(paths, at)) &&
		       (rs_json_get_number(path, "slid") != rs_json_get_number(qp, "slid") ||
			rs_json_get_number(path, "dlid") != rs_json_get_number(qp, "dlid")))
			at++;
		if (path)
			rs_json_set_number(path, "gbps",
					   rs_json_get_number(path, "gbps") +
						   rs_json_get_number(qp, "gbps"));
		else if (rs_json_get_number(qp, "dlid") > 0)
			json_array_append_new(paths, json_deep_copy(qp));
	}
	return paths;
}

void rs_print_qp_rates(FILE *out, const json_t *qps)
{
	const struct shares shares = shares_of(qps);
	json_t *paths = paths_of(qps);

	if (shares.count > 1 && shares.gbps[shares.max] > 0) {
		fprintf(out, "%zu QPs, fairness %.3f:", shares.count,
			rs_fairness(shares.gbps, shares.count));
		for (size_t qp = 0; shares.count <= MAX_QPS_SHOWN && qp < shares.count; qp++)
			fprintf(out, "%s %s", qp ? "," : "", rs_format_rate(shares.gbps[qp]).text);
		if (shares.count > MAX_QPS_SHOWN)
			fprintf(out, " from %s (QP %zu) to %s (QP %zu)",
				rs_format_rate(shares.gbps[shares.min]).text, shares.min,
				rs_format_rate(shares.gbps[shares.max]).text, shares.max);
		fputc('\n', out);
	}
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const json_t *path = json_array_get(paths, i);

		fprintf(out, "Path from LID %.0f to %.0f: %s\n", rs_json_get_number(path, "slid"),
			rs_json_get_number(path, "dlid"),
			rs_format_rate(rs_json_get_number(path, "gbps")).text);
	}
	json_decref(paths);
}

/* Includes the analysed parts of outages that began before the window or ended after it. */
static struct rs_outages outages_of(const struct rs_report *report)
{
	struct rs_outages outages = report->run.outages;

	outages.seconds += fmax(0, outages.first_end_s - report->findings.start_s) +
			   fmax(0, report->findings.end_s - outages.last_start_s);
	return outages;
}

bool rs_outages_explain_the_rest(const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_outages outages = outages_of(report);

	return outages.count && 2 * rs_bytes_from_gbit(findings->baseline_gbps) * outages.seconds >=
					findings->by_cause[RS_CAUSE_UNEXPLAINED].lost_bytes;
}

void rs_print_outages(FILE *out, const struct rs_report *report)
{
	const struct rs_outages outages = outages_of(report);

	if (outages.count)
		fprintf(out, "%zu outage%s, %s in all\n", outages.count,
			outages.count == 1 ? "" : "s", rs_format_seconds(outages.seconds).text);
}

void rs_print_reverse(FILE *out, const struct rs_report *report)
{
	const json_t *messages = json_object_get(report->run.manifest, "messages_reverse");
	const struct rs_report reversed = rs_reversed(report);

	fprintf(out, "Reverse direction: %s\n  %s\n", rs_summary_rates(&reversed).text,
		rs_summary_dips(&reversed).text);
	if (messages) {
		fputs("  ", out);
		rs_print_messages(out, messages);
	}
	fprintf(out, "Both directions together: %s\n",
		rs_format_rate(report->findings.mean_gbps + report->reverse->mean_gbps).text);
}

static json_t *reverse_to_json(const struct rs_report *report)
{
	const struct rs_report reversed = rs_reversed(report);
	const struct rs_findings *findings = report->reverse;

	return json_pack("{so so sI so ss so sO*}", "mean_gbps",
			 rs_json_number(findings->mean_gbps), "baseline_gbps",
			 rs_json_number(findings->baseline_gbps), "dip_count",
			 (json_int_t)findings->dip_count, "period_s",
			 rs_json_number(findings->period.period_s), "cause",
			 rs_cause_name(findings->cause), "evidence", rs_verdict_evidence(&reversed),
			 "messages", json_object_get(report->run.manifest, "messages_reverse"));
}

void rs_add_flow_to_json(json_t *json, const struct rs_report *report)
{
	json_t *qps = json_object_get(report->run.manifest, "per_qp"), *paths = paths_of(qps);
	const struct rs_outages outages = outages_of(report);
	const struct shares shares = shares_of(qps);

	if (qps)
		rs_json_set_number(json, "fairness", rs_fairness(shares.gbps, shares.count));
	if (json_array_size(paths))
		json_object_set(json, "paths", paths);
	if (report->reverse)
		json_object_set_new(json, "reverse", reverse_to_json(report));
	if (outages.count)
		json_object_update_new(json, json_pack("{sI so}", "outage_count",
						       (json_int_t)outages.count, "outage_s",
						       rs_json_number(outages.seconds)));
	json_decref(paths);
}
