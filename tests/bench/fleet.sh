#!/usr/bin/env bash
# What a rank costs rank 0, in processor time and bytes. The ranks of the large fleets are played by
# ranks.c, with the rows of a simulated run that has both hosts' counters.
# shellcheck disable=SC2016 # Dollars in single quotes are for jq and make.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"

SPAN_S=10

cpu_ns() { # schedstat files...
	awk '{ ns += $1 } END { printf "%.0f\n", ns }' "$@"
}

# Leaves the cost of a whole fleet in RANKS.json.
gather() { # ranks
	local leader sent gathering_ns gathering_kib
	mkfifo "sent$1"
	# A login's usual limit, which rank 0 must raise by itself.
	(ulimit -Sn 1024 && as_task 0 "$1" "$program" fleet --pattern watch --sysfs sys -D 1 \
		--out "run$1" --json >out 2>err) &
	leader=$!
	(ulimit -Sn hard && as_task 1 "$1" "$root/build/tests/ranks" watch one) >"sent$1" &
	read -r sent <"sent$1"
	gathering_ns=$(cpu_ns /proc/$leader/schedstat)
	gathering_kib=$(awk '/^VmHWM/ { print $2 }' /proc/$leader/status)
	kill -USR1 $!
	wait $leader || fail "$(cat err)"
	holds out ".lost_ranks == [] and ([.flows[] | select(.rows == 100 * $SPAN_S)] | length) == $1 - 1"
	/usr/bin/time -o usage -f '%U %S %M' env PATH=/nowhere "$program" analyze "run$1" --out "report$1" >/dev/null 2>&1
	jq -s "{ranks: $1, gather_cpu_s: ($gathering_ns / 1e9), gather_kib: $gathering_kib,
		network_bytes: $sent, disk_bytes: $(du -sb "run$1" | cut -f 1),
		report_cpu_s: (.[0] + .[1]), report_kib: .[2]}" usage >"$1.json"
	note "$(jq -c . "$1.json")"
}

test_rank_0s_cost_grows_no_faster_than_the_ranks() {
	mock_ranks_program
	add_port mlx5_0
	PATH=/nowhere "$program" run --sim clock-mismatch -D $SPAN_S --out one >/dev/null 2>&1
	gather 128
	gather 1024
	jq -s '.[0] as $few | .[1] | with_entries(.value = (.value - $few[.key]) / 896) | del(.ranks)' \
		128.json 1024.json >each
	note "each further rank, for $SPAN_S s: $(jq -c . each)"
	jq -s . 128.json 1024.json >both
	holds both '.[0] as $few | .[1] | all(to_entries[]; .value < 2 * 8 * $few[.key])'
}

# Prints the processor time of the threads that do not spin, and the memory that is their own.
usage_of() { # processes...
	local process thread
	for process; do
		for thread in /proc/"$process"/task/*; do
			[[ $(<"$thread/comm") == *load* ]] || cat "$thread/schedstat"
		done
	done | cpu_ns
	for process; do cat "/proc/$process/smaps_rollup"; done | awk '/^Private_Dirty/ { kib += $2 } END { print kib }'
}

incast() { # options...
	local r pids=() visits
	add_port null0
	for r in 0 1 2 3 4; do
		as_task $r 5 "${standin[@]:1}" fleet --pattern incast --rate 1 --sysfs sys --out run "$@" >>out 2>>err &
		pids+=($!)
	done
	eventually has_rows run/gathered/rank-4 1
	mapfile -t visits < <(pgrep -P "$(pgrep -P "$(pgrep -P "${pids[0]}")")")
	same ${#visits[@]} 4
	for _ in 1 2; do
		usage_of "${visits[@]}" && usage_of "${pids[@]:1}" && echo "$EPOCHREALTIME"
		sleep 2
	done >usage
	kill "${pids[0]}"
	wait "${pids[@]}"
	jq -s '(4e7 * (.[9] - .[4])) as $ns | {receiver_percent: ((.[5] - .[0]) / $ns), receiver_kib: (.[6] / 4),
		sender_percent: ((.[7] - .[2]) / $ns), sender_kib: (.[8] / 4)}' usage >cost
	note "each flow, beside its load's thread: $(jq -c . cost)"
	holds cost '.receiver_percent < 10 and .sender_percent < 10'
}

test_a_sender_costs_its_receiver_a_small_part_of_a_core() {
	incast
}

test_so_it_does_without_counters() {
	incast --no-counters
}

run_tests
