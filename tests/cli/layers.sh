#!/usr/bin/env bash
# The check of layers in `make lint`, on a tree of three small folders.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

make_tree() {
	mkdir -p docs src/{low,high,beside} include/{low,high,beside}
	# shellcheck disable=SC2016
	printf '| %s | `%s/` | Job |\n' 0 low 1 high 1 beside >docs/architecture.md
	for name in low high beside; do
		echo "int $name(void);" >"include/$name/$name.h"
		printf '#include "%s"\nint %s(void) { return 0; }\n' "$name/$name.h" "$name" >"src/$name/$name.c"
	done
	printf '#include "low/low.h"\nint down(void) { return low(); }\n' >src/high/down.c
}

check_layers() {
	for file in src/*/*.c; do
		mkdir -p "obj/${file%/*}"
		cc -Iinclude -c -o "obj/${file%.c}.o" "$file"
	done
	"$root/scripts/check-layers" obj
}

test_only_a_lower_layer_may_be_included() {
	make_tree
	status 0 check_layers
	echo '#include "high/high.h"' | tee -a include/low/low.h >>src/beside/beside.c
	status 1 check_layers
	has out '^include/low/low.h: includes high/'
	has out '^src/beside/beside.c: includes high/'
}

test_a_call_upwards_is_found_without_an_include() {
	make_tree
	echo 'int high(void); int up(void) { return high(); }' >src/low/up.c
	status 1 check_layers
	has out '^src/low/up.c: uses high of high/'
}

test_a_name_that_is_defined_twice_is_found() {
	make_tree
	printf 'int low(void) { return 1; }\nstruct rs_same {\nint a; };\n' >src/high/again.c
	printf 'enum rs_same { A };\n' >>src/low/low.c
	status 1 check_layers
	has out ' low is also defined in src/high/again.c'
	has out ' rs_same is also defined in src/high/again.c'
}

test_a_new_folder_needs_a_layer() {
	make_tree
	mkdir src/new
	echo 'int value;' >src/new/new.c
	status 1 check_layers
	has out '^src/new/new.c: add its folder'
}

run_tests
