#!/usr/bin/env bash
# What a long run meets: outages, a full folder, a clock that steps, a pause, and a disk that hangs.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
export NULLNIC_GBPS=0.1

events() { # kind count
	[ "$(grep -c ",$1," run/events.csv)" -ge "$2" ]
}

more_rows() {
	eventually has_rows run $(($(wc -l <run/series.csv) + $1))
}

end_run() {
	kill -INT "$run"
	ends_with 0
	lacks err 'Sanitizer|runtime error'
	awk -F, -v step="$(jq .settings.interval_s run/run.json)" '
		NR > 1 { if (wrong) exit 1; wrong = ($1 - last - step) ^ 2 > 1e-12; last = $1 }' run/series.csv ||
		fail 'the rows are not contiguous'
	same "$(column_sum run/series.csv bytes)" "$(jq .total_bytes run/run.json)"
}

# No row is above the link's rate by more than what one completion can shift.
has_no_spike() {
	awk -F, 'NR > 1 && $2 > 0.3 { print; exit 1 }' run/series.csv || fail 'a row is too high'
}

with_faults() {
	cc -shared -fPIC -D_GNU_SOURCE -o faults.so "$root/tests/cli/faults.c"
	client[1]+=" $PWD/faults.so"
}

restart_server() {
	kill -KILL "$server"
	eventually events outage "$1"
	more_rows 10
	rm server.log
	start_server -p "$port"
	eventually events resumed "$1"
	more_rows 20
}

test_a_server_that_restarts_is_an_outage() {
	start_server
	start_run --reconnect -s 4K --interval 10ms
	restart_server 1
	restart_server 2
	end_run
	holds run/report.json '.outage_count == 2 and .outage_s > 0.2 and .status == "interrupted"'
	has run/report.txt '^2 outages, '
	has run/report.txt 'outage: lost the server'
	has run/series.csv '^[0-9.]+,0.000000,0,outage,0,'
	tail -n 10 run/series.csv >last
	lacks last outage
	has_no_spike
	stop_server
}

test_counts_and_both_directions_go_on_after_it() {
	start_server
	start_run --reconnect -c UD -b -q 2 --threads 2 --interval 10ms
	restart_server 1
	end_run
	lacks run/events.csv counter-reset
	holds run/report.json '.outage_count == 1 and .reverse.mean_gbps > 0 and (.messages.exact | not)'
	same "$(column_sum run/series.csv local_messages_received)" "$(jq .messages_reverse.received run/run.json)"
	awk -F, '/outage/ { bytes = 0 } { bytes += $6 } END { exit !bytes }' run/series.csv
	stop_server
}

test_a_port_that_stays_down_is_an_outage_and_ctrl_c_ends_one() {
	start_server
	NULLNIC_DOWN=$PWD/down start_run --reconnect -s 4K --interval 10ms
	touch down
	eventually events outage 1
	rm down
	eventually events resumed 1
	more_rows 20
	kill -KILL "$server"
	eventually events outage 2
	end_run
	holds run/report.json '.outage_count == 2'
}

test_a_first_connection_that_fails_is_no_outage() {
	start_server
	stop_server
	refused 1 'cannot reach a server' "${client[@]}" --reconnect
	refused 2 'does not go with -n' "${client[@]}" --reconnect -n 5
}

test_a_long_run_says_what_it_will_take() {
	local said
	status 0 env PATH=/nowhere "$program" run --sim clock-mismatch -D 100 --out run
	said=$(sed -n 's/.*of disk an hour, \([0-9.]*\) KB in all$/\1/p' err)
	cat run/{series,readings}.csv | wc -c >bytes
	holds bytes "near(${said:-0} * 1000; 0.1)"
	status 0 env PATH=/nowhere "$program" run --sim clock-mismatch -D 10 --out short
	lacks err 'of disk'
}

test_max_size_ends_a_run_with_its_report_inside_the_limit() {
	status 0 rocescope run --sim clock-mismatch -D 1d --interval 1ms --max-size 4M --out run
	has err 'max-size will end it after'
	has out 'has reached --max-size'
	holds run/run.json '.ended_by == "max-size" and .status == "interrupted"'
	cat run/* | wc -c >bytes
	holds bytes '. > 2e6 and . <= 4194304'
	[ -s run/dashboard.png ]
	refused 2 'from 4194304' rocescope run --sim healthy --max-size 1M
}

test_it_ends_a_load_and_a_watch_too_and_both_are_analysed_meanwhile() {
	start_server
	start_run --interval 100us -s 4K --max-size 4M
	until grep -q ended_by run/run.json; do
		rocescope analyze run --json >meanwhile 2>/dev/null
		holds meanwhile '.rows >= 20'
		# As a capture would.
		truncate -s +400K run/capture.pcap
	done
	ends_with 0
	stop_server
	add_port null0
	rocescope watch --sysfs sys --max-size 4M --out watch >out 2>err &
	run=$!
	eventually test -e watch/run.json
	truncate -s 3M watch/capture.pcap
	ends_with 0
	holds watch/run.json '.ended_by == "max-size"'
}

test_totals_are_exact_through_wraps_and_resets() {
	local column name
	status 0 env PATH=/nowhere "$program" run --sim clock-mismatch -D 20min --interval 1s --out run \
		--set counter_start=4294967200,counter_reset_every_s=301
	has run/readings.csv ',rp_cnp_handled,42949672[0-9][0-9],'
	same "$(grep -c ',simulated+reset,' run/series.csv)" 3
	while read -r column name; do
		holds run/run.json ".model_totals.$name | . > 96 and . == $(column_sum run/series.csv "$column")"
	done <<-END
		local_cnp_handled local.rp_cnp_handled
		remote_cnp_sent remote.np_cnp_sent
		remote_ecn_marked remote.np_ecn_marked_roce_packets
	END
}

test_every_outage_of_a_flapping_link_is_counted() {
	mkdir run
	echo '{"format_version": 1}' >run/run.json
	seq 3000 | awk 'BEGIN { print "time_s,gbps" } { print $1 ",8" }' >run/series.csv
	seq 0 1499 | awk 'BEGIN { print "time_s,utc,host,event,detail" }
		{ print 2 * $1 + 1 ",,local,outage,down\n" 2 * $1 + 1.5 ",,local,resumed,up" }' >run/events.csv
	status 0 rocescope analyze run --json
	holds out '.outage_count == 1500 and .outage_s == 750'
	status 0 rocescope analyze run --json --from 1.25 --to 5.25
	holds out '.outage_count == 3 and .outage_s == 1'
}

test_stalled_rows_are_counted() {
	mkdir run
	# At 8 Gb/s, what is posted lasts 100 us.
	echo '{"format_version": 1, "settings": {"size_bytes": 1000, "depth": 100, "qps": 1}}' >run/run.json
	seq 100 | awk 'BEGIN { print "time_s,gbps,stall_us" } { print $1 ",8," ($1 % 25 ? 99 : 101) }' >run/series.csv
	status 0 rocescope analyze run --json
	holds out '.stalled_rows == 4'
	status 0 rocescope analyze run/series.csv --json
	holds out 'has("stalled_rows") and .stalled_rows == null'
}

test_a_step_of_the_wall_clock_is_logged_and_utc_follows_it() {
	start_server
	with_faults
	start_run -s 4K --interval 10ms
	touch stepped
	eventually events clock-step 1
	end_run
	has run/report.txt 'the wall clock stepped by \+(3600.000|3599.999) s'
	holds run/run.json '.duration_s < 600 and (.clock_steps | length) == 1'
	# A series with one clear dip, long after the step.
	seq 1000 | awk 'BEGIN { print "time_s,gbps" } { print $1 "," ($1 == 900 ? 1 : 100) }' >run/series.csv
	status 0 env PATH=/nowhere "$program" analyze run --out again
	tail -n 1 again/dips.csv | jq -R --arg start "$(jq -r .start_utc run/run.json)" '
		def seconds: .[:19] + "Z" | fromdate;
		split(",") | (.[1] | seconds) - ($start | seconds) - (.[0] | tonumber)' >ahead
	holds ahead 'near(3600; 0.001)'
	stop_server
}

# The times of the rows in which that column has a gap of over 1.4 s.
stalled_rows() {
	awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
		at && $at >= 1.4e6 { print $1 }' run/series.csv | jq -s .
}

test_a_pause_of_our_receiver_has_its_own_column() {
	start_server
	start_run --op send -s 4K --interval 10ms
	pause 1.5 "$(pgrep -n -P "$server")"
	more_rows 170
	end_run
	stalled_rows receiver_stall_us >theirs
	holds theirs 'length >= 145 and ((max - min) / 0.01 + 1 | round) == length'
	stalled_rows stall_us >ours
	holds ours '. == []'
	stop_server
}

# The server's gaps come with the dips of gbps_reverse, and ours with none.
test_each_direction_is_judged_by_the_gaps_of_its_own_sender() {
	mkdir run
	jq -n '{format_version: 1, kind: "run",
		settings: {both_ways: true, size_bytes: 1000, depth: 100, qps: 1}}' >run/run.json
	seq 1000 | awk 'BEGIN { print "time_s,gbps,gbps_reverse,stall_us,receiver_stall_us" }
		{ gap = $1 % 200 == 50; print $1 / 100 ",8," (gap ? 4 : 8) ",5," (gap ? 5000 : 5) }' >run/series.csv
	status 0 rocescope analyze run --json
	holds out '.cause == "healthy" and .reverse.cause == "host-stall" and .reverse.dip_count == 5'
}

test_a_pause_of_either_end_is_marked() {
	start_server
	start_run -c UD -b -s 4K -t 128 --interval 10ms
	pause 1.5 "$run"
	more_rows 250
	pause 1.5 "$(pgrep -n -P "$server")"
	more_rows 250
	end_run
	stalled_rows stall_us >ours
	stalled_rows receiver_stall_us >theirs
	jq -s . ours theirs >both
	holds both 'all(length >= 145) and (.[0] | max) < (.[1] | min)'
	holds run/report.json '.causes["host-stall"].count > 0 and ([.messages, .reverse.messages]
		| all(.exact and .sent == .received + .lost and .lost_in_fabric == 0))'
	stop_server
}

# For longer than the server may be silent. `make bench` has a hang that outlasts the backlog.
test_a_disk_that_hangs_costs_no_row() {
	start_server
	with_faults
	start_run -s 4K --interval 10ms -t 4096 --op send
	touch slow-disk
	eventually test -e waiting
	sleep 4.5
	rm slow-disk
	eventually has_rows run 500
	end_run
	# The rows of the hang itself.
	head -n 400 run/series.csv >hung.csv
	column_median hung.csv gbps >median
	holds median 'near(0.1; 0.1)'
	lacks run/series.csv smoothed
	stop_server
}

run_tests
