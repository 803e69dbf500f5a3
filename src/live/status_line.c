#include "live/status_line.h"

#include <inttypes.h>
#include <langinfo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "flow/flow.h"
#include "live_stats.h"

enum {
	SPARK_CELLS = 60,
	SPARK_HEIGHTS = 8,
	BAR_CELLS = 10,
	DEFAULT_COLUMNS = 80,
	DEFAULT_LINES = 24
};
enum { LINE_BYTES = 512, MAX_TABLE_LINES = 34 };
/* A simulation is faster than real time, so in a pipe it gets no more lines than this. */
enum { MAX_SIMULATED_LINES = 100 };

#define CELL_NS (250 * RS_MS)
#define REDRAW_NS (100 * RS_MS)
/* The sparkline spans at least this share of the rate, so that noise stays flat. */
#define MIN_SPARK_RANGE 0.1
#define CLEAR_LINE "\r\033[K"

struct rs_live {
	FILE *out, *notices;
	struct rs_line_listener line_listener;
	const json_t *manifest; /* Borrowed from the run. */
	bool terminal, unicode, simulated, both_ways, lossy;
	int64_t duration_ns, origin_utc_ns;
	double wanted_bytes, moved_bytes; /* Of -n; the first is 0 without it. */
	uint64_t lost;
	struct rs_live_stats stats;
	char name[96]; /* Empty unless several share the output. */

	/* The rows since the last line or cell. */
	int64_t step_ns, from_ns;
	uint64_t bytes[RS_DIRECTIONS];
	int64_t measured_ns[RS_DIRECTIONS];
	double lowest_gbps;

	double cells_gbps[SPARK_CELLS]; /* Each its lowest row: a mean would hide dips. */
	size_t cell_count;
	char figures[192]; /* Of the last cell. */

	struct rs_live *first, *next; /* Of a table. A line by itself is its own first. */
	/* Kept in the first. */
	int64_t next_draw_ns;
	size_t drawn_lines;
	int name_width;
};

struct rs_live *rs_live_create(FILE *out, int64_t duration_ns, bool simulated)
{
	struct rs_live *live = calloc(1, sizeof(*live));
	const char *term = getenv("TERM");

	if (!live || !rs_live_stats_init(&live->stats)) {
		free(live);
		return NULL;
	}
	live->first = live;
	live->out = live->notices = out;
	live->terminal = isatty(fileno(out)) && !(term && strcmp(term, "dumb") == 0);
	live->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	live->simulated = simulated;
	live->duration_ns = duration_ns;
	live->step_ns = live->terminal ? CELL_NS : RS_SECOND;
	if (simulated && !live->terminal && duration_ns > MAX_SIMULATED_LINES * RS_SECOND)
		live->step_ns = (duration_ns / MAX_SIMULATED_LINES / RS_SECOND + 1) * RS_SECOND;
	live->lowest_gbps = NAN;
	return live;
}

void rs_live_set_name(struct rs_live *live, const char *name, struct rs_live *before)
{
	rs_copy_printable(live->name, sizeof(live->name), name);
	rs_append(live->name, sizeof(live->name), ": ");
	if (before) {
		before->next = live;
		live->first = before->first;
	}
	live->first->name_width = MAX(live->first->name_width, (int)strlen(live->name) - 1);
}

void rs_live_set_lines(struct rs_live *live, FILE *out, int64_t step_ns,
		       struct rs_line_listener listener)
{
	live->out = out;
	live->terminal = false;
	live->step_ns = step_ns;
	live->line_listener = listener;
}

/* NAN if none of the rows was measured. */
static double mean_gbps(const struct rs_live *live, enum rs_direction direction)
{
	return live->measured_ns[direction]
		       ? (double)live->bytes[direction] * 8 / (double)live->measured_ns[direction]
		       : NAN;
}

static void add_rate(const char *label, double gbps, char *line, size_t size)
{
	rs_append(line, size, "  %s%10s", label, isnan(gbps) ? "n/a" : rs_format_rate(gbps).text);
}

static void add_figures(const struct rs_live *live, char *line, size_t size)
{
	if (live->stats.watching) {
		add_rate("out ", mean_gbps(live, RS_SENT), line, size);
		add_rate("in ", mean_gbps(live, RS_RECEIVED), line, size);
	} else {
		add_rate("", mean_gbps(live, RS_SENT), line, size);
		if (!live->terminal)
			add_rate("lowest ", live->lowest_gbps, line, size);
		if (live->both_ways)
			add_rate("back ", mean_gbps(live, RS_RECEIVED), line, size);
		if (live->lossy)
			rs_append(line, size, "  lost %" PRIu64, live->lost);
		rs_append(line, size, "  dips %" PRIu64, live->stats.dips);
	}
	if (live->stats.counts_cnps)
		rs_append(line, size, "  CNPs %" PRIu64, live->stats.cnps);
	else
		rs_append(line, size, "  CNPs n/a");
}

static void print_line(const struct rs_live *live, int64_t now_ns)
{
	/* A watch's rows can wait some seconds for a slow counter. */
	int64_t utc_ns = live->stats.watching ? live->origin_utc_ns + now_ns : rs_utc_now_ns();
	char figures[192] = "";

	add_figures(live, figures, sizeof(figures));
	fprintf(live->out, "%s%.23sZ %6.10g s%s%s\n", live->name, rs_format_utc(utc_ns).text,
		rs_seconds(now_ns), figures, live->simulated ? "  (simulated)" : "");
	fflush(live->out);
	if (live->line_listener.on_line)
		live->line_listener.on_line(live->line_listener.context, live->manifest,
					    rs_seconds(live->measured_ns[RS_SENT]),
					    mean_gbps(live, RS_SENT),
					    live->both_ways ? mean_gbps(live, RS_RECEIVED) : NAN);
}

static void add_progress(const struct rs_live *live, int64_t now_ns, char *line, size_t size)
{
	int64_t seconds = now_ns / RS_SECOND;
	double share = fmax(live->duration_ns ? (double)now_ns / (double)live->duration_ns : 0,
			    live->wanted_bytes > 0 ? live->moved_bytes / live->wanted_bytes : 0);

	rs_append(line, size, "%s", live->simulated ? "simulated " : "");
	if (seconds >= 3600)
		rs_append(line, size, "%" PRId64 ":", seconds / 3600);
	rs_append(line, size, "%02d:%02d ", (int)(seconds / 60 % 60), (int)(seconds % 60));
	if (live->duration_ns || live->wanted_bytes > 0)
		rs_append(line, size, "[%-*.*s] %3.0f%%", BAR_CELLS, (int)(share * BAR_CELLS),
			  "##########", 100 * share);
	else
		rs_append(line, size, "(Ctrl-C ends)");
}

static void add_sparkline(const struct rs_live *live, size_t max_cells, char *line, size_t size)
{
	static const char *const blocks[2][SPARK_HEIGHTS] = {
		{ "_", ".", ",", "-", "~", "=", "*", "#" },
		{ "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588" },
	};
	size_t shown = live->cell_count < max_cells ? live->cell_count : max_cells;
	const double *cells_gbps = live->cells_gbps + SPARK_CELLS - shown;
	double top_gbps = live->stats.finder.level.gbps, bottom_gbps = INFINITY;

	for (size_t i = 0; i < shown; i++) {
		top_gbps = fmax(top_gbps, cells_gbps[i]);
		bottom_gbps = fmin(bottom_gbps, cells_gbps[i]);
	}
	bottom_gbps = fmin(bottom_gbps, top_gbps * (1 - MIN_SPARK_RANGE));
	for (size_t i = 0; i < shown; i++) {
		double height =
			top_gbps > 0 ? (cells_gbps[i] - bottom_gbps) / (top_gbps - bottom_gbps) : 0;

		rs_append(line, size, "%s",
			  blocks[live->unicode][lround(height * (SPARK_HEIGHTS - 1))]);
	}
}

/* What erases all that @first drew, from the end of its last line. */
static struct rs_quantity erasure(const struct rs_live *first)
{
	struct rs_quantity codes = { "" };

	if (first->drawn_lines > 1)
		rs_append(codes.text, sizeof(codes.text), "\r\033[%zuA\033[J",
			  first->drawn_lines - 1);
	else if (first->drawn_lines)
		rs_append(codes.text, sizeof(codes.text), CLEAR_LINE);
	return codes;
}

/* Adds to @line, and keeps it within @columns. */
static void add_status(const struct rs_live *live, size_t columns, char *line, size_t size)
{
	rs_append(line, size, "%s  ", live->figures);
	if (strlen(line) < columns)
		add_sparkline(live, columns - strlen(line), line, size);
	else
		line[columns] = '\0';
}

/* Lines that scroll off the top could not be drawn over, so a table keeps to @max_lines. */
static size_t add_table(const struct rs_live *first, size_t columns, size_t max_lines, char *text,
			size_t size)
{
	size_t lines = 1, left_out = 0;

	for (const struct rs_live *live = first; live; live = live->next) {
		char line[LINE_BYTES] = "";

		if (left_out || (lines + 1 >= max_lines && live->next)) {
			left_out++;
			continue;
		}
		rs_append(line, sizeof(line), "%-*.*s", first->name_width, first->name_width,
			  live->name);
		add_status(live, columns, line, sizeof(line));
		rs_append(text, size, "\n%s", line);
		lines++;
	}
	if (left_out)
		rs_append(text, size, "\nand %zu more", left_out);
	return lines + (left_out > 0);
}

/* In one write, since a slow terminal drops what it does not take at once. */
static void draw(struct rs_live *first, int64_t now_ns)
{
	struct winsize window = { 0 };
	char text[MAX_TABLE_LINES * LINE_BYTES] = "";
	size_t columns, lines = 1;

	if (rs_now_ns() < first->next_draw_ns)
		return;
	first->next_draw_ns = rs_now_ns() + REDRAW_NS;
	ioctl(fileno(first->out), TIOCGWINSZ, &window);
	/* One short of the edge: a line that wraps cannot be drawn over. */
	columns = (window.ws_col > 1 ? window.ws_col : DEFAULT_COLUMNS) - 1U;
	add_progress(first, now_ns, text, sizeof(text));
	if (first->next)
		lines = add_table(
			first, columns,
			MIN(window.ws_row ? window.ws_row : DEFAULT_LINES, MAX_TABLE_LINES), text,
			sizeof(text));
	else
		add_status(first, columns, text, sizeof(text));
	fprintf(first->out, "%s%s", first->drawn_lines ? erasure(first).text : CLEAR_LINE, text);
	fflush(first->out);
	first->drawn_lines = lines;
}

static void add_cell(struct rs_live *live)
{
	/* The lowest row of a job's bursts is nearly always 0. */
	double gbps = live->stats.watching ? fmax(mean_gbps(live, RS_SENT), 0) : live->lowest_gbps;

	if (isnan(gbps))
		return;
	memmove(live->cells_gbps, live->cells_gbps + 1, (SPARK_CELLS - 1) * sizeof(double));
	live->cells_gbps[SPARK_CELLS - 1] = gbps;
	live->cell_count += live->cell_count < SPARK_CELLS;
}

/* Of both directions. Columns with a longer name are parts of these totals. */
static void count_losses(struct rs_live *live, const struct rs_recorded_row *row)
{
	for (size_t i = 0; i < row->cell_count; i++) {
		const char *name = strchr(row->cells[i].column, '_');

		if (row->cells[i].read && name && strcmp(name, "_messages_lost") == 0)
			live->lost += row->cells[i].rise;
	}
}

static void on_row(void *context, const struct rs_recorded_row *row)
{
	struct rs_live *live = context;

	rs_live_stats_add(&live->stats, row);
	if (live->lossy)
		count_losses(live, row);
	live->moved_bytes += (double)row->bytes;
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		if (row->unmeasured[direction])
			continue;
		live->bytes[direction] += rs_row_bytes(row, direction);
		live->measured_ns[direction] += row->end_ns - row->start_ns;
	}
	live->lowest_gbps = fmin(live->lowest_gbps, rs_row_gbps(row));
	if (row->end_ns / live->step_ns == live->from_ns / live->step_ns)
		return;
	if (live->terminal) {
		add_cell(live);
		live->figures[0] = '\0';
		add_figures(live, live->figures, sizeof(live->figures));
		draw(live->first, row->end_ns);
	} else {
		print_line(live, row->end_ns);
	}
	live->from_ns = row->end_ns;
	memset(live->bytes, 0, sizeof(live->bytes));
	memset(live->measured_ns, 0, sizeof(live->measured_ns));
	live->lowest_gbps = NAN;
}

static void on_start(void *context, const json_t *manifest)
{
	const json_t *settings = json_object_get(manifest, "settings");
	struct rs_live *live = context;
	enum rs_transport transport;

	live->manifest = manifest;
	live->wanted_bytes = rs_json_get_number(settings, "messages") *
			     rs_json_get_number(settings, "qps") *
			     rs_json_get_number(settings, "size_bytes");
	live->both_ways = rs_json_get_flag(settings, "both_ways");
	live->lossy = rs_parse_transport(rs_json_get_text(settings, "transport"), &transport) &&
		      transport != RS_RC;
	live->stats.watching = rs_is_watch(manifest);
	rs_parse_utc(rs_json_get_text(manifest, "start_utc"), &live->origin_utc_ns);
}

static void on_notice(void *context, const char *text)
{
	struct rs_live *live = context;

	fprintf(live->notices, "%srocescope: %s%s\n", erasure(live->first).text, live->name, text);
	live->first->drawn_lines = 0;
}

struct rs_row_listener rs_live_listener(struct rs_live *live)
{
	return (struct rs_row_listener){ on_row, live, { on_notice, live }, on_start, NULL };
}

void rs_live_destroy(struct rs_live *live)
{
	if (live->drawn_lines)
		fputs(erasure(live).text, live->out);
	rs_live_stats_release(&live->stats);
	free(live);
}
