/* What the machine allows this process: memory to lock, CPUs, and access to a device. */
#include <infiniband/verbs.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "doctor/doctor.h"
#include "gatherers.h"
#include "sources/host_info.h"

static bool may_lock_any_amount(void)
{
	char map[64];

	/* It counts only in the first user namespace, which maps every user. */
	if (rs_read_line("/proc/self/uid_map", map, sizeof(map)) && !strstr(map, " 4294967295"))
		return false;
	return rs_has_capability(CAP_IPC_LOCK);
}

static json_t *limit_to_json(rlim_t bytes)
{
	return bytes > INT64_MAX ? json_null() : json_integer((json_int_t)bytes);
}

void rs_gather_memlock(json_t *host)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
		json_object_set_new(host, "memlock",
				    json_pack("{so so sb}", "bytes", limit_to_json(limit.rlim_cur),
					      "hard_bytes", limit_to_json(limit.rlim_max), "exempt",
					      may_lock_any_amount()));
}

struct cpus {
	struct rs_path folder;
	json_t *counts;
};

static void visit_cpu(void *context, const char *name)
{
	struct cpus *cpus = context;
	char governor[32];

	if (!rs_read_line(rs_path("%s/%s/cpufreq/scaling_governor", cpus->folder.text, name).text,
			  governor, sizeof(governor)))
		return;
	rs_copy_printable(governor, sizeof(governor), governor);
	json_object_set_new(cpus->counts, governor,
			    json_integer(rs_json_get_integer(cpus->counts, governor) + 1));
}

void rs_gather_governors(json_t *host, const char *sysfs)
{
	struct cpus cpus = { rs_path("%s/devices/system/cpu", rs_sysfs_root(sysfs)),
			     json_object() };

	rs_visit_folder(cpus.folder.text, visit_cpu, &cpus);
	json_object_set_new(host, "governors", cpus.counts);
}

static void add_usable_cpus(json_t *facts, int64_t node)
{
	cpu_set_t allowed;
	int count = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		count += CPU_ISSET(cpu, &allowed) &&
			 rs_exists(rs_path("/sys/devices/system/node/node%d/cpu%zu", (int)node, cpu)
					   .text);
	json_object_set_new(facts, "usable_near_cpus", json_integer(count));
}

void rs_gather_numa(json_t *facts, const struct rs_source_port *at)
{
	const char *root = rs_sysfs_root(at->sysfs);
	char nodes[64];

	rs_gather_number(facts, "numa_node", rs_sysfs_device_file(at, "device/numa_node").text);
	if (rs_read_line(rs_path("%s/devices/system/node/online", root).text, nodes, sizeof(nodes)))
		json_object_set_new(facts, "several_nodes", json_boolean(strpbrk(nodes, "-,")));
	if (!at->sysfs && rs_fact(facts, "numa_node") >= 0)
		add_usable_cpus(facts, rs_fact(facts, "numa_node"));
}

#define VERBS_CLASS "/sys/class/infiniband_verbs"

struct node_search {
	const char *device;
	char name[32], numbers[32]; /* "uverbs0", "231:192" */
};

static void visit_node(void *context, const char *name)
{
	struct node_search *search = context;
	char device[RS_DEVICE_NAME_SIZE];

	rs_read_line(rs_path(VERBS_CLASS "/%s/ibdev", name).text, device, sizeof(device));
	if (strcmp(device, search->device) != 0)
		return;
	rs_copy_printable(search->name, sizeof(search->name), name);
	rs_read_line(rs_path(VERBS_CLASS "/%s/dev", name).text, search->numbers,
		     sizeof(search->numbers));
}

static bool verbs_lists(const char *device)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool found = false;

	for (size_t i = 0; devices && devices[i]; i++)
		found |= strcmp(ibv_get_device_name(devices[i]), device) == 0;
	if (devices)
		ibv_free_device_list(devices);
	return found;
}

static const char *first_obstacle(const struct node_search *node)
{
	struct rs_path file = rs_path("/dev/infiniband/%s", node->name);

	if (!node->name[0])
		return "no-uverbs";
	if (!rs_exists(file.text))
		return "no-device-file";
	if (access(file.text, R_OK | W_OK) != 0)
		return "no-permission";
	return verbs_lists(node->device) ? "cannot-open" : "no-provider";
}

void rs_gather_access(json_t *facts, const char *device)
{
	struct node_search node = { .device = device };
	char *rest;
	json_int_t major;

	rs_visit_folder(VERBS_CLASS, visit_node, &node);
	major = strtol(node.numbers, &rest, 10);
	json_object_set_new(facts, "closed",
			    json_pack("{ss ss sI sI}", "why", first_obstacle(&node), "file",
				      node.name, "major", major, "minor",
				      (json_int_t)strtol(rest + (*rest == ':'), NULL, 10)));
}
