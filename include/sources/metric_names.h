/* From the metrics of node_exporter, rdma_exporter and our own --prometheus file to counters. */
#pragma once

#include <jansson.h>

#include "base/log_reading.h"

struct rs_metric {
	char counter[160];  /* The vendor's name or ours; of an unknown metric, its own. */
	const char *source; /* NULL if it is not known. */
	enum rs_log_kind kind;
	double scale;	      /* The counter's units in one of the metric's. */
	char used_labels[64]; /* Those whose values went into @counter, with spaces between. */
};

/* @labels is an object of strings, or NULL. */
struct rs_metric rs_metric_of(const char *name, const json_t *labels);
