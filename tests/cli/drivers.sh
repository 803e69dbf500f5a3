#!/usr/bin/env bash
# Sysfs trees in the shapes that real drivers give them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

SLOT=devices/pci0000:00/0000:00:01.0

write() { # file text
	mkdir -p "$(dirname "sys/$1")"
	echo "$2" >"sys/$1"
}

link() { # file target
	mkdir -p "$(dirname "sys/$1")" "sys/$2"
	ln -sfnr "sys/$2" "sys/$1"
}

pcie() { # folder GT/s lanes
	write "$1/current_link_speed" "$2 GT/s PCIe"
	write "$1/current_link_width" "$3"
	write "$1/max_link_speed" '32.0 GT/s PCIe'
	write "$1/max_link_width" 16
}

add_netdev() { # name function Mb/s
	link "class/net/$1" "$2/net/$1"
	link "class/net/$1/device" "$2"
	write "class/net/$1/speed" "$3"
	write "class/net/$1/dev_port" 0
	write "class/net/$1/statistics/tx_bytes" 0
	write "class/net/$1/statistics/rx_bytes" 0
}

# A 400G RoCE port on PCIe 5. Sets $nic to its PCI function's folder.
add_nic() { # device driver [function]
	local port=class/infiniband/$1/ports/1
	nic=${3:-$SLOT/0000:01:00.0}
	link "class/infiniband/$1" "$nic/infiniband/$1"
	link "class/infiniband/$1/device" "$nic"
	link "$nic/driver" "bus/pci/drivers/$2"
	pcie "$nic" 32.0 16
	add_port "$1"
	add_netdev nic0 "$nic" 400000
	write "$port/link_layer" Ethernet
	write "$port/gids/0" 0000:0000:0000:0000:0000:ffff:c000:0201
	write "$port/gid_attrs/types/0" 'RoCE v2'
	write "$port/gid_attrs/ndevs/0" nic0
}

# Leaves the findings' ids in $found, and the port's facts in facts.json.
examine() {
	status 0 rocescope doctor --sysfs sys --json
	found=$(jq -r '[.findings[].id] | join(" ")' out)
	jq '.hosts.local.ports[0]' out >facts.json
}

# A run folder of 100 even rows from a port with the facts in facts.json. Each COLUMN=VALUE is a counter.
make_run() { # kind gbps qps [column=value...]
	rm -rf run && mkdir run
	jq --arg kind "$1" --argjson qps "$3" '{format_version: 1, kind: $kind, status: "complete", hosts: {local: .}}
		| if $kind == "run" then .hosts.remote = .hosts.local | .settings = {size_bytes: 65536,
		mtu_bytes: 4096, depth: 128, qps: $qps} else . end' facts.json >run/run.json
	awk -v gbps="$2" -v columns="${*:4}" 'BEGIN {
		for (i = split(columns, pairs); i; i--) { split(pairs[i], pair, "="); names = names "," pair[1]; cells = cells "," pair[2] }
		print "time_s,gbps,bytes,flags,gbps_reverse,bytes_reverse" names
		for (row = 1; row <= 100; row++) printf "%.1f,%s,%.0f,,0,0%s\n", row / 10, gbps, gbps * 1.25e7, cells
	}' >run/series.csv
}

test_a_physical_function_does_not_rule_out_the_loss_of_its_vfs() {
	add_nic mlx5_0 mlx5_core
	write "$nic/sriov_numvfs" 0
	examine
	make_run watch 100 1 local_seq_nak=0 local_rnr_nak=0
	status 0 rocescope analyze run --json
	holds out '.watch.loss_events == 0 and (.ruled_out | tostring | test("packet-loss"))'

	write "$nic/sriov_numvfs" 8
	examine
	make_run watch 100 1 local_seq_nak=0 local_rnr_nak=0
	status 0 rocescope analyze run --json
	holds out '.watch.loss_events == null and .watch.missing_buffers == null
		and (.ruled_out | tostring | test("packet-loss|receiver-not-ready") | not)'
	has out "not count other functions' traffic"
}

test_a_port_that_others_fill_is_not_idle() {
	add_nic mlx5_0 mlx5_core
	examine
	make_run watch 0 1 local_seq_nak=0 local_port_tx_bytes=4800000000 local_port_rx_bytes=0
	status 0 rocescope analyze run
	lacks out 'port was idle'
	has out '384(\.0)? Gb/s of other traffic'
	status 0 rocescope analyze run --json
	holds out '(.watch.other_gbps | near(384; 1e-3)) and (.ruled_out | tostring | test("packet-loss") | not)'
}

test_a_watch_rules_out_loss_for_verbs_qps_only() {
	add_nic mlx5_0 mlx5_core
	examine
	make_run watch 100 1 local_seq_nak=0
	status 0 rocescope analyze run --json
	has out "counted none, on this host's verbs QPs only"
}

test_the_slowest_pcie_link_above_the_nic_is_its_ceiling() {
	local switch=$SLOT/0000:01:00.0
	add_nic mlx5_0 mlx5_core $switch/0000:02:00.0/0000:03:00.0
	pcie $switch/0000:02:00.0 32.0 16
	pcie $switch 32.0 16
	pcie $SLOT 32.0 16
	examine
	same "$found" ''
	holds facts.json 'has("pcie_bridge") | not'

	pcie $switch 16.0 16
	pcie $SLOT 16.0 16
	examine
	same "$found" pcie-bridge
	has out 'lspci -vv -s 0000:01:00.0'
	make_run run 215 1
	status 0 rocescope analyze run --json
	holds out '.cause == "host-limit"'
	has out 'at bridge 0000:01:00.0 of this host'
	has out 'lspci -vv -s 0000:01:00.0'

	# QEMU's root port.
	pcie $switch 32.0 16
	pcie $SLOT 2.5 1
	write $SLOT/vendor 0x1b36
	examine
	same "$found" ''
	write $SLOT/vendor 0x8086
	write $SLOT/device 0x3420
	examine
	same "$found" ''
}

test_a_link_mode_that_the_kernel_does_not_know_is_not_40g() {
	add_nic mlx5_0 mlx5_core
	write class/infiniband/mlx5_0/ports/1/rate '40 Gb/sec (4X QDR)'
	examine
	holds facts.json '.link_gbps == 400'

	# As in a container without the netdev.
	rm sys/class/net/nic0
	examine
	holds facts.json '.link_gbps == 40'
	make_run run 200 1
	status 0 rocescope analyze run
	lacks out 'ceiling 39|reaches its ceiling'
	tr -s '\n ' ' ' <out >line
	has line "above the 40 Gb/s .* speed is unknown"
}

ceiling_is() { # gbps qps ceiling
	make_run run "$1" "$2"
	status 0 rocescope analyze run
	has out "ceiling $3 Gb/s"
}

test_a_bond_gives_each_qp_one_of_its_active_members() {
	local n
	add_nic mlx5_bond_0 mlx5_core
	pcie "$nic" 16.0 16
	write class/infiniband/mlx5_bond_0/ports/1/rate '200 Gb/sec (4X HDR)'
	write class/infiniband/mlx5_bond_0/ports/1/gid_attrs/ndevs/0 bond0
	for n in 0 1; do
		add_netdev nic$n $SLOT/0000:01:00.$n 200000
		write class/net/nic$n/bonding_slave/state active
		link class/net/bond0/lower_nic$n class/net/nic$n
	done
	examine
	holds out '[.findings[] | [.id, .severity]] == [["pcie-slow", "warning"]]'
	holds facts.json '.link_gbps == 200 and .bond_gbps == [200, 200]'
	ceiling_is 196 1 196
	ceiling_is 250 8 392.1

	write class/net/nic1/speed 100000
	examine
	has out 'bond have from 100 to 200 Gb/s'
	write class/net/nic1/bonding_slave/mii_status down
	examine
	has out 'nic1, a member of its bond, has no link'
	write class/net/nic1/bonding_slave/mii_status up
	write class/net/nic1/speed 200000

	write class/net/nic0/bonding_slave/state backup
	status 0 rocescope qos --sysfs sys --json
	has out '"netdev": "nic1"'
	write class/net/nic0/bonding_slave/state active
	write class/net/nic1/bonding_slave/state backup
	examine
	ceiling_is 196 8 196

	# Without offload, the other member has a device of its own.
	write class/net/nic1/bonding_slave/state active
	mkdir -p sys/$SLOT/0000:01:00.1/infiniband/mlx5_1
	examine
	ceiling_is 196 8 196
	write class/net/nic1/bonding_slave/mii_status down
	examine
	lacks out bond-degraded
}

test_what_is_known_of_one_host_or_one_qp_rules_nothing_out() {
	local change qps
	add_nic mlx5_0 mlx5_core
	examine
	for change in . 'del(.hosts.remote.pcie_gts)'; do
		make_run run 215 1 rtt_us=5
		jq "$change" run/run.json >changed && mv changed run/run.json
		status 0 rocescope analyze run --json
		holds out ".ruled_out | has(\"host-limit\") == (\"$change\" == \".\")"
	done
	for qps in 1 2; do
		make_run run 392 $qps rtt_us=5
		jq '.probe_shares_path = true' run/run.json >changed && mv changed run/run.json
		status 0 rocescope analyze run --json
		holds out ".ruled_out | has(\"clock-mismatch\") == ($qps == 1)"
	done
}

test_a_bond_whose_ports_the_nic_does_not_tell_leaves_the_probes_path_unknown() {
	local n
	add_nic null0 mlx5_core
	write class/infiniband/null0/ports/1/gid_attrs/ndevs/0 lo
	for n in 0 1; do
		add_netdev nic$n $SLOT/0000:01:00.$n 200000
		link class/net/lo/lower_nic$n class/net/nic$n
	done
	export NULLNIC_DRIVER=mlx5
	start_server
	status 0 "${client[@]}" -n 1 --sysfs sys --no-counters --out run
	holds run/run.json '.hosts.local.bond_gbps == [200, 200] and (has("probe_shares_path") | not)'
	stop_server
}

test_a_capture_says_why_it_falls_back_on_the_netdev() {
	start_server
	status 0 "${client[@]}" -D 0.05 --capture --no-counters --out run
	has err 'RDMA sniffer is not used, and a netdev shows no offloaded RoCE: .+; .+'
	stop_server
}

test_switchdev_keeps_its_counters_in_the_device_and_has_a_port_for_each_representor() {
	local device=class/infiniband/mlx5_0 n
	add_nic mlx5_0 mlx5_core
	mv sys/$device/ports/1/hw_counters sys/$device/
	rm -r sys/$device/ports/1/gid*
	write class/net/nic0/phys_port_name p0
	write class/net/nic0/operstate up
	for n in 1 2 3; do
		write $device/ports/$n/link_layer Ethernet
		write $device/ports/$n/state '1: DOWN'
		write $device/ports/$n/hw_counters/vport_out_of_sequence 0
		add_netdev eth$n "$nic" 400000
		write class/net/eth$n/phys_port_name pf0vf$n
	done
	write $device/ports/3/state '4: ACTIVE'
	examine
	same "$found" switchdev
	holds out '.hosts.local.ports | length == 1 and .[0].netdev == "nic0" and .[0].state == "Active"'
	status 0 rocescope qos --sysfs sys --json
	holds out '.netdev == "nic0"'

	start_watch --json
	eventually test -s run/readings.csv
	echo 70 1<>sys/$device/hw_counters/rp_cnp_handled
	echo 5000 1<>sys/class/net/nic0/statistics/tx_bytes
	eventually grep -q rp_cnp_handled,70, run/readings.csv
	eventually grep -q tx_bytes,5000, run/readings.csv
	stop_watch
	holds out '.watch | .sent.cnps == 70 and .shared and .all_traffic and .loss_events == null'
	holds run/run.json '.hosts.local.netdev == "nic0" and .total_bytes == 5000'
}

test_a_subfunction_is_not_taken_for_the_physical_function() {
	add_nic mlx5_2 mlx5_core.sf $SLOT/0000:01:00.0/mlx5_core.sf.2
	write "$nic/sfnum" 88
	examine
	holds facts.json '.virtual_function == 1'
	status 0 rocescope qos --sysfs sys
	has out 'on the host, for the physical function'
}

test_the_netdev_of_hns_counts_no_roce_and_so_gives_no_rate() {
	add_nic hns_0 hns3
	rm -r sys/class/infiniband/hns_0/ports/1/*counters
	write class/infiniband/hns_0/ports/1/hw_counters/tx_pkt 0
	start_watch
	eventually has_rows run 2
	stop_watch
	has out '^Sent: rate not measured'
	lacks err "all the port's traffic"
}

test_the_fix_for_trust_maps_the_cnps_too() {
	add_nic mlx5_0 mlx5_core
	write class/net/nic0/qos/trust dscp
	add_nic mlx5_1 mlx5_core $SLOT/0000:01:00.1
	add_netdev nic0 $SLOT/0000:01:00.0 400000
	add_netdev nic1 "$nic" 400000
	write class/infiniband/mlx5_1/ports/1/gid_attrs/ndevs/0 nic1
	write class/net/nic1/qos/trust pcp
	examine
	same "$found" trust-mismatch
	has out 'dev nic1 dscp-prio 26:3'
	has out 'dev nic1 dscp-prio 48:6'
}

test_the_default_tos_of_rdma_cm_is_the_last_resort() {
	add_nic mlx5_0 mlx5_core
	write kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_tos 106
	NCCL_IB_TC='' status 0 rocescope qos --sysfs sys --json
	holds out '.path.tos == 106 and (.tos_reason | test("default_roce_tos"))'
	NCCL_IB_TC=162 status 0 rocescope qos --sysfs sys --json
	holds out '.path.tos == 162'
}

test_the_kernels_bnxt_re_has_its_congestion_control_in_debugfs() {
	local folder=kernel/debug/bnxt_re/0000:01:00.0/cc_config
	add_nic bnxt_re0 bnxt_en
	write "$nic/device" 0x1760
	write $folder/enable_cc 1
	write $folder/cc_mode 1
	write $folder/num_phase_per_state 0
	write $folder/rtt 40
	status 0 rocescope qos --sysfs sys --json
	holds out '.algorithm == "DCQCN-P" and .parameters.rtt == 40 and (.ecn_sender | length) == 8'
	write "$nic/device" 0x16d7
	status 0 rocescope qos --sysfs sys --json
	holds out '.algorithm == "TCP"'
}

run_tests
