/* The figures of the rows that need no test: low percentiles, round trip and ceiling. */
#include <stdlib.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "analysis/welch.h"
#include "base/random.h"
#include "base/units.h"

enum { RATE_CAPACITY = 32768, RTT_CAPACITY = 4096, PARTS = 8, MIN_ROWS_PER_PART = 4 };

/* A slow change of the rate is this large, and this many times the scatter within a part. */
#define MIN_TREND 0.02
#define MIN_TREND_PER_SCATTER 5.0

struct pass {
	struct rs_analysis *analysis;
	size_t next_dip;
	double seconds;
	uint64_t rates_seen, rtts_seen;
	struct rs_random random;
	struct rs_running_stats parts[PARTS]; /* Of the rates outside falls. */
	double rates_gbps[RATE_CAPACITY], rtts_us[RTT_CAPACITY];
};

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	struct rs_analysis *analysis = pass->analysis;
	struct rs_findings *findings = analysis->findings;
	double seconds = row->end_s - row->start_s, middle_s = row->start_s + seconds / 2;

	pass->seconds += seconds;
	if (row->reverse_gbps > 0)
		analysis->reverse_bytes += rs_bytes_from_gbit(row->reverse_gbps * seconds);
	if (row->gbps < findings->min_gbps)
		findings->min_gbps = row->gbps;
	if (!isnan(row->gbps))
		rs_reservoir_add(&pass->random, pass->rates_gbps, RATE_CAPACITY, &pass->rates_seen,
				 row->gbps);
	if (rs_dip_touching(findings, &pass->next_dip, middle_s, middle_s) ||
	    rs_touches_lasting(analysis, middle_s, middle_s))
		return;
	if (middle_s > findings->start_s + findings->start_up_s && middle_s < findings->end_s)
		rs_running_stats_add(&pass->parts[(size_t)(PARTS * (middle_s - findings->start_s) /
							   rs_span_s(findings)) %
						  PARTS],
				     row->gbps);
	if (row->rtt_us > 0)
		rs_reservoir_add(&pass->random, pass->rtts_us, RTT_CAPACITY, &pass->rtts_seen,
				 row->rtt_us);
}

/* A rate with a slow trend has no level, and looks like wide noise. */
static double best_part_of_trend_gbps(const struct rs_running_stats parts[PARTS])
{
	double low_gbps = INFINITY, high_gbps = 0, variance = 0;

	for (size_t i = 0; i < PARTS; i++) {
		if (parts[i].count < MIN_ROWS_PER_PART)
			return NAN;
		low_gbps = fmin(low_gbps, parts[i].mean);
		high_gbps = fmax(high_gbps, parts[i].mean);
		variance += parts[i].squares / (double)parts[i].count / PARTS;
	}
	return high_gbps - low_gbps >
			       fmax(MIN_TREND * high_gbps, MIN_TREND_PER_SCATTER * sqrt(variance))
		       ? high_gbps
		       : NAN;
}

int rs_summarize_rows(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	struct pass *pass = calloc(1, sizeof(*pass));
	size_t rates;
	int ret;

	if (!pass)
		return rs_out_of_memory(err);
	pass->analysis = analysis;
	findings->min_gbps = INFINITY;
	ret = rs_scan(analysis, false, add_row, pass, err);
	rates = rs_reservoir_count(pass->rates_seen, RATE_CAPACITY);
	rs_sort(pass->rates_gbps, rates);
	findings->p1_gbps = rs_quantile(pass->rates_gbps, rates, 0.01);
	findings->p5_gbps = rs_quantile(pass->rates_gbps, rates, 0.05);
	analysis->best_part_gbps = best_part_of_trend_gbps(pass->parts);
	findings->unmeasured_share = fmax(0, 1 - rs_measured_s(findings) / pass->seconds);
	findings->rtt_us =
		rs_median(pass->rtts_us, rs_reservoir_count(pass->rtts_seen, RTT_CAPACITY));
	/* Another program sends as fast as it likes. */
	findings->ceiling = rs_ceiling_of(
		analysis->conditions->passive ? &(struct rs_conditions){ 0 } : analysis->conditions,
		findings->baseline_gbps, findings->rtt_us);
	free(pass);
	return ret;
}
