/* The sheet on a terminal, as a PDF and as CSV. The first two have the same sections. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/version.h"
#include "record/overwrite.h"
#include "report/pages.h"
#include "sheet_private.h"

/* A terminal gets the start of long lists, and of a large rack's grid only the rows that matter. */
enum { TERMINAL_ITEMS = 20, PDF_ITEMS = 1000, TERMINAL_HOSTS = 64, RAILS_IN_A_GRID = 8 };

struct document {
	const json_t *sheet;
	FILE *out;
	struct rs_pages *pages; /* NULL on a terminal. */
};

static void put_heading(const struct document *document, const char *text)
{
	if (document->pages)
		rs_pages_text(document->pages, RS_HEADING, text);
	else
		fprintf(document->out, "\n%s\n", text);
}

static void put_line(const struct document *document, enum rs_text_style style, const char *text)
{
	if (document->pages)
		rs_pages_text(document->pages, style, text);
	else
		rs_print_wrapped(document->out, style == RS_BODY ? "  " : "      ", "      ", text);
}

/* Items are sentences, or have a "text" and perhaps "evidence". */
static void put_list(const struct document *document, const char *heading, const char *key)
{
	size_t count = rs_json_get_length(document->sheet, key),
	       most = document->pages ? PDF_ITEMS : TERMINAL_ITEMS;
	struct rs_line more = { "" };

	if (count)
		put_heading(document, heading);
	for (size_t i = 0; i < MIN(count, most); i++) {
		const json_t *item = rs_json_get_item(document->sheet, key, i);

		put_line(document, RS_BODY,
			 json_is_string(item) ? json_string_value(item)
					      : rs_json_get_text(item, "text"));
		if (json_object_get(item, "evidence"))
			put_line(document, RS_FIXED_WIDTH, rs_json_get_text(item, "evidence"));
	}
	RS_SAY(more, "and %zu more, which report.json has", count - most);
	if (count > most)
		put_line(document, RS_BODY, more.text);
}

/* Takes @rows, a list of lists of strings. */
static void put_table(const struct document *document, json_t *rows)
{
	int widths[RAILS_IN_A_GRID + 1] = { 0 };
	const json_t *row, *cell;
	size_t i, column;

	if (document->pages) {
		rs_pages_table(document->pages, rows);
		json_decref(rows);
		return;
	}
	json_array_foreach(rows, i, row)
		json_array_foreach(row, column, cell)
			widths[column] = MAX(widths[column], (int)json_string_length(cell));
	json_array_foreach(rows, i, row) {
		json_array_foreach(row, column, cell)
			fprintf(document->out, "  %-*s",
				column + 1 < json_array_size(row) ? widths[column] : 0,
				json_string_length(cell) ? json_string_value(cell) : "-");
		fputc('\n', document->out);
	}
	json_decref(rows);
}

static json_t *grid_cell(const json_t *port)
{
	double gbps = fmin(rs_json_get_figure(port, "send_gbps"),
			   rs_json_get_figure(port, "receive_gbps"));
	struct rs_line cell = { "" };

	if (rs_json_text_is(port, "verdict", "untested"))
		return json_string("UNTESTED");
	RS_SAY(cell, rs_json_text_is(port, "verdict", "pass") ? "ok" : "FAIL");
	if (!isnan(gbps))
		RS_SAY(cell, " %.3g", gbps);
	return json_string(cell.text);
}

static json_t *grid_row(json_t *first, size_t rails)
{
	json_t *row = json_pack("[o]", first);

	for (size_t i = 0; i < rails; i++)
		json_array_append_new(row, json_string("-"));
	return row;
}

/* The columns of @rails rails, from @first on. */
static void put_grid_part(const struct document *document, size_t first, size_t rails)
{
	json_t *rows = json_pack("[o]", grid_row(json_string("host"), rails)),
	       *hosts = json_object();
	json_t *troubled = json_object(), *port, *row;
	struct rs_line rest = { "" };
	const char *host;

	for (size_t i = 0; i < rails; i++)
		json_array_set_new(json_array_get(rows, 0), i + 1,
				   json_sprintf("rail %zu", first + i));
	for (size_t i = 0; (port = rs_json_get_item(document->sheet, "ports", i)); i++) {
		size_t column = rs_json_get_count(port, "rail") - first;

		host = rs_json_get_text(port, "host");
		if (!json_object_get(port, "rail") || column >= rails)
			continue;
		if (!json_object_get(hosts, host))
			json_object_set_new(hosts, host, grid_row(json_string(host), rails));
		json_array_set_new(json_object_get(hosts, host), column + 1, grid_cell(port));
		if (!rs_json_text_is(port, "verdict", "pass"))
			json_object_set_new(troubled, host, json_true());
	}
	json_object_foreach(hosts, host, row)
		if (document->pages || json_object_size(hosts) <= TERMINAL_HOSTS ||
		    (json_object_get(troubled, host) && json_array_size(rows) <= TERMINAL_HOSTS))
			json_array_append(rows, row);
	if (json_array_size(rows) <= json_object_size(hosts))
		RS_SAY(rest, "sheet.csv has the other %zu hosts.",
		       json_object_size(hosts) + 1 - json_array_size(rows));
	put_table(document, rows);
	if (rest.text[0])
		put_line(document, RS_BODY, rest.text);
	json_decref(hosts);
	json_decref(troubled);
}

static size_t count_rails(const json_t *sheet)
{
	const json_t *port;
	size_t rails = 0;

	for (size_t i = 0; (port = rs_json_get_item(sheet, "ports", i)); i++)
		if (json_is_integer(json_object_get(port, "rank")))
			rails = MAX(rails, rs_json_get_count(port, "rail") + 1);
	return rails;
}

static void write_bad_hosts(FILE *out, const void *sheet)
{
	size_t count = rs_json_get_length(sheet, "bad_hosts");

	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%c", json_string_value(rs_json_get_item(sheet, "bad_hosts", i)),
			i + 1 < count ? ',' : '\n');
}

static void put_bad_hosts(const struct document *document)
{
	char *list = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&list, &length);

	if (!out)
		return;
	write_bad_hosts(out, document->sheet);
	if (fclose(out) == 0 && length) {
		list[length - 1] = '\0';
		put_heading(document, "Bad hosts");
		put_line(document, RS_BODY, list);
	}
	free(list);
}

static void put_findings(const struct document *document)
{
	put_list(document, "Faults", "faults");
	put_list(document, "Untested", "untested");
	put_bad_hosts(document);
	put_list(document, "Criteria", "criteria");
	put_list(document, "Unlike the other ports", "differences");
	put_list(document, "Doctor's warnings", "warnings");
}

static void put_grid(const struct document *document)
{
	size_t rails = count_rails(document->sheet);

	put_heading(document, "Hosts by rails: median Gb/s of the slower direction");
	for (size_t first = 0; first < rails; first += RAILS_IN_A_GRID)
		put_grid_part(document, first, MIN(rails - first, RAILS_IN_A_GRID));
}

/* Empty if it is unknown. */
static json_t *cell_of(const json_t *object, const char *key)
{
	double number = rs_json_get_figure(object, key);

	return isnan(number) ? rs_json_text(rs_json_get_text(object, key))
			     : json_sprintf("%.9g", number);
}

static json_t *inventory_cells(const json_t *port)
{
	const json_t *has = json_object_get(port, "inventory");

	return json_pack("[ooooos]", cell_of(has, "model"), cell_of(has, "driver"),
			 cell_of(has, "firmware"), cell_of(has, "link_gbps"),
			 cell_of(has, "mtu_bytes"), rs_describe_pcie(has).text);
}

/* A terminal gets one row for all the ports that are alike. */
static void put_inventory(const struct document *document)
{
	json_t *rows = json_pack("[[sssssss]]", "port", "model", "driver", "firmware", "Gb/s",
				 "MTU", "PCIe");
	json_t *kinds = json_object(), *port;

	for (size_t i = 0; (port = rs_json_get_item(document->sheet, "ports", i)); i++) {
		json_t *row = inventory_cells(port), *kind;
		char *key = json_dumps(row, JSON_COMPACT);

		json_array_insert(row, 0, json_object_get(port, "name"));
		kind = document->pages ? NULL : json_object_get(kinds, key);
		if (kind) {
			size_t count = rs_json_get_count(kind, "count") + 1;

			json_object_set_new(kind, "count", json_integer((json_int_t)count));
			json_array_set_new(json_object_get(kind, "row"), 0,
					   json_sprintf("%zu ports", count));
		} else if (json_object_get(port, "inventory")) {
			json_array_append(rows, row);
			json_object_set_new(kinds, key,
					    json_pack("{si sO}", "count", 1, "row", row));
		}
		json_decref(row);
		free(key);
	}
	if (json_array_size(rows) > 1) {
		put_heading(document, "Inventory");
		put_table(document, json_incref(rows));
	}
	json_decref(rows);
	json_decref(kinds);
}

struct rs_line rs_sheet_title(const json_t *sheet)
{
	const json_t *settings = json_object_get(sheet, "settings");
	size_t rails = count_rails(sheet);
	struct rs_line title = { "" };

	RS_SAY(title, "%s of %zu ports on %zu rail%s%s: %zu of %zu rounds of %g s, %.19sZ",
	       rs_json_get_flag(sheet, "simulated") ? "Simulated pairs" : "Pairs",
	       rs_json_get_length(sheet, "ports"), rails, rails == 1 ? "" : "s",
	       rs_json_get_flag(settings, "cross_rail") ? ", and across rails" : "",
	       rs_json_get_count(sheet, "rounds"), rs_json_get_count(settings, "all_rounds"),
	       rs_json_get_number(settings, "round_s"), rs_json_get_text(sheet, "start_utc"));
	if (rs_json_get_count(settings, "gpu_ends"))
		RS_SAY(title, ", GPU memory at %s",
		       rs_json_get_count(settings, "gpu_ends") == 1 ? "one end" : "both ends");
	if (!rs_json_text_is(sheet, "status", "complete"))
		RS_SAY(title, " (%.32s)", rs_json_get_text(sheet, "status"));
	return title;
}

void rs_sheet_print(FILE *out, const json_t *sheet)
{
	const struct document document = { sheet, out, NULL };

	fprintf(out, "%s\n%s\n", rs_json_get_text(sheet, "headline"), rs_sheet_title(sheet).text);
	put_findings(&document);
	put_grid(&document);
	put_inventory(&document);
}

struct pdf_request {
	const json_t *sheet;
	const struct rs_picture *pdf, *matrix;
};

static void write_pdf_script(FILE *out, const void *context)
{
	const struct pdf_request *request = context;
	const struct rs_path folder = rs_parent_of(request->pdf->script.text);
	struct rs_pages pages = rs_pages_begin(
		out, request->pdf, folder.text, "rocescope " RS_VERSION,
		rs_json_get_flag(request->sheet, "simulated") ? "SIMULATED: no NIC was measured."
							      : "");
	const struct document document = { request->sheet, out, &pages };

	rs_pages_text(&pages, RS_TITLE, "Acceptance sheet");
	rs_pages_text(&pages, RS_SUBHEADING, rs_json_get_text(request->sheet, "headline"));
	rs_pages_text(&pages, RS_BODY, rs_sheet_title(request->sheet).text);
	put_findings(&document);
	put_grid(&document);
	rs_pages_picture(&pages, basename(request->matrix->path.text));
	put_inventory(&document);
	rs_pages_end(&pages);
}

int rs_sheet_write_script(const char *folder, const json_t *sheet, const struct rs_picture *picture,
			  struct rs_error *err)
{
	int stem = (int)(strlen(picture->path.text) - strlen(".pdf"));
	const struct rs_picture matrix = { rs_path("%.*s.png", stem, picture->path.text),
					   rs_path("%.*s.gp", stem, picture->path.text), "png" };

	if (strcmp(picture->format, "pdf") != 0)
		return rs_sheet_write_matrix(folder, sheet, picture, err);
	if (rs_check_picture(matrix.path.text, matrix.script.text, err) ||
	    rs_sheet_write_matrix(folder, sheet, &matrix, err) ||
	    rs_draw_or_warn(&matrix, &(struct rs_notifier){ 0 }, err))
		return -err->code;
	return rs_replace_file(picture->script.text, write_pdf_script,
			       &(struct pdf_request){ sheet, picture, &matrix }, err);
}

static void write_columns(FILE *out, const json_t *object, const char *const *keys)
{
	for (; *keys; keys++) {
		json_t *cell = object ? cell_of(object, *keys) : NULL;

		rs_write_csv_text(out, cell ? json_string_value(cell) : "");
		fputc(',', out);
		json_decref(cell);
	}
}

static void write_ports(FILE *out, const void *sheet)
{
	static const char *const results[] = {
		"rank",	     "host",	     "device",	    "port", "rail",  "verdict", "peers",
		"send_gbps", "receive_gbps", "link_errors", "loss", "cause", NULL
	};
	static const char *const inventory[] = { "model",	"psid",	      "driver",
						 "firmware",	"link_gbps",  "mtu_bytes",
						 "pci_address", "pcie_lanes", "pcie_gts",
						 NULL };
	const json_t *port;

	for (size_t i = 0; results[i]; i++)
		fprintf(out, "%s,", results[i]);
	for (size_t i = 0; inventory[i]; i++)
		fprintf(out, "%s,", inventory[i]);
	fputs("reasons\n", out);
	for (size_t i = 0; (port = rs_json_get_item(sheet, "ports", i)); i++) {
		char reasons[1024] = "";

		write_columns(out, port, results);
		write_columns(out, json_object_get(port, "inventory"), inventory);
		for (size_t j = 0; j < rs_json_get_length(port, "reasons"); j++)
			rs_append(reasons, sizeof(reasons), "%s%s", j ? "; " : "",
				  json_string_value(rs_json_get_item(port, "reasons", j)));
		rs_write_csv_text(out, reasons);
		fputc('\n', out);
	}
}

int rs_sheet_save_tables(const json_t *sheet, const char *out, struct rs_error *err)
{
	if (rs_replace_file(rs_path("%s/" RS_SHEET_STEM ".csv", out).text, write_ports, sheet, err))
		return -err->code;
	return rs_replace_file(rs_path("%s/bad-hosts.txt", out).text, write_bad_hosts, sheet, err);
}
