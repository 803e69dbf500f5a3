/* Totals each counter, tests it against the falls, and lays the falls to those that pass. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cached.h"
#include "onsets.h"
#include "steps.h"

/* The chance that any of the counters tried is called tied by luck. */
#define MAX_CHANCE 0.005
#define ACCOUNTED_SHARE 0.5

struct pass {
	struct rs_findings *findings;
	size_t counter_count;
	double idle_gbps;
	struct counter {
		struct rs_onset_test *test;
		double last_s;
		size_t next_fall;
	} counters[RS_MAX_COUNTERS];
	bool cached[RS_MAX_COUNTERS];
	bool out_of_memory;
};

static bool is_beside_a_fall(struct pass *pass, size_t index, const struct rs_reading_span *reading)
{
	const struct rs_findings *findings = pass->findings;
	const struct rs_dip *falls = findings->falls;
	size_t *next = &pass->counters[index].next_fall;
	double slack_s = 2 * findings->detail_s, lag_s = 2 * findings->evidence[index].pace_s;

	while (*next < findings->fall_count &&
	       falls[*next].onset_s + rs_tested_length_s(&falls[*next]) + slack_s + lag_s <
		       reading->start_s)
		++*next;
	return *next < findings->fall_count && falls[*next].onset_s - slack_s < reading->end_s;
}

static void add_reading(struct pass *pass, size_t index, const struct rs_row *row)
{
	struct rs_evidence *evidence = &pass->findings->evidence[index];
	struct counter *counter = &pass->counters[index];
	double from_s = evidence->readings++ ? counter->last_s : pass->findings->start_s;
	struct rs_reading_span reading = { from_s < row->start_s ? from_s : row->start_s,
					   row->end_s, row->rises[index] };

	counter->last_s = row->end_s;
	evidence->pace_s = (row->end_s - (reading.start_s < pass->findings->start_s
						  ? reading.start_s
						  : pass->findings->start_s)) /
			   (double)evidence->readings;
	evidence->total += reading.rise;
	if (reading.rise > 0 && is_beside_a_fall(pass, index, &reading))
		evidence->total_at_dips += reading.rise;
	/* Every counter rests while a job does, and would seem to rise with anything else. */
	if (!(row->gbps < pass->idle_gbps) && !rs_onset_test_add(counter->test, &reading))
		pass->out_of_memory = true;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	for (size_t i = 0; i < pass->counter_count; i++)
		if (row->rises[i] > 0 || (row->rises[i] == 0 && !pass->cached[i]))
			add_reading(pass, i, row);
}

/*
 * Counters of one cause count the same events, and are one try between them. Byte counts and the
 * like can name no cause, so they add nothing to the risk of a wrong one.
 */
static double tries_beside(const struct pass *pass, const char *const *names, size_t counter)
{
	unsigned causes = 0, others = 0;

	for (size_t i = 0; i < pass->counter_count; i++) {
		if (pass->findings->evidence[i].total > 0 && rs_is_witness(names[i]))
			causes |= 1U << rs_cause_of_counter(names[i]);
		else
			others += pass->findings->evidence[i].total > 0;
	}
	return fmax(1, (unsigned)__builtin_popcount(causes) +
			       (rs_is_witness(names[counter]) ? 0 : others));
}

/* Errors that never let up mark no onset. Yet they are behind the loss if there are as many. */
static bool accounts_for_loss(const struct pass *pass, const char *const *names, size_t counter)
{
	const struct rs_evidence *evidence = pass->findings->evidence;

	for (size_t i = 0; strstr(names[counter], "_phy_errors") && i < pass->counter_count; i++)
		if (evidence[i].tied && rs_cause_of_counter(names[i]) == RS_CAUSE_PACKET_LOSS &&
		    evidence[counter].total_at_dips >=
			    ACCOUNTED_SHARE * evidence[i].total_at_dips &&
		    evidence[counter].total_at_dips > 0)
			return true;
	return false;
}

static void conclude(struct pass *pass, const char *const *names, struct rs_signs *signs)
{
	struct rs_findings *findings = pass->findings;

	for (size_t i = 0; i < pass->counter_count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];

		evidence->chance = fmin(1, rs_onset_test_finish(pass->counters[i].test) *
						   tries_beside(pass, names, i));
		/* A link that drops carries nothing, so once is proof. */
		evidence->tied = evidence->chance < MAX_CHANCE ||
				 (strstr(names[i], "_link_down") && evidence->total_at_dips > 0);
	}
	for (size_t i = 0; i < pass->counter_count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];
		enum rs_cause cause = rs_cause_of_counter(names[i]);

		evidence->behind_loss = !evidence->tied && accounts_for_loss(pass, names, i);
		for (size_t f = 0; f < findings->fall_count; f++) {
			enum rs_sign sign = rs_onset_test_sign(pass->counters[i].test, f);

			evidence->dips_with_rise +=
				sign >= (evidence->tied ? RS_ROSE : RS_STOOD_OUT);
			signs[f].errors_behind_loss |= evidence->behind_loss && sign > RS_STILL;
			if (evidence->tied && cause < RS_CAUSE_HOST_STALL &&
			    sign > signs[f].of[cause])
				signs[f].of[cause] = (uint8_t)sign;
		}
	}
	rs_lay_falls_to_signs(findings, signs);
}

int rs_weigh_counters(const struct rs_rows *rows, double idle_gbps, struct rs_findings *findings,
		      struct rs_error *err)
{
	size_t count = rows->counter_count, falls = findings->fall_count;
	struct pass pass = { .findings = findings, .counter_count = count, .idle_gbps = idle_gbps };
	struct rs_signs *signs = calloc(falls + 1, sizeof(*signs));
	int ret = 0;

	findings->evidence = calloc(count + 1, sizeof(*findings->evidence));
	pass.out_of_memory = !signs || !findings->evidence;
	for (size_t i = 0; !pass.out_of_memory && i < count; i++) {
		pass.counters[i].test = rs_onset_test_create(findings, &findings->evidence[i]);
		pass.out_of_memory = !pass.counters[i].test;
	}
	if (!pass.out_of_memory && count && falls)
		ret = rs_find_cached_counters(rows, falls, pass.cached, err);
	if (!pass.out_of_memory && count && !ret)
		ret = rows->scan(rows->state, true, add_row, &pass, err);
	if (!ret && pass.out_of_memory)
		ret = rs_out_of_memory(err);
	else if (!ret)
		conclude(&pass, rows->counter_names, signs);
	for (size_t i = 0; i < count; i++)
		rs_onset_test_destroy(pass.counters[i].test);
	free(signs);
	return ret;
}
