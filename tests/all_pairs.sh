# shellcheck shell=bash
# All-pairs runs on the stand-in NIC. Needs lib.sh, standin.sh, ports.sh and fleet.sh.
# Links of 1G and sleeping pollers let two cores carry 16 ranks. The send queue outlasts any stall,
# so a busy machine can only delay a flow's start: it lowers the mean, and leaves the baseline.
# shellcheck disable=SC2016 # Dollars in single quotes are for jq, or for a rank's own shell.

export NULLNIC_GBPS=0.975 NULLNIC_DEVICES=2 NULLNIC_SLEEP=1

# Sets $rank to a rank's command. It is node(RANK / 2), takes settings from the file plant.RANK and
# a tree from sys.RANK, and leaves its process number in pid.RANK.
# shellcheck disable=SC2034 # The tests use it.
make_rack() {
	local device
	for device in null0 null1; do
		add_port $device
		echo '1 Gb/sec' >"$(port_folder $device)/rate"
	done
	export TMPDIR=$PWD/tmp
	mkdir tmp
	rank=(/bin/sh -c 'r=${RANK:-${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}} && echo $$ >pid.$r
		set -a
		NULLNIC_HOST=node$((r / 2)) OMPI_COMM_WORLD_LOCAL_RANK=$((r % 2)) PATH=/nowhere tree=sys
		[ ! -e plant.$r ] || . ./plant.$r
		[ ! -e sys.$r ] || tree=sys.$r
		export "$0" && exec "$@" --sysfs $tree'
		"${standin[@]:1}" fleet --pattern all-pairs -d all -t 2048 --interval 50ms --out run --json)
}

# These two set $launch for 8 hosts by 2 rails.
under_srun() {
	local why
	if ! why=$("${root:?}/tests/with-slurm" --check); then
		[ -z "${CI:-}" ] || fail "$why"
		skip "$why"
	fi
	launch=("$root/tests/with-slurm" 8 srun -N 8 --ntasks-per-node 2 --kill-on-bad-exit=0 --wait=0)
}

# shellcheck disable=SC2120 # Only the benchmark gives it options.
under_mpirun() {
	use_mpirun 16 "$@"
	launch=("${mpirun[@]}")
}

# Leaves the rows of pairs.csv in the file pairs, as a JSON list.
read_pairs() {
	python3 -c 'import csv, json, sys
def value(text):
	try: return float(text)
	except ValueError: return text or None
json.dump([{k: value(v) for k, v in row.items()} for row in csv.DictReader(sys.stdin)], sys.stdout)' \
		<run/pairs.csv >pairs
}

has_round() { # number
	grep -q "^$1," run/pairs.csv
}

# Slurm's ranks have process numbers of their own.
kill_rank() { # rank
	local apart=()
	[ ! -d slurm ] || apart=(nsenter --pid="/proc/$run/ns/pid_for_children")
	"${apart[@]}" sh -c 'kill -KILL $0' "$(<"pid.$1")"
}

# The stand-in gave SLOW flows, a jq condition on a row, half the rate, and the others all of it.
rates_are() { # slow
	read_pairs
	holds pairs "map(select(.state == \"done\")) | length > 0 and all(.[];
		(.expected_gbps | near(0.98; 0.01)) and if $1 then .mean_gbps < 0.55 else .baseline_gbps > 0.6 end)"
}

# Whether every other flow that started late was then retested at its full rate.
was_undisturbed() { # slow
	jq -e "map(select(.state == \"done\" and ($1 | not))) | group_by([.from_rank, .to_rank])
		| all(.[]; last.mean_gbps > 0.912)" pairs >/dev/null && return
	when_idle fail "sound flows were slow: $(cat run/pairs.csv)"
	note "the machine is too busy to show that nothing else is named"
	return 1
}

# A slow sender, a slow receiver, one bad path, and a rank that is killed in the second round.
show_four_faults() {
	local slow='(.from_rank == 5 or .to_rank == 8 or [.from_rank, .to_rank] == [2, 12])'
	make_rack
	echo NULLNIC_GBPS=0.5 >plant.5
	echo NULLNIC_RECEIVE_GBPS=0.5 >plant.8
	echo NULLNIC_PATH=0.5,node6 >plant.2
	"${launch[@]}" "${rank[@]}" -D 0.6 >out 2>err &
	run=$!
	eventually has_round 1
	kill_rank 15
	wait $run || true
	rates_are "$slow"
	holds run/run.json '.status != "running" and [.ranks[] | select(.lost) | [.rank, .host, .state]] == [[15, "node7", "died"]]'
	holds pairs 'map(select(.retest == 0 and .from_rank != 15 and .to_rank != 15))
		| all(.[]; .state == "done") and (map([.from_rank, .to_rank]) | sort)
		== [range(15) as $from | range(15) | select(. != $from and . % 2 == $from % 2) | [$from, .]]'
	holds pairs 'all(.[]; .state != "failed") and (map(select(.retest == 1))
		| any(.[]; .from_rank == 5) and any(.[]; .to_rank == 8) and any(.[]; .from_rank == 2 and .to_rank == 12)
		and (map(.round) | unique | length) == length)'
	same "$(cd run && printf '%s\n' rank-*)" "$(jq -r '.[].folder | values' pairs | sort)"
	rocescope analyze "run/$(jq -r 'map(select(.retest == 1 and .from_rank == 5))[0].folder' pairs)" --json >retest
	holds retest ".cause == $(jq 'map(select(.retest == 1 and .from_rank == 5))[0].cause' pairs) and .mean_gbps < 0.55"
	holds out '.ports[15].verdict != "pass" and .ports[5].verdict == "fail" and .ports[8].verdict == "fail"'
	was_undisturbed "$slow" || return 0
	holds out '([.faults[] | [.part, .ranks]] | sort) == [["path", [2, 12]], ["receiver", [8]], ["sender", [5]]]
		and [.ports[] | select(.verdict == "untested").rank] == [15]'
}

show_a_slow_rail() {
	local slow='(.from_rank % 2 == 1)'
	make_rack
	NULLNIC_GBPS=0.975,0.5 "${launch[@]}" "${rank[@]}" -D 0.6 --rounds 3 >out 2>err || true
	rates_are "$slow"
	holds pairs 'map(select(.retest == 0)) | group_by(.from_rank) | length == 16
		and all(.[]; map(.to_rank) | unique | length == 3)'
	holds out 'all(.ports[] | select(.rank % 2 == 1); .verdict == "fail")'
	was_undisturbed "$slow" || return 0
	holds out '[.faults[] | [.part, .ranks]] == [["rail", [range(1; 16; 2)]]]'
}

show_a_sound_rack() {
	local ended=0
	make_rack
	"${launch[@]}" "${rank[@]}" -D 0.6 --rounds 3 >out 2>err || ended=$?
	rates_are false
	same "$(find tmp -name 'rocescope-*')" ''
	was_undisturbed false || return 0
	same $ended 0
	holds out '.faults == [] and all(.ports[]; .verdict == "pass")'
}
