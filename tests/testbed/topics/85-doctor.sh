# shellcheck shell=bash disable=SC2154
# Each fault gets its own finding from `doctor`, and the fix that it prints clears that finding.
steps+=(doctor_healthy doctor_subnet doctor_mtu doctor_path doctor_down doctor_qos doctor_limits)

doctor() { # name options...
	attempt "doctor-$1" rocescope doctor --json "${@:2}"
}

doctor_both() { # name options...
	doctor "$1" 198.51.100.1 "${@:2}"
}

# Runs the commands of a report's findings. jq would take a second to start.
doctor_mend() { # name
	eval "$(sed -En 's/^ *"sudo (.*)",?$/\1/p' "doctor-$1.out")" >/dev/null
}

doctor_state() {
	ip -batch - <<-END
		address show
		route show table all
		rule show
	END
	grep -r . /proc/sys/net/ipv4/conf/{all,eth0}/{arp_,rp_}*
}

a_doctor_healthy() {
	doctor_state >doctor-a.before
	meet doctor_noted
	meet doctor_looked
	doctor_state >doctor-a.after
}

b_doctor_healthy() {
	doctor_state >doctor-b.before
	meet doctor_noted
	attempt doctor-healthy as_nobody "$program" doctor \
		198.51.100.1 --json
	meet doctor_looked
	doctor_state >doctor-b.after
}

b_doctor_subnet() {
	local all=/proc/sys/net/ipv4/conf/all/arp_ignore before
	before=$(<$all)
	echo 0 >$all
	ip -batch - <<-END
		link add doc.0 up type dummy
		address add 192.0.2.12/24 dev doc.0
	END
	doctor_both subnet
	load doctor-run -D 0.2
	doctor_mend subnet
	doctor subnet-mended
	sysctl -qw net.ipv4.conf.eth0.arp_{ignore,announce}=0
	ip -batch - <<-END
		rule delete from 192.0.2.2
		rule delete from 192.0.2.12
		route flush table $((10000 + $(</sys/class/net/eth0/ifindex)))
		link delete doc.0
	END
	echo "$before" >$all
}

a_doctor_mtu() {
	ip link set eth0 mtu 1500
	meet doctor_lowered
	meet doctor_compared
	doctor_mend mtu
	cat /sys/class/net/eth0/mtu >doctor-mtu.mended
	ip link set eth0 mtu 4200
}

b_doctor_mtu() {
	meet doctor_lowered
	doctor_both mtu
	meet doctor_compared
}

# Like a switch, it drops long packets without a word: here those of 2048 bytes or more.
a_doctor_path() {
	tc -batch - <<-END
		qdisc add dev eth0 clsact
		filter add dev eth0 ingress protocol ip u32 match ip protocol 17 0xff match u16 0x1000 0x1000 at 2 action drop
		filter add dev eth0 ingress protocol ip u32 match ip protocol 17 0xff match u16 0x0800 0x0800 at 2 action drop
	END
	meet doctor_narrow
	meet doctor_probed
	tc qdisc del dev eth0 clsact
}

b_doctor_path() {
	meet doctor_narrow
	doctor_both path
	meet doctor_probed
}

doctor_second_rail() { # up|down address
	ip -batch - <<-END
		link add doc1 mtu 4200 $1 type dummy
		address add $2/24 dev doc1
	END
	rdma link add rxe1 type rxe netdev doc1
	meet doctor_rails
}

doctor_one_rail() {
	meet doctor_rails_done
	rdma link delete rxe1
	ip link delete doc1
}

a_doctor_down() {
	doctor_second_rail down 203.0.113.1
	meet doctor_seen_down
	doctor_mend down
	doctor down-mended
	doctor_one_rail
}

b_doctor_down() {
	doctor_second_rail up 203.0.113.2
	doctor_both down
	meet doctor_seen_down
	doctor_one_rail
}

a_doctor_qos() {
	insmod "$modules/softdcb.ko"
	dcb app add dev eth0 dscp-prio 26:3
	dcb pfc set dev eth0 prio-pfc 3:on
	meet doctor_set
	doctor_unset
}

b_doctor_qos() {
	insmod "$modules/softdcb.ko"
	dcb maxrate set dev eth0 tc-maxrate 1:1gbit
	meet doctor_set
	doctor_both qos
	doctor_mend qos
	doctor_both qos-mended
	doctor_unset
}

doctor_unset() {
	meet doctor_unset
	dcb app flush dev eth0 dscp-prio
	rmmod softdcb
}

b_doctor_limits() {
	local limited=(prlimit --memlock=32768 setpriv --bounding-set -ipc_lock "$program")
	attempt doctor-memlock "${limited[@]}" doctor 198.51.100.1 --json
	attempt doctor-memlock-run "${limited[@]}" run 198.51.100.1 -D 0.2 --out doctor-memlock-run
}

# Beside b's, to save time.
a_doctor_limits() {
	# shellcheck disable=SC2016
	local hide='mount -t tmpfs none "$1" && "$0" doctor --json'
	attempt doctor-provider unshare -m sh -c "$hide" "$program" /etc/libibverbs.d
	attempt doctor-no-file unshare -m sh -c "$hide" "$program" /dev/infiniband
	attempt doctor-exempt prlimit --memlock=32768 "$program" doctor --json
}

doctor_found() { # name "severity id host port"...
	ended "doctor-$1" 0
	same "$(jq -r '.findings[] | "\(.severity) \(.id) \(.host) \(.port)"' "$found/doctor-$1.out")" \
		"$(printf '%s\n' "${@:2}")"
}

test_doctor_finds_nothing_on_a_healthy_pair_and_needs_no_root() {
	doctor_found healthy
	holds "$found/doctor-healthy.out" '.pairs | length == 1 and .[0].path.mtu_bytes == 4096 and
		.[0].local.route.leaves_by == "eth0" and .[0].remote.route.peer == "192.0.2.2"'
}

test_doctor_changes_nothing() {
	for side in a b; do
		has "$found/doctor-$side.before" 'arp_ignore'
		diff "$found/doctor-$side".{before,after}
	done
}

test_doctor_names_a_shared_subnet_and_its_fix_clears_it() {
	doctor_found subnet 'error shared-subnet local null'
	has "$found/doctor-subnet.out" 'packets from 192.0.2.12 on doc.0 leave by eth0'
	doctor_found subnet-mended
	holds "$found/doctor-subnet-mended.out" '.hosts.local.shared_subnets[0] | length == 2'
}

test_doctor_in_a_run_names_a_shared_subnet_before_any_traffic() {
	ended doctor-run 0
	# The far end's QoS is printed once its QP is made.
	sed '/on both hosts/q' "$found/doctor-run.err" >early
	has early 'on both hosts'
	has early 'shared-subnet: eth0 and doc.0 share the subnet 192.0.2.0/24 without source routing'
	has early 'fix: sudo ip rule add from 192.0.2.12 table'
}

test_doctor_names_the_end_with_the_smaller_mtu() {
	doctor_found mtu 'warning mtu-mismatch remote rxe0/1'
	holds "$found/doctor-mtu.out" '.pairs[0].path.mtu_bytes == 1024'
	same "$(<"$found/doctor-mtu.mended")" 4200
}

test_doctor_measures_a_smaller_mtu_along_the_path() {
	doctor_found path 'error path-mtu local rxe0/1'
	holds "$found/doctor-path.out" '.findings[0].fix == ["rocescope run 198.51.100.1 -d rxe0 -m 1024"]'
}

test_doctor_names_a_far_link_that_is_down() {
	doctor_found down 'error port-down remote rxe1/1'
	has "$found/doctor-down.out" 'Down \(Disabled\): its interface is switched off'
	doctor_found down-mended
}

test_doctor_brings_the_qos_of_two_hosts_into_line() {
	doctor_found qos 'warning trust-mismatch local rxe0/1' 'warning pfc-mismatch local rxe0/1' \
		'note rate-limit local rxe0/1'
	doctor_found qos-mended
	holds "$found/doctor-qos-mended.out" '.hosts.local.ports[0].qos | .trust == "dscp" and .pfc == [3]'
}

test_doctor_names_a_low_limit_on_locked_memory() {
	doctor_found memlock 'error memlock-low local null'
	doctor_found exempt
	ended doctor-memlock-run 1
	has "$found/doctor-memlock-run.err" 'memlock-low: .* 32 KiB, and this run needs'
}

test_doctor_says_why_verbs_lists_no_device() {
	doctor_found provider 'error no-provider local rxe0/1'
	doctor_found no-file 'error no-device-file local rxe0/1'
	has "$found/doctor-no-file.out" 'mknod -m 666 /dev/infiniband/uverbs0 c 231 192'
}
