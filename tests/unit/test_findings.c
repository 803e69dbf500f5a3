/* The kinds of finding beyond dips, the ranking, and what is ruled out, on planted series. */
#include "planted.h"

enum { ROWS = 3000 };

static struct planted *flat_link(void)
{
	struct planted *series = planted_flat(ROWS, 0.01, 392);

	series->conditions = (struct rs_conditions){ .link_gbps = 400, .own_load = true };
	return series;
}

static void fill(double *values, size_t from, size_t to, double value)
{
	for (size_t i = from; i < to; i++)
		values[i] = value;
}

static void assert_first(struct planted *series, const char *kind, const char *cause)
{
	const struct rs_findings *found = planted_analyze(series);

	assert_string_equal(rs_cause_name(found->cause), cause);
	assert_true(found->count > 0);
	assert_string_equal(rs_finding_kind_name(found->list[0].kind), kind);
}

static void a_counter_is_trouble_from_its_level_on_and_harmless_below(void **state)
{
	/* 30 s, and 1470 GB. */
	static const struct {
		const char *counter, *cause;
		double level;
	} cases[] = {
		{ "remote_phy_errors", "link-errors", 1 },
		{ "local_retransmit", "packet-loss", 1 },
		{ "remote_prio3_discards", "packet-loss", 1 },
		{ "local_prio6_pause_rx_us", "pfc-backpressure", 30000 },
		{ "remote_pause_tx", "pfc-backpressure", 3000 },
		{ "local_cnp_handled", "ecn-congestion", 147000 },
		{ "local_rnr_nak", "receiver-not-ready", 100 },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct planted *series = flat_link();
		double *rises = planted_counter(series, cases[i].counter);
		enum rs_cause cause = rs_cause_of_counter(cases[i].counter);

		rises[1000] = cases[i].level + 1;
		assert_first(series, "steady-trouble", cases[i].cause);
		assert_near(series->findings.list[0].start_s, 10, 1e-9);
		rises[1000] = cases[i].level - 1;
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
		assert_int_equal(series->findings.others[cause].status == RS_HARMLESS,
				 cases[i].level > 1);
		planted_free(series);
	}
}

static void a_counter_speaks_only_for_its_own_direction(void **state)
{
	const char *counters[] = { "remote_pause_rx", "local_pause_tx", "local_port_rx_discards",
				   "local_cnp_sent" };

	for (size_t i = 0; i < RS_COUNT_OF(counters); i++) {
		struct planted *series = flat_link();
		enum rs_cause cause = rs_cause_of_counter(counters[i]);

		fill(planted_counter(series, counters[i]), 0, ROWS, 500);
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
		assert_int_not_equal(series->findings.others[cause].status, RS_RULED_OUT);
		series->conditions.reads = true;
		assert_int_equal(planted_analyze(series)->cause, cause);
		planted_free(series);
	}
}

static struct planted *irregular_dips(double *(rises[]), const char *const *counters, size_t count)
{
	struct planted *series = flat_link();

	for (size_t c = 0; c < count; c++)
		rises[c] = planted_counter(series, counters[c]);
	for (int i = 0; i < 24; i++) {
		int onset = 40 + 120 * i + 11 * (i * i % 7);

		planted_dip(series, onset, 2, 0.5, SQUARE);
		rises[0][onset] = 20;
	}
	return series;
}

static void cnps_mean_congestion_only_with_marks_where_those_were_read(void **state)
{
	const char *counters[] = { "local_cnp_handled", "remote_ecn_marked",
				   "local_slow_restart_cnp" };
	double *rises[3];
	struct planted *series = irregular_dips(rises, counters, 3);

	assert_first(series, "dips", "unexplained");
	assert_int_equal(series->findings.others[RS_CAUSE_ECN_CONGESTION].status, RS_NOT_CHECKED);
	memcpy(rises[2], rises[0], ROWS * sizeof(double));
	assert_first(series, "dips", "packet-loss");
	memcpy(rises[1], rises[0], ROWS * sizeof(double));
	fill(rises[2], 0, ROWS, 0);
	assert_first(series, "dips", "ecn-congestion");
	planted_free(series);
}

/* Each dip loses 10 ms. */
static struct planted *paused_dips(double paused_us, size_t pace)
{
	const char *counters[] = { "local_cnp_handled", "local_pause_rx_us" };
	double *rises[2];
	struct planted *series = irregular_dips(rises, counters, 2);

	for (size_t i = 0; i < ROWS; i++)
		rises[1][i] = rises[0][i] > 0 ? paused_us : 0;
	planted_slow_down(series, rises[1], pace);
	return series;
}

static void paused_time_that_covers_the_dips_counts_however_slowly_it_is_read(void **state)
{
	for (size_t pace = 20; pace <= 500; pace *= 5) {
		struct planted *series = paused_dips(10000, pace);

		assert_first(series, "dips", "pfc-backpressure");
		planted_free(series);
		series = paused_dips(100, 5 * pace);
		assert_first(series, "dips", "ecn-congestion");
		assert_string_equal(series->findings.confidence, "likely");
		planted_free(series);
	}
}

static void a_burst_inside_one_fall_is_evidence_unless_bursts_are_common(void **state)
{
	struct planted *series = flat_link();
	double *pauses = planted_counter(series, "local_pause_rx");

	planted_dip(series, 1000, 30, 0.6, SQUARE);
	pauses[1012] = 40;
	assert_first(series, "event", "pfc-backpressure");
	for (size_t row = 7; row < ROWS; row += 67 + row % 50)
		pauses[row] = 40;
	assert_first(series, "event", "unexplained");
	planted_free(series);
}

static void two_collapses_keep_their_cause_among_many_small_dips(void **state)
{
	const char *counters[] = { "local_cnp_handled", "remote_phy_errors" };
	double *rises[2];
	struct planted *series = irregular_dips(rises, counters, 2);

	for (size_t onset = 610; onset < ROWS; onset += 1200) {
		planted_dip(series, (double)onset, 20, 0.95, SQUARE);
		fill(rises[1], onset + 5, onset + 20, 9);
	}
	assert_first(series, "event", "link-errors");
	assert_int_equal(series->findings.by_cause[RS_CAUSE_LINK_ERRORS].count, 2);
	assert_int_equal(series->findings.by_cause[RS_CAUSE_ECN_CONGESTION].count, 24);
	planted_free(series);
}

static void a_level_counts_however_little_of_the_run_it_takes(void **state)
{
	for (int late = 0; late <= 1; late++) {
		struct planted *series = planted_flat(ROWS, 1, 392);
		size_t from = late ? 0 : 15, to = from + ROWS - 15;

		planted_noise(series, WHITE, 0.002, &(struct rs_random){ 1 });
		planted_dip(series, (double)from, (double)(to - from), 0.75, SQUARE);
		fill(planted_counter(series, "local_pause_rx"), from, to, 50);
		assert_first(series, "level-change", "pfc-backpressure");
		assert_near(series->findings.list[0].start_s, (double)from, 1);
		assert_near(series->findings.list[0].level_gbps, 98, 1);
		assert_near(series->findings.p5_gbps, 98, 2);
		planted_free(series);
	}
}

static void a_rate_that_sags_slowly_is_a_change_of_level(void **state)
{
	struct planted *series = planted_flat(ROWS, 1, 392);

	planted_noise(series, WHITE, 0.002, &(struct rs_random){ 1 });
	for (size_t i = 0; i < ROWS; i++)
		series->gbps[i] *= 1 - 0.1 * (double)i / ROWS;
	assert_first(series, "level-change", "unexplained");
	planted_free(series);
}

static void a_oscillation_gives_its_period_down_to_four_rows(void **state)
{
	struct rs_random random = { 2 };

	for (int trial = 0; trial < 40; trial++) {
		struct planted *series = planted_flat(600, 0.01, 100);
		double rows = trial % 2 ? uniform(&random, 4, 6) : uniform(&random, 6, 40);

		planted_noise(series, WHITE, 0.005, &random);
		for (int i = 0; i * rows < 600; i++)
			planted_dip(series, i * rows, rows, uniform(&random, 0.35, 0.4),
				    trial % 4 < 2 ? SAWTOOTH : VEE);
		assert_near(planted_analyze(series)->period.period_s, rows / 100, rows / 1e4);
		assert_true(rs_has_dips(&series->findings));
		planted_free(series);
	}
}

static void a_cycle_against_the_rows_is_told_as_a_possible_alias(void **state)
{
	struct planted *series = planted_flat(1100, 0.01, 100);

	/* 3 ms in every 11. */
	for (int i = 0; i < 1000; i++)
		planted_dip(series, 1.1 * i, 0.3, 0.5, SQUARE);
	assert_near(planted_analyze(series)->period.period_s, 0.11, 0.001);
	assert_true(series->findings.list[0].may_be_alias);
	planted_free(series);
}

static void dips_in_groups_have_the_period_of_the_groups(void **state)
{
	for (int size = 2; size <= 9; size++) {
		struct planted *series = flat_link();

		for (int i = 0; i < 9 * size; i++)
			planted_dip(series, 50 + 300 * floor((double)i / size) + 11 * (i % size), 2,
				    0.2, SQUARE);
		assert_near(planted_analyze(series)->period.period_s, 3, 1e-6);
		assert_int_equal(series->findings.period.dips, 9 * size);
		planted_free(series);
	}
}

static void two_patterns_are_two_findings(void **state)
{
	struct planted *series = flat_link();

	for (int row = 30; row < ROWS; row += 70)
		planted_dip(series, row, 1, 0.1, SQUARE);
	for (int row = 45; row < ROWS; row += 190)
		planted_dip(series, row, 2, 0.5, SQUARE);
	assert_int_equal(planted_analyze(series)->count, 2);
	assert_near(series->findings.list[0].period.period_s, 1.9, 1e-6);
	assert_near(series->findings.list[1].period.period_s, 0.7, 1e-6);
	planted_free(series);
}

/* Every third dip of the slower rhythm lies on the beat of the faster. */
static void a_pattern_keeps_its_period_where_another_takes_some_of_its_dips(void **state)
{
	struct planted *series = planted_flat(6000, 0.01, 100);

	for (int i = 1; i < 199; i++)
		planted_dip(series, 30 * i, 1, (i - 1) % 14 ? 0.03 : 0, SQUARE);
	for (int i = 0; i < 42; i++)
		planted_dip(series, 30 + 140 * i, 2, 0.5, SQUARE);
	assert_near(planted_analyze(series)->period.period_s, 1.4, 0.001);
	planted_free(series);
}

/* Loss brings CNPs, and is never far from any dip. */
static void costlier_dips_are_no_side_effect_of_many_small_ones(void **state)
{
	struct planted *series = planted_flat(6000, 0.01, 100);
	double *naks = planted_counter(series, "local_seq_nak");
	double *cnps = planted_counter(series, "local_cnp_handled");

	for (size_t row = 30; row < 5950; row += 30) {
		planted_dip(series, (double)row, 1, 0.03, SQUARE);
		naks[row] = cnps[row] = 1;
		if (row % 150 == 0) {
			planted_dip(series, (double)row + 15, 2, 0.5, SQUARE);
			cnps[row + 15] = 10;
		}
	}
	planted_slow_down(series, naks, 4);
	assert_first(series, "dips", "ecn-congestion");
	assert_int_equal(series->findings.list[0].falls, 39);
	planted_free(series);
}

static void dense_random_loss_has_no_period(void **state)
{
	struct rs_random random = { 3 };

	for (int trial = 0; trial < 20; trial++) {
		struct planted *series = flat_link();
		double *naks = planted_counter(series, "local_seq_nak"),
		       share = uniform(&random, 0.1, 0.5);

		for (size_t i = 0; i < ROWS; i++) {
			naks[i] = rs_random_unit(&random) < share;
			series->gbps[i] -= 8 * naks[i];
		}
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_PACKET_LOSS);
		assert_true(isnan(series->findings.period.period_s));
		planted_free(series);
	}
}

static void a_clock_that_drifts_gives_the_range_of_its_period_and_ppm(void **state)
{
	struct planted *series = planted_flat(12000, 0.01, 392);
	double *cnps = planted_counter(series, "local_cnp_handled");
	double queue_us = 0;

	/* 2, 4, 6 and 8 ppm, up to 3 us; then a dip of 0.1 s. */
	for (size_t i = 0; i + 10 < series->count; i++) {
		series->rtt_us[i] = 5 + (queue_us += 0.02 * (1 + floor((double)i / 3000)));
		if (queue_us < 2.999)
			continue;
		planted_dip(series, (double)i + 1, 10, 0.15, SQUARE);
		cnps[i + 1] = 1;
		queue_us = 0;
		i += 10;
	}
	assert_first(series, "dips", "clock-mismatch");
	assert_int_equal(series->findings.by_cause[RS_CAUSE_ECN_CONGESTION].count, 0);
	assert_near(series->findings.climb.drift_ppm.from, 2, 0.1);
	assert_near(series->findings.climb.drift_ppm.to, 8, 0.4);
	assert_near(series->findings.period.drift_s.from, 1.6, 0.05);
	assert_near(series->findings.period.drift_s.to, 0.48, 0.02);
	planted_free(series);
}

static void one_climb_names_a_clock_if_it_is_slow_high_and_at_the_full_rate(void **state)
{
	static const struct {
		double ppm, top_us, gbps;
		enum rs_cause cause;
	} cases[] = {
		{ 1, 100, 392, RS_CAUSE_CLOCK_MISMATCH }, { 150, 40, 392, RS_CAUSE_CLOCK_MISMATCH },
		{ 400, 150, 392, RS_CAUSE_UNEXPLAINED },  { 1, 0.1, 392, RS_CAUSE_HEALTHY },
		{ 1, 100, 200, RS_CAUSE_UNEXPLAINED },
	};

	for (size_t c = 0; c < RS_COUNT_OF(cases); c++) {
		struct planted *series = flat_link();
		struct rs_random random = { c };

		for (size_t i = 0; i < ROWS; i++) {
			series->gbps[i] = cases[c].gbps;
			series->rtt_us[i] =
				5 + fmin(cases[c].ppm * (double)i / 100, cases[c].top_us) *
					    (1 + 0.005 * normal(&random));
		}
		assert_int_equal(planted_analyze(series)->cause, cases[c].cause);
		if (cases[c].cause == RS_CAUSE_CLOCK_MISMATCH)
			assert_near(series->findings.climb.ppm, cases[c].ppm, 0.03 * cases[c].ppm);
		planted_free(series);
	}
}

static void a_climb_that_begins_late_is_found(void **state)
{
	struct planted *series = flat_link();
	struct rs_random random = { 1 };

	for (size_t i = 0; i < ROWS; i++)
		series->rtt_us[i] =
			5 + fmin(fmax(0, (double)i - 800) * 0.02, 8) + 0.1 * normal(&random);
	assert_first(series, "queue", "clock-mismatch");
	assert_near(series->findings.climb.ppm, 2, 0.1);
	planted_free(series);
}

static void a_round_trip_that_stands_high_is_a_queue(void **state)
{
	struct planted *series = flat_link();

	fill(series->rtt_us, 0, 20, 5);
	fill(series->rtt_us, 20, ROWS, 12);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
	fill(series->rtt_us, 20, ROWS, 80);
	assert_first(series, "queue", "unexplained");
	planted_free(series);
}

/* The clock refills the queue after every dip, whatever made the dip. */
static void other_traffic_keeps_its_dips_beside_a_clock(void **state)
{
	for (int others = 0; others <= 1; others++) {
		struct planted *series = flat_link();
		double *cnps = planted_counter(series, "local_cnp_handled");
		struct rs_random random = { 1 };

		for (size_t i = 0; i < ROWS; i++) {
			size_t row = i % 200;
			bool marked = row >= 100 && row < (others ? 120 : 101);
			double queue_us = row < 100 ? 0.03 * (double)row : 0;

			if (row == 100)
				planted_dip(series, (double)i, 100, 0.5, SAWTOOTH);
			else if (marked && row % 3 == 0)
				queue_us = 3;
			cnps[i] = marked ? 30 : 0;
			series->rtt_us[i] = 5 + queue_us + 0.1 * normal(&random);
		}
		assert_first(series, "dips", others ? "ecn-congestion" : "clock-mismatch");
		assert_near(series->findings.climb.ppm, 3, 0.15);
		planted_free(series);
	}
}

static void a_round_trip_that_wanders_is_no_queue(void **state)
{
	struct rs_random random = { 4 };

	for (int trial = 0; trial < 60; trial++) {
		struct planted *series = flat_link();
		double walk_us = 0, rows = uniform(&random, 200, 2500),
		       phase = uniform(&random, 0, 7);

		for (size_t i = 0; i < ROWS; i++) {
			walk_us += 0.02 * normal(&random);
			series->rtt_us[i] =
				10 + 0.1 * normal(&random) +
				(trial % 2 ? walk_us : sin(phase + 2 * M_PI * (double)i / rows));
		}
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
		planted_free(series);
	}
}

static void a_flat_round_trip_rules_a_clock_out_only_on_the_loads_path(void **state)
{
	struct planted *series = flat_link();

	fill(series->rtt_us, 0, ROWS, 5);
	assert_int_equal(planted_analyze(series)->others[RS_CAUSE_CLOCK_MISMATCH].status,
			 RS_NOT_CHECKED);
	series->conditions.probe_shares_path = true;
	assert_int_equal(planted_analyze(series)->others[RS_CAUSE_CLOCK_MISMATCH].status,
			 RS_RULED_OUT);
	fill(series->rtt_us, 50, ROWS, 90);
	assert_first(series, "queue", "unexplained");
	planted_free(series);
}

static void healthy_takes_ten_rows_and_a_run_that_ended_well(void **state)
{
	struct planted *series = flat_link();
	double *timeouts = planted_counter(series, "local_ack_timeout");

	series->count = 9;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_INCONCLUSIVE);
	series->count = 10;
	assert_string_equal(planted_analyze(series)->confidence, "strong");
	series->count = ROWS;
	fill(series->gbps, 1000, 2000, NAN);
	assert_string_equal(planted_analyze(series)->confidence, "likely");
	assert_int_equal(series->findings.cause, RS_CAUSE_HEALTHY);
	series->conditions.failed = true;
	timeouts[100] = 1;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_RUN_FAILED);
	fill(series->gbps, ROWS - 40, ROWS, 0);
	fill(timeouts, ROWS - 40, ROWS, 1);
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_PACKET_LOSS);
	planted_free(series);
}

static void lost_messages_account_for_their_own_share_only(void **state)
{
	struct planted *series = flat_link();
	const struct rs_cause_share *shares = series->findings.by_cause;

	fill(series->gbps, 0, ROWS, 196);
	fill(planted_counter(series, "remote_messages_received"), 0, ROWS, 980);
	fill(planted_counter(series, "remote_messages_lost_in_fabric"), 0, ROWS, 20);
	planted_counter(series, "remote_messages_lost_no_buffer");
	assert_first(series, "steady-trouble", "packet-loss");
	assert_near(shares[RS_CAUSE_PACKET_LOSS].lost_bytes, 4 * 30 * 125e6, 1e6);
	assert_near(shares[RS_CAUSE_UNEXPLAINED].lost_bytes, 192 * 30 * 125e6, 1e9);
	planted_free(series);
}

static void our_stalls_stay_ours_though_they_hold_up_the_counters(void **state)
{
	struct planted *series = flat_link();
	double *cnps = planted_counter(series, "local_cnp_handled");

	series->conditions.posted_bytes = 8e6;
	fill(cnps, 0, ROWS, 20);
	fill(series->stall_us, 0, ROWS, 10);
	for (size_t row = 20; row < ROWS - 5; row += 23 + row % 13) {
		fill(series->gbps, row, row + 2, 0);
		fill(series->stall_us, row, row + 2, 20000);
		fill(cnps, row, row + 2, 0);
		cnps[row + 2] = 60;
	}
	assert_first(series, "dips", "host-stall");
	assert_int_equal(series->findings.count, 1);
	assert_true(rs_is_healthy_but_for_stalls(&series->findings));
	planted_free(series);
}

static void a_dip_that_the_next_row_makes_up_was_only_counted_late(void **state)
{
	struct planted *series = flat_link();

	series->gbps[700] -= 12;
	series->gbps[701] += 12;
	assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_HEALTHY);
	series->gbps[701] -= 8;
	assert_int_equal(planted_analyze(series)->dip_count, 1);
	planted_free(series);
}

static void link_errors_that_are_read_late_explain_only_the_loss_just_before_them(void **state)
{
	static const size_t onsets[] = { 130, 410, 560, 1085, 1322, 1790, 2260 };

	for (int follow = 0; follow < 2; follow++) {
		struct planted *series = flat_link();
		double *naks = planted_counter(series, "local_seq_nak"),
		       *errors = planted_counter(series, "remote_phy_errors");

		for (size_t i = 0; i < sizeof(onsets) / sizeof(*onsets); i++) {
			planted_dip(series, (double)onsets[i], 8, 0.2, SQUARE);
			naks[onsets[i]] = 50;
			errors[follow ? (onsets[i] / 200 + 1) * 200 : 2800] += 50;
		}
		planted_slow_down(series, errors, 20);
		assert_int_equal(planted_analyze(series)->cause,
				 follow ? RS_CAUSE_LINK_ERRORS : RS_CAUSE_PACKET_LOSS);
		assert_int_equal(series->findings.by_cause[series->findings.cause].count, 7);
		assert_int_equal(series->findings.count, follow ? 1 : 2);
		for (size_t i = 0; i < series->findings.fall_count; i++)
			assert_int_equal(rs_fall_at(&series->findings, i)->cause,
					 series->findings.cause);
		planted_free(series);
	}
}

static void link_errors_explain_only_the_rate_drops_at_which_there_are_enough(void **state)
{
	for (int lasting = 0; lasting < 2; lasting++) {
		struct planted *series = flat_link();
		double *naks = planted_counter(series, "local_seq_nak"),
		       *errors = planted_counter(series, "remote_phy_errors");
		size_t dips = 0;

		for (size_t row = 100; row < 1900; row += 90 + row % 70, dips++) {
			planted_dip(series, (double)row, 3, 0.5, SQUARE);
			naks[row] = lasting ? 5 : 1;
			errors[row] = lasting ? 5 : 0;
		}
		if (lasting) {
			fill(series->gbps, 2000, ROWS, 270);
			fill(naks, 2000, ROWS, 4);
			errors[2500] = 5;
		} else {
			planted_dip(series, 2800, 3, 0.5, SQUARE);
			naks[2800] = errors[2800] = 500;
		}
		planted_slow_down(series, errors, lasting ? 480 : 100);
		assert_int_equal(planted_analyze(series)->cause, RS_CAUSE_PACKET_LOSS);
		assert_int_equal(series->findings.by_cause[RS_CAUSE_PACKET_LOSS].count,
				 lasting ? 1 : dips);
		planted_free(series);
	}
}

static void loss_lasts_throughout_if_it_comes_whenever_the_flow_runs(void **state)
{
	for (int stops = 0; stops < 2; stops++) {
		struct planted *series = flat_link();
		double *naks = planted_counter(series, "local_seq_nak");

		fill(series->gbps, 0, ROWS, stops ? 0 : 50);
		for (size_t row = 0; row < ROWS; row += 1100) {
			fill(series->gbps, row, row + 100, stops ? 392 : 50);
			fill(naks, row, row + 100, 2);
		}
		assert_int_equal(planted_analyze(series)->cause,
				 stops ? RS_CAUSE_PACKET_LOSS : RS_CAUSE_UNEXPLAINED);
		planted_free(series);
	}
}

static void a_few_dips_in_long_rows_go_with_a_counter_that_steps_up_at_each(void **state)
{
	static const size_t onsets[] = { 3, 7, 12, 15, 21, 25, 28, 33, 39 };
	enum { DIPS = sizeof(onsets) / sizeof(*onsets), COUNT = 43, SERIES = 200 };
	struct rs_random random = { 9 };

	for (int i = 0; i < SERIES; i++) {
		struct planted *series = planted_flat(COUNT, 0.2, 392);
		double *cnps = planted_counter(series, "local_cnp_handled");
		bool related = i % 2;

		cnps[18] = 1;
		for (size_t dip = 0; dip < DIPS; dip++) {
			planted_dip(series, (double)onsets[dip], 1, uniform(&random, 0.05, 0.2),
				    SQUARE);
			cnps[related ? onsets[dip] + i / 2 % 2 : rs_random_bits(&random) % COUNT] +=
				round(uniform(&random, 1, 40));
		}
		assert_int_equal(planted_analyze(series)->dip_count, DIPS);
		assert_int_equal(series->findings.by_cause[RS_CAUSE_UNEXPLAINED].count,
				 related ? 0 : DIPS);
		planted_free(series);
	}
}

static void link_errors_with_dips_of_their_own_leave_other_loss_its_cost(void **state)
{
	struct planted *series = flat_link();
	double *naks = planted_counter(series, "local_seq_nak"),
	       *errors = planted_counter(series, "remote_phy_errors");

	for (size_t row = 100; row < ROWS - 200; row += 190 + row % 70) {
		planted_dip(series, (double)row, 8, 0.6, SQUARE);
		planted_dip(series, (double)row + 90, 4, 0.05, SQUARE);
		naks[row] = 1;
		naks[row + 90] = errors[row + 90] = 50;
	}
	assert_first(series, "dips", "packet-loss");
	planted_free(series);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_counter_is_trouble_from_its_level_on_and_harmless_below),
		cmocka_unit_test(a_counter_speaks_only_for_its_own_direction),
		cmocka_unit_test(cnps_mean_congestion_only_with_marks_where_those_were_read),
		cmocka_unit_test(paused_time_that_covers_the_dips_counts_however_slowly_it_is_read),
		cmocka_unit_test(a_burst_inside_one_fall_is_evidence_unless_bursts_are_common),
		cmocka_unit_test(two_collapses_keep_their_cause_among_many_small_dips),
		cmocka_unit_test(a_level_counts_however_little_of_the_run_it_takes),
		cmocka_unit_test(a_rate_that_sags_slowly_is_a_change_of_level),
		cmocka_unit_test(a_oscillation_gives_its_period_down_to_four_rows),
		cmocka_unit_test(a_cycle_against_the_rows_is_told_as_a_possible_alias),
		cmocka_unit_test(dips_in_groups_have_the_period_of_the_groups),
		cmocka_unit_test(two_patterns_are_two_findings),
		cmocka_unit_test(a_pattern_keeps_its_period_where_another_takes_some_of_its_dips),
		cmocka_unit_test(costlier_dips_are_no_side_effect_of_many_small_ones),
		cmocka_unit_test(dense_random_loss_has_no_period),
		cmocka_unit_test(a_clock_that_drifts_gives_the_range_of_its_period_and_ppm),
		cmocka_unit_test(one_climb_names_a_clock_if_it_is_slow_high_and_at_the_full_rate),
		cmocka_unit_test(a_climb_that_begins_late_is_found),
		cmocka_unit_test(a_round_trip_that_stands_high_is_a_queue),
		cmocka_unit_test(other_traffic_keeps_its_dips_beside_a_clock),
		cmocka_unit_test(a_round_trip_that_wanders_is_no_queue),
		cmocka_unit_test(a_flat_round_trip_rules_a_clock_out_only_on_the_loads_path),
		cmocka_unit_test(healthy_takes_ten_rows_and_a_run_that_ended_well),
		cmocka_unit_test(lost_messages_account_for_their_own_share_only),
		cmocka_unit_test(our_stalls_stay_ours_though_they_hold_up_the_counters),
		cmocka_unit_test(a_dip_that_the_next_row_makes_up_was_only_counted_late),
		cmocka_unit_test(
			link_errors_that_are_read_late_explain_only_the_loss_just_before_them),
		cmocka_unit_test(link_errors_explain_only_the_rate_drops_at_which_there_are_enough),
		cmocka_unit_test(loss_lasts_throughout_if_it_comes_whenever_the_flow_runs),
		cmocka_unit_test(a_few_dips_in_long_rows_go_with_a_counter_that_steps_up_at_each),
		cmocka_unit_test(link_errors_with_dips_of_their_own_leave_other_loss_its_cost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
