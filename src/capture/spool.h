/*
 * What the series needs of each packet, in a temporary file of about 16 bytes a packet. Reading
 * whole packets a second time would take as long as all the rest.
 */
#pragma once

#include <stdio.h>

#include "base/files.h"
#include "packet.h"

enum { RS_SPOOL_KEYS = 4096 };

/* All zeros is closed. */
struct rs_packet_spool {
	FILE *file;
	struct rs_path path;
	int write_errno;
	struct rs_flow_key keys[RS_SPOOL_KEYS]; /* A key is written only when its slot changes. */
};

/* The file is in @folder, but has no name there. */
int rs_packet_spool_open(struct rs_packet_spool *spool, const char *folder, struct rs_error *err);
void rs_packet_spool_put(struct rs_packet_spool *spool, const struct rs_packet *packet,
			 int64_t time_ns);
/* Fails if a write has failed. */
int rs_packet_spool_rewind(struct rs_packet_spool *spool, struct rs_error *err);
/* Gives the key, and what rs_count_packet() counts. False after the last. */
bool rs_packet_spool_get(struct rs_packet_spool *spool, struct rs_packet *packet, int64_t *time_ns);
void rs_packet_spool_close(struct rs_packet_spool *spool);
