#include "check.h"
#include "control/clock_offset.h"
#include "src/run/remote_clock.h"
#include "traffic/progress_ring.h"

/* Two hours of drift, with pings that are often slow in one direction. */
static void a_drifting_clock_is_followed_and_bends_no_rate(void **state)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		struct rs_random random = { seed };
		double drift = uniform(&random, -200e-6, 200e-6), worst_ns = 0;
		struct rs_clock_offset offset = { 0 };
		struct rs_remote_time time = { 0 };
		int64_t first_ahead_ns = 0, before_ns = 0;

		for (int64_t step = 1; step <= 720000; step++) {
			int64_t ours_ns = step * RS_PROGRESS_RING_GRAIN_NS,
				remote_ns = llround((double)ours_ns * (1 + drift));
			struct rs_progress report = { remote_ns, remote_ns, (uint64_t)step,
						      .gap_ns = RS_US };

			if (step % 25 == 1)
				rs_clock_offset_add(
					&offset,
					ours_ns -
						llround(uniform(&random, 50e3,
								step > 1 && step % 2 ? 5e6 : 60e3)),
					remote_ns, ours_ns + llround(uniform(&random, 50e3, 90e3)));
			if (step == 1)
				first_ahead_ns = offset.ahead_ns;
			assert_true(rs_remote_time_adjust(&time, first_ahead_ns - offset.ahead_ns,
							  &report));
			assert_false(report.after_drop);
			assert_true(llabs(report.completed_ns - before_ns -
					  RS_PROGRESS_RING_GRAIN_NS) <=
				    RS_PROGRESS_RING_GRAIN_NS / 1400);
			worst_ns = fmax(worst_ns, fabs((double)(report.completed_ns - ours_ns)));
			before_ns = report.completed_ns;
		}
		assert_true(worst_ns < 300e3);
	}
}

static void reports_that_went_missing_are_marked_but_a_stall_is_not(void **state)
{
	struct rs_remote_time time = { 0 };
	struct rs_progress stalled = { RS_SECOND, RS_SECOND, 1, .gap_ns = RS_SECOND },
			   missing = { 2 * RS_SECOND, 2 * RS_SECOND, 2, .gap_ns = RS_US },
			   earlier = { RS_SECOND, RS_SECOND, 3, .gap_ns = RS_US };

	assert_true(rs_remote_time_adjust(&time, 0, &stalled) && !stalled.after_drop);
	assert_true(rs_remote_time_adjust(&time, 0, &missing) && missing.after_drop);
	assert_false(rs_remote_time_adjust(&time, 0, &earlier));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drifting_clock_is_followed_and_bends_no_rate),
		cmocka_unit_test(reports_that_went_missing_are_marked_but_a_stall_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
