#ifndef RS_IMPORT_CONDITIONS_H
#define RS_IMPORT_CONDITIONS_H

#include "import/run.h"

/* What a run's run.json and events tell the analysis. */
struct rs_conditions rs_conditions_of(const struct rs_run *run);

#endif
