#include "sampling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "uncertainty.h"

/* A line is fitted to this many points at most, which keeps the work linear. */
enum { MAX_LINE_POINTS = 1024, MIN_CHANGES = 4, MIN_STALE_ONE_IN = 10 };
/* Fewer readings may fit even times by chance. */
enum { MIN_EVEN_POINTS = 10 };
/* A rise below this share of the usual one is the edge of a burst, and not a whole refresh. */
#define PART_OF_A_REFRESH 0.45
#define MAX_EDGE_SHARE 0.1
#define MIN_EVEN_SHARE 0.7
/* An error below this share of a row is lost in the noise of any link. */
#define MIN_ERROR_SHARE 0.005
/* Rounding hides other errors up to its own size. */
#define ROUNDING_MARGIN 1.8

struct job {
	struct rs_byte_point *points;
	size_t count;
	double *scratch; /* One for each point. */
	double bytes_per_ns, time_error_ns;
};

static bool moved(const struct job *job, size_t index)
{
	return job->points[index].total.bytes != job->points[index - 1].total.bytes;
}

/* The usual number of readings from one change to the next; 0 unless the rest are stale copies. */
static size_t find_refresh(const struct job *job)
{
	size_t changes = 0, last = 0, even = 0, edges = 0, beside = 0, usual;
	double usual_bytes;
	bool has_copies = false;

	for (size_t i = 1; i < job->count; i++)
		if (moved(job, i))
			job->scratch[changes++] = rs_rise_bytes(&job->points[i]);
	if (changes < MIN_CHANGES)
		return 0;
	usual_bytes = rs_median_in_place(job->scratch, changes);
	changes = 0;
	for (size_t i = 1; i < job->count; i++) {
		if (moved(job, i) && last)
			job->scratch[changes++] = (double)(i - last);
		last = moved(job, i) ? i : last;
	}
	usual = (size_t)rs_median_in_place(job->scratch, changes);
	/* Rounding alone makes a few repeats, and those tell nothing of the times. */
	if (usual == 1 &&
	    job->points[job->count - 1].rounding_bytes > PART_OF_A_REFRESH / 2 * usual_bytes)
		return 0;
	for (size_t i = 0; i < changes; i++) {
		size_t gap = (size_t)job->scratch[i];

		even += 2 * gap + 2 >= usual && gap <= 2 * usual + 1;
		has_copies |= gap > 1 && gap <= 2 * usual + 1;
	}
	for (size_t i = 2; i + 1 < job->count; i++) {
		if (!moved(job, i) || (moved(job, i - 1) && moved(job, i + 1)))
			continue;
		beside++;
		edges += rs_rise_bytes(&job->points[i]) < PART_OF_A_REFRESH * usual_bytes;
	}
	if (!has_copies || (double)even < MIN_EVEN_SHARE * (double)changes ||
	    (usual == 1 && (double)edges > MAX_EDGE_SHARE * (double)beside))
		return 0;
	return usual;
}

/* Of a run of repeats that is too long to be stale, the port was idle: one in @usual stays. */
static size_t drop_stale_copies(struct job *job, size_t usual)
{
	struct rs_byte_point *points = job->points;
	size_t kept = 0, dropped = 0;

	for (size_t first = 0, end; first < job->count; first = end) {
		bool stale, trouble = false;

		for (end = first + 1; end < job->count && points[end].total.measured &&
				      points[end].total.bytes == points[first].total.bytes;)
			trouble |= points[end++].has_trouble;
		/* Other counters that moved in a lone row without bytes show a real stop. */
		stale = end - first <= 2 * usual + 1 &&
			!(usual == 1 && trouble && !points[first].has_trouble);
		/* The first value was counted at some unknown time before it was logged. */
		if (first || !stale || (usual == 1 && end == 1))
			points[kept++] = points[first];
		for (size_t i = first + 1; !stale && i < end; i++)
			if ((end - i) % usual == 0 && i - first >= usual)
				points[kept++] = points[i];
		dropped += stale ? end - first - 1 : 0;
		if (stale && end < job->count)
			points[end].has_trouble |= trouble;
	}
	job->count = kept;
	return dropped;
}

/* How far @point is from the line between @from and @to, as a share of what its error allows. */
typedef double deviation(const struct job *job, const struct rs_byte_point *from,
			 const struct rs_byte_point *point, const struct rs_byte_point *to);

static double time_deviation(const struct job *job, const struct rs_byte_point *from,
			     const struct rs_byte_point *point, const struct rs_byte_point *to)
{
	double share = (double)(point - from) / (double)(to - from);

	return fabs((double)(point->total.time_ns - from->total.time_ns) -
		    share * (double)(to->total.time_ns - from->total.time_ns)) /
	       job->time_error_ns;
}

static double bytes_deviation(const struct job *job, const struct rs_byte_point *from,
			      const struct rs_byte_point *point, const struct rs_byte_point *to)
{
	double length_ns = (double)(to->total.time_ns - from->total.time_ns);
	double bytes = (double)(to->total.bytes - from->total.bytes);
	double share = (double)(point->total.time_ns - from->total.time_ns) / length_ns;
	double rounding = (point->rounding_bytes + (1 - share) * from->rounding_bytes +
			   share * to->rounding_bytes) /
			  2;

	return fabs((double)(point->total.bytes - from->total.bytes) - share * bytes) /
	       (1 + fmax(ROUNDING_MARGIN * rounding,
			 job->time_error_ns * fmax(job->bytes_per_ns, bytes / length_ns)));
}

/* The point that is furthest beyond its error from the line; NULL if all are within theirs. */
static struct rs_byte_point *worst_between(const struct job *job, deviation *deviation_of,
					   struct rs_byte_point *from,
					   const struct rs_byte_point *to)
{
	struct rs_byte_point *worst = NULL;
	double largest = 1;

	for (struct rs_byte_point *point = from + 1; point < to; point++) {
		double its = deviation_of(job, from, point, to);

		worst = its > largest ? point : worst;
		largest = fmax(largest, its);
	}
	return worst;
}

static struct rs_byte_point *next_corner(struct rs_byte_point *point)
{
	while (!(++point)->is_corner)
		;
	return point;
}

static bool ends_a_line(const struct job *job, size_t i)
{
	return !i || i + 1 == job->count || !job->points[i].total.measured ||
	       !job->points[i + 1].total.measured ||
	       (i % MAX_LINE_POINTS == 0 && i + MAX_LINE_POINTS / 2 < job->count);
}

/*
 * Splits each line at its worst point until all are within their error (Douglas and Peucker), and
 * then joins the neighbours that need not be apart.
 */
static void mark_corners(const struct job *job, deviation *deviation_of)
{
	struct rs_byte_point *points = job->points, *last = points + job->count - 1;

	for (size_t i = 0; i < job->count; i++)
		points[i].is_corner = ends_a_line(job, i);
	for (struct rs_byte_point *from = points; from < last;) {
		struct rs_byte_point *worst =
			worst_between(job, deviation_of, from, next_corner(from));

		if (worst)
			worst->is_corner = true;
		else
			from = next_corner(from);
	}
	for (struct rs_byte_point *from = points; from < last;) {
		struct rs_byte_point *middle = next_corner(from);

		if (ends_a_line(job, (size_t)(middle - points)) ||
		    worst_between(job, deviation_of, from, next_corner(middle)))
			from = middle;
		else
			middle->is_corner = false;
	}
}

/* How much the rate changes from row to row. */
static double roughness(const struct job *job)
{
	double sum = 0, before = NAN;

	for (size_t i = 1; i < job->count; i++) {
		double rate = rs_rise_bytes(&job->points[i]) / fmax(rs_step_ns(&job->points[i]), 1);

		sum += isnan(before) ? 0 : fabs(rate - before);
		before = rate;
	}
	return sum;
}

/* Readings were taken evenly if times that are even, within @error_ns, give a steadier rate. */
static void even_out_times(struct job *job, double error_ns)
{
	struct rs_byte_point *points = job->points;
	double before = roughness(job);

	job->time_error_ns = error_ns;
	mark_corners(job, time_deviation);
	for (size_t from = 0, to = 1; to < job->count; to++) {
		double length_ns = (double)(points[to].logged_ns - points[from].logged_ns);

		if (!points[to].is_corner)
			continue;
		for (size_t i = from + 1; i < to; i++)
			points[i].total.time_ns =
				points[from].logged_ns +
				llround(length_ns * (double)(i - from) / (double)(to - from));
		from = to;
	}
	if (roughness(job) < before)
		return;
	for (size_t i = 0; i < job->count; i++)
		points[i].total.time_ns = points[i].logged_ns;
}

/* The last digit of the times, up to a minute, whatever the reader knew of it. */
static int64_t resolution_of(const struct job *job)
{
	int64_t resolution_ns = 60 * RS_SECOND;

	for (size_t i = 1; i < job->count; i++)
		while ((job->points[i].logged_ns - job->points[0].logged_ns) % resolution_ns)
			resolution_ns = resolution_ns > RS_SECOND ? RS_SECOND : resolution_ns / 10;
	return resolution_ns;
}

/* Where several readings share each time, the first of each was taken at about that time. */
static void trim_shared_times(struct job *job)
{
	struct rs_byte_point *points = job->points;
	size_t first = 1, last = job->count - 1;

	while (first < last && points[first].logged_ns == points[0].logged_ns)
		first++;
	while (last > first && points[last - 1].logged_ns == points[last].logged_ns)
		last--;
	if (last <= first)
		return;
	job->count = last - first + 1;
	memmove(points, points + first, job->count * sizeof(*points));
}

static void drop_shared_times(struct job *job)
{
	size_t kept = 1;
	bool measured = true;

	for (size_t i = 1; i < job->count; i++) {
		measured &= job->points[i].total.measured;
		if (job->points[i].total.time_ns <= job->points[kept - 1].total.time_ns)
			continue;
		job->points[kept] = job->points[i];
		job->points[kept++].total.measured = measured;
		measured = true;
	}
	job->count = kept;
}

static double mean_step_ns(const struct job *job)
{
	return (double)(job->points[job->count - 1].logged_ns - job->points[0].logged_ns) /
	       (double)MAX(job->count - 1, 1);
}

static double median_step_ns(const struct job *job)
{
	for (size_t i = 1; i < job->count; i++)
		job->scratch[i - 1] = rs_step_ns(&job->points[i]);
	return rs_median_in_place(job->scratch, job->count - 1);
}

static void correct_times(struct job *job, int64_t resolution_ns, bool has_ties,
			  struct rs_sampling *sampling)
{
	double step_ns = has_ties ? mean_step_ns(job) : median_step_ns(job);
	double error_ns = (double)MAX(resolution_ns, resolution_of(job));
	size_t usual = find_refresh(job), dropped = usual ? drop_stale_copies(job, usual) : 0;

	if (dropped)
		error_ns += 1.5 * step_ns;
	if (has_ties)
		trim_shared_times(job);
	if (error_ns > MIN_ERROR_SHARE * step_ns &&
	    job->count > (has_ties || dropped ? 2 : MIN_EVEN_POINTS))
		even_out_times(job, error_ns);
	drop_shared_times(job);
	if (dropped > job->count / MIN_STALE_ONE_IN && job->count > 1)
		sampling->refresh_s = median_step_ns(job) / 1e9;
}

static void average_over_errors(struct job *job, struct rs_sampling *sampling)
{
	size_t moving = 0;
	double rounding_ns = 0;

	for (size_t i = 1; i < job->count; i++)
		if (moved(job, i))
			job->scratch[moving++] =
				rs_rise_bytes(&job->points[i]) / rs_step_ns(&job->points[i]);
	job->bytes_per_ns = rs_median_in_place(job->scratch, moving);
	job->time_error_ns = rs_reading_error_ns(job->points, job->count, job->scratch);
	if (moving)
		rounding_ns = ROUNDING_MARGIN * job->points[job->count - 1].rounding_bytes /
			      job->bytes_per_ns;
	if (job->time_error_ns + rounding_ns < MIN_ERROR_SHARE * median_step_ns(job))
		return;
	sampling->uncertainty_s = fmax(job->time_error_ns, rounding_ns) / 1e9;
	mark_corners(job, bytes_deviation);
}

bool rs_undo_sampling(struct rs_byte_totals *totals, int64_t resolution_ns,
		      struct rs_sampling *sampling)
{
	struct job job = { .points = totals->points, .count = totals->count };

	*sampling = (struct rs_sampling){ NAN, NAN };
	if (job.count < 2)
		return true;
	job.scratch = calloc(job.count, sizeof(*job.scratch));
	if (!job.scratch)
		return false;
	if (totals->counter->kind == RS_LOG_TOTAL)
		correct_times(&job, resolution_ns, totals->counter->ties, sampling);
	else
		drop_shared_times(&job);
	for (size_t i = 0; i < job.count; i++)
		job.points[i].is_corner = true;
	if (totals->counter->kind == RS_LOG_TOTAL && job.count > 2)
		average_over_errors(&job, sampling);
	totals->count = job.count;
	free(job.scratch);
	return true;
}
