#include "analysis/fold.h"

#include <math.h>

/* The view is one period, but no more than this many dip lengths, or a short dip is a sliver. */
#define MAX_SPAN_IN_LENGTHS 6.0
#define MIN_SPAN_IN_ROWS 12.0

void rs_fold_init(struct rs_fold *fold, const struct rs_findings *findings, size_t counter)
{
	double span_s = fmax(MAX_SPAN_IN_LENGTHS * findings->median_length_s,
			     MIN_SPAN_IN_ROWS * findings->row_s);

	*fold = (struct rs_fold){ .findings = findings, .counter = counter };
	for (size_t i = 0; i < findings->fall_count; i++)
		fold->dips += rs_is_typical(findings, &findings->falls[i]);
	if (!fold->dips)
		return;
	span_s = fmin(span_s, findings->period.period_s);
	/* Bins narrower than a row would draw detail that was never measured. */
	fold->bin_count = (size_t)fmin(fmax(round(span_s / findings->row_s), 1), RS_FOLD_BINS);
	fold->bin_s = span_s / (double)fold->bin_count;
	fold->before_s = fold->bin_s *
			 fmax(1, round((span_s - findings->median_length_s) / 3 / fold->bin_s));
	for (size_t i = 0; i < fold->bin_count; i++)
		fold->bins[i].lowest_gbps = fold->bins[i].highest_gbps = NAN;
}

static void add_to_dip(struct rs_fold *fold, const struct rs_row *row, double origin_s)
{
	double position = ((row->start_s + row->end_s) / 2 - origin_s) / fold->bin_s;
	struct rs_fold_bin *bin;

	if (position < 0 || position >= (double)fold->bin_count)
		return;
	bin = &fold->bins[(size_t)position];
	if (fold->counter != SIZE_MAX && !isnan(row->rises[fold->counter]))
		bin->rise += row->rises[fold->counter];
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

	for (size_t i = fold->first_open; fold->dips && i < findings->fall_count; i++) {
		double origin_s = findings->falls[i].onset_s - fold->before_s;

		if (origin_s > row->end_s)
			break;
		if (origin_s + fold->bin_s * (double)fold->bin_count < row->start_s)
			fold->first_open = i + 1;
		else if (rs_is_typical(findings, &findings->falls[i]))
			add_to_dip(fold, row, origin_s);
	}
}
