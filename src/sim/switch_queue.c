#include "switch_queue.h"

#include <math.h>

/* Until the queue next crosses Kmin or Kmax, the chance of a mark is a straight line in time. */
struct stretch {
	double seconds, end_bytes;
	double chance, chance_per_s;
};

static struct stretch next_stretch(const struct rs_switch_queue *queue, double growth)
{
	double kmin = queue->scenario->kmin_bytes, kmax = queue->scenario->kmax_bytes;
	double bytes = queue->bytes;
	struct stretch stretch = { .end_bytes = NAN };

	if (bytes < kmin || (bytes == kmin && growth <= 0)) {
		stretch.end_bytes = growth > 0 ? kmin : NAN;
	} else if (bytes > kmax || (bytes == kmax && growth >= 0)) {
		stretch.chance = 1;
		stretch.end_bytes = growth < 0 ? kmax : NAN;
	} else {
		double per_byte = queue->scenario->pmax / (kmax - kmin);

		stretch.chance = (bytes - kmin) * per_byte;
		stretch.chance_per_s = growth * per_byte;
		stretch.end_bytes = growth > 0 ? kmax : kmin;
	}
	stretch.seconds = isnan(stretch.end_bytes) || growth == 0
				  ? INFINITY
				  : (stretch.end_bytes - bytes) / growth;
	return stretch;
}

double rs_switch_queue_advance(struct rs_switch_queue *queue, double growth_bytes_per_s,
			       double packets_per_s, double seconds)
{
	for (double left_s = seconds; left_s > 0;) {
		struct stretch stretch = next_stretch(queue, growth_bytes_per_s);
		double step_s = stretch.seconds < left_s ? stretch.seconds : left_s;
		double a = packets_per_s * stretch.chance_per_s / 2,
		       b = packets_per_s * stretch.chance;
		double expected = (a * step_s + b) * step_s, due = queue->expected_marks_left;

		if (expected >= due) {
			/* The root of a t^2 + b t = due, in the form that is sound for a = 0. */
			step_s = 2 * due / (b + sqrt(fmax(0, b * b + 4 * a * due)));
			queue->bytes += growth_bytes_per_s * step_s;
			queue->expected_marks_left = 0;
			return seconds - left_s + step_s;
		}
		queue->expected_marks_left -= expected;
		queue->bytes = step_s == stretch.seconds
				       ? stretch.end_bytes
				       : queue->bytes + growth_bytes_per_s * step_s;
		if (queue->bytes < 0)
			queue->bytes = 0;
		left_s -= step_s;
	}
	return seconds;
}
