#!/usr/bin/env bash
# The acceptance sheet, from folders with planted figures. Port 2 * H + R is host H's on rail R.
# shellcheck disable=SC2016 # Dollars in single quotes are for jq.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/rack.sh
. "$root/tests/rack.sh"

# Checks the ports that did not pass, and the text of every fault.
judged() { # folder '{"RANK": VERDICT}' '[TEXT]'
	status 3 rocescope analyze "$1" --json
	holds out '(.ports | map(select(.verdict != "pass") | {key: "\(.rank)", value: .verdict}) | from_entries) == '"$2"
	holds out "[.faults[].text] == $3"
}

test_a_sound_rack_passes_and_its_differences_are_listed() {
	PORTS='.ports[3].inventory |= (.firmware = "28.1" | .mtu_bytes = 1024 | .pcie_gts = 16 | .qos.pfc = [])
		| .ports[0].findings = [{id: "cpu-governor", severity: "warning", text: "It saves power."}]' \
		rack run 5 2
	status 0 rocescope analyze run
	has out '^PASS: all 10 ports'
	has out 'Firmware is 28.1 on gpu02 mlx5_1, and 28.39.1002 on 9 others'
	has out 'cpu-governor on gpu01 mlx5_0'
	status 0 rocescope analyze run --json
	holds out '[.differences[].setting] == ["Firmware", "MTU", "PCIe", "QoS pfc"] and .bad_hosts == []'
}

test_the_sheet_names_the_port_and_its_cause_in_every_format() {
	PORTS='.ports[9] |= (.inventory.pcie_lanes = 8 | .inventory.model = "=1+`touch pwned`"
		| .findings = [{id: "pcie-narrow", severity: "warning", text: "Narrow."}])' \
		RETESTS=9:11 ROW='if (from == 9) { gbps /= 2; cause = "host-limit" }' rack run 8 2
	local line='FAIL: 1 of 16 ports. gpu05 mlx5_1 sends 50% slow to 7 of 7 peers, and receives normally: PCIe x8 of x16'
	status 3 rocescope analyze run --out run
	same "$(head -1 out)" "$line"
	has out '^  gpu05 +ok 3.. +FAIL 195$'
	cmp out run/report.txt
	same "$(<run/bad-hosts.txt)" gpu05
	same "$(grep -c ',pass,' run/sheet.csv)" 15
	has run/sheet.csv "^9,gpu05,mlx5_1,1,1,fail,7,.*,host-limit,\"'=1"
	holds run/report.json '.faults | length == 1 and .[0].part == "sender" and .[0].retest.to_rank == 11'
	status 0 rocescope plot run --out again.pdf
	same "$(head -c 4 run/sheet.pdf)$(head -c 4 again.pdf)" %PDF%PDF
	has again.pdf.gp 'gpu05 mlx5_1 sends 50% slow'
	has again.pdf.gp 'with rgbimage'
	[[ ! -e pwned ]] || fail "a model's name ran as a command"
}

test_a_rail_a_path_and_the_fabric_fail_their_ports_but_no_host() {
	PORTS='(.ports[] | select(.rail == 1) | .inventory.link_gbps) = 200' RETESTS=0:2 \
		ROW='if (from % 2 || (from == 0 && to == 2)) { gbps /= 2; cause = "ecn-congestion" }' rack run 3 2
	judged run '{"0": "fail", "1": "fail", "2": "fail", "3": "fail", "5": "fail"}' \
		'["Rail 1 (mlx5_1) is 50% slow in 6 of 6 flows: link at 200 of 400 Gb/s",
		"The path from gpu01 mlx5_0 to gpu02 mlx5_0 is 50% slow: ecn-congestion"]'
	holds out '.bad_hosts == []'
	ROW='gbps = 196' rack run 2 1
	judged run '{"0": "fail", "1": "fail"}' '["The whole fabric is 50% under its ceiling in 2 of 2 flows"]'
}

test_errors_a_slow_link_and_doctor_fail_a_port_at_the_full_rate() {
	PORTS='.ports[1].inventory.link_gbps = 399 | .ports[2].findings = [{id: "no-route", severity: "error", text: "None."}]' \
		RUN='.settings.expect_link_gbps = 400' ROW='errors = from == 0; loss = from == 0 && to == 4' rack run 4 2
	judged run '{"0": "fail", "1": "fail", "2": "fail"}' '["gpu01 mlx5_0 counted 3 link errors",
		"gpu01 mlx5_1 has a link of 399 Gb/s, under the 400 expected",
		"gpu02 mlx5_0 fails doctor\u0027s no-route: None."]'
}

test_loss_fails_the_port_that_its_flows_have_in_common() {
	ROW='loss = to == 4 || (from == 1 && to < 6)' rack run 8 2
	judged run '{"1": "fail", "4": "fail"}' '["gpu03 mlx5_0 loses packets in 7 of the 7 flows that it receives",
		"gpu01 mlx5_1 loses packets in 2 of 14 flows"]'
}

test_an_untested_port_has_not_passed_and_costs_no_partner() {
	PORTS='.ports[7] = {rank: 7} | .unused_ports = [{host: "gpu01", device: "mlx5_9", port: 1}]' \
		RUN='.ranks[2, 7].lost = {text: "it died"}' \
		ROW='skip = from == 7 || to == 7; if (round == 3 && (from == 2 || to == 2)) state = "failed"' rack run 4 2
	judged run '{"2": "untested", "7": "untested", "null": "untested"}' '[]'
	holds out '.bad_hosts == ["gpu02"] and (.headline | startswith("NOT PASSED: 3 of 9 ports untested"))'
	RUN='.status = "interrupted"' ROW='skip = round > 2' rack run 4 1
	status 3 rocescope analyze run
	has out '^NOT PASSED: 4 of 4 .* had met 2 peers'
}

test_slow_or_lossy_flows_at_random_list_no_sound_host() {
	ROW='if (rand() < 0.3) gbps /= 2; if (from == 9) gbps /= 10' rack run 64 1 3
	status 3 rocescope analyze run --json
	holds out '.bad_hosts == ["gpu10"] and .faults[0].part == "fabric"'
	ROW='loss = rand() < 0.3' rack run 64 1 3
	status 3 rocescope analyze run --json
	holds out '.bad_hosts == []'
}

test_two_lossy_paths_at_one_port_do_not_list_its_host() {
	ROW='loss = from + to == 1 || (from == 0 && to == 2)' rack run 8 1
	status 3 rocescope analyze run --json
	holds out '.ports[0].verdict == "fail" and .bad_hosts == []'
}

test_ranks_lost_on_every_host_list_none() {
	RUN='.ranks[1, 3, 5].lost = {text: "its host has fewer active ports than ranks"}' \
		ROW='skip = from % 2' rack run 3 2
	judged run '{"1": "untested", "3": "untested", "5": "untested"}' '[]'
	holds out '.bad_hosts == []'
}

test_names_that_mean_more_to_slurm_are_not_listed() {
	PORTS='.ports[0].host = "all" | .ports[1].host = "gpu[1-9]"' ROW='errors = from < 3' rack run 4 1
	status 3 rocescope analyze run --json
	holds out '.bad_hosts == ["gpu03"]'
}

test_slower_links_at_their_full_rate_do_not_hide_faster_ones_at_half() {
	ROW='gbps = 196' rack run 4 3
	awk -F, -v OFS=, 'NR > 1 && $3 % 3 { $9 = 196 } 1' run/pairs.csv >mixed.csv
	mv mixed.csv run/pairs.csv
	status 3 rocescope analyze run
	has out '50% under its ceiling in 12 of 36 flows'
}

test_a_flow_without_a_rate_does_not_pass() {
	ROW='if (from == 1 && to == 2) gbps = ""' rack run 4 1
	judged run '{"1": "fail", "2": "fail"}' '["The path from gpu02 mlx5_0 to gpu03 mlx5_0 cannot carry traffic"]'
}

test_loss_in_a_retest_does_not_pass() {
	RETESTS=0:1 ROW='if (from == 0 && to == 1 && !retest) gbps /= 2; loss = retest' rack run 4 1
	judged run '{"0": "fail", "1": "fail"}' '["The path from gpu01 mlx5_0 to gpu02 mlx5_0 loses packets in 1 of 1 flows"]'
}

test_qos_that_ports_share_is_read_from_the_first() {
	PORTS='.ports[1, 2] |= (.qos_as_rank = 0 | del(.inventory.qos.pfc)) | .ports[3].inventory.qos.pfc = []' rack run 4 1
	status 0 rocescope analyze run --json
	holds out '.ports[2].inventory.qos == {netdev: "eth2", pfc: [3]} and .differences[0].ports == ["gpu04 mlx5_0"]'
}

test_a_damaged_folder_is_refused_and_no_file_of_the_users_is_replaced() {
	rack run 4 1
	mkdir mine && echo gpu07 >mine/bad-hosts.txt
	refused 1 'bad-hosts.txt would be overwritten' rocescope analyze run --out mine
	refused 2 'criteria of its own' rocescope analyze run --fail-below 50
	refused 2 'only the figures of pairs' rocescope analyze run --from 1
	echo 4,0,0,4,done,1,1,1,1,,0,0,, >>run/pairs.csv
	refused 2 'line 14 of run/pairs.csv' rocescope analyze run
	PORTS='.ports[1].rail = -1' rack run 4 1
	refused 2 'gives rank 1 no rail' rocescope analyze run
}

run_tests
