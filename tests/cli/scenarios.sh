#!/usr/bin/env bash
# The simulator's built-in scenarios, from the mechanism to the verdict.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# Every scenario in examples/, and the cause that it is given.
declare -A causes=(
	[bad-cable]=link-errors
	[out-of-buffers]=receiver-not-ready
	[queue-overflow]=packet-loss
	[slow-receiver]=pfc-backpressure
	[incast]=ecn-congestion
	[periodic-cross-traffic]=ecn-congestion
	[host-stalls]=host-stall
	[delay-steering]=unexplained
	[healthy]=healthy
	[clock-mismatch]=clock-mismatch
	[limit-on-wrong-class]=clock-mismatch
	[forgotten-limit]=rate-limit
	[narrow-pcie]=host-limit
	[small-window]=host-limit
)

# Into a folder of that name, and without the picture, which takes longer than the run.
simulate() { # folder scenario options...
	status 0 env PATH=/nowhere "$program" run --out "$1" --json --sim "${@:2}"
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

run_tests
