#include "run/session.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "session_private.h"
#include "traffic/progress_ring.h"

#define SYNC_NS (800 * RS_MS)
/* After a signal, the row under way is finished if it ends within this time. */
#define MAX_FINISH_NS (250 * RS_MS)

int rs_session_start_rows(struct rs_session *session, int64_t interval_ns, struct rs_error *err)
{
	session->interval_ns = interval_ns;
	return rs_run_writer_start(session->writer, interval_ns, err);
}

static void end_early(struct rs_session *session, int64_t now_ns)
{
	int64_t step_ns = session->interval_ns, end_ns;

	if (!step_ns || step_ns - now_ns % step_ns > MAX_FINISH_NS)
		step_ns = RS_PROGRESS_RING_GRAIN_NS;
	end_ns = (now_ns / step_ns + 1) * step_ns;
	if (end_ns >= session->end_ns)
		return;
	session->interrupted = true;
	session->end_ns = end_ns;
	if (session->load_control)
		rs_load_control_set_end(session->load_control, end_ns);
}

int rs_session_write(struct rs_session *session, struct rs_error *err)
{
	int64_t now_ns = rs_session_now_ns(session);
	bool sync = now_ns >= session->next_sync_ns;

	rs_run_writer_check_clock(session->writer, session->origin_ns);
	if ((*session->config->stop || rs_run_writer_is_full(session->writer)) &&
	    !session->interrupted)
		end_early(session, now_ns);
	if (sync)
		session->next_sync_ns = now_ns + SYNC_NS;
	/* With -n the end is the last completion, so no row after the latest one is written. */
	if (rs_run_writer_advance(
		    session->writer,
		    session->qp_stats.flow.messages
			    ? MIN(session->end_ns, rs_streams_completed_ns(&session->streams))
			    : session->end_ns,
		    err))
		return -err->code;
	return rs_run_writer_flush(session->writer, sync, err);
}

/*
 * After a failure it is the last completion, since what was under way then is unknown and must not
 * look like a dip. After a longer silence the empty rows are the finding. No row that late is
 * written.
 */
static int64_t last_row_end_ns(const struct rs_session *session, bool failed)
{
	const struct rs_progress last = rs_streams_forward(&session->streams);
	bool flowing = last.bytes && last.polled_ns - last.completed_ns < RS_MAX_WAIT_NS;
	int64_t end_ns = session->end_ns;

	if (session->qp_stats.flow.messages)
		end_ns = MIN(end_ns, rs_streams_completed_ns(&session->streams));
	if (failed && last.polled_ns < end_ns)
		end_ns = flowing ? MIN(last.completed_ns, last.polled_ns) : last.polled_ns;
	return roundup(end_ns, RS_US);
}

static int check_arrivals(const struct rs_session *session, struct rs_error *err)
{
	const struct rs_flow *flow = &session->qp_stats.flow;
	const uint64_t(*counts)[RS_MESSAGE_COUNTERS] = session->qp_stats.counts;
	bool forward = counts[RS_CLIENT][RS_MESSAGES_RECEIVED] > 0;

	if (session->interrupted || !rs_flow_is_lossy(flow) ||
	    (forward && (!flow->both_ways || counts[RS_SERVER][RS_MESSAGES_RECEIVED])))
		return 0;
	return rs_fail(err, EHOSTUNREACH,
		       "`rocescope doctor HOST` checks the route and the MTU along the path",
		       "no message arrived%s", forward ? " the other way" : "");
}

static int load_and_record(struct rs_session *session, struct rs_error *err)
{
	const struct rs_session_config *config = session->config;
	const struct rs_flow *flow = &session->qp_stats.flow;
	struct rs_recorder *recorder = rs_run_writer_recorder(session->writer);
	struct rs_ending ending = { 0 };
	struct rs_error later;
	int ret = rs_qp_stats_open(&session->qp_stats, session->link.endpoint, config->folder, err);

	rs_run_writer_limit(session->writer, config->max_bytes);
	rs_recorder_set_streams(recorder, session->streams.kinds, session->streams.count);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		rs_recorder_set_priority(recorder, host, session->link.priorities[host]);
	/* A run of -n may be over in less time than its threads take to start. */
	if (!session->origin_ns)
		session->origin_ns =
			rs_now_ns() +
			(rs_flow_needs_server(flow) || flow->messages ? RS_START_LEAD_NS : 0);
	rs_capture_save(session->link.host_monitor.capture, config->folder, session->origin_ns);
	rs_run_writer_set_origin(session->writer, rs_utc_at_ns(session->origin_ns));
	/* A flow that never worked is no outage, but a fault in the set-up. */
	while (!ret && session->load_control && (ret = rs_run_loop(session, err)) &&
	       config->reconnect && !session->recording_failed &&
	       rs_streams_forward(&session->streams).bytes)
		ret = rs_reconnect(session, err);
	ending.failed = ret || check_arrivals(session, err);
	if (!session->interval_ns && rs_session_start_rows(session, rs_first_interval_ns(config),
							   ending.failed ? &later : err))
		ending.failed = true;
	ending.interrupted = session->interrupted;
	ending.end_ns = last_row_end_ns(session, ret != 0);
	ending.stopped_ns = MAX(ending.end_ns, session->streams.latest->polled_ns);
	rs_qp_stats_close(&session->qp_stats, session->writer);
	return rs_run_writer_close(session->writer, &ending, err);
}

static int prepare(struct rs_session *session, const struct rs_row_listener *listener,
		   struct rs_error *err)
{
	const struct rs_session_config *config = session->config;
	int ret = rs_link_open(config, session->notifier, &session->link, err);

	if (*config->stop)
		return rs_fail(err, EINTR, NULL, "interrupted before any traffic");
	if (ret)
		return ret;
	session->manifest = json_incref(session->link.manifest);
	rs_streams_init(&session->streams, rs_endpoint_flow(session->link.endpoint));
	session->load_control = rs_load_control_create(&session->link, &session->streams,
						       rs_first_interval_ns(config), err);
	if (!session->load_control ||
	    (config->starter.agree &&
	     config->starter.agree(config->starter.context, &session->origin_ns, err)))
		return -err->code;
	session->writer = rs_run_writer_open(config->folder, session->manifest, listener, err);
	return session->writer ? 0 : -err->code;
}

int rs_session_run(const struct rs_session_config *config, const struct rs_row_listener *listener,
		   bool *recorded, struct rs_error *err)
{
	struct rs_session *session = calloc(1, sizeof(*session));
	int ret;

	*recorded = false;
	if (!session)
		return rs_out_of_memory(err);
	session->config = config;
	session->notifier = &listener->notifier;
	session->end_ns = config->duration_ns ? config->duration_ns : RS_NO_END_NS;
	ret = prepare(session, listener, err);
	*recorded = session->writer != NULL;
	if (session->writer)
		ret = load_and_record(session, err);
	rs_load_control_destroy(session->load_control);
	rs_link_close(&session->link);
	json_decref(session->manifest);
	free(session);
	return ret;
}
