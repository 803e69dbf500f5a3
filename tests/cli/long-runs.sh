#!/usr/bin/env bash
# The morning after a long run: clock times, the worst events, --every, and the picture.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
export TZ=UTC0

# Three hours from 22:30, in rows of 1 s. A dip with a CNP comes every 20 s at first and every 30 s
# at last. The link fails for 40 s at 00:10, and is paused for 10 s at 23:20.
night() {
	mkdir night
	jq -n '{format_version: 1, kind: "run", status: "complete", simulated: true,
		start_utc: "2026-12-29T22:30:00Z"}' >night/run.json
	awk 'BEGIN {
		print "time_s,gbps,local_cnp_handled,remote_phy_errors,local_pause_rx_us"
		for (t = 1; t <= 10800; t++) {
			dip = t >= due + 10; if (dip) due += 20 + t / 1080
			failed = t > 6000 && t <= 6040; paused = t > 3000 && t <= 3010
			print t "," (failed ? 40 : paused ? 100 : dip ? 340 : 392) "," dip "," 900 * failed "," 740000 * paused
		} }' >night/series.csv
}

test_a_window_by_the_clock_is_the_same_as_by_seconds() {
	night
	rocescope analyze night --from 80min --to 110min --json >seconds
	status 0 rocescope analyze night --from 23:50 --to 2026-12-30T01:20+01:00 --json
	cmp seconds out
	holds out '.from_s == 4800 and .to_s == 6600'
	lacks err .
	TZ=CET-1 status 0 rocescope analyze night --from 00:09 --to 00:12Z
	same "$(cat err)" 'rocescope: --from 00:09 is read as UTC; for local time, write 00:09+0100'
	has out '2026-12-30T00:09:00Z to 2026-12-30T00:12:00Z, 5940 to 6120 s'
	refused 2 'after the series, which runs from 2026-12-29T22:30:00Z to 2026-12-30T01:30:00Z' \
		rocescope analyze night --from 02:00
	refused 2 '--to takes a time, not "2am"' rocescope analyze night --to 2am
	refused 2 'is a clock time, and night/series.csv has none' rocescope analyze night/series.csv --from 23:00
	jq '.clock_steps = [{time_s: 100, step_ns: 60000000000}]' night/run.json >stepped
	mv stepped night/run.json
	rocescope analyze night --from 23:00 --to 23:01 --json >out
	holds out '.from_s == 1740 and .to_s == 1800'
}

test_a_file_without_a_zone_or_a_date_is_cut_by_its_own_clock() {
	awk 'BEGIN { for (s = 0; s < 120; s++) {
		gbps = s < 60 ? 100 : 200; bytes += gbps * 1.25e8
		printf "2026-12-%s:%02d,%d,%.0f\n", s < 60 ? "29 23:59" : "30 00:00", s % 60, gbps, bytes } }' >all
	{ echo time,gbps; cut -d, -f1,2 all; } >dates.csv
	{ echo time,tx_bytes; cut -d, -f1,3 all; } >totals.csv
	sed 's/^2026-12-.. //' dates.csv >times.csv
	for file in dates.csv totals.csv times.csv; do
		status 0 rocescope analyze $file --from 00:00:10 --to 00:00:40 --json
		holds out '.from_s == 70 and .to_s == 100 and (.mean_gbps | near(200; 1e-6))'
		refused 2 'has a zone, and the zone of .* is unknown' rocescope analyze $file --from 00:00:10Z
	done
	refused 2 'has a date, and times.csv has none' rocescope analyze times.csv --from 2026-12-30
}

test_the_worst_events_come_first_with_their_times_and_causes() {
	night
	status 0 rocescope analyze night
	sed -n '/^Worst events:/,/^Findings:/p' out >worst
	has worst '^  A. 2026-12-30T00:10:00Z: 4[01] s long, down to 40 Gb/s; lost 1.7. TB .link-errors.$'
	has worst '^  B. 2026-12-29T23:(19:59|20:00)Z: 10.* s long, down to 100 Gb/s; lost 3.. GB .pfc-backpressure.$'
	has worst '^  None of the other 4.. lost more than 6.5 GB$'
	rocescope analyze night --from 00:05 --to 00:15 --json >out
	holds out '.cause == "link-errors"'
	rocescope analyze night --json >out
	holds out '.worst_events | length == 10 and .[0].utc == "2026-12-30T00:10:00.000000Z" and
		(map(.bytes_lost) | . == (sort | reverse))'
}

test_every_gives_a_row_for_each_hour_of_the_clock() {
	night
	status 0 rocescope analyze night --every 1h --out report
	has out '^2026-12-30T00:00:00Z +3600 s +38.* Gb/s +40 Gb/s +1.. +2[67] s +- +36000 +0 +1..$'
	holds report/report.json '(.every | map(.time_s) == [0, 1800, 5400, 9000]) and
		(.every | map(.dip_count) | add) == .dip_count and
		(.every | map(.period_s) | . == sort and .[0] <= 21 and .[3] >= 29) and
		(.every | map(.mean_gbps * .length_s) | add / 10800) - .mean_gbps < 1e-6 and
		(.every | map(.counters.local_pause_rx_us)) == [0, 7400000, 0, 0]'
	has report/every.csv '^1800.000000,2026-12-29T23:00:00.000000Z,3600,38[0-9.]+,100,.*,simulated$'
	same "$(column_sum report/every.csv remote_phy_errors)" 36000
	refused 2 'makes 10800 rows of 3 h, and the limit is 10000' rocescope analyze night --every 1
	refused 2 'shorter than a row' rocescope analyze night --to 100 --every 10ms
}

test_a_stretch_without_rows_is_missing_and_not_zero() {
	awk 'BEGIN { print "time_s,gbps"; for (t = 1; t <= 80; t++) if (t <= 20 || t > 60) print t ",100" }' >a.csv
	status 0 rocescope analyze a.csv --every 20 --json
	holds out '.every | map(.mean_gbps) == [100, null, null, 100] and map(.time_s) == [0, 20, 40, 60]'
	# A blank line breaks the curve.
	rocescope plot a.csv --out a.svg
	same "$(sed -n '/^[$]rates << END/,/^END/p' a.svg.gp | grep -c '^$')" 1
}

test_the_picture_has_clock_times_the_period_and_the_worst_events() {
	night
	status 0 rocescope plot night --every 1h --out a.svg
	lacks err .
	for text in '>00:30<' '>2026-12-30<' '>UTC<' 'Period of the dips' '>lowest<' '>A<' 'A. 2026-12-30T00:10:00Z' \
		'mean, --every'; do
		has a.svg "$text"
	done
	lacks a.svg '>dip<'
	status 0 rocescope plot night --from 00:09:30 --to 00:11 --format svg
	same "$(cat out err)" night/dashboard-from-00.09.30-to-00.11.svg
	has "$(cat out)" '>00:10:00<'
	has "$(cat out)" '>dip<'
}

run_tests
