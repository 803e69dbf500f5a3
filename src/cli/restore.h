#ifndef RS_CLI_RESTORE_H
#define RS_CLI_RESTORE_H

#include "qos/targets.h"

/* `qos restore`. A port that fails does not keep it from the others. */
int rs_restore_limits(const struct rs_qos_choice *choice, struct rs_error *err);

#endif
