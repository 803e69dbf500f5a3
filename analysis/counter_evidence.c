/* Tests each counter that rose against the onsets of the falls, and attributes the falls. */
#include <stdlib.h>
#include <string.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "base/units.h"
#include "onset_test.h"

/* The accepted risk that any of the counters tested is called correlated by chance. */
#define MAX_P_VALUE 0.005
/* With this many falls a true correlation is far more significant, so the threshold is stricter. */
enum { MANY_FALLS = 25 };
#define MAX_P_VALUE_OF_MANY 0.001
#define ACCOUNTED_SHARE 0.5
#define MIN_PAUSED_PER_LOST 0.01
#define ONLY_AT_DIPS_SHARE 0.9
#define BURSTS_SHARE_OF_RISK 0.2
/* Ports are asked four times a second, and the remote one's answer takes as long again. */
#define PORT_STATE_LAG_S 0.6

struct reading {
	double start_s, end_s, rise;
};

struct pass {
	struct rs_analysis *analysis;
	struct counter {
		size_t index;
		struct rs_evidence *evidence;
		struct rs_onset_test *test;
		double last_s, last_rise, seconds_at_dips;
		size_t bursts, bursts_at_dips; /* Rises after a reading without one. */
		size_t next_fall;
		double beside_from_s, beside_to_s; /* The time beside the fall before that. */
	} counters[RS_MAX_COUNTERS];		   /* Those that rose. */
	size_t count;
	bool out_of_memory;
};

static bool is_beside_a_fall(const struct rs_findings *findings, struct counter *counter,
			     const struct reading *reading)
{
	while (counter->beside_to_s < reading->start_s) {
		double slack_s = 2 * findings->detail_s, lag_s = 2 * counter->evidence->pace_s;
		const struct rs_dip *fall;

		if (counter->next_fall == findings->fall_count)
			return false;
		fall = rs_fall_at(findings, counter->next_fall++);
		counter->beside_from_s = fall->onset_s - slack_s;
		counter->beside_to_s = fall->onset_s + rs_tested_length_s(fall) + slack_s + lag_s;
	}
	return counter->beside_from_s < reading->end_s;
}

static void add_reading(struct pass *pass, struct counter *counter, const struct rs_row *row)
{
	const struct rs_analysis *analysis = pass->analysis;
	struct rs_time_bins *bins = analysis->rises[counter->index];
	const struct reading reading = { counter->last_s < row->start_s ? counter->last_s
									: row->start_s,
					 row->end_s, row->rises[counter->index] };
	bool begins_burst = reading.rise > 0 && counter->last_rise == 0;

	counter->last_s = row->end_s;
	if (bins && reading.rise > 0)
		rs_time_bins_add(bins, reading.start_s, reading.end_s, reading.rise);
	counter->last_rise = reading.rise;
	counter->bursts += begins_burst;
	if (is_beside_a_fall(analysis->findings, counter, &reading)) {
		counter->evidence->total_at_dips += reading.rise;
		counter->seconds_at_dips += reading.end_s - reading.start_s;
		counter->bursts_at_dips += begins_burst;
	}
	/* While a job is idle so is every counter, which would fake a correlation. */
	if (!(row->gbps < analysis->idle_gbps) &&
	    !rs_onset_test_add(counter->test, reading.start_s, reading.end_s, reading.rise))
		pass->out_of_memory = true;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	for (struct counter *counter = pass->counters; counter < pass->counters + pass->count;
	     counter++) {
		double rise = row->rises[counter->index];

		if (rise > 0 || (rise == 0 && !pass->analysis->cached[counter->index]))
			add_reading(pass, counter, row);
	}
}

/*
 * Counters of one cause count the same events, and count as one comparison. Byte counts and the
 * like can name no cause, so they add nothing to the risk of a wrong one.
 */
static double comparisons_for(const struct pass *pass, const struct rs_evidence *evidence)
{
	unsigned causes = 0, others = 0;

	for (size_t i = 0; i < pass->count; i++) {
		if (pass->counters[i].evidence->cause != RS_CAUSE_UNEXPLAINED)
			causes |= 1U << pass->counters[i].evidence->cause;
		else
			others++;
	}
	return fmax(1, (unsigned)__builtin_popcount(causes) +
			       (evidence->cause == RS_CAUSE_UNEXPLAINED ? others : 0));
}

/* For dips too close together for the onset test: do the counter's bursts lie in them? */
static double p_value_of_bursts(const struct rs_analysis *analysis, const struct counter *counter)
{
	const struct rs_evidence *evidence = counter->evidence;

	/* A watched job's idle time and our own stalls stop every counter. */
	if (analysis->job_idles || analysis->findings->stalled_rows > 0 ||
	    evidence->total_at_dips < ONLY_AT_DIPS_SHARE * evidence->total)
		return 1;
	return exp(rs_log_binomial_tail(counter->bursts, counter->bursts_at_dips,
					counter->seconds_at_dips / rs_span_s(analysis->findings))) /
	       BURSTS_SHARE_OF_RISK;
}

/* Constant link errors mark no onset, but explain the loss if they are about as many. */
static bool explains_correlated_loss(const struct pass *pass, const struct rs_evidence *errors)
{
	for (size_t i = 0; errors->cause == RS_CAUSE_LINK_ERRORS && i < pass->count; i++) {
		const struct rs_evidence *loss = pass->counters[i].evidence;

		if (loss->correlated && loss->cause == RS_CAUSE_PACKET_LOSS &&
		    errors->total_at_dips > 0 &&
		    errors->total_at_dips >= ACCOUNTED_SHARE * loss->total_at_dips)
			return true;
	}
	return false;
}

/* Measured pause time that is far too short to matter overrules correlated pause frames. */
static bool pauses_too_short(const struct pass *pass)
{
	const struct rs_findings *findings = pass->analysis->findings;
	bool timed = false;

	for (const struct counter *counter = pass->counters; counter < pass->counters + pass->count;
	     counter++) {
		double lost_bytes = 0;

		if (pass->analysis->roles[counter->index]->counts != RS_COUNTS_PAUSED_US ||
		    counter->evidence->use != RS_USED)
			continue;
		timed = true;
		for (size_t f = 0; f < findings->fall_count; f++)
			if (rs_onset_test_response(counter->test, f) >= RS_ROSE &&
			    !rs_fall_at(findings, f)->lasting)
				lost_bytes += rs_fall_at(findings, f)->lost_bytes;
		if (rs_bytes_from_gbit(findings->baseline_gbps) * counter->evidence->total / 1e6 >=
		    MIN_PAUSED_PER_LOST * lost_bytes)
			return false;
	}
	return timed;
}

static void add_responses(const struct pass *pass, const struct counter *counter,
			  struct rs_counter_responses *responses)
{
	struct rs_evidence *evidence = counter->evidence;

	evidence->explains_loss = !evidence->correlated && explains_correlated_loss(pass, evidence);
	for (size_t f = 0; f < pass->analysis->findings->fall_count; f++) {
		enum rs_counter_response response = rs_onset_test_response(counter->test, f);

		evidence->dips_with_rise +=
			response >= (evidence->correlated ? RS_ROSE : RS_STOOD_OUT);
		RS_PAGED(responses[f]).errors_explain_loss |=
			evidence->explains_loss &&
			(response > RS_NO_RISE ||
			 (evidence->throughout && rs_may_be_cached(evidence))) &&
			rs_errors_match_fall(pass->analysis, counter->index,
					     rs_fall_at(pass->analysis->findings, f));
		if (evidence->correlated && evidence->cause < RS_FABRIC_CAUSE_COUNT &&
		    response > responses[f].of[evidence->cause])
			responses[f].of[evidence->cause] = (uint8_t)response;
	}
}

/* A port that was seen to go down needs no statistical test. */
static void attribute_to_link_drops(const struct rs_conditions *conditions,
				    struct rs_findings *findings)
{
	for (size_t i = 0; i < findings->fall_count; i++) {
		struct rs_dip *fall = rs_fall_at(findings, i);

		for (size_t drop = 0; drop < conditions->link_drop_count; drop++)
			if (conditions->link_drops_s[drop] >= fall->onset_s &&
			    conditions->link_drops_s[drop] <= fall->end_s + PORT_STATE_LAG_S &&
			    fall->depth > 0.5)
				fall->cause = RS_CAUSE_LINK_ERRORS;
	}
}

static void conclude(struct pass *pass, struct rs_counter_responses *responses)
{
	const struct rs_analysis *analysis = pass->analysis;
	struct rs_findings *findings = analysis->findings;
	const struct counter *end = pass->counters + pass->count;

	for (const struct counter *counter = pass->counters; counter < end; counter++) {
		struct rs_evidence *evidence = counter->evidence;
		struct rs_time_bins *bins = analysis->rises[counter->index];

		if (bins)
			rs_time_bins_finish(bins);
		evidence->throughout =
			rs_time_bins_is_spread(bins, findings->start_s, findings->end_s);
		evidence->p_value = fmin(1, fmin(rs_onset_test_finish(counter->test),
						 p_value_of_bursts(analysis, counter)) *
						    comparisons_for(pass, evidence));
		/* A link that is down carries nothing, so one count is enough. */
		evidence->correlated =
			evidence->p_value < (findings->fall_count < MANY_FALLS
						     ? MAX_P_VALUE
						     : MAX_P_VALUE_OF_MANY) ||
			(strcmp(analysis->roles[counter->index]->counter, "link_down") == 0 &&
			 evidence->total_at_dips > 0);
	}
	for (const struct counter *counter = pass->counters; counter < end; counter++)
		add_responses(pass, counter, responses);
	if (pauses_too_short(pass))
		for (size_t f = 0; f < findings->fall_count; f++)
			RS_PAGED(responses[f]).of[RS_CAUSE_PFC_BACKPRESSURE] = RS_NO_RISE;
	rs_attribute_by_response(findings, responses);
	attribute_to_link_drops(analysis->conditions, findings);
}

static bool add_counter(struct pass *pass, size_t index)
{
	struct rs_analysis *analysis = pass->analysis;
	struct rs_findings *findings = analysis->findings;
	struct counter *counter = &pass->counters[pass->count++];

	*counter = (struct counter){ index, &findings->evidence[index],
				     rs_onset_test_create(findings, &findings->evidence[index]),
				     .last_s = findings->start_s, .beside_to_s = -INFINITY };
	if (analysis->roles[index]->cause == RS_CAUSE_UNEXPLAINED)
		return counter->test;
	analysis->rises[index] = rs_time_bins_create(findings);
	return counter->test && analysis->rises[index];
}

int rs_attribute_to_counters(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_counter_responses *responses =
		rs_paged_calloc(analysis->findings->fall_count + 1, sizeof(*responses));
	struct pass pass = { .analysis = analysis, .out_of_memory = !responses };
	int ret = 0;

	for (size_t i = 0; !pass.out_of_memory && i < analysis->rows->counter_count; i++)
		if (analysis->findings->evidence[i].total > 0)
			pass.out_of_memory = !add_counter(&pass, i);
	if (!pass.out_of_memory && pass.count)
		ret = rs_scan(analysis, true, add_row, &pass, err);
	if (!ret && pass.out_of_memory)
		ret = rs_out_of_memory(err);
	else if (!ret)
		conclude(&pass, responses);
	for (size_t i = 0; i < pass.count; i++)
		rs_onset_test_destroy(pass.counters[i].test);
	rs_paged_free(responses);
	return ret;
}
