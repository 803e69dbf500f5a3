# shellcheck shell=bash disable=SC2154
# Logs of the real perftest, in layouts that no sample has.
steps+=(perftest_logs)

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
