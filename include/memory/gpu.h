/* Finds the GPU that --gpu means. This starts its driver, which a forked child then cannot use. */
#pragma once

#include "flow/flow.h"
#include "sources/source.h"

/*
 * Replaces the packed choice in @gpu by the GPU's kind and PCI address; 0 stays 0. The first call
 * sets an environment variable, so it comes before other threads start.
 */
int rs_gpu_find(int64_t *gpu, const struct rs_source_port *port, struct rs_error *err);
/* Whether there is such a GPU. It asks in a child process, so the caller may still fork. */
int rs_gpu_check(int64_t gpu, const char *sysfs, struct rs_error *err);
