/* Both ends of a run, connected and sampled, but not yet loaded. */
#pragma once

#include "base/json.h"
#include "control/client.h"
#include "control/host_monitor.h"
#include "run/session.h"

struct rs_link {
	struct rs_client *client;
	struct rs_server_table *table; /* The config's, once the server knows of it. */
	struct rs_endpoint *endpoint;
	struct rs_host_monitor host_monitor;
	struct rs_sample_queue remote_sample_queue, *sample_queues[2]; /* By enum rs_host. */
	char port_names[2][RS_DEVICE_NAME_SIZE + 16];
	int priorities[2];  /* The flow's; RS_UNKNOWN if the host does not show it. */
	double burst_bytes; /* The pacer's; 0 without one. */
	json_t *manifest;   /* For run.json. */
};

/* What run.json will have on @host. */
static inline json_t *rs_link_host(const struct rs_link *link, enum rs_host host)
{
	return json_object_get(json_object_get(link->manifest, "hosts"), rs_host_name(host));
}

/* sysfs comes first: the port's attributes in verbs end at 100 Gb/s a lane. 0 if unknown. */
static inline double rs_link_gbps(const struct rs_link *link, enum rs_host host)
{
	double gbps = rs_json_get_number(rs_link_host(link, host), "link_gbps");

	return gbps > 0 ? gbps : rs_endpoint_link_gbps(link->endpoint);
}

/* Tells @notifier what it chose. Close @link afterwards, whether this fails or not. */
int rs_link_open(const struct rs_session_config *config, const struct rs_notifier *notifier,
		 struct rs_link *link, struct rs_error *err);
/* The oldest event of @host's NIC. Its time is by rs_now_ns(). It does not wait. */
bool rs_link_next_nic_event(struct rs_link *link, enum rs_host host, struct rs_host_event *event);
void rs_link_close(struct rs_link *link);
