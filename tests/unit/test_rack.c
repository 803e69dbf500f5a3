/* Which part of a rack gets the blame. Port 2 * H + R is host H's on rail R. */
#include "analysis/rack.h"
#include "check.h"
#include "racks.h"

enum { RAILS = 2, MAX_PORTS = 64 * RAILS };

typedef double rate_of(unsigned from, unsigned to, bool alone);

struct plan {
	unsigned hosts;
	bool one_round, cross_rail;
};

/* The faults after all retests, as "sender 4 50%; ". */
static const char *judge(struct plan plan, rate_of *rate)
{
	static const char *const parts[] = { "fabric", "rail",	   "host", "port",
					     "sender", "receiver", "path" };
	static struct rs_pair_flow flows[MAX_PORTS * MAX_PORTS];
	static char text[256];
	struct rs_rack_port ports[MAX_PORTS];
	struct rs_rack rack = { ports, flows, plan.hosts * RAILS, 0 };
	struct rs_rack_faults found;

	for (unsigned from = 0; from < rack.port_count; from++) {
		ports[from] = (struct rs_rack_port){ from / RAILS, from % RAILS };
		for (unsigned to = 0; to < rack.port_count; to++)
			if (from / RAILS != to / RAILS &&
			    (plan.cross_rail || from % RAILS == to % RAILS) &&
			    (!plan.one_round || (from ^ to) == RAILS))
				flows[rack.flow_count++] =
					(struct rs_pair_flow){ from, to, rate(from, to, false), 100,
							       false };
	}
	for (int pass = 0;; pass++) {
		assert_in_range(pass, 0, 3);
		assert_true(rs_find_rack_faults(&rack, &found));
		if (!found.retest_count)
			break;
		for (const struct rs_retest *next = found.retests;
		     next < found.retests + found.retest_count; next++)
			flows[rack.flow_count++] = (struct rs_pair_flow){
				next->from, next->to, rate(next->from, next->to, true), 100, true
			};
		rs_rack_faults_free(&found);
	}
	text[0] = '\0';
	for (const struct rs_rack_fault *fault = found.faults;
	     fault && fault < found.faults + found.count; fault++) {
		assert_int_not_equal(fault->retest, RS_NO_FLOW);
		rs_append(text, sizeof(text), "%s %u %.0f%%%s; ", parts[fault->part], fault->index,
			  100 * fault->shortfall, fault->partial ? " in part" : "");
	}
	rs_rack_faults_free(&found);
	return text;
}

#define RATE(name, expression)                                                                     \
	static double name(unsigned from, unsigned to, bool alone)                                 \
	{                                                                                          \
		return (expression);                                                               \
	}
#define HOSTS(count) ((struct plan){ .hosts = (count) })

RATE(just_passing, from == 4 ? 93.1 : 100)
RATE(just_failing, from == 4 ? 92.9 : 100)
RATE(all_at_94, 94)
RATE(all_at_92, 92)
RATE(nothing, 0)

static void the_limit_is_93_percent_of_the_best_and_of_the_ceiling(void **state)
{
	assert_string_equal(judge(HOSTS(4), just_passing), "");
	assert_string_equal(judge(HOSTS(4), just_failing), "sender 4 7%; ");
	assert_string_equal(judge(HOSTS(4), all_at_94), "");
	assert_string_equal(judge(HOSTS(4), all_at_92), "fabric 0 8%; ");
	assert_string_equal(judge(HOSTS(4), nothing), "fabric 0 100%; ");
}

RATE(three_senders, from % RAILS == 0 && from != 0 ? 50 : 100)
RATE(rail_and_port, from == 3 ? 20 : from % RAILS ? 80 : 100)
RATE(host_and_port, from == 3 ? 20 : from / RAILS == 1 ? 80 : 100)
RATE(dead_port, from == 5 || to == 5 ? 0 : 100)

static void a_wide_part_is_blamed_only_if_all_of_it_is_slow(void **state)
{
	assert_string_equal(judge(HOSTS(4), three_senders),
			    "sender 2 50%; sender 4 50%; sender 6 50%; ");
	assert_string_equal(judge(HOSTS(4), rail_and_port), "rail 1 20%; sender 3 80%; ");
	assert_string_equal(judge(HOSTS(4), host_and_port), "host 1 20%; sender 3 80%; ");
	assert_string_equal(judge(HOSTS(4), dead_port), "port 5 100%; ");
}

RATE(sender, from == 4 ? 50 : 100)
RATE(receiver, to == 6 ? 50 : 100)
RATE(path, from == 4 && to == 6 ? 50 : 100)
RATE(disturbed, from == 4 && to == 6 && !alone ? 50 : 100)
RATE(under_load, from == 4 && !alone ? 50 : 100)

static void retests_tell_apart_what_one_round_cannot(void **state)
{
	const struct plan plan = { 8, .one_round = true };

	assert_string_equal(judge(plan, sender), "sender 4 50%; ");
	assert_string_equal(judge(plan, receiver), "receiver 6 50%; ");
	assert_string_equal(judge(plan, path), "path 4 50%; ");
	assert_string_equal(judge(plan, disturbed), "");
	assert_string_equal(judge(HOSTS(4), under_load), "sender 4 50%; ");
}

RATE(at_times, from == 4 && to % 3 == 0 && !alone ? 50 : 100)
RATE(collisions, from % RAILS && (from / RAILS + to / RAILS) % 5 == 0 && !alone ? 50 : 100)
RATE(between_rails, from % RAILS != to % RAILS ? 50 : 100)
RATE(rail_across, from % RAILS || to % RAILS ? 50 : 100)

static void slow_flows_that_gather_are_one_fault(void **state)
{
	const struct plan across = { 8, .cross_rail = true };

	assert_string_equal(judge(HOSTS(32), at_times), "sender 4 50% in part; ");
	assert_string_equal(judge(HOSTS(32), collisions), "rail 1 50% in part; ");
	assert_string_equal(judge(across, between_rails), "fabric 0 50% in part; ");
	assert_string_equal(judge(across, rail_across), "rail 1 50%; ");
}

/* Port 8 is as slow as the others by chance, and port 4 by a fault that a retest shows. */
RATE(crowded, from == 4 || (!alone && from % RAILS == 0 && (from == 8 || (from + 2 * to) % 5 < 2))
		      ? 50
		      : 100)

static void a_retest_tells_a_slow_port_from_chance(void **state)
{
	assert_string_equal(judge(HOSTS(8), crowded), "rail 0 50% in part; sender 4 50%; ");
}

/* `make rack-accuracy` is the whole of this. */
static void seeded_racks_get_the_right_parts(void **state)
{
	unsigned right = 0, sound_failed = 0;

	for (unsigned seed = 0; seed < 300; seed++) {
		struct rack_score score = try_rack((struct rack_trial){ seed, 48, 0.015, false });

		right += score.right;
		sound_failed += score.sound_failed;
	}
	assert_in_range(right, 297, 300);
	assert_in_range(sound_failed, 0, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_limit_is_93_percent_of_the_best_and_of_the_ceiling),
		cmocka_unit_test(a_wide_part_is_blamed_only_if_all_of_it_is_slow),
		cmocka_unit_test(retests_tell_apart_what_one_round_cannot),
		cmocka_unit_test(slow_flows_that_gather_are_one_fault),
		cmocka_unit_test(a_retest_tells_a_slow_port_from_chance),
		cmocka_unit_test(seeded_racks_get_the_right_parts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
