/* The checks, on facts written here. */
#include "doctor/doctor.h"

#include "base/json.h"
#include "check.h"
#include "doctor/text.h"

#define RAIL                                                                                       \
	"{'device':'mlx5_0','port':1,'link_layer':'Ethernet','state':'Active','model':'MT4129',"   \
	"'physical_state':'LinkUp','mtu_bytes':4096,'gid_count':4,'best_gid_index':3,"             \
	"'gid_index':3,'gid':'192.0.2.1','roce_version':2,'netdev':'eth0','netdev_up':true,"       \
	"'link_gbps':400.0,'pci_address':'0000:17:00.0','pcie_gts':32.0,'pcie_lanes':16,"          \
	"'pcie_max_gts':32.0,'pcie_max_lanes':16,'numa_node':1,'several_nodes':true,"              \
	"'usable_near_cpus':8,'qos':{'netdev':'eth0','trust':'dscp','pfc':[3],"                    \
	"'algorithm':'DCQCN','ecn_sender':[3],'ecn_receiver':[3],"                                 \
	"'priority_class':[1,0,2,3,4,5,6,7],'maxrate_gbps':[0,0,0,0,0,0,0,0]}}"
#define HOST                                                                                       \
	"{'ports':[" RAIL "],'governors':{'performance':16},'shared_subnets':[],"                  \
	"'memlock':{'bytes':null,'hard_bytes':null,'exempt':false}}"
#define END                                                                                        \
	"{'device':'mlx5_0','port':1,'gid':'192.0.2.1','netdev':'eth0','mtu_bytes':4096,"          \
	"'route':{'netdev':'eth0','netdev_index':2,'address':'192.0.2.1','peer':'192.0.2.2',"      \
	"'leaves_by':'eth0','same_host':false,'has_own_route':true}}"
#define HEALTHY                                                                                    \
	"{'hosts':{'local':" HOST ",'remote':" HOST "},"                                           \
	"'server':{'host':'far','tcp_port':18525,'inspects':true},"                                \
	"'pairs':[{'local':" END ",'remote':" END ","                                              \
	"'path':{'tried_mtu_bytes':4096,'mtu_bytes':4096}}]}"

#define REMOTE_HOST(facts) "{'hosts':{'remote':{" facts "}}}"
#define REMOTE_PORT(facts) REMOTE_HOST("'ports':[{" facts "}]")
#define PAIR(facts) "{'pairs':[{" facts "}]}"
#define MEMBER(netdev, by, settings)                                                               \
	"{'netdev':'" netdev "','netdev_index':2,'address':'192.0.2.1','network':'192.0.2.0',"     \
	"'prefix_bits':24,'leaves_by':'" by "'," settings "}"
#define SUBNET(by, settings)                                                                       \
	REMOTE_HOST("'shared_subnets':[[" MEMBER("eth0", "eth0",                                   \
						 settings) "," MEMBER("eth1", by, settings) "]]")

static const struct fault {
	const char *change, *finding, *words; /* The words are in its text or its fix. */
} faults[] = {
	{ REMOTE_PORT("'state':'Down','physical_state':'Disabled','netdev_up':false"),
	  "error port-down", "ip link set dev eth0 up" },
	{ REMOTE_PORT("'state':'Down','physical_state':'Disabled'"), "error port-down",
	  "Down (Disabled): it is switched on" },
	{ REMOTE_PORT("'state':'Down','physical_state':'Polling','link_layer':'InfiniBand',"
		      "'netdev_up':null"),
	  "error port-down", "finds nothing at the other end" },
	{ REMOTE_PORT("'state':'Init','link_layer':'InfiniBand'"), "error no-subnet-manager",
	  "sminfo -C mlx5_0 -P 1" },
	{ REMOTE_PORT("'link_layer':'InfiniBand','link_lanes':1"), "warning link-narrow", "(1X)" },
	{ REMOTE_PORT("'link_layer':'iWARP'"), "warning iwarp",
	  "pci/0000:17:00.0 name enable_iwarp value false" },
	{ REMOTE_PORT("'closed':{'why':'no-uverbs'}"), "error no-uverbs", "modprobe ib_uverbs" },
	{ REMOTE_PORT("'closed':{'why':'no-permission','file':'uverbs2'}"), "error no-permission",
	  "a+rw /dev/infiniband/uverbs2" },
	{ REMOTE_PORT("'closed':{'why':'cannot-open'}"), "error cannot-open", "-d mlx5_0" },
	{ REMOTE_PORT("'gid':'fe80::1'"), "warning no-address", "dev eth0" },
	{ REMOTE_PORT("'gid_index':null"), "error wrong-gid", "-x 3" },
	{ REMOTE_PORT("'gid_index':2,'roce_version':1"), "warning wrong-gid", "RoCE v1" },
	{ REMOTE_PORT("'roce_version':1"), "warning roce-v1", "no ECN" },
	{ REMOTE_PORT("'pcie_lanes':8"), "warning pcie-narrow", "about 227 Gb/s, less than" },
	{ REMOTE_PORT("'pcie_gts':16.0"), "warning pcie-slow", "-s 0000:17:00.0" },
	{ REMOTE_PORT("'pcie_max_gts':64.0"), "note pcie-slow", "about 454 Gb/s." },
	{ REMOTE_PORT("'pcie_lanes':8,'pcie_max_lanes':8"), "note pcie-below-link", "227 of" },
	{ REMOTE_PORT("'usable_near_cpus':0"), "warning numa-far", "--membind=1 rocescope serve" },
	{ REMOTE_PORT("'numa_node':-1"), "note numa-unknown", "mlx5_0/device/numa_node" },
	{ REMOTE_PORT("'link_gbps':200.0"), "note speed-mismatch", "ethtool eth0" },
	{ REMOTE_PORT("'qos':{'trust':'pcp'}"), "warning trust-mismatch", "dscp-prio 26:3" },
	{ REMOTE_PORT("'qos':{'pfc':[]}"), "warning pfc-mismatch", "eth0 prio-pfc all:off 3:on" },
	{ REMOTE_PORT("'qos':{'ecn_receiver':[]}"), "warning ecn-mismatch",
	  "echo 1 | sudo tee /sys/class/net/eth0/ecn/roce_np/enable/3" },
	{ REMOTE_PORT("'qos':{'maxrate_gbps':[9,9,9,50,9,9,9,9]}"), "note rate-limit",
	  "tc-maxrate 3:0bit" },
	{ REMOTE_PORT("'qos':{'bond_mismatch':'PFC'}"), "warning bond-mismatch", "qos -d mlx5_0" },
	{ REMOTE_HOST("'governors':{'powersave':4}"), "warning cpu-governor", "powersave on 4" },
	{ REMOTE_HOST("'memlock':{'bytes':8388608}"), "warning memlock-low",
	  "ulimit -l unlimited" },
	{ REMOTE_HOST("'memlock':{'bytes':65536,'hard_bytes':65536}"), "error memlock-low",
	  "prlimit" },
	{ SUBNET("eth0", "'arp_ignore':0"), "error shared-subnet", "eth1/arp_ignore=1" },
	{ SUBNET("eth0", "'arp_ignore':1,'rp_filter':1"), "error shared-subnet", "is dropped" },
	{ SUBNET("eth0", "'arp_ignore':1,'rp_filter':2"), "warning shared-subnet",
	  "ip route replace 192.0.2.0/24 dev eth1 table 10002" },
	{ SUBNET("eth1", "'arp_ignore':0"), "warning arp-flux", "eth0/arp_announce=2" },
	{ PAIR("'remote':{'mtu_bytes':1024}"), "warning mtu-mismatch", "dev eth0 mtu 4200" },
	{ PAIR("'remote':{'route':{'leaves_by':'eno1','gateway':'192.0.2.9'}}"),
	  "warning route-elsewhere", "192.0.2.2 via 192.0.2.9 dev eth0 table 10002" },
	{ PAIR("'remote':{'route':{'has_own_route':false}}"), "error no-route", "via GATEWAY" },
	{ "{'server':{'why':'no answer'}}", "error server-unreachable", "no answer" },
};

static json_t *parse(const char *quoted)
{
	char *text = strdup(quoted);
	json_t *json;

	for (char *at = text; (at = strchr(at, '\''));)
		*at = '"';
	json = json_loads(text, 0, NULL);
	free(text);
	assert_non_null(json);
	return json;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *merged(json_t *base, json_t *change)
{
	const char *key;
	json_t *item;
	size_t i;

	if (!base || json_typeof(base) != json_typeof(change) ||
	    !(json_object_size(change) || json_is_object(json_array_get(change, 0))))
		return json_deep_copy(change);
	json_object_foreach(change, key, item)
		if (json_is_null(item))
			json_object_del(base, key);
		else
			json_object_set_new(base, key, merged(json_object_get(base, key), item));
	json_array_foreach(change, i, item)
		json_array_set_new(base, i, merged(json_array_get(base, i), item));
	return json_incref(base);
}

static json_t *report_with(const char *change)
{
	json_t *report = parse(HEALTHY), *patch = parse(change);

	json_decref(merged(report, patch));
	json_decref(patch);
	return report;
}

/* "warning pfc-mismatch remote mlx5_0/1; ..." */
static struct rs_path judged(json_t *report)
{
	struct rs_path all = { "" };
	const json_t *finding;
	size_t i;

	rs_judge(report);
	json_array_foreach(json_object_get(report, "findings"), i, finding)
		rs_append(all.text, sizeof(all.text), "%s%s %s %s %s", i ? "; " : "",
			  rs_json_get_text(finding, "severity"), rs_json_get_text(finding, "id"),
			  rs_json_get_text(finding, "host"), rs_json_get_text(finding, "port"));
	return all;
}

static json_t *ports_of(json_t *report, const char *host)
{
	return json_object_get(json_object_get(json_object_get(report, "hosts"), host), "ports");
}

static void a_healthy_pair_has_no_finding_and_nothing_unchecked(void **state)
{
	static const char *const harmless[] = {
		"{'server':{'tcp_port':1}}",
		SUBNET("eth1", "'arp_ignore':1"),
		SUBNET("eth1", "'arp_ignore':0,'arp_filter':1"),
		REMOTE_HOST("'memlock':{'bytes':65536,'exempt':true}"),
		REMOTE_PORT("'numa_node':-1,'several_nodes':false"),
		PAIR("'remote':{'route':{'same_host':true,'has_own_route':false}}"),
	};

	for (size_t i = 0; i < RS_COUNT_OF(harmless); i++) {
		json_t *report = report_with(harmless[i]);

		assert_string_equal(judged(report).text, "");
		assert_int_equal(json_array_size(json_object_get(report, "unchecked")), 0);
		json_decref(report);
	}
}

static void each_fault_gets_its_own_finding_at_its_own_host(void **state)
{
	for (const struct fault *fault = faults; fault < faults + RS_COUNT_OF(faults); fault++) {
		json_t *report = report_with(fault->change);
		struct rs_path found = judged(report);
		json_t *finding = json_array_get(json_object_get(report, "findings"), 0);
		char *text = json_dumps(finding, 0);

		assert_contains(found.text, rs_path("%s remote", fault->finding).text);
		assert_null(strchr(found.text, ';'));
		assert_contains(text, fault->words);
		assert_true(json_array_size(json_object_get(finding, "fix")) > 0);
		free(text);
		json_decref(report);
	}
}

static void what_is_unknown_is_unchecked_and_no_finding(void **state)
{
	json_t *report =
		report_with(REMOTE_PORT("'pcie_lanes':null,'numa_node':null,'gid_count':null,"
					"'qos':{'pfc':null,'trust':null,'ecn_sender':null}"));
	const json_t *entry;
	char checks[128] = "";
	size_t i;

	assert_string_equal(judged(report).text, "");
	json_array_foreach(json_object_get(report, "unchecked"), i, entry)
		rs_append(checks, sizeof(checks), "%s ", rs_json_get_text(entry, "check"));
	assert_string_equal(checks, "gid pcie numa trust pfc ecn ");
	json_decref(report);
}

static void add_rail(json_t *report, const char *change)
{
	json_t *rail = parse(RAIL), *patch = parse(change);

	json_array_append_new(ports_of(report, "local"), merged(rail, patch));
	json_decref(rail);
	json_decref(patch);
}

static void the_odd_rail_is_the_one_to_mend_and_the_gravest_comes_first(void **state)
{
	json_t *report = parse(HEALTHY), *map = json_array();

	add_rail(report, "{'device':'front','model':'other','qos':{'pfc':[]},'mtu_bytes':1024}");
	add_rail(report, "{'device':'more','qos':{'pfc':[3,4]}}");
	add_rail(report, "{'device':'forced','qos':{'tos_override':106}}");
	add_rail(report, "{'device':'spare','state':'Down','qos':{'pfc':[]}}");
	add_rail(report, "{'device':'shut','closed':{'why':'no-provider'}}");
	add_rail(report, "{'device':'mapped'}");
	/* Nothing uses DSCP 9. */
	for (int dscp = 0; dscp < 64; dscp++)
		json_array_append_new(map, json_integer(dscp == 26 || dscp == 9 ? 5 : dscp / 8));
	json_object_set_new(json_object_get(json_array_get(ports_of(report, "local"), 6), "qos"),
			    "dscp_priority", map);
	assert_string_equal(
		judged(report).text,
		"error no-provider local shut/1; warning port-down local spare/1; "
		"warning tos-mismatch local forced/1; warning pfc-mismatch local more/1; "
		"warning dscp-mismatch local mapped/1; note mtu-small local front/1; "
		"note pfc-mismatch local front/1");
	json_decref(report);
}

static void devices_that_a_container_was_not_given_are_no_fault(void **state)
{
	json_t *report = parse(HEALTHY);

	add_rail(report, "{'device':'theirs','closed':{'why':'no-device-file'}}");
	assert_string_equal(judged(report).text, "note no-device-file local theirs/1");
	json_decref(report);
}

static void an_mtu_is_never_lowered_and_the_hosts_own_is_not_laid_to_the_path(void **state)
{
	json_t *report =
		report_with("{'hosts':{'local':{'ports':[{'netdev_mtu_bytes':1500}]},"
			    "'remote':{'ports':[{'netdev_mtu_bytes':9000}]}},"
			    "'pairs':[{'remote':{'mtu_bytes':2048},'path':{'mtu_bytes':1024}}]}");
	char *text;

	assert_string_equal(judged(report).text, "warning mtu-mismatch remote mlx5_0/1");
	text = json_dumps(report, 0);
	assert_null(strstr(text, "mtu 4200"));
	assert_contains(text, "cannot leave");
	free(text);
	json_decref(report);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *spoilt(json_t *value, struct rs_random *random)
{
	json_t *item;
	const char *key;
	size_t i;

	if (uniform(random, 0, 1) < (json_is_string(value) ? 0.3 : 0.03)) {
		json_t *junk = json_pack("[s s s I I f n [] {}]", "a EVIL`x`", "-EVIL",
					 "$(EVIL)\n\033[2J", INT64_MAX, INT64_MIN, 1e308);

		item = json_incref(json_array_get(junk, (size_t)uniform(random, 0, 9)));
		json_decref(junk);
		return item;
	}
	json_object_foreach(value, key, item)
		json_object_set_new(value, key, spoilt(item, random));
	json_array_foreach(value, i, item)
		json_array_set_new(value, i, spoilt(item, random));
	return json_incref(value);
}

static void no_facts_reach_a_command_or_drive_a_terminal(void **state)
{
	struct rs_random random = { 6 };
	size_t commands = 0;

	for (size_t trial = 0; trial < 20 * RS_COUNT_OF(faults); trial++) {
		json_t *report = report_with(faults[trial % RS_COUNT_OF(faults)].change);
		json_t *finding, *command;
		size_t size, i, j;
		char *text;
		FILE *out = open_memstream(&text, &size);

		json_decref(spoilt(report, &random));
		rs_judge(report);
		json_array_foreach(json_object_get(report, "findings"), i, finding)
			json_array_foreach(json_object_get(finding, "fix"), j, command) {
				assert_null(strstr(json_string_value(command), "EVIL"));
				commands++;
			}
		rs_print_doctor(out, report);
		fclose(out);
		assert_null(strchr(text, '\033'));
		free(text);
		json_decref(report);
	}
	assert_true(commands > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_healthy_pair_has_no_finding_and_nothing_unchecked),
		cmocka_unit_test(each_fault_gets_its_own_finding_at_its_own_host),
		cmocka_unit_test(what_is_unknown_is_unchecked_and_no_finding),
		cmocka_unit_test(devices_that_a_container_was_not_given_are_no_fault),
		cmocka_unit_test(an_mtu_is_never_lowered_and_the_hosts_own_is_not_laid_to_the_path),
		cmocka_unit_test(the_odd_rail_is_the_one_to_mend_and_the_gravest_comes_first),
		cmocka_unit_test(no_facts_reach_a_command_or_drive_a_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
