/* The steps of rs_link_open() that have files of their own. */
#pragma once

#include "run/connection.h"

/* flow_defaults.c: chooses the MTU, size and path, and refuses what the ports cannot do. */
int rs_fit_flow_to_ports(const struct rs_session_config *config, const struct rs_pairing *pair,
			 struct rs_flow *flow, const struct rs_notifier *notifier,
			 struct rs_error *err);
/* Then the ToS, the pacer, the probe and the depth. @qos is this host's; NULL on InfiniBand. */
void rs_fit_flow_to_host(struct rs_flow *flow, const struct rs_qos *qos, double link_gbps,
			 const struct rs_notifier *notifier);
/* New objects: run.json's "settings", and its "options", which are also needed to repeat a run. */
json_t *rs_describe_settings(const struct rs_session_config *config,
			     const struct rs_endpoint *endpoint, double burst_bytes);
json_t *rs_describe_options(const struct rs_session_config *config);

/* connection_paths.c: adds each end's path and priority to @link. @remote_qos is NULL on
 * InfiniBand. */
void rs_link_add_paths(struct rs_link *link, const char *remote_name,
		       const struct rs_qos *remote_qos, const struct rs_notifier *notifier);

/* idle_check.c: records each port's others_percent. Past 1% it fails, or with --force warns. */
int rs_check_ports_are_idle(const struct rs_session_config *config, struct rs_link *link,
			    const struct rs_notifier *notifier, struct rs_error *err);
