#!/usr/bin/env bash
# run.sh SECONDS TARGET...: fuzzes each target for that long. What it learns stays in build/fuzz,
# and so does an input that breaks one. tests/fuzz/TARGET/ may hold first inputs.
set -euo pipefail
cd "$(dirname "$0")/../.."
for target in "${@:2}"; do
	folders=("build/fuzz/corpus/$target")
	mkdir -p "${folders[0]}"
	[ ! -d "tests/fuzz/$target" ] || folders+=("tests/fuzz/$target")
	"build/fuzz/fuzzers/$target" -max_total_time="$1" -timeout=20 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix="build/fuzz/$target-" "${folders[@]}"
done
