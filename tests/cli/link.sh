#!/usr/bin/env bash
# serve and run, on the stand-in NIC. These count; tests/bench measures.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

set_counter() { # tree name value
	local folder=$1/class/infiniband/null0/ports/1/hw_counters
	mkdir -p "$folder"
	echo "$3" >"$1/draft"
	mv "$1/draft" "$folder/$2"
}

test_a_run_says_what_it_chose_and_its_rows_add_up() {
	start_server
	status 0 "${client[@]}" -D 0.505 --interval 1ms -s 4K -q 3 -t 64 -u 18 -m 1024 --tos 106 --out run --json
	has err 'from null0/1, GID 0 \(127.0.0.1 on lo, RoCE v2\)'
	has err 'to null0/1, GID 0 .* paired by: same subnet'
	holds out '(.simulated | not) and .rows == 505 and .status == "complete" and .mean_gbps > 0'
	holds run/run.json '.settings | [.size_bytes, .qps, .depth, .ack_timeout, .mtu_bytes, .tos] == [4096, 3, 64, 18, 1024, 106]'
	same "$(column_sum run/series.csv bytes)" "$(jq .total_bytes run/run.json)"
	awk -F, 'NR > 1 && $1 != sprintf("%.6f", (NR - 1) / 1000) { exit 1 }' run/series.csv
	stop_server
}

test_both_hosts_counters_arrive_named_or_not() {
	set_counter near rp_cnp_handled 10
	set_counter near packet_seq_err 4294967290
	set_counter far cnpSent 5
	set_counter far '=odd, name' 1
	start_server --sysfs far
	start_run --sysfs near
	set_counter near rp_cnp_handled 13
	set_counter near packet_seq_err 4
	set_counter far '=odd, name' 2
	set_counter far cnpSent 12
	kill -INT $run
	ends_with 0
	same "$(column_sum run/series.csv local_cnp_handled)" 3
	same "$(column_sum run/series.csv local_seq_nak)" 10
	same "$(column_sum run/series.csv remote_cnp_sent)" 7
	has run/readings.csv ",remote,\"'=odd, name\",2,"
	stop_server
}

test_the_probe_and_the_pacer_are_recorded_and_can_be_left_out() {
	start_server
	status 0 "${client[@]}" -D 0.5 --rate 0.8 -s 1M --interval 10ms --out paced
	has err 'messages of 65536 B, because'
	# Never more than the rate and one burst, however the machine holds it up.
	holds paced/run.json '.settings.rate_gbps == 0.8 and .settings.probe
		and .total_bytes > 0 and .total_bytes <= 0.8e9 / 8 * 0.5 + .settings.burst_bytes'
	awk -F, 'NR == 1 && $6 != "rtt_us" || NR > 1 && $6 != "" && $6 < 5 { exit 1 } NR > 1 && $6 { n++ } END { exit !n }' paced/series.csv
	lacks err 'rate has no effect'
	status 0 "${client[@]}" -D 0.05 --rate 399 --out above
	has err 'rate has no effect: .* 400G port carries 392.1 Gb/s'
	status 0 "${client[@]}" -D 0.1 --no-probe --out plain
	lacks plain/series.csv rtt_us
	status 0 "${client[@]}" -D 0.1 -q 1024 -t 1 --out many
	has err 'no round-trip probe'
	refused 2 'a rate such as 391.9' "${client[@]}" --rate 50GB/s
	stop_server
}

test_the_default_tos_is_the_override_then_nccls() {
	set_counter near rp_cnp_handled 0
	start_server
	NCCL_IB_TC=160 status 0 "${client[@]}" --sysfs near -D 0.05 --out nccl
	has err 'ToS 160 .*NCCL_IB_TC'
	holds nccl/run.json '.settings.tos == 160 and all(.hosts[]; .path.dscp == 40 and (.qos | has("pfc")))'
	mkdir -p near/class/infiniband/null0/tc/1
	echo 'Global tclass=106' >near/class/infiniband/null0/tc/1/traffic_class
	NCCL_IB_TC=160 status 0 "${client[@]}" --sysfs near -D 0.05 --out override
	holds override/run.json '.settings.tos == 106'
	stop_server
}

test_a_port_that_others_use_needs_force() {
	set_counter far rx_bytes 0
	start_server --sysfs far
	status 0 "${client[@]}" -D 0.05 --out idle
	holds idle/run.json '.hosts.remote.others_percent == 0'
	# Each step alone is over 1% of a 400G port for ten seconds.
	for ((step = 1; ; step++)); do
		set_counter far rx_bytes $((step * 10000000000))
	done &
	refused 1 'others use .* of port null0/1 of 127.0.0.1' "${client[@]}" -D 0.05 --out busy
	[ ! -e busy ]
	status 0 "${client[@]}" -D 0.05 --out forced --force
	has out 'other traffic used .* of the remote port'
	stop_server
}

# A PCI device with that driver, whose netdev has the name of the stand-in's.
make_nic() { # tree driver
	mkdir -p "$1"/{class/infiniband/null0/{device,ports/1},class/net/lo/statistics,"drivers/$2"}
	ln -s "$PWD/$1/drivers/$2" "$1/class/infiniband/null0/device/driver"
}

test_traffic_that_is_not_rdma_makes_a_port_busy_too() {
	make_nic near mlx5_core
	set_counter near rx_bytes 0
	echo 0 | tee near/class/net/lo/statistics/{rx,tx}_bytes
	start_server
	for ((step = 1; ; step++)); do
		echo $((step * 10000000000)) >draft
		mv draft near/class/net/lo/statistics/tx_bytes
		sleep 0.02
	done &
	refused 1 'others use .* of this host' "${client[@]}" --sysfs near -D 0.05 --out busy
	stop_server
}

test_broadcoms_bytes_are_followed_over_a_refresh() {
	make_nic near bnxt_en
	set_counter near rx_bytes 0
	start_server
	# The end of an earlier run, which the next refresh brings.
	"${client[@]}" --sysfs near -D 0.05 --out idle >out 2>err &
	run=$!
	eventually grep -q 'RC WRITE' err
	set_counter near rx_bytes 50000000000
	ends_with 0
	holds idle/run.json '.hosts.local.others_percent == 0'
	for ((step = 2; ; step++)); do
		sleep 0.6
		set_counter near rx_bytes $((step * 50000000000))
	done &
	refused 1 'others use .* of this host' "${client[@]}" --sysfs near -D 0.05 --out busy
	stop_server
}

test_the_links_speed_is_the_netdevs_where_the_kernel_rounds_it() {
	make_nic near bnxt_en
	make_nic far mlx5_core
	echo '100 Gb/sec (4X EDR)' | tee {near,far}/class/infiniband/null0/ports/1/rate
	echo 800000 | tee {near,far}/class/net/lo/speed
	start_server --sysfs far
	status 0 "${client[@]}" --sysfs near -D 0.05 --rate 380 --out run
	# Verbs says 400G, which would allow a burst of megabytes.
	holds run/run.json '[.hosts.local.link_gbps, .hosts.remote.link_gbps] == [800, 800]
		and .settings.burst_bytes < 300e3'
	echo -1 >near/class/net/lo/speed
	status 0 "${client[@]}" --sysfs near -D 0.05 --out unknown
	holds unknown/run.json '.hosts.local.link_gbps == 100'
	stop_server
}

test_what_both_hosts_share_is_said_once() {
	start_server
	status 0 "${client[@]}" --no-counters -D 0.05 --out run
	has err 'on both hosts: ToS 0,'
	has err 'whether others use the port of either host'
	same "$(grep -c 'DCB settings' err)" 1
	mkdir -p near/class/infiniband/null0/tc/1
	echo 'Global tclass=106' >near/class/infiniband/null0/tc/1/traffic_class
	status 0 "${client[@]}" --sysfs near --tos 2 -D 0.05 --out differ
	has err 'on this host: ToS 106'
	has err 'on 127.0.0.1: ToS 2,'
	stop_server
}

# A report on a run of 125 MB whose sender expects priority $1. The rest are its bytes by priority.
report_on() {
	local expected=$1
	shift
	mkdir -p run
	jq ".hosts.local.path.priority = $expected" "$root/tests/formats/1/run.json" >run/run.json
	{
		echo "time_s,gbps$(printf ',local_prio%d_tx_bytes' $(seq 0 $(($# - 1))))"
		seq 0.01 0.01 1 | sed "s/$/,1$(printf ',%d' "$@")/"
	} >run/series.csv
	status 0 rocescope analyze run
}

test_priorities_that_share_a_queue_share_its_bytes() {
	report_on 2 1300000 1300000 1300000 0
	has out "^Sent on priority 2 \(100% of the port's bytes"
	lacks out Warning
	report_on 2 500000 500000 500000 0
	has out '^Sent on priority 2 '
	report_on 3 1300000 1300000 1300000 0
	has out 'left on the queue of priorities 0,1,2, but .* map them to 3'
	lacks out '^Sent'
	report_on null 1300000 1300000 1300000 0
	lacks out '^Sent|Warning'
}

test_a_trickle_of_other_traffic_is_not_taken_for_ours() {
	report_on 3 200 0 0 0
	has out '^Sent on priority 3 \(expected, not measured'
	lacks out Warning
}

test_each_signal_ends_the_run_with_its_report() {
	start_server
	for signal in INT TERM HUP; do
		# A shell or a CI job may have been started with SIGHUP ignored.
		client=(env --default-signal "${client[@]}")
		start_run
		kill -$signal $run
		ends_with 0
		has out '^Cause: '
		holds run/report.json '.status == "interrupted"'
		has run/dashboard.png PNG
		rm -r run
	done
	stop_server
}

test_a_slow_link_gets_wider_rows_unless_told_otherwise() {
	start_server
	NULLNIC_GBPS=0.03 status 0 "${client[@]}" -D 1.5 --out slow
	has err 'too slow to fill'
	holds slow/run.json '.settings.interval_s >= 0.05'
	NULLNIC_GBPS=0.03 status 0 "${client[@]}" -D 1.5 --interval 5ms --out told
	has err 'a message completes only every'
	holds told/report.json '.rows == 300'
	stop_server
}

test_a_suspended_run_calls_the_gap_its_own() {
	start_server
	# 54 ms of posted work rides out a busy machine. Spread over the suspension, it leaves a dip
	# of 89%.
	NULLNIC_GBPS=10 start_run -t 1024
	kill -STOP $run
	sleep 0.5
	kill -CONT $run
	eventually has_rows run $(($(wc -l <run/series.csv) + 300))
	kill $run
	ends_with 0
	awk -F, '$3 > 0.4 && $4 > 80 && $7 == "host-stall" { found = 1 } END { exit !found }' run/dips.csv
	stop_server
}

test_a_killed_run_keeps_its_rows_and_the_server_serves_on() {
	start_server
	start_run
	"${client[@]}" -D 1 --out beside >/dev/null 2>&1 &
	kill -KILL $run
	wait $!
	holds beside/report.json '.status == "complete"'
	rocescope analyze run --json >out
	holds out '.status == "running" and .rows >= 19'
	stop_server
}

test_a_server_that_dies_stops_or_hangs_ends_the_run() {
	for case in 'KILL:lost the server.*closed' 'TERM:told to shut down' 'STOP:lost the server.*no answer for 4 s'; do
		start_server
		start_run
		if [ "${case%%:*}" = STOP ]; then pkill -STOP -P "$server"; else kill "-${case%%:*}" "$server"; fi
		ends_with 1
		explained err "${case#*:}"
		holds run/report.json '.status == "failed" and .rows >= 20'
		has run/events.csv ',failed,'
		stop_jobs
		rm -r run server.log
	done
}

test_a_server_that_is_absent_leaves_no_folder() {
	start_server
	stop_server
	refused 1 "cannot reach a server at 127.0.0.1, TCP port $port" "${client[@]}" --out run
	[ ! -e run ]
}

test_no_device_and_a_port_that_is_down_are_named() {
	NULLNIC_DOWN=far-down start_server
	NULLNIC_PORTS=0 refused 1 'no RDMA device' "${client[@]}"
	NULLNIC_PORTS=0 refused 1 'no RDMA device' "${standin[@]}" serve --bind 127.0.0.1 -p 0
	refused 1 'no RDMA device mlx5_0; it offers null0/1' "${client[@]}" -d mlx5_0
	refused 1 'no GID at index 3' "${client[@]}" -x 3
	refused 1 '127.0.0.1 has no RDMA device mlx5_0' "${client[@]}" --remote-dev mlx5_0
	refused 1 'cannot listen' "${standin[@]}" serve --bind 127.0.0.1 -p "$port"
	NULLNIC_DOWN=. refused 1 'null0/1 of this host is down' "${client[@]}"
	touch far-down
	refused 1 'null0/1 of 127.0.0.1 is down' "${client[@]}"
	stop_server
}

test_a_far_port_that_stays_down_ends_the_run() {
	NULLNIC_DOWN=far-down start_server
	start_run
	touch far-down
	ends_with 1
	explained err 'null0/1 of 127.0.0.1 went down'
	has run/events.csv 'Z,remote,port-down,'
	stop_server
}

test_a_failed_write_is_explained() {
	start_server
	NULLNIC_FAIL=12 refused 1 'retry counter exceeded \(status 12' "${client[@]}" --out run
	holds run/report.json '.status == "failed" and .rows > 0'
	stop_server
}

test_a_shallow_queue_counts_each_message_and_explains_a_failure() {
	start_server
	# A message lasts 10 ms, so a late poll costs little; and 0.8 Gb/s is passed if any counts twice.
	NULLNIC_GBPS=0.8 status 0 "${client[@]}" -s 1000000 -t 12 -l 2 -D 0.3 --out run
	holds run/report.json '.mean_gbps | . > 0.5 and . < 0.81'
	holds run/run.json ".total_bytes == $(column_sum run/series.csv bytes)"
	NULLNIC_FAIL=12 refused 1 'retry counter exceeded \(status 12' "${client[@]}" -s 64 -t 2 --out failed
	stop_server
}

# Each poll sleeps for as long as four messages last. With fewer in flight the link would idle.
test_a_shallow_queue_stays_full_when_a_poll_finds_several_messages() {
	local extended
	start_server
	for extended in 0 1; do
		NULLNIC_EXTENDED=$extended NULLNIC_SLEEP=1 NULLNIC_GBPS=0.8 \
			status 0 "${client[@]}" -s 50000 -t 15 -D 0.5 --no-probe --out $extended
		holds $extended/report.json '.baseline_gbps > 0.45 and .mean_gbps < 0.81'
	done
	stop_server
}

test_a_run_that_moves_nothing_fails() {
	start_server
	NULLNIC_GBPS=1e-9 refused 1 'no WRITE on' "${client[@]}" -D 0.1 --out run
	stop_server
}

test_a_failed_run_keeps_the_counts_of_its_last_moments() {
	set_counter near local_ack_timeout_err 0
	start_server
	"${client[@]}" --out run --interval 1.5 --sysfs near >out 2>err &
	run=$!
	eventually has_rows run 1
	set_counter near local_ack_timeout_err 7
	kill -KILL "$server"
	ends_with 1
	same "$(column_sum run/series.csv local_ack_timeout)" 7
	has run/dashboard.gp 'ended early: lost the server'
}

test_of_several_ports_the_user_picks_one() {
	export NULLNIC_PORTS=2
	start_server
	refused 2 '2 active ports: null0/1 .* null0/2 ' "${client[@]}"
	status 0 "${client[@]}" -i 2 -D 0.1 --out paired
	holds paired/run.json '.hosts | [.local.port, .remote.port] == [2, 2]'
	status 0 "${client[@]}" -d null0 -i 2 --remote-dev null0/1 -D 0.1 --out told
	holds told/run.json '.hosts | [.local.port, .remote.port] == [2, 1]'
	stop_server
}

send() { # message of under 256 bytes
	printf "\\0\\0\\0\\x$(printf %02x ${#1})%s" "$1" >&3
}

test_the_server_refuses_by_name_and_stays_up() {
	start_server --no-token
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	send '{"type":"hello","version":2,"later":true}'
	send '{"type":"dance"}'
	send '{"type":"stop"}'
	tr -cd '[:print:]' <&3 >answers
	has answers '"ports":.*unknown request ."dance.*"stopped"'
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	send '{"type":"hello","version":7}'
	tr -cd '[:print:]' <&3 >answers
	has answers 'client speaks protocol version 7, and the server version 2.*upgrade rocescope on the server'
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	send '{"type":"hello","version":1}'
	tr -cd '[:print:]' <&3 >answers
	has answers 'client speaks protocol version 1, and the server version 2.*upgrade rocescope on the client'
	status 0 "${client[@]}" -D 0.1 --out run
	stop_server
}

test_a_terminal_gets_one_line_that_is_redrawn() {
	start_server
	LC_ALL=C.UTF-8 TERM=xterm script -qec "${client[*]@Q} -D 1.5 --out run" screen </dev/null >/dev/null
	has screen $'\033\\[K''00:0[01] \[#* *\] +[0-9]+% +[0-9.]+ [GM]b/s  dips [0-9]+  CNPs n/a  (▁|▂|▃|▄|▅|▆|▇|█)'
	lacks screen lowest
	stop_server
}

test_the_sysfs_trees_of_real_hosts_give_their_columns() {
	local trees=$root/../shared/data/sysfs
	[ -d "$trees" ] || skip "$trees is not here"
	mkdir -p {near,far}/class/infiniband
	ln -s "$trees/gpud_h100/class/infiniband/mlx5_bond_0" near/class/infiniband/null0
	ln -s "$trees/node_exporter/class/infiniband/i40iw0" far/class/infiniband/null0
	start_server --sysfs far
	status 0 "${client[@]}" --sysfs near -D 0.3 --out run --json
	has err '17 of the 17 counters of null0/1 cannot be read'
	holds out '.counters | .local_out_of_seq.total == 0 and .remote_tx_bytes.total == null and (has("local_cnp_sent") | not)'
	holds run/run.json '.hosts.local | .firmware == "32.38.3056" and .link_gbps == 200'
	has run/readings.csv ',local,port_xmit_data,230442669431839,counters'
	stop_server
}

run_tests
