/* One counter's test against the onsets of the falls. */
#pragma once

#include "attribution.h"

/* Of a lasting fall only the onset is tested, since it may contain dips of its own. */
static inline double rs_tested_length_s(const struct rs_dip *fall)
{
	return fall->lasting ? 0 : fall->end_s - fall->onset_s;
}

struct rs_onset_test;

/* Borrows both. NULL when memory runs out. */
struct rs_onset_test *rs_onset_test_create(const struct rs_findings *findings,
					   const struct rs_evidence *evidence);
/* Accepts NULL. */
void rs_onset_test_destroy(struct rs_onset_test *test);

/* Readings, in time order. False when memory runs out. */
bool rs_onset_test_add(struct rs_onset_test *test, double start_s, double end_s, double rise);

/* Returns the p-value, corrected for the number of windows tested. */
double rs_onset_test_finish(struct rs_onset_test *test);

/* After the finish: what the counter did at one fall. */
enum rs_counter_response rs_onset_test_response(const struct rs_onset_test *test, size_t fall);
