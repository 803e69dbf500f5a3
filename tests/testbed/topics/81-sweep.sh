# shellcheck shell=bash disable=SC2154
# A whole sweep of sizes, and two rails of which one is slower.
steps+=(sweep rails)

b_sweep() {
	shape
	# The shared disk is slow, and every size has a folder.
	attempt sweep rocescope run 198.51.100.1 -u 18 -a -D 0.1 --no-counters --json --out /dev/shm/sweep
	rm -r /dev/shm/sweep
}

add_rails() { # host-part-of-address
	local rail
	arp_ignore=$(cat /proc/sys/net/ipv4/conf/all/arp_ignore)
	# Or eth0 answers ARP for these addresses too, and the packets reach the wrong device.
	echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
	for rail in 1 2; do
		ip link add rail$rail link eth0 type macvlan
		ip address add "198.18.$rail.$1/24" dev rail$rail
		ip link set rail$rail up
		rdma link add rxe$rail type rxe netdev rail$rail
	done
	meet rails-added
}

remove_rails() {
	local rail
	meet rails-loaded
	for rail in 1 2; do
		rdma link delete rxe$rail
		ip link delete rail$rail
	done
	echo "$arp_ignore" >/proc/sys/net/ipv4/conf/all/arp_ignore
}

a_rails() {
	add_rails 1
	remove_rails
}

b_rails() {
	add_rails 2
	tc qdisc add dev rail1 root tbf rate 8mbit burst 32k limit 4m
	tc qdisc add dev rail2 root tbf rate 2mbit burst 8k limit 4m
	load rails -d rxe1,rxe2 -D 1 -s 4K -t 16 --interval 100ms --no-counters --json
	remove_rails
}

test_a_sweep_from_2_b_to_8_mib_completes() {
	ended sweep 0
	holds "$found/sweep.out" '[.rows[].bytes] == [range(1; 24) | pow(2; .)]
		and all(.rows[]; .status == "complete" and .gbps > 0) and .rows[-1].depth < 128'
	note "$(jq -r '"\(.rows[0].mpps * 1e6 | round) messages a second at 2 B, \(.rows[-1].gbps * 1e3 | round) Mb/s at 8 MiB"' "$found/sweep.out")"
}

test_of_two_rails_the_slower_is_shown_alone_and_together() {
	ended rails 0
	holds "$found/rails.out" '[.rails[].far_port] == ["rxe1/1", "rxe2/1"]
		and any(.findings[]; .why == "differ") and all(.rails[]; .together.gbps > 0)
		and .rails[0].alone.gbps > .rails[1].alone.gbps and .rails[1].alone.gbps < 0.0025'
	when_idle holds "$found/rails.out" '.rails[0].alone.gbps > 0.004 and .rails[1].alone.gbps < 0.0022'
	note "$(jq -r '[.rails[] | "\(.name): \(.alone.gbps * 1e5 | round / 100) Mb/s alone, \(.together.gbps * 1e5 | round / 100) together"] | join("; ")' "$found/rails.out")"
}
