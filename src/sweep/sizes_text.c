/* A sweep over sizes as a table, a CSV file and a picture. */
#include "analysis/size_outliers.h"
#include "base/embed.h"
#include "report/gnuplot_script.h"
#include "sweep/steps_text.h"

RS_EMBED(rs_sweep_gp, "plots/sweep.gp");

/* Of the best rate. */
#define NEARLY_SHARE 0.9

enum { PICTURE_PIXELS = 1000 };

static struct rs_quantity size_of(const json_t *row)
{
	return rs_format_size(rs_json_get_figure(row, "bytes"));
}

static const json_t *first_with(const json_t *report, const char *key)
{
	const json_t *row;
	size_t i;

	json_array_foreach(json_object_get(report, "rows"), i, row)
		if (json_object_get(row, key))
			return row;
	return NULL;
}

static const char *remark_on(const json_t *row)
{
	if (rs_json_get_flag(row, "out_of_line"))
		return "  outlier";
	if (rs_json_text_is(row, "status", "failed"))
		return "  failed";
	return rs_json_text_is(row, "status", "interrupted") ? "  interrupted" : "";
}

static void print_table(FILE *out, const json_t *report)
{
	bool both_ways = first_with(report, "reverse"), lossy = first_with(report, "messages");
	const json_t *row;
	size_t i;

	fprintf(out, "%9s %13s %7s %12s %8s %5s%s%s%s\n", "Size", "Rate", "Spread", "Messages/s",
		"Of link", "Dips", lossy ? "      Lost" : "", both_ways ? "       Reverse" : "",
		both_ways && lossy ? "      Lost" : "");
	json_array_foreach(json_object_get(report, "rows"), i, row) {
		if (rs_json_text_is(row, "status", "not-run"))
			continue;
		fprintf(out, "%9s %13s %7s %12s %8s %5s", size_of(row).text, rs_step_rate(row).text,
			rs_step_spread(row).text, rs_step_message_rate(row).text,
			rs_step_cell("%", 1, rs_json_get_figure(row, "link_percent")).text,
			rs_step_cell("", 0, rs_json_get_figure(row, "dip_count")).text);
		if (lossy)
			fprintf(out, " %9s", rs_step_loss(row).text);
		if (both_ways)
			fprintf(out, " %13s", rs_step_rate(json_object_get(row, "reverse")).text);
		if (both_ways && lossy)
			fprintf(out, " %9s", rs_step_loss(json_object_get(row, "reverse")).text);
		fprintf(out, "%s\n", remark_on(row));
	}
}

static struct rs_step_line conclusion_of(const json_t *report)
{
	const json_t *rows = json_object_get(report, "rows"), *row, *knee = NULL;
	size_t flagged = 0, failed = 0, i;
	double best_gbps = rs_json_get_figure(report, "best_gbps");
	struct rs_step_line line = { "" };

	json_array_foreach(rows, i, row) {
		if (!knee && rs_json_get_figure(row, "gbps") >= NEARLY_SHARE * best_gbps)
			knee = row;
		failed += rs_json_text_is(row, "status", "failed");
		flagged += rs_json_get_flag(row, "out_of_line");
	}
	if (!knee)
		return (struct rs_step_line){ "No size was measured" };
	rs_append(line.text, sizeof(line.text), "Best: %s at %s; %.0f%% of that from %s",
		  rs_format_rate(best_gbps).text,
		  rs_format_size(rs_json_get_figure(report, "best_bytes")).text, 100 * NEARLY_SHARE,
		  size_of(knee).text);
	if (flagged)
		rs_append(line.text, sizeof(line.text), "; %zu outlier%s", flagged,
			  flagged == 1 ? "" : "s");
	if (failed)
		rs_append(line.text, sizeof(line.text), "; %zu failed", failed);
	return line;
}

static void print_flag(FILE *out, const json_t *report, const json_t *flag)
{
	const json_t *row = rs_json_get_item(report, "rows", rs_json_get_count(flag, "row"));
	bool reverse = rs_json_get_flag(flag, "reverse");
	const json_t *direction = reverse ? json_object_get(row, "reverse") : row;

	rs_print_paragraph(out,
			   "  - %s is an outlier%s: %s, where the other sizes imply %s "
			   "(cause: %s; see %s)",
			   size_of(row).text, reverse ? " in reverse" : "",
			   rs_step_rate(direction).text,
			   rs_format_rate(rs_json_get_figure(flag, "expected_gbps")).text,
			   rs_json_text_is(direction, "cause", "healthy") ||
					   rs_json_text_is(direction, "cause", "inconclusive")
				   ? "unexplained"
				   : rs_json_get_word(direction, "cause", "unexplained"),
			   rs_json_get_word(row, "folder", "its folder"));
}

static void print_caveats(FILE *out, const json_t *report)
{
	const json_t *settings = json_object_get(report, "settings");
	const json_t *row, *not_run = NULL, *shallow = NULL, *last = NULL;
	const char *stopped = rs_json_get_text(report, "stopped");
	size_t i;

	json_array_foreach(json_object_get(report, "rows"), i, row) {
		if (json_equal(json_object_get(row, "failure"), json_object_get(last, "failure")))
			rs_print_paragraph(out, "  - %s failed in the same way", size_of(row).text);
		else
			rs_print_step_failure(out, size_of(row).text, row);
		if (!not_run && rs_json_text_is(row, "status", "not-run"))
			not_run = row;
		if (!shallow &&
		    rs_json_get_figure(row, "depth") < rs_json_get_figure(settings, "depth"))
			shallow = row;
		last = row;
	}
	if (not_run)
		rs_print_paragraph(out, "  - sizes from %s on were not run%s%s",
				   size_of(not_run).text, stopped[0] ? ": " : "", stopped);
	if (shallow)
		rs_print_paragraph(
			out,
			"  - from %s, fewer than %zu messages were kept posted where the "
			"link would have taken too long to drain them",
			size_of(shallow).text, rs_json_get_count(settings, "depth"));
	if (rs_json_text_is(settings, "transport", "UD") &&
	    rs_json_get_figure(last, "bytes") == rs_json_get_figure(settings, "mtu_bytes"))
		fputs("  - a UD message is one packet, so the sweep ends at the MTU\n", out);
}

void rs_print_sweep(FILE *out, const json_t *report)
{
	const json_t *flagged = json_object_get(report, "flagged"), *item;
	size_t measured = 0, i;

	rs_print_steps_heading(out, report);
	print_table(out, report);
	fprintf(out, "\n%s\n", conclusion_of(report).text);
	json_array_foreach(json_object_get(report, "rows"), i, item)
		measured += json_is_number(json_object_get(item, "gbps"));
	json_array_foreach(flagged, i, item)
		print_flag(out, report, item);
	if (!json_array_size(flagged) && measured >= RS_MIN_SIZES)
		fputs("  - no size is an outlier\n", out);
	print_caveats(out, report);
	rs_print_other_traffic(out, "", json_object_get(report, "hosts"));
}

int rs_save_sweep_table(const json_t *report, const char *folder, struct rs_error *err)
{
	/* clang-format off */
	static const char *const keys[] = {
		"bytes", "gbps", "spread_gbps", "mpps", "ceiling_gbps", "link_percent",
		"reverse.gbps", "reverse.spread_gbps", "reverse.loss_percent", "messages.sent",
		"messages.received", "messages.lost", "loss_percent", "dip_count", "cause",
		"out_of_line", "seconds", "depth", "status", "failure.cause", "folder", NULL,
	};
	/* clang-format on */

	return rs_save_steps_table(report, "rows", keys, rs_path("%s/sweep.csv", folder).text, err);
}

static void write_data(FILE *out, const json_t *report, double unit_gbps)
{
	const json_t *rows = json_object_get(report, "rows"), *row;
	size_t i;

	fprintf(out, "sizes = %zu\narray names[sizes]\n", json_array_size(rows));
	json_array_foreach(rows, i, row)
		rs_script_text(out, rs_path("names[%zu]", i + 1).text, size_of(row).text);
	fputs("\n# bytes, rate, spread, the link's rate, reverse rate, messages a second, loss in\n"
	      "# percent, outlier, failed\n$sizes << END\n",
	      out);
	json_array_foreach(rows, i, row) {
		const double values[] = {
			rs_json_get_figure(row, "bytes"),
			rs_json_get_figure(row, "gbps") / unit_gbps,
			fmax(0, rs_json_get_figure(row, "spread_gbps")) / unit_gbps,
			rs_json_get_figure(row, "ceiling_gbps") / unit_gbps,
			rs_json_get_figure(json_object_get(row, "reverse"), "gbps") / unit_gbps,
			rs_json_get_figure(row, "mpps") * 1e6,
			rs_json_get_figure(row, "loss_percent"),
			rs_json_get_flag(row, "out_of_line"),
			rs_json_text_is(row, "status", "failed"),
		};

		rs_write_step_values(out, values, RS_COUNT_OF(values));
	}
	fputs("END\n", out);
}

int rs_write_sweep_script(const json_t *report, const struct rs_picture *picture,
			  struct rs_error *err)
{
	return rs_write_steps_script(
		&(struct rs_steps_drawing){ report, picture, conclusion_of(report),
					    rs_json_get_figure(report, "best_gbps"), PICTURE_PIXELS,
					    write_data, rs_sweep_gp },
		err);
}
