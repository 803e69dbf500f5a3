#!/usr/bin/env bash
# The dashboard. gnuplot must draw it without a word of complaint.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# series FILE ROWS COLUMNS AWK: rows of 10 ms. The code prints the cells after the time of row i.
series() {
	awk "BEGIN { print \"time_s,$3\"; for (i = 0; i < $2; i++) { printf \"%.2f,\", (i + 1) / 100; $4 } }" >"$1"
}

# Leaves a.svg and a.svg.gp.
draw() {
	status 0 rocescope plot "$@" --out a.svg
	lacks err 'a\.svg\.gp'
}

# block NAME EXPRESSION: it holds for that data block of the script, as a list of rows of numbers.
block() {
	sed -n "/^[$]$1 << END/,/^END/p" a.svg.gp | sed '1d;$d' |
		jq -Rn '[inputs | split(" ") | map(tonumber? // null)]' >block.json
	holds block.json "$2"
}

height() {
	sed -n 's/.*viewBox="0 0 1600 \([0-9]*\)".*/\1/p' a.svg
}

test_it_draws_each_format_and_keeps_the_runs_own_picture() {
	rocescope run --sim clock-mismatch -D 12 --out run
	cp run/dashboard.{gp,png} .
	status 0 rocescope plot run --format svg
	same "$(cat out err)" run/dashboard.svg
	for text in SIMULATED '6 dips, every 1.86 s' 'CNPs and ECN marks' 'Pause frames' 'Loss and errors' \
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
	has day.svg.gp '^13\.9 200 '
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

test_the_average_dip_shows_the_climb_before_it() {
	PATH=/nowhere "$program" run --sim clock-mismatch -D 12 --out run
	draw run
	has a.svg '>fitted climb: (1\.9|2\.0|2 )[0-9]* ?ppm<'
	has a.svg '>Round trip around the average dip<'
	block fit '(.[1][1] - .[0][1]) / (.[1][0] - .[0][0]) | near(2; 0.05)'
	# 2 ppm for 1.5 s is 3 us.
	block average 'map(select(.[0] < -0.03)) | (.[0][0] < -1.4) and (.[-1][5] - .[0][5] | near(3; 0.15))'
	block cnps 'map(.[1]) == [0, 1] and .[0][3] > 391 and .[1][4] < 365 and .[1][5] == 6'
}

test_one_short_climb_without_a_dip_gets_a_close_up() {
	series a.csv 20000 gbps,rtt_us 'print 98 "," 5 + (i < 200 ? i : 200) * 0.2 + i * 7 % 5 / 50'
	draw a.csv
	has a.svg '>fitted climb: 20 ppm<'
	has a.svg '>The first climb, close up<'
	has a.svg '>no dips<'
	block climb 'length > 100 and .[-1][0] < 4 and .[0][5] < 6 and .[-1][5] > 44'
}

test_an_oscillation_gets_its_average_cycle() {
	series a.csv 600 gbps 'print 100 - 10 * (i % 5)'
	draw a.csv
	has a.svg '>1\. oscillation \(unexplained\)<'
	has a.svg '>The average of 32 cycles<'
	block average 'map(.[1]) == [100, 90, 80, 70, 60, 100, 90, 80, 70, 60]'
}

test_a_fall_that_lasts_is_drawn_as_a_level_and_not_as_a_dip() {
	series a.csv 3000 gbps 'print (i < 1000 ? 392 : 100)'
	draw a.csv
	has a.svg '>1\. level-change \(unexplained\)<'
	block levels '. == [[10, 30, 100, 392]]'
	block dips '. == []'
}

# Read once a second, or cached for as long. 1,000 CNPs a second cost 10 Gb/s.
test_cnps_are_set_against_the_rate_of_their_whole_reading() {
	local between
	for between in '' 0; do
		series a.csv 4000 gbps,local_cnp_handled "n = 4 - int(i / 1000)
			print 100 - 10 * n \",\" (i % 100 == 99 ? 1000 * n : \"$between\")"
		draw a.csv
		has a.svg '>per 1 s<'
		block cnps 'map(.[1:3]) == [[1000, 90], [2000, 80], [3000, 70], [4000, 60]]'
	done
}

test_counter_panels_follow_the_analysis() {
	series a.csv 2000 gbps,local_cnp_handled,remote_pause_rx,local_prio3_pause_rx,local_prio3_pause_rx_us \
		'dip = i * i % 199 == 4; print (dip ? 200 : 392) "," (i == 77) ",9," 40 * dip "," 5000 * dip'
	draw a.csv
	has a.svg 'Cause: pfc-backpressure'
	lacks a.svg remote_pause_rx
	same "$(grep -oE '>(Pause frames|Paused time|CNPs and ECN marks|local_[a-z0-9_]*)<' a.svg | tr -d '<\n')" \
		'>Pause frames>local_prio3_pause_rx>Paused time>local_prio3_pause_rx_us>CNPs and ECN marks>local_cnp_handled'
}

test_empty_panels_are_lines_and_a_long_headline_is_broken() {
	series a.csv 100 gbps,local_pause_rx,remote_pause_rx 'print "392,0,9"'
	draw a.csv
	has a.svg '>counted: none \(remote_pause_rx rose, but counts the other direction\)<'
	has a.svg '>not recorded<'
	has a.svg '>Cause: healthy [^<)]{60,104}<'
	has a.svg '>[a-z, -]*host-limit\)<'
	[ "$(height)" -lt 800 ]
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
