#include "qos/text.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "qos/settings.h"

enum { LABEL_WIDTH = 26, ROW_LABEL_WIDTH = 12, CELL_WIDTH = 10, LINE_WIDTH = 100 };

static void print_single_settings(FILE *out, const struct rs_qos *qos, enum rs_qos_part part)
{
	for (const struct rs_setting *setting = rs_settings; setting->key; setting++) {
		const int64_t *value = rs_setting_values(setting, qos);
		bool show_if_unset = value == &qos->tos_override && !qos->unseen[part].why[0];

		if (setting->part == part && !setting->index &&
		    (*value != RS_UNKNOWN || show_if_unset))
			fprintf(out, "  %-*s %s\n", LABEL_WIDTH, setting->label,
				rs_setting_format(setting, *value).text);
	}
}

static void print_table(FILE *out, const struct rs_qos *qos, const char *index)
{
	bool begun = false;

	for (const struct rs_setting *setting = rs_settings; setting->key; setting++) {
		const int64_t *values = rs_setting_values(setting, qos);

		if (!setting->index || strcmp(setting->index, index) != 0 ||
		    !rs_setting_is_known(setting, qos))
			continue;
		if (!begun) {
			fprintf(out, "  %-*s", ROW_LABEL_WIDTH + 2, index);
			for (size_t i = 0; i < setting->count; i++)
				fprintf(out, " %*zu", CELL_WIDTH - 1, i);
			fputc('\n', out);
		}
		begun = true;
		fprintf(out, "    %-*s", ROW_LABEL_WIDTH, setting->label);
		for (size_t i = 0; i < setting->count; i++)
			fprintf(out, " %*s", CELL_WIDTH - 1,
				values[i] == RS_UNKNOWN
					? "-"
					: rs_setting_format(setting, values[i]).text);
		fputc('\n', out);
	}
}

/* "24-29,31" */
static struct rs_qos_text dscps_of(const struct rs_qos *qos, int priority)
{
	struct rs_qos_text list = { "" };

	for (int dscp = 0; dscp < RS_DSCPS; dscp++) {
		int first = dscp;

		if (qos->dscp_priority[dscp] != priority)
			continue;
		while (dscp + 1 < RS_DSCPS && qos->dscp_priority[dscp + 1] == priority)
			dscp++;
		rs_append(list.text, sizeof(list.text), "%s%d", list.text[0] ? "," : "", first);
		if (dscp > first)
			rs_append(list.text, sizeof(list.text), "-%d", dscp);
	}
	return list;
}

static void print_dscp_map(FILE *out, const struct rs_qos *qos)
{
	bool begun = false;

	for (int priority = 0; priority < RS_PRIORITIES; priority++) {
		struct rs_qos_text list = dscps_of(qos, priority);

		if (!list.text[0])
			continue;
		if (!begun)
			fprintf(out, "  %-*s", LABEL_WIDTH, "DSCP:priority");
		begun = true;
		fprintf(out, " %s:%d", list.text, priority);
	}
	if (begun)
		fputc('\n', out);
}

static void print_parameters(FILE *out, const struct rs_qos *qos)
{
	char line[2 * LINE_WIDTH] = "";

	for (size_t i = 0; i < qos->parameter_count; i++) {
		char item[LINE_WIDTH];

		snprintf(item, sizeof(item), "  %s=%" PRId64, qos->parameters[i].name,
			 qos->parameters[i].value);
		if (strlen(line) + strlen(item) + 2 > LINE_WIDTH) {
			fprintf(out, "  %s\n", line);
			line[0] = '\0';
		}
		rs_append(line, sizeof(line), "%s", item);
	}
	if (line[0])
		fprintf(out, "  %s\n", line);
}

static void print_gap(FILE *out, const struct rs_qos *qos, enum rs_qos_part part)
{
	const struct rs_qos_gap *gap = &qos->unseen[part];

	if (gap->why[0])
		fprintf(out, "  %-*s unknown: %s\n    remedy: %s\n", LABEL_WIDTH,
			rs_qos_parts[part].label, gap->why, gap->remedy);
}

void rs_print_qos(FILE *out, const struct rs_qos *qos)
{
	print_single_settings(out, qos, RS_QOS_OVERRIDE);
	print_gap(out, qos, RS_QOS_OVERRIDE);

	print_single_settings(out, qos, RS_QOS_DCB);
	print_dscp_map(out, qos);
	print_table(out, qos, "priority");
	print_table(out, qos, "class");
	print_table(out, qos, "buffer");
	print_gap(out, qos, RS_QOS_DCB);
	if (qos->bond_mismatch[0])
		fprintf(out, "  Warning: the members of the bond differ: %s\n", qos->bond_mismatch);

	print_gap(out, qos, RS_QOS_CONGESTION);
	if (!qos->unseen[RS_QOS_CONGESTION].why[0])
		fprintf(out, "  %-*s %s\n", LABEL_WIDTH, rs_qos_parts[RS_QOS_CONGESTION].label,
			qos->algorithm);
	print_single_settings(out, qos, RS_QOS_CONGESTION);
	print_parameters(out, qos);
}
