#include "fall_search.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/findings.h"
#include "noise_tail.h"

/* Noisy rows can hide a long, shallow dip, so they are tried again in ever larger groups. */
enum { GROUP_FACTOR = 8, MIN_GROUPS = 200 };
/* The coarser view blurs onsets, so it is taken only when it finds far more loss. */
#define MIN_COARSE_GAIN 2.0
/* Noise splits fragments off a slow onset, up to this share of the dip's length before it. */
#define FRAGMENT_SHARE 0.5

struct pass {
	struct rs_search *search;
	double from_s, to_s;
	struct rs_level_sample *sample; /* In the first pass only. */
	struct rs_fall_finder finder;
	int failure;

	uint64_t rows_in_group;
	double group_start_s, group_s, group_gbit;
};

int rs_too_many_dips(struct rs_error *err)
{
	return rs_refuse(err, "analyse a part at a time, with --from and --to",
			 "the series has more than %d dips", RS_MAX_DIPS);
}

static void keep_fall(void *context, const struct rs_fall *fall)
{
	struct pass *pass = context;

	if (pass->search->falls.count == RS_MAX_DIPS)
		pass->failure = E2BIG;
	else if (!rs_queue_push(&pass->search->falls, fall))
		pass->failure = ENOMEM;
}

static void add_to_totals(struct rs_search *search, const struct rs_row *row)
{
	if (!search->rows++)
		search->start_s = row->start_s;
	search->end_s = row->end_s;
	search->measured_s += row->end_s - row->start_s;
	search->gbit += row->gbps * (row->end_s - row->start_s);
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	double seconds = row->end_s - row->start_s;
	struct rs_row group = *row;

	if (isnan(row->gbps) || row->end_s <= pass->from_s || row->end_s > pass->to_s)
		return;
	if (pass->sample)
		add_to_totals(pass->search, row);
	if (!pass->rows_in_group++) {
		pass->group_start_s = row->start_s;
		pass->group_s = pass->group_gbit = 0;
	}
	pass->group_s += seconds;
	pass->group_gbit += row->gbps * seconds;
	if (pass->rows_in_group < pass->search->group_rows)
		return;
	pass->rows_in_group = 0;
	if (pass->search->group_rows > 1) {
		group.start_s = pass->group_start_s;
		group.gbps = pass->group_gbit / pass->group_s;
	}
	if (pass->sample)
		rs_level_sample_add(pass->sample, group.gbps);
	else
		rs_fall_finder_add(&pass->finder, &group);
}

double rs_fall_lost_gbit(const struct rs_search *search, const struct rs_fall *fall)
{
	return fmax(0, search->baseline_gbps * fall->measured_s - fall->gbit);
}

static bool is_noise(const struct rs_search *search, const struct rs_fall *fall,
		     const struct rs_fall *next)
{
	return search->level.gbps - fall->lowest_gbps <= search->threshold_gbps ||
	       (next && rs_is_fragment_of(&search->level, fall, next) &&
		next->start_s - fall->end_s < FRAGMENT_SHARE * (next->end_s - next->start_s));
}

static int drop_noise(struct rs_search *search, const struct rs_excursions *excursions,
		      struct rs_error *err)
{
	struct rs_fall *falls = rs_queue_at(&search->falls, 0);
	size_t count = search->falls.count, first_kept = count;
	double *depths_gbps = rs_paged_calloc(count + 1, sizeof(*depths_gbps));

	if (!depths_gbps)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		depths_gbps[i] = search->level.gbps - RS_PAGED(falls[i]).lowest_gbps;
	search->threshold_gbps =
		rs_depth_beyond_tail(&search->level, excursions, depths_gbps, count);
	rs_paged_free(depths_gbps);
	/* Backwards, so that each fall is compared with the next one that is kept. */
	for (size_t i = count; i-- > 0;) {
		if (is_noise(search, &RS_PAGED(falls[i]), rs_queue_at(&search->falls, first_kept)))
			continue;
		search->lost_gbit += rs_fall_lost_gbit(search, &falls[i]);
		search->fallen_s += falls[i].measured_s;
		falls[--first_kept] = falls[i];
	}
	while (first_kept--)
		rs_queue_pop(&search->falls);
	return 0;
}

static int search_groups(const struct rs_rows *rows, double from_s, double to_s, bool brief_level,
			 uint64_t group_rows, struct rs_search *search, struct rs_error *err)
{
	struct pass pass = { search, from_s, to_s, .sample = rs_level_sample_create() };
	struct rs_fall_finder *finder = &pass.finder;
	int ret;

	*search = (struct rs_search){ .group_rows = group_rows,
				      .falls = RS_PAGED_QUEUE_OF(struct rs_fall) };
	if (!pass.sample)
		return rs_out_of_memory(err);
	ret = rows->scan(rows->state, false, add_row, &pass, err);
	search->level = rs_level_estimate(pass.sample);
	if (brief_level)
		rs_level_raise_to_brief(pass.sample, &search->level);
	free(pass.sample);
	pass.sample = NULL;
	pass.rows_in_group = 0;
	*finder = (struct rs_fall_finder){ search->level, keep_fall, .context = &pass };
	if (!ret)
		ret = rows->scan(rows->state, false, add_row, &pass, err);
	if (ret)
		return ret;
	rs_fall_finder_finish(finder);
	if (pass.failure)
		return pass.failure == ENOMEM ? rs_out_of_memory(err) : rs_too_many_dips(err);
	search->baseline_gbps =
		finder->level_s > 0 ? finder->level_gbit / finder->level_s : search->level.gbps;
	return drop_noise(search, &finder->excursions, err);
}

static bool is_better(const struct rs_search *coarse, const struct rs_search *fine)
{
	/* Falls that are on average shallower than the threshold come out in pieces. */
	bool joins_fragments = fine->lost_gbit < fine->threshold_gbps * fine->fallen_s &&
			       coarse->falls.count < fine->falls.count &&
			       coarse->lost_gbit >= fine->lost_gbit;

	/* One odd stretch is not enough: each further search adds to the risk of a false dip. */
	return coarse->falls.count >= RS_MIN_DIPS_FOR_PERIOD &&
	       (joins_fragments || coarse->lost_gbit > MIN_COARSE_GAIN * fine->lost_gbit);
}

static bool is_limited_by_noise(const struct rs_search *search)
{
	return search->level.noise_bound_gbps >= search->level.threshold_gbps;
}

int rs_search_falls(const struct rs_rows *rows, double from_s, double to_s, bool brief_level,
		    struct rs_search *search, struct rs_error *err)
{
	int ret = search_groups(rows, from_s, to_s, brief_level, 1, search, err);
	bool noisy = is_limited_by_noise(search);

	for (uint64_t group = GROUP_FACTOR; !ret && noisy && search->rows / group >= MIN_GROUPS;
	     group *= GROUP_FACTOR) {
		struct rs_search coarse;

		ret = search_groups(rows, from_s, to_s, brief_level, group, &coarse, err);
		noisy = is_limited_by_noise(&coarse);
		if (!ret && is_better(&coarse, search)) {
			rs_queue_free(&search->falls);
			*search = coarse;
		} else {
			rs_queue_free(&coarse.falls);
		}
	}
	return ret;
}
