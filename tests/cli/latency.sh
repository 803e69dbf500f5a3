#!/usr/bin/env bash
# `latency` on the stand-in NIC. The machine may be busy, so nothing here counts on speed.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

# On one CPU the loops yield, and so leave the other tests some time. Most tests draw nothing.
cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//')
standin=("$(command -v taskset)" -c "$cpu" "$(command -v env)" PATH=/nowhere "${standin[@]:1}")

serve() {
	# shellcheck disable=SC2119
	start_server
	latency=("${standin[@]}" latency 127.0.0.1 -p "$port")
}

start_latency() {
	"${latency[@]}" --out run -D 1h "$@" >out 2>err &
	run=$!
	eventually grep -q ',local,measured,' run/latency.csv
	eventually grep -q ',remote,measured,' run/latency.csv
}

sum_of() { # file from column
	awk -F, -v from="$2" 'NR == 1 || ($0 ~ "(^|,)" from ",measured,")' "$1" | column_sum - "$3"
}

test_both_directions_are_counted_alike_in_every_file_and_analyze_repeats_the_report() {
	serve
	status 0 "${latency[@]}" -n 60 --out run
	has out '^RC SEND of 2 B for '
	has out '^Half the round trip, in us'
	holds run/run.json '.kind == "latency" and .status == "complete" and .settings.pings == 60'
	holds run/report.json '.rows[0] | .bytes == 2 and all(.local, .remote; .pings == 60
		and .lost == 0 and .warm_up.pings > 0 and .min_us > 0 and .min_us <= .typical_us
		and .typical_us <= .p90_us and .p90_us <= .max_us and .p99_us == null
		and .outlier_count == ([.causes[]] | add))'
	for from in local remote; do
		same "$(sum_of run/latency.csv $from pings)" 60
		same "$(sum_of run/histogram.csv $from pings)" 60
	done
	rocescope analyze run | cmp - out
	rocescope analyze run --json | cmp - run/report.json
	status 0 rocescope plot run --format svg
	has run/latency.svg 'pings that the remote host started'
	lacks err .
	refused 1 'already holds' "${latency[@]}" -n 60 --out run
	refused 2 'cannot be cut by --from' rocescope analyze run --from 1
	stop_server
}

# The link takes 10 ms each way, and a busy machine only adds to the quickest ping.
test_a_write_is_half_a_round_trip_and_a_read_a_whole_one_with_no_more_access_than_needed() {
	export NULLNIC_PINGS=1 NULLNIC_LATENCY_US=10000 NULLNIC_DRIVER=mlx5
	NULLNIC_LOG=$PWD/remote serve
	status 0 "${latency[@]}" --op write -s 1 -n 8 --no-counters --out write
	has out '^RC WRITE of 1 B for '
	holds write/report.json '.latency_is == "half the round trip" and all(.rows[0] | .local, .remote;
		.pings == 8 and .min_us >= 10e3 and .min_us < 20e3)'
	status 0 "${latency[@]}" --op read -n 8 --no-counters --out read
	has out '^The whole round trip, in us'
	lacks out '[Hh]alf'
	holds read/report.json '.latency_is == "the whole round trip" and all(.rows[0] | .local, .remote;
		.pings == 8 and .min_us >= 20e3 and .min_us < 40e3)'
	awk -F, 'NR > 1 && $7 != "" && $7 < 20e3 { exit 1 }' read/latency.csv
	awk -F, 'NR > 1 && $4 < 20e3 { exit 1 }' read/histogram.csv
	status 0 rocescope plot read --format svg
	has read/latency.svg 'The whole round trip, us'
	# Before the proof of address, and after: 1 is local write, 2 remote write and 4 remote read.
	same "$(grep reg_mr remote | jq '.access % 8' | xargs)" '1 3 1 5'
	stop_server
}

test_inline_size_decides_what_is_inlined() {
	export NULLNIC_PINGS=1
	NULLNIC_LOG=$PWD/remote serve
	for line in '-s 220' '-s 221' '-s 8 -I 0' '-s 300 -I 300' '-s 301 -I 300'; do
		# shellcheck disable=SC2086
		status 0 "${latency[@]}" --op write $line -D 1ms --no-counters --out "run$line"
	done
	same "$(grep max_inline remote | jq .max_inline | xargs)" '220 300'
	NULLNIC_DRIVER=bnxt_re refused 2 'cannot inline 97 B' "${latency[@]}" -s 97 -I 128
	stop_server
}

has_lines() { # count
	[ "$(wc -l <run/latency.csv)" -gt "$1" ]
}

# Notes a moment in the midst of it.
stall() { # process host
	kill -STOP "$1"
	sleep 0.1
	echo "$2 $EPOCHREALTIME" >>stalls
	sleep 0.12
	kill -CONT "$1"
	eventually has_lines $(($(wc -l <run/latency.csv) + 6))
}

test_a_stall_of_each_host_is_laid_to_it_and_ctrl_c_keeps_the_run() {
	local started
	serve
	start_latency -c UD --interval 20ms --ping-timeout 1min --json
	started=$(date -d "$(jq -r .start_utc run/run.json)" +%s.%N)
	stall "$(pgrep -P "$server")" remote
	stall "$run" local
	kill -INT "$run"
	ends_with 0
	holds out '.status == "interrupted" and .rows[0].local.lost + .rows[0].remote.lost == 0'
	while read -r host at; do
		holds out "[.rows[0].outliers[] | select(.time_s < $at - $started
			and $at - $started < .time_s + .round_trip_us / 1e6)]
			| length > 0 and all(.cause == \"$host-scheduling\" and .${host}_gap_us > 190e3
				and .latency_us == .round_trip_us / 2)"
		has run/outliers.csv "^[0-9.]+,20[0-9T:.-]+Z,(local|remote),.*,$host-scheduling,"
	done <stalls
	stop_server
}

test_what_was_recorded_survives_a_kill_of_either_end() {
	serve
	start_latency
	eventually test -e run/histogram.csv
	kill -KILL "$run"
	status 0 rocescope analyze run --out run
	has out 'The run was killed'
	holds run/report.json '.status == "running"
		and all(.rows[0] | .local, .remote; .pings + .warm_up.pings > 0)'
	eventually grep -q 'closed' server.log
	mv run killed
	start_latency -c UC
	kill -KILL "$(pgrep -P "$server")"
	ends_with 1
	explained err 'lost the server'
	holds run/report.json '.status == "failed" and (.failure | test("lost the server"))
		and .rows[0].remote.pings > 0'
	lacks server.log 'Sanitizer|runtime error'
}

test_a_sweep_on_ud_ends_at_the_mtu_with_a_row_for_each_size() {
	serve
	status 0 "${latency[@]}" -a -c UD -m 256 -n 5 --ping-timeout 1min --no-counters --out run --json
	holds out '[.rows[].bytes] == [2, 4, 8, 16, 32, 64, 128, 256]
		and all(.rows[]; .typical_us > 0 and .local.pings == 5 and .remote.pings == 5)'
	same "$(grep -c 'paired by' err)" 1
	same "$(column_sum run/sizes.csv pings)" 80
	same "$(jq -s 'map(.settings.flow_label | select(. > 0)) | unique | length' run/size-*/run.json)" 1
	status 0 rocescope analyze run/size-64
	has out '^UD SEND of 64 B'
	status 0 rocescope plot run --format svg
	has run/latency.svg 'size of a message'
	lacks err .
	has run/report.txt 'furthest above the typical'
	echo '{}' >run/size-8/figures.json
	refused 2 'size-8/figures.json is damaged' rocescope analyze run
	rm -r run/size-4
	refused 2 'cannot read run/size-4/' rocescope analyze run
	"${latency[@]}" -a -D 1h --out lost >out 2>err &
	run=$!
	eventually grep -q ,local, lost/size-2/latency.csv
	kill -KILL "$(pgrep -n -P "$server")"
	ends_with 1
	explained err 'the sweep failed at 2 B: lost the server'
	lacks server.log 'Sanitizer|runtime error'
}

test_the_settings_of_this_host_are_read_and_text_from_files_stays_inert() {
	local cpus=sys/devices/system/cpu state name
	mkdir -p "$cpus/cpu$cpu"/{cpufreq,node0,cpuidle/state{0,1,2}} \
		sys/class/infiniband/null0/device sys/module/pcie_aspm/parameters
	# shellcheck disable=SC2016
	printf 'slow\033c`touch ran`\n' >"$cpus/cpu$cpu/cpufreq/scaling_governor"
	for state in 0:POLL:0 1:C1:0 2:C6:1; do
		name=${state#*:}
		echo "${name%:*}" >"$cpus/cpu$cpu/cpuidle/state${state%%:*}/name"
		echo "${name#*:}" >"$cpus/cpu$cpu/cpuidle/state${state%%:*}/disable"
	done
	echo 1 >sys/class/infiniband/null0/device/numa_node
	echo 'default [odd] powersave' >sys/module/pcie_aspm/parameters/policy
	serve
	status 0 "${latency[@]}" -n 1 --sysfs sys --no-pin --out run
	holds run/report.json '.differences | map_values(.[0]) | .idle_states == "POLL,C1"
		and .on_nic_numa_node == "no" and .pcie_aspm == "odd"
		and (has("kernel") or has("allowed_cpus") or has("gid") | not)'
	has out '^  cpu_governor +slow\?c'
	has out 'does not rule out'
	# shellcheck disable=SC2016
	jq '.hosts.local.hostname = "`touch ran`" | .status = "failed" | .failure = "\u001b[2J"' \
		run/run.json >changed
	mv changed run/run.json
	status 0 rocescope analyze run --out again
	lacks out $'\033'
	[ ! -e ran ]
	echo 'time_s;from' >run/latency.csv
	refused 2 'latency.csv has no column' rocescope plot run
	echo '{' >run/figures.json
	refused 2 'cannot read run/figures.json' rocescope analyze run
	stop_server
}

test_impossible_requests_are_refused_and_leave_nothing() {
	refused 2 'needs a HOST' rocescope latency
	refused 2 'no option -q' rocescope latency 127.0.0.1 -q 2
	refused 2 'is for UC and UD' rocescope latency 127.0.0.1 --ping-timeout 1
	refused 2 'from 1 ms to 10 s' rocescope latency 127.0.0.1 --interval 100us
	refused 2 'nothing to inline' rocescope latency 127.0.0.1 --op read -I 8
	refused 2 'the operation is SEND' rocescope latency 127.0.0.1 -o 8
	refused 2 'one LID' rocescope latency 127.0.0.1 --dlid all
	serve
	refused 2 'MTU' "${latency[@]}" -c UD -m 256 -s 257
	refused 1 'nowhere' "${latency[@]}" -a -d nowhere
	same "$(echo *)" 'err out server.log'
	stop_server
}

run_tests
