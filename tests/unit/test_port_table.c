/* ports.json, as rank 0 writes it. */
#include "base/json.h"
#include "check.h"
#include "record/json_file.h"
#include "src/fleet/port_table.h"

static void qos_is_written_once_for_the_ports_that_share_it(void **state)
{
	const struct rs_fleet_config config = { .session.folder = scratch_folder() };
	struct rs_rank *ranks = test_calloc(3, sizeof(*ranks));
	const struct rs_rank_table table = { .config = &config, .ranks = ranks, .size = 3 };
	json_t *file, *expected = json_pack("{si ss si ss si s{s{ss}} si}", "rank", 2, "host", "",
					    "rail", 0, "device", "mlx5_0", "port", 1, "inventory",
					    "qos", "netdev", "eth2", "qos_as_rank", 0);
	struct rs_error err;

	for (int i = 0; i < 3; i++)
		ranks[i] = (struct rs_rank){
			.joined = true,
			.port = { "mlx5_0", 1 },
			.description = json_pack("{s{s{so s[i]}}}", "inventory", "qos", "netdev",
						 json_sprintf("eth%d", i), "pfc", i % 2),
		};
	/* At the start of a run and at its end. */
	assert_int_equal(rs_save_ports(&table, &err), 0);
	assert_int_equal(rs_save_ports(&table, &err), 0);
	file = rs_read_json(rs_path("%s/ports.json", scratch_folder()).text, &err);
	for (size_t i = 0; i < 2; i++)
		assert_true(
			json_equal(json_object_get(rs_json_get_item(file, "ports", i), "inventory"),
				   json_object_get(ranks[i].description, "inventory")));
	assert_true(json_equal(rs_json_get_item(file, "ports", 2), expected));
	for (size_t i = 0; i < 3; i++)
		json_decref(ranks[i].description);
	json_decref(expected);
	json_decref(file);
	test_free(ranks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(qos_is_written_once_for_the_ports_that_share_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
