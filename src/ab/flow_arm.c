/* Arms that change only our own flow or the simulated link, and so need no undo. */
#include <string.h>

#include "arm.h"
#include "base/text.h"
#include "base/units.h"
#include "sim/vendor_names.h"

const struct rs_flow_setting *rs_flow_setting_to_vary(const char *name)
{
	/* With these, the arms' rates or lengths would not measure the same thing. */
	static const char not_comparable[] = "both_ways messages rate_bps";
	const struct rs_flow_setting *setting =
		rs_flow_setting_named(strcmp(name, "ece") == 0 ? "no_ece" : name);

	return setting && setting->option && !rs_has_word(not_comparable, setting->key) ? setting
											: NULL;
}

static int refuse_value(const struct rs_flow_setting *setting, const struct rs_arm_request *request,
			struct rs_error *err)
{
	char values[96] = "";

	if (setting->kind == RS_FLOW_FLAG)
		rs_append(values, sizeof(values), "on or off");
	else if (strcmp(setting->key, "mtu_bytes") == 0)
		rs_append(values, sizeof(values), "256, 512, 1024, 2048 or 4096");
	else if (!setting->names)
		rs_append(values, sizeof(values), "a number from %lld to %lld",
			  (long long)setting->min, (long long)setting->max);
	for (int64_t i = 0; setting->names && i <= setting->max; i++)
		rs_append(values, sizeof(values), "%s%s", i ? " or " : "", setting->names[i]);
	return rs_refuse(err, "correct the value", "--vary %s takes %s, not \"%s\"", request->name,
			 values, request->value);
}

int rs_vary_flow(const struct rs_arm_request *request, struct rs_flow *flow, struct rs_error *err)
{
	const struct rs_flow_setting *setting = rs_flow_setting_to_vary(request->name);

	if (!rs_flow_setting_parse(setting, request->value, flow) ||
	    (flow->mtu_bytes && !rs_is_mtu(flow->mtu_bytes)))
		return refuse_value(setting, request, err);
	if (strcmp(request->name, "ece") == 0)
		flow->no_ece = !flow->no_ece;
	if (strcmp(setting->key, "depth") == 0)
		flow->auto_depth = false;
	if (flow->transport == RS_UD)
		flow->op = RS_SEND;
	return 0;
}

/* An override would make the arm's packets the same as the unchanged arm's. */
static int check_tos(const struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err)
{
	const struct rs_qos_path path = rs_qos_path(&link->qos, (int)arm->flow.tos);

	if (path.tos != path.asked_tos)
		return rs_refuse(err, "remove the override, which `rocescope qos` shows",
				 "arm %s cannot be tested: this host sends all RoCE with ToS %d",
				 arm->name, path.tos);
	rs_notify(&link->config->notifier, "arm %s: %s", arm->name,
		  rs_qos_describe_path(&path).text);
	return 0;
}

int rs_plan_flow_arm(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	const struct rs_flow_setting *setting = rs_flow_setting_to_vary(arm->request.name);

	arm->kind = RS_ARM_FLOW;
	if (link->config->simulation && (!setting->simulated || setting->kind == RS_FLOW_CHOICE))
		return rs_refuse(err, "give a HOST, or vary size, qp, tx-depth, mtu or tos",
				 "the simulator does not model %s", arm->request.name);
	if (rs_vary_flow(&arm->request, &arm->flow, err) || rs_flow_check(&arm->flow, err))
		return -err->code;
	if (!link->config->simulation && strcmp(setting->key, "tos") == 0)
		return check_tos(link, arm, err);
	rs_notify(&link->config->notifier, "arm %s changes only rocescope's own flow", arm->name);
	return 0;
}

int rs_plan_simulated_arm(const struct rs_ab_link *link, struct rs_arm *arm, struct rs_error *err)
{
	struct rs_scenario scenario = *link->config->simulation->scenario;

	arm->kind = RS_ARM_SCENARIO;
	if (rs_has_word("duration_s description maxrate_gbps", arm->request.name))
		return rs_refuse(err, "use -D for a round's length, and --limit for a limit",
				 "%s cannot be varied", arm->request.name);
	if (rs_scenario_change(arm->request.name, arm->request.value, &scenario, err))
		return -err->code;
	rs_notify(&link->config->notifier, "arm %s changes the simulated link", arm->name);
	return 0;
}
