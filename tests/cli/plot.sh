#!/usr/bin/env bash
# The dashboard. gnuplot must draw it without a word of complaint.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_it_draws_each_format_and_keeps_the_runs_own_picture() {
	rocescope run --sim clock-mismatch -D 12 --out run
	cp run/dashboard.{gp,png} .
	status 0 rocescope plot run --format svg
	same "$(cat out err)" run/dashboard.svg
	for text in SIMULATED 'one every 1.86 s' 'CNPs and ECN marks' Pauses 'Loss and errors' \
		'against CNP count' 'average of 6 dips' remote_ecn_marked; do
		has run/dashboard.svg "$text"
	done
	status 0 rocescope plot run --out ticket/link.PDF
	has ticket/link.PDF '^%PDF'
	status 0 rocescope plot run --from 1 --to 2.5
	has run/dashboard-from-1-to-2.5.png PNG
	cmp dashboard.gp run/dashboard.gp
	cmp dashboard.png run/dashboard.png
	refused 2 'not "jpg"' rocescope plot run --out a.jpg
	refused 2 'but --format is pdf' rocescope plot run --out a.png --format pdf
}

test_the_script_runs_by_itself_from_anywhere() {
	rocescope run --sim clock-mismatch -D 5 --out run
	mkdir elsewhere
	mv run/dashboard.gp elsewhere
	status 0 gnuplot elsewhere/dashboard.gp
	cmp run/dashboard.png elsewhere/dashboard.png
	rm elsewhere/dashboard.png
	(cd elsewhere && gnuplot dashboard.gp)
	cmp run/dashboard.png elsewhere/dashboard.png
}

test_one_row_stays_visible_in_a_day() {
	awk 'BEGIN { print "time_s,gbps"; for (i = 1; i <= 864000; i++) printf "%.1f,%d\n", i / 10, i == 500000 ? 200 : 392 }' >day.csv
	status 0 rocescope plot day.csv --out day.svg
	has day.svg.gp '^13\.888[0-9]* 200 '
	has day.svg '1 dip, 49% deep'
	has day.svg '>200<'
	[ "$(wc -l <day.svg.gp)" -lt 5000 ]
}

test_odd_series_draw_too() {
	printf 'time_s,gbps\n1,5\n' >one-row.csv
	printf 'time_s,gbps,local_cnp_handled\n1,0,0\n2,0,0\n3,0,0\n' >idle.csv
	printf 'time_s,gbps,local_pause_rx_us,remote_out_of_seq\n1,.02,9e9,\n2,,1,1\n3,.02,,\n4,.01,0,0\n' >holes.csv
	for file in *.csv; do
		status 0 rocescope plot "$file" --format svg
		same "$(cat err)" ''
	done
	has idle.csv-dashboard.svg 'counted: none'
	has holes.csv-dashboard.svg local_pause_rx_us
}

test_names_stay_text_in_the_script() {
	local name="it's \"a\" \`touch made\` @x '' \`touch made\` #_{1}\\"
	cp "$root/examples/healthy.json" "$name.json"
	rocescope run --sim "$name.json" -D 1 --out "|$name"
	status 0 rocescope plot "|$name" --out "<$name/|$name.svg"
	same "$(cat err)" ''
	grep -qF "\`touch made\` #_{1}\\.json" "<$name/|$name.svg"
	same "$(find . -name made)" ''
}

run_tests
