#include "transport.h"

#include "analysis/wire_format.h"
#include "arithmetic.h"
#include "hosts.h"

#define ACK_TIMEOUT_UNIT_S 4.096e-6

static double all_buffers_bytes(const struct rs_sim_transport *transport)
{
	return rs_or_infinite(transport->scenario->receive_buffers) * transport->message_bytes;
}

struct rs_sim_transport rs_transport_start(const struct rs_scenario *scenario,
					   struct rs_random *seeds)
{
	struct rs_sim_transport transport = {
		.scenario = scenario,
		.random = { rs_random_bits(seeds) },
		.phase_end_s = INFINITY,
		.ack_timeout_s = ACK_TIMEOUT_UNIT_S * exp2(scenario->ack_timeout),
		.message_bytes = rs_message_wire_bytes(scenario),
		.posted_bytes = INFINITY,
	};

	transport.error = rs_on_off_start(&scenario->error, seeds);
	transport.busy = rs_on_off_start(&scenario->busy, seeds);
	transport.packets_per_byte =
		rs_packets_per_message(scenario->size_bytes, scenario->mtu_bytes) /
		transport.message_bytes;
	transport.buffer_space_bytes = all_buffers_bytes(&transport);
	transport.expected_losses_left = rs_exponential(&transport.random);
	return transport;
}

static double error_share(const struct rs_sim_transport *transport)
{
	return transport->error.on ? transport->scenario->error_share : 0;
}

static double lost_share(const struct rs_sim_transport *transport, const struct rs_path_model *path)
{
	return rs_min(1,
		      error_share(transport) + transport->scenario->loss_share + path->drop_share);
}

static double time_to_use_up(double amount, double per_s)
{
	return per_s > 0 ? amount / per_s : INFINITY;
}

double rs_transport_plan(struct rs_sim_transport *transport, const struct rs_path_model *path,
			 double bytes_per_s, double now_s)
{
	double useful = transport->phase == RS_DELIVERING ? bytes_per_s : 0;
	double reposted = transport->scenario->reposts_per_s * transport->message_bytes;
	double timer_s = rs_min(transport->phase_end_s,
				rs_min(transport->error.edge_s, transport->busy.edge_s));

	transport->useful_bytes_per_s = useful;
	transport->buffer_space_bytes_per_s = transport->busy.on ? reposted - useful : 0;
	transport->losses_per_s =
		bytes_per_s * transport->packets_per_byte * lost_share(transport, path);
	transport->drained_in_s = time_to_use_up(transport->posted_bytes, useful);
	transport->no_buffer_in_s =
		time_to_use_up(transport->buffer_space_bytes, -transport->buffer_space_bytes_per_s);
	transport->loss_in_s =
		time_to_use_up(transport->expected_losses_left, transport->losses_per_s);
	return rs_min(rs_min(transport->drained_in_s, transport->no_buffer_in_s),
		      rs_min(transport->loss_in_s, timer_s - now_s));
}

static void enter(struct rs_sim_transport *transport, enum rs_transport_phase phase, double until_s)
{
	transport->phase = phase;
	transport->phase_end_s = until_s;
}

static double answer_s(const struct rs_sim_transport *transport, const struct rs_path_model *path,
		       double now_s)
{
	return now_s + rs_path_delay_s(path) + transport->scenario->base_rtt_us / 1e6;
}

/* Counts a packet as corrupted or discarded by where @draw lies in the lost share. */
static void count_loss(struct rs_sim_transport *transport, const struct rs_path_model *path,
		       double draw)
{
	if (draw < error_share(transport))
		transport->crc_errors++;
	else if (draw < error_share(transport) + path->discard_share)
		transport->discards++;
}

/* The adaptive timer doubles with each timeout in a row, up to the QP's ACK timeout. */
static void await_timeout(struct rs_sim_transport *transport, double now_s)
{
	double timeout_s = transport->phase == RS_AWAITING_TIMEOUT
				   ? 2 * transport->timeout_s
				   : rs_or_infinite(transport->scenario->adaptive_timeout_us / 1e6);

	transport->timeout_s = rs_min(timeout_s, transport->ack_timeout_s);
	enter(transport, RS_AWAITING_TIMEOUT, now_s + transport->timeout_s);
}

static enum rs_loss_signal lose_a_packet(struct rs_sim_transport *transport,
					 const struct rs_path_model *path, double now_s)
{
	double tail_share = transport->scenario->tail_loss_share;

	count_loss(transport, path,
		   rs_random_unit(&transport->random) * lost_share(transport, path));
	transport->expected_losses_left = rs_exponential(&transport->random);
	if (transport->phase != RS_DELIVERING)
		return RS_NO_LOSS_SEEN;
	/* No packet arrives behind a lost tail, so the receiver sees no gap and sends no NAK. */
	if (tail_share > 0 && rs_random_unit(&transport->random) < tail_share) {
		await_timeout(transport, now_s);
		return RS_NO_LOSS_SEEN;
	}
	transport->gaps++;
	enter(transport, RS_AFTER_GAP, answer_s(transport, path, now_s));
	return RS_GAP_AT_RECEIVER;
}

/* A receiver NAKs a gap only once, so if the repeat is lost too, only the timer notices. */
static void go_back(struct rs_sim_transport *transport, const struct rs_path_model *path,
		    double now_s)
{
	double draw = rs_random_unit(&transport->random);

	count_loss(transport, path, draw);
	if (draw < lost_share(transport, path))
		await_timeout(transport, now_s);
	else
		enter(transport, RS_DELIVERING, INFINITY);
}

static void end_phase(struct rs_sim_transport *transport, const struct rs_path_model *path,
		      double now_s)
{
	switch (transport->phase) {
	case RS_AFTER_GAP:
		transport->seq_naks++;
		go_back(transport, path, now_s);
		break;
	case RS_AWAITING_TIMEOUT:
		if (transport->timeout_s < transport->ack_timeout_s)
			transport->adaptive_timeouts++;
		else
			transport->ack_timeouts++;
		go_back(transport, path, now_s);
		break;
	case RS_AFTER_RNR:
		transport->rnr_naks++;
		enter(transport, RS_AWAITING_RNR_TIMER,
		      now_s + transport->scenario->rnr_timer_us / 1e6);
		break;
	default:
		enter(transport, RS_DELIVERING, INFINITY);
	}
}

enum rs_loss_signal rs_transport_advance(struct rs_sim_transport *transport,
					 const struct rs_path_model *path, double seconds,
					 double now_s)
{
	enum rs_loss_signal detected = RS_NO_LOSS_SEEN;

	transport->posted_bytes -= transport->useful_bytes_per_s * seconds;
	transport->buffer_space_bytes = rs_min(
		transport->buffer_space_bytes + transport->buffer_space_bytes_per_s * seconds,
		all_buffers_bytes(transport));
	transport->expected_losses_left -= transport->losses_per_s * seconds;
	if (seconds >= transport->drained_in_s)
		transport->posted_bytes = 0;
	if (seconds >= transport->no_buffer_in_s) {
		transport->buffer_space_bytes = 0;
		transport->no_buffer++;
		enter(transport, RS_AFTER_RNR, answer_s(transport, path, now_s));
	}
	if (seconds >= transport->loss_in_s)
		detected = lose_a_packet(transport, path, now_s);
	if (now_s >= transport->phase_end_s) {
		if (transport->phase == RS_AWAITING_TIMEOUT)
			detected = RS_TIMEOUT_AT_SENDER;
		end_phase(transport, path, now_s);
	}
	if (now_s >= transport->error.edge_s)
		rs_on_off_flip(&transport->error);
	if (now_s >= transport->busy.edge_s) {
		rs_on_off_flip(&transport->busy);
		transport->buffer_space_bytes = all_buffers_bytes(transport);
	}
	return detected;
}
