#include "analysis/fall_finder.h"

#include <math.h>

/* A slow recovery is looked for after a fall, for this share of the fall's length. */
#define TAIL_SHARE 0.25
/* A run that is shallow for this many times its deep part has reached a slightly lower level. */
#define MAX_SHALLOW_RATIO 4.0
/* Rows after a fall in which a rise is the sender catching up, and says nothing about noise. */
enum { CATCH_UP_ROWS = 2 };
/* A fall that the very next row makes up by this share was only counted late. */
#define MADE_UP_SHARE 0.75

static bool is_empty(const struct rs_fall *fall)
{
	return fall->measured_s == 0;
}

static double length_s(const struct rs_fall *fall)
{
	return fall->end_s - fall->start_s;
}

static void join(struct rs_fall *fall, const struct rs_fall *next)
{
	if (is_empty(fall)) {
		*fall = *next;
	} else if (!is_empty(next)) {
		fall->end_s = next->end_s;
		fall->lowest_gbps = fmin(fall->lowest_gbps, next->lowest_gbps);
		fall->measured_s += next->measured_s;
		fall->gbit += next->gbit;
		fall->cut_at_end = next->cut_at_end;
	}
}

static double depth_gbps(const struct rs_fall_finder *finder, const struct rs_fall *fall)
{
	return finder->level.gbps - fall->lowest_gbps;
}

/* A rate this close to the level has regained it. */
static double margin_gbps(const struct rs_fall_finder *finder)
{
	return fmax(finder->level.noise_gbps, finder->level.threshold_gbps / 4);
}

static void count_excursion(uint64_t *bands, double size_gbps, double threshold_gbps)
{
	double band;

	if (size_gbps <= RS_NEAR_MISS * threshold_gbps)
		return;
	band = ceil(log(size_gbps / threshold_gbps) / log(RS_BAND_RATIO));
	bands[(size_t)fmin(fmax(band, 0), RS_BANDS - 1)]++;
}

static void release_pending(struct rs_fall_finder *finder)
{
	if (!is_empty(&finder->pending))
		finder->found(finder->context, &finder->pending);
	finder->pending = finder->gap = (struct rs_fall){ 0 };
}

bool rs_is_fragment_of(const struct rs_level *level, const struct rs_fall *piece,
		       const struct rs_fall *whole)
{
	double depth = level->gbps - piece->lowest_gbps;

	return depth < 0.75 * (level->gbps - whole->lowest_gbps) &&
	       depth < 1.5 * level->noise_bound_gbps;
}

/* Whether the run continues the pending fall: as a fragment of its tail, or after a lone spike. */
static bool continues_pending(const struct rs_fall_finder *finder)
{
	const struct rs_fall *gap = &finder->gap;
	bool spike = !is_empty(gap) && gap->measured_s < 1.5 * finder->first_row_s &&
		     depth_gbps(finder, gap) < -finder->level.threshold_gbps;

	return !is_empty(&finder->pending) &&
	       (spike || rs_is_fragment_of(&finder->level, &finder->run, &finder->pending));
}

static void end_deep_run(struct rs_fall_finder *finder)
{
	struct rs_fall *pending = &finder->pending, *run = &finder->run;

	if (length_s(run) > (1 + MAX_SHALLOW_RATIO) * length_s(&finder->core))
		*run = finder->core;
	if (continues_pending(finder)) {
		join(pending, &finder->gap);
		join(pending, run);
		finder->gap = (struct rs_fall){ 0 };
	} else {
		release_pending(finder);
		*pending = *run;
	}
}

static void end_run(struct rs_fall_finder *finder)
{
	if (is_empty(&finder->run))
		return;
	count_excursion(finder->excursions.down, depth_gbps(finder, &finder->run),
			finder->level.threshold_gbps);
	if (finder->run_is_deep)
		end_deep_run(finder);
	finder->run = finder->lead = (struct rs_fall){ 0 };
	finder->run_is_deep = false;
}

static double surplus_gbit(const struct rs_fall_finder *finder, const struct rs_fall *rows)
{
	return rows->gbit - finder->level.gbps * rows->measured_s;
}

/* The pending fall absorbs the rows after it for as long as they stay low on average. */
static void add_to_gap(struct rs_fall_finder *finder, const struct rs_fall *rows)
{
	struct rs_fall *gap = &finder->gap;
	bool noisy = finder->level.noise_gbps >= margin_gbps(finder);

	if (is_empty(&finder->pending) || is_empty(rows))
		return;
	if (is_empty(gap) && -depth_gbps(finder, rows) > finder->level.threshold_gbps / 2 &&
	    surplus_gbit(finder, rows) > -MADE_UP_SHARE * surplus_gbit(finder, &finder->pending)) {
		finder->pending = (struct rs_fall){ 0 };
		return;
	}
	join(gap, rows);
	if (noisy && gap->gbit < (finder->level.gbps - margin_gbps(finder)) * gap->measured_s) {
		join(&finder->pending, gap);
		*gap = (struct rs_fall){ 0 };
	} else if (gap->measured_s >= TAIL_SHARE * length_s(&finder->pending)) {
		release_pending(finder);
	}
}

/* A fall that began late in its first row shows there as a fraction of the second row's depth. */
static void place_onset(struct rs_fall_finder *finder, struct rs_fall *fall, double gbps)
{
	double share = (finder->level.gbps - finder->first_row_gbps) / (finder->level.gbps - gbps);

	if (share > 0 && share < 1)
		fall->onset_s += (1 - share) * finder->first_row_s;
}

static void add_to_deep_run(struct rs_fall_finder *finder, const struct rs_fall *row)
{
	/* A recovery counts from the lowest row, or a slow onset would look like one. */
	if (row->lowest_gbps < finder->run.lowest_gbps || row->lowest_gbps > finder->recovered_gbps)
		finder->recovered_gbps = row->lowest_gbps;
	join(&finder->run, row);
	if (depth_gbps(finder, row) > finder->level.threshold_gbps)
		finder->core = finder->run;
	if (++finder->rows_in_lead == 2)
		place_onset(finder, &finder->run, row->lowest_gbps);
	finder->core.onset_s = finder->run.onset_s;
}

static void add_to_shallow_run(struct rs_fall_finder *finder, const struct rs_fall *row)
{
	double depth = depth_gbps(finder, row);

	join(&finder->run, row);
	if (depth <= finder->level.threshold_gbps / 2) {
		finder->seen_level = true;
		add_to_gap(finder, &finder->lead);
		add_to_gap(finder, row);
		finder->lead = (struct rs_fall){ 0 };
		return;
	}
	/* Shallow rows before the lead are noise or a drift, and no part of a fall that follows. */
	if (is_empty(&finder->lead)) {
		finder->rows_in_lead = 0;
		finder->first_row_gbps = row->lowest_gbps;
		finder->first_row_s = row->measured_s;
	}
	join(&finder->lead, row);
	if (++finder->rows_in_lead == 2)
		place_onset(finder, &finder->lead, row->lowest_gbps);
	if (depth > finder->level.threshold_gbps) {
		finder->lead.cut_at_start = !finder->seen_level;
		finder->run = finder->core = finder->lead;
		finder->run_is_deep = true;
		finder->recovered_gbps = row->lowest_gbps;
	}
}

/* True if the rate came back to within the threshold, and now falls by more than noise can. */
static bool falls_again(const struct rs_fall_finder *finder, double gbps)
{
	double threshold_gbps = finder->level.threshold_gbps;

	return finder->level.gbps - finder->recovered_gbps < threshold_gbps &&
	       finder->recovered_gbps - gbps > 2 * threshold_gbps;
}

static void count_peaks(struct rs_fall_finder *finder, double above_gbps)
{
	if (above_gbps > margin_gbps(finder)) {
		if (finder->rows_since_deep > CATCH_UP_ROWS)
			finder->peak_gbps = fmax(finder->peak_gbps, above_gbps);
	} else if (finder->peak_gbps > 0) {
		count_excursion(finder->excursions.up, finder->peak_gbps,
				finder->level.threshold_gbps);
		finder->excursions.highest_gbps =
			fmax(finder->excursions.highest_gbps, finder->peak_gbps);
		finder->excursions.far_up +=
			finder->peak_gbps > RS_FAR_SIGMAS * finder->level.noise_gbps;
		finder->peak_gbps = 0;
	}
	if (-above_gbps > finder->level.threshold_gbps)
		finder->rows_since_deep = 0;
	else if (finder->rows_since_deep <= CATCH_UP_ROWS)
		finder->rows_since_deep++;
}

void rs_fall_finder_add(struct rs_fall_finder *finder, const struct rs_row *row)
{
	double seconds = row->end_s - row->start_s, depth = finder->level.gbps - row->gbps;
	const struct rs_fall one = {
		.start_s = row->start_s,
		.onset_s = row->start_s,
		.end_s = row->end_s,
		.lowest_gbps = row->gbps,
		.measured_s = seconds,
		.gbit = row->gbps * seconds,
	};

	if (isnan(row->gbps) || finder->level.gbps <= 0)
		return;
	finder->excursions.rows++;
	count_peaks(finder, -depth);
	if (depth <= margin_gbps(finder)) {
		if (!finder->run_is_deep)
			add_to_gap(finder, &finder->lead);
		end_run(finder);
		add_to_gap(finder, &one);
		finder->seen_level = true;
	} else if (finder->run_is_deep && !falls_again(finder, row->gbps)) {
		add_to_deep_run(finder, &one);
	} else {
		if (finder->run_is_deep) {
			end_run(finder);
			finder->seen_level = true;
		}
		add_to_shallow_run(finder, &one);
	}
	if (!finder->run_is_deep && fabs(depth) <= finder->level.threshold_gbps) {
		finder->level_s += seconds;
		finder->level_gbit += one.gbit;
	}
}

void rs_fall_finder_finish(struct rs_fall_finder *finder)
{
	finder->run.cut_at_end = true;
	end_run(finder);
	release_pending(finder);
}
