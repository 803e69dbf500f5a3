#include "analysis/common_dips.h"
#include "analysis/fairness.h"
#include "check.h"
#include "src/fleet/ranks.h"
#include "src/fleet/report_private.h"
#include "src/fleet/upload.h"
#include "src/fleet/upload_store.h"

static struct rs_launch launch;
static struct rs_error err;

/* @variables is "A=1 B=2". */
static int launch_with(const char *variables, const char *leader)
{
	char *copy = strdup(variables), *rest = NULL;

	clearenv();
	for (char *name = strtok_r(copy, "=", &rest); name; name = strtok_r(NULL, "=", &rest))
		setenv(name, strtok_r(NULL, " ", &rest), 1);
	free(copy);
	return rs_launch_read(leader, &launch, &err);
}

#define SRUN "SLURM_STEP_NUM_TASKS=4 SLURM_JOB_ID=7 SLURM_STEP_ID=0 "
#define MPIRUN "OMPI_COMM_WORLD_SIZE=4 OMPI_MCA_orte_hnp_uri=9.0;tcp://192.0.2.1,192.0.2.9:4 "

static void slurms_first_node_has_rank_0(void **state)
{
	static const char *const lists[][2] = {
		{ "a", "a" },
		{ "b,a", "b" },
		{ "gpu[007-009,012],x", "gpu007" },
		{ "r[1,4]-n[01-16]", "r1-n01" },
		{ "my-host,n[1-2]", "my-host" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(lists); i++) {
		assert_int_equal(launch_with(rs_path(SRUN "SLURM_PROCID=3 SLURM_STEP_NODELIST=%s",
						     lists[i][0])
						     .text,
					     NULL),
				 0);
		assert_string_equal(launch.leader[0], lists[i][1]);
		assert_null(rs_launch_bind(&launch));
	}
	assert_true(launch_with(SRUN "SLURM_PROCID=0 SLURM_NODEID=1 SLURM_STEP_NODELIST=a,b "
				     "SLURMD_NODENAME=b",
				NULL));
	assert_string_equal(err.remedy, "add --leader b");
	assert_true(launch_with("SLURM_PROCID=0 SLURM_NTASKS=4 ENVIRONMENT=BATCH", "a"));
	assert_contains(err.cause, "batch script");
	assert_true(launch_with(SRUN "SLURM_PROCID=4", "a"));
	assert_contains(err.cause, "from 0 to 3");
}

static void mpiruns_host_has_rank_0_or_rank_0_says_so(void **state)
{
	struct rs_launch first;

	assert_int_equal(launch_with(MPIRUN SRUN "SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=2", NULL), 0);
	assert_true(launch.rank == 2 && launch.leader_count == 2);
	assert_string_equal(launch.leader[1], "192.0.2.9");
	first = launch;
	assert_true(launch_with(MPIRUN "OMPI_COMM_WORLD_RANK=0 OMPI_MCA_orte_local_daemon_uri=9.1",
				NULL));
	assert_contains(err.remedy, "add --leader ");
	assert_int_equal(launch_with(MPIRUN "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=4 "
					    "PMIX_NAMESPACE=2",
				     NULL),
			 0);
	assert_string_equal(rs_launch_bind(&launch), "127.0.0.1");
	assert_string_not_equal(launch.job, first.job);
}

static void check_part(const struct rs_rank_table *rank_table, size_t number, size_t per_host)
{
	const struct rs_rank *rank = &rank_table->ranks[number];
	size_t hosts = rank_table->size / per_host, host = number / per_host;
	enum rs_pattern pattern = rank_table->config->pattern;

	if (pattern == RS_RING)
		assert_true(rank->records && rank->senders == 1);
	if (pattern == RS_PAIRS)
		assert_int_equal(rank->records + rank->senders, 1);
	if (pattern == RS_INCAST && hosts > 1)
		assert_int_equal(rank->senders, host ? 0 : hosts - 1);
	assert_ptr_not_equal(rank->target, rank);
	if (!rank->records || hosts == 1 || (pattern == RS_PAIRS && hosts % 2))
		return;
	assert_int_equal(rank->target->local_rank, rank->local_rank);
	assert_int_not_equal(rs_rank_number(rank_table, rank->target) / per_host, host);
}

static void flows_stay_on_their_rail_and_leave_their_host(void **state)
{
	struct rs_random random = { 1 };

	for (int round = 0; round < 90; round++) {
		size_t per_host = round < 3 ? 1 : 2 + 2 * (rs_random_bits(&random) % 4);
		size_t size = per_host * (round < 3 ? 1024 : 1 + rs_random_bits(&random) % 9);
		struct rs_fleet_config config = { .pattern = round % 3 };
		struct rs_rank_table rank_table = { &config, calloc(size, sizeof(struct rs_rank)),
						    .size = size };

		for (size_t i = 0; i < size; i++)
			rank_table.ranks[i] = (struct rs_rank){ RS_RANK_JOINED, .joined = true,
								.local_rank = i % per_host };
		assert_int_equal(rs_rank_table_plan(&rank_table, &err), 0);
		for (size_t i = 0; i < size; i++)
			check_part(&rank_table, i, per_host);
		free(rank_table.ranks);
	}
}

/* As by mpirun -H a:1,b:2,c:2 */
static void an_incast_goes_into_one_host_when_the_others_have_more_ranks(void **state)
{
	struct rs_fleet_config config = { .pattern = RS_INCAST };
	struct rs_rank *ranks = calloc(5, sizeof(*ranks));
	struct rs_rank_table rank_table = { &config, ranks, .size = 5 };

	for (size_t i = 0; i < rank_table.size; i++)
		ranks[i] =
			(struct rs_rank){ RS_RANK_JOINED, .joined = true,
					  .local_rank = i == 2 || i == 4, .host = { "abbcc"[i] } };
	assert_int_equal(rs_rank_table_plan(&rank_table, &err), 0);
	assert_int_equal(ranks[0].senders, 4);
	free(ranks);
}

static void a_week_of_drift_is_followed_in_constant_room(void **state)
{
	const double drift = 20e-6, week_s = 7 * 86400;
	struct rs_rank_clock clock = { .error_ns = 50 * RS_US };
	json_t *points = json_array(), *json = json_pack("{sf so}", "late_s", 0.5, "drift", points);

	for (int64_t s = 1; s <= (int64_t)week_s; s++)
		rs_rank_clock_add(&clock, (struct rs_drift){ s * RS_SECOND, s * 20 * RS_US });
	for (size_t i = 0; i < clock.count; i++)
		json_array_append_new(points, json_pack("[ff]", rs_seconds(clock.points[i].time_ns),
							rs_seconds(clock.points[i].drift_ns)));
	for (int day = 0; day <= 7; day++)
		assert_near(rs_fleet_time_s(json, day * 86400), day * 86400 * (1 + drift) + 0.5,
			    1e-4);
	json_decref(json);
}

static void assert_holds(const char *path, const char *wanted)
{
	FILE *file = fopen(path, "re");
	char text[256] = "";

	assert_true(fread(text, 1, sizeof(text) - 1, file) > 0);
	fclose(file);
	assert_string_equal(text, wanted);
}

static void whole_lines_are_copied_and_stay_inert(void **state)
{
	struct rs_upload upload = { .folder = rs_path("%s", scratch_folder()) };
	struct rs_path parent = rs_path("%s/leader", scratch_folder());
	json_t *message;

	scratch_file("run.json", "{}");
	scratch_file("series.csv", "time_s,gbps\n-0.5,\"=1\",\x1b[2J,-1+A1; @x\n0.02,9");
	while ((message = rs_upload_next(&upload))) {
		assert_int_equal(rs_store_upload(parent.text, "rank-1", message, &err), 0);
		json_decref(message);
	}
	assert_holds(rs_path("%s/series.csv", rs_fullest_folder(parent.text, "rank-1").text).text,
		     "time_s,gbps\n-0.5,\"?1\",?[2J,?1+A1; ?x\n");
	message = json_pack("{ss ss}", "name", "../run.json", "lines", "x\n");
	assert_true(rs_store_upload(parent.text, "rank-1", message, &err));
	json_decref(message);
	assert_true(rs_is_rank_folder("rank-1-mlx5_0-1", 1));
	assert_false(rs_is_rank_folder("rank-12", 1));
	assert_false(rs_is_rank_folder("rank-1-/../x", 1));
}

static void jains_index_runs_from_one_over_n_to_one(void **state)
{
	assert_near(rs_fairness((double[]){ 5, 5, 5 }, 3), 1, 1e-12);
	assert_near(rs_fairness((double[]){ 8, 0, 0, 0 }, 4), 0.25, 1e-12);
	assert_near(rs_fairness((double[]){ 1, 2 }, 2), 0.9, 1e-12);
	assert_true(isnan(rs_fairness((double[]){ 0, 0 }, 2)));
}

enum { FLOWS = 32, PER_RECEIVER = 4, SECONDS = 60, PLANTED = 6 };

/* Each flow has up to 20 dips of its own, and the flows from @first to @end have PLANTED together.
 */
static struct rs_queue find_among_strays(uint64_t seed, size_t first, size_t end)
{
	static const enum rs_shared_part bonds[FLOWS / PER_RECEIVER] = { RS_SHARED_PART_RECEIVER };
	struct rs_queue dips = RS_QUEUE_OF(struct rs_common_dip);
	struct rs_onset onsets[FLOWS * (20 + PLANTED)];
	struct rs_labelled_flow flows[FLOWS];
	struct rs_common_dip_search input = { flows,  FLOWS, bonds, RS_COUNT_OF(bonds),
					      onsets, 0,     0.02 };
	struct rs_random random = { seed };

	for (size_t flow = 0; flow < FLOWS; flow++) {
		flows[flow] = (struct rs_labelled_flow){ SECONDS, 1, { flow / PER_RECEIVER } };
		for (uint64_t i = rs_random_bits(&random) % 21; i > 0; i--)
			onsets[input.onset_count++] =
				(struct rs_onset){ uniform(&random, 0, SECONDS), 0.05,
						   .flow = flow };
		for (int i = 0; flow >= first && flow < end && i < PLANTED; i++)
			onsets[input.onset_count++] =
				(struct rs_onset){ 3 + i * i + uniform(&random, 0, 0.015), 0.05,
						   .flow = flow };
	}
	assert_int_equal(rs_find_common_dips(&input, &dips, &err), 0);
	return dips;
}

static void dips_that_meet_by_p_value_are_not_common(void **state)
{
	int fooled = 0;

	for (uint64_t seed = 0; seed < 300; seed++) {
		struct rs_queue dips = find_among_strays(seed, 0, 0);

		fooled += dips.count > 0;
		rs_queue_free(&dips);
	}
	assert_in_range(fooled, 0, 3);
}

static void planted_dips_are_found_with_what_they_share(void **state)
{
	/* One receiver's flows; a dozen that share nothing known; and all. */
	static const size_t cases[][3] = { { 8, 12, 2 },
					   { 2, 14, SIZE_MAX },
					   { 0, FLOWS, SIZE_MAX } };

	for (uint64_t seed = 0; seed < 60; seed++) {
		const size_t *planted = cases[seed % 3];
		struct rs_queue dips = find_among_strays(seed, planted[0], planted[1]);
		const struct rs_common_dip *dip;
		size_t found = 0;

		for (size_t i = 0; (dip = rs_queue_at(&dips, i)); i++)
			found += dip->label == planted[2] && dip->flows >= planted[1] - planted[0];
		assert_int_equal(found, PLANTED);
		assert_in_range(dips.count, PLANTED, PLANTED + 1);
		rs_queue_free(&dips);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_lines_are_copied_and_stay_inert),
		cmocka_unit_test(slurms_first_node_has_rank_0),
		cmocka_unit_test(mpiruns_host_has_rank_0_or_rank_0_says_so),
		cmocka_unit_test(flows_stay_on_their_rail_and_leave_their_host),
		cmocka_unit_test(an_incast_goes_into_one_host_when_the_others_have_more_ranks),
		cmocka_unit_test(a_week_of_drift_is_followed_in_constant_room),
		cmocka_unit_test(jains_index_runs_from_one_over_n_to_one),
		cmocka_unit_test(dips_that_meet_by_p_value_are_not_common),
		cmocka_unit_test(planted_dips_are_found_with_what_they_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
