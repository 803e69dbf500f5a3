#include "byte_totals.h"

#include <stdlib.h>

#include "analysis/causes.h"
#include "base/clock.h"

static unsigned grade_of(const struct rs_log_counter *counter, enum rs_direction direction)
{
	if (!counter->known.name || counter->known.host != RS_LOCAL || !counter->points.count)
		return RS_NO_GRADE;
	return rs_logged_byte_grade(counter->known.source, counter->known.name, direction);
}

static const struct rs_log_counter *best_counter(const struct rs_log_series *series,
						 enum rs_direction direction)
{
	const struct rs_log_counter *counter, *best = NULL;

	for (size_t i = 0; (counter = rs_queue_at(&series->counters, i)); i++)
		if (grade_of(counter, direction) < (best ? grade_of(best, direction) : RS_NO_GRADE))
			best = counter;
	return best;
}

bool rs_log_has_bytes(const struct rs_log_series *series)
{
	return best_counter(series, RS_SENT) || best_counter(series, RS_RECEIVED);
}

size_t rs_points_until(const struct rs_log_counter *counter, size_t from,
		       const struct rs_byte_totals *totals, const struct rs_byte_point *point)
{
	const struct rs_log_point *next = rs_queue_at(&counter->points, point->index);

	/* Readings that share a coarse time are told apart by their place. */
	if (counter->points.count == totals->counter->points.count &&
	    next->time_ns == point->logged_ns)
		return point->index + 1 > from ? point->index + 1 : from;
	while ((next = rs_queue_at(&counter->points, from)) && next->time_ns <= point->logged_ns)
		from++;
	return from;
}

/* Sets each point's bytes to their rise since the point before. */
static void add_rises(const struct rs_log_counter *counter, struct rs_byte_totals *totals)
{
	const struct rs_log_point *logged = rs_queue_at(&counter->points, 0);
	const struct rs_counter_name *name = counter->known.name;
	size_t taken = 1;

	for (size_t i = 0; i < totals->count; i++) {
		struct rs_byte_point *point = &totals->points[i];

		for (size_t end = rs_points_until(counter, taken, totals, point); taken < end;
		     taken++) {
			const struct rs_log_point *now = &logged[taken];
			uint64_t rise = 0;
			enum rs_step step = rs_counter_step(name, now[-1].raw, now->raw,
							    now->time_ns - now[-1].time_ns, &rise);

			totals->resets += step == RS_STEP_RESET;
			point->total.measured &= step == RS_STEP_RISE && now->measured;
			point->total.bytes += rise;
		}
		point->rounding_bytes +=
			logged[taken - 1].rounding * (float)(name->unit ? name->unit : 1);
	}
}

static void mark_trouble(const struct rs_log_counter *counter, struct rs_byte_totals *totals)
{
	const struct rs_log_point *logged = rs_queue_at(&counter->points, 0);
	size_t taken = 1;

	if (!logged || !counter->known.name ||
	    !rs_has_cause(rs_path("local_%s", counter->known.name->ours).text))
		return;
	for (size_t i = 0; i < totals->count; i++) {
		size_t end = rs_points_until(counter, taken, totals, &totals->points[i]);

		totals->points[i].has_trouble |= logged[end - 1].raw > logged[taken - 1].raw;
		taken = end;
	}
}

/* When summer time begins, a local clock skips an hour in which nothing was counted. */
static bool skips_an_hour(const struct rs_log *log, const struct rs_byte_point *point)
{
	int64_t usual_ns = point[-1].logged_ns - point[-2].logged_ns;
	int64_t over_ns = point->logged_ns - point[-1].logged_ns - RS_HOUR_NS;

	return rs_log_may_be_local(log) && usual_ns < RS_HOUR_NS && over_ns >= 0 &&
	       over_ns <= 2 * usual_ns + RS_SECOND;
}

bool rs_byte_totals_unmeasured(const struct rs_log_counter *counter, struct rs_byte_totals *totals)
{
	const struct rs_log_point *logged = rs_queue_at(&counter->points, 0);

	*totals = (struct rs_byte_totals){ .counter = counter, .count = counter->points.count };
	totals->points = calloc(totals->count + 1, sizeof(*totals->points));
	for (size_t i = 0; totals->points && i < totals->count; i++)
		totals->points[i] = (struct rs_byte_point){ .total.time_ns = logged[i].time_ns,
							    .logged_ns = logged[i].time_ns,
							    .index = i,
							    .is_corner = true };
	return totals->points != NULL;
}

bool rs_byte_totals_of(const struct rs_log *log, const struct rs_log_series *series,
		       enum rs_direction direction, struct rs_byte_totals *totals)
{
	const struct rs_log_counter *counter, *best = best_counter(series, direction);

	*totals = (struct rs_byte_totals){ 0 };
	if (!best)
		return true;
	if (!rs_byte_totals_unmeasured(best, totals))
		return false;
	for (size_t i = 0; i < totals->count; i++)
		totals->points[i].total.measured = !rs_log_is_untimed(log);
	for (size_t i = 0; (counter = rs_queue_at(&series->counters, i)); i++) {
		/* Two exporters may give the same counter. */
		if (counter == best || (grade_of(counter, direction) == grade_of(best, direction) &&
					counter->known.name != best->known.name))
			add_rises(counter, totals);
		mark_trouble(counter, totals);
	}
	for (size_t i = 1; i < totals->count; i++) {
		struct rs_byte_point *point = &totals->points[i];

		if (i > 1 && skips_an_hour(log, point)) {
			totals->skips_an_hour = true;
			point->total.measured = false;
		}
		point->total.bytes =
			point[-1].total.bytes + (point->total.measured ? point->total.bytes : 0);
	}
	return true;
}
