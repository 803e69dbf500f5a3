#ifndef RS_CLI_QOS_RESTORE_H
#define RS_CLI_QOS_RESTORE_H

#include "qos/targets.h"

/* `qos restore`. A port that fails does not keep it from the others. */
int rs_restore_limits(const struct rs_qos_choice *choice, struct rs_error *err);

/* Does the same wherever a journal is, and says only what it put back. */
void rs_restore_leftovers(const char *sysfs);

#endif
