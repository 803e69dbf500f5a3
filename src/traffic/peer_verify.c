/*
 * Before the server sends data, it sends a nonce over each QP and needs it back over that QP. A
 * client that gave a third host's address never sees the nonce. It comes back inverted, or a QP
 * connected to itself would pass.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "endpoint_private.h"
#include "traffic/single_message.h"

/* UC and UD may lose a nonce. A third host gets at most this many empty messages a QP. */
enum { MAX_ROUNDS = 16 };
#define ROUND_NS (250 * RS_MS)
#define POLL_NS (200 * RS_US)

struct rs_peer_verify {
	uint32_t words[RS_MAX_QPS];
	bool verified[RS_MAX_QPS];
	size_t verified_count;
	int rounds;
	int64_t next_round_ns;
};

static int send_round(struct rs_endpoint *endpoint, struct rs_error *err)
{
	struct rs_peer_verify *verify = endpoint->verify;
	bool first = !verify->rounds;

	if (verify->rounds++ == MAX_ROUNDS)
		return rs_fail(
			err, ETIMEDOUT,
			"`rocescope doctor HOST` checks the path; or choose other ports with "
			"-d, -x and --remote-dev",
			"%s sent a test message to %s, and no answer came back over RDMA",
			endpoint->name, rs_format_gid(&endpoint->remote.gid).text);
	verify->next_round_ns = rs_now_ns() + ROUND_NS;
	for (size_t qp = 0; qp < (size_t)endpoint->flow.qps; qp++)
		if (!verify->verified[qp] && (first || rs_flow_is_lossy(&endpoint->flow)) &&
		    !rs_single_outstanding(endpoint, qp) &&
		    rs_single_send(endpoint, qp, 0, verify->words[qp], err))
			return -err->code;
	return 0;
}

static int check_answer(struct rs_endpoint *endpoint, const struct rs_arrival *arrival,
			struct rs_error *err)
{
	struct rs_peer_verify *verify = endpoint->verify;

	if (~arrival->word != verify->words[arrival->qp])
		return rs_fail(err, EACCES, "connect again",
			       "the answer to a test message on %s was wrong", endpoint->name);
	verify->verified[arrival->qp] = true;
	verify->verified_count++;
	return 0;
}

static int on_arrival(struct rs_endpoint *endpoint, const struct rs_arrival *arrival,
		      struct rs_error *err)
{
	/* It takes one answer for each QP, so that no receive is posted when it registers again. */
	if (endpoint->end == RS_SERVER)
		return check_answer(endpoint, arrival, err);
	if (rs_single_expect(endpoint, arrival->qp, 1, err))
		return -err->code;
	return rs_single_outstanding(endpoint, arrival->qp)
		       ? 0
		       : rs_single_send(endpoint, arrival->qp, 0, ~arrival->word, err);
}

/* The load needs the send queues empty. */
static bool is_done(const struct rs_endpoint *endpoint)
{
	for (size_t qp = 0; qp < (size_t)endpoint->flow.qps; qp++)
		if (rs_single_outstanding(endpoint, qp))
			return false;
	return !endpoint->verify || endpoint->verify->verified_count == (size_t)endpoint->flow.qps;
}

int rs_peer_verify(struct rs_endpoint *endpoint, bool *done, struct rs_error *err)
{
	int64_t deadline_ns = rs_now_ns() + RS_HANDSHAKE_STEP_NS;
	struct rs_arrival arrival;
	int ret = 0;

	if (endpoint->end == RS_SERVER && !endpoint->verify) {
		endpoint->verify = calloc(1, sizeof(*endpoint->verify));
		if (!endpoint->verify)
			return rs_out_of_memory(err);
		for (size_t qp = 0; qp < (size_t)endpoint->flow.qps; qp++)
			if (getentropy(&endpoint->verify->words[qp], sizeof(uint32_t)) != 0)
				return rs_fail(err, errno, "see the kernel's log (dmesg)",
					       "the kernel gives no random numbers");
	}
	do {
		if (endpoint->verify && rs_now_ns() >= endpoint->verify->next_round_ns)
			ret = send_round(endpoint, err);
		rs_sleep_ns(POLL_NS);
		for (size_t thread = 0; !ret && thread < (size_t)rs_flow_threads(&endpoint->flow);
		     thread++)
			while (!ret && (ret = rs_single_poll(endpoint, thread, &arrival, err)) > 0)
				ret = on_arrival(endpoint, &arrival, err);
		*done = is_done(endpoint);
	} while (!ret && !*done && rs_now_ns() < deadline_ns);
	return ret;
}
