/* Adds up, by name, the statistics of a port's netdevs: there are several under a bond. */
#pragma once

#include "base/queue.h"
#include "sources/netdev.h"

struct rs_bond_sum {
	const char *source;
	const struct rs_source_port *port; /* Borrowed. */
	struct rs_netdevs netdevs;
	bool virtual_function;
	struct rs_queue all; /* Every name seen so far. */
	size_t next_index;
	bool out_of_memory;
};

/* Fails if no physical netdev of @port can be seen. Nothing needs releasing then. */
int rs_bond_sum_init(struct rs_bond_sum *sums, const char *source,
		     const struct rs_source_port *port, struct rs_error *err);
void rs_bond_sum_release(struct rs_bond_sum *sums);

/* A sample is one start, an add for each statistic of each of the netdevs, and one finish. */
void rs_bond_sum_start(struct rs_bond_sum *sums);
/* Leaves out what counts a single queue, and on a VF what counts the physical port. */
void rs_bond_sum_add(struct rs_bond_sum *sums, size_t netdev, const char *name, uint64_t value);
/* A name that has gone, or now comes from other netdevs than at first, is there but not valid. */
int rs_bond_sum_finish(struct rs_bond_sum *sums, struct rs_sample *sample, struct rs_error *err);
