# shellcheck shell=bash disable=SC2154
# Settings on the wire, and the pairing of ports.
steps+=(wire pairs)

# tcpdump sees Soft-RoCE's packets, and so what the settings did on the wire.
a_wire() {
	tcpdump -Z root -i eth0 -nn -v -s 128 -c 400 udp port 4791 >wire.txt 2>tcpdump.log &
	until grep -qs listening tcpdump.log || ! kill -0 $!; do sleep 0.1; done
	meet capturing
	meet captured
	kill $! 2>/dev/null
	wait $!
}

b_wire() {
	meet capturing
	load wire -D 1 -d rxe0 -i 1 -x 1 -s 8K -q 2 -t 8 -m 1024 --tos 106
	meet captured
}

# Named differently on the two guests, so that only the subnet can pair them.
second_device() { # name address
	# Or eth0 answers ARP for m0's address too, and the packets reach the wrong device.
	echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
	ip link add m0 link eth0 type macvlan
	ip address add "$2/24" dev m0
	ip link set m0 up
	rdma link add "$1" type rxe netdev m0
}

a_pairs() {
	second_device rxe1 203.0.113.1
	meet devices
	meet paired
	rdma link delete rxe1
	ip link delete m0
}

b_pairs() {
	second_device rxe7 203.0.113.2
	meet devices
	load several -D 1
	load paired -D 1 -d rxe7
	meet paired
	rdma link delete rxe7
	ip link delete m0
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
