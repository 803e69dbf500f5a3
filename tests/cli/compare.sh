#!/usr/bin/env bash
# compare, and the comparison of an A/B folder. The rounds are planted, so the answers are known.
# shellcheck disable=SC2016 # jq's own variables
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# plant FOLDER GBPS [DIPS] [LIMIT]: 1 s to settle at half the rate, then 4 s. With DIPS, every 20th
# row is 40% down, which costs 2%.
plant() {
	mkdir -p "$1"
	awk -v gbps="$2" -v dips="${3:-0}" 'BEGIN {
		print "time_s,gbps,rtt_us,local_cnp_handled"
		for (i = 1; i <= 250; i++) {
			dip = dips && i % 20 == 5
			printf "%.2f,%.6f,5,%d\n", i / 50, gbps * (i <= 50 ? 0.5 : dip ? 0.6 : 1), dip
		} }' >"$1/series.csv"
	cat >"$1/run.json" <<-EOF
		{"format_version": 1, "kind": "run", "status": "complete", "simulated": false,
		 "settings": {"size_bytes": 65536, "mtu_bytes": 4096, "duration_s": $2},
		 "hosts": {"local": {"hostname": "a", "others_percent": $2, "path": {"limit_gbps": ${4:-0}},
		  "qos": {"netdev": "eth2", "maxrate_gbps": [0, 50, 0, 0, 0, ${4:-0}, 0, 0]}}}}
	EOF
}

# experiment LIMIT:GBPS:DIPS...: the folder ab, with three rounds an arm, 0.01 Gb/s apart.
experiment() {
	local arm limit gbps dips round
	for arm; do
		IFS=: read -r limit gbps dips <<<"$arm"
		for round in 1 2 3; do plant "ab/$limit-$round" "$gbps.0$round" "$dips" "$limit"; done
	done
	jq -n '[$ARGS.positional[] | split(":")[0] | tonumber] as $limits | {
		format_version: 1, kind: "ab", simulated: false, status: "complete", netdev: "eth2",
		traffic_class: 5, settings: {rounds: 3, round_s: 4, settle_s: 1},
		arms: [$limits[] | {name: tostring, limit_gbps: ., limiter: "nic", applied_gbps: .,
			maxrate_gbps: [0, 50, 0, 0, 0, ., 0, 0], payload_share: 0.98}],
		rounds: [range(1; 4) as $round | $limits | to_entries[] |
			{folder: "\(.value)-\($round)", arm: .key, counted: true}]}
		| .arms[0] += {name: "unchanged", limiter: "none", applied_gbps: null}' \
		--args "$@" >ab/run.json
	cp ab/run.json planted.json
}

# The report on ab, with its run.json changed by a jq filter, is left in out as one line.
report_with() {
	jq "$1" planted.json >ab/run.json
	status 0 rocescope analyze ab
	tr -s ' \n' ' ' <out >line
	mv line out
}

test_each_kind_of_winner_gets_commands_that_apply_it() {
	local file=sys/kernel/config/bnxt_re/bnxt_re0/ports/1/cc/g
	local arm='.arms[1] += {limiter: "none", limit_gbps: 0, applied_gbps: null} + '
	local dcqcn='{kind: "dcqcn", setting: "g", value: "16", was: "8",
		host_setting: {kind: "bnxt_re-configfs", file: "g", device: "bnxt_re0", port: 1}}'
	experiment 0:392:1 399:391
	report_with "$arm$dcqcn"
	status 0 rocescope analyze ab --json
	mkdir -p "${file%/*}" etc/systemd/system
	jq -r '.commands[0], .boot_commands[0]' out | sed -E 's/sudo //; s# /(sys|etc)/# \1/#g' | sh >unit
	same "$(cat $file "${file%/*}/apply" | xargs)" '0x10 1'
	rm $file
	sed -n 's/^ExecStart=//p' etc/systemd/system/rocescope-bnxt_re0-g.service | sh
	same "$(<$file)" 0x10
	report_with "$arm$dcqcn"' | .arms[1].host_setting.device = "x; false"'
	lacks out sudo
	report_with "$arm"'{kind: "flow", setting: "tos", value: "106"}'
	has out 'export NCCL_IB_TC=106 $'
	report_with "$arm"'{kind: "command", command: "echo $a | b"}'
	has out 'again with: echo \$a \| b $'
	report_with "$arm"'{kind: "command", command: "echo a\nb"}'
	lacks out echo
}

test_the_winner_ends_the_dips_and_gets_its_commands() {
	experiment 0:392:1 399:391 360:352
	status 0 rocescope analyze ab --json --out ab
	same "$(cat err)" ''
	cmp out ab/report.json
	holds out '.simulated == false and .verdict == "faster" and .winner == 1'
	holds out '[.arms[] | .limit_gbps, .dip_count] == [0, 30, 399, 0, 360, 0]'
	holds out '.arms[0] | (.mean_gbps | near(392.02 * 0.98; 1e-6)) and .dips_per_min == 150
		and .cnps_per_s == 2.5 and .pauses_per_s == null and .rtt_us == 5'
	holds out '.arms[1] | .ends_dips and (.achieved_gbps | near(391.02 / 0.98; 1e-6))
		and (.differences.mean_gbps | (.low | near(6.8013; 1e-5)) and (.high | near(6.8795; 1e-5)))'
	holds out '.arms[2] | .verdict == "slower" and .ends_dips and .costs_more_than_dips'
	report_with .
	has out '^Arm 399 is best: it carries 1.78% more than unchanged, and ends the dips'
	has out 'asked 399 Gb/s; applied 399 Gb/s by the NIC; achieved 399 Gb/s'
	has out '360: It carries 8.37% less [^:]* The limit costs more than the dips did\. On the wire'
	has out 'mlnx_qos -i eth2 -r 0,50,0,0,0,399,0,0 sudo dcb maxrate set dev eth2 tc-maxrate 5:399Gbit A reboot loses it.*systemctl enable rocescope-eth2-rate-limit.service '
	has out 'dcb before iproute2 6.18 asks for a limit 125 times too high.* give it 5:3192Mbit instead'
	has ab/comparison.png PNG
	same "$(column_sum ab/rounds.csv dip_count) $(column_sum ab/arms.csv rounds)" '30 9'
	same "$(awk -F, '{ print NF }' ab/arms.csv | uniq | wc -l)" 1
	refused 1 'already holds a run' rocescope analyze ab --out ab
}

test_commands_come_only_for_a_limit_that_the_nic_held() {
	experiment 0:392:1 399:391
	report_with '.arms[1].maxrate_gbps[5] = 399.5'
	has out 'whole Gb/s only.*tc-maxrate 5:399500Mbit'
	lacks out 'mlnx_qos -i'
	report_with '.netdev = "eth2; touch made"'
	has out 'mlnx_qos -i NETDEV -r'
	report_with '.arms[1] += {limiter: "pacer", why: "it reads back as 143 Gb/s"}'
	has out 'cannot enforce that limit: it reads back as 143 Gb/s. The pacer slows no other program'
	lacks out sudo
	report_with '.simulated = true | .arms[1].limiter = "simulated"'
	has out '^SIMULATED.*no NIC enforced that limit.*rocescope ab HOST --limit 399'
	lacks out sudo
	report_with '.arms[1].applied_gbps = 300'
	has out 'its limit did not apply to the flow'
	lacks out sudo
}

test_it_says_when_nothing_is_gained() {
	experiment 0:392 401:392
	report_with .
	has out '^No difference shown.*no dips to fix'
	lacks out 'sudo|is best|ends the dips'
	experiment 0:392:1 300:294
	report_with .
	has out '^Keep unchanged: the limit costs more than the dips did'
	experiment 0:380:1 399:391:1
	report_with .
	has out '^Arm 399 is best.*does not end the dips'
}

test_one_stray_dip_is_not_a_cure() {
	experiment 0:392 399:391
	sed -i '100s/,392[.0-9]*,/,300,/' ab/0-2/series.csv
	status 0 rocescope analyze ab --json
	holds out '.arms[0].dip_count == 1 and .arms[1].ends_dips == false'
}

test_an_unfinished_experiment_gives_what_it_has() {
	experiment 0:392:1 399:391
	rm ab/0-3/series.csv
	report_with '.status = "failed" | .failure = "the server died"
		| .rounds[1] += {counted: false, why: "someone changed the limit"}'
	has out 'Too few rounds for a test.*ended early: the server died'
	has out '399-1 is left out: someone changed the limit.*0-3 is left out: .*no series.csv'
	lacks out 'sudo|is best'
	report_with '.rounds = .rounds[:1]'
	has out '399 has no valid round'
	status 0 rocescope analyze ab --json --out one
	same "$(cat err)" ''
	holds out '.arms[1] | .mean_gbps == null and .dip_count == null'
	report_with '.rounds = [] | .arms = .arms[:1] | .search = {outcome: "No limit is clean.",
		steps: [{limit_gbps: 399, limiter: "pacer", folder: "399-1", clean: false, why: "3 dips"}]}'
	has out '^No limit is clean.*399 Gb/s paced not clean: 3 dips'
	status 0 rocescope analyze ab --out none
	same "$(echo none/*)" 'none/arms.csv none/report.json none/report.txt none/rounds.csv'
	refused 2 'nothing to draw' rocescope plot ab
}

test_a_damaged_experiment_is_refused() {
	experiment 0:392 399:391
	refused 2 '--from and --to take a series' rocescope analyze ab --from 1
	refused 2 'fail-\* take a series' rocescope analyze ab --fail-on-dips
	refused 2 'whole A/B run' rocescope compare ab
	for damage in '.rounds[2].arm = 2/round 3 in' '.rounds[0].arm = -1/round 1 in' \
		'.arms = []/1 to 32 arms' '.format_version = 2/has format 2'; do
		jq "${damage%/*}" planted.json >ab/run.json
		refused 2 "${damage#*/}" rocescope analyze ab
	done
}

test_names_stay_text() {
	experiment 0:392:1 399:391
	report_with '.arms[1].name = "=`touch made` \"@x\u001b[2J" | .arms[1].why = "\u001b"'
	status 0 rocescope analyze ab --out saved
	status 0 rocescope plot ab --format svg
	same "$(cat out err)" ab/comparison.svg
	has ab/comparison.svg '=`touch made` "@x\?\[2J'
	has saved/arms.csv "^\"'="
	lacks saved/report.txt $'\e'
	same "$(find . -name made)" ''
}

test_without_gnuplot_the_script_is_left() {
	experiment 0:392:1 399:391
	status 0 env PATH=/nowhere "$program" analyze ab --out saved
	explained err 'cannot run gnuplot'
	status 0 gnuplot saved/comparison.gp
	has saved/comparison.png PNG
}

test_runs_with_the_same_settings_are_rounds_of_one_arm() {
	experiment 0:392:1 399:391
	status 0 rocescope compare ab/{0,399}-1 ab/{0,399}-{2,3} --from 1 --json --out both
	holds out '[.arms[] | .name, .rounds, .dip_count] == ["no limit", 3, 30, "399", 3, 0]'
	holds out '.winner == 1 and (.arms[1].mean_gbps | near(391.02; 1e-6))
		and .differing_settings == {"local.maxrate_gbps": ["0,50,0,0,0,0,0,0", "0,50,0,0,0,399,0,0"]}'
	has both/report.txt 'mlnx_qos -i eth2 -r 0,50,0,0,0,399,0,0'
	has both/report.txt 'unless these runs were interleaved'
	printf 'time_s,utc,host,event,detail\n0.5,,local,qos-changed,rate limit\n' >ab/0-2/events.csv
	status 0 rocescope compare ab/0-{1,2} --from 1
	has out 'ab/0-2 is left out: its QoS changed at 0.50 s'
	has out 'rounds of one arm'
	has out '^ab/0-2 +[0-9]'
}

set_in() { # keys folder...
	local folder
	for folder in "${@:2}"; do
		jq ". * $1" "$folder/run.json" >changed
		mv changed "$folder/run.json"
	done
}

test_only_what_the_user_chose_makes_an_arm() {
	for i in 1 2 3; do
		plant fast$i 0.03
		plant slow$i 0.02
	done
	set_in '{settings: {interval_s: 0.1, depth: 128}, options: {}}' fast[12] slow1
	set_in '{settings: {interval_s: 0.2, depth: 2048}, options: {}}' fast3 slow[23]
	status 0 rocescope compare fast? slow? --json
	holds out '[.arms[].rounds] == [6] and .differing_settings == {}'
	set_in '{settings: {depth: 128}, options: {depth: 128}}' slow?
	status 0 rocescope compare fast? slow? --json
	holds out '[.arms[].rounds] == [3, 3] and .differing_settings == {depth: ["default", "128"]}'
	jq 'del(.options)' fast1/run.json >older
	mv older fast1/run.json
	status 0 rocescope compare fast1 slow? --json
	holds out '[.arms[].rounds] == [4]'
	set_in '{status: "failed", failure: "the server died"}' slow1
	status 0 rocescope compare fast1 slow? --json
	holds out '[.arms[].rounds] == [3] and .rounds[1].why == "the run failed"'
}

test_a_round_that_missed_its_pace_decides_nothing() {
	experiment 0:392:1 399:321
	set_in '{settings: {rate_gbps: 391.03}}' ab/399-?
	report_with .
	has out '^Too few rounds for a test.* 3 of the 6 were left out.*399-1 is left out: it fell 70.02 Gb/s short'
	lacks out 'costs|Keep|carrie'
	# What the fabric's dips took is no miss of ours.
	experiment 0:380:1 399:391:1
	set_in '{settings: {rate_gbps: 391.03}}' ab/399-?
	report_with .
	has out '^Arm 399 is best'
}

test_a_difference_that_our_own_losses_explain_is_not_shown() {
	experiment 0:391 399:389
	report_with .
	has out '^Keep unchanged'
	set_in '{settings: {rate_gbps: 391.03}}' ab/399-?
	status 0 rocescope analyze ab --json
	holds out '.verdict == "no difference shown" and [.arms[].rounds] == [3, 3]'
}

test_runs_that_our_own_stalls_spoiled_decide_nothing() {
	for i in 1 2 3; do
		rocescope run --sim healthy -D 1 --seed $i --out calm$i
		rocescope run --sim healthy -D 1 --seed $i --set stall_every_s=0.2,stall_length_s=0.03 --out busy$i
	done
	status 0 rocescope compare calm? busy? --json
	holds out '.verdict == "not tested" and [.arms[] | .name, .rounds] == ["calm1 (3 runs)", 3, "busy1 (3 runs)", 0]
		and (.rounds[3:][].why | test("rocescope.s own stalls cost it"))'
}

test_a_limit_gets_no_credit_if_more_than_it_differs() {
	experiment 0:392:1 399:391
	sed -i 's/"mtu_bytes": 4096/"mtu_bytes": 1024/' ab/0-*/run.json
	status 0 rocescope compare ab/0-* ab/399-* --from 1 --json
	holds out '.confounded and .winner == 1 and .commands == [] and .arms[1].name == "ab/399-1 (3 runs)"
		and any(.notes[]; test("more than their limits"))'
}

test_rows_are_never_the_samples() {
	rocescope run --sim clock-mismatch -D 6 --out before
	rocescope run --sim clock-mismatch -D 6 --set 'maxrate_gbps=[0,0,0,0,0,399,0,0]' --out after
	status 0 rocescope compare before after
	has out '^SIMULATED'
	has out '^399 carried 1\.[0-9]+% more than no limit. Too few runs for a test'
	has out 'local.maxrate_gbps: 0,0,0,0,0,0,0,0 \| 0,0,0,0,0,399,0,0'
	same "$(echo *)" 'after before err out'
	status 0 rocescope compare before after --json
	holds out '.simulated and .winner == null and .arms[1].differences.mean_gbps.low == null
		and .arms[0].cnps_per_s > 0 and .arms[1].cnps_per_s == 0'
}

test_our_own_stalls_leave_a_round_clean_and_the_fabric_does_not() {
	rocescope run --sim healthy -D 4 --set stall_every_s=1,stall_length_s=0.005 --out stalls
	rocescope run --sim healthy -D 0.5 --interval 1ms --set egress_gbps=180.5,ecn=0,buffer_bytes=1000000 --out narrow
	status 0 rocescope compare stalls narrow --json
	holds out '.rounds[0] | .clean and .dip_count > 2 and .fabric_dip_count == 0'
	holds out '.rounds[1] | .clean == false and .pauses_per_s > 0 and .lost_percent > 50'
	holds out '.notes[0] | test("rocescope.s own stalls")'
}

test_odd_series_compare_and_draw_too() {
	printf 'time_s,gbps\n1,0\n2,0\n3,0\n' >idle.csv
	printf 'time_s,gbps\n1,0.005\n' >one-row.csv
	printf 'time_s,gbps\n1,.02\n2,\n3,.02\n4,.01\n' >holes.csv
	status 0 rocescope compare idle.csv one-row.csv holes.csv --out odd
	same "$(cat err)" ''
	has out 'holes.csv carried 16.67 Mb/s more than idle.csv'
	lacks out 'nan|inf'
	holds odd/report.json '[.arms[].limit_gbps] == [null, null, null]'
}

test_wrong_usage_is_refused() {
	plant a 392
	plant b 391
	refused 2 'two runs or more' rocescope compare a
	refused 2 'a and ./a/ are the same run' rocescope compare a b ./a/
	refused 2 'cannot open c' rocescope compare a c
	refused 2 'a: .*no row with a rate' rocescope compare a b --from 60
	refused 2 '--from must be before --to' rocescope compare a b --from 2 --to 1
	refused 1 'already holds a run' rocescope compare a b --out b
	refused 2 'one too many' rocescope compare {1..1025}
	for i in {1..33}; do plant "$i" 392 0 "$i"; done
	refused 2 'more than 32 different settings' rocescope compare {1..33}
	status 0 rocescope compare {1..32} --out many
	same "$(cat err)" ''
}

# weigh NAME:GBPS:RTT:PAUSES:LOSSES...: compares three runs of each, whose counters rise so much a row.
weigh() {
	local arm name gbps rtt pauses losses round line=()
	for arm; do
		IFS=: read -r name gbps rtt pauses losses <<<"$arm"
		for round in 1 2 3; do
			plant "$name$round" "$gbps.0$round"
			sed -i "1s/\$/,local_pause_rx,local_seq_nak/; 2,\$s/,5,0\$/,$rtt.0$round,0,$pauses,$losses/" "$name$round/series.csv"
		done
		line+=(--arm "$name" "$name"[123])
	done
	rocescope compare --from 1 "${line[@]}" --json >weighed.json
}

test_a_trade_is_stated_where_no_arm_is_best_on_all() {
	weigh old:80:6:0:0 limit:90:5:0:0 pfc:99:18:2:0
	holds weighed.json '.winner == 2 and .verdict == "faster" and .best_overall == null
		and [.arms[].worse_on] == [["mean_gbps", "rtt_us"], ["mean_gbps"], ["rtt_us", "pauses_per_s"]]
		and (.conclusion | startswith("Arm pfc is fastest"))
		and .trade == "No arm is best on all. pfc carries the most, 10.00% more than limit, but has 3.6 times the round trip of limit (18.02 us against 5.02), and pauses (100/s) where limit has none."'
	status 0 rocescope compare --from 1 --arm pfc pfc? --arm limit limit?
	has out '^No arm is best on all. pfc carries the most'
	lacks out Keep
	weigh old:80:5:0:0 lossy:90:5:0:1
	holds weighed.json '(.arms[1].losses_per_s | near(50; 0.01)) and (.trade | test("packet loss .* where old has none"))'
}

test_an_arm_that_gives_nothing_up_is_best_overall() {
	weigh old:80:9:2:1 new:90:5:0:0
	holds weighed.json '.winner == 1 and .best_overall == 1 and .trade == null'
	weigh old:90:9:0:0 new:90:5:0:0
	holds weighed.json '.winner == null and .best_overall == 1 and (.trade | startswith("new is best overall"))'
	# Measured well, but too small to matter.
	weigh old:80:20:0:0 new:90:21:0:0
	holds weighed.json '.arms[1].differences.rtt_us.shown and .best_overall == 1 and .trade == null'
	weigh old:90:5:0:0 new:90:5:0:0
	holds weighed.json '.best_overall == null and .trade == null'
}

test_arm_groups_runs_whatever_their_settings() {
	local run
	for run in a1 a2 a3; do plant $run "80.0${run#a}"; done
	for run in b1 b2 b3; do plant $run "90.0${run#b}"; done
	rocescope compare --arm 'ECN low' a1 --arm=high b1 b2 --from 1 --arm 'ECN low' a2 a3 --arm high b3 --json >out
	holds out '[.arms[] | .name, .rounds] == ["ECN low", 3, "high", 3] and .winner == 1
		and [.rounds[].arm] == [0, 1, 1, 0, 0, 1]'
	plant limited 80 0 50
	rocescope compare --arm x a1 limited --arm y b1 --json >out
	holds out 'any(.notes[]; test("limited differs from the first run of x in local.maxrate_gbps"))'
	refused 2 'a1 comes before the first --arm' rocescope compare a1 --arm x a2 --arm y b1
	refused 2 'no run follows "x"' rocescope compare --arm x --arm y b1 b2
	refused 2 'two arms or more' rocescope compare --arm x a1 --arm x a2
}

run_tests
