#!/usr/bin/env bash
# diagnose, on the simulator and the stand-in NIC.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"

# A small budget keeps the cures short, or leaves them out.
diagnose() { # scenario options...
	rm -rf run
	status 0 env PATH=/nowhere "$program" diagnose --json --no-ticket --out run --sim "$@"
}

# A 400G port that carries 1 Gb/s. The posted work outlasts any stall. Sets $diagnose.
serve_a_slow_link() {
	add_port null0
	export NULLNIC_GBPS=1
	start_server --sysfs sys
	diagnose=(env PATH=/nowhere "${standin[@]:1}" diagnose 127.0.0.1 -p "$port" --sysfs sys -t 512 --out run --json)
}

test_the_reference_case_gets_its_cause_a_proven_cure_and_a_ticket() {
	status 0 rocescope diagnose --sim clock-mismatch --budget 60 --out run
	has out '^Cause: clock-mismatch'
	has err '^rocescope: drain-and-refill, .*a fast clock makes the round trip climb'
	holds run/report.json '.simulated and .confirmed == "fast-clock" and (.clock_offset_ppm | near(2; 0.1))
		and [.experiments[].name] == ["baseline", "port-bytes", "drain-and-refill"]
		and [.cures[] | .name, .proven] == ["faster-recovery", true, "rate-limit", true, "pfc-without-ecn", false]
		and .cures[0].gain_percent > .cures[1].gain_percent and .cures[1].rtt_us < .cures[0].rtt_us'
	has out '^   On the real host, run: rocescope ab HOST --vary rpg_ai_rate=1000$'
	rocescope analyze run | cmp - out
	rocescope analyze run/03-drain-and-refill --json >refill.json
	holds refill.json '.dip_count == 0 and (.mean_gbps | near(392.06; 0.0001))'
	has run/03-drain-and-refill/series.csv '^[0-9.]*,,0,simulated\+paused,'
	[ -s run/diagnosis.png ] && [ -s run/ticket.pdf ] && [ -s run/ticket.tar.gz ]
	status 0 rocescope plot run --out picture.svg
	has picture.svg drain-and-refill
	refused 1 'already holds a run' rocescope diagnose --sim healthy --out run
	refused 2 'leaves nothing of the budget' rocescope diagnose --sim healthy -D 10min
	refused 2 'holds several runs' rocescope analyze run --from 1
}

test_a_trickle_is_told_from_a_clock_and_taken_off_its_offset() {
	diagnose clock-mismatch --set 'sender_ppm=[0,0],cross_gbps=0.0008' --budget 16
	holds out '.cause == "ecn-congestion" and .confirmed == "other-senders" and .clock_offset_ppm == null
		and (.foreign_gbps | near(0.0008; 0.02))'
	diagnose clock-mismatch --set 'sender_ppm=[6,0],cross_gbps=0.0008' --budget 20
	holds out '.cause == "clock-mismatch" and (.clock_offset_ppm | near(6; 0.1))'
	diagnose clock-mismatch --set 'sender_ppm=[3,0],cross_gbps=0.0016' --budget 16
	holds out '.confirmed == "other-senders" and .ruled_out == [] and (.clock_offset_ppm | near(3; 0.15))'
}

test_a_little_foreign_traffic_is_not_blamed_for_another_fault() {
	local others='link_gbps=25,sender_ppm=[0,0],cross_gbps=0.1'
	diagnose healthy --set "$others,egress_gbps=10" --budget 10
	holds out '.confirmed == "slow-hop" and .foreign_gbps > 0.09'
	diagnose healthy --set "$others,rate_noise_share=0.06" --budget 10
	holds out '.cause == "unexplained" and .confirmed == null'
	diagnose healthy --set "$others,loss_share=0.0001" --budget 20
	holds out '.confirmed == "random-loss" and .cures == []'
	diagnose healthy --set "$others,ecn=0,pfc=0,buffer_bytes=100000,ack_timeout=4" --budget 20
	holds out '.cause == "packet-loss" and .confirmed == "other-senders"'
}

test_cached_byte_counters_neither_invent_nor_rule_out_other_senders() {
	diagnose slow-hop --set link_gbps=25,egress_gbps=10,ethtool_cache_s=2 -D 3 --budget 18
	holds out '.confirmed == "slow-hop" and .foreign_gbps == 0'
	diagnose clock-mismatch --set 'sender_ppm=[0,0],cross_gbps=0.002,ethtool_cache_s=5' --budget 16
	holds out '.confirmed != "fast-clock" and (.ruled_out | index("other-senders") | not)'
}

test_without_a_probe_a_pace_under_line_rate_shows_the_clock() {
	diagnose clock-mismatch --set sender_ppm=20 --no-probe -D 3 --budget 12
	holds out '.cause == "clock-mismatch" and .clock_offset_ppm == null and .experiments[-1].name == "under-line-rate"'
}

test_a_drifting_round_trip_is_no_clock() {
	diagnose healthy-noisy
	holds out '.cause == "healthy" and .cures == [] and .ruled_out == ["fast-clock"] and .cause_load_s <= 30'
}

test_healthy_says_what_could_not_be_checked() {
	diagnose healthy --no-counters --budget 10
	holds out '.cause == "healthy" and (.explanation | test("not checked: link-errors.*ecn-congestion"))'
}

test_an_experiment_that_was_run_is_not_advised_again() {
	diagnose healthy --set link_gbps=25,egress_gbps=10 --no-counters --no-probe --budget 10
	holds out '.cause == "unexplained" and (.ruled_out | index("one-qp")) and .next == null'
}

test_our_own_stalls_do_not_hide_a_clock() {
	diagnose host-stalls --set sender_ppm=20,stall_length_s=0.1 --budget 20
	holds run/01-baseline/report.json '.cause == "host-stall"'
	has run/01-baseline/report.txt '^Cause: host-stall .*the fabric also shows clock-mismatch'
	holds out '.cause == "clock-mismatch"'
}

test_an_ecmp_collision_is_told_from_a_slow_hop() {
	diagnose ecmp-collision --set link_gbps=25 --budget 20
	holds out '.confirmed == "ecmp-collision" and (.cures[0] | .name == "flow-label" and .proven and .gain_percent > 80)'
	diagnose slow-hop --set link_gbps=25,egress_gbps=10 --budget 10
	holds out '.confirmed == "slow-hop" and .ruled_out == ["other-senders", "ecmp-collision"]'
}

test_a_slow_receiver_is_healthy_the_other_way() {
	diagnose slow-receiver --set link_gbps=25,receiver_gbps=10,slow_every_s=0.5 --budget 10
	holds out '.cause == "pfc-backpressure" and .confirmed == "one-direction"'
	holds run/02-reverse/run.json '.settings.op == "read" and .model_totals.remote.tx_prio5_bytes > 0'
}

test_a_cure_that_shows_no_gain_is_not_proven() {
	diagnose clock-mismatch --set sender_ppm=0.5,kmin_bytes=1M --budget 60
	holds out '.cause == "clock-mismatch" and (.cures[0] | .tried and (.proven | not) and .gain_percent < 0)'
}

test_a_cure_that_costs_rate_says_so_in_its_title() {
	diagnose clock-mismatch --set link_gbps=25,sender_ppm=20 --budget 60
	holds out '.cures[0] | .arm == "24.9" and .proven and .gain_percent > -0.5 and .apply == []'
	has run/report.txt '^1. rate-limit, proven to end the queue, but it costs 0.[34].% of the rate'
	# The limit was there for a reason.
	diagnose clock-mismatch --set 'sender_ppm=5,maxrate_gbps=[0,0,0,0,0,395,0,0]' --budget 30
	has run/report.txt '^1. remove-limit, not advised, since it cost'
	lacks run/cures/report.txt 'puts no limit'
}

test_the_budget_is_kept_and_what_it_left_out_is_named() {
	diagnose clock-mismatch --budget 6
	jq -s 'map(.duration_s) | add' run/0*/run.json >seconds
	holds seconds '. <= 6'
	holds out '.cause == "clock-mismatch" and .not_checked == ["fast-clock"] and (.notes[0] | test("drain-and-refill"))
		and (.cures[0] | (.tried | not) and (.result | test("budget")) and (.command | test("^rocescope ab --sim")))'
}

test_some_seeded_scenarios_of_other_causes() {
	ROCESCOPE=$program "$root/tests/accuracy/diagnose.sh" 11 14 16 17 1000
}

test_the_hot_loop_pauses_as_planned() {
	serve_a_slow_link
	"${diagnose[@]}" -D 1 --no-ticket >out 2>err &
	run=$!
	eventually grep -q '^rocescope: deeper-queue' err
	kill $run
	ends_with 0
	# 0.2 s of load and 0.27 s of posted work, in a run of over 2.5 s.
	holds run/02-port-bytes/run.json '.duration_s > 2.5 and .total_bytes > 0 and .total_bytes < 125e6'
	holds run/02-port-bytes/report.json '.dip_count == 0 and (.notes | any(test("paused on purpose")))'
	stop_server
}

test_a_real_budget_ends_a_run_that_would_overrun_it() {
	serve_a_slow_link
	status 0 "${diagnose[@]}" --budget 5 --interval 10s --no-ticket
	holds out '.status == "interrupted" and .cause == "inconclusive" and .cause_load_s < 6'
	stop_server
}

test_ctrl_c_reports_what_it_has() {
	serve_a_slow_link
	env --default-signal=INT "${diagnose[@]}" >out 2>err &
	run=$!
	eventually has_rows run/01-baseline 30
	kill -INT $run
	ends_with 0
	holds out '.status == "interrupted" and .mean_gbps > 0 and (.experiments | length == 1 and (.[0].seen | test("cut short")))'
	has run/report.txt 'was cut short'
	stop_server
}

run_tests
