#!/usr/bin/env bash
# analyze, on the logs of nccl-tests and ucx_perftest, and on logs of several hosts or ranks.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

samples=$root/tests/fuzz/perftest

read_log() { # file options...
	status 0 rocescope analyze "$@" --json
}

test_nccl_tests_gives_its_bus_bandwidth_in_each_layout() {
	cp "$samples/nccl.txt" new
	sed 's/  root//; s/    -1//; s/#wrong/error/g; s/       0\b/  2e-07/g' new >old
	sed 's/^/[1,0]<stdout>:/' new >tagged
	for log in old tagged new; do
		read_log $log
		holds out '.tool == "nccl-tests" and [.rows[].gbps] == [0, 0, 140, 280, 70, 350]
			and .rows[0].time_us == 40 and (.rows[5].in_place_gbps | near(349.6; 1e-9))
			and [.flagged[].bytes] == [1e8] and .failures == [] and .unread_rows == 0'
	done
	status 3 rocescope analyze new --fail-below 351
	has out '^nccl-tests: all_reduce_perf, float sum$'
	lacks out 'ends early'
	head -n 13 new | head -c -45 >short
	read_log short
	holds out '(.rows | length) == 5 and .unread_rows == 1'
}

test_wrong_results_and_a_failed_collective_fail_the_gates() {
	sed 's/43.70       0/43.70     512/' "$samples/nccl.txt" >wrong
	status 3 rocescope analyze wrong --json --fail-below 1
	holds out '.failures[0].kind == "wrong-results" and .rows[5].wrong == 512'
	{ head -n 5 "$samples/nccl.txt" && echo "gpu1: Test NCCL failure common.cu:9 'remote error'"; } >failed
	read_log failed
	holds out '.failures[0].kind == "collective" and .rows == []'
}

test_a_collective_that_printed_only_its_header_is_listed_without_results() {
	sed '/^ *[0-9]/,$d; s/all_reduce/alltoall/' "$samples/nccl.txt" >hung
	cat hung "$samples/nccl.txt" hung >log
	read_log log
	holds out '[.tests[].shape] == ["empty", "sweep", "empty"] and [.tests[].ended_early] == [true, false, true]'
	status 0 rocescope analyze log
	has out '^nccl-tests: alltoall_perf$'
	has out '^No results: it hung'
}

test_a_collective_that_hung_while_connecting_fails_the_gate() {
	head -n 2 "$samples/nccl.txt" | sed 's/all_reduce/alltoall/' | cat - "$samples/nccl.txt" >log
	status 3 rocescope analyze log --json --fail-below 1
	holds out '[.tests[] | select(.ended_early).test] == ["alltoall_perf"]'
	# Two processes that start together.
	sed '1,5p' "$samples/nccl.txt" >log
	read_log log --fail-below 1
	{ head -n 5 "$samples/nccl.txt" && sed '9,$p' "$samples/nccl.txt"; } >log
	read_log log --fail-below 1
}

test_a_collective_that_stopped_before_its_last_size_fails_the_gate() {
	local whole
	head -n 12 "$samples/nccl.txt" >stopped
	sed 's/2(factor)/900000000(bytes)/' stopped >in-steps
	cat stopped "$samples/nccl.txt" >then-another
	for log in in-steps then-another stopped; do
		status 3 rocescope analyze $log --fail-below 1
		has out 'hung or was stopped after 100000000 B'
		has err 'a test in this log ended early'
	done
	{ head -n 13 "$samples/nccl.txt" && printf '  8  2  half  sum  -1'; } >in-a-row
	status 3 rocescope analyze in-a-row --fail-below 1
	echo "gpu1: Test NCCL failure common.cu:9 'remote error'" | cat stopped - >failed
	status 0 rocescope analyze failed
	has out 'the sweep failed after 100000000 B'
	sed '2a # Reducing maxBytes to 150000000 due to memory limitation' stopped >reduced
	sed 's/2(factor)/999999999(bytes)/' stopped >last-step
	sed 2d stopped >no-header
	sed 13d "$samples/nccl.txt" >with-its-end
	head -n 13 "$samples/nccl.txt" >without-its-end
	for whole in reduced last-step no-header with-its-end without-its-end; do
		read_log $whole --fail-below 1
		holds out '[.tests[].ended_early] == [false]'
	done
	{ sed 's/^/n1: /' "$samples/nccl.txt" && sed 's/^/n2: /' stopped; } >hosts
	read_log hosts
	holds out '.series[0] | .name == "n2" and (.reason | test("ended early"))'
}

test_one_collectives_ranks_are_one_log_and_a_test_on_each_host_is_several() {
	{ sed 's/^/0: /' "$samples/nccl.txt" && echo '1: gpu2: Test NCCL failure common.cu:9'; } >ranks
	read_log ranks
	holds out '(.rows | length) == 6 and .failures[0].kind == "collective"'
	for host in n1 n2; do sed "s/^/$host: /" "$samples/nccl.txt"; done >hosts
	printf 'n3: %s\n' '# nThread 1 nGpus 8' 'n3: Test CUDA failure common.cu:9' >>hosts
	read_log hosts
	holds out '[.series[].name] == ["n3", "n1", "n2"]'
}

test_ucx_perftest_gives_a_series_with_each_rows_own_length() {
	cp "$samples/ucx.txt" plain
	sed -E 's/([0-9]{2})([0-9]{3})( |$)/\1,\2\3/g' plain >thousands
	sed 's/^\[thread 0\]//; s/^Final://' plain >old
	{ echo iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr &&
		sed -En '6,$ { s/^(\[thread 0\]|Final:)? +//; s/ +/,/g; p }' plain; } >csv
	for log in plain thousands old csv; do
		read_log $log
		holds out '.tool == "ucx_perftest" and [.rows[].length_s] == [1, 1, 2, 1]
			and .rows[0].bytes == 1048576 and (.mean_gbps | near(134.218; 1e-4))'
	done
	head -n 5 plain | cat plain - >hung
	status 3 rocescope analyze hung --fail-below 1
	sed '7,9d' plain >short
	read_log short
	holds out '(.rows | length) == 1 and (.best_gbps | near(135.508; 1e-4))'
	sed '7s/thread 0/thread 1/; $s/.*/Final: 168000 30.000 32000.00 32000/' plain >threads
	read_log threads
	holds out '(.rows | length) == 1 and (.best_gbps | near(268.435; 1e-4))'
}

test_a_run_that_completed_nothing_is_flagged() {
	sed -n 's/^n2://; s/476837.*/0 0.000000 0.000000 0.000000/; 2p; 4p' "$samples/hosts.txt" >log
	read_log log
	holds out '[.flagged[].why] == ["starved"]'
}

test_each_launchers_prefix_splits_the_log() {
	local form
	for form in 'n\1:' '  \1:' '[1,\1]<stdout>:' '[job-login-7@1,\1]<stdout>: ' '[\1] ' '10.0.0.\1:' \
		'12:00:01 n\1:' 'n\1  |'; do
		sed -E "s/^n(.):/$form/" "$samples/hosts.txt" >log
		read_log log
		holds out '[.series[] | [.name[-1:], .best_gbps, .notable]] == [["2", 50, true],
			["1", 90, false], ["3", 90, false]] and .series[0].reason == "44% below its peers"
			and .series[0].rows[0].bytes == 65536 and (has("ports") | not)'
	done
	for host in n1 n2; do
		printf '%s\n' --------------- $host ---------------
		sed -n "s/^$host://p" "$samples/hosts.txt"
	done >blocks
	read_log blocks
	holds out '[.series[].name] == ["n2", "n1"]'
}

test_times_and_line_numbers_are_not_hosts() {
	sed 's/^n.://; 2,3d' "$samples/hosts.txt" >plain
	grep -n . plain >numbered
	awk '{ printf "[12:00:0%d] %s\n", NR, $0 }' plain >timed
	for log in numbered timed; do
		read_log $log
		holds out '(.rows | length) == 3'
	done
}

test_the_gates_name_the_worst_host_and_a_silent_host_fails() {
	mkdir tmp
	TMPDIR=$PWD/tmp status 3 rocescope analyze "$samples/hosts.txt" --fail-below 80
	has err 'n2: --fail-below: 50 Gb/s'
	same "$(ls tmp)" ''
	read_log "$samples/hosts.txt" --fail-below 40 --out kept
	rocescope analyze kept --json | cmp - out
	refused 2 'no series to draw' rocescope plot kept
	{ cat "$samples/hosts.txt" && echo 'n4: ssh: connect to host n4 port 22: No route to host'; } >log
	status 3 rocescope analyze log --fail-below 40
	has out '^ 1. n4: failed: it printed no results'
}

test_interleaved_series_are_ranked_windowed_and_drawn() {
	awk 'BEGIN { for (r = 0; r < 3; r++) print r ": #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]"
		for (t = 0; t < 60; t++) for (r = 0; r < 3; r++) { gbps = r == 1 && t >= 40 ? 45 : 90
			printf "%d: 65536 %d 0.00 %.2f %.6f\n", r, gbps * 1907.35, gbps, gbps / 524.288 } }' >log
	status 3 rocescope analyze log --fail-on-dips
	has err 'rank 1: --fail-on-dips'
	has out '^ 1. rank 1: 50% below its peers while busy, since 40 s$'
	read_log log --to 40 --fail-unless-healthy
	holds out 'all(.series[]; .below_peers == null and .to_s == 40)'
	status 0 rocescope plot log --out map.svg
	has map.svg 'rank 1: 50% below'
}

run_tests
