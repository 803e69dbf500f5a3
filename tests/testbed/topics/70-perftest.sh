# shellcheck shell=bash disable=SC2154
# Logs of the real perftest, in layouts that no sample has; and our table beside its table.
steps+=(perftest_logs perftest_tables)
perftest_names=(ib_write_bw ib_read_bw ib_send_bw ib_write_lat ib_read_lat ib_send_lat)

# logged NAME SECONDS COMMAND...: each guest leaves perftest-NAME.SIDE.
logged() {
	local log=perftest-$1.$side
	if [ "$side" = a ]; then
		timeout "$2" stdbuf -oL "${@:3}" -F -u 18 >"$log" 2>&1 &
		until ss -Hltn 'sport = 18515' | grep -q . || ! kill -0 $!; do sleep 0.1; done
		meet "perftest-$1"
		wait $! || true
	else
		meet "perftest-$1"
		timeout "$2" stdbuf -oL "${@:3}" -F -u 18 192.0.2.1 >"$log" 2>&1 || true
	fi
	meet "perftest-$1-over"
}

# Ends perftest at both ends once the client has printed two rows.
end_after_two_rows() {
	until [[ $(grep -cs '^ 4096 ' perftest-endless.b) -ge 2 || -e perftest-endless.over ]]; do sleep 0.5; done
	pkill -x ib_write_bw
}

a_perftest_logs() {
	end_after_two_rows &
	local ender=$!
	logged endless 60 ib_write_bw -q 2 -t 4 -s 4096 -D 2 --run_infinitely -W hw_counters/rcvd_seq_err
	touch perftest-endless.over
	wait $ender
	logged json 20 ib_read_bw -n 20 --cpu_util --out_json "--out_json_file=perftest-$side.json"
	logged samples 20 ib_send_lat -n 20 -H
	logged gid 20 ib_write_bw -x 9
	# The server's buffer is too small, as when only the client has -a.
	logged refused 20 ib_write_bw -n 5 -s "$([ "$side" = a ] && echo 4096 || echo 131072)"
}

b_perftest_logs() {
	shape
	a_perftest_logs
}

# tabled NAME FLAG...: the same line for both programs. Each guest leaves table-NAME-WHOSE.SIDE.
# Counters are left out, since setting them up takes a guest longer than these runs last.
tabled() {
	local whose command
	for whose in theirs ours; do
		command=(timeout 60 "$@")
		[ $whose = theirs ] || command=(timeout 60 "$program" "$@" --no-counters)
		command+=(-F -u 18 -p 18600)
		if [ "$side" = a ]; then
			"${command[@]}" >"table-$1-$whose.a" 2>"table-$1-$whose.a.err" &
			until [[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ :48A8\ 0+:0000\ 0A ]] || ! kill -0 $!; do sleep 0.1; done
			meet "table-$1-$whose"
			wait $! || true
		else
			meet "table-$1-$whose"
			"${command[@]}" 192.0.2.1 >"table-$1-$whose.b" 2>"table-$1-$whose.b.err" || true
		fi
	done
	meet "table-$1-over"
}

# Both ends are shaped, since a READ's data comes from the server. Only the 3% need long runs,
# and pings so large that the shaper sets their latency.
a_perftest_tables() {
	local name messages=5 pings=10 ping_bytes=64
	[ -z "${IDLE:-}" ] || messages=400 pings=8 ping_bytes=1048576
	shape tbf rate 20mbit burst 32k limit 4m
	for name in "${perftest_names[@]}"; do
		case $name in
		*_bw) tabled "$name" -n $messages -t 5 ;;
		*)
			# Two frames, so that a late timer costs no tokens. Our hosts take turns to READ,
			# and the bucket fills meanwhile, so it must be under 1% of a ping.
			shape tbf rate 20mbit burst 9k limit 4m
			tabled "$name" -n $pings -s $ping_bytes
			;;
		esac
	done
	shape
}

b_perftest_tables() {
	a_perftest_tables
}

# What is left of a table without its measured figures. Releases before 24.07 say MB for MiB, and
# so put the message rate two spaces further left.
layout_of() { # file
	grep -A2 '#bytes' "$1" | sed -E 's/MiB/MB/g; s/ *[0-9]+\.[0-9]{6}/six/g; s/[0-9]+\.[0-9]{2} */two/g'
}

figures_agree() { # name column
	local ours theirs
	ours=$(grep -A1 '#bytes' "$found/table-$1-ours.b" | awk -v at="$2" 'NR == 2 { print $at }')
	theirs=$(grep -A1 '#bytes' "$found/table-$1-theirs.b" | awk -v at="$2" 'NR == 2 { print $at }')
	note "$1: $ours, perftest $theirs"
	echo "$ours" >ours.json
	holds ours.json "near($theirs; 0.03)"
}

test_scripts_find_the_same_columns_as_in_perftests_table() {
	local name end ours theirs
	for name in "${perftest_names[@]}"; do
		for end in a b; do
			ours=$found/table-$name-ours.$end theirs=$found/table-$name-theirs.$end
			# Its server prints no table.
			[ "$name.$end" != ib_read_lat.a ] || continue
			has "$theirs" '#bytes'
			same "$(layout_of "$ours")" "$(layout_of "$theirs")"
			same "$(grep ' Test$' "$ours")" "$(grep ' Test$' "$theirs")"
			same "$(tail -n 2 "$ours" | awk 'NR == 1 { print $1, $2, NF }')" \
				"$(tail -n 2 "$theirs" | awk 'NR == 1 { print $1, $2, NF }')"
		done
		case $name in
		*_bw) when_idle figures_agree "$name" 4 ;; # BW average
		*) when_idle figures_agree "$name" 5 ;;    # t_typical
		esac
	done
}

test_real_perftest_logs_give_their_rows_and_spacing() {
	local average
	rocescope analyze "$found/perftest-endless.b" --json >out
	holds out '.interval_s == 2 and .qps == 2 and .counters.local_seq_nak.total != null'
	average=$(awk '$1 == 65536 { print $4 }' "$found/perftest-json.b")
	for file in perftest-json.b perftest-b.json; do
		rocescope analyze "$found/$file" --json >out
		holds out ".test == \"RDMA_Read BW Test\" and .rows[0].printed.average == $average
			and (.best_gbps | near($average * 0.008388608; 1e-6))"
	done
	rocescope analyze "$found/perftest-samples.b" --json >out
	holds out '(.rows | map(.iterations)) == [20] and .unread_rows == 0 and .tests[0].processes == 1'
}

test_real_perftest_failures_are_named() {
	rocescope analyze "$found/perftest-gid.b" --json >out
	holds out '(.failures | map(.kind)) == ["queue-pair-path"]'
	rocescope analyze "$found/perftest-refused.b" --json >out
	holds out '.failures[0].status == 10'
}
