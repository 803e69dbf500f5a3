/* The state of a real run, shared by session.c, run_loop.c and reconnect.c. */
#pragma once

#include "load_control.h"
#include "qp_stats.h"

#define RS_RUN_POLL_NS (50 * RS_MS)

struct rs_session {
	const struct rs_session_config *config;
	const struct rs_notifier *notifier;
	struct rs_run_writer *writer;
	json_t *manifest; /* The first connection's, which the recording shares. */
	struct rs_streams streams;
	struct rs_qp_stats qp_stats;

	int64_t origin_ns; /* By rs_now_ns(). The other times count from it. */
	int64_t interval_ns, end_ns, next_sync_ns;
	bool interval_checked, interrupted;
	bool recording_failed; /* A new connection would not fix that. */

	/* The current connection. */
	struct rs_link link;
	struct rs_load_control *load_control; /* NULL during an outage. */
	int64_t from_ns, next_port_check_ns;
	int64_t down_since_ns[2]; /* By enum rs_host; negative while the port is up. */
	bool in_outage;
};

static inline int64_t rs_session_now_ns(const struct rs_session *session)
{
	return rs_now_ns() - session->origin_ns;
}

/* session.c: checks the stop flag, and writes the rows that are ready. */
int rs_session_write(struct rs_session *session, struct rs_error *err);
int rs_session_start_rows(struct rs_session *session, int64_t interval_ns, struct rs_error *err);

/* run_loop.c: loads the connection from @session->from_ns until the run ends or something fails. */
int rs_run_loop(struct rs_session *session, struct rs_error *err);

/* reconnect.c */
void rs_outage_begin(struct rs_session *session, int64_t from_ns);
void rs_outage_end(struct rs_session *session, int64_t to_ns);
/* After a failure, given in @err: records the outage until a new connection or the run's end. */
int rs_reconnect(struct rs_session *session, struct rs_error *err);
