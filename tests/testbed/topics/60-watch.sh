# shellcheck shell=bash disable=SC2154
# watch beside ib_write_bw, without privileges, while a shaper plants dips.
steps+=(watch)

a_watch() {
	ib_write_bw -F -u 18 -t 32 -D 11 >/dev/null &
	local perftest=$!
	until ss -Hltn 'sport = 18515' | grep -q . || ! kill -0 $perftest; do sleep 0.1; done
	meet watch-listening
	meet watch-loaded
	metered watch-far attempt watch-far rocescope watch -D 8 --out watch-far
	wait $perftest
}

watch_as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps -all \
		env PATH=/nowhere /dev/shm/rocescope watch "$@"
}

b_watch() {
	local perftest planter sent=/sys/class/net/eth0/statistics/tx_bytes before
	shape tbf rate 10mbit burst 64k limit 4m
	# Where that user can reach it.
	cp "$program" /dev/shm/rocescope
	touch /dev/shm/no-counter
	before=$(<$sent)
	meet watch-listening
	ib_write_bw -F -u 18 -t 32 -D 11 192.0.2.1 >/dev/null 2>&1 &
	perftest=$!
	while (($(<$sent) - before < 200000)) && kill -0 $perftest; do sleep 0.2; done
	"$plant" 1500 600 /dev/shm/watch-planted /dev/shm/no-counter > >(tc -batch -) &
	planter=$!
	meet watch-loaded
	metered watch attempt watch watch_as_nobody -D 8 --out /dev/shm/watch --prometheus /dev/shm/watch.prom
	kill $planter
	wait $planter
	# It may have ended in a dip, at whose rate perftest would take a minute to finish.
	tc qdisc change dev eth0 root tbf rate 10mbit burst 64k limit 4m
	wait $perftest
	shape
	cp -r /dev/shm/watch{,-planted,.prom} .
	rm -r /dev/shm/{watch,watch-planted,watch.prom,rocescope,no-counter}
}

# Each dip takes the link to a tenth of its rate, and no load on the machine can make it faster.
shows_the_dips() {
	local start
	start=$(date -d "$(jq -r .start_utc "$found/watch/run.json")" +%s.%N)
	jq -s --slurpfile rows rows.json "map(. - $start | select(. > 0 and . < 7.2) as \$at
		| [\$rows[0][] | select(.time_s > \$at and .time_s < \$at + 0.8).gbps] | sort[2])" \
		"$found/watch-planted" >lows.json
	note "Gb/s in the dips: $(jq -c . lows.json)"
	holds lows.json 'length >= 4 and max < 0.002'
	holds rows.json 'map(.gbps) | max > 0.004'
}

test_watch_follows_the_dips_beside_perftest() {
	ended watch 0
	agrees_with_the_wire watch gbps sent 1 0.03
	shows_the_dips
	holds "$found/watch/run.json" '.kind == "watch" and .hosts.local.netdev == "eth0"
		and (.hosts.local.counters | contains("hw_counters by netlink"))
		and all(.hosts.local.sources | .ethtool, .ethtool_std | values; .reads <= 10)'
	holds "$found/watch/report.json" '.watch.sent | .duty_cycle > 0.5 and .cnps_per_gb == null'
	when_idle holds "$found/watch/report.json" '.watch.sent.duty_cycle > 0.95'
	has "$found/watch.prom" '^rocescope_bytes_total\{device="rxe0",port="1",direction="sent"\} [1-9]'
}

test_watch_at_the_far_end_gives_what_the_netdev_received() {
	ended watch-far 0
	agrees_with_the_wire watch-far gbps_reverse received 1 0.03
	holds "$found/watch-far/report.json" ".watch.received.mean_gbps | near($(jq 'map(.gbps) | add / length' rows.json); 0.02)"
}
