/* Tells lost, reordered and duplicated messages apart by their numbers. It reads no clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* A message is lost once a later one has been here for this long, or this many later ones have. */
#define RS_LOSS_WAIT_NS (300 * RS_MS)
enum { RS_SEQUENCE_WINDOW = 1 << 16, RS_MAX_OPEN_GAPS = 1 << 10 };

enum rs_message_counter {
	RS_MESSAGES_SENT,
	RS_MESSAGES_RECEIVED, /* Each once. */
	RS_MESSAGES_REORDERED,
	RS_MESSAGES_DUPLICATED,
	RS_MESSAGES_LOST_IN_FABRIC,
	RS_MESSAGES_LOST_NO_BUFFER,
	RS_MESSAGE_COUNTERS
};

/* "lost_no_buffer" */
const char *rs_message_counter_name(enum rs_message_counter count);

struct rs_gap {
	uint64_t first, missing;
	int64_t seen_ns;
	enum rs_message_counter blame;
};

/* Of one QP. Starts as all zeros. Each call adds to @counts. */
struct rs_sequence {
	uint64_t next; /* One past the highest number seen. */
	bool starved;  /* Set by the caller: no receive was posted for a time before the next. */
	uint64_t gaps_closed, gaps_opened;
	uint64_t missing_bits[RS_SEQUENCE_WINDOW / 64];
	struct rs_gap gaps[RS_MAX_OPEN_GAPS];
};

bool rs_sequence_add_out_of_order(struct rs_sequence *sequence, uint32_t number, int64_t now_ns,
				  uint64_t counts[RS_MESSAGE_COUNTERS]);

static inline void rs_sequence_step(struct rs_sequence *sequence,
				    uint64_t counts[RS_MESSAGE_COUNTERS])
{
	uint64_t bit = sequence->next++ % RS_SEQUENCE_WINDOW;

	sequence->missing_bits[bit / 64] &= ~(UINT64_C(1) << bit % 64);
	sequence->starved = false;
	counts[RS_MESSAGES_RECEIVED]++;
}

/* @number is the low 32 bits of a count from 0. True if the message counts as received. */
static inline bool rs_sequence_add(struct rs_sequence *sequence, uint32_t number, int64_t now_ns,
				   uint64_t counts[RS_MESSAGE_COUNTERS])
{
	if (number != (uint32_t)sequence->next)
		return rs_sequence_add_out_of_order(sequence, number, now_ns, counts);
	rs_sequence_step(sequence, counts);
	return true;
}

/* Gives up on the messages that have been missed since before @now_ns, less the wait. */
void rs_sequence_expire(struct rs_sequence *sequence, int64_t now_ns,
			uint64_t counts[RS_MESSAGE_COUNTERS]);

/* Gives up on all, and on those of the first @sent that no later one has shown to be missing. */
void rs_sequence_close(struct rs_sequence *sequence, uint64_t sent,
		       uint64_t counts[RS_MESSAGE_COUNTERS]);
