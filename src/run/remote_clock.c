#include "remote_clock.h"

#include <math.h>

#include "traffic/progress_ring.h"

/*
 * The estimate is noisy, and a jump would shrink or stretch a row. So it is followed no faster
 * than NTP slews a clock, which changes a rate by 0.05% at most.
 */
#define MAX_SLEW 500e-6

bool rs_remote_time_adjust(struct rs_remote_time *time, int64_t behind_ns,
			   struct rs_progress *report)
{
	const struct rs_progress theirs = *report, *before = &time->theirs;
	double max_ns = MAX_SLEW * (double)(theirs.polled_ns - before->polled_ns);

	if (theirs.polled_ns < before->polled_ns || theirs.completed_ns < before->completed_ns ||
	    theirs.bytes < before->bytes)
		return false;
	time->shift_ns += fmax(-max_ns, fmin(max_ns, (double)behind_ns - time->shift_ns));
	report->polled_ns += llround(time->shift_ns);
	report->completed_ns += llround(time->shift_ns);
	if (theirs.completed_ns == before->completed_ns ||
	    report->completed_ns < time->ours.completed_ns)
		report->completed_ns = time->ours.completed_ns;
	/* A thread that polls reports every RS_PROGRESS_RING_GRAIN_NS, so the rest were dropped on
	 * the way. */
	report->after_drop |= theirs.polled_ns - before->polled_ns >
			      theirs.gap_ns + 2 * RS_PROGRESS_RING_GRAIN_NS;
	time->theirs = theirs;
	time->ours = *report;
	return true;
}
