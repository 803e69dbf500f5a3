/* The lines of the three CSV files that grow during a run. */
#pragma once

#include <stdio.h>

#include "record/recorder.h"

#define RS_READINGS_HEADER "time_s,host,counter,value,source\n"
#define RS_EVENTS_HEADER "time_s,utc,host,event,detail\n"

/* Which of its fixed columns a series has. */
struct rs_series_layout {
	bool simulated, reverse, stall, receiver_stall, rtt;
};

void rs_write_series_header(FILE *out, struct rs_series_layout layout, const struct rs_cell *cells,
			    size_t count);
void rs_write_series_row(FILE *out, struct rs_series_layout layout,
			 const struct rs_recorded_row *row);
void rs_write_reading(FILE *out, enum rs_host host, const struct rs_sample *sample,
		      const struct rs_reading *reading);
void rs_write_event(FILE *out, const struct rs_event *event, int64_t origin_utc_ns);
