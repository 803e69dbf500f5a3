/*
 * A row is its seven own values, the size of its rises, and those. A list of values is a two-bit
 * code for each, and then the values that need more than their code.
 */
#include "spool.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

enum code { MISSING, ZERO, WHOLE, REAL };
enum { CODE_BITS = 2, CODES_PER_BYTE = 4, CODE_MASK = 3 };
enum { START, END, GBPS, STALL, RTT, REVERSE, RECEIVER_STALL, OWN_VALUES };
/* A block stays in the processor's cache between the kernel's copy and our reading of it. */
enum { BLOCK_BYTES = 64 * 1024, MAX_ROW_BYTES = 9 * (OWN_VALUES + RS_MAX_COUNTERS) };

struct block {
	size_t used;
	unsigned char bytes[BLOCK_BYTES - sizeof(size_t)];
};

struct rs_spool {
	size_t counter_count;
	int fd, failure;
	off_t file_bytes;
	double last_end_s;
	struct block newest;
};

struct rs_spool *rs_spool_create(size_t counter_count)
{
	struct rs_spool *spool = calloc(1, sizeof(*spool));

	if (spool) {
		spool->counter_count = counter_count;
		spool->fd = -1;
	}
	return spool;
}

void rs_spool_destroy(struct rs_spool *spool)
{
	if (spool && spool->fd >= 0)
		close(spool->fd);
	free(spool);
}

int rs_spool_failure(const struct rs_spool *spool)
{
	return spool->failure;
}

static void write_block(struct rs_spool *spool)
{
	ssize_t written = -1;

	if (spool->fd < 0)
		spool->fd = rs_open_temporary();
	if (spool->fd >= 0)
		written = write(spool->fd, &spool->newest, BLOCK_BYTES);
	spool->file_bytes += BLOCK_BYTES;
	spool->newest.used = 0;
	if (written == BLOCK_BYTES)
		return;
	spool->failure = written < 0 ? errno : ENOSPC;
	if (spool->fd >= 0)
		close(spool->fd);
	spool->fd = -1;
}

static unsigned char *pack(unsigned char *codes, const double *values, size_t count)
{
	unsigned char *out = codes + (count + CODES_PER_BYTE - 1) / CODES_PER_BYTE;

	memset(codes, 0, (size_t)(out - codes));
	for (size_t i = 0; i < count; i++) {
		double value = values[i];
		uint32_t whole = value > 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
		enum code code = REAL;

		if (isnan(value))
			continue;
		if (value == 0) {
			code = ZERO;
		} else if (value == whole) {
			code = WHOLE;
			out = mempcpy(out, &whole, sizeof(whole));
		} else {
			out = mempcpy(out, &value, sizeof(value));
		}
		codes[i / CODES_PER_BYTE] |=
			(unsigned char)(code << i % CODES_PER_BYTE * CODE_BITS);
	}
	return out;
}

static inline const unsigned char *unpack(const unsigned char *codes, double *values, size_t count)
{
	const unsigned char *in = codes + (count + CODES_PER_BYTE - 1) / CODES_PER_BYTE;

	for (size_t i = 0; i < count; i++) {
		enum code code =
			codes[i / CODES_PER_BYTE] >> i % CODES_PER_BYTE * CODE_BITS & CODE_MASK;
		uint32_t whole;

		if (code == REAL) {
			memcpy(&values[i], in, sizeof(*values));
			in += sizeof(*values);
		} else if (code == WHOLE) {
			memcpy(&whole, in, sizeof(whole));
			in += sizeof(whole);
			values[i] = whole;
		} else {
			values[i] = code == ZERO ? 0 : NAN;
		}
	}
	return in;
}

void rs_spool_add(struct rs_spool *spool, const struct rs_row *row)
{
	const double own[OWN_VALUES] = {
		[START] = row->start_s == spool->last_end_s ? NAN : row->start_s,
		[END] = row->end_s,
		[GBPS] = row->gbps,
		[STALL] = row->stall_us,
		[RTT] = row->rtt_us,
		[REVERSE] = row->reverse_gbps,
		[RECEIVER_STALL] = row->receiver_stall_us,
	};
	struct block *block = &spool->newest;
	unsigned char *rises, *end;
	uint16_t size;

	if (block->used + MAX_ROW_BYTES > sizeof(block->bytes))
		write_block(spool);
	if (spool->failure)
		return;
	rises = pack(block->bytes + block->used, own, OWN_VALUES) + sizeof(size);
	end = pack(rises, row->rises, spool->counter_count);
	size = (uint16_t)(end - rises);
	memcpy(rises - sizeof(size), &size, sizeof(size));
	block->used = (size_t)(end - block->bytes);
	spool->last_end_s = row->end_s;
}

struct replay {
	size_t rise_count;
	rs_row_visitor *visit;
	void *context;
	double last_end_s;
	double rises[RS_MAX_COUNTERS];
	struct block block;
};

static void replay_block(struct replay *replay, const struct block *block)
{
	for (const unsigned char *in = block->bytes; in < block->bytes + block->used;) {
		double own[OWN_VALUES];
		uint16_t size;

		in = unpack(in, own, OWN_VALUES);
		memcpy(&size, in, sizeof(size));
		unpack(in + sizeof(size), replay->rises, replay->rise_count);
		in += sizeof(size) + size;
		replay->visit(
			replay->context,
			&(struct rs_row){
				.start_s = isnan(own[START]) ? replay->last_end_s : own[START],
				.end_s = own[END],
				.gbps = own[GBPS],
				.stall_us = own[STALL],
				.rises = replay->rises,
				.rtt_us = own[RTT],
				.reverse_gbps = own[REVERSE],
				.receiver_stall_us = own[RECEIVER_STALL],
			});
		replay->last_end_s = own[END];
	}
}

int rs_spool_replay(const struct rs_spool *spool, bool with_rises, rs_row_visitor *visit,
		    void *context, struct rs_error *err)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int ret = 0;

	if (!replay)
		return rs_out_of_memory(err);
	replay->rise_count = with_rises ? spool->counter_count : 0;
	replay->visit = visit;
	replay->context = context;
	for (off_t at = 0; !ret && at < spool->file_bytes; at += BLOCK_BYTES) {
		if (pread(spool->fd, &replay->block, BLOCK_BYTES, at) == BLOCK_BYTES)
			replay_block(replay, &replay->block);
		else
			ret = rs_fail(err, EIO, "set TMPDIR to a folder on another disk",
				      "cannot read back the temporary copy of the rows");
	}
	if (!ret)
		replay_block(replay, &spool->newest);
	free(replay);
	return ret;
}
