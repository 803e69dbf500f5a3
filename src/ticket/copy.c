/* Copies a folder's files into the draft, and makes the report and picture that the copy lacks. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/subprocess.h"
#include "draft.h"
#include "record/format.h"

#define MAX_FILE_BYTES (INT64_C(1) << 30)
enum { ANALYZE_TIMEOUT_MS = 600000 };

#define COUNTER_TABLES RS_SERIES_FILE " " RS_READINGS_FILE " " RS_QPS_FILE
/*
 * Only what was recorded is redacted. Reports cut, wrap and escape names, which would hide them
 * from the redactor, so they are made anew from the redacted copy.
 */
#define RECORDED_FILES                                                                             \
	COUNTER_TABLES " " RS_RUN_FILE " " RS_EVENTS_FILE " capture.csv " LATENCY_FILES
#define LATENCY_FILES "latency.csv rises.csv figures.json outliers.csv histogram.csv"
#define REPORT_FILES RS_REPORT_FILE " " RS_REPORT_TEXT_FILE

struct rs_line rs_draft_line(const struct rs_draft *draft, const char *text)
{
	struct rs_line line = { "" };
	FILE *out = draft->redactor ? fmemopen(line.text, sizeof(line.text) - 1, "w") : NULL;

	if (!draft->redactor)
		return rs_printable(text);
	if (out) {
		rs_redact(draft->redactor, text, false, out);
		fclose(out);
	}
	return line;
}

/* Closes @in. */
static int save(struct rs_draft *draft, FILE *in, const char *path, struct rs_error *err)
{
	const volatile sig_atomic_t *stop = draft->request->stop;
	bool is_counter_table = rs_has_word(COUNTER_TABLES, basename(path));
	FILE *out = fopen(path, "wxe");
	size_t capacity = 0;
	char *line = NULL;
	ssize_t length;
	int code = out ? 0 : errno;

	while (out && !(stop && *stop) && (length = getline(&line, &capacity, in)) > 0) {
		if (draft->redactor)
			rs_redact(draft->redactor, line, is_counter_table, out);
		else
			fwrite(line, 1, (size_t)length, out);
	}
	if (out && (ferror(in) | ferror(out) | fclose(out)))
		code = errno ? errno : EIO;
	free(line);
	fclose(in);
	return code ? rs_write_failed(err, code, path) : 0;
}

int rs_draft_save_text(struct rs_draft *draft, const char *name, const char *text,
		       struct rs_error *err)
{
	struct rs_path path = rs_path("%s/%s", draft->path.text, rs_draft_line(draft, name).text);
	FILE *in;

	if (rs_make_folder(rs_parent_of(path.text).text, err))
		return -err->code;
	in = fmemopen((char *)text, strlen(text), "r");
	return in ? save(draft, in, path.text, err) : rs_out_of_memory(err);
}

struct copying {
	struct rs_draft *draft;
	const struct rs_ticket_folder *folder;
	struct rs_error *err;
};

/* By the names that rocescope gives. A token or a note that lies beside them is not for sending. */
static bool is_result(const char *name)
{
	struct rs_path stem = rs_path("%.*s", (int)strcspn(name, ".-"), name);
	const char *ending = strrchr(name, '.');

	return ending && rs_has_word("json csv txt gp png svg pdf pcap log", ending + 1) &&
	       rs_has_word("run rises figures series readings events qps dips capture outliers "
			   "histogram report every "
			   "dashboard comparison arms rounds sweep rails sizes latency fleet flows "
			   "common ports acceptance ranks diagnosis",
			   stem.text);
}

static bool can_be_redacted(const struct rs_ticket_folder *folder, const char *name)
{
	/* The report of a self-test holds checks that no other file does. */
	return rs_has_word(RECORDED_FILES, name) ||
	       (strcmp(folder->kind, "self-test") == 0 && rs_has_word(REPORT_FILES, name));
}

static void copy_file(void *context, const char *name)
{
	struct copying *copying = context;
	struct rs_draft *draft = copying->draft;
	const struct rs_ticket_folder *folder = copying->folder;
	struct rs_path source = rs_path("%s/%s", folder->source, name);
	struct stat status;
	FILE *in;

	if (copying->err->code || lstat(source.text, &status) || S_ISDIR(status.st_mode) ||
	    strncmp(name, "ticket", strlen("ticket")) == 0)
		return;
	if (!is_result(name) || !S_ISREG(status.st_mode)) {
		/* Only here: its name may be a host's. */
		rs_notify(draft->request->notifier, "left out %s: rocescope did not write it",
			  rs_printable(source.text).text);
	} else if (draft->redactor && !can_be_redacted(folder, name)) {
		if (rs_has_word("capture.pcap ranks.log", name))
			rs_add_sentence(draft->missing, "%s/%s: it cannot be redacted",
					folder->copy, name);
	} else if (status.st_size > MAX_FILE_BYTES) {
		rs_add_sentence(draft->missing, "%s/%s: it is larger than 1 GiB", folder->copy,
				name);
	} else if ((in = rs_open_regular(source.text, copying->err))) {
		save(draft, in, rs_draft_file(draft, folder, name).text, copying->err);
	}
}

/* The shortest name is that of the whole run; a window's has its times. */
static void consider_picture(void *context, const char *name)
{
	struct rs_path *best = context;
	const char *ending = strrchr(name, '.');

	if (ending && strcmp(ending, ".png") == 0 &&
	    (!best->text[0] || strlen(name) < strlen(best->text)))
		*best = rs_path("%s", name);
}

struct rs_path rs_draft_picture(const struct rs_draft *draft, const struct rs_ticket_folder *folder)
{
	struct rs_path best = { "" };

	rs_visit_folder(rs_draft_file(draft, folder, "").text, consider_picture, &best);
	return best;
}

/* Our commands know every kind of folder. They run in the draft, to print no other path. */
static int run_command(const struct rs_draft *draft, const char *command, const char *copy,
		       bool saves, struct rs_subprocess_output *output)
{
	const char *const argv[] = { "/proc/self/exe",	     command, copy,
				     saves ? "--out" : NULL, copy,    NULL };

	free(output->bytes);
	*output = (struct rs_subprocess_output){ 0 };
	return rs_subprocess_run(
		&(struct rs_subprocess){ argv, draft->path.text, ANALYZE_TIMEOUT_MS, true },
		output);
}

static void write_text(FILE *out, const void *text)
{
	fputs(text, out);
}

int rs_draft_analyze(struct rs_draft *draft, const struct rs_ticket_folder *folder,
		     struct rs_error *err)
{
	struct rs_path report = rs_draft_file(draft, folder, RS_REPORT_TEXT_FILE);
	struct rs_subprocess_output output = { 0 };
	int code = 0;

	if (!rs_exists(report.text))
		code = run_command(draft, "analyze", folder->copy, true, &output);
	else if (!rs_draft_picture(draft, folder).text[0])
		run_command(draft, "plot", folder->copy, false, &output);
	if (!rs_exists(report.text)) {
		/* The report on a watch of several ports is only printed. */
		code = code ? code : run_command(draft, "analyze", folder->copy, false, &output);
		if (code || output.status) {
			const char *why = code ? strerror(code) : output.bytes;

			rs_add_sentence(draft->missing, "a report on %s: %.*s", folder->copy,
					(int)strcspn(why, "\n"), why);
		} else {
			rs_replace_file(report.text, write_text, output.bytes, err);
		}
	}
	free(output.bytes);
	return -err->code;
}

int rs_draft_copy_folder(struct rs_draft *draft, struct rs_ticket_folder *folder,
			 struct rs_error *err)
{
	if (draft->redactor) {
		char *copy = strdup(rs_draft_line(draft, folder->copy).text);

		if (!copy)
			return rs_out_of_memory(err);
		free(folder->copy);
		folder->copy = copy;
	}
	if (!rs_make_folder(rs_draft_file(draft, folder, "").text, err))
		rs_visit_folder(folder->source, copy_file, &(struct copying){ draft, folder, err });
	return -err->code;
}
