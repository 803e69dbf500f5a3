#include "control/messages_load.h"

#include "control/messages.h"

/* A third of the largest message. */
enum { MAX_REPORTS = 4096 };

/* Small enough that the sum over all QPs and threads cannot overflow. */
#define MAX_TOTAL (INT64_MAX / RS_MAX_THREADS)

void rs_load_totals_of(const struct rs_load *load, size_t qp_count, int64_t time_ns,
		       struct rs_load_totals *totals)
{
	totals->time_ns = time_ns;
	totals->qp_count = qp_count;
	for (enum rs_message_counter count = 0; count < RS_MESSAGE_COUNTERS; count++)
		totals->counts[count] = rs_load_count(load, count);
	for (size_t qp = 0; qp < qp_count; qp++)
		totals->qps[qp] = rs_load_qp(load, qp);
}

/* Fills @values from a list of exactly @count whole numbers, none negative. */
static bool read_numbers(const json_t *list, size_t count, uint64_t *values)
{
	for (size_t i = 0; i < count; i++) {
		const json_t *item = json_array_get(list, i);

		values[i] = (uint64_t)json_integer_value(item);
		if (!json_is_integer(item) || values[i] > INT64_MAX)
			return false;
	}
	return json_array_size(list) == count;
}

json_t *rs_sent_to_json(const struct rs_load *load, size_t qp_count, bool cut)
{
	json_t *messages = json_array();

	for (size_t qp = 0; qp < qp_count; qp++)
		json_array_append_new(messages,
				      json_integer((json_int_t)rs_load_qp(load, qp).sent));
	return json_pack("{ss so sb}", "type", "sent", "messages", messages, "cut", cut);
}

int rs_sent_from_json(const json_t *message, struct rs_load *load, size_t qp_count,
		      struct rs_error *err)
{
	uint64_t sent[RS_MAX_QPS];

	if (!read_numbers(json_object_get(message, "messages"), qp_count, sent))
		return rs_malformed("messages", err);
	rs_load_expect(load, sent);
	return 0;
}

json_t *rs_progress_to_json(struct rs_load *load, const struct rs_load_totals *totals, bool *all)
{
	json_t *reports = json_array(), *qps = json_array(), *counts = json_object();
	struct rs_progress report;

	while (json_array_size(reports) < MAX_REPORTS && rs_load_take(load, &report))
		json_array_append_new(
			reports,
			json_pack("[iIIIIi]", report.stream, (json_int_t)report.polled_ns,
				  (json_int_t)report.completed_ns, (json_int_t)report.bytes,
				  (json_int_t)report.gap_ns, report.after_drop));
	*all = json_array_size(reports) < MAX_REPORTS;
	for (const struct rs_qp_progress *qp = totals->qps; qp < totals->qps + totals->qp_count;
	     qp++)
		json_array_append_new(
			qps, json_pack("[II]", (json_int_t)qp->bytes, (json_int_t)qp->moved_ns));
	for (enum rs_message_counter count = 0; count < RS_MESSAGE_COUNTERS; count++)
		json_object_set_new(counts, rs_message_counter_name(count),
				    json_integer((json_int_t)totals->counts[count]));
	return json_pack("{ss sI so so so}", "type", "progress", "time_ns",
			 (json_int_t)totals->time_ns, "reports", reports, "qps", qps, "messages",
			 counts);
}

int rs_load_totals_from_json(const json_t *message, struct rs_load_totals *totals,
			     struct rs_error *err)
{
	const json_t *qps = json_object_get(message, "qps");
	int64_t total;

	if (rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &totals->time_ns, err))
		return -err->code;
	for (enum rs_message_counter count = 0; count < RS_MESSAGE_COUNTERS; count++) {
		if (rs_get_integer(json_object_get(message, "messages"),
				   rs_message_counter_name(count), 0, MAX_TOTAL, &total, err))
			return -err->code;
		totals->counts[count] = (uint64_t)total;
	}
	for (size_t qp = 0; qp < totals->qp_count; qp++) {
		uint64_t pair[2];

		if (!read_numbers(json_array_get(qps, qp), 2, pair) || pair[1] > RS_MAX_TIME_NS)
			return rs_malformed("qps", err);
		totals->qps[qp] =
			(struct rs_qp_progress){ .bytes = pair[0], .moved_ns = (int64_t)pair[1] };
	}
	return 0;
}

int rs_report_from_json(const json_t *report, size_t threads, struct rs_progress *progress,
			struct rs_error *err)
{
	enum { THREAD, POLLED, COMPLETED, BYTES, GAP, AFTER_DROP, FIELDS };
	uint64_t fields[FIELDS];

	if (!read_numbers(report, FIELDS, fields) || fields[THREAD] >= threads ||
	    fields[POLLED] > RS_MAX_TIME_NS || fields[COMPLETED] > fields[POLLED] ||
	    fields[GAP] > fields[POLLED])
		return rs_malformed("reports", err);
	*progress = (struct rs_progress){
		.stream = (uint8_t)fields[THREAD],
		.polled_ns = (int64_t)fields[POLLED],
		.completed_ns = (int64_t)fields[COMPLETED],
		.bytes = fields[BYTES],
		.gap_ns = (int64_t)fields[GAP],
		.after_drop = fields[AFTER_DROP] != 0,
	};
	return 0;
}
