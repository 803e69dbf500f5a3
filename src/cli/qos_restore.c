/* Restores the settings that a killed `ab` left changed. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "commands.h"
#include "qos/lease.h"
#include "sources/netdev.h"
#include "sources/sysfs.h"

static struct rs_source_port port_of(const char *sysfs, const struct rs_qos_target *target)
{
	return (struct rs_source_port){ sysfs, target->device, target->port,
					target->netdev[0] ? target->netdev : NULL };
}

/* Not the RDMA ports: a limit outlives the RDMA device that it was set for. */
static int find_physical_netdevs(const char *sysfs, struct rs_queue *targets, struct rs_error *err)
{
	struct rs_path path = rs_path("%s/class/net", sysfs ? sysfs : "/sys");
	DIR *folder = opendir(path.text);
	const struct dirent *entry;
	int ret = 0;

	if (!folder)
		return rs_fail(err, errno, "mount sysfs, or say where it is with --sysfs",
			       "cannot list %s: %s", path.text, strerror(errno));
	while (!ret && (entry = readdir(folder))) {
		struct rs_qos_target target = { 0 };
		struct rs_source_port port;

		rs_copy_printable(target.netdev, sizeof(target.netdev), entry->d_name);
		port = port_of(sysfs, &target);
		if (entry->d_name[0] != '.' &&
		    strcmp(rs_physical_netdevs(&port).names[0], target.netdev) == 0 &&
		    !rs_queue_push(targets, &target))
			ret = rs_out_of_memory(err);
	}
	closedir(folder);
	return ret;
}

struct port_search {
	const char *sysfs, *device;
	struct rs_queue *targets;
	bool out_of_memory;
};

static void visit_port(void *context, const char *name)
{
	struct port_search *search = context;
	struct rs_qos_target target = { .port = (unsigned)strtoul(name, NULL, 10) };
	struct rs_source_port port;

	rs_copy_printable(target.device, sizeof(target.device), search->device);
	port = port_of(search->sysfs, &target);
	if (!rs_nic_of(&port).netdev[0] && rs_port_has_journal(&port) &&
	    !rs_queue_push(search->targets, &target))
		search->out_of_memory = true;
}

static void visit_device(void *context, const char *name)
{
	struct port_search *search = context;

	search->device = name;
	rs_visit_folder(
		rs_path("%s/class/infiniband/%s/ports", rs_sysfs_root(search->sysfs), name).text,
		visit_port, search);
}

/* A port without a netdev, as on InfiniBand, can have a command's undo. */
static int find_all(const char *sysfs, struct rs_queue *targets, struct rs_error *err)
{
	struct port_search search = { sysfs, .targets = targets };

	rs_visit_folder(rs_path("%s/class/infiniband", rs_sysfs_root(sysfs)).text, visit_device,
			&search);
	return search.out_of_memory ? rs_out_of_memory(err)
				    : find_physical_netdevs(sysfs, targets, err);
}

static void print_line(void *context, const char *text)
{
	(void)context;
	puts(text);
}

static int restore_each(const char *sysfs, const struct rs_queue *targets, struct rs_error *err)
{
	const struct rs_notifier to_stdout = { print_line, NULL };
	const struct rs_qos_target *target;
	bool reported = false;
	int ret = 0;

	for (size_t i = 0; (target = rs_queue_at(targets, i)); i++) {
		const struct rs_source_port port = port_of(sysfs, target);
		struct rs_error failure;
		int result = rs_restore_port(&port, &to_stdout, &failure);

		reported |= result != 0;
		if (result >= 0)
			continue;
		if (ret)
			rs_print_error(err);
		*err = failure;
		ret = result;
	}
	if (!reported)
		puts("nothing to restore: no experiment has left a change behind");
	return ret;
}

int rs_restore_limits(const struct rs_qos_choice *choice, struct rs_error *err)
{
	struct rs_queue targets = RS_QUEUE_OF(struct rs_qos_target);
	int ret = rs_check_sysfs(choice->sysfs, err);

	if (!ret && (choice->device || choice->netdev || choice->port != RS_ANY))
		ret = rs_qos_find_targets(choice, &targets, err);
	else if (!ret)
		ret = find_all(choice->sysfs, &targets, err);
	if (!ret)
		ret = restore_each(choice->sysfs, &targets, err);
	rs_queue_free(&targets);
	return ret;
}

void rs_restore_leftovers(const char *sysfs)
{
	struct rs_queue targets = RS_QUEUE_OF(struct rs_qos_target);
	const struct rs_qos_target *target;
	struct rs_error ignored;

	find_all(sysfs, &targets, &ignored);
	for (size_t i = 0; (target = rs_queue_at(&targets, i)); i++) {
		const struct rs_source_port port = port_of(sysfs, target);

		if (rs_port_has_journal(&port))
			rs_restore_port(&port, &rs_to_stderr, &ignored);
	}
	rs_queue_free(&targets);
}
