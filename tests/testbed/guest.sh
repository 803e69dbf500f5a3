#!/usr/bin/env bash
# What the two guests do in one boot: `guest.sh a|b OUT TOPIC_FILE...`. a serves and b sends. For
# each STEP of a topic they run a_STEP and b_STEP, which only leave files in OUT, and then meet.
set -u
side=$1
program=$PWD/build/rocescope
# shellcheck disable=SC2034 # The topics use them.
plant=$PWD/build/tests/plant modules=$PWD/build/tests/modules
steps=()
for topic in "${@:3}"; do
	# shellcheck source=/dev/null
	. "$topic"
done
cd "$2" || exit 1

# Guests are slow, and checks.sh draws one picture outside.
rocescope() {
	PATH=/nowhere "$program" "$@"
}

# Starting a process takes a guest as long as many of these pauses last.
sleep() { # seconds
	read -rt "$1" _ <>/dev/shm/.silent || true
}

has_lines() { # file count
	local lines=()
	mapfile -n "$2" lines 2>/dev/null <"$1"
	[ ${#lines[@]} = "$2" ]
}

# attempt NAME COMMAND...: leaves NAME.out, NAME.err, NAME.status, and in NAME.times when it
# began and when it first printed a remedy.
attempt() {
	local name=$1 start=$EPOCHREALTIME line
	shift
	{
		"$@" 2>&1 >"$name.out"
		echo $? >"$name.status"
	} | while IFS= read -r line; do
		echo "$line"
		[[ $line != '  remedy:'* || -e $name.times ]] || echo "$start $EPOCHREALTIME" >"$name.times"
	done >"$name.err"
}

# load NAME OPTIONS...: a run into the folder NAME. HOST is on another network than rxe0's GID.
load() {
	attempt "$1" rocescope run 198.51.100.1 -u 18 --out "$@"
}

# shellcheck disable=SC2120 # A topic gives it options.
serve() {
	PATH=/nowhere "$program" serve "$@" 2>>serve.log &
	server=$!
	until grep -qs listening serve.log; do
		kill -0 $server || exit 1
		sleep 0.1
	done
}

# The token's file is root's, so this user is given its text.
as_nobody() { # command...
	ROCESCOPE_TOKEN=$(<"$XDG_CONFIG_HOME/rocescope/token") \
		setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

shape() {
	tc qdisc del dev eth0 root 2>/dev/null
	[ $# = 0 ] || tc qdisc add dev eth0 root "$@"
}

# metered NAME COMMAND...: meanwhile, NAME.wire gets lines with the time and the bytes that eth0 has
# sent and received. A busy machine slows the link, but not more for a run than for this reference.
metered() {
	local counts=/sys/class/net/eth0/statistics sent received meter
	while read -r sent <$counts/tx_bytes && read -r received <$counts/rx_bytes; do
		echo "$EPOCHREALTIME $sent $received"
		sleep 0.04
	done >/dev/shm/wire &
	meter=$!
	"${@:2}"
	kill $meter
	wait $meter
	cp /dev/shm/wire "$1.wire"
}

when_it_has_rows() { # folder
	until has_lines "$1/series.csv" 11 || [ -e "$1.status" ]; do sleep 0.1; done
}

if [ "$side" = a ]; then
	ip address add 198.51.100.1/32 dev lo
	serve
else
	ip route add 198.51.100.1 via 192.0.2.1
fi
meet ready || exit 1
for step in "${steps[@]}"; do
	step_start=$SECONDS
	if declare -F "${side}_$step" >/dev/null; then "${side}_$step"; fi
	meet "after-$step" || exit 1
	echo "# $((SECONDS - step_start)) s: testbed step $step"
done
[ "$side" = b ] || kill "$server"
