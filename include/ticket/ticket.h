/* A PDF and a tarball about one or more folders, for a vendor's support. */
#pragma once

#include <signal.h>

#include "base/files.h"

#define RS_TICKET_PDF "ticket.pdf"
#define RS_TICKET_TARBALL "ticket.tar.gz"

struct rs_ticket_request {
	const char *const *folders; /* Of any kind, each with the run folders below it. */
	size_t folder_count;
	const char *out; /* The folder that gets both files. It may be one of @folders. */
	bool redact;
	const struct rs_notifier *notifier; /* Is told what was left out. */
	const char *const *more_names;	    /* To redact, beyond those that the folders record. */
	size_t more_name_count;
	const volatile sig_atomic_t *stop; /* Once set, nothing is written. May be NULL. */
};

struct rs_ticket_files {
	struct rs_path pdf, tarball; /* @pdf is empty if there is no gnuplot. */
};

/*
 * A folder's finding is taken from its report.txt and report.json, so save those first. Nothing is
 * overwritten: if the names above are taken, the files are ticket-2.pdf and so on.
 */
int rs_ticket_write(const struct rs_ticket_request *request, struct rs_ticket_files *files,
		    struct rs_error *err);
