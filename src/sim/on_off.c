#include "on_off.h"

#include "arithmetic.h"

static void draw_edge(struct rs_on_off *on_off)
{
	const struct rs_schedule *schedule = on_off->schedule;
	double mean_s = on_off->on ? schedule->length_s : schedule->every_s - schedule->length_s;

	on_off->edge_s += mean_s * (1 - schedule->jitter +
				    schedule->jitter * rs_exponential(&on_off->random));
}

struct rs_on_off rs_on_off_start(const struct rs_schedule *schedule, struct rs_random *seeds)
{
	struct rs_on_off on_off = {
		schedule, { rs_random_bits(seeds) }, schedule->every_s == 0, 0
	};

	if (on_off.on)
		on_off.edge_s = INFINITY;
	else
		draw_edge(&on_off);
	return on_off;
}

void rs_on_off_flip(struct rs_on_off *on_off)
{
	on_off->on = !on_off->on;
	draw_edge(on_off);
}
