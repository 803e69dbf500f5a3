#include <errno.h>

#include "base/json.h"
#include "client_session_private.h"
#include "control/messages.h"
#include "control/protocol.h"

/* Readings wait this long at most to be sent. */
#define TURN_NS (50 * RS_MS)
#define MEETING_TURN_NS RS_MS
#define MEETING_PER_QP_NS (20 * RS_MS)

/* Past a burst, a client gets 1,000 answers a second, and a tenth of a core for them. */
#define REQUEST_NS RS_MS
#define BURST_NS (5 * RS_SECOND)
enum { CORE_SHARES = 10 };

static int64_t patience_ns(const struct rs_server_config *config)
{
	return config->patience_ns ? config->patience_ns : RS_CLIENT_SILENCE_NS;
}

int64_t rs_server_limit_ns(const struct rs_server_config *config, int64_t usual_ns)
{
	return usual_ns < patience_ns(config) ? usual_ns : patience_ns(config);
}

static int64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * RS_SECOND + used.tv_nsec;
}

static int take_request(struct rs_visit *visit, int64_t now_ns, struct rs_error *err)
{
	int64_t turn_ns = visit->meeting ? MEETING_TURN_NS : TURN_NS, cpu_before_ns = cpu_ns();
	int64_t wait_ns = rs_allowance_wait_ns(&visit->requests, BURST_NS, now_ns), cost_ns;
	json_t *message;
	int ret;

	if (wait_ns) {
		rs_sleep_ns(turn_ns);
		return 0;
	}
	ret = rs_channel_receive(&visit->channel, now_ns + turn_ns, &message, err);
	if (!message)
		return ret;
	message = rs_message_clean(message);
	ret = rs_visit_handle(visit, message, err);
	cost_ns = (cpu_ns() - cpu_before_ns) * CORE_SHARES;
	/* It comes once, and may take seconds. */
	if (!rs_message_is(message, "setup"))
		rs_allowance_spend(&visit->requests, cost_ns > REQUEST_NS ? cost_ns : REQUEST_NS,
				   now_ns);
	json_decref(message);
	return ret;
}

static int check_deadlines(const struct rs_visit *visit, int64_t now_ns, struct rs_error *err)
{
	const struct rs_server_config *config = visit->config;
	int64_t limit_ns = visit->endpoint ? patience_ns(config)
					   : rs_server_limit_ns(config, RS_CLIENT_IDLE_NS);

	if (!visit->endpoint && now_ns - visit->greeted_ns > patience_ns(config))
		return rs_fail(err, ETIMEDOUT, "run again",
			       "the client did not set a run up within %g s",
			       rs_seconds(patience_ns(config)));
	if (now_ns - visit->channel.heard_ns > limit_ns)
		return rs_fail(err, ETIMEDOUT, "run again", "the client was silent for %g s",
			       rs_seconds(limit_ns));
	if (!visit->meeting)
		return 0;
	limit_ns = rs_server_limit_ns(config,
				      RS_CLIENT_IDLE_NS + rs_endpoint_flow(visit->endpoint)->qps *
								  MEETING_PER_QP_NS);
	if (now_ns - visit->meeting_began_ns > limit_ns)
		return rs_fail(
			err, ETIMEDOUT,
			"check that the two RDMA ports reach each other: `rocescope doctor HOST`",
			"the client did not answer over its QPs within %g s", rs_seconds(limit_ns));
	return 0;
}

static int take_turn(struct rs_visit *visit, struct rs_error *err)
{
	/* From before the wait: if we were suspended meanwhile, the silence was ours. */
	int64_t now_ns = rs_now_ns();

	if (take_request(visit, now_ns, err))
		return -err->code;
	if (visit->over)
		return 0;
	if (*visit->config->stop)
		return rs_fail(err, ESHUTDOWN,
			       "start `rocescope serve` there again, then run again",
			       "it was told to shut down");
	if (check_deadlines(visit, now_ns, err))
		return -err->code;
	return visit->endpoint ? rs_visit_tend_run(visit, err) : 0;
}

static void keep_notice(void *notices, const char *text)
{
	json_array_append_new(notices, rs_json_text(text));
}

int rs_serve_visit(const struct rs_guest *guest, const struct rs_server_config *config,
		   struct rs_account account, struct rs_logbook *logbook)
{
	struct rs_visit visit = {
		.config = config,
		.account = account,
		.logbook = logbook,
		.client = guest->address,
		.channel = rs_channel_open(guest->channel.fd, patience_ns(config)),
		.greeted_ns = rs_now_ns(),
		.load_only = guest->greeting.load_only,
		.observer = RS_OBSERVER_INIT,
		.for_client = { keep_notice, json_array() },
		.known_values = json_object(),
	};
	struct rs_error err, ignored;
	int ret = rs_visit_welcome(&visit, &guest->greeting, &err);

	while (!ret && !visit.over)
		ret = take_turn(&visit, &err);
	/* Before the QPs go, so that the client hears this reason and not that of its own QP. */
	visit.channel.patience_ns = 0;
	if (ret && ret != -EAGAIN) {
		json_t *message = rs_error_to_json(&err);

		/* A warning from the setup may name the very cause. */
		json_object_set(message, "notices", visit.for_client.context);
		rs_channel_send(&visit.channel, message, &ignored);
	}
	rs_log(logbook, rs_account_has_setup(account) ? RS_LOG_RUNS : RS_LOG_CONNECTIONS,
	       &visit.client, "%s", ret ? err.cause : "done");
	rs_visit_release_run(&visit);
	json_decref(visit.for_client.context);
	json_decref(visit.known_values);
	rs_channel_close(&visit.channel);
	return ret;
}
