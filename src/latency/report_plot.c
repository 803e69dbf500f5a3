/* Writes a latency run as gnuplot variables and data blocks, ahead of plots/latency.gp. */
#include <stdlib.h>

#include "analysis/histogram.h"
#include "base/embed.h"
#include "csv_reader.h"
#include "report/gnuplot_script.h"
#include "report_private.h"

RS_EMBED(rs_latency_gp, "plots/latency.gp");

enum { STEPS = 700 };
enum row_column { TIME, MIN, TYPICAL, P99, MAX, SINCE };
enum bin_column { EDGE, PINGS };

/* The rows that share a place on the time axis, or a size. */
struct step {
	double place, min_us, typical_us, p99_us, max_us;
	size_t rows;
	bool idle; /* It has a row without a ping. */
};

struct drawing {
	const json_t *report;
	const struct rs_picture *picture;
	double duration_s, lowest_us, highest_us;
	struct curves {
		struct step steps[STEPS];
		struct {
			double us, pings;
		} bins[RS_HISTOGRAM_BINS];
		size_t bin_count;
		double pings;
	} from[2];
};

static void widen(struct drawing *drawing, double us)
{
	if (us > 0) {
		drawing->lowest_us = fmin(drawing->lowest_us, us);
		drawing->highest_us = fmax(drawing->highest_us, us);
	}
}

static void add_to_step(struct drawing *drawing, struct step *step, double place,
			const double *values)
{
	if (isnan(values[TYPICAL])) {
		step->idle = true;
		return;
	}
	if (!step->rows++)
		step->min_us = step->p99_us = NAN;
	step->place += place;
	step->typical_us += values[TYPICAL];
	step->min_us = fmin(step->min_us, values[MIN]);
	step->p99_us = fmax(step->p99_us, values[P99]);
	step->max_us = fmax(step->max_us, values[MAX]);
	widen(drawing, values[MIN]);
	widen(drawing, values[MAX]);
}

static void on_row(void *context, const struct rs_latency_line *line)
{
	struct drawing *drawing = context;
	double at = fmin(fmax(line->values[TIME] / drawing->duration_s * STEPS, 0), STEPS - 1);

	add_to_step(drawing, &drawing->from[line->from].steps[(size_t)at],
		    (line->values[SINCE] + line->values[TIME]) / 2, line->values);
}

static void on_bin(void *context, const struct rs_latency_line *line)
{
	struct curves *curves = &((struct drawing *)context)->from[line->from];

	if (line->warm_up || curves->bin_count == RS_HISTOGRAM_BINS || !(line->values[PINGS] > 0))
		return;
	curves->bins[curves->bin_count].us = line->values[EDGE];
	curves->bins[curves->bin_count++].pings = line->values[PINGS];
	curves->pings += line->values[PINGS];
}

static int read_run(const char *folder, struct drawing *drawing, struct rs_error *err)
{
	static const char *const of_rows[] = { "time_s", "min_us",  "typical_us", "p99_us",
					       "max_us", "since_s", NULL };
	static const char *const of_bins[] = { "least_us", "pings", NULL };

	drawing->duration_s =
		rs_json_get_figure(rs_json_get_item(drawing->report, "rows", 0), "duration_s");
	if (rs_visit_latency_lines(rs_path("%s/" RS_LATENCY_FILE, folder).text, of_rows, on_row,
				   drawing, err))
		return -err->code;
	return rs_visit_latency_lines(rs_path("%s/" RS_HISTOGRAM_FILE, folder).text, of_bins,
				      on_bin, drawing, err);
}

static void read_sweep(struct drawing *drawing)
{
	const json_t *row;

	for (size_t i = 0; i < STEPS && (row = rs_json_get_item(drawing->report, "rows", i)); i++) {
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			const json_t *figures = started_by(row, host);

			add_to_step(drawing, &drawing->from[host].steps[i],
				    rs_json_get_figure(row, "bytes"),
				    (double[]){ [MIN] = rs_json_get_figure(figures, "min_us"),
						rs_json_get_figure(figures, "typical_us"),
						rs_json_get_figure(figures, "p99_us"),
						rs_json_get_figure(figures, "max_us") });
		}
	}
}

static void write_headings(FILE *out, const struct drawing *drawing)
{
	const json_t *report = drawing->report, *rows = json_object_get(report, "rows");
	const json_t *last = json_array_get(rows, json_array_size(rows) - 1);
	bool sweep = rs_json_get_flag(report, "sweep"), any = drawing->highest_us > 0;

	rs_script_text(out, "finding_line",
		       json_string_value(rs_json_get_item(report, "findings", 0)));
	rs_script_text(out, "heading_line", rs_latency_heading(report).text);
	rs_script_text(out, "latency_heading", rs_latency_words(report).heading);
	rs_script_text(out, "latency_is", rs_latency_words(report).phrase);
	rs_script_text(out, "start_utc", rs_json_get_word(report, "start_utc", "?"));
	rs_script_number(out, "lowest", any ? drawing->lowest_us : 1);
	rs_script_number(out, "highest", any ? drawing->highest_us : 10);
	rs_script_number(out, "first",
			 sweep ? fmax(rs_json_get_figure(json_array_get(rows, 0), "bytes"), 1) : 0);
	rs_script_number(out, "last",
			 sweep ? rs_json_get_figure(last, "bytes") : drawing->duration_s);
	rs_script_number(out, "pings",
			 fmax(drawing->from[RS_LOCAL].pings, drawing->from[RS_REMOTE].pings));
	fprintf(out, "sweep = %d\narray causes[%d]\n", sweep, RS_OUTLIER_CAUSES);
	for (enum rs_outlier_cause cause = 0; cause < RS_OUTLIER_CAUSES; cause++)
		rs_script_element(out, "causes", cause + 1, "%s: %zu",
				  rs_outlier_cause_words(cause),
				  rs_count_outliers(report, RS_LOCAL, cause) +
					  rs_count_outliers(report, RS_REMOTE, cause));
}

/* Each block ends with a point off the picture, since gnuplot will not draw from an empty one. */
static void write_curves(FILE *out, const struct curves *curves, enum rs_host host)
{
	double left = curves->pings;

	fprintf(out, "\n# Seconds or bytes, then least, typical, 99%% and most\n$%s << END\n",
		rs_host_name(host));
	for (const struct step *step = curves->steps; step < curves->steps + STEPS; step++)
		if (step->rows)
			fprintf(out, "%.9g %.6g %.6g %.6g %.6g\n", step->place / (double)step->rows,
				step->min_us, step->typical_us / (double)step->rows, step->p99_us,
				step->max_us);
		else if (step->idle) /* A blank line breaks the curve. */
			fputc('\n', out);
	fprintf(out,
		"\n1e-9 1e-9 1e-9 1e-9 1e-9\nEND\n\n"
		"# A latency, and the share of pings that reach it\n$%s_tail << END\n",
		rs_host_name(host));
	for (size_t i = 0; i < curves->bin_count; i++) {
		fprintf(out, "%.6g %.6g\n", curves->bins[i].us, left / curves->pings);
		left -= curves->bins[i].pings;
	}
	fputs("\n1e-9 1\nEND\n", out);
}

static void write_outliers(FILE *out, const json_t *report)
{
	const json_t *row, *outlier;

	fputs("\n# Direction, cause, seconds or bytes, and latency; 0 for a lost ping\n"
	      "$outliers << END\n",
	      out);
	for (size_t r = 0; (row = rs_json_get_item(report, "rows", r)); r++)
		for (size_t i = 0; (outlier = rs_json_get_item(row, "outliers", i)); i++)
			fprintf(out, "%d %d %.9g %.6g\n",
				rs_json_text_is(outlier, "from", "local") ? 1 : 2,
				rs_outlier_cause_in(outlier, "cause") + 1,
				rs_json_get_flag(report, "sweep")
					? rs_json_get_figure(row, "bytes")
					: rs_json_get_figure(outlier, "time_s") +
						  rs_json_get_figure(outlier, "round_trip_us") /
							  1e6,
				rs_json_get_flag(outlier, "lost")
					? 0
					: rs_json_get_figure(outlier, "latency_us"));
	fputs("0 0 1e-9 1e-9\nEND\n", out);
}

static void write_script(FILE *out, const void *context)
{
	const struct drawing *drawing = context;

	rs_script_begin(out, drawing->picture);
	write_headings(out, drawing);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		write_curves(out, &drawing->from[host], host);
	write_outliers(out, drawing->report);
	fprintf(out, "\n%s", rs_latency_gp);
}

int rs_latency_write_script(const char *folder, const json_t *report,
			    const struct rs_picture *picture, struct rs_error *err)
{
	struct drawing *drawing = calloc(1, sizeof(*drawing));
	const json_t *row, *outlier;
	int ret = 0;

	if (!drawing)
		return rs_out_of_memory(err);
	drawing->report = report;
	drawing->picture = picture;
	drawing->lowest_us = INFINITY;
	for (size_t r = 0; (row = rs_json_get_item(report, "rows", r)); r++)
		for (size_t i = 0; (outlier = rs_json_get_item(row, "outliers", i)); i++)
			widen(drawing, rs_json_get_figure(outlier, "latency_us"));
	if (rs_json_get_flag(report, "sweep"))
		read_sweep(drawing);
	else
		ret = read_run(folder, drawing, err);
	if (!ret)
		ret = rs_replace_file(picture->script.text, write_script, drawing, err);
	free(drawing);
	return ret;
}
