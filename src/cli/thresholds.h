/* The --fail-* options, for acceptance scripts. */
#pragma once

#include "options.h"
#include "report/report.h"

struct rs_thresholds {
	struct rs_rate_or_share min; /* All zero for none. */
	bool no_dips, healthy;
};

/* clang-format off */
#define RS_THRESHOLD_OPTIONS(type) \
	{ .heading = "Exit status" }, \
	{ "fail-below", 0, RS_OPTION_RATE_OR_SHARE, offsetof(type, thresholds.min), "GBPS|N%", \
	  "exit with 3 if the mean rate is below this, or this share of the ceiling", \
	  .min = 1, .max = RS_MAX_RATE_BPS }, \
	{ "fail-on-dips", 0, RS_OPTION_FLAG, offsetof(type, thresholds.no_dips), \
	  .help = "exit with 3 if there is a dip, or a lasting rate drop" }, \
	{ "fail-unless-healthy", 0, RS_OPTION_FLAG, offsetof(type, thresholds.healthy), \
	  .help = "exit with 3 for any finding except rocescope's own stalls" }
/* clang-format on */

static inline bool rs_has_thresholds(struct rs_thresholds thresholds)
{
	return thresholds.min.bps || thresholds.min.share > 0 || thresholds.no_dips ||
	       thresholds.healthy;
}

int rs_check_thresholds(const struct rs_report *report, struct rs_thresholds thresholds,
			struct rs_error *err);

/*
 * The same for one of many runs, in each direction. @figures has the mean rate under @rate_key, and
 * what rs_add_outcome() adds. A run without a rate fails every threshold.
 */
int rs_check_figures(const char *name, const json_t *figures, const char *rate_key,
		     struct rs_thresholds thresholds, struct rs_error *err);

/* Fails with exit status 3. */
int rs_cross_threshold(struct rs_error *err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
