/* Seeded random numbers. The benchmark has its own, so that it shares nothing with the product. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define ONE_OF(dice, array) ((array)[below(dice, COUNT(array))])

struct dice {
	uint64_t state;
};

struct dice dice_for(const char *name, uint64_t seed);
/* New dice, unrelated to what @dice will give. */
struct dice dice_from(struct dice *dice);

double between(struct dice *dice, double low, double high);
/* Even on a logarithmic scale. */
double log_between(struct dice *dice, double low, double high);
int below(struct dice *dice, int count);
bool chance(struct dice *dice, double share);
double exponential(struct dice *dice);
double gaussian(struct dice *dice);
double student(struct dice *dice, double freedom);
double poisson(struct dice *dice, double mean);
