#include "row_bytes.h"

#include <sys/param.h>

/* Bytes that are spread evenly over a stretch of time. */
struct completion {
	int64_t from_ns, to_ns;
	uint64_t bytes_before, bytes_after;
	bool smoothed;
};

struct gap {
	int64_t from_ns, to_ns;
};

void rs_throughput_init(struct rs_throughput *throughput)
{
	*throughput = (struct rs_throughput){
		.completions = RS_QUEUE_OF(struct completion),
		.gaps = RS_QUEUE_OF(struct gap),
	};
}

void rs_throughput_release(struct rs_throughput *throughput)
{
	rs_queue_free(&throughput->completions);
	rs_queue_free(&throughput->gaps);
}

bool rs_throughput_add(struct rs_throughput *throughput, const struct rs_progress *progress)
{
	struct gap gap = { progress->polled_ns - progress->gap_ns, progress->polled_ns };
	struct completion completion = {
		.from_ns = throughput->latest.completed_ns,
		.to_ns = progress->completed_ns,
		.bytes_before = throughput->latest.bytes,
		.bytes_after = progress->bytes,
		.smoothed = progress->after_drop,
	};

	/* After a drop this stands for many completions, and the limit is for one. */
	if (!progress->after_drop && completion.to_ns - completion.from_ns > RS_MAX_WAIT_NS)
		completion.from_ns = completion.to_ns - RS_MAX_WAIT_NS;
	completion.from_ns = MAX(completion.from_ns, rs_throughput_final_ns(throughput));
	throughput->latest = *progress;
	if (completion.bytes_after > completion.bytes_before) {
		throughput->unseen_ns = progress->gap_ns;
		if (!rs_queue_push(&throughput->completions, &completion))
			return false;
	}
	return !progress->gap_ns || rs_queue_push(&throughput->gaps, &gap);
}

int64_t rs_throughput_final_ns(const struct rs_throughput *throughput)
{
	return MAX(throughput->latest.polled_ns - RS_MAX_WAIT_NS, throughput->latest.completed_ns);
}

/* Rows are differences of this running total, so rounding never loses or invents a byte. */
static uint64_t bytes_until(struct rs_throughput *throughput, struct rs_recorded_row *row)
{
	uint64_t bytes = throughput->bytes_written;
	const struct completion *next;

	while ((next = rs_queue_at(&throughput->completions, 0)) &&
	       (next->from_ns < row->end_ns || next->to_ns <= row->end_ns)) {
		if (next->smoothed)
			row->flags |= RS_FLAG_SMOOTHED;
		if (next->to_ns > row->end_ns) {
			double share = (double)(row->end_ns - next->from_ns) /
				       (double)(next->to_ns - next->from_ns);

			return next->bytes_before +
			       (uint64_t)(share * (double)(next->bytes_after - next->bytes_before));
		}
		bytes = next->bytes_after;
		rs_queue_pop(&throughput->completions);
	}
	return bytes;
}

static int64_t longest_gap_ns(struct rs_throughput *throughput, const struct rs_recorded_row *row)
{
	const struct gap *gap;
	int64_t longest_ns = 0;

	while ((gap = rs_queue_at(&throughput->gaps, 0)) && gap->from_ns < row->end_ns) {
		longest_ns = MAX(longest_ns, gap->to_ns - gap->from_ns);
		if (gap->to_ns > row->end_ns)
			break;
		rs_queue_pop(&throughput->gaps);
	}
	return longest_ns;
}

void rs_throughput_fill(struct rs_throughput *throughput, struct rs_recorded_row *row)
{
	uint64_t bytes = bytes_until(throughput, row);

	row->bytes = bytes - throughput->bytes_written;
	throughput->bytes_written = bytes;
	row->stall_ns = longest_gap_ns(throughput, row);
}
