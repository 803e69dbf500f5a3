/* A client's session: client_session.c has the loop and the deadlines, and calls the rest. */
#pragma once

#include "client_session.h"
#include "control/host_monitor.h"
#include "job.h"
#include "token_bucket.h"

struct rs_client_session {
	const struct rs_server_config *config;
	struct rs_account account;
	struct rs_server_log *log;
	struct in6_addr client;
	struct rs_channel channel;
	struct rs_token_bucket requests;
	int64_t connected_ns, next_heartbeat_ns;
	bool over, table_follows;
	bool load_only; /* The client lacks the token, so it is told only what its load needs. */

	struct rs_endpoint *endpoint;
	double burst_bytes; /* The pacer's; 0 without one. */
	struct rs_gid gid;
	const struct rs_job_ops *job_ops; /* NULL if the NIC does it all. */
	json_t *meet_request;		  /* The "meet", until the QP handshake is done. */
	int64_t meet_began_ns;		  /* 0 until it has come. */
	void *job;
	struct rs_host_monitor host_monitor;
	struct rs_notifier for_client; /* Its context is the list of notices that wait. */
	json_t *known_values;
};

/* client_requests.c */
int rs_serve_welcome(struct rs_client_session *session, const struct rs_handshake *handshake,
		     struct rs_error *err);
int rs_serve_handle(struct rs_client_session *session, const json_t *message, struct rs_error *err);

/* doctor_requests.c: the answer to an "inspect", a new object. On failure: NULL, with @err set. */
json_t *rs_answer_inspect(const json_t *request, const struct rs_server_config *config,
			  struct rs_error *err);

/* client_run.c */
int rs_serve_offered_ports(const struct rs_client_session *session, struct rs_queue *ports,
			   struct rs_error *err);
int rs_serve_on_setup(struct rs_client_session *session, const json_t *message,
		      struct rs_error *err);
int rs_serve_on_meet(struct rs_client_session *session, const json_t *message,
		     struct rs_error *err);
int rs_serve_on_stop(struct rs_client_session *session, const json_t *message,
		     struct rs_error *err);
/* After the setup, at every poll: the QP handshake, the job, the heartbeat and the readings. */
int rs_serve_poll_run(struct rs_client_session *session, struct rs_error *err);
void rs_serve_release_run(struct rs_client_session *session);
