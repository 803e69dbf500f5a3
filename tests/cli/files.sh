#!/usr/bin/env bash
# Files: none of the user's is overwritten, ours are whole or absent, and every reader has a limit.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"

fake_gnuplot() { # commands
	mkdir -p bin
	printf '#!/bin/sh\n%s\n' "$1" >bin/gnuplot
	chmod +x bin/gnuplot
	PATH=$PWD/bin:$PATH
}

# Runs the command with a disk of that size at "small", and leaves a copy of it in "kept".
on_small_disk() { # size command...
	mkdir -p small
	unshare -rm mount -t tmpfs none small || skip 'this needs a mount namespace'
	# shellcheck disable=SC2016 # For the inner shell.
	status 1 unshare -rm sh -c 'mount -t tmpfs -o "size=$0" none small && "$@"
		ended=$?; rm -rf kept; cp -r small kept; exit $ended' "$@"
}

test_an_input_is_never_overwritten_by_its_results() {
	printf 'time_s,gbps\n1,5\n2,5\n' | tee before >dips.csv
	refused 1 'dips.csv would be overwritten' rocescope analyze dips.csv --out .
	cmp before dips.csv
	rocescope run --sim clock-mismatch -D 9 --out run
	cp run/dips.csv .
	refused 1 'by its own results' rocescope analyze dips.csv --rate-column lowest_gbps --out .
	cmp run/dips.csv dips.csv
}

# Whatever the command writes to --out, it writes again, but over no file of the user's.
spares_the_users_files() { # command...
	local name
	rm -rf ours
	status 0 "$@" --out ours
	status 0 "$@" --out ours
	for name in ours/*; do
		name=${name#ours/}
		rm -rf theirs
		mkdir theirs
		echo precious >"theirs/$name"
		refused 1 "theirs/$name would be overwritten" "$@" --out theirs
		same "$(echo theirs/*) $(cat theirs/*)" "theirs/$name precious"
	done
}

test_every_kind_of_result_replaces_our_own_and_no_other() {
	local folder
	fake_gnuplot 'echo picture'
	rocescope run --sim clock-mismatch -D 1 --out run
	rocescope run --sim healthy -a -s 4 -D 0.05 --out sweep
	rocescope ab --sim clock-mismatch --limit 399 -D 0.2 --out ab
	forge_fleet fleet 2 1
	start_server
	"${client[@]}" -d all -D 0.05 --out rails
	"${standin[@]}" latency 127.0.0.1 -p "$port" -a -s 4 -n 5 --out latency
	for folder in run run/series.csv sweep ab fleet rails latency; do
		spares_the_users_files rocescope analyze "$folder"
		spares_the_users_files rocescope plot "$folder"
	done
	spares_the_users_files rocescope compare run run/series.csv
}

test_notes_beside_a_report_and_another_runs_results_are_kept() {
	fake_gnuplot 'echo picture'
	rocescope run --sim healthy -D 0.2 --out one
	rocescope run --sim clock-mismatch -D 0.2 --out two
	mkdir notes
	echo precious >notes/report.txt
	touch -d '1 second ago' notes/report.txt
	rocescope analyze one --json >notes/report.json
	refused 1 'report.txt would be overwritten' rocescope analyze one --out notes
	rocescope analyze one --out edited
	touch -d '1 hour ago' edited/report.json
	refused 1 'report.txt would be overwritten' rocescope analyze one --out edited
	cp -r one before
	refused 1 'folder of another run' rocescope plot two --out one
	refused 1 'folder of another run' rocescope run --sim healthy -D 1 --out_json_file one/report.json
	diff -r before one
	status 0 rocescope plot one --out one
}

test_a_gnuplot_that_never_stops_writing_is_stopped() {
	fake_gnuplot 'exec yes'
	refused 1 'gnuplot did not finish' rocescope plot "$root/tests/formats/1" --out new
	[ ! -e new/dashboard.png ]
}

test_a_recording_refuses_such_a_folder_before_it_starts() {
	local name
	for name in dips.csv report.txt dashboard.png sweep.csv arms.csv histogram.csv ranks.log; do
		mkdir "$name.d"
		echo precious >"$name.d/$name"
		refused 1 "$name would be overwritten" rocescope run --sim healthy --out "$name.d"
		same "$(ls "$name.d")" "$name"
	done
}

test_the_first_formats_results_are_known_for_ours_and_a_link_is_left() {
	fake_gnuplot 'echo picture'
	mkdir old
	cp "$root"/tests/formats/1/{report.*,dips.csv} old
	status 0 rocescope analyze "$root/tests/formats/1" --out old
	ln -sf elsewhere old/dashboard.png
	refused 1 'dashboard.png would be' rocescope plot "$root/tests/formats/1" --out old
}

test_out_json_replaces_only_our_report_and_goes_through_links_and_pipes() {
	local short=(env PATH=/nowhere "$program" run --sim healthy -D 0.1)
	echo '{"results": {"BW_average": 1}}' | tee before >perftest_out.json
	refused 1 'perftest_out.json would be overwritten' "${short[@]}" --out_json
	cmp before perftest_out.json
	: >file
	ln -s file link
	status 0 "${short[@]}" --out_json_file link
	status 0 "${short[@]}" --out_json_file link -s 4096
	holds file '.results.MsgSize == 4096'
	"${short[@]}" --out_json_file >(cat >piped)
	eventually grep -q BW_average piped
	echo precious >log
	"${short[@]}" --out_json_file /dev/stdout >>log
	same "$(head -n 1 log) $(grep -c BW_average log)" 'precious 1'
}

test_a_picture_that_does_not_fit_is_absent_and_a_failure() {
	rocescope run --sim clock-mismatch -D 5 --out run
	on_small_disk $(($(stat -c %s run/dashboard.gp) + 40000)) "$program" plot run --out small
	explained err 'cannot write small/dashboard.png: No space'
	same "$(ls kept)" dashboard.gp
}

test_a_full_disk_leaves_the_status_failed() {
	on_small_disk 64k "$program" run --sim clock-mismatch --out small
	holds kept/run.json '.status == "failed" and (.failure | test("No space")) and .duration_s > 0'
	same "$(find kept -name '*.part')" ''
	on_small_disk 128k "$program" run --sim healthy -a --out small
	holds kept/run.json '.status == "failed"'
}

test_a_capture_that_cannot_be_saved_fails_the_run_and_costs_no_row() {
	start_server
	mkdir run
	echo precious >run/capture.csv
	"${client[@]}" --capture=lo -D 0.3 --interval 10ms --out run >out 2>err || ended=$?
	[ "$(jq .capture run/run.json)" != null ] || skip 'this needs the right to capture'
	explained err 'cannot write run/capture.csv'
	same "${ended:-0} $(wc -l <run/series.csv) $(cat run/capture.csv)" '1 31 precious'
}

test_a_gnuplot_that_hangs_is_stopped_in_time() {
	fake_gnuplot 'echo $$ >pid; echo part; exec sleep 600'
	cc -shared -fPIC -D_GNU_SOURCE -o faults.so "$root/tests/cli/faults.c"
	"$program" run --sim healthy -D 1 --out run >out 2>err &
	run=$!
	eventually test -s pid
	kill -TERM "$run"
	eventually is_gone "$run"
	ends_with 1
	explained err 'gnuplot did not finish'
	cmp out run/report.txt
	eventually is_gone "$(cat pid)"
	touch short-waits
	refused 1 'gnuplot did not finish' timeout 60 env "LD_PRELOAD=$PWD/faults.so" "$program" plot run
	[ ! -e run/dashboard.png ]
}

test_a_new_report_is_not_left_beside_an_old_picture() {
	fake_gnuplot 'echo picture'
	rocescope analyze "$root/tests/formats/1" --out results
	PATH=/nowhere "$program" analyze "$root/tests/formats/1" --to 1 --out results
	[ ! -e results/dashboard.png ]
}

test_readers_refuse_what_is_past_their_limits() {
	cp -r "$root/tests/formats/1" run
	cp run/run.json about
	{ echo '{"format_version": 1, "a": [' && seq 500001 | sed 's/.*/{},/' && echo '1]}'; } >run/run.json
	refused 2 'run.json is too large' rocescope analyze run
	{ echo '{"format_version": 1, "a": [' && seq -s, 2000001 && echo ']}'; } >run/run.json
	refused 2 'run.json is too large' rocescope compare run "$root/tests/formats/1"
	cp about run/run.json
	truncate -s 100G run/run.json
	refused 2 'run.json is too large' rocescope plot run
	rm run/run.json
	mkfifo run/run.json
	refused 2 'run.json: it is not a regular file' timeout 60 "$program" analyze run
	mv about run/run.json
	printf '1,,local,port-down,"%70000s"\n' '' >>run/events.csv
	refused 2 'events.csv has a cell of more than 64 KiB' rocescope analyze run
}

run_tests
