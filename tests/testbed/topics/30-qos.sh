# shellcheck shell=bash disable=SC2154
# What `dcb` sets, `qos` reads, through the kernel's own dcbnl.
steps+=(qos qos_change)

read_qos() { # name options...
	attempt "qos-$1" rocescope qos --json "${@:2}"
}

# The kernel's unit is kbit/s, but before iproute2 6.18 `dcb` hands it bytes a second.
find_dcbs_kbit() {
	kbit=kbit
	dcb maxrate set dev eth0 tc-maxrate 0:1kbit
	[[ $(</sys/module/softdcb/parameters/maxrate_kbps) != 125,* ]] || kbit=bps
}

b_qos() {
	attempt qos-none rocescope qos -d rxe0
	insmod "$modules/softdcb.ko"
	read_qos fresh -d rxe0
	dcb app add dev eth0 dscp-prio 26:3 40:5 48:6 48:7 dgram-port-prio 10:2
	dcb pfc set dev eth0 prio-pfc 3:on delay 4096
	dcb ets set dev eth0 prio-tc 3:4 4:3 7:2 tc-tsa 0:ets 1:cbs 4:ets 7:vendor tc-bw 0:30 4:70
	dcb buffer set dev eth0 prio-buffer 3:1 6:7 buffer-size 0:19872 1:1046016 7:896
	find_dcbs_kbit
	dcb maxrate set dev eth0 tc-maxrate "0:100000$kbit" "4:399000000$kbit" "5:25500000$kbit"
	dcb dcbx set dev eth0 lld-managed ieee
	read_qos set -d rxe0
	attempt qos-user setpriv --reuid 65534 --regid 65534 --clear-groups "$program" qos -d rxe0 --json
	attempt qos-text rocescope qos -d rxe0 --tos 162
	ip link add eth0.30 link eth0 type vlan id 30
	read_qos vlan --netdev eth0.30
	ip link delete eth0.30
	# shellcheck disable=SC2016
	attempt qos-container unshare -nm sh -c 'mount -t sysfs none /sys && "$0" qos -d rxe0' "$program"
	dcb app del dev eth0 dscp-prio 26:3 40:5 48:6 48:7 dgram-port-prio 10:2
	rmmod softdcb
	read_qos unloaded -d rxe0
}

a_qos() {
	ip -batch - <<-END
		link add qos0 type dummy
		link add qos1 type dummy
		link add qosbond type bond
		link set qos0 master qosbond
		link set qos1 master qosbond
	END
	insmod "$modules/softdcb.ko" netdev=qos0
	dcb pfc set dev qos0 prio-pfc 2:on 6:on
	read_qos bond --netdev qosbond
	echo 4000 >/sys/module/softdcb/parameters/stall_ms
	read_qos stuck --netdev qos0
	rmmod softdcb
	printf 'link delete %s\n' qosbond qos0 qos1 | ip -batch -
}

lossless_priority_3() {
	insmod "$modules/softdcb.ko"
	dcb app add dev eth0 dscp-prio 26:3
	dcb pfc set dev eth0 prio-pfc 3:on
	meet qos-lossless
}

no_more_dcb() {
	meet qos-recorded
	dcb app del dev eth0 dscp-prio 26:3
	rmmod softdcb
}

a_qos_change() {
	lossless_priority_3
	meet qos-running
	dcb pfc set dev eth0 prio-pfc 4:on
	no_more_dcb
}

b_qos_change() {
	local run before start=$SECONDS reads=/sys/module/softdcb/parameters/reads
	lossless_priority_3
	before=$(cat $reads)
	PATH=/nowhere "$program" run 198.51.100.1 -u 18 --rate 5M -s 4K -D 30 --interval 50ms \
		--out qos-run >qos-run.out 2>qos-run.err &
	run=$!
	while kill -0 $run && ! has_lines qos-run/series.csv 3; do sleep 0.1; done
	meet qos-running
	dcb maxrate set dev eth0 tc-maxrate "3:50000000$kbit"
	while kill -0 $run && [ "$(grep -c qos-changed qos-run/events.csv)" -lt 2 ]; do sleep 0.2; done
	kill $run
	wait $run
	echo "{ \"reads\": $(($(cat $reads) - before)), \"seconds\": $((SECONDS - start)) }" >qos-cost.json
	no_more_dcb
}

test_qos_reads_each_setting_that_dcb_sets() {
	holds "$found/qos-fresh.out" '.netdev == "eth0" and .dcbx == "host" and .trust == "pcp" and
		.pfc == [] and .dscp_priority == null and .maxrate_gbps == [0, 0, 0, 0, 0, 0, 0, 0] and
		.path.priority == 0 and .path.traffic_class == 1'
	holds "$found/qos-set.out" '.dcbx == "firmware" and .trust == "dscp" and
		(.dscp_priority | [to_entries[] | select(.value) | [.key, .value]]) ==
			[[26, 3], [40, 5], [48, 7]] and
		.pfc == [3] and .pfc_delay == 4096 and .priority_class == [1, 0, 2, 4, 3, 5, 6, 2] and
		.tsa == ["ets", "cbs", "strict", "strict", "ets", "strict", "strict", "vendor"] and
		.ets_percent == [30, 0, 0, 0, 70, 0, 0, 0] and
		.priority_buffer == [0, 0, 0, 1, 0, 0, 7, 0] and
		.buffer_bytes == [19872, 1046016, 0, 0, 0, 0, 0, 896] and
		.total_buffer_bytes == 4148640 and .maxrate_gbps == [0.1, 0, 0, 0, 399, 25.5, 0, 0] and
		.algorithm == "unknown" and (.unseen | has("dcb") | not)'
}

test_qos_follows_a_tos_through_the_kernels_settings() {
	holds "$found/qos-set.out" '.path | .tos == 106 and .priority == 3 and .traffic_class == 4 and
		.pfc and .limit_gbps == 399'
	has "$found/qos-text.out" \
		'Path: ToS 162, DSCP 40, priority 5, class 5, PFC off, ECN unknown, limited to 25.5 Gb/s$'
}

test_qos_reads_the_same_through_a_vlan_and_without_privilege() {
	cmp "$found/qos-set.out" "$found/qos-vlan.out"
	cmp "$found/qos-set.out" "$found/qos-user.out"
	holds "$found/qos-bond.out" '.netdev == "qos0" and .pfc == [2, 6]'
}

test_qos_says_why_dcb_cannot_be_seen() {
	ended qos-none 0
	has "$found/qos-none.out" 'DCB settings +unknown: eth0 has no DCB support'
	has "$found/qos-none.out" 'priority unknown, class unknown, PFC unknown'
	holds "$found/qos-unloaded.out" '.pfc == null and .trust == null and .maxrate_gbps == null'
	ended qos-container 0
	has "$found/qos-container.out" 'DCB settings +unknown: .*network namespace'
	has "$found/qos-container.out" "remedy: .*the host's network"
	ended qos-stuck 0
	holds "$found/qos-stuck.out" '.pfc == null and (.unseen.dcb.why | test("did not answer"))'
}

test_qos_of_both_hosts_and_each_change_are_in_a_run() {
	holds "$found/qos-run/run.json" '.settings.tos == 106 and
		all(.hosts[]; .qos.pfc == [3] and .path.priority == 3 and .path.pfc)'
	grep qos-changed "$found/qos-run/events.csv" >changes
	same "$(wc -l <changes)" 2
	has changes 'local,qos-changed,"rate limit of class 3: none to 50 Gb/s"$'
	has changes 'remote,qos-changed,"priorities with PFC: 3 to 3,4"$'
	has "$found/qos-run.out" '^Sent and received on priority 3 \(expected, not measured\): PFC on'
	# Besides the polls: the first reading, one for the change, and those of `dcb` and its notice.
	holds "$found/qos-cost.json" '.reads >= 2 and .reads <= .seconds + 6'
	note "dcbnl: $(jq -c . "$found/qos-cost.json")"
}
