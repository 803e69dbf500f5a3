/* Makes an arm's change on a real host, undoes it, and waits for the link after a command. */
#pragma once

#include "arm.h"

/* As rs_lease_set(). For an arm that changes no host, it only checks that nobody else has. */
int rs_apply_arm(struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err);
/* Call it before anything that could wait for a terminal, a pipe or a disk. */
int rs_undo_arm(struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err);

/* Connects with the arm's flow. Fails unless both hosts' QoS is as it was at the start. */
int rs_check_hosts_unchanged(const struct rs_ab_link *link, const struct rs_arm *arm,
			     struct rs_error *err);
