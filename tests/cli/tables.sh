#!/usr/bin/env bash
# Tables that are read as a watch: totals, both directions, several devices; gzip and pipes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# Prints 120 rows of the expressions. a is steady bytes at 80 Gb/s; b has 7 dips, in which n rises.
table() { # header expressions
	echo "$1"
	awk 'BEGIN { OFS = ","; OFMT = CONVFMT = "%.0f"; a = b = 5e12
		for (i = 0; i < 120; i++) {
			dip = i % 17 == 9 || i % 17 == 10; t = 1783088000 + i
			a += 1e10; b += dip ? 4e9 : 1e10; n += 900 * dip; r = dip ? 32 : 80
			print '"$2"' } }'
}

report() { # file options...
	status 0 rocescope analyze "$@" --json
}

test_the_best_counters_give_both_directions_and_the_rest_are_named() {
	table ts,tx_bytes,port_xmit_data,rx_bytes,rp_cnp_handled,np_ecn_marked 't, i, b / 4, a / 100, n, 0' >in.csv
	report in.csv
	holds out '.baseline_gbps == 80 and .dip_count == 7 and .cause == "ecn-congestion"
		and (.watch.received.mean_gbps | near(0.8; 0.001))'
	has err 'columns left out: np_ecn_marked$'
}

test_a_receivers_log_is_judged_by_what_it_received() {
	table ts,tx_bytes,rx_bytes,tx_prio3_pause 't, a / 100, b, n' >in.csv
	report in.csv
	holds out '.baseline_gbps == 80 and .dip_count == 7 and .cause == "pfc-backpressure"
		and (.watch.sent.mean_gbps | near(0.8; 0.001))'
}

test_devices_by_row_in_blocks_or_by_column_give_the_same_ranking() {
	local file
	table ts,device,tx_bytes 't, "eth0", a "\n" t, "eth1", b' >rows.csv
	(head -n 1 rows.csv && tail -n +2 rows.csv | sort -s -t, -k2,2) >blocks.csv
	table ts,interface,gbps 't, "eth0", 80 "\n" t, "eth1", r' >rates.csv
	table ts,eth0_tx_bytes,eth0_rx_bytes,eth1_tx_bytes,eth1_rx_bytes 't, a, 7, b, 7' >columns.csv
	table 'Time,eth0 port_xmit_data,eth1 port_xmit_data' 't, a / 4, b / 4' >words.csv
	table '"Time","eth0","eth1"' 't "000", "80 Gb/s", r " Gb/s"' >panel.csv
	table 'Time,"rdma_port_xmit_data_total{device=""eth0"", port=""1""}","rdma_port_xmit_data_total{device=""eth1"", port=""1""}"' \
		't, a / 4, b / 4' >metrics.csv
	for file in *.csv; do
		report "$file"
		holds out '[.series[] | [.name, .dip_count, .baseline_gbps]] == [["eth1", 7, 80], ["eth0", 0, 80]]'
	done
}

test_two_ports_in_turn_are_never_read_as_one() {
	table ts,slot,tx_bytes 't, 0, a "\n" t ".5", 1, b / 2' >in.csv
	refused 2 'falls 120 times' rocescope analyze in.csv --rate-unit total-bytes
}

test_a_netdevs_counters_join_only_a_hosts_one_port() {
	local bytes=node_infiniband_port_data_transmitted_bytes_total
	local pauses='node_ethtool_received_prio3_pause{device=ens1}'
	table "Time,$bytes{device=mlx5_0},$pauses" 't, b, n' >one.csv
	report one.csv
	holds out '.cause == "pfc-backpressure" and .baseline_gbps == 80'
	table "Time,$bytes{device=mlx5_0},$bytes{device=mlx5_1},$pauses" 't, b, a, n' >two.csv
	report two.csv
	holds out '.series[0].cause == "unexplained"'
	has err 'left out, for lack of a byte counter: ens1'
}

test_real_dips_of_one_row_are_not_taken_for_a_cache() {
	table ts,tx_bytes 't, c += i % 10 == 5 ? 5e9 : 1e10' >rare.csv
	report rare.csv
	holds out '.dip_count == 12'
	table ts,tx_bytes,rx_prio3_pause 't, c += i % 4 ? 1e10 : 5e9, p += i % 4 ? 0 : 900' >often.csv
	report often.csv
	holds out '.dip_count == 29 and .cause == "pfc-backpressure"'
}

test_the_ends_of_summer_time_change_no_rate() {
	local hour
	for hour in 01 03; do
		table Time,tx_bytes "sprintf(\"2026-03-08 %s:%02d\", i < 60 ? \"01:59\" : \"$hour:00\", i % 60), a" >in.csv
		report in.csv
		holds out '.mean_gbps == 80 and .dip_count == 0'
		has err 'an hour'
	done
}

test_elapsed_times_and_a_total_under_our_name_are_kept() {
	table t,tx_bytes 'i + 500, b' >in.csv
	report in.csv --from 520 --to 540
	holds out '.dip_count == 1 and .from_s == 520'
	table time_s,gbps,local_pause_rx 'i + 1, r, 1000 + 2 * i' >in.csv
	report in.csv
	holds out '.dip_count == 7 and .cause == "unexplained"'
	has err 'local_pause_rx never falls'
}

test_gzip_and_pipes_give_the_files_result_and_leave_nothing() {
	local file
	mkdir tmp
	export TMPDIR=$PWD/tmp
	table ts,gbps 't, r' >rates.csv
	table ts,eth0_tx_bytes,eth1_tx_bytes 't, a, b' >ports.csv
	for file in rates.csv ports.csv; do
		rocescope analyze $file >expected
		gzip -k $file
		rocescope analyze $file.gz | cmp - expected
		rocescope analyze <(cat $file) | cmp - expected
		gzip <$file | rocescope analyze - | cmp - expected
	done
	head -c 200 ports.csv.gz >cut.gz
	refused 2 'cut.gz is damaged or cut short' rocescope analyze cut.gz
	same "$(ls tmp)" ''
}

test_out_keeps_a_folder_for_each_series_under_a_plain_name() {
	table ts,device,tx_bytes 't, "../a", a "\n" t, "b", b' >in.csv
	PATH=/nowhere "$program" analyze in.csv --out saved --json >first
	same "$(echo saved/*/)" 'saved/1----a/ saved/2-b/'
	report saved
	cmp first out
}

run_tests
