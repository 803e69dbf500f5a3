#include "dice.h"

#include <math.h>

/* Above this mean, a Poisson count is drawn from its normal approximation. */
#define LARGE_MEAN 20

/* SplitMix64 (Steele, Lea and Flood). */
static uint64_t roll(struct dice *dice)
{
	uint64_t bits = dice->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

struct dice dice_from(struct dice *dice)
{
	return (struct dice){ roll(dice) };
}

struct dice dice_for(const char *name, uint64_t seed)
{
	struct dice dice = { seed };

	for (; *name; name++)
		dice.state = roll(&dice) + *name;
	return dice_from(&dice);
}

/* Never 0 or 1. */
static double unit(struct dice *dice)
{
	return ((roll(dice) >> 12) + 0.5) * 0x1p-52;
}

double between(struct dice *dice, double low, double high)
{
	return low + (high - low) * unit(dice);
}

double log_between(struct dice *dice, double low, double high)
{
	return low * pow(high / low, unit(dice));
}

int below(struct dice *dice, int count)
{
	return (int)(roll(dice) % count);
}

bool chance(struct dice *dice, double share)
{
	return unit(dice) < share;
}

double exponential(struct dice *dice)
{
	return -log(unit(dice));
}

double gaussian(struct dice *dice)
{
	double radius = sqrt(2 * exponential(dice));

	return radius * cos(2 * M_PI * unit(dice));
}

/* Bailey's polar method. */
double student(struct dice *dice, double freedom)
{
	double radius = sqrt(freedom * (pow(unit(dice), -2 / freedom) - 1));

	return radius * cos(2 * M_PI * unit(dice));
}

double poisson(struct dice *dice, double mean)
{
	int count = 0;

	if (mean > LARGE_MEAN)
		return fmax(0, round(mean + sqrt(mean) * gaussian(dice)));
	while ((mean -= exponential(dice)) > 0)
		count++;
	return count;
}
