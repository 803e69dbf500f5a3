/* The server that a rank runs for those that send to it, in a process of its own. */
#pragma once

#include <sys/types.h>

#include "fleet/fleet.h"
#include "serve/server.h"

struct rs_rank_server {
	struct rs_listener listener;
	pid_t process;
};

#define RS_RANK_SERVER_INIT ((struct rs_rank_server){ .listener.fd = -1 })

int rs_rank_server_listen(struct rs_rank_server *receiver, const struct rs_fleet_config *config,
			  struct rs_error *err);
/* Before any thread. With no @senders it only stops listening. The process closes @private_fd. */
int rs_rank_server_start(struct rs_rank_server *receiver, const struct rs_session_config *session,
			 int64_t senders, int private_fd, const struct rs_notifier *notifier,
			 struct rs_error *err);
/* Fails once, if the process has gone. */
int rs_rank_server_check(struct rs_rank_server *receiver, struct rs_error *err);
void rs_rank_server_close(struct rs_rank_server *receiver);
