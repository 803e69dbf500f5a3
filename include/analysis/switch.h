/* A switch's counters on the run's time axis, and what each showed. See docs/switch.md. */
#pragma once

#include <stdint.h>

#include "analysis/causes.h"
#include "base/queue.h"

/* What a counter has counted since its first reading, or a level. */
struct rs_switch_reading {
	double time_s, value;
};

struct rs_switch_counter {
	char column[256]; /* As the file has it, after the switch and the port if it names those. */
	char place[96];	  /* "Ethernet8 queue 3" */
	char role_name[48];
	const struct rs_counter_role *role;
	bool is_level;		  /* A queue's depth. */
	struct rs_queue readings; /* Of struct rs_switch_reading, in order of time. */
};

enum rs_switch_result {
	RS_SWITCH_UNREAD, /* It has no two readings within the run. */
	RS_SWITCH_IDLE,
	RS_SWITCH_NO_FALLS,
	RS_SWITCH_TOO_SLOW,
	RS_SWITCH_UNRELATED,
	RS_SWITCH_SAME_PERIOD, /* It fits periodic falls only when shifted, as any such would. */
	RS_SWITCH_CORRELATED,
};

struct rs_switch_evidence {
	enum rs_switch_result result;
	double total;	  /* Within the run. Of a level, the highest. */
	double read_s;	  /* The median time between readings. */
	double update_s;  /* How often its value can change: @read_s, or more if it is cached. */
	double covered_s; /* The part of the run that its readings cover. */
	size_t falls;	  /* Those tested: within its readings, and not our own stalls. */
	size_t falls_with_rise;
	double p_value;	 /* Corrected for the counters, thresholds and clock offsets tried. */
	double offset_s; /* How far its clock seems to be ahead; 0 if it fits as it is. */
	bool periodic;	 /* Those falls recur evenly, so @p_value assumes an unrelated period. */
	bool over_background;	 /* It also rose between the falls, but less. */
	bool hosts_counted_none; /* Of its cause, so it counted other traffic. */
};

/* The index of the first reading at or after @time_s; the count if there is none. */
size_t rs_switch_reading_at(const struct rs_queue *readings, double time_s);

/* The rise between two times, with readings at the edges divided; of a level, the highest. */
double rs_switch_amount(const struct rs_switch_counter *counter, double from_s, double to_s);

/* Sets @read_s and @update_s, from two readings or more. False when memory runs out. */
bool rs_measure_updates(const struct rs_switch_counter *counter,
			struct rs_switch_evidence *evidence);

/* The counter's rate, or its level, over one reading. */
struct rs_switch_span {
	double start_s, end_s, height;
};

/*
 * Fills @spans. With @update_s above 0, a change is taken to have built up over that long. False
 * when memory runs out.
 */
bool rs_switch_spans(const struct rs_switch_counter *counter, double update_s,
		     struct rs_queue *spans);
