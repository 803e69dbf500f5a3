/* A rank's side of an all-pairs run: it starts the jobs that rank 0 orders, one at a time. */
#pragma once

#include "leader_client.h"
#include "rank_server.h"

/* @client has no thread, since this forks. @session has the rank's port, if it has one. */
struct rs_pair_worker {
	struct rs_leader_client *client;
	const struct rs_session_config *session;
	struct rs_rank_server *receiver;
	const char *leader; /* The name that rank 0 was found by. */
};

/* Also for a rank that takes no part, so that the report can say what is wrong with its port. */
void rs_pair_worker_describe(const struct rs_pair_worker *worker);
/* Checks the port, gets ready, and sends flows until it is stopped. */
int rs_pair_worker_run(const struct rs_pair_worker *worker, struct rs_error *err);
