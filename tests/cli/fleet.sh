#!/usr/bin/env bash
# fleet on the stand-in NIC and on --sysfs trees. The loads share few cores, so the tests lean on
# counts and structure. Slurm is only its variables here.
# shellcheck disable=SC2016 # Dollars in single quotes are for jq, or for a rank's own shell.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"

# Without gnuplot, and leaving each rank's process number in the file pid.RANK.
rank=(sh -c 'echo $$ >pid.$OMPI_COMM_WORLD_RANK && exec "$@"' rank
	env PATH=/nowhere "${standin[@]:1}" fleet)

task() {
	(as_task "$@")
}

eight_ranks() { # pattern flows ends
	use_mpirun 8
	status 0 "${mpirun[@]}" "${rank[@]}" --pattern "$1" -D 0.3 --interval 10ms --out run --json
	same "$(jq -s length out)" 1
	holds out "[.flows[] | [.from.rank, .to.rank]] == $3"
	holds out '.status == "complete" and .rank_count == 8 and .host_count == 1 and .lost_ranks == []
		and ([.flows[].share] | add | near(1; 1e-9)) and .clock_error_s > 0
		and all(.flows[]; .rows == 30 and .mean_gbps > 0)'
	holds out '[.flows[].share_gbps] as $rates | .fairness
		| near(($rates | add | . * .) / ($rates | length) / ($rates | map(. * .) | add); 1e-6)'
	same "$(find run -name series.csv | wc -l)" "$2"
	same "$(wc -l <run/flows.csv)" $(($2 + 1))
	rocescope analyze run --json | cmp - out
}

test_an_incast_of_eight_goes_into_rank_0() {
	eight_ranks incast 7 '[range(1; 8) | [., 0]]'
}

test_eight_make_four_pairs() {
	eight_ranks pairs 4 '[range(0; 8; 2) | [., . + 1]]'
}

test_a_ring_of_eight_closes() {
	eight_ranks ring 8 '[range(8) | [., (. + 1) % 8]]'
	rocescope analyze run/rank-5 --json >rank.json
	holds rank.json ".mean_gbps == $(jq '.flows[5].mean_gbps' out)"
}

# Each two ranks see one tree, as those of one host would.
test_eight_watch_each_host_once_and_name_the_worst_rail() {
	local host
	for host in 0 1 2 3; do
		mkdir "host$host" && (cd "host$host" && add_port mlx5_0 && add_port mlx5_1)
	done
	use_mpirun 8
	"${mpirun[@]}" sh -c 'exec "$@" --sysfs host$((OMPI_COMM_WORLD_RANK / 2))/sys' rank \
		"${rank[@]}" --pattern watch --out run --json >out 2>err &
	run=$!
	eventually test -s run/rank-4-mlx5_1-1/readings.csv
	(cd host2 && put mlx5_1 hw_counters/packet_seq_err 17)
	eventually grep -q packet_seq_err,17 run/rank-4-mlx5_1-1/readings.csv
	kill -TERM "$(cat pid.0)"
	ends_with 0
	holds out '[.flows[].rank] == [0, 0, 2, 2, 4, 4, 6, 6] and .lost_ranks == []'
	holds run/rank-4-mlx5_1-1/run.json '.kind == "watch" and .status == "interrupted"'
	rocescope analyze run --json >later
	holds later '.worst_rail == "mlx5_1/1" and [.worst[].folder] == ["rank-4-mlx5_1-1"]
		and .worst[0].reason == "17 packet loss events"'
	# A port at half speed is worse than one with a few CNPs.
	local folder
	for folder in run/rank-*/; do
		awk -v slow="$([[ $folder == *6-mlx5_0* ]] && echo 1)" -v marked="$([[ $folder == *2-mlx5_1* ]] && echo 1)" 'BEGIN {
			print "time_s,gbps,gbps_reverse,local_cnp_handled"
			for (i = 1; i <= 50; i++) print i / 10 "," (slow ? 50 : 100) ",0," (marked && i == 9 ? 3 : 0) }' >"$folder/series.csv"
	done
	rocescope analyze run --json >later
	holds later '[.worst[].folder] == ["rank-6-mlx5_0-1", "rank-2-mlx5_1-1"]'
}

test_mpirun_ends_the_job_when_a_rank_dies_and_the_rows_are_kept() {
	use_mpirun 3
	"${mpirun[@]}" "${rank[@]}" --pattern incast --out run >out 2>err &
	eventually has_rows run/gathered/rank-1 5
	eventually has_rows run/gathered/rank-2 5
	kill -KILL "$(cat pid.2)"
	eventually grep -q '"died"' run/run.json
	if wait $!; then fail "mpirun ended with 0"; fi
	has err "^rocescope: rank 2 on $(hostname) died at [0-9.]+ s \(20.*Z\)"
	rocescope analyze run --json >later
	holds later '[.lost_ranks[] | [.rank, .state]] == [[2, "died"]] and all(.flows[]; .rows >= 5)'
}

test_with_recovery_the_others_go_on_past_a_dead_receiver() {
	local rows
	use_mpirun 4 --enable-recovery
	"${mpirun[@]}" "${rank[@]}" --pattern pairs --out run >out 2>err &
	eventually has_rows run/gathered/rank-2 5
	kill -KILL "$(cat pid.3)"
	eventually grep -q '"failed"' run/run.json
	rows=$(wc -l <run/rank-0/series.csv)
	eventually has_rows run/rank-0 $((rows + 5))
	kill -TERM "$(cat pid.0)"
	wait $!
	has out '^  rank 3 on .* died at '
	has out '^  rank 2 on .* failed at '
	holds run/report.json '.status == "failed" and .flows[0].share == 1 and .flows[1].share == null
		and .flows[1].mean_gbps > 0 and .flows[0].to_s > .flows[1].to_s'
}

# Starts rank 0 sending to rank 1, and returns once it has rows. Sets $run and $pids.
start_a_pair() { # options...
	local r
	choose_leader_port
	for r in 0 1; do
		as_task $r 2 "${standin[@]:1}" fleet --pattern pairs --interval 10ms --out run \
			--leader localhost --leader-port "$leader_port" "$@" >>out 2>>err &
		pids[r]=$!
	done
	run=${pids[0]}
	eventually has_rows run/gathered/rank-0 1
}

# As when its host loses power: the flow fails long before the rank's silence is up.
test_a_receiver_that_falls_silent_is_named_before_its_sender() {
	start_a_pair --silence 2
	kill -STOP "${pids[1]}"
	kill -KILL "$(pgrep -P "${pids[1]}")"
	ends_with 1
	holds run/report.json '[.lost_ranks[] | [.rank, .state]] == [[1, "hung"], [0, "failed"]]'
}

# Starts watching ranks, each in a folder of its own as if it had its own disk. Sets $pids.
start_watchers() { # size ranks options...
	local r
	for r in $2; do
		mkdir -p "host$r"
		(cd "host$r" && add_port mlx5_0 && as_task "$r" "$1" "$program" fleet --pattern watch \
			--sysfs sys --out run --leader 127.0.0.1 --leader-port "$leader_port" "${@:3}" \
			>>out 2>>err) &
		pids[r]=$!
	done
	run=${pids[0]}
}

test_rank_0_gathers_without_a_shared_disk_and_names_the_hung_and_the_absent() {
	choose_leader_port
	start_watchers 4 '0 1 2' --silence 2 --wait 3
	cd host0
	eventually has_rows run/gathered/rank-2-mlx5_0-1 1
	kill -STOP "${pids[2]}"
	(cd ../host1 && put mlx5_0 hw_counters/rp_cnp_handled 5)
	eventually grep -q '"hung"' run/run.json
	kill -TERM "$run"
	ends_with 1
	wait "${pids[1]}"
	explained err '2 of 4 ranks lost; first, rank 3 was given up before the start .*never joined'
	has out '^  rank 2 on node2 hung at [0-9.]+ s'
	holds run/report.json '[.lost_ranks[].rank] == [3, 2]'
	has out '^Worst host: node1 .*Worst rail: mlx5_0/1'
	sed '/^ *share  *mean/,$d' out >before-table
	has before-table '^Worst links:'
	cmp {.,../host1}/run/rank-1-mlx5_0-1/series.csv
	has_rows run/rank-2-mlx5_0-1 1
	[ ! -e run/gathered ]
	status 3 rocescope analyze run --fail-below 1M
}

test_strangers_stay_out_and_the_others_stop_when_rank_0_dies() {
	local command=("$program" fleet --pattern watch --sysfs sys --leader 127.0.0.1)
	export ROCESCOPE_TOKEN=0123456789abcdef0123456789abcdef
	choose_leader_port
	add_port mlx5_0
	command+=(--leader-port "$leader_port")
	start_watchers 2 0
	job=other refused 1 "another job's fleet" task 1 2 "${command[@]}"
	ROCESCOPE_TOKEN=x$ROCESCOPE_TOKEN refused 1 'token' task 1 2 "${command[@]}"
	refused 1 "lacks rank 0's token" task 1 2 "${command[@]}" --no-token
	printf 'GET /' >"/dev/tcp/127.0.0.1/$leader_port"
	node=$'=a\e[2J`b`' start_watchers 2 1
	eventually has_rows host0/run/gathered/rank-1-mlx5_0-1 1
	refused 1 'rank 1 has joined already' task 1 2 "${command[@]}"
	kill -KILL "$run"
	run=${pids[1]}
	ends_with 1
	explained host1/err 'lost rank 0: .*its rows are in run/rank-1-mlx5_0-1'
	holds host1/run/rank-1-mlx5_0-1/run.json '.status == "interrupted"'
	PATH=/nowhere status 0 "$program" analyze host0/run --out host0/run
	has out '^watch of 2 ranks on 2 hosts: 2 ports .*unfinished'
	has host0/run/flows.csv ",'=a\?\[2J"
	lacks out $'\e'
	lacks host0/run/dashboard.gp '`b`'
}

test_each_rail_gets_the_pattern_to_itself() {
	local r
	choose_leader_port
	for r in 3 2 1 0; do
		NULLNIC_PORTS=2 per_host=2 as_task $r 4 "${standin[@]:1}" fleet --pattern pairs -d all \
			-D 0.1 --rate 1 --fail-below 50 --leader localhost --leader-port "$leader_port" \
			--json >>out 2>>err &
	done
	run=$!
	ends_with 3
	has err 'fail-below: rank 0 node0 null0/1 -> rank 2 node1 null0/1: .*; 2 of 2 fail'
	holds out '[.flows[] | [.from.rank, .to.rank, .from.port, .to.port]]
		== [[0, 2, "null0/1", "null0/1"], [1, 3, "null0/2", "null0/2"]]'
	holds rocescope-*/rank-1/run.json '.settings.rate_gbps == 1'
}

test_what_cannot_run_is_refused_and_leaves_nothing() {
	local command=("${standin[@]:1}" fleet --leader localhost)
	refused 2 'has none of them' rocescope fleet --pattern ring
	has err 'mpirun .* rocescope fleet'
	refused 2 'needs --pattern' rocescope fleet
	refused 2 'not "star"' rocescope fleet --pattern star
	refused 2 'only an incast takes a HOST' rocescope fleet --pattern ring 127.0.0.1
	refused 2 '--rate is not for' rocescope fleet --pattern watch --rate 1
	refused 2 'fleet has no option --sim' rocescope fleet --pattern ring --sim healthy
	refused 2 'at least 2 ranks' task 0 1 "${command[@]}" --pattern incast
	refused 2 'even number of ranks, and there are 3' task 0 3 "${command[@]}" --pattern pairs
	choose_leader_port
	command+=(--leader-port "$leader_port" --pattern incast 127.0.0.1 -p "$leader_port")
	NULLNIC_PORTS=2 refused 2 'nothing was recorded: .*rank 0 on node0 failed.* 2 active ports' \
		task 0 1 "${command[@]}"
	mkdir -p old/rank-3
	refused 1 'already holds a run' task 0 1 "${command[@]}" --out old
	same "$(echo * old/*)" 'err old out server.log old/rank-3'
}

test_when_rank_0_refuses_its_folder_the_others_end_with_it() {
	local r
	choose_leader_port
	mkdir -p host0/run/rank-3
	start_watchers 3 '2 1 0' --wait 600
	for r in 1 2; do
		eventually grep -q 'rank 0 .*has given up: .*already holds a run' host$r/err
		wait "${pids[r]}"
	done
	cd host0
	ends_with 1
	explained err 'already holds a run'
}

# Flow 1 is at half the rate. The two flows of node3 dip together, but one's clock is 0.3 s late.
test_planted_shares_and_dips_are_found_on_one_axis() {
	forge_fleet run 6 6 '(r == 1 ? 50 : 100) * (r == 2 && t % 1 > 0.5 && t % 1 < 0.55 ||
		r == 3 && t % 1 > 0.2 && t % 1 < 0.25 ? 0.5 : 1)'
	rocescope analyze run --json >out
	holds out '.common_dips == [] and .dip_count == 12'
	jq '.ranks[3].clock.late_s = 0.3' run/run.json >late && mv late run/run.json
	status 0 rocescope analyze run --json --out report
	holds out '(.flows[1].share | near(50 / 545; 0.002)) and (.fairness | near(545 * 545 / 6 / 51512.5; 0.002))
		and (.shares_from_s | near(0.3; 1e-6)) and .shares_to_s == 6
		and [.worst[].folder] == ["rank-1", "rank-2", "rank-3"]
		and [.common_dips[] | [.shared, .name, .flows, (.dips | length)]]
			== [["host", "node3", ["rank-2", "rank-3"], 6]]'
	has report/common-dips.csv '^2\.500000,2026-01-31T12:00:02\.500000Z,2,host,node3$'
	has report/report.txt '1\. rank 1 node1 .*49% below the median'
	has report/report.txt '^For the evidence: rocescope analyze run/rank-1$'
	[ -s report/dashboard.png ]
	status 3 rocescope analyze run --fail-on-dips
	status 0 rocescope analyze run --fail-below 49
	status 3 rocescope analyze run --fail-unless-healthy
	has err 'fail-unless-healthy: rank . .*the cause is unexplained; . of 6 fail'
	status 0 rocescope analyze run --link-rate 100 --fail-below 49%
	status 3 rocescope analyze run --link-rate 100 --fail-below 95%
	has err 'fail-below: rank 1 .*50 Gb/s is below 95% of the ceiling, [0-9.]+ Gb/s$'
	rocescope analyze run --json --from 1 --to 3 >out
	holds out '.dip_count == 4 and (.from_s | near(1; 0.011)) and (.to_s | near(3; 0.011))'
	refused 2 '' rocescope analyze run --from 100
	rocescope analyze run --json --to "$(date -ud "$(jq -r .start_utc run/run.json) + 3 sec" +%T.%N)" >out
	holds out '.to_s | near(3; 0.011)'
	refused 2 'every takes a series' rocescope analyze run --every 1

	rm run/rank-4/series.csv
	rocescope analyze run --json >out
	holds out '.flows[4].mean_gbps == null and .worst[0].reason == "no rows"'
	jq '.ranks[0].folders = ["../run"]' run/run.json >bad && mv bad run/run.json
	refused 2 'a folder that is not its' rocescope analyze run
}

test_slow_flows_stand_out_though_they_are_the_most_and_the_shares_say_what_they_are_of() {
	forge_fleet run 3 1 'r == 2 ? 100 : 50'
	rocescope analyze run >out
	has out '2\. rank 1 node1 .*: 50 Gb/s; 50% below the fastest'
	lacks out 'The total and the shares'
	sed -i 22,\$d run/rank-1/series.csv
	rm run/rank-0/series.csv
	rocescope analyze run >out
	has out 'shares leave out 1 of the 3 flows'
	has out 'shares are of 0.000 to 0.200 s only'
	jq '.ranks[2].clock.late_s = 5' run/run.json >late && mv late run/run.json
	rocescope analyze run >out
	has out '^The flows have no time in common'
}

run_tests
