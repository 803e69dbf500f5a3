/* DCQCN parameters as host settings: where each driver keeps them, and how it takes a write. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "journal.h"
#include "qos/mlx5_parameters.h"
#include "sources/netdev.h"
#include "sources/sysfs.h"

/*
 * mlx5 sends CNPs at this priority only while the mode is 0. A write to either file resets the
 * other, so the pair is one value here, and a restore writes just one of them.
 */
#define CNP_PRIORITY "np_cnp_prio"
#define CNP_PRIORITY_MODE "np_cnp_prio_mode"
#define PRIORITY_OF_PACKET (INT64_C(1) << 32)

/* In configfs a write to this commits the others, and a read of it refreshes them from the NIC. */
#define APPLY "apply"

struct rs_dcqcn_files {
	const char *parent, *child; /* The folder is SYSFS/parent/DEVICE/child. */
	enum { BY_NETDEV, BY_PCI_ADDRESS, BY_RDMA_PORT } device;
};

static struct rs_path device_folder(const char *sysfs, const struct rs_host_setting *setting)
{
	return rs_path("%s/%s/%s", sysfs, setting->kind->files->parent, setting->device);
}

static struct rs_path file_of(const char *sysfs, const struct rs_host_setting *setting,
			      const char *file)
{
	const struct rs_dcqcn_files *files = setting->kind->files;
	struct rs_path folder = device_folder(sysfs, setting);

	if (files->device == BY_RDMA_PORT)
		rs_append(folder.text, sizeof(folder.text), "/ports/%u", setting->port);
	return rs_path("%s/%s/%s", folder.text, files->child, file);
}

static void make_folder(const struct rs_nic *nic, const struct rs_host_setting *setting)
{
	if (setting->kind->staged)
		mkdir(device_folder(nic->sysfs.text, setting).text, 0755);
}

/* While it exists, the driver's module cannot be unloaded. */
static void remove_folder(const struct rs_nic *nic, const struct rs_host_setting *setting)
{
	if (setting->makes_folder)
		rmdir(device_folder(nic->sysfs.text, setting).text);
}

static bool read_file(const struct rs_nic *nic, const struct rs_host_setting *setting,
		      const char *file, int64_t *number)
{
	return rs_sysfs_read_integer(file_of(nic->sysfs.text, setting, file).text, number) &&
	       *number >= 0 && *number <= UINT32_MAX;
}

static bool read_parameter(const struct rs_nic *nic, const struct rs_host_setting *setting,
			   union rs_host_value *value)
{
	int64_t mode = 0;
	char ignored[32];
	bool read;

	make_folder(nic, setting);
	/* Without this, the file would show what was staged and not what the NIC took. */
	read = (!setting->kind->staged ||
		rs_read_line(file_of(nic->sysfs.text, setting, APPLY).text, ignored,
			     sizeof(ignored))) &&
	       read_file(nic, setting, setting->file, value->numbers) &&
	       (strcmp(setting->file, CNP_PRIORITY) != 0 ||
		read_file(nic, setting, CNP_PRIORITY_MODE, &mode));
	remove_folder(nic, setting);
	if (mode)
		value->numbers[0] = PRIORITY_OF_PACKET;
	return read;
}

struct file_write {
	struct rs_path path;
	char text[24];
};

/* Returns how many of the two @writes it takes. configfs reads "10" as 16. */
static size_t list_writes(const char *sysfs, const struct rs_host_setting *setting, int64_t number,
			  struct file_write *writes)
{
	if (number == PRIORITY_OF_PACKET) {
		writes[0] = (struct file_write){ file_of(sysfs, setting, CNP_PRIORITY_MODE), "1" };
		return 1;
	}
	writes[0].path = file_of(sysfs, setting, setting->file);
	snprintf(writes[0].text, sizeof(writes[0].text),
		 setting->kind->staged ? "0x%" PRIx64 : "%" PRIu64, (uint64_t)number);
	writes[1] = (struct file_write){ file_of(sysfs, setting, APPLY), "1" };
	return setting->kind->staged ? 2 : 1;
}

static int write_parameter(const struct rs_nic *nic, const struct rs_host_setting *setting,
			   const union rs_host_value *value)
{
	struct file_write writes[2];
	size_t count = list_writes(nic->sysfs.text, setting, value->numbers[0], writes);
	int ret = 0;

	make_folder(nic, setting);
	for (size_t i = 0; !ret && i < count; i++)
		ret = rs_write_setting_file(writes[i].path.text,
					    rs_path("%s\n", writes[i].text).text);
	remove_folder(nic, setting);
	return ret;
}

static struct rs_qos_text format_parameter(const struct rs_host_setting *setting, int64_t number)
{
	struct rs_qos_text out = { "" };

	if (number == PRIORITY_OF_PACKET)
		return (struct rs_qos_text){ "that of the marked packet" };
	rs_append(out.text, sizeof(out.text), "%" PRId64, number);
	if (setting->kind->staged && number > 9)
		rs_append(out.text, sizeof(out.text), " (0x%" PRIx64 ")", (uint64_t)number);
	return out;
}

static const char *remedy_for(int64_t wanted, int64_t applied, bool refused)
{
	if (!refused && applied < wanted && (wanted & applied) == applied)
		return "give a smaller value: the driver drops the bits that do not fit";
	return "look up the parameter's range in the vendor's manual";
}

static struct rs_setting_commands commands_for(const struct rs_host_setting *setting,
					       const union rs_host_value *from,
					       const union rs_host_value *to)
{
	struct rs_setting_commands commands = { 0 };
	const struct rs_path folder = device_folder("/sys", setting);
	const size_t size = sizeof(commands.scripts[0]);
	char *script = commands.scripts[0];
	struct file_write writes[2];
	size_t count = list_writes("/sys", setting, to->numbers[0], writes);

	(void)from;
	if (setting->kind->staged)
		rs_append(script, size, "mkdir -p %s && ", folder.text);
	for (size_t i = 0; i < count; i++)
		rs_append(script, size, "%secho %s > %s", i ? " && " : "", writes[i].text,
			  writes[i].path.text);
	if (setting->makes_folder)
		rs_append(script, size, " && rmdir %s", folder.text);
	return commands;
}

#define KIND(name, is_staged, ...)                                                                 \
	{                                                                                          \
		name, "DCQCN parameter", "original", "held",                                       \
			.count = 1, .max = PRIORITY_OF_PACKET, .staged = (is_staged),              \
			.files = &(const struct rs_dcqcn_files){ __VA_ARGS__ },                    \
			.read = read_parameter, .write = write_parameter,                          \
			.format = format_parameter, .remedy = remedy_for, .commands = commands_for \
	}

const struct rs_setting_kind rs_dcqcn_kinds[RS_DCQCN_KINDS] = {
	[RS_MLX5_OFED] = KIND("mlx5-ofed", false, "class/net", "ecn", BY_NETDEV),
	[RS_MLX5_DEBUGFS] =
		KIND("mlx5-debugfs", false, "kernel/debug/mlx5", "cc_params", BY_PCI_ADDRESS),
	[RS_BNXT_CONFIGFS] =
		KIND("bnxt_re-configfs", true, "kernel/config/bnxt_re", "cc", BY_RDMA_PORT),
	[RS_BNXT_DEBUGFS] =
		KIND("bnxt_re-debugfs", false, "kernel/debug/bnxt_re", "cc_config", BY_PCI_ADDRESS),
};

/* Whether the driver of that @kind shows @file, which may be NULL. */
static bool locate(const struct rs_source_port *port, const struct rs_nic *nic, size_t kind,
		   const char *file, struct rs_host_setting *setting)
{
	const struct rs_path pci = rs_sysfs_link_name(rs_sysfs_device_file(port, "device"));
	const char *const devices[] = { [BY_NETDEV] = nic->netdev,
					[BY_PCI_ADDRESS] = pci.text,
					[BY_RDMA_PORT] = port->device };
	union rs_host_value value;

	*setting = (struct rs_host_setting){ &rs_dcqcn_kinds[kind], .port = port->port };
	rs_copy_printable(setting->file, sizeof(setting->file), file);
	rs_copy_printable(setting->device, sizeof(setting->device),
			  devices[setting->kind->files->device]);
	setting->makes_folder =
		setting->kind->staged && !rs_exists(device_folder(nic->sysfs.text, setting).text);
	return rs_is_plain_name(setting->file) && rs_is_plain_name(setting->device) &&
	       read_parameter(nic, setting, &value);
}

static bool is_cnp_priority(const struct rs_mlx5_parameter *mlx5)
{
	return mlx5 && mlx5->debugfs && strcmp(mlx5->debugfs, CNP_PRIORITY) == 0;
}

/* Where both of mlx5's folders exist, the name decides. They reach the same firmware values. */
static bool locate_mlx5(const struct rs_source_port *port, const struct rs_nic *nic,
			const char *name, struct rs_host_setting *setting)
{
	const struct rs_mlx5_parameter *mlx5 = rs_mlx5_parameter_named(name);

	if (!mlx5)
		return false;
	if (mlx5->debugfs && strcasecmp(name, mlx5->debugfs) == 0 &&
	    locate(port, nic, RS_MLX5_DEBUGFS, mlx5->debugfs, setting))
		return true;
	return (!is_cnp_priority(mlx5) && locate(port, nic, RS_MLX5_OFED, mlx5->ofed, setting)) ||
	       locate(port, nic, RS_MLX5_DEBUGFS, mlx5->debugfs, setting);
}

/* Its parameters differ by chip, so any file counts but a trigger and two for display. */
static bool locate_bnxt(const struct rs_source_port *port, const struct rs_nic *nic,
			const char *name, struct rs_host_setting *setting)
{
	return !strchr(name, '/') && !rs_has_word(APPLY " advanced ext_settings", name) &&
	       (locate(port, nic, RS_BNXT_CONFIGFS, name, setting) ||
		locate(port, nic, RS_BNXT_DEBUGFS, name, setting));
}

static int not_found(const struct rs_source_port *port, const struct rs_nic *nic, const char *name,
		     struct rs_error *err)
{
	const struct rs_mlx5_parameter *mlx5 = rs_mlx5_parameter_named(name);
	struct rs_host_setting setting;

	if (is_cnp_priority(mlx5) && locate(port, nic, RS_MLX5_OFED, mlx5->ofed, &setting))
		return rs_fail(
			err, EOPNOTSUPP, RS_AS_ROOT ", with debugfs on /sys/kernel/debug",
			"%s could not be restored: a write to it clears its mode, which only "
			"debugfs shows",
			name);
	if (rs_has_word(CNP_PRIORITY_MODE " rtt_resp_dscp rtt_resp_dscp_valid", name))
		return rs_fail(err, EOPNOTSUPP, "set it with --arm and --undo",
			       "%s is not varied, because a write to it changes another parameter",
			       name);
	return rs_fail(err, ENOENT, NULL, "%s shows no DCQCN parameter %s", nic->name, name);
}

int rs_dcqcn_find(const struct rs_source_port *port, const char *name, int64_t number,
		  struct rs_host_setting *setting, struct rs_error *err)
{
	const struct rs_nic nic = rs_nic_of(port);
	struct rs_path file;
	int64_t max;

	if (!locate_mlx5(port, &nic, name, setting) && !locate_bnxt(port, &nic, name, setting))
		return not_found(port, &nic, name, err);
	max = strcmp(setting->file, CNP_PRIORITY) == 0 ? RS_PRIORITIES - 1 : UINT32_MAX;
	if (number < 0 || number > max)
		return rs_refuse(err, "correct the value",
				 "%s takes a whole number from 0 to %" PRId64, name, max);
	if (rs_physical_netdevs(port).count > 1)
		return rs_fail(err, EOPNOTSUPP, "set it on every member with --arm and --undo",
			       "the port is a bond, and %s would be set on one member only", name);
	file = file_of(nic.sysfs.text, setting, setting->file);
	if (!setting->makes_folder && eaccess(file.text, W_OK) != 0)
		return rs_fail(err, EPERM, errno == EROFS ? "mount /sys for writing" : RS_AS_ROOT,
			       "no privilege to write %s: %s", file.text, strerror(errno));
	return rs_journal_check(&nic, err);
}
