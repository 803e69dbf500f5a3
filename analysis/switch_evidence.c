/* Totals each of a switch's counters, tests it against the falls, and attributes those. */
#include <stdlib.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "switch_test.h"

/* The risk that any counter is called correlated by chance, as for the hosts' counters. */
#define MAX_P_VALUE 0.002
#define MAX_P_VALUE_AMONG_FEW 0.05
enum { FEW_FALLS = 3 };
#define MIN_UPDATES_PER_FALL 3.0
/* Between clocks that NTP keeps. */
#define CLOCK_TOLERANCE_S 0.05
#define TIMER_TOLERANCE 0.01
/* In a lasting fall: a counter's rate in each part of it, over its rate outside. */
#define MIN_RATE_RATIO 10.0
enum { PARTS_OF_LASTING_FALL = 8 };

struct pass {
	struct rs_analysis *analysis;
	struct rs_switch_trial *trials;
	size_t count, next;
	double gap_s;	/* The median length of the trials. */
	bool *rose;	/* For each trial. */
	uint8_t *cause; /* For each trial: the earliest that the switch shows. */
	struct rs_queue spans;
};

/* While a job is idle so is the switch, which would make any onset look special. */
static void leave_out_idle_time(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	struct rs_switch_trial *next;

	while (pass->next < pass->count && RS_PAGED(pass->trials[pass->next]).onset_s < row->end_s)
		pass->next++;
	if (!(row->gbps < pass->analysis->idle_gbps))
		return;
	next = &pass->trials[pass->next];
	if (pass->next < pass->count)
		next->from_s = fmax(next->from_s, row->end_s);
	if (pass->next)
		next[-1].to_s = fmin(next[-1].to_s, fmax(row->start_s, next[-1].onset_s));
}

static int list_trials(struct pass *pass, double *lengths_s, struct rs_error *err)
{
	const struct rs_findings *findings = pass->analysis->findings;

	for (size_t i = 0; i < findings->fall_count; i++) {
		struct rs_dip *fall = rs_fall_at(findings, i);
		struct rs_switch_trial *trial = &pass->trials[pass->count];

		if (fall->cause == RS_CAUSE_HOST_STALL)
			continue;
		*trial = (struct rs_switch_trial){ fall, fall->onset_s, findings->start_s,
						   findings->end_s };
		if (pass->count)
			trial->from_s = trial[-1].to_s = (trial[-1].onset_s + trial->onset_s) / 2;
		pass->cause[pass->count++] = RS_CAUSE_UNEXPLAINED;
	}
	if (pass->analysis->job_idles &&
	    rs_scan(pass->analysis, false, leave_out_idle_time, pass, err))
		return -err->code;
	for (size_t i = 0; i < pass->count; i++)
		lengths_s[i] = RS_PAGED(pass->trials[i]).to_s - pass->trials[i].from_s;
	pass->gap_s = rs_median(lengths_s, pass->count);
	return 0;
}

static bool total_counter(const struct rs_findings *findings,
			  const struct rs_switch_counter *counter,
			  struct rs_switch_evidence *evidence)
{
	const struct rs_switch_reading *all = rs_queue_at(&counter->readings, 0);
	size_t count = counter->readings.count;

	*evidence = (struct rs_switch_evidence){ .p_value = 1 };
	if (count < 2 || all[0].time_s >= findings->end_s ||
	    all[count - 1].time_s <= findings->start_s)
		return true;
	evidence->covered_s = fmin(all[count - 1].time_s, findings->end_s) -
			      fmax(all[0].time_s, findings->start_s);
	evidence->total = rs_switch_amount(counter, findings->start_s, findings->end_s);
	evidence->result = evidence->total > 0 ? RS_SWITCH_NO_FALLS : RS_SWITCH_IDLE;
	return rs_measure_updates(counter, evidence);
}

/* Whether a host would have counted the same, had it been this flow's. */
static bool hosts_counted_none(const struct rs_analysis *analysis, enum rs_cause cause)
{
	bool counted = false;

	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		counted |= analysis->findings->evidence[i].cause == cause &&
			   analysis->findings->evidence[i].readings && !analysis->roles[i]->partial;
	/* A switch sees errors on links that no host is attached to. */
	return counted && cause != RS_CAUSE_LINK_ERRORS && !analysis->conditions->port_is_shared &&
	       rs_max_counted(analysis, cause) == 0;
}

/* A lasting fall has one onset only, so a counter is evidence if it rises all through it. */
static bool rises_through(const struct rs_findings *findings, const struct rs_dip *fall,
			  const struct rs_switch_counter *counter,
			  const struct rs_switch_evidence *evidence)
{
	double margin_s = 2 * evidence->update_s, length_s = fall->end_s - fall->onset_s;
	double part_s = length_s / PARTS_OF_LASTING_FALL;
	double outside_s = evidence->covered_s - length_s - margin_s, outside;

	if (!fall->lasting || counter->is_level || part_s < evidence->update_s ||
	    outside_s < margin_s)
		return false;
	outside = rs_switch_amount(counter, findings->start_s, fall->onset_s - margin_s) +
		  rs_switch_amount(counter, fall->end_s + margin_s, findings->end_s);
	for (unsigned i = 0; i < PARTS_OF_LASTING_FALL; i++)
		if (rs_switch_amount(counter, fall->onset_s + i * part_s,
				     fall->onset_s + (i + 1) * part_s) <=
		    MIN_RATE_RATIO * outside / outside_s * part_s)
			return false;
	return true;
}

static void test_lasting_falls(const struct pass *pass, const struct rs_switch_counter *counter,
			       struct rs_switch_evidence *evidence)
{
	size_t hits = 0;

	for (size_t i = 0; i < pass->count; i++) {
		pass->rose[i] = rises_through(pass->analysis->findings,
					      &RS_PAGED(*pass->trials[i].fall), counter, evidence);
		hits += pass->rose[i];
	}
	if (!hits)
		return;
	evidence->result = RS_SWITCH_CORRELATED;
	evidence->falls = pass->count;
	evidence->falls_with_rise = hits;
	evidence->offset_s = 0;
	evidence->periodic = evidence->over_background = false;
}

/* The intervals at which switches refresh counters: 1, 2, 3, 5, 6 or 15 s, or some tens. */
static bool is_round_interval(double seconds)
{
	double whole = round(seconds);

	return fabs(seconds - whole) <= TIMER_TOLERANCE * seconds &&
	       (fmod(30, whole) == 0 || fmod(whole, 10) == 0);
}

/*
 * A counter that changes at even intervals may be cached, or may count one short burst at each of
 * some periodic falls. So it is tested as both, unless the interval is a round one.
 */
static bool test_counter(struct pass *pass, const struct rs_switch_counter *counter,
			 struct rs_switch_test test, struct rs_switch_evidence *evidence)
{
	double read_s = evidence->read_s, update_s = evidence->update_s;
	double slowest_s = pass->gap_s / MIN_UPDATES_PER_FALL;
	bool as_cached = update_s > read_s && update_s <= slowest_s;
	bool as_read = read_s <= slowest_s && (update_s == read_s || !is_round_interval(update_s));
	struct rs_switch_fit best = { *evidence, pass->rose };

	best.evidence.result = RS_SWITCH_TOO_SLOW;
	test.after_s += read_s;
	/* A queue is longest before the rate falls, and may have drained by the next reading. */
	test.before_s += counter->is_level ? 2 * read_s : 0;
	test.comparisons *= as_cached + as_read;
	if (as_cached && !(rs_switch_spans(counter, update_s, &pass->spans) &&
			   rs_test_switch_spans(&test, &pass->spans, &best)))
		return false;
	*evidence = best.evidence;
	best.evidence.update_s = read_s;
	if (as_read && !(rs_switch_spans(counter, 0, &pass->spans) &&
			 rs_test_switch_spans(&test, &pass->spans, &best)))
		return false;
	if (as_read && (update_s == read_s || (best.evidence.result > RS_SWITCH_UNRELATED &&
					       best.evidence.p_value < evidence->p_value)))
		*evidence = best.evidence;
	if (evidence->result == RS_SWITCH_UNRELATED && !evidence->falls)
		evidence->result = RS_SWITCH_NO_FALLS;
	if (evidence->result != RS_SWITCH_CORRELATED)
		test_lasting_falls(pass, counter, evidence);
	return true;
}

static bool test_counters(struct pass *pass, const struct rs_queue *counters)
{
	struct rs_findings *findings = pass->analysis->findings;
	double slack_s = 2 * findings->detail_s + CLOCK_TOLERANCE_S;
	struct rs_switch_test test = {
		pass->trials,
		pass->count,
		findings->start_s,
		findings->end_s,
		slack_s,
		slack_s,
		.max_p_value = pass->count <= FEW_FALLS ? MAX_P_VALUE_AMONG_FEW : MAX_P_VALUE,
	};

	for (size_t i = 0; i < counters->count; i++) {
		if (!total_counter(findings, rs_queue_at(counters, i), &findings->at_switch[i]))
			return false;
		test.comparisons += findings->at_switch[i].total > 0;
	}
	for (size_t i = 0; pass->count && i < counters->count; i++) {
		const struct rs_switch_counter *counter = rs_queue_at(counters, i);
		struct rs_switch_evidence *evidence = &findings->at_switch[i];
		enum rs_cause cause = counter->role->cause;

		if (evidence->total > 0 && !test_counter(pass, counter, test, evidence))
			return false;
		if (evidence->result != RS_SWITCH_CORRELATED || cause == RS_CAUSE_UNEXPLAINED)
			continue;
		evidence->hosts_counted_none = hosts_counted_none(pass->analysis, cause);
		for (size_t t = 0; !evidence->hosts_counted_none && t < pass->count; t++)
			if (RS_PAGED(pass->rose[t]) && cause < pass->cause[t])
				pass->cause[t] = (uint8_t)cause;
	}
	return true;
}

/* A switch counts other flows too, so a cause that the hosts' counters gave stands. */
static void attribute(const struct pass *pass)
{
	for (size_t i = 0; i < pass->count; i++) {
		struct rs_dip *fall = &RS_PAGED(*pass->trials[i].fall);

		if (fall->cause == RS_CAUSE_UNEXPLAINED ||
		    (fall->cause == RS_CAUSE_PACKET_LOSS && pass->cause[i] == RS_CAUSE_LINK_ERRORS))
			fall->cause = pass->cause[i];
	}
}

int rs_attribute_to_switch(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_queue *counters = &analysis->conditions->switch_counters;
	struct rs_findings *findings = analysis->findings;
	struct pass pass = { analysis, .spans = RS_QUEUE_OF(struct rs_switch_span) };
	size_t room = findings->fall_count + 1;
	double *lengths_s;
	bool enough_memory;
	int ret;

	if (!counters->count)
		return 0;
	findings->at_switch = calloc(counters->count, sizeof(*findings->at_switch));
	pass.trials = rs_paged_calloc(room, sizeof(*pass.trials));
	pass.rose = rs_paged_calloc(room, sizeof(*pass.rose));
	pass.cause = rs_paged_calloc(room, sizeof(*pass.cause));
	lengths_s = rs_paged_calloc(room, sizeof(*lengths_s));
	enough_memory = findings->at_switch && pass.trials && pass.rose && pass.cause && lengths_s;
	ret = enough_memory ? list_trials(&pass, lengths_s, err) : 0;
	if (!ret && !(enough_memory && test_counters(&pass, counters)))
		ret = rs_out_of_memory(err);
	else if (!ret)
		attribute(&pass);
	rs_queue_free(&pass.spans);
	rs_paged_free(lengths_s);
	rs_paged_free(pass.cause);
	rs_paged_free(pass.rose);
	rs_paged_free(pass.trials);
	return ret;
}
