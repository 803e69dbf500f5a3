/* A size's figure and its plan, on links of a known rate. */
#include "check.h"

#include "analysis/sustained_rate.h"
#include "base/units.h"
#include "sweep/sizes.h"
#include "sweep/steps_text.h"

#define ROW_S 0.01

enum { MIB = 1 << 20 };

/* Rounds complete evenly from @start_s until @stop_s, and are laid in rows as a recorder does. */
struct link {
	double gbps, round_bytes, duration_s;
	double start_s, stop_s;
};

static double bytes_by(const struct link *link, double time_s)
{
	double round_s = link->round_bytes / rs_bytes_from_gbit(link->gbps);
	double busy_s = fmax(0, fmin(time_s, link->stop_s) - link->start_s);
	double reach_s = fmin(round_s, 1), rounds = floor(busy_s / round_s);

	return link->round_bytes *
	       (rounds + fmax(0, 1 - ((rounds + 1) * round_s - busy_s) / reach_s));
}

static int scan(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		struct rs_error *err)
{
	const struct link *link = state;

	for (int i = 0; i < lround(link->duration_s / ROW_S); i++) {
		struct rs_row row = { .start_s = i * ROW_S, .end_s = (i + 1) * ROW_S };
		double bytes = bytes_by(link, row.end_s) - bytes_by(link, row.start_s);

		/* To the six decimals of series.csv. */
		row.gbps = round(bytes * 8 / ROW_S / 1e3) / 1e6;
		row.reverse_gbps = row.gbps * 2;
		visit(context, &row);
	}
	return 0;
}

static struct rs_sustained measure(struct link link, bool reverse)
{
	const struct rs_rows rows = { .state = &link, .scan = scan };
	struct rs_sustained sustained;
	struct rs_error err;

	assert_int_equal(
		rs_sustained_rate(&rows,
				  &(struct rs_sustained_config){ link.round_bytes, 0.2, reverse },
				  &sustained, &err),
		0);
	return sustained;
}

static void every_size_is_measured_within_a_percent_in_the_time_planned(void **state)
{
	struct rs_random random = { 1 };

	for (int i = 0; i < 2000; i++) {
		struct rs_flow flow = { .size_bytes = INT64_C(2) << rs_random_bits(&random) % 23,
					.qps = 1 + i % 4,
					.depth = 128 };
		double gbps = exp(uniform(&random, log(0.01), log(800)));
		struct rs_size_step plan = rs_plan_size(&flow, RS_SECOND, gbps);
		double round_bytes = (double)(flow.size_bytes * flow.qps);
		struct rs_sustained found =
			measure((struct link){ gbps, round_bytes, rs_seconds(plan.duration_ns),
					       uniform(&random, 0, 0.19), INFINITY },
				false);

		assert_true(found.settled);
		assert_near(found.gbps / gbps, 1, 0.01);
		assert_near(found.spread_gbps / gbps, 0, 0.02);
		assert_true(plan.duration_ns >= RS_SECOND);
		assert_true(plan.depth == 2 ||
			    (double)plan.depth * round_bytes <= 0.25 * rs_bytes_from_gbit(gbps));
	}
}

static void a_fast_link_keeps_its_depth_and_a_slow_one_gets_time(void **state)
{
	const struct rs_flow flow = {
		.size_bytes = 8L * MIB, .qps = 1, .depth = 128, .post_list = 32
	};
	struct rs_size_step fast = rs_plan_size(&flow, RS_SECOND, 100);
	struct rs_size_step slow = rs_plan_size(&flow, RS_SECOND, 0.03);

	assert_int_equal(fast.duration_ns, RS_SECOND);
	assert_int_equal(fast.depth, 128);
	assert_int_equal(fast.post_list, 32);
	assert_near(rs_seconds(slow.duration_ns), 10.07, 0.01);
	assert_int_equal(slow.depth, 2);
	assert_int_equal(slow.post_list, 1);
	assert_int_equal(rs_plan_size(&flow, RS_SECOND, NAN).depth, 128);
}

static void a_stall_at_the_end_counts_and_shows_in_the_spread(void **state)
{
	struct rs_sustained found = measure((struct link){ 100, 65536, 1, 0, 0.6 }, false);

	assert_near(found.gbps, 50, 1);
	assert_near(found.spread_gbps, 50, 1);
	assert_near(measure((struct link){ 100, 65536, 1, 0, 1 }, true).gbps, 200, 0.1);
}

static void nothing_is_zero_and_a_part_of_a_message_is_unknown(void **state)
{
	assert_near(measure((struct link){ 100, 65536, 1, 2, 3 }, false).gbps, 0, 0);
	assert_true(isnan(measure((struct link){ 0.03, 8 * MIB, 2, 0, 9 }, false).gbps));
	assert_false(measure((struct link){ 0.03, 8 * MIB, 3, 0, 9 }, false).settled);
}

static void sizes_are_written_as_they_can_be_typed(void **state)
{
	assert_string_equal(rs_format_size(1500).text, "1500 B");
	assert_string_equal(rs_format_size(1536 * 1024).text, "1536 KiB");
	assert_string_equal(rs_format_size(8 * MIB).text, "8 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_size_is_measured_within_a_percent_in_the_time_planned),
		cmocka_unit_test(a_fast_link_keeps_its_depth_and_a_slow_one_gets_time),
		cmocka_unit_test(a_stall_at_the_end_counts_and_shows_in_the_spread),
		cmocka_unit_test(nothing_is_zero_and_a_part_of_a_message_is_unknown),
		cmocka_unit_test(sizes_are_written_as_they_can_be_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
