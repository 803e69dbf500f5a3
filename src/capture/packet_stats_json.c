#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "packet_stats.h"

enum { FLOWS_LISTED = 5 };

void rs_capture_set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *histogram(const uint64_t *counts, size_t size, bool hexadecimal)
{
	json_t *json = json_object();
	char key[24];

	for (size_t i = 0; i < size; i++) {
		snprintf(key, sizeof(key), hexadecimal ? "0x%02zx" : "%zu", i);
		if (counts[i])
			rs_capture_set_count(json, key, counts[i]);
	}
	return json;
}

static void add_histograms(json_t *json, const struct rs_packet_stats *stats)
{
	uint64_t dscp[64] = { 0 }, ecn[4] = { 0 };

	for (size_t tos = 0; tos < RS_COUNT_OF(stats->by_tos); tos++) {
		dscp[tos / RS_COUNT_OF(ecn)] += stats->by_tos[tos];
		ecn[tos % RS_COUNT_OF(ecn)] += stats->by_tos[tos];
	}
	json_object_set_new(json, "opcodes",
			    histogram(stats->by_opcode, RS_COUNT_OF(stats->by_opcode), true));
	json_object_set_new(json, "dscp", histogram(dscp, RS_COUNT_OF(dscp), false));
	json_object_set_new(json, "ecn", histogram(ecn, RS_COUNT_OF(ecn), false));
}

static void add_pauses(json_t *list, int priority, const struct rs_pause_counts *counts)
{
	if (counts->pauses)
		json_array_append_new(list,
				      json_pack("{so sI sI sI}", "priority",
						priority < 0 ? json_null() : json_integer(priority),
						"pauses", (json_int_t)counts->pauses, "quanta",
						(json_int_t)counts->quanta, "longest_quanta",
						(json_int_t)counts->longest_quanta));
}

static json_t *pauses_to_json(const struct rs_packet_stats *stats)
{
	json_t *list = json_array();

	add_pauses(list, -1, &stats->link_pauses);
	for (int priority = 0; priority < RS_PAUSE_PRIORITIES; priority++)
		add_pauses(list, priority, &stats->priority_pauses[priority]);
	return list;
}

static json_t *flow_to_json(const struct rs_flow_counts *flow)
{
	json_t *json = json_pack("{ss}", "source", rs_format_source(&flow->key).text);
	bool is_qp = flow->key.qp != RS_NO_QP;

	if (is_qp) {
		json_object_set_new(json, "destination",
				    json_string(rs_format_address(flow->key.destination).text));
		rs_capture_set_count(json, "qp", flow->key.qp);
	}
	for (size_t i = 0; i < RS_COUNTS; i++)
		if (is_qp == (i < RS_COUNT_PFC))
			rs_capture_set_count(json, rs_count_names[i], flow->counts[i]);
	return json;
}

/* The flows with the highest sum of the counts from @first to @last. */
static json_t *top_flows(const struct rs_flows *flows, enum rs_packet_counter first,
			 enum rs_packet_counter last)
{
	struct entry {
		uint64_t sum;
		const struct rs_flow_counts *flow;
	} top[FLOWS_LISTED + 1] = { 0 };
	json_t *list = json_array();

	for (size_t i = 0; i < flows->count; i++) {
		struct entry next = { 0, &flows->list[i] };
		size_t place = FLOWS_LISTED;

		for (size_t count = first; count <= last; count++)
			next.sum += next.flow->counts[count];
		for (; place && top[place - 1].sum < next.sum; place--)
			top[place] = top[place - 1];
		top[place] = next;
	}
	for (size_t i = 0; i < FLOWS_LISTED && top[i].sum; i++)
		json_array_append_new(list, flow_to_json(top[i].flow));
	return list;
}

static void add_flows(json_t *json, const struct rs_flows *flows,
		      const struct rs_payload_direction *direction)
{
	if (direction->payload_bytes)
		json_object_set_new(json, "direction",
				    json_pack("{ss sI}", direction->inward ? "to" : "from",
					      rs_format_address(direction->address).text,
					      "payload_bytes",
					      (json_int_t)direction->payload_bytes));
	rs_json_set_number(json, "share_of_psns",
			   flows->psns ? (double)flows->numbered_packets / (double)flows->psns
				       : NAN);
	json_object_set_new(json, "busiest_qps",
			    top_flows(flows, RS_COUNT_PACKETS, RS_COUNT_PAYLOAD_BYTES));
	json_object_set_new(json, "troubled_qps", top_flows(flows, RS_COUNT_CNP, RS_COUNT_RNR_NAK));
	json_object_set_new(json, "pause_senders", top_flows(flows, RS_COUNT_PFC, RS_COUNT_PAUSE));
}

json_t *rs_packet_stats_to_json(const struct rs_packet_stats *stats,
				const struct rs_payload_direction *direction)
{
	const struct {
		const char *key;
		uint64_t count;
	} counts[] = {
		{ "packets", stats->packets },
		{ "wire_bytes", stats->wire_bytes },
		{ "roce_v1", stats->kinds[RS_PACKET_ROCE_V1] },
		{ "roce_v2", stats->kinds[RS_PACKET_ROCE_V2] },
		{ "infiniband", stats->kinds[RS_PACKET_INFINIBAND] },
		{ "not_roce", stats->kinds[RS_PACKET_OTHER] },
		{ "too_short", stats->kinds[RS_PACKET_CUT] },
		{ "cut_acks", stats->cut_acks },
		{ "erspan", stats->mirrored },
		{ "qp_numbers", stats->qp_numbers },
		{ "icrc_matches", stats->icrc_matches },
		{ "icrc_differs", stats->icrc_differs },
	};
	json_t *json = json_pack("{sf}", "duration_s", rs_seconds(stats->last_ns));

	for (size_t i = 0; i < RS_COUNTS; i++)
		rs_capture_set_count(json,
				     i == RS_COUNT_PACKETS ? "roce_packets" : rs_count_names[i],
				     stats->flows.totals[i]);
	for (size_t i = 0; i < RS_COUNT_OF(counts); i++)
		rs_capture_set_count(json, counts[i].key, counts[i].count);
	add_histograms(json, stats);
	json_object_set_new(json, "paused", pauses_to_json(stats));
	add_flows(json, &stats->flows, direction);
	return json;
}
