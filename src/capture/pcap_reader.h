/* The packets of a pcap or pcapng file, decoded, on a clock that never goes back or jumps. */
#pragma once

#include <pcap/pcap.h>

#include "base/error.h"
#include "packet.h"

struct rs_capture_file {
	pcap_t *pcap;
	char *buffer;
	int link_type;
	uint64_t packets;
	int64_t first_utc_ns, latest_utc_ns;
	uint64_t leaps;			/* Steps of the clock, which were taken out. */
	int64_t max_late_ns;		/* How far a packet lay out of order. */
	char problem[PCAP_ERRBUF_SIZE]; /* Why it ended before its end; empty if it did not. */

	/* The packet last read, which is good until the next. */
	struct rs_packet packet;
	uint32_t wire_bytes;
	int64_t time_ns; /* From the first. */
};

int rs_capture_file_open(const char *path, struct rs_capture_file *file, struct rs_error *err);
/* False after the last packet that can be read. */
bool rs_capture_file_next(struct rs_capture_file *file);
/* What was learnt about the file stays. */
void rs_capture_file_close(struct rs_capture_file *file);
