#include "tally.h"

#include <stdlib.h>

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

static void choose_cnp_cell(struct rs_tally *tally, const struct rs_recorded_row *row)
{
	unsigned best_rank = 0;

	for (size_t i = 0; i < row->cell_count; i++) {
		unsigned rank = rs_cnp_rank(row->cells[i].column);

		if (rank && (!best_rank || rank < best_rank)) {
			best_rank = rank;
			tally->cnp_cell = i;
		}
	}
	if (!best_rank)
		tally->cnp_cell = SIZE_MAX;
}

void rs_tally_add(struct rs_tally *tally, const struct rs_recorded_row *row)
{
	const struct rs_row plain = { rs_seconds(row->start_ns), rs_seconds(row->end_ns),
				      .gbps = rs_row_gbps(row) };

	if (!tally->rows)
		choose_cnp_cell(tally, row);
	if (tally->cnp_cell != SIZE_MAX && row->cells[tally->cnp_cell].read) {
		tally->counts_cnps = true;
		tally->cnps += row->cells[tally->cnp_cell].rise;
	}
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
