/* Separates our own stalls from the fabric's dips. */
#include <stdlib.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "base/random.h"
#include "base/units.h"

enum { QUIET_CAPACITY = 4096 };

/* A row shows only its longest gap, and there may have been others: a part is proof enough. */
#define MIN_EXPLAINED_SHARE 0.25
/* Where the posted work is unknown, gaps that did no harm elsewhere show how long it lasts. */
#define HARMLESS_QUANTILE 0.99
#define HARMLESS_MARGIN 1.5
/* The least that a dip loses in rows of the default length. */
#define MIN_IDLE_S 1e-4

struct gap {
	double us, beyond_s; /* @beyond_s is by how much it outlasts the posted work. */
	bool of_receiver;
};

struct pass {
	struct rs_analysis *analysis;
	size_t next_dip;
	double harmless_s, receives_last_s, last_us;
	double *idle_s; /* For each dip: how long its gaps left the link with nothing to send. */
	double quiet_us[QUIET_CAPACITY];
	uint64_t quiet_seen;
	struct rs_random random;
};

/* A gap may be noted in the row where it ended, just after the dip that it made. */
static struct rs_dip *dip_beside(const struct pass *pass, size_t *next, const struct rs_row *row)
{
	double slack_s = pass->analysis->findings->row_s / 2;

	return rs_dip_touching(pass->analysis->findings, next, row->start_s - slack_s,
			       row->end_s + slack_s);
}

static void sample_quiet_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	if (!isnan(row->stall_us) && !dip_beside(pass, &pass->next_dip, row) &&
	    !rs_touches_lasting(pass->analysis, row->start_s, row->end_s))
		rs_reservoir_add(&pass->random, pass->quiet_us, QUIET_CAPACITY, &pass->quiet_seen,
				 row->stall_us);
}

static void note_gap(struct rs_dip *fall, struct gap gap)
{
	if (gap.us < fall->stall_us)
		return;
	fall->stall_us = gap.us;
	fall->receiver_stalled = gap.of_receiver;
}

static void add_outside_dips(struct pass *pass, const struct rs_row *row, struct gap gap)
{
	struct rs_analysis *analysis = pass->analysis;
	const struct rs_findings *findings = analysis->findings;
	struct rs_finding *stalls = &analysis->stalls;
	double seconds = row->end_s - row->start_s;
	/* A gap is noted in each row that it touches. */
	double idle_s = gap.beyond_s / (1 + gap.us / 1e6 / seconds);
	double full_gbps = fmax(findings->baseline_gbps, findings->ceiling.expected_gbps);

	rs_time_bins_add(analysis->stalled_s, row->start_s, row->end_s, idle_s);
	for (size_t i = 0; i < analysis->lasting_count; i++)
		if (analysis->lasting[i]->onset_s < row->end_s &&
		    row->start_s < analysis->lasting[i]->end_s)
			note_gap(analysis->lasting[i], gap);
	/* The gap counts if the row really lacks what it should have cost. */
	if (gap.beyond_s < MIN_IDLE_S || !(analysis->conditions->posted_bytes > 0) ||
	    row->start_s <= findings->start_s ||
	    rs_touches_lasting(analysis, row->start_s - seconds, row->end_s + seconds) ||
	    !((full_gbps - row->gbps) * seconds > full_gbps * idle_s / 2))
		return;
	if (stalls->lost_bytes == 0)
		stalls->start_s = row->start_s;
	stalls->end_s = row->end_s;
	stalls->lost_bytes += rs_bytes_from_gbit(
		fmin(findings->baseline_gbps * idle_s, (full_gbps - row->gbps) * seconds));
}

/* The sender's or the receiver's, whichever left the link idle for longer. */
static struct gap gap_of(const struct pass *pass, const struct rs_row *row)
{
	const struct gap sender = { row->stall_us, row->stall_us / 1e6 - pass->harmless_s, false };
	const struct gap receiver = { row->receiver_stall_us,
				      row->receiver_stall_us / 1e6 - pass->receives_last_s, true };

	return receiver.beyond_s > fmax(sender.beyond_s, 0) ? receiver : sender;
}

static void add_gap(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	struct rs_findings *findings = pass->analysis->findings;
	const struct gap gap = gap_of(pass, row);
	/* A gap longer than a row is noted in every row that it spans, and must count once. */
	bool repeated = gap.us == pass->last_us && gap.us > 1.01e6 * findings->row_s;
	struct rs_dip *dip;

	if (isnan(gap.us))
		return;
	pass->last_us = gap.us;
	findings->stalls_recorded = true;
	if (pass->analysis->conditions->posted_bytes > 0)
		findings->stalled_rows = fmax(findings->stalled_rows, 0) + (gap.beyond_s > 0);
	if (!dip_beside(pass, &pass->next_dip, row) && gap.beyond_s > 0)
		add_outside_dips(pass, row, gap);
	for (size_t i = pass->next_dip; (dip = dip_beside(pass, &i, row)); i++) {
		if (gap.beyond_s > 0 && !(repeated && dip->stall_us >= gap.us))
			pass->idle_s[i] += gap.beyond_s;
		note_gap(dip, gap);
	}
}

static int learn_harmless_gap(struct pass *pass, struct rs_error *err)
{
	int ret = rs_scan(pass->analysis, false, sample_quiet_row, pass, err);
	size_t count = rs_reservoir_count(pass->quiet_seen, QUIET_CAPACITY);

	rs_sort(pass->quiet_us, count);
	if (count)
		pass->harmless_s = HARMLESS_MARGIN *
				   rs_quantile(pass->quiet_us, count, HARMLESS_QUANTILE) / 1e6;
	pass->next_dip = 0;
	return ret;
}

int rs_attribute_to_stalls(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_findings *findings = analysis->findings;
	double bytes_per_s = rs_bytes_from_gbit(findings->baseline_gbps);
	struct pass pass = { analysis,
			     .idle_s = rs_paged_calloc(findings->fall_count + 1, sizeof(double)) };
	int ret = 0;

	findings->stalled_rows = NAN;
	analysis->stalled_s = rs_time_bins_create(findings);
	if (!pass.idle_s || !analysis->stalled_s) {
		rs_paged_free(pass.idle_s);
		return rs_out_of_memory(err);
	}
	pass.receives_last_s = analysis->conditions->posted_receive_bytes > 0
				       ? analysis->conditions->posted_receive_bytes / bytes_per_s
				       : INFINITY;
	if (analysis->conditions->posted_bytes > 0)
		pass.harmless_s = analysis->conditions->posted_bytes / bytes_per_s;
	else
		ret = learn_harmless_gap(&pass, err);
	if (!ret)
		ret = rs_scan(analysis, false, add_gap, &pass, err);
	rs_time_bins_finish(analysis->stalled_s);
	for (size_t i = 0; i < findings->fall_count; i++) {
		struct rs_dip *fall = rs_fall_at(findings, i);
		double idle_s = fall->lasting ? rs_time_bins_sum(analysis->stalled_s, fall->onset_s,
								 fall->end_s)
					      : pass.idle_s[i];

		if (idle_s * bytes_per_s > MIN_EXPLAINED_SHARE * fall->lost_bytes)
			fall->cause = RS_CAUSE_HOST_STALL;
	}
	rs_paged_free(pass.idle_s);
	return ret;
}
