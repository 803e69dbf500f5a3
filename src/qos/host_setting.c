/* What is the same for every kind of host setting: finding the NIC, words, and JSON. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "setting_kinds.h"
#include "sources/netdev.h"
#include "sources/sysfs.h"

/* A tree may name a real netdev, and without OFED's file it is the kernel that is asked. */
static bool is_stand_in(const struct rs_nic *nic)
{
	union rs_host_value limits;
	struct statfs system;

	if (statfs(nic->sysfs.text, &system) == 0 && system.f_type == SYSFS_MAGIC)
		return false;
	return rs_exists(rs_maxrate_file(nic).text) ||
	       !rs_rate_limits.kind->read(nic, &rs_rate_limits, &limits);
}

struct rs_nic rs_nic_of(const struct rs_source_port *port)
{
	struct rs_netdevs netdevs = rs_physical_netdevs(port);
	struct rs_nic nic = { .sysfs = rs_path("%s", rs_sysfs_root(port->sysfs)) };

	if (!netdevs.hidden)
		rs_copy_printable(nic.netdev, sizeof(nic.netdev),
				  netdevs.count ? netdevs.names[0] : port->netdev);
	rs_copy_printable(nic.name, sizeof(nic.name),
			  nic.netdev[0] ? nic.netdev
					: rs_path("%s/%u", port->device, port->port).text);
	nic.stand_in = port->sysfs && is_stand_in(&nic);
	return nic;
}

int rs_host_setting_read(const struct rs_nic *nic, const struct rs_host_setting *setting,
			 union rs_host_value *value, struct rs_error *err)
{
	union rs_host_value read = { 0 };

	if (!setting->kind->read(nic, setting, &read))
		return rs_fail(err, EIO, "see what `rocescope qos` says of the port",
			       "cannot read the %ss of %s", setting->kind->noun, nic->name);
	*value = read;
	return 0;
}

int rs_write_setting_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC), ret = 0;

	if (fd < 0)
		return -errno;
	/* Not O_TRUNC: a plain file that stands in must never be seen empty. sysfs ignores both. */
	if (write(fd, text, strlen(text)) < 0 || ftruncate(fd, (off_t)strlen(text)) != 0)
		ret = -errno;
	close(fd);
	return ret;
}

struct rs_qos_text rs_setting_label(const struct rs_host_setting *setting, size_t index)
{
	struct rs_qos_text label = { "" };

	if (setting->kind->index)
		rs_append(label.text, sizeof(label.text), "%s %zu", setting->kind->index, index);
	else
		rs_append(label.text, sizeof(label.text), "%s", setting->file);
	return label;
}

struct rs_setting_changes rs_setting_changes(const struct rs_host_setting *setting,
					     const union rs_host_value *from,
					     const union rs_host_value *to)
{
	struct rs_setting_changes changes = { "" };

	for (size_t i = 0; i < setting->kind->count; i++)
		if (from->numbers[i] != to->numbers[i])
			rs_append(changes.text, sizeof(changes.text), "%s%s from %s to %s",
				  changes.text[0] ? ", " : "", rs_setting_label(setting, i).text,
				  setting->kind->format(setting, from->numbers[i]).text,
				  setting->kind->format(setting, to->numbers[i]).text);
	return changes;
}

json_t *rs_host_setting_to_json(const struct rs_host_setting *setting)
{
	return json_pack("{ss ss ss si sb}", "kind", setting->kind->key, "file", setting->file,
			 "device", setting->device, "port", (int)setting->port, "makes_folder",
			 setting->makes_folder);
}

bool rs_is_plain_name(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:/-";

	return text[0] && text[0] != '-' && !text[strspn(text, plain)] && !strstr(text, "..");
}

static bool copy_name(char *out, size_t size, const char *text)
{
	rs_copy_printable(out, size, text);
	return strlen(text) < size && rs_is_plain_name(text);
}

bool rs_host_setting_from_json(const json_t *json, struct rs_host_setting *setting)
{
	*setting = rs_rate_limits;
	if (rs_json_text_is(json, "kind", setting->kind->key))
		return true;
	for (size_t i = 0; i < RS_DCQCN_KINDS; i++)
		if (rs_json_text_is(json, "kind", rs_dcqcn_kinds[i].key))
			setting->kind = &rs_dcqcn_kinds[i];
	setting->port = (unsigned)rs_json_get_integer(json, "port");
	setting->makes_folder = rs_json_get_flag(json, "makes_folder");
	return setting->kind->files &&
	       copy_name(setting->file, sizeof(setting->file), rs_json_get_text(json, "file")) &&
	       copy_name(setting->device, sizeof(setting->device),
			 rs_json_get_text(json, "device"));
}
