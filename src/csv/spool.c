/*
 * A row is its seven own values, the size of its rises, and those. A list of values is in groups
 * of four: a byte with a two-bit code for each, and then the values that need more than their code.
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
enum { ALL_ZERO = ZERO * 0x55, ANY_STORED = WHOLE * 0x55 };
/* Those that are mostly missing share a group. */
enum { END, GBPS, STALL, RTT, START, REVERSE, RECEIVER_STALL, OWN_VALUES };
/* A block stays in the processor's cache between the kernel's copy and our reading of it. */
enum { BLOCK_BYTES = 64 * 1024, MAX_ROW_BYTES = 9 * (OWN_VALUES + RS_MAX_COUNTERS) };

_Static_assert((int)OWN_VALUES > (int)CODES_PER_BYTE && OWN_VALUES <= 2 * CODES_PER_BYTE &&
		       RS_MAX_COUNTERS % CODES_PER_BYTE == 0,
	       "replay_block() unpacks whole groups");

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

static inline enum code pack_value(double value, unsigned char **out)
{
	uint32_t whole;

	if (value == 0)
		return ZERO;
	if (isnan(value))
		return MISSING;
	whole = value > 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
	if (value == whole) {
		memcpy(*out, &whole, sizeof(whole));
		*out += sizeof(whole);
		return WHOLE;
	}
	memcpy(*out, &value, sizeof(value));
	*out += sizeof(value);
	return REAL;
}

static unsigned char *pack(unsigned char *out, const double *values, size_t count)
{
	static const uint64_t zeros[CODES_PER_BYTE];

	for (size_t first = 0; first < count; first += CODES_PER_BYTE) {
		unsigned char *place = out++;
		unsigned codes = 0;

		/* Most counters stand still. A negative zero is left to pack_value(). */
		if (first + CODES_PER_BYTE <= count &&
		    memcmp((const char *)(values + first), zeros, sizeof(zeros)) == 0) {
			*place = ALL_ZERO;
			continue;
		}
#pragma GCC unroll 4
		for (size_t i = 0; i < CODES_PER_BYTE; i++)
			if (first + i < count)
				codes |= pack_value(values[first + i], &out) << i * CODE_BITS;
		*place = (unsigned char)codes;
	}
	return out;
}

static inline double unpack_value(enum code code, const unsigned char **in)
{
	uint32_t whole;
	double real;

	if (code == REAL) {
		memcpy(&real, *in, sizeof(real));
		*in += sizeof(real);
		return real;
	}
	if (code != WHOLE)
		return code == ZERO ? 0 : NAN;
	memcpy(&whole, *in, sizeof(whole));
	*in += sizeof(whole);
	return whole;
}

/*
 * Unrolled, since every pass over the rows does this. @values are still the last row's, which had
 * @last_codes, and most groups of counters are the same zeros and gaps again.
 */
static inline const unsigned char *unpack_four(const unsigned char *in, double *values,
					       unsigned *last_codes)
{
	unsigned codes = *in++;

	if (!(codes & ANY_STORED) && codes == *last_codes)
		return in;
	*last_codes = codes;
#pragma GCC unroll 4
	for (size_t i = 0; i < CODES_PER_BYTE; i++)
		values[i] = unpack_value(codes >> i * CODE_BITS & CODE_MASK, &in);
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
	struct rs_window window;
	size_t rise_count;
	rs_row_visitor *visit;
	void *context;
	double last_end_s;
	double rises[RS_MAX_COUNTERS];
	struct block block;
};

static void replay_block(struct replay *replay, const struct block *block)
{
	unsigned own_codes[2], rise_codes[RS_MAX_COUNTERS / CODES_PER_BYTE];
	double own[2 * CODES_PER_BYTE] = { 0 };

	memset(own_codes, ANY_STORED, sizeof(own_codes));
	memset(rise_codes, ANY_STORED, sizeof(rise_codes));
	for (const unsigned char *in = block->bytes; in < block->bytes + block->used;) {
		const unsigned char *rises;
		uint16_t size;

		in = unpack_four(in, own, &own_codes[0]);
		in = unpack_four(in, own + CODES_PER_BYTE, &own_codes[1]);
		memcpy(&size, in, sizeof(size));
		rises = in + sizeof(size);
		in = rises + size;
		for (size_t i = 0; i < replay->rise_count; i += CODES_PER_BYTE)
			rises = unpack_four(rises, replay->rises + i,
					    &rise_codes[i / CODES_PER_BYTE]);
		if (own[END] > replay->window.from_s && own[END] <= replay->window.to_s)
			replay->visit(replay->context,
				      &(struct rs_row){
					      .start_s = isnan(own[START]) ? replay->last_end_s
									   : own[START],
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

int rs_spool_replay(const struct rs_spool *spool, struct rs_window window, bool with_rises,
		    rs_row_visitor *visit, void *context, struct rs_error *err)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int ret = 0;

	if (!replay)
		return rs_out_of_memory(err);
	replay->rise_count = with_rises ? spool->counter_count : 0;
	replay->window = window;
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
