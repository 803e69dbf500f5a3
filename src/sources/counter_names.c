#include "sources/counter_names.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "name_tables.h"
#include "sources/source.h"

/* No event comes faster than the smallest packets do at 800G, about 2^30 a second. */
#define MAX_EVENTS_PER_S 0x1p30
#define WRAP_32 (UINT64_C(1) << 32)

/* The source's table; an empty one if it has none, or shares that of an earlier source. */
static struct rs_name_table table_of(size_t source)
{
	const struct rs_name_table *names = rs_sources[source][0]->names;

	for (size_t s = 0; s < source; s++)
		if (rs_sources[s][0]->names == names)
			names = NULL;
	return names ? *names : (struct rs_name_table){ 0 };
}

/* A text log looks up every one of its lines, so the rows are hashed. */
static const struct rs_name_row *slots[4096];

/* The slot that holds that row, or the empty one where it belongs. */
static const struct rs_name_row **slot_of(const char *source, const char *vendor)
{
	size_t at = 0;

	for (const char *letter = vendor; *letter; letter++)
		at = at * 31 + (unsigned char)*letter;
	for (;; at++) {
		const struct rs_name_row **slot = &slots[at % RS_COUNT_OF(slots)];

		if (!*slot || (strcmp((*slot)->name.vendor, vendor) == 0 &&
			       strcmp((*slot)->source, source) == 0))
			return slot;
	}
}

static void fill_slots(void)
{
	for (size_t s = 0; s < rs_source_count; s++) {
		const struct rs_name_table table = table_of(s);

		for (size_t i = 0; i < table.count; i++) {
			const struct rs_name_row **slot =
				slot_of(table.rows[i].source, table.rows[i].name.vendor);

			*slot = *slot ? *slot : &table.rows[i];
		}
	}
}

const struct rs_counter_name *rs_counter_lookup(const char *source, const char *vendor)
{
	static pthread_once_t filled = PTHREAD_ONCE_INIT;
	static const struct rs_counter_name unnamed;
	const struct rs_name_row *row;

	pthread_once(&filled, fill_slots);
	row = *slot_of(source, vendor);
	return row ? &row->name : &unnamed;
}

const struct rs_name_row *rs_counter_row_for(const char *ours)
{
	for (size_t s = 0; s < rs_source_count; s++) {
		const struct rs_name_table table = table_of(s);

		for (size_t i = 0; i < table.count; i++)
			if (strcmp(table.rows[i].name.ours, ours) == 0)
				return &table.rows[i];
	}
	return NULL;
}

unsigned rs_counter_order(const struct rs_counter_name *name)
{
	unsigned order = 0;

	for (size_t s = 0; s < rs_source_count; s++) {
		const struct rs_name_table table = table_of(s);

		for (size_t i = 0; i < table.count; i++, order++)
			if (strcmp(table.rows[i].name.ours, name->ours) == 0)
				return order;
	}
	return order;
}

bool rs_is_our_counter(const char *ours)
{
	/* An unknown name comes after all others. */
	return rs_counter_order(&(struct rs_counter_name){ .ours = ours }) <
	       rs_counter_order(&(struct rs_counter_name){ .ours = "" });
}

bool rs_samples_have_column(const struct rs_sample *sample, const char *ours, unsigned max_rank)
{
	for (; sample; sample = sample->next) {
		for (size_t i = 0; i < sample->count; i++) {
			const struct rs_counter_name *name =
				rs_counter_lookup(sample->source, sample->readings[i].name);

			if (name->ours && name->rank <= max_rank &&
			    (strcmp(name->ours, ours) == 0 ||
			     (name->of_flow && strcmp(name->of_flow, ours) == 0)))
				return true;
		}
	}
	return false;
}

/*
 * Drivers print 32-bit counters as 64-bit ones, and widths vary with firmware. So a decrease is a
 * wrap if the counter could have passed 2^32 in the time, and a reset otherwise.
 */
static bool wrapped(uint64_t before, uint64_t now, int64_t elapsed_ns)
{
	double max_rise = MAX_EVENTS_PER_S * fmin(fmax(rs_seconds(elapsed_ns), 0.01), 1);

	return before < WRAP_32 && (double)(now + WRAP_32 - before) <= max_rise;
}

enum rs_step rs_counter_step(const struct rs_counter_name *name, uint64_t before, uint64_t now,
			     int64_t elapsed_ns, uint64_t *rise)
{
	uint64_t stop = name->stop_bits ? (UINT64_C(1) << name->stop_bits) - 1 : UINT64_MAX;
	uint64_t unit = name->unit ? name->unit : 1;

	if (now == stop)
		return RS_STEP_SATURATED;
	if (now < before && (before == stop || name->wide || !wrapped(before, now, elapsed_ns))) {
		/* After a smaller decrease it did not restart at 0; its value would be a spike. */
		*rise = now <= before / 2 ? now * unit : 0;
		return RS_STEP_RESET;
	}
	*rise = (now < before ? now + WRAP_32 - before : now - before) * unit;
	return RS_STEP_RISE;
}
