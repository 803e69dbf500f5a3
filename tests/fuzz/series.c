/* Any bytes as a CSV file, under some choice of flags, through the reader and the analysis. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/findings.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "import/run.h"

enum { ANALYSED_ONE_IN = 7 };

struct pass {
	size_t counters;
	double last_s, sum;
};

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void check_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	require(row->start_s <= row->end_s && isfinite(row->end_s - row->start_s));
	require(isnan(pass->last_s) || row->start_s == pass->last_s);
	require(!(row->gbps < 0) && !isinf(row->gbps));
	pass->last_s = row->end_s;
	pass->sum += row->end_s + fmax(row->gbps, 0) + fmax(row->rtt_us, 0);
	for (size_t i = 0; i < pass->counters; i++)
		pass->sum += fmax(row->rises[i], 0);
}

static void check_text(void *context, const char *text)
{
	for (; *text; text++)
		require(*text >= ' ' && *text <= '~');
}

static int read_and_analyse(const struct rs_rows *rows, bool analyse, struct rs_error *err)
{
	struct pass text = { rows->counter_count, NAN, 0 }, copy = text;
	struct rs_findings findings;
	int ret = rows->scan(rows->state, true, check_row, &text, err);

	if (ret)
		return ret;
	require(rows->scan(rows->state, true, check_row, &copy, err) == 0 && copy.sum == text.sum);
	if (!analyse)
		return 0;
	ret = rs_analyze(rows, &(struct rs_conditions){ 0 }, &findings, err);
	rs_findings_release(&findings);
	return ret;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct rs_input choices[] = {
		{ 0 },
		{ .rate_column = "2", .rate_unit = "total-words" },
		{ .time_column = "1", .time_unit = "ms", .rate_unit = "row-bytes" },
		{ .time_unit = "month-first", .rate_unit = "MB/s" },
		{ .time_column = "none", .interval_ns = RS_MS },
	};
	/* Half the sizes have no flags; the rest have a choice of them, or are a run's own file. */
	size_t choice = size % 2 * (size / 2 % RS_COUNT_OF(choices));
	struct rs_input input = choices[choice];
	int fd = memfd_create("series", 0);
	struct rs_path path = rs_path("/proc/self/fd/%d", fd);
	struct rs_run run = { 0 };
	struct rs_series *series;
	struct rs_error err;
	bool failed;

	require(write(fd, data, size) == (ssize_t)size);
	input.path = path.text;
	input.window = (struct rs_window){ -INFINITY, INFINITY };
	input.notifier.say = check_text;
	if (size % 2 && !choice)
		failed = !(run.series = rs_series_open(&input, true, &err));
	else
		failed = rs_run_open(&input, NULL, &run, &err);
	/* A benchmark's log may open, and hold no series. */
	series = run.series;
	/* The analysis takes many times as long as the reader. */
	if (failed || (series && read_and_analyse(rs_series_rows(series),
						  size % ANALYSED_ONE_IN == 0, &err))) {
		require(err.bad_input && err.remedy[0]);
		check_text(NULL, err.cause);
	}
	rs_run_close(&run);
	close(fd);
	return 0;
}
