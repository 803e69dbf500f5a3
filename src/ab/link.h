/* The link that an experiment runs on, real or simulated, kept the same from round to round. */
#pragma once

#include "ab/experiment.h"
#include "qos/settings.h"
#include "sweep/child_runs.h"

struct rs_arm;

struct rs_ab_link {
	const struct rs_experiment_config *config;
	struct rs_run_driver driver;
	struct rs_source_port port; /* Points into the preview of the driver. */
	struct rs_qos qos;

	int traffic_class; /* The flow's; RS_UNKNOWN if the host does not show it. */
	int used_priority; /* As the last round's counters had it; RS_UNKNOWN without them. */
	double payload_share, link_gbps;
	struct rs_limits original;
	struct rs_error why_not_nic; /* Its code is 0 if the NIC's limits can be set. */
	struct rs_lease *lease;
	int64_t rounds_run, load_ns; /* So far. */
};

static inline double rs_gbps_of_kbps(int64_t kbps)
{
	return (double)kbps / RS_KBPS_PER_GBPS;
}

/* The limit that the flow's class had before the experiment; 0 for none. */
static inline double rs_existing_limit_gbps(const struct rs_ab_link *link)
{
	return link->traffic_class < 0 ? 0
				       : rs_gbps_of_kbps(link->original.kbps[link->traffic_class]);
}

/* Changes nothing. Close @link afterwards, whether this fails or not. */
int rs_ab_link_open(const struct rs_experiment_config *config, struct rs_ab_link *link,
		    struct rs_error *err);
int rs_ab_link_lock(struct rs_ab_link *link, struct rs_error *err);
/* Undoes any change. */
int rs_ab_link_close(struct rs_ab_link *link, struct rs_error *err);

/*
 * Makes the arm's change and undoes it, with no load. Returns -ERANGE if the NIC did not take it
 * as given. After any other failure, close @link next.
 */
int rs_ab_link_try(struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err);

/*
 * Records one round of @arm in @name, below the experiment's folder. Fails unless it ran to its
 * end with just that arm's change. Success undoes the change; after a failure, close @link next.
 */
int rs_ab_link_record(struct rs_ab_link *link, const struct rs_arm *arm, const char *name,
		      int64_t duration_ns, struct rs_error *err);
