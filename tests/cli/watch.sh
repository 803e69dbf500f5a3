#!/usr/bin/env bash
# watch and its metrics, on ports in a --sysfs tree. The tests lean on counts, not on time.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"

GB_IN_WORDS=250000000

test_one_port_gives_a_run_folder_with_its_figures_each_way() {
	add_port mlx5_0
	put mlx5_0 counters/port_xmit_data 777
	find sys -type f -printf '%p %m\n' >before
	start_watch --json --prometheus m.prom
	eventually grep -q '^rocescope_recording{device="mlx5_0",port="1"} 1$' m.prom
	put mlx5_0 counters/port_xmit_data $((777 + 4 * GB_IN_WORDS))
	put mlx5_0 counters/port_rcv_data $GB_IN_WORDS
	put mlx5_0 hw_counters/rp_cnp_handled 1000
	put mlx5_0 hw_counters/np_cnp_sent 3
	eventually grep -q np_cnp_sent,3, run/readings.csv
	# Only then is the burst wholly inside the rows.
	eventually grep -q port_rcv_data,$GB_IN_WORDS, run/readings.csv
	stop_watch
	holds run/run.json '.kind == "watch" and .bytes_are == "port" and .status == "interrupted"
		and .total_bytes == 4e9 and (.hosts.local | .device == "mlx5_0" and .link_gbps == 400
		and has("qos") and .sources.counters.reads > 0)'
	has run/series.csv '^time_s,gbps,bytes,flags,gbps_reverse,bytes_reverse,local_'
	same "$(column_sum run/series.csv bytes_reverse)" 1000000000
	holds out '.watch | (.sent.cnps_per_gb | near(250; 1e-4)) and (.received.cnps_per_gb | near(3; 1e-4))
		and .sent.duty_cycle < 0.5 and .sent.busy_gbps > .sent.mean_gbps
		and .sent.paused_share == null and .loss_events == 0'
	has err ' out .* in .* CNPs [0-9]+$'
	lacks err ' dips '
	has run/report.txt '^Sent: at least .* while busy, duty cycle at most .*; 250 CNPs per GB; pauses not recorded$'
	rocescope analyze run --json | cmp - out
	find sys -type f -printf '%p %m\n' | cmp - before

	has m.prom '^rocescope_recording\{.*\} 0$'
	has m.prom '^rocescope_bytes_total\{device="mlx5_0",port="1",direction="sent"\} 4000000000$'
	has m.prom '^rocescope_cnp_handled_total\{.*host="local"\} 1000$'
	lacks m.prom 'throughput|dips|pause'
	same "$(echo m.*)" m.prom
}

test_all_active_ports_are_watched_and_ranked() {
	local name
	for name in mlx5_{0,1,2,3,10}; do add_port "$name"; done
	echo '1: DOWN' >"$(port_folder mlx5_3)/state"
	start_watch --json
	eventually test -s run/mlx5_10-1/readings.csv
	for name in mlx5_{0,1,2}; do put "$name" counters/port_xmit_data $GB_IN_WORDS; done
	put mlx5_1 hw_counters/rp_cnp_handled 500
	put mlx5_2 hw_counters/packet_seq_err 7
	echo '1: DOWN' >"$(port_folder mlx5_10)/state"
	eventually grep -q port-down run/mlx5_10-1/events.csv
	for name in mlx5_{0,1,2}; do eventually grep -q "port_xmit_data,$GB_IN_WORDS" "run/$name-1/readings.csv"; done
	stop_watch
	holds out '[.ports[] | [.rank, .folder, (.reason | sub(":.*"; ""))]] == [
		[1, "mlx5_2-1", "7 packet loss events"],
		[2, "mlx5_1-1", "500 CNPs per GB while sending"],
		[3, "mlx5_10-1", "link-errors"],
		[4, "mlx5_0-1", "no problems counted, but pauses are not recorded"]]'
	has err '^rocescope: mlx5_10/1: .*port mlx5_10/1 is down'
	holds run/mlx5_0-1/run.json '.settings.interval_s >= 0.1'
	cmp out run/report.json
	rocescope analyze run --json | cmp - out
	rocescope analyze run | cmp - run/report.txt
	has run/mlx5_1-1/report.txt '500 CNPs per GB'
	refused 1 'already holds a run' rocescope watch --sysfs sys -D 1 -d mlx5_0 --out run
	holds run/report.json '.series == .ports and .series[0].name == "mlx5_2"'
	status 0 rocescope plot run
	[ -s run/dashboard.png ]
	mkdir claimed
	touch claimed/run.json.lock
	refused 1 'already holds a run .it has run.json.lock' rocescope watch --sysfs sys -D 1 --out claimed
	same "$(ls claimed)" run.json.lock

	rm run/mlx5_0-1/series.csv
	refused 2 'mlx5_0-1 holds no series.csv' rocescope analyze run
	has out '^3 ports, worst first'
}

test_on_a_terminal_the_ports_table_is_redrawn_in_place() {
	add_port mlx5_0
	add_port mlx5_10
	keep_busy 0.02 mlx5_0 mlx5_10 &
	TERM=xterm script -qfec "stty rows 24 cols 80; echo \$\$ >pid
		PATH=/nowhere exec '$program' watch --sysfs sys --out run" screen </dev/null >/dev/null &
	watching=$!
	eventually grep -qs $'\e\\[2A\e\\[J00:' screen
	kill "$(cat pid)"
	wait "$watching"
	has screen '^mlx5_0/1:   out .* in .* CNPs'
	lacks screen 'Z +[0-9]+ s'
}

test_equal_rails_whose_idle_time_falls_differently_across_rows_do_not_stand_out() {
	awk 'BEGIN { print "time_s,mlx5_0 Gb/s,mlx5_1 Gb/s,mlx5_2 Gb/s"
		split("380 380 380 190 0", b); split("380 380 380 76 114", c)
		for (i = 0; i < 300; i++) print (i + 1) / 10 "," b[i % 5 + 1] "," b[i % 5 + 1] "," c[i % 5 + 1] }' >log.csv
	status 0 rocescope analyze log.csv --json
	holds out '(.series | length) == 3 and any(.series[]; .dip_count > 0) and all(.series[]; .notable | not)'
}

test_a_rail_that_halves_its_bursts_ranks_first_with_the_time_of_day() {
	awk 'BEGIN { print "Time,mlx5_0 Gb/s,mlx5_1 Gb/s,mlx5_2 Gb/s"
		for (i = 1; i < 300; i++) { gbps = i % 10 > 0 && i % 10 < 7 ? 380 : 0
			printf "2026-01-31 02:%02d:%02d,%d,%d,%d\n", i / 60, i % 60, gbps, gbps, gbps / (i > 150 ? 2 : 1) } }' >log.csv
	status 3 rocescope analyze log.csv --json --fail-unless-healthy
	holds out '.series[0] | .name == "mlx5_2" and .cause == "unexplained"
		and .reason == "50% below its peers while busy, since 02:02:30"'
}

test_a_stray_cnp_on_a_quiet_port_ranks_below_a_congested_port() {
	add_port mlx5_0
	add_port mlx5_1
	start_watch --json
	eventually test -s run/mlx5_1-1/readings.csv
	put mlx5_0 counters/port_xmit_data 1000
	put mlx5_0 hw_counters/rp_cnp_handled 1
	put mlx5_1 hw_counters/rp_cnp_handled 5000
	put mlx5_1 counters/port_xmit_data $GB_IN_WORDS
	eventually grep -q port_xmit_data,1000, run/mlx5_0-1/readings.csv
	eventually grep -q port_xmit_data,$GB_IN_WORDS, run/mlx5_1-1/readings.csv
	stop_watch
	holds out '[.ports[].device] == ["mlx5_1", "mlx5_0"] and .ports[1].watch.sent.cnps_per_gb > 1e5'
}

test_rows_are_no_finer_than_the_counters() {
	add_port mlx5_0
	keep_busy 0.02 mlx5_0 &
	status 0 rocescope watch --sysfs sys -D 1.5 --interval 1ms --out run
	has err 'rows of [0-9]+ ms, because the byte counters show nothing finer'
	holds run/run.json '.settings.interval_s >= 0.1 and .status == "complete" and .duration_s == 1.5'
	[ -s run/dashboard.png ]
}

test_a_port_without_byte_counters_has_empty_rates() {
	add_port mlx5_0
	rm -r "$(port_folder mlx5_0)/counters"
	start_watch
	eventually has_rows run 2
	put mlx5_0 hw_counters/rp_cnp_handled 9
	stop_watch
	has out '^Sent: rate not measured; 9 CNPs'
	has err 'no byte counter'
	same "$(cut -d, -f2,3,5,6 run/series.csv | sed 1d | sort -u)" ,,,
	same "$(column_sum run/series.csv local_cnp_handled)" 9
}

test_a_change_of_qos_is_an_event() {
	local override=sys/class/infiniband/mlx5_0/tc/1/traffic_class
	add_port mlx5_0
	mkdir -p "${override%/*}"
	echo 'Global tclass=106' >$override
	start_watch
	eventually test -s run/readings.csv
	echo 'Global tclass=162' 1<>$override
	eventually grep -q 'qos-changed.*106 to 162' run/events.csv
	stop_watch
	holds run/run.json '.hosts.local.qos.tos_override == 106'
}

test_promtool_accepts_the_metrics_of_a_run() {
	PATH=/nowhere "$program" run --sim clock-mismatch -D 5 --out run --prometheus m.prom >out 2>err
	has m.prom "^rocescope_bytes_total\\{.*simulated=\"true\".*\\} $(jq .total_bytes run/run.json)\$"
	has m.prom '^rocescope_dips_total\{.*\} [1-9]'
	promtool_accepts m.prom
}

test_promtool_accepts_the_metrics_of_oddly_named_ports() {
	add_port mlx5_0
	add_port "a\"b\\c{"
	keep_busy 0.02 mlx5_0 &
	start_watch --prometheus m.prom
	eventually grep -q '^rocescope_throughput.*mlx5_0' m.prom
	cp m.prom during
	stop_watch
	grep -qF 'device="a\"b\\c{"' m.prom
	promtool_accepts during
	promtool_accepts m.prom
}

test_metrics_that_cannot_be_written_cost_one_warning_and_the_status() {
	add_port mlx5_0
	keep_busy 0.02 mlx5_0 &
	mkdir metrics
	start_watch --prometheus metrics/m.prom
	eventually test -e metrics/m.prom
	mv metrics gone
	eventually grep -q 'the metrics are out of date' err
	kill -TERM "$watching"
	wait "$watching" || ended=$?
	same "${ended:-0} $(grep -c 'out of date' err)" '1 1'
	explained err 'cannot write metrics/m.prom'
	holds run/report.json '.status == "interrupted"'
}

test_what_cannot_work_is_refused_and_leaves_nothing() {
	local watch=(rocescope watch --sysfs sys -D 1)
	mkdir sys
	refused 1 'no RDMA port in sys/class/infiniband' "${watch[@]}"
	add_port mlx5_0
	add_port mlx5_0 2
	echo '2: INIT' >"$(port_folder mlx5_0 2)/state"
	refused 1 'matches -d and -i; this host has mlx5_0/1, mlx5_0/2 \(down\)' "${watch[@]}" -d mlx5_9
	refused 1 'no active port' "${watch[@]}" -d mlx5_0 -i 2
	refused 2 'takes no HOST' "${watch[@]}" mlx5_0
	refused 2 'folder of nowhere/m.prom' "${watch[@]}" --prometheus nowhere/m.prom
	refused 2 'not a regular file' "${watch[@]}" --prometheus sys
	echo precious >notes
	refused 2 'notes holds no rocescope metrics' "${watch[@]}" --prometheus notes
	cp notes link.prom
	refused 2 'link.prom holds no rocescope metrics' "${watch[@]}" --prometheus link.prom
	ln -sf notes link.prom
	refused 2 'not a regular file' "${watch[@]}" --prometheus link.prom
	mkdir -p sys/class/infiniband/mlx5_{1..64}/ports/1
	refused 2 '65 active ports' "${watch[@]}"
	same "$(echo *) $(cat notes)" 'err link.prom notes out sys precious'
}

run_tests
