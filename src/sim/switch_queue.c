#include "switch_queue.h"

#include <math.h>

/* Until the queue next crosses Kmin or Kmax, the probability of a mark is a straight line in time.
 */
struct segment {
	double seconds, end_bytes;
	double probability, probability_per_s;
};

static struct segment next_segment(const struct rs_switch_queue *queue, double growth)
{
	double kmin = queue->scenario->kmin_bytes, kmax = queue->scenario->kmax_bytes;
	double bytes = queue->bytes;
	struct segment segment = { .end_bytes = NAN };

	if (bytes < kmin || (bytes == kmin && growth <= 0)) {
		segment.end_bytes = growth > 0 ? kmin : NAN;
	} else if (bytes > kmax || (bytes == kmax && growth >= 0)) {
		segment.probability = 1;
		segment.end_bytes = growth < 0 ? kmax : NAN;
	} else {
		double per_byte = queue->scenario->pmax / (kmax - kmin);

		segment.probability = (bytes - kmin) * per_byte;
		segment.probability_per_s = growth * per_byte;
		segment.end_bytes = growth > 0 ? kmax : kmin;
	}
	segment.seconds = isnan(segment.end_bytes) || growth == 0
				  ? INFINITY
				  : (segment.end_bytes - bytes) / growth;
	return segment;
}

double rs_switch_queue_advance(struct rs_switch_queue *queue, double growth_bytes_per_s,
			       double packets_per_s, double seconds)
{
	for (double left_s = seconds; left_s > 0;) {
		struct segment segment = next_segment(queue, growth_bytes_per_s);
		double step_s = segment.seconds < left_s ? segment.seconds : left_s;
		double a = packets_per_s * segment.probability_per_s / 2,
		       b = packets_per_s * segment.probability;
		double expected = (a * step_s + b) * step_s, due = queue->expected_marks_left;

		if (expected >= due) {
			/* The root of a t^2 + b t = due, in the form that is sound for a = 0. */
			step_s = 2 * due / (b + sqrt(fmax(0, b * b + 4 * a * due)));
			queue->bytes += growth_bytes_per_s * step_s;
			queue->expected_marks_left = 0;
			return seconds - left_s + step_s;
		}
		queue->expected_marks_left -= expected;
		queue->bytes = step_s == segment.seconds
				       ? segment.end_bytes
				       : queue->bytes + growth_bytes_per_s * step_s;
		if (queue->bytes < 0)
			queue->bytes = 0;
		left_s -= step_s;
	}
	return seconds;
}
