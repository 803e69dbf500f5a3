/* `doctor HOST` against servers that are old, deaf or wrong, on this host's loopback. */
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/json.h"
#include "check.h"
#include "control/channel.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "control/tcp.h"
#include "doctor/doctor.h"
#include "doctor/gather.h"

/* In place of the one that asks verbs, so that this host has a port to pair. */
int rs_ports_scan(struct rs_queue *ports, struct rs_error *err)
{
	static struct rs_port port = {
		"mock0",	   1,
		.active = true,	   .roce = true,
		.state = "active", .mtu_bytes = 4096,
		.gid_count = 1,	   .gids = { { .v2 = true, .netdev = "lo" } }
	};

	if (IN6_IS_ADDR_UNSPECIFIED(&port.gids[0].address))
		rs_parse_gid("127.0.0.1", &port.gids[0].address);
	return rs_queue_push(ports, &port) ? 0 : rs_out_of_memory(err);
}

struct server {
	int listener;
	json_t *hello;
	json_t *inspected; /* Its answer to every "inspect"; NULL hangs up instead. */
};

static json_t *answer(const struct server *server, const json_t *request)
{
	if (rs_message_is(request, "hello"))
		return json_deep_copy(server->hello);
	if (rs_message_is(request, "ping"))
		return json_pack("{ss sO si}", "type", "pong", "ping_ns",
				 json_object_get(request, "time_ns"), "time_ns", 0);
	if (rs_message_is(request, "stop"))
		return json_pack("{ss}", "type", "stopped");
	return rs_message_is(request, "inspect") ? json_deep_copy(server->inspected) : NULL;
}

static void *serve(void *context)
{
	const struct server *server = context;
	struct rs_channel channel =
		rs_channel_open(accept(server->listener, NULL, NULL), RS_SECOND);
	struct rs_error err;
	json_t *request;

	while (!rs_channel_receive(&channel, rs_now_ns() + 60 * RS_SECOND, &request, &err)) {
		json_t *reply = answer(server, request);

		json_decref(request);
		if (rs_channel_send(&channel, reply, &err))
			break;
	}
	rs_channel_close(&channel);
	return NULL;
}

static int open_on_loopback(int type)
{
	struct sockaddr_in own = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, type, 0);

	assert_int_equal(bind(fd, (struct sockaddr *)&own, sizeof(own)), 0);
	return fd;
}

/* Takes over @inspected. */
static json_t *examine(bool same_version, json_t *inspected)
{
	struct server server = { open_on_loopback(SOCK_STREAM), rs_hello_to_json(), inspected };
	const struct rs_port_filter any = { NULL, RS_ANY, RS_ANY };
	const struct rs_doctor_config config = { "127.0.0.1",
						 rs_tcp_own_name(server.listener).port,
						 { "mock0", RS_ANY, RS_ANY },
						 any,
						 NULL };
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	struct rs_error err;
	pthread_t thread;
	json_t *report;

	rs_ports_scan(&ports, &err);
	json_object_set_new(server.hello, "ports", rs_ports_to_json(&ports));
	json_object_set_new(inspected, "type", json_string("inspected"));
	if (!same_version)
		json_object_set_new(server.hello, "version", json_integer(1));
	assert_int_equal(listen(server.listener, 1), 0);
	assert_int_equal(pthread_create(&thread, NULL, serve, &server), 0);
	report = rs_examine(&config, &err);
	pthread_join(thread, NULL);
	close(server.listener);
	rs_queue_free(&ports);
	json_decref(server.hello);
	json_decref(inspected);
	assert_non_null(report);
	rs_judge(report);
	return report;
}

static const char *why_no_path(const json_t *report)
{
	const json_t *pair = json_array_get(json_object_get(report, "pairs"), 0);

	assert_false(rs_has_finding(report, "local", "path-mtu"));
	return rs_json_get_text(json_object_get(pair, "path"), "why");
}

static void an_older_server_is_a_finding_that_says_to_upgrade_it(void **state)
{
	json_t *report = examine(false, NULL);

	assert_true(rs_has_finding(report, "remote", "server-refuses"));
	assert_string_equal(rs_json_get_text(json_object_get(report, "server"), "remedy"),
			    "upgrade rocescope on the server");
	json_decref(report);
}

static void a_server_that_hangs_up_is_a_finding(void **state)
{
	json_t *report = examine(true, NULL);

	assert_true(rs_has_finding(report, "remote", "server-unreachable"));
	json_decref(report);
}

static void a_silent_path_is_unchecked_and_not_bad(void **state)
{
	int deaf = open_on_loopback(SOCK_DGRAM);
	json_t *report = examine(
		true, json_pack("{si s[]}", "udp_port", rs_tcp_own_name(deaf).port, "heard"));
	char first;

	assert_int_equal(recv(deaf, &first, 1, MSG_TRUNC | MSG_DONTWAIT), 4096 + 32);
	assert_contains(why_no_path(report), "too few UDP datagrams arrived");
	close(deaf);
	json_decref(report);
}

static void remote_facts_are_cut_to_size_and_made_printable(void **state)
{
	json_t *ports = json_array(), *report;
	const json_t *remote;

	for (int i = 0; i < 20000; i++)
		json_array_append_new(ports, json_pack("{ss}", "state", "\033[2J\xc2\x9b"));
	report = examine(true, json_pack("{s{so}}", "host", "ports", ports));
	remote = json_object_get(json_object_get(json_object_get(report, "hosts"), "remote"),
				 "ports");
	assert_int_equal(json_array_size(remote), RS_MAX_EXAMINED_PORTS);
	assert_string_equal(rs_json_get_text(json_array_get(remote, 0), "state"), "?[2J??");
	json_decref(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_older_server_is_a_finding_that_says_to_upgrade_it),
		cmocka_unit_test(a_server_that_hangs_up_is_a_finding),
		cmocka_unit_test(a_silent_path_is_unchecked_and_not_bad),
		cmocka_unit_test(remote_facts_are_cut_to_size_and_made_printable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
