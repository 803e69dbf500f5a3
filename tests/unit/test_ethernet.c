/* From a netdev's statistics to columns: the sums, the table of names, and the recorder's cells. */
#include <ctype.h>

#include "base/json.h"
#include "check.h"
#include "sources/counter_names.h"
#include "src/record/row_counters.h"
#include "src/sources/bond_sum.h"

#define SAMPLES "../shared/data/ethtool/"
#define EMPTY (-1)

struct rig {
	struct rs_recorder_sink sink;
	struct rs_counters counters;
	struct rs_bond_sum sums;
	struct rs_recorded_row row;
	size_t events;
};

static void on_reading(void *context, enum rs_host host, const struct rs_sample *sample,
		       const struct rs_reading *reading)
{
}

static void on_event(void *rig, const struct rs_event *event)
{
	((struct rig *)rig)->events++;
}

static int make_rig(void **state)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	rig->sink = (struct rs_recorder_sink){ .context = rig,
					       .reading = on_reading,
					       .event = on_event };
	rs_counters_init(&rig->counters, &rig->sink);
	*state = rig;
	return rs_bond_sum_init(&rig->sums, RS_SOURCE_ETHTOOL,
				&(struct rs_source_port){ scratch_folder(), "dev0", 1, "eth0" },
				NULL);
}

static int free_rig(void **state)
{
	struct rig *rig = *state;

	rs_counters_release(&rig->counters);
	rs_bond_sum_release(&rig->sums);
	free(rig);
	return 0;
}

static struct rig *fresh_rig(void **state)
{
	free_rig(state);
	make_rig(state);
	return *state;
}

static void record(struct rig *rig, enum rs_host host, struct rs_sample *sample, int64_t ms)
{
	sample->time_ns = ms * RS_MS;
	assert_true(rs_counters_add(&rig->counters, host, sample));
	rs_sample_destroy(sample);
}

static void finish_sample(struct rig *rig, int64_t ms)
{
	struct rs_sample *sample = rs_sample_create(RS_SOURCE_ETHTOOL);

	assert_int_equal(rs_bond_sum_finish(&rig->sums, sample, NULL), 0);
	record(rig, RS_LOCAL, sample, ms);
	rs_bond_sum_start(&rig->sums);
}

/* Ends a sweep, and makes the row that holds it. The first fixes the columns. */
static void finish_row(struct rig *rig, int64_t ms)
{
	finish_sample(rig, ms);
	if (!ms)
		assert_true(rs_counters_fix_columns(&rig->counters));
	rs_counters_fill(&rig->counters, ms * RS_MS, &rig->row);
}

/* "name value name value"; a "|" moves on to a bond's next member. */
static void read_row(struct rig *rig, int64_t ms, const char *text)
{
	char *copy = strdup(text), *rest = copy, *name;
	size_t member = 0;

	while ((name = strsep(&rest, " "))) {
		if (*name == '|')
			member++;
		else
			rs_bond_sum_add(&rig->sums, member, name,
					strtoull(strsep(&rest, " "), NULL, 10));
	}
	free(copy);
	finish_row(rig, ms);
}

static const struct rs_cell *column(const struct rig *rig, const char *ours)
{
	for (size_t i = 0; i < rig->row.cell_count; i++)
		if (strcmp(rig->row.cells[i].column, rs_path("local_%s", ours).text) == 0)
			return &rig->row.cells[i];
	return NULL;
}

static int64_t cell(const struct rig *rig, const char *ours)
{
	const struct rs_cell *found = column(rig, ours);

	if (!found)
		fail_msg("no column %s", ours);
	return found && found->read ? (int64_t)found->rise : EMPTY;
}

static void pauses_are_the_flows_and_the_links_each_counted_once(void **state)
{
	/* Priority 3, priority 4, the link, and what must not count: totals and XON frames. */
	static const char *const drivers[][4] = {
		{ "rx_prio3_pause", "rx_prio4_pause", "rx_global_pause", "rx_pause_ctrl_phy" },
		{ "rx_pfc_ena_frames_pri3", "rx_pfc_ena_frames_pri4", "rx_pause_frames",
		  "rx_pfc_frames" },
		{ "rx_priority_3_xoff.nic", "rx_priority_4_xoff.nic", "link_xoff_rx.nic",
		  "rx_priority_3_xon.nic" },
		{ "port.rx_priority_3_xoff_rx", "port.rx_priority_4_xoff_rx", "port.link_xoff_rx",
		  "port.link_xon_rx" },
		{ "port.rx_priority_3_xoff", "port.rx_priority_4_xoff", "port.link_xoff_rx",
		  "port.rx_priority_3_xon_2_xoff" },
		{ "mac_rx_pfc_pri3_pkt_num", "mac_rx_pfc_pri4_pkt_num", "mac_rx_mac_pause_num",
		  "mac_rx_pfc_pkt_num" },
	};
	static const int expected[][2] = { { 3, 101 }, { 4, 110 }, { 0, 100 }, { -1, 111 } };

	for (size_t i = 0; i < RS_COUNT_OF(drivers) * RS_COUNT_OF(expected); i++) {
		const char *const *names = drivers[i / RS_COUNT_OF(expected)];
		struct rig *rig = fresh_rig(state);

		rig->counters.priorities[RS_LOCAL] = expected[i % RS_COUNT_OF(expected)][0];
		for (uint64_t n = 0; n < 2; n++) {
			for (uint64_t k = 0, step = 1; k < 4; k++, step *= 10)
				rs_bond_sum_add(&rig->sums, 0, names[k], 5 + n * step);
			finish_row(rig, (int64_t)n * 100);
		}
		assert_int_equal(cell(rig, "pause_rx"), expected[i % RS_COUNT_OF(expected)][1]);
		assert_int_equal(cell(rig, "prio3_pause_rx"), 1);
		assert_int_equal(cell(rig, "prio4_pause_rx"), 10);
	}
}

static void a_flow_without_pfc_is_not_paused_by_the_macs_total(void **state)
{
	struct rig *rig = *state;

	rig->counters.priorities[RS_LOCAL] = 0;
	read_row(rig, 0, "rx_prio3_pause 0 rx_pause_ctrl_phy 0 tx_pause_ctrl_phy 0");
	read_row(rig, 10, "rx_prio3_pause 9 rx_pause_ctrl_phy 9 tx_pause_ctrl_phy 4");
	assert_int_equal(cell(rig, "pause_rx"), 0);
	assert_int_equal(cell(rig, "pause_tx"), 4);
}

static void hns3_and_ionic_give_the_macs_bytes_not_the_kernels(void **state)
{
	struct rig *rig = *state;

	read_row(rig, 0, "mac_tx_total_oct_num 0 mac_rx_fcs_err_pkt_num 0");
	read_row(rig, 10, "mac_tx_total_oct_num 900 mac_rx_fcs_err_pkt_num 2");
	assert_int_equal(cell(rig, "port_tx_bytes"), 900);
	assert_int_equal(cell(rig, "phy_errors"), 2);

	rig = fresh_rig(state);
	rig->counters.priorities[RS_LOCAL] = 3;
	read_row(rig, 0,
		 "tx_bytes 0 octets_tx_total 0 frames_rx_pause 0 frames_rx_pripause 0 "
		 "rx_pripause_3_1us_count 0 rx_pripause_4_1us_count 0 rx_pause_1us_count 0");
	read_row(rig, 10,
		 "tx_bytes 1 octets_tx_total 900 frames_rx_pause 1 frames_rx_pripause 6 "
		 "rx_pripause_3_1us_count 30 rx_pripause_4_1us_count 400 rx_pause_1us_count 5");
	assert_int_equal(cell(rig, "port_tx_bytes"), 900);
	assert_int_equal(cell(rig, "pause_rx"), 7);
	assert_int_equal(cell(rig, "pause_rx_us"), 35);
	assert_int_equal(cell(rig, "prio4_pause_rx_us"), 400);
}

static void a_name_that_goes_is_missing_not_zero(void **state)
{
	struct rig *rig = *state;

	rig->counters.priorities[RS_LOCAL] = 3;
	read_row(rig, 0, "rx_prio3_pause 10 rx_prio4_pause 0");
	read_row(rig, 10, "rx_prio4_pause 1");
	assert_int_equal(cell(rig, "prio3_pause_rx"), EMPTY);
	assert_int_equal(cell(rig, "pause_rx"), EMPTY);
	read_row(rig, 20, "rx_prio4_pause 1 rx_prio3_pause 12");
	assert_int_equal(cell(rig, "pause_rx"), 2);
}

static void a_gauge_is_a_level_and_a_wide_counter_never_wraps(void **state)
{
	struct rig *rig = *state;

	read_row(rig, 0, "outbound_pci_stalled_rd 40 tx_bytes_phy 4294967000");
	read_row(rig, 1000, "outbound_pci_stalled_rd 40 tx_bytes_phy 4294967001");
	assert_int_equal(cell(rig, "gauge_pcie_stalled_rd_percent"), 40);
	rs_bond_sum_add(&rig->sums, 0, "outbound_pci_stalled_rd", 25);
	finish_sample(rig, 1500);
	read_row(rig, 2000, "outbound_pci_stalled_rd 7");
	assert_int_equal(cell(rig, "gauge_pcie_stalled_rd_percent"), 25);
	assert_int_equal(rig->events, 0);
	read_row(rig, 3000, "tx_bytes_phy 60");
	assert_int_equal(cell(rig, "port_tx_bytes"), 60);
	assert_int_equal(rig->events, 1);
}

static void a_bond_is_summed_only_over_the_same_members(void **state)
{
	struct rig *rig = *state;

	read_row(rig, 0,
		 "tx_bytes_phy 1 rx_prio3_pause 0 outbound_pci_stalled_rd 0 | tx_bytes_phy 2");
	read_row(rig, 10, "tx_bytes_phy 11 tx_bytes_phy 11 | tx_bytes_phy 102 rx_prio3_pause 5000");
	assert_int_equal(cell(rig, "port_tx_bytes"), 110);
	assert_int_equal(cell(rig, "pause_rx"), EMPTY);
	read_row(rig, 20, "tx_bytes_phy 12 | tx_bytes_phy 18446744073709551615");
	assert_int_equal(cell(rig, "port_tx_bytes"), EMPTY);
	assert_int_equal(rig->events, 0);
}

static void a_virtual_function_does_not_vouch_for_the_port(void **state)
{
	struct rig *rig = *state;

	rig->sums.virtual_function = true;
	for (int n = 0; n < 2; n++)
		read_row(rig, 10 * (int64_t)n,
			 rs_path("tx_bytes %d tx_bytes_phy 0 rx_prio3_pause 0 rx_crc_errors_phy 0 "
				 "tx_vport_unicast_bytes %d tx_vport_rdma_unicast_bytes %d",
				 n, 2 * n, 500 * n)
				 .text);
	assert_int_equal(rig->row.cell_count, 1);
	assert_int_equal(cell(rig, "port_tx_bytes"), 502);
}

static void thousands_of_other_statistics_crowd_out_none_of_ours(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 3000; i++) {
		rs_bond_sum_add(&rig->sums, 0, rs_path("rx%d_bytes", i).text, 1);
		rs_bond_sum_add(&rig->sums, 0, rs_path("ring.%d.bytes", i).text, 1);
	}
	read_row(rig, 0, "rx_prio3_pause 0");
	assert_non_null(column(rig, "prio3_pause_rx"));
}

/* Whatever the pace of reading and the phase of the refresh, no cell shows a false zero. */
static void bnxts_stale_copies_are_not_read(void **state)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		struct rs_random random = { seed };
		int64_t pace_ms = (int64_t)uniform(&random, 10, 1000);
		int64_t phase_ms = (int64_t)uniform(&random, 0, 1000);
		int64_t refreshes = 0, sum = 0, zeros = 0;
		struct rig *rig = fresh_rig(state);

		for (int64_t ms = 0; ms < 30000; ms += pace_ms) {
			/* The traffic ends after 20 refreshes. */
			refreshes = (ms + phase_ms) / 1024 < 20 ? (ms + phase_ms) / 1024 : 20;
			rs_bond_sum_add(&rig->sums, 0, "rx_total_l4_csum_errors", (uint64_t)ms);
			rs_bond_sum_add(&rig->sums, 0, "rx_fcs_err_frames", 0);
			rs_bond_sum_add(&rig->sums, 0, "rx_pause_frames",
					(uint64_t)refreshes * 100);
			finish_row(rig, ms);
			assert_true(cell(rig, "pause_rx") != 0 || refreshes == 20);
			assert_int_equal(cell(rig, "phy_errors") == EMPTY,
					 cell(rig, "pause_rx") == EMPTY);
			sum += cell(rig, "pause_rx") > 0 ? cell(rig, "pause_rx") : 0;
			zeros += cell(rig, "pause_rx") == 0;
		}
		assert_int_equal(sum, 2000);
		assert_true(zeros >= 3);
	}
}

static int64_t settled_ms(struct rig *rig, enum rs_host host, const char *source, int64_t ms)
{
	record(rig, host, rs_sample_create(source), ms);
	return rs_counters_read_ns(&rig->counters) / RS_MS;
}

static void rows_wait_for_a_slow_source_only_while_it_is_due(void **state)
{
	struct rig *rig = *state;

	settled_ms(rig, RS_LOCAL, RS_SOURCE_ETHTOOL, 0);
	settled_ms(rig, RS_LOCAL, RS_SOURCE_ETHTOOL, 800);
	assert_int_equal(settled_ms(rig, RS_LOCAL, RS_SOURCE_DRIVER, 1200), 1200);
	assert_int_equal(settled_ms(rig, RS_LOCAL, RS_SOURCE_DRIVER, 1700), 1500);
	/* Stuck. */
	assert_int_equal(settled_ms(rig, RS_LOCAL, RS_SOURCE_DRIVER, 2600), 2600);
	/* The far host's come by another way, so ours say nothing about them. */
	assert_int_equal(settled_ms(rig, RS_REMOTE, RS_SOURCE_DRIVER, 100), 100);
}

static FILE *open_sample(const char *name)
{
	FILE *in = fopen(rs_path(SAMPLES "%s", name).text, "re");

	if (!in) {
		print_message("skipped: " SAMPLES " is not here\n");
		skip();
	}
	return in;
}

/* As SOURCES.md gives them; then, read off the files, what the columns must hold. */
static const struct sampled {
	const char *file;
	size_t counters, manifest_pauses;
	struct fact {
		const char *name;
		int64_t value;
	} facts[2], columns[4];
	const char *lacking;
} samples[] = {
	{ "ethtool_S_bnxt_en.txt",
	  499,
	  56,
	  { { "rx_bytes", 577687185962088 }, { "rx_total_frames", 662257056500 } },
	  { { "port_rx_bytes", 577687185962088 },
	    { "port_rx_discards", 49337 },
	    { "buffer_nearly_full", 417 },
	    { "prio7_pause_tx_us", 0 } },
	  "prio0_discards" },
	{ "ethtool_S_i40e.txt",
	  202,
	  44,
	  { { "port.rx_bytes", 30388004820195 }, { "rx_bytes", 28901222394039 } },
	  { { "port_rx_bytes", 30388004820195 },
	    { "port_tx_bytes", 55878809901817 },
	    { "port_rx_discards", 0 },
	    { "prio7_pause_tx", 0 } },
	  "pause_rx_us" },
	{ "ethtool_S_mlx5_core.txt",
	  751,
	  7,
	  { { "rx_bytes", 2195783498134 }, { "rx_prio0_bytes", 2202570777997 } },
	  { { "port_rx_bytes", 2202570777997 },
	    { "prio0_tx_bytes", 2662454044895 },
	    { "pcie_errors", 34 },
	    { "pause_tx_us", 0 } },
	  "prio3_pause_rx" },
};

static bool is_manifest_pauses(const char *name)
{
	return strstr(name, "pause") || strstr(name, "pfc") || strstr(name, "xon") ||
	       strstr(name, "xoff");
}

/* Returns how many counters the file has. With a @scale of 0 they all stand at zero. */
static size_t add_sample(struct rig *rig, const char *file, uint64_t scale)
{
	FILE *in = open_sample(file);
	size_t count = 0;
	char line[128], *colon;

	while (fgets(line, sizeof(line), in)) {
		colon = strrchr(line, ':');
		if (!colon || colon[1] != ' ' || !isdigit((unsigned char)colon[2]))
			continue;
		*colon = '\0';
		rs_bond_sum_add(&rig->sums, 0, line + strspn(line, " "),
				scale * strtoull(colon + 1, NULL, 10));
		count++;
	}
	fclose(in);
	return count;
}

static uint64_t raw_of(const struct rs_sample *sample, const char *name)
{
	for (size_t i = 0; i < sample->count; i++)
		if (strcmp(sample->readings[i].name, name) == 0)
			return sample->readings[i].raw;
	fail_msg("no reading of %s", name);
	return 0;
}

static void check_sample(struct rig *rig, const struct sampled *sampled)
{
	struct rs_sample *sample;
	size_t manifest_pauses = 0;

	add_sample(rig, sampled->file, 0);
	finish_row(rig, 0);
	assert_int_equal(add_sample(rig, sampled->file, 1), sampled->counters);
	sample = rs_sample_create(RS_SOURCE_ETHTOOL);
	rs_bond_sum_finish(&rig->sums, sample, NULL);
	for (size_t i = 0; i < sample->count; i++) {
		const struct rs_reading *reading = &sample->readings[i];

		assert_true(reading->valid && reading->name[0] != '[' &&
			    strncmp(reading->name, "rx0_", 4) != 0);
		manifest_pauses += is_manifest_pauses(reading->name) && reading->raw == 0;
	}
	assert_int_equal(manifest_pauses, sampled->manifest_pauses);
	for (size_t i = 0; i < RS_COUNT_OF(sampled->facts); i++)
		assert_int_equal(raw_of(sample, sampled->facts[i].name), sampled->facts[i].value);
	rs_sample_destroy(sample);
	finish_row(rig, 1000);
	for (size_t i = 0; i < RS_COUNT_OF(sampled->columns); i++)
		assert_int_equal(cell(rig, sampled->columns[i].name), sampled->columns[i].value);
	assert_int_equal(cell(rig, "pause_rx") | cell(rig, "pause_tx") | cell(rig, "phy_errors"),
			 0);
	assert_null(column(rig, sampled->lacking));
}

static void real_drivers_statistics_give_their_columns(void **state)
{
	for (size_t i = 0; i < RS_COUNT_OF(samples); i++)
		check_sample(fresh_rig(state), &samples[i]);
}

/* Every RoCE NIC in the samples must give these. */
static void check_rdma_sample(void **state, struct rs_sample *sample, size_t counters, uint64_t sum)
{
	static const char *const ours[] = { "cnp_sent", "cnp_handled", "ecn_marked", "seq_nak",
					    "no_buffer" };
	struct rig *rig = fresh_rig(state);

	assert_int_equal(sample->count, counters);
	for (size_t i = 0; i < sample->count; i++)
		sum -= sample->readings[i].raw;
	assert_int_equal(sum, 0);
	record(rig, RS_LOCAL, sample, 0);
	finish_row(rig, 0);
	for (size_t i = 0; i < RS_COUNT_OF(ours); i++)
		assert_int_equal(cell(rig, ours[i]), EMPTY);
}

static struct rs_sample *read_rdma_statistic(const char *file, const char *link)
{
	FILE *in = open_sample(file);
	struct rs_sample *sample = rs_sample_create(RS_SOURCE_DRIVER);
	char name[64], value[32];

	assert_int_equal(fscanf(in, " link %63s", name), 1);
	assert_string_equal(name, link);
	while (fscanf(in, "%63s %31s", name, value) == 2)
		rs_sample_add(sample, name, strtoull(value, NULL, 10), true);
	fclose(in);
	return sample;
}

static void real_rdma_statistics_give_their_columns(void **state)
{
	FILE *in = open_sample("rdma_statistic_ionic_mlx5.json");
	json_t *devices = json_loadf(in, 0, NULL), *device, *value;
	struct rs_sample *sample;
	size_t index, ionics = 0;
	const char *name;

	fclose(in);
	assert_int_equal(json_array_size(devices), 12);
	json_array_foreach(devices, index, device) {
		bool ionic = strstr(rs_json_get_text(device, "ifname"), "ionic");

		sample = rs_sample_create(RS_SOURCE_DRIVER);
		json_object_foreach(device, name, value)
			if (json_is_integer(value) && strcmp(name, "port") != 0)
				rs_sample_add(sample, name, (uint64_t)json_integer_value(value),
					      true);
		check_rdma_sample(state, sample, ionic ? 54 : 29, 0);
		ionics += ionic;
	}
	assert_int_equal(ionics, 8);
	json_decref(devices);
	sample = read_rdma_statistic("rdma_statistic_mlx5_bond.txt", "mlx5_bond_0/1");
	assert_int_equal(raw_of(sample, "resp_cqe_error"), 3297);
	check_rdma_sample(state, sample, 29, 3297 + 2792);
	check_rdma_sample(state,
			  read_rdma_statistic("rdma_statistic_mlx5_pretty.txt", "rocep1s0f5/1"), 21,
			  0);
}

int main(void)
{
#define RIGGED(test) cmocka_unit_test_setup_teardown(test, make_rig, free_rig)
	const struct CMUnitTest tests[] = {
		RIGGED(pauses_are_the_flows_and_the_links_each_counted_once),
		RIGGED(a_flow_without_pfc_is_not_paused_by_the_macs_total),
		RIGGED(hns3_and_ionic_give_the_macs_bytes_not_the_kernels),
		RIGGED(a_name_that_goes_is_missing_not_zero),
		RIGGED(a_gauge_is_a_level_and_a_wide_counter_never_wraps),
		RIGGED(a_bond_is_summed_only_over_the_same_members),
		RIGGED(a_virtual_function_does_not_vouch_for_the_port),
		RIGGED(thousands_of_other_statistics_crowd_out_none_of_ours),
		RIGGED(bnxts_stale_copies_are_not_read),
		RIGGED(rows_wait_for_a_slow_source_only_while_it_is_due),
		RIGGED(real_drivers_statistics_give_their_columns),
		RIGGED(real_rdma_statistics_give_their_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
