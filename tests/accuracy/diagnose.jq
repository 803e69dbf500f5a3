# One scenario for diagnose.sh, from $seed, with the cause that was put into it. The seeds take the
# classes in turn.

# The Nth random number of this seed, from 0 to 1.
def unit($n): ($seed * 12.9898 + $n * 78.233 | sin) * 43758.5453 | . - floor;
def between($n; $low; $high): $low * pow($high / $low; unit($n));
def pick($n; $list): $list[unit($n) * ($list | length) | floor];
def episodes($name; $length_s): {
	"\($name)_every_s": between(1; 1; 3), "\($name)_length_s": ($length_s * between(2; 0.5; 1.5)),
	"\($name)_jitter": pick(3; [0, 0.4, 0.8])
};

pick(4; [25, 50, 100, 200, 400, 800]) as $gbps
| between(5; 0.3; 0.8) as $share
| between(6; 1e5; 6e5) as $kmin
| {ecn: false, buffer_bytes: between(7; 3e5; 2e6)} as $no_ecn
| {buffer_bytes: 16e6, increase_mbps: ($gbps / 2)} as $congested
| ({link_gbps: $gbps, kmin_bytes: $kmin, kmax_bytes: (8 * $kmin), mtu_bytes: pick(8; [1024, 4096, 4096]),
		base_rtt_us: between(9; 3; 12), rtt_noise_us: between(10; 0.1; 0.6)}
	# DCQCN that forgets its state at line rate, or keeps it.
	+ pick(11; [{increase_mbps: between(12; 20; 200)},
		{keep_state: true, pmax: pick(12; [0.01, 0.2]), increase_period_us: 55, increase_mbps: 10}])
	+ pick(13; [{}, {rtt_load_us: between(14; 0.5; 3), rtt_wander_us: between(15; 0.1; 0.5),
		completion_noise_us: 10, driver_pace_s: 0.02, driver_cache_s: 0.012, ethtool_cache_s: 1}])) as $link
| [
	["healthy", "healthy", {sender_ppm: pick(20; [0, -5])}],
	["slow-clock", "clock-mismatch", {sender_ppm: between(20; 0.2; 2)}],
	["clock", "clock-mismatch", {sender_ppm: between(20; 2; 20)}],
	["fast-clock", "clock-mismatch", {sender_ppm: between(20; 20; 100)}],
	["clock-without-ecn", "clock-mismatch", $no_ecn + {sender_ppm: between(20; 0.2; 50), pfc: pick(21; [true, false])}],
	["trickle", "ecn-congestion", {sender_ppm: [0, 0], cross_gbps: ($gbps * between(20; 0.5; 50) / 1e6)}],
	["bursts", "ecn-congestion", $congested + episodes("cross"; 0.3)
		+ {sender_ppm: pick(20; [[0, 0], [0, 0, 0, 0]]), cross_gbps: ($gbps * $share)}],
	["ecmp", "ecn-congestion", $congested + {sender_ppm: [0, 0], ecmp_paths: pick(20; [2, 4, 8])}],
	["slow-hop", "ecn-congestion", $congested + {egress_gbps: ($gbps * $share)}],
	["slow-receiver", "pfc-backpressure", $no_ecn + episodes("slow"; 0.3) + {receiver_gbps: ($gbps * $share)}],
	["overflow", "packet-loss", $no_ecn + episodes("cross"; 0.3)
		+ {pfc: false, sender_ppm: [0, 0], cross_gbps: ($gbps * $share / 4)}],
	["random-loss", "packet-loss", {loss_share: between(20; 1e-6; 1e-4), ack_timeout: 10}],
	["bad-cable", "link-errors", episodes("error"; 0.2) + {error_share: between(20; 1e-4; 3e-3), ack_timeout: 10}],
	["no-buffers", "receiver-not-ready", episodes("busy"; 0.2) + {receive_buffers: 512, reposts_per_s: (1000 * $gbps * $share)}],
	["stalls", "host-stall", episodes("stall"; 0.03) + {depth: 128}],
	["limit", "rate-limit", {maxrate_gbps: [0, 0, 0, 0, 0, ($gbps * $share | round), 0, 0]}],
	["pcie", "host-limit", {pcie_lanes: pick(20; [2, 4])} + (if $gbps < 100 then {pcie_gts: 2.5} else {} end)],
	["window", "host-limit", {depth: 64, base_rtt_us: (64 * 524.3 / $gbps / $share)}],
	["delay-steering", "unexplained", episodes("cross"; 0.3) + {ecn: false, buffer_bytes: 32e6, delay_target_us: 10,
		increase_period_us: 50, increase_mbps: ($gbps / 2), sender_ppm: [0, 0], cross_gbps: ($gbps * $share)}]
] | .[$seed % length] as [$class, $cause, $fault]
| {$class, $cause, scenario: ($link + $fault),
	ppm: (if $cause == "clock-mismatch" then $fault.sender_ppm else null end),
	check_s: (if $class | test("clock|trickle") then 60 else 3 end)}
