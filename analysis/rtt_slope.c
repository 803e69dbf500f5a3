/*
 * A fast clock fills the queue from the moment that the flow is at its full rate. So its climb
 * comes early in a stretch between falls, and is sought in ever longer beginnings of each. It must
 * be far straighter than a random walk, and must never sink back slowly.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/stats.h"
#include "base/random.h"
#include "rtt_climb.h"

enum { MAX_PROBES = 2048, BLOCKS = 16, MIN_CLIMB_BLOCKS = 8, MAX_STRETCHES = 256 };
/* A climb that begins late is a small part of what has been seen, and needs shorter blocks. */
enum { FINE_BLOCKS = 2 * BLOCKS, MIN_PROBES_PER_FINE_BLOCK = 4 };
enum { RECENT_PROBES = 5, PROBES_IN_DIP = 7 };
#define HIGH_SHARE 0.75
#define GROWTH 1.3
#define MAX_RTT_US 1e9

/* A line's height over the standard deviation of its residuals. A random walk seldom passes 15. */
#define MIN_STRAIGHTNESS 18.0
/* Less will do if it ends in a fall, and the round trip is back at its lowest after that. */
#define MIN_STRAIGHTNESS_IF_DRAINED 8.0
/* Likewise, where no fall, sudden drop or counter at its top shows that a queue was full. */
#define MIN_STRAIGHTNESS_ALONE 25.0
/* Residuals beyond the probes' noise show a curve, unless the line is straighter than this. */
#define STRAIGHT_ENOUGH 60.0
#define MAX_SCATTER_PER_NOISE 1.8
/* The shares of its height by which the round trip may vary where it is flat, and must drop. */
#define FLAT_SHARE 0.25
#define DROP_SHARE 0.4
/* A drain comes within this share of the climb's length after its top. */
#define DRAIN_REACH 0.35
#define MIN_BURST 5.0
#define MIN_RISE_PER_NOISE 6.0

struct point {
	double time_s, rtt_us;
};

struct blocks {
	struct point medians[2 * FINE_BLOCKS];
	size_t count;
	double noise_us; /* Of one median. */
};

struct line {
	struct point low, top;
	double straightness; /* 0 if there is no line. */
	double ppm, ppm_error;
	bool reached_limit;
};

struct stretch {
	double length_s, first_us;
	struct line line;
};

struct pass {
	const struct rs_analysis *analysis;
	struct rs_climbs *climbs;
	size_t next_dip, fall; /* @fall is the one last entered, or SIZE_MAX. */
	double recent_us[RECENT_PROBES], in_dip_us[PROBES_IN_DIP];
	uint64_t recent, in_dip;

	struct point probes[MAX_PROBES]; /* Of the stretch under way: every stride-th. */
	size_t count;
	uint64_t seen, stride, next_search;
	double first_us; /* The median of its first probes. */
	struct line best;

	struct stretch stretches[MAX_STRETCHES];
	size_t stretch_count;
	double scratch[MAX_PROBES];
};

static struct blocks blocks_of(struct pass *pass, size_t wanted)
{
	size_t size = pass->count / wanted + (pass->count < wanted), steps = pass->count - 1;
	struct blocks blocks = { .count = pass->count / size };
	double *scratch = pass->scratch, usual_us;

	for (size_t b = 0; b < blocks.count; b++) {
		size_t first = b * pass->count / blocks.count,
		       count = (b + 1) * pass->count / blocks.count - first;

		for (size_t i = 0; i < count; i++) {
			scratch[i] = pass->probes[first + i].rtt_us;
			blocks.medians[b].time_s += pass->probes[first + i].time_s / (double)count;
		}
		blocks.medians[b].rtt_us = rs_median(scratch, count);
	}
	for (size_t i = 0; i < steps; i++)
		scratch[i] = pass->probes[i + 1].rtt_us - pass->probes[i].rtt_us;
	usual_us = rs_median(scratch, steps);
	for (size_t i = 0; i < steps; i++)
		scratch[i] = fabs(scratch[i] - usual_us);
	/* From the median deviation of steps to the standard error of a median. */
	blocks.noise_us = 1.3 * rs_median(scratch, steps) / sqrt((double)size);
	return blocks;
}

static struct line fit(const struct blocks *blocks, size_t first, size_t last)
{
	const struct point *points = blocks->medians + first;
	size_t count = last - first + 1;
	double xx = 0, xy = 0, yy = 0, scatter_us, height_us;
	struct point mean = { 0 };
	struct line line = { 0 };

	for (size_t i = 0; i < count; i++) {
		mean.time_s += points[i].time_s / (double)count;
		mean.rtt_us += points[i].rtt_us / (double)count;
	}
	for (size_t i = 0; i < count; i++) {
		double x = points[i].time_s - mean.time_s, y = points[i].rtt_us - mean.rtt_us;

		xx += x * x;
		xy += x * y;
		yy += y * y;
	}
	line.ppm = xy / xx;
	line.low.time_s = points[0].time_s;
	line.top.time_s = points[count - 1].time_s;
	line.low.rtt_us = mean.rtt_us + line.ppm * (line.low.time_s - mean.time_s);
	line.top.rtt_us = mean.rtt_us + line.ppm * (line.top.time_s - mean.time_s);
	height_us = line.top.rtt_us - line.low.rtt_us;
	scatter_us = sqrt(fmax(0, yy - line.ppm * xy) / (double)(count - 2));
	line.ppm_error = fmax(scatter_us, blocks->noise_us) / sqrt(xx);
	if (height_us > 1e-6 && scatter_us <= fmax(MAX_SCATTER_PER_NOISE * blocks->noise_us,
						   height_us / STRAIGHT_ENOUGH))
		line.straightness = height_us / fmax(fmax(scatter_us, blocks->noise_us), 1e-9);
	return line;
}

static double height_us(const struct line *line)
{
	return line->top.rtt_us - line->low.rtt_us;
}

/* Whether the blocks in that time stay at @rtt_us. */
static bool is_flat(const struct blocks *blocks, double from_s, double to_s, double rtt_us,
		    const struct line *line)
{
	for (size_t b = 1; b < blocks->count; b++)
		if (blocks->medians[b].time_s > from_s && blocks->medians[b].time_s < to_s &&
		    fabs(blocks->medians[b].rtt_us - rtt_us) >
			    FLAT_SHARE * height_us(line) + 3 * blocks->noise_us)
			return false;
	return true;
}

static double drain_by_s(const struct line *line)
{
	return line->top.time_s + DRAIN_REACH * (line->top.time_s - line->low.time_s);
}

static bool is_better(const struct line *line, const struct line *other)
{
	bool straight = line->straightness >= MIN_STRAIGHTNESS;

	return straight == (other->straightness >= MIN_STRAIGHTNESS)
		       ? height_us(line) > height_us(other)
		       : straight;
}

static void improve(struct line *best, const struct blocks *blocks, double min_straightness)
{
	for (size_t first = 0; first + MIN_CLIMB_BLOCKS <= blocks->count; first++) {
		for (size_t last = first + MIN_CLIMB_BLOCKS - 1; last < blocks->count; last++) {
			struct line line = fit(blocks, first, last), inner;

			if (line.straightness < min_straightness || !is_better(&line, best) ||
			    !is_flat(blocks, -INFINITY, line.low.time_s, line.low.rtt_us, &line))
				continue;
			/* The blocks at its ends may hold some of the flat parts beyond them. */
			inner = fit(blocks, first + 1, last - 1);
			line.ppm = inner.ppm;
			line.ppm_error = inner.ppm_error;
			*best = line;
		}
	}
}

static void search_line(struct pass *pass, const struct blocks *blocks)
{
	struct line *best = &pass->best;

	improve(best, blocks, MIN_STRAIGHTNESS_IF_DRAINED);
	if (best->straightness == 0 && pass->count / FINE_BLOCKS >= MIN_PROBES_PER_FINE_BLOCK) {
		const struct blocks fine = blocks_of(pass, FINE_BLOCKS);

		improve(best, &fine, MIN_STRAIGHTNESS_ALONE);
	}
	for (size_t b = 2; best->straightness > 0 && b < blocks->count; b++)
		best->reached_limit |=
			blocks->medians[b].time_s > best->top.time_s &&
			blocks->medians[b].time_s < drain_by_s(best) &&
			blocks->medians[b].rtt_us <
				fmin(best->top.rtt_us, blocks->medians[b - 2].rtt_us) -
					DROP_SHARE * height_us(best);
}

static bool is_wanted(const struct pass *pass)
{
	/* The first stretches are a sufficient sample, but a far longer one may differ. */
	return pass->count >= MIN_CLIMB_BLOCKS &&
	       (pass->stretch_count < MAX_STRETCHES / 2 ||
		(pass->stretch_count < MAX_STRETCHES &&
		 pass->probes[pass->count - 1].time_s - pass->probes[0].time_s >
			 2 * pass->climbs->flat_s));
}

static void note_if_longest(struct rs_climbs *climbs, const struct blocks *blocks, double length_s)
{
	double lowest_us = INFINITY, highest_us = 0;

	for (size_t b = 0; b < blocks->count; b++) {
		lowest_us = fmin(lowest_us, blocks->medians[b].rtt_us);
		highest_us = fmax(highest_us, blocks->medians[b].rtt_us);
	}
	if (length_s > climbs->flat_s) {
		climbs->flat_s = length_s;
		climbs->flat_change_us = highest_us - lowest_us;
		climbs->flat_rises =
			blocks->medians[blocks->count - 1].rtt_us - blocks->medians[0].rtt_us >
			fmax(climbs->flat_change_us / 2, MIN_RISE_PER_NOISE * blocks->noise_us);
	}
}

/* Whether a counter starts to rise at the top: for the first time, or after none in the climb. */
static bool starts_a_counter(const struct rs_analysis *analysis, const struct line *line)
{
	double reach_s = drain_by_s(line) - line->top.time_s;

	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &analysis->findings->evidence[i];

		if (evidence->cause == RS_CAUSE_UNEXPLAINED || evidence->total == 0)
			continue;
		if (fabs(evidence->first_s - line->top.time_s) < reach_s ||
		    (rs_time_bins_sum(analysis->rises[i], line->low.time_s + reach_s,
				      line->top.time_s - reach_s / 2) < 0.5 &&
		     rs_time_bins_sum(analysis->rises[i], line->top.time_s, drain_by_s(line)) >=
			     MIN_BURST))
			return true;
	}
	return false;
}

static void end_stretch(struct pass *pass, bool by_fall)
{
	struct line *best = &pass->best;

	if (is_wanted(pass)) {
		const struct blocks blocks = blocks_of(pass, BLOCKS);
		double end_s = pass->probes[pass->count - 1].time_s;

		search_line(pass, &blocks);
		best->reached_limit |= (by_fall && end_s < drain_by_s(best)) ||
				       starts_a_counter(pass->analysis, best);
		if (!best->reached_limit &&
		    (best->straightness < MIN_STRAIGHTNESS_ALONE ||
		     !is_flat(&blocks, best->top.time_s, INFINITY, best->top.rtt_us, best)))
			best->straightness = 0;
		pass->stretches[pass->stretch_count++] =
			(struct stretch){ end_s - pass->probes[0].time_s, pass->first_us, *best };
		note_if_longest(pass->climbs, &blocks, end_s - pass->probes[0].time_s);
	}
	pass->count = pass->seen = 0;
	pass->stride = 1;
	pass->next_search = 3 * BLOCKS / 4;
	*best = (struct line){ 0 };
}

static void add_probe(struct pass *pass, struct point probe)
{
	if (pass->seen++ % pass->stride)
		return;
	if (pass->count == MAX_PROBES) {
		for (size_t i = 0; i < MAX_PROBES / 2; i++)
			pass->probes[i] = pass->probes[2 * i];
		pass->count = MAX_PROBES / 2;
		pass->stride *= 2;
	}
	pass->probes[pass->count++] = probe;
	if (pass->seen < pass->next_search)
		return;
	pass->next_search = (uint64_t)(GROWTH * (double)pass->seen);
	if (is_wanted(pass)) {
		const struct blocks blocks = blocks_of(pass, BLOCKS);

		search_line(pass, &blocks);
	}
}

static double quantile_of(const double *values_us, uint64_t seen, size_t capacity, double share)
{
	double copy_us[PROBES_IN_DIP];
	size_t count = rs_reservoir_count(seen, capacity);

	memcpy(copy_us, values_us, count * sizeof(*copy_us));
	rs_sort(copy_us, count);
	return rs_quantile(copy_us, count, share);
}

static double recent_us(const struct pass *pass, double share)
{
	return quantile_of(pass->recent_us, pass->recent, RECENT_PROBES, share);
}

/*
 * A dip's start may hold probes from before it, and one may be an outlier. Under DCQCN other
 * traffic's queue alternates between empty and full, so the high probes count, less their usual
 * scatter.
 */
static void add_to_dip(struct pass *pass, size_t fall, const struct rs_row *row)
{
	const struct rs_findings *findings = pass->analysis->findings;
	double rtt_us = row->rtt_us;
	struct rs_rtt_at_fall *at = &pass->climbs->at_falls[fall];

	if (fall != pass->fall) {
		*at = (struct rs_rtt_at_fall){ (float)recent_us(pass, 0.5), NAN };
		pass->fall = fall;
		pass->in_dip = 0;
	} else if (row->end_s > rs_fall_at(findings, fall)->onset_s + findings->detail_s &&
		   pass->in_dip < PROBES_IN_DIP && rtt_us > 0 && rtt_us < MAX_RTT_US) {
		double share;

		pass->in_dip_us[pass->in_dip++] = rtt_us;
		share = pass->in_dip == PROBES_IN_DIP ? HIGH_SHARE : 0.5;
		if (pass->in_dip == 3 || pass->in_dip == PROBES_IN_DIP)
			at->within_us = (float)(quantile_of(pass->in_dip_us, pass->in_dip,
							    PROBES_IN_DIP, share) -
						fmax(0, recent_us(pass, share) - at->before_us));
	}
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct rs_findings *findings = pass->analysis->findings;
	const struct rs_dip *dip =
		rs_dip_touching(findings, &pass->next_dip, row->start_s, row->end_s);

	if (dip)
		add_to_dip(pass, (size_t)(dip - findings->falls), row);
	if (dip || rs_touches_lasting(pass->analysis, row->start_s, row->end_s)) {
		if (pass->seen)
			end_stretch(pass, true);
		return;
	}
	if (!(row->rtt_us > 0 && row->rtt_us < MAX_RTT_US))
		return;
	add_probe(pass, (struct point){ (row->start_s + row->end_s) / 2, row->rtt_us });
	pass->recent_us[pass->recent++ % RECENT_PROBES] = row->rtt_us;
	if (pass->seen == RECENT_PROBES)
		pass->first_us = recent_us(pass, 0.5);
	if (pass->recent >= RECENT_PROBES && row->rtt_us < pass->climbs->lowest_us)
		pass->climbs->lowest_us = fmin(pass->climbs->lowest_us, recent_us(pass, 0.5));
}

static bool is_significant(const struct stretch *stretch, const struct stretch *end)
{
	const struct line *line = &stretch->line;

	return line->straightness >= MIN_STRAIGHTNESS ||
	       (line->straightness > 0 && stretch + 1 < end &&
		stretch[1].first_us < line->low.rtt_us + DROP_SHARE * height_us(line));
}

/* A clock mismatch is constant, so most stretches that could show the climb must show it. */
static struct rs_climb combine(const struct pass *pass)
{
	const struct stretch *end = pass->stretches + pass->stretch_count;
	struct rs_climb climb = RS_NO_CLIMB;
	const struct line *tallest = NULL;
	double weights = 0, missed = 0, squares = 0, full_us = 0, full = 0;

	for (const struct stretch *stretch = pass->stretches; stretch < end; stretch++)
		if (is_significant(stretch, end) &&
		    (!tallest || height_us(&stretch->line) > height_us(tallest)))
			tallest = &stretch->line;
	for (const struct stretch *stretch = pass->stretches; tallest && stretch < end; stretch++) {
		const struct line *line = &stretch->line;
		double weight = pow(height_us(line), 2);

		if (line->straightness == 0) {
			missed += stretch->length_s >= tallest->top.time_s - tallest->low.time_s &&
				  stretch->first_us < tallest->low.rtt_us + height_us(tallest) / 2;
			continue;
		}
		if (!climb.cycles++) {
			climb.start_s = line->low.time_s;
			climb.end_s = line->top.time_s;
			climb.base_us = line->low.rtt_us;
		}
		climb.last_end_s = line->top.time_s;
		climb.ppm += weight * line->ppm;
		/* One that the end of the series cut short does not show the threshold. */
		full_us += line->reached_limit ? height_us(line) : 0;
		full += line->reached_limit;
		squares += pow(weight * line->ppm_error, 2);
		weights += weight;
	}
	if (!tallest || missed > (double)climb.cycles)
		return RS_NO_CLIMB;
	climb.even = climb.conclusive = true;
	climb.ppm /= weights;
	climb.ppm_error = hypot(sqrt(squares) / weights, RS_MIN_PPM_ERROR * climb.ppm);
	/* The medians at its ends lie half a block inside it. */
	climb.height_us = (full > 0 ? full_us / full : height_us(tallest)) * (1 + 1.0 / BLOCKS);
	return climb;
}

int rs_find_climbs(const struct rs_analysis *analysis, struct rs_climbs *climbs,
		   struct rs_error *err)
{
	struct pass *pass = calloc(1, sizeof(*pass));
	int ret;

	*climbs =
		(struct rs_climbs){ .lowest_us = INFINITY,
				    .at_falls = rs_paged_calloc(analysis->findings->fall_count + 1,
								sizeof(*climbs->at_falls)) };
	if (!pass || !climbs->at_falls) {
		free(pass);
		return rs_out_of_memory(err);
	}
	pass->analysis = analysis;
	pass->climbs = climbs;
	pass->fall = SIZE_MAX;
	end_stretch(pass, false);
	ret = rs_scan(analysis, false, add_row, pass, err);
	end_stretch(pass, false);
	climbs->climb = combine(pass);
	free(pass);
	return ret;
}
