/* Writes a comparison as gnuplot variables and data blocks, ahead of plots/comparison.gp. */
#include "base/embed.h"
#include "comparison_private.h"
#include "report/gnuplot_script.h"

RS_EMBED(rs_comparison_gp, "plots/comparison.gp");

struct drawing {
	const json_t *comparison;
	const struct rs_picture *picture;
	struct rs_rate_unit unit;
};

static void write_headings(FILE *out, const struct drawing *drawing)
{
	const json_t *comparison = drawing->comparison, *arm;

	rs_script_text(out, "conclusion_line", rs_json_get_text(comparison, "conclusion"));
	rs_script_text(out, "design_line", rs_comparison_design(comparison).text);
	rs_script_text(out, "origin_line", rs_json_get_text(comparison, "origin"));
	rs_script_text(out, "rate_unit", drawing->unit.name);
	rs_script_text(out, "round", rs_json_text_is(comparison, "kind", "ab") ? "round" : "run");
	fprintf(out, "simulated = %d\narms = %zu\narray names[arms]\narray verdicts[arms]\n",
		rs_json_get_flag(comparison, "simulated"), arm_count(comparison));
	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		rs_script_element(out, "names", i + 1, "%s", rs_json_get_text(arm, "name"));
		rs_script_element(out, "verdicts", i + 1, "%s", rs_json_get_text(arm, "verdict"));
	}
}

static void write_traces(FILE *out, const struct drawing *drawing)
{
	const json_t *arm;

	fputs("\n# arm, seconds, lowest and highest rate: its most typical round\n"
	      "$traces << END\n",
	      out);
	for (size_t i = 0; (arm = arm_at(drawing->comparison, i)); i++) {
		const json_t *trace = json_object_get(arm, "trace");

		for (size_t slice = 0; slice < rs_json_get_length(trace, "lowest_gbps"); slice++) {
			const json_t *lowest = rs_json_get_item(trace, "lowest_gbps", slice);

			if (json_is_number(lowest))
				fprintf(out, "%zu %.7g %.7g %.7g", i + 1,
					((double)slice + 0.5) *
						rs_json_get_figure(trace, "seconds") /
						RS_TRACE_SLICES,
					json_number_value(lowest) / drawing->unit.gbps,
					json_number_value(
						rs_json_get_item(trace, "highest_gbps", slice)) /
						drawing->unit.gbps);
			/* Left blank, the line breaks the curve where nothing was measured. */
			fputc('\n', out);
		}
		fputc('\n', out);
	}
	fputs("END\n", out);
}

/* In the order that plots/comparison.gp expects. */
static void write_figures(FILE *out, const struct drawing *drawing, size_t arm,
			  const json_t *figures)
{
	static const char *const keys[] = { "dips_per_min", "cnps_per_s", "pauses_per_s",
					    "rtt_us" };

	fprintf(out, "%zu", arm + 1);
	rs_script_cell(out, rs_json_get_figure(figures, "mean_gbps") / drawing->unit.gbps);
	rs_script_cell(out, rs_json_get_figure(figures, "p1_gbps") / drawing->unit.gbps);
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		rs_script_cell(out, rs_json_get_figure(figures, keys[i]));
}

static void write_script(FILE *out, const void *context)
{
	const struct drawing *drawing = context;
	const json_t *comparison = drawing->comparison, *arm, *round;
	double percent = 100 / rs_json_get_figure(arm_at(comparison, 0), "mean_gbps");

	rs_script_begin(out, drawing->picture);
	write_headings(out, drawing);
	write_traces(out, drawing);
	fputs("\n# arm, mean, 1% low, dips a minute, CNPs and pauses a second, round trip\n"
	      "$rounds << END\n",
	      out);
	for (size_t i = 0; (round = round_at(comparison, i)); i++) {
		if (!rs_json_get_flag(round, "counted"))
			continue;
		write_figures(out, drawing, rs_json_get_count(round, "arm"), round);
		fputc('\n', out);
	}
	fputs("END\n\n# The same, then the gain in percent and its interval\n$arms << END\n", out);
	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		const json_t *gain = difference_in(arm, "mean_gbps");

		write_figures(out, drawing, i, arm);
		rs_script_cell(out, percent * rs_json_get_figure(gain, "difference"));
		rs_script_cell(out, percent * rs_json_get_figure(gain, "low"));
		rs_script_cell(out, percent * rs_json_get_figure(gain, "high"));
		fputc('\n', out);
	}
	fprintf(out, "END\n\n%s", rs_comparison_gp);
}

int rs_comparison_write_script(const json_t *comparison, const struct rs_picture *picture,
			       struct rs_error *err)
{
	const struct drawing drawing = { comparison, picture, rs_comparison_rate_unit(comparison) };

	if (!rs_has_rounds(comparison))
		return rs_refuse(err, "`rocescope analyze` says why",
				 "no round is valid, so there is nothing to draw");
	return rs_replace_file(picture->script.text, write_script, &drawing, err);
}
