#include "sources/gpu_path.h"

#include <endian.h>
#include <linux/pci_regs.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "pcie.h"
#include "sources/port_list.h"
#include "sources/sysfs.h"

enum { NVIDIA = 0x10de, AMD = 0x1002 };

/* The nearest first. */
enum crossing { SWITCH, CPU, SOCKETS, UNKNOWN };

/* A device's folder lies inside those of its bridges, and those inside a root complex's. */
struct path {
	struct rs_path nic, gpu;
	size_t shared; /* The length of the name of the folder that holds both. */
	enum crossing crossing;
};

void rs_gpu_list_add(struct rs_gpu_list *gpus, const char *address)
{
	if (gpus->count < RS_MAX_GPUS)
		rs_copy_printable(gpus->addresses[gpus->count++], sizeof(gpus->addresses[0]),
				  address);
}

static struct rs_path on_bus(const char *sysfs, const char *address)
{
	return rs_path("%s/bus/pci/devices/%s", rs_sysfs_root(sysfs), address);
}

/* -1 if it is unknown. */
static int64_t read_number(const char *folder, const char *name)
{
	int64_t value;

	return rs_sysfs_read_integer(rs_path("%s/%s", folder, name).text, &value) ? value : -1;
}

struct bus_scan {
	const char *sysfs;
	struct rs_gpu_list gpus;
};

static void visit_device(void *context, const char *address)
{
	enum { DISPLAY = 0x03, ACCELERATOR = 0x12 };
	struct bus_scan *scan = context;
	struct rs_path folder = on_bus(scan->sysfs, address);
	int64_t vendor = read_number(folder.text, "vendor"), base_class;

	if (vendor != NVIDIA && vendor != AMD)
		return;
	base_class = read_number(folder.text, "class") / 0x10000;
	if (base_class == DISPLAY || base_class == ACCELERATOR)
		rs_gpu_list_add(&scan->gpus, address);
}

struct rs_gpu_list rs_gpus_on_bus(const char *sysfs)
{
	struct bus_scan scan = { .sysfs = sysfs };

	rs_visit_folder(on_bus(sysfs, "").text, visit_device, &scan);
	return scan.gpus;
}

static struct path path_between(const struct rs_source_port *port, const char *address)
{
	struct path path = { .crossing = UNKNOWN };
	int64_t nic_node, gpu_node;

	if (!realpath(rs_sysfs_device_file(port, "device").text, path.nic.text) ||
	    !realpath(on_bus(port->sysfs, address).text, path.gpu.text) ||
	    !rs_exists(rs_path("%s/vendor", path.nic.text).text))
		return path;
	for (size_t i = 0; path.nic.text[i] && path.nic.text[i] == path.gpu.text[i]; i++)
		if (path.nic.text[i] == '/')
			path.shared = i;
	nic_node = read_number(path.nic.text, "numa_node");
	gpu_node = read_number(path.gpu.text, "numa_node");
	/* A bridge is a PCI device, and a root complex is not. */
	if (rs_exists(rs_path("%.*s/vendor", (int)path.shared, path.nic.text).text))
		path.crossing = SWITCH;
	else
		path.crossing =
			nic_node >= 0 && gpu_node >= 0 && nic_node != gpu_node ? SOCKETS : CPU;
	return path;
}

/* The firmware's figure, from 10 to 255, which is lower within a socket; 0 if it is unknown. */
static size_t node_distance(const char *sysfs, const struct path *path)
{
	int64_t from = read_number(path->nic.text, "numa_node"),
		to = read_number(path->gpu.text, "numa_node");
	char line[1024], *next = line;
	size_t figure = 0;

	if (rs_read_line(rs_path("%s/devices/system/node/node%d/distance", rs_sysfs_root(sysfs),
				 (int)from)
				 .text,
			 line, sizeof(line)))
		for (; to >= 0 && *next; to--)
			figure = strtoul(next, &next, 10);
	return figure;
}

struct nearest {
	uint64_t gpus; /* A bit for each. */
	size_t distance;
};

/* By what the path crosses; then by how deep their common bridge is, or how far their nodes are. */
static struct nearest nearest_among(const struct rs_gpu_list *gpus, uint64_t among,
				    const struct rs_source_port *port)
{
	struct nearest nearest = { 0, SIZE_MAX };

	for (; among; among &= among - 1) {
		int index = __builtin_ctzll(among);
		struct path path = path_between(port, gpus->addresses[index]);
		size_t distance = (size_t)path.crossing * PATH_MAX +
				  (path.crossing == SWITCH    ? PATH_MAX - 1 - path.shared
				   : path.crossing == SOCKETS ? node_distance(port->sysfs, &path)
							      : 0);

		if (distance < nearest.distance)
			nearest = (struct nearest){ 0, distance };
		if (distance == nearest.distance)
			nearest.gpus |= UINT64_C(1) << index;
	}
	return nearest;
}

struct nic_scan {
	const struct rs_gpu_list *gpus;
	const struct rs_source_port *port;
	struct nearest own;
	uint64_t taken; /* Those of own.gpus to which another NIC is nearer. */
	int turn;	/* How many NICs before this one are as near. */
};

static void visit_nic(void *context, const char *device)
{
	struct nic_scan *scan = context;
	const struct rs_source_port port = { scan->port->sysfs, device, 1, NULL };
	struct nearest other;

	if (!rs_port_is_active(&port))
		return;
	other = nearest_among(scan->gpus, scan->own.gpus, &port);
	if (other.distance < scan->own.distance)
		scan->taken |= other.gpus;
	scan->turn +=
		other.distance == scan->own.distance && strverscmp(device, scan->port->device) < 0;
}

size_t rs_nearest_gpu(const struct rs_gpu_list *gpus, const struct rs_source_port *port)
{
	struct nic_scan scan = {
		gpus, port, nearest_among(gpus, UINT64_MAX >> (RS_MAX_GPUS - gpus->count), port), 0,
		0
	};
	int count = __builtin_popcountll(scan.own.gpus), turn;
	uint64_t left;

	if (count > 1)
		rs_visit_folder(rs_path("%s/class/infiniband", rs_sysfs_root(port->sysfs)).text,
				visit_nic, &scan);
	left = scan.own.gpus & ~scan.taken;
	turn = scan.turn % count;
	if (turn >= __builtin_popcountll(left)) {
		turn -= __builtin_popcountll(left);
		left = scan.taken;
	}
	for (; turn; turn--)
		left &= left - 1;
	return (size_t)__builtin_ctzll(left);
}

/* Moves to the bridge above, unless that folder's name is no longer than @top. */
static bool go_up(struct rs_path *folder, size_t top)
{
	char *slash = strrchr(folder->text, '/');

	if (!slash || (size_t)(slash - folder->text) <= top)
		return false;
	*slash = '\0';
	return true;
}

/* The bridge's ACS control word: 0 if it has none, and -1 if only root may read it. */
static int read_acs(const char *bridge)
{
	uint32_t config[PCI_CFG_SPACE_EXP_SIZE / 4 + 1] = { 0 };
	FILE *file = fopen(rs_path("%s/config", bridge).text, "re");
	size_t bytes = file ? fread(config, 1, PCI_CFG_SPACE_EXP_SIZE, file) : 0;
	size_t at = PCI_CFG_SPACE_SIZE;

	if (file)
		fclose(file);
	if (bytes < PCI_CFG_SPACE_SIZE)
		return -1;
	/* Bounded, since the list of a broken device may loop. */
	for (size_t i = 0; at >= PCI_CFG_SPACE_SIZE && i < RS_COUNT_OF(config); i++) {
		uint32_t header = le32toh(config[at / 4]);

		if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS)
			return (int)(le32toh(config[(at + PCI_ACS_CTRL) / 4]) >> 16);
		at = PCI_EXT_CAP_NEXT(header);
	}
	return 0;
}

/* Returns whether a bridge is known to redirect. */
static bool add_acs(json_t *facts, const struct path *path)
{
	struct rs_path ends[] = { path->nic, path->gpu };
	char bridges[128] = "";
	bool all_read = true;

	for (size_t i = 0; i < RS_COUNT_OF(ends); i++)
		while (go_up(&ends[i], path->shared)) {
			int control = read_acs(ends[i].text);

			all_read &= control >= 0;
			if (control > 0 && (control & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)))
				rs_append(bridges, sizeof(bridges), "%s%s", bridges[0] ? " " : "",
					  basename(ends[i].text));
		}
	rs_json_set_text(facts, "gpu_acs", bridges[0] ? bridges : all_read ? "off" : NULL);
	return bridges[0];
}

/* Of the links below the folder whose name is @top long. */
static void add_slowest_link(json_t *facts, const struct path *path, size_t top)
{
	struct rs_path ends[] = { path->nic, path->gpu };
	struct rs_pcie_link slowest = rs_pcie_read_link(path->nic.text, "current");
	int64_t gpu_vendor = read_number(path->gpu.text, "vendor");

	for (size_t i = 0; i < RS_COUNT_OF(ends); i++) {
		bool idles = i == 1;

		do {
			struct rs_pcie_link link = rs_pcie_read_link(ends[i].text, "current");

			/* An idle GPU slows its link down, so there the top speed counts. */
			if (idles)
				link.gts = rs_pcie_read_link(ends[i].text, "max").gts;
			/* In AMD's, that link is above bridges of the GPU's own. */
			idles &= read_number(ends[i].text, "vendor") == gpu_vendor;
			if (!rs_pcie_is_slower(ends[i].text, link, slowest))
				continue;
			slowest = link;
			rs_pcie_set_link(facts, "gpu_link", link);
			rs_json_set_text(facts, "gpu_link", basename(ends[i].text));
		} while (go_up(&ends[i], top));
	}
}

/*
 * A hypervisor makes the tree up, and often leaves the root port out. On NVIDIA's Grace the data
 * reaches the GPU by NVLink-C2C, and its narrow PCIe link carries none.
 */
static bool is_real_path(const struct path *path)
{
	struct rs_path root_port = path->gpu, above = path->gpu;

	while (go_up(&above, 0) && read_number(above.text, "vendor") >= 0)
		root_port = above;
	return strcmp(root_port.text, path->gpu.text) != 0 &&
	       !rs_pcie_is_emulated(root_port.text) &&
	       read_number(root_port.text, "vendor") != NVIDIA;
}

void rs_add_gpu_facts(json_t *facts, const struct rs_source_port *port, const char *address)
{
	static const char *const crossings[] = { "switch", "cpu", "sockets" };
	struct path path = path_between(port, address);
	char iommu[32];

	rs_json_set_text(facts, "gpu_pci_address", address);
	if (path.crossing == UNKNOWN || !is_real_path(&path))
		return;
	rs_json_set_text(facts, "gpu_path", crossings[path.crossing]);
	if (rs_read_line(rs_path("%s/iommu_group/type", path.nic.text).text, iommu, sizeof(iommu)))
		rs_json_set_text(facts, "gpu_iommu", iommu);
	else if (!rs_exists(rs_path("%s/iommu_group", path.nic.text).text))
		rs_json_set_text(facts, "gpu_iommu", "off");
	/* What ACS redirects goes up to the CPU and back. */
	add_slowest_link(facts, &path,
			 path.crossing == SWITCH && add_acs(facts, &path) ? 0 : path.shared);
}
