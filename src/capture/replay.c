/*
 * A burst of packets stands for one completion, so its bytes belong to the time since the burst
 * before. Otherwise a steady flow of bursts would alias with the rows, and show false dips.
 */
#include "replay.h"

#include <sys/param.h>

#include "interarrival.h"

/* A gap of this part of the usual time between bursts ends a burst. */
enum { BURST_GAP_DIVISOR = 4 };
/* A burst reaches back over this many rows at most, which bounds those that wait in memory. */
enum { MAX_ROWS_PER_BURST = 1000 };

static int add_sample(struct rs_replay *replay, int64_t time_ns, struct rs_error *err)
{
	struct rs_sample *sample = rs_capture_sample(replay->totals, replay->plan->sight, time_ns);

	if (!sample)
		return rs_out_of_memory(err);
	rs_recorder_add_sample(rs_run_writer_recorder(replay->writer), RS_LOCAL, sample);
	rs_sample_destroy(sample);
	return 0;
}

static void report_completed(const struct rs_replay *replay)
{
	rs_recorder_add_progress(rs_run_writer_recorder(replay->writer), &replay->completed);
}

/* The recorder needs only the two completions on either side of a row's end. */
static void end_burst(struct rs_replay *replay)
{
	int64_t interval_ns = replay->plan->interval_ns, time_ns = replay->seen.completed_ns;
	bool in_new_row = time_ns > replay->completed_row_end_ns;

	if (in_new_row)
		report_completed(replay);
	replay->completed_burst_bytes = replay->seen.bytes - replay->completed.bytes;
	replay->completed = replay->seen;
	if (in_new_row) {
		report_completed(replay);
		replay->completed_row_end_ns =
			(time_ns + interval_ns - 1) / interval_ns * interval_ns;
	}
}

static void advance_to(struct rs_replay *replay, int64_t time_ns)
{
	replay->seen.polled_ns = replay->seen.completed_ns = time_ns;
}

static int end_row(struct rs_replay *replay, struct rs_error *err)
{
	const struct rs_replay_plan *plan = replay->plan;
	int64_t earliest_ns = replay->row_end_ns - MAX_ROWS_PER_BURST * plan->interval_ns;

	if (replay->seen.completed_ns < earliest_ns) {
		end_burst(replay);
		advance_to(replay, earliest_ns);
		end_burst(replay);
	}
	if (add_sample(replay, replay->row_end_ns, err))
		return -err->code;
	replay->row_end_ns += plan->interval_ns;
	return rs_run_writer_advance(replay->writer, plan->end_ns, err);
}

static int end_rows_before(struct rs_replay *replay, int64_t time_ns, struct rs_error *err)
{
	while (replay->row_end_ns < time_ns && replay->row_end_ns < replay->plan->end_ns)
		if (end_row(replay, err))
			return -err->code;
	return 0;
}

static void add_payload(struct rs_replay *replay, uint32_t bytes, int64_t time_ns)
{
	const struct rs_replay_plan *plan = replay->plan;
	int64_t grain_ns = plan->grain_ns < plan->interval_ns ? plan->grain_ns : plan->interval_ns;

	if (time_ns - replay->seen.completed_ns >= grain_ns / BURST_GAP_DIVISOR ||
	    time_ns - replay->burst_start_ns >= plan->interval_ns) {
		end_burst(replay);
		replay->burst_start_ns = time_ns;
	}
	/* Idle time stays empty: the burst after it gets only the usual gap. */
	if (time_ns - replay->payload_ns > RS_IDLE_GAP_NS) {
		advance_to(replay, MAX(replay->seen.completed_ns, time_ns - grain_ns));
		end_burst(replay);
	}
	replay->payload_ns = time_ns;
	advance_to(replay, time_ns);
	replay->seen.bytes += bytes;
}

int rs_replay_start(struct rs_replay *replay, const struct rs_replay_plan *plan,
		    struct rs_run_writer *writer, struct rs_error *err)
{
	*replay = (struct rs_replay){ .plan = plan,
				      .writer = writer,
				      .row_end_ns = plan->interval_ns };
	return add_sample(replay, 0, err) ? -err->code
					  : rs_run_writer_start(writer, plan->interval_ns, err);
}

int rs_replay_add(struct rs_replay *replay, const struct rs_packet *packet, int64_t time_ns,
		  struct rs_error *err)
{
	const struct rs_replay_plan *plan = replay->plan;

	if (time_ns < -plan->interval_ns || time_ns > plan->end_ns + plan->interval_ns)
		return 0;
	if (end_rows_before(replay, time_ns, err))
		return -err->code;
	rs_count_packet(replay->totals, packet);
	if (packet->payload_bytes && time_ns >= 0 && time_ns < plan->end_ns + RS_US &&
	    rs_goes(&plan->direction, &packet->key))
		add_payload(replay, packet->payload_bytes,
			    time_ns < plan->end_ns ? time_ns : plan->end_ns);
	return 0;
}

/*
 * A capture may stop inside a burst, or inside a time stamp's microsecond. What it has of that
 * burst then gets only its share of the time, or the series would end in a dip.
 */
static int64_t last_burst_end_ns(const struct rs_replay *replay)
{
	const struct rs_replay_plan *plan = replay->plan;
	uint64_t bytes = replay->seen.bytes - replay->completed.bytes;
	int64_t from_ns = replay->completed.completed_ns, length_ns = plan->end_ns - from_ns;

	if (length_ns > plan->interval_ns)
		return plan->end_ns;
	if (bytes < replay->completed_burst_bytes)
		length_ns = (int64_t)((double)length_ns * (double)bytes /
				      (double)replay->completed_burst_bytes);
	if (plan->coarse_stamps)
		length_ns -= RS_US;
	return (from_ns + MAX(length_ns, RS_US - 1)) / RS_US * RS_US;
}

int rs_replay_finish(struct rs_replay *replay, int64_t *end_ns, struct rs_error *err)
{
	*end_ns = last_burst_end_ns(replay);
	advance_to(replay, MIN(replay->seen.completed_ns, *end_ns));
	end_burst(replay);
	report_completed(replay);
	if (end_rows_before(replay, replay->plan->end_ns, err))
		return -err->code;
	return add_sample(replay, replay->plan->end_ns, err);
}
