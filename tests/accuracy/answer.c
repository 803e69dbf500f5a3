/* The answer that the verdict's rules give for what was planted and what the counters recorded. */
#include <math.h>

#include "trial.h"

/* Of two causes, the costlier must lose this many times the other's bytes. */
#define CLEAR_LEAD 1.5
/* Multiples of a level. Two hosts' counters that are both under it stay under it when added. */
#define CLEARLY_UNDER 0.4
#define CLEARLY_OVER 2
#define CNP_LEVEL 100 /* Both for each GB and in all. */
#define PERIOD_TOLERANCE 0.01
#define DRIFT_TOLERANCE 0.05

enum standing { UNDER, DOUBTFUL, OVER };

uint64_t columns_of(enum cause cause)
{
	static const uint64_t columns[CAUSES] = {
		[LINK_ERRORS] = AT_EITHER(PHY_ERRORS) | AT_EITHER(LINK_DOWN),
		[RECEIVER_NOT_READY] = RNR_COLUMNS,
		[PACKET_LOSS] = LOSS_COLUMNS,
		[PFC_BACKPRESSURE] = PAUSE_COLUMNS | OTHER_PAUSE_COLUMNS,
		[ECN_CONGESTION] = ECN_COLUMNS,
	};

	return columns[cause];
}

static bool has_unmarked_cnps(const struct trial *trial, uint64_t traces)
{
	return traces & trial->columns & CNP_COLUMNS &&
	       trial->columns & ~traces & AT_RECEIVER(ECN_MARKED);
}

enum cause supported_by(const struct trial *trial, uint64_t traces)
{
	enum cause cause = 0;

	while (cause < UNEXPLAINED && !(traces & trial->columns & columns_of(cause)))
		cause++;
	return cause == ECN_CONGESTION && has_unmarked_cnps(trial, traces) ? UNEXPLAINED : cause;
}

double largest_total(const struct trial *trial, uint64_t columns)
{
	double largest = 0;

	for (int column = 0; column < COLUMNS; column++) {
		double total = 0;

		if (!(columns & trial->columns & BIT(column)))
			continue;
		for (int row = 0; row < trial->rows; row++)
			total += trial->rises[column][row] > 0 ? trial->rises[column][row] : 0;
		largest = fmax(largest, total);
	}
	return largest;
}

double cnp_level(const struct trial *trial)
{
	double gigabytes = 0;

	for (int row = 0; row < trial->rows; row++)
		gigabytes += fmax(gbps_at(trial, row), 0) * trial->interval_s / 8;
	return CNP_LEVEL * fmax(1, gigabytes);
}

void expect(struct trial *trial, enum cause cause, enum kind kind)
{
	trial->answer.accepted = BIT(cause);
	trial->answer.kind = kind;
}

void accept_too(struct trial *trial, enum cause cause)
{
	trial->answer.accepted |= BIT(cause);
}

void expect_period(struct trial *trial, int rhythm, double period, double error)
{
	trial->answer.period_s[rhythm] = period * trial->interval_s;
	trial->answer.period_tolerance_s[rhythm] =
		period * trial->interval_s * fmax(PERIOD_TOLERANCE, 3 * error);
}

static struct range range_over(double one, double other)
{
	return (struct range){ fmin(one, other) * (1 - DRIFT_TOLERANCE),
			       fmax(one, other) * (1 + DRIFT_TOLERANCE) };
}

struct drift drift_through(const double values[4])
{
	return (struct drift){ range_over(values[0], values[1]), range_over(values[2], values[3]) };
}

/* A bit for each cause whose counters @cause brings with it. */
static unsigned effects_of(enum cause cause)
{
	switch (cause) {
	case LINK_ERRORS:
	case RECEIVER_NOT_READY:
		return BIT(PACKET_LOSS);
	case PFC_BACKPRESSURE:
		return BIT(ECN_CONGESTION);
	case CLOCK_MISMATCH:
		return BIT(PACKET_LOSS) | BIT(PFC_BACKPRESSURE) | BIT(ECN_CONGESTION);
	default:
		return 0;
	}
}

static bool is_loss(enum cause cause)
{
	return cause == LINK_ERRORS || cause == PACKET_LOSS;
}

static enum kind kind_of_dips(const struct trial *trial)
{
	for (const struct fault *f = trial->faults; f < trial->faults + trial->fault_count; f++)
		if (f->cause == CLOCK_MISMATCH || f->dips < 3 ||
		    (f->periodic && f->period < SHORTEST_DIP_PERIOD))
			return ANY_KIND;
	return DIPS;
}

bool expect_faults(struct trial *trial)
{
	const struct fault *first = &trial->faults[0];
	const struct fault *last = &trial->faults[trial->fault_count - 1];
	const struct fault *costlier = first->lost > last->lost ? first : last;
	const struct fault *cheaper = costlier == first ? last : first;
	struct answer *answer = &trial->answer;

	expect(trial, costlier->supported, kind_of_dips(trial));
	answer->required = BIT(first->supported) | BIT(last->supported);
	answer->counts_dips = true;
	answer->dip_count = trial->dip_count;
	/* Bursts of loss at many dips may be said to run all through. */
	if (costlier->supported == UNEXPLAINED && is_loss(cheaper->supported))
		accept_too(trial, cheaper->supported);
	/* Marks, pauses or drops that end a climb early may be taken for the clock's. */
	if (first->supported == CLOCK_MISMATCH &&
	    effects_of(CLOCK_MISMATCH) & BIT(last->supported)) {
		accept_too(trial, CLOCK_MISMATCH);
		answer->required = BIT(CLOCK_MISMATCH);
	}
	return first->supported == last->supported || costlier->lost >= CLEAR_LEAD * cheaper->lost;
}

static enum standing standing_at(double multiple)
{
	if (multiple >= CLEARLY_OVER)
		return OVER;
	return multiple <= CLEARLY_UNDER ? UNDER : DOUBTFUL;
}

static enum standing pause_standing(const struct trial *trial, uint64_t columns)
{
	double duration_s = trial->rows * trial->interval_s;

	if (columns & trial->columns & PAUSE_TIME_COLUMNS)
		return standing_at(largest_total(trial, columns & PAUSE_TIME_COLUMNS) * 1e-6 /
				   duration_s / PAUSED_LEVEL);
	return standing_at(largest_total(trial, columns) / duration_s / PAUSE_LEVEL_A_SECOND);
}

/* One host's durations may or may not overrule the other's frames. */
static enum standing pfc_standing(const struct trial *trial)
{
	uint64_t columns = columns_of(PFC_BACKPRESSURE);
	enum standing together = pause_standing(trial, columns);
	enum standing sender = pause_standing(trial, columns & (BIT(COUNTERS) - 1));
	enum standing receiver = pause_standing(trial, columns & ~(BIT(COUNTERS) - 1));

	return together == (sender > receiver ? sender : receiver) ? together : DOUBTFUL;
}

static bool lacks_marks(const struct trial *trial)
{
	return trial->columns & AT_RECEIVER(ECN_MARKED) &&
	       largest_total(trial, AT_RECEIVER(ECN_MARKED)) == 0;
}

static enum standing ecn_standing(const struct trial *trial)
{
	if (lacks_marks(trial))
		return UNDER;
	if (trial->columns & CNP_COLUMNS)
		return standing_at(largest_total(trial, CNP_COLUMNS) / cnp_level(trial));
	/* Marks have no level of their own. */
	return standing_at(largest_total(trial, ECN_COLUMNS) / cnp_level(trial)) == UNDER
		       ? UNDER
		       : DOUBTFUL;
}

static enum standing standing_of(const struct trial *trial, enum cause cause)
{
	switch (cause) {
	case PFC_BACKPRESSURE:
		return pfc_standing(trial);
	case ECN_CONGESTION:
		return ecn_standing(trial);
	case RECEIVER_NOT_READY:
		return standing_at(largest_total(trial, RNR_COLUMNS) / RNR_LEVEL);
	default:
		return largest_total(trial, columns_of(cause)) > 0 ? OVER : UNDER;
	}
}

/* The columns that the planted trouble moves, as against the background. */
static uint64_t planted_traces(const struct trial *trial)
{
	return trial->steady | trial->faults[0].traces | trial->faults[1].traces;
}

static bool is_effect(const struct trial *trial, enum cause cause)
{
	unsigned causes = trial->answer.required | trial->answer.accepted, effects = 0;

	for (enum cause other = 0; other < CAUSES; other++)
		effects |= causes & BIT(other) ? effects_of(other) : 0;
	/* With the marks unread, CNPs beside loss may be those of slow restart. */
	if (causes & (BIT(LINK_ERRORS) | BIT(PACKET_LOSS)) &&
	    !(trial->columns & AT_RECEIVER(ECN_MARKED)))
		effects |= BIT(ECN_CONGESTION);
	return effects & BIT(cause) || planted_traces(trial) & columns_of(cause);
}

/* Of a counter that is over its level and unrelated to the rate. */
static void add_steady_trouble(struct trial *trial, enum cause cause)
{
	struct answer *answer = &trial->answer;
	bool all_through =
		is_loss(cause) && largest_total(trial, columns_of(cause)) >= ALL_THROUGH_EVENTS;

	if (answer->accepted == BIT(HEALTHY) || answer->accepted == BIT(INCONCLUSIVE)) {
		expect(trial, cause, STEADY_TROUBLE);
	} else if (answer->accepted == BIT(UNEXPLAINED) && all_through) {
		expect(trial, cause, ANY_KIND);
		answer->required &= ~BIT(UNEXPLAINED);
	}
	answer->required |= BIT(cause);
}

/* CNPs without marks are an effect of loss, which they may or may not be taken to prove. */
static bool allow_unmarked_cnps(struct trial *trial, uint64_t traces)
{
	struct answer *answer = &trial->answer;

	if (!has_unmarked_cnps(trial, traces) || supported_by(trial, traces) != UNEXPLAINED)
		return true;
	answer->allowed |= BIT(PACKET_LOSS);
	answer->required &= ~BIT(UNEXPLAINED);
	if (answer->accepted & BIT(UNEXPLAINED))
		accept_too(trial, PACKET_LOSS);
	return lacks_marks(trial);
}

static bool expect_counter(struct trial *trial, enum cause cause)
{
	struct answer *answer = &trial->answer;
	enum standing standing = standing_of(trial, cause);

	if (largest_total(trial, columns_of(cause)) == 0)
		return true;
	if (cause != ECN_CONGESTION || !lacks_marks(trial))
		answer->risen |= BIT(cause);
	if ((answer->accepted | answer->required) & BIT(CLOCK_MISMATCH))
		answer->allowed |= answer->risen & effects_of(CLOCK_MISMATCH);
	if (standing == UNDER || (answer->accepted | answer->required) & BIT(cause))
		return true;
	if (is_effect(trial, cause)) {
		answer->allowed |= BIT(cause);
		/* Steady pauses and steady CNPs both cost nothing, so either may come first. */
		if (answer->kind == STEADY_TROUBLE && answer->accepted == BIT(PFC_BACKPRESSURE))
			accept_too(trial, cause);
		return true;
	}
	add_steady_trouble(trial, cause);
	return standing == OVER;
}

bool expect_counters(struct trial *trial)
{
	bool fair = allow_unmarked_cnps(trial, trial->steady);

	for (int i = 0; i < trial->fault_count; i++)
		fair &= allow_unmarked_cnps(trial, trial->faults[i].traces);
	for (enum cause cause = 0; cause < UNEXPLAINED; cause++)
		fair &= expect_counter(trial, cause);
	return fair;
}
