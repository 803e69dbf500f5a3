# shellcheck shell=bash disable=SC2154
# What can go wrong. It leaves the link down, so it comes last.
steps+=(limits dead_path killed down)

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
