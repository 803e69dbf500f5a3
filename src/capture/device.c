#include "device.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "packet.h"
#include "ports/ports.h"
#include "sources/netdev.h"

/* Enough for RoCE over IPv6 and two VLANs, inside ERSPAN over the same. */
enum { SNAP_BYTES = 256, BUFFER_BYTES = 16 << 20 };

/* Drops the bulk of other traffic in the kernel. A list of what we want would miss VLAN stacks. */
#define FILTER "not tcp"

/* Whether libpcap was built with its RDMA sniffer, and has it for @name: "mlx5_0" or "mlx5_0:1". */
static bool has_sniffer(const char *name)
{
	size_t length = strcspn(name, ":");
	char why[PCAP_ERRBUF_SIZE];
	bool found = false;
	pcap_if_t *all;

	if (pcap_findalldevs(&all, why) != 0)
		return false;
	for (const pcap_if_t *next = all; next && !found; next = next->next)
		found = next->description && strstr(next->description, "RDMA") &&
			strlen(next->name) == length && strncmp(next->name, name, length) == 0;
	pcap_freealldevs(all);
	return found;
}

static int cannot_open(const struct rs_tap *tap, int status, const char *why, struct rs_error *err)
{
	char clean[PCAP_ERRBUF_SIZE];

	rs_copy_printable(clean, sizeof(clean), why[0] ? why : pcap_statustostr(status));
	if (status == PCAP_ERROR_PERM_DENIED || status == PCAP_ERROR_PROMISC_PERM_DENIED)
		return rs_fail(
			err, EPERM,
			"run as root, or give the program CAP_NET_RAW (setcap cap_net_raw+ep)",
			"capturing on %s is not permitted", tap->name);
	return rs_fail(err, ENODEV, "give --capture=DEVICE one that `tcpdump -D` lists as up",
		       "cannot capture on %s: %s", tap->name, clean);
}

static int activate(const struct rs_tap *tap, bool promiscuous, struct rs_error *err)
{
	char why[PCAP_ERRBUF_SIZE];
	struct bpf_program filter;
	int status;

	pcap_set_snaplen(tap->pcap, SNAP_BYTES);
	pcap_set_buffer_size(tap->pcap, BUFFER_BYTES);
	pcap_set_promisc(tap->pcap, promiscuous);
	/* Otherwise packets come in blocks, and are counted some rows late. */
	pcap_set_immediate_mode(tap->pcap, true);
	pcap_set_tstamp_precision(tap->pcap, PCAP_TSTAMP_PRECISION_NANO);
	status = pcap_activate(tap->pcap);
	if (status < 0)
		return cannot_open(tap, status, pcap_geterr(tap->pcap), err);
	if (!rs_can_decode(pcap_datalink(tap->pcap)))
		return cannot_open(tap, PCAP_ERROR, "it is not Ethernet", err);
	status = pcap_compile(tap->pcap, &filter, FILTER, true, PCAP_NETMASK_UNKNOWN);
	if (!status) {
		status = pcap_setfilter(tap->pcap, &filter);
		pcap_freecode(&filter);
	}
	if (status)
		return cannot_open(tap, status, pcap_geterr(tap->pcap), err);
	/* The sniffer has no descriptor that this call could use. It is polled before each read. */
	if (tap->is_sniffer)
		return 0;
	return pcap_setnonblock(tap->pcap, true, why) ? cannot_open(tap, PCAP_ERROR, why, err) : 0;
}

static int open_named(const char *name, bool promiscuous, struct rs_tap *tap, struct rs_error *err)
{
	char why[PCAP_ERRBUF_SIZE];
	int ret;

	rs_copy_printable(tap->name, sizeof(tap->name), name);
	tap->pcap = pcap_create(name, why);
	if (!tap->pcap)
		return cannot_open(tap, PCAP_ERROR, why, err);
	ret = activate(tap, promiscuous, err);
	if (ret)
		pcap_close(tap->pcap);
	return ret;
}

int rs_tap_open(const struct rs_source_port *port, const char *device, struct rs_tap *tap,
		const struct rs_notifier *notifier, struct rs_error *err)
{
	struct rs_netdevs below = rs_physical_netdevs(port);
	const char *netdev = port->netdev && port->netdev[0] ? port->netdev : below.names[0];
	char sniffer[RS_NAME_SIZE + 16];

	snprintf(sniffer, sizeof(sniffer), "%s:%u", port->device, port->port);
	tap->is_sniffer = has_sniffer(device[0] ? device : sniffer);
	/* A mirror's frames are addressed to others. The port's own netdev is left as it is. */
	if (device[0])
		return open_named(device, strcmp(device, netdev) != 0, tap, err);
	/* libpcap lists every RDMA device, but few drivers can sniff. */
	if (tap->is_sniffer && open_named(sniffer, false, tap, err) == 0)
		return 0;
	/* Soft-RoCE's packets all pass through the netdev. */
	if (!rs_is_soft_roce(port->device))
		rs_notify(
			notifier,
			"the RDMA sniffer is not used, and a netdev shows no "
			"offloaded RoCE: %s; %s",
			tap->is_sniffer ? err->cause : "libpcap does not list the device",
			tap->is_sniffer
				? "it needs CAP_NET_RAW, and a driver that can sniff, such as mlx5"
				: "use a libpcap that was built with libibverbs");
	tap->is_sniffer = false;
	if (!netdev[0])
		return rs_fail(err, ENODEV, "name one with --capture=DEVICE",
			       "%s/%u has no netdev here to capture on", port->device, port->port);
	return open_named(netdev, false, tap, err);
}
