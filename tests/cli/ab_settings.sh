#!/usr/bin/env bash
# ab's --vary and --arm: on the simulator, and on the stand-in NIC with plain files for parameters.
# The testbed has them against a kernel module that takes writes as each driver does.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

parameter=sys/class/net/lo/ecn/roce_rp/rpg_ai_rate
# Like `tc qdisc del`, this undo fails if it is run twice.
command_arm=(--arm 'mark=touch on' --undo 'rm on')

without_pictures() {
	PATH=/nowhere rocescope "$@"
}

# Sets $ab to a command with short rounds. The link is down while the file "down" exists.
set_up_link() {
	mkdir -p "${parameter%/*}" sys/class/infiniband/null0/ports/1/gid_attrs/ndevs bin
	echo lo >sys/class/infiniband/null0/ports/1/gid_attrs/ndevs/0
	echo Ethernet >sys/class/infiniband/null0/ports/1/link_layer
	echo 5 >$parameter
	ln -s "$(command -v touch)" "$(command -v rm)" "$(command -v sleep)" bin
	start_server --no-counters
	# The tests may have been started with SIGHUP ignored.
	ab=(env --default-signal=HUP "PATH=$PWD/bin" "NULLNIC_DOWN=$PWD/down" "${standin[@]:1}"
		ab 127.0.0.1 -p "$port" --sysfs sys --settle 0 -D 0.03 --interval 2ms --out ab)
}

is_changed() {
	[[ -e on || $(<$parameter) != 5 ]]
}

is_restored() {
	! is_changed && [ -z "$(ls sys/rocescope)" ]
}

is_stopped() {
	grep -q '^State:.T' "/proc/$run/status"
}

stops_in_a_changed_round() {
	[ -d ab/round-01 ] && is_changed || return 1
	kill -STOP "$run"
	eventually is_stopped
	is_changed && grep -qs '"status": "running"' ab/round-*/run.json && return
	kill -CONT "$run"
	return 1
}

# Sets $run, which is left stopped, and $watchdog.
stop_in_a_changed_round() { # options...
	rm -rf ab
	# With this seed the first round is a changed one, and it lasts two looks.
	"${ab[@]}" --rounds 200 --seed 2 -D 0.1 "$@" >out 2>err &
	run=$!
	eventually stops_in_a_changed_round
	read -r watchdog _ <"/proc/$run/task/$run/children" || true
}

kill_both() {
	kill -KILL "$watchdog" "$run"
	ends_with 137
	eventually is_gone "$watchdog"
	is_changed
}

test_faster_recovery_wins_on_the_simulator_under_either_name() {
	status 0 without_pictures ab --sim clock-mismatch --vary RPG_AI_RATE=0x3e8 --vary 'size=1K, 4K' \
		--vary tos=106 --rounds 6 -D 2 --interval 50ms --out ab --json
	holds out '[.arms[].name] == ["unchanged", "rpg_ai_rate=1000", "size=1K", "size=4K", "tos=106"]
		and .arms[1].mean_gbps > .arms[0].mean_gbps + 1 and .arms[2].mean_gbps < .arms[3].mean_gbps'
	has ab/report.txt 'ab HOST --vary rpg_ai_rate=1000'
	lacks ab/report.txt 'puts no limit'
	for pair in rp_ai_rate=1000:increase_mbps=1000 rpg_min_dec_fac=80:min_cut_share=0.8 \
		dce_tcp_g=1008:alpha_gain=0.015625 rp_rate_to_set_on_first_cnp=100000:first_cnp_share=0.25; do
		rm -rf run
		status 0 without_pictures run --sim healthy --set "${pair%:*}" -D 0.1 --out run
		pair=${pair#*:}
		holds run/run.json "[.. | objects | .${pair%=*} | values][0] | near(${pair#*=}; 1e-9)"
	done
}

test_wrong_settings_and_commands_are_refused_before_anything_happens() {
	local cause options
	while IFS='|' read -r cause options; do
		# shellcheck disable=SC2086
		refused 2 "$cause" rocescope ab --sim healthy $options
	done <<-'END'
		a name and its values|--vary qp
		a name and its values|--vary qp=2,
		from 1 to 1024, not "0"|--vary qp=0
		2048 or 4096, not "1500"|--vary mtu=1500
		on or off|--vary ece=maybe
		size_bytes=4096 is given twice|--vary size=4K --vary size_bytes=4096
		rp_ai_rate=16 is given twice|--vary rpg_ai_rate=16 --vary rp_ai_rate=0x10
		16 arms at most|--vary qp=1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16 --limit 1
		does not model rpg_gd|--vary rpg_gd=10
		does not model ece|--vary ece=off
		means min_cut_share=2|--vary rpg_min_dec_fac=200
		has no key "colour"|--vary colour=1
		either --search, or arms|--vary qp=2 --search
		go together|--arm a=true
		go together|--vary qp=2 --undo true
		takes NAME=COMMAND|--arm true --undo true
		needs a real link|--arm a=true --undo true
	END
	same "$(echo *)" 'err out'
}

test_each_round_has_its_own_arms_change_and_no_other() {
	set_up_link
	# The link returns only some time after each command.
	local flap='touch down; (sleep 0.05; rm down) &'
	status 0 "${ab[@]}" --rounds 6 --vary tos=106 --vary rp_ai_rate=1000 --json \
		--arm "+\"\`x\`\"=echo 7 >$parameter; echo noise; $flap" --undo "echo 5 >$parameter; $flap"
	is_restored
	holds out '[.arms[].kind] == ["unchanged", "flow", "dcqcn", "command"] and .arms[2].was == "5"'
	jq -s . ab/run.json ab/round-*/run.json >rounds
	holds rounds '[[.[0].rounds[].arm], (.[1:] | map(.settings.tos == 106),
			map([.hosts.local.qos | .. | .["roce_rp/rpg_ai_rate"]?] | add))] | transpose
		| length == 24 and unique == [[0, false, 5], [1, true, 5], [2, false, 1000], [3, false, 7]]'
	has ab/arms.csv "^\"'\\+"
	stop_server
}

test_a_parameter_and_a_command_are_undone_however_ab_ends() {
	local kind ending
	for kind in dcqcn command; do
		set_up_link
		if [ $kind = dcqcn ]; then set -- --vary rpg_ai_rate=1000; else set -- "${command_arm[@]}"; fi
		for ending in INT:0 TERM:0 HUP:0 TSTP:0 KILL:137 watchdog:1 both: next: server:1; do
			stop_in_a_changed_round "$@"
			case ${ending%:*} in
			both) kill_both && status 0 rocescope qos restore --sysfs sys ;;
			next) kill_both && refused 1 'already holds a run' "${ab[@]}" "$@" ;;
			watchdog) kill -KILL "$watchdog" && eventually is_gone "$watchdog" ;;
			server) kill -KILL "$server" ;;
			# SIGCONT would discard a pending SIGTSTP.
			TSTP) kill -CONT "$run" && kill -TSTP "$run" ;;
			*) kill "-${ending%:*}" "$run" ;;
			esac
			if [ -n "${ending#*:}" ]; then
				[ $ending = TSTP:0 ] || kill -CONT "$run" 2>/dev/null || true
				ends_with "${ending#*:}"
				holds ab/run.json '.status != "complete"'
			fi
			eventually is_gone "$watchdog"
			is_restored || fail "$kind after $ending: $(<err)"
			lacks err 'undo failed'
		done
		rm -r bin server.log
	done
}

test_a_parameter_is_put_back_while_ab_is_stopped() {
	set_up_link
	stop_in_a_changed_round --vary rpg_ai_rate=1000
	eventually is_restored
	is_stopped
	kill -CONT "$run"
	ends_with 1
	stop_server
}

# The line at the end of the first round finds the pipe full. Ctrl-S blocks the same write.
test_blocked_output_keeps_no_parameter_or_command_in_place() {
	local kind pipe line
	set_up_link
	for kind in dcqcn command; do
		if [ $kind = dcqcn ]; then set -- --vary rpg_ai_rate=1000; else set -- "${command_arm[@]}"; fi
		rm -rf ab pipe
		mkfifo pipe
		exec {pipe}<>pipe
		"${ab[@]}" --rounds 200 --seed 2 -D 1 "$@" >out 2>pipe &
		run=$!
		while read -r -t 60 -u "$pipe" line && [[ $line != *'of warm-up' ]]; do :; done
		dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null || true
		eventually test -e ab/round-01/report.txt
		eventually grep -q '"arm": 1' ab/run.json
		eventually eval '! is_changed'
		kill -KILL "$run"
		ends_with 137
		eventually is_restored
		exec {pipe}>&-
	done
	stop_server
}

test_a_parameter_that_someone_else_sets_is_left_alone() {
	set_up_link
	stop_in_a_changed_round --vary rpg_ai_rate=1000
	echo 77 >$parameter
	kill -CONT "$run"
	ends_with 1
	explained err 'someone else changed a DCQCN parameter .* from 1000 to 77'
	same "$(<$parameter)" 77
	stop_server
}

test_a_command_that_fails_hangs_or_keeps_the_link_down_is_undone() {
	set_up_link
	refused 1 'ended with status 3, saying: no such port' \
		"${ab[@]}" --arm 'a=touch on; echo no such port >&2; exit 3' --undo 'rm on'
	is_restored
	refused 1 'was killed after 1 s' "${ab[@]}" --command-timeout 1 \
		--arm 'a=touch on; sleep 600 & echo $! >child; wait' --undo 'rm on'
	is_restored
	eventually is_gone "$(<child)"
	refused 1 'link was not back 1 s after the command of arm a' "${ab[@]}" --command-timeout 1 \
		--arm 'a=touch on down' --undo 'rm on down'
	is_restored
	refused 1 'not as they were: local .*rpg_ai_rate: 5 to 9' "${ab[@]}" --arm "a=echo 9 >$parameter" --undo true
	[ ! -e ab ]
	stop_server
}

test_the_watchdog_lets_a_running_command_end_before_the_undo() {
	set_up_link
	"${ab[@]}" --arm 'a=touch started; until [ -e killed ]; do sleep 0.02; done; sleep 0.2; touch on' \
		--undo 'rm on' >out 2>err &
	run=$!
	eventually test -e started
	kill -KILL $run
	touch killed
	eventually grep -Eq 'ran the undo|undo failed' err
	has err 'ran the undo that a dead experiment left for lo: rm on'
	is_restored
	stop_server
}

test_a_failed_undo_is_kept_and_only_its_writer_runs_it() {
	set_up_link
	refused 1 'the undo failed.*status 1' "${ab[@]}" --arm 'a=touch on' --undo '[ -e repaired ] && rm on'
	local journal=(sys/rocescope/*.json)
	same "$(stat -c %a "${journal[0]}")" 600
	touch repaired
	chmod 660 "${journal[0]}"
	refused 1 'another user wrote or could change' rocescope qos restore --sysfs sys
	chmod 600 "${journal[0]}"
	if [ $UID = 0 ]; then
		chown 65534 "${journal[0]}"
		refused 1 'another user wrote or could change' rocescope qos restore --sysfs sys
		chown 0 "${journal[0]}"
	fi
	is_changed
	# It runs in the folder of the experiment.
	(cd bin && "$program" qos restore --sysfs ../sys) >out
	has out '^ran the undo'
	is_restored
	stop_server
}

run_tests
