/* Counts for each QP and each sender of pauses, in a table of fixed size. */
#pragma once

#include <stdio.h>

#include "packet.h"
#include "ports/ports.h"

#define RS_FLOWS_FILE "capture.csv"

enum { RS_MAX_FLOWS = 16384, RS_MAX_FLOW_ROWS = 1000000 };

enum rs_packet_counter {
	RS_COUNT_PACKETS, /* RoCE packets */
	RS_COUNT_PAYLOAD_BYTES,
	RS_COUNT_CNP,
	RS_COUNT_CE,
	RS_COUNT_NAK,
	RS_COUNT_RNR_NAK,
	RS_COUNT_PFC,
	RS_COUNT_PAUSE,
	RS_COUNTS
};

extern const char *const rs_count_names[RS_COUNTS];

/* @counts are by enum rs_packet_counter. */
void rs_count_packet(uint64_t *counts, const struct rs_packet *packet);

struct rs_psn_run {
	bool begun;
	uint32_t highest;
};

struct rs_flow_counts {
	struct rs_flow_key key;
	uint64_t counts[RS_COUNTS], written[RS_COUNTS];
	bool changed; /* Since it was last written. */
	int64_t first_payload_ns, last_payload_ns;
	struct rs_psn_run requests, responses;
};

/* All zeros is empty. */
struct rs_flows {
	uint64_t totals[RS_COUNTS];
	/* Data packets seen, and how many their PSNs say that there were. */
	uint64_t numbered_packets, psns;
	size_t count;
	struct rs_flow_counts list[RS_MAX_FLOWS + 1]; /* The last takes all that do not fit. */
	uint16_t slots[2 * RS_MAX_FLOWS];	      /* A place in the list, plus 1. */
	size_t changed_count, rows_written;
	uint16_t changed[RS_MAX_FLOWS + 1];
};

uint64_t rs_hash_key(const struct rs_flow_key *key);

/* @packet is RoCE or a pause. */
void rs_flows_add(struct rs_flows *flows, const struct rs_packet *packet, int64_t time_ns);

void rs_flows_write_header(FILE *out);
/* A row for each flow that changed. Past RS_MAX_FLOW_ROWS, all waits for the @last call. */
void rs_flows_write_rows(struct rs_flows *flows, FILE *out, int64_t time_ns, bool last);

struct rs_gid_text rs_format_address(const uint8_t *address);
struct rs_gid_text rs_format_source(const struct rs_flow_key *key);

/* All that one address sends, or all that it receives. */
struct rs_payload_direction {
	bool inward;
	uint8_t address[RS_ADDRESS_BYTES];
	uint64_t packets, payload_bytes; /* Of the QPs that carry payload. */
	int64_t first_ns, last_ns;	 /* Of the payload, but for QPs that carry next to none. */
};

/* The direction with the most payload; all zeros if there is none. False when memory runs out. */
bool rs_main_direction(const struct rs_flows *flows, struct rs_payload_direction *direction);
bool rs_goes(const struct rs_payload_direction *direction, const struct rs_flow_key *key);
