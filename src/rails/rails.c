/* Previews every rail, then loads each alone, then all that worked together. */
#include "rails/rails.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "concurrent.h"
#include "sweep/steps_text.h"
#include "topology.h"

#define DEFAULT_STEP_NS (5 * RS_SECOND)

struct rail {
	char name[RS_DEVICE_NAME_SIZE + 8];
	struct rails_run *run;
	struct rs_run_driver driver;
	json_t *entry; /* In the parent's run.json, which owns it. */
	bool usable;
};

struct rails_run {
	const struct rs_steps_config *config;
	int64_t duration_ns;
	struct rail rails[RS_MAX_RAILS];
	size_t count;
	json_t *manifest;
	json_t *notices; /* Its keys are the notices so far. */
	struct rs_error first_failure;
};

/* A notice that an earlier rail gave is left out, so that a difference stands out. */
static void notify_for_rail(void *context, const char *text)
{
	const struct rail *rail = context;

	if (!json_object_get(rail->run->notices, text) || text[0] == ' ')
		rs_notify(&rail->run->config->notifier, "%s: %s", rail->name, text);
	json_object_set_new(rail->run->notices, text, json_true());
}

static struct rs_port_filter filter_for(const struct rs_rail_port *end, int64_t gid_index)
{
	return (struct rs_port_filter){ end->device[0] ? end->device : NULL, end->port, gid_index };
}

static json_t *new_step(const struct rail *rail, const char *stage)
{
	struct rs_path folder = rs_path("%s-%s", stage, rail->name);

	for (char *next = folder.text; *next; next++)
		if (!isalnum((unsigned char)*next) && !strchr("_.", *next))
			*next = '-';
	return json_pack("{ss}", "folder", folder.text);
}

static void preview_rail(struct rails_run *run, const struct rs_rail_ends *ends,
			 struct rs_error *why)
{
	const struct rs_session_config *common = &run->config->session;
	struct rail *rail = &run->rails[run->count++];

	*rail = (struct rail){ .run = run, .driver = rs_driver_create(common, NULL) };
	rs_append(rail->name, sizeof(rail->name), "%s", ends->local.device);
	if (ends->local.port != RS_ANY)
		rs_append(rail->name, sizeof(rail->name), "/%d", (int)ends->local.port);
	rail->driver.session.local = filter_for(&ends->local, common->local.gid_index);
	rail->driver.session.remote = filter_for(&ends->remote, common->remote.gid_index);
	rail->driver.session.duration_ns = run->duration_ns;
	rail->entry = json_pack("{ss so so}", "name", rail->name, "alone", new_step(rail, "alone"),
				"together", new_step(rail, "together"));
	rail->usable = !rs_driver_preview(&rail->driver,
					  &(struct rs_notifier){ notify_for_rail, rail }, why);
	if (!rail->usable) {
		rs_step_fail(json_object_get(rail->entry, "alone"), why);
		return;
	}
	json_object_set(rail->entry, "hosts", json_object_get(rail->driver.preview, "hosts"));
	rs_add_rail_topology(rail->entry, common->sysfs, ends->local.device);
}

/* Fails if no rail can be used, with the first one's reason. */
static int preview_all(struct rails_run *run, const struct rs_rail_list *list, struct rs_error *err)
{
	struct rs_error why = { 0 };
	size_t usable = 0;

	for (size_t i = 0; i < list->count; i++) {
		preview_rail(run, &list->rails[i], i ? &why : err);
		if (*run->config->session.stop)
			return rs_fail(err, EINTR, NULL, "interrupted before any traffic");
		usable += run->rails[i].usable;
		/* The same error on two rails is the server's, and each try may be slow. */
		if (!usable && i && strcmp(why.cause, err->cause) == 0)
			break;
	}
	for (size_t i = 1; !usable && i < run->count; i++) {
		const json_t *step = json_object_get(run->rails[i].entry, "alone");
		const char *cause = rs_json_get_text(json_object_get(step, "failure"), "cause");

		if (strcmp(cause, err->cause) != 0)
			notify_for_rail(&run->rails[i], cause);
	}
	if (!usable)
		return -err->code;
	*err = (struct rs_error){ 0 };
	return 0;
}

static const struct rail *first_usable(const struct rails_run *run)
{
	for (size_t i = 0; i < run->count; i++)
		if (run->rails[i].usable)
			return &run->rails[i];
	return NULL;
}

static json_t *describe(const struct rails_run *run)
{
	const struct rail *model = first_usable(run);
	json_t *settings = json_deep_copy(json_object_get(model->driver.preview, "settings"));
	json_t *rails = json_array();
	cpu_set_t cpus;

	json_object_del(settings, "flow_label");
	json_object_del(settings, "interval_s");
	for (size_t i = 0; i < run->count; i++)
		json_array_append(rails, run->rails[i].entry);
	return json_pack("{so sI so? so}", "settings", settings, "threads_per_rail",
			 (json_int_t)rs_flow_threads(&model->driver.session.flow), "cpus",
			 sched_getaffinity(0, sizeof(cpus), &cpus) ? NULL
								   : json_integer(CPU_COUNT(&cpus)),
			 "rails", rails);
}

static void finish_step(struct rails_run *run, struct rail *rail, const char *stage)
{
	json_t *step = json_object_get(rail->entry, stage);
	json_t *figures = rs_step_finish(&rail->driver, step);
	struct rs_path name = rs_path("%s %s", rail->name, stage);

	rs_announce_step(&run->config->notifier, name.text, figures);
	rail->usable = !rs_step_has_failed(figures);
	if (!rail->usable && !run->first_failure.code)
		rs_step_error(figures, rs_path("rail %s failed", rail->name).text,
			      &run->first_failure);
	json_decref(figures);
}

/* Loads the usable rails among @count from @first at once, if there are at least @min. */
static int load(struct rails_run *run, struct rail *first, size_t count, size_t min,
		const char *stage, struct rs_error *err)
{
	const struct rs_session_config *parent = &run->config->session;
	struct rs_joint_step steps[RS_MAX_RAILS];
	size_t usable = 0;

	for (struct rail *rail = first; rail < first + count; rail++)
		if (rail->usable)
			steps[usable++] =
				(struct rs_joint_step){ &rail->driver,
							json_object_get(rail->entry, stage) };
	if (usable < min || *parent->stop)
		return 0;
	for (size_t i = 0; i < usable; i++)
		if (rs_step_begin(parent->folder, run->manifest, steps[i].step, run->duration_ns,
				  err))
			return -err->code;
	rs_record_together(steps, usable);
	for (struct rail *rail = first; rail < first + count; rail++)
		if (rail->usable)
			finish_step(run, rail, stage);
	return 0;
}

static int load_all(struct rails_run *run, struct rs_error *err)
{
	for (size_t i = 0; i < run->count; i++)
		if (!run->rails[i].usable)
			finish_step(run, &run->rails[i], "alone");
	rs_notify(&run->config->notifier,
		  "loading each rail alone, then all together, for %s a step",
		  rs_format_seconds(rs_seconds(run->duration_ns)).text);
	for (size_t i = 0; i < run->count; i++)
		if (load(run, &run->rails[i], 1, 1, "alone", err))
			return -err->code;
	if (load(run, run->rails, run->count, 2, "together", err))
		return -err->code;
	if (run->first_failure.code)
		*err = run->first_failure;
	return -run->first_failure.code;
}

/* The server is released once, through a rail that still works if there is one. */
static void close_rails(struct rails_run *run)
{
	const struct rail *releasing = first_usable(run);

	for (struct rail *rail = run->rails; rail < run->rails + run->count; rail++) {
		if (!releasing && rail->driver.preview)
			releasing = rail;
		rs_driver_close(&rail->driver, rail == releasing);
		json_decref(rail->entry);
	}
}

int rs_try_rails(const struct rs_steps_config *config, const struct rs_rail_list *list,
		 bool *recorded, struct rs_error *err)
{
	struct rails_run run = { .config = config, .notices = json_object() };
	int ret;

	run.duration_ns = rs_steps_duration_ns(config, DEFAULT_STEP_NS);
	if (!rs_check_folder_is_free(config->session.folder, err) && !preview_all(&run, list, err))
		run.manifest = rs_steps_begin(config, RS_RAILS_KIND, describe(&run), err);
	*recorded = run.manifest != NULL;
	ret = run.manifest ? rs_steps_end(config, run.manifest, load_all(&run, err), err)
			   : -err->code;
	close_rails(&run);
	json_decref(run.manifest);
	json_decref(run.notices);
	return ret;
}
