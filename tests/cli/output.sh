#!/usr/bin/env bash
# Every command with a standard descriptor closed, and with an output that nobody reads.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"

# Each has a function of its name, which becomes the command. These take --out and -D.
recorders=(simulate load watch latency ab fleet)
others=(analyze plot compare doctor qos)

become() { exec "$(command -v env)" PATH="$PWD/bin" "${standin[@]:1}" "$@"; }
simulate() { become run --sim healthy "$@"; }
load() { become run 127.0.0.1 -p "$port" --rate 1 "$@"; }
watch() { become watch --sysfs sys "$@"; }
latency() { become latency 127.0.0.1 -p "$port" "$@"; }
ab() { become ab --sim healthy --limit 399 "$@"; }
fleet() { as_task 0 1 "${standin[@]:1}" fleet --pattern watch --sysfs sys "$@"; }
analyze() { become analyze "$root/tests/formats/1"; }
plot() { become plot "$root/tests/formats/1" --out picture.png; }
compare() { become compare "$root"/tests/formats/1{,/series.csv}; }
doctor() { become doctor; }
qos() { become qos --sysfs sys; }

prepare() {
	add_port mlx5_0
	start_server
	mkdir bin
	printf '#!/bin/sh\necho picture\n' >bin/gnuplot
	chmod +x bin/gnuplot
}

fill_pipe() {
	mkfifo full
	exec 5<>full
	dd if=/dev/zero of=full bs=4096 oflag=nonblock 2>/dev/null || true
}

is_clean() { # folder
	holds "$1/run.json" '.status == "complete"'
	[ -s "$1/report.json" ]
	find "$1" -name '*.csv' -exec cat {} + >tables
	lacks tables 'rocescope: |^[0-9-]+T[0-9:.]+Z '
}

has_handlers() { # pid
	grep -q '^Name:.rocescope' "/proc/$1/status" &&
		(($(sed -n 's/^SigCgt:\t/0x/p' "/proc/$1/status") & 1 << 14))
}

test_every_command_works_with_each_descriptor_closed() {
	local command fd
	prepare
	for fd in 0 1 2; do
		for command in "${recorders[@]}"; do
			("$command" -D 0.1 --out "$command$fd") {fd}>&- || fail "$command without $fd: $?"
			is_clean "$command$fd"
		done
		for command in "${others[@]}"; do
			("$command") {fd}>&- || fail "$command without $fd: $?"
		done
	done
	become serve --bind 127.0.0.1 -p 0 <&- >&- 2>&- &
	eventually has_handlers $!
	same "$(readlink /proc/$!/fd/{0,1,2} | uniq)" /dev/null
}

test_a_full_standard_error_holds_up_no_recording() {
	local command
	prepare
	fill_pipe
	for command in "${recorders[@]}"; do
		"$command" -D 0.1 --out "$command" >out 2>full &
		run=$!
		eventually is_gone "$run"
		wait "$run"
		is_clean "$command"
		cmp out "$command/report.txt"
	done
}

test_a_signal_ends_every_command_whose_outputs_are_full() {
	local command waiting=()
	prepare
	fill_pipe
	for command in "${recorders[@]}"; do
		"$command" -D 0.1 --out "$command" >full 2>&1 &
		waiting+=($!)
		eventually test -s "$command/report.txt"
		is_clean "$command"
	done
	for command in "${others[@]}"; do
		"$command" >full 2>&1 &
		waiting+=($!)
	done
	eventually test -s picture.png
	kill -TERM "${waiting[@]}"
	for run in "${waiting[@]}"; do
		eventually is_gone "$run"
		if wait "$run"; then fail 'a report that was lost gave status 0'; fi
	done
}

test_a_reader_that_comes_late_gets_the_whole_report() {
	fill_pipe
	simulate -D 0.1 --out run >full 2>err 5<&- &
	run=$!
	eventually test -s run/report.txt
	exec 6<full 5<&-
	tr -d '\0' <&6 | cmp - run/report.txt
	wait "$run"
}

# Nobody reads the terminal, so it fills in the middle of a line.
test_a_terminal_that_stops_holds_up_no_recording() {
	fill_pipe
	script -qec "PATH=/nowhere exec ${program@Q} run --sim healthy -D 10ms --run_infinitely \
		--set duration_s=30 --out run" /dev/null </dev/null >full &
	eventually test -s run/report.txt
	holds run/run.json '.status == "complete" and .duration_s == 30'
}

test_a_report_that_cannot_be_written_is_a_failure() {
	local command
	prepare
	for command in "${recorders[@]}"; do
		if ("$command" -D 0.1 --out "$command") >/dev/full 2>err; then fail "$command gave 0"; fi
		explained err 'cannot write to standard output: No space'
	done
}

run_tests
