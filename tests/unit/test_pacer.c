#include "analysis/wire_format.h"
#include "base/clock.h"
#include "check.h"
#include "traffic/pacer.h"

struct trial {
	struct rs_flow flow;
	struct rs_pacer pacer;
	double link_gbps, burst_bytes;
};

static struct trial random_trial(struct rs_random *random)
{
	struct trial trial = { .link_gbps = exp(uniform(random, log(25), log(800))) };

	trial.flow.mtu_bytes = 4096;
	trial.flow.rate_bps = (int64_t)(trial.link_gbps * 1e9 * uniform(random, 0.05, 0.95));
	trial.flow.size_bytes = 4096 << rs_random_bits(random) % 5;
	trial.burst_bytes = rs_pacer_burst_bytes(&trial.flow, trial.link_gbps);
	trial.pacer = rs_pacer_for(trial.flow.rate_bps, trial.flow.size_bytes, trial.burst_bytes);
	return trial;
}

static double bytes_after(struct trial *trial, int64_t gap_ns)
{
	double bytes = 0;

	rs_pacer_advance(&trial->pacer, trial->pacer.now_ns + gap_ns);
	while (rs_pacer_take(&trial->pacer))
		bytes += trial->flow.size_bytes;
	return bytes;
}

static void interrupts_cost_none_of_the_rate(void **state)
{
	struct rs_random random = { 1 };

	for (int i = 0; i < 30; i++) {
		struct trial trial = random_trial(&random);
		double bytes = 0;

		/* 3% of the time goes in ticks of 30 us. */
		for (int poll = 1; poll <= 204000; poll++)
			bytes += bytes_after(&trial, poll % 4000 == 1000 ? 30000 : 250);
		assert_near(bytes * 8e9 / trial.pacer.now_ns / trial.flow.rate_bps, 1, 0.0015);
	}
}

static void a_stall_leaves_one_burst_which_queues_less_than_150_kb(void **state)
{
	struct rs_random random = { 2 };

	for (int i = 0; i < 200; i++) {
		struct trial trial = random_trial(&random);
		double size = trial.flow.size_bytes,
		       per_payload = rs_wire_bytes_per_message(size, 4096) / size;
		double burst = bytes_after(&trial, RS_SECOND), later = 0;
		double share_of_link = trial.flow.rate_bps / 1e9 * per_payload / trial.link_gbps;

		assert_true(burst > trial.burst_bytes - size && burst <= trial.burst_bytes);
		assert_true(burst * per_payload * (1 - share_of_link) < 150e3);
		for (int poll = 0; poll < 4000; poll++)
			later += bytes_after(&trial, 250);
		assert_true(burst + later <= trial.burst_bytes + trial.flow.rate_bps / 8e3);
	}
}

static void a_paced_message_is_one_small_burst_and_comes_ten_times_a_second(void **state)
{
	assert_int_equal(rs_paced_size_limit_bytes(400000000000), 65536);
	assert_int_equal(rs_paced_size_limit_bytes(80000), 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interrupts_cost_none_of_the_rate),
		cmocka_unit_test(a_stall_leaves_one_burst_which_queues_less_than_150_kb),
		cmocka_unit_test(a_paced_message_is_one_small_burst_and_comes_ten_times_a_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
