# shellcheck shell=bash disable=SC2154
# Two ranks under mpirun in b send through one tbf to the server in a. Then a ring spans
# both guests, with srun's variables, and with b's clock 1000 s ahead; and all-pairs does.
steps+=(fleet ring all_pairs)

# The runs go to /dev/shm first. On the shared disk, a busy machine holds the ranks up for seconds
# after the common start.
keep() { # folder
	cp -r "/dev/shm/$1" .
	rm -r "/dev/shm/$1"
}

ring_rank() { # rank [wrapper...]
	attempt "ring-$1" "${@:2}" env PATH=/nowhere SLURM_PROCID="$1" SLURM_NTASKS=2 SLURMD_NODENAME="$side" \
		SLURM_STEP_NODELIST='192.0.2.[1-2]' "$program" fleet --pattern ring -u 18 -D 2 --rate 5M \
		--wait 20 --out "/dev/shm/ring-$side"
	keep "ring-$side"
}

a_ring() {
	ring_rank 0
}

b_ring() {
	ring_rank 1 unshare --time --monotonic 1000 --fork
}

all_pairs_rank() { # rank
	TMPDIR=/dev/shm attempt "all-pairs-$1" unshare --uts sh -c "hostname $side"' && exec "$@"' - \
		env PATH=/nowhere RANK="$1" WORLD_SIZE=2 MASTER_ADDR=192.0.2.1 \
		"$program" fleet --pattern all-pairs -u 18 -s 16K -D 1 --rate 5M --wait 20 --out /dev/shm/all-pairs
}

a_all_pairs() {
	all_pairs_rank 0
	keep all-pairs
}

b_all_pairs() {
	all_pairs_rank 1
}

b_fleet() {
	shape tbf rate 10mbit burst 32k limit 4m
	# mpirun needs a host name, and a file system with sockets and shared maps.
	TMPDIR=/dev/shm metered fleet attempt fleet unshare --uts sh -c 'hostname b && exec "$@"' - \
		mpirun --allow-run-as-root --oversubscribe --bind-to none \
		--mca oob_tcp_if_include lo --mca plm isolated -np 2 env PATH=/nowhere "$program" \
		fleet --pattern incast 198.51.100.1 -u 18 -s 16K -D 5 --interval 250ms --out /dev/shm/fleet
	keep fleet
	shape
}

test_two_ranks_of_an_incast_share_what_the_netdev_sent() {
	ended fleet 0
	# Without the start, at which one rank may have the shaper to itself.
	rocescope analyze "$found/fleet" --from 1 --json >report
	note "$(jq -c '{total_gbps, fairness, clock_error_s, shares: [.flows[].share]}' report)"
	beside_the_wire fleet/rank-0 gbps fleet sent
	# 10 Mb/s of frames carry 9.85 of payload.
	holds report ".total_gbps | near(0.985 * $(jq 'map(select(.time_s > 1).wire_gbps) | add / length' rows.json); 0.08)"
	when_idle holds report '.total_gbps | near(0.00985; 0.08)'
	holds report '.lost_ranks == []
		and (.flows | length) == 2 and all(.flows[]; .share > 0.25 and .to.port == "rxe0/1")'
	lacks "$found/fleet.err" 'others use'
	(cd "$found" && rocescope analyze fleet) | cmp - <(sed 's,/dev/shm/,,' "$found/fleet.out")
}

test_a_ring_across_two_hosts_starts_together_and_is_gathered() {
	ended ring-0 0
	ended ring-1 0
	note "$(jq -c '.flows[1].clock' "$found/ring-a/report.json")"
	cmp "$found"/ring-{a,b}/rank-1/series.csv
	holds "$found/ring-a/report.json" '[.flows[] | [.from.host, .to.host]] == [["a", "b"], ["b", "a"]]
		and all(.flows[]; .mean_gbps > 0 and .from_s > -0.1 and .from_s < 1)'
}

# Each port is first checked against itself, which only a kernel can refuse.
test_all_pairs_loads_both_directions_and_describes_both_ports() {
	ended all-pairs-1 0
	note "$(head -n 1 "$found/all-pairs-0.out")"
	has "$found/all-pairs/pairs.csv" '^1,0,0,1,done,[0-9.]+,0\.00[1-5]'
	has "$found/all-pairs/pairs.csv" '^1,0,1,0,done,[0-9.]+,0\.00[1-5]'
	holds "$found/all-pairs/ports.json" '[.ports[] | [.host, .device, .inventory.mtu_bytes, .counters.out_of_seq >= 0]]
		== [["a", "rxe0", 4096, true], ["b", "rxe0", 4096, true]]'
}
