#!/usr/bin/env bash
# perftest's command lines with the program's name swapped. tests/unit/test_perftest_flags.c has each flag.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

data=$root/../shared/data

# A line that is taken for a client's or a server's then fails before it opens any socket.
deviceless() {
	NULLNIC_PORTS=0 "${standin[@]}" "$@"
}

# Starts the server's line. Sets $server, and $to to the words that reach it.
serve_line() {
	rm -rf run server.log
	"${standin[@]}" "$@" --bind_source_ip 127.0.0.1 -p 0 >server.out 2>server.log &
	server=$!
	eventually grep -q listening server.log
	to=(127.0.0.1 -p "$(sed -n 's/.*TCP port \([0-9]*\).*/\1/p' server.log)" --out run)
}

# The same flags at both ends, as people type them. The server must end by itself.
pair() {
	serve_line "$@"
	status 0 timeout 60 "${standin[@]}" "$@" "${to[@]}"
	wait "$server"
	lacks server.log 'Sanitizer|runtime error|died'
}

test_a_pair_of_lines_runs_and_the_server_ends() {
	pair --ib-dev=null0 -i1 -x 0 -FN --report_gbits -s 4K --qp=2 -t 64 -m 1024 -u 18 \
		--tclass=106 -D 0.2 --rate_limit=1000 --rate_units=M --out_json
	holds run/run.json '.settings | .size_bytes == 4096 and .qps == 2 and .depth == 64 and
		.mtu_bytes == 1024 and .ack_timeout == 18 and .tos == 106 and .duration_s == 0.2 and
		(.rate_gbps | near(8.388608; 1e-9))'
	same "$(grep -c "client's settings decide" server.log)" 1
	has server.log 'no effect here: -s -D --qp -t -u -m --tclass --rate_limit --rate_units$'
	holds perftest_out.json '.results.BW_average == .mean_gbps and .results.MsgSize == 4096'
}

test_a_link_gives_the_operation() {
	refused 2 'no test like ib_atomic_lat' deviceless ib_atomic_lat 127.0.0.1
	refused 2 'no UD WRITE' deviceless ib_write_lat -c UD 127.0.0.1
	refused 2 'no UC READ' deviceless ib_read_lat -c UC 127.0.0.1
	refused 2 'no UD READ' deviceless ib_read_bw -c UD 127.0.0.1
	local standin=("${standin[@]:0:2}" ./ib_read_bw)
	ln -s "$program" ib_read_bw
	ln -s "$program" ib_atomic_bw
	pair -n 50 -q 2 -s 1000 -Q 5 -S 3 --flow_label=77 --disable_numa
	holds run/run.json '.total_bytes == 100000 and (.settings | .op == "read" and
		.post_list == 5 and .service_level == 3 and .flow_label == 77)'
	NULLNIC_PORTS=0 refused 2 'no test like ib_atomic_bw' "${standin[@]:0:2}" ./ib_atomic_bw
}

test_a_server_stays_for_a_whole_sweep() {
	pair ib_send_bw -a -c UD -m 256 -s 8 -D 20ms --out_json
	has err '-s has no effect beside -a'
	holds perftest_out.json '[.rows[].bytes] == [2, 4, 8, 16, 32, 64, 128, 256]'
}

test_a_server_takes_all_devices_and_stays_for_them() {
	NULLNIC_DEVICES=2 pair -d all -D 50ms
	holds run/report.json '.rails | length == 2'
}

test_ib_send_lat_is_latency() {
	pair ib_send_lat -F -c UD -s 64 -n 20 -t 1 -q 1 --tclass=106 --report_gbits --out_json --cpu_util
	has err '^CPU: '
	same "$(jq -S 'del(.results, .test_info)' perftest_out.json)" "$(jq -S . run/report.json)"
	holds run/run.json '.kind == "latency" and
		(.settings | .transport == "UD" and .size_bytes == 64 and .tos == 106)'
}

test_ud_sends_until_stopped_and_prints_each_interval() {
	serve_line -c UD -b --run_infinitely -D 0.1
	NULLNIC_DROP=50 "${standin[@]}" -c UD -b --run_infinitely -D 0.1 "${to[@]}" >out 2>err &
	run=$!
	eventually grep -Eq ' 0\.[3-9][0-9]* s ' err
	kill -TERM "$run"
	ends_with 0
	wait "$server"
	holds run/run.json '.settings | .op == "send" and .transport == "UD" and .both_ways'
	local time_s lost
	read -r time_s lost < <(sed -nE 's/.*Z +([0-9.]+) s .*back .*lost ([0-9]+).*/\1 \2/p' err | tail -n 1)
	awk -F, -v to="$time_s" 'NR == 1 || $1 <= to' run/series.csv >part.csv
	[ "$lost" -gt 0 ] || fail "nothing was lost"
	same "$lost" $(($(column_sum part.csv remote_messages_lost) + $(column_sum part.csv local_messages_lost)))
}

test_both_ways_are_summed_as_in_perftest() {
	pair ib_send_bw -b -n 200 -l 8 -r 600 --output=bandwidth --report_gbits
	holds run/run.json '.settings | .op == "send" and .receive_depth == 600'
	holds run/run.json "(.counted_gbps + .counted_gbps_reverse - $(cat out) | fabs) < 1e-5"
}

test_a_terminal_shows_how_much_of_n_is_done() {
	serve_line
	TERM=xterm script -qec "${standin[*]@Q} -n 1000 --rate_limit 0.5 --interval 10ms ${to[*]}" \
		/dev/null >out </dev/null
	has out '\[[# ]+\] +[1-9][0-9]*%'
}

test_each_line_of_an_endless_run_is_its_intervals_mean() {
	status 0 rocescope --sim clock-mismatch --set duration_s=10 --interval 50ms --run_infinitely
	same "$(awk '/simulated\)$/ && $3 == "s" { printf "%s ", $2 }' err)" '5 10 '
	status 0 rocescope --sim clock-mismatch --set duration_s=4 --interval 50ms --run_infinitely \
		-D 2 --output=bandwidth --report_gbits --out run
	same "$(cat out)" "$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "bytes") at = i }
		NR > 1 { sum[$1 > 2] += $at } END { printf "%f\n%f", sum[0] * 4e-9, sum[1] * 4e-9 }' run/series.csv)"
}

test_the_margin_and_the_bare_number_are_those_of_the_report() {
	status 0 rocescope --sim clock-mismatch -D 4 --interval 50ms -f 1 --out run \
		--output=bandwidth --out_json_file a.json --cpu_util
	local mibps
	mibps=$(cat out)
	has err '^CPU: rocescope used [0-9.]+ cores'
	holds a.json ".from_s == 1 and .to_s == 3 and (.results.BW_average | near($mibps; 1e-9)) and
		(.mean_gbps | near($mibps * 8 * 1048576 / 1e9; 1e-9)) and (.results | has(\"CPU_util\")) and
		(.results.MsgRate | near($mibps * 16 / 1e6; 1e-9))"
	status 0 rocescope analyze run --from 1 --to 3 --json
	same "$(jq -S . out)" "$(jq -S 'del(.results, .test_info)' a.json)"
	status 3 rocescope --sim healthy -D 0.1 -s 1M -w 399 --report_gbits --output message_rate
	has out '^0\.04[0-9]{4}$'
}

test_what_cannot_be_done_is_refused_before_any_traffic() {
	refused 2 'use_hl: .*CUDA and ROCm GPUs only' deviceless -d null0 --use_hl=0 127.0.0.1
	refused 2 'use_cuda takes .*not "x"' deviceless -d null0 --use_cuda x
	refused 2 'not both' deviceless latency --use_rocm=0 --use_cuda=0 127.0.0.1
	refused 2 'no DC transport' deviceless serve -c DC
	refused 2 'there is no option --fast$' deviceless --fast 127.0.0.1
	refused 2 'no HOST .* --out is for the client' deviceless --out run
	refused 2 'latency has no option -b' deviceless ib_send_lat -b 127.0.0.1
	refused 2 'no option -F' rocescope analyze -F x
	refused 2 'over twice as long' deviceless -D 4 -f 2 127.0.0.1
	refused 2 'one of: bandwidth message_rate;' deviceless --output=run 127.0.0.1
	refused 2 'one of: latency;' deviceless ib_send_lat --output=bandwidth 127.0.0.1
	refused 2 'for one device' deviceless -d all --output=bandwidth 127.0.0.1
	refused 2 'limit_bw takes a number of 0 or more' deviceless -w 1G 127.0.0.1
	refused 2 'cannot write no/a.json' deviceless --out_json_file=no/a.json 127.0.0.1
	same "$(echo *)" 'err out'
}

test_a_slip_is_not_dialled() {
	refused 2 'no command "anaylze"' deviceless anaylze x
	has err 'did you mean .rocescope analyze'
	refused 2 'no command "serv"' deviceless serv -d null0
	refused 2 'serve must come first' deviceless -d null0 serve
	refused 2 'no command "ib_write_bwx"' deviceless ib_write_bwx
	refused 2 'no command ""' deviceless ''
	touch rates.csv
	refused 2 'no command "rates.csv"' deviceless rates.csv
	refused 1 'no RDMA device' deviceless -d null0 server
	refused 1 'no RDMA device' deviceless ib_write_bw server
	has err 'running for 5 s'
	refused 2 'no RDMA device' deviceless
	has err 'a server for one client'
}

test_an_address_picks_the_gid() {
	serve_line
	refused 1 'no IPv6 GID' "${standin[@]}" --ipv6 "${to[@]}"
	status 0 "${standin[@]}" --source_ip=127.0.0.1 -D 0.05 "${to[@]}"
	lacks err 'no effect'
	wait "$server"
}

# Each is tried as a server's line and as a client's, as far as the search for a device.
test_the_lines_of_the_samples_are_taken() {
	[ -d "$data" ] || skip "no $data"
	local words host count=0
	while read -ra words; do
		for host in '' 127.0.0.1; do
			case "${words[*]}" in
			*--use_cuda) refused 2 'use_cuda (needs a value|takes)' deviceless "${words[@]}" $host ;;
			*data_direct*) refused 2 'plain memory' deviceless "${words[@]}" $host ;;
			*cuda* | *rocm*) refused 1 'no RDMA device|GPU' deviceless "${words[@]}" $host ;;
			*=DC*) refused 2 'no DC transport' deviceless "${words[@]}" $host ;;
			*) refused 1 'no RDMA device' deviceless "${words[@]}" $host ;;
			esac
		done
		count=$((count + 1))
	done < <(grep -rIhoE 'ib_(write|read|send)_(bw|lat) -[^`|]*' "$data" |
		sed -E 's/ ([0-9]+\.){3}[0-9]+//' | sort -u)
	[ "$count" -ge 10 ] || fail "only $count lines"
}

run_tests
