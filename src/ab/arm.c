#include "arm.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

const char *rs_limiter_name(enum rs_limiter limiter)
{
	static const char *const names[] = { "none", "nic", "pacer", "simulated" };

	return names[limiter];
}

struct rs_arm rs_unchanged_arm(const struct rs_ab_link *link)
{
	return (struct rs_arm){ .name = "unchanged",
				.flow = link->driver.session.flow,
				.limits = link->original };
}

static bool changes_other_classes(const struct rs_ab_link *link, const struct rs_arm *arm)
{
	for (int i = 0; i < RS_CLASSES; i++)
		if (i != link->traffic_class && arm->limits.kbps[i] != link->original.kbps[i])
			return true;
	return false;
}

/* @err comes in with the reason. */
static int fall_back_to_pacer(const struct rs_ab_link *link, struct rs_arm *arm,
			      struct rs_error *err)
{
	const struct rs_notifier *notifier = &link->config->notifier;
	double existing_gbps = rs_existing_limit_gbps(link);

	if (link->config->limiter == RS_LIMITER_NIC)
		return rs_fail(
			err, EOPNOTSUPP,
			err->remedy[0]
				? err->remedy
				: "leave out --limiter nic, to use rocescope's pacer instead",
			"the NIC cannot apply arm %s: %s", arm->name, err->cause);
	/* Under a lower limit, or with part of its list, the arm would not match its name. */
	if (arm->limit_gbps == 0 || changes_other_classes(link, arm) ||
	    (existing_gbps > 0 && existing_gbps < arm->limit_gbps))
		return rs_fail(err, EOPNOTSUPP,
			       "the pacer can only slow this flow: give one rate, below any "
			       "limit that is set",
			       "arm %s needs the NIC's limiter: %s", arm->name, err->cause);
	if (link->config->limiter != RS_LIMITER_PACER) {
		rs_copy_printable(arm->why, sizeof(arm->why), err->cause);
		rs_notify(notifier, "the NIC cannot apply arm %s: %s%s%s", arm->name, err->cause,
			  err->remedy[0] ? "; " : "", err->remedy);
	}
	rs_append(arm->name, sizeof(arm->name), " paced");
	arm->limiter = RS_LIMITER_PACER;
	arm->limits = link->original;
	rs_notify(notifier,
		  "arm %s: software pacer, at %.9g Gb/s on the wire; the NIC is not changed",
		  arm->name, arm->limit_gbps);
	return 0;
}

static void announce(const struct rs_ab_link *link, const struct rs_arm *arm)
{
	const struct rs_limit_changes changes = rs_limit_changes(&link->original, &arm->limits);

	if (!changes.text[0])
		rs_notify(&link->config->notifier, "arm %s: these limits are already set",
			  arm->name);
	else if (link->config->simulation)
		rs_notify(&link->config->notifier, "arm %s: the simulated rate limit of %s",
			  arm->name, changes.text);
	else
		rs_notify(&link->config->notifier,
			  "arm %s will change %s's rate limit of %s, for every program that uses "
			  "it, and then restore it",
			  arm->name, link->qos.netdev, changes.text);
}

static void plan_list(const struct rs_ab_link *link, const struct rs_limits *list,
		      struct rs_arm *arm)
{
	arm->limits = *list;
	for (int i = 0; i < RS_CLASSES; i++)
		rs_append(arm->name, sizeof(arm->name), "%s%.9g", i ? "," : "",
			  rs_gbps_of_kbps(list->kbps[i]));
	if (link->traffic_class < 0)
		return;
	arm->limit_gbps = rs_gbps_of_kbps(list->kbps[link->traffic_class]);
	if (arm->limit_gbps == 0)
		rs_notify(&link->config->notifier,
			  "warning: %s puts no limit on traffic class %d, which the flow uses; one "
			  "figure goes on that class by itself",
			  arm->name, link->traffic_class);
}

static int plan_limit(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	const struct rs_limit_arg *request = &arm->request.limit;

	arm->kind = RS_ARM_LIMIT;
	arm->limiter = link->config->simulation ? RS_LIMITER_SIMULATED : RS_LIMITER_NIC;
	if (request->is_list) {
		plan_list(link, &request->list, arm);
	} else {
		arm->limit_gbps = rs_gbps_of_kbps(request->kbps);
		rs_append(arm->name, sizeof(arm->name), "%.9g", arm->limit_gbps);
		if (link->traffic_class >= 0)
			arm->limits.kbps[link->traffic_class] = request->kbps;
	}
	if (link->config->limiter == RS_LIMITER_PACER && !link->config->simulation)
		rs_fail(err, EOPNOTSUPP, NULL, "--limiter pacer was given");
	else if (link->why_not_nic.code)
		*err = link->why_not_nic;
	else if (link->traffic_class < 0)
		rs_fail(err, EOPNOTSUPP, NULL,
			"the port does not show which traffic class the flow uses");
	else {
		announce(link, arm);
		return 0;
	}
	return fall_back_to_pacer(link, arm, err);
}

int rs_plan_arm(const struct rs_ab_link *link, const struct rs_arm_request *request,
		struct rs_arm *arm, struct rs_error *err)
{
	*arm = rs_unchanged_arm(link);
	arm->request = *request;
	snprintf(arm->name, sizeof(arm->name), "%s%s%s", request->name,
		 request->kind == RS_ASK_VALUE ? "=" : "", request->value);
	if (request->kind == RS_ASK_LIMIT)
		return plan_limit(link, arm, err);
	if (rs_flow_setting_to_vary(request->name))
		return rs_plan_flow_arm(link, arm, err);
	if (link->config->simulation)
		return rs_plan_simulated_arm(link, arm, err);
	return rs_refuse(err, "docs/ab.md lists the settings", "there is no setting %s",
			 request->name);
}

int rs_try_arm(struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	int ret = rs_ab_link_set_limits(link, &arm->limits, err);

	if (ret == -ERANGE)
		return fall_back_to_pacer(link, arm, err);
	return ret ? ret : rs_ab_link_restore(link, err);
}

json_t *rs_arm_to_json(const struct rs_ab_link *link, const struct rs_arm *arm)
{
	bool known = link->config->simulation || link->qos.maxrate_kbps[0] != RS_UNKNOWN;
	json_t *limits = known ? json_array() : NULL;

	for (int i = 0; known && i < RS_CLASSES; i++)
		json_array_append_new(limits, json_real(rs_gbps_of_kbps(arm->limits.kbps[i])));
	return json_pack("{ss sf ss so? so? sf ss*}", "name", arm->name, "limit_gbps",
			 arm->limit_gbps, "limiter", rs_limiter_name(arm->limiter), "applied_gbps",
			 arm->limiter == RS_LIMITER_NONE ? NULL : json_real(arm->limit_gbps),
			 "maxrate_gbps", limits, "payload_share", link->payload_share, "why",
			 arm->why[0] ? arm->why : NULL);
}
