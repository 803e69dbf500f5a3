/*
 * A burst that lasts a row or two reads faster or slower as it happens to fall across the rows, so
 * rates while busy are not compared directly. A series is slow only where even its highest row is
 * below what its peers sustain for several rows. Bursts too short for that are compared by their
 * bytes, which no alignment changes.
 */
#include "analysis/slow_series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/stats.h"

enum { SUSTAINED_ROWS = 3, DIRECTIONS = 2, MIN_BUSY_SLICES = 5, MIN_MEAN_SLICES = 10 };

/* Of a series' own highest rate. */
#define BUSY_SHARE 0.1
/* A series that never reaches this share of the fastest, or this rate, is not in use. */
#define IN_USE_SHARE 0.01
#define IN_USE_GBPS 0.001
/* A port on a slower link is comparable only while it fills this much of that link. */
#define FULL_LINK_SHARE 0.8
/* A stretch counts if it has this much of the time. Shorter ones are a series' own dips. */
#define MIN_TIME_SHARE 0.1
/* Mean rates differ more by chance than rates while busy do. */
#define SLOW_MEAN_SHARE 0.75
/* Times the missing bytes of a typical peer in its own worst stretch. */
#define BEYOND_CHANCE 6
/* A single peer shows chance so poorly that it counts this many times more; more peers, less. */
#define FEW_PEERS_MARGIN 4.0

struct slice {
	float sustained_gbps, peak_gbps, gbit, measured_s;
};

struct series {
	struct slice *slices[DIRECTIONS];
	double link_gbps;
	/* Of the direction being compared. */
	double top_gbps;
	bool in_use;
	struct stretch {
		size_t first, end;
		double score;
	} lowest_mean;
};

struct rs_peer_series {
	size_t count, slice_count;
	double from_s, slice_s;
	struct series *series;
	struct slice *slices;
	double *values; /* Room for one of each series, or of each slice. */

	struct series *current;
	struct rs_row recent[SUSTAINED_ROWS]; /* The oldest first. */

	size_t direction;
	double top_link_gbps;
	/* What the busy series sustain in each slice, and what they peak at. */
	double reference_gbps[RS_MAX_PEER_SLICES], peak_gbps[RS_MAX_PEER_SLICES];
	double sum_gbps[RS_MAX_PEER_SLICES], summed[RS_MAX_PEER_SLICES];
};

struct rs_peer_series *rs_peer_series_create(size_t count, double from_s, double to_s, double row_s)
{
	struct rs_peer_series *peers = calloc(1, sizeof(*peers));
	size_t slices = (size_t)fmin(fmax(round((to_s - from_s) / row_s), 1), RS_MAX_PEER_SLICES);

	if (!peers)
		return NULL;
	peers->count = count;
	peers->slice_count = slices;
	peers->from_s = from_s;
	peers->slice_s = (to_s - from_s) / (double)slices;
	peers->series = calloc(count, sizeof(*peers->series));
	peers->slices = calloc(count * DIRECTIONS * slices, sizeof(*peers->slices));
	peers->values = calloc(MAX(count, slices), sizeof(*peers->values));
	if (!peers->series || !peers->slices || !peers->values) {
		rs_peer_series_destroy(peers);
		return NULL;
	}
	for (size_t i = 0; i < count * DIRECTIONS; i++)
		peers->series[i / DIRECTIONS].slices[i % DIRECTIONS] = peers->slices + i * slices;
	return peers;
}

void rs_peer_series_destroy(struct rs_peer_series *peers)
{
	if (!peers)
		return;
	free(peers->series);
	free(peers->slices);
	free(peers->values);
	free(peers);
}

void rs_peer_series_begin(struct rs_peer_series *peers, size_t index, double link_gbps)
{
	peers->current = &peers->series[index];
	peers->current->link_gbps = link_gbps;
	memset(peers->recent, 0, sizeof(peers->recent));
}

static double gbps_of(const struct rs_row *row, size_t direction)
{
	return direction ? row->reverse_gbps : row->gbps;
}

/* The slice that holds @time_s, or with @round_to of ceil() the one after it. */
static size_t slice_at(const struct rs_peer_series *peers, double time_s,
		       double (*round_to)(double))
{
	double slice = round_to((time_s - peers->from_s) / peers->slice_s);

	return (size_t)fmin(fmax(slice, 0), (double)peers->slice_count);
}

static double start_of(const struct rs_peer_series *peers, size_t slice)
{
	return peers->from_s + (double)slice * peers->slice_s;
}

static void add_bytes(struct rs_peer_series *peers, const struct rs_row *row, size_t direction)
{
	size_t end = slice_at(peers, row->end_s, ceil);

	for (size_t i = slice_at(peers, row->start_s, floor); i < end; i++) {
		struct slice *slice = &peers->current->slices[direction][i];
		double part_s = fmin(row->end_s, start_of(peers, i + 1)) -
				fmax(row->start_s, start_of(peers, i));

		slice->gbit += (float)(gbps_of(row, direction) * part_s);
		slice->measured_s += (float)part_s;
	}
}

/* The recent rows count for the time of the first, so that a slow stretch starts at its onset. */
static void add_recent_rows(struct rs_peer_series *peers, size_t direction)
{
	size_t first = slice_at(peers, peers->recent[0].start_s, round);
	size_t end = MAX(slice_at(peers, peers->recent[0].end_s, round), first + 1);
	double min_gbps = INFINITY, max_gbps = 0;

	for (size_t i = 0; i < SUSTAINED_ROWS; i++) {
		double gbps = gbps_of(&peers->recent[i], direction);

		if (!(gbps > 0))
			return;
		min_gbps = fmin(min_gbps, gbps);
		max_gbps = fmax(max_gbps, gbps);
	}
	for (size_t i = first; i < MIN(end, peers->slice_count); i++) {
		struct slice *slice = &peers->current->slices[direction][i];

		slice->sustained_gbps = fmaxf(slice->sustained_gbps, (float)min_gbps);
		slice->peak_gbps = fmaxf(slice->peak_gbps, (float)max_gbps);
	}
}

void rs_peer_series_add(void *context, const struct rs_row *row)
{
	struct rs_peer_series *peers = context;

	memmove(peers->recent, peers->recent + 1, sizeof(peers->recent) - sizeof(*row));
	peers->recent[SUSTAINED_ROWS - 1] = *row;
	for (size_t direction = 0; direction < DIRECTIONS; direction++) {
		if (isnan(gbps_of(row, direction)))
			continue;
		add_bytes(peers, row, direction);
		add_recent_rows(peers, direction);
	}
}

/* The upper quartile, which holds when most are slow, and is never the fastest of three or more. */
double rs_peer_reference(double *gbps, size_t count)
{
	rs_sort(gbps, count);
	return count < 2 ? NAN : gbps[MAX(3 * (count - 1) / 4, 1)];
}

static const struct slice *slice_of(const struct rs_peer_series *peers, const struct series *series,
				    size_t index)
{
	return &series->slices[peers->direction][index];
}

/* NAN unless most of it was measured. */
static double mean_gbps(const struct rs_peer_series *peers, const struct series *series,
			size_t index)
{
	const struct slice *slice = slice_of(peers, series, index);

	return slice->measured_s > peers->slice_s / 2 ? slice->gbit / slice->measured_s : NAN;
}

static void find_series_in_use(struct rs_peer_series *peers)
{
	struct series *end = peers->series + peers->count;
	double top_gbps = 0;

	for (struct series *series = peers->series; series < end; series++) {
		series->top_gbps = 0;
		for (size_t i = 0; i < peers->slice_count; i++)
			series->top_gbps = fmax(series->top_gbps, mean_gbps(peers, series, i));
		if (series->top_gbps > top_gbps) {
			top_gbps = series->top_gbps;
			peers->top_link_gbps = series->link_gbps;
		}
	}
	for (struct series *series = peers->series; series < end; series++)
		series->in_use = series->top_gbps > fmax(IN_USE_SHARE * top_gbps, IN_USE_GBPS) &&
				 (series->link_gbps >= peers->top_link_gbps ||
				  series->top_gbps > FULL_LINK_SHARE * series->link_gbps);
}

static bool is_busy(const struct rs_peer_series *peers, const struct series *series, size_t index)
{
	return series->in_use &&
	       slice_of(peers, series, index)->sustained_gbps > BUSY_SHARE * series->top_gbps;
}

static void summarise_slice(struct rs_peer_series *peers, size_t index)
{
	size_t busy = 0;

	peers->sum_gbps[index] = peers->summed[index] = 0;
	for (const struct series *series = peers->series; series < peers->series + peers->count;
	     series++) {
		double gbps = mean_gbps(peers, series, index);

		if (is_busy(peers, series, index))
			peers->values[busy++] = slice_of(peers, series, index)->sustained_gbps;
		if (series->in_use && !isnan(gbps)) {
			peers->sum_gbps[index] += gbps;
			peers->summed[index]++;
		}
	}
	peers->reference_gbps[index] = rs_peer_reference(peers->values, busy);
	busy = 0;
	for (size_t i = 0; i < peers->count; i++)
		if (is_busy(peers, &peers->series[i], index))
			peers->values[busy++] =
				slice_of(peers, &peers->series[i], index)->peak_gbps;
	peers->peak_gbps[index] = rs_peer_reference(peers->values, busy);
}

/* Above 0 where @series is slow, below where it keeps up, and NAN where that is unknown. */
typedef double slice_score(const struct rs_peer_series *peers, const struct series *series,
			   size_t index);

static double busy_score(const struct rs_peer_series *peers, const struct series *series,
			 size_t index)
{
	double slow_gbps = RS_SLOW_PEER_SHARE * peers->reference_gbps[index];
	const struct slice *slice = slice_of(peers, series, index);

	if (!is_busy(peers, series, index) || isnan(slow_gbps))
		return NAN;
	if (slice->peak_gbps < slow_gbps)
		return 1;
	/* At the edge of a burst, what a series sustains is less than its rate. */
	return peers->reference_gbps[index] >= RS_SLOW_PEER_SHARE * peers->peak_gbps[index] ? -2
											    : NAN;
}

static double others_mean_gbps(const struct rs_peer_series *peers, const struct series *series,
			       size_t index)
{
	return peers->summed[index] < 2
		       ? NAN
		       : (peers->sum_gbps[index] - mean_gbps(peers, series, index)) /
				 (peers->summed[index] - 1);
}

static double mean_score(const struct rs_peer_series *peers, const struct series *series,
			 size_t index)
{
	return SLOW_MEAN_SHARE * others_mean_gbps(peers, series, index) -
	       mean_gbps(peers, series, index);
}

/* The stretch with the highest sum of scores, by Kadane's algorithm. */
static struct stretch worst_stretch(const struct rs_peer_series *peers, const struct series *series,
				    slice_score *score_of)
{
	struct stretch worst = { 0 }, current = { 0 };

	for (size_t i = 0; series->in_use && i < peers->slice_count; i++) {
		double score = score_of(peers, series, i);

		if (isnan(score))
			continue;
		if (current.score <= 0)
			current = (struct stretch){ .first = i };
		current.score += score;
		current.end = i + 1;
		if (current.score > worst.score)
			worst = current;
	}
	return worst;
}

/* @before and @after are the shares of the time in which it kept up. */
static void set_times(const struct rs_peer_series *peers, struct stretch stretch, double before,
		      double after, struct rs_peer_shortfall *shortfall)
{
	const double negligible = MIN_TIME_SHARE / 4;

	shortfall->received = peers->direction != 0;
	shortfall->from_s = before > negligible ? start_of(peers, stretch.first) : NAN;
	shortfall->to_s = after > negligible ? start_of(peers, stretch.end) : NAN;
	shortfall->time_share = 1 - before - after;
}

/*
 * Bursts with a period near a row's length make flat stretches, high or low, that pass from one
 * series to the next. A series that is really slow hardly ever reaches its peers' level.
 */
static bool stays_low(struct rs_peer_series *peers, const struct series *series,
		      struct stretch stretch)
{
	size_t slow = 0, reaching = 0;
	double level_gbps;

	for (size_t i = stretch.first; i < stretch.end; i++)
		if (busy_score(peers, series, i) > 0)
			peers->values[slow++] = peers->reference_gbps[i];
	level_gbps = rs_median(peers->values, slow);
	for (size_t i = stretch.first; i < stretch.end; i++)
		reaching +=
			slice_of(peers, series, i)->peak_gbps >= RS_SLOW_PEER_SHARE * level_gbps;
	return 3 * reaching < slow;
}

static struct rs_peer_shortfall while_busy(struct rs_peer_series *peers,
					   const struct series *series)
{
	struct stretch stretch = worst_stretch(peers, series, busy_score);
	struct rs_peer_shortfall shortfall = { .while_busy = true };
	double before = 0, after = 0, all = 0;
	size_t slow = 0;

	if (!stays_low(peers, series, stretch))
		return shortfall;
	for (size_t i = 0; i < peers->slice_count; i++) {
		double score = busy_score(peers, series, i);

		if (isnan(score))
			continue;
		all++;
		before += i < stretch.first;
		after += i >= stretch.end;
		if (i >= stretch.first && i < stretch.end && score > 0)
			peers->values[slow++] = slice_of(peers, series, i)->sustained_gbps /
						peers->reference_gbps[i];
	}
	if (stretch.score >= fmax(MIN_BUSY_SLICES, MIN_TIME_SHARE * all)) {
		shortfall.share = 1 - rs_median(peers->values, slow);
		set_times(peers, stretch, before / all, after / all, &shortfall);
	}
	return shortfall;
}

/* @chance_score is what a typical series scores in its worst stretch. */
static struct rs_peer_shortfall on_average(const struct rs_peer_series *peers,
					   const struct series *series, double chance_score)
{
	struct stretch stretch = series->lowest_mean;
	struct rs_peer_shortfall shortfall = { 0 };
	double before = 0, after = 0, all = 0, own = 0;

	for (size_t i = 0; i < peers->slice_count; i++) {
		double others_gbps = others_mean_gbps(peers, series, i);

		if (isnan(others_gbps))
			continue;
		all += others_gbps;
		if (i < stretch.first)
			before += others_gbps;
		else if (i >= stretch.end)
			after += others_gbps;
		else
			own += mean_gbps(peers, series, i);
	}
	if (stretch.end - stretch.first >= MIN_MEAN_SLICES &&
	    stretch.score > BEYOND_CHANCE * chance_score &&
	    all - before - after >= MIN_TIME_SHARE * all) {
		shortfall.share = 1 - own / (all - before - after);
		set_times(peers, stretch, before / all, after / all, &shortfall);
	}
	return shortfall;
}

static double score_by_chance(struct rs_peer_series *peers)
{
	size_t count = 0;

	for (struct series *series = peers->series; series < peers->series + peers->count;
	     series++) {
		series->lowest_mean = worst_stretch(peers, series, mean_score);
		if (series->in_use)
			peers->values[count++] = series->lowest_mean.score;
	}
	rs_sort(peers->values, count);
	if (count < 2)
		return 0;
	return peers->values[(count - 1) / 2] * (1 + FEW_PEERS_MARGIN / pow((double)count - 1, 2));
}

/* Both directions and both tests often show one fault, and then the first to show it is kept. */
static void keep_if_worse(struct rs_peer_shortfall *kept, struct rs_peer_shortfall other)
{
	if (other.share * other.time_share > 1.5 * kept->share * kept->time_share)
		*kept = other;
}

void rs_find_slow_series(struct rs_peer_series *peers, struct rs_peer_shortfall *shortfalls)
{
	memset(shortfalls, 0, peers->count * sizeof(*shortfalls));
	for (peers->direction = 0; peers->direction < DIRECTIONS; peers->direction++) {
		double chance_score;

		find_series_in_use(peers);
		for (size_t i = 0; i < peers->slice_count; i++)
			summarise_slice(peers, i);
		chance_score = score_by_chance(peers);
		for (size_t i = 0; i < peers->count; i++) {
			const struct series *series = &peers->series[i];

			keep_if_worse(&shortfalls[i], while_busy(peers, series));
			keep_if_worse(&shortfalls[i], on_average(peers, series, chance_score));
		}
	}
}
