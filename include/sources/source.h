/* A place to read counters from. Each is one file, and one row in source_table.c. */
#pragma once

#include "base/files.h"
#include "sources/sample.h"

struct rs_name_table;

struct rs_source_port {
	const char *sysfs; /* Stands in for /sys; NULL for the kernel's own, netlink included. */
	const char *device;
	unsigned port;
	const char *netdev; /* Of the GID in use, which may be a VLAN or a bond; NULL for the port's
			       own. */
};

/* For a thread that may outlive its caller. Never move one: @port points into it. */
struct rs_source_port_copy {
	struct rs_source_port port;
	struct rs_path sysfs, device, netdev;
};

void rs_source_port_copy(struct rs_source_port_copy *copy, const struct rs_source_port *port);

/* What a notice says about a source that gives nothing. */
struct rs_missing {
	const char *counters; /* "CNPs, ECN marks and loss" */
	bool important;	      /* Reported whenever it is absent, and not only when it is stuck. */
	bool hidden; /* By a network namespace or a VF. Reported even if the source can be read. */
};

struct rs_source_ops {
	const char *source; /* In readings.csv and run.json. */
	const char *method; /* "netlink", "sysfs" */
	bool holds_rtnl;    /* A read blocks every change to the host's network. */

	/* These describe the source, so a fallback method leaves them out. */
	const struct rs_name_table *names; /* Sources whose columns interleave share one. */
	bool needs_netdev;		   /* Not tried on a port without one. */
	bool needs_real_sysfs; /* A --sysfs tree may be another host's, and its "eth0" not ours. */
	bool only_if_useful;   /* Dropped unless it adds a column, or a better counter for one. */
	struct rs_missing missing;
	/*
	 * Optional: adjusts @missing for @port. @working lists a sample of each source that works.
	 */
	void (*explain_missing)(const struct rs_source_port *port, const struct rs_sample *working,
				struct rs_missing *missing);

	/*
	 * Negative if the port has no such counters. Sets the shortest time in which the values can
	 * change. Borrows @port until the close.
	 */
	int (*open)(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
		    struct rs_error *err);
	/* Adds raw totals to @sample. */
	int (*read)(void *state, struct rs_sample *sample, struct rs_error *err);
	void (*close)(void *state);
};

/* Each row has a source, its fallback method if it has one, and NULL. */
extern const struct rs_source_ops *const rs_sources[][3];
extern const size_t rs_source_count;
