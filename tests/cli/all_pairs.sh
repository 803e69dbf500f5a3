#!/usr/bin/env bash
# fleet --pattern all-pairs, run on the stand-in NIC. tests/bench/all_pairs.sh has each rack under
# the other launcher too.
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

test_under_srun_each_fault_is_found_and_a_killed_rank_costs_only_its_pairs() {
	under_srun
	show_four_faults
}

# Sixteen ranks fork slowly under sanitizers, and the test above has been through the same code.
use_plain_program() {
	standin[-1]=$root/build/rocescope
}

test_under_mpirun_three_rounds_find_a_slow_rail() {
	use_plain_program
	under_mpirun
	show_a_slow_rail
}

test_under_mpirun_a_sound_rack_passes() {
	use_plain_program
	under_mpirun
	show_a_sound_rack
}

# As torchrun would start them from a task of srun. Sets $run to rank 0.
start_ranks() { # count options...
	local r
	choose_leader_port
	for ((r = $1 - 1; r >= 0; r--)); do
		RANK=$r WORLD_SIZE=$1 LOCAL_RANK=$((r % 2)) MASTER_ADDR=127.0.0.1 TORCHELASTIC_RUN_ID=job \
			SLURM_PROCID=0 "${rank[@]}" --leader-port "$leader_port" "${@:2}" >>out 2>>err &
	done
	run=$!
}

test_a_hung_rank_costs_only_its_pairs_and_no_partner_is_blamed() {
	make_rack
	start_ranks 8 -D 0.3 --silence 3
	eventually has_round 1
	kill -STOP "$(<pid.3)"
	wait $run || true
	read_pairs
	holds run/run.json '.launcher == "torchrun" and [.ranks[] | select(.lost) | [.rank, .state]] == [[3, "hung"]]'
	holds pairs 'map(select(.retest == 0)) | (map(select(.state != "done")) | length == 2
		and all(.[]; .state == "lost" and (.from_rank == 3 or .to_rank == 3)))
		and (map(select(.from_rank != 3 and .to_rank != 3)) | length == 12 + 6)'
}

# node1 has lost null0, so both its ranks find null1. node2 has a third port, and no rank for it.
test_a_missing_port_moves_no_other_to_its_rail_and_each_port_is_described() {
	make_rack
	echo 'NULLNIC_DEVICES=2 NULLNIC_DOWN=plant.2 NULLNIC_DOWN_DEVICE=null0' | tee plant.2 >plant.3
	echo NULLNIC_DEVICES=3 | tee plant.4 >plant.5
	mkdir host && cp -r sys host && ln -s host/sys sys.5
	echo 28.39.1002 >sys.5/class/infiniband/null1/fw_ver
	(cd host && for ((n = 1; ; n++)); do put null1 counters/symbol_error $n && sleep 0.05; done) &
	start_ranks 6 -D 0.5 --cross-rail --expect-link 1
	wait $run || true
	read_pairs
	holds run/ports.json '[.ports[] | [.host, .rail, .device]] == [["node0", 0, "null0"], ["node0", 1, "null1"],
		["node1", 1, "null1"], ["node1", 0, null], ["node2", 0, "null0"], ["node2", 1, "null1"]]
		and .unused_ports == [{host: "node2", device: "null2", port: 1}]
		and (.ports[5] | .inventory.firmware == "28.39.1002" and .inventory.link_gbps == 1 and .findings == [])
		and [.ports[] | select((.counters.symbol_errors // 0) > 0) | .rank] == [5]'
	holds run/run.json '(.ranks[3].lost.text | test("fewer active ports")) and .settings.expect_link_gbps == 1'
	holds pairs 'map(select(.retest == 0) | [.from_rank, .to_rank] | select(.[0] < .[1])) | sort
		== [[0, 2], [0, 4], [0, 5], [1, 2], [1, 4], [1, 5], [2, 4], [2, 5]]'
	holds pairs 'map(select((.link_errors // 0) > 0) | .from_rank) | unique == [5]'
	holds out '.ports[3].verdict == "untested" and .ports[5].verdict == "fail"'
}

test_options_of_other_patterns_are_refused() {
	refused 2 'rounds is not for fleet --pattern ring' rocescope fleet --pattern ring --rounds 3
	refused 2 'bidirectional is not for' rocescope fleet --pattern all-pairs -b
	refused 2 'not read' rocescope fleet --pattern all-pairs --op READ
	refused 2 'WORLD_SIZE is ""' env RANK=0 "$program" fleet --pattern all-pairs
	refused 2 'which host has rank 0' env RANK=1 WORLD_SIZE=2 "$program" fleet --pattern all-pairs
}

run_tests
