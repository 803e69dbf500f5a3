/* One climb may be lost in the probes' noise, so all the cycles are aligned and fitted together. */
#include <float.h>
#include <stdlib.h>

#include "base/random.h"
#include "period.h"
#include "ramp_fit.h"
#include "rtt_climb.h"

enum { MAX_POINTS = 32768, MIN_CYCLES = 3, MIN_PROBES_PER_CYCLE = 6, MAX_COUNTER_CYCLES = 4096 };

#define PERIOD_TOLERANCE 0.3
/* A slow onset is seen late, when the queue has drained already. So much before it is left out. */
#define BLIND_PER_LENGTH 0.25
#define MAX_BLIND_SHARE 0.15

struct cycle {
	double from_s, to_s, onset_s;
};

struct pass {
	struct rs_queue cycles;
	size_t next;
	uint64_t seen;
	struct rs_random random;
	struct rs_ramp_point points[MAX_POINTS], part[MAX_POINTS];
};

/* Where a cycle begins. Another fall in between usually drains the queue too. */
enum start { AFTER_SAME_CAUSE, AFTER_ANY_FALL, ACROSS_OTHER_FALLS, STARTS };

static bool add_cycle(struct rs_queue *cycles, double from_s, const struct rs_dip *dip)
{
	double blind_s = fmin(BLIND_PER_LENGTH * (dip->end_s - dip->onset_s),
			      MAX_BLIND_SHARE * (dip->onset_s - from_s));

	return rs_queue_push(cycles,
			     &(struct cycle){ from_s, dip->onset_s - blind_s, dip->onset_s });
}

/* Only cycles about as long as their neighbours: a longer one may hide a dip that was missed. */
static bool list_cycles(const struct rs_analysis *analysis, enum rs_cause cause, enum start start,
			double *onsets_s, struct rs_queue *cycles)
{
	const struct rs_findings *findings = analysis->findings;
	const struct rs_dip *previous = NULL;
	size_t count = 0, index = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);

		if (!dip->lasting && dip->cause == cause)
			onsets_s[count++] = dip->onset_s;
	}
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);
		const struct rs_dip *before =
			start == AFTER_ANY_FALL && previous ? dip - 1 : previous;

		if (dip->lasting || dip->cause != cause)
			continue;
		if (previous && (start != AFTER_SAME_CAUSE || previous + 1 == dip) &&
		    fabs((dip->onset_s - previous->onset_s) /
				 rs_usual_gap_s(onsets_s, count, index) -
			 1) < PERIOD_TOLERANCE &&
		    !rs_touches_lasting(analysis, before->end_s, dip->onset_s) &&
		    !add_cycle(cycles, before->end_s, dip))
			return false;
		previous = dip;
		index++;
	}
	return true;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct cycle *cycle;
	size_t slot;

	while ((cycle = rs_queue_at(&pass->cycles, pass->next)) && cycle->to_s < row->end_s)
		pass->next++;
	if (!cycle || row->start_s < cycle->from_s || !(row->rtt_us > 0))
		return;
	slot = rs_reservoir_slot(&pass->random, pass->seen++, MAX_POINTS);
	if (slot < MAX_POINTS)
		pass->points[slot] = (struct rs_ramp_point){
			(float)(((row->start_s + row->end_s) / 2 - cycle->from_s) /
				(cycle->onset_s - cycle->from_s)),
			(float)fmin(row->rtt_us, FLT_MAX), (uint32_t)pass->next,
			(float)(cycle->onset_s - cycle->from_s)
		};
}

static struct rs_climb fit_between(struct pass *pass, size_t first, size_t end)
{
	const struct cycle *cycles = rs_queue_at(&pass->cycles, 0);
	struct rs_climb climb = RS_NO_CLIMB;
	double gap_s = 0, weights = 0, error_us;
	struct rs_ramp ramp;
	size_t count = 0;

	for (size_t i = 0; i < rs_reservoir_count(pass->seen, MAX_POINTS); i++) {
		size_t cycle = pass->points[i].cycle;

		if (cycle >= first && cycle < end)
			pass->part[count++] = pass->points[i];
	}
	if (!rs_fit_ramp(pass->part, count, &ramp))
		return climb;
	/* Each cycle counts as it does in the slope, which late points decide. */
	for (const struct rs_ramp_point *point = pass->part; point < pass->part + ramp.kept;
	     point++) {
		double weight = point->phase * point->phase;

		gap_s += weight * point->cycle_s;
		weights += weight;
	}
	gap_s /= weights;
	error_us = hypot(ramp.slope_error_us, RS_MIN_PPM_ERROR * ramp.slope_us);
	climb.cycles = end - first;
	climb.even = ramp.linear;
	climb.conclusive = ramp.linear || pass->seen >= MIN_PROBES_PER_CYCLE * pass->cycles.count;
	climb.ppm = ramp.slope_us / gap_s;
	climb.ppm_error = error_us / gap_s;
	climb.height_us = ramp.slope_us * (1 - ramp.start);
	climb.base_us = ramp.base_us;
	/* A flat fit says something only as far as its error allows. */
	climb.unseen_height_us = ramp.rises ? 0 : ramp.slope_us + 3 * error_us;
	climb.start_s = cycles[first].from_s + ramp.start * gap_s;
	climb.end_s = cycles[first].onset_s;
	climb.last_end_s = cycles[end - 1].onset_s;
	return climb;
}

static int fit_cycles(const struct rs_analysis *analysis, struct pass *pass, struct rs_climb *climb,
		      struct rs_error *err)
{
	size_t count = pass->cycles.count;
	size_t parts = (size_t)fmin(floor((double)count / MIN_CYCLES), RS_DRIFT_PARTS);
	double ppms[RS_DRIFT_PARTS], errors[RS_DRIFT_PARTS];

	pass->next = pass->seen = 0;
	if (rs_scan(analysis, false, add_row, pass, err))
		return -err->code;
	*climb = fit_between(pass, 0, count);
	if (!climb->even || parts < 2)
		return 0;
	for (size_t i = 0; i < parts; i++) {
		struct rs_climb part =
			fit_between(pass, i * count / parts, (i + 1) * count / parts);

		ppms[i] = part.even ? part.ppm : NAN;
		errors[i] = part.ppm_error;
	}
	climb->drift_ppm = rs_drift_of(ppms, errors, parts);
	return 0;
}

int rs_fit_cycles_of_dips(const struct rs_analysis *analysis, enum rs_cause cause,
			  struct rs_climb *climb, struct rs_error *err)
{
	double *onsets_s = rs_paged_calloc(analysis->findings->fall_count + 1, sizeof(*onsets_s));
	struct pass *pass = calloc(1, sizeof(*pass));
	int ret = onsets_s && pass ? 0 : rs_out_of_memory(err);
	size_t tried = 0;

	*climb = RS_NO_CLIMB;
	for (enum start start = 0; onsets_s && pass && !ret && start < STARTS; start++) {
		pass->cycles = RS_PAGED_QUEUE_OF(struct cycle);
		if (!list_cycles(analysis, cause, start, onsets_s, &pass->cycles))
			ret = rs_out_of_memory(err);
		else if (pass->cycles.count >= MIN_CYCLES - 1 && pass->cycles.count > tried)
			ret = fit_cycles(analysis, pass, climb, err);
		if (start == AFTER_SAME_CAUSE)
			tried = pass->cycles.count;
		rs_queue_free(&pass->cycles);
		if (climb->even ? climb->cycles >= MIN_CYCLES || start : tried >= MIN_CYCLES)
			break;
	}
	rs_paged_free(onsets_s);
	free(pass);
	return ret;
}

struct rises {
	size_t counter;
	struct rs_queue *cycles;
	double read_s, rose_s; /* The ends of the last reading, and of the last with a rise. */
	bool out_of_memory;
};

static void add_rise(void *context, const struct rs_row *row)
{
	struct rises *rises = context;
	double rise = row->rises[rises->counter], row_s = row->end_s - row->start_s;

	/* A count may come a row after the cut that it stands for. */
	if (rise > 0 && rises->read_s - rises->rose_s > 2.5 * row_s &&
	    rises->cycles->count < MAX_COUNTER_CYCLES)
		rises->out_of_memory |= !rs_queue_push(
			rises->cycles,
			&(struct cycle){ rises->rose_s, rises->read_s - row_s / 2, row->end_s });
	if (rise > 0)
		rises->rose_s = row->end_s;
	if (rise >= 0)
		rises->read_s = row->end_s;
}

int rs_fit_cycles_of_counter(const struct rs_analysis *analysis, size_t counter,
			     struct rs_climb *climb, struct rs_error *err)
{
	struct pass *pass = calloc(1, sizeof(*pass));
	struct rises rises = { counter, .read_s = NAN, .rose_s = NAN };
	int ret;

	*climb = RS_NO_CLIMB;
	if (!pass)
		return rs_out_of_memory(err);
	pass->cycles = RS_QUEUE_OF(struct cycle);
	rises.cycles = &pass->cycles;
	ret = rs_scan(analysis, true, add_rise, &rises, err);
	if (!ret && rises.out_of_memory)
		ret = rs_out_of_memory(err);
	/* With no dip to confirm them, more cycles are needed. */
	if (!ret && pass->cycles.count >= 2 * (size_t)MIN_CYCLES)
		ret = fit_cycles(analysis, pass, climb, err);
	rs_queue_free(&pass->cycles);
	free(pass);
	return ret;
}
