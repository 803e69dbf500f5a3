/* Each tool that prints QoS settings is a table of phrases, and of what follows them. */
#pragma once

#include "qos/qos.h"
#include "word_cursor.h"

struct rs_qos_reader {
	const struct rs_qos_rule *rules;
	struct rs_word_cursor words;
	int64_t in_class; /* Whose priorities are being listed. */
	bool repeated;
	struct rs_qos *qos;
};

struct rs_qos_rule {
	const char *phrase;
	bool (*fits)(struct rs_word_cursor ahead); /* NULL if the phrase is enough. */
	bool (*read)(struct rs_qos_reader *reader);
	const char *form; /* Shown when @read fails. */
};

/* Each ends with an empty row. */
extern const struct rs_qos_rule rs_mlnx_qos_rules[], rs_dcb_rules[];

/* False if @place was set before. */
bool rs_qos_set_once(struct rs_qos_reader *reader, int64_t *place, int64_t value);
bool rs_qos_take_numbers(struct rs_qos_reader *reader, int64_t *places, int count, int64_t max);
bool rs_qos_skip_line(struct rs_qos_reader *reader);
