/* The status line of a latency run, while it goes on. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report_private.h"

enum { DEFAULT_COLUMNS = 80 };

#define REDRAW_NS (100 * RS_MS)
#define CLEAR_LINE "\r\033[K"

static struct rs_line describe(const struct rs_latency_progress *progress)
{
	struct rs_line line = { "" };

	RS_SAY(line, "%.1f s  %" PRId64 " B  %s", rs_seconds(progress->time_ns), progress->bytes,
	       rs_latency_is_halved(progress->op) ? "RTT/2" : "RTT");
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		RS_SAY(line, host == RS_LOCAL ? " local " : ", remote ");
		if (isnan(progress->typical_us[host]))
			RS_SAY(line, "-");
		else
			RS_SAY(line, "%s (max %s)", rs_format_us(progress->typical_us[host]).text,
			       rs_format_us(progress->max_us[host]).text);
	}
	if (progress->lost)
		RS_SAY(line, "  lost %" PRIu64, progress->lost);
	RS_SAY(line, "  outliers %" PRIu64, progress->outliers);
	return line;
}

static void show(void *context, const struct rs_latency_progress *progress)
{
	struct rs_latency_live *live = context;
	int64_t step_ns = live->terminal ? REDRAW_NS : RS_SECOND;
	struct winsize window = { 0 };

	/* The sizes of a sweep are short, and each should get a line. */
	if (progress->bytes != live->bytes)
		live->next_ns = live->pinging ? 2 * REDRAW_NS : step_ns;
	live->bytes = progress->bytes;
	live->pinging = true;
	if (progress->time_ns < live->next_ns)
		return;
	live->next_ns = (progress->time_ns / step_ns + 1) * step_ns;
	if (!live->terminal) {
		fprintf(live->out, "%.23sZ  %s\n", rs_format_utc(rs_utc_now_ns()).text,
			describe(progress).text);
		return;
	}
	ioctl(fileno(live->out), TIOCGWINSZ, &window);
	/* One short of the edge: a line that wraps cannot be redrawn. */
	fprintf(live->out, CLEAR_LINE "%.*s",
		(window.ws_col > 1 ? window.ws_col : DEFAULT_COLUMNS) - 1, describe(progress).text);
	fflush(live->out);
	live->drawn = true;
}

static void clear(void *live)
{
	rs_latency_live_end(live);
}

static void say(void *context, const char *text)
{
	struct rs_latency_live *live = context;

	rs_latency_live_end(live);
	fprintf(live->out, "rocescope: %s\n", text);
}

struct rs_latency_listener rs_latency_live_start(struct rs_latency_live *live, FILE *out)
{
	const char *term = getenv("TERM");

	*live = (struct rs_latency_live){
		.out = out,
		.terminal = isatty(fileno(out)) && (!term || strcmp(term, "dumb") != 0),
	};
	return (struct rs_latency_listener){
		.show = show, .clear = clear, .context = live, .notifier = { say, live }
	};
}

void rs_latency_live_end(struct rs_latency_live *live)
{
	if (live->drawn)
		fputs(CLEAR_LINE, live->out);
	live->drawn = false;
}
