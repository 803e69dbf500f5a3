# shellcheck shell=bash
# forge SECONDS PACKETS_A_SECOND PAYLOAD_BYTES SNAP_BYTES: prints a pcap file of WRITEs on four QPs.
# 0.25 s into every half second, a marked packet and a CNP halve the rate for 50 ms.
forge() {
	LC_ALL=C mawk -v seconds="$1" -v rate="$2" -v payload="$3" -v snap="$4" '
	function b(n) { return byte[int(n) % 256] }
	function be(n) { return b(n / 256) b(n) }
	function le(n) { return b(n) b(n / 256) b(n / 65536) b(n / 16777216) }
	function packet(from, tos, opcode, qp, psn, body,    frame) {
		frame = macs be(2048) b(69) b(tos) be(body + 44) le(0) b(64) b(17) be(0) \
			net b(from) net b(3 - from) be(49152) be(4791) be(body + 24) be(0) \
			b(opcode) b(0) be(65535) be(0) be(qp) be(psn / 65536 % 256) be(psn)
		frame = frame substr(filler, 1, body + 4 < snap - 54 ? body + 4 : snap - 54)
		printf "%s", le(1700000000 + us / 1e6) le(us % 1e6) le(length(frame)) le(body + 58) frame
	}
	BEGIN {
		for (i = 0; i < 256; i++) byte[i] = sprintf("%c", i)
		for (filler = "x"; length(filler) < 8192;) filler = filler filler
		macs = le(2) be(2) le(2) be(1)
		net = b(192) b(0) b(2)
		printf "%s", le(2712847316) le(262146) le(0) le(0) le(snap) le(1)
		for (us = 0; us < seconds * 1e6; us += (slow ? 2e6 : 1e6) / rate) {
			was = slow
			slow = int(us / 50000) % 10 == 5
			packet(1, 106 + (slow && !was), 7, 256 + n % 4, int(n / 4), payload)
			if (slow && !was) packet(2, 194, 129, 512, 0, 16)
			n++
		}
	}'
}
