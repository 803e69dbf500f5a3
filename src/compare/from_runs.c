/* Finished runs as an experiment: those with the same settings are rounds of one arm. */
#include <sys/stat.h>

#include "comparison_private.h"
#include "qos/settings.h"
#include "report/explanation.h"

enum { NAME_CHARACTERS = 28 };

static int check_paths(const char *const *paths, size_t count, struct rs_error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct stat run, other;

		if (rs_folder_is_kind(paths[i], RS_AB_KIND))
			return rs_refuse(err, "give it to `rocescope analyze`, or give its rounds",
					 "%s holds a whole A/B run", paths[i]);
		for (size_t j = 0; j < i && stat(paths[i], &run) == 0; j++)
			if (stat(paths[j], &other) == 0 && run.st_dev == other.st_dev &&
			    run.st_ino == other.st_ino)
				return rs_refuse(err, "a run counts once: leave one out",
						 "%s and %s are the same run", paths[j], paths[i]);
	}
	return 0;
}

/* Of the limit on the flow's class and our pacer, the lower one applies. */
static json_t *describe_arm(const struct rs_report *report)
{
	const struct rs_conditions *conditions = &report->run.conditions;
	const json_t *sender = rs_run_host(&report->run, rs_end_name(report, true));
	struct rs_qos qos = rs_qos_from_json(json_object_get(sender, "qos"));
	json_t *clean = rs_qos_to_json(&qos), *arm;
	double share = conditions->mtu_bytes > 0 ? rs_payload_share(conditions) : NAN;
	double limit_gbps = rs_json_get_figure(json_object_get(sender, "path"), "limit_gbps");
	double paced_gbps = conditions->pace_gbps / share;
	const char *limiter = rs_run_is_simulated(&report->run) ? "simulated" : "nic";

	if (paced_gbps > 0 && !(limit_gbps > 0 && limit_gbps < paced_gbps)) {
		limiter = "pacer";
		limit_gbps = paced_gbps;
	}
	arm = json_pack("{sn so ss so so sO? sO?}", "name", "limit_gbps",
			rs_json_number(limit_gbps), "limiter", limit_gbps > 0 ? limiter : "none",
			"applied_gbps", rs_json_number(limit_gbps > 0 ? limit_gbps : NAN),
			"payload_share", rs_json_number(share), "maxrate_gbps",
			json_object_get(clean, "maxrate_gbps"), "netdev",
			json_object_get(clean, "netdev"));
	json_decref(clean);
	return arm;
}

/* @known has the settings of each arm so far. Runs that record none are not known to be alike. */
static size_t arm_for(json_t *comparison, json_t *known, const struct rs_report *report)
{
	json_t *settings = rs_settings_of(&report->run);
	size_t index = rs_run_host(&report->run, "local") ? 0 : json_array_size(known);

	while (index < json_array_size(known) &&
	       !json_equal(settings, json_array_get(known, index)))
		index++;
	if (index == json_array_size(known)) {
		json_array_append(known, settings);
		json_array_append_new(json_object_get(comparison, "arms"), describe_arm(report));
	}
	json_decref(settings);
	return index;
}

/* The user's word decides, but a run that is unlike the rest of its arm may be a slip. */
static size_t named_arm_for(json_t *comparison, json_t *known, const struct rs_report *report,
			    const char *name, const char *path)
{
	json_t *settings = rs_settings_of(&report->run), *pair, *differing;
	size_t index = 0;

	while (index < arm_count(comparison) &&
	       !rs_json_text_is(arm_at(comparison, index), "name", rs_printable(name).text))
		index++;
	if (index == arm_count(comparison)) {
		json_array_append(known, settings);
		json_array_append_new(json_object_get(comparison, "arms"), describe_arm(report));
		rs_json_set_text(arm_at(comparison, index), "name", name);
	}
	pair = json_pack("[Oo]", json_array_get(known, index), settings);
	differing = rs_differing_settings(pair);
	if (json_object_size(differing))
		rs_add_sentence(json_object_get(comparison, "notes"),
				"%s differs from the first run of %s in %s%s", path, name,
				json_object_iter_key(json_object_iter(differing)),
				json_object_size(differing) > 1 ? " and more" : "");
	json_decref(differing);
	json_decref(pair);
	return index;
}

static void note_caveats(json_t *notes, const char *path, const struct rs_report *report,
			 bool has_arm)
{
	struct rs_line ending = rs_summary_ending(report);

	if (!report->run.manifest && !has_arm)
		rs_add_sentence(notes, "%s records no settings, so it is an arm by itself", path);
	if (ending.text[0])
		rs_add_sentence(notes, "%s: %s", path, ending.text);
}

/* A run's arm is chosen by its initial QoS. Returns the first change of that, or nothing. */
static struct rs_line qos_change_in(const char *path, const struct rs_report *report)
{
	struct rs_queue events = RS_QUEUE_OF(struct rs_logged_event);
	const struct rs_logged_event *event;
	struct rs_line change = { "" };

	/* A change before the window would apply throughout it. */
	rs_read_events(rs_path("%s/" RS_EVENTS_FILE, path).text,
		       (struct rs_window){ -INFINITY, report->run.window.to_s }, &events,
		       &(struct rs_outages){ 0 }, &(struct rs_error){ 0 });
	for (size_t i = 0; !change.text[0] && (event = rs_queue_at(&events, i)); i++)
		if (rs_is_qos_change(event))
			RS_SAY(change, "its QoS changed at %.2f s: %s", event->time_s,
			       event->detail);
	rs_queue_free(&events);
	return change;
}

/* Not every error names its file, and here there are several files. */
static int name_run(const char *path, struct rs_error *err)
{
	const struct rs_error unnamed = *err;

	snprintf(err->cause, sizeof(err->cause), "%.200s: %.800s", path, unnamed.cause);
	return -err->code;
}

static int add_run(json_t *comparison, json_t *known, const struct rs_input *input, const char *arm,
		   struct rs_error *err)
{
	struct rs_report report;
	json_t *round;
	int ret;

	if (rs_round_open(input, &report, err))
		return name_run(input->path, err);
	round = json_pack(
		"{so sI sb}", "folder", rs_json_text(input->path), "arm",
		(json_int_t)(arm ? named_arm_for(comparison, known, &report, arm, input->path)
				 : arm_for(comparison, known, &report)),
		"counted", true);
	leave_out(round, qos_change_in(input->path, &report).text);
	if (rs_json_text_is(report.run.manifest, "status", "failed"))
		leave_out(round, "the run failed");
	ret = rs_round_describe(&report, round, err);
	json_array_append_new(json_object_get(comparison, "rounds"), round);
	note_caveats(json_object_get(comparison, "notes"), input->path, &report, arm != NULL);
	rs_report_close(&report);
	if (!ret && json_array_size(known) > RS_MAX_ARMS)
		ret = rs_refuse(err, "compare fewer at a time",
				arm ? "there are more than %d arms"
				    : "the runs have more than %d different settings",
				RS_MAX_ARMS);
	return ret;
}

static struct rs_line name_by_limit(const json_t *arm)
{
	struct rs_line name = { "" };

	if (rs_json_text_is(arm, "limiter", "none"))
		RS_SAY(name, "no limit");
	else
		RS_SAY(name, "%.4g%s", rs_json_get_figure(arm, "limit_gbps"),
		       rs_json_text_is(arm, "limiter", "pacer") ? " paced" : "");
	return name;
}

/* The end of its first run's path, and how many runs it has. */
static struct rs_line name_by_runs(const json_t *comparison, size_t arm)
{
	size_t more = 0, first = 0, length;
	struct rs_line name = { "" };
	const char *path;

	while (rs_json_get_count(round_at(comparison, first), "arm") != arm)
		first++;
	for (size_t i = first + 1; i < rs_json_get_length(comparison, "rounds"); i++)
		more += rs_json_get_count(round_at(comparison, i), "arm") == arm;
	path = rs_json_get_text(round_at(comparison, first), "folder");
	length = strlen(path);
	if (length > NAME_CHARACTERS)
		RS_SAY(name, "...%s", path + length - NAME_CHARACTERS);
	else
		RS_SAY(name, "%s", path);
	if (more)
		RS_SAY(name, " (%zu runs)", more + 1);
	return name;
}

static void name_arms(json_t *comparison)
{
	size_t count = arm_count(comparison);
	json_t *names = json_object(), *arm;

	for (size_t i = 0; (arm = arm_at(comparison, i)); i++)
		if (rs_json_get_figure(arm, "limit_gbps") >= 0)
			json_object_set_new(names, name_by_limit(arm).text, json_true());
	for (size_t i = 0; (arm = arm_at(comparison, i)); i++)
		rs_json_set_text(arm, "name",
				 count > 1 && json_object_size(names) == count &&
						 !rs_json_get_flag(comparison, "confounded")
					 ? name_by_limit(arm).text
					 : name_by_runs(comparison, i).text);
	json_decref(names);
}

json_t *rs_comparison_of_runs(const char *const *paths, const char *const *arms, size_t count,
			      const struct rs_input *how, struct rs_error *err)
{
	json_t *comparison = rs_comparison_create("compare"), *known = json_array();
	struct rs_input input = *how;
	int ret = check_paths(paths, count, err);

	json_object_set_new(comparison, "rounds", json_array());
	for (size_t i = 0; !ret && i < count; i++) {
		input.path = paths[i];
		ret = add_run(comparison, known, &input, arms ? arms[i] : NULL, err);
	}
	json_object_set_new(comparison, "differing_settings", rs_differing_settings(known));
	json_object_set_new(comparison, "confounded",
			    json_boolean(rs_limit_is_confounded(
				    json_object_get(comparison, "differing_settings"))));
	json_decref(known);
	if (ret) {
		json_decref(comparison);
		return NULL;
	}
	rs_comparison_evaluate(comparison);
	if (!arms)
		name_arms(comparison);
	rs_comparison_conclude(comparison);
	return comparison;
}
