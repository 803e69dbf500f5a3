#!/usr/bin/env bash
# The simulator's built-in scenarios, from the mechanism to the verdict.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# Every scenario in examples/, and the cause that it is given.
declare -A causes=(
	[bad-cable]=link-errors
	[out-of-buffers]=receiver-not-ready
	[queue-overflow]=packet-loss
	[tail-loss]=packet-loss
	[slow-receiver]=pfc-backpressure
	[incast]=ecn-congestion
	[periodic-cross-traffic]=ecn-congestion
	[ecmp-collision]=ecn-congestion
	[slow-hop]=ecn-congestion
	[host-stalls]=host-stall
	[delay-steering]=unexplained
	[healthy]=healthy
	[healthy-noisy]=healthy
	[clock-mismatch]=clock-mismatch
	[standing-queue]=clock-mismatch
	[limit-on-wrong-class]=clock-mismatch
	[forgotten-limit]=rate-limit
	[narrow-pcie]=host-limit
	[small-window]=host-limit
)

# Into a folder of that name, and without the picture, which takes longer than the run.
simulate() { # folder scenario options...
	status 0 env PATH=/nowhere "$program" run --out "$1" --json --sim "${@:2}"
}

# The rows, as a list of objects with null for an empty cell, in the file rows.
rows_of() { # folder
	jq -Rn '[inputs | split(",")] | .[0] as $names | .[1:]
		| map([$names, map(tonumber? // null)] | transpose | map({(.[0]): .[1]}) | add)' "$1/series.csv" >rows
}

test_every_example_is_built_in_and_gets_its_cause() {
	for file in "$root"/examples/*.json; do
		name=$(basename "$file" .json)
		[ -v "causes[$name]" ] || fail "$name is not in this test's table"
		simulate "$name" "$name"
		same "$name $(jq -r .cause out)" "$name ${causes[$name]}"
		same "$(column_sum "$name/series.csv" bytes)" "$(jq .total_bytes "$name/run.json")"
		has "$root/docs/simulator.md" "^\| \`$name\` \| \`${causes[$name]}\`"
	done
}

test_every_key_is_documented_and_saved() {
	simulate first queue-overflow -D 3 --set 'maxrate_gbps=[0,0,0,0,0,399,0,0],stall_every_s=1'
	jq .simulation.scenario first/run.json >saved.json
	simulate again saved.json
	cmp first/series.csv again/series.csv
	for key in $(jq -r 'keys[] | sub("^[a-z]+_(?<k>every_s|length_s|jitter)$"; "X_\(.k)")' saved.json); do
		has "$root/docs/simulator.md" "\`$key\`"
	done
}

test_each_ceiling_is_flat_and_run_json_holds_its_reason() {
	simulate limit forgotten-limit -D 1
	holds out '.dip_count == 0 and (.mean_gbps | near(196.03; 0.0001))'
	holds limit/run.json '.hosts.local.path.limit_gbps == 200 and .hosts.remote.path.limit_gbps == 0'
	simulate pcie narrow-pcie -D 1
	holds out '.dip_count == 0 and (.mean_gbps | near(230.5; 0.001))'
	holds pcie/run.json '[.hosts[] | .pcie_gts, .pcie_lanes] == [32, 8, 32, 16]'
	simulate window small-window -D 1
	holds out '.dip_count == 0 and (.mean_gbps | near(222.7; 0.001))'
	holds window/run.json '.settings | .size_bytes * .depth * .qps == 8388608'
}

test_a_limit_cures_the_dips_only_on_the_flows_class() {
	simulate wrong limit-on-wrong-class -D 12
	holds out '.dip_count == 6'
	holds wrong/run.json '.hosts.local | .path.traffic_class == 3 and .path.limit_gbps == 0
		and .qos.maxrate_gbps[5] == 399 and .qos.algorithm == "DCQCN"'
	simulate right limit-on-wrong-class -D 12 --set tos=162
	holds out '.dip_count == 0 and (.mean_gbps | near(391.08; 0.0001))'
	same "$(column_sum right/series.csv local_cnp_handled)" 0
}

test_both_ends_record_the_paused_time_that_the_dips_cost() {
	simulate run slow-receiver -D 5
	for column in local_pause_rx_us remote_pause_tx_us; do
		holds out ".dip_bytes_lost * 8e-3 / .baseline_gbps
			| near($(column_sum run/series.csv $column); 0.01)"
	done
}

test_a_stall_does_no_harm_while_the_posted_work_lasts() {
	simulate deep healthy -D 5 --set stall_every_s=1,stall_length_s=0.02,depth=16384
	holds out '.dip_count == 0'
	has deep/series.csv 'simulated,20000,'
	simulate shallow healthy -D 4.5 --set stall_every_s=1,stall_length_s=0.02
	holds out '.dip_count == 4 and (.dip_bytes_lost | near(4 * (0.02 * 49.007e9 - 8388608); 0.001))'
}

test_the_round_trip_climbs_a_microsecond_a_second_for_each_ppm() {
	simulate exact clock-mismatch -D 1.5 --set rtt_noise_us=0,wild_rtt_share=0
	has exact/series.csv '^0\.500000,[^a-z]*,simulated,0,6\.000,'
	has exact/series.csv '^1\.400000,[^a-z]*,simulated,0,7\.800,'
	simulate noisy clock-mismatch -D 1.5
	status 1 cmp exact/series.csv noisy/series.csv
	cmp <(cut -d, -f1-5,7- exact/series.csv) <(cut -d, -f1-5,7- noisy/series.csv)
	simulate none clock-mismatch -D 1.5 --no-probe
	cmp none/series.csv <(cut -d, -f1-5,7- noisy/series.csv)
}

test_each_source_is_read_at_its_own_pace_and_loses_no_count() {
	local busy=receiver_gbps=390,buffer_bytes=1e6,xon_gap_bytes=2e5,kmin_bytes=7e5,pmax=0.001,first_cnp_share=1,increase_period_us=20
	simulate usual healthy -D 2
	rows_of usual
	holds rows 'all(.local_cnp_handled == 0 and .remote_cnp_sent == 0)
		and (map(.local_pause_rx_us | values) | length | . == 10 or . == 11)'
	simulate run healthy -D 2 --set "$busy,driver_pace_s=0.025,ethtool_pace_s=0.5"
	rows_of run
	# The last row has one more reading of everything.
	holds rows 'def steps(f): [.[:-1][] | select(f != null).time_s * 100 | round] | [.[1:], .[:-1]] | transpose | map(.[0] - .[1]) | unique;
		steps(.local_cnp_handled) == [3] and steps(.remote_cnp_sent) == [3]
		and steps(.local_pause_rx) == [50] and steps(.remote_pause_tx) == [50]'
	holds run/run.json ".model_totals | .local.rp_cnp_handled, .remote.tx_prio5_pause | . > 0"
	holds run/run.json ".model_totals | [.local.rp_cnp_handled, .remote.tx_prio5_pause]
		== [$(column_sum run/series.csv local_cnp_handled), $(column_sum run/series.csv remote_pause_tx)]"
	lacks run/series.csv '\+late'
}

test_sources_and_hosts_are_read_at_different_times_unless_told_not_to() {
	local offsets
	for share in 0 1; do
		simulate $share incast -D 0.1 --set "cross_every_s=0,ethtool_pace_s=0,buffer_bytes=3e5,receiver_gbps=250,read_offset_share=$share"
		offsets+=$(awk -F, 'NR > 1 && $1 > 0 && $1 < 0.1 { print int($1 * 1e6 + 0.5) % 10000 }' $share/readings.csv | sort -u | wc -l),
	done
	same "$offsets" 1,4,
}

test_a_cached_copy_shows_nothing_until_it_is_refreshed() {
	simulate run slow-receiver -D 1 --set slow_every_s=0,ethtool_pace_s=0,ethtool_cache_s=0.25,read_offset_share=0
	rows_of run
	holds rows 'map(select(.remote_pause_tx_us != 0)) | map(.time_s) == [0.25, 0.5, 0.75, 1]
		and all(.remote_pause_tx_us | near(250000 * 150 / 400; 0.001))'
	simulate driver healthy -D 1 --set loss_share=1e-4,ack_timeout=1,driver_cache_s=0.5,read_offset_share=0
	rows_of driver
	holds rows 'map(select(.local_seq_nak != 0).time_s) == [0.5, 1]'
}

# shellcheck disable=SC2016 # The variables are those of jq.
test_tail_loss_shows_only_in_retransmissions_discards_and_cnps_without_marks() {
	simulate run tail-loss -D 5
	rows_of run
	holds rows 'def sum(f): map(f) | add; sum(.local_retransmit) as $count | $count > 50
		and ([sum(.local_slow_restart_cnp, .local_cnp_handled) / 2, sum(.remote_port_rx_discards), sum(.remote_prio5_discards)] | all(near($count; 0.02)))
		and sum(.local_seq_nak, .local_ack_timeout, .remote_out_of_seq, .remote_ecn_marked, .remote_cnp_sent) == 0'
}

# shellcheck disable=SC2016 # The variables are those of jq.
test_late_completions_move_bytes_between_rows_and_never_ahead_of_the_link() {
	for noise_us in 100 10000; do
		simulate $noise_us healthy -D 5 --no-counters --set completion_noise_us=$noise_us
		same "$(column_sum $noise_us/series.csv bytes)" "$(jq .total_bytes $noise_us/run.json)"
		rows_of $noise_us
		holds rows '[foreach .[] as $row (0; . + $row.bytes; . * 8e-9 / $row.time_s)] | max < 392.056 and last > 388'
	done
	# Each row has the difference of two delays: 100 us x the root of 2, in 10 ms.
	rows_of 100
	holds rows 'map(.gbps / 392.056 - 1 | . * .) | add / length | sqrt | near(0.01414; 0.2)'
}

test_the_round_trip_is_offset_by_the_load_and_wanders_slowly() {
	local exact=rtt_noise_us=0,wild_rtt_share=0
	simulate half forgotten-limit -D 0.1 --set $exact,rtt_load_us=8
	rows_of half
	holds rows 'all(.rtt_us == 9)'
	simulate wander healthy -D 20 --no-counters --set $exact,rtt_wander_us=2,rtt_wander_s=0.1
	rows_of wander
	holds rows 'def rms: map(. * .) | add / length | sqrt; map(.rtt_us - 5)
		| min >= 0 and (rms | near(2; 0.15)) and ([.[1:], .[:-1]] | transpose | map(.[0] - .[1]) | rms | near(0.8; 0.15))'
}

run_tests
