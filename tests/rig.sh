# shellcheck shell=bash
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
	# shellcheck disable=SC2034 # It is standin.sh's.
	standin=("${rig[@]}" "${program:?}")
	export RIG_PROVIDER=$1 RIG_FABRIC=$PWD/fabric SYSFS_PATH=$PWD/sys
}
