/* Undoes the change in a journal: for the experiment, its watchdog, or a later command. */
#pragma once

#include "journal.h"

/* Of an undo command: ssh may fail once while a link comes back. */
enum { RS_UNDO_TRIES = 2 };

struct rs_undone {
	const char *noun; /* The setting's; NULL if an undo command was run, as @restored has it. */
	struct rs_setting_changes restored, by_others;
};

/*
 * Runs the undo command, renewing @watchdog if that is not NULL; or puts back each number that
 * still holds what we set. Success removes the journal from disk.
 */
int rs_undo(const struct rs_nic *nic, struct rs_journal *journal,
	    const struct rs_watchdog *watchdog, struct rs_undone *undone, struct rs_error *err);

/* The same from the journal on disk. 1 if there was one, 0 if not, or negative. */
int rs_undo_leftovers(const struct rs_nic *nic, struct rs_undone *undone, struct rs_error *err);

/* @state is the experiment's, such as "dead". */
void rs_report_undone(const struct rs_nic *nic, const struct rs_undone *undone, const char *state,
		      const struct rs_notifier *notifier);
