#include "traffic/progress_ring.h"

#include <sys/mman.h>

/* The poll before an edge, the one after, and the first completion. */
enum { REPORTS_PER_EDGE = 3 };

bool rs_meter_init(struct rs_meter *meter, int64_t interval_ns, int64_t backlog_ns)
{
	int64_t edges = backlog_ns / interval_ns + backlog_ns / RS_METER_GRAIN_NS + 1;
	int64_t reports = edges * REPORTS_PER_EDGE + backlog_ns / rs_probe_spacing_ns(interval_ns);
	void *ring;

	*meter = (struct rs_meter){ .interval_ns = interval_ns, .room = 1 };
	while (meter->room < (size_t)reports)
		meter->room *= 2;
	/* Populated now, so that the hot loop takes no page fault. */
	ring = mmap(NULL, meter->room * sizeof(*meter->ring), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	meter->ring = ring == MAP_FAILED ? NULL : ring;
	return meter->ring != NULL;
}

void rs_meter_release(struct rs_meter *meter)
{
	if (meter->ring)
		munmap(meter->ring, meter->room * sizeof(*meter->ring));
	meter->ring = NULL;
}

/* Bytes are a running total, so a report dropped for want of room loses detail, never bytes. */
static void push(struct rs_meter *meter)
{
	size_t written = atomic_load_explicit(&meter->written, memory_order_relaxed);

	if (written - atomic_load_explicit(&meter->read, memory_order_acquire) == meter->room) {
		meter->now.after_drop = true;
		return;
	}
	meter->ring[written & (meter->room - 1)] = meter->now;
	atomic_store_explicit(&meter->written, written + 1, memory_order_release);
	meter->now.gap_ns = 0;
	meter->now.after_drop = false;
}

static int64_t round_up(int64_t time_ns, int64_t step_ns)
{
	return (time_ns + step_ns - 1) / step_ns * step_ns;
}

void rs_meter_report(struct rs_meter *meter, int64_t now_ns, uint64_t bytes)
{
	if (now_ns > meter->edge_ns) {
		int64_t row_ns = round_up(now_ns, meter->interval_ns);
		int64_t grain_ns = round_up(now_ns, RS_METER_GRAIN_NS);

		push(meter);
		meter->edge_ns = row_ns < grain_ns ? row_ns : grain_ns;
	}
	meter->awaits_completion = bytes == meter->now.bytes;
	rs_meter_note(&meter->now, now_ns, bytes);
	push(meter);
}

void rs_meter_round_trip(struct rs_meter *meter, int64_t rtt_ns)
{
	meter->now.rtt_ns = rtt_ns;
	push(meter);
	meter->now.rtt_ns = 0;
}

bool rs_meter_take(struct rs_meter *meter, struct rs_progress *progress)
{
	size_t read = atomic_load_explicit(&meter->read, memory_order_relaxed);

	if (read == atomic_load_explicit(&meter->written, memory_order_acquire))
		return false;
	*progress = meter->ring[read & (meter->room - 1)];
	atomic_store_explicit(&meter->read, read + 1, memory_order_release);
	return true;
}
