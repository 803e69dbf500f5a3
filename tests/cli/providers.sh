#!/usr/bin/env bash
# Runs on the real libibverbs and its providers, over the rig in tests/testbed/providers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/rig.sh
. "$root/tests/rig.sh"

inline_writes_move_their_count() {
	flow -I 96 -s 96 -n 301
	same "$(carried local.log write 96)" 301
}

# More messages than the 16 bits of a doorbell count, at the default depth.
rings_wrap() {
	flow --op send -s 64 -n 70000
	same "$(carried local.log send 64) $(column_sum run/series.csv bytes)" "70000 $((70000 * 64))"
	flow -I 96 -s 96 -n 5000
	same "$(carried local.log write 96)" 5000
}

# Of 2 B, which is inline, and of more than either provider inlines.
pings_are_answered() { # provider transport:op...
	local kind bytes
	export RIG_PINGS=1
	# On one CPU the loops yield, and so do not wait for each other's time slices.
	taskset -cp "$(taskset -cp $$ | sed 's/.*[ ,-]//')" $BASHPID
	serve "$1"
	for kind in "${@:2}"; do
		for bytes in 2 1000; do
			: >remote.log
			status 0 "${standin[@]}" latency 127.0.0.1 -p "$port" --no-counters --json \
				-c "${kind%:*}" --op "${kind#*:}" -s $bytes -n 20 --out "$kind$bytes"
			holds out ".rows[0] | all(.local, .remote; .pings == 20 and .lost == 0) and
				.remote.pings + .remote.warm_up.pings <= $(carried remote.log "$(sed 's/.*://; s/send/send_imm/' <<<"$kind")" $bytes)"
		done
	done
	stop_server
}

# The queue holds more than the run sends, so that a busy machine cannot make the link idle.
rates_are_measured() { # provider
	serve "$1"
	RIG_GBPS=0.1 flow -D 0.5 -s 4K -t 4096
	has_rate run 0.1
	[ "$(column_sum run/series.csv rtt_us)" -gt 0 ]
	flow --rate 0.1 -s 4K -n 600
	same "$(carried local.log write 4096) $(column_sum run/series.csv bytes)" "600 $((600 * 4096))"
	holds out '.mean_gbps < 0.11'
	stop_server
}

aborts() { # regex operation mistake
	status 134 "${rig[@]}" "$root/build/tests/misuse" "${@:2}"
	has err "^rig: .*$1"
}

completes() { # operation mistake successes
	status 0 "${rig[@]}" "$root/build/tests/misuse" "$1" "$2"
	same "$(grep -c success out)" "$3"
}

mistakes_abort() { # provider
	local side operation
	use_provider "$1"
	# So fast that each request is carried out as it is posted.
	export RIG_GBPS=inf
	completes write none 8
	completes read none 8
	completes send none 16
	completes ud none 16
	for side in local remote; do
		for operation in write read; do
			aborts "$side buffer has a bad key" $operation $side-key
			aborts "$side buffer has a bad key" $operation $side-pd
			aborts "$side buffer is out of bounds" $operation $side-start
			aborts "$side buffer is out of bounds" $operation $side-end
		done
		aborts "$side buffer is not registered for this access" read $side-access
	done
	aborts 'remote buffer is not registered for this access' write remote-access
	aborts 'local buffer has a bad key' send remote-key
	aborts 'local buffer is not registered for this access' send remote-access
	aborts 'receive of 63 B is too short for 64 B' send short-receive
	aborts 'receive of 103 B is too short for 104 B' ud short-receive
	aborts 'wrong Q_Key' ud qkey
	aborts 'overruns its CQ of 7 entries' write small-send-cq
	aborts 'overruns its CQ of 7 entries' send small-receive-cq
	aborts 'cannot go from INIT to RTS' write no-rtr
	aborts 'lacks the attributes 0x20$' write missing-attribute
	aborts 'may not set the attributes 0x10000$' write extra-attribute
}

test_a_perftest_line_keeps_as_many_reads_outstanding_as_the_nics_allow() {
	serve bnxt_re
	status 0 "${standin[@]}" ib_read_bw 127.0.0.1 -p "$port" -n 9 --no-counters --out run
	holds run/run.json '.settings.reads == 126'
	lacks err 'lowered'
	holds run/report.json '.next.command | test(" -o 126 ")'
	stop_server
}

test_mlx5_moves_the_count_of_each_operation_on_each_transport() {
	serve mlx5
	rc_and_ud_move_their_counts
	moves_its_count_both_ways UC write write_imm
	moves_its_count_both_ways UC send send_imm
	inline_writes_move_their_count
	rings_wrap
	stop_server
}

test_mlx5_answers_pings() {
	pings_are_answered mlx5 RC:send UC:send UD:send RC:write UC:write RC:read
}

test_mlx5_runs_at_the_links_rate_or_at_a_paced_one() {
	rates_are_measured mlx5
}

test_mlx5_mistakes_abort() {
	mistakes_abort mlx5
	aborts 'QP that forbids this access' write qp-access
	aborts 'overruns its CQ of 7 entries' write small-receive-cq
	completes write none 8
	same "$(grep -ci flush out)" 8
}

test_bnxt_re_moves_the_count_of_each_operation_and_has_no_uc() {
	serve bnxt_re
	rc_and_ud_move_their_counts
	inline_writes_move_their_count
	rings_wrap
	refused 1 'cannot create UC QP' "${client[@]}" --no-counters -c UC
	has err 'use -c RC'
	stop_server
}

test_bnxt_re_answers_pings() {
	pings_are_answered bnxt_re RC:send UD:send RC:write RC:read
}

test_bnxt_re_runs_at_the_links_rate_or_at_a_paced_one() {
	rates_are_measured bnxt_re
}

test_bnxt_re_mistakes_abort() {
	mistakes_abort bnxt_re
	completes write qp-access 8
}

run_tests
