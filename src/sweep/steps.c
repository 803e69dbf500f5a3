/* Recording steps, and keeping their parent's run.json. */
#include "sweep/steps.h"

#include <math.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "import/json_file.h"
#include "record/format.h"

#define SETTLE_SHARE 0.2
#define LONGEST_SETTLE_S 1

static const struct rs_notifier silent;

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

/* Or a port that goes down would be replaced by another. */
static void pin(struct rs_port_filter *filter, const json_t *manifest, const char *name)
{
	const json_t *host = json_object_get(json_object_get(manifest, "hosts"), name);

	filter->device = rs_json_get_text(host, "device");
	filter->port = rs_json_get_integer(host, "port");
}

json_t *rs_steps_preview(struct rs_session_config *session, const struct rs_notifier *notifier,
			 struct rs_error *err)
{
	json_t *manifest;

	session->more = true;
	session->flow.messages = 0;
	rs_flow_pin_path(&session->flow);
	manifest = rs_session_preview(session, notifier, err);
	if (!manifest)
		return NULL;
	pin(&session->local, manifest, "local");
	pin(&session->remote, manifest, "remote");
	/* From now on a slow counter may show the end of our own last step. */
	session->checked = true;
	return manifest;
}

/* Connects the least that there is, and sends nothing. */
static int call(const struct rs_session_config *session, bool more, struct rs_error *err)
{
	struct rs_session_config min = *session;
	json_t *manifest;

	min.flow.size_bytes = 1;
	min.no_counters = true;
	min.capture = NULL;
	min.more = more;
	manifest = rs_session_preview(&min, &silent, err);
	if (!manifest)
		return -err->code;
	json_decref(manifest);
	return 0;
}

void rs_release_server(const struct rs_session_config *session)
{
	struct rs_error ignored;

	call(session, false, &ignored);
}

int rs_steps_save(const char *parent, const json_t *manifest, struct rs_error *err)
{
	return rs_json_save(rs_path("%s/" RS_RUN_FILE, parent).text, manifest, err);
}

json_t *rs_steps_begin(const struct rs_steps_config *config, const char *kind, json_t *own,
		       struct rs_error *err)
{
	const char *parent = config->session.folder;
	json_t *manifest = json_pack("{si ss ss ss ss sb}", "format_version", RS_FORMAT_VERSION,
				     "program_version", RS_VERSION, "kind", kind, "status",
				     "running", "start_utc", rs_format_utc(rs_utc_now_ns()).text,
				     "simulated", config->simulation != NULL);

	if (json_object_update_new(manifest, own))
		rs_out_of_memory(err);
	else if (!rs_check_folder_is_free(parent, err) && !rs_make_folder(parent, err) &&
		 !rs_steps_save(parent, manifest, err))
		return manifest;
	json_decref(manifest);
	return NULL;
}

int rs_steps_end(const struct rs_steps_config *config, json_t *manifest, int ret,
		 struct rs_error *err)
{
	const char *status = *config->session.stop ? "interrupted" : "complete";
	struct rs_error later;

	json_object_set_new(manifest, "status", json_string(ret ? "failed" : status));
	if (rs_steps_save(config->session.folder, manifest, ret ? &later : err) && !ret)
		return -err->code;
	return ret;
}

json_t *rs_steps_load(const char *parent, const char *list, size_t max, struct rs_error *err)
{
	struct rs_path path = rs_path("%s/" RS_RUN_FILE, parent);
	json_t *manifest = rs_peek_manifest(parent);
	json_int_t version = rs_json_get_integer(manifest, "format_version");
	size_t count = rs_json_get_length(manifest, list);

	if (version > RS_FORMAT_VERSION)
		rs_refuse(err, "use the rocescope that wrote it, or a later one",
			  "%s has format %lld, and this program reads up to %d", path.text, version,
			  RS_FORMAT_VERSION);
	else if (count < 1 || count > max)
		rs_refuse(err, "each folder below it can be analysed by itself",
			  "%s is damaged: it must list from 1 to %zu %s", path.text, max, list);
	else
		return manifest;
	json_decref(manifest);
	return NULL;
}

void rs_step_begin(json_t *step, int64_t duration_ns)
{
	double settle_s = fmin(SETTLE_SHARE * rs_seconds(duration_ns), LONGEST_SETTLE_S);

	json_object_set_new(step, "settle_s", json_real(settle_s));
}

void rs_step_fail(json_t *step, const struct rs_error *why)
{
	json_object_set_new(step, "failure",
			    json_pack("{so so}", "cause", rs_json_text(why->cause), "remedy",
				      rs_json_text(why->remedy)));
}

static void ignore_row(void *context, const struct rs_recorded_row *row)
{
	(void)context;
	(void)row;
}

int rs_step_record(const struct rs_session_config *session, const struct rs_simulation *simulation,
		   json_t *step)
{
	/* The first look has said it all, and a step's events are in its folder. */
	const struct rs_row_listener quiet = { .row = ignore_row };
	struct rs_path folder = rs_path("%s/%s", session->folder, rs_json_get_text(step, "folder"));
	struct rs_session_config real = *session;
	struct rs_simulation model = simulation ? *simulation : (struct rs_simulation){ 0 };
	struct rs_error why = { 0 };
	bool recorded = false;
	int ret;

	real.folder = model.folder = folder.text;
	ret = simulation ? rs_simulate(&model, &quiet, &recorded, &why)
			 : rs_session_run(&real, &quiet, &recorded, &why);
	if (!recorded && *session->stop)
		json_object_del(step, "settle_s");
	else if (ret)
		rs_step_fail(step, &why);
	return ret;
}

bool rs_step_look_back(const struct rs_session_config *session, json_t *step)
{
	struct rs_error why;
	bool usable = !call(session, true, &why);

	json_object_set_new(json_object_get(step, "failure"), "afterwards",
			    rs_json_text(usable ? "the server answered, and both ports were Active"
						: why.cause));
	return usable;
}
