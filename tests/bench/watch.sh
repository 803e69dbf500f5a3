#!/usr/bin/env bash
# What watch costs at its defaults, on busy mlx5 ports in a --sysfs tree: its processor time as a
# share of the time that passed, and its memory late against early. A driver's own time is not in it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"

# Prints the time and the processor time of all threads, in nanoseconds, and the memory in KiB.
usage_of() { # pid
	awk -v now="${EPOCHREALTIME/./}000" '/^[0-9]/ { ns += $1 } /^RssAnon/ { kib = $2 }
		END { printf "%s %.0f %d\n", now, ns, kib }' /proc/"$1"/task/*/schedstat /proc/"$1"/status
}

measure() { # ports percent
	local devices=() watching
	for ((i = 0; i < $1; i++)); do
		add_port "mlx5_$i"
		devices+=("mlx5_$i")
	done
	keep_busy 0.04 "${devices[@]}" &
	PATH=/nowhere "$program" watch --sysfs sys --out run --prometheus m.prom >out 2>err &
	watching=$!
	sleep 10
	usage_of $watching >usage
	sleep "${WATCH_SECONDS:-25}"
	usage_of $watching >>usage
	kill $watching
	wait $watching
	jq -s '{percent: (100 * (.[4] - .[1]) / (.[3] - .[0])), early_kib: .[2], late_kib: .[5]}' usage >cost
	note "$1 ports: $(jq -c . cost)"
	holds cost ".percent < $2 and .late_kib < 1.1 * .early_kib"
}

test_one_port_takes_under_2_percent_of_a_core_in_constant_memory() {
	measure 1 2
}

test_so_do_two_at_the_same_pace() {
	measure 2 2
}

test_eight_take_under_6_percent() {
	measure 8 6
}

run_tests
