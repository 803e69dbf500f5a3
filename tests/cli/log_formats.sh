#!/usr/bin/env bash
# `analyze` on the logs of other tools. The samples are generated, and seed the fuzzer too.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

samples=$root/tests/fuzz/log_readers
data=$root/../shared/data

test_one_recording_reads_the_same_in_each_format() {
	for log in loop.txt mlnx_perf.txt prometheus.json; do
		status 0 rocescope analyze --json "$samples/$log"
		holds out '.cause == "pfc-backpressure" and .dip_count == 3 and (.baseline_gbps | near(96; 0.001))'
	done
}

test_hosts_of_a_pdsh_log_are_ranked() {
	status 0 rocescope analyze --json "$samples/pdsh.txt"
	holds out '[.series[] | [.name, .baseline_gbps]] == [["n2 ionic_0", 48], ["n1 ionic_0", 96]]'
}

pair() { # counter rise
	printf '%s: 5\n' tx_bytes_phy "$1"
	printf '%s: %s\n' tx_bytes_phy 9000000000 "$1" $((5 + $2))
}

test_a_pair_without_times_has_a_cause_and_no_figure_per_second() {
	status 0 rocescope analyze "$samples/pair.txt"
	has out '^Cause: packet-loss'
	has out '^Counted: 9000 NAKs'
	lacks out 'Gb/s'
	pair rx_bytes_phy 7000 >both.txt
	status 0 rocescope analyze both.txt
	lacks err 'the rates are from'
	pair rx_prio3_pause_duration 500000 >paused.txt
	status 0 rocescope analyze --json paused.txt
	holds out '.cause == "pfc-backpressure" and .confidence == "weak" and
		(.watch.sent | .paused_s == 0.5 and .paused_share == null)'
	pair rx_prio3_pause 200 >few.txt
	status 0 rocescope analyze --json few.txt
	holds out '.cause == "inconclusive" and .watch.sent.pauses_per_s == null'
}

test_a_scripts_byte_counters_may_have_equals_signs() {
	for i in {10..29}; do echo "17830880$i tx_bytes=${i}000000000 rx_bytes=$i"; done >loop.txt
	status 0 rocescope analyze --json loop.txt
	holds out '.mean_gbps == 8'
}

test_counters_in_a_layout_that_is_not_read_are_declined_by_name() {
	diff <(echo ' packet_seq_err: 5') <(echo ' packet_seq_err: 900') >diff.txt || true
	refused 2 'is the output of diff' rocescope analyze diff.txt
	printf '%s:..........5\n' PortXmitData PortRcvData >perfquery.txt
	refused 2 'is the output of perfquery' rocescope analyze perfquery.txt
	cat /proc/net/dev >dev.txt
	refused 2 'is /proc/net/dev' rocescope analyze dev.txt
}

test_real_snapshots_are_declined_alone_and_read_in_pairs() {
	[ -d "$data/ethtool" ] || skip "no $data/ethtool"
	for snapshot in "$data"/ethtool/{ethtool_S,rdma_statistic}_*; do
		refused 2 'is a single snapshot' rocescope analyze "$snapshot"
		{ cat "$snapshot" && echo && cat "$snapshot"; } >pair.txt
		status 0 rocescope analyze --json pair.txt
		holds out 'all(.series[]? // .; .cause == "inconclusive")'
	done
	sed -E 's/^(rx_crc_errors_phy: ).*/\1999999/' "$data/ethtool/ethtool_S_mlx5_core.txt" |
		cat "$data/ethtool/ethtool_S_mlx5_core.txt" - >pair.txt
	status 0 rocescope analyze --json pair.txt
	holds out '.cause == "link-errors"'
	for other in "$data"/status/*; do
		refused 2 'is the output of (ib|show_gids)' rocescope analyze "$other"
	done
}

test_a_switchs_table_is_declined_with_no_advice_to_read_it_as_one() {
	printf '%s\n' '  Port Rx  PFC0  PFC7' '---------  ----  ----' 'Ethernet0  0  1,204' >pfc.txt
	refused 2 "is SONiC's .show pfc counters" rocescope analyze pfc.txt
	lacks err '--(interval|time-column|rate-)'
}

run_tests
