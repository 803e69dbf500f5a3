#include "fabric.h"

#include <stdlib.h>

#include "arithmetic.h"
#include "base/units.h"
#include "dcqcn.h"
#include "hosts.h"
#include "transport.h"

/* Enough for a queue and a return path of 4 ms, at the closest spacing of CNPs. */
enum { CNPS_UNDER_WAY = 4096 };

struct sender {
	struct rs_dcqcn dcqcn;
	double clock, max_gbps;
	double bytes_per_s, counter_in_s; /* As planned. The counter is DCQCN's, of bytes. */
	double last_cnp_sent_s;
	uint64_t cnps_sent, cnps_handled;
	double cnp_due_s[CNPS_UNDER_WAY];
};

struct rs_fabric {
	const struct rs_scenario *scenario;
	struct rs_random random;
	struct rs_path_model path;
	struct rs_sim_transport transport;
	struct rs_on_off cross;
	struct rs_random noise;
	double noise_edge_s; /* When the measured sender's host next changes its rate. */
	double now_s, sent_bytes;
	/* Added up per call, so that a week's total does not swallow a microsecond's bytes. */
	double useful_bytes, fresh_useful_bytes;
	uint64_t ecn_marked, cnp_sent, sender_restart_cnps, receiver_restart_cnps;
	struct sender senders[];
};

/* Each burst is a new flow, which has forgotten the last one's cuts. */
static void restart_cross_traffic(struct rs_fabric *fabric)
{
	const struct rs_scenario *scenario = fabric->scenario;

	for (size_t i = 1; i < scenario->senders; i++)
		fabric->senders[i].dcqcn = rs_dcqcn_start(scenario, scenario->cross_start_gbps,
							  fabric->now_s * fabric->senders[i].clock);
}

/* Each rate holds for a random time, so that the noise has no period. */
static void draw_rate_noise(struct rs_fabric *fabric)
{
	const struct rs_scenario *scenario = fabric->scenario;
	double shortfall = 2 * scenario->rate_noise_share * rs_random_unit(&fabric->noise);

	fabric->senders[0].max_gbps =
		rs_min(rs_sender_wire_gbps(scenario), scenario->link_gbps) * (1 - shortfall);
	fabric->noise_edge_s =
		scenario->rate_noise_share > 0
			? fabric->now_s + scenario->rate_noise_s * rs_exponential(&fabric->noise)
			: INFINITY;
}

struct rs_fabric *rs_fabric_create(const struct rs_scenario *scenario, uint64_t seed)
{
	struct rs_fabric *fabric =
		calloc(1, sizeof(*fabric) + scenario->senders * sizeof(fabric->senders[0]));
	/* Marks take the seed's own stream; the rest take theirs from another. */
	struct rs_random seeds = { seed + (UINT64_C(1) << 63) };

	if (!fabric)
		return NULL;
	fabric->scenario = scenario;
	fabric->random.state = seed;
	fabric->path = rs_path_start(scenario, &seeds);
	fabric->transport = rs_transport_start(scenario, &seeds);
	fabric->cross = rs_on_off_start(&scenario->cross, &seeds);
	for (size_t i = 0; i < scenario->senders; i++) {
		fabric->senders[i].clock = rs_clock_of(scenario->sender_ppm[i]);
		fabric->senders[i].max_gbps = rs_or_infinite(scenario->cross_gbps);
		fabric->senders[i].last_cnp_sent_s = -INFINITY;
	}
	fabric->noise.state = rs_random_bits(&seeds);
	draw_rate_noise(fabric);
	fabric->senders[0].dcqcn = rs_dcqcn_start(scenario, 0, 0);
	restart_cross_traffic(fabric);
	fabric->path.queue.expected_marks_left = rs_exponential(&fabric->random);
	return fabric;
}

void rs_fabric_set_polling(struct rs_fabric *fabric, bool polling)
{
	fabric->transport.posted_bytes =
		polling ? INFINITY : rs_posted_wire_bytes(fabric->scenario);
}

/* For a packet that enters the queue now. False if a CNP that is already scheduled covers it too.
 */
static bool send_cnp(struct rs_fabric *fabric, struct sender *sender)
{
	const struct rs_scenario *scenario = fabric->scenario;
	double arrival_s = fabric->now_s + rs_path_delay_s(&fabric->path);
	double spacing_s = scenario->cnp_interval_us / 1e6 / rs_clock_of(scenario->receiver_ppm);

	if (sender->last_cnp_sent_s >= arrival_s ||
	    sender->cnps_sent - sender->cnps_handled == CNPS_UNDER_WAY)
		return false;
	sender->last_cnp_sent_s = fmax(arrival_s, sender->last_cnp_sent_s + spacing_s);
	sender->cnp_due_s[sender->cnps_sent++ % CNPS_UNDER_WAY] =
		sender->last_cnp_sent_s + scenario->feedback_delay_us / 1e6;
	fabric->cnp_sent++;
	return true;
}

static void mark_a_packet(struct rs_fabric *fabric, double total_bytes_per_s)
{
	double pick = rs_random_unit(&fabric->random) * total_bytes_per_s;
	struct sender *sender = fabric->senders;

	for (size_t i = 1; i < fabric->scenario->senders && pick > sender->bytes_per_s; i++)
		pick -= sender++->bytes_per_s;
	fabric->ecn_marked++;
	fabric->path.queue.expected_marks_left = rs_exponential(&fabric->random);
	send_cnp(fabric, sender);
}

/* The NIC that notices a loss makes a CNP, though no packet was marked. */
static void restart_slowly(struct rs_fabric *fabric, enum rs_loss_signal detected)
{
	struct sender *sender = fabric->senders;

	if (detected == RS_GAP_AT_RECEIVER) {
		fabric->receiver_restart_cnps += send_cnp(fabric, sender);
	} else {
		fabric->sender_restart_cnps++;
		rs_dcqcn_on_cnp(&sender->dcqcn, fabric->now_s * sender->clock);
	}
}

static double next_cnp_s(const struct sender *sender)
{
	return sender->cnps_handled < sender->cnps_sent
		       ? sender->cnp_due_s[sender->cnps_handled % CNPS_UNDER_WAY]
		       : INFINITY;
}

/* What holds until the next event. */
struct plan {
	double total_bytes_per_s;
	double timer_s;		    /* Of the first event that has a time of its own. */
	struct sender *timer_owner; /* The sender whose CNP or timer that is, if any. */
	double level_in_s;	    /* Until the first event caused by filling or draining. */
};

static void plan_sender(struct sender *sender, bool sends, struct plan *plan)
{
	double gbps = sends ? rs_min(sender->dcqcn.rate_gbps, sender->max_gbps) : 0;
	double due_s = rs_min(next_cnp_s(sender), sender->dcqcn.timer_s / sender->clock);

	sender->bytes_per_s = rs_bytes_from_gbit(gbps) * sender->clock;
	sender->counter_in_s = sends && isfinite(sender->dcqcn.bytes_left)
				       ? sender->dcqcn.bytes_left / sender->bytes_per_s
				       : INFINITY;
	plan->total_bytes_per_s += sender->bytes_per_s;
	plan->level_in_s = rs_min(plan->level_in_s, sender->counter_in_s);
	if (due_s < plan->timer_s) {
		plan->timer_s = due_s;
		plan->timer_owner = sender;
	}
}

static struct plan make_plan(struct rs_fabric *fabric, double limit_s)
{
	double edge_s = rs_min(fabric->cross.edge_s, fabric->noise_edge_s);
	struct plan plan = { 0, rs_min(limit_s, edge_s), NULL, INFINITY };
	bool paused = fabric->path.at_switch.pausing;
	double path_s, transport_s;

	plan_sender(fabric->senders, !paused && rs_transport_sends(&fabric->transport), &plan);
	for (size_t i = 1; i < fabric->scenario->senders; i++)
		plan_sender(&fabric->senders[i], !paused && fabric->cross.on, &plan);
	path_s = rs_path_plan(&fabric->path, plan.total_bytes_per_s, fabric->now_s);
	transport_s = rs_transport_plan(&fabric->transport, &fabric->path,
					fabric->senders[0].bytes_per_s, fabric->now_s);
	plan.level_in_s = rs_min(plan.level_in_s, rs_min(path_s, transport_s));
	return plan;
}

static void serve_sender(const struct rs_fabric *fabric, struct sender *sender)
{
	if (next_cnp_s(sender) <= fabric->now_s) {
		sender->cnps_handled++;
		rs_dcqcn_on_cnp(&sender->dcqcn, fabric->now_s * sender->clock);
	} else if (fabric->scenario->delay_target_us > 0) {
		rs_dcqcn_on_delay(&sender->dcqcn, rs_path_delay_s(&fabric->path));
	} else {
		rs_dcqcn_on_timer(&sender->dcqcn);
	}
}

static void count_bytes(struct rs_fabric *fabric, double seconds)
{
	fabric->sent_bytes += fabric->senders[0].bytes_per_s * seconds;
	fabric->fresh_useful_bytes += fabric->transport.useful_bytes_per_s * seconds;
	for (size_t i = 0; fabric->scenario->increase_bytes > 0 && i < fabric->scenario->senders;
	     i++) {
		struct sender *sender = &fabric->senders[i];

		sender->dcqcn.bytes_left -= sender->bytes_per_s * seconds;
		if (seconds >= sender->counter_in_s)
			rs_dcqcn_on_bytes(&sender->dcqcn);
	}
}

/* Runs to the next event, or to @limit_s if that is sooner. */
static void step(struct rs_fabric *fabric, double limit_s)
{
	struct plan plan = make_plan(fabric, limit_s);
	struct rs_path_model *path = &fabric->path;
	double timer_in_s = plan.timer_s - fabric->now_s;
	double markable_per_s = path->entering_bytes_per_s * fabric->transport.packets_per_byte *
				fabric->scenario->ecn;
	double seconds =
		rs_switch_queue_advance(&path->queue, path->at_switch.growth_bytes_per_s,
					markable_per_s, rs_min(timer_in_s, plan.level_in_s));
	bool timed = seconds >= timer_in_s;
	enum rs_loss_signal detected;

	fabric->now_s = timed ? plan.timer_s : fabric->now_s + seconds;
	count_bytes(fabric, seconds);
	if (timed && plan.timer_owner)
		serve_sender(fabric, plan.timer_owner);
	rs_path_advance(path, seconds, fabric->now_s);
	detected = rs_transport_advance(&fabric->transport, path, seconds, fabric->now_s);
	if (detected != RS_NO_LOSS_SEEN && fabric->scenario->slow_restart > 0)
		restart_slowly(fabric, detected);
	if (path->queue.expected_marks_left == 0)
		mark_a_packet(fabric, plan.total_bytes_per_s);
	if (fabric->now_s >= fabric->cross.edge_s) {
		rs_on_off_flip(&fabric->cross);
		restart_cross_traffic(fabric);
	}
	if (fabric->now_s >= fabric->noise_edge_s)
		draw_rate_noise(fabric);
}

struct rs_fabric_state rs_fabric_run_until(struct rs_fabric *fabric, double time_s)
{
	const struct rs_sim_transport *transport = &fabric->transport;
	const struct rs_path_model *path = &fabric->path;
	double payload_share = fabric->scenario->size_bytes / transport->message_bytes;

	while (fabric->now_s < time_s)
		step(fabric, time_s);
	fabric->useful_bytes += fabric->fresh_useful_bytes;
	fabric->fresh_useful_bytes = 0;
	return (struct rs_fabric_state){
		.queue_bytes = path->queue.bytes,
		.queue_delay_s = rs_path_delay_s(path),
		.payload_bytes = fabric->useful_bytes * payload_share,
		.delivered_s = fabric->now_s + rs_path_delay_s(path),
		.sent_bytes = fabric->sent_bytes,
		.received_bytes = fabric->scenario->ecmp_paths > 0
					  ? fabric->sent_bytes
					  : path->entered_bytes - path->queue.bytes,
		.cnp_handled = fabric->senders[0].cnps_handled + fabric->sender_restart_cnps,
		.sender_restart_cnps = fabric->sender_restart_cnps,
		.adaptive_timeouts = transport->adaptive_timeouts,
		.seq_naks = transport->seq_naks,
		.ack_timeouts = transport->ack_timeouts,
		.rnr_naks = transport->rnr_naks,
		.pauses_received = path->at_switch.frames,
		.paused_us = (uint64_t)(path->at_switch.pausing_s * 1e6),
		.ecn_marked = fabric->ecn_marked,
		.cnp_sent = fabric->cnp_sent,
		.receiver_restart_cnps = fabric->receiver_restart_cnps,
		.discards = transport->discards,
		.gaps = transport->gaps,
		.no_buffer = transport->no_buffer,
		.crc_errors = transport->crc_errors,
		.pauses_sent = path->at_receiver.frames,
		.pausing_us = (uint64_t)(path->at_receiver.pausing_s * 1e6),
	};
}
