# shellcheck shell=bash disable=SC2154
# The probe waits in a shaper's queue: one that stands, and one that the pacer fills at a known rate.
steps+=(probe)
[ -z "${IDLE:-}" ] || steps+=(climb)

b_probe() {
	shape tbf rate 5mbit burst 16k limit 4m
	load standing -D 3 --interval 300ms -s 4K -t 32 --no-counters
	load unqueued -D 1.5 --interval 100ms -s 4K -t 32 --rate 1M --no-counters
	shape
}

# The burst lets a guest that was held up catch up, and is spent before the fit begins.
b_climb() {
	shape tbf rate 10mbit burst 32k limit 4m
	load climb -D 9.5 --interval 100ms -s 4K --rate 10.02M
	shape
}

# How many messages of 4 KiB the link sent during each probe's round trip, in rising order.
messages_ahead() { # name
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "rtt_us") at = i; next }
		$at != "" { print $at * $2 * 1e3 / 8 / 4096 }' "$found/$1/series.csv" | jq -s sort >ahead.json
	note "$1: $(jq -c 'map(round)' ahead.json) messages ahead of the probe"
}

test_the_round_trip_is_that_of_the_queue_which_the_pacer_keeps_empty() {
	ended standing 0
	messages_ahead standing
	holds ahead.json 'length >= 4 and (.[length / 2 | floor] | near(32; 0.25))'
	ended unqueued 0
	messages_ahead unqueued
	holds ahead.json 'first < 16'
	holds "$found/unqueued/run.json" '.total_bytes > 0 and .total_bytes <= 1e6 / 8 * 1.5 + .settings.burst_bytes'
	when_idle climbs_at_the_excess_of_arrival_over_drain
}

climbs_at_the_excess_of_arrival_over_drain() {
	ended climb 0
	# The tbf counts Ethernet, IPv4, UDP, BTH, RETH and ICRC: 74 bytes, for a probe too.
	# A row holds one probe at most.
	awk -F, '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == "rtt_us") at = i; next }
		$at != "" && $1 >= 2 && $1 <= 9 { n++; x += $1; y += $at; xx += $1 * $1; xy += $1 * $at }
		END {
			slope = (n * xy - x * y) / (n * xx - x * x) / 1e6
			excess = (10.02e6 * (4096 + 74) / 4096 + n / 7 * 74 * 8) / 10e6 - 1
			printf "#   slope %.4f, excess %.4f, from %d rows\n", slope, excess, n
			exit !(slope > 0.8 * excess && slope < 1.2 * excess)
		}' "$found/climb/series.csv" >&9
}
