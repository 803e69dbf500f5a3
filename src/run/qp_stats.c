#include "qp_stats.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/fairness.h"
#include "record/format.h"

/* The main thread reads the QPs at each poll. With many of them, the file must stay small. */
#define MIN_ROW_NS (100 * RS_MS)
#define ROW_NS_PER_QP RS_MS
/* A poll that comes a little early does not make the row half as long again. */
#define SLACK_NS (20 * RS_MS)

static int flush(struct rs_qp_stats *stats, struct rs_error *err)
{
	fputc('\n', stats->table);
	return fflush(stats->table) ? rs_write_failed(err, errno, stats->path.text) : 0;
}

int rs_qp_stats_open(struct rs_qp_stats *stats, const struct rs_endpoint *endpoint,
		     const char *folder, struct rs_error *err)
{
	stats->flow = *rs_endpoint_flow(endpoint);
	for (size_t qp = 0; qp < (size_t)stats->flow.qps; qp++)
		stats->lids[qp] = rs_endpoint_lids(endpoint, qp);
	if (stats->flow.qps == 1)
		return 0;
	stats->path = rs_path("%s/" RS_QPS_FILE, folder);
	stats->table = fopen(stats->path.text, "wxe");
	if (!stats->table)
		return rs_write_failed(err, errno, stats->path.text);
	fputs("time_s,length_s,fairness", stats->table);
	for (int64_t qp = 0; qp < stats->flow.qps; qp++)
		fprintf(stats->table, ",qp%d_gbps", (int)qp);
	return flush(stats, err);
}

static const struct rs_load_totals *forward(const struct rs_qp_stats *stats,
					    const struct rs_load_control *control)
{
	return rs_load_control_totals(control, rs_end_measuring(&stats->flow, RS_CLIENT));
}

int rs_qp_stats_update(struct rs_qp_stats *stats, const struct rs_load_control *control,
		       int64_t from_ns, int64_t end_ns, int64_t interval_ns, struct rs_error *err)
{
	const struct rs_load_totals *now = forward(stats, control), *before = &stats->written;
	int64_t length_ns = now->time_ns - before->time_ns;
	double gbps[RS_MAX_QPS], fairness;

	if (!stats->table || from_ns + now->time_ns > end_ns ||
	    length_ns + SLACK_NS <
		    MAX(interval_ns, MAX(MIN_ROW_NS, stats->flow.qps * ROW_NS_PER_QP)))
		return 0;
	for (size_t qp = 0; qp < now->qp_count; qp++)
		gbps[qp] = ((double)now->qps[qp].bytes - (double)before->qps[qp].bytes) * 8 /
			   (double)length_ns;
	fairness = rs_fairness(gbps, now->qp_count);
	fprintf(stats->table, "%.6f,%.6f,", rs_seconds(from_ns + now->time_ns),
		rs_seconds(length_ns));
	if (!isnan(fairness))
		fprintf(stats->table, "%.4f", fairness);
	for (size_t qp = 0; qp < now->qp_count; qp++)
		fprintf(stats->table, ",%.6f", gbps[qp]);
	stats->written = *now;
	return flush(stats, err);
}

static void add_counts(uint64_t counts[RS_MESSAGE_COUNTERS], const struct rs_load_totals *sender,
		       const struct rs_load_totals *receiver)
{
	uint64_t seen = receiver->counts[RS_MESSAGES_RECEIVED] +
			receiver->counts[RS_MESSAGES_LOST_IN_FABRIC] +
			receiver->counts[RS_MESSAGES_LOST_NO_BUFFER];

	/* A sender that was cut short has not seen its last completions. */
	counts[RS_MESSAGES_SENT] += MAX(sender->counts[RS_MESSAGES_SENT], seen);
	for (enum rs_message_counter count = RS_MESSAGES_RECEIVED; count < RS_MESSAGE_COUNTERS;
	     count++)
		counts[count] += receiver->counts[count];
}

static int64_t last_moved_ns(const struct rs_load_totals *totals)
{
	int64_t last_ns = 0;

	for (size_t qp = 0; qp < totals->qp_count; qp++)
		last_ns = MAX(last_ns, totals->qps[qp].moved_ns);
	return last_ns;
}

static double counted_gbps(const struct rs_load_totals *totals)
{
	double bits = 0;

	for (size_t qp = 0; qp < totals->qp_count; qp++)
		bits += 8 * (double)totals->qps[qp].bytes;
	return bits > 0 ? bits / (double)last_moved_ns(totals) : NAN;
}

void rs_qp_stats_add(struct rs_qp_stats *stats, const struct rs_load_control *control)
{
	const struct rs_load_totals *client = rs_load_control_totals(control, RS_CLIENT),
				    *server = rs_load_control_totals(control, RS_SERVER),
				    *last = forward(stats, control);
	int64_t longest_ns = last_moved_ns(last);

	stats->counted_gbps[RS_CLIENT] = counted_gbps(last);
	stats->counted_gbps[RS_SERVER] = counted_gbps(last == client ? server : client);
	/* With -n, all carry the same, and the faster ones are done sooner. */
	for (size_t qp = 0; qp < last->qp_count; qp++) {
		stats->qp_bytes[qp] += (double)last->qps[qp].bytes;
		stats->qp_seconds[qp] +=
			rs_seconds(stats->flow.messages ? last->qps[qp].moved_ns : longest_ns);
	}
	add_counts(stats->counts[RS_CLIENT], client, server);
	add_counts(stats->counts[RS_SERVER], server, client);
	stats->inexact |= !rs_load_control_is_complete(control);
	stats->written = (struct rs_load_totals){ 0 };
}

static json_t *messages_to_json(const struct rs_qp_stats *stats, enum rs_end sender)
{
	const uint64_t *counts = stats->counts[sender];
	uint64_t lost = counts[RS_MESSAGES_LOST_IN_FABRIC] + counts[RS_MESSAGES_LOST_NO_BUFFER];
	/* A queue too long to drain goes on sending after the receiver has closed its count. */
	bool exact =
		!stats->inexact && counts[RS_MESSAGES_SENT] == counts[RS_MESSAGES_RECEIVED] + lost;
	json_t *json = json_pack("{sI sb}", "lost", (json_int_t)lost, "exact", exact);

	for (enum rs_message_counter count = 0; count < RS_MESSAGE_COUNTERS; count++)
		json_object_set_new(json, rs_message_counter_name(count),
				    json_integer((json_int_t)counts[count]));
	return json;
}

static json_t *qps_to_json(const struct rs_qp_stats *stats)
{
	json_t *list = json_array();

	for (size_t qp = 0; qp < (size_t)stats->flow.qps; qp++) {
		double bytes = stats->qp_bytes[qp], seconds = stats->qp_seconds[qp];
		json_t *json =
			json_pack("{sf}", "gbps", seconds > 0 ? bytes * 8 / 1e9 / seconds : 0);

		if (stats->lids[qp].remote)
			json_object_update_new(json,
					       json_pack("{si si}", "slid", stats->lids[qp].own,
							 "dlid", stats->lids[qp].remote));
		json_array_append_new(list, json);
	}
	return list;
}

void rs_qp_stats_close(struct rs_qp_stats *stats, struct rs_run_writer *writer)
{
	const struct rs_flow *flow = &stats->flow;

	if (stats->table)
		fclose(stats->table);
	if (flow->messages)
		rs_run_writer_note(writer, "counted_gbps",
				   rs_json_number(stats->counted_gbps[RS_CLIENT]));
	if (flow->messages && flow->both_ways)
		rs_run_writer_note(writer, "counted_gbps_reverse",
				   rs_json_number(stats->counted_gbps[RS_SERVER]));
	if (flow->qps > 1 || stats->lids->remote)
		rs_run_writer_note(writer, "per_qp", qps_to_json(stats));
	if (rs_flow_is_lossy(flow))
		rs_run_writer_note(writer, "messages", messages_to_json(stats, RS_CLIENT));
	if (rs_flow_is_lossy(flow) && flow->both_ways)
		rs_run_writer_note(writer, "messages_reverse", messages_to_json(stats, RS_SERVER));
}
