/*
 * Paused time that covers the lost time needs no timing, so it may be read however slowly. Each
 * reading's paused time is shared among the dips that it can have counted.
 */
#include <float.h>
#include <stdlib.h>

#include "analysis.h"
#include "base/units.h"

#define COVERED_SHARE 0.5
/* Paused time far beyond the lost time would have held the whole rate down, not made dips. */
#define MIN_TAKEN_SHARE 0.35
/* With so much of all dips covered, the rest only lost their share to a neighbouring reading. */
#define MAX_COVERED_SHARE 0.7
#define SLOW_ROWS 8.0
/* In a dip of this many readings, the paused time is known to lie inside it. */
#define READINGS_IN_LONG_DIP 4.0

struct pass {
	const struct rs_findings *findings;
	size_t counter, next_dip;
	double read_s, rose_s, cache_s;
	double *paused_bytes; /* For each fall; above 0 if any reading may have counted it. */
};

static bool may_be_paused(const struct rs_dip *fall)
{
	return !fall->lasting && fall->cause >= RS_CAUSE_PFC_BACKPRESSURE &&
	       fall->cause != RS_CAUSE_HOST_STALL;
}

/* Gives the dips in that time what they still lack, or equal parts of it. Returns what is left. */
static double share_out(struct pass *pass, double from_s, double to_s, double bytes)
{
	const struct rs_dip *dip;
	double lacking_bytes = 0, share;

	for (size_t i = pass->next_dip; (dip = rs_dip_touching(pass->findings, &i, from_s, to_s));
	     i++)
		if (may_be_paused(dip)) {
			pass->paused_bytes[i] = fmax(pass->paused_bytes[i], DBL_MIN);
			lacking_bytes += fmax(0, dip->lost_bytes - pass->paused_bytes[i]);
		}
	if (lacking_bytes <= 0)
		return bytes;
	share = fmin(bytes / lacking_bytes, 1);
	for (size_t i = pass->next_dip; (dip = rs_dip_touching(pass->findings, &i, from_s, to_s));
	     i++)
		if (may_be_paused(dip))
			pass->paused_bytes[i] +=
				share * fmax(0, dip->lost_bytes - pass->paused_bytes[i]);
	return bytes - share * lacking_bytes;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct rs_findings *findings = pass->findings;
	double rise_us = row->rises[pass->counter], from_s, late_s, bytes;

	if (isnan(rise_us))
		return;
	from_s = fmin(pass->read_s, row->end_s - pass->cache_s);
	pass->read_s = row->end_s;
	if (rise_us <= 0)
		return;
	/* A count may come a reading late. */
	late_s = from_s - fmax(findings->evidence[pass->counter].pace_s, pass->cache_s) -
		 2 * findings->detail_s;
	/* A cached counter that missed a refresh has counted all since its last rise. */
	if (pass->cache_s > 0)
		late_s = fmin(late_s, fmax(pass->rose_s, row->end_s - RS_MAX_CACHE_S));
	pass->rose_s = row->end_s;
	rs_dip_touching(findings, &pass->next_dip, late_s, late_s);
	bytes = rs_bytes_from_gbit(findings->baseline_gbps) * rise_us / 1e6;
	bytes = share_out(pass, from_s, row->end_s + findings->detail_s, bytes);
	share_out(pass, late_s, from_s, bytes);
}

/* A slow counter may have counted it in a neighbouring reading, or was not read after it. */
static bool is_in_doubt(const struct pass *pass, size_t index)
{
	const struct rs_dip *fall = rs_fall_at(pass->findings, index);
	double pace_s = fmax(pass->findings->evidence[pass->counter].pace_s, pass->cache_s);

	return pace_s > SLOW_ROWS * pass->findings->detail_s &&
	       (pass->paused_bytes[index] > 0 || fall->end_s > pass->read_s - 2 * pace_s);
}

static void conclude(const struct pass *pass, struct rs_findings *findings)
{
	struct rs_evidence *evidence = &findings->evidence[pass->counter];
	double all_bytes = rs_bytes_from_gbit(findings->baseline_gbps) * evidence->total / 1e6;
	double pace_s = fmax(evidence->pace_s, pass->cache_s);
	double lost_bytes = 0, covered_bytes = 0, in_long_dips_bytes = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);

		lost_bytes += may_be_paused(fall) ? fall->lost_bytes : 0;
		if (pass->paused_bytes[i] < COVERED_SHARE * fall->lost_bytes)
			continue;
		covered_bytes += pass->paused_bytes[i];
		if (fall->end_s - fall->onset_s >= READINGS_IN_LONG_DIP * pace_s)
			in_long_dips_bytes += pass->paused_bytes[i];
	}
	/* The second case holds however many dips have another cause. */
	evidence->adds_up = (covered_bytes >= MIN_TAKEN_SHARE * all_bytes &&
			     covered_bytes >= COVERED_SHARE * lost_bytes) ||
			    in_long_dips_bytes >= MAX_COVERED_SHARE * all_bytes;
	for (size_t i = 0; evidence->adds_up && i < findings->fall_count; i++) {
		struct rs_dip *fall = rs_fall_at(findings, i);

		if (may_be_paused(fall) &&
		    (pass->paused_bytes[i] >= COVERED_SHARE * fall->lost_bytes ||
		     (is_in_doubt(pass, i) && covered_bytes >= MAX_COVERED_SHARE * lost_bytes)))
			fall->cause = RS_CAUSE_PFC_BACKPRESSURE;
	}
}

static int try_counter(struct rs_analysis *analysis, size_t counter, double cache_s,
		       struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	struct pass pass = { findings,
			     counter,
			     .read_s = findings->start_s,
			     .rose_s = findings->start_s,
			     .cache_s = cache_s,
			     .paused_bytes =
				     rs_paged_calloc(findings->fall_count, sizeof(double)) };
	int ret;

	if (!pass.paused_bytes)
		return rs_out_of_memory(err);
	ret = rs_scan(analysis, true, add_row, &pass, err);
	conclude(&pass, findings);
	rs_paged_free(pass.paused_bytes);
	return ret;
}

int rs_attribute_to_paused_time(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_findings *findings = analysis->findings;
	int ret = 0;

	for (size_t i = 0; !ret && findings->dip_count && i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];

		if (analysis->roles[i]->counts != RS_COUNTS_PAUSED_US || evidence->use != RS_USED ||
		    evidence->total == 0)
			continue;
		/* A counter that rises once a dip only looks cached, so no lag is tried first. */
		if (evidence->correlated || !rs_may_be_cached(evidence))
			ret = try_counter(analysis, i, 0, err);
		if (!ret && !evidence->adds_up && rs_may_be_cached(evidence))
			ret = try_counter(analysis, i, fmin(evidence->min_gap_s, RS_MAX_CACHE_S),
					  err);
	}
	return ret;
}
