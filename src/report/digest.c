#include "digest.h"

#include <math.h>
#include <stdlib.h>

static void choose_counters(struct rs_digest *digest, const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	/* A CNP counter that stood still gives way to any that moved. */
	const unsigned still_rank = 100;
	unsigned best_rank = 0;

	digest->cnp_counter = SIZE_MAX;
	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &report->findings.evidence[i];
		unsigned rank = evidence->readings ? rs_cnp_rank(rows->counter_names[i]) : 0;

		if (evidence->total > 0 && digest->plotted_count < RS_MAX_PLOTTED &&
		    rs_has_cause(rows->counter_names[i]))
			digest->plotted[digest->plotted_count++] = i;
		if (rank && evidence->total == 0)
			rank += still_rank;
		if (rank && (!best_rank || rank < best_rank)) {
			best_rank = rank;
			digest->cnp_counter = i;
			digest->many_cnps = 2 * evidence->total / (double)evidence->readings;
		}
	}
}

static void add_to_scatter(struct rs_digest *digest, double cnps, double gbps)
{
	struct rs_scatter *scatter = &digest->scatter[cnps > digest->many_cnps];
	size_t slot = rs_reservoir_slot(&digest->random, scatter->seen++, RS_SCATTER_ROOM);

	if (slot < RS_SCATTER_ROOM) {
		scatter->points[slot].cnps = cnps;
		scatter->points[slot].gbps = gbps;
	}
}

static void add_row(void *context, const struct rs_row *row)
{
	struct rs_digest *digest = context;
	double middle_s = (row->start_s + row->end_s) / 2;
	double position = (middle_s - digest->start_s) / digest->slice_s;
	struct rs_slice *slice =
		&digest->slices[(size_t)fmin(fmax(position, 0), (double)digest->slice_count - 1)];

	slice->has_rows = true;
	for (size_t i = 0; i < digest->plotted_count; i++)
		if (!isnan(row->rises[digest->plotted[i]]))
			slice->rises[i] += row->rises[digest->plotted[i]];
	if (row->rtt_us > 0) {
		slice->lowest_rtt_us = fmin(slice->lowest_rtt_us, row->rtt_us);
		slice->highest_rtt_us = fmax(slice->highest_rtt_us, row->rtt_us);
		slice->rtt_sum_us += row->rtt_us;
		slice->rtts++;
	}
	slice->reverse_gbps[0] = fmin(slice->reverse_gbps[0], row->reverse_gbps);
	slice->reverse_gbps[1] = fmax(slice->reverse_gbps[1], row->reverse_gbps);
	rs_fold_add(&digest->fold, row);
	if (isnan(row->gbps))
		return;
	slice->seconds += row->end_s - row->start_s;
	slice->gbit += row->gbps * (row->end_s - row->start_s);
	if (!(row->gbps >= slice->lowest_gbps)) {
		slice->lowest_gbps = row->gbps;
		slice->lowest_s = middle_s;
	}
	if (!(row->gbps <= slice->highest_gbps)) {
		slice->highest_gbps = row->gbps;
		slice->highest_s = middle_s;
	}
	/* A CNP late in a row slows mostly the next one. */
	if (!isnan(digest->last_cnps))
		add_to_scatter(digest, digest->last_cnps, fmin(digest->last_gbps, row->gbps));
	digest->last_cnps = digest->cnp_counter == SIZE_MAX ? NAN : row->rises[digest->cnp_counter];
	digest->last_gbps = row->gbps;
}

struct rs_digest *rs_digest_create(const struct rs_report *report, struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	double rows_in_span =
		fmax(1, round((findings->end_s - findings->start_s) / findings->row_s));
	/* Whole rows, or a steady counter would draw a beat of its own. */
	double rows_per_slice = ceil(rows_in_span / RS_DIGEST_SLICES);
	struct rs_digest *digest = calloc(1, sizeof(*digest));

	if (!digest) {
		rs_out_of_memory(err);
		return NULL;
	}
	digest->start_s = findings->start_s;
	digest->last_cnps = NAN;
	digest->slice_s = (findings->end_s - findings->start_s) / rows_in_span * rows_per_slice;
	digest->slice_count = (size_t)fmin(ceil(rows_in_span / rows_per_slice), RS_DIGEST_SLICES);
	for (size_t i = 0; i < digest->slice_count; i++)
		digest->slices[i] = (struct rs_slice){ .lowest_gbps = NAN,
						       .highest_gbps = NAN,
						       .reverse_gbps = { NAN, NAN },
						       .lowest_rtt_us = NAN,
						       .highest_rtt_us = NAN };
	choose_counters(digest, report);
	rs_fold_init(&digest->fold, findings, digest->cnp_counter);
	if (rows->scan(rows->state, true, add_row, digest, err)) {
		free(digest);
		return NULL;
	}
	return digest;
}
