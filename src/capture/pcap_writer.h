/* The files that a live capture leaves in its run's folder. */
#pragma once

#include <pcap/pcap.h>

#include "base/files.h"
#include "flow_table.h"

#define RS_HEADERS_FILE "capture.pcap"
#define RS_MAX_SAVED_BYTES 100000000

/* All zeros saves nothing, and so does one that has failed. */
struct rs_pcap_writer {
	const char *folder;
	pcap_dumper_t *headers;
	FILE *rows;
	uint64_t packets, bytes;
	bool full;
	struct rs_error failure; /* The first. */
};

/* Borrows @folder. */
void rs_pcap_writer_open(struct rs_pcap_writer *writer, pcap_t *pcap, const char *folder);
/* Keeps the headers of RoCE packets and pauses, and nothing of the rest. */
void rs_pcap_writer_add(struct rs_pcap_writer *writer, const struct pcap_pkthdr *header,
			const uint8_t *bytes, const struct rs_packet *packet);
/* Writes the rows that end at @time_ns, and hands both files to the kernel. */
void rs_pcap_writer_flush(struct rs_pcap_writer *writer, struct rs_flows *flows, int64_t time_ns,
			  bool last);
void rs_pcap_writer_close(struct rs_pcap_writer *writer);
