#include "spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "flow_table.h"

struct record {
	int64_t time_ns;
	uint16_t payload_bytes, slot;
	uint8_t kind;
	bool key_follows, cnp : 1, ce : 1, nak : 1, rnr_nak : 1;
};

int rs_packet_spool_open(struct rs_packet_spool *spool, const char *folder, struct rs_error *err)
{
	spool->path = rs_path("%s/packets.%d.tmp", folder, getpid());
	spool->file = fopen(spool->path.text, "w+xe");
	if (!spool->file)
		return rs_write_failed(err, errno, spool->path.text);
	unlink(spool->path.text);
	return 0;
}

static void write_bytes(struct rs_packet_spool *spool, const void *bytes, size_t size)
{
	if (!spool->write_errno && fwrite_unlocked(bytes, size, 1, spool->file) != 1)
		spool->write_errno = errno;
}

void rs_packet_spool_put(struct rs_packet_spool *spool, const struct rs_packet *packet,
			 int64_t time_ns)
{
	const struct rs_flow_key *key = &packet->key;
	struct record record = {
		.time_ns = time_ns,
		.payload_bytes = (uint16_t)packet->payload_bytes,
		.slot = (uint16_t)(rs_hash_key(key) % RS_SPOOL_KEYS),
		.kind = (uint8_t)packet->kind,
		.cnp = packet->cnp,
		.ce = packet->ce,
		.nak = packet->nak,
		.rnr_nak = packet->rnr_nak,
	};

	record.key_follows = memcmp(&spool->keys[record.slot], key, sizeof(*key)) != 0;
	write_bytes(spool, &record, sizeof(record));
	if (record.key_follows) {
		spool->keys[record.slot] = *key;
		write_bytes(spool, key, sizeof(*key));
	}
}

int rs_packet_spool_rewind(struct rs_packet_spool *spool, struct rs_error *err)
{
	memset(spool->keys, 0, sizeof(spool->keys));
	if (!spool->write_errno && fseek(spool->file, 0, SEEK_SET) != 0)
		spool->write_errno = errno;
	return spool->write_errno ? rs_write_failed(err, spool->write_errno, spool->path.text) : 0;
}

bool rs_packet_spool_get(struct rs_packet_spool *spool, struct rs_packet *packet, int64_t *time_ns)
{
	struct rs_flow_key *key;
	struct record record;

	if (fread_unlocked(&record, sizeof(record), 1, spool->file) != 1)
		return false;
	key = &spool->keys[record.slot % RS_SPOOL_KEYS];
	if (record.key_follows && fread_unlocked(key, sizeof(*key), 1, spool->file) != 1)
		return false;
	*time_ns = record.time_ns;
	*packet = (struct rs_packet){
		.kind = record.kind,
		.key = *key,
		.payload_bytes = record.payload_bytes,
		.cnp = record.cnp,
		.ce = record.ce,
		.nak = record.nak,
		.rnr_nak = record.rnr_nak,
	};
	return true;
}

void rs_packet_spool_close(struct rs_packet_spool *spool)
{
	if (spool->file)
		fclose(spool->file);
	spool->file = NULL;
}
