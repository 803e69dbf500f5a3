/* The notes of a report: observations that apply whatever the cause. */
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "qos/qos.h"
#include "report/explanation.h"

/* Two hosts read at different moments, so a few CNPs at either end of a run prove nothing. */
#define MIN_CNPS_MISSING 100
#define WHOLE_CAPTURE_SHARE 0.98
/* Below this size, the messages that one thread and one NIC can post a second may be the
 * bottleneck. */
#define SMALL_MESSAGE_BYTES 16384

double rs_total_at(const struct rs_report *report, bool sender, const char *counter)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	struct rs_line column = { "" };

	RS_SAY(column, "%s_%s", rs_end_name(report, sender), counter);
	for (size_t i = 0; i < rows->counter_count; i++)
		if (strcmp(rows->counter_names[i], column.text) == 0 &&
		    report->findings.evidence[i].readings)
			return report->findings.evidence[i].total;
	return NAN;
}

/* DCQCN's loop is: ECN mark, CNP sent, CNP handled. A watched port both sends and receives. */
static void note_control_loop(json_t *list, const struct rs_report *report)
{
	bool passive = report->run.conditions.passive;
	double marks = rs_total_at(report, passive, "ecn_marked"),
	       sent = rs_total_at(report, passive, "cnp_sent");
	double handled = rs_total_at(report, true, "cnp_handled"),
	       ignored = rs_total_at(report, true, "cnp_ignored");
	double arrived = handled + fmax(ignored, 0), cnps = passive ? sent : fmax(sent, arrived);

	if (cnps > 0 && marks == 0)
		rs_add_sentence(list,
				"CNPs without marks: %.0f CNPs, but the receiver saw no marked "
				"packet. A NIC makes them after loss (slow restart), some switches "
				"send their own, or they are another flow's",
				cnps);
	if (marks > 0 && sent == 0)
		rs_add_sentence(
			list,
			"marks without CNPs: %.0f packets arrived marked, and the receiver sent no "
			"CNP. Its congestion control is off for this priority, or is not DCQCN",
			marks);
	if (ignored > 0)
		rs_add_sentence(list,
				"ignored CNPs: the sender ignored %.0f, so its congestion control "
				"is off for this priority",
				ignored);
	if (!passive && sent >= MIN_CNPS_MISSING && arrived < sent / 2)
		rs_add_sentence(list,
				"the receiver sent %.0f CNPs and the sender got %.0f: it has other "
				"senders, or CNPs are lost on the way",
				sent, arrived);
}

static void note_pauses(json_t *list, const struct rs_report *report)
{
	double from_receiver = fmax(rs_total_at(report, false, "pause_tx"),
				    rs_total_at(report, false, "pause_tx_us"));

	if (!report->findings.by_cause[RS_CAUSE_PFC_BACKPRESSURE].count ||
	    report->run.conditions.passive)
		return;
	if (from_receiver > 0)
		rs_add_sentence(
			list,
			"the receiver sends pauses: it cannot take the data as fast as it comes");
	else if (from_receiver == 0)
		rs_add_sentence(list, "the receiver sends no pauses, so they begin in the fabric: "
				      "this flow is a victim of another flow's congestion");
}

static void note_unused_limit(json_t *list, const struct rs_report *report)
{
	const json_t *sender = rs_run_host(&report->run, rs_end_name(report, true));
	const json_t *limits = json_object_get(json_object_get(sender, "qos"), "maxrate_gbps");
	const json_t *used = json_object_get(json_object_get(sender, "path"), "traffic_class");

	for (size_t i = 0; report->findings.fall_count && json_is_integer(used) &&
			   report->run.conditions.limit_gbps == 0 && i < json_array_size(limits) &&
			   i < RS_CLASSES;
	     i++)
		if (json_number_value(json_array_get(limits, i)) > 0)
			rs_add_sentence(list,
					"the limit of %g Gb/s on traffic class %zu does nothing "
					"for this flow, which is in class %lld",
					json_number_value(json_array_get(limits, i)), i,
					json_integer_value(used));
}

static void note_others(json_t *list, const struct rs_report *report)
{
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		double percent = rs_json_get_number(rs_run_host(&report->run, rs_host_name(host)),
						    "others_percent");

		if (percent > RS_BUSY_PERCENT)
			rs_add_sentence(list,
					"other traffic used %.3g%% of the %s port before the run; "
					"its CNPs and pauses are in the port's counters",
					percent, rs_host_name(host));
	}
}

static void note_method(json_t *list, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const json_t *seen =
		json_object_get(json_object_get(report->run.manifest, "capture"), "share_of_psns");
	double size_bytes = report->run.conditions.size_bytes;

	if (!report->run.conditions.passive &&
	    rs_exceeds_link(findings->baseline_gbps, report->run.conditions.link_gbps))
		rs_add_sentence(
			list,
			"the rate is above the %g Gb/s that the port gives as its speed, so the "
			"link's speed is unknown: `analyze --link-rate` takes the true one",
			report->run.conditions.link_gbps);
	if (findings->climb.of_clock)
		rs_add_sentence(
			list,
			"a steady %s of other traffic into the same switch port would cause the "
			"same climb. To confirm it, check on the switch that its egress queue to "
			"the receiver fills as the round trip climbs, while no other port sends to "
			"it",
			rs_format_rate(findings->climb.ppm / 1e6 * findings->climb.line_gbps).text);
	else if (findings->suspects_clock)
		rs_add_sentence(list, "Suspect: clock mismatch, where a sender's clock runs faster "
				      "than the switch's and slowly fills its queue. Periodic "
				      "traffic from another host looks the same, and only "
				      "round-trip times between the dips tell them apart");
	if (rs_has_unexplained_shortfall(findings) && size_bytes > 0 &&
	    size_bytes < SMALL_MESSAGE_BYTES)
		rs_add_sentence(list,
				"with messages of %.0f B, the limit may be the message rate: %.3g "
				"million a second",
				size_bytes,
				rs_bytes_from_gbit(findings->baseline_gbps) / size_bytes / 1e6);
	if (rs_run_is(&report->run, "capture") && findings->fall_count && json_is_number(seen) &&
	    json_number_value(seen) < WHOLE_CAPTURE_SHARE)
		rs_add_sentence(list,
				"the capture holds only %.0f%% of the packets, so a dip may be a "
				"capture artifact",
				100 * json_number_value(seen));
	if (report->run.conditions.passive && findings->by_cause[RS_CAUSE_UNEXPLAINED].count)
		rs_add_sentence(
			list, "dips that no counter explains may be the job's own traffic pattern");
}

static void note_rows(json_t *list, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_finding *oscillation = rs_finding_of(findings, RS_FOUND_OSCILLATION);

	if (findings->start_up_s > 0 && !report->run.conditions.passive)
		rs_add_sentence(
			list,
			"the link was idle or slow for the first %s, which is treated as start-up",
			rs_format_seconds(findings->start_up_s).text);
	if (rs_run_setting(&report->run, "pause_us") > 0)
		rs_add_sentence(
			list,
			"the load was paused on purpose after each %s; those rows have no rate",
			rs_format_seconds(rs_run_setting(&report->run, "load_us") / 1e6).text);
	else if (findings->unmeasured_share >= RS_MUCH_UNMEASURED_SHARE)
		rs_add_sentence(list, "the rate was not measured for %.3g%% of the time",
				100 * findings->unmeasured_share);
	for (size_t i = 0; i < findings->count; i++) {
		double period_s = findings->list[i].period.period_s, row_s = findings->row_s;

		if (findings->list[i].may_be_alias)
			rs_add_sentence(
				list,
				"the period of %s may be an alias: in rows of %s, dips every %s or "
				"%s look the same. --interval %.0fus would tell them apart",
				rs_format_seconds(period_s).text, rs_format_seconds(row_s).text,
				rs_format_seconds(1 / (1 / row_s - 1 / period_s)).text,
				rs_format_seconds(1 / (1 / row_s + 1 / period_s)).text,
				1e6 * rs_finer_interval_s(findings));
	}
	if (oscillation && isnan(oscillation->period.period_s))
		rs_add_sentence(list, "dips are as frequent as the rows, so they cannot be counted "
				      "or timed: shorten --interval");
	else if (!report->run.conditions.passive && !oscillation &&
		 findings->threshold_gbps > RS_NOISY_SHARE * findings->baseline_gbps)
		rs_add_sentence(
			list,
			"the rows are so uneven that a dip under %.0f%% cannot be seen. If a row "
			"holds few messages, lengthen --interval. If it holds many, dips may come "
			"every row or two: shorten it",
			fmin(100, 100 * findings->threshold_gbps / findings->baseline_gbps));
}

json_t *rs_verdict_notes(const struct rs_report *report)
{
	json_t *list = json_array();

	note_control_loop(list, report);
	note_pauses(list, report);
	note_unused_limit(list, report);
	note_others(list, report);
	note_method(list, report);
	note_rows(list, report);
	return list;
}
