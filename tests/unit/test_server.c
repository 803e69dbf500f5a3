/* The token, the lobby, the caps and the log. tests/cli/server.sh has the server as a whole. */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "src/serve/pending_clients.h"
#include "src/serve/quota.h"

#define TOKEN "correct horse battery"

static struct rs_error err;

static int load(const char *content)
{
	return rs_token_load(
		&(struct rs_token_options){ .file = scratch_file("token", content).text }, &err);
}

static void a_token_is_the_same_however_it_was_saved(void **state)
{
	static const char *const files[] = { TOKEN, TOKEN "\n", TOKEN "\r\n\r\n",
					     "\xef\xbb\xbf" TOKEN, "\n \t" TOKEN " \n" };

	for (size_t i = 0; i < RS_COUNT_OF(files); i++) {
		assert_int_equal(load("some other long token"), 0);
		assert_int_equal(load(files[i]), 0);
		/* From openssl dgst -sha256 -hmac. */
		assert_string_equal(
			rs_token_sign("what is signed").text,
			"aa5b97d7751c34b04ac669d9b5c2d994ee715977ca26229e54a01f34be9eea97");
	}
}

static void what_is_no_token_is_refused_and_not_quoted(void **state)
{
	static const char *const cases[][2] = {
		{ "\xef\xbb\xbf \r\n", "empty" },
		{ "fifteen horses.\n", "too short" },
		{ TOKEN "\n" TOKEN, "several lines" },
		{ TOKEN "\xc2\xa0", "other characters" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		assert_true(load(cases[i][0]) < 0 && err.bad_input);
		assert_contains(err.cause, cases[i][1]);
		assert_null(strstr(err.cause, "horse"));
	}
	assert_true(rs_token_load(&(struct rs_token_options){ .file = "/dev/zero" }, &err) < 0);
	assert_contains(err.cause, "over 4096 bytes");
}

/* Returns the client's proof. */
static json_t *prove(struct rs_handshake *client, struct rs_handshake *server, const json_t *hello)
{
	json_t *challenge, *proof;

	assert_int_equal(rs_handshake_receive(server, hello, &challenge, &err), 0);
	proof = rs_handshake_proof(client, challenge, &err);
	json_decref(challenge);
	return proof;
}

static void a_proof_is_good_for_one_connection_and_one_direction(void **state)
{
	struct rs_handshake client = { 0 }, server = { 0 }, later = { 0 }, other;
	json_t *hello, *proof, *welcome, *none;

	assert_int_equal(load(TOKEN), 0);
	hello = rs_handshake_hello(&client, &err);
	proof = prove(&client, &server, hello);
	assert_int_equal(rs_handshake_receive(&server, proof, &none, &err), 0);
	assert_null(none);
	welcome = rs_handshake_welcome(&server);
	assert_int_equal(rs_handshake_check_server(&client, welcome, &err), 0);

	other = client;
	json_decref(prove(&other, &later, hello));
	assert_true(rs_handshake_receive(&later, proof, &none, &err) < 0);
	assert_true(rs_handshake_check_server(&other, welcome, &err) < 0);
	json_object_set(welcome, "proof", json_object_get(proof, "proof"));
	assert_true(rs_handshake_check_server(&client, welcome, &err) < 0);
	json_decref(hello);
	json_decref(proof);
	json_decref(welcome);
}

struct scene {
	struct rs_listener listener;
	struct rs_server_log *log;
	struct rs_pending_clients *pending;
	size_t admitted, lines;
	char last_line[256];
};

static int admit(void *context, const struct rs_pending_client *pending_client,
		 struct rs_error *failure)
{
	((struct scene *)context)->admitted++;
	return 0;
}

static void keep_line(void *context, const char *text)
{
	struct scene *scene = context;

	scene->lines++;
	snprintf(scene->last_line, sizeof(scene->last_line), "%s", text);
}

static int open_scene(void **state)
{
	static struct scene scene;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	scene = (struct scene){ .log = rs_server_log_create(
					&(struct rs_notifier){ keep_line, &scene }, &err) };
	if (load(TOKEN) || rs_server_listen("127.0.0.1", 0, &scene.listener, &err))
		return -1;
	scene.pending = rs_pending_clients_create(
		&(struct rs_pending_clients_config){ scene.listener.fd, 600 * RS_SECOND, scene.log,
						     admit, &scene, false },
		&err);
	*state = &scene;
	return 0;
}

static int close_scene(void **state)
{
	struct scene *scene = *state;

	rs_pending_clients_destroy(scene->pending, NULL);
	rs_server_log_destroy(scene->log);
	return close(scene->listener.fd);
}

/* From 127.0.0.@host. */
static int dial(const struct scene *scene, uint32_t host)
{
	struct sockaddr_in from = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK - 1 + host) };
	struct sockaddr_in to = { AF_INET, htons(scene->listener.port),
				  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(fd, (struct sockaddr *)&from, sizeof(from)), 0);
	assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof(to)), 0);
	return fd;
}

static json_t *ask(struct scene *scene, struct rs_channel *channel, json_t *message)
{
	json_t *answer = NULL;
	int ret = rs_channel_send(channel, message, &err);

	while (!ret && !answer) {
		rs_pending_clients_poll(scene->pending);
		ret = rs_channel_receive(channel, 0, &answer, &err);
	}
	return answer;
}

static void a_flood_that_does_not_greet_pushes_out_only_itself(void **state)
{
	static int flood[RS_MAX_PENDING_CLIENTS + 200];
	struct scene *scene = *state;
	struct rs_channel client = rs_channel_open(dial(scene, 1), RS_SECOND);
	struct rs_handshake handshake = { 0 };
	json_t *challenge = ask(scene, &client, rs_handshake_hello(&handshake, &err));
	size_t pushed_out = 0;
	char byte;

	for (size_t i = 0; i < RS_COUNT_OF(flood); i++) {
		flood[i] = dial(scene, 2);
		if (i % 8 == 7)
			rs_pending_clients_poll(scene->pending);
	}
	assert_null(ask(scene, &client, rs_handshake_proof(&handshake, challenge, &err)));
	assert_int_equal(scene->admitted, 1);
	for (size_t i = 0; i < RS_COUNT_OF(flood); i++) {
		pushed_out += recv(flood[i], &byte, 1, MSG_DONTWAIT) > 0;
		close(flood[i]);
	}
	assert_int_equal(pushed_out, 201);
	json_decref(challenge);
	rs_channel_close(&client);
}

static void count_one(void *count, const char *name)
{
	++*(size_t *)count;
}

static size_t descriptors(void)
{
	size_t count = 0;

	rs_visit_folder("/proc/self/fd", count_one, &count);
	return count;
}

/* The sanitizer judges the memory. */
static void greetings_dropped_at_any_byte_leave_nothing_behind(void **state)
{
	static const char bytes[] =
		"\0\0\0\x6b{\"type\":\"hello\",\"version\":2,\"challenge\":\""
		"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
		"\"}\0\0\0\x10{\"type\":\"proof\"}";
	struct scene *scene = *state;
	size_t before = descriptors();

	for (size_t size = 0; size < sizeof(bytes); size++) {
		int fd = dial(scene, 1);
		char answer[512];
		ssize_t count;

		assert_int_equal(write(fd, bytes, size), size);
		shutdown(fd, SHUT_WR);
		while ((count = recv(fd, answer, sizeof(answer), MSG_DONTWAIT)))
			if (count < 0)
				rs_pending_clients_poll(scene->pending);
		close(fd);
	}
	assert_int_equal(descriptors(), before);
	assert_int_equal(scene->admitted, 0);
}

static void a_flood_of_connections_leaves_the_log_to_the_runs(void **state)
{
	struct scene *scene = *state;

	for (int i = 0; i < 1000; i++)
		rs_log(scene->log, RS_LOG_CONNECTIONS, &in6addr_loopback, "a scan");
	assert_in_range(scene->lines, 50, 100);
	rs_log(scene->log, RS_LOG_RUNS, &in6addr_loopback, "%s", "a\033run\n");
	assert_string_equal(scene->last_line, "::1: a?run?");
	rs_server_log_report_dropped(scene->log, false);
	assert_contains(scene->last_line, rs_path("left out %zu ", 1002 - scene->lines).text);
}

static int claim(struct rs_account account, int64_t qps, int64_t size_bytes, int64_t threads)
{
	const struct rs_setup setup = {
		.job = "load",
		.flow = { .size_bytes = size_bytes, .qps = qps, .depth = 1, .threads = threads },
	};

	return rs_account_claim(account, &setup, 0, &err);
}

static void each_cap_is_named_with_its_option(void **state)
{
	static const struct {
		int64_t qps, size_bytes, threads;
		const char *option;
	} cases[] = {
		{ 9, 1, 1, "--max-client-qps" },	  { 5, 1, 1, "--max-qps" },
		{ 1, 9 << 20, 1, "--max-client-memory" }, { 1, 6 << 20, 1, "--max-memory" },
		{ 4, 1, 4, "--max-client-threads" },	  { 2, 1, 2, "--max-threads" },
		{ 1, 17 << 20, 1, "--max-message" },
	};
	const struct rs_caps caps = { 2, 16 << 20, { 8, 8 << 20, 3, 0 }, { 12, 10 << 20, 4, 0 } };
	struct rs_quota *quota = rs_quota_create(&caps, &err);
	struct rs_account first = { 0 }, second = { 0 }, third;

	assert_false(rs_account_open(quota, &first, &err) || rs_account_open(quota, &second, &err));
	assert_int_equal(rs_account_open(quota, &third, &err), -EBUSY);
	assert_int_equal(claim(first, 8, 5 << 20, 3), 0);
	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		assert_true(claim(second, cases[i].qps, cases[i].size_bytes, cases[i].threads) < 0);
		assert_contains(err.remedy, cases[i].option);
	}
	rs_account_close(first);
	assert_int_equal(claim(second, 8, 7 << 20, 3), 0);
	rs_quota_destroy(quota);
}

static void claims_from_many_processes_fill_a_cap_exactly(void **state)
{
	struct rs_quota *quota = rs_quota_create(&(struct rs_caps){ .total.qps = 10 }, &err);
	struct rs_account account;
	int granted = 0, status;

	for (int i = 0; i < 16; i++) {
		assert_int_equal(rs_account_open(quota, &account, &err), 0);
		if (fork() == 0)
			_exit(claim(account, 2, 1, 1) != 0);
	}
	while (wait(&status) > 0)
		granted += status == 0;
	assert_int_equal(granted, 5);
	rs_quota_destroy(quota);
}

static void the_default_caps_take_an_incast_of_1024_ranks(void **state)
{
	const struct rs_setup setup = { .flow = { .size_bytes = 65536, .qps = 5, .depth = 128 } };
	struct rs_quota *quota = rs_quota_create(&(struct rs_caps){ 0 }, &err);
	struct rs_account account;

	for (int i = 0; i < 1024; i++)
		assert_false(rs_account_open(quota, &account, &err) ||
			     rs_account_claim(account, &setup, 0, &err));
	rs_quota_destroy(quota);
}

#define in_scene(test) cmocka_unit_test_setup_teardown(test, open_scene, close_scene)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_token_is_the_same_however_it_was_saved),
		cmocka_unit_test(what_is_no_token_is_refused_and_not_quoted),
		cmocka_unit_test(a_proof_is_good_for_one_connection_and_one_direction),
		in_scene(a_flood_that_does_not_greet_pushes_out_only_itself),
		in_scene(greetings_dropped_at_any_byte_leave_nothing_behind),
		in_scene(a_flood_of_connections_leaves_the_log_to_the_runs),
		cmocka_unit_test(each_cap_is_named_with_its_option),
		cmocka_unit_test(claims_from_many_processes_fill_a_cap_exactly),
		cmocka_unit_test(the_default_caps_take_an_incast_of_1024_ranks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
