#!/usr/bin/env bash
# `diagnose.sh SEED...`: diagnoses those seeded scenarios, prints a line for each and then the
# totals, and fails if a target of docs/diagnose.md is missed.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
program=$(realpath "${ROCESCOPE:-$here/../../build/rocescope}")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

simulate() { # command options...
	rm -rf out
	PATH=/nowhere "$program" "$1" --sim scenario.json --out out --json "${@:2}" 2>err ||
		{ cat err >&2 && exit 1; }
}

# The options of `run` that make the same change as a cure's `ab` command.
options_of() { # command
	local value=${1##* }
	case $1 in
	*--limit*) echo "--set maxrate_gbps=[0,0,0,0,0,$value,0,0]" ;;
	*rpg_*) echo "--set $value" ;;
	*) echo "--${value/=/ }" ;;
	esac
}

# In a longer run with another seed, the cure carries more, or has no finding and a shorter round trip.
is_borne_out() { # command seconds
	# shellcheck disable=SC2046
	simulate run -D "$2" --seed 0 $(options_of "$1") >cured.json
	[ -e unchanged.json ] || simulate run -D "$2" --seed 0 >unchanged.json
	jq -es '.[1].mean_gbps > .[0].mean_gbps or
		(.[1].rtt_us < .[0].rtt_us and (.[1].cause | IN("healthy", "rate-limit")))' \
		unchanged.json cured.json >/dev/null
}

for seed; do
	rm -f unchanged.json
	jq -n --argjson seed "$seed" -f "$here/diagnose.jq" >case.json
	jq .scenario case.json >scenario.json
	simulate diagnose --seed "$seed" --no-ticket >report.json
	false_cures=0
	while read -r command; do
		is_borne_out "$command" "$(jq '.check_s' case.json)" || false_cures=$((false_cures + 1))
	done < <(jq -r '.cures[] | select(.proven).command' report.json)
	jq -cs --argjson seed "$seed" --argjson false_cures $false_cures '.[0] as $case | .[1] |
		{$seed, class: $case.class, gbps: $case.scenario.link_gbps, cause, confirmed,
			right: (.cause == $case.cause and .cause_load_s <= 60), load_s: .cause_load_s,
			ppm: $case.ppm, found_ppm: .clock_offset_ppm,
			proven: [.cures[] | select(.proven).name], $false_cures}' case.json report.json
done | tee lines

jq -s 'def error: ((.found_ppm // 0) / .ppm - 1) | fabs;
	def is_close: if .ppm < 2 then error <= 0.2 else error <= 0.1 and .load_s <= 30 end;
	{scenarios: length, right: map(select(.right)) | length, most_load_s: map(.load_s) | max,
		clocks: map(select(.ppm)) | length, clocks_close: map(select(.ppm and is_close)) | length,
		proven: map(.proven | length) | add, false_cures: map(.false_cures) | add}' lines | tee totals
jq -e '.right >= 0.98 * .scenarios and .clocks_close == .clocks and .false_cures == 0' totals >/dev/null
