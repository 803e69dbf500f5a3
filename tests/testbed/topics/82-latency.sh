# shellcheck shell=bash disable=SC2154
# Pings of each operation over a known delay; stalls planted on each host; and lost pings.
steps+=(latency latency_stalls latency_loss)
[ -z "${IDLE:-}" ] || steps+=(latency_beside_perftest)
beside_perftest=(RC-send UD-send RC-write RC-read)

pings() { # name options...
	attempt "$1" rocescope latency 198.51.100.1 -u 18 --out "$@"
}

b_latency() {
	shape netem delay 50ms
	pings delayed-RC -n 20
	pings delayed-UD -c UD -n 20
	pings delayed-write --op write -s 1025 -n 8 --no-counters
	pings delayed-read --op read -o 1 -n 8 --no-counters
	shape
	pings cm-write --op write -R -n 8 --no-counters
	pings cm-read --op read -R -n 8 --no-counters
}

a_latency_beside_perftest() {
	local kind
	for kind in "${beside_perftest[@]}"; do
		meet "latency-$kind"
		"ib_${kind#*-}_lat" -F -u 18 -c "${kind%-*}" -n 200 >/dev/null
	done
}

b_latency_beside_perftest() {
	local kind
	for kind in "${beside_perftest[@]}"; do
		pings "latency-$kind" -c "${kind%-*}" --op "${kind#*-}" -n 200
		meet "latency-$kind"
		for _ in $(seq 40); do
			sleep 0.2
			"ib_${kind#*-}_lat" -F -u 18 -c "${kind%-*}" -n 200 192.0.2.1 >"perftest-$kind.out" 2>&1 && break
		done
	done
}

# Twice, so that it may hit either direction. Leaves the time at which each began.
plant_stalls() { # process
	for _ in 1 2; do
		kill -STOP "$1"
		echo "$EPOCHREALTIME" >>"latency-stalls.$side"
		sleep 0.2
		kill -CONT "$1"
		sleep 0.3
	done
}

a_latency_stalls() {
	meet latency-stall-a
	plant_stalls "$(pgrep -n -P "$server")"
	meet latency-stall-b
}

b_latency_stalls() {
	local run
	PATH=/nowhere "$program" latency 198.51.100.1 -c UD --ping-timeout 5 -D 60 --out latency-stalls \
		>latency-stalls.out 2>latency-stalls.err &
	run=$!
	until grep -qs ,remote,measured, latency-stalls/latency.csv || ! kill -0 $run; do sleep 0.2; done
	meet latency-stall-a
	meet latency-stall-b
	plant_stalls $run
	kill $run
	wait $run
	echo $? >latency-stalls.status
}

a_latency_loss() {
	tc qdisc add dev eth0 clsact
	# Only SENDs with immediate data, on either transport: a lost ACK delays nothing.
	tc filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff \
		match u8 0x05 0x1f at 28 action gact pass random determ drop 45
	meet latency-lossy
	meet latency-lost
	tc qdisc del dev eth0 clsact
}

b_latency_loss() {
	meet latency-lossy
	pings latency-loss-UD -c UD -n 100 --ping-timeout 0.3
	attempt latency-loss-RC rocescope latency 198.51.100.1 -u 16 -n 100 --out latency-loss-RC
	meet latency-lost
}

# A busy machine only adds to a ping, so the quickest one stands for the path.
test_the_latency_is_half_of_a_planted_round_trip_on_rc_and_ud() {
	local transport
	for transport in RC UD; do
		ended "delayed-$transport" 0
		note "$transport: $(jq -r '.rows[0] | "\(.local.min_us) and \(.remote.min_us)"' \
			"$found/delayed-$transport/report.json") us at least, with 50 ms one way"
		holds "$found/delayed-$transport/report.json" 'all(.rows[0] | .local, .remote;
			.pings + .lost == 20 and .min_us > 24.7e3 and .min_us < 49e3)'
	done
	when_idle near_perftests_latency
}

test_a_write_is_half_of_a_planted_round_trip_and_a_read_all_of_it() {
	local op
	for op in write read; do
		ended "delayed-$op" 0
		note "$op: $(jq -r '.rows[0] | "\(.local.min_us) and \(.remote.min_us)"' \
			"$found/delayed-$op/report.json") us at least, with 50 ms one way"
	done
	holds "$found/delayed-write/report.json" '.rows[0] | all(.local, .remote;
		.pings == 8 and .min_us > 24.7e3) and 2 * .local.mean_us * 8 <= .duration_s * 1e6'
	holds "$found/delayed-read/report.json" '.rows[0] | all(.local, .remote;
		.pings == 8 and .min_us > 49.4e3) and .local.mean_us * 8 <= .duration_s * 1e6'
}

test_writes_and_reads_are_timed_over_rdma_cm() {
	local op
	for op in write read; do
		ended "cm-$op" 0
		holds "$found/cm-$op/report.json" '.settings.rdma_cm and all(.rows[0] | .local, .remote; .pings == 8)'
	done
}

near_perftests_latency() {
	local kind theirs
	for kind in "${beside_perftest[@]}"; do
		ended "latency-$kind" 0
		theirs=$(awk '$1 == 2 && $2 == 200 { print $5 }' "$found/perftest-$kind.out")
		note "$kind: $(jq -r '.rows[0] | "\(.local.typical_us) and \(.remote.typical_us)"' \
			"$found/latency-$kind/report.json") us, perftest $theirs"
		# Emulated guests are uneven, so this is loose.
		holds "$found/latency-$kind/report.json" "all(.rows[0] | .local, .remote;
			.pings + .lost == 200 and .typical_us > $theirs / 20 and .typical_us < $theirs * 20)"
	done
}

test_stalls_of_200_ms_are_laid_to_the_host_on_which_they_were_planted() {
	local host
	ended latency-stalls 0
	for host in local remote; do
		# One that falls on a change of turn delays a ping from each host.
		holds "$found/latency-stalls/report.json" "[.rows[0].outliers[]
			| select(.cause == \"$host-scheduling\" and .${host}_gap_us >= 190e3)] | length >= 2"
	done
	note "$(jq -c '[.rows[0].outliers[] | select(.round_trip_us >= 190e3) | [.from, .cause]]' \
		"$found/latency-stalls/report.json")"
	holds "$found/latency-stalls/report.json" 'all(.rows[0].outliers[]
		| select(.round_trip_us >= 190e3); .cause | endswith("-scheduling"))'
}

test_a_dropped_ping_is_lost_on_ud_and_laid_to_the_fabric_on_rc() {
	ended latency-loss-UD 0
	ended latency-loss-RC 0
	holds "$found/latency-loss-UD/report.json" '.rows[0] | all(.local, .remote; .pings + .lost == 100)
		and ([.local, .remote | .lost, .warm_up.lost] | add) >= 2'
	holds "$found/latency-loss-RC/report.json" '.rows[0] | .local.lost + .remote.lost == 0
		and any(.outliers[]; .cause == "fabric" and .round_trip_us > 50e3)'
}
