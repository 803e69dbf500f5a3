/* The model against Zhu et al., SIGCOMM 2015. docs/simulator.md has the figures that this prints.
 */
#include "analysis/stats.h"
#include "check.h"
#include "simulated.h"

#define PAPER                                                                                      \
	"link_gbps=40,mtu_bytes=1024,buffer_bytes=4e6,first_cnp_share=0,clamp_target=1,"           \
	"fast_recovery_steps=5,increase_mbps=40,hyper_mbps=200,cnp_interval_us=50,"                \
	"alpha_period_us=55,"
#define FAST_TIMER "increase_period_us=55,increase_bytes=1e7,"
#define GENTLE_MARKING "kmin_bytes=5e3,kmax_bytes=2e5,pmax=0.01,"
#define DEPLOYED PAPER FAST_TIMER GENTLE_MARKING "alpha_gain=0.00390625,"
#define STRAWMAN                                                                                   \
	PAPER "increase_period_us=1500,increase_bytes=150e3,kmin_bytes=4e4,kmax_bytes=4e4,pmax=1," \
	      "alpha_gain=0.0625,"
#define LATE_SECOND_FLOW "cross_start_gbps=0.001"

#define FROM_S 0.1
#define WINDOW_S 0.1
#define PACKET_BYTES 1106.25
enum { SAMPLES = 2000, MAX_FLOWS = 20 };

struct outcome {
	double total_gbps, first_gbps;
	double p95_kb, highest_kb;
};

static void take_queue(double *samples_kb, struct outcome *outcome)
{
	rs_sort(samples_kb, SAMPLES);
	outcome->p95_kb = rs_quantile(samples_kb, SAMPLES, 0.95);
	outcome->highest_kb = samples_kb[SAMPLES - 1];
}

static struct outcome measure(const char *changes, size_t flows, uint64_t seed)
{
	struct rs_scenario scenario = load_scenario("healthy", changes);
	struct rs_fabric_state first, last;
	struct rs_fabric *fabric;
	struct outcome outcome;
	double samples_kb[SAMPLES];

	scenario.senders = flows;
	fabric = rs_fabric_create(&scenario, seed);
	first = rs_fabric_run_until(fabric, FROM_S);
	for (int i = 0; i < SAMPLES; i++) {
		last = rs_fabric_run_until(fabric, FROM_S + WINDOW_S * (i + 1) / SAMPLES);
		samples_kb[i] = last.queue_bytes / 1e3;
	}
	free(fabric);
	outcome.total_gbps = (last.received_bytes - first.received_bytes) * 8e-9 / WINDOW_S;
	outcome.first_gbps = (last.sent_bytes - first.sent_bytes) * 8e-9 / WINDOW_S;
	take_queue(samples_kb, &outcome);
	return outcome;
}

static struct outcome shown(const char *label, size_t flows, struct outcome outcome)
{
	print_message("#   %s, %zu flows: %.1f Gb/s, the first %.1f; queue %.0f KB at the 95th "
		      "percentile, %.0f at most\n",
		      label, flows, outcome.total_gbps, outcome.first_gbps, outcome.p95_kb,
		      outcome.highest_kb);
	return outcome;
}

/*
 * The deployed set again, packet by packet, with none of the simulator's code. A slot is one
 * packet's time on the wire. No flow here is fast enough to reach the byte counter.
 */
#define SLOT_US (PACKET_BYTES * 8 / 40e3)
enum { QUEUE_ROOM = 3600 };

struct flow {
	double rate_gbps, target_gbps, alpha, credit;
	double timer_us, cnp_sent_us, cnp_due_us;
	int steps;
	bool marked;
};

static void react(struct flow *flow, double now_us)
{
	if (flow->marked && now_us >= flow->cnp_sent_us + 50) {
		flow->marked = false;
		flow->cnp_sent_us = now_us;
		flow->cnp_due_us = now_us + 5;
	}
	if (now_us >= flow->cnp_due_us) {
		flow->target_gbps = flow->rate_gbps;
		flow->rate_gbps = fmax(0.001, flow->rate_gbps * (1 - flow->alpha / 2));
		flow->alpha += (1 - flow->alpha) / 256;
		flow->steps = 0;
		flow->timer_us = now_us + 55;
		flow->cnp_due_us = INFINITY;
	} else if (now_us >= flow->timer_us) {
		flow->alpha -= flow->alpha / 256;
		if (++flow->steps > 5)
			flow->target_gbps = fmin(40, flow->target_gbps + 0.04);
		flow->rate_gbps = (flow->rate_gbps + flow->target_gbps) / 2;
		flow->timer_us += 55;
	}
}

static struct outcome measure_by_packets(size_t count)
{
	const long from = (long)(FROM_S * 1e6 / SLOT_US);
	const long stride = (long)(WINDOW_S * 1e6 / SLOT_US / SAMPLES);
	const double packet_gbps = 40.0 / (double)(stride * SAMPLES);
	struct flow flows[MAX_FLOWS], *marks[QUEUE_ROOM];
	struct rs_random random = { 1 };
	struct outcome outcome = { 0 };
	double samples_kb[SAMPLES];
	long in = 0, out = 0;

	for (size_t i = 0; i < count; i++)
		flows[i] = (struct flow){ 40, 40, 1, 0, INFINITY, -INFINITY, INFINITY, 0, false };
	for (long slot = -from; slot < stride * SAMPLES; slot++) {
		double kb = (double)(in - out) * PACKET_BYTES / 1e3;
		double chance = kb > 200 ? 1 : 0.01 * (kb - 5) / 195;

		for (struct flow *flow = flows; flow < flows + count; flow++) {
			react(flow, (double)slot * SLOT_US);
			flow->credit += in - out < QUEUE_ROOM ? flow->rate_gbps / 40 : 0;
			if (flow->credit < 1)
				continue;
			flow->credit--;
			marks[in++ % QUEUE_ROOM] = rs_random_unit(&random) < chance ? flow : NULL;
			outcome.first_gbps += (slot >= 0 && flow == flows) * packet_gbps;
		}
		if (slot >= 0)
			samples_kb[slot / stride] = kb;
		if (out == in)
			continue;
		if (marks[out % QUEUE_ROOM])
			marks[out % QUEUE_ROOM]->marked = true;
		out++;
		outcome.total_gbps += (slot >= 0) * packet_gbps;
	}
	take_queue(samples_kb, &outcome);
	return outcome;
}

static void the_fluid_agrees_with_the_same_rules_run_packet_by_packet(void **state)
{
	static const size_t counts[] = { 4, 10, 20 };

	for (size_t i = 0; i < RS_COUNT_OF(counts); i++) {
		struct outcome fluid = measure(DEPLOYED, counts[i], 1);
		struct outcome packets = shown("packets", counts[i], measure_by_packets(counts[i]));

		assert_near(fluid.total_gbps, packets.total_gbps, 0.3);
		assert_near(fluid.p95_kb, packets.p95_kb, 0.1 * packets.p95_kb);
	}
}

/* The paper has over 39 Gb/s and under 100 KB up to 19 flows. The model has that only for few. */
static void an_incast_fills_the_link_and_starves_no_flow(void **state)
{
	for (size_t flows = 1; flows <= MAX_FLOWS; flows++) {
		struct outcome got = shown("deployed", flows, measure(DEPLOYED, flows, 1));

		assert_true(got.total_gbps > (flows <= 7 ? 39 : 36) && got.total_gbps < 40.001);
		assert_true(got.p95_kb < (flows <= 3 ? 100 : 250));
		assert_true(got.highest_kb < 300);
		assert_near(got.first_gbps * (double)flows / got.total_gbps, 1, 0.2);
	}
}

static void two_flows_converge_unless_the_set_is_the_strawman(void **state)
{
	static const struct {
		const char *label, *changes;
		double min_share, max_share;
	} cases[] = {
		{ "strawman", STRAWMAN LATE_SECOND_FLOW, 0.9, 1 },
		{ "fast timer", STRAWMAN FAST_TIMER LATE_SECOND_FLOW, 0.48, 0.52 },
		{ "gentle marking", STRAWMAN GENTLE_MARKING LATE_SECOND_FLOW, 0.42, 0.58 },
		{ "deployed", DEPLOYED LATE_SECOND_FLOW, 0.45, 0.55 },
	};
	enum { SEEDS = 20 };

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		double shares[SEEDS], mean = 0;

		for (int seed = 0; seed < SEEDS; seed++) {
			struct outcome got = measure(cases[i].changes, 2, seed);

			shares[seed] = got.first_gbps / got.total_gbps;
			mean += shares[seed] / SEEDS;
		}
		rs_sort(shares, SEEDS);
		print_message("#   %s: the first flow has %.0f%% (%.0f to %.0f)\n", cases[i].label,
			      100 * mean, 100 * shares[0], 100 * shares[SEEDS - 1]);
		assert_true(mean > cases[i].min_share && mean < cases[i].max_share);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_fluid_agrees_with_the_same_rules_run_packet_by_packet),
		cmocka_unit_test(an_incast_fills_the_link_and_starves_no_flow),
		cmocka_unit_test(two_flows_converge_unless_the_set_is_the_strawman),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
