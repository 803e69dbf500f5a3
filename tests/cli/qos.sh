#!/usr/bin/env bash
# `qos` on saved output and on sysfs trees, and the priorities in a report.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

data=$root/../shared/data
sample=$root/tests/fuzz/saved_qos/three-classes.txt
unset NCCL_IB_TC

put() { # path text
	mkdir -p "$(dirname "$1")"
	printf '%b\n' "$2" >"$1"
}

roce_port() { # device netdev
	put "sys/class/infiniband/$1/ports/1/link_layer" Ethernet
	put "sys/class/infiniband/$1/ports/1/gid_attrs/ndevs/0" "$2"
	mkdir -p "sys/class/net/$2"
}

gives() { # file in data/qos, jq-expression
	status 0 rocescope qos --json --from "$data/qos/$1.txt"
	holds out "def eight(x): [range(8) | x]; $2"
	same "$(cat err)" ''
}

test_real_mlnx_qos_output_gives_its_facts() {
	[ -d "$data/qos" ] || skip "no $data/qos"
	local plain='.dcbx == "host" and .pfc_delay == 7 and .tsa == eight("vendor")'
	gives forum_mlnx_qos_cx7_ratelimit_399g "$plain"' and .trust == "dscp" and .pfc == [5] and
		.maxrate_gbps == [0, 0, 0, 0, 0, 399, 0, 0] and .total_buffer_bytes == 4148640 and
		.buffer_bytes == [19872, 1046016, 0, 0, 0, 0, 0, 0] and
		(.path | .tos == 162 and .traffic_class == 5 and .limit_gbps == 399)'
	gives mlnx_qos_firmware_dcbx_ets '.dcbx == "firmware" and .trust == "dscp" and .pfc == [3] and
		.pfc_delay == 7 and .maxrate_gbps == eight(0) and .total_buffer_bytes == 262016 and
		.buffer_bytes == [130944, 130944, 0, 0, 0, 0, 0, 0] and
		.priority_class == [0, 0, 0, 3, 0, 0, 6, 0] and
		[.tsa[] | values] == ["ets", "ets", "vendor"] and [.ets_percent[] | values] == [50, 50]'
	gives mlnx_qos_ofed42_ets_web_paste '.dcbx == "host" and .trust == "dscp" and
		.pfc == [0, 2, 6, 7] and .pfc_delay == 10 and .maxrate_gbps == eight(0) and
		.ets_percent == [10, 10, 10, 10, 10, 10, null, 40] and .tsa[6] == "strict" and
		.buffer_bytes == null'
	gives mlnx_qos_pcp_ratelimits "$plain"' and .trust == "pcp" and .pfc == [] and
		.maxrate_gbps == [25, 5, 10, 25, 25, 25, 25, 25] and
		.buffer_bytes == [0, 156096, 0, 0, 0, 0, 0, 0]'
	gives mlnx_qos_trust_dscp_pfc3 "$plain"' and .trust == "dscp" and .pfc == [3] and
		.maxrate_gbps == eight(0) and .dscp_priority[29:32] == [3, 6, 3] and
		.buffer_bytes == [80256, 80256, 896, 80256, 896, 896, 896, 896] and .path.tos == 106'
	gives mlnx_qos_trust_pcp_no_pfc "$plain"' and .trust == "pcp" and .pfc == [] and
		.maxrate_gbps == eight(0) and .buffer_bytes == [524160, 0, 0, 0, 0, 0, 0, 0]'
	refused 2 'is not output of mlnx_qos' rocescope qos --from "$data/qos/mlxconfig_dcqcn_parameters.txt"
	status 0 rocescope qos --json --from "$data/qos/dcb_pfc_show.txt"
	holds out '.pfc == [6, 7] and .pfc_delay == 4096 and .trust == null'
}

test_dcb_output_gives_what_is_set_and_no_doubtful_limit() {
	local dcb=$root/tests/fuzz/saved_qos/dcb.txt
	status 0 rocescope qos --json --from "$dcb"
	holds out '.pfc == [3] and .pfc_delay == 7 and .trust == "dscp" and .dcbx == "host" and
		[.dscp_priority[0, 25, 26, 46, 48]] == [0, 3, 3, 5, 6] and
		.priority_class == [0, 0, 0, 1, 0, 0, 2, 0] and .ets_percent[:2] == [10, 90] and
		.tsa[1:4] == ["ets", "strict", "vendor"] and .maxrate_gbps[:3] == [0, null, 0] and
		.buffer_bytes[:2] == [20016, 262144] and .total_buffer_bytes == 2097152 and
		.priority_buffer[3] == 1 and (.path | .tos == 106 and .traffic_class == 1)'
	has err 'class 1 has a rate limit'
	cat "$dcb" "$dcb" >two.txt
	refused 2 'a second time' rocescope qos --from two.txt
	sed 's/ 7:off//' "$dcb" >cut.txt
	refused 2 'line 4 of cut.txt' rocescope qos --from cut.txt
}

test_real_sysfs_trees_give_their_facts() {
	[ -d "$data/sysfs" ] || skip "no $data/sysfs"
	status 0 rocescope qos --json --sysfs "$data/qos/ecn_sysfs"
	holds out '.algorithm == "DCQCN" and .ecn_sender == [0, 1, 3, 4, 6] and (.parameters |
		length == 19 and [.["roce_np/cnp_dscp", "roce_np/min_time_between_cnps",
		"roce_rp/rpg_ai_rate", "roce_rp/rpg_hai_rate", "roce_rp/rpg_time_reset"]] ==
		[48, 4, 5, 50, 300])'
	status 0 rocescope qos --json --tos 0 --sysfs "$data/sysfs/lshca_mixed_ib_roce"
	holds out '.ports | length == 6 and (map(select(.link_layer == "Ethernet")) |
		length == 1 and (.[0] | .device == "mlx5_3" and .tos_override == 106 and
		.path.asked_tos == 0 and .path.dscp == 26 and .path.priority == null))'
	for tree in "$data"/sysfs/*; do
		status 0 rocescope qos --sysfs "$tree"
		has out 'is InfiniBand, which has no DCB'
	done
}

test_saved_output_is_shown_with_a_path() {
	status 0 rocescope qos --from - <"$sample"
	has out 'DSCP:priority +0-2:0 33-35:4$'
	has out 'rate limit +none +none +143 Gb/s +none +none +none +300 Mb/s +none$'
	has out 'Default ToS: 134 \(priority 4 alone has PFC\)'
	has out 'Path: ToS 134, DSCP 33, priority 4, class 2, PFC on, ECN unknown, limited to 143 Gb/s'
	status 0 rocescope qos --from "$sample" --tos 194
	has out 'Path: ToS 194, DSCP 48, priority 6 \(assumed: .*\), class 6, PFC off'
}

test_pasted_output_gives_the_clean_result() {
	rocescope qos --json --from "$sample" >clean
	# shellcheck disable=SC2016
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^\s*//;G' 's/.*/\U&/' 's/^/> /' 's/^/node17: /' \
		's/^/[12:00:01] /' 's/ /\xc2\xa0/g' 's/^/\x1b[?2004l\x1b[1;32m/' 's/\s\+/ | /g' \
		'1i root@h:~# mlnx_qos -i eth0 --trust dscp --pfc 0,0,0,0,1,0,0,0\n```' \
		'1i PFC enabled on priority 4' '$a So priority 4 is limited.'; do
		sed "$edit" "$sample" | rocescope qos --json --from - | cmp - clean || fail "after $edit"
	done
	for line_end in '\r' ' '; do
		tr '\n' "$line_end" <"$sample" | rocescope qos --json --from - | cmp - clean
	done
}

test_an_excerpt_leaves_the_rest_unknown() {
	head -n 19 "$sample" >excerpt
	status 0 rocescope qos --json --from excerpt
	holds out '.pfc == [4] and .maxrate_gbps == [null, 0, 143, null, null, null, null, null] and
		.path.limit_gbps == null'
	has err 'lacks the class of some priorities'
}

edited() { # sed script
	sed "$1" "$sample" | rocescope qos --from -
}

test_bad_saved_output_is_refused_by_line() {
	refused 2 'line 19 .* is not like "tc: ' edited 's/143.0/143,0/'
	refused 2 'line 19 ' edited 's/143.0 Gbps/143.0 Mbps/'
	refused 2 'line 19 ' edited 's/143.0/1e99/'
	refused 2 'line 19 ' edited 's/tc: 2/tc: 8/'
	refused 2 'line 12 .*eight times 0 or 1' edited '/enabled/s/0$//'
	refused 2 'line 5 ' edited 's/35,/64,/'
	refused 2 'line 25 .* a second time' edited "\$r $sample"
	refused 2 '"Cable len: x\?\]0;y\?"' edited 's/len: 30/len: x\x1b]0;y\x07/'
	iconv -t UTF-16 "$sample" >wide
	refused 2 'UTF-16' rocescope qos --from wide
	refused 2 'larger than 1 MiB' rocescope qos --from /dev/zero
	refused 2 'is not output of mlnx_qos' rocescope qos --from /dev/null
	refused 2 'cannot read \.: Is a directory' rocescope qos --from .
	refused 2 'cannot read nowhere' rocescope qos --from nowhere
}

test_ports_are_chosen_from_sysfs() {
	mkdir sys
	refused 1 'no RDMA port' rocescope qos --sysfs sys
	roce_port mlx5_10 qt1
	roce_port mlx5_2 qt0
	mkdir -p sys/class/net/qt1.5/lower_qt1
	status 0 rocescope qos --json --sysfs sys
	holds out '[.ports[] | .device, .netdev] == ["mlx5_2", "qt0", "mlx5_10", "qt1"]'
	status 0 rocescope qos --json --sysfs sys --netdev qt1.5
	holds out '.device == "mlx5_10" and .netdev == "qt1"'
	refused 2 'no port 2 of mlx5_2; .*: mlx5_2/1, mlx5_10/1' rocescope qos --sysfs sys -d mlx5_2 -i 2
	refused 2 'qt0 is a netdev' rocescope qos --sysfs sys -d qt0
	refused 2 'no netdev "qt9"' rocescope qos --sysfs sys --netdev qt9
	refused 2 'takes no -d' rocescope qos --from "$sample" -d mlx5_2
	refused 2 'a netdev after --netdev' rocescope qos qt0
}

test_the_default_tos_follows_the_override_then_nccl() {
	roce_port mlx5_0 qt0
	roce_port mlx5_1 qt1
	roce_port mlx5_2 qt2
	put sys/class/infiniband/mlx5_0/tc/1/traffic_class 'Global tclass=106'
	NCCL_IB_TC=160 status 0 rocescope qos --json --sysfs sys
	holds out '[.ports[].path.tos] == [106, 160, 160]'
	NCCL_IB_TC=high status 0 rocescope qos --json --sysfs sys
	holds out '[.ports[].path.tos] == [106, 0, 0]'
	same "$(grep -c 'NCCL_IB_TC="high" is ignored' err)" 1
	status 0 rocescope qos --sysfs sys -d mlx5_0 --tos 2
	has out "Path: ToS 106 \(the host's override or its driver replaces 2\)"
}

# A run of 1 s that moved 125 MB, where both hosts expect priority 4. Each COLUMN=BYTES is a row's.
report_on() {
	local names='' values='' column
	for column in "$@"; do
		names+=,${column%=*}_bytes values+=,${column#*=}
	done
	mkdir -p run
	rocescope qos --json --from "$sample" >qos.json
	jq --slurpfile qos qos.json ".hosts[] += { qos: \$qos[0], path: \$qos[0].path } | ${EDIT:-.}" \
		"$root/tests/formats/1/run.json" >run/run.json
	seq 0.01 0.01 1 | sed -e "1i time_s,gbps$names" -e "s/$/,1$values/" >run/series.csv
	rocescope analyze run --json >report.json
	status 0 rocescope analyze run
}

test_a_report_names_the_priority_that_the_bytes_used() {
	report_on local_prio4_tx=1500000 local_prio0_tx=500000 remote_prio4_rx=1500000
	has out "^Sent on priority 4 \(75% of the port's bytes\): PFC on, ECN unknown"
	has out "^Received on priority 4 \(100% "
	lacks out Warning
	# Another program's traffic does not take the place of ours.
	report_on local_prio4_tx=1300000 local_prio0_tx=9000000
	holds report.json '.priorities | .local.priority == 4 and .warnings == []'
	report_on local_prio4_tx=0
	has out '^Sent and received on priority 4 \(expected, not measured\): PFC on'
	status 0 rocescope analyze "$root/tests/formats/1" --json
	holds out 'has("priorities") | not'
}

test_a_report_warns_of_a_priority_that_was_not_expected() {
	EDIT='.hosts[].qos += { ecn_sender: [4], ecn_receiver: [4] }' \
		report_on local_prio4_tx=1300000 remote_prio4_rx=10 remote_prio0_rx=1300000
	has out '^Sent on priority 4 .*: PFC on, ECN on'
	has out '^Received on priority 0 .*: PFC off, ECN off'
	has out 'Warning: the bytes arrived on priority 0, but .* map them to 4'
	has out 'Warning: the ends differ, priority 4 on this host and 0 on the remote one'
	holds report.json '.priorities.remote | .measured and .expected_priority == 4 and .pfc == false'
	report_on local_prio1_tx=1300000 remote_prio1_rx=1300000
	has out 'Warning: the bytes left on priority 1'
	lacks out 'ends differ'
	EDIT='.hosts.remote.qos.pfc = []' report_on
	has out 'Warning: priority 4 has PFC on this host only'
	EDIT='.hosts[] += { qos: { pfc: [99] }, path: { priority: 8 } }' report_on remote_prio7_rx=5
	has out '^Received on priority 7 .*: PFC unknown'
	lacks out '^Sent|Warning'
}

run_tests
