#include "report/sections.h"

#include "base/text.h"
#include "flow.h"
#include "report/long_run.h"
#include "switch.h"

static json_t *priorities_of(const struct rs_report *report)
{
	return report->run.series ? rs_priorities_used(report) : NULL;
}

static json_t *watch_of(const struct rs_report *report)
{
	return json_incref(report->watch);
}

static json_t *stretches_of(const struct rs_report *report)
{
	return json_incref(report->stretches);
}

/* In the order of the text. A perftest log has no row: its keys are report.json's own. */
static const struct section {
	const char *key; /* In report.json. */
	void (*print)(FILE *out, const json_t *value);
	/* Returns a new reference, or NULL. Without it, the value is run.json's of the same key. */
	json_t *(*build)(const struct rs_report *report);
} sections[] = {
	{ "watch", rs_print_watch, watch_of },
	{ "messages", rs_print_messages, NULL },
	{ "per_qp", rs_print_qp_rates, NULL },
	{ "priorities", rs_print_priorities, priorities_of },
	{ "capture", rs_print_capture, NULL },
	{ "remote_capture", rs_print_capture, NULL },
	{ "switch", rs_print_switch, rs_switch_to_json },
	{ "every", rs_print_stretches, stretches_of },
};

static json_t *value_of(const struct section *section, const struct rs_report *report)
{
	return section->build ? section->build(report)
			      : json_incref(json_object_get(report->run.manifest, section->key));
}

void rs_print_sections(FILE *out, const struct rs_report *report)
{
	for (size_t i = 0; i < RS_COUNT_OF(sections); i++) {
		json_t *value = value_of(&sections[i], report);

		if (value)
			sections[i].print(out, value);
		json_decref(value);
	}
}

void rs_add_sections_to_json(json_t *json, const struct rs_report *report)
{
	/* jansson leaves out a key whose value is NULL. */
	for (size_t i = 0; i < RS_COUNT_OF(sections); i++)
		json_object_set_new(json, sections[i].key, value_of(&sections[i], report));
}
