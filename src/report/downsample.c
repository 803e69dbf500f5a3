#include "report/downsample.h"

#include <math.h>
#include <stdlib.h>

#include "report/long_run.h"

#define CNP_BINS_PER_DOUBLING 8
/* However long the dips are, the series is cut into at least this many windows. */
#define MIN_WINDOWS 8
#define SHORT_CLIMB_SHARE 0.05

enum { COUNTER_RANKS = 4, DENSE_SLICES = 240 };

/* Lower is plotted first: 0 is evidence for the main cause that is also related to the rate. */
static unsigned rank_of(const struct rs_findings *findings, const struct rs_evidence *evidence)
{
	enum rs_cause cause = findings->cause == RS_CAUSE_CLOCK_MISMATCH
				      ? findings->climb.switch_response
				      : findings->cause;

	return (evidence->use == RS_USED && evidence->cause == cause ? 0U : 2U) +
	       !rs_affects_rate(evidence);
}

static void choose_plotted(struct rs_downsampled *downsampled, const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);

	for (unsigned rank = 0; rank < COUNTER_RANKS; rank++) {
		for (size_t i = 0; i < rows->counter_count; i++) {
			const struct rs_evidence *evidence = &report->findings.evidence[i];

			if (evidence->total > 0 && evidence->use != RS_OTHER_DIRECTION &&
			    rs_has_cause(rows->counter_names[i]) &&
			    rank_of(&report->findings, evidence) == rank &&
			    downsampled->plotted_count < RS_MAX_PLOTTED)
				downsampled->plotted[downsampled->plotted_count++] = i;
		}
	}
}

static void choose_cnps(struct rs_cnp_windows *cnps, const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	const struct rs_findings *findings = &report->findings;
	double dip_s = findings->dip_count ? findings->median_length_s : 0;
	/* Prefer any CNP counter that rose to one that did not. */
	const unsigned unchanged_rank = 100;
	unsigned best_rank = 0;

	cnps->counter = SIZE_MAX;
	cnps->value_s = -INFINITY;
	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];
		unsigned rank = rs_cnp_rank(rows->counter_names[i]);

		if (!rank || !evidence->readings || evidence->use == RS_OTHER_DIRECTION)
			continue;
		if (evidence->total == 0)
			rank += unchanged_rank;
		if (!best_rank || rank < best_rank) {
			best_rank = rank;
			cnps->counter = i;
			cnps->pace_s = evidence->pace_s;
		}
	}
	dip_s = fmin(dip_s, (findings->end_s - findings->start_s) / MIN_WINDOWS);
	/* Two rows at least, because a CNP late in a row slows mostly the next one. */
	cnps->length_s =
		cnps->pace_s * fmax(1, round(fmax(dip_s, 2 * findings->row_s) / cnps->pace_s));
}

static void close_window(struct rs_cnp_windows *cnps)
{
	double count = cnps->open.cnps, gbps = cnps->open.gbit / cnps->open.seconds;
	double position = count > 0 ? 1 + CNP_BINS_PER_DOUBLING * log2(fmax(count, 1)) : 0;
	struct rs_cnp_bin *bin = &cnps->bins[(size_t)fmin(position, RS_CNP_BINS - 1)];

	bin->lowest_gbps = bin->windows > 0 ? fmin(bin->lowest_gbps, gbps) : gbps;
	bin->highest_gbps = fmax(bin->highest_gbps, gbps);
	bin->windows++;
	bin->cnps += count;
	bin->gbps += gbps;
	cnps->open = (struct rs_cnp_window){ 0 };
}

static void add_to_window(struct rs_cnp_windows *cnps, const struct rs_row *row)
{
	double rise = row->rises[cnps->counter];
	/* A cached counter has zeros between its real readings. */
	bool read = rise > 0 || (rise == 0 && row->end_s - cnps->value_s > cnps->pace_s / 2);

	if (!isnan(rise))
		cnps->value_s = row->end_s;
	if (!isnan(row->gbps)) {
		cnps->unread.seconds += row->end_s - row->start_s;
		cnps->unread.gbit += row->gbps * (row->end_s - row->start_s);
	}
	if (!read)
		return;
	/* The first CNP begins a new window, which then holds the whole of its dip. */
	if (rise > 0 && cnps->open.cnps == 0)
		cnps->open = (struct rs_cnp_window){ 0 };
	cnps->open.seconds += cnps->unread.seconds;
	cnps->open.gbit += cnps->unread.gbit;
	cnps->open.cnps += rise;
	cnps->unread = (struct rs_cnp_window){ 0 };
	if (cnps->open.seconds > cnps->length_s - cnps->pace_s / 2)
		close_window(cnps);
}

static void choose_averages(struct rs_downsampled *downsampled, const struct rs_findings *findings)
{
	const struct rs_climb *climb = &findings->climb;
	struct rs_cycle_average *average = &downsampled->average;

	rs_cycle_average_init(average, findings,
			      downsampled->plotted_count ? downsampled->plotted[0] : SIZE_MAX);
	/* A slow counter would seem to rise long after the onset. */
	if (average->counter != SIZE_MAX &&
	    findings->evidence[average->counter].pace_s > 2 * average->bin_s)
		average->counter = SIZE_MAX;
	if (climb->even && climb->end_s - climb->start_s <
				   SHORT_CLIMB_SHARE * (findings->end_s - findings->start_s))
		rs_cycle_average_init_climb(&downsampled->climb, findings);
}

static void add_row(void *context, const struct rs_row *row)
{
	struct rs_downsampled *downsampled = context;
	double middle_s = (row->start_s + row->end_s) / 2;
	double position = (middle_s - downsampled->start_s) / downsampled->slice_s;
	struct rs_plot_slice *slice = &downsampled->slices[(size_t)fmin(
		fmax(position, 0), (double)downsampled->slice_count - 1)];

	slice->has_rows = true;
	for (size_t i = 0; i < downsampled->plotted_count; i++)
		if (!isnan(row->rises[downsampled->plotted[i]]))
			slice->rises[i] += row->rises[downsampled->plotted[i]];
	if (row->rtt_us > 0) {
		slice->lowest_rtt_us = fmin(slice->lowest_rtt_us, row->rtt_us);
		slice->highest_rtt_us = fmax(slice->highest_rtt_us, row->rtt_us);
		slice->rtt_sum_us += row->rtt_us;
		slice->rtts++;
	}
	slice->reverse_gbps[0] = fmin(slice->reverse_gbps[0], row->reverse_gbps);
	slice->reverse_gbps[1] = fmax(slice->reverse_gbps[1], row->reverse_gbps);
	rs_cycle_average_add(&downsampled->average, row);
	rs_cycle_average_add(&downsampled->climb, row);
	if (downsampled->cnps.counter != SIZE_MAX)
		add_to_window(&downsampled->cnps, row);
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
}

struct rs_downsampled *rs_downsampled_create(const struct rs_report *report, struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	double rows_in_span =
		fmax(1, round((findings->end_s - findings->start_s) / findings->row_s));
	/* With more dips their marks would touch; with more rows even noise makes a band. */
	bool dense = rs_is_long(findings) && (findings->dip_count > DENSE_SLICES ||
					      rows_in_span > 20 * RS_DOWNSAMPLED_SLICES);
	/* Whole rows, or aliasing would give a steady counter a periodic pattern. */
	double rows_per_slice = ceil(rows_in_span / (dense ? DENSE_SLICES : RS_DOWNSAMPLED_SLICES));
	struct rs_downsampled *downsampled = calloc(1, sizeof(*downsampled));

	if (!downsampled) {
		rs_out_of_memory(err);
		return NULL;
	}
	downsampled->dense = dense;
	downsampled->start_s = findings->start_s;
	downsampled->slice_s =
		(findings->end_s - findings->start_s) / rows_in_span * rows_per_slice;
	downsampled->slice_count =
		(size_t)fmin(ceil(rows_in_span / rows_per_slice), RS_DOWNSAMPLED_SLICES);
	for (size_t i = 0; i < downsampled->slice_count; i++)
		downsampled->slices[i] = (struct rs_plot_slice){ .lowest_gbps = NAN,
								 .highest_gbps = NAN,
								 .reverse_gbps = { NAN, NAN },
								 .lowest_rtt_us = NAN,
								 .highest_rtt_us = NAN };
	choose_plotted(downsampled, report);
	choose_cnps(&downsampled->cnps, report);
	choose_averages(downsampled, findings);
	if (rows->scan(rows->state, true, add_row, downsampled, err)) {
		free(downsampled);
		return NULL;
	}
	return downsampled;
}
