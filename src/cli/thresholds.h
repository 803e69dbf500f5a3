/* The --fail-* options, for acceptance scripts. */
#ifndef RS_CLI_THRESHOLDS_H
#define RS_CLI_THRESHOLDS_H

#include "options.h"
#include "report/report.h"

struct rs_gates {
	struct rs_rate_or_share least; /* All zero for no such gate. */
	bool no_dips, healthy;
};

/* clang-format off */
#define RS_GATE_OPTIONS(type) \
	{ "fail-below", 0, RS_OPTION_RATE_OR_SHARE, offsetof(type, gates.least), "GBPS|N%", \
	  "exit with 3 if the mean rate is below this, or this share of the ceiling", \
	  1, RS_MAX_RATE_BPS, NULL }, \
	{ "fail-on-dips", 0, RS_OPTION_FLAG, offsetof(type, gates.no_dips), \
	  .help = "exit with 3 if there is a dip, or a fall that lasts" }, \
	{ "fail-unless-healthy", 0, RS_OPTION_FLAG, offsetof(type, gates.healthy), \
	  .help = "exit with 3 for any finding but our own stalls" }
/* clang-format on */

static inline bool rs_has_gates(struct rs_gates gates)
{
	return gates.least.bps || gates.least.share > 0 || gates.no_dips || gates.healthy;
}

int rs_check_gates(const struct rs_report *report, struct rs_gates gates, struct rs_error *err);

/*
 * The same for one of many runs, in each direction. @figures has the mean rate under @rate_key, and
 * what rs_add_outcome() adds. A run without a rate passes no gate.
 */
int rs_check_figures(const char *name, const json_t *figures, const char *rate_key,
		     struct rs_gates gates, struct rs_error *err);

/* A gate is crossed. Returns the failure. */
int rs_cross_gate(struct rs_error *err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
