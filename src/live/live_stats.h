/* Running figures for the live view. They are provisional: the report looks at the whole run. */
#pragma once

#include "analysis/fall_finder.h"
#include "record/recorder.h"

enum { RS_LIVE_STATS_FIRST_ROWS = 16 };

struct rs_live_stats {
	bool watching; /* Someone else's traffic: its rate drops are no dips, and CNPs go both ways.
			*/
	uint64_t dips;
	bool counts_cnps;
	uint64_t cnps;
	struct rs_fall_finder finder;

	struct rs_level_sample *sample;
	uint64_t rows, next_estimate;
	struct rs_row first_rows[RS_LIVE_STATS_FIRST_ROWS]; /* Held until there is a level. */
	size_t cnp_cells[RS_DIRECTIONS];		    /* SIZE_MAX for none. */
};

/* False when memory runs out. */
bool rs_live_stats_init(struct rs_live_stats *stats);
void rs_live_stats_release(struct rs_live_stats *stats);
void rs_live_stats_add(struct rs_live_stats *stats, const struct rs_recorded_row *row);
