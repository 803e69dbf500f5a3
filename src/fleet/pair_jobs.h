/*
 * What a rank does for an all-pairs run. Each job runs in a process of its own, which can be ended
 * at once and whose crash or hang costs one flow, and sends its messages for rank 0 to the rank.
 */
#pragma once

#include "fleet/fleet.h"
#include "protocol.h"

struct rs_pair_job {
	const struct rs_fleet_config *config;
	struct rs_session_config session; /* With the rank's port, and the server to connect to. */
	const json_t *order;		  /* Rank 0's "flow", or NULL. */
	struct rs_channel channel;
};

/* Sends "port": the inventory, doctor's findings, and the ports that -d asks for. */
int rs_describe_port(struct rs_pair_job *job, struct rs_error *err);
/* Connects without traffic, and refuses a port that others use. Sends that run's notices. */
int rs_preview_port(struct rs_pair_job *job, struct rs_error *err);
/* Records a flow in the session's folder. Sends "result", and before it a retest's files. */
int rs_measure_flow(struct rs_pair_job *job, struct rs_error *err);
