/* The traces that each cause leaves. */
#include "trial.h"

uint64_t sometimes(struct trial *trial, double share, uint64_t columns)
{
	return chance(&trial->kept, share) ? columns : 0;
}

uint64_t draw_full_switch(struct trial *trial)
{
	static const uint64_t kinds[] = { ECN_COLUMNS, ECN_COLUMNS, ECN_COLUMNS, PAUSED_COLUMNS,
					  SEQUENCE_COLUMNS };

	return ONE_OF(&trial->kept, kinds);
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
	fault->traces |= sometimes(trial, 0.4, AT_SENDER(RETRANSMIT));
	fault->traces |= sometimes(trial, 0.2, AT_RECEIVER(PORT_RX_DISCARDS));
	/* Slow restart sends CNPs without marks; a queue that overflows has marked first. */
	fault->traces |= sometimes(trial, 0.25, CNP_COLUMNS | AT_SENDER(SLOW_RESTART_CNP));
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
		fault->traces = draw_full_switch(trial);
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
	if (fault->cause == HOST_STALL && trial->has_stalls)
		return HOST_STALL;
	if (fault->cause == CLOCK_MISMATCH && trial->has_probes)
		return CLOCK_MISMATCH;
	return supported_by(trial, fault->traces);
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
	fault->supported = supported(trial, fault);
}
