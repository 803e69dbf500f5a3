#include "pingpong.h"

#include <sys/param.h>

enum { WARM_UP_PINGS = 1000, WARM_UP_SHARE = 10, TURNS_PER_ROW = 4, MIN_POLLS_PER_TIMEOUT = 8 };

#define WARM_UP_NS (100 * RS_MS)
#define MAX_TURN_NS (10 * RS_MS)

/*
 * With WRITE a word is the message's last byte, since two bytes need not land together: the flags,
 * and the number's lowest bits. An end numbers its pings at most MAX_AHEAD above what it has heard,
 * so that the other end can restore the rest, however many were lost.
 */
enum { FLAGS_SHIFT = 24, BYTE_NUMBERS = 32, MAX_AHEAD = BYTE_NUMBERS / 4 - 1 };

static bool is_newer(uint32_t number, uint32_t than)
{
	return ((than - number) & RS_PING_NUMBER) > RS_PING_NUMBER / 2;
}

static uint32_t word_to_byte(uint32_t word)
{
	return (word & ~RS_PING_NUMBER) >> FLAGS_SHIFT | word % BYTE_NUMBERS;
}

static uint32_t byte_to_word(struct rs_pingpong *pingpong, uint32_t byte)
{
	uint32_t flags = byte << FLAGS_SHIFT & ~RS_PING_NUMBER;
	uint32_t lowest = pingpong->heard - BYTE_NUMBERS / 2;
	uint32_t number = (lowest + (byte - lowest) % BYTE_NUMBERS) & RS_PING_NUMBER;

	if (!(flags & (RS_PING_ASKS | RS_PING_ANSWERS)))
		return flags;
	if (is_newer(number, pingpong->heard))
		pingpong->heard = number;
	return flags | number;
}

static bool is_past_end(const struct rs_pingpong *pingpong, int64_t time_ns)
{
	return pingpong->plan.duration_ns &&
	       time_ns - pingpong->origin_ns >= pingpong->plan.duration_ns;
}

/* However short the run, each end measures one ping. */
static bool is_finished(const struct rs_pingpong *pingpong)
{
	return atomic_load_explicit(&pingpong->ending, memory_order_relaxed) ||
	       (pingpong->measured_pings && (pingpong->measured_pings == pingpong->plan.pings ||
					     is_past_end(pingpong, pingpong->now_ns)));
}

static void take_turn(struct rs_pingpong *pingpong)
{
	pingpong->has_turn = true;
	pingpong->turn_ends_ns =
		pingpong->now_ns + MIN(pingpong->plan.interval_ns / TURNS_PER_ROW, MAX_TURN_NS);
}

static uint32_t ask(struct rs_pingpong *pingpong, uint32_t number)
{
	pingpong->asked = number & RS_PING_NUMBER;
	pingpong->waiting = true;
	pingpong->waited_ns = 0;
	return RS_PING_ASKS | pingpong->asked |
	       (pingpong->now_ns >= pingpong->turn_ends_ns ? RS_PING_OFFERS_TURN : 0);
}

static uint32_t answer(struct rs_pingpong *pingpong, uint32_t word)
{
	uint32_t number = word & RS_PING_NUMBER, reply = RS_PING_ANSWERS | number;

	/* A duplicate, or one that was overtaken, says nothing of whose turn it is. */
	if (!is_newer(number, pingpong->remote_asked))
		return reply;
	pingpong->remote_asked = number;
	/* After a loss both may have taken the turn. Then the client keeps it. */
	pingpong->has_turn &= pingpong->leads && pingpong->waiting;
	/* The ping shares the answer's number, which therefore must be new to us. */
	if (!(word & RS_PING_OFFERS_TURN) || pingpong->waiting || is_finished(pingpong) ||
	    !is_newer(number, pingpong->asked))
		return reply;
	take_turn(pingpong);
	return reply | ask(pingpong, number);
}

static uint32_t next_number(const struct rs_pingpong *pingpong)
{
	uint32_t latest = is_newer(pingpong->remote_asked, pingpong->asked) ? pingpong->remote_asked
									    : pingpong->asked;

	/* Not the first unanswered number again: a stalled end may be about to answer that. */
	if (pingpong->op == RS_WRITE && is_newer(latest + 1, pingpong->heard + MAX_AHEAD))
		return pingpong->heard + 2;
	return latest + 1;
}

static uint32_t next_ping(struct rs_pingpong *pingpong)
{
	bool enough;

	if (pingpong->waiting)
		return 0;
	enough = is_finished(pingpong);
	/* The message that passed the turn was lost. The client's timeout is the shorter. */
	if (!pingpong->has_turn && !enough && pingpong->lossy &&
	    pingpong->silent_ns >= (pingpong->leads ? 2 : 3) * pingpong->plan.timeout_ns)
		take_turn(pingpong);
	if (!pingpong->has_turn)
		return 0;
	if (enough || (pingpong->op == RS_READ && pingpong->now_ns >= pingpong->turn_ends_ns)) {
		pingpong->has_turn = false;
		return enough ? RS_PING_OFFERS_TURN : RS_PING_LENDS_TURN;
	}
	return ask(pingpong, next_number(pingpong));
}

static void begin(struct rs_pingpong *pingpong, int64_t now_ns)
{
	pingpong->begun = true;
	pingpong->origin_ns = pingpong->now_ns = pingpong->slice_ring.open->start_ns = now_ns;
	pingpong->next_row_ns = now_ns + pingpong->plan.interval_ns;
	if (pingpong->leads)
		take_turn(pingpong);
	/* The server sees no READ, so its run begins when it is first lent the turn. */
	if (pingpong->op == RS_READ)
		pingpong->turn_ends_ns = now_ns;
}

static void check_answer(struct rs_pingpong *pingpong)
{
	struct rs_ping_step *step = &pingpong->step;

	step->answered =
		step->in & RS_PING_ANSWERS && (step->in & RS_PING_NUMBER) == pingpong->asked;
	step->lost =
		!step->in && pingpong->lossy && pingpong->waited_ns >= pingpong->plan.timeout_ns;
	if (!step->answered && !step->lost)
		return;
	pingpong->waiting = false;
	if (pingpong->slice_ring.open->warm_up)
		pingpong->warm_up_pings++;
	else
		pingpong->measured_pings++;
}

uint32_t rs_pingpong_step(struct rs_pingpong *pingpong, int64_t now_ns, uint32_t word)
{
	int64_t polled_ns;

	if (word && pingpong->op == RS_WRITE)
		word = byte_to_word(pingpong, word);
	if (!pingpong->begun && !pingpong->leads && !word)
		return 0;
	if (!pingpong->begun)
		begin(pingpong, now_ns);
	pingpong->step = (struct rs_ping_step){ .in = word, .gap_ns = now_ns - pingpong->now_ns };
	pingpong->now_ns = now_ns;
	polled_ns = MIN(pingpong->step.gap_ns, pingpong->plan.timeout_ns / MIN_POLLS_PER_TIMEOUT);
	pingpong->waited_ns += polled_ns;
	pingpong->silent_ns = word ? 0 : pingpong->silent_ns + polled_ns;
	if (pingpong->waiting)
		check_answer(pingpong);
	if (word == RS_PING_LENDS_TURN || (word == RS_PING_OFFERS_TURN && !is_finished(pingpong)))
		take_turn(pingpong);
	pingpong->step.out = word & RS_PING_ASKS ? answer(pingpong, word) : next_ping(pingpong);
	return pingpong->op == RS_WRITE ? word_to_byte(pingpong->step.out) : pingpong->step.out;
}

static void keep_longest_gap(struct rs_span *longest, const struct rs_pingpong *pingpong)
{
	if (pingpong->step.gap_ns > longest->length_ns) {
		longest->length_ns = pingpong->step.gap_ns;
		longest->end_ns = pingpong->now_ns;
	}
}

/* A ping's hold ends only with the next poll, since the stall may come as its answer is posted. */
static void record_holds(struct rs_pingpong *pingpong)
{
	uint32_t in = pingpong->step.in;
	bool backlog;

	if (pingpong->holding) {
		keep_longest_gap(&pingpong->hold, pingpong);
		rs_slice_ring_add_hold(&pingpong->slice_ring, &pingpong->hold);
	}
	keep_longest_gap(&pingpong->longest_gap, pingpong);
	/* In a gap this long the other end timed out and sent more pings, which all had to wait. */
	backlog = pingpong->lossy && pingpong->longest_gap.length_ns >= pingpong->plan.timeout_ns;
	pingpong->holding = in & RS_PING_ASKS || (in && backlog);
	if (pingpong->holding) {
		pingpong->hold = pingpong->longest_gap;
		pingpong->hold.number = in & RS_PING_ASKS ? in & RS_PING_NUMBER : UINT32_MAX;
	}
	if (backlog ? !in && pingpong->step.gap_ns < pingpong->plan.timeout_ns : in != 0)
		pingpong->longest_gap.length_ns = 0;
}

static void record_ping(struct rs_pingpong *pingpong, bool lost)
{
	struct rs_span *ping = &pingpong->ping;

	ping->length_ns = pingpong->now_ns - ping->end_ns;
	ping->end_ns = pingpong->now_ns;
	ping->lost = lost;
	rs_slice_ring_add_ping(&pingpong->slice_ring, ping);
}

static void record_pings(struct rs_pingpong *pingpong)
{
	const struct rs_ping_step *step = &pingpong->step;
	int64_t duration_ns = pingpong->plan.duration_ns;

	pingpong->ping.gap_ns = MAX(pingpong->ping.gap_ns, step->gap_ns);
	if (step->answered || step->lost)
		record_ping(pingpong, step->lost);
	else if (step->in & RS_PING_ANSWERS)
		pingpong->slice_ring.open->late++;
	if (!(step->out & RS_PING_ASKS))
		return;
	pingpong->ping = (struct rs_span){ .end_ns = pingpong->now_ns, .number = pingpong->asked };
	if (!pingpong->warm_up_ends_ns)
		pingpong->warm_up_ends_ns =
			pingpong->now_ns +
			(duration_ns ? MIN(duration_ns / WARM_UP_SHARE, WARM_UP_NS) : WARM_UP_NS);
}

static void end_row(struct rs_pingpong *pingpong)
{
	int64_t interval_ns = pingpong->plan.interval_ns;
	int64_t end_ns = pingpong->now_ns - (pingpong->now_ns - pingpong->origin_ns) % interval_ns;

	pingpong->next_row_ns = end_ns + interval_ns;
	/* The ping under way at the run's end belongs to the last row, not to one of its own. */
	if (pingpong->done_reported || !is_past_end(pingpong, end_ns) ||
	    is_past_end(pingpong, end_ns - interval_ns))
		rs_slice_ring_cut(&pingpong->slice_ring, end_ns, pingpong->done_reported);
}

void rs_pingpong_record(struct rs_pingpong *pingpong)
{
	struct rs_slice_ring *slice_ring = &pingpong->slice_ring;

	if (!pingpong->begun)
		return;
	if (pingpong->now_ns >= pingpong->next_row_ns)
		end_row(pingpong);
	slice_ring->open->longest_gap_ns =
		MAX(slice_ring->open->longest_gap_ns, pingpong->step.gap_ns);
	record_holds(pingpong);
	record_pings(pingpong);
	if (slice_ring->open->warm_up && pingpong->warm_up_pings &&
	    (pingpong->warm_up_pings >= WARM_UP_PINGS ||
	     pingpong->now_ns >= pingpong->warm_up_ends_ns) &&
	    rs_slice_ring_cut(slice_ring, pingpong->now_ns, false))
		slice_ring->open->warm_up = false;
	if (!pingpong->done_reported && !pingpong->waiting && is_finished(pingpong))
		pingpong->done_reported = rs_slice_ring_cut(slice_ring, pingpong->now_ns, true);
}

bool rs_pingpong_close(struct rs_pingpong *pingpong, struct rs_slice *slice)
{
	/* On RC too: a run that fails for lack of an answer must show how long it waited. */
	if (pingpong->waiting && pingpong->waited_ns >= pingpong->plan.timeout_ns)
		record_ping(pingpong, true);
	*slice = *pingpong->slice_ring.open;
	slice->end_ns = pingpong->now_ns;
	slice->done = true;
	return pingpong->begun;
}
