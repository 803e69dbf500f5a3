#!/usr/bin/env bash
# Reading a capture: its time against tshark's on the same file, and its memory against its length.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/forge.sh
. "$root/tests/forge.sh"

# measure NAME COMMAND...: leaves its output in NAME, and its seconds and peak kilobytes in NAME.cost.
measure() {
	local start=$EPOCHREALTIME
	command time -f %M -o peak "${@:2}" >"$1" 2>err
	echo "$start $EPOCHREALTIME $(cat peak)" | awk '{ print $2 - $1, $3 }' >"$1.cost"
}

race() { # what
	local ours theirs
	# So that writing the file back is in neither's time.
	sync in.pcap
	measure theirs tshark -n -r in.pcap -T fields -e frame.time_epoch -e ip.src -e ip.dst \
		-e ip.dsfield -e udp.length -e infiniband.bth.opcode -e infiniband.bth.destqp \
		-e infiniband.bth.psn -e infiniband.aeth.syndrome
	measure ours "$program" analyze in.pcap --json
	holds ours ".capture | .roce_packets == $(wc -l <theirs)
		and .cnp == $(awk '$6 == 129' theirs | wc -l)"
	read -r ours _ <ours.cost
	read -r theirs _ <theirs.cost
	note "$(wc -l <theirs) packets, $1: $ours s, tshark $theirs s: $(jq -n "$theirs / $ours | round") times"
	holds ours "$theirs / $ours >= 20"
}

test_headers_are_read_20_times_as_fast_as_by_tshark() {
	forge 1 400000 4096 128 >in.pcap
	race '128 bytes of each'
}

test_whole_packets_are_too() {
	forge 1 200000 1024 65535 >in.pcap
	race 'whole, with 1 KiB of payload'
}

test_memory_does_not_grow_with_the_file() {
	local short long
	forge 2 100000 4096 64 >short.pcap
	forge 20 100000 4096 64 >long.pcap
	measure short "$program" analyze short.pcap --json
	measure long "$program" analyze long.pcap --json
	holds long '.dip_count == 40'
	read -r _ short <short.cost
	read -r _ long <long.cost
	note "peak $short KB for $(jq .capture.packets short) packets, $long KB for $(jq .capture.packets long)"
	holds long "$long / $short <= 1.2"
}

run_tests
