#!/usr/bin/env bash
# `analyze` on pcap and pcapng files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/forge.sh
. "$root/tests/forge.sh"

samples=$root/../shared/data

needs_wireshark() {
	command -v tshark >/dev/null || skip "there is no tshark"
}

# A capture's facts, in the words and order of the samples' SOURCES.md.
facts() {
	jq -r '.capture
	| def some(n; what): if n > 0 then "\(n) \(what)" else empty end;
	  def bins: to_entries | map("\(.key): \(.value)") | join(", ");
	"link type \(.link_type), \(.packets) packets, \(.wire_bytes) bytes on the wire, "
	+ (.duration_s * 1e6 | round | "\(. / 1e6 | floor).\(. % 1e6 + 1e6 | tostring | .[1:]) s; ")
	+ ([some(.roce_v1; "RoCEv1"), some(.roce_v2; "RoCEv2"), some(.not_roce; "not RoCE"),
	    some(.pause; "802.3x pause")] | join(", "))
	+ if .roce_packets == 0 then
		.paused[0] as $link
		| "; pause quanta \(if .pause > $link.pauses then "0, " else "" end)\($link.quanta)"
	  else "; opcodes \(.opcodes | bins); \(.qp_numbers) destination QP numbers; DSCP \(.dscp | bins)"
		+ "; ECN field \(.ecn | bins); CNP \(.cnp), CE \(.ce), NAK \(.nak)" end
	+ if .roce_v2 == 0 then ""
	  else "; RoCEv2 ICRC matches in \(.icrc_matches), differs in \(.icrc_differs)" end' "$1"
}

test_every_sample_gives_its_listed_facts() {
	local file name
	[ -d "$samples/pcap" ] || skip "there is no ../shared/data"
	for file in "$samples"/pcap/{ethernet,roce}*.pcap; do
		name=$(basename "$file")
		status 0 rocescope analyze "$file" --json
		same "$(facts out)" "$(sed -n "/^| .$name/s/.* | pcap (us), \(.*\) |$/\1/p" "$samples/SOURCES.md")"
		same "$(cat err)" ""
	done
}

test_native_infiniband_is_refused_with_what_was_readable() {
	[ -d "$samples/pcap" ] || skip "there is no ../shared/data"
	refused 2 'native InfiniBand.*127 packets, 9350 bytes in 0.741021 s' \
		rocescope analyze "$samples/pcap/infiniband_erf_rping.pcap"
}

test_a_capture_becomes_a_run_with_dips_and_a_dashboard() {
	forge 3 4000 1024 64 >in.pcap
	status 0 rocescope analyze in.pcap --out run --json
	holds out '.dip_count == 6 and (.period_s | near(0.5; 0.01))
		and (.baseline_gbps | near(0.032768; 0.001)) and .simulated == false
		and (.capture | .roce_packets == 11406 and .cnp == 6 and .ce == 6 and .nak == 0
			and .pfc == 0 and .share_of_psns == 1 and .direction.from == "192.0.2.1"
			and [.troubled_qps[].qp] == [256, 512] and (.busiest_qps | length) == 5)'
	same "$(column_sum run/series.csv bytes)" $((11400 * 1024))
	same "$(column_sum run/capture.csv payload_bytes)" $((11400 * 1024))
	same "$(column_sum run/series.csv local_capture_cnp)" 6
	same "$(column_sum run/series.csv local_capture_packets)" 11406
	has run/capture.csv '^0.250000,192.0.2.2,192.0.2.1,0x000200,1,0,1,0,0,0,0,0$'
	[ -s run/dashboard.png ] || fail "no dashboard"
	status 0 rocescope analyze run
	same "$(cat out)" "$(cat run/report.txt)"
	has out 'CNP 6, CE 6, NAK 0'
	status 1 rocescope analyze in.pcap --out run
}

test_the_interval_can_be_set_within_a_limit() {
	forge 11 100 1024 64 >in.pcap
	status 0 rocescope analyze in.pcap --interval 500ms --json
	holds out '.rows == 22'
	refused 2 'more than 10000000 rows' rocescope analyze in.pcap --interval 1us
}

test_a_thin_capture_has_counts_and_no_series() {
	forge 0.3 100 1024 64 >in.pcap
	status 0 rocescope analyze in.pcap --out run
	has out 'too little data for a rate'
	[ ! -e run/series.csv ] || fail "there is a series"
	same "$(column_sum run/capture.csv cnp)" 1
	status 0 rocescope analyze run --json
	holds out '.capture.cnp == 1'
	head -c 24 in.pcap >empty.pcap
	status 0 rocescope analyze empty.pcap
	has out 'no RoCE was seen'
}

test_a_file_cut_short_gives_what_came_before() {
	forge 0.2 4000 1024 64 >whole.pcap
	for extra in 7 40; do
		head -c $((24 + 500 * 80 + extra)) whole.pcap >cut.pcap
		status 0 rocescope analyze cut.pcap --json
		has err 'cut short or damaged after packet 500'
		holds out '.capture.roce_packets == 500 and .capture.ended_early and .mean_gbps > 0'
	done
	head -c 50 whole.pcap >cut.pcap
	refused 2 'no packet of the capture' rocescope analyze cut.pcap
	head -c 10 whole.pcap >cut.pcap
	refused 2 'cannot read the capture' rocescope analyze cut.pcap
}

test_other_formats_give_the_same_report() {
	local format
	needs_wireshark
	forge 1 1000 1024 128 >in.pcap
	rocescope analyze in.pcap --json >wanted
	for format in pcapng nsecpcap modpcap; do
		editcap -F $format in.pcap other
		status 0 rocescope analyze other --json
		same "$(cat out)" "$(cat wanted)"
	done
	editcap -s 50 in.pcap short
	status 0 rocescope analyze short
	has out 'capture with -s 128'
	editcap -T ieee-802-11 in.pcap radio
	refused 2 'link type 105 .* 952 packets' rocescope analyze radio
}

test_the_remedy_for_two_snap_lengths_keeps_every_packet() {
	needs_wireshark
	forge 1 1000 1024 128 >in.pcap
	editcap -F pcap -s 80 in.pcap short.pcap
	mergecap -I none -w both.pcapng in.pcap short.pcap
	refused 2 'snapshot length' rocescope analyze both.pcapng
	has err 'editcap -F nsecpcap FILE NEW; .* -w NEW$'
	editcap -F nsecpcap both.pcapng new
	status 0 rocescope analyze new --json
	holds out '.capture.roce_packets == 2 * 952'
}

# Spelt out by hand, so that Wireshark checks our reading of each header.
test_tshark_agrees_on_tunnels_tags_naks_and_pauses() {
	local macs=020000000002020000000001 hosts=c0000201c0000202 v6=20010db80000000000000000000000 frame key filter
	local nak=c00012b7001c00001100ffff00000011000000056000000100000000
	local inner=${macs}0800456b00300000400040110000$hosts$nak
	needs_wireshark
	for frame in \
		"$inner" \
		"${macs}88a800018100606486dd66b00000001c1140${v6}01${v6}02$nak" \
		"${macs}08004500005600004000402f0000${hosts}000088be$inner" \
		"${macs}08004500006200004000402f0000${hosts}100088be000000011001000100000000$inner" \
		"${macs}08004500006600004000402f0000${hosts}100022eb00000001200100010000000000000000$inner" \
		"${macs}08004500006e00004000402f0000${hosts}100022eb000000012001000100000000000000010c00000000000000$inner" \
		"${macs}0800456a00300000400040110000$hosts${nak/60000001/2c000001}" \
		"0180c2000001020000000001880801010008000000000000ffff0000000000000000"; do
		echo "0 $(fold -w 2 <<<"$frame" | paste -sd ' ')"
	done | text2pcap -q - in.pcapng >/dev/null
	status 0 rocescope analyze in.pcapng --json
	holds out '.capture | .nak == 6 and .ce == 6 and .erspan == 4 and .paused == [{priority: 3,
		pauses: 1, quanta: 65535, longest_quanta: 65535}]'
	tshark -r in.pcapng -T fields -E header=y -E separator=, -e infiniband.bth.destqp \
		-e infiniband.aeth.syndrome.opcode -e macc.cbfc.pause_time.c3 >theirs 2>/dev/null
	while read -r key filter; do
		holds out ".capture.$key == $(grep -c "$filter" theirs)"
	done <<-END
		roce_packets ^0x000011,
		nak ,3,
		rnr_nak ,1,
		pfc ,65535$
	END
}

run_tests
