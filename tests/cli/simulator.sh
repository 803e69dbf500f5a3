#!/usr/bin/env bash
# The whole path from recorder to report, on the simulator.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_the_reference_case_leaves_its_report_and_picture() {
	status 0 rocescope run --sim clock-mismatch --out run --json
	cmp out run/report.json
	holds out '.simulated and .cause == "clock-mismatch" and .dip_count == 32
		and (.period_s | near(1.86; 0.005)) and (.dip_length_s | near(0.36; 0.03))
		and (.baseline_gbps | near(392.06; 0.0001)) and (.mean_gbps | near(386.4; 0.001))
		and (.clock_offset_ppm | near(2; 0.05)) and .counters.local_cnp_handled.dips_with_rise == 32'
	same "$(cd run && echo *)" \
		'dashboard.gp dashboard.png dips.csv events.csv readings.csv report.json report.txt run.json series.csv'
	same "$(column_sum run/series.csv bytes)" "$(jq .total_bytes run/run.json)"
	has run/dips.csv '^1\.50[0-9]*,2[0-9-]*T[0-9:.]*Z,0\.3[56][0-9]*,1[45]\.'
}

test_simulated_results_say_so_everywhere() {
	status 0 rocescope run --sim clock-mismatch -D 5 --out run
	for file in out err run/{run.json,report.txt,dips.csv,series.csv,dashboard.gp}; do
		grep -qi simulated "$file" || fail "$file does not say so"
	done
	cp run/series.csv alone.csv
	status 0 rocescope analyze alone.csv
	has out '^SIMULATED'
}

test_twice_the_ppm_fills_in_half_the_time_and_none_never() {
	rocescope run --sim clock-mismatch -D 20 --set sender_ppm=4 --out fast --json >fast.json
	holds fast.json '.period_s - 0.36 | near(0.75; 0.01)'
	jq '.sender_ppm = 0' "$root/examples/clock-mismatch.json" >even.json
	rocescope run --sim even.json --out even --json >out
	holds out '.cause == "healthy" and .dip_count == 0 and .period_s == null'
}

test_every_interval_tells_the_same_story() {
	for interval in 100us 1ms 100ms; do
		rocescope run --sim clock-mismatch -D 12 --interval $interval --out $interval --json >out
		holds out '.dip_count == 6 and (.period_s | near(1.86; 0.01)) and .cause == "clock-mismatch"'
	done
}

test_without_counters_and_probe_the_dips_are_unexplained() {
	status 0 rocescope run --sim clock-mismatch -D 12 --no-counters --no-probe --out run
	has out '^Cause: unexplained'
	has out '^Not checked:.*ecn-congestion'
}

test_the_seed_and_the_saved_scenario_repeat_a_run() {
	rocescope run --sim clock-mismatch -D 4 --seed 5 --set kmin_bytes=1e5 --out first
	jq .simulation.scenario first/run.json >saved.json
	rocescope run --sim saved.json --seed 5 --out again
	cmp first/series.csv again/series.csv
	rocescope run --sim saved.json --seed 6 --out other
	status 1 cmp first/series.csv other/series.csv
}

test_a_pipe_gets_a_timestamped_line_a_second() {
	status 0 rocescope run --sim clock-mismatch -D 5 --out run
	same "$(grep -Ec '^2[0-9-]+T[0-9:.]+Z +[1-5] s .*Gb/s.* dips [0-9]+  CNPs [0-9]+' err)" 5
	has err ' 5 s .* dips 2  CNPs 2'
	lacks err $'\033'
}

test_a_folder_that_holds_a_run_is_left_alone() {
	rocescope run --sim healthy -D 1 --out run
	cp -r run before
	refused 1 'run already holds a run' rocescope run --sim clock-mismatch --out run
	refused 1 'run already holds a run' rocescope analyze before --out run
	diff -r before run
	refused 1 'cannot write run/run.json/below' rocescope run --sim healthy --out run/run.json/below
}

test_without_out_each_run_gets_a_folder_of_its_own() {
	rocescope run --sim healthy -D 0.1 &
	rocescope run --sim healthy -D 0.1
	wait $!
	same "$(find . -name report.json | wc -l)" 2
}

test_a_write_that_fails_ends_the_run_and_keeps_the_rows() {
	ulimit -f 100
	refused 1 'cannot write run/series.csv' rocescope run --sim clock-mismatch --out run
	status 0 rocescope analyze run --json
	holds out '.status == "failed" and .dip_count > 5 and (.period_s | near(1.86; 0.005))'
}

test_without_gnuplot_a_run_still_reports_and_leaves_its_script() {
	status 0 env PATH=/nowhere "$program" run --sim clock-mismatch -D 5 --out run
	explained err 'cannot run gnuplot'
	refused 1 'cannot run gnuplot' env PATH=/nowhere "$program" plot run
	gnuplot run/dashboard.gp
	has run/dashboard.png PNG
}

run_tests
