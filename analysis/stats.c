#include "analysis/stats.h"

#include <math.h>

#include "base/paged.h"

/* Each dip has several medians of a few values, which insertion sorts fastest. */
enum { FEW_VALUES = 32 };

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

void rs_sort(double *values, size_t count)
{
	if (count > FEW_VALUES) {
		rs_paged_sort(values, count, sizeof(*values), compare);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		double value = values[i];
		size_t at = i;

		for (; at && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
}

size_t rs_lower_bound(const double *sorted, size_t count, double value)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sorted[middle] < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double rs_quantile(const double *sorted, size_t count, double share)
{
	double position;
	size_t below;

	if (!count)
		return NAN;
	position = share * (double)(count - 1);
	below = (size_t)position;
	if (below + 1 >= count)
		return sorted[count - 1];
	return sorted[below] + (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

double rs_median(double *values, size_t count)
{
	rs_sort(values, count);
	return rs_quantile(values, count, 0.5);
}

double rs_log_binomial_tail(size_t trials, size_t hits, double probability)
{
	double n = (double)trials, k = (double)hits, sum = 1, term = 1;

	/* At or below the mean the tail is over a half, and no caller cares by how much. */
	if (probability >= 1 || k <= n * probability)
		return 0;
	for (size_t i = hits; i < trials && term > 1e-12; i++) {
		term *= (n - (double)i) / (double)(i + 1) * probability / (1 - probability);
		sum += term;
	}
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(probability) +
	       (n - k) * log1p(-probability) + log(sum);
}

void rs_trials_add(struct rs_trials *trials, double probability, bool hit)
{
	trials->count++;
	trials->hits += hit;
	trials->probability_sum += probability;
	trials->at_least[0] = 1;
	for (size_t k = trials->count; k > 0 && k <= RS_EXACT_TRIALS; k--)
		trials->at_least[k] +=
			probability * (trials->at_least[k - 1] - trials->at_least[k]);
}

double rs_trials_log_p_value(const struct rs_trials *trials)
{
	if (!trials->hits)
		return 0;
	if (trials->count <= RS_EXACT_TRIALS)
		return log(trials->at_least[trials->hits]);
	/* The mean of unequal probabilities gives an upper bound (Hoeffding). */
	return rs_log_binomial_tail(trials->count, trials->hits,
				    trials->probability_sum / (double)trials->count);
}
