/* The congestion algorithm and its parameters, where NVIDIA and Broadcom keep them. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "readers.h"
#include "sources/host_info.h"

static bool read_number(const char *folder, const char *name, int64_t *value)
{
	return rs_sysfs_read_integer(rs_path("%s/%s", folder, name).text, value);
}

/* Leaves out three of Broadcom's files: a trigger, a display option, and a page of text. */
static int is_parameter(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return name[0] != '.' && entry->d_type != DT_DIR && strcmp(name, "apply") != 0 &&
	       strcmp(name, "advanced") != 0 && strcmp(name, "ext_settings") != 0;
}

/* False if @folder gave none. */
static bool add_parameters(struct rs_qos *qos, const char *folder, const char *prefix)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_parameter, alphasort);
	size_t before = qos->parameter_count;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		int64_t value;

		if (read_number(folder, name, &value))
			rs_qos_add_parameter(qos, rs_path("%s%s", prefix, name).text, value);
		free(entries[i]);
	}
	free(entries);
	return qos->parameter_count > before;
}

static int64_t enabled_priorities(const char *folder)
{
	int64_t mask = 0, on;

	for (int priority = 0; priority < RS_PRIORITIES; priority++) {
		if (!read_number(folder, rs_path("enable/%d", priority).text, &on))
			return RS_UNKNOWN;
		mask |= (on != 0) << priority;
	}
	return mask;
}

static const char *read_ofed(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct rs_path sender = rs_sysfs_netdev_file(port, qos->netdev, "ecn/roce_rp");
	struct rs_path receiver = rs_sysfs_netdev_file(port, qos->netdev, "ecn/roce_np");

	add_parameters(qos, receiver.text, "roce_np/");
	add_parameters(qos, sender.text, "roce_rp/");
	qos->ecn_sender = enabled_priorities(sender.text);
	qos->ecn_receiver = enabled_priorities(receiver.text);
	return qos->parameter_count || qos->ecn_sender != RS_UNKNOWN ? "DCQCN" : NULL;
}

static struct rs_path pci_file(const struct rs_source_port *port, const struct rs_qos *qos,
			       const char *name)
{
	struct rs_path below = rs_path("device/%s", name);

	return port->device[0] ? rs_sysfs_device_file(port, below.text)
			       : rs_sysfs_netdev_file(port, qos->netdev, below.text);
}

/* It has no switches for single priorities. */
static const char *read_debugfs(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct rs_path folder =
		rs_path("%s/kernel/debug/mlx5/%s/cc_params", rs_sysfs_root(port->sysfs),
			rs_sysfs_link_name(pci_file(port, qos, "")).text);

	return add_parameters(qos, folder.text, "") ? "DCQCN" : NULL;
}

/* @is_old is for chips before the 575xx, which have another meaning for mode 1. */
static const char *read_broadcom(struct rs_qos *qos, const char *folder, const char *switch_name,
				 bool is_old)
{
	int64_t on, mode;

	if (!add_parameters(qos, folder, ""))
		return NULL;
	if (read_number(folder, switch_name, &on))
		qos->ecn_sender = qos->ecn_receiver = on ? UINT8_MAX : 0;
	if (!read_number(folder, "cc_mode", &mode) || mode < 0 || mode > 1)
		return "unknown";
	if (mode == 1 && is_old)
		return "TCP";
	return mode ? "DCQCN-P" : "DCQCN-D";
}

/* Broadcom's own driver shows the parameters for phases only on the old chips. */
static const char *read_configfs(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct rs_path folder = rs_path("%s/kernel/config/bnxt_re/%s/ports/%u/cc",
					rs_sysfs_root(port->sysfs), port->device, port->port);

	return read_broadcom(qos, folder.text, "ecn_enable",
			     rs_exists(rs_path("%s/nph_per_state", folder.text).text));
}

/* The kernel's driver has the same files for every chip, so the PCI id decides. */
static const char *read_cc_config(const struct rs_source_port *port, struct rs_qos *qos)
{
	enum { FIRST_575XX_ID = 0x1750 };
	struct rs_path function = pci_file(port, qos, "");
	struct rs_path folder =
		rs_path("%s/kernel/debug/bnxt_re/%s/cc_config", rs_sysfs_root(port->sysfs),
			rs_sysfs_link_name(function).text);
	int64_t id;

	return read_broadcom(qos, folder.text, "enable_cc",
			     read_number(function.text, "device", &id) && id < FIRST_575XX_ID);
}

static void explain(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct rs_path driver = rs_sysfs_link_name(pci_file(port, qos, "driver"));
	const char *name = driver.text[0] ? driver.text : port->device;

	if (rs_is_function_of_another(pci_file(port, qos, "").text))
		rs_qos_miss(qos, RS_QOS_CONGESTION,
			    "run `rocescope qos` on the host, for the physical function",
			    "this is a virtual function");
	else if (strncmp(name, "mlx5", 4) == 0)
		rs_qos_miss(
			qos, RS_QOS_CONGESTION,
			"run as root on the host, with debugfs mounted on /sys/kernel/debug",
			"neither OFED's ecn folder in sysfs nor cc_params in debugfs can be read");
	else if (strncmp(name, "bnxt", 4) == 0)
		/* The folder pins the driver's module, so we do not make it ourselves. */
		rs_qos_miss(qos, RS_QOS_CONGESTION,
			    rs_path("run as root on the host, with debugfs mounted and a kernel "
				    "after 6.12; or, with Broadcom's own driver, mkdir "
				    "/sys/kernel/config/bnxt_re/%s",
				    port->device[0] ? port->device : "DEVICE")
				    .text,
			    "neither its folder in configfs nor cc_config in debugfs can be read");
	else
		rs_qos_miss(qos, RS_QOS_CONGESTION, "ask the NIC vendor's own tool",
			    "it is not where NVIDIA's or Broadcom's driver keeps it");
}

void rs_congestion_read(const struct rs_source_port *port, struct rs_qos *qos)
{
	const char *algorithm = read_ofed(port, qos);

	if (!algorithm)
		algorithm = read_debugfs(port, qos);
	if (!algorithm)
		algorithm = read_configfs(port, qos);
	if (!algorithm)
		algorithm = read_cc_config(port, qos);
	if (algorithm)
		rs_copy_printable(qos->algorithm, sizeof(qos->algorithm), algorithm);
	else
		explain(port, qos);
}
