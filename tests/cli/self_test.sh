#!/usr/bin/env bash
# `doctor --self-test` on the stand-in NIC, with counters that nic_counters.c keeps in sysfs trees.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"

export NULLNIC_GBPS=10
counters=sys/class/infiniband/null0/ports/1/hw_counters
export COUNT_SENT=$counters/tx_bytes COUNT_RECEIVED=far/$counters/rx_bytes
results='(.self_test.checks | map({(.id): .}) | add)'

# Sets $self_test to the command. The far host's tree is far/sys.
start_hosts() {
	cc -shared -fPIC -D_GNU_SOURCE -I"$root/include" -o nic.so "$root/tests/cli/nic_counters.c" -ldl
	standin[1]="LD_PRELOAD=$PWD/nic.so ${standin[1]#*=}"
	add_port null0
	rm -r "$(port_folder null0)/counters"
	echo 28.39.1002 >sys/class/infiniband/null0/fw_ver
	mkdir far
	cp -r sys far
	echo 0 | tee "$COUNT_SENT" >"$COUNT_RECEIVED"
	start_server --sysfs far/sys
	self_test=("${standin[@]}" doctor 127.0.0.1 -p "$port" --sysfs sys --self-test)
}

# Each check on one line.
unwrap() { # file
	sed -Ez 's/\n {17}/ /g' "$1"
}

test_true_counters_agree_a_slow_one_is_timed_and_the_page_is_saved() {
	NO_UC=1 start_hosts
	COUNT_FACTOR=1.01 status 0 "${self_test[@]}" -D 2.6 --json
	stop_server
	cmp out rocescope-*/report.json
	holds out "$results"' | (.["rc-write", "rc-read", "rc-send", "rc-write-both-ways"]
			| .result == "note" and (.text | test("% of the link.*It works"))),
		(.["uc-write", "uc-send"] | .result == "unsupported" and (.text | test("the server"))),
		(.["ud-send"].figures.gbps > 0),
		(.["bytes-sent", "bytes-received"] | .result == "passed"
			and (.figures | .counter_bytes / .payload_bytes | near(1.01; 0.00001))),
		(.["refresh-remote-hw_counters"] | .result == "note" and .figures.refresh_s > 0.06),
		.["refresh-local-hw_counters"].figures.refresh_s < .["refresh-remote-hw_counters"].figures.refresh_s,
		(.probe | .text | test("in 6 rounds with it, .* in 6 without"))'
	same "$(jq -j '.settings.probe | if . then "+" else "-" end' rocescope-*/probe-{1..12}/run.json)" \
		-++--++--++-
	unwrap rocescope-*/report.txt >page
	has page "^Self-test of $(rocescope --version)"
	has page "^  remote: .*null0/1.*firmware 28.39.1002"
	has page "$(uname -r | cut -d- -f1)"
	has page '^  passed +bytes-sent: .* tx_bytes .*\+1\.00%'
	if grep -rqF "$(<.config/rocescope/token)" rocescope-*; then fail "the token is in the folder"; fi
}

test_a_wrong_counter_missing_ones_and_a_failing_operation_cross_the_gate() {
	start_hosts
	rm "$COUNT_RECEIVED" "far/$counters/np_cnp_sent"
	COUNT_FACTOR=0.99 NO_READ=1 status 3 "${self_test[@]}" -D 2.6 --out test --fail-on error
	cmp out test/report.txt
	has out '^  failed +rc-read: .*Input/output error'
	unwrap out >page
	has page '^  failed +bytes-sent: .*-1\.00%'
	holds test/report.json "$results"' | (.["rc-send", "uc-write"] | .figures.gbps > 0),
		(.["bytes-received", "refresh-remote-hw_counters"] | .result == "unchecked"),
		.["counters-remote"].figures.missing - .["counters-local"].figures.missing == ["tx_bytes", "cnp_sent"]'
	refused 1 'already holds a run' "${self_test[@]}" --out test
	refused 2 'holds several runs, and no series to analyse' rocescope analyze test
}

test_ctrl_c_reports_what_there_is_and_passes_nothing_else() {
	start_hosts
	"${self_test[@]}" -D 13 --out test >out 2>err &
	run=$!
	eventually test -d test/rc-read
	kill -INT $run
	ends_with 1
	has out '^Not finished: .*interrupted'
	holds test/report.json '.self_test.status == "interrupted", ('"$results"' | .["rc-write"].figures.gbps > 0,
		(.["ud-send", "counters", "probe"] | .result == "unchecked"))'
}

test_without_a_server_nothing_passes_and_wrong_usage_is_refused() {
	start_hosts
	stop_server
	refused 1 '127.0.0.1' "${self_test[@]}" --json --out test
	holds out '.self_test | .status == "failed", (.checks[] | .result == "unchecked")'
	refused 2 'needs a HOST' rocescope doctor --self-test
	refused 2 'duration is for --self-test only' rocescope doctor -D 10
}

run_tests
