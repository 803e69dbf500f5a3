# shellcheck shell=bash disable=SC2154
# A server beside clients that drop out, or give an address that is not theirs. Each false address
# is a second one of b's, where no QP answers.
steps+=(dropped false_address zeroed)

false_flows=(
	'"op":"read"'
	'"job":"load","both_ways":true'
	'"job":"load","both_ways":true,"transport":"UC"'
	'"job":"load","both_ways":true,"transport":"UD","op":"send","size_bytes":1024'
)

# In a subshell, since the mock's names are not for other topics.
as_mock_client() ( # command...
	# shellcheck source=tests/mock/client.sh
	. "${program%/build/*}/tests/mock/client.sh"
	host=192.0.2.1 port=18525 device=rxe0 gid=${claimed_gid:-192.0.2.2} gid_index=$(<server.gid)
	"$@"
)

holdings() {
	rdma resource show rxe0
	echo "children $(pgrep -c -P "$server")"
	echo "descriptors $(find "/proc/$server/fd" -mindepth 1 | wc -l)"
}

await_no_children() {
	for _ in $(seq 100); do
		pgrep -P "$server" >/dev/null || return
		sleep 0.1
	done
}

serve_again() { # name of the old log, options...
	kill "$server"
	wait "$server"
	mv serve.log "$1"
	serve "${@:2}"
}

a_dropped() {
	local file
	# The mock client has no token.
	serve_again serve-closed.log --no-token
	file=$(grep -ls 'ffff:c000:0201' /sys/class/infiniband/rxe0/ports/1/gids/{0..7} | tail -n 1)
	echo "${file##*/}" >server.gid
	await_no_children
	holdings >held.before
	meet holdings-counted
	meet beside
	holdings >held.during
	meet churned
	await_no_children
	holdings >held.after
}

# A file churn.count in KEEP gives another number of connections.
b_dropped() {
	meet holdings-counted
	shape tbf rate 30mbit burst 32k limit 4m
	PATH=/nowhere "$program" run 192.0.2.1 -u 18 --rate 1M -s 4K --interval 100ms --out beside 2>beside.err >&2 &
	when_it_has_rows beside
	meet beside
	as_mock_client churn "$(cat churn.count 2>/dev/null || echo 24)" 1
	echo $? >churn.status
	kill $!
	wait $!
	echo $? >beside.status
	shape
	meet churned
}

a_false_address() {
	local i
	tc qdisc add dev eth0 clsact
	for i in "${!false_flows[@]}"; do
		tc filter add dev eth0 egress pref $((i + 1)) protocol ip u32 match ip dst "192.0.2.1$i" \
			match ip protocol 17 0xff action pass
	done
	meet counting-nonces
	meet lied
	for i in "${!false_flows[@]}"; do
		tc -s filter show dev eth0 egress pref $((i + 1)) | awk '$1 == "Sent" { print $2, $4 }' >"false$i.sent"
	done
	tc qdisc del dev eth0 clsact
	serve_again serve-open.log
}

# shellcheck disable=SC2031 # It runs in the mock's subshell.
ask_for_data() { # keys
	compose_setup "$1"
	dial
	say "$hello" "$setup" '{"type":"meet","interval_ns":10000000}' '{"type":"start","origin_ns":0}'
	hear_out
}

b_false_address() {
	local i liars=()
	for i in "${!false_flows[@]}"; do ip address add "192.0.2.1$i/24" dev eth0; done
	meet counting-nonces
	for i in "${!false_flows[@]}"; do
		claimed_gid=192.0.2.1$i as_mock_client ask_for_data "${false_flows[i]}" >"false$i.out" &
		liars+=($!)
	done
	wait "${liars[@]}"
	meet lied
	for i in "${!false_flows[@]}"; do ip address del "192.0.2.1$i/24" dev eth0; done
}

b_zeroed() {
	timeout 20 tcpdump -Z root -i eth0 -c 16 -w read.pcap 'src 192.0.2.1 and udp and greater 4096' 2>read.log &
	until grep -qs listening read.log || ! kill -0 $!; do sleep 0.1; done
	load read --op read -n 4 -t 1 --no-probe --no-counters
	wait $!
}

test_dropped_clients_give_back_all_that_they_held() {
	ended churn 0
	ended beside 0
	note "at the start: $(xargs <"$found/held.before")"
	same "$(<"$found/held.after")" "$(<"$found/held.before")"
	[ "$(head -n 1 "$found/held.during")" != "$(head -n 1 "$found/held.before")" ]
	holds "$found/beside/report.json" '.status == "interrupted" and .mean_gbps > 0'
}

test_a_false_address_draws_only_the_nonces() {
	local i bytes packets
	for i in "${!false_flows[@]}"; do
		read -r bytes packets <"$found/false$i.sent"
		note "${false_flows[i]}: $packets packets, $bytes bytes"
		((packets >= 1 && packets <= 16 && bytes <= packets * 80))
		has "$found/false$i.out" '"error"'
		has "$found/false$i.out" '"buffer":0,"rkey":0,'
		lacks "$found/false$i.out" '"met"|"rkey":[1-9]'
	done
}

test_a_read_gets_zeros() {
	ended read 0
	[ "$(wc -c <"$found/read.pcap")" -gt 65536 ]
	# Headers and checksums alone.
	[ "$(tr -d '\0' <"$found/read.pcap" | wc -c)" -le $((16 * 80)) ]
}
