#include "header.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/causes.h"
#include "base/text.h"

/* A title and notes may stand above the header, within this much of the file. */
enum { HEAD_BYTES = 2 * RS_MAX_LINE_BYTES };

#define UTF8_MARK "\xef\xbb\xbf"

struct attempt {
	struct rs_header *header;
	size_t fields;
};

static void on_name(void *field, size_t length, void *context)
{
	struct attempt *attempt = context;
	size_t index = attempt->fields++;
	const char *text = length ? field : "";
	char *name;

	/* Some tools write the header as a comment, and quotes keep the blanks around a name. */
	text += strspn(text, index ? " " : "# ");
	if (*text)
		attempt->header->column_count = index + 1;
	if (index >= RS_MAX_COLUMNS)
		return;
	name = attempt->header->columns[index].name;
	rs_copy_printable(name, RS_COLUMN_NAME_SIZE, text);
	for (size_t end = strlen(name); end && name[end - 1] == ' '; end--)
		name[end - 1] = '\0';
	for (; *name; name++)
		*name = (char)(*name == ' ' || *name == '-' ? '_' : tolower(*name));
}

static size_t count_named(const struct rs_header *header, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < header->column_count && i < RS_MAX_COLUMNS; i++)
		count += strcmp(header->columns[i].name, name) == 0;
	return count;
}

/* The separator is whichever splits the line into the two names that every series has. */
static bool is_header(const char *line, size_t length, struct rs_header *header)
{
	for (const char *separator = ",;\t|"; *separator; separator++) {
		struct attempt attempt = { header, 0 };
		struct csv_parser parser;

		header->column_count = 0;
		header->separator = (unsigned char)*separator;
		csv_init(&parser, CSV_APPEND_NULL);
		csv_set_delim(&parser, header->separator);
		csv_parse(&parser, line, length, on_name, NULL, &attempt);
		csv_fini(&parser, on_name, NULL, &attempt);
		csv_free(&parser);
		if (count_named(header, "time_s") && count_named(header, "gbps"))
			return true;
	}
	return false;
}

static enum rs_role role_of(const char *name)
{
	static const char *const fixed[] = {
		[RS_TIME] = "time_s",	 [RS_GBPS] = "gbps",  [RS_REVERSE] = "gbps_reverse",
		[RS_STALL] = "stall_us", [RS_RTT] = "rtt_us", [RS_FLAGS] = "flags",
	};
	const char *counter = rs_counter_of_column(name);

	for (enum rs_role role = RS_TIME; role <= RS_FLAGS; role++)
		if (strcmp(name, fixed[role]) == 0)
			return role;
	return counter && strncmp(counter, "gauge_", strlen("gauge_")) != 0 ? RS_COUNTER
									    : RS_IGNORED;
}

static int assign_roles(const char *path, struct rs_header *header, struct rs_error *err)
{
	const char *trim = "remove the columns that you do not need";

	if (header->column_count > RS_MAX_COLUMNS)
		return rs_refuse(err, trim, "%s has more than %d columns", path, RS_MAX_COLUMNS);
	for (size_t i = 0; i < header->column_count; i++) {
		struct rs_column *column = &header->columns[i];

		column->role = role_of(column->name);
		if (column->role != RS_IGNORED && count_named(header, column->name) > 1)
			return rs_refuse(err, "remove or rename one of them",
					 "%s has two columns named %s", path, column->name);
		if (column->role != RS_COUNTER)
			continue;
		if (header->counter_count == RS_MAX_COUNTERS)
			return rs_refuse(err, trim, "%s has more than %d counter columns", path,
					 RS_MAX_COUNTERS);
		column->counter = header->counter_count;
		header->counter_names[header->counter_count++] = column->name;
	}
	return 0;
}

static int search_head(const char *head, size_t size, const char *path, struct rs_header *header,
		       struct rs_error *err)
{
	const char *line = head + (strncmp(head, UTF8_MARK, 3) == 0 ? 3 : 0);

	if (!size)
		return rs_refuse(err, "if a run wrote it, that run ended before its first row",
				 "%s is empty", path);
	for (header->line = 1; *line; header->line++) {
		size_t length = strcspn(line, "\r\n");
		const char *next = line + length;

		next += next[0] == '\r';
		next += next[0] == '\n';
		if (is_header(line, length, header)) {
			header->end_offset = next - head;
			return assign_roles(path, header, err);
		}
		line = next;
	}
	if (strlen(head) < size)
		return rs_refuse(err, "save it as CSV in UTF-8",
				 "%s is not plain text: it is binary, or in UTF-16", path);
	return rs_refuse(
		err,
		"name the columns time_s (seconds) and gbps, with a comma, semicolon or tab "
		"between them",
		"%s has no header with the columns time_s and gbps", path);
}

int rs_header_find(FILE *file, const char *path, struct rs_header *header, struct rs_error *err)
{
	char *head = calloc(1, HEAD_BYTES + 1);
	int ret;

	if (!head)
		return rs_out_of_memory(err);
	ret = search_head(head, fread(head, 1, HEAD_BYTES, file), path, header, err);
	free(head);
	return ret;
}
