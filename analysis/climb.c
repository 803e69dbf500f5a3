/*
 * While a queue fills, the round trip climbs by the excess of arrival over drain: 1 us a second is
 * 1 ppm. One climb may be lost in the probes' noise, so all the cycles are laid over each other.
 */
#include <math.h>
#include <stdlib.h>

#include "base/queue.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "ramp.h"
#include "steps.h"

enum { POINT_ROOM = 32768, MIN_CYCLES = 3 };

/* Two Ethernet clocks, each within 100 ppm. */
#define MAX_CLOCK_PPM 200.0
/* A slow onset is seen late, when the queue has drained already. So much before it is left out. */
#define BLIND_PER_LENGTH 0.25
#define MAX_BLIND_SHARE 0.15
/* Dips' edges, which set the cycles, are known no better than this. */
#define MIN_RELATIVE_ERROR 0.01

struct cycle {
	double from_s, to_s, onset_s;
};

struct pass {
	struct rs_queue cycles;
	size_t next;
	struct rs_ramp_point points[POINT_ROOM];
	uint64_t seen;
	double gaps_s; /* Summed over the points seen. */
	struct rs_random random;
};

/* From one beat's end to the next one's onset, where no beat was missed between. */
static bool list_cycles(const struct rs_findings *findings, const bool *on_beat, double period_s,
			struct rs_queue *cycles)
{
	const struct rs_dip *before = NULL;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = &findings->falls[i];

		if (!on_beat[i])
			continue;
		if (before && dip->onset_s - before->onset_s < 1.5 * period_s) {
			double blind_s = fmin(BLIND_PER_LENGTH * (dip->end_s - dip->onset_s),
					      MAX_BLIND_SHARE * (dip->onset_s - before->end_s));

			if (!rs_queue_push(cycles,
					   &(struct cycle){ before->end_s, dip->onset_s - blind_s,
							    dip->onset_s }))
				return false;
		}
		before = dip;
	}
	return true;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct cycle *cycle;
	double gap_s;
	size_t slot;

	while ((cycle = rs_queue_at(&pass->cycles, pass->next)) && cycle->to_s < row->end_s)
		pass->next++;
	if (!cycle || row->start_s < cycle->from_s || !(row->rtt_us > 0))
		return;
	gap_s = cycle->onset_s - cycle->from_s;
	pass->gaps_s += gap_s;
	slot = rs_reservoir_slot(&pass->random, pass->seen++, POINT_ROOM);
	if (slot < POINT_ROOM)
		pass->points[slot] =
			(struct rs_ramp_point){ ((row->start_s + row->end_s) / 2 - cycle->from_s) /
							gap_s,
						row->rtt_us, pass->next };
}

/* The rate at which the queue drains: the link's if the flow fills it, else the flow's own. */
static double line_gbps(const struct rs_conditions *conditions, double baseline_gbps)
{
	static const double usual_gbps[] = { 10, 25, 40, 50, 100, 200, 400, 800, 1600 };
	double wire_gbps = baseline_gbps / rs_payload_share(conditions);

	if (fabs(wire_gbps / conditions->link_gbps - 1) < 0.005)
		return conditions->link_gbps;
	/* With an unknown MTU, the headers may take up to a tenth of the wire. */
	for (size_t i = 0; !(conditions->mtu_bytes > 0) && i < RS_COUNT_OF(usual_gbps); i++)
		if (baseline_gbps <= usual_gbps[i] && baseline_gbps > 0.89 * usual_gbps[i])
			return usual_gbps[i];
	return wire_gbps;
}

static struct rs_climb describe(const struct pass *pass, const struct rs_ramp *ramp,
				double wire_gbps)
{
	double gap_s = pass->gaps_s / (double)pass->seen;
	double error_us = hypot(ramp->slope_error_us, MIN_RELATIVE_ERROR * ramp->slope_us);
	double bytes_per_us = rs_bytes_from_gbit(wire_gbps) / 1e6;
	/* mlnx_qos takes whole Gb/s. Either step is far more than clocks differ by. */
	double step_gbps = wire_gbps >= 20 ? 1 : wire_gbps / 100;

	return (struct rs_climb){
		.cycles = pass->cycles.count,
		.even = ramp->even,
		.ppm = ramp->slope_us / gap_s,
		.ppm_error = error_us / gap_s,
		.height_us = ramp->slope_us * (1 - ramp->start),
		.threshold_bytes = ramp->slope_us * (1 - ramp->start) * bytes_per_us,
		.threshold_error_bytes = error_us * (1 - ramp->start) * bytes_per_us,
		.line_gbps = wire_gbps,
		.cure_limit_gbps = step_gbps * (round(wire_gbps / step_gbps) - 1),
	};
}

static int measure(const struct rs_rows *rows, const struct rs_conditions *conditions,
		   struct pass *pass, struct rs_findings *findings, struct rs_error *err)
{
	struct rs_ramp ramp;

	if (pass->cycles.count < MIN_CYCLES)
		return 0;
	if (rows->scan(rows->state, false, add_row, pass, err))
		return -err->code;
	if (rs_fit_ramp(pass->points, pass->seen < POINT_ROOM ? (size_t)pass->seen : POINT_ROOM,
			&ramp))
		findings->climb =
			describe(pass, &ramp, line_gbps(conditions, findings->baseline_gbps));
	return 0;
}

static void name_clock(struct rs_findings *findings, const bool *on_beat)
{
	struct rs_climb *climb = &findings->climb;

	climb->of_clock = climb->even && climb->ppm - 2 * climb->ppm_error <= MAX_CLOCK_PPM;
	for (size_t i = 0; climb->of_clock && i < findings->fall_count; i++)
		if (on_beat[i])
			findings->falls[i].cause = RS_CAUSE_CLOCK_MISMATCH;
}

int rs_find_climb(const struct rs_rows *rows, const struct rs_conditions *conditions,
		  struct rs_findings *findings, struct rs_error *err)
{
	struct pass *pass = calloc(1, sizeof(*pass));
	bool *on_beat = calloc(findings->fall_count + 1, sizeof(*on_beat));
	struct rs_period period;
	int ret;

	if (!pass || !on_beat) {
		ret = rs_out_of_memory(err);
		goto release;
	}
	pass->cycles = RS_QUEUE_OF(struct cycle);
	ret = rs_beat_of_cause(findings, RS_CAUSE_ECN_CONGESTION, &period, on_beat, err);
	findings->cnps_are_regular = !ret && period.dips;
	if (findings->cnps_are_regular) {
		ret = list_cycles(findings, on_beat, period.period_s, &pass->cycles)
			      ? measure(rows, conditions, pass, findings, err)
			      : rs_out_of_memory(err);
		name_clock(findings, on_beat);
	}
	rs_queue_free(&pass->cycles);
release:
	free(on_beat);
	free(pass);
	return ret;
}
