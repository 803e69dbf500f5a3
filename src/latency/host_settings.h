/* The settings of a host that affect its latency and jitter. */
#pragma once

#include <jansson.h>
#include <sched.h>

#include "sources/source.h"

struct rs_cpu_affinity {
	int cpu;  /* The one that it is on now. */
	int cpus; /* How many it may use; 0 if unknown. */
};

/* Of the calling thread. */
struct rs_cpu_affinity rs_own_affinity(void);

/* A new, flat object of printable strings. What cannot be read is left out. */
json_t *rs_host_settings(const struct rs_source_port *port, struct rs_cpu_affinity affinity);
