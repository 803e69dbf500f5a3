/* One read of all the counters that a source has. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RS_NAME_SIZE = 64, RS_MAX_SAMPLE_READINGS = 1024 };

enum rs_host { RS_LOCAL, RS_REMOTE };

static inline const char *rs_host_name(enum rs_host host)
{
	return host == RS_LOCAL ? "local" : "remote";
}

/* These two are named for their sysfs folder. RDMA netlink gives the same set as hw_counters. */
#define RS_SOURCE_DRIVER "hw_counters"
#define RS_SOURCE_PORT "counters"
/* The driver's statistics, as `ethtool -S` lists them, without those of single queues. */
#define RS_SOURCE_ETHTOOL "ethtool"
/* The pause, FEC and link-down counts that ethtool netlink has in one form for all drivers. */
#define RS_SOURCE_STANDARD "ethtool_std"
/* class/net/NETDEV/statistics */
#define RS_SOURCE_NETDEV "netdev"
/* The bytes of a log that does not say which counter it read. */
#define RS_SOURCE_LOG "log"
/* Its readings are named packets, cnp, ce, nak, pfc and pause. */
#define RS_SOURCE_CAPTURE "capture"

/* Our own counts on UC and UD. They are read at the edges of rows, and losses come later. */
#define RS_SOURCE_MESSAGES "messages"
#define RS_SOURCE_LOSSES "losses"

struct rs_reading {
	char name[RS_NAME_SIZE]; /* The vendor's. */
	uint64_t raw;		 /* Cumulative, in the vendor's unit. */
	bool valid;		 /* False if the counter is there but could not be read. */
};

struct rs_sample {
	char source[RS_NAME_SIZE];
	int64_t time_ns;
	size_t count, room;
	struct rs_reading *readings;
	struct rs_sample *next; /* For whoever queues it. */
};

/* NULL when memory runs out. */
struct rs_sample *rs_sample_create(const char *source);
/* Makes @name printable. False when memory runs out, or past RS_MAX_SAMPLE_READINGS. */
bool rs_sample_add(struct rs_sample *sample, const char *name, uint64_t raw, bool valid);
/* The first of @source, among @sample and those that follow it; or NULL. */
const struct rs_sample *rs_sample_find(const struct rs_sample *sample, const char *source);
/* Frees those that follow it too. Accepts NULL. */
void rs_sample_destroy(struct rs_sample *sample);
