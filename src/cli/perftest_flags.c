#include "perftest_flags.h"

#include <string.h>

#include "base/text.h"

#define VALUE true
#define ALONE false
#define SAME .handling = RS_FLAG_HANDLING_SAME
#define SETS(name) .handling = RS_FLAG_HANDLING_TRANSLATED, .option = (name)
#define ACCEPTED(text) .handling = RS_FLAG_HANDLING_ACCEPTED, .notice = (text)
#define OURS .handling = RS_FLAG_HANDLING_OURS

const struct rs_flag rs_flags[] = {
	{ "ib-dev", 'd', VALUE, SAME },
	{ "ib-port", 'i', VALUE, SAME },
	{ "gid-index", 'x', VALUE, SAME },
	{ "port", 'p', VALUE, SAME },
	{ "size", 's', VALUE, SAME },
	{ "all", 'a', ALONE, SAME },
	{ "duration", 'D', VALUE, SAME },
	{ "iters", 'n', VALUE, SAME },
	{ "qp", 'q', VALUE, SAME },
	{ "tx-depth", 't', VALUE, SAME },
	{ "rx-depth", 'r', VALUE, SAME },
	{ "qp-timeout", 'u', VALUE, SAME },
	{ "mtu", 'm', VALUE, SAME },
	{ "connection", 'c', VALUE, SAME },
	{ "bidirectional", 'b', ALONE, SAME },
	{ "sl", 'S', VALUE, SAME },
	{ "tos", 'T', VALUE, SAME },
	{ "dlid", 0, VALUE, SAME },
	{ "run_infinitely", 0, ALONE, SAME },
	{ "margin", 'f', VALUE, SAME },
	{ "out_json", 0, ALONE, SAME },
	{ "out_json_file", 0, VALUE, SAME },
	{ "cpu_util", 0, ALONE, SAME },
	{ "output", 0, VALUE, SAME },
	{ "limit_bw", 'w', VALUE, SAME },
	{ "report_gbits", 0, ALONE, SAME },
	{ "report-both", 0, ALONE, SAME },
	{ "outs", 'o', VALUE, SAME },

	{ "rdma_cm", 'R', ALONE, SETS("rdma-cm") },
	{ "post_list", 'l', VALUE, SETS("post-list") },
	{ "cq-mod", 'Q', VALUE, SETS("post-list") },
	{ "inline_size", 'I', VALUE, SETS("inline-size") },
	{ "tclass", 0, VALUE, SETS("tos") },
	{ "flow_label", 0, VALUE, SETS("flow-label") },
	{ "use_hugepages", 0, ALONE, SETS("hugepages") },
	{ "use_cuda", 0, VALUE, SETS("gpu") },
	{ "use_cuda_bus_id", 0, VALUE, SETS("gpu") },
	{ "use_rocm", 0, VALUE, SETS("gpu") },
	{ "use_cuda_dmabuf", 0, ALONE, SETS("gpu-dmabuf") },
	{ "use_rocm_dmabuf", 0, ALONE, SETS("gpu-dmabuf") },
	{ "disable_numa", 0, ALONE, SETS("no-pin") },
	{ "rate_limit", 0, VALUE, SETS("rate") },
	{ "rate_units", 0, VALUE, SETS(NULL) },
	{ "rate_limit_type", 0, VALUE, SETS(NULL) },
	{ "ipv6", 0, ALONE, SETS(NULL) },
	{ "bind_source_ip", 0, VALUE, SETS("bind") },
	/* Its name in older releases. Today's has it, as -j, for raw Ethernet only. */
	{ "source_ip", 0, VALUE, SETS("bind") },
	/* perftest takes any abbreviation, and this one is widely copied. */
	{ "report_gbit", 0, ALONE, SETS("report_gbits") },

	{ "CPU-freq", 'F', ALONE, ACCEPTED(NULL) },
	{ "noPeak", 'N', ALONE, ACCEPTED(NULL) },
	{ "ipv6-addr", 0, ALONE, ACCEPTED(NULL) },
	{ "dont_xchg_versions", 0, ALONE, ACCEPTED(NULL) },
	{ "use_old_post_send", 0, ALONE, ACCEPTED("the posting API is chosen for the device") },
	{ "comm_rdma_cm", 'z', ALONE, ACCEPTED("the settings travel over TCP") },
	/* As the --help of perftest 4.5 spells it. */
	{ "com_rdma_cm", 0, ALONE, ACCEPTED("the settings travel over TCP") },
	{ "events", 'e', ALONE, ACCEPTED("completions are polled, which keeps a core busy") },
	{ "vector", 'X', VALUE, ACCEPTED("completions are polled, and raise no interrupt") },
	{ "report-counters", 'W', VALUE, ACCEPTED("every counter is recorded, in readings.csv") },
	{ "perform_warm_up", 0, ALONE, ACCEPTED("the start is recorded, and -f leaves it out") },

	{ "op", 0, VALUE, OURS },
	{ "threads", 0, VALUE, OURS },
	{ "rate", 0, VALUE, OURS },
	{ "rdma-cm", 0, ALONE, OURS },
	{ "post-list", 0, VALUE, OURS },
	{ "inline-size", 0, VALUE, OURS },
	{ "flow-label", 0, VALUE, OURS },
	{ "hugepages", 0, ALONE, OURS },
	{ "no-pin", 0, ALONE, OURS },
	{ "no-ece", 0, ALONE, OURS },
	{ 0 },
};

_Static_assert(RS_COUNT_OF(rs_flags) <= RS_MAX_FLAGS, "raise RS_MAX_FLAGS");

#define KEEP_PERFTEST "leave it out, or run perftest with `rocescope watch` beside it"

const struct rs_refused_flag rs_refused_flags[] = {
	{ "--use_cuda_pcie_mapping --cuda_mem_type --use_data_direct --gpu_touch",
	  "rocescope uses a GPU's plain memory, and runs nothing on the GPU", KEEP_PERFTEST },
	{ "--use_musa --use_musa_bus_id --use_musa_dmabuf --use_musa_pcie_mapping --use_neuron "
	  "--use_neuron_dmabuf --use_hl --use_mlu --use_mlu_dmabuf --use_opencl "
	  "--opencl_platform_id",
	  "rocescope uses the memory of CUDA and ROCm GPUs only", KEEP_PERFTEST },
	{ "--mmap --mmap-offset --use_ib_dm_dmabuf --use-null-mr --mr_per_qp --odp",
	  "rocescope registers one buffer of pinned memory", KEEP_PERFTEST },
	{ "--payload_file_path --data_validation --data_validation_debug",
	  "rocescope neither sets nor checks the payload", KEEP_PERFTEST },
	{ "-g --mcg -M --MGID --connectionless", "rocescope sends no multicast", KEEP_PERFTEST },
	{ "-A --atomic_type", "rocescope has no atomic operations", KEEP_PERFTEST },
	{ "--write_with_imm --send_with_imm --unsolicited_write", "immediate data cannot be chosen",
	  KEEP_PERFTEST },
	{ "--use-srq --recv_post_list", "each QP has its own receive queue, refilled as it drains",
	  KEEP_PERFTEST },
	{ "--log_dci_streams --log_active_dci_streams", "rocescope has no DC transport",
	  KEEP_PERFTEST },
	{ "-B --source_mac -E --dest_mac -J --dest_ip -j -K --dest_port -k "
	  "--source_port -Y --ethertype -Z --server -P --client -v --mac_fwd -G --use_rss "
	  "--local_mac --remote_mac --local_ip --remote_ip --local_port --remote_port --tcp "
	  "--raw_ipv6 --raw_mcast --promiscuous --sniffer --flows --flows_burst --reply_every "
	  "--vlan_en --vlan_pcp",
	  "rocescope sends no raw Ethernet", KEEP_PERFTEST },
	{ "--aes_xts --encrypt_on_tx --sig_before --sig_offload --aes_block_size --kek_path "
	  "--credentials_path --data_enc_keys_number --data_enc_key_app_path",
	  "rocescope has no encryption or signature offload", KEEP_PERFTEST },
	{ "--use_ooo --no_enhanced_reorder --no_ddp --congest_type --disable_pcie_relaxed "
	  "--tph_mem --cpu_id --ph --no_lock",
	  "rocescope uses plain verbs, with no vendor's or PCIe tuning", KEEP_PERFTEST },
	{ "--pkey_index", "rocescope uses the port's first partition key", KEEP_PERFTEST },
	{ "--inline_recv -L --hop_limit --retry_count --cqe_poll --disable_dynamic_polling "
	  "--wait_destroy",
	  "rocescope makes this choice itself", KEEP_PERFTEST },
	{ "--burst_size --typical_pkt_size", "the pacer chooses its own bursts",
	  "leave it out; -l sets how many messages are posted as one" },
	{ "-O --dualport --report-per-port", "one run loads one port",
	  "-d all loads each rail alone, then all together" },
	{ "--reversed", "the client starts all traffic",
	  "swap the two hosts, or use -b, or --op read" },
	{ "--force-link", "the link layer is read from the port", "leave it out" },
	{ "--pin_cores --numa_node", "threads are kept on the NIC's NUMA node",
	  "start rocescope under taskset or numactl, with --no-pin" },
	{ "-y --limit_msgrate", "there is no threshold on the message rate",
	  "give --fail-below in Gb/s" },
	{ "-C --report-cycles -H --report-histogram --report-histogrm -U --report-unsorted "
	  "--latency_gap",
	  "latency is given in microseconds, as percentiles and a series",
	  "leave it out; see `rocescope latency --help`" },
	{ 0 },
};

const struct rs_program rs_programs[] = {
	{ "rocescope", "run", NULL },	      { "ib_write_bw", "run", "write" },
	{ "ib_read_bw", "run", "read" },      { "ib_send_bw", "run", "send" },
	{ "ib_send_lat", "latency", NULL },   { "ib_write_lat", "latency", "write" },
	{ "ib_read_lat", "latency", "read" }, { .name = "ib_atomic_bw" },
	{ .name = "ib_atomic_lat" },	      { .name = "raw_ethernet_bw" },
	{ .name = "raw_ethernet_lat" },	      { .name = "raw_ethernet_burst_lat" },
	{ .name = "raw_ethernet_fs_rate" },   { 0 },
};

const struct rs_flag *rs_flag_named(const char *name)
{
	for (const struct rs_flag *flag = rs_flags; flag->name; flag++)
		if (strcmp(flag->name, name) == 0)
			return flag;
	return NULL;
}

const struct rs_refused_flag *rs_refused_flag_of(const char *flag)
{
	for (const struct rs_refused_flag *refused = rs_refused_flags; refused->flags; refused++)
		if (rs_has_word(refused->flags, flag))
			return refused;
	return NULL;
}

const struct rs_program *rs_program_named(const char *name)
{
	for (const struct rs_program *program = rs_programs; program->name; program++)
		if (strcmp(program->name, name) == 0)
			return program;
	return NULL;
}

size_t rs_flag_row(const char *name)
{
	return (size_t)(rs_flag_named(name) - rs_flags);
}

const char *rs_translation_value(const struct rs_translation *translation, const char *name)
{
	return translation->values[rs_flag_row(name)];
}

void rs_translation_put(struct rs_translation *translation, const char *name, const char *value)
{
	translation->values[rs_flag_row(name)] = value;
}

const char *rs_translation_take(struct rs_translation *translation, const char *name)
{
	const char *value = rs_translation_value(translation, name);

	rs_translation_put(translation, name, NULL);
	return value;
}

void rs_translation_put_number(struct rs_translation *translation, const char *name, double value)
{
	char *text = translation->numbers[rs_flag_row(name)];

	snprintf(text, sizeof(translation->numbers[0]), "%.15g", value);
	rs_translation_put(translation, name, text);
}
