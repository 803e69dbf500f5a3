// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/*
 * DCQCN parameters in debugfs, sysfs and configfs, which take writes as mlx5 and bnxt_re do.
 * /sys/module/softcc/parameters/held shows what the firmware holds, in the order of the enum.
 */
#include <linux/configfs.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/netdevice.h>

#define PCI_ADDRESS "0000:17:00.0"

enum { AI_RATE, CNP_PRIO, CNP_PRIO_MODE, BNXT_G, BNXT_RTT, VALUES };
static uint held[VALUES] = { 5, 0, 1, 8, 40 };
module_param_array(held, uint, NULL, 0644);
static uint staged_g;
static bool is_staged;
module_param(is_staged, bool, 0444);

static int get(void *which, u64 *value)
{
	*value = *(uint *)which;
	return 0;
}

static int set(void *which, u64 value)
{
	switch ((uint *)which - held) {
	case AI_RATE: /* The driver checks no range. */
		held[AI_RATE] = value & 0x1ffff;
		break;
	case CNP_PRIO:
		held[CNP_PRIO] = value & 7;
		held[CNP_PRIO_MODE] = 0;
		break;
	case CNP_PRIO_MODE:
		held[CNP_PRIO] = 0;
		held[CNP_PRIO_MODE] = value & 1;
		break;
	case BNXT_RTT: /* The firmware's refusal is reported as success. */
		if (value <= 1000)
			held[BNXT_RTT] = value;
	}
	return 0;
}

DEFINE_SIMPLE_ATTRIBUTE(debug_file, get, set, "%llu\n");

static ssize_t rpg_ai_rate_show(struct kobject *folder, struct kobj_attribute *file, char *text)
{
	return sysfs_emit(text, "%u\n", held[AI_RATE]);
}

/* OFED ignores a failed parse. */
static ssize_t rpg_ai_rate_store(struct kobject *folder, struct kobj_attribute *file,
				 const char *text, size_t size)
{
	uint value = 0;

	if (kstrtouint(text, 10, &value))
		value = 0;
	set(&held[AI_RATE], value);
	return size;
}

static struct kobj_attribute ofed_file = __ATTR_RW(rpg_ai_rate);
static struct attribute *ofed_files[] = { &ofed_file.attr, NULL };
static const struct attribute_group ofed_group = { .name = "roce_rp", .attrs = ofed_files };

static ssize_t cc_g_show(struct config_item *item, char *text)
{
	return sprintf(text, "%#x\n", staged_g);
}

static ssize_t cc_g_store(struct config_item *item, const char *text, size_t size)
{
	if (kstrtouint(text, 16, &staged_g))
		return -EINVAL;
	staged_g &= 0xff;
	is_staged = true;
	return size;
}

/* Only this asks the firmware. */
static ssize_t cc_apply_show(struct config_item *item, char *text)
{
	staged_g = held[BNXT_G];
	return sprintf(text, "0\n");
}

static ssize_t cc_apply_store(struct config_item *item, const char *text, size_t size)
{
	if (staged_g > 0x80)
		return -EINVAL;
	held[BNXT_G] = staged_g;
	is_staged = false;
	return size;
}

CONFIGFS_ATTR(cc_, g);
CONFIGFS_ATTR(cc_, apply);
static struct configfs_attribute *cc_files[] = { &cc_attr_g, &cc_attr_apply, NULL };
static const struct config_item_type cc_type = { .ct_owner = THIS_MODULE, .ct_attrs = cc_files };
static const struct config_item_type folder_type = { .ct_owner = THIS_MODULE };

/* There is one device. While its folder exists, the module cannot be unloaded. */
static struct config_group *make_device(struct config_group *parent, const char *name)
{
	static struct config_group folders[4];
	const char *names[] = { name, "ports", "1", "cc" };

	memset(folders, 0, sizeof(folders));
	for (int i = 0; i < 4; i++) {
		config_group_init_type_name(&folders[i], names[i], i < 3 ? &folder_type : &cc_type);
		if (i)
			configfs_add_default_group(&folders[i], &folders[i - 1]);
	}
	return folders;
}

static struct configfs_group_operations root_operations = { .make_group = make_device };
static const struct config_item_type root_type = { .ct_owner = THIS_MODULE,
						   .ct_group_ops = &root_operations };
static struct configfs_subsystem subsystem;
static struct dentry *mlx5, *bnxt;
static struct kobject *ecn;

static int __init attach(void)
{
	struct net_device *dev = dev_get_by_name(&init_net, "eth0");
	struct dentry *folder;

	if (!dev)
		return -ENODEV;
	ecn = kobject_create_and_add("ecn", &dev->dev.kobj);
	dev_put(dev);
	if (!ecn || sysfs_create_group(ecn, &ofed_group)) {
		kobject_put(ecn);
		return -ENOMEM;
	}
	mlx5 = debugfs_create_dir("mlx5", NULL);
	folder = debugfs_create_dir("cc_params", debugfs_create_dir(PCI_ADDRESS, mlx5));
	debugfs_create_file("rp_ai_rate", 0600, folder, &held[AI_RATE], &debug_file);
	debugfs_create_file("np_cnp_prio", 0600, folder, &held[CNP_PRIO], &debug_file);
	debugfs_create_file("np_cnp_prio_mode", 0600, folder, &held[CNP_PRIO_MODE], &debug_file);
	bnxt = debugfs_create_dir("bnxt_re", NULL);
	folder = debugfs_create_dir("cc_config", debugfs_create_dir(PCI_ADDRESS, bnxt));
	debugfs_create_file("rtt", 0400, folder, &held[BNXT_RTT], &debug_file);
	config_group_init_type_name(&subsystem.su_group, "bnxt_re", &root_type);
	mutex_init(&subsystem.su_mutex);
	return configfs_register_subsystem(&subsystem);
}

static void __exit detach(void)
{
	configfs_unregister_subsystem(&subsystem);
	debugfs_remove(bnxt);
	debugfs_remove(mlx5);
	kobject_put(ecn);
}

module_init(attach);
module_exit(detach);
MODULE_DESCRIPTION("mlx5's and bnxt_re's DCQCN parameters for a NIC that has none");
MODULE_LICENSE("Dual BSD/GPL");
