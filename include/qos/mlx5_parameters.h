/* The DCQCN parameters of mlx5, which has two names for each: OFED's and debugfs's. */
#pragma once

#include <stdbool.h>

struct rs_mlx5_parameter {
	const char *ofed;    /* Below the netdev's ecn folder: "roce_rp/rpg_ai_rate". */
	const char *debugfs; /* In cc_params; NULL if it is not there. */
};

/* By either name in any letter case, OFED's with or without its folder. NULL if there is none. */
const struct rs_mlx5_parameter *rs_mlx5_parameter_named(const char *name);
