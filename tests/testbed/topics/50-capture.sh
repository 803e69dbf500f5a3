# shellcheck shell=bash disable=SC2154
# Live capture under a queue that marks, on both hosts; and captures that cannot see.
steps+=(marks blind)

a_marks() {
	local second
	PATH=/nowhere "$program" serve -p 18526 --capture 2>capture-serve.log &
	second=$!
	until grep -qs listening capture-serve.log || ! kill -0 $second; do sleep 0.1; done
	meet capture-serving
	meet capture-served
	kill $second
	wait $second
}

b_marks() {
	shape handle 1: tbf rate 10mbit burst 32k limit 4m
	tc qdisc add dev eth0 parent 1:1 handle 2: red limit 4m min 10k max 60k avpkt 1100 \
		burst 30 probability 0.2 bandwidth 10mbit ecn
	meet capture-serving
	load marks -p 18526 -D 4 -s 16K -t 8 -m 1024 --tos 106 --capture
	tc -s -j qdisc show dev eth0 >marks.tc
	# Below a tbf, red never sees itself idle. Its average would stay high, and drop the next SYNs.
	shape tbf rate 10mbit burst 32k limit 4m
	meet capture-served
}

# A dummy device carries no RoCE, just as the netdev of a NIC that offloads it shows none.
b_blind() {
	ip link add quiet0 type dummy
	ip link set quiet0 up
	load blind -D 1 -s 16K -t 8 --capture=quiet0
	ip link delete quiet0
	attempt forbidden setpriv --bounding-set -net_raw env PATH=/nowhere "$program" \
		run 198.51.100.1 -u 18 --out forbidden -D 1 -s 16K -t 8 --capture
	shape
}

test_the_ce_count_agrees_with_tc_and_with_tshark() {
	local marked theirs
	ended marks 0
	marked=$(jq '.[] | select(.kind == "red") | .marked' "$found/marks.tc")
	theirs=$(tshark -n -r "$found/marks/capture.pcap" -Y 'infiniband && ip.dsfield.ecn == 3' 2>/dev/null | wc -l)
	note "marked by tc $marked, by tshark $theirs; $(jq -c '[.capture, .remote_capture | {ce, share_seen, dropped}]' "$found/marks/report.json")"
	[ "$marked" -gt 20 ] || fail "the queue marked only $marked"
	same "$theirs" "$marked"
	holds "$found/marks/report.json" "all(.capture, .remote_capture;
		.ce == $marked and .dropped == 0 and (.share_seen | near(1; 0.1)))"
	same "$(column_sum "$found/marks/series.csv" local_capture_ce)" "$marked"
	same "$(column_sum "$found/marks/series.csv" remote_capture_ce)" "$marked"
	same "$(column_sum "$found/marks/capture.csv" ce)" "$marked"
}

test_the_saved_headers_hold_no_payload_and_give_the_same_rate() {
	same "$(tshark -n -r "$found/marks/capture.pcap" -T fields -e frame.cap_len 2>/dev/null | sort -n | tail -n 1)" 70
	status 0 rocescope analyze "$found/marks/capture.pcap" --json
	note "mean $(jq .mean_gbps out) Gb/s from the capture, $(jq .mean_gbps "$found/marks/report.json") from the run; $(jq .dip_count out) dips"
	holds out ".mean_gbps | near($(jq .mean_gbps "$found/marks/report.json"); 0.1)"
}

test_a_capture_that_sees_nothing_says_why_and_claims_no_zeros() {
	ended blind 0
	has "$found/blind.out" 'no RoCE was seen. A NIC that offloads'
	holds "$found/blind/report.json" '.capture.share_seen == 0 and .counters.local_capture_cnp.total == null'
}

test_a_forbidden_capture_costs_one_warning() {
	ended forbidden 0
	same "$(grep -c 'not be captured.*not permitted.*CAP_NET_RAW' "$found/forbidden.err")" 1
	holds "$found/forbidden/report.json" '(has("capture") | not) and .mean_gbps > 0'
}
