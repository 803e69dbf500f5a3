#!/usr/bin/env bash
# What the hot loop can do on the provider rig and the stand-in, with the probe on and both ends
# reading an mlx5 port's counters. PAIRS and TRIAL_SECONDS set the length. Use an otherwise idle machine.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/pairs.sh
. "$root/tests/pairs.sh"
# shellcheck source=tests/rig.sh
. "$root/tests/rig.sh"

seconds=${TRIAL_SECONDS:-1}
best=${BEST:--l 256 -t 4096}
client_settings=()
unset NULLNIC_GBPS RIG_THREAD

start_sampled_server() { # [device]
	add_port "${1:-null0}"
	start_server --sysfs sys
}

# Leaves the folder "run".
sampled_run() { # options...
	rm -rf run
	status 0 env "${client_settings[@]}" "${client[@]}" --sysfs sys -D "$seconds" --out run "$@"
	has run/series.csv 'rtt_us.*local_cnp_handled.*remote_cnp_handled'
	[ ! -e busy ] || cat busy >>our_busy
}

# Leaves the file "theirs". It listens on TCP port 18515, as by default.
perftest_run() { # options...
	local command=("${standin[@]::${#standin[@]}-1}" "$(command -v ib_write_bw)" -F -D "$seconds" -f 0 "$@")
	local listener
	"${command[@]}" >listener.log 2>&1 &
	listener=$!
	eventually listens $listener
	env "${client_settings[@]}" "${command[@]}" 127.0.0.1 >theirs 2>&1 || fail "$(cat theirs)"
	wait $listener
	[ ! -e busy ] || cat busy >>their_busy
}

listens() { # pid
	[[ $(ss -Hltnp) == *"pid=$1,"* ]]
}

# race OUR_OPTIONS THEIR_OPTIONS. They take turns at going first. Leaves the file "rates".
race() {
	local pair ours theirs
	read -ra ours <<<"$1"
	read -ra theirs <<<"$2"
	rm -f rates
	for pair in $(seq "${PAIRS:-7}"); do
		((pair % 2)) || sampled_run "${ours[@]}"
		perftest_run "${theirs[@]}"
		((pair % 2 == 0)) || sampled_run "${ours[@]}"
		our_rate run >>rates
		perftest_rate theirs >>rates
	done
}

# The servers' NICs have nothing to do, and get no thread. One that limited the rate would always
# be working.
race_on_rig() { # our-options their-options least-ratio [setting]
	use_provider mlx5
	start_sampled_server mlx5_0
	client_settings=(RIG_QUICK=busy "${@:4}")
	# A pair's ratio varies by 40% with the cores that the host gives a virtual machine.
	PAIRS=${PAIRS:-15} race "$1" "$2"
	jq -n --slurpfile ours our_busy --slurpfile its their_busy '{ ours: ($ours | max), its: ($its | max) }' >shares
	note "the largest share of the time that the rig's NIC worked: $(jq -c . shares)"
	holds shares 'all(. < 0.5)'
	judge_pairs rates "$3"
}

# As a thread, the NIC takes from the program each cache line that it reads, at every doorbell.
test_on_mlx5_with_a_nic_thread_our_defaults_are_4_times_as_fast_as_perftests() {
	race_on_rig '-s 64' '-s 64' 4 RIG_THREAD=1
}

test_on_mlx5_with_a_nic_thread_our_best_is_no_slower_than_perftests() {
	race_on_rig "-s 64 $best" "-s 64 ${ITS_BEST:--l 128 -t 1024}" 1 RIG_THREAD=1
}

# Without the thread a doorbell costs nothing, which favours one for every message.
test_on_mlx5_without_it_our_defaults_are_2_5_times_as_fast() {
	race_on_rig '-s 64' '-s 64' 2.5
}

test_on_mlx5_without_it_our_best_is_no_slower() {
	race_on_rig "-s 64 $best" "-s 64 ${ITS_BEST:--l 128 -t 1024}" 1
}

test_at_64_bytes_our_defaults_are_3_times_as_fast_as_perftests() {
	start_sampled_server
	race '-s 64' '-s 64'
	judge_pairs rates 3
}

test_at_64_bytes_our_best_is_nine_tenths_of_its_chains_of_32() {
	start_sampled_server
	race "-s 64 $best" '-s 64 -l 32'
	judge_pairs rates 0.9
}

# Where both fill the link, their clocks and roundings alone differ: hence 0.995.
test_at_800_gbps_no_depth_is_slower_than_perftest() {
	local depth slower=
	export NULLNIC_GBPS=800
	start_sampled_server
	for depth in ${DEPTHS:-1 2 4 16 128 1024 8192}; do
		race "-s 4096 -t $depth" "-s 4096 -t $depth"
		note "-t $depth:"
		(judge_pairs rates 0.995) || slower+=" $depth"
	done
	[ -z "$slower" ] || fail "slower at -t$slower"
}

# A row is stalled if a gap between polls in it outlasted the posted messages. It is dropped if it
# is out of step, has no rate, or has only a mean over several rows.
describe_rows() { # depth
	jq -Rn --argjson depth "$1" '[inputs | split(",")] | .[1:] | to_entries | map(.key as $row | .value | {
		share: ((.[1] | tonumber? / 800) // 0),
		stalled: (((.[4] | tonumber?) // 0) > $depth * 4096 * 8 / 800e3),
		dropped: (((.[0] | tonumber) * 1e4 | round) != $row + 1 or .[1] == "" or (.[3] | test("smoothed")))
	}) | {
		depth: $depth,
		rows: length,
		median: (map(.share) | sort | .[length / 2 | floor]),
		mean: (map(.share) | add / length),
		stalled: (map(select(.stalled)) | length),
		halved_unstalled: (map(select(.share < 0.5 and (.stalled | not))) | length),
		dropped: (map(select(.dropped)) | length)
	}' run/series.csv
}

test_at_800_gbps_rows_of_100_us_are_whole_and_show_the_rate() {
	local depth theirs
	export NULLNIC_GBPS=800
	start_sampled_server
	for depth in ${DEPTHS:-1 4 16 128 1024 8192}; do
		sampled_run -s 4096 -t "$depth" --interval 100us
		holds run/run.json ".total_bytes == $(column_sum run/series.csv bytes)"
		perftest_run -s 4096 -t "$depth"
		theirs=$(perftest_rate theirs)
		describe_rows "$depth" | jq ".perftest_mean = $theirs * 4096 * 8 / 800e3" | tee -a all >latest
		note "$(jq -c 'map_values(. * 1e4 | round / 1e4)' latest)"
	done
	jq -s . all >figures
	holds figures "all(.rows == $seconds * 1e4 and .dropped == 0)"
	# A message lasts 41 ns, so a few of them end before any poller has posted the next.
	holds figures 'map(select(.depth >= 128)) | any and all(.median >= 0.995 and .halved_unstalled == 0)'
}

run_tests
