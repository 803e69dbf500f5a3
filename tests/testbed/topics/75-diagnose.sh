# shellcheck shell=bash disable=SC2154
# `diagnose` over real verbs, without root: it names a random loss, and finds a shaper and its cure.
steps+=(diagnose)

diagnose() { # name options...
	attempt "diagnose-$1" as_nobody env PATH=/nowhere "$program" diagnose 198.51.100.1 \
		--interval 50ms --no-ticket --json --out "/dev/shm/diagnose-$1" "${@:2}"
}

b_diagnose() {
	shape netem loss 3% rate 30mbit
	diagnose loss -D 2 -s 4K -m 1024 -t 16 -u 16
	# The whole window waits in the shaper, which is 0.2 s.
	shape tbf rate 10mbit burst 128k limit 4m
	diagnose shaper -D 1 -s 4K -t 64 -u 19 --no-counters
	shape
}

test_diagnose_names_a_random_loss() {
	ended diagnose-loss 0
	holds "$found/diagnose-loss.out" '.cause == "packet-loss" and .confirmed == "random-loss"
		and (.ruled_out | index("other-senders")) and .cures == [] and (.simulated | not)'
}

test_diagnose_finds_a_shaper_and_the_pace_that_ends_its_queue() {
	ended diagnose-shaper 0
	note "$(jq -c '[.baseline_gbps, (.cures[0] | .arm, .unchanged_rtt_us, .rtt_us)]' "$found/diagnose-shaper.out")"
	holds "$found/diagnose-shaper.out" '.confirmed == "slow-hop" and (.baseline_gbps | near(0.0098; 0.1))
		and (.cures[0] | .name == "pace" and .proven and .rtt_us < .unchanged_rtt_us / 2)
		and (.cures[1] | .name == "rate-limit" and (.tried | not))'
}
