/* Each mechanism of the simulator against arithmetic that a reader can check by hand. */
#include "check.h"
#include "simulated.h"
#include "src/sim/on_off.h"

/* 64 KiB in 16 packets of 4096 + 82 bytes, and one RETH. */
#define MESSAGE_BYTES 66864.0
#define PAYLOAD_SHARE (65536 / MESSAGE_BYTES)
#define PACKETS_PER_S (50e9 / MESSAGE_BYTES * 16)
#define NO_ECN "ecn=0,buffer_bytes=1e6,"

static struct rs_fabric_state run(const char *changes, double seconds)
{
	return run_scenario("healthy", changes, 1, seconds);
}

static double gbps(double bytes, double seconds)
{
	return bytes * 8e-9 / seconds;
}

static void the_paused_share_at_both_ends_is_the_shortfall(void **state)
{
	struct rs_fabric_state got = run(NO_ECN "receiver_gbps=250", 0.2);

	assert_near(gbps(got.payload_bytes, got.delivered_s), 250 * PAYLOAD_SHARE, 0.01);
	assert_near((double)got.pausing_us / 0.2e6, 150.0 / 400, 0.001);
	assert_near((double)got.paused_us / 0.2e6, 150.0 / 400, 0.001);
	/* An XOFF and an XON for each 100 KB that drains at 250 Gb/s and refills at 150. */
	assert_near((double)got.pauses_sent, 2 * 0.2 / (8e5 / 250e9 + 8e5 / 150e9), 10);
	assert_true(got.pauses_received > 0);
	assert_int_equal(got.gaps + got.ecn_marked, 0);
}

static void a_victim_is_paused_although_its_receiver_pauses_nobody(void **state)
{
	struct rs_fabric_state got = run(NO_ECN "sender_ppm=[0,0]", 0.1);

	assert_near((double)got.paused_us / 0.1e6, 0.5, 0.001);
	assert_near(gbps(got.received_bytes, 0.1), 400, 0.001);
	assert_int_equal(got.pauses_sent, 0);
}

static void without_pfc_the_same_faults_lose_packets(void **state)
{
	static const char *const faults[] = { NO_ECN "pfc=0,receiver_gbps=250",
					      NO_ECN "pfc=0,sender_ppm=[0,0],cross_gbps=20" };

	for (size_t i = 0; i < RS_COUNT_OF(faults); i++) {
		struct rs_fabric_state got = run(faults[i], 1);

		assert_true(got.seq_naks > 0 && got.ack_timeouts > 0);
		assert_true(gbps(got.payload_bytes, 1) < 100);
		assert_int_equal(got.pauses_sent + got.pauses_received + got.crc_errors, 0);
	}
}

static void each_loss_wastes_a_round_trip_and_each_lost_repeat_a_timeout(void **state)
{
	struct rs_fabric_state got = run("loss_share=0.01,ack_timeout=8", 1);
	double useful_bytes = got.payload_bytes / PAYLOAD_SHARE;

	assert_near((double)got.gaps / (useful_bytes / 50e9 * PACKETS_PER_S), 0.01, 0.0002);
	assert_near((got.sent_bytes - useful_bytes) / 50e9, (double)got.seq_naks * 5e-6, 5e-6);
	assert_near((double)got.ack_timeouts / (double)got.seq_naks, 0.01, 0.002);
	assert_near(1 - got.sent_bytes / 50e9, (double)got.ack_timeouts * 256 * 4.096e-6, 0.0011);
	assert_int_equal(got.crc_errors, 0);
}

static void a_lost_tail_brings_no_nak_and_waits_for_the_first_timer(void **state)
{
	struct rs_fabric_state plain = run("loss_share=1e-5,tail_loss_share=1", 10);
	struct rs_fabric_state adaptive =
		run("loss_share=1e-5,tail_loss_share=1,adaptive_timeout_us=2000", 10);
	struct rs_fabric_state some = run("loss_share=1e-4,tail_loss_share=0.25,ack_timeout=1", 10);

	assert_int_equal(plain.gaps + plain.seq_naks + plain.adaptive_timeouts, 0);
	assert_near(10 - plain.sent_bytes / 50e9, (double)plain.ack_timeouts * 0.067109, 0.068);
	assert_true(plain.ack_timeouts > 100);
	assert_int_equal(adaptive.gaps + adaptive.seq_naks + adaptive.ack_timeouts, 0);
	assert_near(10 - adaptive.sent_bytes / 50e9, (double)adaptive.adaptive_timeouts * 0.002,
		    0.005);
	assert_true(adaptive.adaptive_timeouts > 900);
	assert_near((double)some.seq_naks / (double)some.ack_timeouts, 3, 0.2);
}

static void the_adaptive_timer_doubles_up_to_the_ack_timeout(void **state)
{
	/* Everything is lost in the last 0.5 s of each second. */
	const char *dead =
		"error_every_s=1,error_length_s=0.5,tail_loss_share=1,adaptive_timeout_us=2000";
	struct rs_scenario scenario = load_scenario("healthy", dead);
	struct rs_fabric *fabric;

	scenario.error_share = 1;
	fabric = rs_fabric_create(&scenario, 1);
	for (int second = 0; second < 2; second++) {
		/* 2 + 4 + 8 + 16 + 32 + 64 ms, and then 67.1 ms each. */
		assert_int_equal(rs_fabric_run_until(fabric, second + 0.625).adaptive_timeouts,
				 6 * second + 5);
		assert_int_equal(rs_fabric_run_until(fabric, second + 0.627).adaptive_timeouts,
				 6 * second + 6);
		assert_int_equal(rs_fabric_run_until(fabric, second + 0.693).ack_timeouts,
				 6 * second);
		assert_int_equal(rs_fabric_run_until(fabric, second + 0.694).ack_timeouts,
				 6 * second + 1);
	}
	free(fabric);
}

static void slow_restart_makes_cnps_without_marks_where_the_loss_is_noticed(void **state)
{
	struct rs_fabric_state none = run("loss_share=1e-6", 10);
	struct rs_fabric_state gaps = run("loss_share=1e-6,slow_restart=1", 10);
	struct rs_fabric_state tails =
		run("loss_share=1e-6,slow_restart=1,tail_loss_share=1,adaptive_timeout_us=4", 10);

	assert_int_equal(none.cnp_handled + gaps.ecn_marked + tails.ecn_marked, 0);
	assert_true(gaps.gaps > 20 && tails.adaptive_timeouts > 20);
	assert_int_equal(gaps.receiver_restart_cnps, gaps.gaps);
	assert_int_equal(gaps.cnp_sent, gaps.gaps);
	assert_int_equal(gaps.cnp_handled, gaps.gaps);
	assert_int_equal(tails.sender_restart_cnps, tails.adaptive_timeouts);
	assert_int_equal(tails.cnp_handled, tails.adaptive_timeouts);
	assert_int_equal(gaps.sender_restart_cnps + tails.cnp_sent, 0);
	assert_true(fmax(gaps.payload_bytes, tails.payload_bytes) < 0.95 * none.payload_bytes);
}

static void the_receiver_counts_only_what_its_own_nic_discards(void **state)
{
	struct rs_fabric_state slow = run(NO_ECN "pfc=0,receiver_gbps=250", 1);

	assert_true(slow.gaps > 0 && slow.discards >= slow.gaps);
	assert_int_equal(run(NO_ECN "pfc=0,sender_ppm=[0,0],cross_gbps=20", 1).discards, 0);
	assert_int_equal(
		run(NO_ECN "receiver_gbps=250,loss_share=1e-4,error_share=1e-4", 0.1).discards, 0);
}

static void rate_noise_costs_its_share_and_never_passes_the_ceiling(void **state)
{
	struct rs_scenario scenario = load_scenario("forgotten-limit", "rate_noise_share=0.05");
	struct rs_fabric *fabric = rs_fabric_create(&scenario, 1);
	double sent_bytes = 0, min_gbps = INFINITY, max_gbps = 0;

	for (int ms = 1; ms <= 20000; ms++) {
		double row_bytes = rs_fabric_run_until(fabric, ms / 1e3).sent_bytes - sent_bytes;

		min_gbps = fmin(min_gbps, gbps(row_bytes, 1e-3));
		max_gbps = fmax(max_gbps, gbps(row_bytes, 1e-3));
		sent_bytes += row_bytes;
	}
	free(fabric);
	assert_near(gbps(sent_bytes, 20), 190, 0.5);
	assert_near(min_gbps, 180.1, 0.1);
	assert_near(max_gbps, 199.9, 0.1);
}

static void a_link_corrupts_its_share_of_packets_in_bursts_only(void **state)
{
	const char *bursts = "error_share=1e-4,error_every_s=1,error_length_s=0.25,ack_timeout=1";
	struct rs_fabric_state got = run(bursts, 20);

	assert_int_equal(run(bursts, 0.74).crc_errors, 0);
	assert_near((double)got.crc_errors / (5 * PACKETS_PER_S), 1e-4, 5e-6);
	assert_true(got.gaps <= got.crc_errors && got.gaps > got.crc_errors * 98 / 100);
}

static void a_sender_gets_only_the_buffers_that_are_posted(void **state)
{
	struct rs_fabric_state slow = run("receive_buffers=512,reposts_per_s=1e5", 1);
	struct rs_fabric_state none = run("receive_buffers=512,busy_every_s=2,busy_length_s=1", 2);
	double full_s = 512 * (MESSAGE_BYTES - 16) / 50e9;

	assert_near(slow.payload_bytes / 65536, 1e5 + 512, 100);
	assert_near((double)none.rnr_naks, (1 - full_s) / (640e-6 + 5e-6), 1);
	assert_near((double)none.no_buffer, (double)none.rnr_naks, 1);
	assert_near(none.payload_bytes / 65536, 50e9 / (MESSAGE_BYTES - 16) + 512, 0.01);
	assert_int_equal(run("receive_buffers=512,reposts_per_s=1e6", 1).rnr_naks, 0);
}

static void a_host_that_does_not_poll_sends_what_it_had_posted(void **state)
{
	struct rs_scenario scenario = load_scenario("healthy", "depth=100,qps=2");
	struct rs_fabric *fabric = rs_fabric_create(&scenario, 1);

	rs_fabric_set_polling(fabric, false);
	assert_near(rs_fabric_run_until(fabric, 1).payload_bytes, 200 * 65536, 1);
	rs_fabric_set_polling(fabric, true);
	assert_near(rs_fabric_run_until(fabric, 2).sent_bytes, 200 * MESSAGE_BYTES + 50e9, 1);
	free(fabric);
}

static void the_lowest_ceiling_binds(void **state)
{
	static const struct {
		const char *changes;
		double gbps;
	} cases[] = {
		{ "maxrate_gbps=[0,0,0,0,0,399,0,0]", 399 * PAYLOAD_SHARE },
		{ "maxrate_gbps=[9,9,9,9,9,0,9,9]", 400 * PAYLOAD_SHARE },
		{ "tos=0,maxrate_gbps=[10,20,0,0,0,0,0,0]", 20 * PAYLOAD_SHARE },
		{ "pcie_gts=16", 16 * 16 * 128.0 / 130 * 256 / 280 },
		{ "pcie_gts=5,pcie_lanes=4,maxrate_gbps=[0,0,0,0,0,99,0,0]", 16 * 256.0 / 280 },
		{ "depth=8,qps=2,base_rtt_us=100",
		  16 * 65536 * 8e-3 / (100 + MESSAGE_BYTES / 50e3) },
		/* Unless they are given, the slot and the window are enough. */
		{ "link_gbps=3200,base_rtt_us=1000", 3200 * PAYLOAD_SHARE },
		{ "size_bytes=64", 400 * 64.0 / (64 + 98) },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++)
		assert_near(gbps(run(cases[i].changes, 1).payload_bytes, 1), cases[i].gbps, 1e-6);
}

static void only_a_limit_under_the_egress_stops_the_cnps(void **state)
{
	static const double egress_gbps[] = { 400, 396.5, 180.5 };

	for (size_t i = 0; i < 2 * RS_COUNT_OF(egress_gbps); i++) {
		struct rs_scenario scenario = load_scenario("clock-mismatch", NULL);
		bool under = i % 2;
		struct rs_fabric *fabric;

		scenario.egress_gbps = egress_gbps[i / 2];
		scenario.maxrate_gbps[rs_scenario_path(&scenario).traffic_class] =
			scenario.egress_gbps + (under ? -0.5 : 0.5);
		fabric = rs_fabric_create(&scenario, 1);
		assert_int_equal(rs_fabric_run_until(fabric, 2).cnp_handled == 0, under);
		free(fabric);
	}
}

static void steering_by_delay_makes_room_and_leaves_no_count(void **state)
{
	struct rs_fabric_state got = run_scenario("delay-steering", "cross_every_s=0", 1, 1);

	assert_near(gbps(got.received_bytes, 1), 385, 15);
	assert_near(gbps(got.sent_bytes, 1), 290, 20);
	assert_true(got.queue_delay_s < 30e-6);
	assert_int_equal(got.ecn_marked + got.cnp_handled + got.pauses_received + got.gaps, 0);
}

static void on_off_keep_their_mean_period_and_length_under_any_jitter(void **state)
{
	for (int tenths = 0; tenths <= 10; tenths += 5) {
		struct rs_schedule schedule = { 2, 0.5, tenths / 10.0 };
		struct rs_on_off on_off = rs_on_off_start(&schedule, &(struct rs_random){ 1 });
		double on_s = 0;

		for (int i = 0; i < 20000; i++) {
			double from_s = on_off.edge_s;

			rs_on_off_flip(&on_off);
			on_s += on_off.on ? on_off.edge_s - from_s : 0;
		}
		assert_near(on_off.edge_s / 10000, 2, 0.06);
		assert_near(on_s / 10000, 0.5, 0.02);
	}
}

static struct rs_scenario any_mix_of_faults(struct rs_random *random)
{
	struct rs_scenario s = load_scenario("healthy", "ack_timeout=6");
	struct rs_schedule *schedules[] = { &s.cross, &s.slow, &s.error, &s.busy };
	uint64_t coins = rs_random_bits(random);

	for (size_t i = 0; i < RS_COUNT_OF(schedules); i++)
		*schedules[i] = (struct rs_schedule){ 4e-3, 1e-3, uniform(random, 0, 1) };
	s.senders = 1 + rs_random_bits(random) % 4;
	s.buffer_bytes = uniform(random, 1e5, 2e6);
	s.ecn = coins & 1;
	s.pfc = !(coins & 2);
	s.egress_gbps = coins & 4 ? uniform(random, 100, 400) : 400;
	s.receiver_gbps = coins & 8 ? uniform(random, 10, 500) : 0;
	s.error_share = coins & 16 ? 1e-3 : 0;
	s.receive_buffers = coins & 32 ? 64 : 0;
	s.increase_bytes = coins & 64 ? 1e6 : 0;
	s.keep_state = !(coins & 128);
	s.slow_restart = !(coins & 256);
	s.tail_loss_share = coins & 512 ? uniform(random, 0, 1) : 0;
	s.adaptive_timeout_us = coins & 1024 ? uniform(random, 4, 400) : 0;
	s.rate_noise_share = coins & 2048 ? uniform(random, 0, 0.5) : 0;
	return s;
}

static void no_mix_of_faults_invents_bytes_or_overfills_the_queue(void **state)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct rs_scenario s = any_mix_of_faults(&(struct rs_random){ seed });
		struct rs_fabric *fabric = rs_fabric_create(&s, seed);
		struct rs_fabric_state before = { 0 };

		for (int ms = 1; ms <= 20; ms++) {
			struct rs_fabric_state now = rs_fabric_run_until(fabric, ms / 1e3);
			double received = now.received_bytes - before.received_bytes;

			assert_true(now.queue_bytes >= 0 && now.queue_bytes < s.buffer_bytes + 1);
			assert_true(received > -1 && gbps(received, 1e-3) < s.egress_gbps + 1e-3);
			assert_true(now.payload_bytes >= before.payload_bytes);
			assert_true(now.payload_bytes <= now.sent_bytes * 65536 / 66848 + 1);
			assert_true(s.pfc ? now.gaps <= now.crc_errors : !now.paused_us);
			assert_true(!s.pfc || !now.discards);
			assert_true(now.cnp_sent <= now.ecn_marked + now.receiver_restart_cnps);
			if (s.pfc && s.senders == 1)
				assert_near(now.received_bytes + now.queue_bytes, now.sent_bytes,
					    1);
			before = now;
		}
		free(fabric);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_paused_share_at_both_ends_is_the_shortfall),
		cmocka_unit_test(a_victim_is_paused_although_its_receiver_pauses_nobody),
		cmocka_unit_test(without_pfc_the_same_faults_lose_packets),
		cmocka_unit_test(each_loss_wastes_a_round_trip_and_each_lost_repeat_a_timeout),
		cmocka_unit_test(a_lost_tail_brings_no_nak_and_waits_for_the_first_timer),
		cmocka_unit_test(the_adaptive_timer_doubles_up_to_the_ack_timeout),
		cmocka_unit_test(slow_restart_makes_cnps_without_marks_where_the_loss_is_noticed),
		cmocka_unit_test(the_receiver_counts_only_what_its_own_nic_discards),
		cmocka_unit_test(rate_noise_costs_its_share_and_never_passes_the_ceiling),
		cmocka_unit_test(a_link_corrupts_its_share_of_packets_in_bursts_only),
		cmocka_unit_test(a_sender_gets_only_the_buffers_that_are_posted),
		cmocka_unit_test(a_host_that_does_not_poll_sends_what_it_had_posted),
		cmocka_unit_test(the_lowest_ceiling_binds),
		cmocka_unit_test(only_a_limit_under_the_egress_stops_the_cnps),
		cmocka_unit_test(steering_by_delay_makes_room_and_leaves_no_count),
		cmocka_unit_test(on_off_keep_their_mean_period_and_length_under_any_jitter),
		cmocka_unit_test(no_mix_of_faults_invents_bytes_or_overfills_the_queue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
