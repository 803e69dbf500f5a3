/* Lists of rails, and hosts whose odd rails and shared parts are planted. */
#include "check.h"

#include "analysis/rail_outliers.h"
#include "base/json.h"
#include "rails/rails.h"

enum { HOSTS = 2000, MAX = 16 };

/* Each rail's mean is off by a third of its spread, as it would be with only nine rows. */
static size_t draw_host(struct rs_random *random, double noise, struct rs_peer *peers)
{
	size_t count = 3 + rs_random_bits(random) % (MAX - 2);

	for (size_t i = 0; i < count; i++)
		peers[i] = (struct rs_peer){ .link_gbps = 400,
					     .gbps = 392 * (1 + noise / 3 * normal(random)),
					     .spread_gbps = 392 * noise };
	return count;
}

static unsigned with_standing(struct rs_peer *peers, size_t count, enum rs_peer_position standing)
{
	unsigned set = 0;

	rs_compare_peers(peers, count);
	for (size_t i = 0; i < count; i++)
		set |= (unsigned)(peers[i].standing == standing) << i;
	return set;
}

static void healthy_rails_are_in_line(void **state)
{
	struct rs_random random = { 1 };
	struct rs_peer peers[MAX];

	for (int i = 0; i < HOSTS; i++) {
		size_t count = draw_host(&random, uniform(&random, 0, 0.01), peers);

		assert_int_equal(with_standing(peers, count, RS_IN_LINE), (1U << count) - 1);
	}
}

static void slow_rails_are_found_however_many_and_however_uneven(void **state)
{
	struct rs_random random = { 2 };
	struct rs_peer peers[MAX];

	for (int i = 0; i < HOSTS; i++) {
		size_t count = draw_host(&random, uniform(&random, 0, 0.01), peers);
		unsigned planted = 0;

		for (size_t slow = 1 + rs_random_bits(&random) % (count - 2); slow > 0; slow--) {
			size_t at = rs_random_bits(&random) % count;

			peers[at].gbps *= uniform(&random, 0, 0.94);
			peers[at].spread_gbps = uniform(&random, 0, 200);
			planted |= 1U << at;
		}
		assert_int_equal(with_standing(peers, count, RS_BEHIND), planted);
	}
}

static void two_rails_only_differ_and_only_beyond_the_spread(void **state)
{
	struct rs_peer peers[] = { { 400, .gbps = 300 },
				   { 400, .gbps = 392 },
				   { 200, .gbps = 196 },
				   { 400, .gbps = NAN } };

	assert_int_equal(with_standing(peers, 4, RS_BEHIND), 0);
	assert_int_equal(with_standing(peers, 4, RS_AHEAD), 1 << 1);
	assert_int_equal(with_standing(peers, 4, RS_PEERLESS), 1 << 2 | 1 << 3);
	peers[1].spread_gbps = 100;
	assert_int_equal(with_standing(peers, 4, RS_AHEAD), 1 << 1);
	peers[0].gbps = 360;
	assert_int_equal(with_standing(peers, 4, RS_IN_LINE), 1 << 0 | 1 << 1);
}

/* Four rails of 100 Gb/s alone, the first two alike in @key. Gives each finding in a few words. */
static struct rs_path judge(const char *key, const double *together_gbps, int cpus)
{
	json_t *report = json_pack("{si si s[]}", "cpus", cpus, "threads_per_rail", 1, "rails");
	struct rs_path out = { "" };
	json_t *finding, *name;
	size_t i, j;

	for (int rail = 0; rail < 4; rail++)
		json_array_append_new(json_object_get(report, "rails"),
				      json_pack("{so si s{sf} s{sf}}", "name",
						json_sprintf("%c", 'a' + rail), key,
						rail ? rail : 1, "alone", "gbps", 100.0, "together",
						"gbps", together_gbps[rail]));
	rs_judge_rails(report);
	json_array_foreach(json_object_get(report, "findings"), i, finding) {
		rs_append(out.text, sizeof(out.text), "%s ", rs_json_get_text(finding, "why"));
		json_array_foreach(json_object_get(finding, "rails"), j, name)
			rs_append(out.text, sizeof(out.text), "%s", json_string_value(name));
		rs_append(out.text, sizeof(out.text), " %s;", rs_json_get_text(finding, "shared"));
	}
	json_decref(report);
	return out;
}

static void a_shared_part_is_named_only_as_remote_as_the_facts_show(void **state)
{
	const double none[] = { 99, 99, 99, 99 }, one[] = { 50, 99, 99, 99 };
	const double two[] = { 50, 50, 99, 99 }, all[] = { 50, 50, 50, 50 };

	assert_string_equal(judge("pcie_root_port", none, 1).text, "");
	assert_string_equal(judge("pcie_root_port", two, 8).text,
			    "falls-together ab pcie_root_port;");
	assert_string_equal(judge("pcie_root_port", one, 8).text, "falls-together a ;");
	assert_string_equal(judge("card", all, 8).text,
			    "falls-together ab card;falls-together cd ;");
	assert_string_equal(judge("numa_node", two, 8).text, "falls-together ab numa_node;");
	assert_string_equal(judge("numa_node", all, 2).text,
			    "falls-together abcd ;few-cpus abcd ;");
	assert_string_equal(judge("far_port", one, 8).text,
			    "one-far-port ab ;falls-together ab far_port;");
}

/* On a host with mlx5_10, a dual-port mlx5_2, an iWARP port, and mlx5_0, which is down. */
static struct rs_path list(const char *devices, const char *remote_devices, int64_t port)
{
	static const struct rs_port host[] = {
		{ "mlx5_10", 1, true, .roce = true }, { "mlx5_2", 1, true, .roce = true },
		{ "mlx5_2", 2, true, .roce = true },  { "siw0", 1, .active = true },
		{ "mlx5_0", 1, false, .roce = true },
	};
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	struct rs_rail_list rails = { 0 };
	struct rs_path out = { "" };
	struct rs_error err;

	for (size_t i = 0; i < RS_COUNT_OF(host); i++)
		assert_true(rs_queue_push(&ports, &host[i]));
	if (rs_list_rails(&(struct rs_rail_words){ devices, remote_devices, port }, &ports, &rails,
			  &err))
		out = rs_path("%s", err.cause);
	else
		for (const struct rs_rail_ends *rail = rails.rails;
		     rail < rails.rails + rails.count; rail++)
			rs_append(out.text, sizeof(out.text), "%s/%d>%s ", rail->local.device,
				  (int)rail->local.port, rail->remote.device);
	rs_queue_free(&ports);
	return out;
}

static void lists_are_taken_as_people_type_them(void **state)
{
	assert_string_equal(list("All", NULL, RS_ANY).text,
			    "mlx5_0/1> mlx5_2/1> mlx5_2/2> mlx5_10/1> ");
	assert_string_equal(list("all", "x", 2).text, "mlx5_2/2>x ");
	assert_string_equal(list(" mlx5_10 , mlx5_2:2,,mlx5_10/1,", NULL, RS_ANY).text,
			    "mlx5_10/1> mlx5_2/2> ");
	assert_string_equal(list("mlx5_2,gone", "x/1, y z,", RS_ANY).text,
			    "mlx5_2/1>x mlx5_2/2>y gone/-1>z ");
}

static void a_list_that_is_wrong_or_ambiguous_is_refused(void **state)
{
	struct rs_path many = { "" };

	for (int i = 0; i <= RS_MAX_RAILS; i++)
		rs_append(many.text, sizeof(many.text), "d%d,", i);
	assert_contains(list(many.text, NULL, RS_ANY).text, "32 rails at most");
	assert_contains(list(" , ", NULL, RS_ANY).text, "-d names no device");
	assert_contains(list("mlx5_0/0,mlx5_2", NULL, RS_ANY).text, "not \"mlx5_0/0\"");
	assert_contains(list("/1,mlx5_2", NULL, RS_ANY).text, "not \"/1\"");
	assert_contains(list("all", "x,y", RS_ANY).text, "4 ports, and --remote-dev lists 2");
	assert_contains(list("mlx5_0,mlx5_0", "x,y", RS_ANY).text, "two remote ports");
	assert_contains(list("all", NULL, 3).text, "port of that number");
}

/* Each step's cause, with a "!" if it is not healthy. The last rail has @cause and @baseline_gbps.
 */
static struct rs_path causes_of(const double (*gbps)[2], int count, const char *cause,
				double baseline_gbps)
{
	static const char *const stages[] = { "alone", "together" };
	json_t *rails = json_array(), *report = json_pack("{so}", "rails", rails), *rail;
	struct rs_path out = { "" };
	size_t index;

	for (int i = 0; i < count; i++) {
		json_array_append_new(rails, rail = json_pack("{ss}", "name", "rail"));
		for (int stage = 0; stage < 2; stage++)
			json_object_set_new(
				rail, stages[stage],
				json_pack("{sf sf sf ss sb}", "gbps", gbps[i][stage], "spread_gbps",
					  60.0, "baseline_gbps", baseline_gbps, "cause",
					  i == count - 1 ? cause : "healthy", "healthy", true));
	}
	rs_judge_rails(report);
	json_array_foreach(rails, index, rail)
		for (int stage = 0; stage < 2; stage++) {
			const json_t *step = json_object_get(rail, stages[stage]);

			rs_append(out.text, sizeof(out.text), "%s%s ",
				  rs_json_get_text(step, "cause"),
				  rs_json_get_flag(step, "healthy") ? "" : "!");
		}
	json_decref(report);
	return out;
}

static void a_slower_step_is_not_healthy_unless_our_stalls_made_it_so(void **state)
{
	const double rails[][2] = { { 100, 50 }, { 100, 100 }, { 50, 50 } };

	assert_string_equal(causes_of(rails, 3, "healthy", 50).text,
			    "healthy unexplained! healthy healthy unexplained! unexplained! ");
	assert_string_equal(causes_of(rails + 1, 2, "healthy", 50).text,
			    "healthy healthy unexplained! unexplained! ");
	assert_string_equal(causes_of(rails + 1, 2, "host-stall", 50).text,
			    "healthy healthy host-stall! host-stall! ");
	assert_string_equal(causes_of(rails + 1, 2, "host-stall", 100).text,
			    "healthy healthy host-stall host-stall ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(healthy_rails_are_in_line),
		cmocka_unit_test(slow_rails_are_found_however_many_and_however_uneven),
		cmocka_unit_test(two_rails_only_differ_and_only_beyond_the_spread),
		cmocka_unit_test(a_shared_part_is_named_only_as_remote_as_the_facts_show),
		cmocka_unit_test(lists_are_taken_as_people_type_them),
		cmocka_unit_test(a_list_that_is_wrong_or_ambiguous_is_refused),
		cmocka_unit_test(a_slower_step_is_not_healthy_unless_our_stalls_made_it_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
