#include <glob.h>
#include <unistd.h>

#include "analysis/rows.h"
#include "base/clock.h"
#include "base/json.h"
#include "check.h"
#include "sources/counter_names.h"
#include "sources/host_info.h"
#include "sources/netdev.h"
#include "sources/samplers.h"
#include "src/sources/name_tables.h"
#include "src/sources/schedule.h"

extern const struct rs_source_ops rs_sysfs_driver_source, rs_sysfs_port_source, rs_netdev_source,
	rs_ethtool_source;

#define TREES "../shared/data/sysfs"

/* NULL if the port has no such source. */
static struct rs_sample *read_once(const struct rs_source_ops *ops,
				   const struct rs_source_port *port)
{
	struct rs_sample *sample;
	struct rs_error err;
	int64_t pace_ns;
	void *state;

	if (ops->open(port, &state, &pace_ns, &err))
		return NULL;
	sample = rs_sample_create(ops->source);
	assert_int_equal(ops->read(state, sample, &err), 0);
	ops->close(state);
	return sample;
}

static const struct rs_reading *find(const struct rs_sample *sample, const char *name)
{
	static const struct rs_reading none;

	for (size_t i = 0; i < sample->count; i++)
		if (strcmp(sample->readings[i].name, name) == 0)
			return &sample->readings[i];
	fail_msg("no reading of %s", name);
	return &none;
}

static void every_vendor_has_its_congestion_and_loss_names(void **state)
{
	static const char *const ours[] = { "cnp_sent", "cnp_handled", "ecn_marked", "out_of_seq",
					    "seq_nak" };
	static const char *const vendors[][RS_COUNT_OF(ours)] = {
		{ "np_cnp_sent", "rp_cnp_handled", "np_ecn_marked_roce_packets", "out_of_sequence",
		  "packet_seq_err" },
		{ "tx_cnp_pkts", "rx_cnp_pkts", "rx_ecn_marked_pkts", "oos_drop_count",
		  "seq_err_naks_rcvd" },
		{ "np_cnp_pkts" },
		{ "cnpSent", "cnpHandled", "RxECNMrkd", "Rcvd Out of order packets",
		  "Nak Sequence Error" },
		{ "tx_rdma_cnp_pkts", "rx_rdma_cnp_pkts", "rx_rdma_ecn_pkts", "resp_rx_outouf_seq",
		  "req_rx_pkt_seq_err" },
		{ "tx_cnp_pkt", "rx_cnp_pkt" },
		{ NULL, NULL, NULL, "out_of_seq_request", "rcvd_seq_err" },
	};

	for (size_t v = 0; v < RS_COUNT_OF(vendors); v++)
		for (size_t i = 0; i < RS_COUNT_OF(ours); i++)
			if (vendors[v][i])
				assert_string_equal(
					rs_counter_lookup(RS_SOURCE_DRIVER, vendors[v][i])->ours,
					ours[i]);
	assert_null(rs_counter_lookup(RS_SOURCE_DRIVER, "rx_write_requests")->ours);
}

static void the_same_name_has_each_sources_own_width(void **state)
{
	uint64_t rise = 0;

	assert_int_equal(rs_counter_step(rs_counter_lookup(RS_SOURCE_PORT, "link_downed"), 254, 255,
					 RS_MS, &rise),
			 RS_STEP_SATURATED);
	assert_int_equal(rs_counter_step(rs_counter_lookup(RS_SOURCE_DRIVER, "link_downed"), 254,
					 255, RS_MS, &rise),
			 RS_STEP_RISE);
}

static void a_fall_is_a_wrap_only_if_the_counter_could_have_got_there(void **state)
{
	const struct rs_counter_name *name = rs_counter_lookup(RS_SOURCE_DRIVER, "packet_seq_err");
	uint64_t rise = 0;

	assert_int_equal(rs_counter_step(name, 4294967000, 4, 10 * RS_MS, &rise), RS_STEP_RISE);
	assert_int_equal(rise, 300);
	assert_int_equal(rs_counter_step(name, 4000000000, 0, 10 * RS_MS, &rise), RS_STEP_RESET);
	assert_int_equal(rs_counter_step(name, 5000000000, 4, RS_SECOND, &rise), RS_STEP_RESET);
}

#define PORT_FOLDER "tree/class/infiniband/mlx5_0/ports/1/hw_counters/"

static void unreadable_files_are_missing_not_zero(void **state)
{
	static const char *const unreadable[] = {
		"",	 "N/A (no PMA)\n",	   "-1\n",
		"12x\n", "18446744073709551615\n", "99999999999999999999\n"
	};
	struct rs_path root = rs_path("%s/tree", scratch_folder());
	struct rs_sample *sample;

	for (size_t i = 0; i < RS_COUNT_OF(unreadable); i++)
		scratch_file(rs_path(PORT_FOLDER "bad%zu", i).text, unreadable[i]);
	scratch_file(PORT_FOLDER "lifespan", "10\n");
	scratch_file(PORT_FOLDER "rx_write_requests", "18446744073709551614");
	assert_int_equal(
		symlink("nowhere", rs_path("%s/" PORT_FOLDER "gone", scratch_folder()).text), 0);
	sample = read_once(&rs_sysfs_driver_source,
			   &(struct rs_source_port){ root.text, "mlx5_0", 1, NULL });
	assert_int_equal(sample->count, RS_COUNT_OF(unreadable) + 2);
	/* First, because only it refreshes mlx5's cache. */
	assert_string_equal(sample->readings[0].name, "rx_write_requests");
	assert_true(sample->readings[0].valid && sample->readings[0].raw == UINT64_MAX - 1);
	for (size_t i = 1; i < sample->count; i++)
		assert_false(sample->readings[i].valid);
	rs_sample_destroy(sample);
}

/* As SOURCES.md gives them. Counts leave out `lifespan`, and take in counters_ext/. */
static const struct tree_port {
	const char *tree, *device;
	unsigned port;
	double link_gbps;
	size_t counters, hw_counters;
	int64_t port_xmit_data; /* -1: "N/A (no PMA)" */
} tree_ports[] = {
	{ "gpud_h100", "mlx5_0", 1, 400, 21, 25, 230442669431839 },
	{ "gpud_h100", "mlx5_1", 1, 400, 21, 25, 230442669431839 },
	{ "gpud_h100", "mlx5_bond_0", 1, 200, 21, 25, 230442669431839 },
	{ "lshca_mixed_ib_roce", "mlx5_0", 1, 200, 0, 0, 0 },
	{ "lshca_mixed_ib_roce", "mlx5_1", 1, 10, 0, 0, 0 },
	{ "lshca_mixed_ib_roce", "mlx5_2", 1, 100, 0, 0, 0 },
	{ "lshca_mixed_ib_roce", "mlx5_3", 1, 100, 0, 0, 0 },
	{ "lshca_mixed_ib_roce", "mlx5_4", 1, 200, 0, 0, 0 },
	{ "lshca_mixed_ib_roce", "mlx5_5", 1, 10, 0, 0, 0 },
	{ "node_exporter", "i40iw0", 1, 10, 17, 0, -1 },
	{ "node_exporter", "mlx4_0", 1, 40, 16 + 8, 0, 3733440 },
	{ "node_exporter", "mlx4_0", 2, 40, 8 + 8, 0, 0 },
	{ "procfs", "hfi1_0", 1, 100, 17, 0, 273558326543 },
	{ "procfs", "mlx4_0", 1, 40, 17, 0, 26509113295 },
	{ "procfs", "mlx4_0", 2, 40, 17, 0, 26540356890 },
	{ "procfs", "mlx5_0", 1, 25, 21, 24, 2880761508848 },
};

static void check_tree_port(const struct tree_port *expected)
{
	struct rs_path root = rs_path(TREES "/%s", expected->tree);
	const struct rs_source_port port = { root.text, expected->device, expected->port, NULL };
	struct rs_sample *counters = read_once(&rs_sysfs_port_source, &port);
	struct rs_sample *hw_counters = read_once(&rs_sysfs_driver_source, &port);
	json_t *facts = rs_host_facts(&port);

	assert_near(json_number_value(json_object_get(facts, "link_gbps")), expected->link_gbps, 0);
	assert_true(rs_json_get_text(facts, "firmware")[0]);
	assert_int_equal(counters ? counters->count : 0, expected->counters);
	assert_int_equal(hw_counters ? hw_counters->count : 0, expected->hw_counters);
	for (size_t i = 0; counters && i < counters->count; i++)
		assert_int_equal(counters->readings[i].valid, expected->port_xmit_data >= 0);
	for (size_t i = 0; hw_counters && i < hw_counters->count; i++)
		assert_true(hw_counters->readings[i].valid);
	if (counters && expected->port_xmit_data >= 0)
		assert_int_equal(find(counters, "port_xmit_data")->raw, expected->port_xmit_data);
	json_decref(facts);
	rs_sample_destroy(counters);
	rs_sample_destroy(hw_counters);
}

static void the_sysfs_trees_of_real_hosts_read_correctly(void **state)
{
	glob_t all;

	if (glob(TREES "/*/class/infiniband/*/ports/*", 0, NULL, &all) != 0) {
		print_message("skipped: " TREES " is not here\n");
		skip();
	}
	assert_true(all.gl_pathc >= RS_COUNT_OF(tree_ports));
	globfree(&all);
	for (size_t i = 0; i < RS_COUNT_OF(tree_ports); i++)
		check_tree_port(&tree_ports[i]);
}

static size_t count_columns(const struct rs_name_table *table, size_t first)
{
	size_t columns = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct rs_name_row *row = &table->rows[i];

		/* No row hides behind an earlier one. */
		assert_ptr_equal(rs_counter_lookup(row->source, row->name.vendor), &row->name);
		columns += rs_counter_order(&row->name) == first + i;
	}
	return columns;
}

static void every_column_of_two_hosts_fits_the_analysis(void **state)
{
	size_t columns = count_columns(&rs_rdma_names, 0) +
			 count_columns(&rs_ethernet_names, rs_rdma_names.count);

	assert_in_range(2 * columns, 1, RS_MAX_COUNTERS - 16);
	assert_string_equal(rs_counter_lookup(RS_SOURCE_CAPTURE, "pause")->ours, "capture_pause");
}

static struct rs_source_port port_in(struct rs_path *root, const char *tree, const char *netdev)
{
	*root = rs_path("%s/%s", scratch_folder(), tree);
	return (struct rs_source_port){ root->text, "dev0", 1, netdev };
}

static void put(const struct rs_source_port *port, const char *file, const char *text)
{
	scratch_file(rs_path("%s/%s", strrchr(port->sysfs, '/') + 1, file).text, text);
}

#define DEVICE "class/infiniband/dev0/"

static void check_netdevs(struct rs_source_port port, const char *netdev, const char *expected)
{
	struct rs_netdevs found;
	char names[256] = "";

	port.netdev = netdev;
	found = rs_physical_netdevs(&port);
	for (size_t i = 0; i < found.count; i++)
		rs_append(names, sizeof(names), "%s%s", i ? " " : "", found.names[i]);
	assert_string_equal(names, expected);
}

static void the_netdevs_under_any_stack_are_found_and_summed(void **state)
{
	static const char *const links[] = {
		"mv0/lower_bond0.7", "bond0.7/lower_bond0", "bond0/lower_ens2", "bond0/lower_ens1",
		"both/lower_ens2",   "both/lower_bond0",    "loop/lower_pool",	"pool/lower_loop",
	};
	struct rs_path root;
	const struct rs_source_port port = port_in(&root, "stack", "mv0");
	struct rs_sample *sample;

	for (size_t i = 0; i < RS_COUNT_OF(links); i++)
		put(&port, rs_path("class/net/%s", links[i]).text, "");
	check_netdevs(port, NULL, "");
	put(&port, DEVICE "ports/1/gid_attrs/ndevs/0", "bond0\n");
	check_netdevs(port, NULL, "ens1 ens2");
	check_netdevs(port, "", "ens1 ens2");
	check_netdevs(port, "mv0", "ens1 ens2");
	check_netdevs(port, "both", "ens1 ens2");
	check_netdevs(port, "ens2", "ens2");
	check_netdevs(port, "loop", "");
	/* The stand-in NIC. */
	check_netdevs((struct rs_source_port){ .device = "null0", .port = 1 }, "lo", "");

	put(&port, "class/net/ens1/statistics/tx_bytes", "100\n");
	put(&port, "class/net/ens1/statistics/rx_bytes", "1\n");
	put(&port, "class/net/ens2/statistics/tx_bytes", "20\n");
	put(&port, "class/net/ens2/statistics/rx_bytes", "2\n");
	sample = read_once(&rs_netdev_source, &port);
	assert_int_equal(find(sample, "tx_bytes")->raw, 120);
	assert_int_equal(find(sample, "rx_bytes")->raw, 3);
	assert_string_equal(rs_counter_lookup(sample->source, "tx_bytes")->ours, "port_tx_bytes");
	rs_sample_destroy(sample);
}

static void keep_line(void *lines, const char *text)
{
	rs_append(lines, 1024, "%s\n", text);
}

static void check_one_notice(const struct rs_source_port *port, const char *sources,
			     const char *part)
{
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	char lines[1024] = "";
	struct rs_error err;
	struct rs_samplers *samplers = rs_samplers_start(
		port, RS_SECOND, &sample_queue, &(struct rs_notifier){ keep_line, lines }, &err);

	assert_string_equal(rs_samplers_describe(samplers), sources);
	rs_samplers_stop(samplers);
	rs_sample_destroy(rs_sample_queue_take(&sample_queue));
	assert_contains(lines, part);
	assert_string_equal(strchr(lines, '\n'), "\n");
}

static void a_containers_own_netdev_is_not_taken_for_the_nics(void **state)
{
	struct rs_path root;
	const struct rs_source_port port = port_in(&root, "container", "eth0");

	put(&port, DEVICE "ports/1/link_layer", "Ethernet\n");
	put(&port, "devices/virtual/net/eth0/statistics/tx_bytes", "1\n");
	put(&port, "devices/virtual/net/eth0/statistics/rx_bytes", "1\n");
	put(&port, "class/net/other", "");
	assert_int_equal(symlink("../../devices/virtual/net/eth0",
				 rs_path("%s/class/net/eth0", root.text).text),
			 0);
	/* Soft-RoCE does send through it. */
	check_netdevs(port, "eth0", "eth0");
	put(&port, DEVICE "device/vendor", "0x15b3\n");
	check_netdevs(port, "eth0", "");
	check_one_notice(&port, "none", "CNPs, ECN marks and loss, and pauses");
	check_one_notice(&port, "none", "--network host");
}

static double fact(const struct rs_source_port *port, const char *key)
{
	json_t *facts = rs_host_facts(port);
	double value =
		json_object_get(facts, key) ? json_number_value(json_object_get(facts, key)) : -1;

	json_decref(facts);
	return value;
}

static void a_virtual_function_is_known_on_its_host_and_in_a_guest(void **state)
{
	struct rs_path root;
	const struct rs_source_port port = port_in(&root, "vf", NULL);

	put(&port, DEVICE "ports/1/hw_counters/out_of_sequence", "0\n");
	put(&port, DEVICE "device/vendor", "0x15b3\n");
	put(&port, DEVICE "device/device", "0x101e\n");
	assert_near(fact(&port, "virtual_function"), 1, 0);
	check_one_notice(&port, "hw_counters by sysfs", "virtual function");
	put(&port, DEVICE "device/device", "0x1021\n");
	assert_near(fact(&port, "virtual_function"), -1, 0);
	put(&port, DEVICE "device/physfn", "");
	assert_near(fact(&port, "virtual_function"), 1, 0);
}

static void pcie_facts_are_given_only_where_known(void **state)
{
	struct rs_path root;
	const struct rs_source_port port = port_in(&root, "pcie", NULL);

	put(&port, DEVICE "device/current_link_speed", "2.5 GT/s PCIe\n");
	put(&port, DEVICE "device/current_link_width", "8\n");
	put(&port, DEVICE "device/max_link_speed", "32.0 GT/s PCIe\n");
	put(&port, DEVICE "device/max_link_width", "16\n");
	assert_near(fact(&port, "pcie_gts"), 2.5, 0);
	assert_near(fact(&port, "pcie_lanes"), 8, 0);
	assert_near(fact(&port, "pcie_max_gts"), 32, 0);
	assert_near(fact(&port, "pcie_max_lanes"), 16, 0);
	put(&port, DEVICE "device/current_link_speed", "Unknown\n");
	put(&port, DEVICE "device/current_link_width", "0\n");
	put(&port, DEVICE "device/max_link_width", "255\n");
	assert_near(fact(&port, "pcie_gts") + fact(&port, "pcie_lanes") +
			    fact(&port, "pcie_max_lanes"),
		    -3, 0);
}

static void uneven_reads_under_rtnl_take_a_fiftieth_of_the_time(void **state)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		struct rs_random random = { seed };
		struct rs_pace pace = { .holds_rtnl = rs_ethtool_source.holds_rtnl };
		double max_ns = uniform(&random, 1, 20) * RS_MS;
		int64_t due_ns = 0;

		while (due_ns < 60 * RS_SECOND) {
			int64_t cost_ns = (int64_t)uniform(&random, max_ns / 10, max_ns);

			rs_pace_count(&pace, due_ns, cost_ns, false);
			due_ns = rs_pace_next_ns(&pace, 10 * RS_MS, due_ns, due_ns + cost_ns);
			assert_int_equal(due_ns % (10 * RS_MS), 0);
		}
		assert_near((double)pace.total_cost_ns / (double)due_ns, 0.019, 0.004);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_vendor_has_its_congestion_and_loss_names),
		cmocka_unit_test(the_same_name_has_each_sources_own_width),
		cmocka_unit_test(a_fall_is_a_wrap_only_if_the_counter_could_have_got_there),
		cmocka_unit_test(unreadable_files_are_missing_not_zero),
		cmocka_unit_test(the_sysfs_trees_of_real_hosts_read_correctly),
		cmocka_unit_test(every_column_of_two_hosts_fits_the_analysis),
		cmocka_unit_test(the_netdevs_under_any_stack_are_found_and_summed),
		cmocka_unit_test(a_containers_own_netdev_is_not_taken_for_the_nics),
		cmocka_unit_test(a_virtual_function_is_known_on_its_host_and_in_a_guest),
		cmocka_unit_test(pcie_facts_are_given_only_where_known),
		cmocka_unit_test(uneven_reads_under_rtnl_take_a_fiftieth_of_the_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
