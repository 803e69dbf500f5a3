/* Opens a run folder, or a bare series, for analysis. */
#ifndef RS_IMPORT_RUN_H
#define RS_IMPORT_RUN_H

#include <jansson.h>
#include <stdint.h>

#include "import/series.h"

struct rs_run {
	struct rs_series *series;
	struct rs_window window;
	json_t *about; /* run.json; NULL for a bare series. */
	bool has_start;
	int64_t start_utc_ns;
	double posted_bytes; /* The work that the sender kept posted; 0 if unknown. */
};

int rs_run_open(const char *path, struct rs_window window, struct rs_run *run,
		struct rs_error *err);
void rs_run_close(struct rs_run *run);

/* A number from run.json's settings; 0 if there is none. */
double rs_run_setting(const struct rs_run *run, const char *key);

/* For a bare series, known after a scan. */
bool rs_run_is_simulated(const struct rs_run *run);

#endif
