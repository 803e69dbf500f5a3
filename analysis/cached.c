#include "cached.h"

#include <math.h>
#include <stdint.h>

#define MIN_RISES_PER_FALL 1.5
/* This share of its rises come after about as many zeros as the rise before did. */
#define STEADY_SHARE 0.8
#define STEADY_TOLERANCE 0.1
enum { MIN_ZEROS = 2 };

struct pass {
	size_t count;
	struct beat {
		double zeros, zeros_before;
		uint64_t rises, steady;
	} beats[RS_MAX_COUNTERS];
};

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	for (size_t i = 0; i < pass->count; i++) {
		struct beat *beat = &pass->beats[i];

		beat->zeros += row->rises[i] == 0;
		if (!(row->rises[i] > 0))
			continue;
		beat->rises++;
		beat->steady +=
			beat->zeros >= MIN_ZEROS && fabs(beat->zeros - beat->zeros_before) <=
							    1 + STEADY_TOLERANCE * beat->zeros;
		beat->zeros_before = beat->zeros;
		beat->zeros = 0;
	}
}

int rs_find_cached_counters(const struct rs_rows *rows, size_t falls, bool *cached,
			    struct rs_error *err)
{
	struct pass pass = { .count = rows->counter_count };
	int ret = rows->scan(rows->state, true, add_row, &pass, err);

	for (size_t i = 0; i < pass.count; i++) {
		double rises = (double)pass.beats[i].rises;

		/* The first two rises have no spacing to agree with. */
		cached[i] = rises > 2 + MIN_RISES_PER_FALL * (double)falls &&
			    (double)pass.beats[i].steady >= STEADY_SHARE * (rises - 2);
	}
	return ret;
}
