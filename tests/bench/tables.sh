#!/usr/bin/env bash
# Ten times the rows or the devices of a table of counters take at most twelve times as long.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# Counters that are refreshed every second and read every 1.5 s, with a dip every 200 rows.
write_table() { # rows devices
	awk -v rows="$1" -v devices="$2" 'BEGIN {
		print "ts,device,port_xmit_data,port_rcv_data,rp_cnp_handled"
		for (i = 0; i < rows; i++) {
			lost += i % 200 >= 192
			words = (9 + int(1.5 * i) - lost) * 1e10
			for (d = 0; d < devices; d++)
				printf "%.1f,mlx5_%d,%.0f,%.0f,%d\n", 1783088000 + 1.5 * i, d, words,
					words / 100, 900 * lost
		}
	}'
}

# The least processor time of three runs.
cost_s() { # rows devices
	write_table "$@" >in.csv
	for _ in 1 2 3; do
		/usr/bin/time -o timing -f '%U %S' "$program" analyze in.csv --json >out 2>err || fail "$(cat err)"
		cat timing
	done | awk '{ print $1 + $2 }' | sort -n | head -n 1
}

scales() { # what small_s large_s
	note "$1: $2 s and $3 s"
	jq -n "$3 / $2" >ratio
	holds ratio '. <= 12'
}

test_ten_times_the_rows() {
	scales '50,000 and 500,000 rows' "$(cost_s 50000 1)" "$(cost_s 500000 1)"
	holds out '.dip_count | near(2500; 0.01)'
}

test_ten_times_the_devices() {
	scales '32 and 320 devices' "$(cost_s 1000 32)" "$(cost_s 1000 320)"
	holds out '.series | length == 320'
}

run_tests
