#!/usr/bin/env bash
# The verdict in words, and the gates.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# folder NAME RUN_JSON_KEYS COLUMN=RISE...: ten dips, at each of which those columns rise.
folder() {
	mkdir "$1"
	echo "{\"format_version\": 1, \"kind\": \"run\"${2:+, $2}}" >"$1/run.json"
	awk -v list="${*:3}" 'BEGIN {
		n = split(list, part, /[ =]/)
		printf "time_s,gbps"
		for (i = 1; i < n; i += 2) printf ",%s", part[i]
		for (row = 1; row <= 1000; row++) {
			printf "\n%.2f,%d", row / 100, (row % 100 >= 50 && row % 100 < 55 ? 70 : 98)
			for (i = 2; i <= n; i += 2) printf ",%d", (row % 100 == 50 ? part[i] : 0)
		}
		print "" }' >"$1/series.csv"
}

test_the_reference_case_gives_its_excess_threshold_and_cure() {
	PATH=/nowhere status 0 rocescope run --sim clock-mismatch -D 20 --out run --json
	holds out '.cause == "clock-mismatch" and .confidence == "likely" and (.clock_offset_ppm | near(2; 0.05))
		and .clock_offset_error_ppm < 0.1 and (.marking_threshold_bytes | near(150000; 0.05))
		and .cure_limit_gbps == 399 and .ceiling.binding == "link" and .ruled_out["packet-loss"] == "counted none"'
	same "$(cut -d, -f7 run/dips.csv | sort -u | xargs)" 'cause clock-mismatch'
	PATH=/nowhere status 0 rocescope run --sim clock-mismatch -D 20 --no-probe --out blind --json
	holds out '.cause == "ecn-congestion" and .clock_offset_ppm == null
		and .not_checked["clock-mismatch"] == "no round-trip probe"'
	has blind/report.txt 'Suspect: clock mismatch'
}

test_a_climb_that_could_not_be_seen_is_not_ruled_out() {
	PATH=/nowhere status 0 rocescope run --sim clock-mismatch --set sender_ppm=190 -D 20 --out coarse --json
	holds out '(.ruled_out | has("clock-mismatch") | not) and (.cause == "clock-mismatch" or (.next.command | test("--interval 1ms")))'
	PATH=/nowhere status 0 rocescope run --sim periodic-cross-traffic --out cross --json
	holds out '.ruled_out["clock-mismatch"] == "no even climb of the round trip"'
}

test_a_limit_on_another_class_and_a_side_effect_are_told_as_such() {
	PATH=/nowhere status 0 rocescope run --sim limit-on-wrong-class -D 10 --out wrong
	has out 'limit of 399 Gb/s on traffic class 5 does nothing for this flow'
	PATH=/nowhere status 0 rocescope run --sim bad-cable --out cable --json
	holds out '.cause == "link-errors" and (.ruled_out | has("packet-loss") | not)'
}

test_a_broken_link_in_the_chain_of_marks_and_cnps_is_noted() {
	folder unmarked '' remote_ecn_marked=0 remote_cnp_sent=3 local_cnp_handled=3
	folder unanswered '' remote_ecn_marked=9 remote_cnp_sent=0
	folder ignored '' remote_ecn_marked=9 remote_cnp_sent=3 local_cnp_handled=0 local_cnp_ignored=3
	folder sound '' remote_ecn_marked=9 remote_cnp_sent=3 local_cnp_handled=3 local_cnp_ignored=0
	for case in 'unmarked:CNPs without marks' 'unanswered:marks without CNPs' 'ignored:ignored CNPs' sound:; do
		rocescope analyze "${case%:*}" --json >out
		same "$(jq -r '[.notes[] | select(test("CNP")) | split(":")[0]] | join(",")' out)" "${case#*:}"
	done
}

test_a_count_of_rate_drops_agrees_with_the_count_of_dips() {
	awk 'BEGIN {
		print "time_s,gbps,local_cnp_handled"
		for (i = 1; i <= 3000; i++) {
			dip = i < 1700 && i % 200 == 100
			print i / 100 "," (dip || i > 2000 ? 50 : 100) "," dip
		}
	}' >series.csv
	status 0 rocescope analyze series.csv --json
	holds out '.dip_count == 8 and any(.findings[].evidence[];
		contains("rose at 8 of 9 rate drops (8 dips and 1 level change)"))'
}

test_for_read_the_hosts_change_roles() {
	local columns=(local_pause_tx=5 remote_pause_rx=5 remote_pause_tx=0)
	folder reads '"settings": {"op": "read"}' "${columns[@]}"
	folder writes '"settings": {"op": "write"}' "${columns[@]}"
	status 0 rocescope analyze reads
	has out 'the receiver sends pauses'
	status 0 rocescope analyze writes --json
	holds out '.cause == "unexplained" and (.not_checked["pfc-backpressure"] | test("other direction"))'
	folder victim '' local_pause_rx=5 remote_pause_tx=0
	status 0 rocescope analyze victim
	has out 'the receiver sends no pauses'
}

test_missing_is_not_zero_and_no_cnps_clear_only_dcqcn() {
	folder unknown '' local_cnp_handled=0 local_seq_nak=0
	folder known '"hosts": {"local": {"model": "MT4119", "qos": {"algorithm": "DCQCN"}}}' local_cnp_handled=0
	folder newer '"hosts": {"local": {"model": "MT4129", "qos": {"algorithm": "DCQCN"}}}' local_cnp_handled=0
	rocescope analyze unknown --json >out
	holds out '.cause == "unexplained" and .confidence == "none" and (.ruled_out | has("packet-loss"))
		and .not_checked["pfc-backpressure"] == "not recorded" and (.not_checked["ecn-congestion"] | test("DCQCN"))'
	rocescope analyze known --json >out
	holds out '.ruled_out | has("ecn-congestion")'
	rocescope analyze newer --json >out
	holds out '.not_checked["ecn-congestion"] | test("DCQCN")'
}

test_a_name_that_a_shell_would_act_on_stays_out_of_the_next_command() {
	folder run '"settings": {"host": "a; touch b"}, "hosts": {"local": {"device": "mlx5_0"}}' local_seq_nak=0
	rocescope analyze run --json >out
	holds out '.next.command | startswith("rocescope run HOST -d mlx5_0 ")'
}

test_a_change_of_qos_is_in_the_report_and_the_picture() {
	folder run '' local_seq_nak=0
	printf '%s\n' time_s,utc,host,event,detail '2.5,,remote,qos-changed,"PFC: 3 to none"' \
		'3.5,,local,counter-reset,x' >run/events.csv
	status 0 rocescope analyze run
	has out '^At 2.50 s, remote host: QoS changed: PFC: 3 to none$'
	lacks out 'At 3.5'
	status 0 rocescope plot run --out run.svg
	has run.svg 'remote: PFC: 3 to none'
}

test_gates_end_with_3_after_the_report() {
	folder run '' local_seq_nak=0
	status 0 rocescope analyze run --fail-below 96.5
	status 3 rocescope analyze run --fail-below 96.7 --json
	holds out '.mean_gbps | near(96.6; 1e-9)'
	has err '96.6 Gb/s is below 96.7'
	status 3 rocescope analyze run --fail-on-dips
	status 0 rocescope analyze run --fail-on-dips --to 0.4
	PATH=/nowhere status 0 rocescope run --sim healthy -D 1 --out good --fail-on-dips --fail-below 392
	PATH=/nowhere status 3 rocescope run --sim clock-mismatch -D 3 --out bad --fail-on-dips
	holds bad/report.json '.dip_count == 1'
}

run_tests
