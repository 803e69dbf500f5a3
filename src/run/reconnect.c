/* --reconnect: the time between one connection and the next. */
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "record/format.h"
#include "session_private.h"

#define RETRY_NS (500 * RS_MS)
/* The same failure is reported again after this long. */
#define REMINDER_NS (600 * RS_SECOND)

void rs_outage_begin(struct rs_session *session, int64_t from_ns)
{
	if (!session->in_outage)
		rs_recorder_mark_outage(rs_run_writer_recorder(session->writer), from_ns, true);
	session->in_outage = true;
}

void rs_outage_end(struct rs_session *session, int64_t to_ns)
{
	if (session->in_outage)
		rs_recorder_mark_outage(rs_run_writer_recorder(session->writer), to_ns, false);
	session->in_outage = false;
}

/* Nothing moves, and that is known: the rows go on, with 0. */
static void record_idle_until(struct rs_session *session, int64_t until_ns)
{
	for (size_t i = 0; i < session->streams.count; i++) {
		struct rs_progress *latest = &session->streams.latest[i];

		until_ns = MAX(until_ns, latest->polled_ns);
		*latest = (struct rs_progress){ until_ns, until_ns, latest->bytes,
						.stream = latest->stream };
		rs_recorder_add_progress(rs_run_writer_recorder(session->writer), latest);
	}
}

/* What the first connection chose stays, so that all rows are of one flow between two ports. */
static struct rs_session_config reconnect_config(const struct rs_session *session)
{
	struct rs_session_config config = *session->config;
	struct rs_port_filter *filters[] = { &config.local, &config.remote };

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		const json_t *facts = json_object_get(json_object_get(session->manifest, "hosts"),
						      rs_host_name(host));

		filters[host]->device = rs_json_get_text(facts, "device");
		filters[host]->port = rs_json_get_integer(facts, "port");
	}
	config.flow = session->qp_stats.flow;
	config.checked = true;
	return config;
}

static int try_reconnect(struct rs_session *session, struct rs_error *err)
{
	const struct rs_session_config config = reconnect_config(session);

	rs_link_close(&session->link);
	if (!rs_link_open(&config, &(struct rs_notifier){ 0 }, &session->link, err))
		session->load_control = rs_load_control_create(&session->link, &session->streams,
							       rs_first_interval_ns(&config), err);
	return session->load_control ? 0 : -err->code;
}

/* On a row's edge where that is near, so that the load's own edges stay those of the rows. */
static void resume(struct rs_session *session, int64_t began_ns)
{
	int64_t step_ns = session->interval_ns <= RS_SECOND ? session->interval_ns : RS_SECOND;
	struct rs_recorder *recorder = rs_run_writer_recorder(session->writer);
	char detail[96];

	session->from_ns = roundup(rs_session_now_ns(session) + RS_START_LEAD_NS, step_ns);
	if (session->from_ns >= session->end_ns) {
		rs_load_control_destroy(session->load_control);
		session->load_control = NULL;
		return;
	}
	record_idle_until(session, session->from_ns);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		rs_recorder_restart_source(recorder, host, RS_SOURCE_MESSAGES);
		rs_recorder_restart_source(recorder, host, RS_SOURCE_LOSSES);
	}
	rs_outage_end(session, session->from_ns);
	snprintf(detail, sizeof(detail), "the load resumed after %s",
		 rs_format_seconds(rs_seconds(session->from_ns - began_ns)).text);
	rs_run_writer_add_event(session->writer, &(struct rs_event){ session->from_ns, RS_LOCAL,
								     RS_RESUMED_EVENT, detail });
}

int rs_reconnect(struct rs_session *session, struct rs_error *err)
{
	int64_t began_ns = rs_streams_forward(&session->streams).completed_ns, next_try_ns = 0,
		next_reminder_ns = rs_session_now_ns(session) + 10 * RS_SECOND;
	char detail[256] = "outage: ";

	rs_load_control_destroy(session->load_control);
	session->load_control = NULL;
	rs_outage_begin(session, began_ns);
	rs_append(detail, sizeof(detail), "%s", err->cause);
	rs_run_writer_add_event(session->writer,
				&(struct rs_event){ began_ns, RS_LOCAL, RS_OUTAGE_EVENT, detail });
	if (!session->interval_ns &&
	    rs_session_start_rows(session, rs_first_interval_ns(session->config), err))
		return -err->code;
	while (!session->load_control) {
		int64_t now_ns = rs_session_now_ns(session);

		record_idle_until(session, now_ns);
		if (rs_session_write(session, err))
			return -err->code;
		if (now_ns >= session->end_ns)
			break;
		rs_sleep_ns(RS_RUN_POLL_NS);
		if (now_ns < next_try_ns || session->interrupted)
			continue;
		if (!try_reconnect(session, err)) {
			resume(session, began_ns);
		} else if (now_ns >= next_reminder_ns) {
			next_reminder_ns = now_ns + REMINDER_NS;
			rs_notify(session->notifier, "still trying to reconnect: %s", err->cause);
		}
		next_try_ns = rs_session_now_ns(session) + RETRY_NS;
	}
	return 0;
}
