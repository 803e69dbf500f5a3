/* The depth of a flow without -t. */
#include "check.h"
#include "flow/flow.h"

static void the_default_depth_is_2_to_3_ms_of_work_in_whole_batches(void **state)
{
	struct rs_random random = { 1 };
	int within_limits = 0;

	for (int trial = 0; trial < 20000; trial++) {
		double link_gbps = uniform(&random, 10, 800), work_ms;
		struct rs_flow flow = { .size_bytes = llround(exp2(uniform(&random, 1, 26))),
					.qps = llround(exp2(uniform(&random, 0, 10))),
					.mtu_bytes = 4096,
					.depth = RS_MAX_DEPTH,
					.auto_depth = true };

		flow.depth = rs_flow_depth_for_link(&flow, link_gbps);
		work_ms = (double)(flow.depth * flow.qps * flow.size_bytes) * 8 /
			  rs_flow_payload_share(&flow) / link_gbps / 1e6;
		assert_in_range(flow.depth, 2, RS_MAX_DEPTH);
		assert_true(flow.depth * flow.qps < 66000);
		assert_true(flow.depth < 5 || work_ms <= 3.001);
		if (flow.depth >= 1024 && flow.size_bytes <= 256)
			assert_in_range(rs_flow_batch_messages(&flow), 9 * 16, 256);
		if (flow.depth == RS_MAX_DEPTH || flow.depth * flow.qps > 57000)
			continue;
		assert_true(work_ms >= 2);
		assert_true(rs_flow_receive_depth(&flow) >= flow.depth);
		within_limits++;
	}
	assert_true(within_limits > 10000);
}

static void it_holds_two_lists_and_is_perftests_on_an_unknown_link(void **state)
{
	struct rs_flow flow = { .size_bytes = 1 << 23, .qps = 1, .depth = RS_MAX_DEPTH };

	assert_int_equal(rs_flow_depth_for_link(&flow, 0), 128);
	flow.post_list = 256;
	assert_int_equal(rs_flow_depth_for_link(&flow, 400), 512);
	flow.post_list = 0;
	flow.depth = 3;
	assert_int_equal(rs_flow_depth_for_link(&flow, 400), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_depth_is_2_to_3_ms_of_work_in_whole_batches),
		cmocka_unit_test(it_holds_two_lists_and_is_perftests_on_an_unknown_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
