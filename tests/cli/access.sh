#!/usr/bin/env bash
# Whom a listener admits by default: `serve`, a perftest-style server and a fleet.
# shellcheck disable=SC2016 # Dollars in single quotes are for a rank's own shell.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"
# shellcheck source=tests/mock/client.sh
. "$root/tests/mock/client.sh"

# Runs the command as a user whose home folder is NAME, in the test's folder.
at_home() { # name command...
	(
		unset XDG_CONFIG_HOME
		HOME=$PWD/$1 "${@:2}"
	)
}

task() {
	(as_task "$@")
}

give_a_token_to() { # home
	mkdir -p "$1/.config/rocescope"
	(umask 077 && echo "the token of the home $1" >"$1/.config/rocescope/token")
}

# The server's tree has a firmware version and a counter that only it can tell.
add_far_port() {
	mkdir far && (cd far && add_port null0 && put null0 hw_counters/np_cnp_sent 7)
	echo 28.SECRET >far/sys/class/infiniband/null0/fw_ver
}

start_perftest_server() { # flags...
	NULLNIC_FABRIC=$PWD/.fabric
	rm -f server.log
	"${standin[@]}" -F --bind_source_ip 127.0.0.1 -p 0 "$@" 2>server.log &
	server=$!
	eventually grep -qs listening server.log
	port=$(sed -n 's/.*TCP port \([0-9]*\).*/\1/p' server.log)
	to=(127.0.0.1 -p "$port")
}

listens_at() { # process
	ss -Hltnp | awk -v pid="pid=$1," 'index($0, pid) { print $4 }'
}

receivers_port() { # a rank's process
	listens_at "$(pgrep -P "$1")" | cut -d : -f 2
}

test_serve_makes_a_token_and_keeps_it_and_its_own_home_needs_nothing_typed() {
	local token=.config/rocescope/token first
	start_server
	same "$(stat -c %a .config/rocescope $token | xargs)" '700 600'
	same "$(ls -A .config/rocescope)" token
	first=$(<$token)
	status 0 "${client[@]}" -D 0.05 --out run
	at_home . status 0 "${standin[@]}" doctor 127.0.0.1 -p "$port"
	stop_server
	if grep -r "$first" run out err server.log; then fail 'the token was written down'; fi
	rm server.log
	start_server
	same "$(<$token)" "$first"
	stop_server
}

test_a_second_home_is_refused_and_learns_nothing() {
	local home
	add_far_port
	NULLNIC_DEVICES=2 start_server --sysfs far/sys
	give_a_token_to other
	for home in empty other; do
		at_home $home refused 1 'says: (a token is needed|the token is wrong)' "${client[@]}" --out run
		cat out err >>told
		at_home $home refused 1 'says: .*token' "${standin[@]}" doctor 127.0.0.1 -p "$port" --json
		holds out '(.hosts | keys) == ["local"] and .pairs == []'
		cat out err >>told
	done
	dial && say "$hello" '{"type":"inspect","what":"host"}' && hear_out >>told
	lacks told "SECRET|null1|$PWD/\.config"
	[ ! -e run ]
	[ ! -e empty ]
	stop_server
}

test_the_line_that_either_end_prints_copies_the_token() {
	mkdir bin pushed
	printf '#!/bin/sh\ncd pushed && sh -c "$2"\n' >bin/ssh
	printf '#!/bin/sh\ncp -p "${2#127.0.0.1:}" "$3"\n' >bin/scp
	chmod +x bin/*
	start_server --no-counters
	at_home pulled status 1 "${client[@]}"
	PATH=$PWD/bin:$PATH sh -c "$(sed -n 's/.*copy it here: \(.*\);.*/\1/p' err)"
	PATH=$PWD/bin:$PATH sh -c "$(sed -n 's/.*another home folder: //p' server.log)"
	for home in pulled pushed; do
		at_home $home status 0 "${client[@]}" -D 0.02 --out "$home/run"
		same "$(stat -c %a $home/.config/rocescope/token)" 600
	done
	stop_server
}

test_no_token_is_the_way_out_and_a_token_that_cannot_be_made_is_not() {
	XDG_CONFIG_HOME=/dev/null refused 1 'cannot make a token in /dev/null/rocescope/token' \
		"${standin[@]}" serve --bind 127.0.0.1 -p 0
	NULLNIC_PORTS=0 status 2 "${standin[@]}"
	refused 2 'does not go with' "${standin[@]}" serve --bind 127.0.0.1 -p 0 --no-token --token-file x
	start_server --no-token
	has server.log 'anyone who reaches that port is served'
	[ ! -e .config ]
	give_a_token_to other
	at_home other status 0 "${client[@]}" -D 0.02 --out run
	holds run/run.json '.hosts.remote.hostname'
	stop_server
}

test_under_sudo_the_token_is_the_callers() {
	[ "$(id -u)" = 0 ] || skip 'it needs root'
	chmod 755 .
	install -d -o nobody .config
	SUDO_UID=$(id -u nobody) start_server --no-counters
	same "$(stat -c '%U %a' .config/rocescope{,/token} | xargs)" 'nobody 700 nobody 600'
	SUDO_UID=$(id -u nobody) status 0 "${client[@]}" -D 0.02 --out run
	same "$(stat -c %U run)" root
	SUDO_UID=$(id -u nobody) at_home . status 1 "${client[@]}"
	has err "here, as nobody: mkdir -p '$(getent passwd nobody | cut -d : -f 6)/.config/rocescope'"
	stop_server
}

test_a_perftest_server_gives_a_stranger_the_load_and_no_more() {
	add_far_port
	give_a_token_to other
	NULLNIC_DEVICES=2 start_perftest_server --sysfs far/sys
	dial && say "$hello" '{"type":"inspect","what":"host"}' && hear_out >told
	has told '"null0".*only the load'
	at_home other status 0 "${standin[@]}" ib_read_bw -F -D 0.05 "${to[@]}" --out run
	wait "$server"
	has err 'no facts, QoS or counters for a client without its token'
	holds run/run.json '.total_bytes > 0 and (.hosts.remote | .netdev == ""
		and keys - ["qos", "path", "sources"] == ["device", "gid", "gid_index", "netdev", "port", "roce_version"])'
	lacks run/readings.csv remote

	start_perftest_server --sysfs far/sys
	at_home empty status 0 "${standin[@]}" ib_send_lat -n 20 "${to[@]}" --out pings
	wait "$server"
	holds pings/run.json '.hosts | (.local.tuning | length > 0) and (.remote.tuning | length == 0)'
	if grep -rE 'SECRET|null1|np_cnp_sent' told run pings; then fail 'the stranger was told'; fi

	start_perftest_server --sysfs far/sys
	status 0 "${standin[@]}" -F -D 0.05 "${to[@]}" --out own
	wait "$server"
	holds own/run.json '.hosts.remote.firmware == "28.SECRET"'
	has own/readings.csv 'remote.*np_cnp_sent'
}

test_a_perftest_server_takes_one_stranger_and_none_if_it_was_given_a_token() {
	XDG_CONFIG_HOME=/dev/null start_perftest_server
	set_up '"qps":1'
	refused 1 'it has a client already' "${standin[@]}" -F "${to[@]}"
	say '{"type":"stop"}'
	wait "$server"
	ROCESCOPE_TOKEN='correct horse battery' start_perftest_server
	refused 1 'a token is needed' "${standin[@]}" -F "${to[@]}"
	stop_server
}

test_a_false_rank_is_refused_by_rank_0_and_by_a_receiver() {
	local command=("${standin[@]:1}" fleet --pattern pairs --rate 1 --leader localhost --out run)
	choose_leader_port
	command+=(--leader-port "$leader_port")
	rm -r .config
	as_task 0 2 "${command[@]}" >out0 2>err0 &
	run=$!
	at_home other refused 1 "lacks this rank's token" task 1 2 "${command[@]}"
	has err 'remedy: .*export ROCESCOPE_TOKEN='
	refused 1 "lacks rank 0's token" task 1 2 "${command[@]}" --no-token
	lacks err 'node0|null0'
	eventually grep -q 'turned away 127.0.0.1: .*export ROCESCOPE_TOKEN=' err0
	as_task 1 2 "${command[@]}" &
	eventually has_rows run/gathered/rank-0 1
	at_home other refused 1 'the token is wrong' "${standin[@]}" run 127.0.0.1 -p "$(receivers_port $!)"
	kill $run
	ends_with 0
}

test_mpiruns_key_closes_a_fleet_whose_ranks_share_no_home() {
	local fleet=(env PATH=/nowhere "${standin[@]:1}" fleet --rate 1)
	use_mpirun 2
	"${mpirun[@]}" sh -c 'r=$OMPI_COMM_WORLD_RANK; echo $$ >pid.$r; XDG_CONFIG_HOME=$PWD/home$r exec "$@"' \
		rank "${fleet[@]}" --pattern pairs --out run >out0 2>err0 &
	eventually has_rows run/gathered/rank-0 1
	refused 1 'a token is needed' "${standin[@]}" run 127.0.0.1 -p "$(receivers_port "$(<pid.1)")"
	kill "$(<pid.0)"
	wait $!
	same "$(echo home*)" 'home*'
	# A server outside the fleet wants its own token.
	start_server --no-counters
	status 0 "${mpirun[@]}" "${fleet[@]}" --pattern incast 127.0.0.1 -p "$port" -D 0.1 --out incast
	stop_server
}

test_with_bind_each_rank_listens_and_is_reached_there() {
	local r pids=()
	choose_leader_port
	for r in 0 1; do
		as_task $r 2 "${standin[@]:1}" fleet --pattern ring --rate 1 --out run --bind 127.0.0.$((r + 2)) \
			--leader 127.0.0.2 --leader-port "$leader_port" >>out 2>>err &
		pids[r]=$!
	done
	for r in 0 1; do eventually has_rows run/gathered/rank-$r 1; done
	same "$(listens_at "${pids[0]}")" "127.0.0.2:$leader_port"
	same "$(listens_at "$(pgrep -P "${pids[1]}")" | cut -d : -f 1)" 127.0.0.3
	run=${pids[0]}
	kill "$run"
	ends_with 0
	same "$(jq -r .settings.host run/rank-[01]/run.json | xargs)" '127.0.0.3 127.0.0.2'
	refused 2 'bind nosuch0 is neither' task 0 2 "$program" fleet --pattern ring --bind nosuch0
}

run_tests
