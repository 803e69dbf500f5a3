/*
 * Seeded families of series, each judged by how often the analysis is wrong about it. SEED and
 * TRIALS in the environment try fresh ones; VERBOSE names each miss.
 */
#include "planted.h"

static uint64_t first_seed = 1;
static unsigned trials = 200;

struct trial {
	struct rs_random random;
	struct planted *series;
	enum noise noise;
	enum shape shape;
	double sigma, depth;
	double period, length; /* In rows. */
	double onsets[64];
	size_t dips;
};

static double log_uniform(struct trial *trial, double low, double high)
{
	return exp(uniform(&trial->random, log(low), log(high)));
}

static size_t pick(struct trial *trial, size_t count)
{
	return rs_random_bits(&trial->random) % count;
}

/* A noisy level, and a depth that stands clear of its noise. */
static void begin(struct trial *trial, double rows)
{
	double largest;

	trial->series = planted_flat((size_t)rows, log_uniform(trial, 1e-4, 0.1),
				     log_uniform(trial, 25, 800));
	trial->noise = pick(trial, NOISES);
	trial->sigma = log_uniform(trial, 1e-4, 0.015);
	largest = planted_noise(trial->series, trial->noise, trial->sigma, &trial->random);
	trial->depth = fmax(fmax(8 * trial->sigma, 2 * largest), 0.02);
	trial->depth = log_uniform(trial, trial->depth, fmax(trial->depth, 0.9));
}

static void add_dip(struct trial *trial, double onset)
{
	trial->onsets[trial->dips++] = onset;
	/* A short dip is whole rows, or none of them would reach its depth. */
	planted_dip(trial->series, trial->length < 2 ? floor(onset) : onset, trial->length,
		    trial->depth, trial->shape);
}

static void choose_dip(struct trial *trial, double longest)
{
	trial->length = round(log_uniform(trial, 1, longest));
	trial->shape = trial->length < 8 ? SQUARE : pick(trial, SHAPES);
}

static void begin_periodic(struct trial *trial, double jitter, double missed)
{
	size_t cycles = 10 + pick(trial, 21);

	trial->period = log_uniform(trial, 20, 400);
	begin(trial, trial->period * (double)(cycles + 1));
	choose_dip(trial, (0.6 - 4 * jitter) * trial->period);
	for (size_t i = 0; i < cycles; i++)
		if (rs_random_unit(&trial->random) >= missed)
			add_dip(trial, trial->period *
					       ((double)i + 0.5 + jitter * normal(&trial->random)));
}

static bool period_within(const struct trial *trial, const struct rs_findings *findings,
			  double share)
{
	return fabs(findings->period.period_s / (trial->period * trial->series->row_s) - 1) <=
	       share;
}

static void add_trickle(struct trial *trial, double *rises, double p_value)
{
	for (size_t i = 0; i < trial->series->count; i++)
		rises[i] += rs_random_unit(&trial->random) < p_value;
}

static bool healthy_shows_no_dip(struct trial *trial)
{
	begin(trial, log_uniform(trial, 200, 20000));
	return planted_analyze(trial->series)->cause == RS_CAUSE_HEALTHY;
}

static bool dips_are_counted_and_timed(struct trial *trial)
{
	const struct rs_findings *findings;

	begin_periodic(trial, 0, 0);
	findings = planted_analyze(trial->series);
	return fabs((double)findings->dip_count / (double)trial->dips - 1) <= 0.05 &&
	       period_within(trial, findings, 0.01) &&
	       fabs(findings->baseline_gbps / trial->series->level_gbps - 1) < 1e-3 + trial->sigma;
}

static bool period_survives_jitter_and_missed_cycles(struct trial *trial)
{
	begin_periodic(trial, uniform(&trial->random, 0, 0.05), 0.1);
	return period_within(trial, planted_analyze(trial->series), 0.025);
}

static bool period_survives_strays(struct trial *trial)
{
	begin_periodic(trial, 0.005, 0);
	for (size_t i = 0; i < trial->dips / 3; i++)
		planted_dip(trial->series, (double)pick(trial, trial->series->count), 1,
			    trial->depth, SQUARE);
	return period_within(trial, planted_analyze(trial->series), 0.015);
}

static bool irregular_dips_get_no_period(struct trial *trial)
{
	size_t dips = 4 + pick(trial, 40);
	double mean_gap = log_uniform(trial, 20, 300), onset = 5;
	bool even_gaps = pick(trial, 2);

	begin(trial, mean_gap * (double)dips * 1.2);
	choose_dip(trial, mean_gap / 5);
	for (size_t i = 0; i < dips && onset < (double)trial->series->count; i++) {
		add_dip(trial, onset);
		onset += trial->length + 2 +
			 mean_gap * (even_gaps ? uniform(&trial->random, 0, 2)
					       : -log(rs_random_unit(&trial->random)));
	}
	return isnan(planted_analyze(trial->series)->period.period_s);
}

static bool cnps_at_the_dips_are_the_cause(struct trial *trial)
{
	size_t pace, lag, span;
	double *cnps;

	begin_periodic(trial, 0.01, 0);
	pace = 1 + pick(trial, (size_t)(trial->period / 20));
	lag = pick(trial, 2) * pace;
	span = pick(trial, 2) ? 1 : (size_t)trial->length;
	cnps = planted_counter(trial->series, "local_cnp_handled");
	for (size_t dip = 0; dip < trial->dips; dip++)
		for (size_t i = (size_t)trial->onsets[dip] + lag, end = i + span;
		     i < end && i < trial->series->count; i++)
			cnps[i] += (double)(1 + pick(trial, 50));
	add_trickle(trial, cnps, (double)pick(trial, 2) / trial->period);
	planted_slow_down(trial->series, cnps, pace);
	add_trickle(trial, planted_counter(trial->series, "local_pause_rx"), 0.05);
	return planted_analyze(trial->series)->cause == RS_CAUSE_ECN_CONGESTION;
}

static bool unrelated_counters_are_no_cause(struct trial *trial)
{
	double *cnps, *bursts;

	begin_periodic(trial, 0.01, 0);
	cnps = planted_counter(trial->series, "local_cnp_handled");
	add_trickle(trial, cnps, log_uniform(trial, 0.001, 1));
	planted_slow_down(trial->series, cnps, 1 + pick(trial, 20));
	bursts = planted_counter(trial->series, "local_pause_rx");
	for (size_t burst = 0; burst < trial->dips; burst++)
		for (size_t i = pick(trial, trial->series->count), end = i + 1 + pick(trial, 10);
		     i < end && i < trial->series->count; i++)
			bursts[i] += (double)pick(trial, 100);
	return planted_analyze(trial->series)->cause == RS_CAUSE_UNEXPLAINED;
}

struct property {
	bool (*holds)(struct trial *trial);
	double allowed_share;
};

static void check_property(void **state)
{
	const struct property *property = *state;
	unsigned misses = 0;

	for (uint64_t seed = first_seed; seed < first_seed + trials; seed++) {
		struct trial trial = { .random = { seed * 7919 } };
		const struct rs_findings *found;

		if (!property->holds(&trial) && ++misses && getenv("VERBOSE")) {
			found = &trial.series->findings;
			print_message(
				"seed %d: %zu rows, noise %d at %.4f, shape %d, depth %.3f, length "
				"%.0f, period %.1f, %zu dips; found %zu, period %.1f, noise "
				"%.4f, threshold %.3f, %s\n",
				(int)seed, trial.series->count, trial.noise, trial.sigma,
				trial.shape, trial.depth, trial.length, trial.period, trial.dips,
				found->dip_count, found->period.period_s / found->row_s,
				found->noise_gbps / found->baseline_gbps,
				found->threshold_gbps / found->baseline_gbps,
				rs_cause_name(found->cause));
		}
		planted_free(trial.series);
	}
	print_message("wrong in %u of %u\n", misses, trials);
	assert_true(misses <= property->allowed_share * trials);
}

#define PROPERTY(holds, allowed_share)                                                             \
	{                                                                                          \
#holds, check_property, NULL, NULL, &(struct property)                             \
		{                                                                                  \
			holds, allowed_share                                                       \
		}                                                                                  \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PROPERTY(healthy_shows_no_dip, 0.04),
		PROPERTY(dips_are_counted_and_timed, 0.05),
		PROPERTY(period_survives_jitter_and_missed_cycles, 0.05),
		PROPERTY(period_survives_strays, 0.05),
		PROPERTY(irregular_dips_get_no_period, 0.02),
		PROPERTY(cnps_at_the_dips_are_the_cause, 0.05),
		PROPERTY(unrelated_counters_are_no_cause, 0.02),
	};
	const char *seed = getenv("SEED"), *count = getenv("TRIALS");

	if (seed)
		first_seed = strtoull(seed, NULL, 10);
	if (count)
		trials = (unsigned)strtoul(count, NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
