/* Series with a known answer, held in memory. They share no code with the simulator. */
#pragma once

#include "analysis/findings.h"
#include "check.h"

enum { PLANTED_COUNTERS = 4 };

enum shape { SQUARE, SAWTOOTH, SLOW_FALL, VEE, SHAPES };
enum noise { WHITE, CORRELATED, HEAVY_TAILED, ONE_SIDED, NOISES };

struct planted {
	size_t count;
	double row_s, level_gbps;
	double *gbps, *stall_us, *rtt_us;
	size_t counter_count;
	const char *names[PLANTED_COUNTERS];
	double *rises[PLANTED_COUNTERS];
	struct rs_conditions conditions;
	struct rs_findings findings;
};

struct planted *planted_flat(size_t count, double row_s, double level_gbps);
void planted_free(struct planted *series);

/* Returns the largest excursion, as a share of the level. @sigma is such a share too. */
double planted_noise(struct planted *series, enum noise noise, double sigma,
		     struct rs_random *random);
/* @onset and @length are in rows, and need not be whole. */
void planted_dip(struct planted *series, double onset, double length, double depth,
		 enum shape shape);
/* Adds a counter that reads 0 in every row, and returns its rows. */
double *planted_counter(struct planted *series, const char *name);
/* Makes a counter one that is read only in every @pace-th row. */
void planted_slow_down(const struct planted *series, double *rises, size_t pace);

struct rs_rows planted_rows(struct planted *series);
const struct rs_findings *planted_analyze(struct planted *series);
