#include "host_settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

enum { TEXT_SIZE = 128 };

struct rs_cpu_affinity rs_own_affinity(void)
{
	cpu_set_t cpus;

	return (struct rs_cpu_affinity){
		.cpu = sched_getcpu(),
		.cpus = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 0,
	};
}

/* Of a list of choices, "always [madvise] never", it keeps the one in force. */
static void set_from_file(json_t *host_settings, const char *key, const char *folder,
			  const char *name)
{
	char line[TEXT_SIZE], *text = line;

	if (!rs_read_line(rs_path("%s/%s", folder, name).text, line, sizeof(line)))
		return;
	if (strchr(line, '[')) {
		text = strchr(line, '[') + 1;
		text[strcspn(text, "]")] = '\0';
	}
	/* An empty list of CPUs is an empty line, or for nohz_full "(null)". */
	json_object_set_new(host_settings, key,
			    rs_json_text(text[0] && !strstr(text, "(null)") ? text : "none"));
}

static void set_idle_states(json_t *host_settings, const char *cpu)
{
	char names[TEXT_SIZE] = "", name[32], disabled[8];
	int state = 0;

	for (;
	     rs_read_line(rs_path("%s/cpuidle/state%d/name", cpu, state).text, name, sizeof(name));
	     state++) {
		rs_read_line(rs_path("%s/cpuidle/state%d/disable", cpu, state).text, disabled,
			     sizeof(disabled));
		if (strcmp(disabled, "1") != 0)
			rs_append(names, sizeof(names), "%s%s", names[0] ? "," : "", name);
	}
	if (state)
		json_object_set_new(host_settings, "idle_states",
				    rs_json_text(names[0] ? names : "none"));
}

static void set_numa_locality(json_t *host_settings, const char *cpu, const char *device)
{
	char node[16];
	bool local;

	/* A host with one node has -1 there. */
	if (!rs_read_line(rs_path("%s/numa_node", device).text, node, sizeof(node)) ||
	    node[0] == '-' || !rs_is_folder(cpu))
		return;
	local = rs_exists(rs_path("%s/node%ld", cpu, strtol(node, NULL, 10)).text);
	json_object_set_new(host_settings, "on_nic_numa_node", json_string(local ? "yes" : "no"));
}

json_t *rs_host_settings(const struct rs_source_port *port, struct rs_cpu_affinity affinity)
{
	static const struct {
		const char *key, *path;
	} of_host[] = {
		{ "idle_driver", "devices/system/cpu/cpuidle/current_driver" },
		{ "smt", "devices/system/cpu/smt/control" },
		{ "isolated_cpus", "devices/system/cpu/isolated" },
		{ "tickless_cpus", "devices/system/cpu/nohz_full" },
		{ "clock_source", "devices/system/clocksource/clocksource0/current_clocksource" },
		{ "pcie_aspm", "module/pcie_aspm/parameters/policy" },
		{ "transparent_huge_pages", "kernel/mm/transparent_hugepage/enabled" },
	};
	const char *root = port->sysfs ? port->sysfs : "/sys";
	const struct rs_path cpu = rs_path("%s/devices/system/cpu/cpu%d", root, affinity.cpu);
	const struct rs_path device = rs_path("%s/class/infiniband/%s/device", root, port->device);
	json_t *host_settings = json_object();

	if (affinity.cpus)
		json_object_set_new(host_settings, "allowed_cpus",
				    json_sprintf("%d", affinity.cpus));
	set_from_file(host_settings, "cpu_governor", cpu.text, "cpufreq/scaling_governor");
	set_from_file(host_settings, "cpu_max_khz", cpu.text, "cpufreq/scaling_max_freq");
	set_from_file(host_settings, "cpu_energy_preference", cpu.text,
		      "cpufreq/energy_performance_preference");
	set_idle_states(host_settings, cpu.text);
	set_from_file(host_settings, "nic_numa_node", device.text, "numa_node");
	set_numa_locality(host_settings, cpu.text, device.text);
	set_from_file(host_settings, "iommu", device.text, "iommu_group/type");
	for (size_t i = 0; i < RS_COUNT_OF(of_host); i++)
		set_from_file(host_settings, of_host[i].key, root, of_host[i].path);
	return host_settings;
}
