#include "read_ahead.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/thread.h"
#include "base/units.h"

/* A smaller file is read within milliseconds. */
enum { MIN_FILE_BYTES = 1 << 20, BLOCKS = 4, BLOCK_BYTES = 96 * 1024 };

/* Blocks come from another core's cache, which is slow unless asked this far ahead. */
enum { PREFETCH_BYTES = 2048 };

_Static_assert(BLOCK_BYTES > sizeof(struct rs_csv_line) + RS_MAX_COLUMNS * sizeof(uint32_t) +
				     RS_MAX_LINE_TEXT_BYTES + sizeof(long),
	       "a block holds the longest line");

/* Lines, each followed by what it points to. */
struct block {
	size_t used;
	bool is_last;
	_Alignas(struct rs_csv_line) char bytes[BLOCK_BYTES + PREFETCH_BYTES];
};

struct reader {
	const struct rs_csv_file *file;
	struct rs_csv_span span;
	sem_t empty, full;
	atomic_bool stopping;

	/* The thread's, until it is joined. */
	struct block *filling;
	struct rs_error err;
	int ret;

	struct block blocks[BLOCKS];
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static struct block *after(struct reader *reader, const struct block *block)
{
	return &reader->blocks[(block - reader->blocks + 1) % BLOCKS];
}

static size_t starts_bytes(const struct rs_csv_line *line)
{
	return MIN(line->count, RS_MAX_COLUMNS) * sizeof(*line->starts);
}

static size_t stored_bytes(const struct rs_csv_line *line)
{
	return roundup(sizeof(*line) + starts_bytes(line) + line->size, sizeof(long));
}

static int put_line(void *context, const struct rs_csv_line *line)
{
	struct reader *reader = context;
	struct block *block = reader->filling;
	struct rs_csv_line *copy;

	if (block->used + stored_bytes(line) > BLOCK_BYTES) {
		sem_post(&reader->full);
		await(&reader->empty);
		block = reader->filling = after(reader, block);
		block->used = 0;
		if (reader->stopping)
			return RS_CSV_STOP;
	}
	copy = (void *)(block->bytes + block->used);
	block->used += stored_bytes(line);
	*copy = *line;
	copy->starts = memcpy(copy + 1, line->starts, starts_bytes(line));
	copy->text = memcpy((char *)(copy + 1) + starts_bytes(line), line->text, line->size);
	return 0;
}

static void *split_lines(void *context)
{
	struct reader *reader = context;

	reader->ret = rs_csv_walk(reader->file, reader->span, put_line, reader, &reader->err);
	reader->filling->is_last = true;
	sem_post(&reader->full);
	return NULL;
}

/* Takes blocks up to the last even after @visit has stopped, so that the thread never hangs. */
static int visit_lines(struct reader *reader, rs_csv_visitor *visit, void *context)
{
	int ret = 0;

	for (const struct block *block = reader->blocks;; block = after(reader, block)) {
		await(&reader->full);
		for (size_t at = 0, fetched = 0; !ret && at < block->used;) {
			const struct rs_csv_line *line = (const void *)(block->bytes + at);

			for (; fetched < at + PREFETCH_BYTES; fetched += RS_CACHE_LINE_BYTES)
				__builtin_prefetch(block->bytes + fetched);
			at += stored_bytes(line);
			ret = visit(context, line);
		}
		if (block->is_last)
			return ret;
		reader->stopping = ret != 0;
		sem_post(&reader->empty);
	}
}

int rs_csv_walk_ahead(const struct rs_csv_file *file, struct rs_csv_span span,
		      rs_csv_visitor *visit, void *context, struct rs_error *err)
{
	struct reader *reader;
	pthread_t thread;
	int ret;

	if (span.to - span.from < MIN_FILE_BYTES)
		return rs_csv_walk(file, span, visit, context, err);
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return rs_out_of_memory(err);
	reader->file = file;
	reader->span = span;
	reader->filling = reader->blocks;
	sem_init(&reader->empty, 0, BLOCKS - 1);
	sem_init(&reader->full, 0, 0);
	ret = rs_thread_start(&thread, "read-ahead", split_lines, reader, err);
	if (!ret) {
		ret = visit_lines(reader, visit, context);
		pthread_join(thread, NULL);
	}
	/* A fault further on than the visitor went is none. */
	if (!ret && reader->ret) {
		*err = reader->err;
		ret = reader->ret;
	}
	sem_destroy(&reader->empty);
	sem_destroy(&reader->full);
	free(reader);
	return ret < 0 ? ret : 0;
}
