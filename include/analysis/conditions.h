/* What is known of a series besides its rows. Any figure is 0 where it is unknown, or unset. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/queue.h"

enum { RS_MAX_LIMIT_CHANGES = 64, RS_MAX_LINK_DROPS = 256 };

struct rs_conditions {
	bool passive;	/* The traffic is another program's, which may be idle at any time. */
	bool reads;	/* The remote host sends the data: a READ, or a reversed WRITE or SEND. */
	bool lossy;	/* UC or UD: what is lost is not sent again. */
	bool failed;	/* The run ended with an error. */
	bool own_load;	/* We made the traffic, so it is certain which host sends. */
	bool both_ways; /* Each host is also the other end of a second flow. */
	bool from_capture;	/* The counters are of the packets in a capture file. */
	bool from_log;		/* Bytes and counters were read in one pass, by another tool. */
	bool runs_dcqcn;	/* The sender is known to react to CNPs, and not to delay. */
	bool probe_shares_path; /* The probe is known to meet the load's queues. */
	bool port_is_shared;	/* With traffic that the RDMA device's counters leave out. */
	bool limit_was_read;	/* So a limit_gbps of 0 means that there is none. */

	double size_bytes, mtu_bytes;
	double extra_header_bytes;  /* Per packet, for IPv6 and a VLAN tag. Less on InfiniBand. */
	double extra_message_bytes; /* In each message, against an RC WRITE. */
	double window_bytes;	    /* All that may be in flight. */
	double posted_bytes;	    /* What keeps the link busy while we do not poll. */
	/* The same for our receiver: its posted receives. INFINITY if it polls, but needs none. */
	double posted_receive_bytes;

	double link_gbps;   /* Of the slower port: of a bond, the members that our QPs can use. */
	double member_gbps; /* The same for one QP. */
	double sending_members; /* How many of a bond's the sender uses. Each has limit_gbps. */
	double limit_gbps;	/* On the wire, of the sender's traffic class. */
	double pcie_gbps;	/* Of the slowest link of either host, less its line code. */
	double pace_gbps;	/* Of payload, by our own pacer. */

	char pcie_bridge[32]; /* The address of the bridge with that link; empty for a NIC's own. */
	bool bridge_is_remote;
	bool pcie_was_read; /* On both hosts. */

	double limit_changes_s[RS_MAX_LIMIT_CHANGES];
	size_t limit_change_count;
	double link_drops_s[RS_MAX_LINK_DROPS]; /* When either port was seen to be down. */
	size_t link_drop_count;

	struct rs_queue switch_counters; /* Of struct rs_switch_counter; from --with. */
};
