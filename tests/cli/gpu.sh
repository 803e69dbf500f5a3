#!/usr/bin/env bash
# GPU memory, from the mock driver in tests/testbed/gpu, on the stand-in NIC and the provider rig.
# The CPU cannot touch that memory, so a run that tries dies.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/standin.sh
. "$root/tests/standin.sh"
# shellcheck source=tests/ports.sh
. "$root/tests/ports.sh"
# shellcheck source=tests/fleet.sh
. "$root/tests/fleet.sh"

export LD_LIBRARY_PATH=$root/build/tests/cuda MOCK_GPUS='0000:17:00.0 0000:AB:00.0'
# Without gnuplot, which would take most of the time.
standin=("$(command -v env)" PATH=/nowhere "${standin[@]:1}")
brief=(-n 20 --no-counters --out run)

again() { # status command...
	rm -rf run
	status "$@"
}

gpus_are() { # local remote
	same "$(jq -r '[.hosts.local, .hosts.remote | .gpu_index // "host"] | join(" ")' run/run.json)" "$*"
}

has_no_child() { # process
	! pgrep -P "$1" >/dev/null
}

use_rig() {
	# shellcheck source=tests/rig.sh
	. "$root/tests/rig.sh"
}

# A PCI device or bridge in the tree "sys", by its path below sys/devices.
pci() { # path vendor class GT/s lanes [node]
	local folder=sys/devices/$1
	mkdir -p "$folder" sys/bus/pci/devices
	echo "$2" >"$folder/vendor"
	echo "$3" >"$folder/class"
	echo "$4.0 GT/s PCIe" | tee "$folder/current_link_speed" >"$folder/max_link_speed"
	echo "$5" | tee "$folder/current_link_width" >"$folder/max_link_width"
	echo "${6:-0}" >"$folder/numa_node"
	ln -sfn "$PWD/$folder" "sys/bus/pci/devices/${1##*/}"
	acs "${1##*/}" 00
}

# The capability comes second in the list, after AER.
acs() { # address control-byte
	{
		head -c 256 /dev/zero
		printf '\x01\x00\x81\x10\0\0\0\0\x0d\x00\x01\x00\x5f\x00%b\x00' "\\x$2"
	} >"sys/bus/pci/devices/$1/config"
}

nic() { # name path
	local port=sys/class/infiniband/$1/ports/1
	pci "$2" 0x15b3 0x020000 32 16
	mkdir -p "$port"
	ln -s "$PWD/sys/devices/$2" "sys/class/infiniband/$1/device"
	echo '4: ACTIVE' >"$port/state"
	echo '400 Gb/sec (4X NDR)' >"$port/rate"
}

gpu_at_cpu() { # root-bus bus node
	pci "pci0000:$1/0000:$1:01.0" 0x8086 0x060400 32 16 "$3"
	pci "pci0000:$1/0000:$1:01.0/0000:$2:00.0" 0x10de 0x030200 32 16 "$3"
}

switch=pci0000:a0/0000:a0:01.0/0000:a1:00.0

# The NIC and GPU 1 share a switch, whose link to the CPU is slow. GPU 0 is on another node.
make_host() {
	pci "${switch%/*}" 0x8086 0x060400 16 8
	pci $switch 0x1000 0x060400 16 8
	pci $switch/0000:a2:00.0 0x1000 0x060400 32 16
	pci $switch/0000:a2:01.0 0x1000 0x060400 32 16
	nic null0 $switch/0000:a2:00.0/0000:a3:00.0
	pci $switch/0000:a2:01.0/0000:ab:00.0 0x10de 0x030200 32 16
	gpu_at_cpu 10 17 1
	# As it is when idle.
	echo '2.5 GT/s PCIe' | tee sys/bus/pci/devices/0000:{ab:00.0,a2:01.0}/current_link_speed >/dev/null
}

gpu_findings() {
	rocescope doctor --sysfs sys --json >out || true
	jq -r '[(.findings[] | "\(.id):\(.severity)"), (.unchecked[] | "\(.check)?") | select(startswith("gpu"))] | sort | join(" ")' out
}

nearest_gpus() {
	gpu_findings >/dev/null
	jq -r '[.. | .gpu_pci_address? // empty | .[5:7]] | join(" ")' out
}

test_every_operation_runs_on_mlx5_by_dma_buf() {
	use_rig
	serve mlx5 --gpu 1
	rc_and_ud_move_their_counts --gpu 0
	moves_its_count_both_ways UC write write_imm --gpu 0
	moves_its_count_both_ways UC send send_imm --gpu 0
	holds run/run.json '.hosts[] | .gpu_registration == "dma-buf" and .gpu_kind == "CUDA"'
	gpus_are 0 1
	# These pings would be inline in host memory.
	taskset -cp "$(taskset -cp $$ | sed 's/.*[ ,-]//')" $BASHPID
	status 0 "${standin[@]}" latency 127.0.0.1 -p "$port" --no-counters --json -n 5 --out pings --gpu 0
	holds out '.rows[0] | .local.pings == 5 and .remote.pings == 5'
	status 0 "${standin[@]}" latency 127.0.0.1 -p "$port" --no-counters --op read -D 1ms --out reads --gpu 0
	has out '^Memory: CUDA GPU 0 .* here; CUDA GPU 1 '
	refused 2 'cannot read GPU memory' "${client[@]}" -s 8 -I 8 -n 1 --gpu 0
	stop_server
}

test_rocm_registers_with_the_offset_of_its_export() {
	export LD_LIBRARY_PATH=$root/build/tests/rocm
	use_rig
	serve bnxt_re --gpu rocm:ab:00.0
	moves_its_count_both_ways RC read read --gpu rocm:0
	holds run/run.json '.hosts[] | .gpu_registration == "dma-buf" and .gpu_kind == "ROCm"'
	gpus_are 0 1
	status 0 "${standin[@]}" ib_write_bw --use_rocm=0 127.0.0.1 -p "$port" -n 5 --no-counters
	has out 'bytes of GPU buffer'
	stop_server
}

test_either_end_may_use_a_gpu_and_the_report_says_which() {
	MOCK_GPU_LOG=remote.log start_server --gpu 1
	again 0 "${client[@]}" "${brief[@]}"
	has out '^Not tested: GPU memory'
	[ ! -e remote.log ]
	again 0 "${client[@]}" "${brief[@]}" --gpu 0 --remote-memory host
	has out '^Memory: CUDA GPU 0 \(0000:17:00.0, dma-buf\) here; host memory on the remote host'
	lacks out 'Not tested: GPU'
	again 0 "${client[@]}" "${brief[@]}" --remote-memory gpu --op read
	has out '^Memory: host memory here; CUDA GPU 1 \(0000:ab:00.0, dma-buf\) on the remote'
	stop_server
	same "$(xargs <remote.log)" 'allocate 1 free 1'
}

test_the_peer_memory_module_is_the_fallback() {
	MOCK_NIC_LACKS_DMABUF=1 start_server --gpu 0
	MOCK_GPU_NO_DMABUF=1 again 0 "${client[@]}" "${brief[@]}" --gpu 0 --op read
	holds run/run.json '.hosts[].gpu_registration == "peer memory"'
	has err "no dma-buf: the GPU's driver does not offer it"
	has err "no dma-buf: the NIC's driver refuses it"
	MOCK_GPU_NO_DMABUF=1 refused 1 'cannot register GPU memory on null0/1 by dma-buf' \
		"${client[@]}" -n 1 --gpu 0 --gpu-dmabuf
	stop_server
}

test_a_server_needs_leave_and_caps_its_gpu() {
	MOCK_GPU_LOG=remote.log start_server
	refused 1 'not started with --gpu' "${client[@]}" -n 1 --gpu 0
	stop_server
	MOCK_GPU_LOG=remote.log start_server --gpu 0 --max-gpu-memory 520M
	refused 1 'needs 554 MB of GPU memory' "${client[@]}" -n 1 -s 16M --gpu 0
	has err 'higher --max-gpu-memory'
	[ ! -e remote.log ]
	again 0 "${client[@]}" "${brief[@]}" -s 16M
	again 0 "${client[@]}" "${brief[@]}" -s 4M --gpu 0
	stop_server
}

test_errors_say_what_is_missing() {
	start_server --gpu 0
	mkdir sys amd
	MOCK_GPUS='' refused 1 'the GPU is missing: .*CUDA finds none' "${client[@]}" -n 1 --gpu 0 --sysfs sys
	MOCK_GPU_ERROR=802 refused 1 'cannot use GPU' "${client[@]}" -n 1 --gpu 0
	has err 'nvidia-fabricmanager'
	MOCK_GPU_ERROR=46 refused 1 'cannot use GPU' "${client[@]}" -n 1 --gpu 0
	has err 'compute mode'
	refused 1 'no GPU 2: the driver has 0 at 0000:17:00.0, 1 at 0000:ab:00.0' "${client[@]}" -n 1 --gpu 2
	refused 1 'no GPU 2' "${standin[@]}" serve --bind 127.0.0.1 -p 0 --gpu 2
	MOCK_GPU_BYTES=1000 refused 1 'cannot get .*OUT_OF_MEMORY' "${client[@]}" -n 1 --gpu 0
	refused 2 '--gpu takes .*not "-1"' "${client[@]}" --gpu -1
	refused 2 '--gpu-dmabuf needs --gpu' "${client[@]}" --gpu-dmabuf
	if [ ! -e /opt/rocm ] && ! PATH=$PATH:/sbin ldconfig -p | grep -q libamdhip64; then
		refused 1 'GPU and its driver are both missing' "${client[@]}" -n 1 --gpu rocm:0 --sysfs sys
		pci pci0000:10/0000:17:00.0 0x1002 0x120000 32 16
		refused 1 'driver is missing.*: there is a GPU at 0000:17:00.0' "${client[@]}" -n 1 --gpu rocm:0 --sysfs sys
		# The library that is there but does not load says more than those that are absent.
		echo broken >amd/libamdhip64.so.6
		MOCK_GPUS='' LD_LIBRARY_PATH+=:$PWD/amd refused 1 'driver is missing.*CUDA finds none.*so.6: file too short' \
			"${client[@]}" -n 1 --gpu 0 --sysfs sys
	fi
	stop_server
}

test_a_client_starts_its_gpu_before_the_server_waits_for_it() {
	start_server --patience 2s
	MOCK_GPU_COLD_MS=2200 status 0 "${client[@]}" "${brief[@]}" --gpu 0 --remote-memory host
	stop_server
}

# A set-up otherwise has 10 s.
test_a_client_waits_longer_for_a_server_that_starts_its_gpu() {
	MOCK_GPU_COLD_MS=11000 start_server --gpu 0
	status 0 "${client[@]}" "${brief[@]}" --gpu 0
	stop_server
}

test_a_driver_that_hangs_is_named_and_holds_no_server() {
	MOCK_GPU_COLD_MS=900000 start_server --gpu 0 --patience 2s
	refused 1 "says: the GPU's driver did not start within 2 s" "${client[@]}" -n 1 --gpu 0
	eventually has_no_child "$server"
	MOCK_GPU_COLD_MS=900000 status 124 timeout -k 20 0.5 "${client[@]}" -n 1 --gpu 0
	stop_server
}

# As AMD's compute partitions and NVIDIA's MIG instances may.
test_gpus_that_share_a_pci_address_are_told_apart() {
	export MOCK_GPUS='0000:17:00.0 0000:17:00.0'
	start_server --gpu 1
	status 0 "${client[@]}" "${brief[@]}" --gpu 1
	gpus_are 1 1
	holds run/run.json '.hosts[].gpu_pci_address == "0000:17:00.0"'
	stop_server
}

test_a_dma_buf_is_not_locked_memory() {
	local limited=(prlimit --memlock=1048576)
	[ "$(id -u)" != 0 ] || limited+=(setpriv --bounding-set=-ipc_lock)
	start_server
	again 0 "${limited[@]}" "${client[@]}" "${brief[@]}" -s 4M
	has err memlock-low
	again 0 "${limited[@]}" "${client[@]}" "${brief[@]}" -s 4M --gpu 0 --remote-memory host
	lacks err memlock-low
	stop_server
}

test_the_path_to_the_nearest_gpu_is_the_ceiling() {
	local ceiling=(rocescope analyze run --json)
	make_host
	start_server --gpu nearest --sysfs sys
	again 0 "${client[@]}" -D 0.2 --out run --sysfs sys --gpu nearest
	gpus_are 1 1
	lacks err 'pcie-bridge|gpu-'
	"${ceiling[@]}" >out
	holds out '.ceiling.gbps.pcie | near(32 * 16 * 128 / 130 * 0.9; 1e-3)'
	acs 0000:a2:00.0 1d
	again 0 "${client[@]}" -D 0.2 --out run --sysfs sys --gpu nearest
	has err 'gpu-acs'
	"${ceiling[@]}" >out
	holds out '.ceiling.gbps.pcie | near(16 * 8 * 128 / 130 * 0.9; 1e-3)'
	again 0 "${client[@]}" "${brief[@]}" --sysfs sys --gpu 0
	has err 'gpu-far: .*between NUMA nodes'
	stop_server
}

test_doctor_checks_the_path_acs_and_the_iommu() {
	local devices=sys/bus/pci/devices
	make_host
	same "$(gpu_findings)" ''
	# Source validation alone redirects nothing, and the root port is not on the path.
	acs 0000:a2:00.0 01
	acs 0000:a0:01.0 1d
	mkdir $devices/0000:a3:00.0/iommu_group
	echo identity >$devices/0000:a3:00.0/iommu_group/type
	same "$(gpu_findings)" ''
	echo DMA-FQ >$devices/0000:a3:00.0/iommu_group/type
	echo 8 >$devices/0000:ab:00.0/current_link_width
	truncate -s 64 $devices/0000:a2:01.0/config
	same "$(gpu_findings)" 'gpu-acs? gpu-iommu:warning gpu-link:warning'
	acs 0000:a2:01.0 04
	has <(gpu_findings) '^gpu-acs:warning'
	holds out '.findings[] | select(.id == "gpu-acs").fix == ["sudo setpci -s 0000:a2:01.0 ECAP_ACS+0x6.w=0000"]'
	rm $devices/0000:ab:00.0
	same "$(gpu_findings)" 'gpu-far:note gpu-link:note'
	rm $devices/0000:17:00.0
	same "$(gpu_findings)" ''
}

test_nics_below_one_switch_take_a_gpu_each() {
	local inner=$switch/0000:a2:03.0/0000:b0:00.0
	make_host
	pci $switch/0000:a2:02.0 0x1000 0x060400 32 16
	pci $switch/0000:a2:03.0 0x1000 0x060400 32 16
	pci $inner 0x1000 0x060400 32 16
	pci $inner/0000:b1:00.0 0x1000 0x060400 32 16
	pci $inner/0000:b1:00.0/0000:b2:00.0 0x10de 0x030200 32 16
	nic null2 $switch/0000:a2:02.0/0000:a4:00.0
	# More bridges on the way to one GPU are no reason to share the other.
	same "$(gpu_findings)" ''
	same "$(nearest_gpus)" 'ab b2'
	# A card's second port, without a cable.
	nic null1 $switch/0000:a2:00.0/0000:a3:00.1
	echo '1: DOWN' >sys/class/infiniband/null1/ports/1/state
	has <(nearest_gpus) '^ab .*b2$'
}

# As in a DGX A100: three inner switches, of which one has both a NIC and a GPU.
test_a_nic_leaves_a_gpu_to_the_nic_that_is_nearer() {
	local inner=() i
	pci "${switch%/*}" 0x1022 0x060400 16 16
	pci $switch 0x1000 0x060400 16 16
	for i in 0 1 2; do
		inner+=("$switch/0000:a2:0$i.0/0000:b$i:00.0")
		pci "${inner[i]}" 0x1000 0x060400 16 16
	done
	pci "${inner[0]}/0000:c1:00.0" 0x10de 0x030200 16 16
	pci "${inner[1]}/0000:c3:00.0" 0x10de 0x030200 16 16
	nic null0 "${inner[1]}/0000:c2:00.0"
	nic null1 "${inner[2]}/0000:c4:00.0"
	same "$(nearest_gpus)" 'c3 c1'
	rm -r sys/class/infiniband/null0
	nic null0 "${inner[0]}/0000:c0:00.0"
	same "$(nearest_gpus)" 'c1 c3'
}

test_the_nearest_gpu_of_other_numa_nodes_is_on_the_same_socket() {
	gpu_at_cpu 10 17 1
	gpu_at_cpu 80 87 3
	nic null0 pci0000:a0/0000:a0:01.0/0000:a3:00.0
	echo 2 >sys/bus/pci/devices/0000:a3:00.0/numa_node
	mkdir -p sys/devices/system/node/node2
	echo 32 32 10 12 >sys/devices/system/node/node2/distance
	same "$(nearest_gpus)" 87
}

test_only_a_gpus_own_link_is_slow_because_it_is_idle() {
	local card=$switch/0000:a2:01.0/0000:a8:00.0 devices=sys/bus/pci/devices
	make_host
	# An AMD GPU has a switch of its own.
	rm $devices/0000:ab:00.0
	pci $card 0x1002 0x060400 32 16
	pci $card/0000:a9:00.0 0x1002 0x060400 32 16
	pci $card/0000:a9:00.0/0000:aa:00.0 0x1002 0x120000 32 16
	echo '2.5 GT/s PCIe' >$devices/0000:a8:00.0/current_link_speed
	same "$(gpu_findings)" ''
	echo 0x1000 | tee $devices/0000:{a8,a9}:00.0/vendor >/dev/null
	same "$(gpu_findings)" 'gpu-link:warning'
}

test_a_path_that_sysfs_does_not_show_is_not_judged() {
	local root_port=sys/bus/pci/devices/0000:10:01.0 vendor
	nic null0 pci0000:00/0000:00:01.0/0000:03:00.0
	gpu_at_cpu 10 17 0
	echo 1 >sys/bus/pci/devices/0000:17:00.0/current_link_width
	same "$(gpu_findings)" 'gpu-far:note gpu-link:note'
	# NVIDIA's Grace, where that one lane carries no data; and QEMU.
	for vendor in 0x10de 0x1b36; do
		echo $vendor >$root_port/vendor
		same "$(gpu_findings)" 'gpu-path?'
		lacks out gpu_link
	done
	# Other hypervisors show no bridge.
	pci pci0000:00/0000:17:00.0 0x10de 0x030200 32 16
	same "$(gpu_findings)" 'gpu-path?'
}

test_perftests_flags_are_for_one_end() {
	local line=("${standin[@]}" -d null0 -p)
	start_server
	again 0 "${line[@]}" "$port" --use_cuda 1 --use_cuda_dmabuf -n 20 --out run 127.0.0.1
	gpus_are 1 host
	stop_server
	"${line[@]}" 0 --bind 127.0.0.1 --use_cuda_bus_id=00000000:AB:00.0 2>perftest.log >/dev/null &
	eventually grep -q listening perftest.log
	again 0 "${line[@]}" "$(sed -n 's/.*TCP port \([0-9]*\).*/\1/p' perftest.log)" -n 20 --out run 127.0.0.1
	gpus_are host 1
}

test_what_has_the_cpu_touch_the_buffer_is_refused_at_either_end() {
	start_server --gpu 0
	refused 2 '-I has the CPU copy' "${client[@]}" -n 1 -s 8 -I 8 --gpu 0
	refused 1 'says: -I has the CPU copy' "${client[@]}" -n 1 -s 8 -I 8 -b --remote-memory gpu
	again 0 "${client[@]}" "${brief[@]}" -s 8 -I 8 --remote-memory gpu
	refused 2 'WRITE latency has the CPU poll' "${standin[@]}" latency 127.0.0.1 -p "$port" --op write --gpu 0
	refused 1 'says: WRITE latency' "${standin[@]}" latency 127.0.0.1 -p "$port" --op write --remote-memory gpu
	stop_server
}

test_each_rail_takes_its_own_gpu() {
	export NULLNIC_DEVICES=2 NULLNIC_GBPS=0.1
	make_host
	nic null1 pci0000:10/0000:18:00.0
	echo 1 >sys/bus/pci/devices/0000:18:00.0/numa_node
	start_server --gpu nearest --sysfs sys
	again 0 "${client[@]}" -d all -D 0.1 -s 16K --out run --sysfs sys --gpu nearest
	same "$(find run -mindepth 2 -name run.json -exec jq -r '.hosts[] | "\(.device):\(.gpu_index)"' {} + | sort -u | xargs)" \
		'null0:1 null1:0'
	has out '^Memory of null1[^ ]*: CUDA GPU 0 '
	again 0 "${client[@]}" -d null0 -a -s 4 -D 10ms --no-counters --out run --gpu 0
	has out '^Memory: CUDA GPU 0 '
	stop_server
}

test_diagnose_keeps_the_gpu_in_its_experiments() {
	start_server --gpu 1
	"${standin[@]}" diagnose 127.0.0.1 -p "$port" --gpu 0 --out run -D 1 >out 2>err || true
	same "$(find run -mindepth 2 -name run.json -exec jq -r '.hosts | "\(.local.gpu_index):\(.remote.gpu_index)"' {} + | sort -u)" 0:1
	has out '^Memory: CUDA GPU 0 .* here; CUDA GPU 1 '
	stop_server
}

test_a_fleet_runs_from_gpu_to_gpu() {
	use_mpirun 2
	status 0 "${mpirun[@]}" "${standin[@]}" fleet --pattern ring -D 0.2 --out run --gpu 1
	holds run/rank-0/run.json '.hosts[].gpu_index == 1'
	holds run/rank-1/run.json '.hosts[].gpu_index == 1'
	has out '^Memory: a GPU at 4 of the 4 ends'
}

# Each round starts the driver at both ends, one after the other.
test_all_pairs_waits_for_cold_gpus() {
	use_mpirun 2
	MOCK_GPU_COLD_MS=1200 "${mpirun[@]}" "${standin[@]}" fleet --pattern all-pairs -D 0.2 --silence 1 \
		--out run --gpu 1 >out 2>err || true
	has run/pairs.csv '^1,0,0,1,done'
	has out '^Pairs of .*GPU memory at both ends'
}

test_our_declarations_and_the_mock_agree_with_cudas_header() {
	local cuda=${CUDA_HOME:-/usr/local/cuda} name
	[ -f "$cuda/include/cuda.h" ] || skip "no cuda.h in $cuda/include; set CUDA_HOME"
	{
		echo '#include <cuda.h>'
		echo '#include "src/memory/cuda_api.h"'
		echo '#define DECLARE(name, ...) unsigned name(__VA_ARGS__);'
		echo 'RS_CUDA_CALLS(DECLARE) RS_CUDA_OPTIONAL_CALLS(DECLARE)'
		sed -n 's/^\tRS_\(CU[A-Z_]*\) = .*/\1/p' "$root/src/memory/cuda_api.h" | while read -r name; do
			echo "_Static_assert((int)RS_$name == $name, \"$name\");"
		done
	} >ours.c
	has ours.c RS_CUDA_ERROR_NO_DEVICE
	cc -fsyntax-only -I"$root" -I"$cuda/include" ours.c
	cc -fsyntax-only -D_GNU_SOURCE -DWITH_CUDA_H -I"$cuda/include" "$root/tests/testbed/gpu/mock.c"
	# The stub has every symbol that we ask for, or the error would name one.
	ln -s "$(find "$cuda/" -path '*/stubs/libcuda.so' -print -quit)" libcuda.so.1
	LD_LIBRARY_PATH=$PWD refused 1 "only CUDA's stub" "${standin[@]}" serve --bind 127.0.0.1 -p 0 --gpu cuda:0
}

test_our_declarations_agree_with_rocms_headers() {
	local rocm=${ROCM_PATH:-/opt/rocm}
	[ -f "$rocm/include/hip/hip_runtime_api.h" ] || skip "no HIP in $rocm/include; set ROCM_PATH"
	cat >ours.c <<-'END'
		#include <hip/hip_runtime_api.h>
		#include <hsa/hsa_ext_amd.h>
		#include "src/memory/rocm_api.h"
		#define CHECK(type, name, ...) \
			_Static_assert(__builtin_types_compatible_p(typeof(name), type(__VA_ARGS__)), #name);
		RS_HIP_CALLS(CHECK) RS_HSA_CALLS(CHECK)
		_Static_assert((int)RS_HIP_ERROR_NO_DEVICE == hipErrorNoDevice, "no device");
	END
	cc -fsyntax-only -D__HIP_PLATFORM_AMD__ -I"$root" -I"$rocm/include" ours.c
}

run_tests
