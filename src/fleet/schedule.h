/* Which ports meet in each round of an all-pairs run. It knows nothing of ranks or time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RS_NO_PORT SIZE_MAX

struct rs_schedule_grid {
	size_t hosts, rails;
	size_t *ports; /* At [rail * hosts + host]: the caller's number for it, or RS_NO_PORT. */
	bool cross_rail;
};

/* The rounds in which every pair meets once. Ports of one host are no pair. */
size_t rs_schedule_rounds(const struct rs_schedule_grid *grid);

typedef void rs_pair_visitor(void *context, size_t port, size_t partner);

/* Visits each pair of @round, which counts from 0. False when memory runs out. */
bool rs_schedule_visit(const struct rs_schedule_grid *grid, size_t round, rs_pair_visitor *visit,
		       void *context);
