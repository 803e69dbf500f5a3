/* How often a switch's counter really changes, and when it was active. */
#pragma once

#include "analysis/switch.h"

/* Sets @read_s and @update_s. False when memory runs out, as below. */
bool rs_measure_updates(const struct rs_switch_counter *counter,
			struct rs_switch_evidence *evidence);

/* The counter's rate, or its level, over one reading. */
struct rs_switch_span {
	double start_s, end_s, height;
};

/* Fills @spans. With @update_s above 0, a change is taken to have built up over that long. */
bool rs_switch_spans(const struct rs_switch_counter *counter, double update_s,
		     struct rs_queue *spans);
