/* Connects a rank to rank 0, and authenticates both. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "leader_client.h"

#define FIRST_PAUSE_NS (20 * RS_MS)
#define LONGEST_PAUSE_NS RS_SECOND
#define ANSWER_NS (10 * RS_SECOND)

/* Takes over @request. Returns a new object; on failure NULL, with @err set. */
static json_t *ask(const struct rs_fleet_config *config, struct rs_channel *channel,
		   json_t *request, struct rs_error *err)
{
	int64_t deadline_ns = rs_now_ns() + MIN(ANSWER_NS, config->wait_ns);
	json_t *answer = NULL;
	int ret = rs_channel_send(channel, request, err);

	while (!ret && !answer && !*config->session.stop && rs_now_ns() < deadline_ns)
		ret = rs_channel_receive(channel, deadline_ns, &answer, err);
	if (!ret && !answer)
		rs_fail(err, ETIMEDOUT, NULL, "no answer came");
	if (!rs_message_is(answer, "error"))
		return answer;
	if (!rs_version_check(answer, "rank 0", "this rank", err))
		rs_error_from_json(answer, err);
	json_decref(answer);
	return NULL;
}

static json_t *get_challenge(const struct rs_fleet_config *config, struct rs_channel *channel,
			     struct rs_error *err)
{
	const struct rs_launch *launch = &config->launch;
	struct rs_token_hex ours;
	json_t *answer;

	if (rs_token_challenge(&ours, err))
		return NULL;
	answer = ask(config, channel,
		     json_pack("{ss si ss si ss ss}", "type", "knock", "version",
			       RS_PROTOCOL_VERSION, "job", launch->job, "size", (int)launch->size,
			       "pattern", rs_pattern_name(config->pattern), "challenge", ours.text),
		     err);
	if (!answer || !rs_token_is_set() ||
	    rs_token_verify(rs_fleet_claim("leader", launch->job, ours.text).text,
			    rs_json_get_text(answer, "proof")))
		return answer;
	json_decref(answer);
	/* So that rank 0 can say why a rank is missing. Empty, since it may not be ours. */
	rs_channel_send(channel, json_pack("{ss}", "type", "join"), err);
	rs_fail(err, EREMOTEIO, RS_SAME_TOKEN, "rank 0 lacks this rank's token");
	return NULL;
}

static int handshake(const struct rs_fleet_config *config, json_t *details,
		     struct rs_channel *channel, struct rs_error *err)
{
	const struct rs_launch *launch = &config->launch;
	json_t *answer = get_challenge(config, channel, err), *join;
	int ret = 0;

	if (!answer)
		return -err->code;
	join = json_pack(
		"{ss si si ss ss so*}", "type", "join", "rank", (int)launch->rank, "local_rank",
		(int)launch->local_rank, "host", launch->host, "address", launch->bind, "proof",
		rs_fleet_proof("rank", launch->job, rs_json_get_text(answer, "challenge")));
	json_object_update(join, details);
	json_decref(answer);
	answer = ask(config, channel, join, err);
	if (!answer)
		return -err->code;
	if (json_object_get(answer, "cause")) {
		rs_error_from_json(answer, err);
		ret = rs_fail(err, EALREADY, NULL, "it has given up: %s", err->cause);
	} else if (!rs_message_is(answer, "welcome")) {
		ret = rs_fail(err, EALREADY, "give a longer --wait", "the others began without it");
	}
	json_decref(answer);
	return ret;
}

static int try_at(const struct rs_fleet_config *config, const char *name, json_t *details,
		  struct rs_channel *channel, struct rs_error *err)
{
	int fd = rs_tcp_connect(name, config->launch.tcp_port, err);

	if (fd < 0)
		return rs_fail(err, -fd, NULL, "%s", fd == -ENXIO ? "no such host" : strerror(-fd));
	*channel = rs_channel_open(fd, MAX(config->wait_ns, RS_SECOND));
	return handshake(config, details, channel, err);
}

/* Another of several addresses may lead to the right rank 0. */
static bool is_final(int ret, size_t names)
{
	return ret == -EALREADY ||
	       (names == 1 && (ret == -EREMOTEIO || ret == -EPROTO || ret == -EPROTONOSUPPORT));
}

int rs_join(const struct rs_fleet_config *config, json_t *details, struct rs_channel *channel,
	    const char **found_at, struct rs_error *err)
{
	const struct rs_launch *launch = &config->launch;
	int64_t deadline_ns = rs_now_ns() + config->wait_ns, pause_ns = FIRST_PAUSE_NS;
	const char *own_address = launch->bind[0] ? launch->bind : RS_LOOPBACK;
	size_t names = launch->rank ? launch->leader_count : 1;

	for (size_t tries = 1;; tries++) {
		int ret;

		*found_at = launch->rank ? launch->leader[(tries - 1) % names] : own_address;
		ret = try_at(config, *found_at, details, channel, err);
		if (!ret)
			return 0;
		rs_channel_close(channel);
		if (is_final(ret, names) || *config->session.stop || rs_now_ns() > deadline_ns)
			break;
		if (tries % names == 0) {
			rs_sleep_ns(pause_ns);
			pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS);
		}
	}
	return rs_fail(err, err->code,
		       err->code == EREMOTEIO || err->code == EALREADY ||
				       err->code == EPROTONOSUPPORT
			       ? err->remedy
			       : "see what rank 0 said; name its host, or its --bind address, with "
				 "--leader, and let the --leader-port through any firewall",
		       "rank %zu on %s cannot join rank 0 at %s, TCP port %d: %s", launch->rank,
		       launch->host, *found_at, (int)launch->tcp_port, err->cause);
}
