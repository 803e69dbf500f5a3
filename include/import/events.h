/* Reads a run's events.csv back, for the report and the dashboard. */
#pragma once

#include <string.h>

#include "base/queue.h"
#include "record/format.h"
#include "record/input.h"
#include "sources/sample.h"

enum { RS_MAX_EVENTS_READ = 1000 };

struct rs_logged_event {
	double time_s;
	enum rs_host host;
	char kind[32], detail[256]; /* Printable. */
};

/* Of all the events in the window, however many there are. */
struct rs_outages {
	size_t count;
	double seconds; /* Of those that both began and ended in the window. */
	/* The end of one that began before the window, and the start of one that outlasts it. */
	double first_end_s, last_start_s; /* NAN if there is none. */
};

static inline bool rs_is_qos_change(const struct rs_logged_event *event)
{
	return strcmp(event->kind, RS_QOS_EVENT) == 0;
}

/*
 * Adds the first changes of QoS and of a port's state in @window to @events, a queue of the above.
 * A file that is absent gives none, and lines that are damaged are skipped.
 */
int rs_read_events(const char *path, struct rs_window window, struct rs_queue *events,
		   struct rs_outages *outages, struct rs_error *err);
