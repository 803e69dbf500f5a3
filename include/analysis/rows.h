/* A series as the analysis sees it: rows that can be visited again and again, never held. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { RS_MAX_COUNTERS = 256 };

/* NAN stands for "not measured" everywhere: missing is not zero. */
struct rs_row {
	double start_s, end_s;
	double gbps;
	double stall_us;
	const double *rises; /* One for each counter, since its last reading. */
	double rtt_us;
	double reverse_gbps;
	double receiver_stall_us; /* As stall_us, for the threads that receive the requests. */
};

typedef void rs_row_visitor(void *context, const struct rs_row *row);

struct rs_rows {
	size_t counter_count;
	const char *const *counter_names; /* "local_cnp_handled" */
	void *state;
	/* One pass, in time order. Without @with_rises, a row's rises need not be filled in. */
	int (*scan)(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		    struct rs_error *err);
};
