# shellcheck shell=bash disable=SC2154
# Each operation on each transport, and what becomes of UD messages.
steps+=(flows flow_both_ways flow_loss flow_disorder flow_starved)

shape_at() { # Mb/s
	shape tbf rate "$1mbit" burst 64k limit 4m
}

timed_flow() { # name options...
	metered "$1" load "$1" -s 16K -t 32 "${@:2}" -D 3 --interval 200ms --no-counters
}

a_flows() {
	ip address add 2001:db8::1/64 dev eth0 nodad
	echo 2 >/proc/sys/vm/nr_hugepages
	shape_at 10
	meet flows-ready
	meet flows-done
	echo 0 >/proc/sys/vm/nr_hugepages
	ip address del 2001:db8::1/64 dev eth0
}

b_flows() {
	local gid capture
	ip address add 2001:db8::2/64 dev eth0 nodad
	shape_at 10
	meet flows-ready
	load no-huge-pages --hugepages
	echo 2 >/proc/sys/vm/nr_hugepages
	timed_flow rc-write --hugepages -R
	echo 0 >/proc/sys/vm/nr_hugepages
	timed_flow rc-read --op read -q 2
	gid=$(grep -ls '^2001:0db8' /sys/class/infiniband/rxe0/ports/1/gids/?)
	tcpdump -Z root -i eth0 -s 100 -c 20 -w rc-send.pcap 'ip6 src 2001:db8::2 and udp and greater 1000' 2>tcpdump-flows.log &
	until grep -qs listening tcpdump-flows.log; do sleep 0.1; done
	capture=$!
	metered rc-send attempt rc-send rocescope run 2001:db8::1 -x "${gid##*/}" -u 18 --out rc-send -D 3 \
		--interval 200ms --no-counters --op send -s 16K -t 16 -q 2 --threads 2 --tos 106
	kill $capture 2>/dev/null
	wait $capture
	timed_flow uc-send -c UC --op send
	timed_flow ud-send -c UD -R -s 4K -t 64
	meet flows-done
	ip address del 2001:db8::2/64 dev eth0
}

a_flow_both_ways() {
	shape_at 6
	meet both-ways-ready
	meet both-ways-done
	shape
}

b_flow_both_ways() {
	shape_at 10
	meet both-ways-ready
	timed_flow uc-write -c UC -b -t 16
	load rc-both -b --op read -R -n 11 -q 2 -s 16K --no-counters
	meet both-ways-done
}

a_flow_loss() {
	tc qdisc add dev eth0 clsact
	tc filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff \
		action gact pass random determ drop 50
	meet dropping
	meet datagrams-dropped
	tc -s filter show dev eth0 ingress >dropped.txt
	tc qdisc del dev eth0 clsact
}

b_flow_loss() {
	shape_at 10
	meet dropping
	load ud-counted -c UD -s 1K -n 500 --no-counters
	load ud-timed -c UD -D 2 --interval 100ms --no-counters
	meet datagrams-dropped
}

b_flow_disorder() {
	shape netem delay 10ms reorder 25% limit 10000
	load ud-reordered -c UD -n 500 -s 1024 --no-counters
	shape netem duplicate 5% limit 10000
	load ud-duplicated -c UD -n 500 -s 1024 --no-counters
}

a_flow_starved() {
	local visit
	meet starving
	visit=$(pgrep -n -P "$server")
	kill -STOP "$visit"
	sleep 1
	kill -CONT "$visit"
	meet starved
}

b_flow_starved() {
	shape_at 10
	load ud-starved -c UD -r 128 --interval 50ms --no-counters &
	when_it_has_rows ud-starved
	meet starving
	meet starved
	pkill -INT -x rocescope
	wait $!
	shape
}

# A packet on IPv4 has 58 bytes of headers, and each message has some more.
carried() { # name column sent|received Mb/s header-bytes
	local payload="4096 / (4096 + $5)"
	ended "$1" 0
	# The wire also has the control connection, which is up to 2% of so slow a link.
	agrees_with_the_wire "$1" "$2" "$3" "$payload" 0.05
	# The median row, since a guest that is held up costs the mean of so short a run a percent or two.
	when_idle holds rows.json "map(.gbps / ($4 / 1e3 * $payload))
		| (sort[length / 2 | floor] | near(1; 0.03)) and (add / length | near(1; 0.1))"
}

test_each_operation_on_each_transport_gives_the_rate_of_the_wire() {
	carried rc-write gbps sent 10 61
	carried rc-read gbps received 10 61
	carried rc-send gbps sent 10 78
	carried uc-send gbps sent 10 58
	carried ud-send gbps sent 10 70
}

test_each_direction_is_measured_by_itself() {
	carried uc-write gbps sent 10 62
	carried uc-write gbps_reverse received 6 62
	holds "$found/uc-write/report.json" '.messages.lost == 0 and .reverse.messages.lost == 0'
	ended rc-both 0
	same "$(column_sum "$found/rc-both/series.csv" bytes)" $((11 * 2 * 16384))
	same "$(column_sum "$found/rc-both/series.csv" bytes_reverse)" $((11 * 2 * 16384))
}

# Soft-RoCE leaves the flow label out of its packets, so that is tested on the stand-in.
test_each_qp_has_its_series_over_ipv6() {
	same "$(tshark -r "$found/rc-send.pcap" -T fields -e ipv6.tclass 2>/dev/null | sort -u | xargs printf '%d ')" '106 '
	has "$found/rc-send/qps.csv" '^time_s,length_s,fairness,qp0_gbps,qp1_gbps$'
	holds "$found/rc-send/report.json" '.fairness > 0.9 and ((.per_qp | map(.gbps) | add) / .mean_gbps | near(1; 0.1))'
}

test_huge_pages_that_are_missing_are_named() {
	ended no-huge-pages 1
	explained "$found/no-huge-pages.err" 'cannot get 1 huge pages'
}

columns_add_up() { # name
	local count
	for count in local_messages_sent remote_messages_{received,lost,reordered,duplicated}; do
		same "$(column_sum "$found/$1/series.csv" "$count")" "$(jq ".messages.${count#*messages_}" "$found/$1/report.json")"
	done
}

test_with_every_50th_datagram_dropped_the_loss_is_exact() {
	local dropped
	ended ud-counted 0
	ended ud-timed 0
	dropped=$(sed -n 's/.*dropped \([0-9]*\),.*/\1/p' "$found/dropped.txt")
	note "tc dropped $dropped; $(jq -sc 'map(.messages | {sent, received, lost})' "$found"/ud-{counted,timed}/report.json)"
	# The very last of the 500 is dropped, so no later one shows it missing.
	holds "$found/ud-counted/report.json" '.messages | .sent == 500 and .received == 490 and .lost == 10
		and .lost_in_fabric == 10 and .reordered == 0'
	holds "$found/ud-timed/report.json" ".messages | .lost == $dropped - 10 and .lost == (.sent / 50 | floor)
		and .sent == .received + .lost and .lost_no_buffer == 0"
	columns_add_up ud-counted
	columns_add_up ud-timed
}

test_reordering_and_duplicates_are_not_loss() {
	note "$(jq -sc 'map(.messages | {lost, reordered, duplicated})' "$found"/ud-{reordered,duplicated}/report.json)"
	holds "$found/ud-reordered/report.json" '.messages | .received == 500 and .lost == 0 and .reordered > 0 and .duplicated == 0'
	holds "$found/ud-duplicated/report.json" '.messages | .received == 500 and .lost == 0 and .duplicated > 0'
	columns_add_up ud-reordered
}

test_loss_at_a_receiver_that_is_held_up_is_laid_to_its_buffers() {
	ended ud-starved 0
	note "$(jq -c '{cause, messages}' "$found/ud-starved/report.json")"
	holds "$found/ud-starved/report.json" '.messages | .lost_no_buffer > 100 and .lost_in_fabric == 0
		and .sent == .received + .lost'
	holds "$found/ud-starved/report.json" '.causes["receiver-not-ready"].count > 0'
}
