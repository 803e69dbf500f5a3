#include "sim/fabric.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/wire.h"
#include "base/random.h"
#include "base/units.h"
#include "dcqcn.h"
#include "marking.h"

/* Enough for a queue and a return path of 4 ms, at the closest spacing of CNPs. */
enum { CNPS_UNDER_WAY = 4096 };

struct sender {
	struct rs_dcqcn dcqcn;
	double clock; /* Its seconds in a true second. */
	double last_cnp_sent_s;
	double cnp_due_s[CNPS_UNDER_WAY];
	uint64_t cnps_sent, cnps_handled;
};

struct rs_fabric {
	const struct rs_scenario *scenario;
	struct rs_random random;
	struct rs_switch_queue queue;
	double now_s, drain_bytes_per_s, packets_per_byte, payload_share;
	/* Added up per call, so that a week's total does not swallow a microsecond's bytes. */
	double wire_bytes, fresh_wire_bytes;
	uint64_t ecn_marked, cnp_sent;
	struct sender senders[];
};

static double clock_of(double ppm)
{
	return 1 + ppm / 1e6;
}

static void draw_next_mark(struct rs_fabric *fabric)
{
	fabric->queue.expected_marks_left = -log(rs_random_unit(&fabric->random));
}

struct rs_fabric *rs_fabric_create(const struct rs_scenario *scenario, uint64_t seed)
{
	struct rs_fabric *fabric =
		calloc(1, sizeof(*fabric) + scenario->senders * sizeof(fabric->senders[0]));
	double message_bytes = rs_wire_bytes_per_message(scenario->size_bytes, scenario->mtu_bytes);

	if (!fabric)
		return NULL;
	fabric->scenario = fabric->queue.scenario = scenario;
	fabric->random.state = seed;
	fabric->drain_bytes_per_s =
		rs_bytes_from_gbit(scenario->link_gbps) * clock_of(scenario->switch_ppm);
	fabric->packets_per_byte =
		rs_packets_per_message(scenario->size_bytes, scenario->mtu_bytes) / message_bytes;
	fabric->payload_share = scenario->size_bytes / message_bytes;
	for (size_t i = 0; i < scenario->senders; i++) {
		fabric->senders[i].dcqcn = rs_dcqcn_at_line_rate(scenario);
		fabric->senders[i].clock = clock_of(scenario->sender_ppm[i]);
		fabric->senders[i].last_cnp_sent_s = -INFINITY;
	}
	draw_next_mark(fabric);
	return fabric;
}

static double bytes_per_s(const struct sender *sender)
{
	return rs_bytes_from_gbit(sender->dcqcn.rate_gbps) * sender->clock;
}

/* The queue is first in, first out: what enters now leaves when all before it has. */
static double departure_s(const struct rs_fabric *fabric)
{
	return fabric->now_s + fabric->queue.bytes / fabric->drain_bytes_per_s;
}

static void mark_a_packet(struct rs_fabric *fabric, double total_bytes_per_s)
{
	const struct rs_scenario *scenario = fabric->scenario;
	double pick = rs_random_unit(&fabric->random) * total_bytes_per_s;
	double arrival_s = departure_s(fabric);
	struct sender *sender = fabric->senders;

	for (size_t i = 1; i < scenario->senders && pick > bytes_per_s(sender); i++)
		pick -= bytes_per_s(sender++);
	fabric->ecn_marked++;
	draw_next_mark(fabric);
	/* A CNP that is already waiting for its turn covers this mark too. */
	if (sender->last_cnp_sent_s >= arrival_s ||
	    sender->cnps_sent - sender->cnps_handled == CNPS_UNDER_WAY)
		return;
	sender->last_cnp_sent_s =
		fmax(arrival_s, sender->last_cnp_sent_s + scenario->cnp_interval_us / 1e6 /
								  clock_of(scenario->receiver_ppm));
	sender->cnp_due_s[sender->cnps_sent++ % CNPS_UNDER_WAY] =
		sender->last_cnp_sent_s + scenario->feedback_delay_us / 1e6;
	fabric->cnp_sent++;
}

static double next_cnp_s(const struct sender *sender)
{
	return sender->cnps_handled < sender->cnps_sent
		       ? sender->cnp_due_s[sender->cnps_handled % CNPS_UNDER_WAY]
		       : INFINITY;
}

/* Runs to the next event, or to @limit_s if that is sooner. */
static void step(struct rs_fabric *fabric, double limit_s)
{
	double total_bytes_per_s = 0, next_s = limit_s, taken_s;
	struct sender *next = NULL;

	for (size_t i = 0; i < fabric->scenario->senders; i++) {
		struct sender *sender = &fabric->senders[i];
		double timer_s = sender->dcqcn.timer_s / sender->clock, cnp_s = next_cnp_s(sender);
		double due_s = cnp_s < timer_s ? cnp_s : timer_s;

		total_bytes_per_s += bytes_per_s(sender);
		if (due_s < next_s) {
			next_s = due_s;
			next = sender;
		}
	}
	taken_s = rs_switch_queue_advance(
		&fabric->queue, total_bytes_per_s - fabric->drain_bytes_per_s,
		total_bytes_per_s * fabric->packets_per_byte, next_s - fabric->now_s);
	fabric->fresh_wire_bytes += bytes_per_s(&fabric->senders[0]) * taken_s;
	if (fabric->queue.expected_marks_left == 0) {
		fabric->now_s += taken_s;
		mark_a_packet(fabric, total_bytes_per_s);
		return;
	}
	fabric->now_s = next_s;
	if (next && next_cnp_s(next) == next_s) {
		next->cnps_handled++;
		rs_dcqcn_on_cnp(&next->dcqcn, next_s * next->clock);
	} else if (next) {
		rs_dcqcn_on_timer(&next->dcqcn);
	}
}

struct rs_fabric_state rs_fabric_run_until(struct rs_fabric *fabric, double time_s)
{
	while (fabric->now_s < time_s)
		step(fabric, time_s);
	fabric->wire_bytes += fabric->fresh_wire_bytes;
	fabric->fresh_wire_bytes = 0;
	return (struct rs_fabric_state){
		.queue_bytes = fabric->queue.bytes,
		.queue_delay_s = fabric->queue.bytes / fabric->drain_bytes_per_s,
		.payload_bytes = fabric->wire_bytes * fabric->payload_share,
		.delivered_s = departure_s(fabric),
		.cnp_handled = fabric->senders[0].cnps_handled,
		.ecn_marked = fabric->ecn_marked,
		.cnp_sent = fabric->cnp_sent,
	};
}
