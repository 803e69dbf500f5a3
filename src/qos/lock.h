/* One experiment on a port at a time, whichever users run them. */
#pragma once

#include <sys/types.h>

#include "setting_kinds.h"

/*
 * A file descriptor that holds the lock until its last copy is closed, or negative. With -EBUSY,
 * @holder is set to the user who has it, if that can be found.
 */
int rs_lock_nic(const struct rs_nic *nic, uid_t *holder, struct rs_error *err);
