/* Settles what the user left open in a flow, says what was chosen, and describes it for run.json.
 */
#ifndef RS_RUN_FLOW_DEFAULTS_H
#define RS_RUN_FLOW_DEFAULTS_H

#include "qos/qos.h"
#include "run/session.h"

/* What depends on the two ports: MTU, size and path. Refuses what they cannot do. */
int rs_fit_flow_to_ports(const struct rs_session_config *config, const struct rs_pairing *pair,
			 struct rs_flow *flow, const struct rs_notifier *notifier,
			 struct rs_error *err);

/* Then the ToS, the pacer, the probe and the depth. @qos is this host's; NULL on InfiniBand. */
void rs_settle_flow(struct rs_flow *flow, const struct rs_qos *qos, double link_gbps,
		    const struct rs_notifier *notifier);

/* A new object. */
json_t *rs_describe_settings(const struct rs_session_config *config,
			     const struct rs_endpoint *endpoint, double burst_bytes);
/* The "options" beside them: what else it takes to repeat the run. A new object. */
json_t *rs_describe_options(const struct rs_session_config *config);

#endif
