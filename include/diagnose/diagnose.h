/* From a link to its cause and a proven cure, by experiments. See docs/diagnose.md. */
#pragma once

#include "report/dashboard.h"
#include "run/session.h"
#include "sim/simulate.h"

#define RS_DIAGNOSE_KIND "diagnose"
#define RS_DIAGNOSIS_STEM "diagnosis"

struct rs_diagnose_config {
	struct rs_session_config session;	/* Its folder is the parent of all runs. */
	const struct rs_simulation *simulation; /* NULL for a real link. */
	int64_t budget_ns;			/* In the simulator, of simulated time. */
	int64_t seed;
	bool try_settings; /* A cure may change this host's NIC while it is tried. */
	struct rs_notifier notifier;
};

/* @recorded says whether the folder was made, which it may have been even if this fails. */
int rs_diagnose(const struct rs_diagnose_config *config, bool *recorded, struct rs_error *err);

/* What report.json holds: a new object, or NULL with @err set. */
json_t *rs_diagnosis_open(const char *folder, struct rs_error *err);
void rs_diagnosis_print(FILE *out, const json_t *report);
int rs_diagnosis_write_script(const char *folder, const json_t *report,
			      const struct rs_picture *picture, struct rs_error *err);
