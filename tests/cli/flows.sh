#!/usr/bin/env bash
# Operations, transports, directions and paths, on the stand-in NIC. All by counts, none by speed.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
export NULLNIC_GBPS=1

# Without gnuplot, which would take most of the time.
flow() { # folder options...
	status 0 env PATH=/nowhere "$(command -v env)" "${client[@]:1}" --no-counters --json --out "$@"
}

each_kind_moves_its_count() {
	local kind n=0 bytes=$((101 * 3 * 1000))
	start_server
	for kind in 'RC write' 'RC read' 'RC send' 'uc WRITE' 'UC send' 'UD send'; do
		flow $((++n)) -c "${kind% *}" --op "${kind#* }" -b -n 101 -q 3 --threads 2 -s 1000
		same "$(column_sum $n/series.csv bytes) $(column_sum $n/series.csv bytes_reverse)" "$bytes $bytes"
		holds $n/run.json ".settings | \"\(.transport) \(.op)\" | ascii_downcase == \"${kind,,}\""
		holds out '(.per_qp | length) == 3 and .reverse.mean_gbps > 0'
	done
	stop_server
}

test_each_operation_on_each_transport_moves_its_count_both_ways() {
	each_kind_moves_its_count
}

test_so_it_does_with_thread_domains_and_the_ibv_wr_calls() {
	export NULLNIC_EXTENDED=1 NULLNIC_LOG=$PWD/verbs
	each_kind_moves_its_count
	has verbs 'alloc_td'
	has verbs 'wr_'
}

test_a_load_takes_an_inline_size_and_a_count_of_outstanding_reads() {
	export NULLNIC_DRIVER=mlx5 NULLNIC_LOG=$PWD/verbs
	start_server
	flow few --op read -o 3 -n 9
	holds few/run.json '.settings.reads == 3'
	flow many --op read -o 200 -n 9
	holds many/run.json '.settings.reads == 16'
	has err 'o is lowered to 16'
	flow plain -s 64 -n 9
	lacks verbs inline
	for extended in 0 1; do
		: >verbs
		NULLNIC_EXTENDED=$extended flow "inline$extended" -s 64 -I 64 -n 9
		same "$(grep -c inline_send verbs)" 9
	done
	stop_server
}

test_broadcom_gets_its_batches_by_ibv_post_send() {
	start_server
	NULLNIC_DRIVER=bnxt_re NULLNIC_EXTENDED=1 NULLNIC_LOG=$PWD/verbs flow run -s 64 -n 100
	has verbs qp_access
	lacks verbs 'wr_'
	stop_server
}

test_a_paced_list_is_no_longer_than_a_paced_message() {
	start_server
	flow run --rate 0.01 -s 16K -l 128 -n 8
	has err '-l 4, because a longer list'
	holds run/run.json '.settings.post_list == 4'
	flow shared --rate 0.008 --threads 4 -n 1
	holds shared/run.json '.settings.size_bytes == 25000'
	stop_server
}

test_the_first_receives_are_never_late() {
	start_server
	NULLNIC_DROP=2 flow run -c UD -b -n 200 -s 2
	holds out '.messages | .lost_in_fabric == 100 and .lost_no_buffer == 0'
	stop_server
}

# The link's own pace ends the faster direction after 0.16 s, and the slower after 0.66 s.
test_a_direction_that_has_sent_its_count_is_not_measured() {
	local transport
	NULLNIC_GBPS=0.02 start_server
	for transport in RC UC; do
		NULLNIC_GBPS=0.08 flow $transport -c $transport -b -n 400 -s 4K -t 4096 --interval 20ms
		same "$(column_sum $transport/series.csv bytes) $(column_sum $transport/series.csv bytes_reverse)" \
			'1638400 1638400'
		holds out '.mean_gbps > 1.2 * .reverse.mean_gbps'
		tail -n 1 $transport/series.csv >last
		has last '^[0-9.]+,,0,[a-z+]*,,[0-9]+,'
	done
	# The other way round, and only the rows after the faster direction's end.
	sed -i '1 { s/gbps,/gbps_reverse,/; s/flags,gbps_reverse,/flags,gbps,/ }' RC/series.csv
	status 0 rocescope analyze RC --json --from "$(awk -F, '$2 == "" { print $1; exit }' RC/series.csv)"
	holds out '.mean_gbps > 0 and (has("reverse") | not)'
	stop_server
}

test_each_direction_has_its_own_rate_and_gate() {
	NULLNIC_GBPS=0.02 start_server
	NULLNIC_GBPS=0.2 status 3 "${client[@]}" -b -D 1 -s 4K -t 4096 --json --out run --fail-below 0.1
	has_rate run 0.2
	has_rate run 0.02 _reverse
	has err 'is below 0.1 Gb/s, the other way'
	has run/report.txt '^Reverse direction: '
	has run/dashboard.gp '^both_ways = 1'
	rocescope analyze run --json | cmp - out
	stop_server
}

test_lost_reordered_and_duplicated_messages_are_counted_exactly() {
	start_server
	NULLNIC_DROP=50 flow lost -c UD -n 2000
	holds out '.messages == {sent: 2000, received: 1960, lost: 40, lost_in_fabric: 40, lost_no_buffer: 0,
		reordered: 0, duplicated: 0, exact: true}'
	same "$(column_sum lost/series.csv remote_messages_lost) $(column_sum lost/series.csv bytes)" "40 $((1960 * 4096))"
	has lost/report.txt '^Messages: 2000 sent, 1960 received, 40 lost \(2%: 40 in the fabric'
	NULLNIC_SWAP=10 flow swapped -c UD -n 105 -s 2
	holds out '.messages | .received == 105 and .lost == 0 and .reordered == 10'
	NULLNIC_TWICE=10 flow doubled -c UC -n 105 -s 2
	holds out '.messages | .received == 105 and .lost == 0 and .duplicated == 10'
	same "$(column_sum doubled/series.csv bytes)" 210
	stop_server
}

test_steady_loss_is_a_finding_and_ctrl_c_keeps_it_exact() {
	start_server
	NULLNIC_DROP=5 NULLNIC_GBPS=0.01 start_run -c UD -s 1K --interval 20ms -t 256
	kill -INT "$run"
	ends_with 0
	holds run/report.json '.causes["packet-loss"].count > 0
		and (.messages | .exact and .lost == (.sent / 5 | floor) and .sent == .received + .lost)'
	stop_server
}

test_a_single_dip_is_laid_to_the_messages_lost_in_it() {
	local blame
	for blame in 'in_fabric packet-loss' 'no_buffer receiver-not-ready'; do
		mkdir -p run
		echo '{"format_version": 1, "settings": {"transport": "UD", "op": "send", "size_bytes": 1000}}' >run/run.json
		# 1,000 messages a row. Ten rows' are missed when the next one comes.
		awk -v blame="${blame% *}" 'BEGIN {
			print "time_s,gbps,remote_messages_lost_in_fabric,remote_messages_lost_no_buffer,remote_messages_received"
			for (i = 1; i <= 200; i++) {
				lost = i == 110 ? 10000 : 0
				came = i >= 100 && i < 110 ? 0 : 1000
				print i / 100 "," came * 0.0008 "," (blame == "in_fabric" ? lost ",0" : "0," lost) "," came
			} }' >run/series.csv
		status 0 rocescope analyze run --json
		holds out ".cause == \"${blame#* }\" and .dip_count == 1 and .confidence == \"strong\" and .ceiling.shortfall_percent == 0"
	done
}

test_a_run_fails_if_nothing_arrives() {
	start_server
	NULLNIC_DROP=1 refused 1 'no message arrived' "${client[@]}" -c UD -n 10 --out run
	holds run/run.json '.messages | .sent == 10 and .lost == 10'
	stop_server
	NULLNIC_DROP=1 start_server
	refused 1 'no message arrived the other way' "${client[@]}" -c UD -b -n 10 --out back
	stop_server
}

test_impossible_requests_are_refused_before_any_traffic() {
	export NULLNIC_LOG=$PWD/verbs
	start_server
	refused 2 'there is no UD READ' "${client[@]}" -c UD --op read
	refused 2 'there is no UD WRITE' "${client[@]}" -c UD --op write
	refused 2 'there is no UC READ' "${client[@]}" -c UC --op read
	refused 2 '4097 B is above the MTU of at most 4096' "${client[@]}" -c UD -s 4097
	refused 2 '2048 B is above the MTU of 1024' "${client[@]}" -c UD -s 2K -m 1024
	refused 2 'rdma_cm does not connect UC' "${client[@]}" -c UC -R
	refused 2 '4 threads need a QP each' "${client[@]}" --threads 4 -q 2
	refused 2 'does not fit a depth of 8' "${client[@]}" -l 16 -t 8
	refused 2 'is a RoCE port, and has no LIDs' "${client[@]}" --dlid 49
	refused 2 '--op takes write, read or send' "${client[@]}" --op atomic
	refused 2 'the simulator has only RC WRITE' rocescope run --sim healthy -c UD
	[ ! -s verbs ] || fail "verbs were used: $(cat verbs)"
	stop_server
}

vectors() { # log
	jq -sc 'map(select(.dlid) | [.dlid, .src_path_bits, .sl, .is_global])' "$1"
}

on_infiniband() {
	export NULLNIC_LMC=3
	NULLNIC_LID=48 NULLNIC_LOG=$PWD/far start_server
	export NULLNIC_LID=16 NULLNIC_LOG=$PWD/near
}

test_both_ends_set_the_path_bits_of_a_dlid() {
	on_infiniband
	flow run --dlid 49 -S 2 -n 10
	# The load's QP, and the probe's.
	same "$(vectors near)" '[[49,1,2,0],[49,1,2,0]]'
	same "$(vectors far)" '[[17,1,2,0],[17,1,2,0]]'
	holds out '.paths | map([.slid, .dlid]) == [[17, 49]]'
	has err 'to null0/1, LID 48 \(LMC 3\)'
	refused 2 '--dlid 56 is not a LID of null0/1 at the remote end: with LMC 3 it has 48 to 55' "${client[@]}" --dlid 56
	refused 2 '--dlid 47 is not a LID' "${client[@]}" --dlid 47
	stop_server
}

test_a_flow_spreads_over_all_paths_with_a_rate_for_each() {
	on_infiniband
	NULLNIC_LMC=1 flow run --dlid all -c UD -b -n 10 -x 0
	same "$(vectors near)" "$(jq -nc '[range(8) | [48 + ., . % 2, 0, 1]]')"
	same "$(vectors far)" "$(jq -nc '[range(8) | [16 + . % 2, ., 0, 1]]')"
	holds out '(.paths | map(.dlid) == [range(48; 56)]) and all(.paths[]; .gbps > 0)'
	has run/report.txt '^Path from LID 17 to 55: '
	stop_server
}

test_each_qp_takes_the_next_flow_label_and_the_probe_the_first() {
	NULLNIC_LOG=$PWD/far start_server
	NULLNIC_LOG=$PWD/near flow run -q 2 --flow-label 4660 --tos 106 -S 3 -n 10
	for end in near far; do
		same "$(jq -sc 'map(select(.dlid) | [.flow_label, .traffic_class, .sl])' $end)" '[[4660,106,3],[4661,106,3],[4660,106,3]]'
	done
	stop_server
}

test_roce_does_not_pair_with_infiniband() {
	start_server
	NULLNIC_LID=16 refused 1 'is InfiniBand, and the remote end offers only' "${client[@]}"
	stop_server
}

test_without_t_the_depth_suits_the_link_and_each_device() {
	NULLNIC_DEPTH=1000 start_server
	flow usual -n 1
	# 2.5 ms at 400G.
	holds usual/run.json '.settings.depth == 1920'
	mkdir -p sys/class/infiniband/null0/ports/1
	echo '100 Gb/sec (4X EDR)' >sys/class/infiniband/null0/ports/1/rate
	flow slower -n 1 -q 2 --sysfs sys
	holds slower/run.json '.settings.depth == 240'
	NULLNIC_DEPTH=4063 flow small -n 1 -s 4K -b
	has err 'depth 3840 instead'
	holds small/run.json '.settings.depth == 3840'
	NULLNIC_DEPTH=4063 refused 1 'QP 1 of depth 4096' "${client[@]}" -t 4096
	status 0 "${standin[@]}" -F 127.0.0.1 -p "$port" -n 1 --out perftest
	holds perftest/run.json '.settings.depth == 128'
	stop_server
}

test_the_server_can_be_read_only_after_the_nonce() {
	NULLNIC_LOG=$PWD/far start_server
	# On a fabric of its own, the client never sees the nonce.
	NULLNIC_FABRIC=$PWD/elsewhere refused 1 'the server at' "${client[@]}" --op read -u 10 --out never
	flow run --op read -n 1
	flow both -b -n 1
	# 1 is IBV_ACCESS_LOCAL_WRITE, 2 is IBV_ACCESS_REMOTE_WRITE and 4 is IBV_ACCESS_REMOTE_READ.
	same "$(grep reg_mr far | jq '.access % 8' | xargs)" '1 1 7 1 3'
	stop_server
}

run_tests
