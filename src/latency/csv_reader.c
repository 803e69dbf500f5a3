#include "csv_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "import/table_file.h"
#include "latency/format.h"

enum { MAX_FIELDS = 64, FROM = RS_MAX_LATENCY_COLUMNS, PHASE, ROLES };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	const char *names[ROLES];
	void (*visit)(void *context, const struct rs_latency_line *line);
	void *context;
	size_t roles[MAX_FIELDS]; /* ROLES for a field that is not wanted. */
	size_t field, header_fields, missing;
	struct rs_latency_line line;
};

static size_t role_of(struct reader *reader, const char *name)
{
	if (strncmp(name, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		name += strlen(BYTE_ORDER_MARK);
	for (size_t role = 0; role < ROLES; role++) {
		if (reader->names[role] && strcasecmp(name, reader->names[role]) == 0) {
			reader->names[role] = NULL;
			reader->missing--;
			return role;
		}
	}
	return ROLES;
}

static void on_field(void *field, size_t length, void *context)
{
	struct reader *reader = context;
	const char *text = length ? field : "";
	size_t at = reader->field++, role;
	char *end;

	if (at >= MAX_FIELDS)
		return;
	if (!reader->header_fields) {
		reader->roles[at] = role_of(reader, text);
		return;
	}
	role = at < reader->header_fields ? reader->roles[at] : ROLES;
	if (role == FROM) {
		reader->line.from =
			strcmp(text, rs_host_name(RS_LOCAL)) == 0 ? RS_LOCAL : RS_REMOTE;
	} else if (role == PHASE) {
		reader->line.warm_up = strcmp(text, RS_WARM_UP_PHASE) == 0;
	} else if (role != ROLES) {
		double value = strtod(text, &end);

		reader->line.values[role] = end != text && isfinite(value) ? value : NAN;
	}
}

static void on_line_end(int terminator, void *context)
{
	struct reader *reader = context;

	(void)terminator;
	if (!reader->header_fields)
		reader->header_fields = reader->field;
	else if (!reader->missing && reader->field == reader->header_fields)
		reader->visit(reader->context, &reader->line);
	reader->field = 0;
}

int rs_visit_latency_lines(const char *path, const char *const *names,
			   void (*visit)(void *context, const struct rs_latency_line *line),
			   void *context, struct rs_error *err)
{
	const char *remedy = "copy the whole folder again, as `rocescope latency` wrote it";
	struct reader reader = { .names = { [FROM] = "from", [PHASE] = "phase" },
				 .visit = visit,
				 .context = context,
				 .missing = 2 };

	for (size_t i = 0; names[i]; i++, reader.missing++)
		reader.names[i] = names[i];
	if (rs_read_table(path, on_field, on_line_end, &reader, err))
		return -err->code;
	for (size_t role = 0; role < ROLES; role++)
		if (reader.names[role])
			return rs_refuse(err, remedy, "%s has no column \"%s\" between commas",
					 path, reader.names[role]);
	return 0;
}
