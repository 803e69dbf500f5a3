/* One experiment on a port at a time, whichever users run them. */
#ifndef RS_QOS_LOCK_H
#define RS_QOS_LOCK_H

#include "maxrate.h"

/* A file descriptor that holds the lock until its last copy is closed, or negative. */
int rs_lock_nic(const struct rs_nic *nic, struct rs_error *err);

#endif
