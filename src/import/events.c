#include "import/events.h"

#include <math.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "import/table_file.h"

/* Format 1 has them in this order, and later ones only add. */
enum column { TIME, UTC, HOST, KIND, DETAIL };

struct reader {
	struct rs_window window;
	struct rs_queue *events;
	struct rs_outages *outages;
	struct rs_logged_event event;
	size_t column;
};

static void on_field(void *field, size_t length, void *context)
{
	struct reader *reader = context;
	struct rs_logged_event *event = &reader->event;
	const char *text = length ? field : "";
	size_t column = reader->column++;

	if (column == TIME)
		event->time_s = strtod(text, NULL);
	else if (column == HOST)
		event->host = strcmp(text, rs_host_name(RS_REMOTE)) == 0 ? RS_REMOTE : RS_LOCAL;
	else if (column == KIND)
		rs_copy_printable(event->kind, sizeof(event->kind), text);
	else if (column == DETAIL)
		rs_copy_printable(event->detail, sizeof(event->detail), text);
}

/* Those of single counters are too many, and their rows are flagged. */
static bool is_for_report(const struct rs_logged_event *event)
{
	return rs_is_qos_change(event) || strncmp(event->kind, "port-", strlen("port-")) == 0 ||
	       strcmp(event->kind, RS_NIC_EVENT) == 0 || strcmp(event->kind, RS_CLOCK_EVENT) == 0 ||
	       strcmp(event->kind, RS_SIZE_EVENT) == 0 ||
	       strcmp(event->kind, RS_OUTAGE_EVENT) == 0 ||
	       strcmp(event->kind, RS_RESUMED_EVENT) == 0;
}

static void count_outage(struct rs_outages *outages, const struct rs_logged_event *event)
{
	bool open = !isnan(outages->last_start_s);

	if (strcmp(event->kind, RS_OUTAGE_EVENT) == 0 && !open) {
		outages->count++;
		outages->last_start_s = event->time_s;
	} else if (strcmp(event->kind, RS_RESUMED_EVENT) == 0 && open) {
		outages->seconds += event->time_s - outages->last_start_s;
		outages->last_start_s = NAN;
	} else if (strcmp(event->kind, RS_RESUMED_EVENT) == 0 && !outages->count) {
		outages->count++;
		outages->first_end_s = event->time_s;
	}
}

static void on_line_end(int terminator, void *context)
{
	struct reader *reader = context;
	const struct rs_logged_event *event = &reader->event;

	(void)terminator;
	if (reader->column > DETAIL && isfinite(event->time_s) &&
	    event->time_s > reader->window.from_s && event->time_s <= reader->window.to_s &&
	    is_for_report(event)) {
		count_outage(reader->outages, event);
		if (reader->events->count < RS_MAX_EVENTS_READ)
			rs_queue_push(reader->events, event);
	}
	reader->column = 0;
}

int rs_read_events(const char *path, struct rs_window window, struct rs_queue *events,
		   struct rs_outages *outages, struct rs_error *err)
{
	struct reader reader = { .window = window, .events = events, .outages = outages };

	*outages = (struct rs_outages){ .first_end_s = NAN, .last_start_s = NAN };
	return rs_exists(path) ? rs_read_table(path, on_field, on_line_end, &reader, err) : 0;
}
