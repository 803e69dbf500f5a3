/* An A/B experiment on rate limits: arms, shuffled rounds and their folder. See docs/ab.md. */
#pragma once

#include "qos/limits.h"
#include "run/session.h"
#include "sim/simulate.h"

enum { RS_MIN_ROUNDS = 6, RS_MAX_ROUNDS_PER_ARM = 200, RS_MAX_LIMITS = 16 };

enum rs_limiter { RS_LIMITER_NONE, RS_LIMITER_NIC, RS_LIMITER_PACER, RS_LIMITER_SIMULATED };

/* One --limit. */
struct rs_limit_arg {
	bool is_list;
	int64_t kbps; /* For the flow's class, whichever that is. */
	struct rs_limits list;
};

int rs_parse_limit_arg(const char *text, struct rs_limit_arg *request, struct rs_error *err);

struct rs_experiment_config {
	struct rs_session_config session;	/* The parent folder; a round's duration, or 0. */
	const struct rs_simulation *simulation; /* NULL for a real link. */
	struct rs_limit_arg requests[RS_MAX_LIMITS];
	size_t request_count;
	enum rs_limiter limiter; /* As forced; RS_LIMITER_NONE prefers the NIC. */
	int64_t rounds, settle_ns, seed;
	int64_t step_bps; /* Of a search; 0 chooses one for the link. */
	bool search;
	struct rs_notifier notifier;
};

/* A dry run: returns the plan as a new object, or NULL with @err set. */
json_t *rs_experiment_plan(const struct rs_experiment_config *config, struct rs_error *err);

/* @recorded says whether the folder was made, which it may have been even if this fails. */
int rs_experiment_run(const struct rs_experiment_config *config, bool *recorded,
		      struct rs_error *err);
