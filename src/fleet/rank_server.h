/* The server that a rank runs for those that send to it, in a process of its own. */
#ifndef RS_FLEET_RANK_SERVER_H
#define RS_FLEET_RANK_SERVER_H

#include <sys/types.h>

#include "fleet/fleet.h"
#include "serve/server.h"

struct rs_receiver {
	struct rs_listener listener;
	pid_t process;
};

#define RS_RECEIVER_INIT ((struct rs_receiver){ .listener.fd = -1 })

int rs_receiver_listen(struct rs_receiver *receiver, const struct rs_fleet_config *config,
		       struct rs_error *err);
/* Before any thread. With no @senders it only stops listening. The process closes @private_fd. */
int rs_receiver_start(struct rs_receiver *receiver, const struct rs_session_config *session,
		      int64_t senders, int private_fd, const struct rs_notifier *notifier,
		      struct rs_error *err);
/* Fails once, if the process has gone. */
int rs_receiver_check(struct rs_receiver *receiver, struct rs_error *err);
void rs_receiver_close(struct rs_receiver *receiver);

#endif
