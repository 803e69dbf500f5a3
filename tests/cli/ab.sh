#!/usr/bin/env bash
# ab on the simulator, and on the stand-in NIC, which has no DCB. tests/testbed sets real limits.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

without_pictures() {
	PATH=/nowhere rocescope "$@"
}

test_the_reference_limit_ends_the_dips_and_the_cnps() {
	status 0 rocescope ab --sim clock-mismatch --limit 399 --out ab --json
	holds out '.simulated and [.arms[].limit_gbps] == [0, 399] and .arms[0].dip_count >= 24 and .arms[1].dip_count == 0
		and (.arms[1].mean_gbps | near(391.075; 0.0001)) and .arms[1].mean_gbps > .arms[0].mean_gbps'
	holds ab/run.json '(.settings.round_s | near(5 * 1.863; 0.002)) and .status == "complete"
		and ([.rounds[].arm] | add == 6 and length == 12 and . != [range(12) | . % 2])'
	for round in $(jq -r '.rounds[] | "\(.arm):\(.folder)"' ab/run.json); do
		same "$(column_sum "ab/${round#*:}/series.csv" local_cnp_handled)" $((${round%:*} ? 0 : 5))
	done
	has ab/comparison.png PNG
	rocescope analyze ab --json | cmp - out
	refused 1 'already holds a run' rocescope ab --sim clock-mismatch --limit 399 --out ab
}

test_a_list_that_misses_the_flows_class_is_warned_of_and_cures_nothing() {
	status 0 without_pictures ab --sim clock-mismatch --tos 106 --limit 0,0,0,0,0,399,0,0 -D 2 --out ab --json
	has err 'warning: .* no limit on traffic class 3'
	holds out '.arms[1] | .limit_gbps == 0 and .dip_count == 6'
}

test_the_search_finds_a_bottleneck_to_one_step() {
	for case in clock-mismatch:egress_gbps=0:399 healthy:egress_gbps=396.5:396 healthy:egress_gbps=180.5:180 healthy:egress_gbps=0:null; do
		IFS=: read -r scenario change found <<<"$case"
		rm -rf ab
		status 0 without_pictures ab --sim "$scenario" --set "$change" --search -D 1.5 --out ab --json
		holds ab/run.json ".search.found_gbps == $found and [.arms[1:][].limit_gbps] == ([$found] - [null])"
	done
	has ab/report.txt 'No limit is needed'
	holds ab/run.json '.search.steps == []'
}

test_rounds_that_end_before_the_first_dip_decide_nothing() {
	status 0 without_pictures ab --sim clock-mismatch --limit 399 -D 1 --out short
	has out '^Too short to tell'
	lacks out '^Keep'
	# The queue takes 14 s to fill, which is longer than the first look.
	status 0 without_pictures ab --sim clock-mismatch --set sender_ppm=0.25 --limit 399 --interval 100ms --out slow --json
	holds out '.winner == 1 or .arms[1].ends_dips'
	holds slow/run.json '.settings.round_s > 60'
}

test_rounds_that_our_own_stalls_spoil_decide_nothing() {
	local busy=(ab --sim healthy --set 'stall_every_s=0.2,stall_length_s=0.03' -D 1)
	status 0 without_pictures "${busy[@]}" --limit 300 --out ab
	has out '^Too few rounds for a test.* 12 of the 12'
	holds ab/run.json '.rounds[] | .counted == false and (.why | test("rocescope.s own stalls"))'
	refused 1 'rocescope itself stalls' without_pictures "${busy[@]}" --search --out search
	lacks out 'No limit is needed'
	# Only the round that would confirm a limit is long enough to meet a stall.
	refused 1 'rocescope itself stalls' without_pictures ab --sim healthy --search -D 1.5 \
		--set egress_gbps=399.5,stall_every_s=2.5,stall_length_s=0.2 --out confirm
	holds confirm/run.json '.search | .found_gbps == null
		and [.steps[] | select(.why | tostring | test("stalls")).limit_gbps] == [399, 399, 399]'
}

test_a_limits_cost_is_given_as_one_percentage() {
	status 0 without_pictures ab --sim incast --limit 399 --limit 300 --out ab --json
	holds out '.arms[2] | .costs_more_than_dips and (.conclusion | gsub("\\(.*\\)"; "") | [scan("%")] == ["%"])'
}

test_a_dry_run_says_what_would_change_and_leaves_nothing() {
	status 0 rocescope ab --sim forgotten-limit --limit 399 --dry-run --json
	has err 'class 5 from 200 Gb/s to 399 Gb/s'
	holds out '.dry_run and (.arms[1] | .maxrate_gbps[5] == 399 and .applied_gbps == null)'
	same "$(echo *)" 'err out'
}

test_more_arms_get_more_rounds() {
	status 0 rocescope ab --sim healthy --limit 399 --dry-run --json
	holds out '.settings.rounds == 6'
	status 0 rocescope ab --sim healthy --limit 399 --limit 395 --dry-run --json
	holds out '.settings.rounds == 10'
}

test_wrong_arms_are_refused_before_anything_happens() {
	refused 2 'each of the 8 traffic classes, and this has 3' rocescope ab --sim healthy --limit 0,0,399
	refused 2 'not "fast"' rocescope ab --sim healthy --limit fast
	refused 2 'not "-1"' rocescope ab --sim healthy --limit -1
	refused 2 '399G is given twice' rocescope ab --sim healthy --limit 399 --limit 399G
	refused 2 'too coarse' rocescope ab --sim healthy --search --step 500
	refused 2 'either --search, or arms' rocescope ab --sim healthy
	refused 2 'from 6 to' rocescope ab --sim healthy --limit 1 --rounds 5
	refused 2 'nic, pacer or auto' rocescope ab --sim healthy --limit 1 --limiter switch
	same "$(echo *)" 'err out'
}

test_without_dcb_the_pacer_stands_in_and_is_labelled() {
	start_server
	local ab=("${standin[@]}" ab 127.0.0.1 -p "$port" --limit 2 -D 0.1 --settle 0.02 --interval 10ms)
	refused 1 'the NIC cannot apply arm 2' "${ab[@]}" --limiter nic --out strict
	[ ! -e strict ]
	status 0 "${ab[@]}" --out ab
	has err 'the NIC cannot apply arm 2: '
	lacks out 'mlnx_qos -i'
	holds ab/run.json '.arms[1] | .name == "2 paced" and .limiter == "pacer" and .why != null'
	jq -s . ab/round-*/run.json >rounds
	# 2 Gb/s on the wire is 1.96 of payload.
	holds rounds '([.[].settings.flow_label] | unique | length == 1 and .[0] > 0)
		and all(.options | has("depth") | not)
		and ([.[].settings.rate_gbps | values | near(1.9603; 0.0001)] == [true, true, true, true, true, true])'
	stop_server
}

test_even_ctrl_z_ends_it_with_the_rounds_so_far() {
	start_server --no-counters
	"${standin[@]}" ab 127.0.0.1 -p "$port" --limit 2 -D 0.1 --settle 0 --rounds 200 --out ab >out 2>err &
	run=$!
	eventually test -e ab/round-04
	kill -TSTP $run
	ends_with 0
	holds ab/run.json '.status == "interrupted" and (.rounds | map(.why == "interrupted") | index(true) == length - 1 and length >= 4)'
	has ab/report.txt paced
	stop_server
}

run_tests
