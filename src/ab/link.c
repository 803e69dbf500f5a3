#include "link.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "analysis/ceiling.h"
#include "base/files.h"
#include "base/json.h"
#include "base/random.h"
#include "import/run.h"
#include "report/sections.h"
#include "sweep/steps.h"
#include "traffic/pacer.h"

/* Well over a round's set-up and a busy disk's sync, during which no limit is renewed. */
enum { LEASE_TIMEOUT_MS = 10000 };

static int64_t integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static struct rs_port_filter filter_for(const json_t *host)
{
	return (struct rs_port_filter){ rs_json_get_text(host, "device"), integer(host, "port"),
					integer(host, "gid_index") };
}

static struct rs_limits limits_of(const struct rs_qos *qos)
{
	struct rs_limits limits;

	for (int i = 0; i < RS_CLASSES; i++)
		limits.kbps[i] = qos->maxrate_kbps[i] > 0 ? qos->maxrate_kbps[i] : 0;
	return limits;
}

static const json_t *class_of(const struct rs_run *run)
{
	return json_object_get(json_object_get(rs_run_host(run, "local"), "path"), "traffic_class");
}

/* What the first look chose is fixed for all rounds, the ECMP path among it. */
static int open_link(struct rs_rig *rig, struct rs_error *err)
{
	struct rs_session_config *session = &rig->session;
	struct rs_random random = { (uint64_t)rig->config->seed };
	struct rs_conditions conditions;
	struct rs_run run = { 0 };

	/* The arms may differ in nothing but the limit, and the pacer takes no larger messages. */
	if (rig->config->limiter != RS_LIMITER_NIC &&
	    session->flow.size_bytes > RS_MAX_PACED_BYTES) {
		session->flow.size_bytes = RS_MAX_PACED_BYTES;
		rs_notify(&rig->config->notifier, "smaller messages in every arm, as our pacer may "
						  "be needed; --limiter nic keeps -s");
	}
	session->more = true;
	session->flow.flow_label = 1 + (int64_t)(rs_random_bits(&random) % RS_MAX_FLOW_LABEL);
	run.about = rig->about = rs_session_preview(session, &rig->config->notifier, err);
	if (!rig->about)
		return -err->code;
	session->local = filter_for(rs_run_host(&run, "local"));
	session->remote = filter_for(rs_run_host(&run, "remote"));
	session->flow.tos = (int64_t)rs_run_setting(&run, "tos");
	session->flow.mtu_bytes = (int64_t)rs_run_setting(&run, "mtu_bytes");
	rig->port =
		(struct rs_source_port){ session->sysfs, session->local.device,
					 (unsigned)session->local.port,
					 rs_json_get_text(rs_run_host(&run, "local"), "netdev") };
	rig->qos = rs_qos_from_json(json_object_get(rs_run_host(&run, "local"), "qos"));
	rig->traffic_class = json_is_integer(class_of(&run))
				     ? (int)json_integer_value(class_of(&run))
				     : RS_UNKNOWN;
	rig->original = limits_of(&rig->qos);
	conditions = rs_conditions_of(&run);
	rig->payload_share = rs_payload_share(&conditions);
	rig->link_gbps = conditions.member_gbps;
	if (rig->config->limiter != RS_LIMITER_PACER)
		rs_limits_check(&rig->port, &rig->why_not_nic);
	return 0;
}

static void open_simulator(struct rs_rig *rig)
{
	const struct rs_scenario *scenario = rig->config->simulation->scenario;

	rig->qos = rs_qos_unknown();
	rig->traffic_class = rs_scenario_path(scenario).traffic_class;
	for (int i = 0; i < RS_CLASSES; i++)
		rig->original.kbps[i] = llround(scenario->maxrate_gbps[i] * 1e6);
	rig->payload_share = rs_payload_share(&(struct rs_conditions){
		.size_bytes = scenario->size_bytes, .mtu_bytes = scenario->mtu_bytes });
	rig->link_gbps = scenario->link_gbps;
}

int rs_rig_open(const struct rs_experiment_config *config, struct rs_rig *rig, struct rs_error *err)
{
	*rig = (struct rs_rig){ .config = config, .session = config->session };
	if (config->simulation)
		open_simulator(rig);
	else if (open_link(rig, err))
		return -err->code;
	rig->held = rig->original;
	return 0;
}

int rs_rig_take(struct rs_rig *rig, struct rs_error *err)
{
	if (rig->config->simulation)
		return 0;
	rig->lease = rs_lease_take(&rig->port, LEASE_TIMEOUT_MS, &rig->config->notifier, err);
	if (!rig->lease)
		return -err->code;
	rig->held = rig->original = rs_lease_original(rig->lease);
	return 0;
}

int rs_rig_close(struct rs_rig *rig, struct rs_error *err)
{
	int ret = rs_lease_release(rig->lease, err);

	rig->session.checked = true;
	if (rig->about)
		rs_steps_take_leave(&rig->session);
	json_decref(rig->about);
	return ret;
}

int rs_rig_hold(struct rs_rig *rig, const struct rs_limits *limits, struct rs_error *err)
{
	struct rs_limits applied;
	int ret = rig->lease ? rs_lease_verify(rig->lease, err) : 0;

	if (!ret && rig->lease && memcmp(limits, &rig->held, sizeof(*limits)) != 0)
		ret = rs_lease_set(rig->lease, limits, &applied, err);
	if (!ret || ret == -ERANGE)
		rig->held = ret ? rig->original : *limits;
	return ret;
}

int rs_rig_restore(struct rs_rig *rig, struct rs_error *err)
{
	rig->held = rig->original;
	return rig->lease ? rs_lease_restore(rig->lease, err) : 0;
}

static int renew(void *lease, struct rs_error *err)
{
	return lease ? rs_lease_renew(lease, err) : 0;
}

static void ignore_row(void *context, const struct rs_recorded_row *row)
{
	(void)context;
	(void)row;
}

static int record(struct rs_rig *rig, const char *folder, int64_t duration_ns, double pace_gbps,
		  struct rs_error *err)
{
	/* The first look has said it all, and a round's events are in its folder. */
	const struct rs_watcher quiet = { .row = ignore_row,
					  .check = renew,
					  .context = rig->lease };
	struct rs_session_config session = rig->session;
	struct rs_simulation simulation;
	struct rs_scenario scenario;
	bool recorded;

	if (!rig->config->simulation) {
		session.folder = folder;
		session.duration_ns = duration_ns;
		session.flow.rate_bps = llround(pace_gbps * rig->payload_share * 1e9);
		return rs_session_run(&session, &quiet, &recorded, err);
	}
	simulation = *rig->config->simulation;
	scenario = *simulation.scenario;
	for (int i = 0; i < RS_CLASSES; i++)
		scenario.maxrate_gbps[i] = (double)rig->held.kbps[i] / 1e6;
	scenario.duration_s = rs_seconds(duration_ns);
	simulation.scenario = &scenario;
	simulation.folder = folder;
	simulation.duration_ns = duration_ns;
	simulation.seed =
		(int64_t)(((uint64_t)simulation.seed + (uint64_t)rig->rounds_run) & INT64_MAX);
	return rs_simulate(&simulation, &quiet, &recorded, err);
}

static int used_priority(const struct rs_report *report)
{
	json_t *priorities = rs_priorities_used(report);
	const json_t *local = json_object_get(priorities, "local");
	int priority = json_is_true(json_object_get(local, "measured"))
			       ? (int)integer(local, "priority")
			       : RS_UNKNOWN;

	json_decref(priorities);
	return priority;
}

/* A new map can move the flow out from under its limit, and a change undone leaves only an event.
 */
static int check_qos_held(const struct rs_rig *rig, const struct rs_run *run, struct rs_error *err)
{
	const char *remedy = "find what else manages this port's QoS, then run again";
	const struct rs_logged_event *event;

	for (size_t i = 0; (event = rs_queue_at(&run->events, i)); i++)
		if (event->host == RS_LOCAL && rs_is_qos_change(event))
			return rs_fail(err, EBUSY, remedy,
				       "someone else changed the port's QoS during the round: %s",
				       event->detail);
	if (rig->about &&
	    !json_equal(class_of(run), class_of(&(struct rs_run){ .about = rig->about })))
		return rs_fail(err, EBUSY, remedy, "someone else changed the flow's traffic class");
	return 0;
}

static int check_and_report(struct rs_rig *rig, const char *folder, struct rs_error *err)
{
	const struct rs_input input = { folder,
					{ -INFINITY, INFINITY },
					.notifier = rig->config->notifier };
	struct rs_report report;
	int ret = rs_report_open(&input, NULL, &report, err);

	if (ret) {
		err->bad_input = false;
		return ret;
	}
	ret = rs_report_save(&report, folder, err);
	if (!ret)
		ret = check_qos_held(rig, &report.run, err);
	rig->session.interval_ns = llround(rs_run_setting(&report.run, "interval_s") * 1e6) * RS_US;
	rig->used_priority = used_priority(&report);
	rs_report_close(&report);
	return ret;
}

int rs_rig_record(struct rs_rig *rig, const char *name, int64_t duration_ns, double pace_gbps,
		  struct rs_error *err)
{
	struct rs_path folder = rs_path("%s/%s", rig->config->session.folder, name);
	int ret = *rig->session.stop ? 0 : record(rig, folder.text, duration_ns, pace_gbps, err);

	rig->rounds_run++;
	if (*rig->session.stop)
		return rs_fail(err, EINTR, NULL, "interrupted");
	if (ret ||
	    (rig->lease && (rs_lease_renew(rig->lease, err) || rs_lease_verify(rig->lease, err))) ||
	    rs_rig_restore(rig, err))
		return -err->code;
	return check_and_report(rig, folder.text, err);
}
