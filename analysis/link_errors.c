/*
 * Link errors are often read too rarely to be correlated with short dips, which are then attributed
 * to the loss that the errors cause. This matches the two by their numbers instead.
 */
#include "analysis.h"

/* Errors explain a loss if they are this many for each count, at this share of the counts. */
#define MIN_ERRORS_PER_LOSS 0.5
#define MIN_MATCHED_SHARE 0.9
/* Lower, because the counts of one fall are few and vary. */
#define MIN_ERRORS_PER_LOSS_IN_A_FALL 0.1

/* The loss counter that rose most; SIZE_MAX if none rose. */
static size_t main_loss_counter(const struct rs_analysis *analysis)
{
	const struct rs_evidence *evidence = analysis->findings->evidence;
	size_t loss = SIZE_MAX;

	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		if (analysis->rises[i] && evidence[i].cause == RS_CAUSE_PACKET_LOSS &&
		    (loss == SIZE_MAX || evidence[i].total > evidence[loss].total))
			loss = i;
	return loss;
}

/* What counter @errors shows for that time of counter @loss, however late it was read. */
static double errors_around(const struct rs_analysis *analysis, size_t errors, size_t loss,
			    double from_s, double to_s)
{
	const struct rs_evidence *evidence = analysis->findings->evidence;
	double slack_s = 2 * fmax(analysis->rises[loss]->slice_s, evidence[loss].pace_s);
	double lag_s = rs_may_be_cached(&evidence[errors]) ? RS_MAX_CACHE_S : 0;

	return rs_time_bins_sum(analysis->rises[errors], from_s - slack_s,
				to_s + slack_s + evidence[errors].pace_s + lag_s);
}

bool rs_errors_match_fall(const struct rs_analysis *analysis, size_t errors,
			  const struct rs_dip *fall)
{
	size_t loss = main_loss_counter(analysis);
	double counted;

	if (loss == SIZE_MAX)
		return false;
	counted = errors_around(analysis, errors, loss, fall->onset_s, fall->end_s);
	return counted > 0 && counted >= MIN_ERRORS_PER_LOSS_IN_A_FALL *
						 rs_time_bins_sum(analysis->rises[loss],
								  fall->onset_s, fall->end_s);
}

static bool errors_match_loss(const struct rs_analysis *analysis, size_t errors, size_t loss)
{
	const struct rs_evidence *evidence = analysis->findings->evidence;
	const struct rs_time_bins *losses = analysis->rises[loss];
	double matched = 0;

	for (size_t slice = 0; slice < losses->slices; slice++) {
		double from_s = losses->start_s + (double)slice * losses->slice_s;
		double to_s = from_s + losses->slice_s;
		double lost = rs_time_bins_sum(losses, from_s, to_s);

		if (errors_around(analysis, errors, loss, from_s, to_s) >=
		    MIN_ERRORS_PER_LOSS * lost)
			matched += lost;
	}
	return evidence[errors].total > MIN_ERRORS_PER_LOSS * evidence[loss].total &&
	       matched >= MIN_MATCHED_SHARE * evidence[loss].total;
}

int rs_attribute_to_link_errors(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	size_t loss = main_loss_counter(analysis);

	(void)err;
	for (size_t i = 0; loss != SIZE_MAX && i < analysis->rows->counter_count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];

		/* Errors that are correlated have their dips already, and others are not theirs. */
		if (!analysis->rises[i] || evidence->cause != RS_CAUSE_LINK_ERRORS ||
		    evidence->correlated || !errors_match_loss(analysis, i, loss))
			continue;
		for (size_t f = 0; f < findings->fall_count; f++) {
			struct rs_dip *fall = rs_fall_at(findings, f);

			if (fall->cause == RS_CAUSE_PACKET_LOSS &&
			    rs_errors_match_fall(analysis, i, fall)) {
				fall->cause = RS_CAUSE_LINK_ERRORS;
				evidence->explains_loss |= !rs_affects_rate(evidence);
			}
		}
	}
	return 0;
}
