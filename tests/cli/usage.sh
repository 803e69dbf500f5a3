#!/usr/bin/env bash
# The command line itself.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"

commands() {
	rocescope --help | awk '/^  [a-z]/ { print $1 }'
}

test_help_and_version_go_to_standard_output() {
	status 0 rocescope --version
	has out '^rocescope [0-9]'
	for command in $(commands); do
		status 0 rocescope "$command" --help
		has out "^usage: rocescope $command"
	done
	NULLNIC_PORTS=0 status 2 "${standin[@]}"
	has err usage
}

test_help_takes_a_command_and_lists_its_options_under_headings() {
	for command in $(commands); do
		status 0 rocescope help "$command"
		same "$(<out)" "$(rocescope "$command" --help)"
		same "$(grep -m 1 -E '^[^. ][^.]*:$|^ +(-., )?--' out)" Examples:
		same "$(grep ':$' out | sort | uniq -d)" ''
	done
	refused 2 'no command "anaylze"' rocescope help anaylze
	has err 'rocescope help analyze'
}

test_the_examples_that_need_no_nic_run_as_printed() {
	local line count=0
	# The first, with no command, is the general help.
	for command in '' $(commands); do
		mkdir "in-$command" && cd "in-$command"
		rocescope help ${command:+"$command"} >printed
		while read -r line; do
			[[ $line != *' plot '* ]] || command -v gnuplot >/dev/null || continue
			eval "status 0 $line" </dev/null
			count=$((count + 1))
		done < <(grep -E '^    rocescope (analyze|plot|compare|(run|ab) --sim) ' printed || true)
		cd ..
	done
	[ $count -ge 10 ] || fail "only $count examples were run"
}

test_set_takes_sizes_for_keys_in_bytes() {
	status 0 rocescope run --sim healthy -D 0.1 --set kmin_bytes=2M,kmax_bytes=3MiB,pmax=0.5 --out run
	holds run/run.json '.simulation.scenario | [.kmin_bytes, .kmax_bytes, .pmax] == [2097152, 3145728, 0.5]'
	refused 2 'no number for "sender_ppm"' rocescope run --sim healthy --set sender_ppm=2M
	refused 2 'no number for "kmin_bytes"' rocescope run --sim healthy --set kmin_bytes=2X
}

test_the_manual_has_every_option() {
	cat "$root"/docs/*.md >manual
	for command in $(commands); do
		for option in $(rocescope "$command" --help | grep -Eo -- '^ +(-., )?--[a-z_-]+' | grep -Eo -- '--.*'); do
			has manual "\`$option\\b"
		done
	done
}

test_wrong_usage_names_the_word_and_leaves_nothing() {
	NULLNIC_PORTS=0 refused 2 'no command "runn"' "${standin[@]}" runn
	refused 2 'no option --inter$' rocescope run --sim healthy --inter 1ms
	refused 2 'no option -Z' rocescope run --sim healthy -Z
	refused 2 'from 100 us to 3600 s, not "50us"' rocescope run --sim healthy --interval 50us
	refused 2 '-D needs a value' rocescope run --sim healthy -D
	refused 2 '--out needs a value' rocescope run --sim healthy --out --json
	refused 2 'not 1500' rocescope run --sim healthy -m 1500
	refused 2 'from 0 to 255' rocescope run --sim healthy --tos 256
	refused 2 'either a HOST or --sim' rocescope run
	refused 2 'either a HOST or --sim' rocescope run 127.0.0.1 --sim healthy
	refused 2 'one argument too many' rocescope analyze a b
	refused 2 'neither a built-in scenario \(clock-mismatch' rocescope run --sim clock
	refused 2 'no key "ppm"' rocescope run --sim healthy --set ppm=4
	refused 2 'not a folder' rocescope serve --sysfs nowhere
	same "$(echo *)" 'err out'
}

test_an_error_that_quotes_the_users_words_cannot_drive_the_terminal() {
	refused 2 'no\?\[2Jé' rocescope analyze $'no\e[2Jé'
}

run_tests
