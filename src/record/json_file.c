#include "record/json_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

/*
 * jansson takes up to 80 times a text's size, so values are counted before it starts. A fleet of
 * 16,384 ranks has 1.2 million, of which 340,000 are lists or objects.
 */
enum { MAX_MIB = 64, MAX_VALUES = 2000000, MAX_CONTAINERS = 500000, MAX_ROW_BYTES = 8192 };

/* As rs_json_print() lays them out. In any other layout, the rows are read like the rest. */
#define PERFTEST_LINE "  \"perftest\": {\n"
#define ROWS_LINE "    \"rows\": [\n"
#define ROW_INDENT "      "

/* Copies all but the rows. False once that is past a limit. */
static bool copy_within_limits(FILE *in, FILE *out, off_t *rows_start)
{
	size_t bytes = 0, values = 0, containers = 0;
	bool in_perftest = false, in_rows = false;
	char line[MAX_ROW_BYTES];

	/* After a seek, ftello() needs no system call. */
	fseeko(in, 0, SEEK_SET);
	for (off_t start = 0; fgets(line, sizeof(line), in); start = ftello(in)) {
		in_rows &= strncmp(line, ROW_INDENT, strlen(ROW_INDENT)) == 0;
		if (in_rows)
			continue;
		in_perftest |= strcmp(line, PERFTEST_LINE) == 0;
		in_rows = in_perftest && !*rows_start && strcmp(line, ROWS_LINE) == 0;
		if (in_rows)
			*rows_start = ftello(in);
		for (const char *at = line; (at = strpbrk(at, ",[{")); at++) {
			values++;
			containers += *at != ',';
		}
		bytes += fwrite(line, 1, (size_t)(ftello(in) - start), out);
		if (bytes > (size_t)MAX_MIB << 20 || values > MAX_VALUES ||
		    containers > MAX_CONTAINERS)
			return false;
	}
	return true;
}

static json_t *parse(FILE *in, const char *path, off_t *rows_start, struct rs_error *err)
{
	char *text = NULL, why[JSON_ERROR_TEXT_LENGTH];
	size_t size = 0;
	FILE *copy = open_memstream(&text, &size);
	bool fits = copy && copy_within_limits(in, copy, rows_start);
	json_error_t problem;
	json_t *json = NULL;

	if (!copy || (ferror(copy) | fclose(copy))) {
		rs_out_of_memory(err);
	} else if (!fits) {
		rs_refuse(err, RS_COPY_AGAIN,
			  "%s is too large: it may have %d MiB and %d values, %d of them lists or "
			  "objects",
			  path, MAX_MIB, MAX_VALUES, MAX_CONTAINERS);
	} else if (!(json = json_loadb(text, size, 0, &problem))) {
		rs_copy_printable(why, sizeof(why), problem.text);
		/* jansson gives no reason when memory runs out. */
		if (why[0])
			rs_refuse(err, RS_COPY_AGAIN, "cannot read %s: %s", path, why);
		else
			rs_out_of_memory(err);
	}
	free(text);
	return json;
}

struct row_reader {
	FILE *file;
	size_t bytes;
};

/* One at a time, or jansson would read into the next row. */
static size_t read_byte(void *buffer, size_t size, void *context)
{
	struct row_reader *reader = context;
	int byte = reader->bytes++ < MAX_ROW_BYTES ? getc_unlocked(reader->file) : EOF;

	(void)size;
	*(char *)buffer = (char)byte;
	return byte != EOF;
}

json_t *rs_stored_row(const void *rows, size_t index)
{
	const struct rs_stored_rows *stored = rows;
	struct row_reader reader = { stored->file, 0 };

	if (!reader.file ||
	    (index ? getc(reader.file) != ',' : fseeko(reader.file, stored->start, SEEK_SET) != 0))
		return NULL;
	return json_load_callback(read_byte, &reader, JSON_DISABLE_EOF_CHECK, NULL);
}

static int check_rows(const struct rs_stored_rows *rows, const char *path, struct rs_error *err)
{
	size_t count = 0;
	json_t *row;
	char next;

	for (; (row = rs_stored_row(rows, count)); count++)
		json_decref(row);
	if (fscanf(rows->file, " %c", &next) == 1 && next == ']')
		return 0;
	return rs_refuse(err, RS_COPY_AGAIN,
			 "cannot read %s: its rows are damaged after the first %zu", path, count);
}

json_t *rs_read_json_and_rows(const char *path, struct rs_stored_rows *rows, struct rs_error *err)
{
	FILE *in = rs_open_regular(path, err);
	off_t start = 0;
	json_t *json = in ? parse(in, path, &start, err) : NULL;

	if (json && rows && start) {
		*rows = (struct rs_stored_rows){ in, start };
		if (!check_rows(rows, path, err))
			return json;
		json_decref(json);
		return NULL;
	}
	if (in)
		fclose(in);
	return json;
}

json_t *rs_read_json(const char *path, struct rs_error *err)
{
	return rs_read_json_and_rows(path, NULL, err);
}
