#include "interarrival.h"

#include <math.h>

/* 1 MiB at the largest MTU. A gap that comes more rarely is an event, and must stay visible. */
enum { MAX_BURST_PACKETS = 256, MIN_BURSTS = 50 };
enum { PACKETS_PER_ROW = 32, BURSTS_PER_ROW = 8, MIN_PACKETS_PER_ROW = 5, MIN_BURSTS_PER_ROW = 2 };
enum { MIN_ROWS = 10, FEW_ROWS = 100, PLENTY_OF_ROWS = 2000, MAX_ROWS = 1000000 };
/* However long the capture, rows of a run's default length are kept while they can be filled. */
#define USUAL_ROW_NS (10 * RS_MS)
#define SHORTEST_ROW_NS (20 * RS_US)

void rs_interarrival_add(struct rs_interarrival *gaps, int64_t time_ns)
{
	int64_t gap_ns = gaps->packets++ ? time_ns - gaps->last_ns : 0;

	if (gap_ns > RS_IDLE_GAP_NS) {
		gaps->idle_ns += gap_ns;
	} else if (gap_ns) {
		int bits = RS_GAP_CLASSES - __builtin_clzll((uint64_t)gap_ns);

		gaps->fine_stamps |= gap_ns % RS_US != 0;
		gaps->counts[bits]++;
		gaps->sums_ns[bits] += gap_ns;
	}
	gaps->last_ns = time_ns;
}

/* The median by time and not by count: the gaps inside bursts are many, but take little time. */
int64_t rs_granularity_ns(const struct rs_interarrival *gaps)
{
	uint64_t longer = 0;
	int64_t total_ns = 0, below_ns = 0;
	int top = RS_GAP_CLASSES - 1;

	for (; top > 0; top--) {
		longer += gaps->counts[top];
		if (longer >= MIN_BURSTS && longer >= gaps->packets / MAX_BURST_PACKETS)
			break;
	}
	for (int bits = 1; bits <= top; bits++)
		total_ns += gaps->sums_ns[bits];
	for (int bits = 1; bits <= top; bits++) {
		below_ns += gaps->sums_ns[bits];
		if (below_ns > total_ns / 2)
			return gaps->sums_ns[bits] / (int64_t)gaps->counts[bits];
	}
	return 0;
}

int64_t rs_round_interval(int64_t ns)
{
	int64_t decade_ns = RS_US;

	while (5 * decade_ns < ns)
		decade_ns *= 10;
	if (decade_ns >= ns)
		return decade_ns;
	return 2 * decade_ns >= ns ? 2 * decade_ns : 5 * decade_ns;
}

int64_t rs_interval_for_capture(int64_t span_ns, uint64_t packets,
				const struct rs_interarrival *gaps)
{
	double span = (double)span_ns, grain = (double)rs_granularity_ns(gaps);
	/* The gaps are those of all directions, and may lie outside the span. */
	double busy = gaps->idle_ns < span_ns ? span - (double)gaps->idle_ns : span;
	double spacing = busy / fmax(1, (double)packets);
	double stamp_error = gaps->fine_stamps ? 0 : fmin(spacing, RS_US);
	double shortest = fmax(SHORTEST_ROW_NS, RS_STAMP_ERRORS_PER_ROW * stamp_error);
	double min = fmax(fmax(MIN_PACKETS_PER_ROW * spacing, MIN_BURSTS_PER_ROW * grain),
			  fmax(shortest, span / MAX_ROWS));
	double smooth = fmax(fmax(PACKETS_PER_ROW * spacing, BURSTS_PER_ROW * grain),
			     fmin(USUAL_ROW_NS, span / PLENTY_OF_ROWS));

	if (min * MIN_ROWS > span || gaps->idle_ns == span_ns)
		return 0;
	return rs_round_interval(llround(fmax(min, fmin(smooth, span / FEW_ROWS))));
}
