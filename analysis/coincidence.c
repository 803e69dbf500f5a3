/*
 * One or two falls are too few to be samples. Yet a counter's burst that lies inside one is
 * evidence: had it come at a random time, its chance of landing there was the fall's share of the
 * time, for each burst as large.
 */
#include "analysis.h"

/* The costliest falls are tried, and each pays for those before it. */
enum { MAX_TRIED = 8, FEW_FALLS = 3 };
/* Among a few falls nothing else can tell, and the counter is one that is known to cost rate. */
#define MAX_CHANCE_AMONG_FEW 0.05
#define MAX_CHANCE 0.002
/* Another stretch has a burst as large if it has this share of the fall's. */
#define LIKE_SHARE 0.33

struct window {
	double from_s, to_s;
};

static size_t list_costliest(const struct rs_findings *findings, struct rs_dip **falls)
{
	size_t count = 0;

	for (struct rs_dip *fall = findings->falls; fall < findings->falls + findings->fall_count;
	     fall++) {
		size_t at = count;

		if (fall->cause == RS_CAUSE_HOST_STALL)
			continue;
		for (; at && falls[at - 1]->lost_bytes < fall->lost_bytes; at--)
			falls[at] = falls[at - 1];
		falls[at] = fall;
		count += count < MAX_TRIED;
	}
	return count;
}

/* A counter may be a reading late. Of a fall that lasts, only the onset is tried. */
static struct window window_of(const struct rs_analysis *analysis, size_t counter,
			       const struct rs_dip *fall)
{
	const struct rs_findings *findings = analysis->findings;
	double slack_s = fmax(2 * findings->detail_s, analysis->rises[counter]->slice_s);
	double pace_s = findings->evidence[counter].pace_s;

	return (struct window){ fall->onset_s - slack_s - pace_s / 2,
				(fall->lasting ? fall->onset_s : fall->end_s) + slack_s +
					1.5 * pace_s };
}

static double chance_of(const struct rs_analysis *analysis, size_t counter,
			struct rs_dip *const *falls, size_t count, size_t rank)
{
	const struct rs_findings *findings = analysis->findings;
	const struct rs_profile *rises = analysis->rises[counter];
	const struct window own = window_of(analysis, counter, falls[rank]);
	double burst = rs_profile_sum(rises, own.from_s, own.to_s), like = 1;
	double width_s = own.to_s - own.from_s;
	double tiles = fmin(ceil(rs_span_s(findings) / width_s), RS_PROFILE_SLICES);

	/* Less than that is the edge of a reading that was spread over the window's border. */
	if (burst < 0.5)
		return 1;
	for (size_t tile = 0; (double)tile < tiles; tile++) {
		double from_s = findings->start_s + (double)tile * width_s, to_s = from_s + width_s;
		double outside = rs_profile_sum(rises, from_s, to_s);

		for (size_t i = 0; outside > 0 && i < count; i++) {
			struct window other = window_of(analysis, counter, falls[i]);

			if (other.from_s < to_s && from_s < other.to_s)
				outside -= rs_profile_sum(rises, fmax(from_s, other.from_s),
							  fmin(to_s, other.to_s));
		}
		like += outside >= LIKE_SHARE * burst;
	}
	return fmin(1, like * width_s / rs_span_s(findings));
}

static void try_counter(struct rs_analysis *analysis, size_t counter, struct rs_dip *const *falls,
			size_t count)
{
	struct rs_evidence *evidence = &analysis->findings->evidence[counter];
	double most = count <= FEW_FALLS ? MAX_CHANCE_AMONG_FEW : MAX_CHANCE;
	double chances[MAX_TRIED], together = 1, ways = 1;
	size_t hits = 0;

	for (size_t rank = 0; rank < count; rank++) {
		chances[rank] = chance_of(analysis, counter, falls, count, rank);
		if (chances[rank] > 0.5)
			continue;
		/* The ways to choose so many hits among the falls down to this one. */
		ways *= (double)(rank + 1) / (double)++hits;
		together *= chances[rank];
	}
	if (!hits || together * ways >= most)
		return;
	for (size_t rank = 0; rank < count; rank++)
		if (chances[rank] <= 0.5 && evidence->cause < falls[rank]->cause)
			falls[rank]->cause = evidence->cause;
	evidence->tied = true;
	evidence->chance = fmin(evidence->chance, together * ways);
	evidence->dips_with_rise = hits;
}

int rs_attribute_to_bursts(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_dip *falls[MAX_TRIED + 1];
	size_t count = list_costliest(analysis->findings, falls);

	(void)err;
	for (size_t i = 0; count && i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &analysis->findings->evidence[i];

		if (analysis->rises[i] && evidence->cause != RS_CAUSE_UNEXPLAINED &&
		    !evidence->tied)
			try_counter(analysis, i, falls, count);
	}
	return 0;
}
