#include "numa.h"

#include <stdlib.h>

#include "base/files.h"

/* "0-15,32-47" */
static cpu_set_t parse_cpus(char *list)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	do {
		unsigned long first = strtoul(list, &list, 10);
		unsigned long last = *list == '-' ? strtoul(list + 1, &list, 10) : first;

		for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, &cpus);
	} while (*list++ == ',');
	return cpus;
}

struct rs_numa_placement rs_numa_placement_of(const char *device_folder, const cpu_set_t *allowed)
{
	struct rs_numa_placement placement = { .node = -1 };
	char node[16], list[4096];

	if (!rs_read_line(rs_path("%s/device/numa_node", device_folder).text, node, sizeof(node)) ||
	    !rs_read_line(rs_path("%s/device/local_cpulist", device_folder).text, list,
			  sizeof(list)) ||
	    !list[0])
		return placement;
	placement.cpus = parse_cpus(list);
	CPU_AND(&placement.cpus, &placement.cpus, allowed);
	if (CPU_COUNT(&placement.cpus))
		placement.node = (int)strtol(node, NULL, 10);
	return placement;
}

void rs_numa_placement_apply(const struct rs_numa_placement *placement)
{
	if (placement->node >= 0)
		sched_setaffinity(0, sizeof(placement->cpus), &placement->cpus);
}
