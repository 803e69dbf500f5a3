# shellcheck shell=bash
# Fleets on this host, over loopback: under mpirun, or with the variables that srun would set.
# Needs lib.sh and standin.sh.

# Sets $mpirun to the command, without the ranks' program.
use_mpirun() { # ranks [its options...]
	if ! mpirun=("$(command -v mpirun)"); then
		[ -z "${CI:-}" ] || fail "mpirun is missing: run scripts/install-deps test"
		skip "mpirun is missing: run scripts/install-deps test"
	fi
	[ "$(id -u)" != 0 ] || mpirun+=(--allow-run-as-root)
	mpirun=(timeout 120 "${mpirun[@]}" --oversubscribe --bind-to none --host localhost
		--mca oob_tcp_if_include lo -np "$@")
}

# Becomes the command, which may start with VARIABLE=VALUE, as srun would start it.
# There are $per_host ranks on each of node0, node1...
as_task() { # rank size command...
	local host=$(($1 / ${per_host:-1}))
	exec env SLURM_PROCID="$1" SLURM_STEP_NUM_TASKS="$2" SLURM_LOCALID=$(($1 % ${per_host:-1})) \
		SLURM_NODEID=$host SLURMD_NODENAME="${node:-node$host}" SLURM_JOB_ID="${job:-$$}" \
		SLURM_STEP_ID=0 SLURM_STEP_NODELIST=localhost PATH=/nowhere "${@:3}"
}

# One that the kernel has just given to a server of ours, and so is nobody else's.
# shellcheck disable=SC2034 # The tests use it.
choose_leader_port() {
	start_server --no-counters
	leader_port=${port:?}
	stop_server
}

# Builds build/tests/ranks.
mock_ranks_program() {
	# shellcheck disable=SC2016 # The dollars are make's.
	make -sC "${root:?}" build/tests/ranks --eval 'build/tests/ranks: build/obj/tests/bench/ranks.o \
		build/librocescope.a; $(CC) -o $@ $^ $(LDLIBS)'
}

# A fleet's folder as rank 0 leaves it, with 10 ms rows of 100 Gb/s in a ring. RATE is an awk
# expression of the rank r and the time t, in place of 100.
forge_fleet() { # folder ranks seconds [rate]
	local r folders=()
	for ((r = 0; r < $2; r++)); do folders+=("$1/rank-$r"); done
	mkdir -p "${folders[@]}"
	jq -n --argjson n "$2" '{format_version: 1, kind: "fleet", pattern: "ring", status: "complete",
		start_utc: "2026-01-31T12:00:00.000000Z",
		ranks: [range($n) | {rank: ., host: "node\(.)", state: "done", folders: ["rank-\(.)"],
			to_rank: ((. + 1) % $n), clock: {late_s: 0, error_s: 5e-5, drift: []}}]}' >"$1/run.json"
	awk -v folder="$1" -v n="$2" -v seconds="$3" 'BEGIN {
		port = "{\"device\": \"mlx5_0\", \"port\": 1}"
		for (r = 0; r < n; r++) {
			file = folder "/rank-" r "/run.json"
			print "{\"format_version\": 1, \"kind\": \"run\", \"status\": \"complete\"," >file
			print "\"hosts\": {\"local\": " port ", \"remote\": " port "}}" >file
			close(file)
			file = folder "/rank-" r "/series.csv"
			print "time_s,gbps" >file
			for (row = 1; row <= seconds * 100; row++) {
				t = row / 100 - 0.005
				printf "%.2f,%.4f\n", row / 100, ('"${4:-100}"') >file
			}
			close(file)
		}
	}'
}
