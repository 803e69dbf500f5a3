#!/usr/bin/env bash
# The checks of tests/lib.sh must be able to fail.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

fails() {
	if ("$@") >said 2>&1; then fail "passed: $*"; fi
}

test_holds_needs_exactly_one_value_and_only_true_results() {
	: >empty
	echo '{"a": 1} {"a": 2}' >two
	echo '[1, 2]' >list
	fails holds empty true
	fails holds missing true
	fails holds two '.a == 2'
	fails holds list '.[] == 2'
	fails holds list '.[] | select(. == 3)'
	holds list '.[] | . > 0'
}

test_holds_orders_no_missing_value_and_takes_no_missing_key_for_null() {
	echo '{"none": null, "one": 1, "word": "a", "inner": {"none": null}}' >file
	for wrong in '.none < 5' '.none <= 5' '5 > .none' '5 >= .typo' '.word > 5' '.typo == null' \
		'.typo.none == null' '.inner.typo == null' '.one < 1' '.one > 1' '.one == null'; do
		fails holds file "$wrong"
	done
	holds file '.one < 2 and .one <= 1 and .one >= 1 and .one > 0 and .word < "b" and .none == null
		and .inner.none == null and ([.none] | first == null)'
}

test_lacks_needs_its_file() {
	echo text >file
	fails lacks missing text
	fails lacks file text
	lacks file other
}

test_nothing_that_a_test_started_outlives_it() {
	cat >file.sh <<-END
		. "$root/tests/lib.sh"
		test_leaves_a_grandchild() {
			(sleep 60 & echo \$! >"$PWD/pid" && wait) &
			eventually test -s "$PWD/pid"
		}
		run_tests
	END
	ONLY='' status 0 bash file.sh
	has out '^ok - leaves_a_grandchild$'
	is_gone "$(<pid)" || fail "the grandchild still runs"
}

run_tests
