/* What a traffic thread reports to the recorder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the load had achieved at one poll. Times count from the start of the run. */
struct rs_progress {
	int64_t polled_ns;
	int64_t completed_ns; /* Of the latest completion. */
	uint64_t bytes;	      /* All that had completed by then. */
	int64_t gap_ns;	      /* The longest between polls since the last report. */
	int64_t rtt_ns;	      /* Of a probe that came back at this poll; 0 if none did. */
	bool after_drop;      /* Reports before this one were dropped, as the queue was full. */
	uint8_t stream;	      /* Index of the recorder's stream. */
};
