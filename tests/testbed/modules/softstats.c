// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/*
 * Gives netdevs mlx5's `ethtool -S` names, and standard pause and FEC counts. A test drives them
 * through /sys/module/softstats/parameters/: `echo rx_prio3_pause 7 >set`. Bytes are the netdev's.
 */
#include <linux/delay.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

enum { MAX_NETDEVS = 4, MAX_VALUES = 64, QUEUE_STATISTICS = 2000, PRIORITIES = 8 };

static char *netdevs[MAX_NETDEVS] = { "eth0" };
module_param_array(netdevs, charp, NULL, 0444);
static uint pfc = 1 << 3, priority = 3, cost_ms, reads;
module_param(pfc, uint, 0644); /* A bit for each priority. With none, link-level pause is on. */
module_param(priority, uint, 0644); /* That all bytes are counted in. */
module_param(cost_ms, uint, 0644);
module_param(reads, uint, 0644);
static bool stuck, refuse;
module_param(stuck, bool, 0644);
module_param(refuse, bool, 0644); /* Leaves only the standard counts. */

static struct value {
	char name[ETH_GSTRING_LEN];
	u64 count;
} values[MAX_VALUES];

/* Its own slot, else a free one, else the last. */
static struct value *find_value(const char *name)
{
	struct value *value = values;

	while (value < &values[MAX_VALUES - 1] && value->name[0] && strcmp(value->name, name) != 0)
		value++;
	return value;
}

static int set_value(const char *text, const struct kernel_param *parameter)
{
	struct value value;

	if (sscanf(text, "%31s %llu", value.name, &value.count) != 2)
		return -EINVAL;
	rtnl_lock();
	*find_value(value.name) = value;
	rtnl_unlock();
	return 0;
}

static const struct kernel_param_ops setter = { .set = set_value };
module_param_cb(set, &setter, NULL, 0200);

/* The kernel asks for the count and then the list, and both must go by the same setting. */
static uint listed_pfc;

struct list {
	u8 *names;
	u64 *counts;
	int length;
};

static __printf(3, 4) void put(struct list *list, u64 base, const char *format, ...)
{
	char name[ETH_GSTRING_LEN] = "";
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	if (list->names)
		memcpy(list->names + list->length * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN);
	if (list->counts)
		list->counts[list->length] = base + find_value(name)->count;
	list->length++;
}

static void put_one_way(struct list *list, const char *way, u64 bytes)
{
	put(list, 0, "%s_bytes", way);
	put(list, bytes, "%s_bytes_phy", way);
	put(list, 0, "%s_pause_ctrl_phy", way);
	put(list, 0, "%s_discards_phy", way);
	for (uint p = 0; p < PRIORITIES; p++) {
		put(list, p == priority ? bytes : 0, "%s_prio%u_bytes", way, p);
		if (listed_pfc & 1 << p) {
			put(list, 0, "%s_prio%u_pause", way, p);
			put(list, 0, "%s_prio%u_pause_duration", way, p);
		}
	}
	if (!listed_pfc) {
		put(list, 0, "%s_global_pause", way);
		put(list, 0, "%s_global_pause_duration", way);
	}
}

static int put_all(struct net_device *dev, u8 *names, u64 *counts)
{
	static const char *const plain[] = {
		"rx_crc_errors_phy",
		"rx_pcs_symbol_err_phy",
		"rx_corrected_bits_phy",
		"link_down_events_phy",
		"outbound_pci_stalled_rd",
		"outbound_pci_stalled_wr",
		"outbound_pci_stalled_rd_events",
		"outbound_pci_stalled_wr_events",
		"tx_pause_storm_warning_events",
		"tx_pause_storm_error_events",
		"module_high_temp",
	};
	struct list list = { .names = names, .counts = counts, .length = QUEUE_STATISTICS };
	struct rtnl_link_stats64 own;

	/* First, so that a reader with too little room loses what matters. */
	for (int i = 0; names && i < QUEUE_STATISTICS; i++) {
		static char made[QUEUE_STATISTICS][ETH_GSTRING_LEN];

		if (!made[i][0])
			snprintf(made[i], ETH_GSTRING_LEN, "rx%d_packets", i);
		memcpy(names + i * ETH_GSTRING_LEN, made[i], ETH_GSTRING_LEN);
	}
	dev_get_stats(dev, &own);
	put_one_way(&list, "rx", own.rx_bytes);
	put_one_way(&list, "tx", own.tx_bytes);
	for (uint p = 0; p < PRIORITIES; p++)
		put(&list, 0, "rx_prio%u_discards", p);
	for (int i = 0; i < ARRAY_SIZE(plain); i++)
		put(&list, 0, "%s", plain[i]);
	return list.length;
}

/* It lets go of RTNL meanwhile, since Soft-RoCE needs that even to query a port. */
static void wait_while_stuck(void)
{
	if (!READ_ONCE(stuck) || !try_module_get(THIS_MODULE))
		return;
	rtnl_unlock();
	while (READ_ONCE(stuck))
		msleep(20);
	rtnl_lock();
	module_put(THIS_MODULE);
}

static int get_count(struct net_device *dev, int set)
{
	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	wait_while_stuck();
	listed_pfc = READ_ONCE(pfc);
	return refuse ? -EPERM : put_all(dev, NULL, NULL);
}

static void get_names(struct net_device *dev, u32 set, u8 *names)
{
	put_all(dev, names, NULL);
}

static void get_counts(struct net_device *dev, struct ethtool_stats *stats, u64 *counts)
{
	reads++;
	if (cost_ms)
		msleep(cost_ms);
	put_all(dev, NULL, counts);
}

static void get_pause(struct net_device *dev, struct ethtool_pauseparam *pause)
{
	pause->rx_pause = pause->tx_pause = !pfc;
}

static void get_pause_counts(struct net_device *dev, struct ethtool_pause_stats *stats)
{
	stats->rx_pause_frames = find_value("rx_pause_ctrl_phy")->count;
	stats->tx_pause_frames = find_value("tx_pause_ctrl_phy")->count;
}

static int get_fec(struct net_device *dev, struct ethtool_fecparam *fec)
{
	fec->fec = fec->active_fec = ETHTOOL_FEC_RS;
	return 0;
}

/* By lane, which the kernel adds up. Corrected bits are left uncounted. */
static void get_fec_counts(struct net_device *dev, struct ethtool_fec_stats *stats)
{
	stats->corrected_blocks.lanes[0] = find_value("corrected_blocks_lane0")->count;
	stats->corrected_blocks.lanes[1] = find_value("corrected_blocks_lane1")->count;
	stats->uncorrectable_blocks.total = find_value("uncorrectable_blocks")->count;
}

static struct ethtool_ops ops[MAX_NETDEVS];
static const struct ethtool_ops *ops_before[MAX_NETDEVS];

static void __exit detach(void)
{
	struct net_device *dev;

	rtnl_lock();
	for_each_netdev(&init_net, dev) for (int i = 0; i < MAX_NETDEVS;
					     i++) if (dev->ethtool_ops == &ops[i])
		dev->ethtool_ops = ops_before[i];
	rtnl_unlock();
}

static int __init attach(void)
{
	struct net_device *devs[MAX_NETDEVS];
	int count = 0, ret = 0;

	rtnl_lock();
	for (; count < MAX_NETDEVS && netdevs[count]; count++) {
		devs[count] = __dev_get_by_name(&init_net, netdevs[count]);
		if (!devs[count])
			ret = -ENODEV;
	}
	for (int i = 0; !ret && i < count; i++) {
		ops_before[i] = devs[i]->ethtool_ops;
		ops[i] = *ops_before[i];
		ops[i].get_sset_count = get_count;
		ops[i].get_strings = get_names;
		ops[i].get_ethtool_stats = get_counts;
		ops[i].get_pauseparam = get_pause;
		ops[i].get_pause_stats = get_pause_counts;
		ops[i].get_fecparam = get_fec;
		ops[i].get_fec_stats = get_fec_counts;
		devs[i]->ethtool_ops = &ops[i];
	}
	rtnl_unlock();
	return ret;
}

module_init(attach);
module_exit(detach);
MODULE_DESCRIPTION("mlx5's ethtool statistics for a NIC that has none");
MODULE_LICENSE("Dual BSD/GPL");
