#!/usr/bin/env bash
# analyze, on perftest logs.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

logs=$root/../shared/data/perftest

heading() { # [title]
	printf '%s\n' "     ${1:-RDMA_Write BW} Test" ' Dual-port : OFF  Device : mlx5_0' \
		' Number of qps : 2' ' Connection type : RC' ' Mtu : 4096[B]' ' Link type : Ethernet'
}

names() {
	echo ' #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]'
}

rule() {
	echo '---------------------------------------------------------------------------------------'
}

rows() { # bytes seconds gbps...
	printf '%s\n' "${@:3}" | awk -v bytes="$1" -v s="$2" '{ rate = $1 * 125e6 / bytes
		printf " %d  %d  0.00  %.2f  %.6f\n", bytes, rate * s, $1, rate / 1e6 }'
}

read_log() { # file options...
	status 0 rocescope analyze "$@" --json
}

real() { # name
	[ -d "$logs" ] || skip "$logs is not here"
	read_log "$logs/$1"
}

# The jq test for one of the facts that SOURCES.md lists.
# shellcheck disable=SC2016 # The backquotes are Markdown's.
condition() {
	tr -d \\ | sed -E 's/^`(.* Test)` x2$/.test == "\1" and .tests[0].processes == 2/; t
		s/^`(.* Test)`$/.test == "\1"/; t
		s/^`(.*)`$/any(.failures[].messages[]; . == "\1")/; t
		s/^device (.*)/.device == "\1"/; t
		s/^(RC|UC|UD|DC)$/.transport == "\1"/; t
		s/^QPs (.*)/.qps == \1/; t
		s/^MTU (.*)\[B\]/.mtu_bytes == \1/; t
		s/^link (.*)/.link_type == "\1"/; t
		s/^no result rows/.rows == []/; t
		s/^(.*) result rows?/(.rows | length) == \1/; t
		s/^(.*) latency rows of (.) columns/(.rows | map(length)) == [range(\1) | \2]/; t
		s/^(.*) CPU frequency warnings?/.cpu_frequency_warnings == \1/; t
		s/^last: (.*) B, (.*) iterations, peak (.*), average (.*) (.*), (.*) Mpps/.rows[-1] | [.bytes, .iterations, .printed.peak \/\/ 0, .printed.average, .printed.unit, .mpps] == [\1, \2, \3, \4, "\5", \6]/; t
		s/^last: (.*) B, t_min (.*), t_max (.*), t_typical (.*) us/.rows[-1] | [.bytes, .min_us, .max_us, .typical_us] == [\1, \2, \3, \4]/; t
		s/^highest average (.*) at (.*) B/.best_gbps as $best | first(.rows[] | select(.gbps == $best)) | [.printed.average, .bytes] == [\1, \2]/; t
		s/^highest t_max (.*) at (.*) B/.rows | max_by(.max_us) | [.max_us, .bytes] == [\1, \2]/; t
		s/^valid JSON/.device == "mlx5_11"/; t
		s/^BW_average: (.*), BW_peak: (.*), MsgRate: (.*), MsgSize: (.*), n_iterations: (.*)/.rows[0] | [.printed.average, .printed.peak, .mpps, .bytes, .iterations] == [\1, \2, \3, \4, \5]/; t
		s/.*/error("a fact that this test does not know")/'
}

test_every_real_log_gives_the_facts_in_its_sources() {
	local file facts
	[ -d "$logs" ] || skip "$logs is not here"
	for file in "$logs"/*; do
		facts=$(grep -F "| \`${file##*/}\` |" "$logs/../SOURCES.md" | awk -F ' *[|] *' '{ print $6 }')
		[ -n "$facts" ] || fail "$file is not in SOURCES.md"
		read_log "$file"
		same "$(cat err)" ''
		holds out "$(condition <<<"${facts//; /$'\n'}" | sed 's/.*/(&) and/') .unread_rows == 0"
		jq -r --arg name "${file##*/}" '(.flagged | group_by(.why)[] |
			"\($name) \(.[0].why) \(map(.bytes) | join(","))"),
			(.tests[] | select(.ended_early and .row_count > 0) | "\($name) early")' out >>found
	done
	diff - found <<-END
		forum_send_lat_ud_client_spikes_one_line.txt tail 2,4,8,16,32,64,128,256,512,1024,2048,4096
		forum_write_bw_rc_sweep_fails_status10.txt out-of-line 8192,65536
		forum_write_bw_rc_sweep_fails_status10.txt early
		write_bw_bidirectional_sweep_rocm.txt out-of-line 2
		write_bw_out_json.json below-peak 65536
		write_bw_sweep_gbits_8qp_partial.txt early
	END
}

test_the_forums_sweep_has_its_slow_row_and_its_status_explained() {
	real forum_write_bw_rc_sweep_fails_status10.txt
	holds out '(.best_gbps | near(6411.19 * 8 * 1048576 / 1e9; 1e-9))
		and (.flagged[0].lost_s | near(5000 / 15004 - 5000 * 8192 / 6175.59 / 1048576; 0.001))'
	rocescope analyze "$logs/forum_write_bw_rc_sweep_fails_status10.txt" >out
	has out '8192 B is an outlier: 983.3 Mb/s'
	has out 'status 10 \(remote access error\): the remote NIC refused access'
	has out 'failed at 131072 B'
	has out 'started without -a'
}

test_a_real_flat_series_says_what_it_cannot_show() {
	real write_bw_run_infinitely_dgx_spark.txt
	holds out '.interval_s == 5 and .dip_count == 0 and (.mean_gbps | near(92.57; 0.001))'
	rocescope analyze "$logs/write_bw_run_infinitely_dgx_spark.txt" >out
	has out 'rows of 5 s cannot show shorter dips'
	same "$(grep -c '^Next: ' out)" 1
}

test_the_suggested_run_keeps_the_size_and_the_qps() {
	{ heading && names && rows 4096 10 300; } >log.txt
	status 0 rocescope analyze log.txt
	has out 'rocescope run HOST -s 4096 -q 2 --interval 1ms'
}

test_endless_rows_become_a_series_with_the_counters_of_W() {
	{
		heading && names
		for _ in {1..12}; do rows 65536 2 392 392 392 392 392 300 392 392; done |
			awk '{ print; print "\thw_counters/rp_cnp_handled=" ($4 < 392) * 70 "\n" }'
	} >log
	read_log log --out run
	holds out '.dip_count == 12 and .period_s == 16 and .cause == "ecn-congestion"
		and .best_gbps == 392 and (.rows | length) == 96 and .rows[0].peak_gbps == null'
	holds run/run.json '.kind == "perftest" and .settings ==
		{ size_bytes: 65536, qps: 2, mtu_bytes: 4096, interval_s: 2 }'
	same "$(column_sum run/series.csv local_cnp_handled)" 840
	rocescope analyze run --json | cmp - out
}

test_the_spacing_is_the_logs_then_the_options_then_the_default() {
	{ heading 'RDMA_Write Bidirectional BW' && names && rows 65536 1.5 90 91 0 90; } >both
	read_log both --interval 7
	holds out '.interval_s == 3 and .rows[2].gbps == 0'
	has err 'interval is not used'
	{ names && rows 65536 0 90 91 90; } >unknown
	read_log unknown --interval 7
	holds out '.interval_s == 7'
	read_log unknown
	holds out '.interval_s == 5'
	has err "perftest's default"
}

test_rounding_at_a_low_rate_is_not_a_dip() {
	{ names && for _ in {1..10}; do rows 4096 1 0.1551 0.1551 0.1551 0.1549; done; } >log
	read_log log
	holds out '.dip_count == 0 and .rows[3].gbps == 0.15'
}

test_two_senders_in_one_log_make_no_series_but_a_silent_server_does() {
	{ heading && heading && names && names && rows 65536 5 90 40 90 40; } >two
	read_log two
	holds out '.tests[0].shape == "mixed" and (has("dip_count") | not)'
	{ echo '* Waiting for client to connect... *' && cat two; } >with-server
	read_log with-server
	holds out '.tests[0].shape == "series" and .to_s == 20'
}

test_a_test_that_hung_fails_the_gates_but_a_silent_server_does_not() {
	local gate size
	{ heading && names && rows 65536 5 90 90 90 90 90 90 90 90 90 90 90 90 && rule; } >steady
	{ cat steady && heading && names; } >hung
	{ cat steady && echo '* Waiting for client to connect... *' && heading && names; } >both-ends
	sed '$!s/RDMA_Write/Send/' both-ends >hung-receiver
	for gate in --fail-unless-healthy --fail-below=80; do
		read_log both-ends $gate
		status 3 rocescope analyze hung-receiver $gate
		status 3 rocescope analyze hung $gate
		has err 'a test in this log ended early'
	done
	same "$(head -n 1 out | cut -d ';' -f 1,2)" '2 tests; ended early: 1'
	for size in $(seq 13); do rows $((2 ** size)) 5 90; done >loop
	{ heading && names && sed 1,9d loop; } >loop-under-a-header
	read_log loop --fail-below 80
	read_log loop-under-a-header --fail-below 80
	{ heading && names && cat loop; } >sweep
	{ heading && names; } >only-a-header
	status 3 rocescope analyze only-a-header --fail-below 80
	status 3 rocescope analyze sweep --fail-below 80
	{ sed 's/^/n1: /' steady && sed 's/^/n2: /' steady && sed '1,/Waiting/ { /Waiting/!d }; s/^/n3: /' hung-receiver; } >hosts
	status 3 rocescope analyze hosts --fail-below 80
	has out '^ 1. n3: no results'
}

# Takes each file's lines in order, and the files in a random one. A header is printed at once.
interleave() { # seed file...
	awk -v seed="$1" '{ lines[FILENAME, FNR] = $0; count[FILENAME] = FNR } END {
		for (srand(seed); done < NR;) {
			file = ARGV[1 + int(rand() * (ARGC - 1))]
			while (at[file] < count[file]) {
				print lines[file, ++at[file]]
				done++
				if (at[file] >= 6) break
			}
		}
	}' "${@:2}"
}

test_processes_that_share_a_file_end_early_only_if_one_lacks_its_row() {
	local seed size
	{ heading && names && rows 65536 5 90 && rule; } | sed 's/ 0.00 / 91.00 /' | tee a b >c
	{ heading && names && for size in $(seq 23); do rows $((2 ** size)) 5 90; done && rule; } | tee sweep-a >sweep-b
	for seed in $(seq 12); do
		interleave "$seed" a b c >log
		read_log log --fail-below 80
		interleave "$seed" sweep-a sweep-b >log
		read_log log --fail-below 80
		head -n $((6 + seed % 2)) c >hung
		interleave "$seed" a b hung >log
		status 3 rocescope analyze log --fail-below 80
	done
}

test_a_loop_over_sizes_is_a_sweep_and_a_repeated_test_is_no_series() {
	for size in 4096:90 8192:91 16384:30 32768:92 65536:92; do
		heading && names && rows "${size%:*}" 5 "${size#*:}" && rule
	done >sizes
	read_log sizes
	holds out '(.tests | map(.shape, .ended_early)) == ["sweep", false] and [.flagged[].bytes] == [16384]'
	for gbps in 90 91 92; do heading && names && rows 65536 5 $gbps && rule; done >repeats
	read_log repeats
	holds out '(.tests | map(.shape, .row_count)) == ["one-size", 3] and (has("dip_count") | not)'
}

test_several_tests_keep_their_own_facts_and_failures() {
	{
		heading 'Send BW' && echo ' Failed status-transport retry counter exceeded (12): wr_id 0'
		heading 'RDMA_Read BW' && names && rows 65536 5 90 && rule
		echo 'load average 1 2 0.52 0.58 0.59'
		heading 'Send Latency' && echo ' 2 1000 1.00 3.00 1.10'
	} >log
	read_log log
	holds out '(.tests | map([.test, .row_count, .status])) == [["Send BW Test", 0, 12],
		["RDMA_Read BW Test", 1, null], ["Send Latency Test", 1, null]]
		and .test == "RDMA_Read BW Test" and .best_gbps == 90 and .rows[1].typical_us == 1.1'
}

test_json_of_either_age_and_order_gives_the_same() {
	echo '{ "test_info": { "test": "RDMA_Read_BW_Test", "Device": "mlx5_1", "Mtu": 1024 }, "results":
		{ "MsgSize": 62500, "n_iterations": 9, "BW_peak": 0.00, "BW_average": 100.00, "MsgRate": 0.200000 } }' >new
	read_log new
	holds out '.test == "RDMA_Read BW Test" and .mtu_bytes == 1024 and .best_gbps == 100'
	tr -d '"' <new | sed 's/ }/, }/g' >old
	jq -cS . new >sorted
	for file in old sorted; do rocescope analyze $file --json | cmp - out; done
}

test_a_failure_is_explained_by_its_most_telling_line() {
	printf '%s\n' ' Completion with error at client' ' Failed status 13: wr_id 0 syndrom 0x87' \
		' Failed to complete run_iter_bw function successfully' >log
	read_log log
	holds out '(.failures | map(.status_name)) == ["RNR_RETRY_EXC_ERR"] and (has("best_gbps") | not)'
	tail -n 1 log >vague
	read_log vague
	holds out '(.failures | map(.kind)) == ["stopped"]'
}

test_a_changed_row_is_never_dropped_or_trusted_in_silence() {
	{ names && rows 1024 1 20 && echo ' 2048 5000 0,00 40,00 2,441406' && rows 4096 1 80; } >log
	read_log log
	holds out '.unread_rows == 1 and [.rows[].bytes] == [1024, 4096]'
	has err 'left out: 1, from line 3'
	{ names && echo ' 65536 5000 0.00 45.00 0.171661'; } >edited
	read_log edited
	holds out '.best_gbps == 45'
	has err 'not size x message rate'
	{ names && printf ' 65536 5000 0.00 9'; } >short
	refused 2 'line 2: .*cut short' rocescope analyze short
}

test_bare_numbers_and_huge_logs_are_refused() {
	echo 11034.217391 >one
	printf '%s\n' '$ ib_write_bw -a --output=bandwidth host' 4.260000 9.460000 >many
	refused 2 'bare numbers' rocescope analyze one
	refused 2 'bare numbers' rocescope analyze many
	{ names && rows 65536 5 90; } >huge
	truncate -s 65M huge
	refused 2 'more than 64 MiB' rocescope analyze huge
	{ names && yes "$(rows 8 1 1 && rows 2 1 1)" | head -n 50000; } >long
	refused 2 '20000 tests' rocescope analyze long
}

test_the_rows_of_a_long_log_stay_on_the_disk_and_give_the_same_report() {
	local rates
	mapfile -t rates < <(awk 'BEGIN { srand(1); while (i++ < 3000) print 300 + 60 * rand() }')
	{ names && rows 65536 1 "${rates[@]}"; } >log
	PATH=/nowhere status 0 "$program" analyze log --out run --json
	holds out '(.rows | length) == 3000 and ([.rows[].gbps] | max) == .best_gbps'
	same "$(jq -c .perftest.rows run/run.json)" "$(jq -c .rows out)"
	# On one line, the rows are read with the rest of the file.
	mkdir whole
	cp run/series.csv whole
	jq -c . run/run.json >whole/run.json
	rocescope analyze whole | cmp - run/report.txt
	sed -i '9000s/:/;/' run/run.json
	refused 2 'rows are damaged after the first 7[0-9][0-9]' rocescope analyze run
}

test_text_from_a_log_or_its_folder_stays_inert() {
	{ heading | sed $'s/mlx5_0/a\033]0;x\a\x9b/' && echo $'Failed status 5: \033c'; } >log
	rocescope analyze log --out run >out
	jq '.perftest.tests[0].device = "\u001b[2J" | .perftest.tests[0].row_count = 7' run/run.json >changed
	mv changed run/run.json
	rocescope analyze run >>out
	LC_ALL=C lacks out '[^ -~]'
	has out 'on \?\[2J'
}

run_tests
