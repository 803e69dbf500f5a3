/* Keeps threads, and the memory that they first touch, on a NIC's NUMA node. */
#pragma once

#include <sched.h>

struct rs_numa_placement {
	int node;	/* Negative if there is none to pin to. */
	cpu_set_t cpus; /* The node's, of those that we may use. */
};

/* @device_folder is the RDMA device's in sysfs. A choice made by taskset or numactl is kept. */
struct rs_numa_placement rs_numa_placement_of(const char *device_folder, const cpu_set_t *allowed);

/* For the calling thread. */
void rs_numa_placement_apply(const struct rs_numa_placement *placement);
