/* A comparison as people read it. */
#include "analysis/welch.h"
#include "comparison_private.h"

enum { MIN_NAME_WIDTH = 12, MAX_NAME_WIDTH = 40, CELL_WIDTH = 8, MAX_SETTINGS_SHOWN = 12 };

struct table {
	FILE *out;
	const json_t *comparison;
	int name_width;
	struct rs_rate_unit unit;
};

/* About four digits of the largest value, so that a column's points line up. */
static int decimals_for(const struct table *table, const struct rs_figure *figure)
{
	double max = 0;

	for (size_t i = 0; i < arm_count(table->comparison); i++)
		max = fmax(max, rs_json_get_figure(arm_at(table->comparison, i), figure->key));
	if (!figure->unit)
		return max / table->unit.gbps < 10 ? 3 : 2;
	if (max == 0 || max >= 1000)
		return 0;
	return max < 10 ? 2 : 1;
}

static void print_cell(const struct table *table, const struct rs_figure *figure, const char *sign,
		       double value)
{
	struct rs_line cell = { "" };

	if (isnan(value))
		RS_SAY(cell, "-");
	else
		RS_SAY(cell, "%s%.*f", sign, decimals_for(table, figure),
		       figure->unit ? value : value / table->unit.gbps);
	fprintf(table->out, " %*s", CELL_WIDTH, cell.text);
}

static void print_lead(const struct table *table, const char *name, const char *rounds)
{
	fprintf(table->out, "%-*.*s %6s", table->name_width, table->name_width, name, rounds);
}

static void print_headings(const struct table *table)
{
	print_lead(table, "", "");
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		if (figure->heading)
			fprintf(table->out, " %*s", CELL_WIDTH, figure->heading);
	fputc('\n', table->out);
	print_lead(table, "arm",
		   rs_json_text_is(table->comparison, "kind", "ab") ? "rounds" : "runs");
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		if (figure->heading)
			fprintf(table->out, " %*s", CELL_WIDTH,
				figure->unit ? figure->unit : table->unit.name);
	fputc('\n', table->out);
}

/* Of an arm or a round. */
static void print_figures(const struct table *table, const char *name, const char *rounds,
			  const json_t *figures)
{
	print_lead(table, name, rounds);
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++)
		if (figure->heading)
			print_cell(table, figure, "", rs_json_get_figure(figures, figure->key));
	fputc('\n', table->out);
}

static void print_differences(const struct table *table, const json_t *arm, bool margins)
{
	struct rs_line name = { "" };

	if (margins)
		RS_SAY(name, "  %.0f%% margin", 100 * RS_CONFIDENCE);
	print_lead(table, margins ? name.text : "  difference", "");
	for (const struct rs_figure *figure = rs_figures; figure->key; figure++) {
		const json_t *welch = difference_in(arm, figure->key);
		double difference = rs_json_get_figure(welch, "difference");

		if (figure->heading && margins)
			print_cell(table, figure, "+-",
				   rs_json_get_figure(welch, "high") - difference);
		else if (figure->heading)
			print_cell(table, figure, difference > 0 ? "+" : "", difference);
	}
	fputc('\n', table->out);
}

static int widest(const json_t *comparison, const char *list, const char *key)
{
	size_t width = MIN_NAME_WIDTH;

	for (size_t i = 0; i < rs_json_get_length(comparison, list); i++) {
		size_t length =
			strlen(rs_json_get_text(rs_json_get_item(comparison, list, i), key));

		if (length > width)
			width = length < MAX_NAME_WIDTH ? length : MAX_NAME_WIDTH;
	}
	return (int)width;
}

static void print_table(FILE *out, const json_t *comparison)
{
	/* Runs that make one arm are still shown side by side. */
	bool each_run =
		rs_json_text_is(comparison, "kind", "compare") && arm_count(comparison) == 1;
	struct table table = { out, comparison, widest(comparison, "arms", "name"),
			       rs_comparison_rate_unit(comparison) };
	const json_t *arm, *round;

	if (each_run && widest(comparison, "rounds", "folder") > table.name_width)
		table.name_width = widest(comparison, "rounds", "folder");
	fputc('\n', out);
	print_headings(&table);
	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		struct rs_line rounds = { "" };

		RS_SAY(rounds, "%zu", rs_json_get_count(arm, "rounds"));
		print_figures(&table, rs_json_get_text(arm, "name"), rounds.text, arm);
		if (!isnan(rs_json_get_figure(difference_in(arm, "mean_gbps"), "difference")))
			print_differences(&table, arm, false);
		if (i && !rs_json_text_is(arm, "verdict", RS_NOT_TESTED))
			print_differences(&table, arm, true);
	}
	for (size_t i = 0; each_run && (round = round_at(comparison, i)); i++)
		print_figures(&table, rs_json_get_text(round, "folder"), "", round);
	if (!each_run && arm_count(comparison) > 1)
		fputc('\n', out);
}

/* Five digits tell 399 from 398.97. */
static void say_rate(struct rs_line *line, const char *lead, double gbps, const char *tail)
{
	if (!isnan(gbps))
		RS_SAY(*line, "%s%.5g %s%s", lead, gbps < 1 ? gbps * 1e3 : gbps,
		       gbps < 1 ? "Mb/s" : "Gb/s", tail);
}

static const char *limiter_words(const json_t *arm)
{
	if (rs_json_text_is(arm, "limiter", "pacer"))
		return " by rocescope's pacer";
	return rs_json_text_is(arm, "limiter", "nic") ? " by the NIC" : " by the simulator";
}

static void print_arm(FILE *out, const json_t *comparison, size_t index)
{
	const json_t *arm = arm_at(comparison, index);
	struct rs_line limit = { "" };

	rs_print_paragraph(out, "%.64s: %s", rs_json_get_text(arm, "name"),
			   rs_json_get_text(arm, "conclusion"));
	if (!(rs_json_get_figure(arm, "limit_gbps") > 0))
		return;
	if (rs_json_text_is(comparison, "kind", "ab"))
		say_rate(&limit, "; asked ", rs_json_get_figure(arm, "limit_gbps"), "");
	say_rate(&limit, "; applied ", rs_json_get_figure(arm, "applied_gbps"), limiter_words(arm));
	say_rate(&limit, "; achieved ", rs_json_get_figure(arm, "achieved_gbps"), "");
	rs_print_paragraph(out, "  On the wire:%s.", limit.text + (limit.text[0] != '\0'));
	/* The winner's advice has it. */
	if (!rs_json_text_is(arm, "why", "") && index != rs_json_get_count(comparison, "winner"))
		rs_print_paragraph(out,
				   "  This NIC cannot enforce it: %s. rocescope's pacer slows no "
				   "other program.",
				   rs_json_get_text(arm, "why"));
}

static void print_search(FILE *out, const json_t *comparison)
{
	const json_t *search = json_object_get(comparison, "search"), *step;
	const char *outcome = rs_json_get_text(search, "outcome");

	if (!search)
		return;
	rs_print_paragraph(out, "Search: %s",
			   rs_json_text_is(comparison, "conclusion", outcome)
				   ? "its rounds, in order"
				   : outcome);
	for (size_t i = 0; (step = rs_json_get_item(search, "steps", i)); i++) {
		struct rs_line limit = { "" };

		if (rs_json_get_figure(step, "limit_gbps") > 0)
			say_rate(&limit, "", rs_json_get_figure(step, "limit_gbps"),
				 rs_json_text_is(step, "limiter", "pacer") ? " paced" : "");
		rs_print_paragraph(out, "  %-*s %s%s%s", MIN_NAME_WIDTH,
				   limit.text[0] ? limit.text : "unchanged",
				   rs_json_get_flag(step, "clean") ? "clean" : "not clean",
				   rs_json_text_is(step, "why", "") ? "" : ": ",
				   rs_json_get_text(step, "why"));
	}
}

static void print_settings(FILE *out, const json_t *comparison)
{
	json_t *differing = json_object_get(comparison, "differing_settings"), *values;
	const char *key;
	size_t shown = 0;

	if (json_object_size(differing))
		fputs("Settings that differ, in the order of the arms:\n", out);
	json_object_foreach(differing, key, values) {
		struct rs_line line = { "" };

		if (shown++ == MAX_SETTINGS_SHOWN) {
			fprintf(out, "  and %zu more, which --json lists\n",
				json_object_size(differing) - MAX_SETTINGS_SHOWN);
			break;
		}
		for (size_t i = 0; i < json_array_size(values); i++) {
			const char *value = json_string_value(json_array_get(values, i));

			RS_SAY(line, "%s%s", i ? " | " : "", value ? value : "-");
		}
		rs_print_paragraph(out, "  %s: %s", key, line.text);
	}
}

void rs_comparison_print(FILE *out, const json_t *comparison)
{
	struct rs_line design = rs_comparison_design(comparison);
	const json_t *text;

	if (!rs_json_text_is(comparison, "origin", ""))
		rs_print_paragraph(out, "%s", rs_json_get_text(comparison, "origin"));
	rs_print_paragraph(out, "%s", rs_json_get_text(comparison, "conclusion"));
	if (!rs_json_text_is(comparison, "trade", ""))
		rs_print_paragraph(out, "%s", rs_json_get_text(comparison, "trade"));
	if (design.text[0]) {
		fprintf(out, "%s\n", design.text);
		print_table(out, comparison);
	}
	for (size_t i = 1; i < arm_count(comparison); i++)
		print_arm(out, comparison, i);
	print_search(out, comparison);
	print_settings(out, comparison);
	for (size_t i = 0; (text = rs_json_get_item(comparison, "notes", i)); i++)
		rs_print_paragraph(out, "Note: %s", json_string_value(text));
	for (size_t i = 0; (text = rs_json_get_item(comparison, "advice", i)); i++)
		rs_print_paragraph(out, "%s", json_string_value(text));
	for (size_t i = 0; (text = rs_json_get_item(comparison, "commands", i)); i++)
		fprintf(out, "    %s\n", json_string_value(text));
	for (size_t i = 0; (text = rs_json_get_item(comparison, "boot_commands", i)); i++)
		fprintf(out, "%s    %s\n", i ? "" : "A reboot loses it. To set it at every boot:\n",
			json_string_value(text));
}
