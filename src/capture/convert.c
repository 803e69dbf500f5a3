/* A capture file becomes a run folder. The direction and the rows' length are known only at its
 * end. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "interarrival.h"
#include "pcap_reader.h"
#include "record/input.h"
#include "record/manifest.h"
#include "replay.h"
#include "spool.h"

enum { MAX_ROWS = 10000000 };
/* Without a series, capture.csv cuts the capture into about this many intervals. */
enum { THIN_INTERVALS = 100 };

struct conversion {
	const struct rs_input *input;
	const char *folder;
	struct rs_capture_file file;
	struct rs_replay_plan plan;
	bool has_series;
	int64_t start_ns; /* Time 0, counted from the file's first packet. */
	json_t *manifest;
	struct rs_interarrival gaps;
	struct rs_packet_spool spool;
	struct rs_packet_stats stats;
};

static bool recognizes(const char *head, size_t size)
{
	/* pcap in microseconds, in nanoseconds, and as Kuznetzov's tcpdump wrote it. */
	static const uint32_t magics[] = { 0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34 };
	const uint32_t pcapng_block = 0x0a0d0d0a, pcapng_magic = 0x1a2b3c4d;
	uint32_t words[3] = { 0 };

	memcpy(words, head, size < sizeof(words) ? size : sizeof(words));
	for (size_t i = 0; i < RS_COUNT_OF(magics); i++)
		if (words[0] == magics[i] || words[0] == __builtin_bswap32(magics[i]))
			return true;
	/* The block's type alone could be blank lines. */
	return words[0] == pcapng_block &&
	       (words[2] == pcapng_magic || words[2] == __builtin_bswap32(pcapng_magic));
}

static int read_packets(struct conversion *job, struct rs_error *err)
{
	struct rs_capture_file *file = &job->file;

	if (rs_packet_spool_open(&job->spool, job->folder, err) ||
	    rs_capture_file_open(rs_input_bytes_path(job->input), file, err))
		return -err->code;
	while (rs_capture_file_next(file)) {
		rs_packet_stats_add(&job->stats, &file->packet, file->wire_bytes, file->time_ns);
		if (file->packet.payload_bytes)
			rs_interarrival_add(&job->gaps, file->time_ns);
		if (rs_packet_is_wanted(&file->packet))
			rs_packet_spool_put(&job->spool, &file->packet, file->time_ns);
	}
	rs_capture_file_close(file);
	return rs_packet_spool_rewind(&job->spool, err);
}

static int check_content(const struct conversion *job, struct rs_error *err)
{
	const struct rs_capture_file *file = &job->file;
	const struct rs_packet_stats *stats = &job->stats;
	const char *path = job->input->path;
	char readable[128];

	snprintf(readable, sizeof(readable),
		 "it has %" PRIu64 " packets, %" PRIu64 " bytes in %.6f s", stats->packets,
		 stats->wire_bytes, rs_seconds(stats->last_ns));
	if (file->problem[0] && !file->packets)
		return rs_refuse(err,
				 "if it was cut short, copy it again; if its interfaces differ in "
				 "snapshot length: "
				 "editcap -F nsecpcap FILE NEW; if in type, keep one: tshark -r "
				 "FILE -Y 'frame.interface_id == 0' -F pcap -w NEW",
				 "no packet of the capture %s can be read: %s", path,
				 file->problem);
	if (stats->kinds[RS_PACKET_INFINIBAND] && !stats->flows.count)
		return rs_refuse(
			err, "open it in Wireshark, or capture on a port that runs RoCE",
			"%s holds native InfiniBand (link type %d), and only RoCE is decoded: %s",
			path, file->link_type, readable);
	if (!rs_can_decode(file->link_type))
		return rs_refuse(
			err, "capture on an Ethernet device, or on `any`",
			"%s has link type %d (%s), which is not decoded: %s", path, file->link_type,
			pcap_datalink_val_to_description_or_dlt(file->link_type), readable);
	return 0;
}

static int make_plan(struct conversion *job, struct rs_error *err)
{
	struct rs_replay_plan *plan = &job->plan;
	const struct rs_payload_direction *direction = &plan->direction;
	int64_t asked_ns = job->input->interval_ns, span_ns;

	if (!rs_main_direction(&job->stats.flows, &plan->direction))
		return rs_out_of_memory(err);
	span_ns = direction->last_ns - direction->first_ns;
	plan->sight = rs_packet_stats_sight(&job->stats);
	plan->grain_ns = rs_granularity_ns(&job->gaps);
	plan->coarse_stamps =
		!job->gaps.fine_stamps && plan->grain_ns < RS_STAMP_ERRORS_PER_ROW * RS_US;
	plan->interval_ns =
		asked_ns ? asked_ns
			 : rs_interval_for_capture(span_ns, direction->packets, &job->gaps);
	job->has_series = plan->interval_ns && span_ns > plan->interval_ns;
	if (!plan->interval_ns)
		plan->interval_ns = rs_round_interval(job->stats.last_ns / THIN_INTERVALS);
	if (!job->has_series)
		return 0;
	if (span_ns / plan->interval_ns > MAX_ROWS)
		return rs_refuse(err, "give a longer --interval, or none",
				 "%s of data in rows of %s would be more than %d rows",
				 rs_format_seconds(rs_seconds(span_ns)).text,
				 rs_format_seconds(rs_seconds(plan->interval_ns)).text, MAX_ROWS);
	job->start_ns = direction->first_ns;
	/* series.csv has whole microseconds, and to round up would make the last row a dip. */
	plan->end_ns = span_ns - span_ns % RS_US;
	return 0;
}

static void warn(const struct conversion *job)
{
	const struct rs_notifier *notifier = &job->input->notifier;
	const struct rs_capture_file *file = &job->file;

	if (file->problem[0])
		rs_notify(notifier,
			  "the capture is cut short or damaged after packet %" PRIu64
			  " (%s); this is what came before",
			  file->packets, file->problem);
	if (file->leaps)
		rs_notify(notifier,
			  "the capture's clock leaps (%" PRIu64
			  " in all), as where files were joined; "
			  "each leap counts as no time, so later times in UTC are off",
			  file->leaps);
	if (job->has_series && file->max_late_ns > job->plan.interval_ns)
		rs_notify(notifier,
			  "packets are up to %s out of order, and count in a later row than their "
			  "own; sort the file first, with reordercap",
			  rs_format_seconds(rs_seconds(file->max_late_ns)).text);
}

static int describe(struct conversion *job, struct rs_error *err)
{
	const struct rs_capture_file *file = &job->file;
	json_t *capture = rs_packet_stats_to_json(&job->stats, &job->plan.direction);

	json_object_set_new(capture, "link_type", json_integer(file->link_type));
	json_object_set_new(capture, "series",
			    job->has_series
				    ? json_pack("{sf}", "start_s", rs_seconds(job->start_ns))
				    : json_null());
	if (file->problem[0])
		json_object_set_new(capture, "ended_early", json_string(file->problem));
	job->manifest = rs_manifest_create(
		"capture", json_pack("{sb so s{sb} so}", "simulated", false, "source",
				     rs_json_text(job->input->path), "settings", "polled", false,
				     "capture", capture));
	rs_manifest_set_start(job->manifest, file->first_utc_ns + job->start_ns);
	return job->manifest ? 0 : rs_out_of_memory(err);
}

/* Writes capture.csv to @out, and with a @replay the series. */
static int write_packets(struct conversion *job, FILE *out, struct rs_replay *replay,
			 struct rs_error *err)
{
	int64_t interval_ns = job->plan.interval_ns, row_end_ns = INT64_MIN, time_ns;
	struct rs_flows *flows = &job->stats.flows;
	struct rs_packet packet;
	int ret = 0;

	memset(flows, 0, sizeof(*flows));
	rs_flows_write_header(out);
	while (!ret && rs_packet_spool_get(&job->spool, &packet, &time_ns)) {
		time_ns -= job->start_ns;
		if (time_ns > row_end_ns) {
			rs_flows_write_rows(flows, out, row_end_ns, false);
			row_end_ns = time_ns < 0 ? time_ns / interval_ns * interval_ns
						 : ((time_ns - 1) / interval_ns + 1) * interval_ns;
		}
		rs_flows_add(flows, &packet, time_ns);
		if (replay)
			ret = rs_replay_add(replay, &packet, time_ns, err);
	}
	rs_flows_write_rows(flows, out, row_end_ns, true);
	if (!ret && ferror(job->spool.file))
		return rs_fail(err, EIO, "give --out, or TMPDIR, a folder on another disk",
			       "cannot read back the temporary copy of the packets");
	return ret;
}

static int write_tables(struct conversion *job, struct rs_replay *replay, struct rs_error *err)
{
	struct rs_path path = rs_path("%s/" RS_FLOWS_FILE, job->folder);
	FILE *out = rs_create_run_file(job->folder, RS_FLOWS_FILE, err);
	int ret;

	if (!out)
		return -err->code;
	ret = write_packets(job, out, replay, err);
	if (!ret && (fflush(out) != 0 || ferror(out)))
		ret = rs_write_failed(err, errno, path.text);
	if (fclose(out) != 0 && !ret)
		ret = rs_write_failed(err, errno, path.text);
	if (ret)
		unlink(path.text);
	return ret;
}

static int write_run(struct conversion *job, struct rs_error *err)
{
	/* No notices: a forecast of the disk that a live run will take does not apply. */
	const struct rs_row_listener listener = { 0 };
	struct rs_run_writer *writer =
		rs_run_writer_open(job->folder, job->manifest, &listener, err);
	struct rs_ending ending = { 0 };
	struct rs_replay replay;

	if (!writer)
		return -err->code;
	rs_run_writer_set_origin(writer, job->file.first_utc_ns + job->start_ns);
	ending.failed = rs_replay_start(&replay, &job->plan, writer, err) ||
			write_tables(job, &replay, err) ||
			rs_replay_finish(&replay, &ending.end_ns, err);
	if (ending.failed)
		ending.end_ns = ending.stopped_ns = replay.completed.completed_ns;
	return rs_run_writer_close(writer, &ending, err);
}

static int write_folder(struct conversion *job, struct rs_error *err)
{
	if (job->has_series)
		return write_run(job, err);
	if (write_tables(job, NULL, err))
		return -err->code;
	return rs_manifest_save(job->folder, job->manifest, err);
}

static int convert(const struct rs_input *input, const char *folder, struct rs_error *err)
{
	struct conversion *job = calloc(1, sizeof(*job));
	int ret;

	if (!job)
		return rs_out_of_memory(err);
	job->input = input;
	job->folder = folder;
	if (read_packets(job, err) || check_content(job, err) || make_plan(job, err) ||
	    describe(job, err)) {
		ret = -err->code;
	} else {
		warn(job);
		ret = write_folder(job, err);
	}
	rs_packet_spool_close(&job->spool);
	json_decref(job->manifest);
	free(job);
	return ret;
}

const struct rs_converter rs_capture_converter = { recognizes, convert };
