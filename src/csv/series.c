#include "csv/series.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "parse.h"
#include "spool.h"

struct rs_series {
	struct rs_path path;
	struct rs_window window;
	struct rs_notifier notifier;
	struct rs_csv_plan plan;
	struct rs_csv_remarks remarks;
	bool scanned, swapped;
	struct rs_spool *spool; /* Without it, every pass reads the text. */
	struct rs_rows rows;
};

struct tee {
	struct rs_spool *spool;
	rs_row_visitor *visit;
	void *context;
};

static void copy_and_visit(void *context, const struct rs_row *row)
{
	struct tee *tee = context;

	rs_spool_add(tee->spool, row);
	tee->visit(tee->context, row);
}

static void notify_of_remarks(const struct rs_series *series)
{
	const struct rs_csv_remarks *remarks = &series->remarks;
	const struct {
		uint64_t count;
		const char *what;
	} counts[] = {
		{ remarks->totals, "rows of totals left out" },
		{ remarks->sentences, "lines without a time or a number left out" },
		{ remarks->repeats, "rows left out that repeat the one before" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(counts); i++)
		if (counts[i].count)
			rs_notify(&series->notifier, "%s: %" PRIu64, counts[i].what,
				  counts[i].count);
}

static int scan_first(struct rs_series *series, rs_row_visitor *visit, void *context,
		      struct rs_error *err)
{
	struct tee tee = { rs_spool_create(series->plan.counter_count), visit, context };
	int ret = tee.spool ? rs_csv_parse(&series->plan, series->window, copy_and_visit, &tee,
					   &series->remarks, err)
			    : rs_out_of_memory(err);

	if (ret) {
		rs_spool_destroy(tee.spool);
		return ret;
	}
	series->scanned = true;
	notify_of_remarks(series);
	if (!rs_spool_failure(tee.spool)) {
		series->spool = tee.spool;
		return 0;
	}
	rs_notify(&series->notifier,
		  "no room for a temporary copy of the rows (%s), so this takes longer; set TMPDIR "
		  "to a folder that has some",
		  strerror(rs_spool_failure(tee.spool)));
	rs_spool_destroy(tee.spool);
	return 0;
}

struct filter {
	struct rs_window window;
	rs_row_visitor *visit;
	void *context;
};

static void visit_in_window(void *context, const struct rs_row *row)
{
	const struct filter *filter = context;

	if (row->end_s > filter->window.from_s && row->end_s <= filter->window.to_s)
		filter->visit(filter->context, row);
}

static void swap_and_visit(void *context, const struct rs_row *row)
{
	const struct tee *tee = context;
	struct rs_row swapped = *row;

	swapped.gbps = row->reverse_gbps;
	swapped.reverse_gbps = row->gbps;
	tee->visit(tee->context, &swapped);
}

static int scan_series(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		       struct rs_error *err)
{
	struct rs_series *series = state;
	struct tee swapping = { NULL, visit, context };

	if (series->swapped) {
		visit = swap_and_visit;
		context = &swapping;
	}
	if (series->spool)
		return rs_spool_replay(series->spool, with_rises, visit_in_window,
				       &(struct filter){ series->window, visit, context }, err);
	if (!series->scanned)
		return scan_first(series, visit, context, err);
	return rs_csv_parse(&series->plan, series->window, visit, context, &series->remarks, err);
}

/* It keeps a descriptor of its own, so the file may be closed, and even removed. */
static int open_file(const struct rs_input *input, struct rs_csv_file *file, struct rs_error *err)
{
	struct rs_input_file *opened = input->file ? NULL : rs_input_file_open(input->path, err);
	const struct rs_input_file *text = input->file ? input->file : opened;

	if (!text)
		return -err->code;
	file->fd = fcntl(fileno(text->stream), F_DUPFD_CLOEXEC, 0);
	file->size = text->size;
	if (file->fd < 0)
		rs_fail(err, errno, "raise ulimit -n", "cannot open %s: %s", file->path,
			strerror(errno));
	rs_input_file_close(opened);
	return file->fd < 0 ? -err->code : 0;
}

static struct rs_series *open_table(const struct rs_input *input, bool own, bool every_column,
				    struct rs_error *err)
{
	struct rs_series *series = calloc(1, sizeof(*series));

	if (!series) {
		rs_out_of_memory(err);
		return NULL;
	}
	series->path = rs_path("%s", input->path);
	series->window = input->window;
	series->notifier = input->notifier;
	series->plan.file = (struct rs_csv_file){ .path = series->path.text, .fd = -1 };
	series->plan.own = own;
	series->plan.from_log = input->from_log;
	series->plan.start_s = input->start_s;
	series->plan.every_column = every_column;
	if (open_file(input, &series->plan.file, err) || rs_csv_plan(&series->plan, input, err)) {
		rs_series_close(series);
		return NULL;
	}
	return series;
}

int rs_table_is_log(const struct rs_input *input, bool *is_log, struct rs_error *err)
{
	struct rs_input quiet = *input;
	struct rs_series *series;

	quiet.notifier.say = NULL;
	series = open_table(&quiet, false, false, err);
	if (!series)
		return -err->code;
	*is_log = series->plan.is_log;
	rs_series_close(series);
	return 0;
}

int rs_table_read(const struct rs_input *input, const struct rs_log_sink *sink,
		  struct rs_error *err)
{
	struct rs_series *series = open_table(input, false, sink->every_column, err);
	int ret;

	if (!series)
		return -err->code;
	ret = rs_csv_parse_log(&series->plan, sink, &series->remarks, err);
	if (!ret)
		notify_of_remarks(series);
	if (!ret && series->remarks.cut)
		rs_notify(&input->notifier, "the last row is cut short, and was left out");
	rs_series_close(series);
	return ret;
}

struct rs_series *rs_series_open(const struct rs_input *input, bool own, struct rs_error *err)
{
	struct rs_series *series = open_table(input, own, false, err);

	if (!series)
		return NULL;
	if (series->plan.is_log) {
		rs_refuse(err, "give the file itself, not its folder",
			  "%s holds counters or several ports, not rows of one rate", input->path);
		rs_series_close(series);
		return NULL;
	}
	series->rows = (struct rs_rows){
		.counter_count = series->plan.counter_count,
		.counter_names = series->plan.counter_names,
		.state = series,
		.scan = scan_series,
	};
	return series;
}

void rs_series_close(struct rs_series *series)
{
	if (!series)
		return;
	if (series->plan.file.fd >= 0)
		close(series->plan.file.fd);
	rs_spool_destroy(series->spool);
	free(series);
}

const struct rs_rows *rs_series_rows(const struct rs_series *series)
{
	return &series->rows;
}

void rs_series_swap_directions(struct rs_series *series)
{
	series->swapped = !series->swapped;
}

bool rs_series_is_received(const struct rs_series *series)
{
	return rs_label_names_received(
		series->plan.header.columns[series->plan.rate.column].name.text);
}

bool rs_series_is_simulated(const struct rs_series *series)
{
	return series->remarks.simulated;
}

bool rs_series_has_holes(const struct rs_series *series)
{
	return series->remarks.has_holes;
}

bool rs_series_was_cut(const struct rs_series *series)
{
	return series->remarks.cut;
}

struct rs_wall_clock rs_series_clock(const struct rs_series *series)
{
	return series->remarks.clock;
}

void rs_series_narrow(struct rs_series *series, struct rs_window window)
{
	series->window = window;
}
