/* Classes that turn on how counters are read and judged. */
#include <math.h>

#include "classes.h"

#define RECEIVER_PAUSED_COLUMNS (AT_RECEIVER(PAUSE_RX) | AT_RECEIVER(PAUSE_RX_US))
#define SENDER_PAUSING_COLUMNS (AT_SENDER(PAUSE_TX) | AT_SENDER(PAUSE_TX_US))
#define FEWEST_SLOW_READINGS 10

/* A fault that moves only @traces. */
static struct fault *add_traced_fault(struct trial *trial, enum cause cause, uint64_t traces)
{
	struct fault *fault = &trial->faults[0];

	add_fault(trial, cause, chance(&trial->kept, 0.6));
	fault->traces = traces;
	fault->supported = supported_by(trial, traces);
	return fault;
}

bool plant_steady_trouble(struct trial *trial, enum cause unused)
{
	static const uint64_t kinds[] = {
		ECN_COLUMNS,
		ECN_COLUMNS,
		PAUSED_COLUMNS,
		PAUSE_COLUMNS,
		RNR_COLUMNS,
		SEQUENCE_COLUMNS,
		AT_SENDER(RETRANSMIT),
		AT_RECEIVER(PORT_RX_DISCARDS),
		AT_RECEIVER(PHY_ERRORS),
		AT_SENDER(PHY_ERRORS),
	};
	uint64_t columns = ONE_OF(&trial->kept, kinds);
	bool dips = chance(&trial->kept, 0.2), no_durations = chance(&trial->kept, 0.3);

	draw_sound_scene(trial, columns == RNR_COLUMNS ? BIT(RECEIVER_NOT_READY) : 0, 0.5);
	if (no_durations)
		trial->columns &= ~PAUSE_TIME_COLUMNS;
	trial->background = trial->over_level = columns;
	if (dips)
		add_fault(trial, UNEXPLAINED, chance(&trial->kept, 0.6));
	return columns & trial->columns &&
	       (dips ? finish_dips(trial, 0) : finish_flat(trial, HEALTHY)) &&
	       trial->answer.required & ~BIT(UNEXPLAINED);
}

bool plant_cnp_trickle(struct trial *trial, enum cause unused)
{
	draw_sound_scene(trial, 0, 0.5);
	trial->background = ECN_COLUMNS;
	return trial->columns & CNP_COLUMNS && finish_flat(trial, HEALTHY) &&
	       trial->answer.accepted == BIT(HEALTHY) && trial->answer.risen;
}

/* Loss that brings no NAK and no ACK timeout. */
bool plant_hidden_loss(struct trial *trial, enum cause unused)
{
	static const uint64_t kinds[] = {
		AT_SENDER(RETRANSMIT),
		AT_RECEIVER(PORT_RX_DISCARDS),
		AT_SENDER(RETRANSMIT) | AT_RECEIVER(PORT_RX_DISCARDS),
		AT_SENDER(SLOW_RESTART_CNP) | CNP_COLUMNS,
		AT_RECEIVER(SLOW_RESTART_CNP) | CNP_COLUMNS,
		AT_SENDER(SLOW_RESTART_CNP) | AT_SENDER(RETRANSMIT) | AT_SENDER(CNP_HANDLED),
	};

	draw_sound_scene(trial, 0, FOLDER_SHARE);
	return add_traced_fault(trial, PACKET_LOSS, ONE_OF(&trial->kept, kinds))->supported ==
		       PACKET_LOSS &&
	       finish_dips(trial, 0);
}

bool plant_other_priority(struct trial *trial, enum cause unused)
{
	uint64_t traces = OTHER_PAUSED_COLUMNS;

	draw_sound_scene(trial, 0, FOLDER_SHARE);
	traces |= sometimes(trial, 0.65, OTHER_PAUSE_COLUMNS);
	traces |= sometimes(trial, 0.35, ECN_COLUMNS);
	trial->columns |= AT_SENDER(OTHER_PAUSE_RX) | sometimes(trial, 0.7, OTHER_PAUSED_COLUMNS);
	trial->columns |= sometimes(trial, 0.5, OTHER_PAUSE_COLUMNS);
	add_traced_fault(trial, PFC_BACKPRESSURE, traces);
	return finish_dips(trial, 0);
}

bool plant_slow_pauses(struct trial *trial, enum cause unused)
{
	double pace_s = between(&trial->dice, 0.5, 1);

	draw_sound_scene(trial, 0, FOLDER_SHARE);
	trial->interval_s = (5 << below(&trial->dice, 3)) * 1e-3;
	trial->columns |= AT_SENDER(PAUSE_RX_US) | AT_SENDER(CNP_HANDLED);
	add_traced_fault(trial, PFC_BACKPRESSURE,
			 PAUSED_COLUMNS | ECN_COLUMNS | sometimes(trial, 0.65, PAUSE_COLUMNS));
	if (!schedule_dips(trial, 0) || !shape_dips(trial))
		return false;
	/* Only now, so that the dips may come more often than the readings. */
	for (int side = 0; side < SIDES; side++)
		trial->readers[side][1].pace = (int)(pace_s / trial->interval_s);
	return trial->rows * trial->interval_s >= FEWEST_SLOW_READINGS * pace_s && record(trial);
}

/* These hold up or lose only acknowledgements. */
bool plant_wrong_direction(struct trial *trial, enum cause unused)
{
	static const uint64_t kinds[] = { RECEIVER_PAUSED_COLUMNS, SENDER_PAUSING_COLUMNS,
					  RECEIVER_PAUSED_COLUMNS | SENDER_PAUSING_COLUMNS,
					  AT_SENDER(PORT_RX_DISCARDS) };
	uint64_t traces = ONE_OF(&trial->kept, kinds);
	double kind = between(&trial->kept, 0, 1),
	       depth = kind < 0.25 ? 0 : between(&trial->dice, 0.15, 0.8);
	double paused_share = log_between(&trial->dice, 3 * PAUSED_LEVEL, 0.8);
	double mean = log_between(&trial->dice, 3, 300) * PAUSE_LEVEL_A_SECOND;

	draw_sound_scene(trial, 0, kind < 0.5 && depth > 0 ? 1 : 0.5);
	if (!(traces & trial->columns))
		return false;
	if (kind >= 0.5) {
		add_traced_fault(trial, PFC_BACKPRESSURE,
				 traces | sometimes(trial, 0.4, ECN_COLUMNS));
		return finish_dips(trial, 0);
	}
	trial->level_gbps *= 1 - depth;
	trial->steady = traces;
	for (int row = 0; row < trial->rows; row++) {
		trial->events[row] = poisson(&trial->dice, mean * trial->interval_s);
		trial->paused[row] = paused_share * between(&trial->dice, 0.8, 1.2);
	}
	return finish_flat(trial, depth > 0 ? UNEXPLAINED : HEALTHY);
}

bool plant_held_samplers(struct trial *trial, enum cause unused)
{
	struct fault *fault = &trial->faults[0];

	draw_sound_scene(trial, 0, 0.6);
	trial->has_stalls = trial->held_samplers = true;
	/* Long enough for several CNPs a row to stay under their level. */
	trial->interval_s = fmax(trial->interval_s, 0.01);
	trial->columns |= trial->read ? AT_RECEIVER(CNP_SENT) : AT_SENDER(CNP_HANDLED);
	trial->background = ECN_COLUMNS;
	trial->over_level = sometimes(trial, 0.4, ECN_COLUMNS);
	add_fault(trial, HOST_STALL, chance(&trial->kept, 0.6));
	remark(trial, "; stalls hold up the local readers");
	/* A reading must be missed, and the one after it must hold more CNPs for that. */
	return schedule_dips(trial, 0) &&
	       fault->length >= 2 * trial->readers[trial->read ? RECEIVER : SENDER][0].pace &&
	       shape_dips(trial) && record(trial) &&
	       largest_total(trial, CNP_COLUMNS) >= trial->rows;
}
