# shellcheck shell=bash
# Writes the folder of an all-pairs run with planted figures.

# ROW is awk code that may change a flow's gbps, state, errors, loss, cause and detail, or set skip.
# It sees from, to, round and retest. RETESTS is "FROM:TO ...". PORTS and RUN are jq filters.
rack() { # folder hosts rails [rounds]
	local folder=$1 hosts=$2 rails=$3 all=$((($2 + 1) / 2 * 2 - 1))
	local rounds=${4:-$all}
	mkdir -p "$folder"
	jq -n --argjson count $((hosts * rails)) --argjson rails "$rails" '{ports: [range($count) | {
		rank: ., host: "gpu\(. / $rails + 1 | floor | if . < 10 then "0\(.)" else . end)",
		device: "mlx5_\(. % $rails)", port: 1, rail: (. % $rails), findings: [],
		inventory: {model: "ConnectX-7", driver: "mlx5_core", firmware: "28.39.1002",
			link_gbps: 400, mtu_bytes: 4096, pcie_lanes: 16, pcie_max_lanes: 16,
			pcie_gts: 32, pcie_max_gts: 32, qos: {netdev: "eth\(.)", pfc: [3]}}}],
		unused_ports: []} | '"${PORTS:-.}" >"$folder/ports.json"
	jq -n --argjson count $((hosts * rails)) --argjson rounds "$rounds" --argjson all "$all" '{
		format_version: 1, kind: "fleet", simulated: true, status: "complete",
		pattern: "all-pairs", start_utc: "2026-01-31T12:00:00Z",
		settings: {round_s: 2, rounds: $rounds, all_rounds: $all, cross_rail: false},
		ranks: [range($count) | {rank: ., state: "done"}]} | '"${RUN:-.}" >"$folder/run.json"
	awk -v hosts="$hosts" -v rails="$rails" -v rounds="$rounds" -v all="$all" \
		-v retests="${RETESTS:-}" 'function row(from, to, retest) {
		gbps = 389 + rand(); state = "done"; cause = "healthy"; detail = ""
		errors = loss = skip = 0
		'"${ROW:-}"'
		if (!skip)
			print round, retest, from, to, state, 2 * round, gbps, gbps, 392, cause, errors,
				loss, retest ? "rank-" from "-round-" round : "", detail
	}
	BEGIN {
		OFS = ","; srand(1)
		print "round,retest,from_rank,to_rank,state,start_s,mean_gbps,baseline_gbps," \
			"expected_gbps,cause,link_errors,loss,folder,detail"
		for (round = 1; round <= rounds; round++)
			for (pair = 0; pair < all / 2; pair++) {
				a = (round + pair) % all; b = pair ? (round + all - pair) % all : all
				for (rail = 0; b < hosts && rail < rails; rail++) {
					row(a * rails + rail, b * rails + rail, 0)
					row(b * rails + rail, a * rails + rail, 0)
				}
			}
		for (i = 1; i <= split(retests, list, " "); i++) {
			split(list[i], ends, ":"); row(ends[1], ends[2], 1); round++
		}
	}' >"$folder/pairs.csv"
}
