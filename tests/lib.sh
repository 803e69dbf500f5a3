# shellcheck shell=bash
# What the shell tests share. A test is a function named test_*; it runs in its own subshell and
# scratch folder, and the first command that fails ends it. Results are TAP lines, for tests/run.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
program=${ROCESCOPE:-$root/build/rocescope}

rocescope() {
	"$program" "$@"
}

fail() {
	echo "$*"
	exit 1
}

# A figure to show beside the result, even if the test passes.
note() {
	echo "#   $*" >&9
}

skip() {
	echo "$*"
	exit 77
}

# status N COMMAND...: the command ends with N. Its output is left in the files out and err.
status() {
	local wanted=$1 got=0
	shift
	"$@" >out 2>err || got=$?
	[ "$got" = "$wanted" ] || fail "status $got, not $wanted: $* -- $(tail -n 20 err)"
}

# For what holds only while nothing else wants the CPUs. `make bench` sets IDLE.
when_idle() { # command...
	[ -z "${IDLE:-}" ] || "$@"
}

has() { # file regex
	grep -Eq -- "$2" "$1" || fail "$1 lacks /$2/: $(head -c 2000 "$1")"
}

lacks() { # file regex
	[ -f "$1" ] || fail "there is no file $1"
	if grep -Eq -- "$2" "$1"; then fail "$1 has /$2/: $(head -c 2000 "$1")"; fi
}

same() { # value expected
	[ "$1" = "$2" ] || fail "got '$1', not '$2'"
}

# holds FILE JQ-EXPRESSION: the file has one value, and every result of the expression is true.
# near(X; SHARE) is true within that share of X.
holds() {
	jq -es "$(<"$root/tests/holds.jq")
		length == 1 and ([.[0] | ($2)] | length > 0 and all)" "$1" >/dev/null ||
		fail "not so in $1: $2 -- $(jq -c . "$1")"
}

# refused N REGEX COMMAND...: it ends with status N, and gives that cause and a remedy.
refused() {
	local wanted=$1 cause=$2
	shift 2
	status "$wanted" "$@"
	explained err "$cause"
}

explained() { # file regex
	has "$1" "^rocescope: .*$2"
	has "$1" '^  remedy: .'
}

column_sum() { # file name
	awk -F, -v name="$2" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
		at { sum += $at }
		END { if (at) printf "%.0f\n", sum; else print "no column " name }' "$1"
}

# Unlike the mean, it is blind to the few rows that a busy machine spoils.
column_median() { # file name
	awk -F, -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
		at && $at != "" { print $at }' "$1" | jq -s 'sort[length / 2 | floor]'
}

# The median row has the rate, and the report's mean is that of the rows.
has_rate() { # folder gbps [_reverse]
	column_median "$1/series.csv" "gbps${3:-}" >median
	holds median "near($2; 0.1)"
	holds "$1/report.json" "${3:+.reverse}.mean_gbps * (.to_s - .from_s) * 1e9 / 8
		| near($(column_sum "$1/series.csv" "bytes${3:-}"); 0.02)"
}

# Waits for a condition rather than for a time, so that a slow machine only takes longer.
eventually() {
	for _ in $(seq 1200); do
		"$@" 2>/dev/null && return
		sleep 0.05
	done
	fail "never came true: $*"
}

has_rows() { # folder count
	[ "$(wc -l <"$1/series.csv")" -gt "$2" ]
}

is_gone() { # pid
	! grep -q '^State:.[^Z]' "/proc/$1/status"
}

stop_jobs() {
	local job
	for job in $(jobs -p); do
		kill -KILL "$job" 2>/dev/null || true
	done
}

# A job's children outlive it, and would write into the folder while it is being removed.
kill_processes_in() { # folder; true if there were none
	local processes
	mapfile -t processes < <(find /proc/[0-9]*/cwd -maxdepth 0 \( -lname "$1" -o -lname "$1/*" \) | cut -d / -f 3)
	[ ${#processes[@]} = 0 ] || kill -KILL "${processes[@]}"
	[ ${#processes[@]} = 0 ]
}

run_tests() {
	local name folder result
	for name in $(compgen -A function "test_${ONLY:-}"); do
		folder=$(realpath "$(mktemp -d)") || exit
		(
			set -eE
			trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
			trap stop_jobs EXIT
			cd "$folder"
			# A token of the test's own, never the user's.
			export XDG_CONFIG_HOME=$folder/.config
			unset ROCESCOPE_TOKEN SUDO_UID
			"$name"
		) 9>&1 >"$folder.log" 2>&1
		result=$?
		(eventually kill_processes_in "$folder") || echo "not ok - processes in $folder do not end"
		case $result in
		0) echo "ok - ${name#test_}" ;;
		77) echo "ok - ${name#test_} # SKIP $(tail -n 1 "$folder.log")" ;;
		*) echo "not ok - ${name#test_}" && sed 's/^/#   /' "$folder.log" ;;
		esac
		rm -rf "$folder" "$folder.log"
	done
}
