/* One arm: the one thing that it changes, and how. */
#pragma once

#include "flow/settings.h"
#include "link.h"

struct rs_arm {
	char name[160];
	enum {
		RS_ARM_UNCHANGED,
		RS_ARM_LIMIT,
		RS_ARM_FLOW,
		RS_ARM_SCENARIO,
		RS_ARM_DCQCN,
		RS_ARM_COMMAND
	} kind;
	struct rs_arm_request request;
	struct rs_flow flow;
	struct rs_host_setting setting; /* These three are a DCQCN parameter's. */
	union rs_host_value value, was;
	enum rs_limiter limiter;
	double limit_gbps;	 /* For the flow's class, on the wire; 0 for none. */
	struct rs_limits limits; /* The NIC's limits in its rounds. */
	char why[sizeof(((struct rs_error *)0)->cause)]; /* Why the NIC is not used. */
};

struct rs_arm rs_unchanged_arm(const struct rs_ab_link *link);

/* Changes nothing, and prints what it would change. */
int rs_plan_arm(const struct rs_ab_link *link, const struct rs_arm_request *request,
		struct rs_arm *arm, struct rs_error *err);

/* Makes the arm's change and undoes it. If the NIC cannot apply a limit, the pacer will. */
int rs_try_arm(struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err);

const char *rs_limiter_name(enum rs_limiter limiter);
/* A new object. */
json_t *rs_arm_to_json(const struct rs_ab_link *link, const struct rs_arm *arm);

/* NULL if @name is none of the flow's settings that an arm may change. */
const struct rs_flow_setting *rs_flow_setting_to_vary(const char *name);
int rs_vary_flow(const struct rs_arm_request *request, struct rs_flow *flow, struct rs_error *err);

/* The parts of rs_plan_arm(), each for an @arm that so far has only its request. */
int rs_plan_flow_arm(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err);
int rs_plan_simulated_arm(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err);
