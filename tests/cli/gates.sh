#!/usr/bin/env bash
# --fail-unless-healthy, --fail-below as a share, and --link-rate.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# rows AWK-RATE: ten seconds of a bare series, whose row number is `row`.
rows() {
	awk 'BEGIN { print "time_s,gbps"
		for (row = 1; row <= 1000; row++) printf "%.2f,%s\n", row / 100, ('"$1"') }'
}

simulate() {
	PATH=/nowhere rocescope run --sim "$@"
}

test_only_a_healthy_run_or_our_own_stalls_pass() {
	status 0 simulate healthy -D 2 --out good --fail-unless-healthy
	status 0 simulate host-stalls -D 20 --out stalls --fail-unless-healthy --json
	holds out '.cause == "host-stall"'
	status 3 rocescope analyze stalls --fail-on-dips
	status 3 simulate narrow-pcie -D 2 --out slow --fail-unless-healthy
	has err 'fail-unless-healthy: the cause is host-limit'
	status 0 rocescope analyze slow --fail-on-dips
	jq '.status = "failed"' good/run.json >edited && mv edited good/run.json
	status 3 rocescope analyze good --fail-unless-healthy
}

test_a_share_is_of_the_link_or_of_the_pacer() {
	status 0 simulate healthy -D 1 --out full --fail-below 99.9%
	status 0 simulate healthy -D 1 --rate 100 --out paced --fail-below 99%
	status 3 simulate forgotten-limit -D 1 --out slow --fail-below 95%
	has err 'is below 95% of the ceiling, 392\.0'
	for share in 0% 101% -5% % nan% 9%5; do
		refused 2 'a share such as 95%' rocescope analyze full --fail-below "$share"
	done
}

test_a_bare_file_needs_its_link_rate() {
	rows 90 >bare.csv
	refused 2 "link's rate is not known" rocescope analyze bare.csv --fail-below 95%
	has err 'remedy: .*--link-rate'
	status 3 rocescope analyze bare.csv --link-rate 100 --fail-below 95%
	status 0 rocescope analyze bare.csv --link-rate 100 --fail-below '89 %'
	status 3 rocescope analyze bare.csv --link-rate 400 --fail-unless-healthy --json
	holds out '.cause == "unexplained" and (.ceiling.gbps.link | near(396; 0.011))'
	refused 2 '90 Gb/s, which a link of 50 Gb/s cannot' rocescope analyze bare.csv --link-rate 50
	refused 2 'cannot carry' rocescope plot bare.csv --link-rate 50
	status 0 rocescope plot bare.csv --link-rate 400 --out bare.svg
	has bare.svg unexplained
}

test_a_given_link_rate_replaces_the_recorded_one() {
	status 0 simulate healthy -D 1 --out run
	status 0 rocescope analyze run --link-rate 400 --fail-below 99%
	lacks err .
	status 3 rocescope analyze run --link-rate 800 --fail-below 95%
	has err 'recorded on a link of 400 Gb/s'
}

test_a_perftest_table_is_held_to_a_share_but_not_to_health() {
	grep -E "^ *(#bytes|[0-9]+ )" "$root/tests/fuzz/perftest/sweep.txt" >log
	best=$(rocescope analyze log --json | jq .best_gbps)
	refused 2 "link's rate is not known" rocescope analyze log --fail-below 95%
	status 0 rocescope analyze log --link-rate "$best" --fail-below 95%
	status 3 rocescope analyze log --link-rate "$(jq -n "2 * $best")" --fail-below 95%
	refused 2 'no series' rocescope analyze log --fail-unless-healthy
}

test_a_sweep_may_be_slow_at_small_sizes_only() {
	status 0 simulate healthy -a -D 0.2 --out good --fail-unless-healthy --fail-below 99%
	status 3 simulate narrow-pcie -a -D 0.2 --out slow --fail-unless-healthy
	has err 'the best size.*host-limit'
	status 3 rocescope analyze slow --fail-below 95%
	refused 2 'holds several runs' rocescope analyze good --link-rate 400
}

run_tests
