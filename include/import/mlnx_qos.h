/* Parses what NVIDIA's mlnx_qos printed, as people save and paste it. */
#pragma once

#include <stdio.h>

#include "qos/qos.h"

/* @name is for messages. What an excerpt leaves out is unknown, and @qos->unseen says so. */
int rs_mlnx_qos_read(FILE *in, const char *name, struct rs_qos *qos, struct rs_error *err);
