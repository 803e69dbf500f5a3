/*
 * Dips that are too shallow or too frequent to count look like noise. But a counter that makes them
 * goes up from one reading to the next just when the rate goes down. Only such steps are compared,
 * so that slow trends cannot correlate by chance; and they are counted, not summed, so that one
 * outlier proves nothing.
 */
#include <stdlib.h>

#include "analysis.h"
#include "analysis/stats.h"

#define MAX_P_VALUE 0.001
/* Steps down are counted in bands, each twice as deep as the one before, from this share on. */
#define MIN_STEP 1e-4
enum { BANDS = 14 };
/* A CNP slows mostly what follows it, and a counter may be read late. */
enum lag { SAME_READING, COUNTER_FIRST, RATE_FIRST, LAGS };

struct counter {
	size_t index;
	double from_s, from_gbit;
	uint64_t from_excluded_rows;
	double per_s, gbps, rise_step, rate_step; /* Of the last reading; NAN if it was left out. */
	double readings, per_s_sum;
	struct step_counts {
		uint64_t all[BANDS], after_rise[BANDS];
		double products, rise_squares, rate_squares;
	} by_lag[LAGS];
};

struct pass {
	const struct rs_analysis *analysis;
	size_t next_dip, count;
	double gbit;
	uint64_t excluded_rows;
	struct counter counters[];
};

static void add_pair(struct step_counts *step_counts, double rise_step, double rate_step)
{
	int band = 0;

	if (isnan(rise_step + rate_step))
		return;
	if (rate_step < -MIN_STEP)
		band = 1 + ilogb(-rate_step / MIN_STEP);
	if (band < 0 || band >= BANDS)
		band = BANDS - 1;
	step_counts->all[band]++;
	step_counts->after_rise[band] += rise_step > 0;
	step_counts->products += rise_step * rate_step;
	step_counts->rise_squares += rise_step * rise_step;
	step_counts->rate_squares += rate_step * rate_step;
}

static void add_reading(const struct pass *pass, struct counter *counter, const struct rs_row *row)
{
	double seconds = counter->from_excluded_rows == pass->excluded_rows
				 ? row->end_s - counter->from_s
				 : NAN;
	double per_s = row->rises[counter->index] / seconds;
	double gbps = (pass->gbit - counter->from_gbit) / seconds;
	double rate_step = (gbps - counter->gbps) / pass->analysis->findings->baseline_gbps;
	/* The margin keeps rounding in the times from making a step. */
	double rise_step = fabs(per_s - counter->per_s) < 1e-3 * per_s ? 0 : per_s - counter->per_s;

	add_pair(&counter->by_lag[SAME_READING], rise_step, rate_step);
	add_pair(&counter->by_lag[COUNTER_FIRST], counter->rise_step, rate_step);
	add_pair(&counter->by_lag[RATE_FIRST], rise_step, counter->rate_step);
	if (!isnan(per_s)) {
		counter->readings++;
		counter->per_s_sum += per_s;
	}
	counter->from_s = row->end_s;
	counter->from_gbit = pass->gbit;
	counter->from_excluded_rows = pass->excluded_rows;
	counter->per_s = per_s;
	counter->gbps = gbps;
	counter->rise_step = rise_step;
	counter->rate_step = rate_step;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct rs_analysis *analysis = pass->analysis;
	const struct rs_findings *findings = analysis->findings;
	double seconds = row->end_s - row->start_s;
	double from_s = row->start_s - seconds, to_s = row->end_s + seconds;
	/* Our own gaps lower the rate, and delay the readings too. */
	bool stalled =
		analysis->conditions->posted_bytes > 0 &&
		row->stall_us * findings->baseline_gbps * 125 > analysis->conditions->posted_bytes;

	if (isnan(row->gbps) || stalled ||
	    rs_dip_touching(findings, &pass->next_dip, from_s, to_s) ||
	    rs_touches_lasting(analysis, from_s, to_s))
		pass->excluded_rows++;
	else
		pass->gbit += row->gbps * seconds;
	for (size_t i = 0; i < pass->count; i++)
		if (row->rises[pass->counters[i].index] >= 0)
			add_reading(pass, &pass->counters[i], row);
}

/* The null hypothesis: the rate's steps down are independent of the counter's steps up. */
static double log_p_value_of(const struct step_counts *step_counts)
{
	uint64_t steps = 0, rises = 0, deep = 0, deep_after_rise = 0;
	double min = 0, tries = 0;

	for (size_t band = 0; band < BANDS; band++) {
		steps += step_counts->all[band];
		rises += step_counts->after_rise[band];
	}
	for (size_t band = BANDS - 1; band > 0; band--) {
		if (!step_counts->all[band])
			continue;
		deep += step_counts->all[band];
		deep_after_rise += step_counts->after_rise[band];
		tries++;
		min = fmin(min, rs_log_binomial_tail(rises, deep_after_rise,
						     (double)deep / (double)steps));
	}
	/* Many bands mean noise, in which the steps are not quite independent. */
	return min + log(fmax(tries * tries, 1) * LAGS);
}

static void conclude(const struct counter *counter, struct rs_findings *findings)
{
	struct rs_evidence *evidence = &findings->evidence[counter->index];
	/* A counter of traffic also correlates negatively one reading later, but less. */
	double with_traffic = fmax(0, counter->by_lag[SAME_READING].products);

	for (const struct step_counts *step_counts = counter->by_lag;
	     step_counts < counter->by_lag + LAGS; step_counts++) {
		double correlation = step_counts->products /
				     sqrt(step_counts->rise_squares * step_counts->rate_squares);

		if (!(correlation < evidence->correlation) ||
		    -step_counts->products < with_traffic ||
		    log_p_value_of(step_counts) > log(MAX_P_VALUE))
			continue;
		evidence->correlation = correlation;
		evidence->cost_gbps = findings->baseline_gbps *
				      fmin(1, -step_counts->products / step_counts->rise_squares *
						      counter->per_s_sum / counter->readings);
	}
}

int rs_correlate_counters(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	size_t count = analysis->rows->counter_count;
	struct pass *pass;
	int ret = 0;

	/* A watched job's counters come and go with its bursts. */
	if (analysis->job_idles || findings->baseline_gbps <= 0)
		return 0;
	pass = calloc(1, sizeof(*pass) + count * sizeof(pass->counters[0]));
	if (!pass)
		return rs_out_of_memory(err);
	pass->analysis = analysis;
	for (size_t i = 0; i < count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];

		if (evidence->cause != RS_CAUSE_UNEXPLAINED &&
		    evidence->total > (evidence->correlated ? evidence->total_at_dips : 0))
			pass->counters[pass->count++] =
				(struct counter){ i,	       .from_s = NAN,	 .per_s = NAN,
						  .gbps = NAN, .rise_step = NAN, .rate_step = NAN };
	}
	if (pass->count)
		ret = rs_scan(analysis, true, add_row, pass, err);
	for (size_t i = 0; i < pass->count; i++)
		conclude(&pass->counters[i], findings);
	free(pass);
	return ret;
}
