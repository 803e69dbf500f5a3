#include "sweep/child_runs.h"

struct rs_run_driver rs_driver_create(const struct rs_session_config *session,
				      const struct rs_simulation *simulation)
{
	struct rs_run_driver driver = { .session = *session, .simulation = simulation };
	struct rs_flow *flow = &driver.session.flow;

	driver.session.more = true;
	if (!simulation) {
		rs_flow_pin_path(flow);
		return driver;
	}
	flow->size_bytes = (int64_t)simulation->scenario->size_bytes;
	flow->qps = (int64_t)simulation->scenario->qps;
	flow->depth = (int64_t)simulation->scenario->depth;
	flow->mtu_bytes = (int64_t)simulation->scenario->mtu_bytes;
	flow->tos = (int64_t)simulation->scenario->tos;
	return driver;
}

/* Otherwise a port that goes down would be replaced by another. */
static void pin_port(struct rs_port_filter *filter, const json_t *manifest, const char *name)
{
	const json_t *host = json_object_get(json_object_get(manifest, "hosts"), name);

	if (!host)
		return;
	filter->device = rs_json_get_text(host, "device");
	filter->port = rs_json_get_integer(host, "port");
}

void rs_driver_pin_ports(struct rs_run_driver *driver, json_t *manifest)
{
	driver->preview = manifest;
	pin_port(&driver->session.local, manifest, "local");
	pin_port(&driver->session.remote, manifest, "remote");
	/* From now on, what a slow counter shows may be the end of our own last run. */
	driver->session.checked = true;
}

static json_t *describe_simulation(const struct rs_simulation *simulation)
{
	const struct rs_scenario *scenario = simulation->scenario;

	return json_pack("{s{so sI} s{ss ss si si}}", "simulation", "name",
			 rs_json_text(simulation->name), "seed", (json_int_t)simulation->seed,
			 "settings", "transport", "RC", "op",
			 scenario->receive_buffers > 0 ? "send" : "write", "qps",
			 (int)scenario->qps, "mtu_bytes", (int)scenario->mtu_bytes);
}

int rs_driver_preview(struct rs_run_driver *driver, const struct rs_notifier *notifier,
		      struct rs_error *err)
{
	json_t *preview;

	/* Children are timed, unless one sets a count of its own. */
	driver->session.flow.messages = 0;
	preview = driver->simulation ? describe_simulation(driver->simulation)
				     : rs_session_preview(&driver->session, notifier, err);
	if (!preview)
		return driver->simulation ? rs_out_of_memory(err) : -err->code;
	rs_driver_pin_ports(driver, preview);
	return 0;
}

/* The smallest connection possible. It sends nothing. */
static int connect_briefly(const struct rs_run_driver *driver, bool more, struct rs_error *err)
{
	struct rs_session_config session = driver->session;
	json_t *manifest;

	if (driver->simulation)
		return 0;
	session.flow.size_bytes = 1;
	session.no_counters = session.checked = true;
	session.capture = NULL;
	session.more = more;
	manifest = rs_session_preview(&session, &(struct rs_notifier){ 0 }, err);
	if (!manifest)
		return -err->code;
	json_decref(manifest);
	return 0;
}

int rs_driver_check_link(struct rs_run_driver *driver, struct rs_error *err)
{
	int ret = connect_briefly(driver, true, err);

	driver->link_lost = ret != 0;
	return ret;
}

void rs_driver_close(struct rs_run_driver *driver, bool release_server)
{
	if (release_server && driver->preview)
		connect_briefly(driver, false, &(struct rs_error){ 0 });
	json_decref(driver->preview);
	driver->preview = NULL;
}

struct rs_child_run rs_child_of(const struct rs_run_driver *driver, const char *name)
{
	struct rs_child_run child = { .driver = driver,
				      .folder = rs_path("%s/%s", driver->session.folder, name),
				      .session = driver->session };

	if (driver->simulation) {
		child.scenario = *driver->simulation->scenario;
		child.seed = driver->simulation->seed;
	}
	return child;
}

/* A key that the child did not change keeps its fraction. */
static void set_key(double *key, int64_t value)
{
	if ((int64_t)*key != value)
		*key = (double)value;
}

static int simulate(struct rs_child_run *child, struct rs_error *err)
{
	const struct rs_session_config *session = &child->session;
	struct rs_simulation simulation = *child->driver->simulation;

	set_key(&child->scenario.size_bytes, session->flow.size_bytes);
	set_key(&child->scenario.qps, session->flow.qps);
	set_key(&child->scenario.depth, session->flow.depth);
	set_key(&child->scenario.mtu_bytes, session->flow.mtu_bytes);
	set_key(&child->scenario.tos, session->flow.tos);
	child->scenario.duration_s = rs_seconds(session->duration_ns);
	simulation.scenario = &child->scenario;
	simulation.flow = session->flow;
	simulation.folder = child->folder.text;
	simulation.seed = child->seed;
	simulation.duration_ns = session->duration_ns;
	if (session->interval_ns)
		simulation.interval_ns = session->interval_ns;
	return rs_simulate(&simulation, &child->listener, &child->recorded, err);
}

int rs_child_record(struct rs_child_run *child, struct rs_error *err)
{
	child->session.folder = child->folder.text;
	if (child->driver->simulation)
		return simulate(child, err);
	return rs_session_run(&child->session, &child->listener, &child->recorded, err);
}
