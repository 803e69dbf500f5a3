#include "schedule.h"

#include <stdlib.h>
#include <sys/param.h>

/* Multiples of this share of a circle stay as far apart as any can: 2 minus the golden ratio. */
#define SPREAD 0.382

static size_t common_divisor(size_t a, size_t b)
{
	while (b) {
		size_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/*
 * Takes each value below @count once, with the first few far apart. In plain order a port's first
 * partners would be neighbours, and one bad switch or rack would make a sound port fail with all.
 */
static size_t spread(size_t turn, size_t count)
{
	size_t stride = (size_t)(SPREAD * (double)count + 0.5);

	if (count < 2)
		return 0;
	while (common_divisor(stride, count) != 1)
		stride++;
	return turn * stride % count;
}

/* Of a round-robin among @count. An odd count takes one more, since each has a bye. */
static size_t turns_among(size_t count)
{
	return count < 2 ? 0 : count - 1 + count % 2;
}

/* The circle method: partners add up to @sum. Who is left meets the last, or gets @count: a bye. */
static size_t partner_of(size_t member, size_t count, size_t sum)
{
	size_t circle = turns_among(count), partner = (sum % circle + circle - member) % circle;

	return partner == member ? circle : partner;
}

/* Returns how many ports @rail has. @ports may be NULL. */
static size_t list_rail(const struct rs_schedule_grid *grid, size_t rail, size_t *ports)
{
	size_t count = 0;

	for (size_t host = 0; host < grid->hosts; host++) {
		size_t port = grid->ports[rail * grid->hosts + host];

		if (port != RS_NO_PORT && ports)
			ports[count] = port;
		count += port != RS_NO_PORT;
	}
	return count;
}

static size_t rounds_on_rails(const struct rs_schedule_grid *grid)
{
	size_t rounds = 0;

	for (size_t rail = 0; rail < grid->rails; rail++)
		rounds = MAX(rounds, turns_among(list_rail(grid, rail, NULL)));
	return rounds;
}

static size_t rounds_across_rails(const struct rs_schedule_grid *grid)
{
	return grid->cross_rail && grid->hosts ? turns_among(grid->rails) * (grid->hosts - 1) : 0;
}

size_t rs_schedule_rounds(const struct rs_schedule_grid *grid)
{
	return rounds_on_rails(grid) + rounds_across_rails(grid);
}

/* Each rail pairs other hosts, so that a bad host does not slow all rails of one partner. */
static bool visit_on_rails(const struct rs_schedule_grid *grid, size_t turn, rs_pair_visitor *visit,
			   void *context)
{
	size_t *ports = calloc(grid->hosts, sizeof(*ports));

	if (!ports)
		return false;
	for (size_t rail = 0; rail < grid->rails; rail++) {
		size_t count = list_rail(grid, rail, ports), turns = turns_among(count);
		size_t sum = turn < turns ? spread(turn, turns) + rail : 0;

		for (size_t i = 0; turn < turns && i < turns; i++) {
			size_t partner = partner_of(i, count, sum);

			if (partner > i && partner < count)
				visit(context, ports[i], ports[partner]);
		}
	}
	free(ports);
	return true;
}

/* The rails meet in a round-robin, once for each distance between two hosts. */
static void visit_across_rails(const struct rs_schedule_grid *grid, size_t turn,
			       rs_pair_visitor *visit, void *context)
{
	size_t hosts = grid->hosts, turns = turns_among(grid->rails);

	for (size_t rail = 0; rail < turns; rail++) {
		size_t distance = 1 + spread(turn / turns + turn % turns + 1, hosts - 1);
		size_t other = partner_of(rail, grid->rails, turn);

		for (size_t host = 0; other > rail && other < grid->rails && host < hosts; host++) {
			size_t port = grid->ports[rail * hosts + host];
			size_t partner = grid->ports[other * hosts + (host + distance) % hosts];

			if (port != RS_NO_PORT && partner != RS_NO_PORT)
				visit(context, port, partner);
		}
	}
}

/* The two kinds alternate while both last, so that a run that stops early has some of each. */
bool rs_schedule_visit(const struct rs_schedule_grid *grid, size_t round, rs_pair_visitor *visit,
		       void *context)
{
	size_t on = rounds_on_rails(grid), across = rounds_across_rails(grid);
	size_t both = MIN(on, across), turn = round < 2 * both ? round / 2 : round - both;

	if (round < 2 * both ? round % 2 == 0 : on > across)
		return visit_on_rails(grid, turn, visit, context);
	visit_across_rails(grid, turn, visit, context);
	return true;
}
