/* The numbers of struct rs_qos, declared once: a row drives JSON, text and comparison. */
#pragma once

#include "qos/qos.h"

enum rs_setting_form { RS_AS_NUMBER, RS_AS_NAME, RS_AS_PRIORITIES, RS_AS_RATE };

struct rs_setting {
	const char *key, *label;
	const char *index; /* What an array goes by, such as "class"; NULL for one value. */
	size_t offset, count;
	int64_t max;
	enum rs_qos_part part;
	enum rs_setting_form form;
	const char *const *names;
	bool optional; /* Where its part was read, RS_UNKNOWN means that none is set. */
};

/* Ends with an empty row. */
extern const struct rs_setting rs_settings[];

#define RS_KBPS_PER_GBPS 1e6
/* mlnx_qos takes up to a million Gb/s. */
#define RS_MAX_KBPS INT64_C(1000000000000)

static inline const int64_t *rs_setting_values(const struct rs_setting *setting,
					       const struct rs_qos *qos)
{
	return (const int64_t *)((const char *)qos + setting->offset);
}

static inline int64_t *rs_setting_place(const struct rs_setting *setting, struct rs_qos *qos)
{
	return (int64_t *)((char *)qos + setting->offset);
}

/* Whether any of its values is known. */
bool rs_setting_is_known(const struct rs_setting *setting, const struct rs_qos *qos);
/* RS_UNKNOWN if @name is not one of its values. */
int64_t rs_setting_named(const struct rs_setting *setting, const char *name);
/* "dscp", "3,4", "50 Gb/s", "none", "unknown" */
struct rs_qos_text rs_setting_format(const struct rs_setting *setting, int64_t value);
struct rs_qos_text rs_format_limit(double kbps);

/* "dcb" and "DCB settings", and so on. */
extern const struct rs_qos_part_name {
	const char *key, *label;
} rs_qos_parts[RS_QOS_PARTS];

/* Records why @part is not known, or not all of it. */
void rs_qos_miss(struct rs_qos *qos, enum rs_qos_part part, const char *remedy, const char *format,
		 ...) __attribute__((format(printf, 4, 5)));

/* Drops it past RS_QOS_MAX_PARAMETERS. */
void rs_qos_add_parameter(struct rs_qos *qos, const char *name, int64_t value);

/* Reports one line for each setting that is known in both and differs. */
void rs_qos_compare(const struct rs_qos *before, const struct rs_qos *after,
		    const struct rs_notifier *listener);
