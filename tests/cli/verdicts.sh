#!/usr/bin/env bash
# Verdicts on runs of the stand-in NIC. A busy machine may add stalls, so none is counted exactly.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

test_a_run_that_fails_is_never_healthy_and_its_check_comes_next() {
	start_server
	for code in 12 10; do
		NULLNIC_FAIL=$code refused 1 "status $code" "${client[@]}" --out "run$code"
		jq -s . "run$code/report.json" "run$code/run.json" >both
		holds both '.[0].cause == "run-failed" and (.[1].failure_remedy | length) > 0'
		has "run$code/report.txt" "^Next: rocescope doctor 127.0.0.1 -p $port"
		has "run$code/report.txt" "^    $(jq -r '.failure_remedy | match("^[A-Za-z ]{9,40}").string' "run$code/run.json")"
		status 3 rocescope analyze "run$code" --fail-unless-healthy
	done
	stop_server
}

test_fifty_messages_are_inconclusive() {
	start_server
	status 0 "${client[@]}" -n 50 --interval 1s --out run --json
	holds out '.cause == "inconclusive" and .confidence == "none"'
	status 3 rocescope analyze run --fail-unless-healthy
	stop_server
}

test_a_stopped_receiver_of_sends_is_our_own_stall() {
	start_server
	start_run --op send -s 4K --interval 10ms
	eventually has_rows run 100
	pause 1 "$(pgrep -n -P "$server")"
	eventually has_rows run $(($(wc -l <run/series.csv) + 300))
	kill -INT $run
	ends_with 0
	holds run/report.json '.cause == "host-stall" and .causes["host-stall"].bytes_lost > 0.8 * 12.5e9'
	stop_server
}

count_cnps() { # tree
	local folder=$1/class/infiniband/null0/ports/1/hw_counters
	mkdir -p "$folder"
	while sleep 0.002; do
		echo $((${EPOCHREALTIME/./} / 500 % 2 ** 31)) >"$1/draft"
		mv "$1/draft" "$folder/rp_cnp_handled"
	done
}

# The sampler stops with the sender, so the reading after each stall is the larger one.
test_stalls_stay_ours_among_steady_cnps() {
	count_cnps near &
	eventually test -e near/class/infiniband/null0/ports/1/hw_counters/rp_cnp_handled
	NULLNIC_GBPS=392 start_server
	NULLNIC_GBPS=392 start_run --sysfs near --interval 10ms
	for _ in $(seq 30); do
		pause 0.025 $run
		sleep 0.15
	done
	kill -INT $run
	ends_with 0
	holds run/report.json '.cause == "host-stall" and all(.findings[]; .cause != "ecn-congestion" or .bytes_lost == 0)'
	[ "$(column_sum run/series.csv local_cnp_handled)" -gt 6000 ]
	stop_server
}

run_tests
