/* Which request goes where, and the answers that need no run. */
#include <errno.h>

#include "base/json.h"
#include "base/text.h"
#include "client_session_private.h"
#include "control/messages.h"

int rs_serve_welcome(struct rs_client_session *session, const struct rs_handshake *handshake,
		     struct rs_error *err)
{
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	int ret = rs_serve_offered_ports(session, &ports, err);

	if (!ret) {
		json_t *hello = rs_handshake_welcome(handshake);

		json_object_set_new(hello, "ports", rs_ports_to_json(&ports));
		ret = rs_channel_send(&session->channel, hello, err);
	}
	rs_queue_free(&ports);
	return ret;
}

static int on_inspect(struct rs_client_session *session, const json_t *message,
		      struct rs_error *err)
{
	json_t *answer;

	if (session->load_only)
		return rs_fail(err, ENOKEY, "give the client the server's token",
			       "it gives only the load to a client without its token");
	answer = rs_answer_inspect(message, session->config, err);
	return answer ? rs_channel_send(&session->channel, answer, err) : -err->code;
}

static int on_ping(struct rs_client_session *session, const json_t *message, struct rs_error *err)
{
	return rs_channel_send(&session->channel,
			       json_pack("{ss sI sI}", "type", "pong", "ping_ns",
					 rs_json_get_integer(message, "time_ns"), "time_ns",
					 (json_int_t)rs_now_ns()),
			       err);
}

static int on_pace(struct rs_client_session *session, const json_t *message, struct rs_error *err)
{
	int64_t pace_ns;
	int ret = rs_get_integer(message, "pace_ns", 1, RS_MAX_PACE_NS, &pace_ns, err);

	if (!ret)
		rs_host_monitor_set_pace(&session->host_monitor, rs_pace_for_interval(pace_ns));
	return ret;
}

static int on_table(struct rs_client_session *session, const json_t *message, struct rs_error *err)
{
	const struct rs_table_printer *printer = &session->config->table_printer;
	bool last = rs_json_get_flag(message, "last");

	/* Like a run, the last part ends a server for one client. */
	if (last)
		rs_account_note_setup(session->account, false);
	if (printer->print && (last || session->endpoint) &&
	    printer->print(printer->context, message, err))
		return -err->code;
	session->over = last;
	if (last && rs_channel_send(&session->channel, json_pack("{ss}", "type", "printed"), err))
		return -err->code;
	if (last && rs_json_get_flag(message, "failed"))
		return rs_fail(err, EREMOTEIO, "see what it printed",
			       "the client says that its test failed");
	return 0;
}

int rs_serve_handle(struct rs_client_session *session, const json_t *message, struct rs_error *err)
{
	static const struct {
		const char *type;
		int (*handle)(struct rs_client_session *session, const json_t *message,
			      struct rs_error *err);
	} requests[] = {
		{ "setup", rs_serve_on_setup },
		{ "meet", rs_serve_on_meet },
		{ "inspect", on_inspect },
		{ "ping", on_ping },
		{ "pace", on_pace },
		{ "table", on_table },
		{ "stop", rs_serve_on_stop },
	};
	struct rs_error refusal;
	int ret;

	for (size_t i = 0; i < RS_COUNT_OF(requests); i++)
		if (rs_message_is(message, requests[i].type))
			return requests[i].handle(session, message, err);
	ret = session->job ? session->job_ops->handle(session->job, message, err) : 1;
	if (ret <= 0)
		return ret;
	/* The session continues, since the client may not depend on it. */
	rs_fail(&refusal, EOPNOTSUPP, "upgrade rocescope on the server",
		"unknown request \"%.64s\"", rs_json_get_text(message, "type"));
	return rs_channel_send(&session->channel, rs_error_to_json(&refusal), err);
}
