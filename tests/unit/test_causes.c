/* The climb of the round trip, the ceilings, and shortfalls, on series planted by hand. */
#include "planted.h"

enum { ROWS = 3000, PERIOD = 200, LENGTH = 40 };

/* 392 Gb/s in 10 ms rows. From 1.6 s on, every 2 s, a CNP and a dip of 0.4 s. */
static struct planted *dips_with_cnps(void)
{
	struct planted *series = planted_flat(ROWS, 0.01, 392);
	double *cnps = planted_counter(series, "local_cnp_handled");

	for (int onset = PERIOD - LENGTH; onset < ROWS; onset += PERIOD) {
		planted_dip(series, onset, LENGTH, 0.15, SQUARE);
		cnps[onset] = 1;
	}
	return series;
}

/* @shape gives the queue's delay for a time since the last dip ended, up to 1.6 s. */
static void add_probes(struct planted *series, double (*shape)(double), double scale,
		       double sigma_us, struct rs_random *random)
{
	for (int i = 0; i < ROWS; i++) {
		double queue_us =
			i % PERIOD < PERIOD - LENGTH ? scale * shape((i % PERIOD + 0.5) / 100) : 0;

		series->rtt_us[i] = 10 + queue_us + sigma_us * normal(random);
		if (sigma_us && rs_random_unit(random) < 0.05)
			series->rtt_us[i] *= uniform(random, 2, 100);
	}
}

static double even(double s)
{
	return s;
}

static double even_after_a_while(double s)
{
	return fmax(0, s - 0.6);
}

static double step_halfway(double s)
{
	return s > 0.8;
}

static double at_the_last_moment(double s)
{
	return fmax(0, s - 1.3) * 10;
}

static void a_microsecond_a_second_is_one_ppm(void **state)
{
	struct planted *series = dips_with_cnps();
	const struct rs_findings *found;

	add_probes(series, even, 2, 0, &(struct rs_random){ 1 });
	found = planted_analyze(series);
	assert_int_equal(found->cause, RS_CAUSE_CLOCK_MISMATCH);
	assert_near(found->climb.ppm, 2, 1e-6);
	/* 3.2 us at 400 Gb/s. */
	assert_near(found->climb.threshold_bytes, 160e3, 1);
	assert_near(found->climb.fix_limit_gbps, 399, 0);
	planted_free(series);
}

static void the_climb_is_found_under_wild_probes_and_its_error_is_honest(void **state)
{
	struct rs_random random = { 2 };
	int within_two_errors = 0;

	for (int trial = 0; trial < 30; trial++) {
		struct planted *series = dips_with_cnps();
		double ppm = exp(uniform(&random, log(2), log(180)));
		const struct rs_findings *found;

		add_probes(series, trial % 2 ? even : even_after_a_while, ppm,
			   uniform(&random, 0.1, 0.8), &random);
		found = planted_analyze(series);
		assert_int_equal(found->cause, RS_CAUSE_CLOCK_MISMATCH);
		assert_near(found->climb.ppm, ppm, 0.1 * ppm);
		within_two_errors += fabs(found->climb.ppm - ppm) < 2 * found->climb.ppm_error;
		planted_free(series);
	}
	assert_true(within_two_errors >= 26);
}

static void a_flat_trip_a_step_a_late_rush_or_a_fast_climb_is_other_congestion(void **state)
{
	static const struct {
		double (*shape)(double), scale;
	} cases[] = { { even, 0 }, { step_halfway, 3 }, { at_the_last_moment, 2 }, { even, 260 } };
	struct rs_random random = { 3 };

	for (size_t i = 0; i < 5 * RS_COUNT_OF(cases); i++) {
		struct planted *series = dips_with_cnps();

		add_probes(series, cases[i / 5].shape, cases[i / 5].scale, 0.5, &random);
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_ECN_CONGESTION);
		assert_true(series->findings.climb.cycles > 0);
		planted_free(series);
	}
}

static void a_climb_names_the_clock_whatever_the_switch_does_at_its_top(void **state)
{
	const char *counters[] = { "local_pause_rx", "local_seq_nak", "local_unknown" };
	struct planted *series = dips_with_cnps();

	add_probes(series, even, 2, 0, &(struct rs_random){ 1 });
	for (size_t i = 0; i < RS_COUNT_OF(counters); i++) {
		series->names[0] = counters[i];
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_CLOCK_MISMATCH);
		assert_int_equal(series->findings.by_cause[RS_CAUSE_CLOCK_MISMATCH].count, 15);
		assert_int_equal(series->findings.by_cause[RS_CAUSE_PACKET_LOSS].count, i == 1);
	}
	planted_free(series);
}

static void two_faults_each_keep_their_dips(void **state)
{
	struct planted *series = dips_with_cnps();
	double *naks = planted_counter(series, "local_seq_nak");
	const struct rs_findings *found;

	add_probes(series, even, 2, 0.2, &(struct rs_random){ 4 });
	for (int i = 0; i < 6; i++) {
		int onset = 230 + 400 * i + 17 * (i * i % 7);

		planted_dip(series, onset, 3, 0.9, SQUARE);
		naks[onset] = 4;
	}
	found = planted_analyze(series);
	assert_int_equal(found->by_cause[RS_CAUSE_CLOCK_MISMATCH].count, 15);
	assert_int_equal(found->by_cause[RS_CAUSE_PACKET_LOSS].count, 6);
	assert_near(found->period.period_s, 2, 0.001);
	planted_free(series);
}

static void the_links_ceiling_follows_mtu_and_headers(void **state)
{
	/* Messages so large that their own header does not show. */
	struct rs_conditions link = { .link_gbps = 400, .size_bytes = 1 << 30, .mtu_bytes = 4096 };

	assert_near(rs_ceiling_of(&link, 1, NAN).expected_gbps, 392.15, 0.005);
	link.mtu_bytes = 1024;
	assert_near(rs_ceiling_of(&link, 1, NAN).expected_gbps, 370.34, 0.005);
	link.extra_header_bytes = 24;
	assert_near(rs_ceiling_of(&link, 1, NAN).expected_gbps, 362.48, 0.005);
}

static void a_flat_rate_is_laid_to_the_ceiling_that_it_stands_at(void **state)
{
	static const struct {
		double gbps;
		struct rs_conditions conditions;
		enum rs_cause cause;
	} cases[] = {
		{ 392, { .link_gbps = 400 }, RS_CAUSE_HEALTHY },
		{ 370, { .link_gbps = 400, .mtu_bytes = 1024 }, RS_CAUSE_HEALTHY },
		{ 391.1, { .link_gbps = 400, .limit_gbps = 399 }, RS_CAUSE_HEALTHY },
		{ 100, { .link_gbps = 400, .pace_gbps = 100 }, RS_CAUSE_HEALTHY },
		{ 140, { 0 }, RS_CAUSE_HEALTHY },
		{ 140, { .link_gbps = 400 }, RS_CAUSE_UNEXPLAINED },
		{ 140, { .link_gbps = 400, .limit_gbps = 300 }, RS_CAUSE_UNEXPLAINED },
		{ 140, { .link_gbps = 400, .limit_gbps = 143 }, RS_CAUSE_RATE_LIMIT },
		{ 140, { .limit_gbps = 143 }, RS_CAUSE_RATE_LIMIT },
		{ 220, { .link_gbps = 400, .pcie_gbps = 252 }, RS_CAUSE_HOST_LIMIT },
		{ 367, { .link_gbps = 400, .pcie_gbps = 504 }, RS_CAUSE_UNEXPLAINED },
		/* 64 KiB in 10 us. */
		{ 50, { .link_gbps = 400, .window_bytes = 65536 }, RS_CAUSE_HOST_LIMIT },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct planted *series = planted_flat(ROWS, 0.01, cases[i].gbps);

		add_probes(series, even, 0, 0, &(struct rs_random){ 1 });
		series->conditions = cases[i].conditions;
		assert_string_equal(rs_cause_name(planted_analyze(series)->cause),
				    rs_cause_name(cases[i].cause));
		planted_free(series);
	}
}

static void a_counter_must_be_large_enough_to_account_for_a_flat_shortfall(void **state)
{
	for (int heavy = 0; heavy <= 1; heavy++) {
		struct planted *series = planted_flat(ROWS, 0.01, 235);
		double *paused_us = planted_counter(series, "local_pause_rx_us");

		series->conditions.link_gbps = 400;
		for (int i = 0; i < ROWS; i++)
			paused_us[i] = heavy ? 4000 : 40;
		assert_int_equal(planted_analyze(series)->cause,
				 heavy ? RS_CAUSE_PFC_BACKPRESSURE : RS_CAUSE_UNEXPLAINED);
		assert_near(series->findings.shortfall_share, 0.4, 0.001);
		planted_free(series);
	}
}

static void a_lasting_fall_goes_with_a_counter_that_lasts_or_a_changed_limit(void **state)
{
	struct planted *series = planted_flat(ROWS, 0.01, 100);
	double *cnps = planted_counter(series, "local_cnp_handled");

	planted_dip(series, 2000, 1000, 0.5, SQUARE);
	for (int i = 0; i < ROWS; i += 7)
		cnps[i] = 1;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	series->conditions =
		(struct rs_conditions){ .limit_changes_s = { 20.4 }, .limit_change_count = 1 };
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_RATE_LIMIT);
	for (int i = 2000; i < ROWS; i++)
		cnps[i] = 30;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_ECN_CONGESTION);
	planted_free(series);
}

static void dips_in_every_other_row_are_no_noise_if_a_counter_or_our_gaps_go_with_them(void **state)
{
	struct planted *series = planted_flat(600, 1, 100);
	double *cnps = planted_counter(series, "local_cnp_handled");
	struct rs_random random = { 5 };

	series->conditions.posted_bytes = 1e6;
	for (int i = 0; i < 600; i++) {
		series->gbps[i] = uniform(&random, 60, 100);
		cnps[i] = floor(uniform(&random, 0, 40));
	}
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	assert_true(rs_has_dips(&series->findings));
	for (int i = 0; i < 600; i++)
		series->stall_us[i] = (100 - series->gbps[i]) * 1e4;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HOST_STALL);
	for (int i = 0; i < 600; i++) {
		series->stall_us[i] = 0;
		cnps[i] = floor(100 - series->gbps[i]);
	}
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_ECN_CONGESTION);
	assert_near(series->findings.list[0].lost_bytes / (100 * 600 * 125e6), 0.2, 0.03);
	planted_free(series);
}

static void errors_that_never_let_up_are_behind_as_many_losses(void **state)
{
	for (int errors_a_row = 0; errors_a_row <= 40; errors_a_row += 40) {
		struct planted *series = planted_flat(ROWS, 0.01, 100);
		double *naks = planted_counter(series, "local_seq_nak"),
		       *errors = planted_counter(series, "remote_phy_errors");

		for (int i = 0; i < ROWS; i++) {
			errors[i] = errors_a_row + (i % 500 == 0);
			naks[i] = i % 170 == 90 ? 60 : errors_a_row;
			series->gbps[i] = i % 170 == 90 ? 20 : 100;
		}
		assert_int_equal(planted_analyze(series)->cause,
				 errors_a_row ? RS_CAUSE_LINK_ERRORS : RS_CAUSE_PACKET_LOSS);
		planted_free(series);
	}
}

static void a_rate_that_keeps_to_no_level_is_not_healthy(void **state)
{
	struct planted *series = planted_flat(200, 1, 1);
	struct rs_random random = { 6 };

	for (int i = 0; i < 200; i++)
		series->gbps[i] = uniform(&random, 0.5, 10);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	planted_free(series);
}

static void one_link_drop_is_proof(void **state)
{
	struct planted *series = planted_flat(300, 0.1, 100);

	planted_dip(series, 100, 15, 1, SQUARE);
	planted_counter(series, "remote_link_down")[101] = 1;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_LINK_ERRORS);
	planted_free(series);
}

static void a_watched_jobs_rests_are_no_dips_though_its_bursts_bring_cnps(void **state)
{
	struct planted *series = planted_flat(ROWS, 0.1, 300);
	double *cnps = planted_counter(series, "local_cnp_handled");

	series->conditions = (struct rs_conditions){ .passive = true, .link_gbps = 400 };
	for (int i = 0; i < ROWS; i++) {
		series->gbps[i] = i % 30 < 4 ? 300 : 0.01;
		cnps[i] = i % 30 < 4 ? 50 : 0;
	}
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
	assert_int_equal(series->findings.dip_count, 0);
	planted_free(series);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_microsecond_a_second_is_one_ppm),
		cmocka_unit_test(the_climb_is_found_under_wild_probes_and_its_error_is_honest),
		cmocka_unit_test(
			a_flat_trip_a_step_a_late_rush_or_a_fast_climb_is_other_congestion),
		cmocka_unit_test(a_climb_names_the_clock_whatever_the_switch_does_at_its_top),
		cmocka_unit_test(two_faults_each_keep_their_dips),
		cmocka_unit_test(the_links_ceiling_follows_mtu_and_headers),
		cmocka_unit_test(a_flat_rate_is_laid_to_the_ceiling_that_it_stands_at),
		cmocka_unit_test(a_counter_must_be_large_enough_to_account_for_a_flat_shortfall),
		cmocka_unit_test(a_lasting_fall_goes_with_a_counter_that_lasts_or_a_changed_limit),
		cmocka_unit_test(
			dips_in_every_other_row_are_no_noise_if_a_counter_or_our_gaps_go_with_them),
		cmocka_unit_test(errors_that_never_let_up_are_behind_as_many_losses),
		cmocka_unit_test(a_rate_that_keeps_to_no_level_is_not_healthy),
		cmocka_unit_test(one_link_drop_is_proof),
		cmocka_unit_test(a_watched_jobs_rests_are_no_dips_though_its_bursts_bring_cnps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
