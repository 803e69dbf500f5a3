/* Holds a load to a rate, in bursts that cannot fill a switch's queue. It reads no clock. */
#pragma once

#include <sys/param.h>

#include "traffic/endpoint.h"

/*
 * Interrupts can take some percent of a core, tens of microseconds at a time. That much is made up,
 * at a little over the rate. A longer gap is a stall, and leaves one burst of credit.
 */
#define RS_PACER_STALL_NS 150e3
#define RS_PACER_PEAK 1.1

/* Credits are in time at the rate. */
struct rs_pacer {
	double batch_ns; /* 0 for no pacing. */
	double burst_credit_ns;
	double credit_ns, peak_credit_ns;
	int64_t now_ns;
};

enum { RS_MAX_PACED_BYTES = 65536 };

/* A message leaves at line rate, so a paced one must be small. The largest size for @rate_bps. */
int64_t rs_paced_size_limit_bytes(int64_t rate_bps);

/* The most payload that leaves back to back after a stall. @link_gbps is 0 if unknown. */
double rs_pacer_burst_bytes(const struct rs_flow *flow, double link_gbps);

struct rs_pacer rs_pacer_for(int64_t rate_bps, double batch_bytes, double burst_bytes);

static inline void rs_pacer_advance(struct rs_pacer *pacer, int64_t now_ns)
{
	double gap_ns = (double)(now_ns - pacer->now_ns), max_ns = pacer->burst_credit_ns;

	if (pacer->batch_ns == 0)
		return;
	pacer->now_ns = now_ns;
	pacer->peak_credit_ns = MIN(pacer->peak_credit_ns + RS_PACER_PEAK * gap_ns, max_ns);
	pacer->credit_ns = MIN(pacer->credit_ns + gap_ns,
			       gap_ns > RS_PACER_STALL_NS ? max_ns : max_ns + RS_PACER_STALL_NS);
}

/* True if a batch may go now, and then it is paid for. */
static inline bool rs_pacer_take(struct rs_pacer *pacer)
{
	if (pacer->credit_ns < 0 || pacer->peak_credit_ns < 0)
		return false;
	pacer->credit_ns -= pacer->batch_ns;
	pacer->peak_credit_ns -= pacer->batch_ns;
	return true;
}
