# shellcheck shell=bash disable=SC2154
# The rate, planted dips, and counters under loss.
steps+=(rate dips loss)
[ -z "${IDLE:-}" ] || steps+=(rate_beside_perftest)

b_rate() {
	shape tbf rate 30mbit burst 32k limit 4m
	metered rate load rate -D 4
}

a_rate_beside_perftest() {
	meet perftest
	ib_write_bw -F -u 18 -t 32 -D 8 -f 1 >/dev/null
}

b_rate_beside_perftest() {
	shape tbf rate 30mbit burst 32k limit 4m
	load long-rate -D 12
	meet perftest
	for _ in $(seq 20); do
		sleep 0.5
		ib_write_bw -F -u 18 -t 32 -D 8 -f 1 --report_gbits 192.0.2.1 >perftest.out 2>&1 && break
	done
	shape
}

# Deep dips on a slow link, so that they stand out from what a busy machine does to the rows.
# Fewer or closer ones, or longer rows, could meet their CNPs by chance, and then get no cause.
b_dips() {
	local counters=/dev/shm/sys/class/infiniband/rxe0/ports/1/hw_counters
	mkdir -p $counters
	echo 0 | tee $counters/{rp_cnp_handled,packet_seq_err} >/dev/null
	shape tbf rate 10mbit burst 64k limit 4m
	"$plant" 3000 500 /dev/shm/planted $counters/rp_cnp_handled > >(tc -batch -) &
	load dips -D 27 -s 4K --interval 100ms --sysfs /dev/shm/sys
	kill $!
	wait $!
	cp /dev/shm/planted planted
}

statistics() { # when
	meet "$1"
	rdma -j statistic show link rxe0/1 >"$side.$1.json"
	meet "$1-read"
}

a_loss() {
	statistics before
	statistics after
}

b_loss() {
	shape netem loss 1% rate 30mbit
	statistics before
	attempt loss rocescope run 198.51.100.1 -u 16 -D 2 --out loss
	statistics after
	shape
}

near_perftests_mean() {
	local theirs
	ended long-rate 0
	theirs=$(awk '$1 == 65536 { printf "%.9f", $4 }' "$found/perftest.out")
	note "mean $(jq .mean_gbps "$found/long-rate/report.json") Gb/s, ib_write_bw $theirs"
	holds "$found/long-rate/report.json" ".mean_gbps | near($theirs; 0.02)"
}

test_the_rate_is_what_the_netdev_sent() {
	ended rate 0
	# A message is 16 packets with 58 bytes of headers, and 16 more in the first.
	agrees_with_the_wire rate gbps sent '65536 / (65536 + 16 * 58 + 16)' 0.05
	when_idle holds ratio.json 'near(1; 0.02)'
	holds "$found/rate/report.json" ".mean_gbps | near($(jq 'map(.gbps) | add / length' rows.json); 0.001)"
	when_idle near_perftests_mean
}

test_it_finds_the_roce_v2_gid_from_another_network_and_widens_the_rows() {
	has "$found/rate.err" 'from rxe0/1, GID 1 \(192.0.2.2 on eth0, RoCE v2\)'
	has "$found/rate.err" 'to rxe0/1, GID 1 \(192.0.2.1 on eth0\) of 198.51.100.1'
	holds "$found/rate/run.json" '.settings.interval_s >= 0.05
		and all(.hosts[]; .counters | startswith("hw_counters by netlink"))'
}

test_it_finds_each_planted_dip_their_period_and_their_cnps() {
	local start
	ended dips 0
	note "$(jq -c '{dip_count, period_s, cause}' "$found/dips/report.json")"
	holds "$found/dips/report.json" '.period_s | near(3; 0.02)'
	# The shaper's burst makes up for 50 ms. Past that the rows are noise, in which no dip stands out.
	[ "$(column_median "$found/dips/series.csv" stall_us)" -lt 50000 ] ||
		skip 'the machine held the guest up for over 50 ms in most rows'
	holds "$found/dips/report.json" '.cause == "ecn-congestion" and .counters.local_cnp_handled.tied_to_dips'
	start=$(date -d "$(jq -r .start_utc "$found/dips/run.json")" +%s.%N)
	awk -F, -v start="$start" '
		NR == FNR { if (FNR > 1) { from[FNR] = $1; to[FNR] = $1 + $3 } next }
		{ middle = $1 - start + 0.25 }
		middle > 0.7 && middle < 26.3 {
			planted++
			for (i in from) if (from[i] <= middle && middle <= to[i]) { seen++; break }
		}
		END { print "#   found " seen " of " planted; exit planted < 8 || seen != planted }' \
		"$found/dips/dips.csv" "$found/planted" >&9
	status 0 rocescope plot "$found/dips" --out dips.svg
	has dips.svg 'Mb/s'
}

test_under_loss_both_hosts_sums_equal_what_the_kernel_counted() {
	local side column name rise
	ended loss 0
	while read -r side column name; do
		rise=$(jq -s ".[1][0].$name - .[0][0].$name" "$found/$side".{before,after}.json)
		note "$column $rise"
		[ "$rise" -gt 0 ] || fail "$name did not rise"
		same "$(column_sum "$found/loss/series.csv" "$column")" "$rise"
	done <<-END
		b local_seq_nak rcvd_seq_err
		b local_retransmit completer_retry_err
		b local_tx_packets sent_pkts
		a remote_out_of_seq out_of_seq_request
		a remote_rx_packets rcvd_pkts
	END
}
