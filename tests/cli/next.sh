#!/usr/bin/env bash
# The report's "Next" command, pasted into a shell.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

# Without gnuplot, which would take most of the time.
rocescope() {
	PATH=/nowhere "${standin[@]/#env/$(command -v env)}" "$@"
}

# paste_next FOLDER OPTION...: leaves its command in the file next, and runs it into "again".
paste_next() {
	rocescope analyze "$1" --json | jq -r .next.command >next
	lacks next 'HOST|DEVICE|FOLDER|NETDEV|IDLE_CPUS|ADDRESS'
	rm -rf again
	status 0 eval "$(<next) --out again ${*:2}"
}

# Puts ten dips into the rows of a folder, in place of its own.
plant_dips() {
	awk 'BEGIN { print "time_s,gbps,gbps_reverse"
		for (row = 1; row <= 1000; row++)
			printf "%.2f,%d,98\n", row / 100, (row % 100 >= 50 && row % 100 < 55 ? 70 : 98) }' \
		>"$1/series.csv"
}

test_every_scenario_leads_to_a_simulation_that_runs() {
	local file name
	for file in "$root"/examples/*.json; do
		name=$(basename "$file" .json)
		status 0 rocescope run --sim "$name" -D 8 --out "$name" --json
		[ "$(jq -r .cause out)" != healthy ] || continue
		paste_next "$name" -D 0.5
		has next "^rocescope (run|ab) --sim $name "
	done
}

test_a_simulation_without_its_fault_is_healthy() {
	for name in bad-cable out-of-buffers slow-receiver incast forgotten-limit narrow-pcie; do
		status 0 rocescope run --sim "$name" -D 8 --out "$name"
		paste_next "$name" --fail-unless-healthy
	done
}

test_a_simulation_keeps_its_file_changes_and_sizes() {
	cp "$root/examples/host-stalls.json" "it's a \$file.json"
	status 0 rocescope run --sim "it's a \$file.json" -D 4 -q 8 -s 16K -m 1024 --tos 106 --seed 7 \
		--set 'sender_ppm=[0,0],cross_gbps=1,cross_every_s=100' --interval 5ms --out run
	paste_next run
	has next ' -s 16384 -q 8 .* -t [0-9]+$'
	same "$(jq -c '[.simulation | del(.changes, .scenario.depth)], .settings.interval_s' again/run.json)" \
		"$(jq -c '[.simulation | del(.changes, .scenario.depth)], .settings.interval_s' run/run.json)"
}

test_a_run_is_repeated_with_its_settings_and_without_its_token() {
	local kept='[(.settings, .options | del(.duration_s, .interval_s)), (.hosts[] | .device, .port)]'
	export NULLNIC_DEVICES=2 NULLNIC_PORTS=2
	(umask 077 && echo 0123456789abcdef-secret >'the token')
	start_server --token-file 'the token'
	for options in '-s 4K -q 2 -t 512 -m 1024 -u 18 --tos 106 --threads 2 -l 4 --flow-label 7 --no-pin' \
		'-c UD -r 2048 -b -S 3 -x 0' '--op read --rate 50 --tos 0 --reconnect'; do
		rm -rf run
		# shellcheck disable=SC2086 # Several words.
		status 0 rocescope run 127.0.0.1 -p "$port" --token-file 'the token' -d null1 -i 2 \
			--remote-dev null0/1 -D 0.1 --out run $options
		plant_dips run
		paste_next run -D 0.1
		same "$(jq -c "$kept" again/run.json)" "$(jq -c "$kept" run/run.json)"
		lacks next secret
		lacks run/run.json secret
	done
	stop_server
}

test_a_file_without_names_gets_steps_that_need_none() {
	for column in remote_phy_errors remote_pause_tx local_seq_nak local_cnp_handled; do
		awk -v column="$column" 'BEGIN { print "time_s,gbps," column
			for (row = 1; row <= 1000; row++) {
				at = row % 97 == 3 || row % 131 == 50
				printf "%.2f,%d,%d\n", row / 100, at ? 50 : 98, at * 9
			} }' >bare.csv
		rocescope analyze bare.csv --json >out
		holds out '.cause != "unexplained"
			and (.next.command | test("DEVICE|NETDEV|IDLE_CPUS|ADDRESS") | not)'
		bash -n <(jq -r .next.command out)
	done
}

test_a_watch_leads_to_a_watch() {
	mkdir run
	echo '{"format_version": 1, "kind": "watch", "hosts": {"local": {"device": "null0", "port": 1}}}' \
		>run/run.json
	plant_dips run
	rocescope analyze run --json >out
	holds out '.next.command == "rocescope watch -d null0 -D 60 --interval 1ms"'
}

run_tests
