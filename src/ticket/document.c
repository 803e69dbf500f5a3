/* What a ticket's PDF says, and in which order. */
#include <stdlib.h>

#include "base/version.h"
#include "draft.h"
#include "record/manifest.h"
#include "report/pages.h"
#include "report/rerun_command.h"

enum { MAX_REPORT_LINES = 120, MAX_RUNS_LISTED = 40, MAX_MISSING_LISTED = 30 };
/* Each takes gnuplot about a second, of the 30 that it has. */
enum { MAX_PICTURES = 12 };

struct document {
	const struct rs_draft *draft;
	struct rs_pages pages;
	size_t pictures;
	json_t *host_tables; /* Those shown so far, each with the folder that it was shown for. */
};

static void put_line(struct document *document, enum rs_text_style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

static void put_line(struct document *document, enum rs_text_style style, const char *format, ...)
{
	struct rs_line line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	rs_pages_text(&document->pages, style, line.text);
}

static void put_report(struct document *document, const struct rs_ticket_folder *folder)
{
	FILE *in = fopen(rs_draft_file(document->draft, folder, RS_REPORT_TEXT_FILE).text, "re");
	char text[MAX_REPORT_LINES * 200], *end = text;

	if (!in) {
		put_line(document, RS_BODY, "There is no report: the last section says why.");
		return;
	}
	text[fread(text, 1, sizeof(text) - 1, in)] = '\0';
	fclose(in);
	for (size_t i = 0; i < MAX_REPORT_LINES && strchr(end, '\n'); i++)
		end = strchr(end, '\n') + 1;
	if (*end)
		snprintf(end, sizeof(text) - (size_t)(end - text),
			 "[" RS_REPORT_TEXT_FILE " has the rest]");
	rs_pages_text(&document->pages, RS_FIXED_WIDTH, text);
}

static void put_command(struct document *document, json_t *manifest)
{
	const struct rs_run run = { .manifest = manifest };

	if (!rs_run_is(&run, "run") && !rs_run_is(&run, "watch"))
		return;
	put_line(document, RS_SUBHEADING, "The command that repeats it");
	rs_pages_text(&document->pages, RS_FIXED_WIDTH,
		      rs_command_for(&run, RS_RUN_AGAIN, "%s", "").text);
}

static void put_hosts(struct document *document, const struct rs_ticket_folder *folder,
		      const json_t *manifest, bool qos)
{
	json_t *rows = rs_host_table(manifest, qos);
	char *key = json_dumps(rows, JSON_COMPACT);
	const char *heading = qos ? "QoS and congestion control" : "Hosts and NICs";

	if (key && json_object_get(document->host_tables, key)) {
		put_line(document, RS_BODY, "%s: as in %s.", heading,
			 rs_json_get_text(document->host_tables, key));
	} else if (key && json_array_size(rows) > 1) {
		put_line(document, RS_SUBHEADING, "%s", heading);
		rs_pages_table(&document->pages, rows);
		rs_json_set_text(document->host_tables, key, folder->copy);
	}
	free(key);
	json_decref(rows);
}

static void put_counters(struct document *document, const struct rs_ticket_folder *folder)
{
	size_t unchanged;
	json_t *rows = rs_counter_table(
		rs_draft_file(document->draft, folder, RS_READINGS_FILE).text, &unchanged);

	if (!rows && !folder->has_series)
		return;
	put_line(document, RS_SUBHEADING, "Counters that changed, under the vendor's names");
	rs_pages_table(&document->pages, rows);
	if (json_array_size(rows) <= 1 && !unchanged)
		put_line(document, RS_BODY, "No counter was recorded.");
	else if (unchanged)
		put_line(document, RS_BODY,
			 "%zu counters did not change: " RS_READINGS_FILE " has them all.",
			 unchanged);
	json_decref(rows);
}

static void put_runs_below(struct document *document, const struct rs_ticket_folder *given)
{
	json_t *rows =
		json_pack("[[sssss]]", "folder", "kind", "cause", "mean, Gb/s", "in this PDF");
	const struct rs_ticket_folder *folder;
	size_t count = 0;

	for (size_t i = 0; (folder = rs_queue_at(&document->draft->folders, i)); i++) {
		struct rs_line mean = { "" };

		if (folder->given != given->given || !folder->level)
			continue;
		count++;
		if (!folder->in_pdf &&
		    (folder->level > 1 || json_array_size(rows) > MAX_RUNS_LISTED))
			continue;
		if (!isnan(folder->mean_gbps))
			RS_SAY(mean, "%.5g", folder->mean_gbps);
		json_array_append_new(rows,
				      json_pack("[ossss]", rs_json_text(folder->copy), folder->kind,
						rs_draft_line(document->draft, folder->cause).text,
						mean.text, folder->in_pdf ? "yes" : ""));
	}
	if (count)
		put_line(document, RS_SUBHEADING, "The tarball has %zu folder%s below it", count,
			 count > 1 ? "s" : "");
	rs_pages_table(&document->pages, rows);
	json_decref(rows);
}

static void put_folder(struct document *document, const struct rs_ticket_folder *folder)
{
	json_t *manifest = rs_manifest_peek(rs_draft_file(document->draft, folder, "").text);
	struct rs_path picture = rs_draft_picture(document->draft, folder);
	const char *start = rs_json_get_text(manifest, "start_utc");

	put_line(document, RS_HEADING, "%s%s", folder->copy,
		 folder->is_simulated ? " (SIMULATED)" : "");
	if (start[0] && !rs_json_text_is(manifest, "status", ""))
		put_line(document, RS_BODY, "Kind: %s. Began %.10s %.8s UTC. Status: %s.",
			 folder->kind, start, start + strnlen(start, strlen("2026-01-31T")),
			 rs_json_get_text(manifest, "status"));
	put_report(document, folder);
	put_command(document, manifest);
	put_hosts(document, folder, manifest, false);
	if (picture.text[0] &&
	    (++document->pictures > MAX_PICTURES ||
	     !rs_pages_picture(&document->pages,
			       rs_path("%s/%s", folder->copy, picture.text).text)))
		put_line(document, RS_BODY, "Its picture, %s, is only in the tarball.",
			 picture.text);
	if (!folder->level)
		put_runs_below(document, folder);

	put_hosts(document, folder, manifest, true);
	put_counters(document, folder);
	json_decref(manifest);
}

static void put_contents(struct document *document)
{
	const struct rs_draft *draft = document->draft;
	const json_t *sentence;
	const char *name;
	json_t *unused;

	put_line(document, RS_HEADING, "The tarball");
	put_line(document, RS_BODY,
		 "It has the folders above. In each, " RS_RUN_FILE
		 " has the settings and both hosts, " RS_SERIES_FILE
		 " the rate, and " RS_READINGS_FILE " every change of every counter.");
	if (json_object_size(draft->link_files))
		put_line(document, RS_SUBHEADING,
			 "Read when the ticket was made, not during the runs");
	json_object_foreach(draft->link_files, name, unused)
		put_line(document, RS_FIXED_WIDTH, "%s", rs_draft_line(draft, name).text);
	if (json_array_size(draft->missing))
		put_line(document, RS_SUBHEADING, "Not included");
	for (size_t i = 0; i < MAX_MISSING_LISTED && (sentence = json_array_get(draft->missing, i));
	     i++)
		put_line(document, RS_BODY, "- %s",
			 rs_draft_line(draft, json_string_value(sentence)).text);
	if (json_array_size(draft->missing) > MAX_MISSING_LISTED)
		put_line(document, RS_BODY, "- more, which " RS_MISSING_FILE " lists");
}

struct writing {
	const struct rs_draft *draft;
	const struct rs_picture *pdf;
};

static const char *warning_for(const struct rs_draft *draft)
{
	const struct rs_ticket_folder *folder;
	size_t simulated = 0;

	for (size_t i = 0; (folder = rs_queue_at(&draft->folders, i)); i++)
		simulated += folder->is_simulated;
	if (simulated == draft->folders.count)
		return "SIMULATED: no NIC was measured.";
	return simulated ? "SIMULATED in part: the headings say which runs measured no NIC." : "";
}

static void write_script(FILE *out, const void *context)
{
	const struct writing *writing = context;
	const struct rs_draft *draft = writing->draft;
	struct document document = {
		draft,
		rs_pages_begin(out, writing->pdf, draft->path.text, "rocescope " RS_VERSION,
			       warning_for(draft)),
		.host_tables = json_object(),
	};
	const struct rs_ticket_folder *folder;

	put_line(&document, RS_TITLE, "RDMA link report");
	if (draft->redactor)
		put_line(&document, RS_BODY,
			 "Redacted: names that begin with anon-, and addresses in 240.0.0.0/8 and "
			 "2001:db8::/32, stand for the real ones. Each has the same alias "
			 "throughout.");
	for (size_t i = 0; (folder = rs_queue_at(&draft->folders, i)); i++)
		if (folder->in_pdf)
			put_folder(&document, folder);
	put_contents(&document);
	rs_pages_end(&document.pages);
	json_decref(document.host_tables);
}

int rs_draft_write_document(struct rs_draft *draft, const struct rs_picture *pdf,
			    struct rs_error *err)
{
	return rs_replace_file(pdf->script.text, write_script, &(struct writing){ draft, pdf },
			       err);
}
