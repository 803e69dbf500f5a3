#include "switch.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/units.h"

enum { MAX_AS_EVIDENCE = 6, MAX_PRINTED = 12 };
#define WHOLE_RUN_SHARE 0.95

static const char *const result_names[] = {
	[RS_SWITCH_UNREAD] = "not-read",    [RS_SWITCH_IDLE] = "none",
	[RS_SWITCH_NO_FALLS] = "no-dips",   [RS_SWITCH_TOO_SLOW] = "too-slow",
	[RS_SWITCH_UNRELATED] = "not-tied", [RS_SWITCH_SAME_PERIOD] = "same-period",
	[RS_SWITCH_CORRELATED] = "tied",
};

static const struct rs_switch_counter *counter_at(const struct rs_report *report, size_t index)
{
	return rs_queue_at(&report->run.conditions.switch_counters, index);
}

int rs_check_switch_times(const struct rs_report *report, const char *path, struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_switch_counter *counter;
	double late_s = INFINITY, early_s = INFINITY;

	for (size_t i = 0; (counter = counter_at(report, i)); i++) {
		const struct rs_switch_reading *all = rs_queue_at(&counter->readings, 0);

		if (findings->at_switch[i].result != RS_SWITCH_UNREAD)
			return 0;
		if (counter->readings.count < 2)
			continue;
		late_s = fmin(late_s, all[0].time_s - findings->end_s);
		early_s =
			fmin(early_s, findings->start_s - all[counter->readings.count - 1].time_s);
	}
	if (isinf(late_s))
		return rs_refuse(err,
				 "log the switch's counters from before the run until after it",
				 "%s has no counter with two readings near the run", path);
	return rs_refuse(err,
			 "check that it is of this run, and give its times in UTC, with a zone or "
			 "in seconds since 1970",
			 "%s %s %s %s", path, late_s > early_s ? "begins" : "ends",
			 rs_format_seconds(fmax(late_s, early_s)).text,
			 late_s > early_s ? "after the run ends" : "before the run begins");
}

static int most_telling_first(const void *left, const void *right, void *context)
{
	const struct rs_switch_evidence *all = context;
	const struct rs_switch_evidence *a = &all[*(const size_t *)left];
	const struct rs_switch_evidence *b = &all[*(const size_t *)right];

	if (a->result != b->result)
		return a->result > b->result ? -1 : 1;
	if (a->result == RS_SWITCH_CORRELATED && a->falls_with_rise != b->falls_with_rise)
		return a->falls_with_rise > b->falls_with_rise ? -1 : 1;
	if (a->total != b->total)
		return a->total > b->total ? -1 : 1;
	return a < b ? -1 : 1;
}

size_t *rs_rank_switch_counters(const struct rs_report *report)
{
	size_t count = report->run.conditions.switch_counters.count;
	size_t *order = report->findings.at_switch ? calloc(count, sizeof(*order)) : NULL;

	for (size_t i = 0; order && i < count; i++)
		order[i] = i;
	if (order)
		qsort_r(order, count, sizeof(*order), most_telling_first,
			report->findings.at_switch);
	return order;
}

static void say_what_it_did(struct rs_line *line, const struct rs_switch_counter *counter,
			    bool more)
{
	static const char *const verbs[][3] = {
		{ "ecn_marked", "marked", "marked more" },
		{ "pause_tx", "sent pauses", "sent more pauses" },
		{ "pause_rx", "received pauses", "received more pauses" },
		{ "drops", "dropped packets", "dropped more packets" },
		{ "queue_bytes", "held a queue", "held a longer queue" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(verbs); i++) {
		if (strcmp(counter->role_name, verbs[i][0]) == 0) {
			RS_SAY(*line, "%s %s", counter->place, verbs[i][1 + more]);
			return;
		}
	}
	RS_SAY(*line, "%s counted %s%s", counter->place, more ? "more " : "", counter->role_name);
}

static void say_offset(struct rs_line *line, double offset_s)
{
	RS_SAY(*line, "if the switch's clock is about %s %s",
	       rs_format_seconds(fabs(round(offset_s * 10) / 10)).text,
	       offset_s > 0 ? "ahead" : "behind");
}

static void say_result(struct rs_line *line, const struct rs_switch_evidence *evidence,
		       const char *noun)
{
	switch (evidence->result) {
	case RS_SWITCH_CORRELATED:
		RS_SAY(*line, " at %zu of %zu %s%s", evidence->falls_with_rise, evidence->falls,
		       noun, evidence->falls == 1 ? "" : "s");
		if (evidence->offset_s != 0) {
			RS_SAY(*line, ", ");
			say_offset(line, evidence->offset_s);
		}
		if (evidence->hosts_counted_none)
			RS_SAY(*line, ", but the hosts counted none: that was other traffic");
		break;
	case RS_SWITCH_SAME_PERIOD:
		RS_SAY(*line, " with the period of the %ss, but at them only ", noun);
		say_offset(line, evidence->offset_s);
		RS_SAY(*line,
		       "; anything with that period fits at some offset, so compare the clocks");
		break;
	case RS_SWITCH_UNRELATED:
		RS_SAY(*line, ", but at the %ss no more than chance allows", noun);
		break;
	case RS_SWITCH_TOO_SLOW:
		RS_SAY(*line, ", but is updated too rarely to compare with the %ss", noun);
		break;
	default:
		break;
	}
}

static struct rs_line describe(const struct rs_report *report, size_t index)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_switch_evidence *evidence = &findings->at_switch[index];
	const struct rs_switch_counter *counter = counter_at(report, index);
	struct rs_line line = { "" };

	if (!counter)
		return line;
	if (evidence->result <= RS_SWITCH_IDLE) {
		RS_SAY(line, "%s %s", counter->column,
		       evidence->result == RS_SWITCH_IDLE ? "counted none"
							  : "was not read during the run");
		return line;
	}
	say_what_it_did(&line, counter,
			evidence->over_background && evidence->result > RS_SWITCH_UNRELATED);
	say_result(&line, evidence,
		   findings->dip_count == findings->fall_count ? "dip" : "rate drop");
	if (counter->is_level)
		RS_SAY(line, " (up to %s", rs_format_bytes(evidence->total).text);
	else
		RS_SAY(line, " (%.0f in all", evidence->total);
	RS_SAY(line, ", read every %s", rs_format_seconds(evidence->read_s).text);
	if (evidence->update_s > evidence->read_s)
		RS_SAY(line, " but changing only every %s",
		       rs_format_seconds(evidence->update_s).text);
	if (evidence->covered_s < WHOLE_RUN_SHARE * (findings->end_s - findings->start_s))
		RS_SAY(line, ", for %s of the run", rs_format_seconds(evidence->covered_s).text);
	RS_SAY(line, ")");
	return line;
}

/* The finding of its own cause; else, as for a queue's depth, the first that has falls. */
static const struct rs_finding *finding_of(const struct rs_report *report, size_t index)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_finding *best = NULL;

	if (findings->at_switch[index].result != RS_SWITCH_CORRELATED)
		return NULL;
	for (const struct rs_finding *finding = findings->list;
	     finding < findings->list + findings->count; finding++) {
		if (!finding->falls || finding->cause == RS_CAUSE_HOST_STALL)
			continue;
		if (finding->cause == counter_at(report, index)->role->cause)
			return finding;
		best = best ? best : finding;
	}
	return best;
}

void rs_add_switch_evidence(json_t *list, const struct rs_report *report,
			    const struct rs_finding *finding)
{
	size_t *order = rs_rank_switch_counters(report), count = 0;
	bool hosts_agree = json_array_size(list) > 0, periodic = false;

	for (size_t i = 0; order && count < MAX_AS_EVIDENCE && counter_at(report, i); i++) {
		if (finding_of(report, order[i]) != finding)
			continue;
		rs_add_sentence(list, "%s", describe(report, order[i]).text);
		periodic = report->findings.at_switch[order[i]].periodic && (periodic || !count);
		count++;
	}
	if (periodic && !hosts_agree)
		rs_add_sentence(list,
				"these dips are periodic, so something else at the switch with "
				"the very same period could fit them too");
	free(order);
}

json_t *rs_switch_to_json(const struct rs_report *report)
{
	size_t *order = rs_rank_switch_counters(report);
	json_t *list = order ? json_array() : NULL;

	for (size_t i = 0; order && counter_at(report, i); i++) {
		const struct rs_switch_evidence *evidence = &report->findings.at_switch[order[i]];
		const struct rs_switch_counter *counter = counter_at(report, order[i]);
		const struct rs_finding *finding = finding_of(report, order[i]);
		/* Adding NAN makes a figure null. */
		double if_read = evidence->result > RS_SWITCH_UNREAD ? 0 : NAN;
		double if_tested = evidence->result >= RS_SWITCH_UNRELATED ? 0 : NAN;

		json_array_append_new(
			list,
			json_pack("{ss ss ss ss so so so so so so so so}", "name", counter->column,
				  "role", counter->role_name, "result",
				  result_names[evidence->result], "text",
				  describe(report, order[i]).text,
				  counter->is_level ? "highest" : "total",
				  rs_json_count(if_read + round(evidence->total)), "read_every_s",
				  rs_json_number(if_read + evidence->read_s), "changes_every_s",
				  rs_json_number(if_read + evidence->update_s), "dips",
				  rs_json_count(if_tested + (double)evidence->falls),
				  "dips_with_rise",
				  rs_json_count(if_tested + (double)evidence->falls_with_rise),
				  "chance", rs_json_number(if_tested + evidence->p_value),
				  "clock_ahead_s", rs_json_number(if_tested + evidence->offset_s),
				  "finding",
				  finding ? json_integer(finding - report->findings.list + 1)
					  : json_null()));
	}
	free(order);
	return list;
}

/* Those that the findings have not already listed. */
void rs_print_switch(FILE *out, const json_t *counters)
{
	size_t count = json_array_size(counters), listed[RS_MAX_FINDINGS + 1] = { 0 };
	size_t printed = 0, others = 0, idle = 0;

	for (size_t i = 0; i < count; i++) {
		const json_t *counter = json_array_get(counters, i);
		long long finding = rs_json_get_integer(counter, "finding");
		bool is_idle = rs_json_text_is(counter, "result", "none");

		if (finding && listed[finding]++ < MAX_AS_EVIDENCE)
			continue;
		if (!printed && !others)
			fputs("\nAt the switch:\n", out);
		if (printed == MAX_PRINTED || (is_idle && count > MAX_PRINTED)) {
			others++;
			idle += is_idle;
			continue;
		}
		rs_print_wrapped(out, "  ", "    ", rs_json_get_text(counter, "text"));
		printed++;
	}
	if (others)
		fprintf(out, "  %zu more, of which %zu counted none; --json lists them\n", others,
			idle);
}
