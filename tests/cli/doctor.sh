#!/usr/bin/env bash
# `doctor` on sysfs trees, and on the stand-in NIC.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

found() { # "id port"...
	same "$(jq -r '.findings[] | "\(.id) \(.port)"' out)" "$(printf '%s\n' "$@")"
}

write() { # file text
	mkdir -p "$(dirname "sys/$1")"
	echo "$2" >"sys/$1"
}

# A healthy ConnectX-7 under NVIDIA's own driver.
add_rail() { # device netdev
	local device=class/infiniband/$1 name
	write "$device/ports/1/state" '4: ACTIVE'
	write "$device/ports/1/phys_state" '5: LinkUp'
	write "$device/ports/1/link_layer" Ethernet
	write "$device/ports/1/rate" '400 Gb/sec (4X NDR)'
	write "$device/ports/1/gids/3" 0000:0000:0000:0000:0000:ffff:c000:0201
	write "$device/ports/1/gid_attrs/types/3" 'RoCE v2'
	write "$device/ports/1/gid_attrs/ndevs/3" "$2"
	write "$device/device/net/$2/dev_port" 0
	for name in current max; do
		write "$device/device/${name}_link_speed" '32.0 GT/s PCIe'
		write "$device/device/${name}_link_width" 16
	done
	write "class/net/$2/flags" 0x1003
	write "class/net/$2/qos/trust" dscp
}

test_every_real_tree_gives_its_known_findings() {
	local trees=$root/../shared/data/sysfs
	[ -d "$trees" ] || skip "there is no ../shared/data"
	for tree in "$trees"/*; do
		status 0 rocescope doctor --sysfs "$tree"
		has out '^Not checked'
	done
	status 0 rocescope doctor --json --sysfs "$trees/gpud_h100"
	found
	holds out '[.hosts.local.ports[].link_gbps] == [400, 400, 200] and (.hosts.local | has("memlock") | not)'
	status 0 rocescope doctor --json --sysfs "$trees/node_exporter"
	found
	holds out '.hosts.local.ports | length == 3'
	status 0 rocescope doctor --json --sysfs "$trees/procfs"
	found 'link-narrow mlx5_0/1'
	status 0 rocescope doctor --json --sysfs "$trees/lshca_mixed_ib_roce"
	found 'port-down mlx5_1/1' 'port-down mlx5_5/1'
	has out 'Down \(Disabled\)'
	holds out '.hosts.local.ports | .[0].lid == 44 and .[3].qos.tos_override == 106'
}

test_a_tree_shows_slots_governors_and_odd_rails() {
	for n in 0 1 2 3; do add_rail mlx5_$n rail$n; done
	write devices/system/cpu/cpu0/cpufreq/scaling_governor performance
	status 0 rocescope doctor --sysfs sys --json --fail-on note
	found
	write class/infiniband/mlx5_1/device/current_link_width 8
	write class/net/rail2/qos/trust pcp
	write devices/system/cpu/cpu1/cpufreq/scaling_governor powersave
	write class/infiniband/mlx5_3/ports/1/state '1: DOWN'
	write class/infiniband/mlx5_3/ports/1/phys_state '3: Disabled'
	write class/net/rail3/flags 0x1002
	rm -r sys/class/infiniband/mlx5_3/ports/1/gid*
	status 0 rocescope doctor --sysfs sys --json --fail-on error
	found 'cpu-governor null' 'pcie-narrow mlx5_1/1' 'port-down mlx5_3/1' 'trust-mismatch mlx5_2/1'
	status 3 rocescope doctor --sysfs sys --fail-on Warning
	head -n 1 out >first
	has first '^0 errors, 4 warnings, 0 notes'
	status 3 rocescope doctor --sysfs sys -d mlx5_3 --fail-on error
	has out '^  fix: sudo ip link set dev rail3 up$'
	status 0 rocescope doctor --sysfs sys -d mlx5_0 -x 1 --json
	found 'wrong-gid mlx5_0/1' 'cpu-governor null'
}

test_a_vlan_on_a_bond_needs_no_address_on_the_member_that_stands_by() {
	local n
	for n in 0 1; do
		add_rail mlx5_$n rail$n
		write class/net/rail$n/bonding_slave/mii_status up
		write class/net/bond0/lower_rail$n/mtu 1500
		ln -s ../bond0 sys/class/net/rail$n/master
	done
	write class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/3 bond0.7
	write class/infiniband/mlx5_1/ports/1/gids/3 fe80:0000:0000:0000:0000:0000:0000:0001
	write class/net/bond0.7/lower_bond0/mtu 1500
	status 0 rocescope doctor --sysfs sys --json
	found
	holds out '.hosts.local.ports[0].lower_netdev == "bond0"'
	status 0 rocescope doctor --sysfs sys -d mlx5_1
	has out 'address add ADDRESS/PREFIX dev bond0$'
}

test_wrong_usage_and_no_device_are_explained() {
	mkdir sys
	refused 1 'no RDMA device found' rocescope doctor --sysfs sys --json
	found 'no-device null'
	add_rail mlx5_0 rail0
	refused 1 'no RDMA port matches -d and -i; there is mlx5_0/1' rocescope doctor --sysfs sys -i 2
	refused 2 'not a folder' rocescope doctor --sysfs nowhere
	refused 2 'needs a HOST' rocescope doctor --remote-dev mlx5_0
	refused 2 'not "fatal"' rocescope doctor --fail-on fatal
}

# This machine's own limits and governor are not the test's business.
only_ports() {
	jq '.findings |= map(select(.port // "" | startswith("null")))' out >ports.json
	mv ports.json out
}

test_each_rail_is_paired_and_its_path_tried() {
	export NULLNIC_DEVICES=2
	start_server
	local doctor=("${standin[@]}" doctor 127.0.0.1 -p "$port" --json)
	status 0 "${doctor[@]}"
	only_ports
	found
	holds out '[.pairs[] | [.local.device, .remote.device, .path.mtu_bytes]] ==
		[["null0", "null0", 4096], ["null1", "null1", 4096]]'
	status 0 "${doctor[@]}" -d null0 --remote-dev null1/1
	holds out '[.hosts[].ports[].device] == ["null0", "null1"] and .pairs[0].path.mtu_bytes == 4096'
	refused 1 'matches --remote-dev; there is .*null1/1' "${doctor[@]}" --remote-dev null7
	stop_server
	refused 1 127.0.0.1 "${doctor[@]}"
	holds out '.findings[0].id == "server-unreachable" and (.hosts.local.ports | length >= 2)'
}

test_ports_that_are_down_are_named_at_both_ends() {
	export NULLNIC_DOWN=$PWD/down
	start_server
	touch down
	status 0 "${standin[@]}" doctor 127.0.0.1 -p "$port" --json
	only_ports
	found 'port-down null0/1' 'port-down null0/1'
	stop_server
}

test_infiniband_pairs_with_infiniband_only() {
	NULLNIC_LID=48 NULLNIC_LMC=3 start_server
	NULLNIC_LID=64 status 0 "${standin[@]}" doctor 127.0.0.1 -p "$port" --json
	holds out '.hosts.remote.ports[0] | .lid == 48 and .lmc == 3'
	only_ports
	found
	NULLNIC_DEVICES=2 status 0 "${standin[@]}" doctor 127.0.0.1 -p "$port" --json
	only_ports
	found 'no-pair null0/1' 'no-pair null1/1'
	stop_server
}

test_a_server_bound_elsewhere_does_not_listen_on_its_roce_address() {
	start_server --bind 127.0.0.2
	status 0 "${standin[@]}" doctor 127.0.0.2 -p "$port" --json
	holds out '.pairs[0].path.why | startswith("--bind keeps")'
	stop_server
}

test_a_run_is_silent_when_all_is_well_and_warns_from_both_ends() {
	add_rail null0 lo
	start_server --sysfs sys
	status 0 "${client[@]}" -D 0.05 --sysfs sys --no-counters --out well
	lacks err 'fix:'
	write class/infiniband/null0/device/current_link_width 4
	status 0 "${client[@]}" -D 0.05 --sysfs sys --no-counters --out narrow
	has err '^rocescope: null0/1: pcie-narrow: .* x4 '
	has err '^rocescope: at 127.0.0.1: +fix: sudo lspci'
	stop_server
}

run_tests
