/* Searches subsets of the dips for a period, and searches again among the dips that are left. */
#include <stdlib.h>

#include "analysis/stats.h"
#include "attribution.h"
#include "base/text.h"
#include "period.h"

#define MAX_P_VALUE 0.002
/* With this many onsets a true period is far more significant, so the threshold is stricter. */
enum { MANY_ONSETS = 13 };
#define MAX_P_VALUE_OF_MANY 0.0005
/* Corrects the threshold for the further subsets that are tested. */
#define FURTHER_SUBSETS 6.0
/* Among hundreds of dips a few always look periodic, so a pattern needs one of these shares. */
#define MIN_SHARE_OF_DIPS (1.0 / 6)
#define MIN_SHARE_OF_LOSS 0.4
/* Two periods that agree this well are one, whose dips come in groups. */
#define SAME_PERIOD 0.01

/* Dips that cost this many times less than most are first left out. */
#define MINOR_DIP_FACTOR 8.0
#define WHOLE_SHARE 0.7
#define NEARLY_ALL_SHARE 0.85
/* Linear RTT climbs before the dips have shown already that they recur. */
#define MAX_P_VALUE_OF_CLOCK 0.05

/* Our own stalls stay out of the periods of the other dips. */
#define ALL_BUT_STALLS (~(1U << RS_FABRIC_CAUSE_COUNT))

struct search {
	struct rs_findings *findings;
	struct rs_period *periods;
	uint8_t found;
	size_t subsets;
	size_t last_count; /* With the sum of their times, this detects a repeated subset. */
	double last_sum_s;
	double *times_s; /* These have room for every fall. */
	bool *on_cycle;
};

/* The dips of some causes, a bit for each, that are in no pattern yet and cost at least so much. */
struct subset {
	unsigned causes;
	double min_lost_bytes;
	bool whole; /* Nearly all of them must fit the period, with few missed cycles. */
	/* If this is above 0, they cost at most so much, and may be in another pattern already. */
	double max_lost_bytes;
};

static bool is_in_subset(const struct rs_dip *dip, struct subset subset)
{
	return !dip->lasting && (subset.causes >> dip->cause & 1) &&
	       dip->lost_bytes >= subset.min_lost_bytes &&
	       (subset.max_lost_bytes > 0 ? dip->lost_bytes <= subset.max_lost_bytes
					  : !dip->pattern);
}

static bool matters(const struct search *search, struct subset subset, size_t dips_on_cycle)
{
	const struct rs_findings *findings = search->findings;
	double on_cycle_bytes = 0, all_bytes = 0, all = 0;

	for (size_t i = 0, onset = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);

		if (is_in_subset(dip, subset) && search->on_cycle[onset++])
			on_cycle_bytes += dip->lost_bytes;
		if (is_in_subset(dip, (struct subset){ .causes = subset.causes })) {
			all_bytes += dip->lost_bytes;
			all++;
		}
	}
	return (double)dips_on_cycle >= MIN_SHARE_OF_DIPS * all ||
	       on_cycle_bytes >= MIN_SHARE_OF_LOSS * all_bytes;
}

/*
 * A dip with another cause and a different cost fits the period only by chance. An unexplained one
 * with a similar cost gets the pattern's cause: its counter was late.
 */
static void check_members(struct rs_findings *findings, struct rs_period *period)
{
	struct rs_costs costs[RS_CAUSE_COUNT] = { 0 };
	enum rs_cause max = 0;

	period->dips = 0;
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);

		if (dip->pattern != period->pattern)
			continue;
		period->dips++;
		rs_costs_add(&costs[dip->cause], dip);
	}
	for (enum rs_cause cause = 0; cause <= RS_CAUSE_HOST_STALL; cause++)
		max = costs[cause].count > costs[max].count ? cause : max;
	if (costs[max].count + 1 < RS_MIN_DIPS_FOR_PERIOD || 4 * costs[max].count < period->dips)
		max = RS_CAUSE_UNEXPLAINED;
	for (size_t i = 0; costs[max].count && i < findings->fall_count; i++) {
		struct rs_dip *dip = rs_fall_at(findings, i);

		if (dip->pattern != period->pattern || dip->cause == max)
			continue;
		if (rs_costs_differ((struct rs_costs){ 1, log1p(dip->lost_bytes) }, costs[max])) {
			dip->pattern = 0;
			period->dips--;
		} else if (dip->cause == RS_CAUSE_UNEXPLAINED && max != RS_CAUSE_HOST_STALL) {
			dip->cause = max;
		}
	}
}

static struct rs_period *keep(struct search *search, struct subset subset, struct rs_period period)
{
	struct rs_findings *findings = search->findings;
	uint8_t at = 0;

	while (at < search->found &&
	       fabs(period.period_s / search->periods[at].period_s - 1) > SAME_PERIOD)
		at++;
	period.pattern = at + 1;
	if (at == search->found)
		search->periods[search->found++] = period;
	for (size_t i = 0, onset = 0; i < findings->fall_count; i++)
		if (is_in_subset(rs_fall_at(findings, i), subset) && search->on_cycle[onset++])
			rs_fall_at(findings, i)->pattern = period.pattern;
	check_members(findings, &search->periods[at]);
	return &search->periods[at];
}

/* Dips that lie between those of a pattern also fit multiples of its period. */
static bool is_a_loose_multiple(const struct search *search, const struct rs_period *period,
				double span_s)
{
	for (size_t i = 0; i < search->found; i++) {
		double ratio = period->period_s / search->periods[i].period_s;

		if (ratio > 1.5 && fabs(ratio / round(ratio) - 1) < SAME_PERIOD)
			return (double)period->dips * period->period_s < WHOLE_SHARE * span_s;
	}
	return false;
}

static struct rs_onsets list_onsets(const struct search *search, struct subset subset)
{
	const struct rs_findings *findings = search->findings;
	struct rs_onsets onsets = { search->times_s, .row_s = findings->detail_s };

	for (size_t i = 0; i < findings->fall_count; i++) {
		search->on_cycle[i] = false;
		if (is_in_subset(rs_fall_at(findings, i), subset))
			search->times_s[onsets.count++] = rs_fall_at(findings, i)->onset_s;
	}
	return onsets;
}

/*
 * Another cause or pattern may have taken every second or third dip, and left a multiple of the
 * period. Then all the dips that cost as much as those just kept have a whole fraction of it.
 */
static int search_fraction(struct search *search, struct rs_period *kept, struct rs_error *err)
{
	struct rs_findings *findings = search->findings;
	struct subset similar = { .causes = ALL_BUT_STALLS };
	struct rs_onsets onsets;
	struct rs_period period;
	double cost_bytes, ratio;
	size_t count = 0;

	for (size_t i = 0; i < findings->fall_count; i++)
		if (rs_fall_at(findings, i)->pattern == kept->pattern &&
		    rs_fall_at(findings, i)->cause != RS_CAUSE_HOST_STALL)
			search->times_s[count++] = rs_fall_at(findings, i)->lost_bytes;
	if (!count)
		return 0;
	cost_bytes = rs_median(search->times_s, count);
	similar.min_lost_bytes = cost_bytes / RS_SIMILAR_COST_FACTOR;
	similar.max_lost_bytes = cost_bytes * RS_SIMILAR_COST_FACTOR;
	onsets = list_onsets(search, similar);
	onsets.max_p_value = MAX_P_VALUE_OF_MANY;
	if ((double)count > WHOLE_SHARE * (double)onsets.count)
		return 0;
	if (rs_period_of(&onsets, &period, search->on_cycle, err))
		return -err->code;
	ratio = kept->period_s / period.period_s;
	if (!(ratio > 1.5 && fabs(ratio / round(ratio) - 1) < SAME_PERIOD / 2) ||
	    (double)period.dips < NEARLY_ALL_SHARE * (double)onsets.count)
		return 0;
	period.pattern = kept->pattern;
	*kept = period;
	keep(search, similar, period);
	return 0;
}

/* Returns 1 if it found a period. */
static int search_among(struct search *search, struct subset subset, struct rs_error *err)
{
	struct rs_onsets onsets = list_onsets(search, subset);
	struct rs_period period;
	double sum_s = 0, span_s;

	for (size_t i = 0; i < onsets.count; i++)
		sum_s += RS_PAGED(search->times_s[i]);
	if (onsets.count < RS_MIN_DIPS_FOR_PERIOD || search->found == RS_MAX_PERIODS ||
	    (onsets.count == search->last_count && sum_s == search->last_sum_s))
		return 0;
	search->last_count = onsets.count;
	search->last_sum_s = sum_s;
	span_s = onsets.times_s[onsets.count - 1] - onsets.times_s[0];
	onsets.max_p_value = (onsets.count >= MANY_ONSETS ? MAX_P_VALUE_OF_MANY : MAX_P_VALUE) /
			     (search->subsets ? FURTHER_SUBSETS : 1);
	search->subsets += !subset.whole;
	if (subset.causes == 1U << RS_CAUSE_CLOCK_MISMATCH)
		onsets.max_p_value = MAX_P_VALUE_OF_CLOCK;
	if (rs_period_of(&onsets, &period, search->on_cycle, err))
		return -err->code;
	if (subset.whole && ((double)period.dips < WHOLE_SHARE * (double)onsets.count ||
			     (double)period.dips * period.period_s < WHOLE_SHARE * span_s)) {
		search->last_count = 0;
		return 0;
	}
	if (!period.dips || !matters(search, subset, period.dips) ||
	    is_a_loose_multiple(search, &period, span_s))
		return 0;
	return search_fraction(search, keep(search, subset, period), err) ? -err->code : 1;
}

/* The cost such that dips of at least that cost make up @share of all lost bytes. */
static double min_lost_bytes(const struct search *search, double share)
{
	const struct rs_findings *findings = search->findings;
	double left_bytes = 0, *costs_bytes = search->times_s;
	size_t count = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		if (is_in_subset(rs_fall_at(findings, i),
				 (struct subset){ .causes = ALL_BUT_STALLS })) {
			costs_bytes[count++] = rs_fall_at(findings, i)->lost_bytes;
			left_bytes += share * rs_fall_at(findings, i)->lost_bytes;
		}
	}
	rs_sort(costs_bytes, count);
	for (; count > 1 && left_bytes > costs_bytes[count - 1]; count--)
		left_bytes -= RS_PAGED(costs_bytes[count - 1]);
	return count ? costs_bytes[count - 1] : 0;
}

/* The causes that counters gave to enough dips for a period, a bit for each. */
static unsigned named_causes(const struct rs_findings *findings)
{
	size_t counts[RS_CAUSE_COUNT] = { 0 };
	unsigned causes = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);

		if (!dip->lasting && dip->cause < RS_FABRIC_CAUSE_COUNT &&
		    ++counts[dip->cause] == RS_MIN_DIPS_FOR_PERIOD)
			causes |= 1U << dip->cause;
	}
	return causes;
}

/*
 * Two faults together can fit a period that neither has, so each cause is first tested alone. The
 * later subsets leave out small dips or other causes, which can mask a period.
 */
static int search_once(struct search *search, struct rs_error *err)
{
	const double floors_bytes[] = { min_lost_bytes(search, 0.9) / MINOR_DIP_FACTOR, 0,
					min_lost_bytes(search, 0.5) / 2 };
	unsigned named = named_causes(search->findings);
	int ret = 0;

	for (enum rs_cause cause = 0; !ret && cause < RS_FABRIC_CAUSE_COUNT; cause++)
		if (named >> cause & 1 &&
		    (named != 1U << cause || cause == RS_CAUSE_CLOCK_MISMATCH))
			ret = search_among(search, (struct subset){ 1U << cause, .whole = true },
					   err);
	for (size_t i = 0; !ret && i < RS_COUNT_OF(floors_bytes); i++)
		ret = search_among(
			search,
			(struct subset){ ALL_BUT_STALLS, .min_lost_bytes = floors_bytes[i] }, err);
	for (enum rs_cause cause = 0; !ret && cause <= RS_CAUSE_HOST_STALL; cause++)
		ret = search_among(search, (struct subset){ .causes = 1U << cause }, err);
	return ret;
}

int rs_find_periods(struct rs_findings *findings, struct rs_period periods[RS_MAX_PERIODS],
		    struct rs_error *err)
{
	struct search search = { findings, periods,
				 .times_s =
					 rs_paged_calloc(findings->fall_count + 1, sizeof(double)),
				 .on_cycle =
					 rs_paged_calloc(findings->fall_count + 1, sizeof(bool)) };
	bool allocated = search.times_s && search.on_cycle;
	int ret = allocated ? 1 : rs_out_of_memory(err);

	for (size_t i = 0; i < RS_MAX_PERIODS; i++)
		periods[i] = RS_NO_PERIOD;
	for (size_t i = 0; allocated && ret > 0 && i < 2 * (size_t)RS_MAX_PERIODS; i++)
		ret = search_once(&search, err);
	rs_paged_free(search.times_s);
	rs_paged_free(search.on_cycle);
	return ret < 0 ? ret : 0;
}
