/* Writes a comparison's files. */
#include "comparison_private.h"
#include "record/format.h"
#include "record/overwrite.h"

/* Both lists end with NULL. */
static const char *const arm_columns[] = {
	"name",		"limit_gbps", "limiter",	  "applied_gbps", "achieved_gbps", "rounds",
	"clean_rounds", "dip_count",  "fabric_dip_count", "verdict",	  "ends_dips",	   NULL,
};
static const char *const round_columns[] = {
	"folder",	    "counted",	      "seconds", "dip_count",
	"fabric_dip_count", "clean",	      "cause",	 "period_s",
	"climb_us",	    "climb_error_us", "why",	 NULL,
};

/* Unknown is empty. */
static void write_cell(FILE *out, const json_t *value)
{
	if (json_is_string(value))
		rs_write_csv_text(out, json_string_value(value));
	else if (json_is_number(value))
		fprintf(out, "%.9g", json_number_value(value));
	else if (json_is_boolean(value))
		fprintf(out, "%d", json_is_true(value));
	fputc(',', out);
}

static void write_names(FILE *out, const char *const *columns)
{
	for (; *columns; columns++)
		fprintf(out, "%s,", *columns);
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		fprintf(out, "%s,", figure->key);
}

static void write_cells(FILE *out, const char *const *columns, const json_t *object)
{
	for (; *columns; columns++)
		write_cell(out, json_object_get(object, *columns));
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		write_cell(out, json_object_get(object, figure->key));
}

static void end_row(FILE *out, const json_t *comparison)
{
	fprintf(out, "%s\n", rs_json_get_flag(comparison, "simulated") ? RS_SIMULATED_FLAG : "");
}

static void write_arms(FILE *out, const void *comparison)
{
	static const char *const parts[] = { "difference", "low", "high" };
	const json_t *arm;

	write_names(out, arm_columns);
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		fprintf(out, "%s_difference,%s_difference_low,%s_difference_high,", figure->key,
			figure->key, figure->key);
	fputs("flags\n", out);
	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		write_cells(out, arm_columns, arm);
		for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
			for (size_t part = 0; part < RS_COUNT_OF(parts); part++)
				write_cell(out, json_object_get(difference_in(arm, figure->key),
								parts[part]));
		end_row(out, comparison);
	}
}

static void write_rounds(FILE *out, const void *comparison)
{
	const json_t *round;

	fputs("arm,", out);
	write_names(out, round_columns);
	fputs("flags\n", out);
	for (size_t i = 0; (round = round_at(comparison, i)); i++) {
		write_cell(out, json_object_get(arm_at(comparison, rs_json_get_count(round, "arm")),
						"name"));
		write_cells(out, round_columns, round);
		end_row(out, comparison);
	}
}

static void write_text(FILE *out, const void *comparison)
{
	rs_comparison_print(out, comparison);
}

int rs_comparison_save(const json_t *comparison, const char *folder,
		       const struct rs_notifier *notifier, struct rs_error *err)
{
	const struct rs_picture picture = {
		.path = rs_path("%s/" RS_COMPARISON_STEM ".png", folder),
		.script = rs_path("%s/" RS_COMPARISON_STEM ".gp", folder),
		.format = "png",
	};

	if (rs_check_results(folder, "ab", err) || rs_make_folder(folder, err) ||
	    rs_json_save(rs_path("%s/" RS_REPORT_FILE, folder).text, comparison, err) ||
	    rs_replace_file(rs_path("%s/" RS_REPORT_TEXT_FILE, folder).text, write_text, comparison,
			    err) ||
	    rs_replace_file(rs_path("%s/" RS_ARMS_FILE, folder).text, write_arms, comparison,
			    err) ||
	    rs_replace_file(rs_path("%s/" RS_ROUNDS_FILE, folder).text, write_rounds, comparison,
			    err))
		return -err->code;
	if (!rs_has_rounds(comparison))
		return 0;
	if (rs_comparison_write_script(comparison, &picture, err))
		return -err->code;
	return rs_draw_or_warn(&picture, notifier, err);
}
