/* The mapping from vendors' counter names to ours, and the arithmetic of raw counters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rs_counter_name {
	const char *vendor;
	const char *ours; /* NULL: kept in readings.csv only. */
	/* Where a NIC has several for one of ours, those of the lowest rank are added up. */
	unsigned rank;
	unsigned unit;	    /* Our units in one of the vendor's; 0 counts as 1. */
	unsigned stop_bits; /* It stops at all-ones of this width instead of wrapping; 0 if not. */
	bool wide;	    /* Known to have 64 bits: a decrease is never a wrap. */
	bool gauge;	    /* A level, not a total. */
	bool copied; /* Its source is a copy that the driver refreshes about once a second. */
	/* A second column, which it adds to if the flow has @priority. Otherwise NULL. */
	const char *of_flow;
	int priority;
};

/* Never NULL: a counter that the table lacks gets a row with no name of ours. */
const struct rs_counter_name *rs_counter_lookup(const char *source, const char *vendor);

/* Whether a vendor's counter has this name of ours, such as "cnp_sent". */
bool rs_is_our_counter(const char *ours);

/* Where @name's column stands among a host's columns. */
unsigned rs_counter_order(const struct rs_counter_name *name);

enum rs_step {
	RS_STEP_RISE,
	RS_STEP_RESET,	   /* What was counted between the last reading and the reset is lost. */
	RS_STEP_SATURATED, /* It has stopped counting. */
};

/* Sets @rise, in our unit, for RS_STEP_RISE; for RS_STEP_RESET, to what has come since, or 0. */
enum rs_step rs_counter_step(const struct rs_counter_name *name, uint64_t before, uint64_t now,
			     int64_t elapsed_ns, uint64_t *rise);
