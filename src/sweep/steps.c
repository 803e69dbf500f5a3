#include "sweep/steps.h"

#include <math.h>

#include "base/units.h"

#define SETTLE_SHARE 0.2
#define LONGEST_SETTLE_S 1

int64_t rs_steps_duration_ns(const struct rs_steps_config *config, int64_t otherwise_ns)
{
	const struct rs_session_config *session = &config->session;
	int64_t duration_ns = session->duration_ns ? session->duration_ns : otherwise_ns;

	if (session->flow.messages)
		rs_notify(&config->notifier,
			  "each step is timed (%s; -D sets it), so -n is not used",
			  rs_format_seconds(rs_seconds(duration_ns)).text);
	return duration_ns;
}

json_t *rs_steps_begin(const struct rs_steps_config *config, const char *kind, json_t *keys,
		       struct rs_error *err)
{
	json_t *manifest = rs_manifest_create_running(
		kind, json_pack("{sb}", "simulated", config->simulation != NULL));

	if (json_object_update_new(manifest, keys))
		rs_out_of_memory(err);
	else if (!rs_manifest_claim(config->session.folder, manifest, err))
		return manifest;
	json_decref(manifest);
	return NULL;
}

int rs_steps_end(const struct rs_steps_config *config, json_t *manifest, int ret,
		 struct rs_error *err)
{
	return rs_manifest_save_status(config->session.folder, manifest, *config->session.stop, ret,
				       err);
}

json_t *rs_steps_load(const char *parent, const char *list, size_t max, struct rs_error *err)
{
	json_t *manifest = rs_manifest_load(parent, NULL, err);
	size_t count = rs_json_get_length(manifest, list);

	if (!manifest || (count >= 1 && count <= max))
		return manifest;
	rs_refuse(err, "each folder below it can be analysed by itself",
		  "%s/" RS_RUN_FILE " is damaged: it must list from 1 to %zu %s", parent, max,
		  list);
	json_decref(manifest);
	return NULL;
}

int rs_step_begin(const char *parent, const json_t *manifest, json_t *step, int64_t duration_ns,
		  struct rs_error *err)
{
	rs_json_set_number(step, "settle_s",
			   fmin(SETTLE_SHARE * rs_seconds(duration_ns), LONGEST_SETTLE_S));
	if (!rs_manifest_save(parent, manifest, err))
		return 0;
	json_object_del(step, "settle_s");
	return -err->code;
}

void rs_step_fail(json_t *step, const struct rs_error *why)
{
	json_object_set_new(step, "failure",
			    json_pack("{so so}", "cause", rs_json_text(why->cause), "remedy",
				      rs_json_text(why->remedy)));
}

int rs_step_record(struct rs_child_run *child, json_t *step)
{
	struct rs_error why = { 0 };
	int ret = rs_child_record(child, &why);

	if (!child->recorded && *child->session.stop)
		json_object_del(step, "settle_s");
	else if (ret)
		rs_step_fail(step, &why);
	return ret;
}

json_t *rs_step_finish(struct rs_run_driver *driver, json_t *step)
{
	struct rs_error why;

	if (rs_step_has_failed(step) && driver->preview && !driver->simulation)
		rs_json_set_text(json_object_get(step, "failure"), "afterwards",
				 rs_driver_check_link(driver, &why)
					 ? why.cause
					 : "the server answered, and both ports were Active");
	rs_step_save_report(driver->session.folder, step);
	return rs_step_figures(driver->session.folder, step);
}
