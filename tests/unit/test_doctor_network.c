/* Subnets, routes and the path's probe, against the kernel, in a network namespace of our own. */
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "check.h"
#include "doctor/mtu_probe.h"
#include "doctor/precheck.h"

static struct rs_error err;
static char said[4096];

static bool shell(const char *commands)
{
	/* NOLINTNEXTLINE(cert-env33-c): the fixes are shell commands. */
	return system(rs_path("PATH=$PATH:/usr/sbin:/sbin; set -e; %s", commands).text) == 0;
}

static bool put(const char *path, const char *text)
{
	FILE *out = fopen(path, "we");

	return out && fputs(text, out) >= 0 && fclose(out) == 0;
}

/* Two interfaces, x0 and y0, whose cables end at x1 and y1. */
static void set_up_network(const char *commands)
{
	struct rs_path map = rs_path("0 %u 1", getuid());

	if ((unshare(CLONE_NEWNET) != 0 && (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0 ||
					    !put("/proc/self/uid_map", map.text))) ||
	    !shell("for n in x y; do ip link add ${n}0 mtu 4200 type veth peer name ${n}1 mtu 4200;"
		   "ip link set ${n}0 up; ip link set ${n}1 up; done; ip link set lo up")) {
		print_message("# there is no network namespace with veth to be had\n");
		skip();
	}
	/* A new namespace takes the host's. */
	assert_true(shell("sysctl -qw net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.all.arp_ignore=0 "
			  "net.ipv4.conf.all.arp_filter=0; for n in x0 y0; do sysctl -qw "
			  "net.ipv4.conf.$n.rp_filter=0 net.ipv4.conf.$n.arp_ignore=0; done"));
	assert_true(shell(commands));
}

static struct rs_gid gid_on(const char *netdev, const char *address)
{
	struct rs_gid gid = { .v2 = true, .prefix_bits = strchr(address, ':') ? 64 : 120 };

	assert_true(rs_parse_gid(address, &gid.address));
	rs_copy_printable(gid.netdev, sizeof(gid.netdev), netdev);
	return gid;
}

static void keep(void *context, const char *text)
{
	rs_append(said, sizeof(said), "%s\n", text);
}

static int precheck(const char *address, const char *remote)
{
	static const struct rs_port port = { "none0", 1, .active = true, .roce = true };
	const struct rs_gid gid = gid_on("y0", address), peer = gid_on("", remote);
	const struct rs_flow flow = { .size_bytes = 64, .qps = 1, .depth = 1 };

	said[0] = '\0';
	return rs_precheck(&port, &gid, &peer.address, &flow, NULL,
			   &(struct rs_notifier){ keep, NULL }, &err);
}

/* It is the only finding, and its own commands clear it. */
static void assert_mends(const char *address, const char *remote, const char *id)
{
	static const char mark[] = "fix: sudo ";

	assert_int_equal(precheck(address, remote), 0);
	assert_contains(said, id);
	assert_null(strstr(said + 1, "none0/1"));
	for (const char *at = said; (at = strstr(at, mark));) {
		at += strlen(mark);
		assert_true(shell(rs_path("%.*s >/dev/null", (int)strcspn(at, "\n"), at).text));
	}
	assert_int_equal(precheck(address, remote), 0);
	assert_string_equal(said, "");
}

static void a_shared_subnet_is_mended_by_its_fix(void **state)
{
	set_up_network("ip address add 192.0.2.1/24 dev x0; ip address add 192.0.2.2/24 dev y0;"
		       "ip address add 2001:db8::1/64 dev x0 nodad;"
		       "ip address add 2001:db8::2/64 dev y0 nodad");
	assert_mends("192.0.2.2", "192.0.2.9",
		     "shared-subnet: x0 and y0 share the subnet 192.0.2.0/24");
	assert_mends("2001:db8::2", "2001:db8::9", "share the subnet 2001:db8::/64");
	assert_true(shell("sysctl -qw net.ipv4.conf.x0.arp_ignore=0"));
	assert_mends("192.0.2.2", "192.0.2.9", "arp-flux");
}

static void other_addresses_nearby_share_nothing(void **state)
{
	set_up_network(
		"ip address add 192.0.2.2/24 dev y0; ip address add 192.0.2.3/24 dev y0 label "
		"y0:1; ip address add 192.0.2.4/32 dev x0; ip address add 192.0.2.5/32 dev lo;"
		"ip link set x1 down; ip address add 192.0.2.6/24 dev x1;"
		"ip address add 198.51.100.1/24 dev x0");
	assert_int_equal(precheck("192.0.2.2", "192.0.2.9"), 0);
	assert_string_equal(said, "");
	assert_int_equal(precheck("192.0.2.2", "198.51.100.1"), 0);
	assert_string_equal(said, "");
}

static void a_wider_network_around_a_rail_is_shared_only_with_an_address_in_it(void **state)
{
	set_up_network("ip address add 192.0.2.2/24 dev y0; ip address add 192.0.0.5/16 dev x0");
	assert_int_equal(precheck("192.0.2.2", "192.0.2.9"), 0);
	assert_string_equal(said, "");
	assert_true(shell("ip address flush dev x0; ip address add 192.0.2.5/16 dev x0"));
	assert_int_equal(precheck("192.0.2.2", "192.0.2.9"), 0);
	assert_contains(said, "x0 and y0 share");
}

static void the_route_must_leave_by_the_gids_interface(void **state)
{
	set_up_network("ip address add 198.51.100.1/24 dev x0; ip address add 192.0.2.2/24 dev y0;"
		       "ip route add default via 198.51.100.9;"
		       "ip address add 2001:db8::2/64 dev y0 nodad");
	assert_int_equal(precheck("192.0.2.2", "203.0.113.1"), 0);
	assert_contains(said, "no-route: No route leads from 192.0.2.2 to 203.0.113.1 by y0");
	assert_true(shell("ip route add default via 192.0.2.9 metric 9"));
	assert_mends("192.0.2.2", "203.0.113.1", "route-elsewhere");

	assert_true(precheck("2001:db8::2", "2001:db8:1::1") < 0);
	assert_contains(err.remedy, "ip -6 route add 2001:db8:1::1 via GATEWAY dev y0");
	assert_true(shell("ip route add 2001:db8:1::/64 via 2001:db8::9"));
	assert_int_equal(precheck("2001:db8::2", "2001:db8:1::1"), 0);
	assert_string_equal(said, "");
}

static void assert_probe_is_not_fragmented(const char *address)
{
	const struct rs_gid gid = gid_on("lo", address);
	struct rs_path_target target, stray;
	int listener = rs_path_listen(&gid, &target, &err), sender = rs_path_open(&gid, 106, &err);
	json_t *heard = json_array();
	char *text;

	assert_true(listener >= 0 && sender >= 0);
	stray = target;
	stray.token++;
	rs_path_send(sender, &stray, 512);
	rs_path_send(sender, &target, 4096);
	for (int tries = 0; json_array_size(heard) < 3 && tries < 1000; tries++) {
		json_t *more = rs_path_heard(listener, target.token);

		json_array_extend(heard, more);
		json_decref(more);
		rs_sleep_ns(RS_MS);
	}
	text = json_dumps(heard, 0);
	assert_string_equal(text, "[1024, 512, 256]");
	free(text);
	json_decref(heard);
	close(listener);
	close(sender);
}

static void the_probe_is_never_fragmented_and_strays_do_not_count(void **state)
{
	/* One byte short of what RoCE over IPv4 needs for 2048. */
	set_up_network("ip link set lo mtu 2107");
	assert_probe_is_not_fragmented("127.0.0.1");
	assert_probe_is_not_fragmented("::1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_shared_subnet_is_mended_by_its_fix),
		cmocka_unit_test(other_addresses_nearby_share_nothing),
		cmocka_unit_test(
			a_wider_network_around_a_rail_is_shared_only_with_an_address_in_it),
		cmocka_unit_test(the_route_must_leave_by_the_gids_interface),
		cmocka_unit_test(the_probe_is_never_fragmented_and_strays_do_not_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
