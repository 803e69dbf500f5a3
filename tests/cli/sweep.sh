#!/usr/bin/env bash
# run -a and run -d all, on the simulator and the stand-in NIC.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

# Without gnuplot, where the picture is not the point.
undrawn() {
	"${client[0]}" PATH=/nowhere "${client[@]:1}" "$@"
}

simulate() {
	PATH=/nowhere "$program" run -a --sim "$@"
}

# Gives a folder the series of a link at this share of its rate.
slow_down() { # folder share
	awk -F, -v OFS=, -v share="$2" 'NR > 1 { $2 *= share; $3 = sprintf("%.0f", $3 * share) } 1' \
		"$1/series.csv" >slower
	mv slower "$1/series.csv"
}

test_a_simulated_sweep_is_reported_saved_and_read_again() {
	status 0 rocescope run --sim healthy -a -D 0.2 --out run --json --fail-below 390 --fail-on-dips
	holds out '.simulated and [.rows[].bytes] == [range(1; 24) | pow(2; .)] and .flagged == []
		and all(.rows[]; .link_percent | near(100; 0.001)) and (.best_gbps | near(392.1; 0.001))
		and (.rows[0] | (.gbps | near(8; 0.001)) and (.mpps | near(500; 0.001)) and .seconds < 0.17)'
	has err '^rocescope: 64 KiB: 392.1 Gb/s.* 100.0% of the link'
	cmp out run/report.json
	rocescope analyze run | cmp - run/report.txt
	has run/report.txt '^SIMULATED'
	has run/sweep.csv '^8388608,392\.1.*,complete,,size-8388608,simulated$'
	holds run/size-4096/report.json '.cause == "healthy"'
	[ -s run/sweep.png ]
	refused 1 'already holds a run' simulate healthy --out run
	refused 2 'holds several runs' rocescope analyze run --from 0.1
}

test_a_size_out_of_line_is_flagged_and_crosses_its_gate() {
	status 0 simulate healthy -D 0.1 -s 100 --out run
	slow_down run/size-16 0.02
	status 3 rocescope analyze run --json --fail-on-dips
	has err 'fail-on-dips: 16 B is an outlier'
	holds out '[.flagged[].bytes] == [16] and .rows[-1].bytes == 100'
	status 3 rocescope analyze run --fail-unless-healthy
	status 3 rocescope analyze run --fail-below 393
	has out '16 B is an outlier: 1.123 Gb/s, where the other sizes imply 49.23 Gb/s'
	has err 'the best size'
}

test_a_damaged_or_foreign_folder_loses_only_its_own_row() {
	status 0 simulate healthy -s 16 --out run
	holds run/run.json '.settings.duration_s == 1'
	rm run/size-4/series.csv
	# shellcheck disable=SC2016 # The backticks are for gnuplot to leave alone.
	jq '.simulation.name = "`touch ran`\u001b[2J" | .sizes[2].failure.cause = "=1+1\u001b[2J"' \
		run/run.json >edited
	cp edited run/run.json
	status 3 rocescope analyze run --fail-below 1 --out again
	has out '4 B failed: .* holds no series.csv'
	has out '^ +16 B +56.14 Gb/s'
	lacks out $'\e'
	has again/sweep.csv "failed,'=1\+1"
	[ -s again/sweep.png ]
	[ ! -e ran ]
	jq '.sizes |= reverse' edited >run/run.json
	refused 2 'its sizes must rise' rocescope analyze run
	jq '.format_version = 99' edited >run/run.json
	refused 2 'has format 99' rocescope plot run
}

test_a_slow_link_gets_more_time_and_less_depth() {
	NULLNIC_GBPS=0.0005 start_server
	NULLNIC_GBPS=0.0005 status 0 undrawn -a -D 0.03 -s 4K -n 5000 --out run --json
	has err 'is timed .* so -n is not used'
	holds out '(.rows | length == 12) and (.rows[-1] | .depth == 2 and .gbps > 0 and .gbps < 0.00075)'
	holds "run/$(jq -r '.rows[-1].folder' out)/run.json" '.duration_s > 0.15'
	same "$(jq -s 'map(.settings.flow_label) | unique | length' run/size-*/run.json)" 1
	status 0 undrawn -a -D 0.02 --rate 100K --out paced --json
	has err 'largest message that this --rate can pace'
	same "$(jq '.rows[-1].bytes' out)" "$(jq -s 'map(.settings.size_bytes) | max' paced/size-*/run.json)"
	stop_server
}

test_ud_ends_at_the_mtu_and_counts_what_arrived_in_each_direction() {
	export NULLNIC_GBPS=0.01
	start_server
	NULLNIC_DROP=10 status 0 undrawn -a -c UD -b -m 256 -D 0.05 --out run
	has out 'Lost +Reverse +Lost$'
	has out 'the sweep ends at the MTU'
	holds run/report.json '.rows[-1].bytes == 256 and any(.rows[]; .gbps > 0 and .reverse.gbps > 0)
		and all(.rows[]; .loss_percent > 8 and .messages.lost == .messages.sent - .messages.received)'
	stop_server
}

test_a_server_for_one_command_stays_for_every_step_and_then_ends() {
	export NULLNIC_DEVICES=2
	start_server --once
	status 0 undrawn -d all -D 0.05 --op read --out rails
	wait "$server"
	rm server.log
	start_server --once
	status 0 undrawn -d null0 -a -s 4 -D 0.05 --op send -q 2 --out sizes
	wait "$server"
}

test_a_failed_size_says_why_and_three_in_a_row_end_the_sweep() {
	start_server
	NULLNIC_FAIL=10 refused 1 'the sweep failed at .*status 10' undrawn -a -D 0.3 --out run --fail-below 1
	has out 'Afterwards: the server answered, and both ports were Active'
	has err 'the remote NIC refused access to its memory'
	has out 'Next: .'
	has out 'were not run: three sizes in a row failed'
	holds run/report.json '[.rows[] | select(.status == "failed")] | length == 3 and all(.gbps == null)'
	stop_server
}

test_a_port_that_goes_down_ends_the_sweep_and_its_state_is_named() {
	NULLNIC_DOWN=down start_server
	undrawn -a -D 0.1 --out run >out 2>err &
	run=$!
	eventually grep -q '4 B: .* messages a second' err
	touch down
	ends_with 1
	has out 'Afterwards: port null0/1 of 127.0.0.1 is down: [Dd]own \(Disabled\)'
	holds run/report.json '.rows[0].gbps > 0 and .rows[-1].status == "not-run"
		and ([.rows[] | select(.status == "failed")] | length == 1)'
	stop_server
}

test_an_interrupted_sweep_reports_what_there_is() {
	start_server
	env PATH=/nowhere "$(command -v env)" "${client[@]:1}" -a -D 0.2 --out run --json >out 2>err &
	run=$!
	eventually grep -q '2 B: .* messages a second' err
	kill -INT $run
	ends_with 0
	holds out '.status == "interrupted" and .rows[0].gbps > 0 and .rows[-1].status == "not-run"'
	stop_server
}

test_without_a_server_there_is_an_error_and_no_folder() {
	export NULLNIC_DEVICES=3
	start_server
	stop_server
	refused 1 'refused' undrawn -a -d null0 --out run
	refused 1 'refused' undrawn -d all --out run
	refused 2 'cannot be combined with several rails' undrawn -d all -a --out run
	refused 2 'no rails' rocescope run --sim healthy -d all --out run
	[ ! -e run ]
}

# The links are slow, so that what is posted outlasts a busy machine's stalls.
rail_options=(-D 0.3 -s 16K --interval 50ms --no-probe --out run)

test_the_odd_rail_is_flagged_and_a_missing_one_stops_no_other() {
	export NULLNIC_DEVICES=3 NULLNIC_GBPS=0.15,0.05,0.15
	start_server
	refused 1 'rail gone failed: .* no RDMA device gone' \
		"${client[@]}" -d 'gone, null0,null1/1, null2,null0,' "${rail_options[@]}"
	holds run/report.json '[.rails[].name] == ["gone", "null0/1", "null1/1", "null2/1"]
		and [.rails[].odd] == [null, false, true, false] and all(.rails[1:][]; .together.gbps > 0)'
	has out '^null1/1 +null1/1 .* odd'
	has run/rails.csv '^null1/1,null1/1,'
	rocescope analyze run | cmp - out
	[ -s run/rails.png ]
	status 3 rocescope analyze run --fail-below 1K
	has err 'gone alone was not measured'
	stop_server
}

add_nic() { # device root-port address
	mkdir -p "sys/devices/pci0000:00/$2/0000:01:00.0/$3" "sys/class/infiniband/$1"
	echo 1 >"sys/devices/pci0000:00/$2/0000:01:00.0/$3/numa_node"
	ln -s "$PWD/sys/devices/pci0000:00/$2/0000:01:00.0/$3" "sys/class/infiniband/$1/device"
}

test_a_fall_together_is_laid_to_what_the_rails_share() {
	export NULLNIC_DEVICES=2 NULLNIC_GBPS=0.1
	add_nic null0 0000:00:01.0 0000:03:00.0
	add_nic null1 0000:00:01.0 0000:04:00.0
	start_server
	status 0 undrawn -d all --sysfs sys "${rail_options[@]}"
	holds run/report.json '[.rails[].numa_node] == [1, 1]'
	slow_down run/together-null0-1 0.1
	slow_down run/together-null1-1 0.1
	status 3 rocescope analyze run --json --fail-below 50M
	has err 'null0/1 together: .* is below'
	holds out 'any(.findings[]; .shared == "pcie_root_port" and (.text | contains("0000:00:01.0")))'
	rm -r run
	status 0 undrawn -d ALL --remote-dev 'null1/1, null1/1' "${rail_options[@]}"
	has out 'null0/1 and null1/1 pair with one remote port, null1/1'
	stop_server
}

run_tests
