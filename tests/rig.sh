# shellcheck shell=bash disable=SC2034,SC2154
# The provider rig in place of the stand-in. Needs lib.sh and standin.sh.

# Without gnuplot, which would take most of the time.
rig=("$(command -v env)" PATH=/nowhere "LD_PRELOAD=${root:?}/build/tests/rig.so")
export RIG_GBPS=100
ulimit -c 0

put_class() { # file value
	mkdir -p "$(dirname "sys/class/$1")"
	echo "$2" >"sys/class/$1"
}

# libibverbs picks the provider by the PCI ID.
use_provider() { # name
	local -A pci_id=([mlx5]=v000015B3d00001021 [bnxt_re]=v000014E4d00001750)
	local port=infiniband/$1_0/ports/1
	if [[ $(pkg-config --modversion libibverbs) != *.44.* ]]; then
		[ -z "${CI:-}" ] || fail "the rig needs rdma-core 44"
		skip "the rig needs rdma-core 44"
	fi
	put_class infiniband_verbs/abi_version 6
	put_class infiniband_verbs/uverbs0/abi_version 1
	put_class infiniband_verbs/uverbs0/dev 1:5
	put_class infiniband_verbs/uverbs0/ibdev "$1_0"
	put_class "infiniband/$1_0/device/modalias" "pci:${pci_id[$1]}sv00000000sd00000000bc02sc00i00"
	put_class "infiniband/$1_0/node_type" '1: CA'
	put_class "$port/gids/0" 0000:0000:0000:0000:0000:ffff:7f00:0001
	put_class "$port/gid_attrs/types/0" 'RoCE v2'
	put_class "$port/gid_attrs/ndevs/0" lo
	standin=("${rig[@]}" "$program")
	export RIG_PROVIDER=$1 RIG_FABRIC=$PWD/fabric SYSFS_PATH=$PWD/sys
}

serve() { # provider options...
	use_provider "$1"
	RIG_LOG=$PWD/remote.log start_server --no-counters "${@:2}"
}

flow() { # options...
	rm -rf run
	: >local.log
	: >remote.log
	RIG_LOG=local.log status 0 "${client[@]}" --no-counters --json --out run "$@"
}

# How many such requests the rig carried out on each QP.
carried() { # log operation bytes
	grep " $2 $3\$" "$1" | sort | uniq -c | awk '{ print $1 }' | xargs
}

# With a receive for every message, so that a busy machine loses none.
moves_its_count_both_ways() { # transport op operation-on-the-wire options...
	local bytes=$((301 * 3 * 1000))
	flow -c "$1" --op "$2" -b -n 301 -q 3 --threads 2 -s 1000 -t 16 -r 512 "${@:4}"
	same "$(carried local.log "$3" 1000), $(carried remote.log "$3" 1000)" '301 301 301, 301 301 301'
	same "$(column_sum run/series.csv bytes) $(column_sum run/series.csv bytes_reverse)" "$bytes $bytes"
	[ "$1" = RC ] || holds out '.messages | .received == 903 and .lost + .reordered + .duplicated == 0'
}

# shellcheck disable=SC2120 # Some files never give it options.
rc_and_ud_move_their_counts() { # options...
	moves_its_count_both_ways RC write write "$@"
	moves_its_count_both_ways RC read read "$@"
	moves_its_count_both_ways RC send send "$@"
	moves_its_count_both_ways UD send send_imm "$@"
}
