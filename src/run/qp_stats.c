#include "qp_stats.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/fairness.h"
#include "base/json.h"
#include "record/format.h"

/* The main thread reads the QPs at its turns. With many of them, the file must stay small. */
#define MIN_ROW_NS (100 * RS_MS)
#define ROW_NS_PER_QP RS_MS
/* A turn that comes a little early does not make the row half as long again. */
#define SLACK_NS (20 * RS_MS)

static int flush(struct rs_carried *carried, struct rs_error *err)
{
	fputc('\n', carried->table);
	return fflush(carried->table) ? rs_write_failed(err, errno, carried->path.text) : 0;
}

int rs_carried_open(struct rs_carried *carried, const struct rs_endpoint *endpoint,
		    const char *folder, struct rs_error *err)
{
	carried->flow = *rs_endpoint_flow(endpoint);
	for (size_t qp = 0; qp < (size_t)carried->flow.qps; qp++)
		carried->lids[qp] = rs_endpoint_lids(endpoint, qp);
	if (carried->flow.qps == 1)
		return 0;
	carried->path = rs_path("%s/" RS_QPS_FILE, folder);
	carried->table = fopen(carried->path.text, "wxe");
	if (!carried->table)
		return rs_write_failed(err, errno, carried->path.text);
	fputs("time_s,length_s,fairness", carried->table);
	for (int64_t qp = 0; qp < carried->flow.qps; qp++)
		fprintf(carried->table, ",qp%d_gbps", (int)qp);
	return flush(carried, err);
}

static const struct rs_standing *forward(const struct rs_carried *carried,
					 const struct rs_drive *drive)
{
	return rs_drive_standing(drive, rs_end_measuring(&carried->flow, RS_CLIENT));
}

int rs_carried_follow(struct rs_carried *carried, const struct rs_drive *drive, int64_t from_ns,
		      int64_t end_ns, int64_t interval_ns, struct rs_error *err)
{
	const struct rs_standing *now = forward(carried, drive), *before = &carried->written;
	int64_t length_ns = now->time_ns - before->time_ns;
	double gbps[RS_MAX_QPS], fairness;

	if (!carried->table || from_ns + now->time_ns > end_ns ||
	    length_ns + SLACK_NS <
		    MAX(interval_ns, MAX(MIN_ROW_NS, carried->flow.qps * ROW_NS_PER_QP)))
		return 0;
	for (size_t qp = 0; qp < now->qp_count; qp++)
		gbps[qp] = ((double)now->qps[qp].bytes - (double)before->qps[qp].bytes) * 8 /
			   (double)length_ns;
	fairness = rs_fairness(gbps, now->qp_count);
	fprintf(carried->table, "%.6f,%.6f,", rs_seconds(from_ns + now->time_ns),
		rs_seconds(length_ns));
	if (!isnan(fairness))
		fprintf(carried->table, "%.4f", fairness);
	for (size_t qp = 0; qp < now->qp_count; qp++)
		fprintf(carried->table, ",%.6f", gbps[qp]);
	carried->written = *now;
	return flush(carried, err);
}

static void add_counts(uint64_t counts[RS_COUNTS], const struct rs_standing *sender,
		       const struct rs_standing *receiver)
{
	uint64_t seen = receiver->counts[RS_MESSAGES_RECEIVED] +
			receiver->counts[RS_MESSAGES_LOST_IN_FABRIC] +
			receiver->counts[RS_MESSAGES_LOST_NO_BUFFER];

	/* A sender that was cut short has not seen its last completions. */
	counts[RS_MESSAGES_SENT] += MAX(sender->counts[RS_MESSAGES_SENT], seen);
	for (enum rs_count count = RS_MESSAGES_RECEIVED; count < RS_COUNTS; count++)
		counts[count] += receiver->counts[count];
}

void rs_carried_add(struct rs_carried *carried, const struct rs_drive *drive)
{
	const struct rs_standing *client = rs_drive_standing(drive, RS_CLIENT),
				 *server = rs_drive_standing(drive, RS_SERVER),
				 *last = forward(carried, drive);
	int64_t longest_ns = 0;

	for (size_t qp = 0; qp < last->qp_count; qp++)
		longest_ns = MAX(longest_ns, last->qps[qp].moved_ns);
	/* With -n, all carry the same, and the faster ones are done sooner. */
	for (size_t qp = 0; qp < last->qp_count; qp++) {
		carried->qp_bytes[qp] += (double)last->qps[qp].bytes;
		carried->qp_seconds[qp] +=
			rs_seconds(carried->flow.messages ? last->qps[qp].moved_ns : longest_ns);
	}
	add_counts(carried->counts[RS_CLIENT], client, server);
	add_counts(carried->counts[RS_SERVER], server, client);
	carried->inexact |= !rs_drive_is_complete(drive);
	carried->written = (struct rs_standing){ 0 };
}

static json_t *messages_to_json(const struct rs_carried *carried, enum rs_end sender)
{
	const uint64_t *counts = carried->counts[sender];
	uint64_t lost = counts[RS_MESSAGES_LOST_IN_FABRIC] + counts[RS_MESSAGES_LOST_NO_BUFFER];
	/* A queue too long to drain goes on sending after the receiver has closed its count. */
	bool exact = !carried->inexact &&
		     counts[RS_MESSAGES_SENT] == counts[RS_MESSAGES_RECEIVED] + lost;
	json_t *json = json_pack("{sI sb}", "lost", (json_int_t)lost, "exact", exact);

	for (enum rs_count count = 0; count < RS_COUNTS; count++)
		json_object_set_new(json, rs_count_name(count),
				    json_integer((json_int_t)counts[count]));
	return json;
}

static json_t *qps_to_json(const struct rs_carried *carried)
{
	json_t *list = json_array();

	for (size_t qp = 0; qp < (size_t)carried->flow.qps; qp++) {
		double bytes = carried->qp_bytes[qp], seconds = carried->qp_seconds[qp];
		json_t *json =
			json_pack("{sf}", "gbps", seconds > 0 ? bytes * 8 / 1e9 / seconds : 0);

		if (carried->lids[qp].far)
			json_object_update_new(json,
					       json_pack("{si si}", "slid", carried->lids[qp].own,
							 "dlid", carried->lids[qp].far));
		json_array_append_new(list, json);
	}
	return list;
}

void rs_carried_close(struct rs_carried *carried, struct rs_recording *recording)
{
	const struct rs_flow *flow = &carried->flow;

	if (carried->table)
		fclose(carried->table);
	if (flow->qps > 1 || carried->lids->far)
		rs_recording_note(recording, "per_qp", qps_to_json(carried));
	if (rs_flow_is_lossy(flow))
		rs_recording_note(recording, "messages", messages_to_json(carried, RS_CLIENT));
	if (rs_flow_is_lossy(flow) && flow->both_ways)
		rs_recording_note(recording, "messages_reverse",
				  messages_to_json(carried, RS_SERVER));
}
