#include "default_interval.h"

#include "base/text.h"
#include "run/session.h"

/* A fast link's rate is clear at once. A slow one must be watched past its shaper's first burst. */
enum { ENOUGH_COMPLETIONS = 200 };
#define MIN_WAIT_NS (500 * RS_MS)

int64_t rs_interval_for(uint64_t completions, int64_t elapsed_ns)
{
	static const int64_t multiples[] = { 1, 2, 5, 10, 20, 50 };
	double per_ns = (double)completions / (double)elapsed_ns;

	if (completions < ENOUGH_COMPLETIONS &&
	    elapsed_ns < (completions ? MIN_WAIT_NS : RS_SECOND))
		return 0;
	for (size_t i = 0; i < RS_COUNT_OF(multiples); i++) {
		int64_t interval_ns = multiples[i] * RS_DEFAULT_INTERVAL_NS;

		if (per_ns * (double)interval_ns >= RS_COMPLETIONS_PER_ROW)
			return interval_ns;
	}
	return RS_SECOND;
}
