/* The settings in which runs can differ, as a flat object: "local.qos.trust": "dscp". */
#include "comparison_private.h"

/* A longer list, such as the map of 64 DSCPs, is shown by the entries that differ. */
enum { LONGEST_LIST = 8 };

static void say_value(struct rs_line *line, const json_t *value)
{
	if (json_is_number(value))
		RS_SAY(*line, "%.12g", json_number_value(value));
	else if (json_is_string(value))
		RS_SAY(*line, "%s", json_string_value(value));
	else if (json_is_boolean(value))
		RS_SAY(*line, json_is_true(value) ? "yes" : "no");
	else
		RS_SAY(*line, "-");
}

static void add(json_t *flat, const char *prefix, const char *key, const json_t *value)
{
	size_t count = json_array_size(value);
	struct rs_line name = { "" }, clean, text = { "" };

	if (!value || json_is_null(value) || json_is_object(value))
		return;
	RS_SAY(name, "%s%.64s", prefix, key);
	clean = rs_printable(name.text);
	if (!json_is_array(value))
		say_value(&text, value);
	for (size_t i = 0; i < count; i++) {
		RS_SAY(text, "%s", text.text[0] ? "," : "");
		say_value(&text, json_array_get(value, i));
		if (count > LONGEST_LIST) {
			name = clean;
			RS_SAY(name, "[%zu]", i);
			rs_json_set_text(flat, name.text, text.text);
			text.text[0] = '\0';
		}
	}
	if (count <= LONGEST_LIST)
		rs_json_set_text(flat, clean.text, text.text[0] ? text.text : "none");
}

static void add_all(json_t *flat, const char *prefix, json_t *object)
{
	const char *key;
	json_t *value;

	/* A longer run of the same thing is one more round of it. */
	json_object_foreach(object, key, value)
		if (strcmp(key, "duration_s") != 0)
			add(flat, prefix, key, value);
}

static void add_host(json_t *flat, const char *name, const json_t *host)
{
	/* By name, because a host's object also holds what was measured on it. */
	static const char *const facts[] = {
		"hostname",   "kernel",		 "driver",
		"firmware",   "model",		 "device",
		"port",	      "netdev",		 "gid",
		"vlan",	      "link_gbps",	 "pcie_gts",
		"pcie_lanes", "roce_version",	 "pci_address",
		"gpu_kind",   "gpu_pci_address", "gpu_registration",
	};
	json_t *qos = json_object_get(host, "qos");
	struct rs_line prefix = { "" };

	RS_SAY(prefix, "%s.", name);
	for (size_t i = 0; i < RS_COUNT_OF(facts); i++)
		add(flat, prefix.text, facts[i], json_object_get(host, facts[i]));
	add(flat, prefix.text, "ece_options",
	    json_object_get(json_object_get(host, "qp"), "ece_options"));
	add_all(flat, prefix.text, qos);
	add_all(flat, prefix.text, json_object_get(qos, "parameters"));
}

static void drop_automatic_settings(json_t *flat, const json_t *manifest)
{
	const json_t *options = json_object_get(manifest, "options");

	if (options && !json_object_get(options, "depth"))
		rs_json_set_text(flat, "depth", "default");
	/* It depends on the rate that a run reached, and changes only the length of a row. */
	json_object_del(flat, "interval_s");
}

json_t *rs_settings_of(const struct rs_run *run)
{
	static const char *const keys[] = { "kind", "simulated", "bytes_are" };
	json_t *flat = json_object();

	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		add(flat, "", keys[i], json_object_get(run->manifest, keys[i]));
	add_all(flat, "", json_object_get(run->manifest, "settings"));
	drop_automatic_settings(flat, run->manifest);
	add_host(flat, "local", rs_run_host(run, "local"));
	add_host(flat, "remote", rs_run_host(run, "remote"));
	add_all(flat, "scenario.",
		json_object_get(json_object_get(run->manifest, "simulation"), "scenario"));
	/* The sender's QoS has it too. */
	json_object_del(flat, "scenario.maxrate_gbps");
	return flat;
}

static void add_if_differing(json_t *differing, const json_t *all, const char *key)
{
	json_t *values = json_array(), *first = NULL;
	bool differs = false;

	for (size_t i = 0; i < json_array_size(all); i++) {
		json_t *value = json_object_get(json_array_get(all, i), key);

		json_array_append(values, value ? value : json_null());
		/* A bare series does not lack a setting: it records none. */
		if (!json_object_size(json_array_get(all, i)))
			continue;
		if (!first)
			first = json_array_get(values, i);
		differs |= !json_equal(first, json_array_get(values, i));
	}
	if (differs)
		json_object_set(differing, key, values);
	json_decref(values);
}

bool rs_limit_is_confounded(json_t *differing)
{
	bool limit = false, other = false;
	const char *key;
	json_t *values;

	json_object_foreach(differing, key, values) {
		if (strstr(key, "maxrate_gbps") || strcmp(key, "rate_gbps") == 0)
			limit = true;
		/* That one comes with our pacer. */
		else if (strcmp(key, "burst_bytes") != 0)
			other = true;
	}
	return limit && other;
}

json_t *rs_differing_settings(const json_t *all)
{
	json_t *differing = json_object(), *value;
	const char *key;

	for (size_t i = 0; i < json_array_size(all); i++)
		json_object_foreach(json_array_get(all, i), key, value)
			add_if_differing(differing, all, key);
	return differing;
}
