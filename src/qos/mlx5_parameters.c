#include "qos/mlx5_parameters.h"

#include <string.h>

#include "base/text.h"

/* Without np_cnp_prio_mode and rtt_resp_dscp: a write to either changes another value too. */
static const struct rs_mlx5_parameter parameters[] = {
	{ "roce_rp/rpg_time_reset", "rp_time_reset" },
	{ "roce_rp/rpg_byte_reset", "rp_byte_reset" },
	{ "roce_rp/rpg_threshold", "rp_threshold" },
	{ "roce_rp/rpg_ai_rate", "rp_ai_rate" },
	{ "roce_rp/rpg_hai_rate", "rp_hai_rate" },
	{ "roce_rp/rpg_min_rate", "rp_min_rate" },
	{ "roce_rp/rpg_max_rate", "rp_max_rate" },
	{ "roce_rp/rpg_min_dec_fac", "rp_min_dec_fac" },
	{ "roce_rp/rpg_gd", "rp_gd" },
	{ "roce_rp/rate_to_set_on_first_cnp", "rp_rate_to_set_on_first_cnp" },
	{ "roce_rp/rate_reduce_monitor_period", "rp_rate_reduce_monitor_period" },
	{ "roce_rp/dce_tcp_g", "rp_dce_tcp_g" },
	{ "roce_rp/dce_tcp_rtt", "rp_dce_tcp_rtt" },
	{ "roce_rp/initial_alpha_value", "rp_initial_alpha_value" },
	{ "roce_rp/clamp_tgt_rate", "rp_clamp_tgt_rate" },
	{ "roce_rp/clamp_tgt_rate_after_time_inc", "rp_clamp_tgt_rate_ati" },
	{ "roce_rp/enable/0", NULL },
	{ "roce_rp/enable/1", NULL },
	{ "roce_rp/enable/2", NULL },
	{ "roce_rp/enable/3", NULL },
	{ "roce_rp/enable/4", NULL },
	{ "roce_rp/enable/5", NULL },
	{ "roce_rp/enable/6", NULL },
	{ "roce_rp/enable/7", NULL },
	{ "roce_np/min_time_between_cnps", "np_min_time_between_cnps" },
	{ "roce_np/cnp_dscp", "np_cnp_dscp" },
	{ "roce_np/cnp_802p_prio", "np_cnp_prio" },
};

const struct rs_mlx5_parameter *rs_mlx5_parameter_named(const char *name)
{
	for (size_t i = 0; i < RS_COUNT_OF(parameters); i++) {
		const struct rs_mlx5_parameter *parameter = &parameters[i];

		if (strcasecmp(name, parameter->ofed) == 0 ||
		    strcasecmp(name, strchr(parameter->ofed, '/') + 1) == 0 ||
		    (parameter->debugfs && strcasecmp(name, parameter->debugfs) == 0))
			return parameter;
	}
	return NULL;
}
