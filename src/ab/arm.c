#include "arm.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "qos/mlx5_parameters.h"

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
	const struct rs_setting_changes changes = rs_setting_changes(
		&rs_rate_limits, &(union rs_host_value){ .limits = link->original },
		&(union rs_host_value){ .limits = arm->limits });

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

static int refuse_name(const struct rs_ab_link *link, const char *name, struct rs_error *err)
{
	const struct rs_qos_gap *gap = &link->qos.unseen[RS_QOS_CONGESTION];

	if (gap->why[0] && rs_mlx5_parameter_named(name))
		return rs_fail(err, EOPNOTSUPP, gap->remedy, "%s cannot be set: %s", name,
			       gap->why);
	return rs_refuse(
		err,
		"vary tos, qp, size, mtu, flow-label, ece, or a congestion parameter that "
		"`rocescope qos` lists as root; --arm can set anything else",
		"%s is neither a setting of the flow nor a DCQCN parameter that this NIC shows",
		name);
}

static int plan_dcqcn(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	const struct rs_notifier *notifier = &link->config->notifier;
	const struct rs_mlx5_parameter *mlx5 = rs_mlx5_parameter_named(arm->request.name);
	const struct rs_nic nic = rs_nic_of(&link->port);
	struct rs_setting_changes changes;
	int ret;

	arm->kind = RS_ARM_DCQCN;
	if (!rs_parse_integer(arm->request.value, arm->value.numbers))
		arm->value.numbers[0] = RS_UNKNOWN;
	ret = rs_dcqcn_find(&link->port, arm->request.name, arm->value.numbers[0], &arm->setting,
			    err);
	if (ret == -ENOENT)
		return refuse_name(link, arm->request.name, err);
	if (ret || rs_host_setting_read(&nic, &arm->setting, &arm->was, err))
		return -err->code;
	changes = rs_setting_changes(&arm->setting, &arm->was, &arm->value);
	if (!changes.text[0])
		rs_notify(notifier, "arm %s: that value is already set", arm->name);
	else
		rs_notify(notifier,
			  "arm %s will change %s's %s, for every program that uses the port, and "
			  "then restore it%s",
			  arm->name, nic.name, changes.text,
			  arm->setting.kind->staged
				  ? "; the driver also commits any values that others have staged"
				  : "");
	if (mlx5 && strstr(mlx5->ofed, "roce_np/"))
		rs_notify(notifier,
			  "warning: %s acts where the traffic is received; to set it on the other "
			  "host, use --arm with ssh",
			  arm->request.name);
	return 0;
}

static int plan_command(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	char command[256], undo[256];

	arm->kind = RS_ARM_COMMAND;
	if (link->config->simulation)
		return rs_refuse(err,
				 "give a HOST, or vary a key of the scenario, as in --vary pfc=0",
				 "--arm needs a real link: a command cannot change the simulator");
	/* The command may change the ports' MTU. */
	arm->flow.mtu_bytes = link->config->session.flow.mtu_bytes;
	rs_copy_printable(command, sizeof(command), arm->request.command);
	rs_copy_printable(undo, sizeof(undo), arm->request.undo);
	rs_notify(&link->config->notifier,
		  "arm %s will run `%s` before each of its rounds, and `%s` after it", arm->name,
		  command, undo);
	return rs_lease_check(&link->port, err);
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
	if (request->kind == RS_ASK_COMMAND)
		return plan_command(link, arm, err);
	if (rs_flow_setting_to_vary(request->name))
		return rs_plan_flow_arm(link, arm, err);
	if (link->config->simulation)
		return rs_plan_simulated_arm(link, arm, err);
	return plan_dcqcn(link, arm, err);
}

int rs_try_arm(struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	int ret = rs_ab_link_try(link, arm, err);

	return ret == -ERANGE && arm->kind == RS_ARM_LIMIT ? fall_back_to_pacer(link, arm, err)
							   : ret;
}

static json_t *change_to_json(const struct rs_arm *arm)
{
	static const char *const kinds[] = { "unchanged", "limit", "flow",
					     "scenario",  "dcqcn", "command" };
	const struct rs_arm_request *request = &arm->request;
	bool varied = request->kind == RS_ASK_VALUE, dcqcn = arm->kind == RS_ARM_DCQCN;

	return json_pack(
		"{ss ss* ss* ss* so* ss* ss*}", "kind", kinds[arm->kind], "setting",
		varied ? request->name : NULL, "value", varied ? request->value : NULL, "was",
		dcqcn ? arm->setting.kind->format(&arm->setting, arm->was.numbers[0]).text : NULL,
		"host_setting", dcqcn ? rs_host_setting_to_json(&arm->setting) : NULL, "command",
		request->command, "undo", request->undo);
}

static double payload_share_of(const struct rs_ab_link *link, const struct rs_arm *arm)
{
	struct rs_flow flow = arm->flow;

	if (!flow.size_bytes)
		flow.size_bytes = flow.transport == RS_UD ? flow.mtu_bytes : RS_DEFAULT_SIZE_BYTES;
	return arm->kind == RS_ARM_FLOW ? rs_flow_payload_share(&flow) : link->payload_share;
}

json_t *rs_arm_to_json(const struct rs_ab_link *link, const struct rs_arm *arm)
{
	bool known = link->config->simulation || link->qos.maxrate_kbps[0] != RS_UNKNOWN;
	json_t *limits = known ? json_array() : NULL, *json;

	for (int i = 0; known && i < RS_CLASSES; i++)
		json_array_append_new(limits, json_real(rs_gbps_of_kbps(arm->limits.kbps[i])));
	json = json_pack("{ss sf ss so? so? sf ss*}", "name", arm->name, "limit_gbps",
			 arm->limit_gbps, "limiter", rs_limiter_name(arm->limiter), "applied_gbps",
			 arm->limiter == RS_LIMITER_NONE ? NULL : json_real(arm->limit_gbps),
			 "maxrate_gbps", limits, "payload_share", payload_share_of(link, arm),
			 "why", arm->why[0] ? arm->why : NULL);
	json_object_update_new(json, change_to_json(arm));
	return json;
}
