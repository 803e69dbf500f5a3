/* Rails that carry a job's bursts, cut into rows at any alignment. */
#include "analysis/slow_series.h"
#include "base/random.h"
#include "check.h"

enum { MAX_RAILS = 8, ROWS = 600 };
#define ROW_S 0.1
#define FAULT_S 30.0

struct job {
	size_t rails;
	double burst_s, period_s;
	double max_offset_s;
	size_t slow_rails;     /* The first few, from FAULT_S on. */
	double share;	       /* Of the rate that they keep. */
	bool keeps_bytes;      /* Their bursts get longer. */
	double slow_link_gbps; /* Theirs; 0 for the others' 400. */
};

static double busy_s(double time_s, double burst_s, double period_s)
{
	return floor(time_s / period_s) * burst_s + fmin(fmod(time_s, period_s), burst_s);
}

static void compare(struct job job, struct rs_random *random, struct rs_peer_shortfall *found)
{
	struct rs_peer_series *peers = rs_peer_series_create(job.rails, 0, ROWS * ROW_S, ROW_S);

	for (size_t rail = 0; rail < job.rails; rail++) {
		double offset_s = job.max_offset_s * rs_random_unit(random);
		bool other_link = rail < job.slow_rails && job.slow_link_gbps;

		rs_peer_series_begin(peers, rail, other_link ? job.slow_link_gbps : 400);
		for (size_t i = 0; i < ROWS; i++) {
			struct rs_row row = { i * ROW_S, (i + 1) * ROW_S, .reverse_gbps = NAN };
			bool slow = other_link || (rail < job.slow_rails && row.start_s >= FAULT_S);
			double share = slow ? job.share : 1;
			double burst_s = job.burst_s / (job.keeps_bytes ? share : 1);

			row.gbps = 380 * share * (0.98 + 0.04 * rs_random_unit(random)) / ROW_S *
				   (busy_s(row.end_s + offset_s, burst_s, job.period_s) -
				    busy_s(row.start_s + offset_s, burst_s, job.period_s));
			rs_peer_series_add(peers, &row);
		}
	}
	rs_find_slow_series(peers, found);
	rs_peer_series_destroy(peers);
}

static void equal_rails_are_never_slow_whatever_their_bursts(void **state)
{
	for (uint64_t seed = 0; seed < 600; seed++) {
		struct rs_random random = { seed };
		struct job job = { 2 + seed % 7,
				   .burst_s = 0.02 * pow(200, rs_random_unit(&random)) };
		struct rs_peer_shortfall found[MAX_RAILS];

		job.period_s = fmin(job.burst_s / (0.1 + 0.9 * rs_random_unit(&random)), 6);
		/* A period of whole rows keeps each rail at its own alignment. */
		if (seed % 2)
			job.period_s = ROW_S * ceil(job.period_s / ROW_S);
		job.max_offset_s = seed % 3 ? ROW_S : job.period_s;
		compare(job, &random, found);
		for (size_t i = 0; i < job.rails; i++)
			if (found[i].share > 0)
				fail_msg("seed %d: rail %zu is %g below for %g of the time, in "
					 "bursts of %g s every %g s",
					 (int)seed, i, found[i].share, found[i].time_share,
					 job.burst_s, job.period_s);
	}
}

/* Each rail has a job of its own, with bursts and gaps of random lengths. */
static bool any_unrelated_rail_is_slow(size_t rails, struct rs_random *random)
{
	struct rs_peer_series *peers = rs_peer_series_create(rails, 0, ROWS * ROW_S, ROW_S);
	double burst_rows = uniform(random, 2, 30), gap_rows = uniform(random, 2, 60);
	struct rs_peer_shortfall found[MAX_RAILS];
	bool slow = false, busy = false;

	for (size_t rail = 0; rail < rails; rail++) {
		rs_peer_series_begin(peers, rail, 400);
		for (size_t i = 0; i < ROWS; i++) {
			busy ^= rs_random_unit(random) < 1 / (busy ? burst_rows : gap_rows);
			rs_peer_series_add(peers, &(struct rs_row){ i * ROW_S, (i + 1) * ROW_S,
								    .gbps = 380 * busy,
								    .reverse_gbps = NAN });
		}
	}
	rs_find_slow_series(peers, found);
	rs_peer_series_destroy(peers);
	for (size_t i = 0; i < rails; i++)
		slow |= found[i].share > 0;
	return slow;
}

static void unrelated_bursts_make_no_rail_slow(void **state)
{
	for (size_t rails = 2; rails <= 4; rails++)
		for (uint64_t seed = 0; seed < 300; seed++)
			if (any_unrelated_rail_is_slow(rails, &(struct rs_random){ seed }))
				fail_msg("seed %d with %zu rails", (int)seed, rails);
}

static void a_slow_rail_is_found_with_its_size_and_onset(void **state)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct rs_random random = { seed };
		struct job job = { 2 + seed % 7, 0.5 + rs_random_unit(&random), .slow_rails = 1,
				   .max_offset_s = ROW_S, .keeps_bytes = seed % 2 };
		struct rs_peer_shortfall found[MAX_RAILS];

		job.share = 0.4 + 0.4 * rs_random_unit(&random);
		job.period_s = 3 * job.burst_s;
		compare(job, &random, found);
		if (!found[0].while_busy || !(fabs(found[0].share - (1 - job.share)) < 0.03) ||
		    !(fabs(found[0].from_s - FAULT_S) < job.period_s) || !isnan(found[0].to_s))
			fail_msg("seed %d: %g below from %g to %g s, where it kept %g", (int)seed,
				 found[0].share, found[0].from_s, found[0].to_s, job.share);
		for (size_t i = 1; i < job.rails; i++)
			assert_true(found[i].share == 0);
	}
}

static void assert_found(struct job job, double share, bool while_busy)
{
	struct rs_peer_shortfall found[MAX_RAILS];

	compare(job, &(struct rs_random){ 1 }, found);
	for (size_t i = 0; i < job.rails; i++)
		assert_true(fabs(found[i].share - (i < job.slow_rails ? share : 0)) < 0.03);
	assert_int_equal(found[0].while_busy, while_busy);
}

static void short_bursts_and_a_dead_rail_are_judged_by_their_bytes(void **state)
{
	assert_found((struct job){ 8, 0.05, 0.33, ROW_S, 1, .share = 0.5 }, 0.5, false);
	assert_found((struct job){ 8, 1, 2, ROW_S, 1, .share = 0 }, 1, false);
	assert_found((struct job){ 2, 0.05, 0.33, ROW_S, 1, .share = 0.5 }, 0.5, false);
	assert_found((struct job){ 2, 1, 2, ROW_S, 1, .share = 0 }, 1, false);
}

static void most_rails_may_be_slow(void **state)
{
	assert_found((struct job){ 8, 1, 2, ROW_S, 5, .share = 0.5 }, 0.5, true);
}

static void a_slower_link_counts_only_if_it_is_full(void **state)
{
	assert_found((struct job){ 4, 1, 2, ROW_S, 1, 0.5, .slow_link_gbps = 200 }, 0.5, true);
	assert_found((struct job){ 4, 1, 2, ROW_S, 1, 0.1, .slow_link_gbps = 100 }, 0, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_rails_are_never_slow_whatever_their_bursts),
		cmocka_unit_test(unrelated_bursts_make_no_rail_slow),
		cmocka_unit_test(a_slow_rail_is_found_with_its_size_and_onset),
		cmocka_unit_test(short_bursts_and_a_dead_rail_are_judged_by_their_bytes),
		cmocka_unit_test(most_rails_may_be_slow),
		cmocka_unit_test(a_slower_link_counts_only_if_it_is_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
