#!/usr/bin/env bash
# analyze, on run folders and bare files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_it_gives_later_what_the_run_gave_and_writes_nothing() {
	rocescope run --sim clock-mismatch -D 12 --out run >at-once
	cp -r run before
	rocescope analyze run | cmp - at-once
	rocescope analyze run --json | cmp - run/report.json
	diff -r before run
}

test_a_window_leaves_out_the_rest() {
	rocescope run --sim clock-mismatch -D 30 --out run
	rocescope analyze run --from 10 --to 20s --json >out
	holds out '.dip_count == 5 and .rows == 1000 and .from_s == 10 and .to_s == 20'
	rocescope analyze run --to 1400ms --json >out
	holds out '.cause == "healthy"'
	refused 2 'no row' rocescope analyze run --from 31
	refused 2 'must be before' rocescope analyze run --from 5 --to 4
}

test_two_columns_are_enough() {
	awk 'BEGIN { print "gbps,time_s"; for (i = 1; i <= 1000; i++) print (i % 100 == 50 ? 60 : 98) "," i / 100 }' >bare.csv
	rocescope analyze bare.csv --json --out found >out
	holds out '(.simulated | not) and .dip_count == 10 and .period_s == 1 and .baseline_gbps == 98'
	has found/dips.csv '^0\.490000,,0\.010000,38\.78,60\.000000,47500000,unexplained,1,$'
	has found/dashboard.png PNG
}

test_a_run_killed_in_mid_row_opens_and_can_be_given_its_report() {
	rocescope run --sim clock-mismatch -D 12 --out whole
	mkdir run
	jq '.status = "running"' whole/run.json >run/run.json
	{ head -n 1001 whole/series.csv && printf '10.010000,39'; } >run/series.csv
	status 0 rocescope analyze run --out run
	has err 'last row is cut short'
	has out 'was killed'
	holds run/report.json '.rows == 1000 and .dip_count == 5'
}

test_the_first_format_opens_whole() {
	rocescope analyze "$root/tests/formats/1" --json --out found >out
	holds out '.simulated and .status == "complete" and .rows == 240 and .dip_count == 6
		and (.period_s | near(1.86; 0.005)) and .counters.remote_ecn_marked.tied_to_dips'
	has found/dips.csv "^1\\.5[0-9]*,$(jq -r '.start_utc[:10]' "$root/tests/formats/1/run.json")T"
}

test_input_that_cannot_be_read_is_status_2() {
	mkdir empty
	cp -r "$root/tests/formats/1" later
	sed -i 's/"format_version": 1/"format_version": 99/' later/run.json
	printf 'time_s,gbps\n1,2\n' | iconv -t UTF-16 >wide.csv
	refused 2 'cannot open missing.csv' rocescope analyze missing.csv
	refused 2 'holds no series.csv' rocescope analyze empty
	refused 2 'has format 99' rocescope analyze later
	refused 2 'UTF-16' rocescope analyze wide.csv
	refused 2 'not a file or a pipe' rocescope analyze /dev/null --json
	same "$(cat out)" ''
}

# Measured on a BlueField NIC by others: see SOURCES.md there.
test_real_series_give_their_known_period_or_none() {
	local series=$root/../shared/data/series
	[ -d "$series" ] || skip "$series is not here"
	rocescope analyze "$series/bluefield_5ms_square_wave_200ms.csv" --json >square.json
	holds square.json '.dip_count == 6 and (.period_s | near(0.2; 0.01)) and .rows == 235'
	rocescope analyze "$series/bluefield_5ms_single_step_down.csv" --json >step.json
	holds step.json '.period_s == null and (.shortfalls | length) == 1
		and (.shortfalls[0].time_s | near(0.38; 0.02))'

	local totals=$series/bluefield_1s_rdma_against_tcp_counters.csv
	refused 2 'could be the rate: rx_ib, rx_eth$' rocescope analyze "$totals"
	status 0 rocescope analyze "$totals" --rate-column rx_ib --rate-unit total-bytes --json
	holds out '.rows == 64 and (.mean_gbps * (.to_s - .from_s) / 8 | near(11.125745254; 1e-6))'
}

test_a_hand_made_log_of_sysfs_counters_gets_a_verdict() {
	awk 'BEGIN {
		print "time port_xmit_data rp_cnp_handled"
		for (i = 0; i <= 1000; i++) {
			words += (i % 100 == 50 ? 60 : 98) * 1e7 / 32
			cnps += 3 * (i % 100 == 50)
			printf "%.2f %.0f %d\n", 1783088359 + i / 100, 1e12 + words, 500 + cnps
		}
	}' >log.txt
	status 0 rocescope analyze log.txt --json
	holds out '.cause == "ecn-congestion" and .dip_count == 10 and (.period_s | near(1; 1e-6))
		and (.baseline_gbps | near(98; 1e-6)) and .counters.local_cnp_handled.total == 30'
	has err 'time \(s since 1970.*port_xmit_data \(4-byte words in a running total\)'
	same "$(wc -l <err)" 1
}

test_flags_name_the_columns_of_a_file_without_a_header() {
	awk 'BEGIN { for (i = 1; i <= 1000; i++) print 7 "," (i % 100 == 50 ? 7500 : 12250) "," 10 * i }' >bare.csv
	rocescope analyze bare.csv --time-column 3 --time-unit ms --rate-column 2 --rate-unit MB/s --json >timed
	holds timed '.dip_count == 10 and (.period_s | near(1; 1e-6)) and .baseline_gbps == 98'
	rocescope analyze bare.csv --interval 10ms --rate-column 2 --rate-unit MB/s --json | cmp - timed
}

test_without_room_for_the_copy_of_the_rows_the_result_is_the_same() {
	awk 'BEGIN { print "time_s,gbps"; for (i = 1; i <= 40000; i++) print i / 100 "," (i % 100 ? 98.5 : 60) }' >long.csv
	mkdir scratch
	TMPDIR=scratch status 0 rocescope analyze long.csv --json
	holds out '.rows == 40000'
	same "$(cat err)$(ls -A scratch)" ''
	mv out roomy
	ulimit -f 300
	status 0 rocescope analyze long.csv --json
	has err 'no room for a temporary copy'
	cmp out roomy
}

run_tests
