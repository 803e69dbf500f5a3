#include <errno.h>

#include "base/json.h"
#include "client_session_private.h"
#include "control/messages.h"
#include "control/protocol.h"

/* Readings wait this long at most to be sent. */
#define POLL_NS (50 * RS_MS)
#define QP_HANDSHAKE_POLL_NS RS_MS
#define QP_HANDSHAKE_PER_QP_NS (20 * RS_MS)

/* Past a burst, a client gets 1,000 answers a second, and a tenth of a core for them. */
#define REQUEST_NS RS_MS
#define BURST_NS (5 * RS_SECOND)
enum { CORE_SHARES = 10 };

static int64_t timeout_ns(const struct rs_server_config *config)
{
	return config->timeout_ns ? config->timeout_ns : RS_CLIENT_SILENCE_NS;
}

int64_t rs_server_limit_ns(const struct rs_server_config *config, int64_t usual_ns)
{
	return usual_ns < timeout_ns(config) ? usual_ns : timeout_ns(config);
}

static int64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * RS_SECOND + used.tv_nsec;
}

static int take_request(struct rs_client_session *session, int64_t now_ns, struct rs_error *err)
{
	int64_t poll_ns = session->meet_request ? QP_HANDSHAKE_POLL_NS : POLL_NS,
		cpu_before_ns = cpu_ns();
	int64_t wait_ns = rs_token_bucket_wait_ns(&session->requests, BURST_NS, now_ns), cost_ns;
	json_t *message;
	int ret;

	if (wait_ns) {
		rs_sleep_ns(poll_ns);
		return 0;
	}
	ret = rs_channel_receive(&session->channel, now_ns + poll_ns, &message, err);
	if (!message)
		return ret;
	message = rs_message_clean(message);
	ret = rs_serve_handle(session, message, err);
	cost_ns = (cpu_ns() - cpu_before_ns) * CORE_SHARES;
	/* It comes once, and may take seconds. */
	if (!rs_message_is(message, "setup"))
		rs_token_bucket_spend(&session->requests,
				      cost_ns > REQUEST_NS ? cost_ns : REQUEST_NS, now_ns);
	json_decref(message);
	return ret;
}

static int check_deadlines(const struct rs_client_session *session, int64_t now_ns,
			   struct rs_error *err)
{
	const struct rs_server_config *config = session->config;
	int64_t limit_ns = session->endpoint ? timeout_ns(config)
					     : rs_server_limit_ns(config, RS_CLIENT_IDLE_NS);

	if (!session->endpoint && now_ns - session->connected_ns > timeout_ns(config))
		return rs_fail(err, ETIMEDOUT, "run again",
			       "the client did not set up a run within %g s",
			       rs_seconds(timeout_ns(config)));
	if (now_ns - session->channel.heard_ns > limit_ns)
		return rs_fail(err, ETIMEDOUT, "run again", "the client was silent for %g s",
			       rs_seconds(limit_ns));
	if (!session->meet_request)
		return 0;
	limit_ns = rs_server_limit_ns(config,
				      RS_CLIENT_IDLE_NS + rs_endpoint_flow(session->endpoint)->qps *
								  QP_HANDSHAKE_PER_QP_NS);
	if (now_ns - session->meet_began_ns > limit_ns)
		return rs_fail(
			err, ETIMEDOUT,
			"check that the two RDMA ports reach each other: `rocescope doctor HOST`",
			"the client did not answer over its QPs within %g s", rs_seconds(limit_ns));
	return 0;
}

static int poll_session(struct rs_client_session *session, struct rs_error *err)
{
	/* From before the wait: if we were suspended meanwhile, the silence was ours. */
	int64_t now_ns = rs_now_ns();

	if (take_request(session, now_ns, err))
		return -err->code;
	if (session->over)
		return 0;
	if (*session->config->stop)
		return rs_fail(err, ESHUTDOWN,
			       "start `rocescope serve` there again, then run again",
			       "it was told to shut down");
	if (check_deadlines(session, now_ns, err))
		return -err->code;
	return session->endpoint ? rs_serve_poll_run(session, err) : 0;
}

static void keep_notice(void *notices, const char *text)
{
	json_array_append_new(notices, rs_json_text(text));
}

int rs_serve_session(const struct rs_pending_client *client, const struct rs_server_config *config,
		     struct rs_account account, struct rs_server_log *log)
{
	struct rs_client_session session = {
		.config = config,
		.account = account,
		.log = log,
		.client = client->address,
		.channel = rs_channel_open(client->channel.fd, timeout_ns(config)),
		.connected_ns = rs_now_ns(),
		.load_only = client->handshake.load_only,
		.host_monitor = RS_HOST_MONITOR_INIT,
		.for_client = { keep_notice, json_array() },
		.known_values = json_object(),
	};
	struct rs_error err, ignored;
	int ret = rs_serve_welcome(&session, &client->handshake, &err);

	while (!ret && !session.over)
		ret = poll_session(&session, &err);
	/* Before the QPs go, so that the client gets this reason and not that of its own QP. */
	session.channel.timeout_ns = 0;
	if (ret && ret != -EAGAIN) {
		json_t *message = rs_error_to_json(&err);

		/* A warning from the setup may name the very cause. */
		json_object_set(message, "notices", session.for_client.context);
		rs_channel_send(&session.channel, message, &ignored);
	}
	rs_log(log, rs_account_has_setup(account) ? RS_LOG_RUNS : RS_LOG_CONNECTIONS,
	       &session.client, "%s", ret ? err.cause : "done");
	rs_serve_release_run(&session);
	json_decref(session.for_client.context);
	json_decref(session.known_values);
	rs_channel_close(&session.channel);
	return ret;
}
