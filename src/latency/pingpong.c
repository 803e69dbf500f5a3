#include "pingpong.h"

#include <sys/param.h>

enum { WARM_UP_PINGS = 1000, WARM_UP_SHARE = 10, TURNS_PER_ROW = 4, MIN_POLLS_PER_TIMEOUT = 8 };

#define WARM_UP_NS (100 * RS_MS)
#define MAX_TURN_NS (10 * RS_MS)

static bool is_newer(uint32_t number, uint32_t than)
{
	return ((than - number) & RS_PING_NUMBER) > RS_PING_NUMBER / 2;
}

static bool is_past_end(const struct rs_rally *rally, int64_t time_ns)
{
	return rally->plan.duration_ns && time_ns - rally->origin_ns >= rally->plan.duration_ns;
}

/* However short the run, each end measures one ping. */
static bool has_had_enough(const struct rs_rally *rally)
{
	return atomic_load_explicit(&rally->ending, memory_order_relaxed) ||
	       (rally->measured_pings &&
		(rally->measured_pings == rally->plan.pings || is_past_end(rally, rally->now_ns)));
}

static void take_turn(struct rs_rally *rally)
{
	rally->has_turn = true;
	rally->turn_ends_ns =
		rally->now_ns + MIN(rally->plan.interval_ns / TURNS_PER_ROW, MAX_TURN_NS);
}

static uint32_t ask(struct rs_rally *rally, uint32_t number)
{
	rally->asked = number & RS_PING_NUMBER;
	rally->waiting = true;
	rally->waited_ns = 0;
	return RS_PING_ASKS | rally->asked |
	       (rally->now_ns >= rally->turn_ends_ns ? RS_PING_OFFERS_TURN : 0);
}

static uint32_t answer(struct rs_rally *rally, uint32_t word)
{
	uint32_t number = word & RS_PING_NUMBER, reply = RS_PING_ANSWERS | number;

	/* A duplicate, or one that was overtaken, says nothing of whose turn it is. */
	if (!is_newer(number, rally->heard))
		return reply;
	rally->heard = number;
	/* After a loss both may have taken the turn. Then the leader keeps it. */
	rally->has_turn &= rally->leads && rally->waiting;
	/* The ping shares the answer's number, which therefore must be new to us. */
	if (!(word & RS_PING_OFFERS_TURN) || rally->waiting || has_had_enough(rally) ||
	    !is_newer(number, rally->asked))
		return reply;
	take_turn(rally);
	return reply | ask(rally, number);
}

static uint32_t go_on(struct rs_rally *rally)
{
	bool enough;

	if (rally->waiting)
		return 0;
	enough = has_had_enough(rally);
	/* The turn itself was lost. The leader is the first to take it up. */
	if (!rally->has_turn && !enough && rally->lossy &&
	    rally->silent_ns >= (rally->leads ? 2 : 3) * rally->plan.timeout_ns)
		take_turn(rally);
	if (!rally->has_turn)
		return 0;
	rally->has_turn = !enough;
	if (enough)
		return RS_PING_OFFERS_TURN;
	return ask(rally, (is_newer(rally->heard, rally->asked) ? rally->heard : rally->asked) + 1);
}

static void begin(struct rs_rally *rally, int64_t now_ns)
{
	rally->begun = true;
	rally->origin_ns = rally->now_ns = rally->ledger.open->start_ns = now_ns;
	rally->next_row_ns = now_ns + rally->plan.interval_ns;
	if (rally->leads)
		take_turn(rally);
}

static void settle_ping(struct rs_rally *rally)
{
	struct rs_play *play = &rally->play;

	play->answered = play->in & RS_PING_ANSWERS && (play->in & RS_PING_NUMBER) == rally->asked;
	play->lost = !play->in && rally->lossy && rally->waited_ns >= rally->plan.timeout_ns;
	if (!play->answered && !play->lost)
		return;
	rally->waiting = false;
	if (rally->ledger.open->warm_up)
		rally->warm_up_pings++;
	else
		rally->measured_pings++;
}

uint32_t rs_rally_play(struct rs_rally *rally, int64_t now_ns, uint32_t word)
{
	int64_t polled_ns;

	if (!rally->begun && !rally->leads && !word)
		return 0;
	if (!rally->begun)
		begin(rally, now_ns);
	rally->play = (struct rs_play){ .in = word, .gap_ns = now_ns - rally->now_ns };
	rally->now_ns = now_ns;
	polled_ns = MIN(rally->play.gap_ns, rally->plan.timeout_ns / MIN_POLLS_PER_TIMEOUT);
	rally->waited_ns += polled_ns;
	rally->silent_ns = word ? 0 : rally->silent_ns + polled_ns;
	if (rally->waiting)
		settle_ping(rally);
	if (word == RS_PING_OFFERS_TURN && !has_had_enough(rally))
		take_turn(rally);
	rally->play.out = word & RS_PING_ASKS ? answer(rally, word) : go_on(rally);
	return rally->play.out;
}

static void lengthen(struct rs_span *longest, const struct rs_rally *rally)
{
	if (rally->play.gap_ns > longest->length_ns) {
		longest->length_ns = rally->play.gap_ns;
		longest->end_ns = rally->now_ns;
	}
}

/* A ping's hold ends only with the next poll, since the stall may come as its answer is posted. */
static void book_holds(struct rs_rally *rally)
{
	uint32_t in = rally->play.in;
	bool backlog;

	if (rally->holding) {
		lengthen(&rally->hold, rally);
		rs_ledger_add_hold(&rally->ledger, &rally->hold);
	}
	lengthen(&rally->lull, rally);
	/* In a gap this long the other end gave up on us and sent more, which all had to wait. */
	backlog = rally->lossy && rally->lull.length_ns >= rally->plan.timeout_ns;
	rally->holding = in & RS_PING_ASKS || (in && backlog);
	if (rally->holding) {
		rally->hold = rally->lull;
		rally->hold.number = in & RS_PING_ASKS ? in & RS_PING_NUMBER : UINT32_MAX;
	}
	if (backlog ? !in && rally->play.gap_ns < rally->plan.timeout_ns : in != 0)
		rally->lull.length_ns = 0;
}

static void book_ping(struct rs_rally *rally, bool lost)
{
	struct rs_span *ping = &rally->ping;

	ping->length_ns = rally->now_ns - ping->end_ns;
	ping->end_ns = rally->now_ns;
	ping->lost = lost;
	rs_ledger_add_ping(&rally->ledger, ping);
}

static void book_pings(struct rs_rally *rally)
{
	const struct rs_play *play = &rally->play;
	int64_t duration_ns = rally->plan.duration_ns;

	rally->ping.gap_ns = MAX(rally->ping.gap_ns, play->gap_ns);
	if (play->answered || play->lost)
		book_ping(rally, play->lost);
	else if (play->in & RS_PING_ANSWERS)
		rally->ledger.open->late++;
	if (!(play->out & RS_PING_ASKS))
		return;
	rally->ping = (struct rs_span){ .end_ns = rally->now_ns, .number = rally->asked };
	if (!rally->warm_up_ends_ns)
		rally->warm_up_ends_ns =
			rally->now_ns +
			(duration_ns ? MIN(duration_ns / WARM_UP_SHARE, WARM_UP_NS) : WARM_UP_NS);
}

static void end_row(struct rs_rally *rally)
{
	int64_t interval_ns = rally->plan.interval_ns;
	int64_t end_ns = rally->now_ns - (rally->now_ns - rally->origin_ns) % interval_ns;

	rally->next_row_ns = end_ns + interval_ns;
	/* The ping under way at the run's end belongs to the last row, not to one of its own. */
	if (rally->done_told || !is_past_end(rally, end_ns) ||
	    is_past_end(rally, end_ns - interval_ns))
		rs_ledger_cut(&rally->ledger, end_ns, rally->done_told);
}

void rs_rally_book(struct rs_rally *rally)
{
	struct rs_ledger *ledger = &rally->ledger;

	if (!rally->begun)
		return;
	if (rally->now_ns >= rally->next_row_ns)
		end_row(rally);
	ledger->open->longest_gap_ns = MAX(ledger->open->longest_gap_ns, rally->play.gap_ns);
	book_holds(rally);
	book_pings(rally);
	if (ledger->open->warm_up && rally->warm_up_pings &&
	    (rally->warm_up_pings >= WARM_UP_PINGS || rally->now_ns >= rally->warm_up_ends_ns) &&
	    rs_ledger_cut(ledger, rally->now_ns, false))
		ledger->open->warm_up = false;
	if (!rally->done_told && !rally->waiting && has_had_enough(rally))
		rally->done_told = rs_ledger_cut(ledger, rally->now_ns, true);
}

bool rs_rally_close(struct rs_rally *rally, struct rs_slice *slice)
{
	/* On RC too: a run that fails for want of an answer must show how long it waited. */
	if (rally->waiting && rally->waited_ns >= rally->plan.timeout_ns)
		book_ping(rally, true);
	*slice = *rally->ledger.open;
	slice->end_ns = rally->now_ns;
	slice->done = true;
	return rally->begun;
}
