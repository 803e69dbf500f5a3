/* One value from a counter log or a table, and the sink that takes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Sorting such rows would mix two hours. */
#define RS_SUMMER_TIME_ENDS "goes back by up to an hour, as when summer time ends"
#define RS_SUMMER_TIME_REMEDY "export the times in UTC, and keep one run to a file"

enum rs_log_clock {
	RS_LOG_NO_CLOCK, /* The log has no times: `ns` numbers its samples from 0. */
	RS_LOG_RELATIVE, /* From any origin, such as the first sample or midnight. */
	RS_LOG_LOCAL,	 /* A date in an unknown zone, counted from 1970 as if that were UTC. */
	RS_LOG_UTC,	 /* Since 1970. */
};

struct rs_log_time {
	enum rs_log_clock clock; /* The same throughout a file. */
	int64_t ns;
	int64_t resolution_ns; /* Of its last digit: a second for `date`. 0 if it is exact. */
};

enum rs_log_kind {
	RS_LOG_TOTAL,  /* A running total. */
	RS_LOG_RATE,   /* Per second, since the counter's previous reading. Yield zeros too. */
	RS_LOG_AMOUNT, /* The rise since the counter's previous reading. */
	RS_LOG_LEVEL,  /* A gauge, such as a queue's depth. */
};

/* The sink copies the texts. One counter's readings come oldest first; counters in any order. */
struct rs_log_reading {
	struct rs_log_time time;
	const char *host, *device; /* Together they name the series. Either may be NULL. */
	const char *counter;	   /* As the log spells it, without labels. */
	const char *source; /* RS_SOURCE_ETHTOOL or the like; NULL if the log does not say. */
	enum rs_log_kind kind;
	double value;	 /* In the counter's own unit; NAN if it was not measured. */
	uint64_t exact;	 /* The same if it is whole, as a double drops digits. May be left 0. */
	double rounding; /* The size of its last digit: 2^40 for "101 TiB". 0 if it is exact. */
};

struct rs_log_sink {
	/* A failure ends the reading: return it as it is. */
	int (*add)(void *context, const struct rs_log_reading *reading, struct rs_error *err);
	void *context;
	/* Take a table's columns under their own names, and look for no rate among them. */
	bool every_column;
};
