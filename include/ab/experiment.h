/* An A/B experiment: arms that each change one thing, and shuffled rounds. See docs/ab.md. */
#pragma once

#include "qos/lease.h"
#include "run/session.h"
#include "sim/simulate.h"

enum { RS_MIN_ROUNDS = 6, RS_MAX_ROUNDS_PER_ARM = 200, RS_MAX_REQUESTS = 16 };

enum rs_limiter { RS_LIMITER_NONE, RS_LIMITER_NIC, RS_LIMITER_PACER, RS_LIMITER_SIMULATED };

/* One --limit. */
struct rs_limit_arg {
	bool is_list;
	int64_t kbps; /* For the flow's class, whichever that is. */
	struct rs_limits list;
};

/* An arm as it was asked for. */
struct rs_arm_request {
	enum { RS_ASK_LIMIT, RS_ASK_VALUE, RS_ASK_COMMAND } kind;
	struct rs_limit_arg limit;
	char name[48], value[32];   /* A setting and its value, or the name of a command's arm. */
	const char *command, *undo; /* Borrowed. */
};

struct rs_experiment_config {
	struct rs_session_config session;	/* The parent folder; a round's duration, or 0. */
	const struct rs_simulation *simulation; /* NULL for a real link. */
	struct rs_arm_request requests[RS_MAX_REQUESTS];
	size_t request_count;
	enum rs_limiter limiter; /* As forced; RS_LIMITER_NONE prefers the NIC. */
	int64_t rounds, settle_ns, seed;
	int64_t step_bps; /* Of a search; 0 chooses one for the link. */
	bool search;
	int64_t command_timeout_ns; /* For a command, and then for the link to return. */
	/*
	 * 0 for none. Rounds are shortened to fit, and no block of them starts that would not. It
	 * counts real time, or on the simulator the simulated load. It does not bound a search.
	 */
	int64_t budget_ns;
	struct rs_notifier notifier;
};

/*
 * Each adds arms, in order after the unchanged one, from the text of --limit ("399"), --vary
 * ("qp=2,4", "rpg_ai_rate=1000"; on the simulator also a scenario's key) or --arm ("pfc=COMMAND").
 * Only a limit on the NIC, a DCQCN parameter of a real link and a command change the host.
 */
int rs_experiment_add_limit(struct rs_experiment_config *config, const char *text,
			    struct rs_error *err);
int rs_experiment_add_values(struct rs_experiment_config *config, const char *text,
			     struct rs_error *err);
int rs_experiment_add_command(struct rs_experiment_config *config, const char *text,
			      const char *undo, struct rs_error *err);

/* A dry run: returns the plan as a new object, or NULL with @err set. */
json_t *rs_experiment_plan(const struct rs_experiment_config *config, struct rs_error *err);

/*
 * @recorded says whether the folder was made, which it may have been even if this fails. Then
 * rs_comparison_of_ab() of the folder gives the result.
 */
int rs_experiment_run(const struct rs_experiment_config *config, bool *recorded,
		      struct rs_error *err);
