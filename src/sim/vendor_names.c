#include "sim/vendor_names.h"

#include <string.h>

#include "base/text.h"
#include "qos/mlx5_parameters.h"
#include "scenario_keys.h"

/* The key's value is offset + scale x the parameter's. */
static const struct conversion {
	const char *debugfs, *key;
	double scale, offset;
	bool share_of_link; /* Then divided by the link's rate in Gb/s. */
} conversions[] = {
	{ "rp_time_reset", "increase_period_us", .scale = 1 },
	{ "rp_byte_reset", "increase_bytes", .scale = 1 },
	{ "rp_threshold", "fast_recovery_steps", .scale = 1 },
	{ "rp_ai_rate", "increase_mbps", .scale = 1 },
	{ "rp_hai_rate", "hyper_mbps", .scale = 1 },
	{ "rp_min_rate", "min_rate_mbps", .scale = 1 },
	{ "rp_min_dec_fac", "min_cut_share", .scale = 0.01 },
	{ "rp_rate_to_set_on_first_cnp", "first_cnp_share", 1e-3, .share_of_link = true },
	{ "rp_rate_reduce_monitor_period", "cut_period_us", .scale = 1 },
	{ "rp_dce_tcp_g", "alpha_gain", -1.0 / 1024, .offset = 1 },
	{ "rp_dce_tcp_rtt", "alpha_period_us", .scale = 1 },
	{ "rp_clamp_tgt_rate", "clamp_target", .scale = 1 },
	{ "np_min_time_between_cnps", "cnp_interval_us", .scale = 1 },
};

static int convert(const struct conversion *conversion, const char *name, double given,
		   struct rs_scenario *scenario, struct rs_error *err)
{
	double number = (conversion->offset + conversion->scale * given) /
			(conversion->share_of_link ? scenario->link_gbps : 1);
	json_t *value = json_real(number);
	struct rs_error range;
	int ret = rs_scenario_set_key(conversion->key, value, scenario, &range);

	json_decref(value);
	return ret ? rs_refuse(err, range.remedy, "%s=%g means %s=%g, and %s", name, given,
			       conversion->key, number, range.cause)
		   : 0;
}

int rs_scenario_set_dcqcn(const char *name, const json_t *value, struct rs_scenario *scenario,
			  struct rs_error *err)
{
	const char *debugfs = rs_mlx5_parameter_named(name)->debugfs;

	if (!json_is_number(value))
		return rs_refuse(err, "correct it", "the scenario's %s must be a number", name);
	for (size_t i = 0; debugfs && i < RS_COUNT_OF(conversions); i++)
		if (strcmp(debugfs, conversions[i].debugfs) == 0)
			return convert(&conversions[i], name, json_number_value(value), scenario,
				       err);
	return rs_refuse(err, "try it on a real link; docs/ab.md lists the simulated parameters",
			 "the simulator does not model %s", name);
}

int rs_scenario_change(const char *name, const char *text, struct rs_scenario *scenario,
		       struct rs_error *err)
{
	json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
	int ret = rs_scenario_set_key(name, value, scenario, err);

	json_decref(value);
	return ret ? ret : rs_scenario_check(scenario, err);
}
