/* Both ends of a run, connected and sampled, but not yet loaded. */
#ifndef RS_RECORD_LINK_H
#define RS_RECORD_LINK_H

#include "control/client.h"
#include "record/session.h"
#include "sources/samplers.h"

struct rs_link {
	struct rs_client *client;
	struct rs_endpoint *endpoint;
	struct rs_samplers *samplers;
	struct rs_inbox inboxes[2]; /* By enum rs_host. */
	char port_names[2][RS_DEVICE_NAME_SIZE + 16];
	double burst_bytes; /* The pacer's; 0 without one. */
	json_t *about;	    /* For run.json. */
};

/* Tells @notifier what it chose. Close @link afterwards, whether this fails or not. */
int rs_link_open(const struct rs_session_config *config, const struct rs_notifier *notifier,
		 struct rs_link *link, struct rs_error *err);
void rs_link_close(struct rs_link *link);

#endif
