#include "latency/messages.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "control/messages.h"

enum { MAX_HOST_SETTINGS_KEYS = 64 };

/* A year is the longest -D. */
#define MAX_DURATION_NS (366 * INT64_C(86400) * RS_SECOND)
/* Keeps sums over any run far from overflow. */
#define MAX_PER_SLICE INT64_C(0xffffffff)

json_t *rs_ping_plan_to_json(const struct rs_ping_plan *plan)
{
	return json_pack("{ss sI sI sI sI}", "type", RS_LATENCY_START, "interval_ns",
			 (json_int_t)plan->interval_ns, "duration_ns",
			 (json_int_t)plan->duration_ns, "pings", (json_int_t)plan->pings,
			 "timeout_ns", (json_int_t)plan->timeout_ns);
}

int rs_ping_plan_from_json(const json_t *message, struct rs_ping_plan *plan, struct rs_error *err)
{
	if (rs_get_integer(message, "interval_ns", RS_MIN_PING_INTERVAL_NS, RS_MAX_PING_INTERVAL_NS,
			   &plan->interval_ns, err) ||
	    rs_get_integer(message, "duration_ns", 0, MAX_DURATION_NS, &plan->duration_ns, err) ||
	    rs_get_integer(message, "pings", !plan->duration_ns, RS_MAX_MESSAGES, &plan->pings,
			   err) ||
	    rs_get_integer(message, "timeout_ns", RS_MIN_PING_TIMEOUT_NS, RS_MAX_PING_TIMEOUT_NS,
			   &plan->timeout_ns, err))
		return -err->code;
	return 0;
}

static json_t *spans_to_json(const struct rs_spans *spans)
{
	json_t *list = json_array();

	for (const struct rs_span *span = spans->items; span < spans->items + spans->count; span++)
		json_array_append_new(list, json_pack("[IIIIb]", (json_int_t)span->end_ns,
						      (json_int_t)span->length_ns,
						      (json_int_t)span->gap_ns,
						      (json_int_t)span->number, span->lost));
	return list;
}

static bool is_within(json_int_t value, int64_t max)
{
	return value >= 0 && value <= max;
}

static int spans_from_json(const json_t *message, const char *key, size_t capacity,
			   struct rs_spans *spans, struct rs_error *err)
{
	const json_t *list = json_object_get(message, key);

	if (!json_is_array(list) || json_array_size(list) > capacity)
		return rs_malformed(key, err);
	for (; spans->count < json_array_size(list); spans->count++) {
		json_int_t end_ns, length_ns, gap_ns, number;
		int lost;

		if (json_unpack(json_array_get(list, spans->count), "[IIIIb]", &end_ns, &length_ns,
				&gap_ns, &number, &lost) != 0 ||
		    !is_within(end_ns, RS_MAX_TIME_NS) || !is_within(length_ns, MAX_DURATION_NS) ||
		    !is_within(gap_ns, length_ns) || !is_within(number, UINT32_MAX))
			return rs_malformed(key, err);
		spans->items[spans->count] =
			(struct rs_span){ end_ns, length_ns, gap_ns, (uint32_t)number, lost };
	}
	return 0;
}

static json_t *trips_to_json(const struct rs_histogram *trips)
{
	size_t last = rs_histogram_bin(trips->max_ns);
	json_t *bins = json_array();

	for (size_t bin = rs_histogram_bin(trips->min_ns); bin <= last; bin++)
		if (trips->bins[bin])
			json_array_append_new(
				bins, json_pack("[iI]", (int)bin, (json_int_t)trips->bins[bin]));
	return json_pack("{sI sI sf sf so}", "min_ns", (json_int_t)trips->min_ns, "max_ns",
			 (json_int_t)trips->max_ns, "sum_ns", trips->sum_ns, "sum_squares",
			 trips->sum_squares, "bins", bins);
}

static int trips_from_json(json_t *json, struct rs_histogram *trips, struct rs_error *err)
{
	json_t *bins;

	if (rs_get_integer(json, "max_ns", 0, MAX_DURATION_NS, &trips->max_ns, err) ||
	    rs_get_integer(json, "min_ns", 0, trips->max_ns, &trips->min_ns, err))
		return -err->code;
	if (json_unpack(json, "{sF sF so}", "sum_ns", &trips->sum_ns, "sum_squares",
			&trips->sum_squares, "bins", &bins) != 0 ||
	    !json_is_array(bins) || trips->sum_ns < 0 || trips->sum_squares < 0)
		return rs_malformed("trips", err);
	for (size_t i = 0; i < json_array_size(bins); i++) {
		json_int_t bin, count;

		if (json_unpack(json_array_get(bins, i), "[II]", &bin, &count) != 0 ||
		    (size_t)bin < rs_histogram_bin(trips->min_ns) ||
		    (size_t)bin > rs_histogram_bin(trips->max_ns) ||
		    !is_within(count, MAX_PER_SLICE - (int64_t)trips->count))
			return rs_malformed("bins", err);
		trips->bins[bin] += (uint64_t)count;
		trips->count += (uint64_t)count;
	}
	return 0;
}

json_t *rs_slice_to_json(const struct rs_slice *slice, int64_t number)
{
	return json_pack(
		"{ss sI sI sI sb sb sI sI sI so so so}", "type", RS_LATENCY_SLICE, "number",
		(json_int_t)number, "start_ns", (json_int_t)slice->start_ns, "end_ns",
		(json_int_t)slice->end_ns, "warm_up", slice->warm_up, "done", slice->done, "lost",
		(json_int_t)slice->lost, "late", (json_int_t)slice->late, "longest_gap_ns",
		(json_int_t)slice->longest_gap_ns, "slow", spans_to_json(&slice->slow), "holds",
		spans_to_json(&slice->holds), "trips", trips_to_json(&slice->trips));
}

int rs_slice_from_json(const json_t *message, int64_t number, struct rs_slice *slice,
		       struct rs_error *err)
{
	int64_t lost, late;

	memset(slice, 0, sizeof(*slice));
	if (rs_json_get_integer(message, "number") != number)
		return rs_fail(err, ENOBUFS, "give --out a faster disk, or use a longer --interval",
			       "the remote host's rows came faster than they could be recorded");
	if (rs_get_integer(message, "end_ns", 0, RS_MAX_TIME_NS, &slice->end_ns, err) ||
	    rs_get_integer(message, "start_ns", 0, slice->end_ns, &slice->start_ns, err) ||
	    rs_get_integer(message, "lost", 0, MAX_PER_SLICE, &lost, err) ||
	    rs_get_integer(message, "late", 0, MAX_PER_SLICE, &late, err) ||
	    rs_get_integer(message, "longest_gap_ns", 0, MAX_DURATION_NS, &slice->longest_gap_ns,
			   err) ||
	    spans_from_json(message, "slow", RS_SLOW_PINGS, &slice->slow, err) ||
	    spans_from_json(message, "holds", RS_HOLDS, &slice->holds, err))
		return -err->code;
	slice->warm_up = rs_json_get_flag(message, "warm_up");
	slice->done = rs_json_get_flag(message, "done");
	slice->lost = (uint64_t)lost;
	slice->late = (uint64_t)late;
	return trips_from_json(json_object_get(message, "trips"), &slice->trips, err);
}

json_t *rs_host_settings_from_json(const json_t *message)
{
	json_t *host_settings = json_object(), *value;
	char name[RS_NAME_SIZE], text[128];
	const char *key;

	json_object_foreach(json_object_get(message, "tuning"), key, value) {
		rs_copy_printable(name, sizeof(name), key);
		rs_copy_printable(text, sizeof(text), json_string_value(value));
		if (text[0] && json_object_size(host_settings) < MAX_HOST_SETTINGS_KEYS)
			json_object_set_new(host_settings, name, json_string(text));
	}
	return host_settings;
}
