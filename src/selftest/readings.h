/* What each counter did in one run, from its readings.csv. */
#pragma once

#include "base/error.h"
#include "base/queue.h"
#include "sources/counter_names.h"
#include "sources/sample.h"

struct rs_counter_history {
	enum rs_host host;
	char source[RS_NAME_SIZE], vendor[RS_NAME_SIZE];
	const struct rs_counter_name *name;
	uint64_t raw, rise; /* The latter is in our unit. */
	bool broken;	    /* It was reset, or is saturated. */
	bool read_later;    /* Its rise goes up to the start of the next run. */
	size_t changes;	    /* These three are of the time under load. */
	double first_change_s, last_change_s;
};

/* Fills @histories, a queue of the above, from a run whose load ended at @end_s. */
int rs_read_histories(const char *folder, double end_s, struct rs_queue *histories,
		      struct rs_error *err);
/* Adds what they had counted by the start of the run in @folder, if there is one. */
void rs_extend_histories(const char *folder, struct rs_queue *histories);
