/* The load at both ends of one connection, as the client's main thread sees and controls it. */
#pragma once

#include "control/messages_load.h"
#include "run/connection.h"

/* The latest report of each stream, over all of a run's connections. Starts as all zeros. */
struct rs_streams {
	size_t count;
	struct rs_stream kinds[RS_MAX_STREAMS];
	struct rs_progress latest[RS_MAX_STREAMS];
};

/* Our threads, then the server's if it has any. */
void rs_streams_init(struct rs_streams *streams, const struct rs_flow *flow);
/* Those of `gbps` as one: their bytes, the earliest of their polls, and their last completion. */
struct rs_progress rs_streams_forward(const struct rs_streams *streams);

/* The last completion of any of them. */
int64_t rs_streams_completed_ns(const struct rs_streams *streams);

struct rs_load_control;

/* Borrows @link and @streams. On failure: NULL, with @err set. */
struct rs_load_control *rs_load_control_create(struct rs_link *link, struct rs_streams *streams,
					       int64_t interval_ns, struct rs_error *err);

/* The run's time 0 is @origin_ns by rs_now_ns(). The other times here count from it. */
int rs_load_control_start(struct rs_load_control *control, int64_t origin_ns, int64_t from_ns,
			  int64_t end_ns, struct rs_error *err);
void rs_load_control_set_end(struct rs_load_control *control, int64_t end_ns);

/* Records both ends' reports, and passes each end's message counts to the other. */
int rs_load_control_poll(struct rs_load_control *control, struct rs_recorder *recorder,
			 struct rs_error *err);

/* The server's first counts are in the sample queue, if it has any. */
bool rs_load_control_has_started(const struct rs_load_control *control);
bool rs_load_control_has_ended(struct rs_load_control *control);
/* Both ends ran to the end, and their counts are final. */
bool rs_load_control_is_complete(const struct rs_load_control *control);

/* As of the last poll. Its times count from this connection's start. */
const struct rs_load_totals *rs_load_control_totals(const struct rs_load_control *control,
						    enum rs_end end);

/* Stops our end at once if it still runs. Fails if its traffic did. */
int rs_load_control_stop(struct rs_load_control *control, const struct rs_notifier *notifier,
			 struct rs_error *err);
/* Accepts NULL. Stop it first. */
void rs_load_control_destroy(struct rs_load_control *control);
