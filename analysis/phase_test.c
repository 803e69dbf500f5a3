/*
 * Cycles of a few rows leave no room for windows about their onsets. A counter is evidence for them
 * if it keeps the same phase against the rate, whatever that phase is. The two are compared every
 * few cycles, so the period may drift.
 */
#include <complex.h>
#include <stdlib.h>

#include "analysis.h"

#define MAX_P_VALUE 0.0005
#define CYCLES_PER_TRIAL 2.0
/* From this many rows a cycle on, dips that were cut apart are tested by their onsets. */
#define MAX_ROWS_OF_DIPS 16.0
/* A counter that rises far less often may be cached, and in phase only by its refresh period. */
#define MIN_RISES_PER_CYCLE 0.7

/* The Fourier component of a series at the cycle's frequency. */
struct wave {
	double complex products, phasors;
	double sum, count;
};

struct pass {
	const struct rs_analysis *analysis;
	double trial_end_s;
	struct wave rate;
	struct counter {
		struct wave wave;
		double complex agreement;
		double read_s, trials, rises;
	} counters[RS_MAX_COUNTERS];
};

static void add_value(struct wave *wave, double value, double complex phasor)
{
	wave->products += value * phasor;
	wave->phasors += phasor;
	wave->sum += value;
	wave->count++;
}

/* Of length 1, or 0 if the values were all alike. Empties @wave. */
static double complex take_phase(struct wave *wave)
{
	double complex part = wave->products - wave->sum / wave->count * wave->phasors;
	bool varies = cabs(part) > 1e-4 * wave->sum;

	*wave = (struct wave){ 0 };
	return varies ? part / cabs(part) : 0;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct rs_analysis *analysis = pass->analysis;
	const struct rs_oscillation *oscillation = &analysis->oscillation;
	bool ends_trial = row->end_s >= pass->trial_end_s;
	double complex phasor, rate_phase;

	if (row->end_s <= oscillation->start_s || row->start_s >= oscillation->end_s ||
	    isnan(row->gbps))
		return;
	phasor = cexp(2 * M_PI * I * (row->end_s - oscillation->start_s) / oscillation->cycle_s);
	add_value(&pass->rate, row->gbps, phasor);
	rate_phase = ends_trial ? take_phase(&pass->rate) : 0;
	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		struct counter *counter = &pass->counters[i];
		double complex agreement;

		if (analysis->rises[i] && row->rises[i] >= 0) {
			add_value(&counter->wave,
				  row->rises[i] /
					  (row->end_s - fmin(counter->read_s, row->start_s)),
				  phasor);
			counter->rises += row->rises[i] > 0;
			counter->read_s = row->end_s;
		}
		if (!ends_trial || counter->wave.count == 0)
			continue;
		agreement = take_phase(&counter->wave) * conj(rate_phase);
		counter->agreement += agreement;
		counter->trials += cabs(agreement);
	}
	if (ends_trial)
		pass->trial_end_s = row->end_s + CYCLES_PER_TRIAL * oscillation->cycle_s;
}

static void conclude(const struct counter *counter, const struct rs_analysis *analysis,
		     struct rs_evidence *evidence)
{
	const struct rs_oscillation *oscillation = &analysis->oscillation;
	struct rs_findings *findings = analysis->findings;
	/* Rayleigh's test. */
	double p_value = exp(-pow(cabs(counter->agreement), 2) / counter->trials);

	if (!(p_value < MAX_P_VALUE) || cabs(counter->agreement) < counter->trials / 2 ||
	    evidence->cause == RS_CAUSE_UNEXPLAINED ||
	    counter->rises * oscillation->cycle_s <
		    MIN_RISES_PER_CYCLE * (oscillation->end_s - oscillation->start_s))
		return;
	evidence->in_phase = true;
	for (size_t i = 0;
	     oscillation->depth == 0 && !evidence->correlated && i < findings->fall_count; i++) {
		struct rs_dip *dip = rs_fall_at(findings, i);

		if (!dip->lasting && dip->onset_s >= oscillation->start_s &&
		    dip->onset_s < oscillation->end_s && evidence->cause < dip->cause &&
		    dip->cause != RS_CAUSE_HOST_STALL)
			dip->cause = evidence->cause;
	}
}

int rs_attribute_to_phase(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_oscillation *oscillation = &analysis->oscillation;
	struct pass *pass;
	int ret;

	if (oscillation->cycle_s == 0 ||
	    (oscillation->depth == 0 &&
	     oscillation->cycle_s > MAX_ROWS_OF_DIPS * analysis->findings->row_s))
		return 0;
	pass = calloc(1, sizeof(*pass));
	if (!pass)
		return rs_out_of_memory(err);
	pass->analysis = analysis;
	pass->trial_end_s = oscillation->start_s + CYCLES_PER_TRIAL * oscillation->cycle_s;
	ret = rs_scan(analysis, true, add_row, pass, err);
	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		conclude(&pass->counters[i], analysis, &analysis->findings->evidence[i]);
	free(pass);
	return ret;
}
