/* What an experiment has changed on a port, kept on disk so that another process can undo it. */
#pragma once

#include <sys/types.h>

#include "qos/lease.h"
#include "setting_kinds.h"
#include "shell.h"

/* It holds one change: a setting's, or if @undo is not empty, a user's command's. */
struct rs_journal {
	struct rs_host_setting setting;
	union rs_host_value original;
	/* As last read back. RS_UNKNOWN during a write, which the driver may turn into anything. */
	union rs_host_value held;

	char undo[RS_COMMAND_SIZE];
	struct rs_path directory;
	int64_t timeout_ns;
	struct rs_process running; /* The command or undo that was started last. */
};

struct rs_path rs_journal_file(const struct rs_nic *nic);

/* Whether a journal could be saved. Writes nothing. */
int rs_journal_check(const struct rs_nic *nic, struct rs_error *err);

/* Whether there is one that another user than @user wrote. */
bool rs_journal_is_of_another(const struct rs_nic *nic, uid_t user);

/* Whoever saves one holds the port's lock. */
int rs_journal_save(const struct rs_nic *nic, const struct rs_journal *journal,
		    struct rs_error *err);
/* 1 if there is one from this boot, 0 if not, -EACCES for another user's undo, or negative. */
int rs_journal_load(const struct rs_nic *nic, struct rs_journal *journal, struct rs_error *err);
int rs_journal_remove(const struct rs_nic *nic, struct rs_error *err);
