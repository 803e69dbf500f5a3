/* What the sheet lists without failing a port: settings unlike the others', and doctor's warnings.
 */
#include <stdlib.h>

#include "sheet_private.h"

/* Keys of "qos" that are not settings. */
#define NOT_SETTINGS "netdev unseen device port link_layer tos_reason"

enum { MAX_NAMED = 6, MAX_VALUE = 48 };

struct rs_line rs_describe_pcie(const json_t *inventory)
{
	double lanes = rs_json_get_figure(inventory, "pcie_lanes"),
	       most = rs_json_get_figure(inventory, "pcie_max_lanes");
	struct rs_line text = { "" };

	if (!(lanes > 0))
		return text;
	RS_SAY(text, "x%g", lanes);
	if (most > lanes)
		RS_SAY(text, " of x%g", most);
	if (rs_json_get_number(inventory, "pcie_gts") > 0)
		RS_SAY(text, ", %g GT/s", rs_json_get_number(inventory, "pcie_gts"));
	return text;
}

/* The member @key of @object, which is added as @empty if it is new. Takes @empty. */
static json_t *member(json_t *object, const char *key, json_t *empty)
{
	if (!json_object_get(object, key))
		json_object_set(object, key, empty);
	json_decref(empty);
	return json_object_get(object, key);
}

/* @settings has, for each setting and each of its values, the ports that have it. Takes @value. */
static void note_value(json_t *settings, const char *setting, json_t *value, const json_t *port)
{
	char *dump = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_SORT_KEYS |
					       JSON_REAL_PRECISION(9));
	const char *text = json_is_string(value) ? json_string_value(value) : dump;

	if (text && text[0] && !json_is_null(value))
		json_array_append(
			member(member(settings, setting, json_object()), text, json_array()),
			json_object_get(port, "name"));
	free(dump);
	json_decref(value);
}

static void note_port(json_t *settings, const json_t *port)
{
	static const char *const keys[][2] = {
		{ "model", "Model" },	{ "firmware", "Firmware" },   { "driver", "Driver" },
		{ "mtu_bytes", "MTU" }, { "link_gbps", "Link rate" },
	};
	const json_t *inventory = json_object_get(port, "inventory");
	const char *key;
	json_t *value;

	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		note_value(settings, keys[i][1],
			   json_incref(json_object_get(inventory, keys[i][0])), port);
	note_value(settings, "PCIe", json_string(rs_describe_pcie(inventory).text), port);
	json_object_foreach(json_object_get(inventory, "qos"), key, value) {
		struct rs_line setting = { "" };

		RS_SAY(setting, "QoS %s", rs_printable(key).text);
		if (!rs_has_word(NOT_SETTINGS, key))
			note_value(settings, setting.text, json_incref(value), port);
	}
}

static struct rs_line some_of(const json_t *names)
{
	size_t count = json_array_size(names);
	struct rs_line text = { "" };

	for (size_t i = 0; i < count && i < MAX_NAMED; i++)
		RS_SAY(text, "%s%.40s", i ? ", " : "", json_string_value(json_array_get(names, i)));
	if (count > MAX_NAMED)
		RS_SAY(text, " and %zu more", count - MAX_NAMED);
	return text;
}

static void add_differences(json_t *list, const char *setting, json_t *values)
{
	const char *value, *usual = "";
	size_t most = 0;
	json_t *names;

	json_object_foreach(values, value, names)
		if (json_array_size(names) > most) {
			most = json_array_size(names);
			usual = value;
		}
	json_object_foreach(values, value, names) {
		struct rs_line text = { "" };

		if (value == usual)
			continue;
		if (strlen(value) > MAX_VALUE || strlen(usual) > MAX_VALUE)
			RS_SAY(text, "%s differs on %s; report.json has the values", setting,
			       some_of(names).text);
		else
			RS_SAY(text, "%s is %s on %s, and %s on %zu other%s", setting, value,
			       some_of(names).text, usual, most, most == 1 ? "" : "s");
		json_array_append_new(list,
				      json_pack("{ss so so sO so}", "setting", setting, "value",
						rs_json_text(value), "usual", rs_json_text(usual),
						"ports", names, "text", rs_json_text(text.text)));
	}
}

/* @warnings has the first text of each of doctor's ids, and its ports. */
static void note_warnings(json_t *warnings, const json_t *port)
{
	const json_t *finding;

	for (size_t i = 0; (finding = rs_json_get_item(port, "findings", i)); i++) {
		const char *id = rs_json_get_text(finding, "id");

		if (rs_json_text_is(finding, "severity", "warning") && !rs_fails_port(finding))
			json_array_append(
				json_object_get(
					member(warnings, id,
					       json_pack("{ss s[] ss}", "id", id, "ports", "text",
							 rs_json_get_text(finding, "text"))),
					"ports"),
				json_object_get(port, "name"));
	}
}

void rs_sheet_add_differences(json_t *sheet)
{
	json_t *settings = json_object(), *warnings = json_object(), *item;
	const char *key;

	for (size_t i = 0; (item = rs_json_get_item(sheet, "ports", i)); i++) {
		note_port(settings, item);
		note_warnings(warnings, item);
	}
	json_object_foreach(settings, key, item)
		add_differences(json_object_get(sheet, "differences"), key, item);
	json_object_foreach(warnings, key, item) {
		struct rs_line text = { "" };

		RS_SAY(text, "%s on %s: %s", key, some_of(json_object_get(item, "ports")).text,
		       rs_json_get_text(item, "text"));
		rs_json_set_text(item, "text", text.text);
		json_array_append(json_object_get(sheet, "warnings"), item);
	}
	json_decref(settings);
	json_decref(warnings);
}
