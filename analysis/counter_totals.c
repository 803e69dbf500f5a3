/* Totals each counter, and decides what it is evidence for and whether it is over its threshold. */
#include <stdlib.h>
#include <string.h>

#include "analysis.h"

/* A cached counter rises at regular intervals, this much more often than the rate falls. */
#define MIN_RISES_PER_FALL 1.5
/* For this share of the time, each rise comes about as long after the last as the one before. */
#define STEADY_SHARE 0.8
#define STEADY_TOLERANCE 0.1
enum { MIN_ZEROS = 2 };
/* Each error loses a packet, but one loss may be counted many times. */
#define MIN_ERRORS_PER_LOSS 0.25

struct pass {
	struct rs_analysis *analysis;
	const struct rs_rows *rows;
	rs_row_visitor *visit; /* The pass that this one is part of. */
	void *context;
};

static void note_spacing(struct rs_tally *tally)
{
	/* The first two rises have no spacing to agree with. */
	double zeros = tally->rises > 2 ? tally->zeros : 0;

	tally->all_zeros += zeros + 1;
	if (zeros >= MIN_ZEROS && fabs(zeros - tally->zeros_before) <= 1 + STEADY_TOLERANCE * zeros)
		tally->steady_zeros += zeros + 1;
	tally->zeros_before = tally->zeros;
	tally->zeros = 0;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	struct rs_evidence *all = pass->analysis->findings->evidence;

	for (size_t i = 0, count = pass->rows->counter_count; i < count; i++) {
		struct rs_evidence *evidence = &all[i];
		struct rs_tally *tally = &pass->analysis->tallies[i];

		if (!(row->rises[i] >= 0))
			continue;
		if (row->rises[i] > 0) {
			if (!tally->rises++) {
				evidence->first_s = evidence->readings ? tally->read_s : NAN;
				evidence->min_gap_s = INFINITY;
			} else if (row->end_s - evidence->last_s < evidence->min_gap_s) {
				evidence->min_gap_s = row->end_s - evidence->last_s;
			}
			evidence->last_s = row->end_s;
			evidence->total += row->rises[i];
			tally->squares += row->rises[i] * row->rises[i];
			note_spacing(tally);
		} else {
			tally->zeros++;
		}
		evidence->readings++;
		tally->read_s = row->end_s;
	}
	pass->visit(pass->context, row);
}

static int scan_and_tally(void *state, bool with_rises, rs_row_visitor *visit, void *context,
			  struct rs_error *err)
{
	struct pass *pass = state;

	if (pass->visit)
		return pass->rows->scan(pass->rows->state, with_rises, visit, context, err);
	pass->visit = visit;
	pass->context = context;
	return pass->rows->scan(pass->rows->state, true, add_row, pass, err);
}

/* A file's first pass waits for its text to be split, so the tallies cost no time there. */
int rs_tally_and_find_falls(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_rows rows = *analysis->rows;
	struct pass pass = { analysis, .rows = analysis->rows };

	analysis->findings->evidence = calloc(rows.counter_count + 1, sizeof(struct rs_evidence));
	if (!analysis->findings->evidence)
		return rs_out_of_memory(err);
	rows.state = &pass;
	rows.scan = scan_and_tally;
	return rs_find_falls(analysis, &rows, err);
}

static bool is_local(const char *column)
{
	return column[0] == 'l';
}

size_t rs_find_counter(const struct rs_rows *rows, bool local, const char *counter,
		       const char *suffix)
{
	for (size_t i = 0; i < rows->counter_count; i++) {
		const char *name = rs_counter_of_column(rows->counter_names[i]);

		if (name && is_local(rows->counter_names[i]) == local &&
		    strncmp(name, counter, strlen(counter)) == 0 &&
		    strcmp(name + strlen(counter), suffix) == 0)
			return i;
	}
	return SIZE_MAX;
}

static bool is_at_wrong_end(const struct rs_conditions *conditions,
			    const struct rs_counter_role *role, const char *column)
{
	bool at_sender = is_local(column) != conditions->reads;
	bool directed = role->cause == RS_CAUSE_PFC_BACKPRESSURE ||
			role->counts == RS_COUNTS_DISCARDS ||
			/* A file from elsewhere may have been taken at either end. */
			(role->cause == RS_CAUSE_ECN_CONGESTION && conditions->own_load) ||
			/* With one flow, loss that either host notices is that flow's. */
			conditions->both_ways;

	/* A watched port is both ends, of the job's several flows. */
	return directed && !conditions->passive && role->end != RS_AT_EITHER_END &&
	       at_sender != (role->end == RS_AT_SENDER);
}

static void decide_use(struct rs_analysis *analysis, size_t index)
{
	const char *column = analysis->rows->counter_names[index];
	const struct rs_counter_role *role = analysis->roles[index];
	struct rs_evidence *evidence = &analysis->findings->evidence[index];
	const struct rs_evidence *all = analysis->findings->evidence;
	size_t finer = SIZE_MAX;

	if (role->counts == RS_COUNTS_PAUSES)
		finer = rs_find_counter(analysis->rows, is_local(column),
					rs_counter_of_column(column), "_us");
	if (role->counts == RS_COUNTS_CNPS && role->end != RS_AT_EITHER_END)
		finer = rs_find_counter(analysis->rows,
					is_local(column) == (role->end == RS_AT_RECEIVER),
					"ecn_marked", "");
	if (is_at_wrong_end(analysis->conditions, role, column))
		evidence->use = RS_OTHER_DIRECTION;
	else if (finer != SIZE_MAX && all[finer].readings && all[finer].total == 0)
		evidence->use = role->counts == RS_COUNTS_PAUSES ? RS_NO_PAUSED_TIME : RS_NO_MARKS;
	evidence->cause = evidence->use == RS_USED ? role->cause : RS_CAUSE_UNEXPLAINED;
}

/* The largest total of that kind for the flow's direction; NAN if none was read. */
static double max_of(const struct rs_analysis *analysis, enum rs_counted counts)
{
	double max = NAN;

	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		if (analysis->roles[i]->counts == counts &&
		    analysis->findings->evidence[i].readings &&
		    analysis->findings->evidence[i].use == RS_USED)
			max = fmax(max, analysis->findings->evidence[i].total);
	return max;
}

/* INFINITY if a more precise counter of the same events was read. */
static double threshold_of(const struct rs_analysis *analysis, size_t index)
{
	const struct rs_counter_role *role = analysis->roles[index];
	double span_s = rs_span_s(analysis->findings);
	double bytes = analysis->conditions->passive && role->end == RS_AT_RECEIVER
			       ? fmax(analysis->reverse_bytes, analysis->findings->total_bytes)
			       : analysis->findings->total_bytes;
	double cnps = fmax(RS_LEVEL_CNPS, RS_LEVEL_CNPS_PER_GB * bytes / 1e9);

	switch (role->counts) {
	case RS_COUNTS_PAUSED_US:
		return RS_LEVEL_PAUSED_SHARE * span_s * 1e6;
	case RS_COUNTS_PAUSES:
		return max_of(analysis, RS_COUNTS_PAUSED_US) >= 0 ? INFINITY
								  : RS_LEVEL_PAUSES_PER_S * span_s;
	case RS_COUNTS_CNPS:
		return cnps;
	case RS_COUNTS_MARKS:
		return max_of(analysis, RS_COUNTS_CNPS) > 0 ? INFINITY : cnps;
	case RS_COUNTS_EVENTS:
		return role->cause == RS_CAUSE_RECEIVER_NOT_READY ? RS_LEVEL_MISSING_BUFFERS : 1;
	default:
		return 1;
	}
}

int rs_total_counters(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	size_t count = analysis->rows->counter_count;
	double falls = (double)findings->fall_count +
		       (analysis->oscillation.depth > 0
				? rs_span_s(findings) / analysis->oscillation.cycle_s
				: 0);

	(void)err;
	for (size_t i = 0; i < count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];
		double rises = (double)analysis->tallies[i].rises;

		if (isnan(evidence->first_s))
			evidence->first_s = findings->start_s;
		analysis->roles[i] = rs_role_of(analysis->rows->counter_names[i]);
		analysis->cached[i] = falls > 0 && rises > 2 + MIN_RISES_PER_FALL * falls &&
				      analysis->tallies[i].steady_zeros >=
					      STEADY_SHARE * (analysis->tallies[i].all_zeros - 2);
		if (analysis->cached[i])
			evidence->readings = analysis->tallies[i].rises;
		evidence->pace_s = (analysis->tallies[i].read_s - findings->start_s) /
				   fmax((double)evidence->readings, 1);
		evidence->variation =
			sqrt(fmax(0, analysis->tallies[i].squares * (double)evidence->readings /
						     pow(evidence->total, 2) -
					     1));
		evidence->p_value = 1;
		decide_use(analysis, i);
	}
	for (size_t i = 0; i < count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];

		/* Where marks were not read, the NIC may still say that loss made these CNPs. */
		if (analysis->roles[i]->counts == RS_COUNTS_CNPS && evidence->use == RS_USED &&
		    evidence->total > 0 && !(max_of(analysis, RS_COUNTS_MARKS) > 0) &&
		    max_of(analysis, RS_COUNTS_SLOW_RESTARTS) >= evidence->total / 2)
			evidence->cause = RS_CAUSE_PACKET_LOSS;
		evidence->over_threshold =
			analysis->roles[i]->cause != RS_CAUSE_UNEXPLAINED &&
			(evidence->use == RS_USED || evidence->use == RS_NO_MARKS) &&
			evidence->total >= threshold_of(analysis, i);
	}
	return 0;
}

double rs_max_counted(const struct rs_analysis *analysis, enum rs_cause cause)
{
	double max = 0;

	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		if (analysis->findings->evidence[i].cause == cause)
			max = fmax(max, analysis->findings->evidence[i].total);
	return max;
}

bool rs_explains_loss(const struct rs_analysis *analysis, enum rs_cause cause)
{
	double errors = rs_max_counted(analysis, cause);

	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *loss = &analysis->findings->evidence[i];

		/* A rare timeout says little of how many packets were lost. */
		if (loss->cause == RS_CAUSE_PACKET_LOSS && loss->total > 0 &&
		    loss->total > 0.01 * rs_max_counted(analysis, RS_CAUSE_PACKET_LOSS) &&
		    errors >= MIN_ERRORS_PER_LOSS * loss->total)
			return true;
	}
	return false;
}

bool rs_is_congested_throughout(const struct rs_analysis *analysis)
{
	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &analysis->findings->evidence[i];

		if (evidence->throughout && (evidence->cause == RS_CAUSE_ECN_CONGESTION ||
					     evidence->cause == RS_CAUSE_PFC_BACKPRESSURE))
			return true;
	}
	return false;
}
