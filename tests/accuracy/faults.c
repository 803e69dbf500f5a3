/* The traces that each cause leaves, and the answer that the recorded columns then support. */
#include "trial.h"

#define AT_EITHER(counter) (AT_SENDER(counter) | AT_RECEIVER(counter))
/* Of two causes, the costlier must lose this many times the other's bytes. */
#define CLEAR_LEAD 1.5

enum cause supported_by(unsigned columns)
{
	if (columns & (AT_EITHER(PHY_ERRORS) | AT_EITHER(LINK_DOWN)))
		return LINK_ERRORS;
	if (columns & RNR_COLUMNS)
		return RECEIVER_NOT_READY;
	if (columns & (SEQUENCE_COLUMNS | AT_SENDER(ACK_TIMEOUT)))
		return PACKET_LOSS;
	if (columns & PAUSE_COLUMNS)
		return PFC_BACKPRESSURE;
	return columns & ECN_COLUMNS ? ECN_CONGESTION : UNEXPLAINED;
}

static unsigned sometimes(struct trial *trial, double share, unsigned columns)
{
	return chance(&trial->kept, share) ? columns : 0;
}

static void trace_link_errors(struct trial *trial, struct fault *fault)
{
	/* A link takes too long to come back for a run of short rows to hold several drops. */
	fault->outage = trial->interval_s >= 0.01 && chance(&trial->kept, 0.4);
	if (fault->outage)
		fault->traces =
			chance(&trial->kept, 0.5) ? AT_SENDER(LINK_DOWN) : AT_RECEIVER(LINK_DOWN);
	else
		fault->traces =
			chance(&trial->kept, 0.3) ? AT_SENDER(PHY_ERRORS) : AT_RECEIVER(PHY_ERRORS);
	fault->traces |= sometimes(trial, 0.7, SEQUENCE_COLUMNS);
}

static void trace_loss(struct trial *trial, struct fault *fault)
{
	fault->outage = !trial->read && chance(&trial->kept, 0.25);
	fault->traces = fault->outage ? AT_SENDER(ACK_TIMEOUT) : SEQUENCE_COLUMNS;
	/* Slow restart sends CNPs without marks; a queue that overflows has marked first. */
	fault->traces |= sometimes(trial, 0.25, CNP_COLUMNS);
	fault->traces |= sometimes(trial, 0.25, ECN_COLUMNS);
	fault->traces |= sometimes(trial, 0.15, PAUSED_COLUMNS);
}

static void trace(struct trial *trial, struct fault *fault)
{
	switch (fault->cause) {
	case LINK_ERRORS:
		trace_link_errors(trial, fault);
		break;
	case RECEIVER_NOT_READY:
		fault->traces = RNR_COLUMNS | sometimes(trial, 0.3, SEQUENCE_COLUMNS);
		break;
	case PACKET_LOSS:
		trace_loss(trial, fault);
		break;
	case PFC_BACKPRESSURE:
		/* The victim of another flow is paused, though its own receiver asks for none. */
		fault->traces = PAUSED_COLUMNS | sometimes(trial, 0.65, PAUSE_COLUMNS);
		fault->traces |= sometimes(trial, 0.35, ECN_COLUMNS);
		fault->throughout = true;
		fault->queue = chance(&trial->kept, 0.7) ? STEP : NO_QUEUE;
		break;
	case CLOCK_MISMATCH:
		fault->traces = ECN_COLUMNS;
		fault->shape %= VEE;
		fault->queue = EVEN_CLIMB;
		break;
	case ECN_CONGESTION:
		fault->traces = ECN_COLUMNS;
		fault->queue = chance(&trial->kept, 0.6) ? STEP : NO_QUEUE;
		break;
	default:
		break;
	}
}

static enum cause supported(const struct trial *trial, const struct fault *fault)
{
	unsigned seen = fault->traces & trial->columns;

	if (fault->cause == HOST_STALL && trial->has_stalls)
		return HOST_STALL;
	if (fault->cause == CLOCK_MISMATCH && seen && trial->has_probes)
		return CLOCK_MISMATCH;
	return supported_by(seen);
}

void add_fault(struct trial *trial, enum cause cause, bool periodic)
{
	struct fault *fault = &trial->faults[trial->fault_count++];

	fault->cause = cause;
	fault->periodic = periodic;
	fault->shape = below(&trial->kept, SHAPES);
	fault->throughout = chance(&trial->kept, 0.35);
	trace(trial, fault);
	if (fault->outage || cause == HOST_STALL)
		fault->shape = SQUARE;
	/* A rate that goes on falling is still being cut. */
	fault->throughout |= fault->shape >= VEE;
	/* Marks alone after a climb fit neither cause's definition. */
	if (cause == CLOCK_MISMATCH && trial->columns & ECN_COLUMNS &&
	    !(trial->columns & CNP_COLUMNS))
		trial->columns |= AT_RECEIVER(CNP_SENT);
	fault->supported = supported(trial, fault);
}

bool settle_answer(struct trial *trial)
{
	const struct fault *first = &trial->faults[0];
	const struct fault *last = &trial->faults[trial->fault_count - 1];
	const struct fault *costlier = first->lost > last->lost ? first : last;
	const struct fault *cheaper = costlier == first ? last : first;
	struct answer *answer = &trial->answer;

	answer->cause = costlier->supported;
	answer->causes = BIT(first->supported) | BIT(last->supported);
	answer->dip_count = trial->dip_count;
	if (first->supported != CLOCK_MISMATCH)
		answer->ppm = 0;
	/* Both would be CNPs after a climb. */
	if (answer->causes == (BIT(CLOCK_MISMATCH) | BIT(ECN_CONGESTION)))
		return false;
	return first->supported == last->supported || costlier->lost >= CLEAR_LEAD * cheaper->lost;
}
