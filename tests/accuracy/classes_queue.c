/* Classes whose sign is in the round trip, and their decoys. */
#include <math.h>

#include "classes.h"

/* A climb that comes once must show in its own probes. */
#define FEWEST_PROBES 40
#define LEAST_DEVIATIONS 2
#define FASTEST_RAMP_PPM 2e4
#define WIDEST_WANDER_US 5
/* A round trip that wanders gives back at least this share of its largest rise. */
#define LEAST_RETURN 0.7

enum climb { TO_THE_END, TO_A_STAND, TO_A_DIP, CLIMBS };
enum decoy { TOO_STEEP, ONE_STEP, PACED, LIMITED, SHORT_OF_LINK, DECOYS };
enum wander { WALK, SWING, OFFSET, WANDERS };

static void draw_probed_scene(struct trial *trial, double folder_share)
{
	draw_sound_scene(trial, BIT(CLOCK_MISMATCH), folder_share);
	trial->has_probes = true;
}

/* Of a climb over @rows at a slope within @ppm. 0 if there is none that is fair. */
static double draw_height_us(struct trial *trial, double rows, struct range ppm)
{
	struct range us = queue_range_us(trial);
	double low = fmax(us.low, ppm.low * rows * trial->interval_s);
	double high = fmin(us.high, ppm.high * rows * trial->interval_s);
	double height_us = log_between(&trial->dice, low, high);
	bool shows = rows >= FEWEST_PROBES * trial->probe_pace &&
		     height_us >= LEAST_DEVIATIONS * trial->probe_sd_us &&
		     is_measurable(trial, 1, rows, height_us);

	return low <= high && shows ? height_us : 0;
}

static void add_climb(struct trial *trial, double from, double rows, double height_us)
{
	add_line(trial, from, from + rows, 0, height_us / rows);
	add_line(trial, from + rows, trial->rows, height_us, 0);
	remark(trial, "; climb of %.3g us in rows %.0f to %.0f, %.3g ppm", height_us, from,
	       from + rows, height_us / (rows * trial->interval_s));
}

/* A full switch takes the clock's excess away from @first on, too gently to show in the rate. */
static void count_full_switch(struct trial *trial, uint64_t traces, double first)
{
	double mean = log_between(&trial->dice, 0.02, 20);

	trial->steady = traces;
	if (traces == ECN_COLUMNS && chance(&trial->kept, 0.3))
		mean = 3 * cnp_level(trial) / trial->rows;
	for (int row = 0; row < trial->rows; row++) {
		trial->events[row] = row >= first ? poisson(&trial->dice, mean) : 0;
		trial->paused[row] = trial->events[row] / mean * trial->answer.ppm * 1e-6;
	}
}

/* One dip drains the queue, which then fills again and stands. */
static bool dip_at_the_top(struct trial *trial, double rows, double height_us)
{
	struct fault *fault = &trial->faults[0];
	double length = log_between(&trial->dice, 1, 0.02 * trial->rows);

	add_fault(trial, CLOCK_MISMATCH, false);
	fault->queue = NO_QUEUE;
	fault->length = length;
	fault->spread = 1;
	trial->answer.kind = ANY_KIND;
	if (!place(trial, fault, rows, length) || !carve_dips(trial))
		return false;
	add_line(trial, 0, rows, 0, height_us / rows);
	add_climb(trial, rows + length, rows, height_us);
	count_full_switch(trial, fault->traces, 2 * rows + length);
	return true;
}

bool plant_queue(struct trial *trial, enum cause unused)
{
	enum climb climb = below(&trial->kept, CLIMBS);
	double from = 0, rows, height_us;

	draw_probed_scene(trial, 0.5);
	/* The climb may lie hidden at first, under the probe's own wait. */
	if (climb != TO_A_DIP && chance(&trial->kept, 0.2))
		from = trial->rows * between(&trial->dice, 0, 0.2);
	rows = (trial->rows - from) * (climb == TO_THE_END ? 1 : between(&trial->dice, 0.1, 0.8));
	height_us =
		draw_height_us(trial, rows, (struct range){ SLOWEST_CLOCK_PPM, FASTEST_CLOCK_PPM });
	if (height_us == 0 || !draw_noise(trial))
		return false;
	expect(trial, CLOCK_MISMATCH, QUEUE);
	trial->answer.ppm = height_us / (rows * trial->interval_s);
	trial->answer.aperiodic = true;
	if (climb == TO_A_DIP)
		return dip_at_the_top(trial, rows, height_us) && record(trial);
	add_climb(trial, from, rows, height_us);
	count_full_switch(trial, draw_full_switch(trial), from + rows);
	return record(trial);
}

/* A flow that does not fill its link cannot outrun the switch. */
static enum cause hold_back(struct trial *trial, enum decoy decoy)
{
	struct host *sender = &trial->hosts[SENDER];

	if (decoy == PACED) {
		slow_the_sender(trial);
		return HEALTHY;
	}
	if (decoy == SHORT_OF_LINK) {
		trial->level_gbps *= between(&trial->dice, 0.2, 0.8);
		return UNEXPLAINED;
	}
	sender->limit_gbps = floor(sender->link_gbps * between(&trial->dice, 0.1, 0.85));
	trial->level_gbps *= sender->limit_gbps / sender->link_gbps;
	return RATE_LIMIT;
}

bool plant_queue_decoy(struct trial *trial, enum cause unused)
{
	static const char *const names[DECOYS] = { "too steep", "a step", "paced", "limited",
						   "short of the link" };
	enum decoy decoy = below(&trial->kept, DECOYS);
	struct range ppm = { SLOWEST_CLOCK_PPM, FASTEST_CLOCK_PPM };
	enum cause cause = HEALTHY;
	double from = 0, rows, height_us;

	draw_probed_scene(trial, decoy >= PACED ? 1 : 0.5);
	rows = trial->rows * fmin(1, between(&trial->dice, 0.2, 1.5));
	if (decoy >= PACED)
		cause = hold_back(trial, decoy);
	else
		from = trial->rows * between(&trial->dice, decoy == ONE_STEP ? 0.1 : 0, 0.8);
	if (decoy == TOO_STEEP) {
		ppm = (struct range){ SLOWEST_RAMP_PPM, FASTEST_RAMP_PPM };
		rows = log_between(&trial->dice, FEWEST_PROBES, trial->rows - from);
	}
	height_us = draw_height_us(trial, rows, ppm);
	if (height_us == 0 || !draw_noise(trial))
		return false;
	remark(trial, "; %s", names[decoy]);
	add_climb(trial, from, decoy == ONE_STEP ? 1e-3 : rows, height_us);
	expect(trial, cause, ANY_KIND);
	/* A queue that no counter explains may or may not stand high enough to be a finding. */
	if (cause == HEALTHY)
		accept_too(trial, UNEXPLAINED);
	return record(trial);
}

/* Scales the round trips' course to lie between 0 and @width_us. Returns whether it comes back. */
static bool scale_wander(struct trial *trial, double width_us)
{
	double *us = trial->probe_us, low = us[0], high = us[0], rise = 0, fall = 0;

	for (int row = 0; row < trial->rows; row++) {
		low = fmin(low, us[row]);
		high = fmax(high, us[row]);
		rise = fmax(rise, us[row] - low);
		fall = fmax(fall, high - us[row]);
	}
	for (int row = 0; row < trial->rows; row++)
		us[row] = (us[row] - low) / (high - low) * width_us;
	return fall >= LEAST_RETURN * rise;
}

bool plant_wandering_rtt(struct trial *trial, enum cause unused)
{
	static const char *const names[WANDERS] = { "walk", "swing", "offset" };
	struct dice *dice = &trial->dice;
	enum wander wander = below(&trial->kept, WANDERS);
	double width_us = log_between(dice, 0.4, WIDEST_WANDER_US),
	       cycles = log_between(dice, 1.5, 20);
	double phase = between(dice, 0, 1), us = 0;

	draw_sound_scene(trial, 0, 0.5);
	trial->has_probes = true;
	width_us = fmin(width_us, queue_range_us(trial).high);
	/* Lost in the probes' noise, it would be no decoy. */
	trial->probe_sd_us = fmin(trial->probe_sd_us, width_us / 3);
	remark(trial, "; %s of %.2g us", names[wander], width_us);
	if (wander == OFFSET) {
		/* The first probes return before the load has built up. */
		add_line(trial, log_between(dice, 1, 0.01 * trial->rows), trial->rows, width_us, 0);
		return finish_flat(trial, HEALTHY);
	}
	if (wander == SWING)
		remark(trial, ", %.1f cycles", cycles);
	for (int row = 0; row < trial->rows; row++) {
		us = wander == WALK ? us + gaussian(dice)
				    : sin(2 * M_PI * (phase + cycles * row / trial->rows));
		trial->probe_us[row] = us;
	}
	return scale_wander(trial, width_us) && finish_flat(trial, HEALTHY);
}
