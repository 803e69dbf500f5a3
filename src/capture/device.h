/* Chooses and opens what a live capture listens on. */
#pragma once

#include <pcap/pcap.h>

#include "sources/source.h"

struct rs_tap {
	pcap_t *pcap;
	char name[RS_NAME_SIZE];
	bool is_sniffer; /* libpcap's RDMA sniffer, and not a packet socket. */
};

/* @device is "" for the port's RDMA sniffer, or else its netdev, after a notice that says why. */
int rs_tap_open(const struct rs_source_port *port, const char *device, struct rs_tap *tap,
		const struct rs_notifier *notifier, struct rs_error *err);
