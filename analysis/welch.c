/* Welch's t test, with Sidak's correction for the number of comparisons. */
#include "analysis/welch.h"

enum { HALVINGS = 40 };

void rs_running_stats_add(struct rs_running_stats *samples, double value)
{
	double step = value - samples->mean;

	if (isnan(value))
		return;
	samples->mean += step / (double)++samples->count;
	samples->squares += step * (value - samples->mean);
}

/* The regularised incomplete beta function, by a series that is quick for @x below its mean. */
static double beta_series(double x, double a, double b)
{
	double sum = 1, term = 1;

	for (int n = 0; term > 1e-14 * sum; n++) {
		term *= x * (a + b + n) / (a + 1 + n);
		sum += term;
	}
	return sum / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

/* The two-sided p-value of Student's t, where @x is freedom / (freedom + t^2). */
static double two_tails(double x, double freedom)
{
	double a = freedom / 2, b = 0.5;

	return x < (a + 1) / (a + b + 2) ? beta_series(x, a, b) : 1 - beta_series(1 - x, b, a);
}

static double critical_t(double p_value, double freedom)
{
	double low = 0, high = 1;

	for (int i = 0; i < HALVINGS; i++) {
		double x = (low + high) / 2;

		if (two_tails(x, freedom) < p_value)
			low = x;
		else
			high = x;
	}
	return sqrt(freedom * (1 - high) / high);
}

static double variance_of_mean(const struct rs_running_stats *samples)
{
	return samples->squares / (double)(samples->count - 1) / (double)samples->count;
}

/* Satterthwaite's approximation. With no variance at all, the two count alike. */
static double degrees_of_freedom(const struct rs_running_stats *base,
				 const struct rs_running_stats *arm)
{
	double share = variance_of_mean(base) / (variance_of_mean(base) + variance_of_mean(arm));

	if (isnan(share))
		share = 0.5;
	return 1 / (share * share / (double)(base->count - 1) +
		    (1 - share) * (1 - share) / (double)(arm->count - 1));
}

struct rs_welch rs_welch_of(const struct rs_running_stats *base, const struct rs_running_stats *arm,
			    size_t comparisons)
{
	struct rs_welch result = { rs_running_stats_mean(arm) - rs_running_stats_mean(base), NAN,
				   NAN, false };
	double freedom, critical, t;

	if (base->count < RS_MIN_ROUNDS_TO_TEST || arm->count < RS_MIN_ROUNDS_TO_TEST)
		return result;
	freedom = degrees_of_freedom(base, arm);
	critical = critical_t(1 - pow(RS_CONFIDENCE, 1 / (double)comparisons), freedom);
	result.margin = fmax(critical * sqrt(variance_of_mean(base) + variance_of_mean(arm)),
			     RS_MIN_DIFFERENCE * fmax(fabs(base->mean), fabs(arm->mean)));
	result.shown = fabs(result.difference) > result.margin;
	t = result.margin > 0 ? critical * result.difference / result.margin : 0;
	result.p_value = -expm1((double)comparisons *
				log1p(-two_tails(freedom / (freedom + t * t), freedom)));
	return result;
}
