#include "live_stats.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/causes.h"

static void count_dip(void *context, const struct rs_fall *fall)
{
	struct rs_tally *tally = context;

	tally->dips += !fall->cut_at_start;
}

bool rs_tally_init(struct rs_tally *tally)
{
	*tally = (struct rs_tally){
		.finder = { .found = count_dip, .context = tally },
		.sample = rs_level_sample_create(),
		.next_estimate = RS_TALLY_FIRST_ROWS,
	};
	return tally->sample != NULL;
}

void rs_tally_release(struct rs_tally *tally)
{
	free(tally->sample);
}

static void choose_cnp_cells(struct rs_tally *tally, const struct rs_recorded_row *row)
{
	unsigned best_rank = 0;

	tally->cnp_cells[RS_SENT] = tally->cnp_cells[RS_RECEIVED] = SIZE_MAX;
	for (size_t i = 0; i < row->cell_count; i++) {
		unsigned rank = rs_cnp_rank(row->cells[i].column);

		if (tally->watching && strcmp(row->cells[i].column, "local_cnp_sent") == 0) {
			tally->cnp_cells[RS_RECEIVED] = i;
		} else if (rank && (!best_rank || rank < best_rank)) {
			best_rank = rank;
			tally->cnp_cells[RS_SENT] = i;
		}
	}
}

static void count_cnps(struct rs_tally *tally, const struct rs_recorded_row *row)
{
	if (!tally->rows)
		choose_cnp_cells(tally, row);
	for (enum rs_way way = 0; way < RS_WAYS; way++) {
		size_t cell = tally->cnp_cells[way];

		if (cell != SIZE_MAX && row->cells[cell].read) {
			tally->counts_cnps = true;
			tally->cnps += row->cells[cell].rise;
		}
	}
}

void rs_tally_add(struct rs_tally *tally, const struct rs_recorded_row *row)
{
	const struct rs_row plain = { rs_seconds(row->start_ns), rs_seconds(row->end_ns),
				      .gbps = rs_row_gbps(row), .receiver_stall_us = NAN };

	count_cnps(tally, row);
	if (tally->watching) {
		tally->rows++;
		return;
	}
	if (isnan(plain.gbps))
		return;
	rs_level_sample_add(tally->sample, plain.gbps);
	if (tally->rows < RS_TALLY_FIRST_ROWS)
		tally->first_rows[tally->rows] = plain;
	else
		rs_fall_finder_add(&tally->finder, &plain);
	if (++tally->rows < tally->next_estimate)
		return;
	/* Ever more rarely: it sorts, and each new row changes the level less. */
	tally->next_estimate += tally->rows / 4;
	tally->finder.level = rs_level_estimate(tally->sample);
	for (size_t i = 0; tally->rows == RS_TALLY_FIRST_ROWS && i < RS_TALLY_FIRST_ROWS; i++)
		rs_fall_finder_add(&tally->finder, &tally->first_rows[i]);
}
