#include "flow/settings.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#define ROW(field, type, name, letter, argument, least, most, usual, help, ...)                    \
	{ .key = #field,                                                                           \
	  .option = (name),                                                                        \
	  .preset = (usual),                                                                       \
	  .kind = RS_FLOW_##type,                                                                  \
	  .offset = offsetof(struct rs_flow, field),                                               \
	  .min = (least),                                                                          \
	  .max = (most),                                                                           \
	  .saved = __VA_ARGS__ },

const struct rs_flow_setting rs_flow_settings[] = { RS_ALL_SETTINGS(ROW){ 0 } };

const struct rs_flow_setting *rs_flow_setting_named(const char *name)
{
	for (const struct rs_flow_setting *setting = rs_flow_settings; setting->key; setting++)
		if (strcmp(setting->key, name) == 0 ||
		    (setting->option && strcmp(setting->option, name) == 0))
			return setting;
	return NULL;
}

int64_t rs_flow_setting_get(const struct rs_flow_setting *setting, const struct rs_flow *flow)
{
	const void *field = (const char *)flow + setting->offset;

	if (setting->kind == RS_FLOW_FLAG)
		return *(const bool *)field;
	return setting->kind == RS_FLOW_CHOICE ? *(const int *)field : *(const int64_t *)field;
}

void rs_flow_setting_set(const struct rs_flow_setting *setting, struct rs_flow *flow, int64_t value)
{
	void *field = (char *)flow + setting->offset;

	if (setting->kind == RS_FLOW_FLAG)
		*(bool *)field = value != 0;
	else if (setting->kind == RS_FLOW_CHOICE)
		*(int *)field = (int)value;
	else
		*(int64_t *)field = value;
}

static bool parse_flag(const char *text, int64_t *value)
{
	*value = strcasecmp(text, "on") == 0;
	return *value || strcasecmp(text, "off") == 0;
}

bool rs_flow_setting_parse(const struct rs_flow_setting *setting, const char *text,
			   struct rs_flow *flow)
{
	static bool (*const parsers[])(const char *, int64_t *) = {
		[RS_FLOW_FLAG] = parse_flag,	[RS_FLOW_INTEGER] = rs_parse_integer,
		[RS_FLOW_SIZE] = rs_parse_size, [RS_FLOW_RATE] = rs_parse_rate,
		[RS_FLOW_GPU] = rs_parse_gpu,
	};
	int64_t value = 0;

	while (setting->names && value <= setting->max &&
	       strcasecmp(text, setting->names[value]) != 0)
		value++;
	if ((!setting->names && !parsers[setting->kind](text, &value)) || value < setting->min ||
	    value > setting->max)
		return false;
	rs_flow_setting_set(setting, flow, value);
	return true;
}

struct rs_quantity rs_flow_setting_format(const struct rs_flow_setting *setting,
					  const struct rs_flow *flow)
{
	int64_t value = rs_flow_setting_get(setting, flow);
	struct rs_quantity out;

	if (setting->names)
		snprintf(out.text, sizeof(out.text), "%s", setting->names[value]);
	else if (setting->kind == RS_FLOW_FLAG)
		snprintf(out.text, sizeof(out.text), "%s", value ? "on" : "off");
	else if (setting->kind == RS_FLOW_GPU)
		out = rs_format_gpu(value);
	else if (setting->kind == RS_FLOW_RATE)
		snprintf(out.text, sizeof(out.text), "%.15g", (double)value / 1e9);
	else
		snprintf(out.text, sizeof(out.text), "%" PRId64, value);
	return out;
}

static bool is_saved(const struct rs_flow_setting *setting, const struct rs_flow *flow)
{
	if (setting->saved != RS_SAVE_IF_SET)
		return setting->saved == RS_SAVE_ALWAYS;
	return rs_flow_setting_get(setting, flow) &&
	       (!setting->preset ||
		strcmp(rs_flow_setting_format(setting, flow).text, setting->preset) != 0);
}

static json_t *to_json(const struct rs_flow *flow, bool all)
{
	json_t *json = json_object();

	for (const struct rs_flow_setting *setting = rs_flow_settings; setting->key; setting++) {
		int64_t value = rs_flow_setting_get(setting, flow);

		if (all || is_saved(setting, flow))
			json_object_set_new(
				json, setting->key,
				setting->kind == RS_FLOW_FLAG ? json_boolean(value)
				: rs_flow_setting_is_text(setting)
					? json_string(rs_flow_setting_format(setting, flow).text)
					: json_integer(value));
	}
	return json;
}

json_t *rs_flow_to_json(const struct rs_flow *flow)
{
	return to_json(flow, true);
}

json_t *rs_flow_saved_settings(const struct rs_flow *flow)
{
	return to_json(flow, false);
}
