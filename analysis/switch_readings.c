/* How much a switch's counter rose, how often it really changes, and when it was active. */
#include "analysis/switch.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/stats.h"

/* The shortest gap between changes may span this many updates. */
enum { MAX_UPDATES_PER_GAP = 6, MANY_GAPS = 12 };
#define MIN_FITTING_SHARE 0.9
#define MAX_CHANCE_OF_FIT 0.01
/* A change is seen up to one reading late, and readings are not quite even. */
#define TOLERANCE_READINGS 1.1

size_t rs_switch_reading_at(const struct rs_queue *readings, double time_s)
{
	const struct rs_switch_reading *all = rs_queue_at(readings, 0);
	size_t low = 0, high = readings->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].time_s < time_s)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double rs_switch_amount(const struct rs_switch_counter *counter, double from_s, double to_s)
{
	const struct rs_switch_reading *all = rs_queue_at(&counter->readings, 0);
	size_t first = rs_switch_reading_at(&counter->readings, from_s);
	double amount = 0;

	for (size_t i = first ? first : 1; i < counter->readings.count && all[i - 1].time_s < to_s;
	     i++) {
		double share = (fmin(to_s, all[i].time_s) - fmax(from_s, all[i - 1].time_s)) /
			       (all[i].time_s - all[i - 1].time_s);

		if (counter->is_level)
			amount = fmax(amount, share > 0 ? all[i].value : 0);
		else
			amount += share * (all[i].value - all[i - 1].value);
	}
	return amount;
}

/* The interval near @update_s of which nearly all the sorted gaps are multiples; 0 if none is. */
static double fit_multiples(const double *gaps_s, size_t count, double update_s, double read_s)
{
	double sum_s = 0, updates = 0, fitting = 0;

	for (size_t i = 0; i < count; i++) {
		double multiple = fmax(1, round(gaps_s[i] / update_s));

		/* The estimate's own error grows with the multiple. */
		if (fabs(gaps_s[i] - multiple * update_s) >
		    TOLERANCE_READINGS * read_s * (1 + (updates > 0 ? multiple / updates : 0)))
			continue;
		fitting++;
		sum_s += gaps_s[i];
		updates += multiple;
		update_s = sum_s / updates;
	}
	return fitting >= MIN_FITTING_SHARE * (double)count ? update_s : 0;
}

/* A cached counter changes only at multiples of its update interval, however often it is read. */
static double update_s_of(double *gaps_s, size_t count, double read_s)
{
	double shortest_s;

	rs_sort(gaps_s, count);
	/* Not the very shortest: one late reading halves a gap. */
	shortest_s = count ? gaps_s[count / 20] : 0;
	for (unsigned parts = 1; parts <= MAX_UPDATES_PER_GAP && shortest_s / parts > 1.5 * read_s;
	     parts++) {
		double update_s = fit_multiples(gaps_s, count, shortest_s / parts, read_s);

		if (update_s > 0 &&
		    ((parts == 1 && count >= MANY_GAPS) ||
		     pow(3 * read_s / update_s, (double)count - 1) < MAX_CHANCE_OF_FIT))
			return update_s;
	}
	return read_s;
}

bool rs_measure_updates(const struct rs_switch_counter *counter,
			struct rs_switch_evidence *evidence)
{
	const struct rs_switch_reading *all = rs_queue_at(&counter->readings, 0);
	size_t steps = counter->readings.count - 1, gaps = 0;
	double *gaps_s = calloc(counter->readings.count + 1, sizeof(*gaps_s)), changed_s = NAN;

	if (!gaps_s)
		return false;
	for (size_t i = 0; i < steps; i++)
		gaps_s[i] = all[i + 1].time_s - all[i].time_s;
	evidence->read_s = rs_median(gaps_s, steps);
	for (size_t i = 1; i <= steps; i++) {
		if (all[i].value == all[i - 1].value)
			continue;
		if (!isnan(changed_s))
			gaps_s[gaps++] = all[i].time_s - changed_s;
		changed_s = all[i].time_s;
	}
	evidence->update_s = update_s_of(gaps_s, gaps, evidence->read_s);
	free(gaps_s);
	return true;
}

bool rs_switch_spans(const struct rs_switch_counter *counter, double update_s,
		     struct rs_queue *spans)
{
	const struct rs_switch_reading *all = rs_queue_at(&counter->readings, 0);
	struct rs_switch_span span = { 0 };
	double spread_from_s = INFINITY;

	spans->count = 0;
	for (size_t i = 1; i < counter->readings.count; i++)
		if (!rs_queue_push(spans, &span))
			return false;
	/* From the end, since a change is spread over the readings before it. */
	for (size_t i = spans->count; i > 0; i--) {
		double rise = all[i].value - all[i - 1].value;

		span.start_s = all[i - 1].time_s;
		span.end_s = all[i].time_s;
		if (rise != 0)
			spread_from_s = fmin(span.start_s, span.end_s - update_s);
		if (rise != 0 || (span.start_s + span.end_s) / 2 < spread_from_s)
			span.height = counter->is_level
					      ? all[i].value
					      : rise / fmax(update_s, span.end_s - span.start_s);
		*(struct rs_switch_span *)rs_queue_at(spans, i - 1) = span;
	}
	return true;
}
