# shellcheck shell=bash
# Ports in a --sysfs tree, for the tests of watch. They are kept in the folder sys.

port_folder() { # device [port]
	echo "sys/class/infiniband/$1/ports/${2:-1}"
}

# An idle mlx5 port, with the counters that a ConnectX has.
add_port() { # device [port]
	local folder name
	folder=$(port_folder "$@")
	mkdir -p "$folder"/{hw_,}counters
	echo '4: ACTIVE' >"$folder/state"
	echo '400 Gb/sec (4X NDR)' >"$folder/rate"
	for name in port_{xmit,rcv}_{data,packets,constraint_errors} {uni,multi}cast_{xmit,rcv}_packets \
		port_rcv_{,remote_physical_,switch_relay_}errors port_xmit_{discards,wait} symbol_error \
		link_{downed,error_recovery} local_link_integrity_errors excessive_buffer_overrun_errors \
		VL15_dropped; do
		echo 0 >"$folder/counters/$name"
	done
	for name in rp_cnp_{handled,ignored} np_{cnp_sent,ecn_marked_roce_packets} out_of_{buffer,sequence} \
		{packet_seq,implied_nak_seq,local_ack_timeout,rnr_nak_retry}_err duplicate_request \
		rx_{write,read,atomic}_requests {req,resp}_{cqe_error,cqe_flush_error,remote_access_errors} \
		roce_{adp_retrans,adp_retrans_to,slow_restart,slow_restart_cnps} rx_icrc_encapsulated; do
		echo 0 >"$folder/hw_counters/$name"
	done
}

# In place and never shorter, so that a reader cannot meet an empty file.
put() { # device file value
	printf '%020d\n' "$3" 1<>"sys/class/infiniband/$1/ports/1/$2"
}

# Moves each device's counters until it is killed: 100 Gb/s out and 10 in, by the clock, STEP
# seconds at a time.
keep_busy() { # step device...
	local start=${EPOCHREALTIME/./} us device
	while sleep "$1"; do
		for device in "${@:2}"; do
			us=$((${EPOCHREALTIME/./} - start))
			put "$device" counters/port_xmit_data $((us * 3125))
			put "$device" counters/port_rcv_data $((us * 3125 / 10))
			put "$device" counters/port_xmit_packets $((us * 3))
			put "$device" counters/port_rcv_packets $((us / 3))
			put "$device" hw_counters/rp_cnp_handled $((us / 1000))
		done
	done
}

# Puts the programs that scripts/install-deps unpacks on the PATH. Skips the test if one is missing.
needs_programs() { # name...
	local name
	PATH=$PATH:${XDG_CACHE_HOME:-$HOME/.cache}/rocescope
	for name; do
		command -v "$name" >/dev/null && continue
		[ -z "${CI:-}" ] || fail "$name is missing: run scripts/install-deps test"
		skip "$name is missing: run scripts/install-deps test"
	done
}

# Ends the test unless promtool takes the file without a remark.
promtool_accepts() { # file
	needs_programs promtool
	promtool check metrics <"$1" || fail "promtool refuses $1: $(cat "$1")"
}

# Without gnuplot, which few tests need.
start_watch() {
	PATH=/nowhere "${program:?}" watch --sysfs sys --out run "$@" >out 2>err &
	watching=$!
}

stop_watch() {
	kill -TERM "$watching"
	wait "$watching" || fail "watch ended with $?: $(cat err)"
}
