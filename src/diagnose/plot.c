/* The picture of a diagnosis: each experiment's rate beside its round trip. */
#include <sys/param.h>

#include "base/embed.h"
#include "base/json.h"
#include "diagnose/diagnose.h"
#include "report/gnuplot_script.h"
#include "report/summary.h"

RS_EMBED(rs_diagnosis_gp, "plots/diagnosis.gp");

enum { MAX_PANELS = 20, SLICES = 600, CYCLES_SHOWN = 6 };

struct drawing {
	const char *folder;
	const json_t *report;
	const struct rs_picture *picture;
};

struct slices {
	double seconds;
	struct slice {
		double lowest_gbps, lowest_rtt_us;
		bool has_rows;
	} all[SLICES];
};

/* The lowest rate keeps each dip, and the lowest round trip leaves the probes' outliers out. */
static void add_row(void *context, const struct rs_row *row)
{
	struct slices *slices = context;
	double place = row->start_s / slices->seconds * SLICES;
	struct slice *slice;

	if (!(place >= 0 && place < SLICES))
		return;
	slice = &slices->all[(size_t)place];
	slice->lowest_gbps = slice->has_rows ? fmin(slice->lowest_gbps, row->gbps) : row->gbps;
	slice->lowest_rtt_us =
		slice->has_rows ? fmin(slice->lowest_rtt_us, row->rtt_us) : row->rtt_us;
	slice->has_rows = true;
}

/* A run that cannot be read leaves its panels empty. */
static void write_series(FILE *out, const char *folder, size_t number)
{
	const struct rs_input input = { .path = folder, .window = { -INFINITY, INFINITY } };
	struct slices slices = { .seconds = 1 };
	struct rs_error ignored;
	struct rs_run run;

	if (!rs_run_open(&input, NULL, &run, &ignored)) {
		double period_s =
			(rs_run_setting(&run, "load_us") + rs_run_setting(&run, "pause_us")) / 1e6;

		slices.seconds =
			fmax(1e-6, fmin(rs_json_get_number(run.manifest, "duration_s"),
					period_s > 0 ? CYCLES_SHOWN * period_s : INFINITY));
		if (run.series)
			rs_series_rows(run.series)
				->scan(rs_series_rows(run.series)->state, false, add_row, &slices,
				       &ignored);
		rs_run_close(&run);
	}
	rs_script_number(out, rs_path("seconds[%zu]", number).text, slices.seconds);
	fprintf(out, "$run%zu << EOD\n0 NaN NaN\n", number);
	for (size_t i = 0; i < SLICES; i++) {
		if (!slices.all[i].has_rows)
			continue;
		rs_script_cell(out, ((double)i + 0.5) * slices.seconds / SLICES);
		rs_script_cell(out, slices.all[i].lowest_gbps);
		rs_script_cell(out, slices.all[i].lowest_rtt_us);
		fputc('\n', out);
	}
	fputs("EOD\n", out);
}

static void write_script(FILE *out, const void *context)
{
	const struct drawing *drawing = context;
	const json_t *report = drawing->report;
	size_t count = MIN(rs_json_get_length(report, "experiments"), MAX_PANELS);
	struct rs_line heading = { "" };

	RS_SAY(heading, "%s: %s", rs_json_get_text(report, "cause"),
	       rs_json_get_text(report, "explanation"));
	rs_script_begin(out, drawing->picture);
	rs_script_text(out, "heading", rs_printable(heading.text).text);
	rs_script_text(out, "origin", rs_printable(rs_json_get_text(report, "origin")).text);
	fprintf(out,
		"runs = %zu\narray names[runs + 1]; array seen[runs + 1]; array seconds[runs + "
		"1]\n",
		count);
	for (size_t i = 0; i < count; i++) {
		const json_t *experiment = rs_json_get_item(report, "experiments", i);
		const char *name = rs_json_get_word(experiment, "folder", "none");

		rs_script_element(out, "names", i + 1, "%s",
				  rs_printable(rs_json_get_text(experiment, "name")).text);
		rs_script_element(out, "seen", i + 1, "%.170s",
				  rs_printable(rs_json_get_text(experiment, "seen")).text);
		write_series(out, rs_path("%s/%s", drawing->folder, basename(name)).text, i + 1);
	}
	fputs(rs_diagnosis_gp, out);
}

int rs_diagnosis_write_script(const char *folder, const json_t *report,
			      const struct rs_picture *picture, struct rs_error *err)
{
	const struct drawing drawing = { folder, report, picture };

	return rs_replace_file(picture->script.text, write_script, &drawing, err);
}
