/* Finds the GPU that --gpu means. This starts its driver, which a forked child then cannot use. */
#pragma once

#include <signal.h>

#include "base/clock.h"
#include "flow/flow.h"
#include "sources/source.h"

/* A driver that no other program keeps loaded starts each of the host's GPUs first. */
#define RS_GPU_START_NS (60 * RS_SECOND)

/*
 * Replaces the packed choice in @gpu by the GPU's kind and PCI address (its index, if it shares the
 * address); 0 stays 0. If @port names a device, it also makes the process's context on the GPU. The
 * first call sets an environment variable, so it comes before other threads start.
 */
int rs_gpu_find(int64_t *gpu, const struct rs_source_port *port, int64_t limit_ns,
		const volatile sig_atomic_t *stop, struct rs_error *err);
/* The driver's index of a GPU that rs_gpu_find() gave. */
int rs_gpu_locate(int64_t gpu, int64_t *pci_address, struct rs_error *err);
/* Whether there is such a GPU. It asks in a child process, so the caller may still fork. */
int rs_gpu_check(int64_t gpu, const char *sysfs, struct rs_error *err);
