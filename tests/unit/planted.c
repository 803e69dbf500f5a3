#include "planted.h"

static double *filled(size_t count, double value)
{
	double *values = malloc(count * sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = value;
	return values;
}

struct planted *planted_flat(size_t count, double row_s, double level_gbps)
{
	struct planted *series = malloc(sizeof(*series));

	*series = (struct planted){ count,
				    row_s,
				    level_gbps,
				    filled(count, level_gbps),
				    .stall_us = filled(count, NAN),
				    .rtt_us = filled(count, NAN) };
	return series;
}

void planted_free(struct planted *series)
{
	for (size_t i = 0; i < series->counter_count; i++)
		free(series->rises[i]);
	rs_findings_release(&series->findings);
	free(series->gbps);
	free(series->stall_us);
	free(series->rtt_us);
	free(series);
}

/* Student's t with four degrees of freedom, scaled to a variance of 1. */
static double heavy_tailed(struct rs_random *random)
{
	double chi_square = -2 * log(rs_random_unit(random) * rs_random_unit(random));

	return normal(random) / sqrt(chi_square / 4) / M_SQRT2;
}

double planted_noise(struct planted *series, enum noise noise, double sigma,
		     struct rs_random *random)
{
	double keep = noise == CORRELATED ? uniform(random, 0.5, 0.95) : 0;
	double value = normal(random), largest = 0;

	for (size_t i = 0; i < series->count; i++) {
		if (noise == HEAVY_TAILED)
			value = heavy_tailed(random);
		else if (noise == ONE_SIDED)
			value = -fabs(normal(random));
		else
			value = keep * value + sqrt(1 - keep * keep) * normal(random);
		series->gbps[i] += series->level_gbps * sigma * value;
		largest = fmax(largest, fabs(sigma * value));
	}
	return largest;
}

void planted_dip(struct planted *series, double onset, double length, double depth,
		 enum shape shape)
{
	for (size_t i = (size_t)onset; i < series->count && (double)i < onset + length; i++) {
		double from = fmax((double)i, onset), to = fmin((double)i + 1, onset + length);
		double phase = ((from + to) / 2 - onset) / length, share = 1;

		if (shape == SAWTOOTH)
			share = 1 - phase;
		else if (shape == SLOW_FALL)
			share = phase;
		else if (shape == VEE)
			share = 1 - fabs(2 * phase - 1);
		series->gbps[i] =
			fmax(0, series->gbps[i] - series->level_gbps * depth * share * (to - from));
	}
}

double *planted_counter(struct planted *series, const char *name)
{
	series->names[series->counter_count] = name;
	series->rises[series->counter_count] = filled(series->count, 0);
	return series->rises[series->counter_count++];
}

void planted_slow_down(const struct planted *series, double *rises, size_t pace)
{
	double unread = 0;

	for (size_t i = 0; i < series->count; i++) {
		unread += rises[i];
		rises[i] = NAN;
		if ((i + 1) % pace == 0) {
			rises[i] = unread;
			unread = 0;
		}
	}
}

static int scan(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		struct rs_error *err)
{
	const struct planted *series = state;
	double rises[PLANTED_COUNTERS];

	for (size_t i = 0; i < series->count; i++) {
		const struct rs_row row = { (double)i * series->row_s,
					    (double)(i + 1) * series->row_s,
					    series->gbps[i],
					    series->stall_us[i],
					    rises,
					    series->rtt_us[i],
					    NAN,
					    NAN };

		for (size_t c = 0; c < series->counter_count; c++)
			rises[c] = series->rises[c][i];
		visit(context, &row);
	}
	return 0;
}

struct rs_rows planted_rows(struct planted *series)
{
	return (struct rs_rows){ series->counter_count, series->names, series, scan };
}

const struct rs_findings *planted_analyze(struct planted *series)
{
	struct rs_rows rows = planted_rows(series);
	struct rs_error err;

	rs_findings_release(&series->findings);
	assert_int_equal(rs_analyze(&rows, &series->conditions, &series->findings, &err), 0);
	return &series->findings;
}
