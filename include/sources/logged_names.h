/* Counters under the names that logs and Prometheus exporters give them. */
#pragma once

#include "sources/counter_names.h"
#include "sources/sample.h"

struct rs_logged_name {
	const struct rs_counter_name *name; /* NULL if we have no use for it. */
	const char *source;
	enum rs_host host; /* RS_REMOTE after "remote_". */
	bool is_ours;	   /* It was logged under our name, and @name is a vendor's for that. */
};

/* @source is NULL if the log does not say. */
struct rs_logged_name rs_logged_name(const char *source, const char *logged);

enum { RS_METRIC_PART_SIZE = 96 };

/* What is unknown is empty. */
struct rs_metric {
	char host[RS_METRIC_PART_SIZE], device[RS_METRIC_PART_SIZE], counter[RS_METRIC_PART_SIZE];
};

/* @label gives the value of a label, such as "__name__"; "" if there is none. */
struct rs_metric rs_metric_of(const char *(*label)(void *labels, const char *name), void *labels);
/* Reads `name{label="value", ...}`. False if @text is not of that form. */
bool rs_parse_metric(const char *text, struct rs_metric *metric);
