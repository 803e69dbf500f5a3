#!/usr/bin/env bash
# How truly the pacer holds a rate, on the stand-in for a 400G port.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

export NULLNIC_GBPS=392

test_the_median_row_is_within_a_twentieth_of_a_percent() {
	local rate missed=0
	start_server --no-counters
	for rate in 1 100 391.9; do
		status 0 "${client[@]}" -t 4096 -D 5 --rate $rate --out "$rate"
		tail -n +2 "$rate/series.csv" | cut -d, -f2 | sort -g | awk -v rate=$rate '{ row[NR] = $1 } END {
			share = row[int(NR / 2)] / rate
			printf "#   --rate %s: the median row is %.6f of it\n", rate, share
			exit share < 0.9995 || share > 1.0005 }' >&9 || missed=1
	done
	same $missed 0
}

run_tests
