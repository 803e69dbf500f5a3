#!/usr/bin/env bash
# The inputs with known answers in ../shared/cases. tests/unit/test_findings.c has each kind too.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

check() { # topic
	local check=$root/../shared/cases/check
	[ -f "$check" ] || skip 'there is no ../shared/cases'
	# Without sanitizers and gnuplot, which would take minutes over a simulated night.
	PATH=/nowhere "$(python3 -c 'import sys; print(sys.executable)')" "$check" \
		--program "$root/build/rocescope" "$1" >out || fail "$(cat out)"
	has out '^([1-9][0-9]*) of \1 right$'
	note "$1: $(cat out)"
}

test_every_verdict_case_is_right() {
	check verdict
}

test_every_file_case_is_right() {
	check files
}

test_every_diagnose_case_is_right() {
	check diagnose
}

test_every_run_of_the_packet_level_simulator_is_right() {
	check packet-level
}

run_tests
