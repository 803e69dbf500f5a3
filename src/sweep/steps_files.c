/* The CSV file and the gnuplot script of a sweep over sizes or rails. */
#include "base/embed.h"
#include "record/format.h"
#include "report/gnuplot_script.h"
#include "sweep/steps_text.h"

RS_EMBED(rs_steps_gp, "plots/steps.gp");

struct table {
	const json_t *report, *rows;
	const char *const *keys;
};

static const json_t *follow(const json_t *value, const char *keys)
{
	struct rs_path copy = rs_path("%s", keys);
	char *rest = copy.text;

	while (rest)
		value = json_object_get(value, strsep(&rest, "."));
	return value;
}

/* Unknown is empty. */
static void write_cell(FILE *out, const json_t *value)
{
	if (json_is_string(value))
		rs_write_csv_text(out, json_string_value(value));
	if (json_is_number(value) || json_is_boolean(value))
		fprintf(out, "%.12g", json_number_value(value) + json_is_true(value));
}

static void write_table(FILE *out, const void *context)
{
	const struct table *table = context;
	bool simulated = rs_json_get_flag(table->report, "simulated");
	const json_t *row;
	size_t i;

	for (const char *const *key = table->keys; *key; key++) {
		for (const char *next = *key; *next; next++)
			fputc(*next == '.' ? '_' : *next, out);
		fputc(',', out);
	}
	fputs("flags\n", out);
	json_array_foreach(table->rows, i, row) {
		for (const char *const *key = table->keys; *key; key++) {
			write_cell(out, follow(row, *key));
			fputc(',', out);
		}
		fputs(simulated ? RS_SIMULATED_FLAG "\n" : "\n", out);
	}
}

int rs_save_steps_table(const json_t *report, const char *list, const char *const *keys,
			const char *path, struct rs_error *err)
{
	return rs_replace_file(path, write_table,
			       &(struct table){ report, json_object_get(report, list), keys }, err);
}

void rs_write_step_values(FILE *out, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rs_script_cell(out, values[i]);
	fputc('\n', out);
}

static void write_script(FILE *out, const void *context)
{
	const struct rs_steps_drawing *drawing = context;
	bool slow = drawing->best_gbps < 1;

	rs_script_begin(out, drawing->picture);
	rs_script_text(out, "conclusion_line", drawing->conclusion.text);
	rs_script_text(out, "design_line", rs_steps_settings_line(drawing->report).text);
	rs_script_text(out, "origin_line", rs_steps_origin_line(drawing->report).text);
	rs_script_text(out, "rate_unit", slow ? "Mb/s" : "Gb/s");
	rs_script_number(out, "best", drawing->best_gbps * (slow ? 1e3 : 1));
	fprintf(out, "simulated = %d\nheight = %zu\n",
		rs_json_get_flag(drawing->report, "simulated"), drawing->height);
	drawing->write_data(out, drawing->report, slow ? 1e-3 : 1);
	fprintf(out, "\n%s\n%s", rs_steps_gp, drawing->layout);
}

int rs_write_steps_script(const struct rs_steps_drawing *drawing, struct rs_error *err)
{
	return rs_replace_file(drawing->picture->script.text, write_script, drawing, err);
}
