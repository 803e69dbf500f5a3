#include "live_stats.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/causes.h"

static void count_dip(void *context, const struct rs_fall *fall)
{
	struct rs_live_stats *stats = context;

	stats->dips += !fall->cut_at_start;
}

bool rs_live_stats_init(struct rs_live_stats *stats)
{
	*stats = (struct rs_live_stats){
		.finder = { .found = count_dip, .context = stats },
		.sample = rs_level_sample_create(),
		.next_estimate = RS_LIVE_STATS_FIRST_ROWS,
	};
	return stats->sample != NULL;
}

void rs_live_stats_release(struct rs_live_stats *stats)
{
	free(stats->sample);
}

static void choose_cnp_cells(struct rs_live_stats *stats, const struct rs_recorded_row *row)
{
	unsigned best_rank = 0;

	stats->cnp_cells[RS_SENT] = stats->cnp_cells[RS_RECEIVED] = SIZE_MAX;
	for (size_t i = 0; i < row->cell_count; i++) {
		unsigned rank = rs_cnp_rank(row->cells[i].column);

		if (stats->watching && strcmp(row->cells[i].column, "local_cnp_sent") == 0) {
			stats->cnp_cells[RS_RECEIVED] = i;
		} else if (rank && (!best_rank || rank < best_rank)) {
			best_rank = rank;
			stats->cnp_cells[RS_SENT] = i;
		}
	}
}

static void count_cnps(struct rs_live_stats *stats, const struct rs_recorded_row *row)
{
	if (!stats->rows)
		choose_cnp_cells(stats, row);
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		size_t cell = stats->cnp_cells[direction];

		if (cell != SIZE_MAX && row->cells[cell].read) {
			stats->counts_cnps = true;
			stats->cnps += row->cells[cell].rise;
		}
	}
}

void rs_live_stats_add(struct rs_live_stats *stats, const struct rs_recorded_row *row)
{
	const struct rs_row plain = { rs_seconds(row->start_ns), rs_seconds(row->end_ns),
				      .gbps = rs_row_gbps(row), .receiver_stall_us = NAN };

	count_cnps(stats, row);
	if (stats->watching) {
		stats->rows++;
		return;
	}
	if (isnan(plain.gbps))
		return;
	rs_level_sample_add(stats->sample, plain.gbps);
	if (stats->rows < RS_LIVE_STATS_FIRST_ROWS)
		stats->first_rows[stats->rows] = plain;
	else
		rs_fall_finder_add(&stats->finder, &plain);
	if (++stats->rows < stats->next_estimate)
		return;
	/* Ever more rarely: it sorts, and each new row changes the level less. */
	stats->next_estimate += stats->rows / 4;
	stats->finder.level = rs_level_estimate(stats->sample);
	for (size_t i = 0; stats->rows == RS_LIVE_STATS_FIRST_ROWS && i < RS_LIVE_STATS_FIRST_ROWS;
	     i++)
		rs_fall_finder_add(&stats->finder, &stats->first_rows[i]);
}
