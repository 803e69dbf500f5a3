/* One behaviour a test, on series whose answer can be checked by hand. */
#include "analysis/cycle_average.h"
#include "planted.h"

/* 30 s at 100 Gb/s in 10 ms rows, and a dip to 80 Gb/s for 0.1 s every 2 s from 1 s on. */
static struct planted *fifteen_dips(void)
{
	struct planted *series = planted_flat(3000, 0.01, 100);

	for (int i = 0; i < 15; i++)
		planted_dip(series, 100 + 200 * i, 10, 0.2, SQUARE);
	return series;
}

static void add_at_each_dip(double *rises, int rows_after_onset)
{
	for (int i = 0; i < 15; i++)
		rises[100 + 200 * i + rows_after_onset] += 1;
}

static void a_dip_has_its_start_length_depth_and_cost(void **state)
{
	struct planted *series = fifteen_dips();
	const struct rs_findings *found = planted_analyze(series);

	assert_int_equal(found->dip_count, 15);
	assert_near(found->baseline_gbps, 100, 1e-9);
	assert_near(found->mean_gbps, 99, 1e-9);
	assert_near(found->falls[2].onset_s, 5, 1e-9);
	assert_near(found->falls[2].end_s, 5.1, 1e-9);
	assert_near(found->falls[2].depth, 0.2, 1e-9);
	assert_near(found->falls[2].lost_bytes, 250e6, 1);
	assert_near(found->period.period_s, 2, 1e-9);
	assert_near(found->period.spread_s, 0, 1e-6);
	assert_int_equal(found->cause, RS_CAUSE_UNEXPLAINED);
	planted_free(series);
}

static void an_onset_is_placed_within_its_row(void **state)
{
	struct planted *series = planted_flat(300, 0.1, 100);

	planted_dip(series, 100.75, 5, 0.5, SQUARE);
	assert_near(planted_analyze(series)->falls[0].onset_s, 10.075, 1e-9);
	planted_free(series);
}

static void a_fall_under_one_percent_is_no_dip(void **state)
{
	struct planted *series = planted_flat(1000, 0.01, 100);

	planted_dip(series, 300, 10, 0.009, SQUARE);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
	planted_dip(series, 600, 1, 0.011, SQUARE);
	assert_int_equal(planted_analyze(series)->dip_count, 1);
	planted_free(series);
}

static void the_baseline_is_the_top_even_if_max_time_is_recovery(void **state)
{
	for (int length = 80; length <= 100; length += 10) {
		struct planted *series = planted_flat(2100, 0.01, 100);
		struct rs_random random = { 1 };
		const struct rs_findings *found;

		planted_noise(series, WHITE, 0.001, &random);
		for (int i = 0; i < 20; i++)
			planted_dip(series, 100 + 100 * i, length, 0.3, SAWTOOTH);
		found = planted_analyze(series);
		assert_near(found->baseline_gbps, 100, 0.6);
		assert_int_equal(found->dip_count, 20);
		assert_near(found->period.period_s, 1, 0.001);
		planted_free(series);
	}
}

static void dense_dips_in_a_short_series_are_not_noise(void **state)
{
	struct rs_random random = { 1 };

	for (int trial = 0; trial < 50; trial++) {
		struct planted *series = planted_flat(60, 0.2, 390);

		planted_noise(series, WHITE, 0.001, &random);
		for (int i = 0, row = 3; i < 9; i++, row += 5 + (int)uniform(&random, 0, 2))
			planted_dip(series, row, 3, uniform(&random, 0.05, 0.2), SAWTOOTH);
		assert_true(planted_analyze(series)->threshold_gbps < 0.03 * 390);
		assert_true(rs_has_dips(&series->findings));
		planted_free(series);
	}
}

static void spikes_do_not_raise_the_baseline_or_hide_dips(void **state)
{
	struct planted *series = fifteen_dips();

	for (int i = 0; i < 15; i++)
		series->gbps[110 + 200 * i] = 160;
	series->gbps[0] = series->gbps[1234] = 300;
	assert_int_equal(planted_analyze(series)->dip_count, 15);
	assert_near(series->findings.baseline_gbps, 100, 1e-9);
	planted_free(series);
}

static void a_fall_that_lasts_is_a_shortfall(void **state)
{
	struct planted *series = planted_flat(1000, 0.01, 100);
	const struct rs_findings *found;

	planted_dip(series, 200, 800, 0.5, SQUARE);
	found = planted_analyze(series);
	assert_int_equal(found->dip_count, 0);
	assert_int_equal(found->fall_count, 1);
	assert_near(found->baseline_gbps, 100, 1e-9);
	assert_int_equal(found->cause, RS_CAUSE_UNEXPLAINED);
	planted_free(series);
}

static void dips_inside_a_shortfall_are_found_against_its_own_level(void **state)
{
	struct planted *series = fifteen_dips();
	const struct rs_findings *found;

	planted_dip(series, 250, 2750, 0.02, SQUARE);
	found = planted_analyze(series);
	assert_int_equal(found->dip_count, 15);
	assert_int_equal(found->fall_count, 16);
	assert_near(found->period.period_s, 2, 1e-6);
	assert_near(found->dip_lost_bytes, 15 * 250e6, 100);
	assert_near(found->by_cause[RS_CAUSE_UNEXPLAINED].lost_bytes, 15 * 250e6 + 27.5 * 250e6,
		    100);
	planted_free(series);
}

static void ten_rows_are_enough_for_one_deep_dip(void **state)
{
	static const double rows[] = { 397, 398, 392, 193, 388, 392, 388, 386, 393, 393 };
	struct planted *series = planted_flat(RS_COUNT_OF(rows), 1, 0);

	memcpy(series->gbps, rows, sizeof(rows));
	assert_int_equal(planted_analyze(series)->dip_count, 1);
	assert_near(series->findings.falls[0].onset_s, 3, 1e-9);
	planted_free(series);
}

static void of_two_cycles_the_costlier_is_the_period(void **state)
{
	struct planted *series = fifteen_dips();

	for (int row = 33; row < 3000; row += 70)
		planted_dip(series, row, 1, 0.05, SQUARE);
	assert_near(planted_analyze(series)->period.period_s, 2, 0.001);
	planted_free(series);
}

static void a_cached_counter_does_not_fake_a_tie(void **state)
{
	struct planted *series = fifteen_dips();
	double *cnps = planted_counter(series, "local_cnp_handled");

	/* A steady trickle, refreshed once a second, which is also when the dips begin. */
	for (size_t row = 0; row < series->count; row += 100)
		cnps[row] = 40;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	assert_near(series->findings.evidence[0].pace_s, 1, 0.05);
	planted_free(series);
}

static void a_slow_start_is_no_dip(void **state)
{
	struct planted *series = planted_flat(1000, 0.01, 100);

	planted_dip(series, 0, 5, 0.9, SAWTOOTH);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
	planted_free(series);
}

static void dips_stay_apart_after_the_level_sags_a_little(void **state)
{
	struct planted *series = fifteen_dips();
	const struct rs_findings *found;

	planted_dip(series, 1000, 2000, 0.007, SQUARE);
	found = planted_analyze(series);
	assert_int_equal(found->dip_count, 15);
	assert_near(found->median_length_s, 0.1, 0.011);
	assert_near(found->period.period_s, 2, 0.01);
	planted_free(series);
}

static void long_dips_are_found_under_noisy_rows(void **state)
{
	struct planted *series = planted_flat(100000, 1e-4, 100);
	struct rs_random random = { 1 };

	planted_noise(series, WHITE, 0.05, &random);
	for (int i = 0; i < 10; i++)
		planted_dip(series, 5000 + 10000 * i, 2000, 0.08, SQUARE);
	assert_int_equal(planted_analyze(series)->dip_count, 10);
	assert_near(series->findings.period.period_s, 1, 0.01);
	planted_free(series);
}

static void an_unmeasured_row_is_not_a_dip_but_a_zero_is(void **state)
{
	struct planted *series = planted_flat(1000, 0.01, 100);

	series->gbps[500] = NAN;
	assert_int_equal(planted_analyze(series)->dip_count, 0);
	assert_near(series->findings.mean_gbps, 100, 1e-9);
	series->gbps[500] = 0;
	assert_int_equal(planted_analyze(series)->dip_count, 1);
	planted_free(series);
}

static void a_link_that_carried_nothing_is_not_healthy(void **state)
{
	struct planted *series = planted_flat(100, 0.01, 0);

	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	planted_free(series);
}

static void strays_midway_between_some_cycles_do_not_halve_the_period(void **state)
{
	struct planted *series = planted_flat(4100, 0.01, 100);

	for (int cycle = 0; cycle < 100; cycle++) {
		planted_dip(series, 20 + 40 * cycle, 3, 0.2, SQUARE);
		if (cycle * cycle % 11 < 2)
			planted_dip(series, 40 + 40 * cycle, 3, 0.2, SQUARE);
	}
	assert_near(planted_analyze(series)->period.period_s, 0.4, 0.004);
	planted_free(series);
}

static void a_few_jittered_dips_do_not_double_the_period(void **state)
{
	static const int gaps[] = { 40, 131, 117, 272, 136, 129, 142, 140, 144, 124, 141, 260 };
	struct planted *series = planted_flat(1900, 0.01, 100);
	int onset = 0;

	for (size_t i = 0; i < RS_COUNT_OF(gaps); i++)
		planted_dip(series, onset += gaps[i], 8, 0.5, SQUARE);
	assert_near(planted_analyze(series)->period.period_s, 1.335, 0.02);
	planted_free(series);
}

static void a_period_needs_four_dips(void **state)
{
	struct planted *series = planted_flat(1000, 0.01, 100);

	for (int i = 0; i < 3; i++)
		planted_dip(series, 100 + 200 * i, 10, 0.2, SQUARE);
	assert_true(isnan(planted_analyze(series)->period.period_s));
	planted_dip(series, 703, 10, 0.2, SQUARE);
	assert_near(planted_analyze(series)->period.period_s, 2.01, 1e-9);
	planted_free(series);
}

static void a_drifting_period_gives_its_mean_and_spread(void **state)
{
	struct planted *series = planted_flat(4500, 0.01, 100);
	double onset = 100;

	/* Gaps of 180, 182, ... 220 rows. */
	for (int i = 0; i <= 21; i++) {
		planted_dip(series, onset, 10, 0.2, SQUARE);
		onset += 180 + 2 * i;
	}
	assert_near(planted_analyze(series)->period.period_s, 2, 1e-6);
	assert_near(series->findings.period.spread_s, 0.124, 0.001);
	planted_free(series);
}

static void one_cnp_a_dip_is_evidence(void **state)
{
	struct planted *series = fifteen_dips();
	const struct rs_findings *found;

	add_at_each_dip(planted_counter(series, "remote_cnp_sent"), 0);
	found = planted_analyze(series);
	assert_int_equal(found->cause, RS_CAUSE_ECN_CONGESTION);
	assert_int_equal(found->evidence[0].dips_with_rise, 15);
	assert_near(found->evidence[0].total_at_dips, 15, 0);
	planted_free(series);
}

static void one_huge_rise_does_not_hide_the_later_small_ones(void **state)
{
	struct planted *series = fifteen_dips();
	double *cnps = planted_counter(series, "remote_cnp_sent");

	add_at_each_dip(cnps, -1);
	cnps[5] = 1.8e19;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_ECN_CONGESTION);
	assert_true(series->findings.evidence[0].dips_with_rise >= 13);
	planted_free(series);
}

static void a_steady_counter_or_one_out_of_phase_is_not(void **state)
{
	struct planted *series = fifteen_dips();
	double *steady = planted_counter(series, "local_cnp_handled");

	for (size_t i = 0; i < series->count; i++)
		steady[i] = 7;
	add_at_each_dip(planted_counter(series, "remote_ecn_marked"), 80);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	assert_int_equal(series->findings.evidence[0].dips_with_rise, 0);
	planted_free(series);
}

static void a_counter_read_once_a_cycle_proves_nothing(void **state)
{
	struct planted *series = fifteen_dips();
	double *cnps = planted_counter(series, "local_cnp_handled");

	add_at_each_dip(cnps, 0);
	planted_slow_down(series, cnps, 200);
	assert_false(planted_analyze(series)->evidence[0].correlated);
	assert_near(series->findings.evidence[0].pace_s, 2, 1e-9);
	planted_free(series);
}

static void a_crowd_of_small_strays_hides_neither_period_nor_cause(void **state)
{
	struct planted *series = fifteen_dips();
	struct rs_random random = { 1 };

	add_at_each_dip(planted_counter(series, "local_cnp_handled"), 0);
	for (int i = 0; i < 150; i++)
		planted_dip(series, floor(uniform(&random, 0, 3000)), 1, 0.03, SQUARE);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_ECN_CONGESTION);
	assert_near(series->findings.period.period_s, 2, 0.01);
	planted_free(series);
}

static void loss_outranks_the_cnps_that_come_with_it(void **state)
{
	struct planted *series = fifteen_dips();

	add_at_each_dip(planted_counter(series, "local_cnp_handled"), 0);
	add_at_each_dip(planted_counter(series, "local_seq_nak"), 0);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_PACKET_LOSS);
	planted_free(series);
}

static void add_stall(struct planted *series, size_t row, size_t rows)
{
	planted_dip(series, (double)row, (double)rows, 1, SQUARE);
	for (size_t i = row; i < row + rows; i++)
		series->stall_us[i] = (double)rows * series->row_s * 1e6;
}

static void stalls_are_ours_and_stay_out_of_the_period(void **state)
{
	struct planted *series = fifteen_dips();
	const struct rs_findings *found;

	for (size_t i = 0; i < series->count; i++)
		series->stall_us[i] = 20;
	for (size_t i = 0; i < 30; i++)
		add_stall(series, 25 + 100 * i, 3);
	found = planted_analyze(series);
	assert_int_equal(found->dip_count, 45);
	assert_int_equal(found->by_cause[RS_CAUSE_HOST_STALL].count, 30);
	assert_int_equal(found->cause, RS_CAUSE_HOST_STALL);
	assert_near(found->period.period_s, 2, 1e-9);
	planted_free(series);
}

static void a_gap_that_the_posted_work_outlasts_is_no_stall(void **state)
{
	struct planted *series = planted_flat(1000, 0.01, 100);

	add_stall(series, 500, 3);
	/* 100 Gb/s is 12.5 MB a millisecond, and the gap is 30 ms. */
	series->conditions.posted_bytes = 12.5e6 * 40;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_UNEXPLAINED);
	series->conditions.posted_bytes = 12.5e6;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HOST_STALL);
	planted_free(series);
}

static void add_to_average(void *average, const struct rs_row *row)
{
	rs_cycle_average_add(average, row);
}

static void folding_gives_the_dip_that_was_planted(void **state)
{
	struct planted *series = fifteen_dips();
	struct rs_cycle_average *average = malloc(sizeof(*average));
	struct rs_rows rows;
	size_t onset;

	add_at_each_dip(planted_counter(series, "local_cnp_handled"), 0);
	rows = planted_rows(series);
	rs_cycle_average_init(average, planted_analyze(series), 0);
	rows.scan(rows.state, true, add_to_average, average, NULL);
	onset = (size_t)lround(average->before_s / average->bin_s);
	assert_int_equal(average->stretches, 15);
	for (size_t i = 0; i < average->bin_count; i++) {
		assert_near(average->bins[i].gbit / average->bins[i].seconds,
			    i >= onset && i < onset + 10 ? 80 : 100, 1e-6);
		assert_near(average->bins[i].rise, i == onset ? 15 : 0, 0);
	}
	free(average);
	planted_free(series);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dip_has_its_start_length_depth_and_cost),
		cmocka_unit_test(an_onset_is_placed_within_its_row),
		cmocka_unit_test(a_fall_under_one_percent_is_no_dip),
		cmocka_unit_test(the_baseline_is_the_top_even_if_max_time_is_recovery),
		cmocka_unit_test(dense_dips_in_a_short_series_are_not_noise),
		cmocka_unit_test(spikes_do_not_raise_the_baseline_or_hide_dips),
		cmocka_unit_test(a_fall_that_lasts_is_a_shortfall),
		cmocka_unit_test(dips_inside_a_shortfall_are_found_against_its_own_level),
		cmocka_unit_test(ten_rows_are_enough_for_one_deep_dip),
		cmocka_unit_test(of_two_cycles_the_costlier_is_the_period),
		cmocka_unit_test(a_cached_counter_does_not_fake_a_tie),
		cmocka_unit_test(a_slow_start_is_no_dip),
		cmocka_unit_test(dips_stay_apart_after_the_level_sags_a_little),
		cmocka_unit_test(long_dips_are_found_under_noisy_rows),
		cmocka_unit_test(an_unmeasured_row_is_not_a_dip_but_a_zero_is),
		cmocka_unit_test(a_link_that_carried_nothing_is_not_healthy),
		cmocka_unit_test(strays_midway_between_some_cycles_do_not_halve_the_period),
		cmocka_unit_test(a_few_jittered_dips_do_not_double_the_period),
		cmocka_unit_test(a_period_needs_four_dips),
		cmocka_unit_test(a_drifting_period_gives_its_mean_and_spread),
		cmocka_unit_test(one_cnp_a_dip_is_evidence),
		cmocka_unit_test(one_huge_rise_does_not_hide_the_later_small_ones),
		cmocka_unit_test(a_steady_counter_or_one_out_of_phase_is_not),
		cmocka_unit_test(a_counter_read_once_a_cycle_proves_nothing),
		cmocka_unit_test(a_crowd_of_small_strays_hides_neither_period_nor_cause),
		cmocka_unit_test(loss_outranks_the_cnps_that_come_with_it),
		cmocka_unit_test(stalls_are_ours_and_stay_out_of_the_period),
		cmocka_unit_test(a_gap_that_the_posted_work_outlasts_is_no_stall),
		cmocka_unit_test(folding_gives_the_dip_that_was_planted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
