# shellcheck shell=bash disable=SC2154
# doctor --self-test on Soft-RoCE.
steps+=(self_test)

b_self_test() {
	shape
	# The shared disk is slow, and every step has a folder.
	attempt self-test rocescope doctor 198.51.100.1 --self-test -u 18 -D 10 --json --out /dev/shm/self-test
	cp /dev/shm/self-test/report.txt self-test.txt
	rm -r /dev/shm/self-test
}

test_the_self_test_agrees_with_the_kernels_byte_counters() {
	ended self-test 0
	# This kernel's rxe counts no bytes, and its netdev counts the control connection too.
	holds "$found/self-test.out" '.self_test.checks | map({(.id): .}) | add
		| (.["rc-write", "rc-read", "rc-send"] | .result | IN("passed", "note")),
		(.["bytes-sent", "bytes-received"] | .result != "failed"
			and (.figures | .counter_bytes / .payload_bytes | . > 1.01 and . < 1.1))'
	has "$found/self-test.txt" '^  remote: .*rxe0/1.*kernel [0-9]'
	note "$(jq -r '.self_test.checks[] | select(.id == "bytes-sent").text' "$found/self-test.out")"
}
