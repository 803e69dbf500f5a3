/* What a column counts and on which device, as Grafana writes it: name{label="value", ...}. */
#pragma once

#include "sources/logged_names.h"

/* What is unknown is empty. */
struct rs_column_counter {
	char host[RS_LOGGED_NAME_SIZE], device[RS_LOGGED_NAME_SIZE], counter[RS_LOGGED_NAME_SIZE];
	const char *source;
	bool is_metric, is_level;
	double scale; /* Of a metric: the counter's units in one of its own. */
};

/* False unless @text has labels, or is the name of an exporter's metric. */
bool rs_parse_metric_column(const char *text, struct rs_column_counter *column);
