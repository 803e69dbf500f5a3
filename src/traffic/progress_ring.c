#include "traffic/progress_ring.h"

#include <sys/mman.h>

/* The poll before an edge, the one after, and the first completion. */
enum { REPORTS_PER_EDGE = 3 };

bool rs_progress_ring_init(struct rs_progress_ring *ring, int64_t interval_ns, int64_t backlog_ns)
{
	int64_t edges = backlog_ns / interval_ns + backlog_ns / RS_PROGRESS_RING_GRAIN_NS + 1;
	int64_t needed = edges * REPORTS_PER_EDGE + backlog_ns / rs_probe_spacing_ns(interval_ns);
	void *reports;

	*ring = (struct rs_progress_ring){ .interval_ns = interval_ns, .capacity = 1 };
	while (ring->capacity < (size_t)needed)
		ring->capacity *= 2;
	/* Populated now, so that the hot loop takes no page fault. */
	reports = mmap(NULL, ring->capacity * sizeof(*ring->reports), PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ring->reports = reports == MAP_FAILED ? NULL : reports;
	return ring->reports != NULL;
}

void rs_progress_ring_release(struct rs_progress_ring *ring)
{
	if (ring->reports)
		munmap(ring->reports, ring->capacity * sizeof(*ring->reports));
	ring->reports = NULL;
}

/* Bytes are a running total, so a report dropped from a full ring loses detail, never bytes. */
static void push(struct rs_progress_ring *ring)
{
	size_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);

	if (written - atomic_load_explicit(&ring->read, memory_order_acquire) == ring->capacity) {
		ring->now.after_drop = true;
		return;
	}
	ring->reports[written & (ring->capacity - 1)] = ring->now;
	atomic_store_explicit(&ring->written, written + 1, memory_order_release);
	ring->now.gap_ns = 0;
	ring->now.after_drop = false;
}

void rs_progress_ring_report(struct rs_progress_ring *ring, int64_t now_ns, uint64_t bytes)
{
	if (now_ns > ring->edge_ns) {
		push(ring);
		ring->edge_ns = MIN(roundup(now_ns, ring->interval_ns),
				    roundup(now_ns, RS_PROGRESS_RING_GRAIN_NS));
	}
	ring->awaits_completion = bytes == ring->now.bytes;
	rs_progress_ring_note(&ring->now, now_ns, bytes);
	push(ring);
}

void rs_progress_ring_round_trip(struct rs_progress_ring *ring, int64_t rtt_ns)
{
	ring->now.rtt_ns = rtt_ns;
	push(ring);
	ring->now.rtt_ns = 0;
}

bool rs_progress_ring_take(struct rs_progress_ring *ring, struct rs_progress *progress)
{
	size_t read = atomic_load_explicit(&ring->read, memory_order_relaxed);

	if (read == atomic_load_explicit(&ring->written, memory_order_acquire))
		return false;
	*progress = ring->reports[read & (ring->capacity - 1)];
	atomic_store_explicit(&ring->read, read + 1, memory_order_release);
	return true;
}
