#!/usr/bin/env bash
# What the two guests do in one boot: `guest.sh a|b OUT`. a serves and b sends. They only leave
# files in OUT; checks.sh judges them.
set -u
side=$1
program=$PWD/build/rocescope
plant=$PWD/build/tests/plant
cd "$2" || exit 1

# Guests are slow, and checks.sh draws one picture outside.
rocescope() {
	PATH=/nowhere "$program" "$@"
}

# attempt NAME COMMAND...: leaves NAME.out, NAME.err, NAME.status, and in NAME.times when it
# began and when it first printed a remedy.
attempt() {
	local name=$1 start=$EPOCHREALTIME line
	shift
	{
		"$@" 2>&1 >"$name.out"
		echo $? >"$name.status"
	} | while IFS= read -r line; do
		echo "$line"
		[[ $line != '  remedy:'* || -e $name.times ]] || echo "$start $EPOCHREALTIME" >"$name.times"
	done >"$name.err"
}

# load NAME OPTIONS...: a run into the folder NAME. HOST is on another network than rxe0's GID.
load() {
	attempt "$1" rocescope run 198.51.100.1 -u 18 --out "$@"
}

serve() {
	PATH=/nowhere "$program" serve 2>>serve.log &
	server=$!
	until grep -qs listening serve.log; do
		kill -0 $server || exit 1
		sleep 0.1
	done
}

shape() {
	tc qdisc del dev eth0 root 2>/dev/null
	[ $# = 0 ] || tc qdisc add dev eth0 root "$@"
}

when_it_has_rows() { # folder
	until [ "$(wc -l 2>/dev/null <"$1/series.csv")" -gt 10 ] 2>/dev/null || [ -e "$1.status" ]; do
		sleep 0.2
	done
}

a_rate() {
	meet perftest
	ib_write_bw -F -u 18 -D 12 >/dev/null
}

b_rate() {
	shape tbf rate 30mbit burst 32k limit 4m
	load rate -D 12
	meet perftest
	for _ in $(seq 20); do
		sleep 0.5
		ib_write_bw -F -u 18 -D 12 --report_gbits 192.0.2.1 >perftest.out 2>&1 && break
	done
}

b_dips() {
	local counters=/dev/shm/sys/class/infiniband/rxe0/ports/1/hw_counters
	mkdir -p $counters
	echo 0 | tee $counters/{rp_cnp_handled,packet_seq_err} >/dev/null
	"$plant" 3000 500 /dev/shm/planted $counters/rp_cnp_handled > >(tc -batch -) &
	load dips -D 30 --interval 100ms --sysfs /dev/shm/sys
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
	attempt loss rocescope run 198.51.100.1 -u 16 -D 6 --out loss
	statistics after
	shape
}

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

b_limits() {
	attempt absent rocescope run 192.0.2.1 -p 18526 --out absent
	attempt memlock setpriv --bounding-set -ipc_lock prlimit --memlock=1048576 \
		"$program" run 192.0.2.1 -s 8M --out memlock
	shape tbf rate 30mbit burst 32k limit 4m
	mkdir small
	mount -t tmpfs -o size=256k none small
	attempt full rocescope run 192.0.2.1 -u 18 --interval 20ms --out small/run &
	when_it_has_rows small/run
	cat /dev/zero >small/filler 2>/dev/null
	echo "$EPOCHREALTIME" >full.at
	wait $!
	cp -r small/run full
}

a_dead_path() {
	meet loaded
	tc qdisc add dev eth0 clsact
	tc filter add dev eth0 ingress protocol ip u32 match ip protocol 17 0xff action drop
	meet failed
	tc qdisc del dev eth0 clsact
}

b_dead_path() {
	shape
	attempt dead-path rocescope run 192.0.2.1 --interval 100ms -u 15 --out dead-path &
	when_it_has_rows dead-path
	meet loaded
	wait $!
	meet failed
}

a_killed() {
	meet running
	kill -KILL "$server"
}

b_killed() {
	shape tbf rate 30mbit burst 32k limit 4m
	load killed --interval 100ms &
	when_it_has_rows killed
	meet running
	echo "$EPOCHREALTIME" >killed.at
	wait $!
}

a_down() {
	mv serve.log serve-first.log
	serve
	meet serving
}

b_down() {
	meet serving
	load cut --interval 100ms &
	when_it_has_rows cut
	echo "$EPOCHREALTIME" >cut.at
	ip link set eth0 down
	wait $!
	load down
	rdma link delete rxe0
	load none
}

if [ "$side" = a ]; then
	ip address add 198.51.100.1/32 dev lo
	serve
else
	ip route add 198.51.100.1 via 192.0.2.1
fi
for step in rate dips loss wire pairs limits dead_path killed down; do
	meet "$step" || exit 1
	echo "$SECONDS s: $step"
	if declare -F "${side}_$step" >/dev/null; then "${side}_$step"; fi
done
meet over
[ "$side" = b ] || kill "$server"
