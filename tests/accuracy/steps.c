/* The steps that the classes share. */
#include "classes.h"

#define OVER_LEVEL_SHARE 0.3

static const enum cause dip_causes[] = { LINK_ERRORS,	   RECEIVER_NOT_READY, PACKET_LOSS,
					 PFC_BACKPRESSURE, ECN_CONGESTION,     HOST_STALL,
					 UNEXPLAINED };

enum cause draw_cause(struct trial *trial, bool periodic)
{
	if (periodic && chance(&trial->kept, 0.2))
		return CLOCK_MISMATCH;
	return ONE_OF(&trial->kept, dip_causes);
}

void draw_sound_scene(struct trial *trial, unsigned causes, double folder_share)
{
	/* Neither WRITE nor READ takes a receive buffer. */
	bool folder = chance(&trial->kept, folder_share) && !(causes & BIT(RECEIVER_NOT_READY));

	draw_scene(trial, folder ? RUN_FOLDER : BARE_CSV);
	if (chance(&trial->kept, 0.25) && !(causes & BIT(CLOCK_MISMATCH)))
		slow_the_sender(trial);
}

void add_background(struct trial *trial)
{
	static const uint64_t kinds[] = { ECN_COLUMNS, ECN_COLUMNS, PAUSED_COLUMNS, PAUSE_COLUMNS,
					  ECN_COLUMNS | PAUSE_COLUMNS };

	trial->background = ONE_OF(&trial->kept, kinds);
	trial->over_level = sometimes(trial, OVER_LEVEL_SHARE, ECN_COLUMNS);
	trial->over_level |= sometimes(trial, OVER_LEVEL_SHARE, PAUSE_COLUMNS);
	trial->over_level &= trial->background;
}

bool record(struct trial *trial)
{
	if (trial->has_probes && !draw_probes(trial))
		return false;
	draw_stalls(trial);
	draw_counters(trial);
	return evidence_is_fair(trial) && expect_counters(trial);
}

bool finish_flat(struct trial *trial, enum cause cause)
{
	expect(trial, cause, cause == HEALTHY ? ANY_KIND : LEVEL_CHANGE);
	trial->answer.counts_dips = true;
	return draw_noise(trial) && record(trial);
}

bool shape_dips(struct trial *trial)
{
	return draw_noise(trial) && carve_dips(trial) && expect_faults(trial);
}

bool finish_dips(struct trial *trial, double most_intruders_a_beat)
{
	return schedule_dips(trial, most_intruders_a_beat) && shape_dips(trial) && record(trial);
}

uint64_t draw_lasting_traces(struct trial *trial)
{
	static const uint64_t kinds[] = { 0,
					  0,
					  0,
					  PAUSED_COLUMNS,
					  PAUSE_COLUMNS,
					  PAUSE_COLUMNS | ECN_COLUMNS,
					  ECN_COLUMNS,
					  ECN_COLUMNS,
					  SEQUENCE_COLUMNS,
					  SEQUENCE_COLUMNS | CNP_COLUMNS,
					  AT_SENDER(RETRANSMIT),
					  AT_RECEIVER(PHY_ERRORS) | SEQUENCE_COLUMNS };

	return ONE_OF(&trial->kept, kinds);
}
