/* Classes whose rate does something else than dip again and again. */
#include <math.h>

#include "classes.h"

/* One or two falls have no others like them, so they must stand further from the noise. */
#define LONE_FALL_FACTOR 2.5
#define DEEPEST_LEAST 0.7
/* The chance of a burst inside the falls by accident, below which it must be taken as evidence. */
#define TELLING_CHANCE 1e-3
#define LONGEST_EVENT_SHARE 0.02
/* Clear of the 5% below a ceiling from which any shortfall counts. */
#define LEAST_SHORTFALL 0.08
#define SAMPLES_A_ROW 8
#define FEWEST_HEALTHY_ROWS 10

enum move { FALL, RISE, FALL_AND_RISE, DEAD_START, MOVES };
enum wave { SINE_WAVE, SQUARE_WAVE, SAWTOOTH_WAVE, LONG_SAWTOOTH, WAVES };

static bool draw_noise_for_lone_falls(struct trial *trial)
{
	if (!draw_noise(trial))
		return false;
	trial->least_depth *= LONE_FALL_FACTOR;
	return trial->least_depth <= DEEPEST_LEAST;
}

bool plant_event(struct trial *trial, enum cause unused)
{
	enum cause cause = draw_cause(trial, false);
	int falls = 1 + below(&trial->kept, 2);
	bool telling = chance(&trial->kept, 0.8);
	struct fault *fault = &trial->faults[0];
	double share = 0;

	draw_sound_scene(trial, BIT(cause), FOLDER_SHARE);
	add_fault(trial, cause, false);
	fault->length = log_between(&trial->dice, 1, LONGEST_EVENT_SHARE * trial->rows / 2);
	fault->spread = between(&trial->dice, 1, 2);
	for (int i = 0; i < falls; i++) {
		double length = draw_length(trial, fault);

		if (length > LONGEST_EVENT_SHARE * trial->rows ||
		    !place(trial, fault, between(&trial->dice, 0, trial->rows), length))
			return false;
		share += (length + longest_reach(trial)) / trial->rows;
	}
	sort_dips(trial);
	if (!draw_noise_for_lone_falls(trial) || !carve_dips(trial))
		return false;
	expect(trial, fault->supported, EVENT);
	trial->answer.aperiodic = true;
	if (!columns_of(fault->supported) || pow(share, falls) <= TELLING_CHANCE)
		return record(trial);
	remark(trial, "; chance %.2g", pow(share, falls));
	accept_too(trial, UNEXPLAINED);
	trial->answer.kind = ANY_KIND;
	return !telling && record(trial);
}

/* The rows in which the rate is down. The higher level takes from 1% of the run. */
static struct range draw_low_stretch(struct trial *trial, enum move move)
{
	struct dice *dice = &trial->dice;
	double high = trial->rows * (chance(&trial->kept, 0.4) ? between(dice, 0.01, 0.05)
							       : between(dice, 0.05, 0.95));
	double before = move == FALL ? high : high * between(dice, 0.2, 0.8);

	if (move == DEAD_START)
		return (struct range){ 0, trial->rows * between(dice, 0.05, 0.6) };
	if (move == RISE)
		return (struct range){ 0, trial->rows - high };
	return (struct range){ before, trial->rows - (high - before) };
}

/* Each level must last for the noise to average out, and for the counters to be read in it. */
static bool levels_last(const struct trial *trial, struct range low)
{
	double least = 3 * margin(trial), after = trial->rows - low.high;

	return low.high - low.low >= least && (low.low == 0 || low.low >= least) &&
	       (after < 1 || after >= least);
}

/* @edge is the rows that each change takes. */
static void lower(struct trial *trial, struct range low, double depth, double edge)
{
	for (int row = (int)low.low; row < fmin(low.high, trial->rows); row++) {
		double since = low.low > 0 ? row + 1 - low.low : edge;
		double until = low.high <= trial->rows - 1 ? low.high - row : edge;

		trial->loss[row] = depth * fmin(1, fmin(since, until) / edge);
	}
}

bool plant_level_change(struct trial *trial, enum cause unused)
{
	static const char *const names[MOVES] = { "fall", "rise", "fall and rise", "dead start" };
	enum move move = below(&trial->kept, MOVES);
	uint64_t traces = draw_lasting_traces(trial);
	struct range low;
	double depth, edge = 1;

	draw_sound_scene(trial, 0, 0.5);
	low = draw_low_stretch(trial, move);
	if (!draw_noise_for_lone_falls(trial) || !levels_last(trial, low))
		return false;
	depth = log_between(&trial->dice, fmax(trial->least_depth, LEAST_SHORTFALL), 0.9);
	if (chance(&trial->dice, 0.3))
		edge = log_between(&trial->dice, 1, 0.1 * (low.high - low.low));
	/* Where nothing is sent, nothing is marked. */
	if (move == DEAD_START) {
		depth = 1;
		traces &= ~ECN_COLUMNS;
	}
	lower(trial, low, depth, edge);
	remark(trial, "; %s: %.3g%% down in rows %.0f to %.0f, edges of %.0f rows", names[move],
	       100 * depth, low.low, low.high, edge);
	count_while_down(trial, traces);
	expect(trial, supported_by(trial, traces),
	       move == FALL || move == RISE ? LEVEL_CHANGE : ANY_KIND);
	/* A bare file's log may have begun before its job. */
	if (move == DEAD_START && trial->form == BARE_CSV && !(traces & trial->columns))
		accept_too(trial, HEALTHY);
	trial->answer.aperiodic = true;
	return record(trial);
}

/* The share of the swing that is lost, @x of the way from one cut to the next. */
static double wave_at(enum wave wave, double x, double duty)
{
	switch (wave) {
	case SINE_WAVE:
		return pow(sin(M_PI * x), 2);
	case SQUARE_WAVE:
		return x < duty;
	default:
		return 1 - x;
	}
}

/* Returns the mean period. Each cut is one event, and the jitter accumulates. */
static double swing(struct trial *trial, enum wave wave, double period, double jitter,
		    struct range depth)
{
	double duty = between(&trial->dice, 0.3, 0.7),
	       burst = round(log_between(&trial->dice, 1, 500));
	double first = -between(&trial->dice, 0, period), cut = first, length = period;
	int cycles = 0;

	for (int row = 0; row < trial->rows; row++) {
		double sum = 0;

		trial->events[row] = 0;
		for (int i = 0; i < SAMPLES_A_ROW; i++) {
			double time = row + (i + 0.5) / SAMPLES_A_ROW;

			if (time >= cut + length) {
				cut += length;
				length = period * (1 + jitter * gaussian(&trial->dice));
				trial->events[row] = ceil(burst * between(&trial->dice, 0.5, 1));
				cycles++;
			}
			sum += wave_at(wave, (time - cut) / length, duty);
		}
		trial->loss[row] = depth.low + (depth.high - depth.low) * sum / SAMPLES_A_ROW;
		trial->paused[row] = trial->loss[row];
	}
	return (cut - first) / cycles;
}

/* So that each counter follows the swing, and shows no rhythm of its own. */
static void read_often(struct trial *trial, double period)
{
	for (int side = 0; side < SIDES; side++) {
		for (int source = 0; source < 2; source++) {
			struct reader *reader = &trial->readers[side][source];

			reader->pace = (int)fmin(reader->pace, period / 4);
			reader->lag = (int)fmin(reader->lag, reader->pace);
		}
	}
}

bool plant_oscillation(struct trial *trial, enum cause unused)
{
	static const char *const names[WAVES] = { "sine", "square", "sawtooth", "long sawtooth" };
	struct dice *dice = &trial->dice;
	enum wave wave = below(&trial->kept, WAVES);
	double jitter = chance(&trial->kept, 0.5) ? log_between(dice, 0.002, 0.03) : 0, period,
	       height;
	struct range depth = { 0 };

	draw_sound_scene(trial, 0, 0.5);
	trial->steady = draw_lasting_traces(trial);
	period = wave == LONG_SAWTOOTH ? log_between(dice, 13, trial->rows / 20.0)
				       : 4 + below(dice, 8);
	period = floor(period) + between(dice, 0.1, 0.9);
	if (trial->steady)
		read_often(trial, period);
	if (!draw_noise(trial) || trial->least_depth > 0.3)
		return false;
	/* Rows of a quarter of the period flatten the swing. */
	height = log_between(dice, 1.5 * trial->least_depth, 0.6);
	if (wave == LONG_SAWTOOTH && trial->form == RUN_FOLDER)
		depth.low = height * between(dice, 0.1, 0.5);
	depth.high = depth.low + height;
	period = swing(trial, wave, period, jitter, depth);
	remark(trial, "; %s every %.2f rows, jitter %.1f%%, %.3g to %.3g%% down", names[wave],
	       period, 100 * jitter, 100 * depth.low, 100 * depth.high);
	/* Otherwise it may be called dips, or a level below the ceiling. */
	expect(trial, supported_by(trial, trial->steady),
	       period < 6 || (wave == SINE_WAVE && period < 8) ? OSCILLATION : ANY_KIND);
	expect_period(trial, 0, period, jitter / sqrt(trial->rows / period));
	return record(trial);
}

bool plant_dense_loss(struct trial *trial, enum cause unused)
{
	static const uint64_t kinds[] = { SEQUENCE_COLUMNS, SEQUENCE_COLUMNS, AT_SENDER(RETRANSMIT),
					  SEQUENCE_COLUMNS | CNP_COLUMNS |
						  AT_SENDER(SLOW_RESTART_CNP),
					  SEQUENCE_COLUMNS | AT_RECEIVER(PHY_ERRORS) };
	double losses_a_row = log_between(&trial->dice, 0.1, 10),
	       recovery = between(&trial->dice, 0, 0.7);
	double cost, owed = 0;

	draw_sound_scene(trial, 0, 0.5);
	trial->steady = ONE_OF(&trial->kept, kinds);
	if (!draw_noise(trial))
		return false;
	cost = log_between(&trial->dice, trial->least_depth, 1) / fmax(1, sqrt(losses_a_row));
	for (int row = 0; row < trial->rows; row++) {
		trial->events[row] = poisson(&trial->dice, losses_a_row);
		trial->paused[row] = 0;
		owed = recovery * owed +
		       cost * trial->events[row] * between(&trial->dice, 0.5, 1.5);
		trial->loss[row] = 1 - exp(-owed);
	}
	remark(trial, "; %.2g losses a row, each costing %.2g of it, with %.0f%% carried over",
	       losses_a_row, cost, 100 * recovery);
	expect(trial, supported_by(trial, trial->steady), ANY_KIND);
	trial->answer.aperiodic = true;
	return trial->steady & trial->columns & LOSS_COLUMNS && record(trial);
}

/* Leaves @measured rows with a rate, and the others empty. */
static void leave_unmeasured(struct trial *trial, int measured)
{
	for (int row = 0; row < trial->rows; row++) {
		if (below(&trial->dice, trial->rows - row) < measured)
			measured--;
		else
			trial->wobble[row] = NAN;
	}
}

/* So few rows cannot tell much noise from a fall. */
static void quieten(struct trial *trial)
{
	trial->noise_sd = fmin(trial->noise_sd, log_between(&trial->dice, 1e-4, 7e-4));
}

bool plant_few_rows(struct trial *trial, enum cause unused)
{
	bool enough = chance(&trial->kept, 0.25), gaps = chance(&trial->kept, 0.25);
	int measured = enough ? FEWEST_HEALTHY_ROWS + below(&trial->dice, 10)
			      : 1 + below(&trial->dice, FEWEST_HEALTHY_ROWS - 1);

	draw_sound_scene(trial, 0, 0.6);
	quieten(trial);
	/* A bare file's one row has no length. */
	if (!draw_noise(trial) || (measured == 1 && trial->form == BARE_CSV))
		return false;
	trial->rows = gaps && !enough ? measured + 1 + below(&trial->dice, 50) : measured;
	leave_unmeasured(trial, measured);
	remark(trial, "; %d measured", measured);
	expect(trial, enough ? HEALTHY : INCONCLUSIVE, ANY_KIND);
	trial->steady = sometimes(trial, 0.15, SEQUENCE_COLUMNS);
	for (int row = 0; row < trial->rows; row++) {
		trial->events[row] = row == 0;
		trial->paused[row] = 0;
	}
	if (!record(trial))
		return false;
	if (trial->answer.risen)
		expect(trial, PACKET_LOSS, STEADY_TROUBLE);
	return true;
}

/* The rate is 0 in the last rows, from the first of which @traces rise. */
static bool end_in_outage(struct trial *trial, uint64_t traces)
{
	int first = trial->rows - (int)log_between(&trial->dice, margin(trial), 0.1 * trial->rows);

	trial->failure = "a send failed: transport retry counter exceeded (status 12)";
	trial->steady = traces;
	for (int row = 0; row < trial->rows; row++) {
		trial->loss[row] = row >= first;
		trial->events[row] = row == first;
		trial->paused[row] = 0;
	}
	remark(trial, "; nothing from row %d", first);
	if (!record(trial))
		return false;
	/* A link that went down explains the failure. Timeouts may only repeat it. */
	if (trial->answer.risen & BIT(LINK_ERRORS))
		expect(trial, LINK_ERRORS, ANY_KIND);
	else if (trial->answer.risen & BIT(PACKET_LOSS))
		accept_too(trial, PACKET_LOSS);
	return true;
}

bool plant_failed_run(struct trial *trial, enum cause unused)
{
	static const char *const failures[] = {
		"a send failed: transport retry counter exceeded (status 12)",
		"a send failed: remote access error (status 10)",
		"the server closed the connection",
	};
	static const uint64_t endings[] = { 0, AT_SENDER(ACK_TIMEOUT),
					    AT_SENDER(ACK_TIMEOUT) | AT_SENDER(LINK_DOWN),
					    AT_RECEIVER(LINK_DOWN) };
	double kind = between(&trial->kept, 0, 1);

	draw_sound_scene(trial, 0, 1);
	trial->failure = ONE_OF(&trial->dice, failures);
	if (kind < 0.2) {
		add_fault(trial, HOST_STALL, chance(&trial->kept, 0.5));
		if (!finish_dips(trial, 0))
			return false;
		expect(trial, RUN_FAILED, ANY_KIND);
		return true;
	}
	expect(trial, RUN_FAILED, ANY_KIND);
	if (kind < 0.4)
		quieten(trial);
	if (!draw_noise(trial))
		return false;
	if (kind < 0.4)
		trial->rows = (int)log_between(&trial->dice, 1, 30);
	return kind < 0.6 ? record(trial) : end_in_outage(trial, ONE_OF(&trial->kept, endings));
}
