#include "on_off.h"

#include "arithmetic.h"

static void draw_edge(struct rs_spells *spells)
{
	const struct rs_schedule *schedule = spells->schedule;
	double mean_s = spells->on ? schedule->length_s : schedule->every_s - schedule->length_s;

	spells->edge_s += mean_s * (1 - schedule->jitter +
				    schedule->jitter * rs_exponential(&spells->random));
}

struct rs_spells rs_spells_start(const struct rs_schedule *schedule, struct rs_random *seeds)
{
	struct rs_spells spells = {
		schedule, { rs_random_bits(seeds) }, schedule->every_s == 0, 0
	};

	if (spells.on)
		spells.edge_s = INFINITY;
	else
		draw_edge(&spells);
	return spells;
}

void rs_spells_flip(struct rs_spells *spells)
{
	spells->on = !spells->on;
	draw_edge(spells);
}
