/* Plays a capture's packets into a recording, as a run's threads would have reported them. */
#pragma once

#include "packet_stats.h"
#include "record/run_writer.h"

struct rs_replay_plan {
	struct rs_payload_direction direction;
	struct rs_visibility sight;
	int64_t interval_ns, grain_ns;
	bool coarse_stamps; /* Their rounding could make a dip of a short last row. */
	int64_t end_ns; /* Of the last row. Like all times here, it counts from the series' start.
			 */
};

struct rs_replay {
	const struct rs_replay_plan *plan;
	struct rs_run_writer *writer;
	int64_t row_end_ns; /* Of the row being filled. */
	uint64_t totals[RS_COUNTS];

	int64_t burst_start_ns, payload_ns;
	struct rs_progress seen;      /* Up to the last packet. */
	struct rs_progress completed; /* Up to the last burst. */
	uint64_t completed_burst_bytes;
	int64_t completed_row_end_ns;
};

/* Borrows @plan and @writer. */
int rs_replay_start(struct rs_replay *replay, const struct rs_replay_plan *plan,
		    struct rs_run_writer *writer, struct rs_error *err);
/* Times must not decrease. A packet more than a row outside the series is left out. */
int rs_replay_add(struct rs_replay *replay, const struct rs_packet *packet, int64_t time_ns,
		  struct rs_error *err);
/* After this the recording is ready to be closed at @end_ns, which is the plan's or just before. */
int rs_replay_finish(struct rs_replay *replay, int64_t *end_ns, struct rs_error *err);
