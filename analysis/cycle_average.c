#include "analysis/cycle_average.h"

#include <math.h>

/* The view is one period, but at most this many dip lengths, so that a short dip is visible. */
#define MAX_SPAN_IN_LENGTHS 6.0
#define MIN_SPAN_IN_ROWS 12.0
/* So much more than a climb or a dip is shown at its ends. */
#define MARGIN_SHARE 0.25
/* An oscillation has no onsets to align, so over more cycles its period's error would blur it. */
#define MAX_CYCLES 32.0

static void set_view(struct rs_cycle_average *average, double before_s, double span_s)
{
	double rows = fmax(round(span_s / average->findings->row_s), 1);
	/* Whole rows, or the stretches would weigh unevenly from bin to bin. */
	double rows_per_bin = ceil(rows / RS_CYCLE_AVERAGE_BINS);

	average->bin_count = (size_t)ceil(rows / rows_per_bin);
	average->bin_s = rows_per_bin * average->findings->row_s;
	average->before_s = average->bin_s * round(before_s / average->bin_s);
	for (size_t i = 0; i < average->bin_count; i++)
		average->bins[i].lowest_gbps = average->bins[i].highest_gbps = NAN;
}

static void view_dips(struct rs_cycle_average *average)
{
	const struct rs_findings *findings = average->findings;
	double length_s = findings->median_length_s, row_s = findings->row_s;
	double gap_s, span_s, before_s;

	average->at_dips = true;
	for (size_t i = 0; i < findings->fall_count; i++)
		average->stretches += rs_is_typical(findings, rs_fall_at(findings, i));
	gap_s = fmin(findings->period.period_s,
		     (findings->end_s - findings->start_s) / (double)average->stretches);
	span_s = fmin(fmax(MAX_SPAN_IN_LENGTHS * length_s, MIN_SPAN_IN_ROWS * row_s), gap_s);
	before_s = fmax((span_s - length_s) / 3, row_s);
	if (findings->climb.even) {
		double climb_s = findings->climb.end_s - findings->climb.start_s;

		/* The climb, but not the dip before it. */
		before_s = fmax(before_s, fmin((1 + MARGIN_SHARE) * climb_s, gap_s - length_s));
		span_s = fmax(span_s, (1 + MARGIN_SHARE) * (before_s + length_s));
	}
	set_view(average, before_s, span_s);
}

void rs_cycle_average_init(struct rs_cycle_average *average, const struct rs_findings *findings,
			   size_t counter)
{
	const struct rs_finding *oscillation = rs_finding_of(findings, RS_FOUND_OSCILLATION);

	*average = (struct rs_cycle_average){ .findings = findings, .counter = counter };
	if (oscillation && oscillation->period.period_s > 0 &&
	    (!findings->dip_count || oscillation == findings->list)) {
		average->first_s = oscillation->start_s;
		average->period_s = oscillation->period.period_s;
		average->stretches = (size_t)fmin(
			fmax((oscillation->end_s - oscillation->start_s) / average->period_s - 1,
			     1),
			MAX_CYCLES);
		/* Two periods hold one whole cycle, wherever it begins. */
		set_view(average, 0, 2 * average->period_s);
	} else if (findings->dip_count) {
		view_dips(average);
	}
}

void rs_cycle_average_init_climb(struct rs_cycle_average *average,
				 const struct rs_findings *findings)
{
	double length_s = findings->climb.end_s - findings->climb.start_s;

	*average = (struct rs_cycle_average){ .findings = findings,
					      .counter = SIZE_MAX,
					      .stretches = 1,
					      .first_s = findings->climb.start_s };
	set_view(average, MARGIN_SHARE * length_s, (1 + 3 * MARGIN_SHARE) * length_s);
}

static void add_to_stretch(struct rs_cycle_average *average, const struct rs_row *row,
			   double origin_s)
{
	double position = ((row->start_s + row->end_s) / 2 - origin_s) / average->bin_s;
	struct rs_cycle_average_bin *bin;

	if (position < 0 || position >= (double)average->bin_count)
		return;
	bin = &average->bins[(size_t)position];
	if (average->counter != SIZE_MAX && !isnan(row->rises[average->counter]))
		bin->rise += row->rises[average->counter];
	if (row->rtt_us > 0) {
		bin->rtt_sum_us += row->rtt_us;
		bin->highest_rtt_us = fmax(bin->highest_rtt_us, row->rtt_us);
		bin->rtts++;
	}
	if (isnan(row->gbps))
		return;
	bin->seconds += row->end_s - row->start_s;
	bin->gbit += row->gbps * (row->end_s - row->start_s);
	bin->lowest_gbps = fmin(bin->lowest_gbps, row->gbps);
	bin->highest_gbps = fmax(bin->highest_gbps, row->gbps);
}

void rs_cycle_average_add(struct rs_cycle_average *average, const struct rs_row *row)
{
	const struct rs_findings *findings = average->findings;
	size_t count = average->at_dips ? findings->fall_count : average->stretches;

	for (size_t i = average->first_open; i < count; i++) {
		double onset_s = average->at_dips
					 ? rs_fall_at(findings, i)->onset_s
					 : average->first_s + (double)i * average->period_s;
		double origin_s = onset_s - average->before_s;

		if (origin_s > row->end_s)
			break;
		if (origin_s + average->bin_s * (double)average->bin_count < row->start_s)
			average->first_open = i + 1;
		else if (!average->at_dips || rs_is_typical(findings, rs_fall_at(findings, i)))
			add_to_stretch(average, row, origin_s);
	}
}

double rs_cycle_average_rtt_us(const struct rs_cycle_average_bin *bin)
{
	if (bin->rtts > 2)
		return (bin->rtt_sum_us - bin->highest_rtt_us) / (bin->rtts - 1);
	return bin->rtts > 0 ? bin->rtt_sum_us / bin->rtts : NAN;
}
