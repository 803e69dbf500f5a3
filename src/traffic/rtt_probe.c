#include "rtt_probe.h"

#include "base/clock.h"
#include "traffic/progress_ring.h"

/*
 * A probe takes 122 bytes of the wire at most. With this much load between two it stays under 0.1%
 * of any link, and at the longest spacing, of any link from 10 Mb/s.
 */
enum { LOAD_BYTES_PER_PROBE = 131072 };
#define MAX_SPACING_NS (100 * RS_MS)

struct rs_probe rs_probe_for(const struct rs_endpoint *endpoint, int64_t interval_ns)
{
	return (struct rs_probe){
		.endpoint = endpoint,
		.spacing_ns = rs_probe_spacing_ns(interval_ns),
		.next_ns = endpoint->probe_cq ? 0 : INT64_MAX,
	};
}

/* The load may well go on without it. */
static void give_up(struct rs_probe *probe)
{
	probe->failed = true;
	probe->next_ns = INT64_MAX;
}

static void send_probe(struct rs_probe *probe, uint64_t load_bytes)
{
	const struct rs_endpoint *endpoint = probe->endpoint;
	/* Empty, so that the hosts' memory and PCIe queues add as little time as possible. */
	struct ibv_sge nothing = { rs_outgoing(endpoint), 0, endpoint->mr->lkey };
	struct ibv_send_wr *bad, request = {
		.sg_list = &nothing,
		.num_sge = endpoint->driver->needs_sge,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { endpoint->remote.buffer, endpoint->remote.rkey },
	};

	probe->outstanding = true;
	probe->sent_at_bytes = load_bytes;
	probe->sent_ns = probe->checked_ns = rs_now_ns() - probe->origin_ns;
	if (ibv_post_send(endpoint->qps[endpoint->flow.qps].verbs, &request, &bad))
		give_up(probe);
}

static int64_t poll_answer(struct rs_probe *probe)
{
	struct ibv_wc done;
	int count = ibv_poll_cq(probe->endpoint->probe_cq, 1, &done);
	int64_t now_ns = rs_now_ns() - probe->origin_ns, unseen_ns = now_ns - probe->checked_ns;
	int64_t rtt_ns = now_ns - probe->sent_ns;

	probe->checked_ns = now_ns;
	if (!count)
		return 0;
	if (count < 0 || done.status != IBV_WC_SUCCESS) {
		give_up(probe);
		return 0;
	}
	probe->outstanding = false;
	probe->next_ns = probe->sent_ns + probe->spacing_ns;
	/* If we did not poll for most of a long round trip, the delay is this host's. */
	return unseen_ns > rtt_ns / 2 && unseen_ns > RS_MIN_PROBE_SPACING_NS ? 0 : rtt_ns;
}

int64_t rs_probe_poll(struct rs_probe *probe, const struct rs_progress *load)
{
	if (probe->outstanding)
		return poll_answer(probe);
	if (load->bytes - probe->sent_at_bytes >= LOAD_BYTES_PER_PROBE ||
	    load->polled_ns - probe->sent_ns >= MAX_SPACING_NS)
		send_probe(probe, load->bytes);
	return 0;
}
