/* A latency run's folder being written. */
#ifndef RS_LATENCY_FOLDER_H
#define RS_LATENCY_FOLDER_H

#include "base/error.h"
#include "output.h"

/* Makes @manifest the run.json of a folder that held no run. */
int rs_latency_claim(const char *folder, json_t *manifest, struct rs_error *err);
/* Writes how it ended. A @ret that is a failure comes with @err, and both are kept. */
int rs_latency_conclude(const char *folder, json_t *manifest, bool interrupted, int ret,
			struct rs_error *err);

struct rs_latency_folder {
	const char *path;
	json_t *manifest; /* Borrowed: run.json. */
	FILE *rows, *rises;
	int64_t origin_utc_ns;
};

/* Claims the folder, which has a path and an about, and writes run.json. */
int rs_latency_folder_open(struct rs_latency_folder *folder, struct rs_error *err);
/* Says when time 0 was, and writes run.json again. */
int rs_latency_folder_begin(struct rs_latency_folder *folder, int64_t utc_ns, struct rs_error *err);
/* Hands the rows to the kernel. With @stats it replaces the other files, and waits for the disk. */
int rs_latency_folder_flush(struct rs_latency_folder *folder, const struct rs_latency_stats *stats,
			    struct rs_error *err);
void rs_latency_folder_close(struct rs_latency_folder *folder);

#endif
