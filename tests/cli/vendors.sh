#!/usr/bin/env bash
# What each vendor's driver does its own way, on the stand-in's profiles of them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
export NULLNIC_GBPS=1

# Without gnuplot, which would take most of the time.
flow() { # folder options...
	status 0 env PATH=/nowhere "$(command -v env)" "${client[@]:1}" --no-counters --json --out "$@"
}

as() { # driver
	export NULLNIC_DRIVER=$1
	NULLNIC_LOG=$PWD/far start_server
	export NULLNIC_LOG=$PWD/near
}

longest_rtt_us() { # folder
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "rtt_us") at = i; next }
		$at != "" { print int($at) }' "$1/series.csv" | sort -n | tail -n 1
}

test_on_an_mlx5_bond_the_probe_waits_in_the_loads_queue() {
	as mlx5-bond
	NULLNIC_QUEUE_US=200000 flow run -D 0.6
	[ "$(longest_rtt_us run)" -ge 200000 ] || fail "the probe took $(longest_rtt_us run) us"
	holds run/run.json '.probe_shares_path and .hosts.remote.qp.probe_shares_path'
	stop_server
}

test_the_probes_path_is_that_of_the_end_that_sends_the_data() {
	as bnxt_re
	NULLNIC_DRIVER=mlx5 flow write -n 1
	holds write/run.json '.probe_shares_path == true'
	NULLNIC_DRIVER=mlx5 flow read -n 1 --op read --flow-label 9
	holds read/run.json '.probe_shares_path == false and .hosts.local.qp.flow_label == 9'
	has err 'the probe cannot be put on the load.s path'
	has err 'bnxt_re on 127.0.0.1 ignores the flow label'
	NULLNIC_DRIVER=ionic flow unknown -n 1
	holds unknown/run.json 'has("probe_shares_path") | not'
	stop_server
}

test_a_flat_probe_rules_out_the_clock_only_on_the_loads_path() {
	local shares
	status 0 env PATH=/nowhere "$program" run --sim healthy -D 10 --out run
	for shares in true false null; do
		jq ".simulated = false | .probe_shares_path = $shares" run/run.json >changed
		mv changed run/run.json
		rocescope analyze run | tr -s ' \n' ' ' >$shares
	done
	has true 'no even climb of the round trip'
	lacks true 'the probe may take another path'
	has false 'the probe may take another path'
	has null 'the probe may take another path'
}

test_the_tos_and_priority_are_those_that_the_qp_got() {
	as bnxt_re
	flow replaced -n 1 --tos 2
	holds replaced/run.json '.hosts[] | .qp.tos == 106 and .qp.service_level == 3
		and (.path | .asked_tos == 2 and .tos == 106 and .dscp == 26 and .priority == 3)'
	has err 'ToS 106 .*replaces 2'
	# hns reports a DSCP too, mlx5 a ToS but no service level, and irdma nothing.
	NULLNIC_DRIVER=hns flow hns -n 1 --tos 162
	holds hns/run.json '.hosts[] | .qp.tos == 162 and .path.tos == 162'
	NULLNIC_DRIVER=mlx5 flow mlx5 -n 1 --tos 162 -S 5
	holds mlx5/run.json '.hosts.local.qp | .tos == 162 and (has("service_level") | not)'
	NULLNIC_DRIVER=irdma flow irdma -n 1 --tos 162
	holds irdma/run.json '.hosts.local | .path.tos == 162 and (.qp | has("tos") | not)'
	stop_server
}

test_broadcom_gets_no_request_without_an_sge() {
	as bnxt_re
	flow read --op read -D 0.3
	lacks err "probe's QP failed"
	[ -n "$(longest_rtt_us read)" ] || fail 'no probe came back'
	flow both -c UD -b -n 10
	holds out '[.messages, .reverse.messages] | all(.received == 10 and .duplicated == 0)'
	status 0 "${standin[@]}" latency 127.0.0.1 -p "$port" -n 10 --no-counters --out pings
	stop_server
}

test_async_events_of_both_ends_are_recorded_and_acknowledged() {
	# IBV_EVENT_QP_ACCESS_ERR there, and IBV_EVENT_GID_CHANGE here.
	NULLNIC_EVENT=3 as mlx5
	NULLNIC_EVENT=18 flow run -n 10
	has run/events.csv ',remote,nic-event,"?null0/1: QP 0 failed on a request with a wrong key'
	has run/events.csv ',local,nic-event,"?null0/1: the port.s GID table changed'
	has run/report.txt 'local host: null0/1: the port.s GID table changed'
	same "$(cat near far | grep -c ack_async_event)" 2
	status 0 "${standin[@]}" latency 127.0.0.1 -p "$port" -n 10 --no-counters --out pings
	has err 'remote host: null0/1: QP 0 failed'
	stop_server
}

test_ece_is_what_both_ends_have_unless_it_is_turned_off() {
	local both=$((1 << 28 | 2))
	NULLNIC_ECE=6 as mlx5
	export NULLNIC_ECE=3
	flow off -n 1 --no-ece
	holds off/run.json '.settings.no_ece and (.hosts[].qp | has("ece_options") | not)'
	NULLNIC_DRIVER=hns flow other -n 1
	holds other/run.json '.hosts[].qp | has("ece_options") | not'
	lacks near '"ece"'
	lacks far '"ece"'
	flow run -n 1 -q 2
	holds run/run.json ".hosts[].qp | .ece_vendor_id == $((0x15b3)) and .ece_options == $both"
	# The load's two QPs and the probe's, at each end.
	same "$(cat near far | grep -c "\"ece\".*\"options\":$both")" 6
	stop_server
	as hns
	NULLNIC_DRIVER=mlx5 flow refused -n 1
	holds refused/run.json '.hosts[].qp | has("ece_options") | not'
	stop_server
}

shared_lines() {
	cat near far | jq -s 'map(.shared_lines) | add'
}

test_no_two_messages_or_qps_write_to_one_cache_line() {
	local kind n=0
	as mlx5
	for kind in 'RC write 2 0' 'RC write 64K 1' 'RC read 100 1' 'RC send 2 0' 'UD send 1000 0'; do
		read -r transport op size extended <<<"$kind"
		NULLNIC_EXTENDED=$extended flow $((++n)) -c "$transport" --op "$op" -s "$size" -q 4 -n 200 -r 256
	done
	stop_server
	same "$(shared_lines)" 0
}

test_slices_are_shared_past_a_cap_on_memory() {
	as plain
	flow run -q 40 -b -n 2
	same "$(grep reg_mr near | jq -s 'map(.length) | max')" $((4 << 20))
	stop_server
	[ "$(shared_lines)" -gt 0 ]
}

test_flags_that_a_driver_ignores_are_named() {
	as irdma
	flow quiet -n 1
	lacks err ignores
	flow run -n 1 -u 18 -S 3
	has err 'irdma on both hosts ignores -u'
	has err 'irdma on both hosts ignores -S'
	NULLNIC_DRIVER=ionic flow datagrams -n 1 -c UD
	has err 'ionic on this host sends all UD from one UDP port and without ECN'
	stop_server
}

test_the_advised_depth_is_one_that_the_device_takes() {
	as irdma
	flow real -n 1
	holds real/run.json '.hosts[].qp.max_depth == 4063'
	status 0 env PATH=/nowhere "$program" run --sim host-stalls -D 10 --out run
	has run/report.txt ' -t (4096|8192|16384|32768)'
	jq --slurpfile real real/run.json '.hosts.remote.qp = $real[0].hosts.remote.qp' run/run.json >changed
	mv changed run/run.json
	status 0 rocescope analyze run
	has out ' -t 4063'
	flow advised -n 1 -t 4063
	stop_server
}

test_the_servers_pacer_knows_a_link_faster_than_verbs_can_say() {
	mkdir -p sys/class/infiniband/null0/ports/1
	echo '800 Gb/sec (4X XDR)' >sys/class/infiniband/null0/ports/1/rate
	start_server --sysfs sys
	flow run -b -n 1 --rate 380 --sysfs sys
	holds run/run.json '.hosts.remote.burst_bytes == .settings.burst_bytes'
	stop_server
}

test_pings_are_inlined_as_far_as_perftests_where_the_nic_can() {
	local ping=("${standin[@]}" latency 127.0.0.1 -n 10 --no-counters -s 236)
	as mlx5
	NULLNIC_DRIVER=bnxt_re status 0 "${ping[@]}" -p "$port" --out run
	has far '"max_inline":236'
	lacks near max_inline
	stop_server
}

run_tests
