#include "check.h"
#include "src/traffic/numa.h"

static struct rs_numa_placement place(const char *node, const char *cpus, const cpu_set_t *allowed)
{
	struct rs_error err;

	assert_int_equal(rs_make_folder(rs_path("%s/device", scratch_folder()).text, &err), 0);
	scratch_file("device/numa_node", node);
	scratch_file("device/local_cpulist", cpus);
	return rs_numa_placement_of(scratch_folder(), allowed);
}

static cpu_set_t cpus_from(size_t first, size_t last)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	while (first <= last)
		CPU_SET(first++, &cpus);
	return cpus;
}

static void threads_keep_to_the_cpus_of_the_nics_node_that_they_may_use(void **state)
{
	const cpu_set_t all = cpus_from(0, 127), some = cpus_from(10, 20),
			others = cpus_from(0, 15);
	struct rs_numa_placement placement = place("1\n", "16-31,48-63,70\n", &all);
	const cpu_set_t both = cpus_from(16, 20);

	assert_int_equal(placement.node, 1);
	assert_int_equal(CPU_COUNT(&placement.cpus), 33);
	placement = place("1\n", "16-31,48-63\n", &some);
	assert_true(CPU_EQUAL(&placement.cpus, &both));
	assert_true(place("1\n", "16-31\n", &others).node < 0);
	assert_true(place("-1\n", "0-127\n", &all).node < 0);
	assert_true(place("1\n", "\n", &all).node < 0);
	assert_true(rs_numa_placement_of("/nowhere", &all).node < 0);
}

static void the_kernel_takes_the_placement(void **state)
{
	int cpu = sched_getcpu();
	cpu_set_t before, after;
	struct rs_numa_placement placement;

	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
	placement = place("0\n", rs_path("%d\n", cpu).text, &before);
	rs_numa_placement_apply(&placement);
	assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
	assert_true(CPU_COUNT(&after) == 1 && CPU_ISSET(cpu, &after));
	sched_setaffinity(0, sizeof(before), &before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_keep_to_the_cpus_of_the_nics_node_that_they_may_use),
		cmocka_unit_test(the_kernel_takes_the_placement),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
