/* Live capture, on the loopback of a network namespace that holds nothing else. */
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "capture/live.h"
#include "check.h"
#include "frames.h"
#include "src/capture/pcap_writer.h"

static bool has_own_network;
static char notices[2048];

static void remember(void *context, const char *text)
{
	rs_append(notices, sizeof(notices), "%s\n", text);
}

static const struct rs_notifier notifier = { remember, NULL };
static const struct rs_source_port port = { .device = "none0", .port = 1, .netdev = "lo" };
static const struct roce write_middle = { 1, 2, 107, WRITE_MIDDLE, 9, 0, 0, 0, 1000 };

static bool make_own_network(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int control;
	bool up;

	if (unshare(CLONE_NEWNET) != 0)
		return false;
	control = socket(AF_INET, SOCK_DGRAM, 0);
	up = ioctl(control, SIOCSIFFLAGS, &request) == 0;
	close(control);
	return up;
}

static struct rs_capture *start(const char *device, struct rs_sample_queue *sample_queue)
{
	if (!has_own_network) {
		print_message("no right to make a network namespace\n");
		skip();
	}
	notices[0] = '\0';
	return rs_capture_start(&port, device, RS_MS, sample_queue, &notifier);
}

static void send_frames(struct frame frame, int count)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_open_live("lo", 64, false, 1, why);

	assert_non_null(pcap);
	for (int i = 0; i < count; i++)
		assert_int_equal(pcap_inject(pcap, frame.bytes, frame.size), frame.size);
	pcap_close(pcap);
}

static json_int_t count_of(const json_t *json, const char *key)
{
	return json_integer_value(json_object_get(json, key));
}

static void it_counts_and_saves_headers_but_no_payload(void **state)
{
	static const uint64_t wanted[] = { 55, 3, 50, 0, 2, 0, 2 };
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	struct rs_capture *capture = start("", &sample_queue);
	struct frame other = roce_frame(write_middle);
	struct rs_sample *samples, *last;
	struct stat status;
	json_t *json;

	rs_capture_save(capture, scratch_folder(), rs_now_ns());
	other.bytes[37]++; /* Another UDP port. */
	send_frames(other, 4);
	send_frames(roce_frame(write_middle), 50);
	send_frames(roce_frame((struct roce){ 2, 1, 0, CNP, 8, 0, 0, 0, 16 }), 3);
	send_frames(roce_frame((struct roce){ 2, 1, 0, ACK, 8, 0, 0x2c, 4, 0 }), 2);
	send_frames(pfc_frame(3, 100), 2);
	json = rs_capture_stop(capture, 100000);
	assert_contains(notices, "the RDMA sniffer is not used");
	assert_ptr_equal(strchr(notices, '\n'), notices + strlen(notices) - 1);
	assert_int_equal(count_of(json, "not_roce"), 4);
	assert_near(json_number_value(json_object_get(json, "share_seen")), 0.5, 0);
	assert_int_equal(stat(rs_path("%s/capture.pcap", scratch_folder()).text, &status), 0);
	assert_int_equal(status.st_size, 24 + 53 * (16 + 54) + 2 * (16 + 58) + 2 * (16 + 34));

	for (last = samples = rs_sample_queue_take(&sample_queue); last->next;)
		last = last->next;
	for (size_t i = 0; i < RS_COUNT_OF(wanted); i++) {
		assert_true(samples->readings[i].valid && samples->readings[i].raw == 0);
		assert_true(last->readings[i].valid);
		assert_int_equal(last->readings[i].raw, wanted[i]);
	}
	rs_sample_destroy(samples);
	json_decref(json);
}

static void a_blind_capture_keeps_its_pace_and_claims_no_zeros(void **state)
{
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	struct rs_capture *capture = start("", &sample_queue);
	json_t *json;

	rs_sample_destroy(rs_sample_queue_take(&sample_queue));
	for (int seen = 0; seen < 5; rs_sleep_ns(RS_MS)) {
		struct rs_sample *samples = rs_sample_queue_take(&sample_queue);

		for (const struct rs_sample *sample = samples; sample;
		     sample = sample->next, seen++)
			for (size_t i = 0; i < sample->count; i++)
				assert_false(sample->readings[i].valid);
		rs_sample_destroy(samples);
	}
	json = rs_capture_stop(capture, 0);
	assert_true(json_is_null(json_object_get(json, "share_seen")));
	rs_sample_destroy(rs_sample_queue_take(&sample_queue));
	json_decref(json);
}

static void a_folder_that_cannot_be_written_costs_only_the_files(void **state)
{
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	struct rs_capture *capture = start("lo", &sample_queue);
	json_t *json;

	rs_capture_save(capture, rs_path("%s/absent", scratch_folder()).text, 0);
	send_frames(roce_frame(write_middle), 5);
	json = rs_capture_stop(capture, 0);
	assert_int_equal(count_of(json, "ce"), 5);
	assert_null(json_object_get(json, "saved"));
	assert_contains(rs_json_get_text(json, "save_failure"), "absent/capture.csv");
	rs_sample_destroy(rs_sample_queue_take(&sample_queue));
	json_decref(json);
}

static void an_absent_device_costs_one_notice(void **state)
{
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;

	assert_null(start("absent0", &sample_queue));
	assert_contains(notices, "cannot capture on absent0");
	assert_contains(notices, "--capture=DEVICE");
	assert_ptr_equal(strchr(notices, '\n'), notices + strlen(notices) - 1);
	assert_null(rs_sample_queue_take(&sample_queue));
}

static void saving_stops_at_its_bound(void **state)
{
	struct rs_path folder = rs_path("%s/bound", scratch_folder());
	struct frame frame = roce_frame(write_middle);
	struct pcap_pkthdr header = { .caplen = frame.size, .len = frame.size };
	pcap_t *dead = pcap_open_dead(DLT_EN10MB, 256);
	struct rs_packet packet;
	struct rs_pcap_writer pcap_writer;

	mkdir(folder.text, 0700);
	rs_decode(DLT_EN10MB, frame.bytes, frame.size, &packet);
	rs_pcap_writer_open(&pcap_writer, dead, folder.text);
	pcap_writer.bytes = RS_MAX_SAVED_BYTES - 3 * (16 + 54);
	for (int i = 0; i < 10; i++)
		rs_pcap_writer_add(&pcap_writer, &header, frame.bytes, &packet);
	assert_true(pcap_writer.full);
	assert_int_equal(pcap_dump_ftell(pcap_writer.headers), 24 + 3 * (16 + 54));
	rs_pcap_writer_close(&pcap_writer);
	pcap_close(dead);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_counts_and_saves_headers_but_no_payload),
		cmocka_unit_test(a_blind_capture_keeps_its_pace_and_claims_no_zeros),
		cmocka_unit_test(a_folder_that_cannot_be_written_costs_only_the_files),
		cmocka_unit_test(an_absent_device_costs_one_notice),
		cmocka_unit_test(saving_stops_at_its_bound),
	};

	has_own_network = make_own_network();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
