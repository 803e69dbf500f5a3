#include "capture/live.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/thread.h"
#include "device.h"
#include "packet_stats.h"
#include "pcap_writer.h"

/* Packets between two reads of the clock. */
enum { BATCH = 256 };
#define LONGEST_SLEEP_NS (20 * RS_MS)
/* At the end, what the kernel still holds is read for this long at most. */
#define DRAIN_NS (250 * RS_MS)
#define STOP_WAIT_NS (2 * RS_SECOND)

struct rs_capture {
	struct rs_tap tap;
	const struct rs_notifier *notifier;
	pthread_t thread;
	_Atomic int64_t pace_ns;
	atomic_bool stopping;

	struct rs_path folder;
	int64_t origin_ns;
	atomic_bool has_folder; /* The two above are then the thread's. */

	pthread_mutex_t lock;
	struct rs_sample_queue *queue; /* NULL once the thread is given up as stuck. */

	/* The thread's own, until it is joined. */
	int64_t start_ns;
	bool has_more;
	char failure[PCAP_ERRBUF_SIZE];
	struct rs_pcap_writer writer;
	struct rs_packet_stats stats;
};

static void put_sample(struct rs_capture *capture, struct rs_visibility sight, int64_t now_ns)
{
	struct rs_sample *sample = rs_capture_sample(capture->stats.flows.totals, sight, now_ns);

	pthread_mutex_lock(&capture->lock);
	if (sample && capture->queue)
		rs_sample_queue_put(capture->queue, sample);
	else
		rs_sample_destroy(sample);
	pthread_mutex_unlock(&capture->lock);
}

static void on_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *bytes)
{
	struct rs_capture *capture = (struct rs_capture *)context;
	struct rs_packet packet;

	rs_decode(pcap_datalink(capture->tap.pcap), bytes, header->caplen, &packet);
	rs_packet_stats_add(&capture->stats, &packet, header->len, 0);
	rs_pcap_writer_add(&capture->writer, header, bytes, &packet);
}

/* The RDMA sniffer blocks if it is read while it has nothing, so this always asks first. */
static void read_batch(struct rs_capture *capture, int64_t wait_ns)
{
	struct pollfd ready = { pcap_get_selectable_fd(capture->tap.pcap), POLLIN, 0 };
	struct timespec wait = rs_timespec(wait_ns < LONGEST_SLEEP_NS ? wait_ns : LONGEST_SLEEP_NS);
	bool readable = capture->has_more || ppoll(&ready, 1, &wait, NULL) > 0;
	int count;

	if (capture->has_folder && !capture->writer.folder)
		rs_pcap_writer_open(&capture->writer, capture->tap.pcap, capture->folder.text);
	if (!readable)
		return;
	count = pcap_dispatch(capture->tap.pcap, BATCH, on_packet, (u_char *)capture);
	capture->has_more = count == BATCH;
	if (count < 0)
		snprintf(capture->failure, sizeof(capture->failure), "%s",
			 pcap_geterr(capture->tap.pcap)[0] ? pcap_geterr(capture->tap.pcap)
							   : strerror(errno));
}

static void end_interval(struct rs_capture *capture, int64_t now_ns, bool last)
{
	put_sample(capture, rs_packet_stats_sight(&capture->stats), now_ns);
	if (capture->writer.folder)
		rs_pcap_writer_flush(&capture->writer, &capture->stats.flows,
				     now_ns - capture->origin_ns, last);
}

static void *listen_to_device(void *context)
{
	struct rs_capture *capture = context;
	int64_t now_ns = capture->start_ns, sampled_ns = now_ns, drained_ns;

	while (!capture->stopping && !capture->failure[0]) {
		int64_t pace_ns = capture->pace_ns, next_ns = sampled_ns + pace_ns;

		read_batch(capture, next_ns > now_ns ? next_ns - now_ns : 0);
		now_ns = rs_now_ns();
		if (now_ns >= next_ns) {
			end_interval(capture, now_ns, false);
			sampled_ns = now_ns - (now_ns - next_ns) % pace_ns;
		}
	}
	drained_ns = rs_now_ns() + DRAIN_NS;
	for (bool more = !capture->failure[0]; more;
	     more = capture->has_more && rs_now_ns() < drained_ns)
		read_batch(capture, 0);
	now_ns = rs_now_ns();
	capture->stats.last_ns = now_ns - capture->start_ns;
	end_interval(capture, now_ns, true);
	rs_pcap_writer_close(&capture->writer);
	return NULL;
}

static void destroy(struct rs_capture *capture)
{
	pcap_close(capture->tap.pcap);
	pthread_mutex_destroy(&capture->lock);
	free(capture);
}

struct rs_capture *rs_capture_start(const struct rs_source_port *port, const char *device,
				    int64_t pace_ns, struct rs_sample_queue *queue,
				    const struct rs_notifier *notifier)
{
	struct rs_capture *capture = calloc(1, sizeof(*capture));
	struct rs_error err;

	if (!capture) {
		rs_out_of_memory(&err);
	} else if (rs_tap_open(port, device, &capture->tap, notifier, &err)) {
		free(capture);
	} else {
		pthread_mutex_init(&capture->lock, NULL);
		capture->queue = queue;
		capture->notifier = notifier;
		capture->pace_ns = pace_ns;
		capture->start_ns = rs_now_ns();
		put_sample(capture, (struct rs_visibility){ true, true, true }, capture->start_ns);
		if (!rs_thread_start(&capture->thread, "capture", listen_to_device, capture, &err))
			return capture;
		destroy(capture);
	}
	rs_notify(notifier, "packets will not be captured: %s; %s", err.cause, err.remedy);
	return NULL;
}

void rs_capture_set_pace(struct rs_capture *capture, int64_t pace_ns)
{
	if (capture)
		capture->pace_ns = pace_ns;
}

void rs_capture_save(struct rs_capture *capture, const char *folder, int64_t origin_ns)
{
	if (!capture)
		return;
	capture->folder = rs_path("%s", folder);
	capture->origin_ns = origin_ns;
	capture->has_folder = true;
}

static void describe_files(json_t *json, const struct rs_capture *capture)
{
	const struct rs_pcap_writer *writer = &capture->writer;

	if (writer->failure.code)
		json_object_set_new(json, "save_failure", rs_json_text(writer->failure.cause));
	else if (writer->folder)
		json_object_set_new(json, "saved",
				    json_pack("{ss sI sb}", "file", RS_HEADERS_FILE, "packets",
					      (json_int_t)writer->packets, "full", writer->full));
}

static json_t *describe(const struct rs_capture *capture, uint64_t moved_bytes)
{
	const struct rs_tap *tap = &capture->tap;
	struct rs_payload_direction direction;
	struct pcap_stat statistics;
	json_t *json;

	if (!rs_main_direction(&capture->stats.flows, &direction))
		return NULL;
	json = rs_packet_stats_to_json(&capture->stats, &direction);
	json_object_set_new(json, "device", json_string(tap->name));
	json_object_set_new(json, "method",
			    json_string(tap->is_sniffer ? "RDMA sniffer" : "packet socket"));
	rs_json_set_number(json, "share_seen",
			   moved_bytes ? (double)direction.payload_bytes / (double)moved_bytes
				       : NAN);
	/* The sniffer always says 0. */
	json_object_set_new(json, "dropped",
			    !tap->is_sniffer && pcap_stats(tap->pcap, &statistics) == 0
				    ? json_integer(statistics.ps_drop)
				    : json_null());
	if (capture->failure[0]) {
		json_object_set_new(json, "ended_early", rs_json_text(capture->failure));
		rs_notify(capture->notifier, "the capture on %s ended early: %s", tap->name,
			  rs_json_get_text(json, "ended_early"));
	}
	describe_files(json, capture);
	return json;
}

json_t *rs_capture_stop(struct rs_capture *capture, uint64_t moved_bytes)
{
	struct timespec deadline = rs_timespec(rs_utc_now_ns() + STOP_WAIT_NS);
	json_t *json;

	if (!capture)
		return NULL;
	capture->stopping = true;
	if (pthread_timedjoin_np(capture->thread, NULL, &deadline) == 0) {
		json = describe(capture, moved_bytes);
		destroy(capture);
		return json;
	}
	/* It keeps its memory, and the run ends without it. */
	pthread_mutex_lock(&capture->lock);
	capture->queue = NULL;
	pthread_mutex_unlock(&capture->lock);
	pthread_detach(capture->thread);
	rs_notify(capture->notifier,
		  "the capture on %s is stuck in its device or the disk; its totals are left out",
		  capture->tap.name);
	return NULL;
}
