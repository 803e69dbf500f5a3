/* One arm: the limit that it is named for, and what enforces it. */
#pragma once

#include "link.h"

struct rs_arm {
	char name[160];
	enum rs_limiter limiter;
	double limit_gbps;	 /* For the flow's class, on the wire; 0 for none. */
	struct rs_limits limits; /* The NIC's limits in its rounds. */
	char why[sizeof(((struct rs_error *)0)->cause)]; /* Why the NIC is not used. */
};

struct rs_arm rs_unchanged_arm(const struct rs_ab_link *link);

/* Changes nothing, and prints what it would change. */
int rs_plan_arm(const struct rs_ab_link *link, const struct rs_limit_arg *request,
		struct rs_arm *arm, struct rs_error *err);

/* Sets the arm's limits and takes them off again. If the NIC cannot apply them, the pacer will. */
int rs_try_arm(struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err);

const char *rs_limiter_name(enum rs_limiter limiter);
/* A new object. */
json_t *rs_arm_to_json(const struct rs_ab_link *link, const struct rs_arm *arm);
