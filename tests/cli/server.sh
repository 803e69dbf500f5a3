#!/usr/bin/env bash
# What `serve` does about clients that are many, greedy, slow or gone, on the stand-in NIC.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/mock/client.sh
. "$root/tests/mock/client.sh"

# The mock client has no token.
start_open_server() {
	start_server --no-token "$@"
}

children() {
	pgrep -c -P "$server" || true
}

has_children() { # count
	[ "$(children)" = "$1" ]
}

descriptors() {
	find "/proc/$server/fd" -mindepth 1 | wc -l
}

has_descriptors() { # count
	[ "$(descriptors)" = "$1" ]
}

own_kb() {
	awk '/^RssAnon/ { print $2 }' "/proc/$server/status"
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$server/stat"
}

visit() { # [keys]
	set_up "$@"
	say '{"type":"stop"}'
	await '"stopped"'
	hang_up
}

server_ends_with() { # status
	run=$server
	touch err
	ends_with "$1"
}

test_once_outlasts_scans_and_ends_with_the_last_visit_of_a_command() {
	start_open_server --once
	dial && hang_up
	dial && say "$hello" '{"type":"stop"}' && await '"stopped"'
	visit '"more":true'
	eventually has_children 0
	set_up
	exec 4<&3
	visit
	eventually has_children 1
	exec 3<&4
	say '{"type":"stop"}'
	await '"stopped"'
	server_ends_with 0
}

test_once_stays_for_every_round_of_an_ab_and_no_longer() {
	start_open_server --once --no-counters
	status 0 "${standin[@]}" ab 127.0.0.1 -p "$port" --limit 10 --limiter pacer -D 20ms \
		--settle 10ms --out ab
	holds ab/run.json '.status == "complete" and (.rounds | length) == 12'
	# Untold, it would wait 15 s for another round.
	timeout 10 tail -s 0.05 --pid "$server" -f /dev/null
	server_ends_with 0
}

test_once_succeeds_though_it_is_slow_to_end_a_visit_without_traffic() {
	local standin=("${standin[@]}")
	cc -shared -fPIC -D_GNU_SOURCE -o faults.so "$root/tests/cli/faults.c"
	standin[1]+=" $PWD/faults.so"
	touch slow-stop
	# With counters the answer is two messages, and the second finds a connection closed.
	add_port null0
	start_open_server --once --sysfs sys
	status 0 "${client[@]}" -a -s 2 -D 50ms --out run
	server_ends_with 0
}

test_an_ignored_sigchld_does_not_hide_a_failure() {
	local standin=(env --ignore-signal=CHLD "${standin[@]:1}")
	start_open_server --once
	set_up && hang_up
	server_ends_with 1
}

test_once_fails_with_its_visit_and_does_not_wait_for_ever() {
	start_open_server --once
	set_up && hang_up
	server_ends_with 1
	explained server.log "the client's run failed"
	rm server.log
	start_open_server --once --patience 1
	visit '"more":true'
	server_ends_with 0
}

test_a_token_is_needed_and_nothing_is_told_without_it() {
	printf '\xef\xbb\xbf correct horse battery\r\n' >token
	chmod 644 token
	start_server --token-file token
	has server.log 'every user of this host can read the token: run chmod 600 on token'
	refused 1 'a token is needed, and the client has none' "${client[@]}"
	ROCESCOPE_TOKEN='correct horse batterY' refused 1 'the token is wrong' "${client[@]}"
	ROCESCOPE_TOKEN=short refused 2 'too short' "${client[@]}"
	compose_setup
	dial
	say '{"type":"hello","version":2,"challenge":"'"$(printf '%064d' 0)"'"}' "$setup"
	hear_out >answers
	has answers '"challenge".*the token is wrong'
	lacks answers 'null0|ports|program|ready'
	ROCESCOPE_TOKEN='correct horse battery' status 0 "${client[@]}" -D 0.05 --out run
	if grep -r horse run out err server.log; then fail 'the token was written down'; fi
	stop_server
}

test_a_client_with_a_token_does_not_use_a_server_without() {
	start_open_server
	ROCESCOPE_TOKEN='correct horse battery' refused 1 'it has no token' "${client[@]}"
	stop_server
	ROCESCOPE_TOKEN='' refused 2 'ROCESCOPE_TOKEN is empty' "${standin[@]}" serve --bind 127.0.0.1 -p 0
	refused 2 'cannot read the token file' "${standin[@]}" serve --bind 127.0.0.1 -p 0 --token-file absent
}

test_a_cap_names_its_option_and_a_killed_visit_frees_its_share() {
	start_open_server --max-message 1M --max-client-qps 4 --max-qps 4 --max-client-memory 512K
	refused 1 'above the cap of 1048576 B' "${client[@]}" -s 2M
	has err 'remedy: .*--max-message'
	refused 1 'needs 5 QPs, and the cap for one client is 4' "${client[@]}" -q 4
	has err 'remedy: .*--max-client-qps'
	refused 1 'of registered memory' "${client[@]}" -s 1M
	has err 'remedy: .*--max-client-memory'
	eventually has_children 0
	set_up
	kill -KILL "$(pgrep -P "$server")"
	status 0 "${client[@]}" -q 3 -D 0.05 --out run
	has server.log '127.0.0.1: its process died: Killed'
}

test_a_full_server_turns_the_next_away_but_not_one_that_only_follows() {
	start_open_server --max-clients 1
	for _ in 1 2 3 4 5; do visit; done
	set_up
	refused 1 'its cap on clients is 1' "${client[@]}"
	has err 'remedy: .*--max-clients'
	stop_server
}

stalls() { # name command...
	(
		trap '' PIPE
		dial
		"${@:2}" 2>/dev/null &
		hear_out >"$1"
	)
}

trickle() {
	printf '\0\0\1\0' >&3
	while printf ' ' >&3; do sleep 0.1; done
}

keep_pinging() {
	say "$hello" "$@"
	while say "$ping"; do sleep 0.1; done
}

meet_and_ping() { # keys
	compose_setup "$1,\"ack_timeout\":24"
	keep_pinging "$setup" '{"type":"meet","interval_ns":10000000}' '{"type":"start","origin_ns":0}'
}

test_no_way_of_stalling_holds_a_place() {
	local stallers=()
	start_open_server --patience 1
	compose_setup
	stalls mute true & stallers+=($!)
	stalls trickled trickle & stallers+=($!)
	stalls pinged keep_pinging & stallers+=($!)
	stalls silent say "$hello" "$setup" & stallers+=($!)
	wait "${stallers[@]}"
	has mute 'did not finish the handshake within 1 s'
	has trickled 'did not finish the handshake within 1 s'
	has pinged 'did not set up a run within 1 s'
	has silent '"ready".*silent for 1 s'
	eventually has_children 0
	stop_server
}

test_without_the_nonce_there_is_no_read_and_no_job() {
	NULLNIC_LOG=calls start_open_server --patience 1
	for keys in '"op":"read"' '"job":"load","both_ways":true'; do
		stalls "answers.${#keys}" meet_and_ping "$keys" &
		liars+=($!)
	done
	wait "${liars[@]}"
	for file in answers.*; do
		has "$file" 'unknown request ."start.*did not answer over its QPs within 1 s'
		has "$file" '"buffer":0,"rkey":0,'
		lacks "$file" '"met"|"rkey":[1-9]'
	done
	# Neither IBV_ACCESS_REMOTE_WRITE nor IBV_ACCESS_REMOTE_READ.
	same "$(grep reg_mr calls | jq '.access % 8' | xargs)" '1 1'
	stop_server
}

test_a_flood_of_requests_is_slowed_to_its_ration() {
	local start=$EPOCHREALTIME
	start_open_server
	dial
	{ say "$hello" && while say "$ping" '{"type":"dance"}'; do :; done; } 2>/dev/null &
	timeout 1.5 cat <&3 >answers || true
	kill $!
	# The burst, and 1,000 a second.
	grep -ao '"type"' answers | awk -v start="$start" -v now="$EPOCHREALTIME" \
		'END { exit NR < 10 || NR > 5010 + 1000 * (now - start) }'
	hang_up
	visit
	stop_server
	[ "$(wc -l <server.log)" -lt 10 ]
}

test_out_of_descriptors_it_neither_spins_nor_shuts_clients_out() {
	local before held
	start_open_server
	before=$(descriptors)
	prlimit --pid "$server" --nofile=3:
	dial
	eventually grep -q 'Too many open files' server.log
	held=$(cpu_ticks)
	sleep 0.5
	[ $(($(cpu_ticks) - held)) -lt 5 ] || fail 'it spins'
	prlimit --pid "$server" --nofile=$((before + 32)):
	for _ in $(seq 100); do exec {held}<>"/dev/tcp/127.0.0.1/$port"; done
	visit
	stop_server
	has server.log 'too many connections are waiting for their handshake'
	has server.log 'too many connections to log: left out [0-9]+ more'
}

test_a_log_that_nobody_reads_stops_nothing() {
	mkfifo log
	exec 5<>log
	"${standin[@]}" serve --no-token --bind 127.0.0.1 -p 0 2>log &
	read -r -u 5 line
	[[ $line =~ port\ ([0-9]+) ]]
	port=${BASH_REMATCH[1]}
	dd if=/dev/zero of=log bs=4096 oflag=nonblock 2>/dev/null || true
	dial && hang_up
	visit
}

test_ports_may_come_and_go() {
	touch down
	NULLNIC_DOWN=down refused 1 'is down' "${standin[@]}" serve --bind 127.0.0.1 -p 0
	NULLNIC_DOWN=down start_open_server --wait-for-ports
	refused 1 'null0/1 of 127.0.0.1 is down' "${client[@]}"
	rm down
	visit
	stop_server
}

# Sets $grown_kb to what the server's memory grew by after the first tenth.
churn_beside_a_run() { # count
	local before kb seed workers=()
	start_open_server --max-clients 32 --max-qps 32
	before=$(descriptors)
	NULLNIC_GBPS=1 start_run --interval 10ms
	churn $(($1 / 10)) 0
	kb=$(own_kb)
	for seed in 1 2 3; do
		churn $(($1 * 3 / 10)) $seed &
		workers+=($!)
	done
	for seed in "${workers[@]}"; do wait "$seed"; done
	eventually has_children 1
	eventually has_descriptors "$before"
	grown_kb=$(($(own_kb) - kb))
	kill $run
	ends_with 0
	holds run/report.json '.status == "interrupted" and .mean_gbps > 0'
	# The whole cap is free again.
	visit "\"qps\":32,\"address\":{\"gid\":\"127.0.0.1\",\"buffer\":0,\"rkey\":0,\"psn\":1,\"reads\":1,\"lid\":0,\"lmc\":0,\"cm_port\":0,\"qpns\":[$(seq -s, 32)]}"
	stop_server
}

# Without sanitizers, which keep freed memory and make a fork slow.
test_a_thousand_connections_leak_nothing_and_disturb_no_run() {
	standin[-1]=$root/build/rocescope
	churn_beside_a_run 1000
	note "the server's memory grew by $grown_kb kB"
	[ $grown_kb -le 32 ]
}

test_dropped_connections_pass_the_sanitizers() {
	churn_beside_a_run "${CONNECTIONS:-40}"
}

run_tests
