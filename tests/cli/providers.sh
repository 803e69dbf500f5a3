#!/usr/bin/env bash
# Runs on the real libibverbs and its providers, over the rig in tests/testbed/providers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/rig.sh
. "$root/tests/rig.sh"

serve() { # provider
	use_provider "$1"
	RIG_LOG=$PWD/remote.log start_server --no-counters
}

flow() { # options...
	rm -rf run
	: >local.log
	: >remote.log
	RIG_LOG=local.log status 0 "${client[@]}" --no-counters --json --out run "$@"
}

# How many such requests the rig carried out on each QP.
carried() { # log operation bytes
	grep " $2 $3\$" "$1" | sort | uniq -c | awk '{ print $1 }' | xargs
}

# With a receive for every message, so that a busy machine loses none.
moves_its_count_both_ways() { # transport op operation-on-the-wire
	local bytes=$((301 * 3 * 1000))
	flow -c "$1" --op "$2" -b -n 301 -q 3 --threads 2 -s 1000 -t 16 -r 512
	same "$(carried local.log "$3" 1000), $(carried remote.log "$3" 1000)" '301 301 301, 301 301 301'
	same "$(column_sum run/series.csv bytes) $(column_sum run/series.csv bytes_reverse)" "$bytes $bytes"
	[ "$1" = RC ] || holds out '.messages | .received == 903 and .lost + .reordered + .duplicated == 0'
}

rc_and_ud_move_their_counts() {
	moves_its_count_both_ways RC write write
	moves_its_count_both_ways RC read read
	moves_its_count_both_ways RC send send
	moves_its_count_both_ways UD send send_imm
}

# More messages than the 16 bits of a doorbell count, at the default depth.
rings_wrap() {
	flow --op send -s 64 -n 70000
	same "$(carried local.log send 64) $(column_sum run/series.csv bytes)" "70000 $((70000 * 64))"
}

# Of 2 B, which is inline, and of more than either provider inlines.
pings_are_answered() { # provider transport...
	local transport bytes
	# On one CPU the loops yield, and so do not wait for each other's time slices.
	taskset -cp "$(taskset -cp $$ | sed 's/.*[ ,-]//')" $BASHPID
	serve "$1"
	for transport in "${@:2}"; do
		for bytes in 2 1000; do
			: >remote.log
			status 0 "${standin[@]}" latency 127.0.0.1 -p "$port" --no-counters --json \
				-c "$transport" -s $bytes -n 20 --out "$transport$bytes"
			holds out ".rows[0] | all(.local, .remote; .pings == 20 and .lost == 0 and
				.pings + .warm_up.pings <= $(carried remote.log send_imm $bytes))"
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

test_mlx5_moves_the_count_of_each_operation_on_each_transport() {
	serve mlx5
	rc_and_ud_move_their_counts
	moves_its_count_both_ways UC write write_imm
	moves_its_count_both_ways UC send send_imm
	rings_wrap
	stop_server
}

test_mlx5_answers_pings() {
	pings_are_answered mlx5 RC UC UD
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
	rings_wrap
	refused 1 'cannot create UC QP' "${client[@]}" --no-counters -c UC
	has err 'use -c RC'
	stop_server
}

test_bnxt_re_answers_pings() {
	pings_are_answered bnxt_re RC UD
}

test_bnxt_re_runs_at_the_links_rate_or_at_a_paced_one() {
	rates_are_measured bnxt_re
}

test_bnxt_re_mistakes_abort() {
	mistakes_abort bnxt_re
	completes write qp-access 8
}

run_tests
