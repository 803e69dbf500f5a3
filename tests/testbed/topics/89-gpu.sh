# shellcheck shell=bash disable=SC2154
# The mock GPU's memory on Soft-RoCE, which has no dma-buf: by the fallback, with real transfers.
steps+=(gpu)

declare -gA gpu_flows=([write]='--op write' [read]='--op read' [send]='--op send' [UD]='-c UD' [cm]='-R -b')

on_gpu() { # command...
	LD_LIBRARY_PATH=${program%/*}/tests/cuda "$@"
}

a_gpu() {
	local own
	LD_LIBRARY_PATH=${program%/*}/tests/cuda MOCK_GPU_PEERMEM=1 \
		"$program" serve -p 18589 --gpu nearest --no-counters 2>gpu-serve.log &
	own=$!
	until grep -qs listening gpu-serve.log || ! kill -0 $own; do sleep 0.1; done
	meet gpu-ready
	meet gpu-done
	kill $own
}

b_gpu() {
	local name kind common=(-p 18589 --gpu 0 -n 10 -s 1K --no-counters --force)
	meet gpu-ready
	for name in "${!gpu_flows[@]}"; do
		read -ra kind <<<"${gpu_flows[$name]}"
		MOCK_GPU_PEERMEM=1 on_gpu load "gpu-$name" "${common[@]}" "${kind[@]}"
	done
	on_gpu load gpu-no-module "${common[@]}"
	meet gpu-done
}

test_each_operation_runs_on_peer_memory() {
	local name
	for name in "${!gpu_flows[@]}"; do
		ended "gpu-$name" 0
		holds "$found/gpu-$name/run.json" '.hosts[].gpu_registration == "peer memory"'
		same "$(column_sum "$found/gpu-$name/series.csv" bytes)" 10240
	done
	has "$found/gpu-write.err" "no dma-buf: the NIC's driver refuses it: Operation not supported"
}

test_memory_that_the_kernel_cannot_pin_names_both_ways() {
	ended gpu-no-module 1
	explained "$found/gpu-no-module.err" 'by dma-buf .* or as peer memory \(Bad address\)'
	has "$found/gpu-no-module.err" 'modprobe nvidia-peermem'
}
