#!/usr/bin/env bash
# All-pairs on an idle machine: each planted fault under both launchers, and with ranks.c in place
# of all ranks but 0, the gap between rounds and rank 0's load.
# shellcheck disable=SC2016 # Dollars in single quotes are for jq and make.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"
# shellcheck source=tests/all_pairs.sh
. "$root/tests/all_pairs.sh"

for launcher in srun mpirun; do
	for rack in a_slow_rail a_sound_rack; do
		eval "test_under_${launcher}_$rack() { under_$launcher && show_$rack; }"
	done
done

test_under_srun_four_faults() {
	under_srun && show_four_faults
}

test_under_mpirun_four_faults() {
	under_mpirun --enable-recovery && show_four_faults
}

# Rank 0's own flows are real, so each round includes one flow's set-up and analysis.
measure_rounds() { # hosts rounds
	local size=$((8 * $1)) per_host=8 leader
	mock_ranks_program
	make_rack
	start_server --no-counters
	(as_task 0 $size /usr/bin/time -o usage -f '%U %S %M %e' "${rank[@]}" --rounds "$2" >out 2>err) &
	leader=$!
	(ulimit -Sn hard && as_task 1 $size "$root/build/tests/ranks" all-pairs "$port")
	wait $leader || [ $? = 3 ] || fail "$(cat err)"
	read_pairs
	holds pairs "map(select(.state == \"done\" and .retest == 0)) | length == $size * $2"
	jq -s --argjson bytes "$(wc -c <run/pairs.csv)" --argjson ports "$(wc -c <run/ports.json)" \
		'(.[4] | map(select(.retest == 0).start_s) | unique | [range(1; length) as $i | .[$i] - .[$i - 1] - 2]) as $gaps
		| {mean_gap_s: ($gaps | add / length), longest_gap_s: ($gaps | max), cpu_s: (.[0] + .[1]), wall_s: .[3],
		peak_kib: .[2], row_bytes: ($bytes / (.[4] | length)), ports_json_bytes: $ports}' <(tail -n 1 usage) pairs >cost
	note "$1 hosts by 8 rails, $2 rounds: $(jq -c . cost)"
}

test_64_hosts_have_under_half_a_second_between_rounds() {
	measure_rounds 64 10
	holds cost '.mean_gap_s <= 0.5'
}

test_1024_hosts_take_rank_0_under_one_core() {
	measure_rounds 1024 5
	holds cost '.cpu_s < 5 * 2'
}

run_tests
