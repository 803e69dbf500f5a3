/* Reads an `ab` folder: its run.json, and the run folder of each round. */
#include "comparison_private.h"
#include "qos/qos.h"
#include "record/manifest.h"

#define WORKAROUND "`rocescope compare` takes the rounds' folders without it"

static int check_manifest(const char *folder, const json_t *manifest, struct rs_error *err)
{
	size_t arms = rs_json_get_length(manifest, "arms");
	const json_t *round;

	if (!manifest)
		return -err->code;
	if (!arms || arms > RS_MAX_ARMS || rs_json_get_length(manifest, "rounds") > RS_MAX_ROUNDS ||
	    rs_json_get_length(json_object_get(manifest, "search"), "steps") > RS_MAX_ROUNDS)
		return rs_refuse(err, WORKAROUND,
				 "%s/" RS_RUN_FILE " must list 1 to %d arms, and up to %d rounds",
				 folder, RS_MAX_ARMS, RS_MAX_ROUNDS);
	for (size_t i = 0; (round = rs_json_get_item(manifest, "rounds", i)); i++)
		if (!json_is_integer(json_object_get(round, "arm")) ||
		    rs_json_get_count(round, "arm") >= arms || rs_json_text_is(round, "folder", ""))
			return rs_refuse(err, WORKAROUND,
					 "round %zu in %s/" RS_RUN_FILE " lacks a folder or an arm",
					 i + 1, folder);
	return 0;
}

/* Takes only the @keys, which end with NULL, and makes text printable. An absent one is null. */
static json_t *copy_of(const json_t *object, const char *const *keys)
{
	json_t *copy = json_object();

	for (; *keys; keys++) {
		json_t *value = json_object_get(object, *keys);

		if (json_is_string(value))
			json_object_set_new(copy, *keys, rs_json_text(json_string_value(value)));
		else if (json_is_number(value) || json_is_boolean(value))
			json_object_set(copy, *keys, value);
		else
			json_object_set_new(copy, *keys, json_null());
	}
	return copy;
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static json_t *read_arm(const json_t *given)
{
	json_t *arm = copy_of(given, KEYS("name", "limit_gbps", "limiter", "applied_gbps",
					  "payload_share", "why"));
	bool whole = rs_json_get_length(given, "maxrate_gbps") == RS_CLASSES;

	for (size_t i = 0; i < RS_CLASSES; i++)
		whole = whole && json_is_number(rs_json_get_item(given, "maxrate_gbps", i));
	json_object_set(arm, "maxrate_gbps",
			whole ? json_object_get(given, "maxrate_gbps") : json_null());
	if (!json_object_get(given, "kind"))
		return arm;
	json_object_update_new(arm, copy_of(given, KEYS("kind", "setting", "value", "was")));
	/* As they are: the advice checks them before it prints them. */
	json_object_set(arm, "host_setting", json_object_get(given, "host_setting"));
	json_object_set(arm, "command", json_object_get(given, "command"));
	json_object_set(arm, "undo", json_object_get(given, "undo"));
	return arm;
}

static json_t *read_round(const char *folder, double settle_s, const json_t *given)
{
	json_t *round = copy_of(given, KEYS("folder", "arm", "why"));
	struct rs_path path = rs_path("%s/%s", folder, rs_json_get_text(given, "folder"));
	bool counted = !json_is_false(json_object_get(given, "counted"));
	struct rs_error failure;

	json_object_set_new(round, "counted", json_boolean(counted));
	if (rs_round_describe_folder(path.text, settle_s, round, &failure))
		leave_out(round, failure.cause);
	return round;
}

static json_t *read_search(const char *folder, double settle_s, const json_t *given)
{
	json_t *search = copy_of(given, KEYS("step_gbps", "found_gbps", "outcome"));
	json_t *steps = json_array();
	const json_t *listed;

	for (size_t i = 0; (listed = rs_json_get_item(given, "steps", i)); i++) {
		json_t *step =
			copy_of(listed, KEYS("limit_gbps", "limiter", "folder", "clean", "why"));
		json_t *round = read_round(folder, settle_s, listed);

		json_object_update_new(step, copy_of(round, KEYS("mean_gbps", "dip_count")));
		json_array_append_new(steps, step);
		json_decref(round);
	}
	json_object_set_new(search, "steps", steps);
	return search;
}

static json_t *read_all(const char *folder, json_t *manifest)
{
	const json_t *settings = json_object_get(manifest, "settings");
	const json_t *search = json_object_get(manifest, "search"), *given;
	double settle_s = rs_json_get_figure(settings, "settle_s");
	json_t *comparison = rs_comparison_create("ab"), *rounds = json_array();

	json_object_set_new(comparison, "simulated",
			    json_boolean(rs_json_get_flag(manifest, "simulated")));
	json_object_update_new(comparison, copy_of(manifest, KEYS("status", "failure", "start_utc",
								  "netdev", "traffic_class")));
	json_object_set_new(
		comparison, "settings",
		copy_of(settings, KEYS("rounds", "round_s", "settle_s", "seed", "flow_label")));
	rs_json_set_text(comparison, "origin",
			 rs_summary_origin(&(struct rs_report){ .run.manifest = manifest }).text);
	for (size_t i = 0; (given = rs_json_get_item(manifest, "arms", i)); i++)
		json_array_append_new(json_object_get(comparison, "arms"), read_arm(given));
	for (size_t i = 0; (given = rs_json_get_item(manifest, "rounds", i)); i++)
		json_array_append_new(rounds, read_round(folder, settle_s, given));
	json_object_set_new(comparison, "rounds", rounds);
	if (json_is_object(search))
		json_object_set_new(comparison, "search", read_search(folder, settle_s, search));
	return comparison;
}

json_t *rs_comparison_of_ab(const char *folder, struct rs_error *err)
{
	json_t *manifest = rs_manifest_load(folder, NULL, err), *comparison = NULL;

	if (!check_manifest(folder, manifest, err)) {
		comparison = read_all(folder, manifest);
		rs_comparison_evaluate(comparison);
		rs_comparison_conclude(comparison);
	}
	json_decref(manifest);
	return comparison;
}
