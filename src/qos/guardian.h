/* A process that undoes the journal if we die. */
#ifndef RS_QOS_GUARDIAN_H
#define RS_QOS_GUARDIAN_H

#include <sys/types.h>

#include "maxrate.h"

struct rs_guardian {
	pid_t pid; /* 0 for none. */
	int lifeline;
};

/*
 * Starts one unless it is alive, and returns once no signal to our group can reach it. It shares
 * @lock, and of our other files only standard error, for @notifier.
 */
int rs_guardian_ensure(struct rs_guardian *guardian, const struct rs_nic *nic, int lock,
		       const struct rs_notifier *notifier, struct rs_error *err);

void rs_guardian_dismiss(struct rs_guardian *guardian);

#endif
