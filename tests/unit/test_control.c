#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "control/channel.h"
#include "control/clock_offset.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "flow/settings.h"

static struct rs_error err;

/* Returns the channel's end of a pair, and sets @other to the raw one. */
static struct rs_channel open_pair(int *other)
{
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	*other = fds[1];
	return rs_channel_open(fds[0], RS_SECOND);
}

static void a_message_may_come_a_byte_at_a_time(void **state)
{
	static const char bytes[] = "\0\0\0\x0f{\"type\":\"stop\"}";
	int other;
	struct rs_channel channel = open_pair(&other);
	json_t *message = NULL;

	for (size_t i = 0; i < sizeof(bytes) - 1; i++) {
		assert_null(message);
		assert_int_equal(write(other, bytes + i, 1), 1);
		assert_int_equal(rs_channel_receive(&channel, 0, &message, &err), 0);
	}
	assert_true(rs_message_is(message, "stop"));
	json_decref(message);
	close(other);
	assert_true(rs_channel_receive(&channel, 0, &message, &err) < 0);
	assert_contains(err.cause, "closed");
	rs_channel_close(&channel);
}

static void what_is_too_long_or_not_ours_is_refused_at_once(void **state)
{
	static const char cases[][8] = { "\0\x10\0\x01....", "SSH-2.0-", "\0\0\0\x04[12]",
					 "\0\0\0\x04{  }", "\0\0\0\0...." };

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		int other;
		struct rs_channel channel = open_pair(&other);
		json_t *message;

		assert_int_equal(write(other, cases[i], 8), 8);
		assert_true(rs_channel_receive(&channel, 0, &message, &err) < 0);
		assert_contains(err.cause, "not rocescope's protocol");
		close(other);
		rs_channel_close(&channel);
	}
}

static void a_peer_that_does_not_read_is_given_up(void **state)
{
	int other, ret = 0;
	struct rs_channel channel = open_pair(&other);

	channel.timeout_ns = 10 * RS_MS;
	while (!ret)
		ret = rs_channel_send(&channel, rs_hello_to_json(), &err);
	assert_contains(err.cause, "did not read for 0.01 s");
	close(other);
	rs_channel_close(&channel);
}

static void cleaning_reaches_every_key_and_string_and_keeps_the_rest(void **state)
{
	json_t *clean = rs_message_clean(
		json_loads("{\"a\\n\":[1,2.5,true,null,{\"\\u009b\":[\"\\u001b[m\"]}]}", 0, NULL));
	char *text = json_dumps(clean, JSON_COMPACT);

	assert_string_equal(text, "{\"a?\":[1,2.5,true,null,{\"??\":[\"?[m\"]}]}");
	free(text);
	json_decref(clean);
}

static void a_hello_needs_our_version_and_may_have_more_keys(void **state)
{
	json_t *hello = rs_hello_to_json();

	json_object_set_new(hello, "later", json_true());
	assert_int_equal(rs_hello_check(hello, RS_SERVER, &err), 0);
	json_object_set_new(hello, "version", json_integer(RS_PROTOCOL_VERSION + 1));
	assert_true(rs_hello_check(hello, RS_SERVER, &err) < 0);
	assert_string_equal(err.remedy, "upgrade rocescope on the client");
	json_object_set_new(hello, "version", json_integer(1));
	assert_true(rs_hello_check(hello, RS_SERVER, &err) < 0);
	assert_contains(err.cause,
			"the server speaks protocol version 1, and the client version 2");
	assert_string_equal(err.remedy, "upgrade rocescope on the server");
	json_decref(hello);
}

static const struct rs_setup example = {
	.job = "load",
	.more = true,
	.device = "mlx5_3",
	.port = 2,
	.gid_index = 5,
	.flow = { .op = RS_SEND,
		  .transport = RS_UC,
		  .size_bytes = 8192,
		  .qps = 2,
		  .depth = 256,
		  .ack_timeout = 18,
		  .mtu_bytes = 1024,
		  .tos = 106,
		  .receive_depth = 512,
		  .post_list = 4,
		  .threads = 2,
		  .messages = 1000,
		  .rate_bps = 5000000,
		  .service_level = 3,
		  .flow_label = 9,
		  .path = 1,
		  .both_ways = true,
		  .routed = true,
		  .gpu = RS_PACK_GPU(RS_CUDA, RS_GPU_BY_INDEX, 3),
		  .gpu_dmabuf = true,
		  .remote_memory = RS_REMOTE_HOST,
		  .huge_pages = true,
		  .no_ece = true,
		  .unpinned = true },
	.address = { .psn = 77,
		     .qp_count = 2,
		     .qpns = { 17, 18 },
		     .reads = 16,
		     .lid = 48,
		     .lmc = 3,
		     .facts = { "mlx5", 4063, 106, RS_ANY, 9, 0x15b3, UINT32_MAX, 2, 1 } },
	.pace_ns = RS_MS,
};

static void every_setting_reaches_the_server(void **state)
{
	json_t *message = rs_setup_to_json(&example);
	struct rs_setup setup = { 0 };

	assert_int_equal(rs_setup_from_json(message, &setup, &err), 0);
	assert_memory_equal(&setup, &example, sizeof(setup));
	json_decref(message);
}

static void each_setting_is_parsed_and_formatted_by_name_within_its_range(void **state)
{
	for (const struct rs_flow_setting *row = rs_flow_settings; row->key; row++) {
		struct rs_flow flow = { 0 }, parsed = { 0 };

		assert_ptr_equal(rs_flow_setting_named(row->option ? row->option : row->key), row);
		rs_flow_setting_set(row, &flow, row->max);
		assert_true(rs_flow_setting_parse(row, rs_flow_setting_format(row, &flow).text,
						  &parsed));
		assert_int_equal(rs_flow_setting_get(row, &parsed), row->max);
		assert_false(rs_flow_setting_parse(row, "9999999999999999", &parsed));
		assert_false(rs_flow_setting_parse(row, "", &parsed));
		assert_memory_equal(&parsed, &flow, sizeof(flow));
	}
}

static void the_probe_needs_a_qp_within_the_limit(void **state)
{
	struct rs_setup setup = example;
	json_t *message;

	setup.flow.transport = RS_RC;
	setup.flow.probe = true;
	setup.flow.qps = RS_MAX_QPS;
	message = rs_setup_to_json(&setup);
	assert_true(rs_setup_from_json(message, &setup, &err) < 0);
	assert_contains(err.cause, "probe");
	json_decref(message);
}

static void a_setting_out_of_range_is_refused_by_name(void **state)
{
	static const struct {
		const char *key;
		json_int_t value;
	} cases[] = { { "size_bytes", 1LL << 31 },
		      { "qps", 1025 },
		      { "qps", 0 },
		      { "mtu_bytes", 1500 },
		      { "tos", -1 },
		      { "gid_index", 256 },
		      { "op", 1 } };

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		json_t *message = rs_setup_to_json(&example);
		struct rs_setup setup;

		json_object_set_new(message, cases[i].key, json_integer(cases[i].value));
		assert_true(rs_setup_from_json(message, &setup, &err) < 0);
		assert_contains(err.cause, cases[i].key);
		json_decref(message);
	}
}

static void a_server_that_sends_no_qos_is_named_as_the_reason(void **state)
{
	struct rs_qos unknown = rs_qos_unknown();
	json_t *ready = json_pack("{ss}", "type", "ready");
	struct rs_qos qos = rs_qos_from_ready(ready);

	assert_contains(qos.unseen[RS_QOS_DCB].why, "without its token");
	json_object_set_new(ready, "qos", rs_qos_to_json(&unknown));
	qos = rs_qos_from_ready(ready);
	assert_string_equal(qos.unseen[RS_QOS_DCB].why, "");
	json_decref(ready);
}

static void text_from_a_peer_cannot_drive_a_terminal(void **state)
{
	json_t *message = json_pack("{ss}", "cause", "a\033[2Jb\nc");

	rs_error_from_json(message, &err);
	assert_string_equal(err.cause, "a?[2Jb?c");
	json_decref(message);
}

static void readings_arrive_whole_though_only_changes_travel(void **state)
{
	json_t *sender = json_object(), *receiver = json_object();
	struct rs_random random = { 1 };
	struct rs_sample *sent = rs_sample_create(RS_SOURCE_DRIVER);

	for (int i = 0; i < 8; i++)
		rs_sample_add(sent, rs_path("counter %d", i).text, 0, true);
	for (int round = 0; round < 200; round++) {
		struct rs_reading *changed = &sent->readings[rs_random_bits(&random) % sent->count];
		struct rs_sample *received;
		json_t *message;

		changed->valid = round % 5;
		changed->raw = changed->valid ? rs_random_bits(&random) : 0;
		message = rs_sample_to_json(sent, sender);
		assert_true(json_object_size(json_object_get(message, "changed")) <=
			    (round ? 1 : 8));
		received = rs_sample_from_json(message, receiver, &err);
		assert_int_equal(received->count, sent->count);
		for (size_t i = 0; i < sent->count; i++) {
			assert_string_equal(received->readings[i].name, sent->readings[i].name);
			assert_int_equal(received->readings[i].raw, sent->readings[i].raw);
			assert_int_equal(received->readings[i].valid, sent->readings[i].valid);
		}
		rs_sample_destroy(received);
		json_decref(message);
	}
	rs_sample_destroy(sent);
	json_decref(sender);
	json_decref(receiver);
}

static void a_queue_in_one_direction_does_not_move_the_offset(void **state)
{
	struct rs_clock_offset offset = { 0 };

	rs_clock_offset_add(&offset, 0, 5 * RS_SECOND + 50 * RS_US, 100 * RS_US);
	assert_int_equal(offset.ahead_ns, 5 * RS_SECOND);
	rs_clock_offset_add(&offset, RS_SECOND, 6 * RS_SECOND + 70 * RS_MS,
			    RS_SECOND + 70 * RS_MS + 50 * RS_US);
	assert_int_equal(offset.ahead_ns, 5 * RS_SECOND);
}

static void the_offset_follows_drift_through_noisy_exchanges(void **state)
{
	struct rs_clock_offset offset = { 0 };
	struct rs_random random = { 1 };

	/* 100 ppm for an hour is 0.36 s. */
	for (int64_t now_ns = 0; now_ns < 3600 * RS_SECOND; now_ns += RS_HEARTBEAT_NS) {
		int64_t out_ns = 50 * RS_US + (int64_t)exp(uniform(&random, 5, 17));
		int64_t back_ns = 50 * RS_US + (int64_t)exp(uniform(&random, 5, 12));

		rs_clock_offset_add(&offset, now_ns, now_ns + out_ns + now_ns / 10000,
				    now_ns + out_ns + back_ns);
		if (now_ns > 5 * RS_SECOND)
			assert_near((double)offset.ahead_ns, (double)now_ns / 10000, 1e6);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_may_come_a_byte_at_a_time),
		cmocka_unit_test(what_is_too_long_or_not_ours_is_refused_at_once),
		cmocka_unit_test(a_peer_that_does_not_read_is_given_up),
		cmocka_unit_test(cleaning_reaches_every_key_and_string_and_keeps_the_rest),
		cmocka_unit_test(a_hello_needs_our_version_and_may_have_more_keys),
		cmocka_unit_test(every_setting_reaches_the_server),
		cmocka_unit_test(each_setting_is_parsed_and_formatted_by_name_within_its_range),
		cmocka_unit_test(the_probe_needs_a_qp_within_the_limit),
		cmocka_unit_test(a_setting_out_of_range_is_refused_by_name),
		cmocka_unit_test(a_server_that_sends_no_qos_is_named_as_the_reason),
		cmocka_unit_test(text_from_a_peer_cannot_drive_a_terminal),
		cmocka_unit_test(readings_arrive_whole_though_only_changes_travel),
		cmocka_unit_test(a_queue_in_one_direction_does_not_move_the_offset),
		cmocka_unit_test(the_offset_follows_drift_through_noisy_exchanges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
