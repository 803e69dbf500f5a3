#include "metric_column.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "sources/metric_names.h"

static char *lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower(*at);
	return text;
}

static json_t *parse_labels(const char *at)
{
	json_t *labels = json_object();
	char key[32], value[RS_LOGGED_NAME_SIZE];

	for (; at; at = strchr(at + 1, ','))
		if (sscanf(at + 1, " %31[a-zA-Z0-9_]=\"%95[^\"]", key, value) == 2 ||
		    sscanf(at + 1, " %31[a-zA-Z0-9_]=%95[^\",}]", key, value) == 2)
			rs_json_set_text(labels, lower(key), value);
	return labels;
}

static void name_series(const json_t *labels, struct rs_column_counter *column)
{
	const char *port = rs_json_get_word(labels, "port", "1");
	char *tcp_port;

	rs_copy_printable(column->device, sizeof(column->device),
			  rs_json_get_text(labels, "device"));
	if (strcmp(port, "1") != 0 && !port[strspn(port, "0123456789")])
		rs_append(column->device, sizeof(column->device), "/%s", port);
	rs_copy_printable(column->host, sizeof(column->host), rs_json_get_text(labels, "instance"));
	/* Two exporters of one host differ in their TCP port. */
	tcp_port = strrchr(column->host, ':');
	if (tcp_port && !strchr(tcp_port, ']'))
		*tcp_port = '\0';
}

bool rs_parse_metric_column(const char *text, struct rs_column_counter *column)
{
	const char *brace = strchr(text, '{');
	size_t length = strcspn(text, "{");
	char name[RS_LOGGED_NAME_SIZE];
	struct rs_metric metric;
	json_t *labels;

	/* An expression, such as rate(name{...}[1m]) * 8, has another unit than its metric. */
	if (strcspn(text, "( ") < length || (brace && text[strlen(text) - 1] != '}'))
		return false;
	labels = parse_labels(brace);
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	metric = rs_metric_of(rs_json_get_word(labels, "__name__", lower(name)), labels);
	if (brace || strcmp(metric.counter, name) != 0) {
		*column = (struct rs_column_counter){ .source = metric.source,
						      .is_metric = true,
						      .is_level = metric.kind == RS_LOG_LEVEL,
						      .scale = metric.scale };
		rs_copy_printable(column->counter, sizeof(column->counter), metric.counter);
		name_series(labels, column);
	}
	json_decref(labels);
	return column->is_metric;
}
