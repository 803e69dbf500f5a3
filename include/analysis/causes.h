/* The causes that a report can name, and the counters that speak for each. */
#ifndef RS_ANALYSIS_CAUSES_H
#define RS_ANALYSIS_CAUSES_H

#include <stdbool.h>

/* Where several fit one dip, the earlier wins. */
enum rs_cause {
	RS_CAUSE_LINK_ERRORS,
	RS_CAUSE_RECEIVER_NOT_READY,
	RS_CAUSE_PACKET_LOSS,
	RS_CAUSE_PFC_BACKPRESSURE,
	RS_CAUSE_CLOCK_MISMATCH,
	RS_CAUSE_ECN_CONGESTION,
	RS_CAUSE_HOST_STALL,
	RS_CAUSE_RATE_LIMIT,
	RS_CAUSE_HOST_LIMIT,
	RS_CAUSE_UNEXPLAINED,
	RS_CAUSE_HEALTHY,
	RS_CAUSE_COUNT
};

/* "ecn-congestion" */
const char *rs_cause_name(enum rs_cause cause);

/* For a column such as "remote_cnp_sent". RS_CAUSE_UNEXPLAINED if it speaks for none. */
enum rs_cause rs_cause_of_counter(const char *column);

static inline bool rs_is_witness(const char *column)
{
	return rs_cause_of_counter(column) != RS_CAUSE_UNEXPLAINED;
}

/* The most of the link's time that one count of a witness may cost. */
double rs_most_cost_s(const char *column);
bool rs_counts_paused_time(const char *column);

/* "cnp_sent" for "remote_cnp_sent". NULL if the column belongs to neither host. */
const char *rs_counter_of_column(const char *column);

/*
 * Several columns count the same CNPs, so a single figure takes one of them: the lowest rank
 * above 0, which is the nearest to the sender's rate limiter. 0 for any other column.
 */
unsigned rs_cnp_rank(const char *column);

#endif
