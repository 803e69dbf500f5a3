#include "analysis/cycle_average.h"

#include <math.h>

/* The view is one period, but no more than this many dip lengths, or a short dip is a sliver. */
#define MAX_SPAN_IN_LENGTHS 6.0
#define MIN_SPAN_IN_ROWS 12.0
/* So much more than a climb or a dip is shown at its ends. */
#define MARGIN_SHARE 0.25
/* No onsets keep an oscillation's cycles in step, so the error of its period would blur more. */
#define MAX_CYCLES 32.0

static void set_view(struct rs_fold *fold, double before_s, double span_s)
{
	double rows = fmax(round(span_s / fold->findings->row_s), 1);
	/* Whole rows, or the stretches would weigh unevenly from bin to bin. */
	double rows_per_bin = ceil(rows / RS_FOLD_BINS);

	fold->bin_count = (size_t)ceil(rows / rows_per_bin);
	fold->bin_s = rows_per_bin * fold->findings->row_s;
	fold->before_s = fold->bin_s * round(before_s / fold->bin_s);
	for (size_t i = 0; i < fold->bin_count; i++)
		fold->bins[i].lowest_gbps = fold->bins[i].highest_gbps = NAN;
}

static void view_dips(struct rs_fold *fold)
{
	const struct rs_findings *findings = fold->findings;
	double length_s = findings->median_length_s, row_s = findings->row_s;
	double gap_s, span_s, before_s;

	fold->at_dips = true;
	for (size_t i = 0; i < findings->fall_count; i++)
		fold->stretches += rs_is_typical(findings, &findings->falls[i]);
	gap_s = fmin(findings->period.period_s,
		     (findings->end_s - findings->start_s) / (double)fold->stretches);
	span_s = fmin(fmax(MAX_SPAN_IN_LENGTHS * length_s, MIN_SPAN_IN_ROWS * row_s), gap_s);
	before_s = fmax((span_s - length_s) / 3, row_s);
	if (findings->climb.even) {
		double climb_s = findings->climb.end_s - findings->climb.start_s;

		/* The climb, but not the dip before it. */
		before_s = fmax(before_s, fmin((1 + MARGIN_SHARE) * climb_s, gap_s - length_s));
		span_s = fmax(span_s, (1 + MARGIN_SHARE) * (before_s + length_s));
	}
	set_view(fold, before_s, span_s);
}

void rs_fold_init(struct rs_fold *fold, const struct rs_findings *findings, size_t counter)
{
	const struct rs_finding *swing = rs_finding_of(findings, RS_FOUND_OSCILLATION);

	*fold = (struct rs_fold){ .findings = findings, .counter = counter };
	if (swing && swing->period.period_s > 0 &&
	    (!findings->dip_count || swing == findings->list)) {
		fold->first_s = swing->start_s;
		fold->period_s = swing->period.period_s;
		fold->stretches = (size_t)fmin(
			fmax((swing->end_s - swing->start_s) / fold->period_s - 1, 1), MAX_CYCLES);
		/* Two periods hold one whole cycle, wherever it begins. */
		set_view(fold, 0, 2 * fold->period_s);
	} else if (findings->dip_count) {
		view_dips(fold);
	}
}

void rs_fold_init_climb(struct rs_fold *fold, const struct rs_findings *findings)
{
	double length_s = findings->climb.end_s - findings->climb.start_s;

	*fold = (struct rs_fold){ .findings = findings,
				  .counter = SIZE_MAX,
				  .stretches = 1,
				  .first_s = findings->climb.start_s };
	set_view(fold, MARGIN_SHARE * length_s, (1 + 3 * MARGIN_SHARE) * length_s);
}

static void add_to_stretch(struct rs_fold *fold, const struct rs_row *row, double origin_s)
{
	double position = ((row->start_s + row->end_s) / 2 - origin_s) / fold->bin_s;
	struct rs_fold_bin *bin;

	if (position < 0 || position >= (double)fold->bin_count)
		return;
	bin = &fold->bins[(size_t)position];
	if (fold->counter != SIZE_MAX && !isnan(row->rises[fold->counter]))
		bin->rise += row->rises[fold->counter];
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

void rs_fold_add(struct rs_fold *fold, const struct rs_row *row)
{
	const struct rs_findings *findings = fold->findings;
	size_t count = fold->at_dips ? findings->fall_count : fold->stretches;

	for (size_t i = fold->first_open; i < count; i++) {
		double onset_s = fold->at_dips ? findings->falls[i].onset_s
					       : fold->first_s + (double)i * fold->period_s;
		double origin_s = onset_s - fold->before_s;

		if (origin_s > row->end_s)
			break;
		if (origin_s + fold->bin_s * (double)fold->bin_count < row->start_s)
			fold->first_open = i + 1;
		else if (!fold->at_dips || rs_is_typical(findings, &findings->falls[i]))
			add_to_stretch(fold, row, origin_s);
	}
}

double rs_fold_rtt_us(const struct rs_fold_bin *bin)
{
	if (bin->rtts > 2)
		return (bin->rtt_sum_us - bin->highest_rtt_us) / (bin->rtts - 1);
	return bin->rtts > 0 ? bin->rtt_sum_us / bin->rtts : NAN;
}
