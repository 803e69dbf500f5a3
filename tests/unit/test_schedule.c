#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "src/fleet/schedule.h"

enum { MAX_PORTS = 256 };

static struct {
	unsigned char met[MAX_PORTS][MAX_PORTS];
	bool busy[MAX_PORTS];
} seen;
static size_t ports[MAX_PORTS];

static void note(void *context, size_t port, size_t partner)
{
	assert_true(port != partner && !seen.busy[port] && !seen.busy[partner]);
	seen.busy[port] = seen.busy[partner] = true;
	seen.met[port][partner]++;
	seen.met[partner][port]++;
}

/* Every @gap-th port is missing. */
static struct rs_schedule_grid grid_of(size_t hosts, size_t rails, bool cross_rail, size_t gap)
{
	for (size_t i = 0; i < hosts * rails; i++)
		ports[i] = i % gap == gap - 1 ? RS_NO_PORT : i;
	return (struct rs_schedule_grid){ hosts, rails, ports, cross_rail };
}

static void play(const struct rs_schedule_grid *grid, size_t rounds)
{
	memset(&seen, 0, sizeof(seen));
	for (size_t round = 0; round < rounds; round++) {
		memset(seen.busy, 0, sizeof(seen.busy));
		assert_true(rs_schedule_visit(grid, round, note, NULL));
	}
}

static void check_all_pairs(struct rs_schedule_grid grid)
{
	size_t hosts = grid.hosts, count = hosts * grid.rails;

	play(&grid, rs_schedule_rounds(&grid));
	for (size_t a = 0; a < count; a++)
		for (size_t b = 0; b < count; b++)
			assert_int_equal(seen.met[a][b],
					 ports[a] == a && ports[b] == b && a % hosts != b % hosts &&
						 (grid.cross_rail || a / hosts == b / hosts));
}

static void every_pair_meets_once_and_no_port_twice_in_a_round(void **state)
{
	for (size_t hosts = 1; hosts <= 17; hosts++)
		for (size_t rails = 1; rails <= 5; rails++)
			for (int kind = 0; kind < 4; kind++)
				check_all_pairs(
					grid_of(hosts, rails, kind & 1, kind & 2 ? 7 : SIZE_MAX));
}

static void an_odd_count_takes_one_more_round(void **state)
{
	struct rs_schedule_grid grid = grid_of(64, 4, false, SIZE_MAX);

	assert_int_equal(rs_schedule_rounds(&grid), 63);
	grid = grid_of(63, 4, false, SIZE_MAX);
	assert_int_equal(rs_schedule_rounds(&grid), 63);
}

/* Or a bad switch with a quarter of the hosts would make a sound port slow in all three. */
static void the_first_three_partners_are_never_all_neighbours(void **state)
{
	for (size_t hosts = 8; hosts <= MAX_PORTS; hosts++) {
		const struct rs_schedule_grid grid = grid_of(hosts, 1, false, SIZE_MAX);

		play(&grid, 3);
		for (size_t port = 0; port < hosts; port++) {
			size_t first = SIZE_MAX, last = 0, count = 0;

			for (size_t other = 0; other < hosts; other++)
				if (seen.met[port][other]) {
					first = count++ ? first : other;
					last = other;
				}
			assert_in_range(count, 3 - hosts % 2, 3);
			assert_true(count < 3 || last - first >= hosts / 4);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_pair_meets_once_and_no_port_twice_in_a_round),
		cmocka_unit_test(an_odd_count_takes_one_more_round),
		cmocka_unit_test(the_first_three_partners_are_never_all_neighbours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
