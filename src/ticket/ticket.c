/* The steps of a ticket, from the folders to the two files. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/scratch_folder.h"
#include "base/subprocess.h"
#include "draft.h"
#include "report/dashboard.h"

#define STEM "ticket"

enum { TAR_TIMEOUT_MS = 1800000, MAX_TICKETS = 1000, MAX_ALIASES_SHOWN = 40 };

static int check_stop(const struct rs_draft *draft, struct rs_error *err)
{
	if (draft->request->stop && *draft->request->stop)
		return rs_fail(err, EINTR, "run `rocescope ticket` again",
			       "interrupted, so no ticket was written");
	return 0;
}

static int start_redactor(struct rs_draft *draft, struct rs_error *err)
{
	struct utsname here;

	draft->redactor = rs_redactor_create();
	if (!draft->redactor)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < draft->request->more_name_count; i++)
		rs_redactor_add(draft->redactor, RS_HOST_NAME, draft->request->more_names[i]);
	/* A tool's error may name it, even if no run does. */
	if (uname(&here) == 0)
		rs_redactor_add(draft->redactor, RS_HOST_NAME, here.nodename);
	return 0;
}

static int save_missing(struct rs_draft *draft, struct rs_error *err)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	int ret;

	for (size_t i = 0; out && i < json_array_size(draft->missing); i++) {
		const char *sentence = json_string_value(json_array_get(draft->missing, i));

		fprintf(out, "%s\n", sentence);
		rs_notify(draft->request->notifier, "not included: %s", sentence);
	}
	if (!out || fclose(out))
		ret = rs_out_of_memory(err);
	else
		ret = size ? rs_draft_save_text(draft, RS_MISSING_FILE, text, err) : 0;
	free(text);
	return ret;
}

static int fill(struct rs_draft *draft, struct rs_error *err)
{
	struct rs_ticket_folder *folder;
	const char *name;
	json_t *text;

	/* First, since a switch's name must be known before any file is redacted. */
	rs_draft_read_links(draft);
	json_object_foreach(draft->link_files, name, text)
		if (rs_draft_save_text(draft, name, json_string_value(text), err))
			return -err->code;
	for (size_t i = 0; (folder = rs_queue_at(&draft->folders, i)); i++)
		if (rs_draft_copy_folder(draft, folder, err) || check_stop(draft, err))
			return -err->code;
	for (size_t i = 0; (folder = rs_queue_at(&draft->folders, i)); i++)
		if ((folder->in_pdf && rs_draft_analyze(draft, folder, err)) ||
		    check_stop(draft, err))
			return -err->code;
	if (draft->redactor)
		rs_add_sentence(
			draft->missing,
			"the original reports and pictures: those in the PDF were made anew "
			"from the redacted data, as `rocescope analyze` can for the other runs");
	return save_missing(draft, err);
}

/* The tarball is worth having without the PDF, and holds the script that draws it. */
static int draw(struct rs_draft *draft, struct rs_error *err)
{
	const struct rs_picture pdf = { rs_path("%s/" RS_TICKET_PDF, draft->path.text),
					rs_path("%s/" STEM ".gp", draft->path.text), "pdf" };
	struct rs_error failure = { 0 };

	if (rs_draft_write_document(draft, &pdf, err))
		return -err->code;
	if (rs_dashboard_draw(&pdf, &failure))
		rs_notify(draft->request->notifier,
			  "there is no PDF, since gnuplot %s\n  remedy: make the ticket on a host "
			  "that has "
			  "gnuplot 5.2 or later, with cairo and libgd",
			  failure.code == ENOENT ? "is not installed" : "failed");
	return 0;
}

static int pack(const char *work, struct rs_error *err)
{
	/* The headers would otherwise have the user's name. */
	static const char *const argv[] = { "tar",	 "--create",	    "--gzip",
					    "--owner=0", "--group=0",	    "--numeric-owner",
					    "--file",	 RS_TICKET_TARBALL, STEM,
					    NULL };
	struct rs_subprocess_output output = { 0 };
	int code = rs_subprocess_run(&(struct rs_subprocess){ argv, work, TAR_TIMEOUT_MS, true },
				     &output);

	if (code || output.status)
		rs_fail(err, code ? code : EIO,
			"install tar and gzip, and check that the disk has room",
			"tar could not pack the ticket: %s",
			code ? strerror(code) : rs_printable(output.bytes).text);
	free(output.bytes);
	return -err->code;
}

/* Takes the name, by making an empty file. Returns 0 or an errno value. */
static int claim(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static int claim_names(const char *out, struct rs_ticket_files *files, struct rs_error *err)
{
	int code = EEXIST;

	for (int number = 1; code == EEXIST && number <= MAX_TICKETS; number++) {
		struct rs_path stem = number > 1 ? rs_path("%s/" STEM "-%d", out, number)
						 : rs_path("%s/" STEM, out);

		files->pdf = rs_path("%s.pdf", stem.text);
		files->tarball = rs_path("%s.tar.gz", stem.text);
		code = claim(files->pdf.text);
		if (!code && (code = claim(files->tarball.text)))
			unlink(files->pdf.text);
	}
	return code ? rs_write_failed(err, code, files->tarball.text) : 0;
}

static int deliver(const struct rs_draft *draft, const char *work, struct rs_ticket_files *files,
		   struct rs_error *err)
{
	if (claim_names(draft->request->out, files, err))
		return -err->code;
	if (rename(rs_path("%s/" RS_TICKET_PDF, draft->path.text).text, files->pdf.text)) {
		unlink(files->pdf.text);
		files->pdf.text[0] = '\0';
	}
	if (rename(rs_path("%s/" RS_TICKET_TARBALL, work).text, files->tarball.text))
		return rs_write_failed(err, errno, files->tarball.text);
	return 0;
}

/* The user needs them to read the vendor's answer. They are in no file. */
static void tell_aliases(const struct rs_draft *draft)
{
	const char *alias;
	json_t *original;
	size_t count = 0;

	json_object_foreach(rs_redactor_aliases(draft->redactor), alias, original)
		if (count++ < MAX_ALIASES_SHOWN)
			rs_notify(draft->request->notifier, "%s stands for %s", alias,
				  json_string_value(original));
	if (count > MAX_ALIASES_SHOWN)
		rs_notify(draft->request->notifier, "%zu more were replaced",
			  count - MAX_ALIASES_SHOWN);
}

static int write_files(struct rs_draft *draft, struct rs_ticket_files *files, struct rs_error *err)
{
	struct rs_scratch_folder work = { 0 };

	/* Beside the result, so that it can be renamed, and because /tmp is often small. */
	if (rs_make_folder(draft->request->out, err) ||
	    rs_scratch_folder_create_at(&work, rs_path("%s/." STEM, draft->request->out).text,
					"give --out a folder that you can write to", err))
		return -err->code;
	draft->path = rs_path("%s/" STEM, work.path.text);
	if (!fill(draft, err) && !draw(draft, err) && !check_stop(draft, err) &&
	    !pack(work.path.text, err) && !deliver(draft, work.path.text, files, err) &&
	    draft->redactor)
		tell_aliases(draft);
	rs_scratch_folder_remove(&work);
	return -err->code;
}

int rs_ticket_write(const struct rs_ticket_request *request, struct rs_ticket_files *files,
		    struct rs_error *err)
{
	struct rs_draft draft = {
		request,
		.folders = RS_QUEUE_OF(struct rs_ticket_folder),
		.netdevs = json_object(),
		.other_hosts = json_object(),
		.link_files = json_object(),
		.missing = json_array(),
	};
	const struct rs_ticket_folder *folder;

	*err = (struct rs_error){ 0 };
	if (!(request->redact && start_redactor(&draft, err)) &&
	    !rs_draft_find_folders(&draft, err))
		write_files(&draft, files, err);
	for (size_t i = 0; (folder = rs_queue_at(&draft.folders, i)); i++) {
		free(folder->source);
		free(folder->copy);
	}
	rs_queue_free(&draft.folders);
	rs_redactor_destroy(draft.redactor);
	json_decref(draft.netdevs);
	json_decref(draft.other_hosts);
	json_decref(draft.link_files);
	json_decref(draft.missing);
	return -err->code;
}
