#!/usr/bin/env bash
# The peak memory of a whole run, its report included, against that of one ten times as long, and
# that of reading large files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"

# grows_little SECONDS COMMAND... Without a PATH there is no gnuplot, whose peak would hide ours.
grows_little() {
	local seconds
	[ -x /usr/bin/time ] || skip 'this needs GNU time'
	for seconds in "$1" $((10 * $1)); do
		status 0 /usr/bin/time -f %M -o peak env PATH=/nowhere "${@:2}" -D "$seconds" --out "$seconds" --json
		jq "{ rows, kb: $(cat peak) }" out >>runs
	done
	jq -s '{ short: .[0], long: .[1], ratio: (.[1].kb / .[0].kb) }' runs >figures
	note "$(jq -r '"\(.short.rows) rows in \(.short.kb) kB, \(.long.rows) in \(.long.kb) kB: \(.ratio * 1000 | round / 1000) times"' figures)"
	holds figures '.long.rows == 10 * .short.rows and .ratio <= 1.1'
}

test_ten_times_the_rows_take_a_tenth_more_at_most() {
	add_port null0
	start_server --sysfs sys
	grows_little "${TRIAL_SECONDS:-2}" "${client[@]:1}" --sysfs sys -t 4096 --interval 100us
}

test_so_they_do_with_a_dip_every_two_seconds_in_the_simulator() {
	grows_little 60 "$program" run --sim clock-mismatch
	rm -r runs 60 600
	grows_little 600 "$program" run --sim clock-mismatch
}

perftest_log() { # rows
	echo ' #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]'
	awk -v rows="$1" 'BEGIN { while (rows--) { n = 700000 + int(3000 * rand())
		printf " 65536  %d  0.00  %.2f  %.6f\n", n, n * 524288 / 1e9, n / 1e6 } }'
}

cost_of() { # file options...
	[ -x /usr/bin/time ] || skip 'this needs GNU time'
	/usr/bin/time -q -f "{\"s\": %U, \"bytes\": $(stat -c %s "$1"), \"kb\": %M}" -a -o costs \
		"$program" analyze "$@" >out 2>err || [ $? = 2 ]
}

test_large_files_cost_in_proportion_to_their_size() {
	perftest_log 190000 >rows
	{ perftest_log 1 && seq 5000000 | sed 's/.*/1 1 1/'; } >ones
	mkdir run
	{ echo '[' && seq 8000000 | sed 's/.*/{},/' && echo '1]'; } >run/run.json
	cost_of rows --json
	holds out '.rows | length == 190000'
	cost_of ones
	cost_of run
	has err 'too large'
	jq -s . costs >figures
	note "$(jq -r 'map("\(.s) s and \(.kb) kB") | "190,000 rows: \(.[0]); 30 MB of numbers: \(.[1]); a run.json of 32 MB: \(.[2])"' figures)"
	holds figures '1000 * .[0].kb < 8 * .[0].bytes and .[1].s < 2 * .[0].s and .[2].kb < .[0].kb'
}

run_tests
