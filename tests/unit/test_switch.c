/* A switch's counters against planted dips: what is tied to them, and what must not be. */
#include "planted.h"

/* The switch counts on a grid of rows, from MARGIN rows before the run until as long after it. */
enum { ROWS = 2000, MARGIN = 600, GRID = ROWS + 2 * MARGIN, MAX_DIPS = 100 };
#define ROW_S 0.1

/* Times advance by random steps. */
/* NOLINTBEGIN(cert-flp30-c,clang-analyzer-security.FloatLoopCounter) */

struct scene {
	struct planted *series;
	size_t dip_count;
	double onsets_s[MAX_DIPS];
	double counts[GRID];
	struct rs_switch_counter counter;
};

struct logging {
	double read_s, update_s, ahead_s;
	bool run_only; /* The log does not reach beyond the run. */
};

static struct scene *new_scene(const char *role)
{
	struct scene *scene = calloc(1, sizeof(*scene));

	scene->series = planted_flat(ROWS, ROW_S, 392);
	scene->series->conditions = (struct rs_conditions){ .link_gbps = 400, .own_load = true };
	scene->counter =
		(struct rs_switch_counter){ .role = rs_role_of(role),
					    .readings = RS_QUEUE_OF(struct rs_switch_reading) };
	return scene;
}

static void free_scene(struct scene *scene)
{
	rs_queue_free(&scene->series->conditions.switch_counters);
	rs_queue_free(&scene->counter.readings);
	planted_free(scene->series);
	free(scene);
}

static void add_dip(struct scene *scene, double onset_s)
{
	planted_dip(scene->series, onset_s / ROW_S, 5, 0.3, SQUARE);
	scene->onsets_s[scene->dip_count++] = onset_s;
}

static void add_dips(struct scene *scene, double shortest_gap_s, double longest_gap_s,
		     struct rs_random *random)
{
	for (double at = uniform(random, 3, 3 + longest_gap_s); at < ROWS * ROW_S - 3;
	     at += uniform(random, shortest_gap_s, longest_gap_s))
		add_dip(scene, at);
}

static void add_burst(struct scene *scene, double from_s, double length_s, double per_row)
{
	for (long i = lround(from_s / ROW_S); i < lround((from_s + length_s) / ROW_S); i++)
		if (i >= -MARGIN && i < ROWS + MARGIN)
			scene->counts[i + MARGIN] += per_row;
}

static void count_at_dips(struct scene *scene)
{
	for (size_t i = 0; i < scene->dip_count; i++)
		add_burst(scene, scene->onsets_s[i], 0.3, 100);
}

static const struct rs_switch_evidence *analyze(struct scene *scene, struct logging log,
						struct rs_random *random)
{
	double totals[GRID + 1] = { 0 }, phase_s = uniform(random, 0, log.update_s);
	double margin_s = log.run_only ? 0 : MARGIN * ROW_S - 12;

	for (size_t i = 0; i < GRID; i++)
		totals[i + 1] = totals[i] + scene->counts[i];
	for (double at = uniform(random, 0, log.read_s) - margin_s; at < ROWS * ROW_S + margin_s;
	     at += log.read_s * uniform(random, 0.99, 1.01)) {
		double seen_s =
			log.update_s ? floor((at - phase_s) / log.update_s) * log.update_s + phase_s
				     : at;

		rs_queue_push(&scene->counter.readings,
			      &(struct rs_switch_reading){
				      at + log.ahead_s, totals[lround(seen_s / ROW_S) + MARGIN] });
	}
	scene->series->conditions.switch_counters = RS_QUEUE_OF(struct rs_switch_counter);
	rs_queue_push(&scene->series->conditions.switch_counters, &scene->counter);
	return planted_analyze(scene->series)->at_switch;
}

/* SWITCH_SEEDS=3000 gives the figures in docs/switch.md. */
static unsigned seeds(unsigned usual)
{
	const char *given = getenv("SWITCH_SEEDS");

	return given ? (unsigned)strtoul(given, NULL, 10) : usual;
}

static struct logging any_logging(struct rs_random *random)
{
	static const struct logging kinds[] = { { .read_s = 0.1 },
						{ .read_s = 0.25 },
						{ .read_s = 1 },
						{ 0.25, .update_s = 1 },
						{ 1, .update_s = 1 } };

	return kinds[rs_random_bits(random) % RS_COUNT_OF(kinds)];
}

static void a_counter_that_rises_at_the_dips_is_found_whatever_its_clock(void **state)
{
	unsigned found = 0, timed = 0, count = seeds(30);

	for (unsigned seed = 0; seed < count; seed++) {
		struct rs_random random = { seed };
		struct scene *scene = new_scene("local_ecn_marked");
		struct logging log = any_logging(&random);
		double period_s = uniform(&random, 7, 12);
		const struct rs_switch_evidence *evidence;

		log.ahead_s = seed % 3 ? uniform(&random, -20, 20) : 0;
		add_dips(scene, seed % 2 ? period_s : 4, seed % 2 ? period_s : 16, &random);
		count_at_dips(scene);
		for (size_t i = 0; seed % 5 == 0 && i < ROWS; i++)
			scene->counts[MARGIN + i] += floor(uniform(&random, 0, 8));
		evidence = analyze(scene, log, &random);
		found += scene->series->findings.cause == RS_CAUSE_ECN_CONGESTION;
		timed += evidence->result == RS_SWITCH_CORRELATED &&
			 fabs(evidence->offset_s - log.ahead_s) < 0.5 + log.read_s + log.update_s;
		free_scene(scene);
	}
	print_message("found %u of %u, with the right offset in %u\n", found, count, timed);
	assert_true(found >= 0.95 * count && timed >= 0.9 * count);
}

static void count_unrelated(struct scene *scene, unsigned kind, struct rs_random *random)
{
	double period_s = exp(uniform(random, log(2), log(40))), end_s = (ROWS + MARGIN) * ROW_S;
	double at = uniform(random, 0, period_s) - MARGIN * ROW_S;

	for (; kind == 0 && at < end_s; at += period_s)
		add_burst(scene, at, 0.3, 100);
	for (; kind == 1 && at < end_s; at -= period_s * log(uniform(random, 1e-9, 1)))
		add_burst(scene, at, uniform(random, 0.1, 2), uniform(random, 1, 1000));
	/* Busy for a while, then quiet for a while. */
	for (; kind == 2 && at < end_s;
	     at += uniform(random, 0, 1) < 0.1 ? 50 : uniform(random, 0, 3))
		add_burst(scene, at, 0.3, 100);
	for (size_t i = 0; kind == 3 && i < GRID; i++)
		scene->counts[i] = floor(exp(uniform(random, 0, 6)));
}

static void an_unrelated_counter_is_seldom_blamed(void **state)
{
	unsigned blamed[4] = { 0 }, all = 0, count = seeds(120);

	for (unsigned seed = 0; seed < count; seed++) {
		struct rs_random random = { seed };
		struct scene *scene = new_scene("local_ecn_marked");
		double period_s = uniform(&random, 3, 20), at = uniform(&random, 5, 100);

		if (seed % 3 < 2)
			add_dips(scene, seed % 3 ? period_s : 2, period_s, &random);
		for (int i = 0; seed % 3 == 2 && i < 12; i++, at += uniform(&random, 2, 8))
			add_dip(scene, at);
		count_unrelated(scene, seed % 4, &random);
		analyze(scene, any_logging(&random), &random);
		blamed[seed % 4] +=
			scene->series->findings.by_cause[RS_CAUSE_ECN_CONGESTION].count > 0;
		free_scene(scene);
	}
	for (size_t i = 0; i < RS_COUNT_OF(blamed); i++)
		all += blamed[i];
	print_message("blamed in %u of %u: periodic %u, bursty %u, on and off %u, steady %u\n", all,
		      count, blamed[0], blamed[1], blamed[2], blamed[3]);
	assert_true(all <= count / 100);
}

static void nor_is_it_often_blamed_for_one_or_two_dips(void **state)
{
	unsigned blamed = 0, count = seeds(60);

	for (unsigned seed = 0; seed < count; seed++) {
		struct rs_random random = { seed };
		struct scene *scene = new_scene("local_ecn_marked");

		add_dips(scene, 100, 190, &random);
		count_unrelated(scene, seed % 4, &random);
		analyze(scene, any_logging(&random), &random);
		blamed += scene->series->findings.cause == RS_CAUSE_ECN_CONGESTION;
		free_scene(scene);
	}
	print_message("blamed in %u of %u\n", blamed, count);
	assert_true(blamed <= count / 20);
}

/* Dips every 9.3 s, and a counter that has bursts before, during and after the run. */
static enum rs_switch_result against_period(double period_s, double late_s, struct logging log)
{
	struct rs_random random = { 1 };
	struct scene *scene = new_scene("local_ecn_marked");
	enum rs_switch_result result;

	add_dips(scene, 9.3, 9.3, &random);
	for (int i = -20; i < 100; i++)
		add_burst(scene, scene->onsets_s[0] + late_s + i * period_s, 0.3, 100);
	result = analyze(scene, log, &random)->result;
	assert_int_equal(scene->series->findings.cause, result == RS_SWITCH_CORRELATED
								? RS_CAUSE_ECN_CONGESTION
								: RS_CAUSE_UNEXPLAINED);
	free_scene(scene);
	return result;
}

static void the_same_period_is_blamed_only_in_step_with_the_dips(void **state)
{
	const struct logging whole = { .read_s = 0.25 }, run_only = { 0.25, .run_only = true };

	assert_int_equal(against_period(9.3, 0, whole), RS_SWITCH_CORRELATED);
	for (int late_s = 2; late_s < 9; late_s++) {
		assert_int_equal(against_period(9.3, late_s, whole), RS_SWITCH_SAME_PERIOD);
		assert_int_equal(against_period(9.3, late_s, run_only), RS_SWITCH_SAME_PERIOD);
	}
	assert_int_equal(against_period(9.3 / 2, 0, whole), RS_SWITCH_UNRELATED);
	assert_int_equal(against_period(9.3 * 2, 0, whole), RS_SWITCH_UNRELATED);
}

static void a_cached_counter_is_measured_and_gives_only_its_total(void **state)
{
	static const double updates_s[] = { 3, 5, 10 };

	for (unsigned seed = 0; seed < 30; seed++) {
		struct rs_random random = { seed };
		struct scene *scene = new_scene("local_ecn_marked");
		struct logging log = { seed % 2 ? 0.25 : 0.5, .update_s = updates_s[seed % 3] };
		const struct rs_switch_evidence *evidence;

		/* Even if the dips have the very period of the cache. */
		add_dips(scene, seed < 15 ? log.update_s : 2, seed < 15 ? log.update_s : 9,
			 &random);
		count_at_dips(scene);
		evidence = analyze(scene, log, &random);
		assert_near(evidence->update_s, log.update_s, 0.05);
		assert_int_equal(evidence->result, RS_SWITCH_TOO_SLOW);
		assert_near(evidence->total, 300.0 * scene->dip_count, 1500);
		assert_int_equal(scene->series->findings.cause, RS_CAUSE_UNEXPLAINED);
		free_scene(scene);
	}
}

static void drops_that_no_host_noticed_were_of_other_traffic(void **state)
{
	for (int counted = 0; counted <= 1; counted++) {
		struct rs_random random = { 1 };
		struct scene *scene = new_scene("local_discards");

		add_dips(scene, 4, 16, &random);
		count_at_dips(scene);
		if (counted)
			planted_counter(scene->series, "local_seq_nak");
		assert_int_equal(analyze(scene, (struct logging){ .read_s = 1 }, &random)
					 ->hosts_counted_none,
				 counted);
		assert_int_equal(scene->series->findings.cause,
				 counted ? RS_CAUSE_UNEXPLAINED : RS_CAUSE_PACKET_LOSS);
		free_scene(scene);
	}
}

static void a_fall_that_lasts_needs_a_counter_that_rises_with_it(void **state)
{
	for (int all_along = 0; all_along <= 1; all_along++) {
		struct rs_random random = { 1 };
		struct scene *scene = new_scene("local_pause_tx");

		planted_dip(scene->series, 1200, 800, 0.3, SQUARE);
		add_burst(scene, all_along ? 0 : 120, 200, 10);
		analyze(scene, (struct logging){ .read_s = 1 }, &random);
		assert_int_equal(scene->series->findings.cause,
				 all_along ? RS_CAUSE_UNEXPLAINED : RS_CAUSE_PFC_BACKPRESSURE);
		free_scene(scene);
	}
}

static void a_counter_that_rises_whenever_a_job_is_busy_is_not_blamed(void **state)
{
	struct rs_random random = { 1 };
	struct scene *scene = new_scene("local_ecn_marked");

	scene->series->conditions = (struct rs_conditions){ .passive = true };
	for (double at = 0, idle_s; at < 180; at += 4 + idle_s) {
		idle_s = uniform(&random, 5, 9);
		add_burst(scene, at, 4, 10);
		add_dip(scene, at + uniform(&random, 1, 2.5));
		planted_dip(scene->series, (at + 4) / ROW_S, idle_s / ROW_S, 1, SQUARE);
	}
	assert_int_equal(analyze(scene, (struct logging){ .read_s = 0.1 }, &random)->result,
			 RS_SWITCH_UNRELATED);
	free_scene(scene);
}

/* NOLINTEND(cert-flp30-c,clang-analyzer-security.FloatLoopCounter) */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_counter_that_rises_at_the_dips_is_found_whatever_its_clock),
		cmocka_unit_test(an_unrelated_counter_is_seldom_blamed),
		cmocka_unit_test(nor_is_it_often_blamed_for_one_or_two_dips),
		cmocka_unit_test(the_same_period_is_blamed_only_in_step_with_the_dips),
		cmocka_unit_test(a_cached_counter_is_measured_and_gives_only_its_total),
		cmocka_unit_test(drops_that_no_host_noticed_were_of_other_traffic),
		cmocka_unit_test(a_fall_that_lasts_needs_a_counter_that_rises_with_it),
		cmocka_unit_test(a_counter_that_rises_whenever_a_job_is_busy_is_not_blamed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
