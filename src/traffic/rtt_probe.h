/* Times empty WRITEs on a QP of their own. The hot loop drives it: nothing else polls so finely. */
#pragma once

#include "endpoint_private.h"
#include "record/progress.h"

struct rs_probe {
	const struct rs_endpoint *endpoint;
	int64_t origin_ns, spacing_ns;

	int64_t next_ns; /* Call rs_probe_poll() from then on. */
	int64_t sent_ns, checked_ns;
	uint64_t sent_at_bytes; /* Of the load. */
	bool outstanding, failed;
};

/* It is never sent if @endpoint has no QP for it. */
struct rs_probe rs_probe_for(const struct rs_endpoint *endpoint, int64_t interval_ns);

/* Sends a probe, or looks for the one under way. Returns its round trip, or 0. */
int64_t rs_probe_poll(struct rs_probe *probe, const struct rs_progress *load);
