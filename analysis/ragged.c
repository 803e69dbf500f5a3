/*
 * Dips that come as often as the rows look like noise. Yet our own gaps can still be added up, and
 * a counter can still be seen to rise in just those rows that are low.
 */
#include <math.h>

#include "base/units.h"
#include "steps.h"

enum { MIN_READINGS = 30 };

/* Where a dip must be this deep to be seen, there is room for shallower ones to hide. */
#define RAGGED_SHARE 0.02
#define MIN_SHORTFALL 0.01
/* Slow noise and slow counters can agree by luck, but hardly so well. */
#define MIN_CORRELATION 0.6

struct sums {
	double count, rise, gbps, rise_squares, gbps_squares, products;
};

struct pass {
	const struct rs_findings *findings;
	size_t counter_count, next_fall;
	double posted_s, idle_s, seconds;
	/* With the rise in the row itself, and in the row before: a CNP slows mostly what follows
	 * it. */
	struct sums sums[RS_MAX_COUNTERS][2];
	double last_rises[RS_MAX_COUNTERS];
};

static void add_pair(struct sums *sums, double rise, double gbps)
{
	if (isnan(rise))
		return;
	sums->count++;
	sums->rise += rise;
	sums->gbps += gbps;
	sums->rise_squares += rise * rise;
	sums->gbps_squares += gbps * gbps;
	sums->products += rise * gbps;
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	const struct rs_findings *findings = pass->findings;
	double seconds = row->end_s - row->start_s, gbps = row->gbps - findings->baseline_gbps;

	while (pass->next_fall < findings->fall_count &&
	       findings->falls[pass->next_fall].end_s + seconds < row->start_s)
		pass->next_fall++;
	if (isnan(gbps) || (pass->next_fall < findings->fall_count &&
			    findings->falls[pass->next_fall].onset_s - seconds < row->end_s))
		return;
	pass->seconds += seconds;
	/* A gap is noted in each row that it touches, which is two for many. */
	if (row->stall_us > 0)
		pass->idle_s += fmin(fmax(row->stall_us / 1e6 - pass->posted_s, 0), seconds) /
				(1 + fmin(row->stall_us / 1e6 / seconds, 1));
	for (size_t i = 0; i < pass->counter_count; i++) {
		add_pair(&pass->sums[i][0], row->rises[i], gbps);
		add_pair(&pass->sums[i][1], pass->last_rises[i], gbps);
		pass->last_rises[i] = row->rises[i];
	}
}

/* What the rate would gain if the counter stood still; 0 unless the two clearly go together. */
static double cost_gbps(const struct sums *sums, double *correlation)
{
	double rises = sums->rise_squares - sums->rise * sums->rise / sums->count;
	double rates = sums->gbps_squares - sums->gbps * sums->gbps / sums->count;
	double together = sums->products - sums->rise * sums->gbps / sums->count;

	*correlation = together / sqrt(rises * rates);
	return sums->count >= MIN_READINGS && *correlation < -MIN_CORRELATION
		       ? -together / rises * sums->rise / sums->count
		       : 0;
}

static void conclude(const struct pass *pass, const char *const *names,
		     struct rs_findings *findings)
{
	double lost_gbps = findings->baseline_gbps * pass->idle_s / pass->seconds,
	       least_gbps = MIN_SHORTFALL * findings->baseline_gbps;
	enum rs_cause cause = lost_gbps > least_gbps ? RS_CAUSE_HOST_STALL : RS_CAUSE_UNEXPLAINED;

	for (size_t i = 0; i < pass->counter_count; i++) {
		double correlation, gbps = cost_gbps(pass->sums[i], &correlation);
		double late_correlation,
			late_gbps = cost_gbps(pass->sums[i] + 1, &late_correlation);

		if (late_gbps > gbps) {
			gbps = late_gbps;
			correlation = late_correlation;
		}

		if (!rs_is_witness(names[i]) || gbps <= least_gbps)
			continue;
		findings->evidence[i].correlation = correlation;
		if (rs_cause_of_counter(names[i]) < cause) {
			cause = rs_cause_of_counter(names[i]);
			lost_gbps = gbps;
		}
	}
	if (cause == RS_CAUSE_UNEXPLAINED)
		return;
	findings->flat = (struct rs_flat){
		.cause = cause,
		.missing_share = fmax(findings->flat.missing_share,
				      lost_gbps / (findings->baseline_gbps + lost_gbps)),
		.lost_bytes = fmax(findings->flat.lost_bytes,
				   rs_bytes_from_gbit(lost_gbps * pass->seconds)),
		.ragged = true,
	};
}

int rs_explain_raggedness(const struct rs_rows *rows, double posted_bytes,
			  struct rs_findings *findings, struct rs_error *err)
{
	struct pass pass = {
		.findings = findings,
		.counter_count = rows->counter_count,
		.posted_s = posted_bytes > 0
				    ? posted_bytes / rs_bytes_from_gbit(findings->baseline_gbps)
				    : INFINITY,
	};

	if (findings->flat.cause < RS_CAUSE_UNEXPLAINED ||
	    findings->threshold_gbps <= RAGGED_SHARE * findings->baseline_gbps)
		return 0;
	if (rows->scan(rows->state, true, add_row, &pass, err))
		return -err->code;
	conclude(&pass, rows->counter_names, findings);
	return 0;
}
