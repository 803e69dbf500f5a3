# shellcheck shell=bash
# Both ends on this host, over loopback, with the stand-in NIC. Needs lib.sh.

# Sanitizers want to be the first library, and here the stand-in must be.
export ASAN_OPTIONS=verify_asan_link_order=0
standin=(env "LD_PRELOAD=${root:?}/build/tests/nullnic.so" "${program:?}")
export NULLNIC_GBPS=100
# In the test's folder, which does not exist yet. Empty, it makes the stand-in deliver nothing.
export NULLNIC_FABRIC=.fabric

# Sets $server to its process, and $client to the command that runs against it.
# shellcheck disable=SC2120 # Some files never give it options.
start_server() {
	# So that a client in another folder finds it too.
	[ "$NULLNIC_FABRIC" != .fabric ] || NULLNIC_FABRIC=$PWD/.fabric
	"${standin[@]}" serve --bind 127.0.0.1 -p 0 "$@" 2>server.log &
	server=$!
	eventually grep -q listening server.log
	port=$(sed -n 's/.*TCP port \([0-9]*\).*/\1/p' server.log)
	client=("${standin[@]}" run 127.0.0.1 -p "$port")
}

# Starts a run without an end into the folder "run", and returns once it has rows. Sets $run.
start_run() {
	"${client[@]}" --out run "$@" >out 2>err &
	run=$!
	eventually has_rows run 20
}

ends_with() { # status
	local got=0
	wait "$run" || got=$?
	[ "$got" = "$1" ] || fail "status $got, not $1: $(tail -n 20 err)"
}

pause() { # seconds process...
	kill -STOP "${@:2}"
	sleep "$1"
	kill -CONT "${@:2}"
}

stop_server() {
	kill "$server"
	wait "$server"
	lacks server.log 'Sanitizer|runtime error|died'
}
