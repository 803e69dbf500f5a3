#!/usr/bin/env bash
# What `analyze` costs on a day at 10 ms, against mawk summing one column of the same file. It needs
# 1.5 GB in TMPDIR. ROWS sets another length. Use an otherwise idle machine.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

rows=${ROWS:-8640000}

# The reference fault: a round trip that climbs for 1.86 s, then CNPs and a dip of 0.3 s.
write_series() { # rows
	mawk -v rows="$1" 'BEGIN {
		srand(1)
		printf "time_s,gbps,bytes,flags,stall_us,rtt_us"
		split("cnp_handled cnp_sent ecn_marked tx_bytes tx_packets cnp_ignored out_of_seq " \
			"seq_nak pause_rx pause_tx", names)
		for (i = 1; i <= 10; i++)
			printf ",local_%s,remote_%s", names[i], names[i]
		print ""
		for (i = 1; i <= rows; i++) {
			phase = (i + 100) % 186
			gbps = 392 + rand() / 5 - (phase < 30) * 2 * (30 - phase)
			bytes = gbps * 1.25e6
			cnps = 3 * !phase
			printf "%.6f,%.6f,%d,,%d,%.3f,%d,0,0,%d,0,%d,%d,%d,%d,%d,0,0,0,0,0,0,0,0,0,0\n",
				i / 100, gbps, bytes, 3 + 20 * rand(),
				5 + rand() / 2 + (phase > 30) * (phase - 30) / 50, cnps, cnps, cnps,
				1.02 * bytes, bytes / 900, bytes / 4096, bytes / 65536
		}
	}'
}

# Prints "seconds kilobytes". The command's output is left in out.
measure() { # command...
	/usr/bin/time -o timing -f '%e %M' "$@" >out
	cat timing
}

test_a_day_takes_at_most_one_and_a_half_times_mawk_in_little_memory() {
	command -v mawk /usr/bin/time >found || true
	[ "$(wc -l <found)" = 2 ] || skip 'this needs mawk and GNU time'
	write_series "$rows" >day.csv
	head -n $((rows / 10 + 1)) day.csv >tenth.csv
	# Or the first timings would share the disk and a core with the file's write-back.
	sync day.csv tenth.csv

	local tenth_s tenth_kb
	read -r tenth_s tenth_kb < <(measure "$program" analyze tenth.csv --json)
	for _ in $(seq "${PAIRS:-5}"); do
		# shellcheck disable=SC2016 # The dollar is mawk's.
		echo "$(measure mawk -F, '{ sum += $2 } END { print sum }' day.csv) $(measure "$program" analyze day.csv --json)"
	done >pairs
	holds out ".rows == $rows and (.period_s | near(1.86; 0.001)) and (.dip_count | near($rows / 186; 0.01))"

	jq -Rn --argjson tenth_s "$tenth_s" --argjson tenth_kb "$tenth_kb" '
		def median: sort | .[length / 2 | floor];
		[inputs | split(" ") | map(tonumber)] | map(.[2] / .[0]) as $ratios
		| { per_mawk: ($ratios | median), least: ($ratios | min), most: ($ratios | max),
		    mawk_s: (map(.[0]) | median), day_s: (map(.[2]) | median), day_kb: (map(.[3]) | median),
		    $tenth_s, $tenth_kb }' pairs >figures
	note "$rows rows: $(jq -c 'map_values(. * 100 | round / 100)' figures)"
	holds figures '.per_mawk <= 1.5 and .day_s <= 12 * .tenth_s and .day_kb <= 1.1 * .tenth_kb'
}

# A dip in every 12 rows, with a counter for each test that keeps something for every dip, and a
# lasting drop that holds the last third of them. The switch's log has the same length each time.
write_dips() { # count
	mawk -v rows=$((12 * $1)) 'BEGIN {
		srand(1)
		print "time_s,gbps,stall_us,rtt_us,local_cnp_handled,local_pause_rx_us"
		for (i = 1; i <= rows; i++) {
			phase = i % 12
			printf "%.2f,%.3f,5,%.2f,%d,%d\n", i / 100,
				392 + rand() / 5 - (phase < 2) * (60 + 20 * rand()) - 150 * (3 * i > 2 * rows),
				5 + phase / 3 + rand() / 2, 3 * !phase, 9 * (phase == 6)
		}
		print "time_s,ecn_marked" >"switch.csv"
		for (i = 0; i < 20000; i++)
			print i / 100 "," int(i / 12) >"switch.csv"
	}' >dips.csv
}

# Without a PATH there is no gnuplot, whose peak would hide ours.
test_ten_times_the_dips_take_a_tenth_more_memory_at_most() {
	local count seconds kb
	[ -x /usr/bin/time ] || skip 'this needs GNU time'
	for count in 50000 500000; do
		write_dips $count
		read -r seconds kb < <(measure env PATH=/nowhere "$program" analyze dips.csv \
			--with switch.csv --every 1h --out $count --json 2>err)
		holds out ".dip_count | near($count; 0.01)"
		note "$count dips: $seconds s and $kb kB"
		echo "$kb" >>peaks
	done
	jq -s . peaks >figures
	holds figures '.[1] <= 1.1 * .[0]'
}

run_tests
