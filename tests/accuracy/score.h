/* Compares the product's reports with the planted answers. */
#pragma once

#include <jansson.h>

#include "trial.h"

enum measure {
	RIGHT,
	WRONG,
	FALSE_DIP,
	FALSE_PERIOD,
	PERIOD,
	HARMONIC,
	DIP_COUNT,
	PPM,
	FALSE_FINDING,
	MISSED_LOSS,
	KIND,
	RULED_OUT,
	MEASURES,
};

struct tally {
	int scored[MEASURES], missed[MEASURES];
};

/* Returns a bit for each measure missed. @report is NULL if the product gave none. */
unsigned score(const struct answer *answer, const json_t *report, struct tally *tally);
void print_miss(const struct answer *answer, const json_t *report, unsigned missed, FILE *out);
void add_tally(struct tally *sum, const struct tally *tally);
/* Returns whether every rate is within its limit. */
bool print_table(const struct tally tallies[CLASSES]);
