/*
 * A ticket is drafted in a private folder, which becomes the tarball. The PDF is made from that
 * copy alone, so that it cannot show what the copy had redacted.
 */
#pragma once

#include "base/queue.h"
#include "redact.h"
#include "report/summary.h"
#include "ticket/ticket.h"

#define RS_LINK_FOLDER "link"
#define RS_MISSING_FILE "not-included.txt"

/* A folder that was given, or a run below one. Parents come before what is below them. */
struct rs_ticket_folder {
	char *source, *copy; /* @copy is relative to the draft. */
	size_t given;	     /* Which of the request's folders it is, or is below. */
	size_t level;	     /* 0 if it was given, 1 for its runs, and 2 for theirs. */
	bool has_series, is_simulated;
	bool in_pdf;
	char kind[16], cause[32]; /* The cause is empty without a report. */
	double mean_gbps, seconds;
};

struct rs_draft {
	const struct rs_ticket_request *request;
	struct rs_path path;
	struct rs_redactor *redactor; /* NULL without --redact. */
	struct rs_queue folders;      /* Of struct rs_ticket_folder. */
	json_t *netdevs;	      /* As keys: the recorded ones that are this host's. */
	json_t *other_hosts;	      /* As keys: the names of the rest. */
	json_t *link_files;	      /* What the tools printed, by the name of its file. */
	json_t *missing;	      /* Sentences on what the ticket lacks, not yet redacted. */
};

static inline struct rs_path rs_draft_file(const struct rs_draft *draft,
					   const struct rs_ticket_folder *folder, const char *name)
{
	return rs_path("%s/%s/%s", draft->path.text, folder->copy, name);
}

/* folders.c: finds the runs, and gives their names to the redactor. */
int rs_draft_find_folders(struct rs_draft *draft, struct rs_error *err);
/* copy.c */
int rs_draft_copy_folder(struct rs_draft *draft, struct rs_ticket_folder *folder,
			 struct rs_error *err);
/* Once all are copied: makes the report and the picture of @folder, if it lacks one. */
int rs_draft_analyze(struct rs_draft *draft, const struct rs_ticket_folder *folder,
		     struct rs_error *err);
int rs_draft_save_text(struct rs_draft *draft, const char *name, const char *text,
		       struct rs_error *err);
/* Redacted, if the draft is. */
struct rs_line rs_draft_line(const struct rs_draft *draft, const char *text);
/* The name of the picture in the copy of @folder; empty if it has none. */
struct rs_path rs_draft_picture(const struct rs_draft *draft,
				const struct rs_ticket_folder *folder);

/* link_tools.c: fills link_files from ethtool and lldpcli. */
void rs_draft_read_links(struct rs_draft *draft);

/* tables.c: each gives new rows for rs_pages_table(). */
json_t *rs_host_table(const json_t *manifest, bool qos);
/* Counts in @unchanged the counters that it leaves out. NULL if the file cannot be read. */
json_t *rs_counter_table(const char *readings, size_t *unchanged);

/* document.c: writes the script of @pdf. */
struct rs_picture;
int rs_draft_write_document(struct rs_draft *draft, const struct rs_picture *pdf,
			    struct rs_error *err);
