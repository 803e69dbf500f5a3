#include "traffic/sequence.h"

#include <stddef.h>
#include <string.h>

const char *rs_message_counter_name(enum rs_message_counter count)
{
	static const char *const names[RS_MESSAGE_COUNTERS] = {
		"sent", "received", "reordered", "duplicated", "lost_in_fabric", "lost_no_buffer"
	};

	return names[count];
}

static struct rs_gap *gap_at(struct rs_sequence *sequence, uint64_t index)
{
	return &sequence->gaps[index % RS_MAX_OPEN_GAPS];
}

static void close_oldest_gap(struct rs_sequence *sequence, uint64_t counts[RS_MESSAGE_COUNTERS])
{
	const struct rs_gap *gap = gap_at(sequence, sequence->gaps_closed++);

	counts[gap->blame] += gap->missing;
}

static void open_gap(struct rs_sequence *sequence, uint64_t missing, int64_t now_ns,
		     uint64_t counts[RS_MESSAGE_COUNTERS])
{
	if (sequence->gaps_opened - sequence->gaps_closed == RS_MAX_OPEN_GAPS)
		close_oldest_gap(sequence, counts);
	*gap_at(sequence, sequence->gaps_opened++) =
		(struct rs_gap){ sequence->next, missing, now_ns,
				 sequence->starved ? RS_MESSAGES_LOST_NO_BUFFER
						   : RS_MESSAGES_LOST_IN_FABRIC };
	if (missing >= RS_SEQUENCE_WINDOW)
		memset(sequence->missing_bits, 0xff, sizeof(sequence->missing_bits));
	for (uint64_t i = 0; missing < RS_SEQUENCE_WINDOW && i < missing; i++) {
		uint64_t bit = (sequence->next + i) % RS_SEQUENCE_WINDOW;

		sequence->missing_bits[bit / 64] |= UINT64_C(1) << bit % 64;
	}
	sequence->next += missing;
}

/* The open gap that holds the missing @number; NULL if that one is closed. */
static struct rs_gap *find_gap(struct rs_sequence *sequence, uint64_t number)
{
	uint64_t low = sequence->gaps_closed, high = sequence->gaps_opened;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (gap_at(sequence, middle)->first <= number)
			low = middle + 1;
		else
			high = middle;
	}
	return low > sequence->gaps_closed ? gap_at(sequence, low - 1) : NULL;
}

/* One that comes after we gave up on it is out of order, but stays lost: its row is written. */
static bool add_late(struct rs_sequence *sequence, uint64_t behind,
		     uint64_t counts[RS_MESSAGE_COUNTERS])
{
	uint64_t number = sequence->next - behind, bit = number % RS_SEQUENCE_WINDOW;
	uint64_t *word = &sequence->missing_bits[bit / 64], mask = UINT64_C(1) << bit % 64;
	struct rs_gap *gap;

	if (behind > RS_SEQUENCE_WINDOW || behind > sequence->next) {
		counts[RS_MESSAGES_REORDERED]++;
		return false;
	}
	if (!(*word & mask)) {
		counts[RS_MESSAGES_DUPLICATED]++;
		return false;
	}
	*word &= ~mask;
	counts[RS_MESSAGES_REORDERED]++;
	gap = find_gap(sequence, number);
	if (!gap)
		return false;
	gap->missing--;
	counts[RS_MESSAGES_RECEIVED]++;
	return true;
}

bool rs_sequence_add_out_of_order(struct rs_sequence *sequence, uint32_t number, int64_t now_ns,
				  uint64_t counts[RS_MESSAGE_COUNTERS])
{
	int64_t ahead = (int32_t)(number - (uint32_t)sequence->next);

	if (ahead < 0)
		return add_late(sequence, (uint64_t)-ahead, counts);
	open_gap(sequence, (uint64_t)ahead, now_ns, counts);
	rs_sequence_step(sequence, counts);
	return true;
}

void rs_sequence_expire(struct rs_sequence *sequence, int64_t now_ns,
			uint64_t counts[RS_MESSAGE_COUNTERS])
{
	while (sequence->gaps_closed < sequence->gaps_opened &&
	       gap_at(sequence, sequence->gaps_closed)->seen_ns <= now_ns - RS_LOSS_WAIT_NS)
		close_oldest_gap(sequence, counts);
}

void rs_sequence_close(struct rs_sequence *sequence, uint64_t sent,
		       uint64_t counts[RS_MESSAGE_COUNTERS])
{
	if (sent > sequence->next)
		open_gap(sequence, sent - sequence->next, 0, counts);
	rs_sequence_expire(sequence, INT64_MAX, counts);
}
