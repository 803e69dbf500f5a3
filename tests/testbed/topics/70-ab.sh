# shellcheck shell=bash disable=SC2154
# `ab` sets limits through the kernel's dcbnl, never mislabels an arm, and always puts them back.
steps+=(ab_refusals ab_drivers ab_rates ab_endings ab_blocked ab_meddling)

softdcb=/sys/module/softdcb/parameters
# Trusting PCP, the flow has priority 0, which is class 1. Class 6 has a limit of its own.
ab_options=(198.51.100.1 -u 18 -s 16K -t 16 --interval 50ms --settle 0 --no-counters)
# With one --limit, these seeds give the first round to this arm. A test checks that they do.
declare -A ab_seed=([unchanged]=1 [limited]=2 [paced]=2)
ab_arms=(unchanged limited paced)
ab_endings=(INT TERM HUP KILL server)

ab_load_driver() {
	insmod "$modules/softdcb.ko" "driver=$1"
	[ "$1" = no-maxrate ] || dcb maxrate set dev eth0 tc-maxrate 6:8Mbit
}

ab_show() { # name when
	dcb maxrate show dev eth0 >"ab-$1.$2" 2>&1
}

# The tbf counts a frame from its Ethernet header on. A NIC's limit also counts the FCS, the
# preamble and the gap, which are 24 bytes. The burst lets a guest that was held up catch up.
ab_tbf() { # kbit/s
	echo "qdisc replace dev eth0 root tbf rate ${1}kbit overhead 24 burst 128k limit 4m"
}

ab_follow_the_limit() {
	local kbps
	while read -ra kbps; do ab_tbf $((kbps[1] ? kbps[1] : 15000)); done </dev/softdcb
}

ab_start() { # name options...
	PATH=/nowhere "$program" ab "${ab_options[@]}" --out "ab-$1" "${@:2}" >"ab-$1.out" 2>"ab-$1.err" &
	ab=$!
}

ab_await() { # file
	until [ -e "$1" ] || ! kill -0 "$ab"; do sleep 0.1; done
}

ab_wait() { # name
	wait "$ab"
	echo $? >"ab-$1.status"
}

# The look before the rounds is in the unchanged arm too, and comes after the limit's trial.
ab_in_a_long_round() { # name arm
	local folder=round-01 limiter=nic
	[ "$2" != unchanged ] || folder=look
	[ "$2" != paced ] || limiter=pacer
	ab_start "$1" -D 60 --seed "${ab_seed[$2]}" --limit 10M --limiter $limiter
	ab_await "ab-$1/$folder/series.csv"
	ab_show "$1" during
}

ab_guardian() {
	local children
	read -ra children <"/proc/$ab/task/$ab/children"
	echo "${children[0]}"
}

# The lock goes when the guardian has finished.
ab_await_the_lock() {
	for _ in {1..100}; do
		[[ $(</proc/net/unix) == *@rocescope/limits/* ]] || return
		sleep 0.1
	done
}

ab_refusal() { # name command...
	local before
	before=$(cat $softdcb/maxrate_writes 2>&1)
	attempt "ab-$1" "${@:2}" ab "${ab_options[@]}" --limit 10M --limiter nic --out "ab-$1"
	[ "$(cat $softdcb/maxrate_writes 2>&1)" != "$before" ] || touch "ab-$1.unwritten"
}

b_ab_refusals() {
	mount -t tmpfs -o mode=755 none /run
	shape
	ab_tbf 15000 | tc -batch -
	ab_refusal no-dcb rocescope
	ab_load_driver no-maxrate
	ab_refusal no-maxrate rocescope
	rmmod softdcb
	ab_load_driver stores
	ab_refusal user as_nobody "$program"
	dcb dcbx set dev eth0 lld-managed ieee
	ab_refusal firmware rocescope
	ls -A /run >ab-refusals.run
	rmmod softdcb
}

b_ab_drivers() {
	local driver
	for driver in wraps wraps-2025 refuses 16-bit no-setter; do
		ab_load_driver $driver
		ab_show $driver before
		ab_start $driver -D 60 --limit 399 --limit 180.5 --limit 25.9 --limit 25.5 --limit 50M --limit 100 --limit 256
		ab_await "ab-$driver/run.json"
		cat $softdcb/choked >"ab-$driver.choked"
		kill "$ab"
		ab_wait $driver
		ab_show $driver after
		rmmod softdcb
	done
}

b_ab_rates() {
	ab_load_driver stores
	ab_follow_the_limit > >(tc -batch -) &
	ab_follower=$!
	ab_show standing before
	ab_start rates --limit 0,10M,0,0,0,0,0,0 -D 0.6 --settle 0.2 --json
	ab_wait rates
	ab_show rates after
}

a_ab_endings() {
	local arm
	for arm in "${ab_arms[@]}"; do
		meet "ab-$arm-running"
		kill -KILL "$server"
		meet "ab-$arm-ended"
		mv serve.log "serve-ab-$arm.log"
		serve
		meet "ab-$arm-serving"
	done
}

b_ab_endings() {
	local arm ending name
	for arm in "${ab_arms[@]}"; do
		for ending in "${ab_endings[@]}"; do
			name=$arm-$ending
			ab_in_a_long_round "$name" "$arm"
			if [ "$ending" = server ]; then meet "ab-$arm-running"; else kill "-$ending" "$ab"; fi
			ab_wait "$name"
			[ "$ending" != KILL ] || ab_await_the_lock
			ab_show "$name" after
		done
		meet "ab-$arm-ended"
		meet "ab-$arm-serving"
	done
}

b_ab_blocked() {
	local pipe line
	ab_in_a_long_round unguarded limited
	tr '\0' ' ' <"/proc/$(ab_guardian)/cmdline" >ab-unguarded.guardian
	kill -KILL "$(ab_guardian)"
	ab_wait unguarded
	ab_show unguarded after

	# Its next line, at the end of the round, finds the pipe full. Ctrl-S blocks the same write.
	mkfifo /run/pipe
	exec {pipe}<>/run/pipe
	PATH=/nowhere "$program" ab "${ab_options[@]}" -D 1 --seed "${ab_seed[limited]}" --limit 10M \
		--out ab-blocked >ab-blocked.out 2>/run/pipe &
	ab=$!
	while read -r -t 60 -u "$pipe" line && [[ $line != *'of warm-up' ]]; do :; done
	dd if=/dev/zero of=/run/pipe bs=4096 oflag=nonblock 2>/dev/null
	ab_await ab-blocked/round-01/report.txt
	ab_show blocked after
	kill -KILL "$ab"
	ab_wait blocked
	exec {pipe}>&-
}

# Stopped first, or it might see its guardian die and put the limits back before its own end.
ab_kill_both() { # name
	kill -STOP "$ab"
	kill -KILL "$(ab_guardian)" "$ab"
	ab_wait "$1"
	ab_show "$1" after
}

b_ab_meddling() {
	local user=(as_nobody "$program")
	ab_in_a_long_round first limited
	attempt ab-second "${user[@]}" ab "${ab_options[@]}" --limit 5M --limiter pacer --out /dev/shm/ab-second &
	attempt ab-busy rocescope qos restore
	wait $!
	ab_kill_both first
	attempt ab-denied "${user[@]}" qos restore
	attempt ab-restore rocescope qos restore -d rxe0
	ab_show restore after

	# The next `ab` cleans up after this one, and is itself meddled with.
	ab_in_a_long_round orphan limited
	ab_kill_both orphan
	ab_start foreign -D 3 --seed "${ab_seed[limited]}" --limit 10M
	ab_await ab-foreign/round-01/series.csv
	dcb maxrate set dev eth0 tc-maxrate 6:16Mbit
	ab_wait foreign
	ab_show foreign after
	attempt ab-nothing rocescope qos restore
	ls -A /run/rocescope >ab-journals

	kill "$ab_follower"
	wait "$ab_follower"
	rmmod softdcb
	shape
	umount /run
}

ab_is_as_before() { # name
	cmp "$found/ab-standing.before" "$found/ab-$1.after" || fail "$1: $(<"$found/ab-$1.after")"
}

test_ab_says_why_it_cannot_set_a_limit_and_changes_nothing() {
	local name cause
	while read -r name cause; do
		ended "ab-$name" 1
		explained "$found/ab-$name.err" "$cause"
		[[ -e $found/ab-$name.unwritten && ! -e $found/ab-$name ]] || fail "$name changed something"
	done <<-END
		no-dcb eth0 has no DCB support
		no-maxrate has DCB, but no rate limits
		user no privilege.*CAP_NET_ADMIN
		firmware controlled by firmware
	END
	same "$(<"$found/ab-refusals.run")" ''
}

# Each row gives what the driver makes of 399, 180.5, 25.9, 25.5, 0.05, 100 and 256 Gb/s.
test_ab_names_an_arm_for_the_nic_only_if_the_driver_holds_its_limit() {
	local driver outcomes
	while read -r driver outcomes; do
		same "$(jq -r '[.arms[1:][] |
			if .limiter == "nic" and .maxrate_gbps[1] == .limit_gbps and .name == "\(.limit_gbps)" then "held"
			elif .limiter != "pacer" or .maxrate_gbps[1] != 0 or .name != "\(.limit_gbps) paced" then "mislabelled"
			elif .why | test("refused.*Invalid argument") then "refused"
			else .why | capture("applied (?<it>[^)]*)").it end] | join(", ")' "$found/ab-$driver/run.json")" "$outcomes"
		has "$found/ab-$driver.before" '^tc-maxrate 0:0bit 1:0bit'
		cmp "$found/ab-$driver".{before,after}
		same "$(<"$found/ab-$driver.choked")" 0
	done <<-END
		wraps 143 Gb/s, 180 Gb/s, 300 Mb/s, held, 100 Mb/s, held, none
		wraps-2025 143 Gb/s, 180 Gb/s, 25 Gb/s, held, 100 Mb/s, held, none
		refuses refused, 180 Gb/s, 25 Gb/s, held, 100 Mb/s, held, refused
		16-bit held, held, held, held, 100 Mb/s, held, held
		no-setter none, none, none, none, none, none, none
	END
}

test_ab_holds_each_round_to_its_arms_limit() {
	local run=$found/ab-rates arm wire_gbps folder
	ended ab-rates 0
	has "$found/ab-standing.before" ' 1:0bit .* 6:8Mbit'
	ab_is_as_before rates
	holds "$run/run.json" '[.arms[].limiter] == ["none", "nic"] and
		(.rounds | length) == 12'
	holds "$run/look/run.json" '.options.depth > 0'
	while read -r arm wire_gbps; do
		for folder in $(jq -r ".rounds[] | select(.arm == $arm).folder" "$run/run.json"); do
			holds "$run/$folder/run.json" ".hosts.local.qos.maxrate_gbps == $(jq -c ".arms[$arm].maxrate_gbps" "$run/run.json")"
		done
		note "$wire_gbps Gb/s on the wire: $(jq ".arms[$arm].mean_gbps" "$run.out") of payload"
		# A message is four packets with 82 bytes around each, and 16 more in the first.
		when_idle holds "$run.out" ".arms[$arm].mean_gbps | near($wire_gbps * 16384 / (16384 + 4 * 82 + 16); 0.02)"
	done <<-END
		0 0.015
		1 0.01
	END
	# The most that 10 Mb/s and a burst let through in a round. A busy machine can only lower a rate.
	for arm in 0 1; do
		jq -r ".rounds[] | select(.arm == $arm) | \"$run/\(.folder)/report.json\"" "$run/run.json" |
			xargs -d '\n' jq -s 'map(.mean_gbps) | max'
	done | jq -s . >fastest.json
	holds fastest.json 'map(. > 0.01 + 131072 * 8e-9 / 0.6) == [true, false] and .[1] > 0'
}

test_ab_puts_the_limits_back_however_it_ends_in_every_arm() {
	local ending arm
	local -A statuses=([INT]=0 [TERM]=0 [HUP]=0 [KILL]=137 [server]=1)
	for ending in "${ab_endings[@]}"; do
		cmp "$found/ab-standing.before" "$found/ab-unchanged-$ending.during"
		cmp "$found/ab-standing.before" "$found/ab-paced-$ending.during"
		holds "$found/ab-paced-$ending/round-01/run.json" '.settings.rate_gbps | near(0.01 * 16384 / 16728; 0.001)'
		has "$found/ab-limited-$ending.during" ' 1:[1-9]'
		for arm in "${ab_arms[@]}"; do
			ended "ab-$arm-$ending" "${statuses[$ending]}"
			ab_is_as_before "$arm-$ending"
		done
	done
	has "$found/ab-limited-KILL.err" 'put back .* on eth0: class 1 from 10 Mb/s to none'
	explained "$found/ab-limited-server.err" 'lost the server'
}

test_ab_ends_when_its_guardian_is_killed_whose_name_is_its_own() {
	has "$found/ab-unguarded.guardian" '^limit-guardian *$'
	has "$found/ab-unguarded.during" ' 1:[1-9]'
	ended ab-unguarded 1
	explained "$found/ab-unguarded.err" 'undone, because its watchdog was killed'
	holds "$found/ab-unguarded/run.json" '[.rounds[].counted] == [false]'
	ab_is_as_before unguarded
}

test_ab_holds_no_limit_while_its_output_is_blocked() {
	holds "$found/ab-blocked/round-01/run.json" '.hosts.local.qos.maxrate_gbps[1] == 0.01'
	ab_is_as_before blocked
}

test_ab_has_its_port_to_itself() {
	ended ab-second 1
	explained "$found/ab-second.err" 'another experiment is running on eth0 \(process [0-9]+, user 0\)'
	ended ab-busy 1
	explained "$found/ab-busy.err" 'another experiment is running on eth0'
	cmp "$found"/ab-first.{during,after}
}

test_ab_and_its_guardian_killed_leave_it_to_qos_restore_or_the_next_ab() {
	has "$found/ab-first.after" ' 1:[1-9]'
	ended ab-denied 1
	explained "$found/ab-denied.err" 'cannot put back.*not permitted'
	ended ab-restore 0
	has "$found/ab-restore.out" 'put back .* on eth0: class 1 from 10 Mb/s to none'
	ab_is_as_before restore
	has "$found/ab-orphan.after" ' 1:[1-9]'
	has "$found/ab-foreign.err" 'put back .* on eth0: class 1 from 10 Mb/s to none'
	holds "$found/ab-foreign/look/run.json" '.hosts.local.qos.maxrate_gbps[1] == 0'
	has "$found/ab-nothing.out" '^nothing to restore'
	same "$(<"$found/ab-journals")" ''
}

test_ab_leaves_alone_a_limit_that_someone_else_sets() {
	ended ab-foreign 1
	explained "$found/ab-foreign.err" 'someone else changed .*class 6'
	holds "$found/ab-foreign/run.json" '.rounds[-1] | .arm == 1 and (.counted | not)'
	sed 's/6:8Mbit/6:16Mbit/' "$found/ab-standing.before" | cmp - "$found/ab-foreign.after"
}
