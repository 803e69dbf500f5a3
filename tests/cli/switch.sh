#!/usr/bin/env bash
# --with and --column: a switch's counters beside a run. tests/unit/test_switch.c has the statistics.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

START=1798588800
ONSETS='7 15.3 27.1 33.9 46.2 52.8 66.4 73.1 85.7 91.3 104.9 112.2'

# What awk programs below share: the dips that have begun by a time, and whether one is going on.
DIPS='function begun(t,  i, n) { for (i in onsets) n += onsets[i] <= t; return n + 0 }
	function dipping(t) { return begun(t) > begun(t - 0.5) }
	BEGIN { split("'$ONSETS'", onsets) }'

make_run() {
	mkdir run
	echo '{"format_version": 1, "kind": "run", "status": "complete", "start_utc": "2026-12-30T00:00:00Z"}' >run/run.json
	awk "$DIPS"' BEGIN { print "time_s,gbps"
		for (i = 1; i <= 1200; i++) print i / 10 "," (dipping(i / 10 - 0.05) ? 250 : 392) }' >run/series.csv
}

# table HEADER AWK-CELLS [CLOCK-AHEAD]: a row for each half second, where n dips have begun.
table() {
	echo "$1"
	awk "$DIPS"' BEGIN { OFS = ","; for (t = -19.9; t < 140; t += 0.5) {
		n = begun(t); time = sprintf("%.1f", t + '"$START + ${3:-0}"'); print time, '"$2"' } }'
}

test_a_table_gives_the_cause_the_totals_and_panels() {
	make_run
	table time,Ethernet8_q3_SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS,Ethernet0_SAI_PORT_STAT_PFC_3_TX_PKTS,ifOutDiscards,depth,fan_rpm \
		'sprintf("%.0f", (4294967000 + 100 * n) % 2^32), 7, int((t + 20) / 10), 2e6 * dipping(t), 9000' >leaf.csv
	status 0 rocescope analyze run --with leaf.csv --column queue_bytes=depth --json
	has err 'leaf.csv: left out "fan_rpm"'
	lacks err 'counted from the first row'
	holds out '.cause == "ecn-congestion" and .confidence == "likely"
		and (.evidence | any(startswith("Ethernet8 queue 3 marked at 12 of 12 dips (1200 in all")))
		and [.switch[] | [.role, .result, .total // .highest]] == [["queue_bytes", "tied", 2000000],
			["ecn_marked", "tied", 1200], ["drops", "too-slow", 12], ["pause_tx", "none", 0]]
		and (.switch[2].changes_every_s | near(10; 0.01))
		and (.not_checked["packet-loss"] | startswith("the switch counted some"))'
	rocescope analyze run --json >alone
	holds alone '.cause == "unexplained" and (has("switch") | not)'

	command -v gnuplot >/dev/null || skip "gnuplot is missing"
	same "$(rocescope plot run --with leaf.csv --column queue_bytes=depth --format svg)" run/dashboard-with-switch.svg
	for text in 'Switch: ECN marks' 'Switch: drops' 'Switch: queue depth' 'Ethernet8 queue 3'; do
		has run/dashboard-with-switch.svg "$text"
	done
	lacks run/dashboard-with-switch.svg 'Switch: pauses'
}

test_a_clock_that_is_off_is_found_and_named() {
	make_run
	table time,xoff '30 * n' -14 >leaf.csv
	status 0 rocescope analyze run --with leaf.csv --column pause_tx=xoff --json
	holds out '.cause == "pfc-backpressure" and (.switch[0] | (.clock_ahead_s | near(-14; 0.05))
		and (.text | test("^xoff sent pauses at 12 of 12 dips, if the switch.s clock is about .* behind")))'
}

test_each_way_to_write_the_times_gives_the_same_place() {
	make_run
	table time,drops n >epoch.csv
	sed 1s/time/time_s/ epoch.csv >epoch_s.csv
	table t,drops n -$START >relative.csv
	awk -F, -v start=$START 'NR == 1 { print "Time;Drops"; next } { s = $1 - start + 9 * 3600
		printf "2026-12-30T%02d:%02d:%04.1f+09:00;%s\n", s / 3600, s / 60 % 60, s % 60, $2 }' epoch.csv | gzip >zoned.gz
	awk -F, -v start=$START 'NR == 1 { print; next } { printf "%.1f,%s\n", $1 + start, $2 }' run/series.csv >bare.csv
	for pair in 'run epoch.csv' 'run relative.csv' 'run zoned.gz' 'bare.csv epoch.csv' 'bare.csv epoch_s.csv'; do
		status 0 rocescope analyze "${pair% *}" --with "${pair#* }" --json
		holds out '.switch[0] | .dips_with_rise == 12 and .clock_ahead_s == 0'
	done
	status 0 rocescope analyze run --with epoch.csv --from 2026-12-30T00:01:00Z --json
	holds out '.switch[0] | .total == 6 and .dips_with_rise == 6'
}

test_rows_of_several_queues_and_a_prometheus_reply_are_kept_apart() {
	make_run
	table time,port,queue,ecn-marked-pkts '"swp1", 3, 9 * n "\n" time, "swp1", 6, 5000' >leaf.csv
	tail -n +2 leaf.csv | jq -Rn '[inputs / ","] | group_by(.[2]) | {status: "success", data: {resultType: "matrix",
		result: map({metric: {__name__: "qos_interfaces_interface_output_queues_queue_state_ecn_marked_pkts",
			interface_interface_id: "swp1", queue_name: .[0][2]}, values: map([(.[0] | tonumber), .[3]])})}}' >leaf.json
	for file in leaf.csv leaf.json; do
		status 0 rocescope analyze run --with $file --json
		holds out '[.switch[].result] == ["tied", "none"]
			and (.switch[0].text | startswith("swp1 queue 3 marked at 12 of 12 dips (108 in all"))'
	done
	sed '1s/queue/lane/' leaf.csv >mixed.csv
	refused 2 'times of swp1 ecn-marked-pkts do not ascend' rocescope analyze run --with mixed.csv
}

test_column_names_a_hosts_counter_without_with() {
	awk "$DIPS"' BEGIN { print "time_s,gbps,slowdowns"; for (i = 1; i <= 1200; i++)
		print i / 10 "," (dipping(i / 10 - 0.05) ? 250 : 392) "," 500 + 9 * begun(i / 10) }' >log.csv
	status 0 rocescope analyze log.csv --column cnp_handled=Slowdowns --json
	holds out '.cause == "ecn-congestion" and .counters.local_cnp_handled.total == 108'
	refused 2 'no column "slow" for --column' rocescope analyze log.csv --column cnp_handled=slow
	refused 2 'needs --with' rocescope analyze log.csv --column queue_bytes=slowdowns
	# Both files count from the same start.
	status 0 rocescope analyze log.csv --with log.csv --column drops=slowdowns --json
	holds out '.cause == "packet-loss"'
}

test_what_cannot_be_used_is_refused() {
	make_run
	table time,marks n >leaf.csv
	refused 2 'no switch counter of a known name: "marks"' rocescope analyze run --with leaf.csv
	refused 2 'no column "mark"; it has "marks"' rocescope analyze run --with leaf.csv --column drops=mark
	refused 2 'no role "marks"' rocescope analyze run --with leaf.csv --column marks=marks
	refused 2 'takes ROLE=NAME' rocescope analyze run --with leaf.csv --column marks
	refused 2 'need no --column' rocescope analyze run --column drops=marks
	refused 2 'has dates, but run/series.csv has none' \
		rocescope analyze run/series.csv --with leaf.csv --column drops=marks
	printf 'time,drops\n00:00:05,1\n00:00:06,2\n00:00:07,9\n' >undated.csv
	refused 2 'without a date' rocescope analyze run --with undated.csv
	table time,drops n 3600 >late.csv
	refused 2 'late.csv begins .* after the run ends' rocescope analyze run --with late.csv
}

run_tests
