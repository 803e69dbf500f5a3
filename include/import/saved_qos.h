/* Parses what NVIDIA's mlnx_qos or iproute2's dcb printed, as people save and paste it. */
#pragma once

#include <stdio.h>

#include "qos/qos.h"

struct rs_saved_qos {
	const char *tool;  /* "mlnx_qos" or "dcb" */
	struct rs_qos qos; /* What an excerpt leaves out is unknown, and @qos.unseen says so. */
};

/* @name is for messages. */
int rs_saved_qos_read(FILE *in, const char *name, struct rs_saved_qos *saved, struct rs_error *err);
