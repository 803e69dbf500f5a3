/* Rails as a table, a CSV file and a picture. */
#include "base/embed.h"
#include "rails/rails.h"
#include "report/gnuplot_script.h"
#include "report/summary.h"
#include "sweep/steps_text.h"

RS_EMBED(rs_rails_gp, "plots/rails.gp");

enum { STAGES = 2, FRAME_PIXELS = 250, RAIL_PIXELS = 70 };
enum { NAME_COLUMNS = 8, REMOTE_COLUMNS = 11, CAUSE_COLUMNS = 18, LABEL_COLUMNS = 140 };

static const char *const stages[STAGES] = { "alone", "together" };

static const json_t *stage_of(const json_t *rail, size_t stage)
{
	return json_object_get(rail, stages[stage]);
}

static bool has_failed(const json_t *rail)
{
	return rs_json_text_is(stage_of(rail, 0), "status", "failed") ||
	       rs_json_text_is(stage_of(rail, 1), "status", "failed");
}

static struct rs_step_line remarks_on(const json_t *rail)
{
	struct rs_step_line line = { "" };

	rs_append(line.text, sizeof(line.text), "%s%s%s%s",
		  rs_json_get_flag(rail, "odd") ? "  odd" : "",
		  rs_json_get_flag(rail, "differs") ? "  differs" : "",
		  rs_json_get_flag(rail, "falls_together") ? "  slower" : "",
		  has_failed(rail) ? "  failed" : "");
	return line;
}

static int width_of(const json_t *rails, const char *key, size_t width)
{
	size_t i;
	const json_t *rail;

	json_array_foreach(rails, i, rail)
		if (strlen(rs_json_get_text(rail, key)) > width)
			width = strlen(rs_json_get_text(rail, key));
	return (int)width;
}

static void print_stage(FILE *out, const json_t *figures)
{
	fprintf(out, " %12s %7s %4s", rs_step_rate(figures).text, rs_step_spread(figures).text,
		rs_step_cell("", 0, rs_json_get_figure(figures, "dip_count")).text);
}

/* One word if both stages have the same, or only one has any. */
static struct rs_step_line causes_of(const json_t *alone, const json_t *together)
{
	const char *first = rs_json_get_word(alone, "cause", "-");
	const char *second = rs_json_get_word(together, "cause", first);
	struct rs_step_line line = { "" };

	rs_append(line.text, sizeof(line.text), "%s", first);
	if (strcmp(first, second) != 0)
		rs_append(line.text, sizeof(line.text), ", then %s", second);
	return line;
}

static void print_losses(FILE *out, const json_t *alone, const json_t *together, int width)
{
	if (json_object_get(alone, "messages"))
		fprintf(out, "%-*s %12s %25s\n", width, "  lost", rs_step_loss(alone).text,
			rs_step_loss(together).text);
}

static void print_rail(FILE *out, const json_t *rail, int name_width, int remote_width)
{
	const json_t *alone = stage_of(rail, 0), *together = stage_of(rail, 1);
	const json_t *reverse[STAGES] = { json_object_get(alone, "reverse"),
					  json_object_get(together, "reverse") };
	const char *remote = rs_json_get_text(rail, "far_port");
	struct rs_step_line remarks = remarks_on(rail);

	fprintf(out, "%-*s %-*s", name_width, rs_json_get_text(rail, "name"), remote_width,
		remote[0] ? remote : "-");
	print_stage(out, alone);
	print_stage(out, together);
	fprintf(out, "  %-*s%s\n", remarks.text[0] ? CAUSE_COLUMNS : 0,
		causes_of(alone, together).text, remarks.text);
	print_losses(out, alone, together, name_width + 1 + remote_width);
	if (!reverse[0])
		return;
	fprintf(out, "%-*s", name_width + 1 + remote_width, "  reverse");
	print_stage(out, reverse[0]);
	print_stage(out, reverse[1]);
	fprintf(out, "  %s\n", causes_of(reverse[0], reverse[1]).text);
	print_losses(out, reverse[0], reverse[1], name_width + 1 + remote_width);
}

static struct rs_step_line conclusion_of(const json_t *report)
{
	size_t measured = 0, odd = 0, slower = 0, failed = 0, i;
	const json_t *rails = json_object_get(report, "rails"), *item;
	struct rs_step_line line = { "" };
	bool differ = false;

	json_array_foreach(rails, i, item) {
		measured += json_is_number(json_object_get(stage_of(item, 0), "gbps"));
		odd += rs_json_get_flag(item, "odd");
		slower += rs_json_get_flag(item, "falls_together");
		failed += has_failed(item);
		differ |= rs_json_get_flag(item, "differs");
	}
	if (isnan(rs_json_get_figure(report, "together_gbps")))
		rs_append(line.text, sizeof(line.text),
			  "%zu of %zu measured alone, and none together", measured,
			  json_array_size(rails));
	else
		rs_append(line.text, sizeof(line.text), "Together %s, against %s one at a time",
			  rs_format_rate(rs_json_get_figure(report, "together_gbps")).text,
			  rs_format_rate(rs_json_get_figure(report, "alone_gbps")).text);
	if (odd)
		rs_append(line.text, sizeof(line.text), "; %zu odd", odd);
	else if (differ)
		rs_append(line.text, sizeof(line.text), "; the rails differ");
	if (slower)
		rs_append(line.text, sizeof(line.text), "; %zu slower together", slower);
	if (failed)
		rs_append(line.text, sizeof(line.text), "; %zu failed", failed);
	return line;
}

void rs_print_rails(FILE *out, const json_t *report)
{
	const json_t *rails = json_object_get(report, "rails"), *item;
	const json_t *findings = json_object_get(report, "findings");
	int name_width = width_of(rails, "name", NAME_COLUMNS),
	    remote_width = width_of(rails, "far_port", REMOTE_COLUMNS);
	size_t i;

	rs_print_steps_heading(out, report);
	fprintf(out, "%-*s %-*s        Alone  Spread Dips     Together  Spread Dips  Cause\n",
		name_width, "Rail", remote_width, "Remote port");
	json_array_foreach(rails, i, item)
		print_rail(out, item, name_width, remote_width);
	json_array_foreach(rails, i, item)
		rs_print_memory(out, rs_path("Memory of %s: ", rs_json_get_text(item, "name")).text,
				json_object_get(item, "hosts"));
	fprintf(out, "\n%s\n", conclusion_of(report).text);
	json_array_foreach(findings, i, item)
		rs_print_paragraph(out, "  - %s", rs_json_get_text(item, "text"));
	if (!json_array_size(findings) && !isnan(rs_json_get_figure(report, "together_gbps")))
		fputs("  - the rails measured agree within their spread, and none is slower "
		      "together\n",
		      out);
	json_array_foreach(rails, i, item) {
		const char *name = rs_json_get_text(item, "name");

		rs_print_other_traffic(out, name, json_object_get(item, "hosts"));
		rs_print_step_failure(out, name, stage_of(item, 0));
		rs_print_step_failure(out, rs_path("with the others, %s", name).text,
				      stage_of(item, 1));
	}
}

int rs_save_rails_table(const json_t *report, const char *folder, struct rs_error *err)
{
	/* clang-format off */
#define STAGE(stage) \
	stage ".gbps", stage ".spread_gbps", stage ".link_percent", stage ".reverse.gbps", \
	stage ".loss_percent", stage ".dip_count", stage ".cause", stage ".status", \
	stage ".failure.cause"
	static const char *const keys[] = {
		"name", "far_port", "numa_node", "pcie_root_port", STAGE("alone"),
		STAGE("together"), "odd", "differs", "falls_together", NULL,
	};
	/* clang-format on */

	return rs_save_steps_table(report, "rails", keys, rs_path("%s/rails.csv", folder).text,
				   err);
}

static struct rs_step_line label_of(const json_t *rail, size_t stage)
{
	const json_t *figures = stage_of(rail, stage);
	const json_t *reverse = json_object_get(figures, "reverse");
	struct rs_step_line line = { "" };

	if (isnan(rs_json_get_figure(figures, "gbps"))) {
		const char *cause = rs_json_get_text(json_object_get(figures, "failure"), "cause");

		rs_append(line.text, sizeof(line.text), "%s %.*s%s",
			  rs_json_text_is(figures, "status", "failed") ? "failed:" : "not measured",
			  LABEL_COLUMNS, cause, strlen(cause) > LABEL_COLUMNS ? "..." : "");
		return line;
	}
	rs_append(line.text, sizeof(line.text), "%s", rs_step_rate(figures).text);
	if (reverse)
		rs_append(line.text, sizeof(line.text), ", %s in reverse",
			  rs_step_rate(reverse).text);
	if (rs_json_get_figure(figures, "loss_percent") > 0)
		rs_append(line.text, sizeof(line.text), ", %s lost", rs_step_loss(figures).text);
	if (rs_json_get_figure(figures, "dip_count") > 0)
		rs_append(line.text, sizeof(line.text), ", %zu dip%s",
			  rs_json_get_count(figures, "dip_count"),
			  rs_json_get_count(figures, "dip_count") == 1 ? "" : "s");
	if (json_object_get(figures, "cause") && !rs_json_text_is(figures, "cause", "healthy"))
		rs_append(line.text, sizeof(line.text), ", %s", rs_json_get_text(figures, "cause"));
	return line;
}

static void write_data(FILE *out, const json_t *report, double unit_gbps)
{
	const json_t *rails = json_object_get(report, "rails"), *rail;
	size_t i;

	fprintf(out,
		"rails = %zu\narray names[rails]\narray remarks[rails]\narray labels[2 * rails]\n",
		json_array_size(rails));
	json_array_foreach(rails, i, rail) {
		rs_script_text(out, rs_path("names[%zu]", i + 1).text,
			       rs_json_get_text(rail, "name"));
		rs_script_text(out, rs_path("remarks[%zu]", i + 1).text, remarks_on(rail).text);
		for (size_t stage = 0; stage < STAGES; stage++)
			rs_script_text(out, rs_path("labels[%zu]", STAGES * i + stage + 1).text,
				       label_of(rail, stage).text);
	}
	fputs("\n# rail, stage (0 is alone), rate, spread\n$bars << END\n", out);
	json_array_foreach(rails, i, rail) {
		for (size_t stage = 0; stage < STAGES; stage++) {
			const json_t *figures = stage_of(rail, stage);
			const double values[] = {
				(double)i + 1,
				(double)stage,
				fmax(0, rs_json_get_figure(figures, "gbps")) / unit_gbps,
				fmax(0, rs_json_get_figure(figures, "spread_gbps")) / unit_gbps,
			};

			rs_write_step_values(out, values, RS_COUNT_OF(values));
		}
	}
	fputs("END\n", out);
}

int rs_write_rails_script(const json_t *report, const struct rs_picture *picture,
			  struct rs_error *err)
{
	const json_t *rails = json_object_get(report, "rails"), *rail;
	double best_gbps = 0;
	size_t i;

	json_array_foreach(rails, i, rail)
		for (size_t stage = 0; stage < STAGES; stage++)
			best_gbps =
				fmax(best_gbps, rs_json_get_figure(stage_of(rail, stage), "gbps"));
	return rs_write_steps_script(
		&(struct rs_steps_drawing){ report, picture, conclusion_of(report), best_gbps,
					    FRAME_PIXELS + RAIL_PIXELS * json_array_size(rails),
					    write_data, rs_rails_gp },
		err);
}
