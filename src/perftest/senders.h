/* Splits the log of a parallel launcher by the host or rank that printed each line. */
#pragma once

#include "base/error.h"
#include "base/queue.h"

struct rs_log_sender {
	char name[96]; /* "n2", "rank 3"; empty for the lines without a prefix. */
	char *text;    /* Its lines without their prefixes, with room for a NUL. */
	size_t size, capacity;
};

/*
 * Fills @senders, a queue of struct rs_log_sender whose first has no name. @text ends with a NUL.
 * Any word that could be a prefix counts as one, such as "WARNING:".
 */
int rs_split_by_sender(const char *text, size_t size, struct rs_queue *senders,
		       struct rs_error *err);
void rs_senders_free(struct rs_queue *senders);
