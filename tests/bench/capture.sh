#!/usr/bin/env bash
# Reading a capture: its time against tshark's on the same file, and its memory against its length.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/forge.sh
. "$root/tests/forge.sh"

# measure NAME COMMAND...: leaves its output in NAME, and what it cost in NAME.json.
measure() {
	local TIMEFORMAT='[%R, %U, %S]'
	{ time command time -f %M -o peak "${@:2}" >"$1" 2>err; } 2>seconds
	jq "{wall: .[0], cpu: (.[1] + .[2]), peak_kb: $(cat peak)}" seconds >"$1.json"
}

# race PACKETS PAYLOAD_BYTES SNAP_BYTES. It judges CPU time, which other work disturbs least.
race() {
	forge 1 "$@" >in.pcap
	# So that writing the file back is in neither's time.
	sync in.pcap
	measure theirs tshark -n -r in.pcap -T fields -e frame.time_epoch -e ip.src -e ip.dst \
		-e ip.dsfield -e udp.length -e infiniband.bth.opcode -e infiniband.bth.destqp \
		-e infiniband.bth.psn -e infiniband.aeth.syndrome
	# Ours is too short to average out the machine's noise, so it is the median of five.
	for _ in 1 2 3 4 5; do
		measure ours "$program" analyze in.pcap --json
		cat ours.json
	done >tries
	jq -s 'sort_by(.cpu)[2]' tries >ours.json
	holds ours ".capture | .roce_packets == $(wc -l <theirs)
		and .cnp == $(awk '$6 == 129' theirs | wc -l)"
	jq -s '{cpu: (.[0].cpu / .[1].cpu), wall: (.[0].wall / .[1].wall)} | map_values(floor)' \
		theirs.json ours.json >ratio
	note "$(wc -l <theirs) packets of $2 B, snap length $3: $(jq -c . ratio) times tshark's speed; ours $(jq -c . ours.json)"
	holds ratio '.cpu >= 20'
}

test_headers_are_read_20_times_as_fast_as_by_tshark() {
	race 400000 4096 128
}

test_whole_packets_of_1_kib_are_too() {
	race 200000 1024 65535
}

test_whole_packets_of_4_kib_are_too() {
	race 100000 4096 65535
}

test_memory_does_not_grow_with_the_file() {
	forge 2 100000 4096 64 >short.pcap
	forge 20 100000 4096 64 >long.pcap
	measure short "$program" analyze short.pcap --json
	measure long "$program" analyze long.pcap --json
	holds long '.dip_count == 40'
	note "peak $(jq .peak_kb short.json) KB for $(jq .capture.packets short) packets, $(jq .peak_kb long.json) KB for $(jq .capture.packets long)"
	holds long.json ".peak_kb <= 1.2 * $(jq .peak_kb short.json)"
}

run_tests
