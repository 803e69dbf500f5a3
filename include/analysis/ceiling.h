/* The most payload that a flow could carry, by each thing that can cap it. */
#pragma once

#include "analysis/conditions.h"

enum rs_cap { RS_CAP_LINK, RS_CAP_PACER, RS_CAP_LIMIT, RS_CAP_PCIE, RS_CAP_WINDOW, RS_CAP_COUNT };

struct rs_ceiling {
	double gbps[RS_CAP_COUNT]; /* NAN where unknown, or unset. */
	double expected_gbps;	   /* The expected rate: the link's ceiling or the pacer's. */
	enum rs_cap binding; /* The ceiling that limits the baseline; RS_CAP_COUNT for none. */
};

/* "link", "pacer", "rate-limit", "pcie", "window" */
const char *rs_cap_name(enum rs_cap cap);

/* Payload over wire bytes. Without a size or an MTU, that of large messages at MTU 4096. */
double rs_payload_share(const struct rs_conditions *conditions);

/* Uneven timestamps and cached counters can put a full link a little over its rate. */
#define RS_MAX_OVER_LINK 1.1

/* Whether a rate is too far above a link's for that figure to be true. False if it is 0. */
static inline bool rs_exceeds_link(double gbps, double link_gbps)
{
	return link_gbps > 0 && gbps > RS_MAX_OVER_LINK * link_gbps;
}

/* @rtt_us is the usual round trip, or NAN. */
struct rs_ceiling rs_ceiling_of(const struct rs_conditions *conditions, double baseline_gbps,
				double rtt_us);
