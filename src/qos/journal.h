/* What an experiment has done to a port's limits, kept on disk so that anyone can undo it. */
#pragma once

#include <sys/types.h>

#include "maxrate.h"

struct rs_journal {
	struct rs_limits original;
	/* As last read back. RS_UNKNOWN during a write, which the driver may turn into anything. */
	struct rs_limits held;
};

/* Whether a journal could be saved. Writes nothing. */
int rs_journal_check(const struct rs_nic *nic, struct rs_error *err);

/* Whether there is one that another user than @user wrote. */
bool rs_journal_is_of_another(const struct rs_nic *nic, uid_t user);

/* Whoever saves one holds the port's lock. */
int rs_journal_save(const struct rs_nic *nic, const struct rs_journal *journal,
		    struct rs_error *err);
/* 1 if there is one from this boot, 0 if not, or negative. */
int rs_journal_load(const struct rs_nic *nic, struct rs_journal *journal, struct rs_error *err);
int rs_journal_remove(const struct rs_nic *nic, struct rs_error *err);
