/* The rows of host_setting.h, and what they share. */
#pragma once

#include "qos/host_setting.h"

#define RS_AS_ROOT "run it as root"

enum { RS_MLX5_OFED, RS_MLX5_DEBUGFS, RS_BNXT_CONFIGFS, RS_BNXT_DEBUGFS, RS_DCQCN_KINDS };
extern const struct rs_setting_kind rs_dcqcn_kinds[RS_DCQCN_KINDS];

/* OFED's file, which need not exist. */
struct rs_path rs_maxrate_file(const struct rs_nic *nic);

/* 0 or a negative errno value. */
int rs_write_setting_file(const char *path, const char *text);

/* Whether @text is made only of what a path and a shell both take literally. */
bool rs_is_plain_name(const char *text);
