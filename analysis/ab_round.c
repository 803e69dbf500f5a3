#include "analysis/ab_round.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/stats.h"
#include "analysis/welch.h"
#include "base/random.h"

#define CLIMB_ERRORS 4.0
#define MIN_CLIMB_US 0.3
#define MIN_CLIMB_SHARE 0.05

/*
 * The climb is a line through the medians of some blocks of time. Medians resist outliers, and the
 * blocks' residuals give an error that is valid even if the rows are autocorrelated.
 */
enum { BLOCKS = 24, MIN_BLOCKS = 8, BLOCK_CAPACITY = 8192 };

struct block {
	uint64_t seen;
	struct rs_running_stats times; /* As shares of the round. */
	double rtts_us[BLOCK_CAPACITY];
};

struct pass {
	struct rs_round *round;
	double start_s;
	struct rs_random random;
	double values[BLOCKS * BLOCK_CAPACITY]; /* The round trips of all blocks. */
	struct block blocks[BLOCKS];
};

static size_t part_at(double share, size_t parts)
{
	return (size_t)fmin(fmax(share * (double)parts, 0), (double)parts - 1);
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	struct rs_round *round = pass->round;
	double from = (row->start_s - pass->start_s) / round->seconds;
	double to = (row->end_s - pass->start_s) / round->seconds, epsilon = (to - from) / 1000;
	struct block *block = &pass->blocks[part_at((from + to) / 2, BLOCKS)];

	if (row->rtt_us > 0) {
		rs_reservoir_add(&pass->random, block->rtts_us, BLOCK_CAPACITY, &block->seen,
				 row->rtt_us);
		rs_running_stats_add(&block->times, (from + to) / 2);
	}
	if (isnan(row->gbps))
		return;
	for (size_t i = part_at(from + epsilon, RS_TRACE_SLICES);
	     i <= part_at(to - epsilon, RS_TRACE_SLICES); i++) {
		round->lowest_gbps[i] = fmin(round->lowest_gbps[i], row->gbps);
		round->highest_gbps[i] = fmax(round->highest_gbps[i], row->gbps);
	}
}

static void describe_round_trips(struct pass *pass, struct rs_round *round)
{
	struct rs_running_stats times = { 0 }, medians = { 0 };
	double products = 0, scatter;
	size_t count = 0;

	for (struct block *block = pass->blocks; block < pass->blocks + BLOCKS; block++) {
		size_t held = rs_reservoir_count(block->seen, BLOCK_CAPACITY);
		double median_us = rs_median(block->rtts_us, held);
		double step = block->times.mean - times.mean;

		if (!held)
			continue;
		memcpy(pass->values + count, block->rtts_us, held * sizeof(double));
		count += held;
		rs_running_stats_add(&times, block->times.mean);
		rs_running_stats_add(&medians, median_us);
		products += step * (median_us - medians.mean);
	}
	round->rtt_us = rs_median(pass->values, count);
	round->rtt_p99_us = rs_quantile(pass->values, count, 0.99);
	if (times.count < MIN_BLOCKS)
		return;
	round->climb_us = products / times.squares;
	scatter = fmax(0, medians.squares - round->climb_us * products);
	round->climb_error_us = sqrt(scatter / (double)(times.count - 2) / times.squares);
}

static void describe_findings(const struct rs_findings *findings, struct rs_round *round)
{
	double lost_bytes = 0;

	for (size_t i = 0; i < findings->count; i++) {
		const struct rs_finding *finding = &findings->list[i];
		bool level = finding->kind == RS_FOUND_LEVEL_CHANGE;

		/* A constant shortfall counts only if the fabric is known to cause it. */
		if (finding->cause == RS_CAUSE_HOST_STALL ||
		    (level && !finding->falls && finding->cause > RS_CAUSE_HOST_STALL))
			continue;
		round->lasting |= level;
		round->unsteady |= finding->kind == RS_FOUND_OSCILLATION;
		round->fabric_dips += level ? 0 : finding->falls;
		lost_bytes += finding->lost_bytes;
	}
	round->lost_share = lost_bytes / (findings->total_bytes + lost_bytes);
}

int rs_round_of(const struct rs_rows *rows, const struct rs_findings *findings,
		struct rs_round *round, struct rs_error *err)
{
	struct pass *pass = calloc(1, sizeof(*pass));
	int ret;

	if (!pass)
		return rs_out_of_memory(err);
	*round = (struct rs_round){
		.seconds = findings->end_s - findings->start_s,
		.mean_gbps = findings->mean_gbps,
		.p1_gbps = findings->p1_gbps,
		.p5_gbps = findings->p5_gbps,
		.dips = findings->dip_count,
		.period_s = findings->period.period_s,
		.cause = findings->cause,
	};
	round->cnps = round->pauses = round->paused_us = NAN;
	round->climb_us = round->climb_error_us = NAN;
	for (size_t i = 0; i < RS_TRACE_SLICES; i++)
		round->lowest_gbps[i] = round->highest_gbps[i] = NAN;
	describe_findings(findings, round);
	pass->round = round;
	pass->start_s = findings->start_s;
	ret = rows->scan(rows->state, false, add_row, pass, err);
	if (!ret)
		describe_round_trips(pass, round);
	free(pass);
	return ret;
}

bool rs_round_climbs(const struct rs_round *round)
{
	return round->climb_us > fmax(CLIMB_ERRORS * round->climb_error_us,
				      fmax(MIN_CLIMB_US, MIN_CLIMB_SHARE * round->rtt_us));
}
