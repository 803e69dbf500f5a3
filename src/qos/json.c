/* struct rs_qos as run.json, the control protocol and `qos --json` hold it. */
#include "base/json.h"

#include <math.h>

#include "base/text.h"
#include "qos/settings.h"

static json_t *priorities_to_json(int64_t mask)
{
	json_t *list = json_array();

	for (int priority = 0; priority < RS_PRIORITIES; priority++)
		if (mask >> priority & 1)
			json_array_append_new(list, json_integer(priority));
	return list;
}

static json_t *value_to_json(const struct rs_setting *setting, int64_t value)
{
	if (value == RS_UNKNOWN)
		return json_null();
	switch (setting->form) {
	case RS_AS_NAME:
		return json_string(setting->names[value]);
	case RS_AS_PRIORITIES:
		return priorities_to_json(value);
	case RS_AS_RATE:
		return json_real((double)value / RS_KBPS_PER_GBPS);
	default:
		return json_integer(value);
	}
}

static json_t *setting_to_json(const struct rs_setting *setting, const struct rs_qos *qos)
{
	const int64_t *values = rs_setting_values(setting, qos);
	json_t *list;

	if (!setting->index || !rs_setting_is_known(setting, qos))
		return value_to_json(setting, values[0]);
	list = json_array();
	for (size_t i = 0; i < setting->count; i++)
		json_array_append_new(list, value_to_json(setting, values[i]));
	return list;
}

static const char *unless_empty(const char *text)
{
	return text[0] ? text : NULL;
}

json_t *rs_qos_to_json(const struct rs_qos *qos)
{
	json_t *json = json_pack("{ss?}", "netdev", unless_empty(qos->netdev));
	json_t *parameters = json_object(), *unseen = json_object();

	for (const struct rs_setting *setting = rs_settings; setting->key; setting++)
		json_object_set_new(json, setting->key, setting_to_json(setting, qos));
	for (size_t i = 0; i < qos->parameter_count; i++)
		json_object_set_new(parameters, qos->parameters[i].name,
				    json_integer(qos->parameters[i].value));
	for (size_t part = 0; part < RS_QOS_PARTS; part++)
		if (qos->unseen[part].why[0])
			json_object_set_new(unseen, rs_qos_parts[part].key,
					    json_pack("{ss ss}", "why", qos->unseen[part].why,
						      "remedy", qos->unseen[part].remedy));
	json_object_set_new(json, "algorithm", json_string(qos->algorithm));
	json_object_set_new(json, "parameters", parameters);
	json_object_set_new(json, "bond_mismatch",
			    json_pack("s?", unless_empty(qos->bond_mismatch)));
	json_object_set_new(json, "unseen", unseen);
	return json;
}

static int64_t integer_from_json(const json_t *json, int64_t max)
{
	json_int_t value = json_integer_value(json);

	return json_is_integer(json) && value >= 0 && value <= max ? value : RS_UNKNOWN;
}

static int64_t priorities_from_json(const json_t *list)
{
	int64_t mask = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		int64_t priority = integer_from_json(json_array_get(list, i), RS_PRIORITIES - 1);

		if (priority == RS_UNKNOWN)
			return RS_UNKNOWN;
		mask |= 1 << priority;
	}
	return json_is_array(list) ? mask : RS_UNKNOWN;
}

static int64_t value_from_json(const struct rs_setting *setting, const json_t *json)
{
	double kbps = json_number_value(json) * RS_KBPS_PER_GBPS;

	switch (setting->form) {
	case RS_AS_NAME:
		return rs_setting_named(setting, json_string_value(json));
	case RS_AS_PRIORITIES:
		return priorities_from_json(json);
	case RS_AS_RATE:
		return json_is_number(json) && kbps >= 0 && kbps <= (double)setting->max
			       ? llround(kbps)
			       : RS_UNKNOWN;
	default:
		return integer_from_json(json, setting->max);
	}
}

static void setting_from_json(const struct rs_setting *setting, const json_t *json,
			      struct rs_qos *qos)
{
	int64_t *values = rs_setting_place(setting, qos);

	if (!setting->index)
		values[0] = value_from_json(setting, json);
	else if (json_array_size(json) == setting->count)
		for (size_t i = 0; i < setting->count; i++)
			values[i] = value_from_json(setting, json_array_get(json, i));
}

struct rs_qos rs_qos_from_json(const json_t *json)
{
	json_t *parameters = json_object_get(json, "parameters"), *value;
	const char *algorithm = rs_json_get_text(json, "algorithm"), *name;
	struct rs_qos qos = rs_qos_unknown();

	rs_copy_printable(qos.netdev, sizeof(qos.netdev), rs_json_get_text(json, "netdev"));
	rs_copy_printable(qos.bond_mismatch, sizeof(qos.bond_mismatch),
			  rs_json_get_text(json, "bond_mismatch"));
	if (algorithm[0])
		rs_copy_printable(qos.algorithm, sizeof(qos.algorithm), algorithm);
	for (const struct rs_setting *setting = rs_settings; setting->key; setting++)
		setting_from_json(setting, json_object_get(json, setting->key), &qos);
	json_object_foreach(parameters, name, value)
		if (json_is_integer(value))
			rs_qos_add_parameter(&qos, name, json_integer_value(value));
	for (enum rs_qos_part part = 0; part < RS_QOS_PARTS; part++) {
		value = json_object_get(json_object_get(json, "unseen"), rs_qos_parts[part].key);
		rs_qos_miss(&qos, part, rs_json_get_text(value, "remedy"), "%s",
			    rs_json_get_text(value, "why"));
	}
	return qos;
}
