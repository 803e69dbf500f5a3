/* QoS from sysfs trees, paths, JSON and the monitor. The testbed covers dcbnl. */
#include <unistd.h>

#include "base/clock.h"
#include "check.h"
#include "qos/settings.h"

struct said {
	char text[4096];
	struct rs_notifier notifier;
};

static void collect(void *context, const char *text)
{
	struct said *said = context;

	rs_append(said->text, sizeof(said->text), "%s\n", text);
}

static const struct rs_notifier *listen_with(struct said *said)
{
	*said = (struct said){ "", { collect, said } };
	return &said->notifier;
}

static struct rs_qos from_text(const char *text)
{
	json_t *json = json_loads(text, 0, NULL);
	struct rs_qos qos = rs_qos_from_json(json);

	assert_non_null(json);
	json_decref(json);
	return qos;
}

static struct rs_source_port port_of(const char *device, const char *netdev)
{
	scratch_file(rs_path("class/infiniband/%s/ports/1/gid_attrs/ndevs/0", device).text, netdev);
	return (struct rs_source_port){ scratch_folder(), device, 1, NULL };
}

static struct rs_qos read_port(const char *device, const char *netdev)
{
	struct rs_source_port port = port_of(device, netdev);

	return rs_qos_read(&port);
}

static void ofed_files_are_read(void **state)
{
	struct rs_qos qos;

	scratch_file("class/net/qt0/qos/maxrate", "0 0 0 100000 0 143000000 0 0 \n");
	scratch_file("class/net/qt0/qos/trust", "dscp\n");
	scratch_file("class/net/qt0/qos/dscp2prio", "DSCP\tPriority\n0\t0\n26\t5\n64\t1\n63\t7\n");
	scratch_file("class/net/qt0/qos/prio2buffer", "Priority\tBuffer\n0\t0\n5\t1\n");
	scratch_file("class/net/qt0/qos/buffer_size",
		     "Port buffer size = 262016\nSpare buffer size = 128\n"
		     "Buffer\tSize\txoff\txon\n0\t130944\t0\t0\n1\t896\t512\t256\n");
	scratch_file("class/infiniband/mlx5_0/tc/1/traffic_class",
		     "Global tclass=106\ndst_ip=192.0.2.1,tclass=8\n");
	qos = read_port("mlx5_0", "qt0");
	assert_int_equal(qos.maxrate_kbps[3], 100000);
	assert_int_equal(qos.maxrate_kbps[5], 143000000);
	assert_int_equal(qos.maxrate_kbps[7], 0);
	assert_int_equal(qos.dscp_priority[63], 7);
	assert_int_equal(qos.dscp_priority[1], RS_UNKNOWN);
	assert_int_equal(qos.priority_buffer[5], 1);
	assert_int_equal(qos.buffer_bytes[1], 896);
	assert_int_equal(qos.total_buffer_bytes, 262016);
	assert_int_equal(qos.tos_rules, 1);
	assert_int_equal(rs_qos_path(&qos, 0).priority, 5);

	scratch_file("class/infiniband/mlx5_0/tc/1/traffic_class", "dst_ip=192.0.2.1,tclass=8\n");
	qos = read_port("mlx5_0", "qt0");
	assert_int_equal(qos.tos_override, RS_UNKNOWN);
	assert_true(rs_qos_path(&qos, 0).has_rules);
}

static void members_of_a_bond_are_compared(void **state)
{
	struct said said;
	struct rs_qos qos;

	scratch_file("class/net/qtb/lower_qtb0/x", "");
	scratch_file("class/net/qtb/lower_qtb1/x", "");
	scratch_file("class/infiniband/mlx5_bond_0/tc/1/traffic_class", "Global tclass=106\n");
	scratch_file("class/net/qtb0/qos/trust", "dscp\n");
	scratch_file("class/net/qtb1/qos/trust", "dscp\n");
	assert_string_equal(read_port("mlx5_bond_0", "qtb").bond_mismatch, "");
	scratch_file("class/net/qtb1/qos/trust", "pcp\n");
	qos = read_port("mlx5_bond_0", "qtb");
	qos.unseen[RS_QOS_DCB].why[0] = '\0';
	rs_qos_warn(&qos, "this host", listen_with(&said));
	assert_contains(said.text, "differ: from qtb0 to qtb1, trust: dscp to pcp\n");
}

static void nvidias_parameters_come_from_debugfs_too(void **state)
{
	struct rs_qos qos = read_port("mlx5_1", "qt1");
	struct rs_path link = rs_path("%s/class/infiniband/mlx5_1/device", scratch_folder());

	assert_string_equal(qos.algorithm, "unknown");
	assert_contains(qos.unseen[RS_QOS_CONGESTION].remedy, "as root");
	scratch_file("devices/0000:15:00.1/vendor", "0x15b3\n");
	assert_int_equal(symlink("../../../devices/0000:15:00.1", link.text), 0);
	scratch_file("kernel/debug/mlx5/0000:15:00.1/cc_params/rp_ai_rate", "5\n");
	qos = read_port("mlx5_1", "qt1");
	assert_string_equal(qos.algorithm, "DCQCN");
	assert_string_equal(qos.parameters[0].name, "rp_ai_rate");
	assert_int_equal(qos.parameters[0].value, 5);
	assert_int_equal(rs_qos_path(&qos, 106).ecn, RS_UNKNOWN);
}

static void broadcoms_parameters_come_from_configfs(void **state)
{
	struct rs_qos qos = read_port("bnxt_re0", "qt2");

	assert_contains(qos.unseen[RS_QOS_CONGESTION].remedy,
			"mkdir /sys/kernel/config/bnxt_re/bnxt_re0");
	scratch_file("kernel/config/bnxt_re/bnxt_re0/ports/1/cc/cc_mode", "0x1\n");
	scratch_file("kernel/config/bnxt_re/bnxt_re0/ports/1/cc/ecn_enable", "0x1\n");
	scratch_file("kernel/config/bnxt_re/bnxt_re0/ports/1/cc/roce_dscp", "0x1a\n");
	scratch_file("kernel/config/bnxt_re/bnxt_re0/ports/1/cc/advanced", "0\n");
	qos = read_port("bnxt_re0", "qt2");
	assert_string_equal(qos.algorithm, "DCQCN-P");
	assert_int_equal(qos.parameter_count, 3);
	assert_int_equal(qos.parameters[2].value, 26);
	assert_int_equal(rs_qos_path(&qos, 0).ecn, 1);
	scratch_file("kernel/config/bnxt_re/bnxt_re0/ports/1/cc/cc_mode", "0\n");
	scratch_file("kernel/config/bnxt_re/bnxt_re0/ports/1/cc/ecn_enable", "0\n");
	qos = read_port("bnxt_re0", "qt2");
	assert_string_equal(qos.algorithm, "DCQCN-D");
	assert_int_equal(rs_qos_path(&qos, 0).ecn, 0);
}

static void irdma_takes_its_priority_from_the_tos_bits(void **state)
{
	static const int expected[][2] = { { 0, 0 }, { 106, 2 }, { 16, 6 }, { 24, 4 }, { 162, 0 } };
	struct rs_qos qos;

	scratch_file("class/net/qti/device/vendor", "0x8086\n");
	/* In place of dcbnl, which says this of an E810 without DSCP entries. */
	scratch_file("class/net/qti/qos/trust", "pcp\n");
	qos = read_port("irdma0", "qti");
	qos.pfc = 1 << 4;
	for (size_t i = 0; i < RS_COUNT_OF(expected); i++)
		assert_int_equal(rs_qos_path_at_level(&qos, expected[i][0], 5).priority,
				 expected[i][1]);
	assert_int_equal(rs_qos_default_tos(&qos, NULL, NULL).tos, 26);

	qos = from_text("{\"trust\": \"pcp\", \"priority_from\": \"vlan-map\"}");
	assert_int_equal(rs_qos_path(&qos, 106).priority, RS_UNKNOWN);
}

static void a_virtual_function_is_sent_to_its_host(void **state)
{
	struct rs_qos qos;

	/* The kernel's loopback has no DCB, as a VF has none. */
	scratch_file("class/net/lo/device/physfn", "");
	scratch_file("class/infiniband/mlx5_3/device/physfn", "");
	qos = read_port("mlx5_3", "lo");
	assert_contains(qos.unseen[RS_QOS_DCB].why, "virtual function");
	assert_contains(qos.unseen[RS_QOS_CONGESTION].remedy, "physical function");
	assert_int_equal(qos.pfc, RS_UNKNOWN);
	assert_true(isnan(rs_qos_path(&qos, 0).limit_gbps));
}

static void assert_default(const struct rs_qos *qos, const char *nccl, int tos, const char *reason,
			   const char *warning)
{
	struct said said;
	struct rs_default_tos choice = rs_qos_default_tos(qos, nccl, listen_with(&said));

	assert_int_equal(choice.tos, tos);
	assert_contains(choice.reason, reason);
	if (warning)
		assert_contains(said.text, warning);
	else
		assert_string_equal(said.text, "");
}

static void the_default_tos_takes_the_first_that_applies(void **state)
{
	struct rs_qos qos = from_text("{\"trust\": \"dscp\", \"pfc\": [3], \"tos_override\": 0}");

	assert_default(&qos, "160", 0, "override", NULL);
	qos.tos_override = RS_UNKNOWN;
	assert_default(&qos, "160", 160, "NCCL_IB_TC", NULL);
	assert_default(&qos, "0", 0, "NCCL_IB_TC", NULL);
	assert_default(&qos, "-1", 106, "priority 3 alone", NULL);
	assert_default(&qos, "", 106, "priority 3 alone", NULL);
	assert_default(&qos, "256", 106, "priority 3 alone", "\"256\" is ignored");
	assert_default(&qos, "1\033[m", 106, "priority 3 alone", "\"1?[m\" is ignored");
	qos.dscp_priority[10] = 3;
	assert_default(&qos, NULL, 42, "priority 3 alone", NULL);
	qos.trust = RS_TRUST_PCP;
	assert_default(&qos, NULL, 0, "no ToS leads to it", NULL);
	qos.pfc = 0x18;
	assert_default(&qos, NULL, 0, "several", NULL);
	qos.pfc = 0;
	assert_default(&qos, NULL, 0, "no priority", NULL);
}

static void a_path_goes_by_priority_and_its_limit_by_class(void **state)
{
	struct rs_qos qos = from_text(
		"{\"trust\": \"pcp\", \"pfc\": [1], \"ecn_sender\": [0, 1], \"ecn_receiver\": [1],"
		"\"priority_class\": [1, 0, 2, 3, 4, 5, 6, 7],"
		"\"maxrate_gbps\": [0, 25.5, 0, 0, 0, 0, 0, 0]}");
	struct rs_qos_path path = rs_qos_path(&qos, 34);

	assert_string_equal(rs_qos_describe_path(&path).text,
			    "ToS 34, DSCP 8, priority 0 (the NIC trusts PCP, not DSCP), class 1, "
			    "PFC off, ECN off, limited to 25.5 Gb/s");
	qos.trust = RS_TRUST_DSCP;
	qos.dscp_priority[8] = 1;
	path = rs_qos_path(&qos, 34);
	assert_string_equal(rs_qos_describe_path(&path).text,
			    "ToS 34, DSCP 8, priority 1, class 0, PFC on, ECN on, no rate limit");
}

static void json_out_of_range_is_unknown_and_its_text_inert(void **state)
{
	struct rs_qos qos = from_text(
		"{\"trust\": \"both\", \"pfc\": [3, 64], \"tos_override\": 256, \"dcbx\": 1,"
		"\"priority_class\": [8, -2, 1.5, \"1\", null, 7, 0, 0], \"tsa\": [\"ets\"],"
		"\"maxrate_gbps\": [1e300, -1, 399, 0, 0, 0, 0, 0], \"netdev\": \"a\\u001b[2J\","
		"\"parameters\": {\"g\\n\": 8, \"h\": []}, \"unseen\": {\"dcb\": {\"why\": "
		"\"%n\\r\"}}}");

	assert_int_equal(qos.trust & qos.pfc & qos.tos_override & qos.dcbx & qos.tsa[0],
			 RS_UNKNOWN);
	for (int i = 0; i < 6; i++)
		assert_int_equal(qos.priority_class[i], i < 5 ? RS_UNKNOWN : 7);
	assert_int_equal(qos.maxrate_kbps[0] & qos.maxrate_kbps[1], RS_UNKNOWN);
	assert_int_equal(qos.maxrate_kbps[2], 399000000);
	assert_string_equal(qos.netdev, "a?[2J");
	assert_int_equal(qos.parameter_count, 1);
	assert_string_equal(qos.parameters[0].name, "g?");
	assert_string_equal(qos.unseen[RS_QOS_DCB].why, "%n?");
	assert_int_equal(rs_qos_from_json(NULL).trust, RS_UNKNOWN);
}

static struct rs_qos random_qos(struct rs_random *random)
{
	struct rs_qos qos = rs_qos_unknown();

	for (const struct rs_setting *setting = rs_settings; setting->key; setting++)
		for (size_t i = 0; i < setting->count; i++)
			rs_setting_place(setting, &qos)[i] =
				(int64_t)(rs_random_bits(random) % (setting->max + 2)) - 1;
	return qos;
}

static void any_settings_survive_json_as_text(void **state)
{
	struct rs_random random = { 1 };

	for (int trial = 0; trial < 200; trial++) {
		struct rs_qos qos = random_qos(&random), copy;
		json_t *json = rs_qos_to_json(&qos);
		char *text = json_dumps(json, JSON_REAL_PRECISION(12));

		copy = from_text(text);
		for (const struct rs_setting *setting = rs_settings; setting->key; setting++)
			assert_memory_equal(rs_setting_values(setting, &qos),
					    rs_setting_values(setting, &copy),
					    setting->count * sizeof(int64_t));
		free(text);
		json_decref(json);
	}
}

static void the_default_tos_reaches_the_lossless_priority_if_any_does(void **state)
{
	struct rs_random random = { 2 };

	for (int trial = 0; trial < 500; trial++) {
		struct rs_qos qos = random_qos(&random);
		bool reachable = false;

		qos.tos_override = RS_UNKNOWN;
		qos.pfc = 1 << trial % RS_PRIORITIES;
		for (int tos = 0; tos <= UINT8_MAX; tos++)
			reachable |= rs_qos_path(&qos, tos).pfc == 1;
		assert_int_equal(rs_qos_path(&qos, rs_qos_default_tos(&qos, NULL, NULL).tos).pfc ==
					 1,
				 reachable);
	}
}

static void changes_are_told_in_a_line_for_each_setting(void **state)
{
	struct rs_qos before = from_text("{\"pfc\": [], \"parameters\": {\"g\": 8, \"rtt\": 40}}");
	struct rs_qos after = from_text("{\"pfc\": [3, 4], \"parameters\": {\"g\": 8, \"rtt\": 45},"
					"\"tos_override\": 106, \"dcbx\": \"host\"}");
	struct said said;

	before.maxrate_kbps[3] = 0;
	after.maxrate_kbps[3] = 50000000;
	rs_qos_compare(&before, &after, listen_with(&said));
	assert_string_equal(said.text, "ToS override: none to 106\n"
				       "priorities with PFC: none to 3,4\n"
				       "rate limit of class 3: none to 50 Gb/s\n"
				       "congestion parameter rtt: 40 to 45\n");
	after = before;
	for (int dscp = 0; dscp < RS_DSCPS; dscp++)
		after.dscp_priority[dscp] = dscp / 8;
	rs_qos_compare(&before, &after, listen_with(&said));
	assert_contains(said.text, "priority of DSCP 0: none to 0; DSCP 1: none to 0;");
	assert_contains(said.text, "DSCP 7: none to 0; and 56 more\n");
	/* Entries that can no longer be seen have not been deleted. */
	rs_qos_miss(&before, RS_QOS_DCB, "", "gone");
	rs_qos_compare(&after, &before, listen_with(&said));
	assert_string_equal(said.text, "");
}

static void a_monitor_notices_a_write_to_sysfs(void **state)
{
	struct rs_source_port port = port_of("mlx5_4", "qt4");
	struct rs_path file = scratch_file("class/net/qt4/qos/maxrate", "0 0 0 0 0 0 0 0\n");
	struct rs_path draft = scratch_file("draft", "0 0 0 50000000 0 0 0 0\n");
	struct rs_host_event change;
	struct rs_qos first;
	struct rs_qos_monitor *monitor = rs_qos_monitor_start(&port, &first);
	int64_t written_ns = rs_now_ns();

	assert_int_equal(first.maxrate_kbps[3], 0);
	assert_false(rs_qos_monitor_next(monitor, &change));
	assert_int_equal(rename(draft.text, file.text), 0);
	for (int tries = 0; !rs_qos_monitor_next(monitor, &change); tries++) {
		assert_in_range(tries, 0, 6000);
		rs_sleep_ns(10 * RS_MS);
	}
	assert_contains(change.text, "rate limit of class 3: none to 50 Gb/s (within the last ");
	assert_in_range(change.time_ns, written_ns, rs_now_ns());
	assert_false(rs_qos_monitor_next(monitor, &change));
	rs_qos_monitor_stop(monitor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ofed_files_are_read),
		cmocka_unit_test(members_of_a_bond_are_compared),
		cmocka_unit_test(nvidias_parameters_come_from_debugfs_too),
		cmocka_unit_test(broadcoms_parameters_come_from_configfs),
		cmocka_unit_test(irdma_takes_its_priority_from_the_tos_bits),
		cmocka_unit_test(a_virtual_function_is_sent_to_its_host),
		cmocka_unit_test(the_default_tos_takes_the_first_that_applies),
		cmocka_unit_test(a_path_goes_by_priority_and_its_limit_by_class),
		cmocka_unit_test(json_out_of_range_is_unknown_and_its_text_inert),
		cmocka_unit_test(any_settings_survive_json_as_text),
		cmocka_unit_test(the_default_tos_reaches_the_lossless_priority_if_any_does),
		cmocka_unit_test(changes_are_told_in_a_line_for_each_setting),
		cmocka_unit_test(a_monitor_notices_a_write_to_sysfs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
