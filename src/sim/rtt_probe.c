#include "rtt_probe.h"

#include "arithmetic.h"
#include "base/units.h"

enum { PROBES_PER_STEP = 3 }; /* The fewest whose median hides an outlier. */

/* By Box and Muller's method. */
static double standard_normal(struct rs_random *random)
{
	double radius = sqrt(2 * rs_exponential(random));

	return radius * cos(2 * M_PI * rs_random_unit(random));
}

/* An Ornstein-Uhlenbeck process, whose spread and memory do not depend on the length of a step. */
static double wander_us(struct rs_simulated_probe *probe, double seconds)
{
	double kept;

	if (probe->scenario->rtt_wander_us == 0)
		return 0;
	kept = exp(-seconds / probe->scenario->rtt_wander_s);
	probe->wander =
		kept * probe->wander + sqrt(1 - kept * kept) * standard_normal(&probe->random);
	return fabs(probe->wander) * probe->scenario->rtt_wander_us;
}

void rs_simulated_probe_feed(struct rs_simulated_probe *probe, const struct rs_fabric_state *state,
			     int64_t time_ns, struct rs_recorder *recorder)
{
	const struct rs_scenario *scenario = probe->scenario;
	/* The edges of a very short stall can round to the same nanosecond. */
	double seconds = fmax(rs_seconds(time_ns - probe->time_ns), 1e-9);
	double load_share = (state->sent_bytes - probe->sent_bytes) /
			    (rs_bytes_from_gbit(scenario->link_gbps) * seconds);
	double min_us = scenario->base_rtt_us + load_share * scenario->rtt_load_us +
			wander_us(probe, seconds);

	for (int i = 0; i < PROBES_PER_STEP; i++) {
		bool outlier = rs_random_unit(&probe->random) < scenario->wild_rtt_share;
		double late_us = rs_exponential(&probe->random) *
				 (outlier ? scenario->wild_rtt_us : scenario->rtt_noise_us);

		rs_recorder_add_round_trip(
			recorder, time_ns,
			llround((min_us + late_us) * 1e3 + state->queue_delay_s * 1e9));
	}
	probe->time_ns = time_ns;
	probe->sent_bytes = state->sent_bytes;
}
