/* Restores the limits from a journal: for the experiment, its watchdog, or a later command. */
#pragma once

#include "journal.h"

struct rs_undone {
	struct rs_limit_changes restored, by_others;
};

/* Puts back each class that still holds what we set. Success removes the journal from disk. */
int rs_undo(const struct rs_nic *nic, struct rs_journal *journal, struct rs_undone *undone,
	    struct rs_error *err);

/* The same from the journal on disk. 1 if there was one, 0 if not, or negative. */
int rs_undo_leftovers(const struct rs_nic *nic, struct rs_undone *undone, struct rs_error *err);

/* @state is the experiment's, such as "dead". */
void rs_report_undone(const struct rs_nic *nic, const struct rs_undone *undone, const char *state,
		      const struct rs_notifier *notifier);
