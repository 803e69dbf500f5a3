#!/usr/bin/env bash
# How the time to read a benchmark's log grows with its rows, and with its hosts.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

hosts_log() { # hosts rows
	awk -v hosts="$1" -v rows="$2" 'BEGIN {
		for (h = 0; h < hosts; h++) print "n" h ": #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]"
		while (rows--) for (h = 0; h < hosts; h++) { n = 700000 + int(3000 * rand())
			printf "n%d: 65536 %d 0.00 %.2f %.6f\n", h, n, n * 524288 / 1e9, n / 1e6 } }'
}

nccl_log() { # rows
	seq "$1" | awk '{ printf "%d %d float sum -1 %.1f 10.00 17.50 0 %.1f 10.00 17.50 0\n", $1 * 4e3, $1 * 1e3, $1 * .4, $1 * .4 }'
}

ucx_log() { # rows
	head -n 5 "$root/tests/fuzz/perftest/ucx.txt"
	seq "$1" | awk '{ printf "[thread 0] %.0f 50.000 50.000 50.000 20000.00 20000.00 20000 20000\n", $1 * 2e4 }'
}

# Processor time, the best of three.
compare() { # small large
	local TIMEFORMAT='[%U, %S]' log
	for log in "$1" "$2"; do
		for _ in 1 2 3; do time "$program" analyze "$log" >out; done 2>&1 | jq -s 'map(add) | min'
	done | jq -s . >seconds
	note "$(jq -c . seconds)"
	holds seconds '.[1] <= 12 * .[0]'
}

test_ten_times_the_hosts() {
	hosts_log 100 60 >small
	hosts_log 1000 60 >large
	compare small large
}

test_ten_times_the_rows_of_each_host() {
	hosts_log 8 1000 >small
	hosts_log 8 10000 >large
	compare small large
}

test_ten_times_the_rows_of_nccl_tests() {
	nccl_log 5000 >small
	nccl_log 50000 >large
	compare small large
}

test_ten_times_the_rows_of_ucx_perftest() {
	ucx_log 5000 >small
	ucx_log 50000 >large
	compare small large
}

run_tests
