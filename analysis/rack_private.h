/* What rack.c, which finds the slow parts, shares with rack_retests.c. */
#pragma once

#include "analysis/rack.h"

enum rs_rack_direction { RS_SENDS, RS_RECEIVES, RS_RACK_DIRECTIONS };

/* One direction of a port. */
struct rs_port_side {
	uint32_t *flows; /* Indexes: those of the rounds, then the retests. */
	size_t rounds, count;
	double share;		    /* Of its rail's rate. 1 unless it is at fault. */
	bool normal;		    /* One of its flows reached its rail's rate. */
	bool doubtful;		    /* All its flows were slow, but that may be chance. */
	struct rs_rack_fault fault; /* All zeros if it has none. */
};

struct rs_rack_search {
	const struct rs_rack *rack;
	struct rs_rack_faults *found;
	struct rs_port_side (*sides)[RS_RACK_DIRECTIONS]; /* By port. */
	double *rail_shares; /* Of the best rate; 1 unless it is slow. */
	bool *explained;     /* By flow: a part that is slow only at times accounts for it. */
	double *values;	     /* Scratch space, with room for every flow. */
	size_t capacity;     /* Of found->faults. */
	bool out_of_memory;
};

static inline uint32_t rs_partner(const struct rs_pair_flow *flow, enum rs_rack_direction direction)
{
	return direction == RS_SENDS ? flow->to : flow->from;
}

/* Sets each fault's retest, and lists those that have yet to run. False if memory ran out. */
bool rs_plan_retests(const struct rs_rack_search *search);
