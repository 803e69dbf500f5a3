#!/usr/bin/env bash
# What the two guests do in one boot: `guest.sh a|b OUT TOPIC_FILE...`. a serves and b sends. For
# each STEP of a topic they meet, then run a_STEP and b_STEP, which only leave files in OUT.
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

when_it_has_rows() { # folder
	until [ "$(wc -l 2>/dev/null <"$1/series.csv")" -gt 10 ] 2>/dev/null || [ -e "$1.status" ]; do
		sleep 0.2
	done
}

if [ "$side" = a ]; then
	ip address add 198.51.100.1/32 dev lo
	serve
else
	ip route add 198.51.100.1 via 192.0.2.1
fi
for step in "${steps[@]}"; do
	meet "$step" || exit 1
	echo "$SECONDS s: $step"
	if declare -F "${side}_$step" >/dev/null; then "${side}_$step"; fi
done
meet over
[ "$side" = b ] || kill "$server"
