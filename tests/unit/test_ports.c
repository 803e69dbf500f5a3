#include "check.h"
#include "ports/ports.h"

static const struct rs_port_filter any = { NULL, RS_ANY, RS_ANY };

struct hosts {
	struct rs_queue near, remote;
	struct rs_error err;
};

static int make_hosts(void **state)
{
	struct hosts *hosts = malloc(sizeof(*hosts));

	*hosts = (struct hosts){ .near = RS_QUEUE_OF(struct rs_port), RS_QUEUE_OF(struct rs_port) };
	*state = hosts;
	return 0;
}

static int free_hosts(void **state)
{
	struct hosts *hosts = *state;

	rs_queue_free(&hosts->near);
	rs_queue_free(&hosts->remote);
	free(hosts);
	return 0;
}

/* As mlx5 lists them: each address once for RoCE v1, then once for v2. */
static void add_address(struct rs_port *port, const char *address, unsigned prefix_bits)
{
	for (int v2 = 0; v2 <= 1; v2++) {
		struct rs_gid *gid = &port->gids[port->gid_count];

		*gid = (struct rs_gid){ port->gid_count++, .prefix_bits = prefix_bits, .v2 = v2 };
		assert_true(rs_parse_gid(address, &gid->address));
	}
}

/* With a link-local address at 0 and 1, and @ipv4, if any, in a /24 at 2 and 3. */
static struct rs_port *add_port(struct rs_queue *ports, const char *device, const char *ipv4)
{
	struct rs_port port = { .number = 1, .active = true, .roce = true, .mtu_bytes = 4096 };

	rs_copy_printable(port.device, sizeof(port.device), device);
	add_address(&port, "fe80::1", 64);
	if (ipv4)
		add_address(&port, ipv4, 96 + 24);
	assert_true(rs_queue_push(ports, &port));
	return rs_queue_at(ports, ports->count - 1);
}

/* "near GID, far device, far GID, reason", or the error's cause. */
static struct rs_path pair(struct hosts *hosts, const char *dialled)
{
	struct rs_pairing pairing;
	struct in6_addr address;

	assert_true(rs_parse_gid(dialled, &address));
	if (rs_ports_pair(rs_queue_at(&hosts->near, 0), &hosts->remote, &address, &pairing,
			  &hosts->err))
		return rs_path("%s", hosts->err.cause);
	return rs_path("%u %s %u %s", pairing.gid[0]->index, pairing.port[1]->device,
		       pairing.gid[1]->index, pairing.reason);
}

static void subnet_beats_name_and_the_address_dialled(void **state)
{
	struct hosts *hosts = *state;

	add_port(&hosts->near, "mlx5_0", "192.0.2.1");
	add_port(&hosts->remote, "mlx5_0", "198.51.100.2");
	add_port(&hosts->remote, "mlx5_1", "192.0.2.2");
	assert_string_equal(pair(hosts, "198.51.100.2").text, "3 mlx5_1 3 same subnet");
}

static void routed_rails_pair_by_name(void **state)
{
	struct hosts *hosts = *state;

	add_port(&hosts->near, "mlx5_1", "192.0.2.1");
	add_port(&hosts->remote, "mlx5_0", "198.51.100.2");
	add_port(&hosts->remote, "mlx5_1", "203.0.113.2");
	assert_string_equal(pair(hosts, "198.51.100.2").text, "3 mlx5_1 3 same name");
}

static void a_choice_that_nothing_decides_is_left_to_the_user(void **state)
{
	struct hosts *hosts = *state;

	add_port(&hosts->near, "bnxt_re0", "192.0.2.1");
	add_port(&hosts->remote, "mlx5_0", "198.51.100.2");
	assert_string_equal(pair(hosts, "::1").text, "3 mlx5_0 3 the only remote port");
	add_port(&hosts->remote, "mlx5_1", "203.0.113.2");
	assert_contains(pair(hosts, "::1").text, "mlx5_1/1 (203.0.113.2");
	assert_contains(hosts->err.remedy, "--remote-dev");
}

static void an_address_on_a_stacked_interface_goes_to_its_own_device(void **state)
{
	struct hosts *hosts = *state;

	add_port(&hosts->near, "rxe7", "203.0.113.1");
	add_address(add_port(&hosts->remote, "rxe0", "192.0.2.2"), "203.0.113.2", 96 + 24);
	add_port(&hosts->remote, "rxe1", "203.0.113.2");
	assert_string_equal(pair(hosts, "192.0.2.2").text, "3 rxe1 3 same subnet");
}

static void the_gid_on_the_shared_vlan_is_chosen(void **state)
{
	struct hosts *hosts = *state;

	add_address(add_port(&hosts->near, "mlx5_0", "192.0.2.1"), "2001:db8::1", 64);
	add_address(add_port(&hosts->remote, "mlx5_0", "198.51.100.2"), "2001:db8::2", 64);
	assert_string_equal(pair(hosts, "::1").text, "5 mlx5_0 5 same subnet");
}

static void a_partner_that_is_down_is_not_replaced_by_another_network(void **state)
{
	struct hosts *hosts = *state;
	const struct rs_port *near = add_port(&hosts->near, "mlx5_1", "192.0.2.1");
	struct rs_port *remote;

	add_port(&hosts->remote, "mlx5_0", "198.51.100.2");
	remote = add_port(&hosts->remote, "mlx5_2", "192.0.2.2");
	remote->active = false;
	assert_ptr_equal(rs_ports_partner_if_down(near, &hosts->remote), remote);
	/* A spare port that is down does not stand in the way; our namesake does. */
	remote->gid_count = 0;
	assert_null(rs_ports_partner_if_down(near, &hosts->remote));
	rs_copy_printable(remote->device, sizeof(remote->device), "mlx5_1");
	assert_ptr_equal(rs_ports_partner_if_down(near, &hosts->remote), remote);
}

static void link_local_is_the_last_resort(void **state)
{
	struct hosts *hosts = *state;

	add_port(&hosts->near, "mlx5_0", "192.0.2.1");
	add_port(&hosts->remote, "mlx5_0", NULL);
	assert_string_equal(pair(hosts, "::1").text, "1 mlx5_0 1 the only remote port");
}

static void the_remote_gid_follows_the_one_asked_for(void **state)
{
	struct hosts *hosts = *state;

	add_port(&hosts->near, "mlx5_0", "192.0.2.1");
	add_port(&hosts->remote, "mlx5_0", "192.0.2.2");
	assert_int_equal(rs_ports_select(&hosts->near, &(struct rs_port_filter){ NULL, RS_ANY, 2 },
					 "here", &hosts->err),
			 0);
	assert_string_equal(pair(hosts, "::1").text, "2 mlx5_0 2 same subnet");
	((struct rs_port *)rs_queue_at(&hosts->remote, 0))->gid_count = 2;
	assert_contains(pair(hosts, "::1").text,
			"no GID of mlx5_0/1 has the RoCE version and IP family");
}

static void ports_that_cannot_carry_roce_are_passed_over_or_named(void **state)
{
	static const struct {
		struct rs_port_filter filter;
		const char *cause;
	} cases[] = {
		{ { "mlx5_0", RS_ANY, RS_ANY }, "mlx5_0/1 of here is down" },
		{ { "mlx5_1", RS_ANY, RS_ANY }, "is iWARP" },
		{ { "mlx5_9", RS_ANY, RS_ANY },
		  "offers mlx5_0/1 (down), mlx5_1/1 (iWARP), mlx5_2/1" },
		{ { "mlx5_2", 2, RS_ANY }, "no RDMA device mlx5_2 with a port 2" },
		{ { NULL, RS_ANY, 7 }, "no GID at index 7; it has 0 (fe80::1, RoCE v1)" },
	};
	struct hosts *hosts = *state;

	for (size_t i = 0; i <= RS_COUNT_OF(cases); i++) {
		rs_queue_free(&hosts->near);
		add_port(&hosts->near, "mlx5_0", "192.0.2.1")->active = false;
		add_port(&hosts->near, "mlx5_1", NULL)->roce = false;
		add_port(&hosts->near, "mlx5_2", "192.0.2.3");
		if (i == RS_COUNT_OF(cases))
			break;
		assert_true(rs_ports_select(&hosts->near, &cases[i].filter, "here", &hosts->err) <
			    0);
		assert_contains(hosts->err.cause, cases[i].cause);
	}
	assert_int_equal(rs_ports_select(&hosts->near, &any, "here", &hosts->err), 0);
	assert_int_equal(hosts->near.count, 1);
	assert_string_equal(((struct rs_port *)rs_queue_at(&hosts->near, 0))->device, "mlx5_2");
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, make_hosts, free_hosts)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIGGED(subnet_beats_name_and_the_address_dialled),
		RIGGED(routed_rails_pair_by_name),
		RIGGED(a_choice_that_nothing_decides_is_left_to_the_user),
		RIGGED(an_address_on_a_stacked_interface_goes_to_its_own_device),
		RIGGED(the_gid_on_the_shared_vlan_is_chosen),
		RIGGED(a_partner_that_is_down_is_not_replaced_by_another_network),
		RIGGED(link_local_is_the_last_resort),
		RIGGED(the_remote_gid_follows_the_one_asked_for),
		RIGGED(ports_that_cannot_carry_roce_are_passed_over_or_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
