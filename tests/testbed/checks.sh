#!/usr/bin/env bash
# Real verbs on a real kernel: boots the two guests once, then runs each topic's tests on the
# files that its steps left. KEEP=DIR keeps those files, and TOPICS='rate qos' picks topics.
# IDLE=true adds the checks that need an idle machine.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

cd "$root" || exit 1
if ! why=$(tests/testbed/two-hosts --check); then
	# CI must not pass without it.
	[ -z "${CI:-}" ] || fail "not ok - testbed: $why"
	echo "ok - testbed # SKIP $why"
	exit
fi
found=${KEEP:-$(mktemp -d)}
[ -n "${KEEP:-}" ] || trap 'rm -rf "$found"' EXIT
topics=()
for topic in tests/testbed/topics/*.sh; do
	name=$(basename "$topic" .sh)
	[[ -n ${TOPICS:-} && " $TOPICS " != *" ${name#*-} "* ]] || topics+=("$topic")
done
make -s testbed-modules || fail "not ok - testbed: the guests' modules do not build"
guest="IDLE=${IDLE:-} tests/testbed/guest.sh"
LIMIT=${LIMIT:-900} tests/testbed/two-hosts "$found" "$guest a $found ${topics[*]}" "$guest b $found ${topics[*]}"
booted=$?
grep -s '^# [0-9]* s: ' "$found/b.log"

ended() { # name status
	[ "$(cat "$found/$1.status")" = "$2" ] || fail "$1 did not end with $2: $(tail "$found/$1.err")"
}

# Writes rows.json: each row of a run with its time_s, its column as gbps, and as wire_gbps what
# `metered` saw eth0 carry in the same time.
beside_the_wire() { # folder column meter sent|received
	local start
	start=$(date -d "$(jq -r .start_utc "$found/$1/run.json")" +%s.%N)
	awk -F '[ ,]' -v start="$start" -v name="$2" -v way="$4" '
		function wire(t) {
			while (k < n - 1 && at[k + 1] < t) k++
			return bytes[k] + (bytes[k + 1] - bytes[k]) * (t - at[k]) / (at[k + 1] - at[k])
		}
		NR == FNR { at[++n] = $1 - start; bytes[n] = way == "sent" ? $2 : $3; next }
		FNR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; k = 1; before = wire(0); next }
		{
			after = wire($1)
			if ($column != "") printf "{\"time_s\": %s, \"gbps\": %s, \"wire_gbps\": %.9f}\n", $1, $column,
				(after - before) * 8e-9 / ($1 - last)
			before = after
			last = $1
		}' "$found/$3.wire" "$found/$1/series.csv" | jq -s . >rows.json
}

# The rows have the wire's rate, less its headers. A guest that is held up counts late, which shifts
# bytes across the ends of any one window: so this is the median of all that are half the run long.
agrees_with_the_wire() { # name column sent|received payload-share tolerance
	beside_the_wire "$1" "$2" "$1" "$3"
	jq "(length / 2 | floor) as \$n | [range(length - \$n + 1) as \$i | .[\$i:\$i + \$n]
		| (map(.gbps) | add) / (map(.wire_gbps) | add) / ($4)] | sort[length / 2 | floor]" rows.json >ratio.json
	note "$1 $2: $(jq '. * 1e4 | round / 1e4' ratio.json) of what eth0 $3"
	holds ratio.json "near(1; $5)"
}

test_the_guests_ran_to_the_end() {
	[ $booted = 0 ] || fail "$(tail -n 20 "$found"/[ab].{log,console})"
}

for topic in "${topics[@]}"; do
	# shellcheck source=/dev/null
	. "$topic"
done
run_tests
