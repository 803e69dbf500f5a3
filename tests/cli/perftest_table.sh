#!/usr/bin/env bash
# perftest's table from a perftest-style line, read as scripts read it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

# Without gnuplot, since no test here looks at a picture.
standin=(env PATH=/nowhere "${standin[@]:1}")

# Sets $server, and $to to the words that reach it.
serve_line() {
	rm -rf run server.log
	"${standin[@]}" "$@" --bind_source_ip 127.0.0.1 -p 0 >server.out 2>server.log &
	server=$!
	eventually grep -q listening server.log
	to=(127.0.0.1 -p "$(sed -n 's/.*TCP port \([0-9]*\).*/\1/p' server.log)")
}

pair() {
	serve_line "$@"
	status 0 "${standin[@]}" "$@" "${to[@]}" --out run
	wait "$server"
	lacks server.log 'Sanitizer|runtime error|died'
}

rows_of() { # file
	awk '$1 ~ /^[0-9]+$/' "$1"
}

cell() { # file column
	rows_of "$1" | awk -v column="$2" '{ print $column }'
}

has_three_rows() { # file
	[ "$(rows_of "$1" | wc -l)" -ge 3 ]
}

is_empty() { # folder
	[ -z "$(ls -A "$1")" ]
}

test_the_bandwidth_row_is_found_in_each_usual_way() {
	local mibps file
	pair ib_write_bw -n 300 -q 2 --out_json
	mibps=$(printf %.2f "$(jq '.counted_gbps * 1e9 / 8 / 1048576' run/run.json)")
	for file in out server.out; do
		has $file '^ #bytes     #iterations    BW peak\[MiB/sec\]    BW average\[MiB/sec\]   MsgRate\[Mpps\]$'
		has $file $'^ 65536      600              0\\.00               [0-9. ]{7,}\t\t     [0-9]+\\.[0-9]{6}$'
		same "$(grep -A1 '#bytes' $file | tail -n 1 | awk '{ print $4 }')" "$mibps"
		same "$(tail -n 2 $file | head -n 1 | awk '{ print $4 }')" "$mibps"
		same "$(grep 65536 $file | awk '{ print $4 }')" "$mibps"
	done
	same "$(printf %.2f "$(awk -F'[:,]' '/BW_average/ { print $2 }' perftest_out.json)")" "$mibps"
	holds perftest_out.json '.test_info.test == "RDMA_Write_BW_Test" and .results.n_iterations == 600 and
		(.results | keys_unsorted) == ["MsgSize", "n_iterations", "BW_peak", "BW_average", "MsgRate"]'
	has server.out '^\* Waiting for client to connect\.\.\. \*$'
	has err '^Cause: '
	lacks out 'Cause: '
}

test_the_average_of_a_count_covers_all_of_its_messages() {
	serve_line
	# The rate falls to a tenth for half of the time, so the first row lacks the mean of the run.
	NULLNIC_GBPS=1 NULLNIC_DIP=0.1,0.05,0.1 status 0 "${standin[@]}" -n 100 --interval 70ms --report_gbits \
		--out_json "${to[@]}" --out run
	holds perftest_out.json ".results.BW_average | near($(jq '.total_bytes * 8e-9 / .duration_s' run/run.json); 0.01)"
	wait "$server"
}

test_each_end_chooses_its_form_and_needs_no_token() {
	XDG_CONFIG_HOME=$PWD/elsewhere serve_line --report_gbits --out_json_file server.json
	status 0 "${standin[@]}" ib_send_bw -b -D 0.1 --report-both --cpu_util "${to[@]}" --out run
	wait "$server"
	has server.log 'without the token'
	has out '^ +Send Bidirectional BW Test$'
	has out 'MsgRate\[Mpps\]    CPU_Util\[%\]$'
	same "$(cell out 4 | xargs)" "$(jq '.mean_gbps, .reverse.mean_gbps | . * 1e9 / 8 / 1048576' run/report.json |
		xargs | awk '{ printf "%.2f %.2f %.2f", $1 + $2, $1, $2 }')"
	holds server.json ".results.BW_average | near($(jq '.mean_gbps + .reverse.mean_gbps' run/report.json); 1e-9)"
	same "$(cell server.out 5)" "$(cell out 5 | head -n 1)"
}

test_latency_has_nine_columns_and_with_a_time_four() {
	local end
	pair ib_send_lat -n 30 --out_json
	for end in out:local server.out:remote; do
		has "${end%:*}" '^ #bytes #iterations    t_min\[usec\] .*99\.9% percentile\[usec\] $'
		same "$(rows_of "${end%:*}" | xargs)" "2 30 $(jq ".rows[0].${end#*:} | .min_us, .trimmed_max_us, .typical_us,
			.trimmed_mean_us, .trimmed_stdev_us, .trimmed_p99_us, .trimmed_p99_9_us" run/report.json | awk '{ printf "%.2f\n", $1 }' | xargs)"
	done
	holds perftest_out.json '.results.t_avg == .rows[0].local.trimmed_mean_us and (.results | keys_unsorted) == ["MsgSize",
		"n_iterations", "t_min", "t_max", "t_typical", "t_avg", "t_stdev", "percentile_99", "percentile_99.9"]'
	pair ib_send_lat -D 0.5 --out_json
	has out '^ #bytes        #iterations       t_avg\[usec\]    tps average$'
	same "$(rows_of out | awk '{ print NF }')" 4
	holds perftest_out.json '.results | .t_avg * .tps_average | near(500000; 1e-6)'
	# A READ's latency is the whole round trip.
	pair ib_read_lat -D 0.5 --output=latency --out_json
	holds perftest_out.json "(.results | .t_avg * .tps_average | near(1e6; 1e-6)) and
		.results.t_avg == $(cat out) and .test_info.test == \"RDMA_Read_Latency_Test\""
}

test_the_nine_columns_leave_out_the_slowest_pings() {
	pair ib_send_lat -n 3 --out_json
	# Of three pings, the quickest is left for the mean, and the median for the maximum.
	holds perftest_out.json '.results | (.t_avg / .t_min | near(1; 0.005)) and .t_stdev == 0 and
		.t_max == .t_typical and .["percentile_99.9"] == .t_max'
}

test_a_sweep_has_a_row_for_each_size() {
	pair ib_send_lat -a -c UD -m 256 -n 5
	same "$(cell out 1 | xargs)" '2 4 8 16 32 64 128 256'
	same "$(cell server.out 1 | xargs)" '2 4 8 16 32 64 128 256'
	has out 'Connection type : UD'
	status 0 rocescope --sim healthy -a -D 10ms --report_gbits -w 390 --out_json
	same "$(rows_of out | wc -l) $(grep -c '#bytes' out)" '23 1'
	same "$(awk '$1 == 8388608 { print $4 }' out)" "$(printf %.2f "$(jq '.rows[-1].gbps' perftest_out.json)")"
	holds perftest_out.json '.results.MsgSize == 8388608 and .rows[0].gbps < 390'
}

test_a_sweep_prints_each_row_when_its_size_is_done() {
	local name
	for name in ib_write_bw ib_send_lat; do
		serve_line
		: >out
		"${standin[@]}" $name -a -D 0.2 "${to[@]}" --out run >out 2>err &
		run=$!
		eventually grep -q '^ 2 ' out
		kill -TERM "$run"
		ends_with 0
		wait "$server"
		holds run/report.json '.status == "interrupted"'
		same "$(cell out 1)" "$(jq '.rows[] | select(.gbps // .local.mean_us) | .bytes' run/report.json)"
		has server.out '^ 2 '
		same "$(grep -c '#bytes' out) $(grep -c '^---' out)" '1 3'
	done
}

test_a_server_fails_with_its_clients_test() {
	serve_line
	NULLNIC_FAIL=12 status 1 "${standin[@]}" ib_write_bw -D 30 "${to[@]}"
	status 1 wait "$server"
	lacks server.out '#bytes'
}

test_flags_that_change_nothing_are_taken_and_only_the_row_has_the_size() {
	pair ib_send_lat -n 5 -l 1
	pair ib_write_bw -n 5 -w 0
	lacks err '\<65536\>'
}

test_an_endless_run_prints_its_rows_at_both_ends() {
	serve_line --report_gbits
	"${standin[@]}" ib_send_bw --run_infinitely -D 0.1 --report_gbits --rate 0.05 -s 1K "${to[@]}" >out 2>err &
	run=$!
	eventually has_three_rows server.out
	kill -TERM "$run"
	ends_with 0
	wait "$server"
	same "$(grep -c '#bytes' out server.out | xargs)" 'out:1 server.out:1'
	same "$(rows_of out | head -n 3)" "$(rows_of server.out | head -n 3)"
	has <(tail -n 1 out) '^ 1024       [0-9]+           0\.000000            0\.0[0-9]{5}            0\.[0-9]{6}$'
}

test_an_endless_run_ends_with_its_reader() {
	serve_line
	timeout 20 "${standin[@]}" --run_infinitely -D 0.1 "${to[@]}" 2>err | grep -m 2 '^ 65536 ' >out
	same "${PIPESTATUS[*]}" '0 0'
	wait "$server"
}

test_the_limit_judges_the_printed_average() {
	status 0 rocescope --sim healthy -D 0.1 -w 46700
	status 3 rocescope --sim healthy -D 0.1 -w 46800
	has err "w: $(cell out 4 | cut -d. -f1)\.[0-9]+ MiB/s is below 46800 MiB/s"
	# The slower direction is under half of the limit, and the sum over it.
	NULLNIC_GBPS=0.02 serve_line
	NULLNIC_GBPS=1 status 0 "${standin[@]}" -b -s 1K -D 0.3 --report_gbits -w 0.05 "${to[@]}" --out run
	holds run/report.json '.reverse.mean_gbps < 0.025'
}

test_json_and_the_commands_keep_our_report() {
	status 0 rocescope --sim healthy -D 0.2 --json
	holds out '.cause == "healthy"'
	status 0 rocescope run --sim healthy -D 0.2 --out run
	has out '^Cause: healthy'
	lacks out '#bytes'
}

test_no_exit_leaves_a_folder() {
	local victim
	mkdir tmp
	export TMPDIR=$PWD/tmp
	status 0 rocescope --sim healthy -D 0.1
	NULLNIC_PORTS=0 status 1 "${standin[@]}" ib_write_bw 127.0.0.1
	is_empty tmp || fail "left: $(ls tmp)"
	for victim in client server; do
		serve_line
		"${standin[@]}" -D 60 "${to[@]}" >out 2>err &
		run=$!
		eventually grep -q ' s .*dips' err
		! is_empty tmp || fail "nothing is recorded in TMPDIR"
		if [ $victim = client ]; then
			kill -KILL "$run"
			status 1 wait "$server"
		else
			kill -KILL "$server"
			ends_with 1
			# A script must not take a failed test's figures for a result.
			same "$(cat out)" ''
		fi
		eventually is_empty tmp
	done
	same "$(echo rocescope-*)" 'rocescope-*'
	TMPDIR=none refused 1 'cannot make none/rocescope-' rocescope --sim healthy
}

run_tests
