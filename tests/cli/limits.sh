#!/usr/bin/env bash
# What `qos restore` does to OFED's file in a sysfs tree. The testbed has it after a real `ab`.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

maxrate=sys/class/net/lo/qos/maxrate
before='0 0 0 0 0 0 7000000 0'

make_tree() {
	mkdir -p sys/class/net/lo/qos sys/class/infiniband/null0/ports/1/gid_attrs/ndevs
	echo lo >sys/class/infiniband/null0/ports/1/gid_attrs/ndevs/0
	echo Ethernet >sys/class/infiniband/null0/ports/1/link_layer
	echo "$before" >$maxrate
}

# Writes the journal of an experiment that died with HELD on the port. That is how it is found by a
# later version too, so the format is spelled out here.
leave_behind() { # netdev held
	install -d -m 755 sys/rocescope
	mkdir -p "sys/class/net/$1/qos"
	echo "$2" >"sys/class/net/$1/qos/maxrate"
	printf '{"boot_id": "%s", "original_kbps": [%s], "held_kbps": [%s]}' \
		"$(</proc/sys/kernel/random/boot_id)" "${before// /,}" "${2// /,}" \
		>"sys/rocescope/limits-$(stat -L -c %i /proc/self/ns/net)-$1.json"
}

test_restore_says_when_there_is_nothing_to_do_and_writes_nothing() {
	make_tree
	find sys >listed
	for choice in '' '-d null0' '-d null0 -i 1' '--netdev lo'; do
		# shellcheck disable=SC2086
		status 0 rocescope qos restore --sysfs sys $choice
		has out '^nothing to restore'
	done
	find sys | cmp - listed
}

test_restore_takes_the_port_named_or_every_netdev() {
	make_tree
	leave_behind lo '0 399000000 0 0 0 0 7000000 0'
	leave_behind test1 '0 0 0 0 0 0 0 0'
	leave_behind test2 '0 0 100000 0 0 0 7000000 0'
	status 0 rocescope qos restore --sysfs sys -d null0
	same "$(<out)" 'put back the rate limit that a dead experiment had changed on lo: class 1 from 399 Gb/s to none'
	same "$(<sys/class/net/test1/qos/maxrate)" '0 0 0 0 0 0 0 0'
	status 0 rocescope qos --sysfs sys restore
	has out 'on test1: class 6 from none to 7 Gb/s'
	has out 'on test2: class 2 from 100 Mb/s to none'
	same "$(sort -u sys/class/net/*/qos/maxrate)" "$before"
	same "$(ls sys/rocescope)" ''
}

test_qos_says_when_a_limit_is_an_experiments() {
	make_tree
	status 0 rocescope qos --sysfs sys -d null0
	lacks err 'qos restore'
	leave_behind lo '0 399000000 0 0 0 0 7000000 0'
	status 0 rocescope qos --sysfs sys -d null0
	has err 'has changed the rate limits of lo; .*qos restore'
}

test_restore_leaves_what_someone_else_has_set_since() {
	make_tree
	leave_behind lo '0 399000000 5000000 0 0 0 7000000 0'
	echo '0 399000000 6000000 0 0 0 7000000 1000000' >$maxrate
	status 0 rocescope qos restore --sysfs sys
	has out 'someone else changed on lo: class 2 from 5 Gb/s to 6 Gb/s, class 7 from none to 1 Gb/s'
	same "$(<$maxrate)" '0 0 6000000 0 0 0 7000000 1000000'
}

test_a_port_that_cannot_be_restored_keeps_its_journal_and_stops_no_other() {
	make_tree
	for netdev in lo test1 test2; do leave_behind $netdev '0 399000000 0 0 0 0 7000000 0'; done
	echo '{"boot_id": ' | tee sys/rocescope/*-test1.json
	mv sys/class/net/test2/qos/maxrate hidden
	status 1 rocescope qos restore --sysfs sys
	explained err 'cannot read the old settings of test1 in sys/rocescope/'
	explained err 'cannot read the rate limits of test2'
	same "$(<$maxrate)" "$before"
	mv hidden sys/class/net/test2/qos/maxrate
	status 0 rocescope qos restore --sysfs sys --netdev test2
	same "$(<sys/class/net/test2/qos/maxrate)" "$before"
}

test_ab_restores_even_if_it_cannot_begin_but_not_in_a_dry_run() {
	local ab=(env "LD_PRELOAD=$root/build/tests/nullnic.so" ASAN_OPTIONS=verify_asan_link_order=0
		NULLNIC_PORTS=0 "$program" ab 127.0.0.1 --sysfs sys --limit 1)
	make_tree
	leave_behind lo '0 399000000 0 0 0 0 7000000 0'
	status 1 "${ab[@]}" --dry-run
	has $maxrate 399000000
	status 1 "${ab[@]}"
	has err 'put back .* on lo: class 1 from 399 Gb/s to none'
	same "$(<$maxrate)" "$before"
}

test_restore_refuses_wrong_usage() {
	make_tree
	refused 2 'takes no --from' rocescope qos restore --sysfs sys --json
	refused 2 'not a folder' rocescope qos restore --sysfs nowhere
	refused 2 'there is no null9' rocescope qos restore --sysfs sys -d null9
}

run_tests
