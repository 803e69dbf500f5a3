/* The probes' round trips, and the gaps between polls. */
#include <math.h>

#include "trial.h"

#define SMALLEST_QUEUE_BYTES 1e4
#define SMALLEST_QUEUE_PACKETS 4
#define LARGEST_QUEUE_BYTES 4e6
#define LEAST_PROBES_A_CLIMB 8
/* A slope is measurable if a robust fit, at half the efficiency, has this standard error. */
#define SLOPE_ERROR 0.025
#define HARMLESS_GAP_SHARE 0.002

struct backlog {
	double height_us;
	double lead;	 /* The rows before the onset in which it stands or grows. */
	double us_a_row; /* 0 if it drifts. */
};

static double mean_length(const struct trial *trial, const struct fault *fault)
{
	double sum = 0;

	for (int i = 0; i < trial->dip_count; i++)
		sum += trial->dips[i].fault == fault ? trial->dips[i].length : 0;
	return sum / fault->dips;
}

bool is_measurable(const struct trial *trial, double climbs, double rows, double height_us)
{
	double probes = rows / trial->probe_pace;
	/* A line through n evenly spread points has its rise known to sd * sqrt(12 / n). */
	double error_us = trial->probe_sd_us * sqrt(2 * 12 / (probes * climbs));

	return probes >= LEAST_PROBES_A_CLIMB && error_us <= SLOPE_ERROR * height_us;
}

struct range queue_range_us(const struct trial *trial)
{
	double us_a_byte = 8e-3 / trial->hosts[SENDER].link_gbps;
	double least_bytes = fmax(SMALLEST_QUEUE_BYTES, SMALLEST_QUEUE_PACKETS * trial->mtu_bytes);
	struct range us = { least_bytes * us_a_byte, LARGEST_QUEUE_BYTES * us_a_byte };

	/* A queue that outlasts the posted work would make the window bind. */
	if (trial->form == RUN_FOLDER)
		us.high = fmin(us.high, posted_us(trial) / 2 - trial->rtt_us);
	return us;
}

/* The switch's threshold stays, so the climb is steeper where the period is shorter. */
static bool draw_drifting_backlog(struct trial *trial, const struct fault *fault,
				  struct backlog *backlog)
{
	struct range us = queue_range_us(trial);
	double length = mean_length(trial, fault), ppm[COUNT(fault->periods)];
	double shortest = fmin(fault->periods[0], fault->periods[3]) - length;
	double longest = fmax(fault->periods[0], fault->periods[3]) - length;

	us.low = fmax(us.low, SLOWEST_CLOCK_PPM * longest * trial->interval_s);
	us.high = fmin(us.high, FASTEST_CLOCK_PPM * shortest * trial->interval_s);
	backlog->height_us = log_between(&trial->dice, us.low, us.high);
	backlog->lead = fault->periods[0] - length;
	for (int i = 0; i < COUNT(ppm); i++)
		ppm[i] = backlog->height_us / ((fault->periods[i] - length) * trial->interval_s);
	trial->answer.ppm_drift = drift_through(ppm);
	return us.low <= us.high &&
	       is_measurable(trial, fault->dips / 6.0, shortest, backlog->height_us);
}

static bool draw_backlog(struct trial *trial, const struct fault *fault, struct backlog *backlog)
{
	struct dice *dice = &trial->dice;
	struct range us = queue_range_us(trial);
	double climb_s;

	*backlog = (struct backlog){ 0 };
	if (fault->queue == EVEN_CLIMB && fault->periods[0] > 0)
		return draw_drifting_backlog(trial, fault, backlog);
	if (fault->queue != STEP)
		backlog->lead = fault->period - mean_length(trial, fault);
	if (fault->queue == PLATEAU || (fault->queue == STEEP_RAMP && chance(dice, 0.7)))
		backlog->lead *= log_between(dice, 0.05, 0.7);
	climb_s = backlog->lead * trial->interval_s;
	if (fault->queue == EVEN_CLIMB) {
		us.low = fmax(us.low, SLOWEST_CLOCK_PPM * climb_s);
		us.high = fmin(us.high, FASTEST_CLOCK_PPM * climb_s);
	} else if (fault->queue == STEEP_RAMP) {
		us.low = fmax(us.low, SLOWEST_RAMP_PPM * climb_s);
	}
	if (us.low > us.high)
		return false;
	backlog->height_us = log_between(dice, us.low, us.high);
	if (fault->queue == STEP)
		return true;
	backlog->us_a_row = backlog->height_us / backlog->lead;
	if (fault->queue == EVEN_CLIMB)
		trial->answer.ppm = backlog->height_us / climb_s;
	return is_measurable(trial, fault->dips, backlog->lead, backlog->height_us);
}

void add_line(struct trial *trial, double from, double to, double start_us, double us_a_row)
{
	for (int row = (int)fmax(0, ceil(from - 0.5)); row + 0.5 < fmin(to, trial->rows); row++)
		trial->probe_us[row] += fmax(0, start_us + us_a_row * (row + 0.5 - from));
}

/* The queue fills whenever the rate is full, and any dip drains it. */
static void add_climbs(struct trial *trial, const struct backlog *backlog)
{
	double from = fmin(0, trial->dips[0].onset - backlog->lead), us_a_row = backlog->us_a_row;

	for (const struct dip *dip = trial->dips; dip < trial->dips + trial->dip_count; dip++) {
		if (backlog->us_a_row == 0)
			us_a_row = backlog->height_us / (dip->onset - from);
		add_line(trial, from, dip->onset, 0, us_a_row);
		add_line(trial, dip->onset, dip->onset + dip->length,
			 (dip->onset - from) * us_a_row, -dip->depth * trial->interval_s * 1e6);
		from = dip->onset + dip->length;
	}
	add_line(trial, from, trial->rows, 0, us_a_row);
}

static void add_backlogs(struct trial *trial, const struct fault *fault,
			 const struct backlog *backlog)
{
	double standing_share = chance(&trial->dice, 0.5) ? 1 : between(&trial->dice, 0.1, 1);

	for (const struct dip *dip = trial->dips; dip < trial->dips + trial->dip_count; dip++) {
		double from = dip->onset - backlog->lead;

		if (dip->fault != fault)
			continue;
		if (fault->queue == STEEP_RAMP)
			add_line(trial, from, dip->onset, 0, backlog->us_a_row);
		else
			add_line(trial, from, dip->onset + standing_share * dip->length,
				 backlog->height_us, 0);
	}
}

bool is_held(const struct trial *trial, int row)
{
	for (int i = 0; i < trial->dip_count && trial->held_samplers && trial->loss[row] > 0; i++)
		if (trial->dips[i].onset < row + 1 &&
		    row + 1 < trial->dips[i].onset + trial->dips[i].length)
			return true;
	return false;
}

static void add_probe_noise(struct trial *trial)
{
	struct dice *dice = &trial->dice;
	bool one_sided = chance(dice, 0.5);
	double empty_share = chance(dice, 0.3) ? 0.03 : 0;

	for (int row = 0; row < trial->rows; row++) {
		double *us = &trial->probe_us[row];

		*us += trial->probe_sd_us *
		       (one_sided ? exponential(dice) - M_LN2 : gaussian(dice));
		*us = fmax(*us, 0.2 * trial->rtt_us);
		if (chance(dice, trial->wild_share))
			*us += log_between(dice, 5, 2000);
		if (row % trial->probe_pace || chance(dice, empty_share) || is_held(trial, row))
			*us = NAN;
	}
}

bool draw_probes(struct trial *trial)
{
	struct backlog backlog;

	for (int row = 0; row < trial->rows; row++)
		trial->probe_us[row] += trial->rtt_us;
	for (const struct fault *f = trial->faults; f < trial->faults + trial->fault_count; f++) {
		if (f->queue == NO_QUEUE)
			continue;
		if (!draw_backlog(trial, f, &backlog))
			return false;
		if (f->queue == EVEN_CLIMB)
			add_climbs(trial, &backlog);
		else
			add_backlogs(trial, f, &backlog);
	}
	add_probe_noise(trial);
	return true;
}

static bool is_near_a_dip(const struct trial *trial, int row)
{
	for (int near = row - 3; near <= row + 3; near++)
		if (near >= 0 && near < trial->rows && trial->loss[near] > 0)
			return true;
	return false;
}

/* Gaps that the posted work outlasts cost nothing, and come only away from the dips. */
void draw_stalls(struct trial *trial)
{
	struct dice *dice = &trial->dice;
	double row_us = trial->interval_s * 1e6;
	double longest_us = fmin(0.8 * posted_us(trial), row_us);
	double usual_us = fmin(log_between(dice, 0.5, 20), longest_us / 4);

	for (int row = 0; row < trial->rows; row++) {
		trial->stall_us[row] = usual_us * between(dice, 0.5, 2);
		if (chance(dice, HARMLESS_GAP_SHARE) && !is_near_a_dip(trial, row))
			trial->stall_us[row] = log_between(dice, usual_us, longest_us);
	}
	for (const struct dip *dip = trial->dips; dip < trial->dips + trial->dip_count; dip++) {
		if (dip->fault->cause != HOST_STALL)
			continue;
		for (int row = (int)dip->onset; row < dip->onset + dip->length; row++)
			trial->stall_us[row] = dip->length * row_us;
	}
}
