# shellcheck shell=bash disable=SC2154
# Pause, priority and link counters through the kernel's ethtool, and sources that cannot be read.
steps+=(statistics sticking vlan confined)

knobs=/sys/module/softstats/parameters

set_statistics() { # name value...
	while [ $# -gt 0 ]; do
		echo "$1 $2" >$knobs/set
		shift 2
	done
}

after_more_reads() { # count
	local until=$(($(<$knobs/reads) + $1)) limit=$((SECONDS + 20))
	while [ "$(<$knobs/reads)" -lt $until ] && [ $SECONDS -lt $limit ]; do sleep 0.1; done
}

# A run without an end, which has rows when this returns.
begin_load() { # name options...
	rm -f .pid
	# shellcheck disable=SC2016 # The inner shell expands them.
	attempt "$1" bash -c 'echo $$ >.pid; PATH=/nowhere exec "$@"' - "$program" run 198.51.100.1 \
		-u 18 --interval 50ms --out "$@" &
	loading=$!
	when_it_has_rows "$1"
}

end_load() {
	kill "$(<.pid)"
	wait "$loading"
}

a_statistics() {
	insmod "$modules/softstats.ko" pfc=0
	meet attached
	meet counting
	set_statistics tx_global_pause 11 tx_global_pause_duration 1100 tx_pause_ctrl_phy 11
	meet counted
	meet read
	rmmod softstats
}

b_statistics() {
	insmod "$modules/softstats.ko"
	set_statistics rx_prio3_pause 1000 rx_prio4_pause 5000 outbound_pci_stalled_rd 40
	shape tbf rate 10mbit burst 32k limit 4m
	meet attached
	begin_load statistics
	meet counting
	set_statistics rx_prio3_pause 1007 rx_prio3_pause_duration 2500 rx_pause_ctrl_phy 7 \
		rx_crc_errors_phy 2 rx_corrected_bits_phy 900 corrected_blocks_lane0 30 \
		corrected_blocks_lane1 4 module_high_temp 1 outbound_pci_stalled_rd 10
	after_more_reads 2
	ethtool -S eth0 >statistics.txt
	# As many names as before, and priority 4's stand where priority 3's did.
	echo 16 >$knobs/pfc
	after_more_reads 2
	meet counted
	end_load
	meet read
}

# The kernel lets no process go while a thread is inside a driver, but the run is over by then.
unstick_after() { # run
	until grep -qs 'saved in' "$1.err" || [ -e "$1.status" ]; do sleep 0.1; done
	echo 0 >$knobs/stuck
	wait "$loading"
}

b_sticking() {
	local rows
	echo 8 >$knobs/pfc
	echo 1 >$knobs/stuck
	load stuck_at_first -D 0.5 --interval 50ms &
	loading=$!
	unstick_after stuck_at_first

	begin_load stuck_later
	echo 1 >$knobs/stuck
	rows=$(($(wc -l <stuck_later/series.csv) + 91))
	until has_lines stuck_later/series.csv $rows || [ -e stuck_later.status ]; do sleep 0.2; done
	kill "$(<.pid)"
	unstick_after stuck_later

	echo 1 >$knobs/refuse
	begin_load no_ioctl
	set_statistics rx_pause_ctrl_phy 12 uncorrectable_blocks 3
	end_load
	echo 0 >$knobs/refuse
}

# Sets $gid to the file of the new GID.
tag_eth0() { # address
	ip link add link eth0 name tagged type vlan id 100
	ip address add "$1/24" dev tagged
	ip link set tagged up
	# The kernel adds the GID a little later.
	until gid=$(grep -l ffff:cb00:710 /sys/class/infiniband/rxe0/ports/1/gids/[0-9]); do sleep 0.1; done
}

a_vlan() {
	tag_eth0 203.0.113.1
	meet tagged
	meet untag
	ip link delete tagged
}

b_vlan() {
	tag_eth0 203.0.113.2
	meet tagged
	echo 10 >$knobs/cost_ms
	load vlan -D 3 --interval 50ms -x "${gid##*/}"
	meet untag
	ip link delete tagged
	shape
	rmmod softstats
}

b_confined() {
	ip link add pair type bond mode active-backup
	for member in left right; do
		ip link add $member type dummy
		ip link set $member master pair
	done
	ip link set pair up
	rdma link add rxe9 type rxe netdev pair
	insmod "$modules/softstats.ko" netdevs=left,right
	set_statistics rx_prio3_pause 21 outbound_pci_stalled_rd 40
	attempt bonded rocescope watch -d rxe9 -D 2 --interval 50ms --out bonded
	rmmod softstats
	rdma link delete rxe9
	for netdev in pair left right; do ip link delete $netdev; done

	# shellcheck disable=SC2016 # The inner shell expands it.
	attempt contained unshare --net --mount sh -c 'mount -t sysfs sys /sys; PATH=/nowhere "$@"' - \
		"$program" watch -d rxe0 -D 0.3 --interval 50ms --out contained
}

sums_are() { # run column sum...
	local series=$found/$1/series.csv
	shift
	while [ $# -gt 0 ]; do
		same "$1 $(column_sum "$series" "$1")" "$1 $2"
		shift 2
	done
}

cells() { # run column
	awk -F, -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
		{ print $at }' "$found/$1/series.csv"
}

warns_once() { # run regex
	grep -v ' at 198.51.100.1: ' "$found/$1.err" | grep -E 'will not be recorded|stay empty' >warnings || true
	same "$(wc -l <warnings)" 1
	has warnings "$2"
}

test_mlx5s_pause_counters_arrive_through_the_ioctl() {
	ended statistics 0
	has "$found/statistics.txt" ' rx_prio3_pause: 1007$'
	sums_are statistics local_prio3_pause_rx 7 local_prio3_pause_rx_us 2500 local_prio3_pause_tx 0 \
		remote_pause_tx 11 remote_pause_tx_us 1100 remote_pause_rx 0 \
		local_phy_errors 2 local_fec_corrected_bits 900 local_fec_corrected_blocks 34
	lacks "$found/statistics.err" 'will not be recorded'
}

test_names_that_shift_are_followed() {
	has "$found/statistics/readings.csv" ',local,rx_prio4_pause,5000,ethtool$'
	same "$(cells statistics local_prio3_pause_rx | tail -n 1)" ''
	has "$found/statistics/readings.csv" ',local,module_high_temp,1,ethtool$'
	lacks "$found/statistics/readings.csv" ',rx[0-9]+_packets,'
}

test_a_gauge_keeps_its_level_and_bytes_their_priority() {
	local bytes
	same "$(cells statistics local_gauge_pcie_stalled_rd_percent | grep . | sort -un | xargs)" '10 40'
	lacks "$found/statistics/events.csv" counter-reset
	bytes=$(column_sum "$found/statistics/series.csv" local_port_tx_bytes)
	sums_are statistics local_prio3_tx_bytes "$bytes" local_prio0_tx_bytes 0
	holds "$found/statistics/run.json" ".total_bytes < $bytes and .total_bytes > 0.8 * $bytes"
}

test_a_source_stuck_from_the_start_costs_one_warning() {
	ended stuck_at_first 0
	warns_once stuck_at_first 'PFC pauses .* reading ethtool has taken over 2 s'
	sums_are stuck_at_first local_seq_nak 0 local_prio3_pause_rx 'no column local_prio3_pause_rx'
	[ "$(column_sum "$found/stuck_at_first/series.csv" local_port_tx_bytes)" -gt 0 ]
}

test_a_source_that_sticks_later_costs_one_warning() {
	ended stuck_later 0
	warns_once stuck_later 'ethtool of rxe0/1 stay empty .* has taken over 2 s'
	same "$(cells stuck_later local_prio3_pause_rx | tail -n 40 | xargs)" ''
	[ -n "$(cells stuck_later local_seq_nak | tail -n 40 | xargs)" ]
}

test_where_the_ioctl_is_forbidden_netlink_gives_what_it_has() {
	ended no_ioctl 0
	warns_once no_ioctl 'PFC pauses .* ethtool -S eth0: Operation not permitted; allow'
	sums_are no_ioctl local_pause_rx 5 local_phy_errors 3 \
		local_fec_corrected_bits 'no column local_fec_corrected_bits'
}

test_the_netdev_under_a_vlan_is_found() {
	ended vlan 0
	holds "$found/vlan/run.json" '.hosts.local.vlan == 100'
	holds "$found/statistics/run.json" '.hosts.local | has("vlan") | not'
	has "$found/vlan/readings.csv" ',local,rx_prio3_pause,1007,ethtool$'
}

test_a_costly_ioctl_is_made_less_often() {
	local reads
	reads=$(cells vlan local_prio3_pause_rx | grep -c .)
	note "an ioctl of over 10 ms was made in $reads of 60 rows of 50 ms"
	((reads >= 2 && reads <= 20)) || fail "$reads reads"
}

test_a_bonds_members_are_added_up() {
	ended bonded 0
	has "$found/bonded/readings.csv" ',rx_prio3_pause,42,ethtool$'
	has "$found/bonded/readings.csv" ',outbound_pci_stalled_rd,40,ethtool$'
}

test_a_container_keeps_what_netlink_gives_and_is_told_the_rest() {
	ended contained 0
	warns_once contained 'pauses.* this network namespace hides them; use the host'
	has "$found/contained/readings.csv" ',sent_pkts,[1-9][0-9]*,hw_counters$'
}
