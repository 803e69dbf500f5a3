#!/usr/bin/env bash
# How truly rocescope reports a known rate, on the 400G stand-in. Every figure is a ratio to what
# was planted, or to another run of the same minute. Use an otherwise idle machine.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

export NULLNIC_GBPS=392

test_the_baseline_is_within_a_thousandth() {
	start_server --no-counters
	status 0 "${client[@]}" -t 4096 -D 10 --out run --json
	note "$(jq -r '"baseline \(.baseline_gbps) Gb/s, \(.baseline_gbps / 392) of the set rate; \(.dip_count) dips"' out)"
	holds out '.baseline_gbps | near(392; 0.001)'
}

# It lasts 1.3 ms, so the time that a thread takes to start would show.
test_a_short_count_is_within_two_percent() {
	start_server --no-counters
	for _ in $(seq 7); do
		"${standin[@]}" 127.0.0.1 -p "$port" -n 1000 --report_gbits --output=bandwidth 2>err
	done | jq -s max >best
	note "the best of 7: $(cat best) Gb/s"
	holds best 'near(392; 0.02)'
}

test_dips_that_perftest_averages_away_give_their_period() {
	export NULLNIC_DIP=0.5,0.005,0.5
	start_server --no-counters
	status 0 "${client[@]}" -t 4096 -D 10 --interval 1ms --out run --json
	note "$(jq -r '"period \(.period_s) s, \(.period_s / 0.5) of the planted; \(.dips_on_beat) of \(.dip_count) dips on the beat; mean \(.mean_gbps) Gb/s"' out)"
	holds out '.period_s | near(0.5; 0.01)'
	stop_server

	# Line by line, because it never ends by itself.
	local perftest=(stdbuf -oL ib_write_bw -F -t 4096 -p "$port" --report_gbits --run_infinitely -D 1)
	LD_PRELOAD=$root/build/tests/nullnic.so timeout 8 "${perftest[@]}" >/dev/null 2>&1 &
	sleep 1
	LD_PRELOAD=$root/build/tests/nullnic.so timeout 6.5 "${perftest[@]}" 127.0.0.1 >theirs 2>&1 || true
	has theirs '^ 65536'
	note "ib_write_bw, a row a second: $(awk '$1 == 65536 { printf "%s ", $4 }' theirs)"
}

# Leaves in $stalls how many rows saw one.
run_through_stalls() { # status options...
	rm -rf run
	start_run -D 8 --fail-on-dips "${@:2}"
	for _ in $(seq 100); do
		kill -STOP "$run"
		# A pause that starts no process, which would lengthen it.
		read -rt 0.001 <>silent || true
		kill -CONT "$run"
		read -rt 0.05 <>silent || true
	done
	ends_with "$1"
	stalls=$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "stall_us") at = i; next }
		$at >= 900' run/series.csv | wc -l)
	note "$(jq -r '"depth \(.settings.depth)"' run/run.json): $stalls rows with a stall, $(jq .dip_count run/report.json) dips"
}

test_a_hundred_stalls_of_a_millisecond_draw_no_dip_at_the_default_depth() {
	mkfifo silent
	start_server
	run_through_stalls 3 -t 128
	run_through_stalls 0
	[ "$stalls" -ge 90 ]
	holds run/report.json '.dip_count == 0'
}

test_the_shortest_rows_are_true_too() {
	start_server --no-counters
	status 0 "${client[@]}" -t 4096 -D 5 --interval 100us --out run --json
	note "$(jq -r '"100 us rows: \(.rows); baseline \(.baseline_gbps / 392) of the set rate; \(.dip_count) dips"' out)"
	holds out '.rows == 50000 and (.baseline_gbps | near(392; 0.001))'
}

run_tests
