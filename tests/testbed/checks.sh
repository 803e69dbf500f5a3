#!/usr/bin/env bash
# Real verbs on a real kernel: boots the two guests once, then judges what guest.sh left.
# KEEP=DIR keeps those files there.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

cd "$root" || exit 1
if ! why=$(tests/testbed/two-hosts --check); then
	# CI must not pass without it.
	[ -z "${CI:-}" ] || fail "not ok - testbed: $why"
	echo "ok - testbed # SKIP $why"
	exit
fi
found=${KEEP:-$(mktemp -d)}
[ -n "${KEEP:-}" ] || trap 'rm -rf "$found"' EXIT
LIMIT=600 tests/testbed/two-hosts "$found" "tests/testbed/guest.sh a $found" \
	"tests/testbed/guest.sh b $found"
booted=$?

ended() { # name status
	[ "$(cat "$found/$1.status")" = "$2" ] || fail "$1 did not end with $2: $(tail "$found/$1.err")"
}

# It gave this cause and a remedy within 5 s: of NAME.at if there is one, else of its start.
failed_promptly() { # name regex
	ended "$1" 1
	explained "$found/$1.err" "$2"
	cat "$found/$1.times" "$found/$1.at" 2>/dev/null | tr '\n' ' ' |
		awk -v name="$1" '{ seconds = $2 - (NF > 2 ? $3 : $1); printf "#   %s: told in %.1f s\n", name, seconds; exit seconds > 5 }' >&9
}

kept_its_rows() {
	rocescope analyze "$found/$1" --json >kept.json
	holds kept.json '.rows >= 10 and .mean_gbps > 0'
}

test_the_guests_ran_to_the_end() {
	[ $booted = 0 ] || fail "$(tail -n 20 "$found"/[ab].{log,console})"
}

test_the_mean_is_within_2_percent_of_perftests() {
	local theirs
	ended rate 0
	theirs=$(awk '$1 == 65536 { printf "%.9f", $4 }' "$found/perftest.out")
	note "mean $(jq .mean_gbps "$found/rate/report.json") Gb/s, ib_write_bw $theirs"
	holds "$found/rate/report.json" ".mean_gbps | near($theirs; 0.02)"
}

test_it_finds_the_roce_v2_gid_from_another_network_and_widens_the_rows() {
	has "$found/rate.err" 'from rxe0/1, GID 1 \(192.0.2.2 on eth0, RoCE v2\)'
	has "$found/rate.err" 'to rxe0/1, GID 1 \(192.0.2.1 on eth0\) of 198.51.100.1'
	holds "$found/rate/run.json" '.settings.interval_s >= 0.05
		and all(.hosts[]; .counters == "hw_counters by netlink")'
}

test_it_finds_each_planted_dip_their_period_and_their_cnps() {
	local start
	ended dips 0
	note "$(jq -c '{dip_count, period_s, cause}' "$found/dips/report.json")"
	holds "$found/dips/report.json" '(.period_s | near(3; 0.02)) and .cause == "ecn-congestion"
		and .counters.local_cnp_handled.tied_to_dips'
	start=$(date -d "$(jq -r .start_utc "$found/dips/run.json")" +%s.%N)
	awk -F, -v start="$start" '
		NR == FNR { if (FNR > 1) { from[FNR] = $1; to[FNR] = $1 + $3 } next }
		{ middle = $1 - start + 0.25 }
		middle > 0.7 && middle < 29.5 {
			planted++
			for (i in from) if (from[i] <= middle && middle <= to[i]) { seen++; break }
		}
		END { print "#   found " seen " of " planted; exit planted < 9 || seen != planted }' \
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

test_tos_and_mtu_reach_the_wire_from_both_ends() {
	ended wire 0
	paste - - <"$found/wire.txt" >packets
	has packets 'tos 0x6a.*192.0.2.2.[0-9]+ > 192.0.2.1.4791: UDP, length 1040$'
	has packets 'tos 0x6a.*192.0.2.1.[0-9]+ > 192.0.2.2.4791'
	lacks packets 'tos 0x0,|UDP, length [2-9][0-9]{3}'
}

test_several_ports_are_listed_and_pair_by_subnet() {
	ended several 2
	explained "$found/several.err" 'rxe0/1 \(192.0.2.2 on eth0\), rxe7/1 \(203.0.113.2 on m0\)'
	ended paired 0
	holds "$found/paired/run.json" '.hosts.remote.device == "rxe1" and .total_bytes > 0'
}

test_no_device_a_port_that_is_down_and_an_absent_server() {
	failed_promptly none 'no RDMA device'
	failed_promptly down 'rxe0/1 of this host is down'
	failed_promptly absent 'cannot reach a server'
}

test_a_low_limit_on_locked_memory_is_named() {
	failed_promptly memlock 'cannot register'
	has "$found/memlock.err" 'ulimit -l'
}

test_a_server_that_is_killed() {
	failed_promptly killed 'lost the server'
	kept_its_rows killed
}

test_a_port_that_goes_down() {
	failed_promptly cut 'rxe0/1 of this host went down'
	kept_its_rows cut
}

test_a_path_that_dies() {
	ended dead-path 1
	explained "$found/dead-path.err" 'status 12'
	kept_its_rows dead-path
}

test_a_disk_that_fills() {
	failed_promptly full 'No space left'
	has "$found/full.err" 'disk is full'
	kept_its_rows full
}

run_tests
