/* Finds the baseline and the falls below it, and tells dips from shortfalls. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/falls.h"
#include "base/queue.h"
#include "base/units.h"
#include "stats.h"
#include "steps.h"
#include "tails.h"

/* Noisy rows can hide a long, shallow dip, so they are tried again, averaged in ever larger groups.
 */
enum { GROUP_FACTOR = 8, MIN_GROUPS = 200 };
/* The coarser view blurs onsets, so it is taken only when it finds far more loss. */
#define MIN_COARSE_GAIN 2.0

/* A fall lasts if it takes this share of the series, and is much longer than the others. */
#define LASTING_SHARE 0.25
#define LASTING_SHARE_IF_CUT 0.05
#define LASTING_PER_USUAL_LENGTH 3.0

/* One search for falls, at one size of group. */
struct search {
	uint64_t group_rows;
	struct rs_level_sample *sample; /* First pass only. */
	struct rs_fall_finder finder;
	struct rs_queue falls;
	int failure;

	uint64_t rows, rows_in_group;
	double start_s, end_s, measured_s, gbit;
	double group_start_s, group_s, group_gbit;
	double baseline_gbps, threshold_gbps, lost_gbit, fallen_s;
};

static void keep_fall(void *context, const struct rs_fall *fall)
{
	struct search *search = context;

	if (search->falls.count == RS_MAX_DIPS)
		search->failure = E2BIG;
	else if (!rs_queue_push(&search->falls, fall))
		search->failure = ENOMEM;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct search *search = context;
	double seconds = row->end_s - row->start_s;
	struct rs_row group = *row;

	if (isnan(row->gbps))
		return;
	if (search->sample) {
		if (!search->rows++)
			search->start_s = row->start_s;
		search->end_s = row->end_s;
		search->measured_s += seconds;
		search->gbit += row->gbps * seconds;
	}
	if (!search->rows_in_group++) {
		search->group_start_s = row->start_s;
		search->group_s = search->group_gbit = 0;
	}
	search->group_s += seconds;
	search->group_gbit += row->gbps * seconds;
	if (search->rows_in_group < search->group_rows)
		return;
	search->rows_in_group = 0;
	if (search->group_rows > 1) {
		group.start_s = search->group_start_s;
		group.gbps = search->group_gbit / search->group_s;
	}
	if (search->sample)
		rs_level_sample_add(search->sample, group.gbps);
	else
		rs_fall_finder_add(&search->finder, &group);
}

static double lost_gbit(const struct search *search, const struct rs_fall *fall)
{
	return fmax(0, search->baseline_gbps * fall->measured_s - fall->gbit);
}

static int drop_noise(struct search *search, struct rs_error *err)
{
	const struct rs_level *level = &search->finder.level;
	struct rs_fall *falls = rs_queue_at(&search->falls, 0);
	size_t count = search->falls.count, kept = 0;
	double *depths_gbps = calloc(count + 1, sizeof(*depths_gbps));

	if (!depths_gbps)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		depths_gbps[i] = level->gbps - falls[i].lowest_gbps;
	search->threshold_gbps =
		rs_depth_beyond_tail(level, &search->finder.excursions, depths_gbps, count);
	free(depths_gbps);
	for (size_t i = 0; i < count; i++) {
		if (level->gbps - falls[i].lowest_gbps > search->threshold_gbps) {
			search->lost_gbit += lost_gbit(search, &falls[i]);
			search->fallen_s += falls[i].measured_s;
			falls[kept++] = falls[i];
		}
	}
	search->falls.count = kept;
	return 0;
}

static int run_search(const struct rs_rows *rows, uint64_t group_rows, struct search *search,
		      struct rs_error *err)
{
	struct rs_fall_finder *finder = &search->finder;
	int ret;

	*search = (struct search){
		.group_rows = group_rows,
		.sample = rs_level_sample_create(),
		.finder = { .found = keep_fall, .context = search },
		.falls = RS_QUEUE_OF(struct rs_fall),
	};
	if (!search->sample)
		return rs_out_of_memory(err);
	ret = rows->scan(rows->state, false, add_row, search, err);
	finder->level = rs_level_estimate(search->sample);
	free(search->sample);
	search->sample = NULL;
	search->rows_in_group = 0;
	if (!ret)
		ret = rows->scan(rows->state, false, add_row, search, err);
	if (ret)
		return ret;
	rs_fall_finder_finish(finder);
	if (search->failure == ENOMEM)
		return rs_out_of_memory(err);
	if (search->failure)
		return rs_refuse(err, "analyse a part at a time, with --from and --to",
				 "the series has more than %d dips", RS_MAX_DIPS);
	search->baseline_gbps =
		finder->level_s > 0 ? finder->level_gbit / finder->level_s : finder->level.gbps;
	return drop_noise(search, err);
}

static bool sees_better(const struct search *coarse, const struct search *fine)
{
	/* Falls that are on average shallower than the threshold come out in pieces. */
	bool mends_pieces = fine->lost_gbit < fine->threshold_gbps * fine->fallen_s &&
			    coarse->falls.count < fine->falls.count &&
			    coarse->lost_gbit >= fine->lost_gbit;

	/* One odd stretch is not enough: each further look is another chance to be fooled. */
	return coarse->falls.count >= RS_MIN_DIPS_FOR_PERIOD &&
	       (mends_pieces || coarse->lost_gbit > MIN_COARSE_GAIN * fine->lost_gbit);
}

static int search_coarser(const struct rs_rows *rows, struct search *best, struct rs_error *err)
{
	bool noisy = best->finder.level.reach_gbps >= best->finder.level.threshold_gbps;

	for (uint64_t group = GROUP_FACTOR; noisy && best->rows / group >= MIN_GROUPS;
	     group *= GROUP_FACTOR) {
		struct search coarse;
		int ret = run_search(rows, group, &coarse, err);

		noisy = coarse.finder.level.reach_gbps >= coarse.finder.level.threshold_gbps;
		if (!ret && sees_better(&coarse, best)) {
			rs_queue_free(&best->falls);
			*best = coarse;
		} else {
			rs_queue_free(&coarse.falls);
		}
		if (ret)
			return ret;
	}
	return 0;
}

/* The lower median length of the falls that were seen whole, or 0. */
static int usual_length(const struct search *search, double *length_s, struct rs_error *err)
{
	double *lengths_s = calloc(search->falls.count + 1, sizeof(*lengths_s));
	const struct rs_fall *fall;
	size_t count = 0;

	if (!lengths_s)
		return rs_out_of_memory(err);
	for (size_t i = 0; (fall = rs_queue_at(&search->falls, i)); i++)
		if (!fall->cut_at_start && !fall->cut_at_end)
			lengths_s[count++] = fall->end_s - fall->start_s;
	rs_sort(lengths_s, count);
	/* A fall that is alone has only itself to be compared with. */
	*length_s = count && search->falls.count > 1 ? lengths_s[(count - 1) / 2] : 0;
	free(lengths_s);
	return 0;
}

static bool lasts(const struct search *search, const struct rs_fall *fall, double usual_s)
{
	double share =
		fall->cut_at_start || fall->cut_at_end ? LASTING_SHARE_IF_CUT : LASTING_SHARE;
	double length_s = fall->end_s - fall->start_s;

	return length_s > share * (search->end_s - search->start_s) &&
	       length_s > LASTING_PER_USUAL_LENGTH * usual_s &&
	       length_s > LASTING_PER_USUAL_LENGTH * search->measured_s / (double)search->rows;
}

static int publish(const struct search *search, struct rs_findings *findings, struct rs_error *err)
{
	const struct rs_fall *fall;
	double usual_s = 0;
	int ret = usual_length(search, &usual_s, err);

	if (ret)
		return ret;
	findings->rows = search->rows;
	findings->start_s = search->start_s;
	findings->end_s = search->end_s;
	findings->row_s = search->measured_s / (double)search->rows;
	findings->detail_s = findings->row_s * (double)search->group_rows;
	findings->mean_gbps = search->gbit / search->measured_s;
	findings->total_bytes = rs_bytes_from_gbit(search->gbit);
	findings->baseline_gbps = search->baseline_gbps;
	findings->noise_gbps = search->finder.level.noise_gbps;
	findings->threshold_gbps = search->threshold_gbps;
	findings->falls = calloc(search->falls.count + 1, sizeof(*findings->falls));
	if (!findings->falls)
		return rs_out_of_memory(err);
	for (size_t i = 0; (fall = rs_queue_at(&search->falls, i)); i++) {
		bool lasting = lasts(search, fall, usual_s);

		/* The flow starting up, or the end of a dip whose onset we did not see. */
		if (fall->cut_at_start && !lasting)
			continue;
		findings->dip_count += !lasting;
		findings->falls[findings->fall_count++] = (struct rs_dip){
			.onset_s = fall->onset_s,
			.end_s = fall->end_s,
			.lowest_gbps = fall->lowest_gbps,
			.depth = 1 - fall->lowest_gbps / search->baseline_gbps,
			.lost_bytes = rs_bytes_from_gbit(lost_gbit(search, fall)),
			.stall_us = NAN,
			.cause = RS_CAUSE_UNEXPLAINED,
			.lasting = lasting,
			.cut_at_end = fall->cut_at_end,
		};
	}
	return 0;
}

int rs_find_dips(const struct rs_rows *rows, struct rs_findings *findings, struct rs_error *err)
{
	struct search search;
	int ret = run_search(rows, 1, &search, err);

	if (!ret && !search.rows)
		ret = rs_refuse(err, "check the file, and --from and --to if you gave them",
				"there is no row with a rate to analyse");
	if (!ret)
		ret = search_coarser(rows, &search, err);
	if (!ret)
		ret = publish(&search, findings, err);
	rs_queue_free(&search.falls);
	return ret;
}
