#include "read_ahead.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/thread.h"

/* A smaller file is read within milliseconds. */
enum { MIN_FILE_BYTES = 1 << 20, BLOCKS = 4, BLOCK_BYTES = 96 * 1024 };

_Static_assert(BLOCK_BYTES >= sizeof(struct rs_csv_line), "a block holds the longest line");

/* Lines, each without the unused part of its cells and text. */
struct block {
	size_t used;
	bool is_last;
	char bytes[BLOCK_BYTES];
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
	struct rs_csv_line line; /* The caller's. */
};

/* What comes before a line's cells. */
#define HEAD_BYTES offsetof(struct rs_csv_line, cells)

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static struct block *after(struct reader *reader, const struct block *block)
{
	return &reader->blocks[(block - reader->blocks + 1) % BLOCKS];
}

static int put_line(void *context, const struct rs_csv_line *line)
{
	struct reader *reader = context;
	struct block *block = reader->filling;
	size_t cells = MIN(line->count, RS_MAX_COLUMNS);
	char *out;

	if (block->used + HEAD_BYTES + cells * sizeof(char *) + sizeof(line->size) + line->size >
	    BLOCK_BYTES) {
		sem_post(&reader->full);
		await(&reader->empty);
		block = reader->filling = after(reader, block);
		block->used = 0;
		if (reader->stopping)
			return RS_CSV_STOP;
	}
	out = mempcpy(block->bytes + block->used, line, HEAD_BYTES + cells * sizeof(char *));
	out = mempcpy(out, &line->size, sizeof(line->size));
	out = mempcpy(out, line->text, line->size);
	block->used = (size_t)(out - block->bytes);
	return 0;
}

static const char *take_line(const char *in, struct rs_csv_line *line)
{
	uintptr_t first, cell;

	memcpy(line, in, HEAD_BYTES);
	in += HEAD_BYTES;
	/* They point into the thread's own line, whose text begins with the first. */
	memcpy(&first, in, sizeof(first));
	for (size_t i = 0, cells = MIN(line->count, RS_MAX_COLUMNS); i < cells;
	     i++, in += sizeof(cell)) {
		memcpy(&cell, in, sizeof(cell));
		line->cells[i] = line->text + (cell - first);
	}
	memcpy(&line->size, in, sizeof(line->size));
	in += sizeof(line->size);
	memcpy(line->text, in, line->size);
	return in + line->size;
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
		for (const char *in = block->bytes; !ret && in < block->bytes + block->used;) {
			in = take_line(in, &reader->line);
			ret = visit(context, &reader->line);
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
