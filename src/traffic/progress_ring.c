#include "traffic/progress_ring.h"

#include <sys/mman.h>

/* The poll before an edge, the one after, and the first completion. */
enum { REPORTS_PER_EDGE = 3 };

bool rs_progress_ring_init(struct rs_progress_ring *progress_ring, int64_t interval_ns,
			   int64_t backlog_ns)
{
	int64_t edges = backlog_ns / interval_ns + backlog_ns / RS_PROGRESS_RING_GRAIN_NS + 1;
	int64_t reports = edges * REPORTS_PER_EDGE + backlog_ns / rs_probe_spacing_ns(interval_ns);
	void *ring;

	*progress_ring = (struct rs_progress_ring){ .interval_ns = interval_ns, .room = 1 };
	while (progress_ring->room < (size_t)reports)
		progress_ring->room *= 2;
	/* Populated now, so that the hot loop takes no page fault. */
	ring = mmap(NULL, progress_ring->room * sizeof(*progress_ring->ring),
		    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	progress_ring->ring = ring == MAP_FAILED ? NULL : ring;
	return progress_ring->ring != NULL;
}

void rs_progress_ring_release(struct rs_progress_ring *progress_ring)
{
	if (progress_ring->ring)
		munmap(progress_ring->ring, progress_ring->room * sizeof(*progress_ring->ring));
	progress_ring->ring = NULL;
}

/* Bytes are a running total, so a report dropped for want of room loses detail, never bytes. */
static void push(struct rs_progress_ring *progress_ring)
{
	size_t written = atomic_load_explicit(&progress_ring->written, memory_order_relaxed);

	if (written - atomic_load_explicit(&progress_ring->read, memory_order_acquire) ==
	    progress_ring->room) {
		progress_ring->now.after_drop = true;
		return;
	}
	progress_ring->ring[written & (progress_ring->room - 1)] = progress_ring->now;
	atomic_store_explicit(&progress_ring->written, written + 1, memory_order_release);
	progress_ring->now.gap_ns = 0;
	progress_ring->now.after_drop = false;
}

static int64_t round_up(int64_t time_ns, int64_t step_ns)
{
	return (time_ns + step_ns - 1) / step_ns * step_ns;
}

void rs_progress_ring_report(struct rs_progress_ring *progress_ring, int64_t now_ns, uint64_t bytes)
{
	if (now_ns > progress_ring->edge_ns) {
		int64_t row_ns = round_up(now_ns, progress_ring->interval_ns);
		int64_t grain_ns = round_up(now_ns, RS_PROGRESS_RING_GRAIN_NS);

		push(progress_ring);
		progress_ring->edge_ns = row_ns < grain_ns ? row_ns : grain_ns;
	}
	progress_ring->awaits_completion = bytes == progress_ring->now.bytes;
	rs_progress_ring_note(&progress_ring->now, now_ns, bytes);
	push(progress_ring);
}

void rs_progress_ring_round_trip(struct rs_progress_ring *progress_ring, int64_t rtt_ns)
{
	progress_ring->now.rtt_ns = rtt_ns;
	push(progress_ring);
	progress_ring->now.rtt_ns = 0;
}

bool rs_progress_ring_take(struct rs_progress_ring *progress_ring, struct rs_progress *progress)
{
	size_t read = atomic_load_explicit(&progress_ring->read, memory_order_relaxed);

	if (read == atomic_load_explicit(&progress_ring->written, memory_order_acquire))
		return false;
	*progress = progress_ring->ring[read & (progress_ring->room - 1)];
	atomic_store_explicit(&progress_ring->read, read + 1, memory_order_release);
	return true;
}
