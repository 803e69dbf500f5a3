/* The names in a latency run's folder. docs/latency.md describes each file. */
#pragma once

#include <inttypes.h>
#include <jansson.h>

#include "flow/flow.h"

#define RS_LATENCY_KIND "latency"

/* As perftest does, a latency is half the round trip of a ping and its reply, but a whole READ. */
static inline bool rs_latency_is_halved(enum rs_op op)
{
	return op != RS_READ;
}

#define RS_LATENCY_FILE "latency.csv"
#define RS_COUNTER_EVENTS_FILE "rises.csv"
#define RS_FIGURES_FILE "figures.json"
#define RS_OUTLIERS_FILE "outliers.csv"
#define RS_HISTOGRAM_FILE "histogram.csv"
#define RS_LATENCY_SIZES_FILE "sizes.csv"
/* Below the folder of a sweep. */
#define RS_LATENCY_SIZE_FOLDER "size-%" PRId64

#define RS_WARM_UP_PHASE "warm-up"
#define RS_MEASURED_PHASE "measured"

/* Writes those members of @object, and ends the line. A missing or null one is an empty cell. */
void rs_write_latency_cells(FILE *out, const json_t *object, const char *const *keys, size_t count);
