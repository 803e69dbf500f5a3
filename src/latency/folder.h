/* A latency run's folder being written. */
#pragma once

#include "output.h"
#include "record/manifest.h"

struct rs_latency_folder {
	const char *path;
	json_t *manifest; /* Borrowed: run.json. */
	FILE *rows, *rises;
	int64_t origin_utc_ns;
};

/* Claims the folder, whose path and manifest are set, and creates its CSV files. */
int rs_latency_folder_open(struct rs_latency_folder *folder, struct rs_error *err);
/* Says when time 0 was, and writes run.json again. */
int rs_latency_folder_begin(struct rs_latency_folder *folder, int64_t utc_ns, struct rs_error *err);
/* Hands the rows to the kernel. With @stats it replaces the other files, and waits for the disk. */
int rs_latency_folder_flush(struct rs_latency_folder *folder, const struct rs_latency_stats *stats,
			    struct rs_error *err);
void rs_latency_folder_close(struct rs_latency_folder *folder);
