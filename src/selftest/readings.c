#include "readings.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "import/table_file.h"
#include "record/format.h"

enum column { TIME, HOST, COUNTER, VALUE, SOURCE, COLUMNS };

struct reader {
	struct rs_queue *histories;
	double end_s;
	bool later; /* Only the first value of each known counter is wanted. */
	char cells[COLUMNS][RS_NAME_SIZE];
	size_t column, lines;
};

static void on_field(void *field, size_t length, void *context)
{
	struct reader *reader = context;

	if (reader->column < COLUMNS)
		rs_copy_printable(reader->cells[reader->column++], RS_NAME_SIZE,
				  length ? field : "");
}

/* NULL if the line is of no use. */
static struct rs_counter_history *history_of_line(struct reader *reader, uint64_t raw)
{
	bool remote = strcmp(reader->cells[HOST], rs_host_name(RS_REMOTE)) == 0;
	struct rs_counter_history added = { remote ? RS_REMOTE : RS_LOCAL, .raw = raw }, *history;

	for (size_t i = 0; (history = rs_queue_at(reader->histories, i)); i++)
		if (history->host == added.host &&
		    strcmp(history->vendor, reader->cells[COUNTER]) == 0 &&
		    strcmp(history->source, reader->cells[SOURCE]) == 0)
			return history->read_later ? NULL : history;
	memcpy(added.source, reader->cells[SOURCE], RS_NAME_SIZE);
	memcpy(added.vendor, reader->cells[COUNTER], RS_NAME_SIZE);
	added.name = rs_counter_lookup(added.source, added.vendor);
	if (reader->later || !rs_queue_push(reader->histories, &added))
		return NULL;
	return rs_queue_at(reader->histories, reader->histories->count - 1);
}

static void on_line_end(int terminator, void *context)
{
	struct reader *reader = context;
	double time_s = strtod(reader->cells[TIME], NULL);
	uint64_t raw = strtoull(reader->cells[VALUE], NULL, 10), rise = 0;
	struct rs_counter_history *history =
		reader->lines++ && reader->column == COLUMNS ? history_of_line(reader, raw) : NULL;

	(void)terminator;
	reader->column = 0;
	if (!history)
		return;
	history->broken |=
		rs_counter_step(history->name, history->raw, raw, RS_SECOND, &rise) != RS_STEP_RISE;
	history->rise += rise;
	history->raw = raw;
	history->read_later = reader->later;
	if (!rise || reader->later || time_s <= 0 || time_s > reader->end_s)
		return;
	if (!history->changes++)
		history->first_change_s = time_s;
	history->last_change_s = time_s;
}

static int read_file(const char *folder, struct reader *reader, struct rs_error *err)
{
	return rs_read_table(rs_path("%s/" RS_READINGS_FILE, folder).text, on_field, on_line_end,
			     reader, err);
}

int rs_read_histories(const char *folder, double end_s, struct rs_queue *histories,
		      struct rs_error *err)
{
	return read_file(folder, &(struct reader){ .histories = histories, .end_s = end_s }, err);
}

void rs_extend_histories(const char *folder, struct rs_queue *histories)
{
	struct rs_error ignored;

	read_file(folder, &(struct reader){ .histories = histories, .later = true }, &ignored);
}
