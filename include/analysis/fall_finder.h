/* Cuts a stream of rows into falls below a level. The report and the live view both use it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/baseline.h"
#include "analysis/rows.h"

struct rs_fall {
	double start_s, end_s; /* Whole rows. */
	double onset_s;	       /* Within the first row, judged by how far that row fell. */
	double lowest_gbps;
	double measured_s, gbit; /* What was measured, and carried, from start to end. */
	bool cut_at_start;	 /* The level was never seen before it. */
	bool cut_at_end;
};

/* Whether @piece is part of @whole: on a slow ramp, noise crosses the threshold many times. */
bool rs_is_fragment_of(const struct rs_level *level, const struct rs_fall *piece,
		       const struct rs_fall *whole);

/* Excursions are counted in bands of depth, each this much deeper than the one before. */
#define RS_BAND_RATIO 1.3
/* Band 0, the near misses, runs from this share of the level's threshold up to it. */
#define RS_NEAR_MISS 0.6
/* Normal noise goes this many standard deviations up once in 1,500 rows. */
#define RS_FAR_SIGMAS 3.2
enum { RS_BANDS = 24 };

struct rs_excursions {
	uint64_t rows;
	uint64_t down[RS_BANDS], up[RS_BANDS];
	uint64_t far_up;     /* Beyond RS_FAR_SIGMAS. */
	double highest_gbps; /* Above the level. */
};

/* Set the first three fields and zero the rest. The level may be changed between rows. */
struct rs_fall_finder {
	struct rs_level level;
	void (*found)(void *context, const struct rs_fall *fall);
	void *context;

	struct rs_excursions excursions;
	double level_s, level_gbit; /* Rows at the level, outside falls. */

	/* The rest is private. */
	struct rs_fall run;	/* The rows that have been below the level without a break. */
	struct rs_fall lead;	/* Its last rows, if beyond half the threshold. */
	struct rs_fall pending; /* A finished fall that later rows may still extend. */
	struct rs_fall gap;	/* The rows since the pending fall. */
	double first_row_gbps, first_row_s;
	double recovered_gbps, peak_gbps;
	struct rs_fall core; /* The run, up to its last row beyond the threshold. */
	unsigned rows_in_lead, rows_since_deep;
	bool seen_level, run_is_deep;
};

void rs_fall_finder_add(struct rs_fall_finder *finder, const struct rs_row *row);
void rs_fall_finder_finish(struct rs_fall_finder *finder);
