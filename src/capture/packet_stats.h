/* All that is counted about a capture's packets, in memory that does not grow. */
#pragma once

#include <jansson.h>

#include "flow_table.h"
#include "sources/sample.h"

struct rs_pause_counts {
	uint64_t pauses; /* Those that ask for a time, and so not the resumes. */
	uint64_t quanta, longest_quanta;
};

/* Some megabytes, of which little is touched: get it from calloc(). */
struct rs_packet_stats {
	uint64_t packets, wire_bytes, mirrored, cut_acks;
	uint64_t kinds[RS_PACKET_KINDS];
	int64_t last_ns;
	uint64_t by_opcode[256], by_tos[256];
	uint64_t icrc_matches, icrc_differs, icrc_bytes;
	struct rs_pause_counts link_pauses, priority_pauses[RS_PAUSE_PRIORITIES];
	struct rs_flows flows;
	uint64_t qp_numbers;
	uint8_t qp_number_seen[(1 << 24) / 8];
};

/* @time_ns counts from the capture's start, and never decreases. */
void rs_packet_stats_add(struct rs_packet_stats *stats, const struct rs_packet *packet,
			 uint32_t wire_bytes, int64_t time_ns);

/* Which counts a capture can see. Its other counts are missing, which is not zero. */
struct rs_visibility {
	bool roce, naks, pauses;
};

struct rs_visibility rs_packet_stats_sight(const struct rs_packet_stats *stats);

/* @totals are by enum rs_packet_counter. NULL when memory runs out. */
struct rs_sample *rs_capture_sample(const uint64_t *totals, struct rs_visibility visibility,
				    int64_t time_ns);

/* The part of run.json's "capture" that files and live captures share. */
json_t *rs_packet_stats_to_json(const struct rs_packet_stats *stats,
				const struct rs_payload_direction *direction);

void rs_capture_set_count(json_t *object, const char *key, uint64_t count);
