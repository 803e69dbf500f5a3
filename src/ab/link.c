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
	return rs_json_get_integer(object, key);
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
static int open_link(struct rs_ab_link *link, struct rs_error *err)
{
	struct rs_session_config *session = &link->session;
	struct rs_random random = { (uint64_t)link->config->seed };
	struct rs_conditions conditions;
	struct rs_run run = { 0 };

	/* The arms may differ in nothing but the limit, and the pacer takes no larger messages. */
	if (link->config->limiter != RS_LIMITER_NIC &&
	    session->flow.size_bytes > RS_MAX_PACED_BYTES) {
		session->flow.size_bytes = RS_MAX_PACED_BYTES;
		rs_notify(&link->config->notifier,
			  "smaller messages in every arm, as our pacer may "
			  "be needed; --limiter nic keeps -s");
	}
	session->more = true;
	session->flow.flow_label = 1 + (int64_t)(rs_random_bits(&random) % RS_MAX_FLOW_LABEL);
	run.manifest = link->manifest = rs_session_preview(session, &link->config->notifier, err);
	if (!link->manifest)
		return -err->code;
	session->local = filter_for(rs_run_host(&run, "local"));
	session->remote = filter_for(rs_run_host(&run, "remote"));
	session->flow.tos = (int64_t)rs_run_setting(&run, "tos");
	session->flow.mtu_bytes = (int64_t)rs_run_setting(&run, "mtu_bytes");
	link->port =
		(struct rs_source_port){ session->sysfs, session->local.device,
					 (unsigned)session->local.port,
					 rs_json_get_text(rs_run_host(&run, "local"), "netdev") };
	link->qos = rs_qos_from_json(json_object_get(rs_run_host(&run, "local"), "qos"));
	link->traffic_class = json_is_integer(class_of(&run))
				      ? (int)json_integer_value(class_of(&run))
				      : RS_UNKNOWN;
	link->original = limits_of(&link->qos);
	conditions = rs_conditions_of(&run);
	link->payload_share = rs_payload_share(&conditions);
	link->link_gbps = conditions.member_gbps;
	if (link->config->limiter != RS_LIMITER_PACER)
		rs_limits_check(&link->port, &link->why_not_nic);
	return 0;
}

static void open_simulator(struct rs_ab_link *link)
{
	const struct rs_scenario *scenario = link->config->simulation->scenario;

	link->qos = rs_qos_unknown();
	link->traffic_class = rs_scenario_path(scenario).traffic_class;
	for (int i = 0; i < RS_CLASSES; i++)
		link->original.kbps[i] = llround(scenario->maxrate_gbps[i] * 1e6);
	link->payload_share = rs_payload_share(&(struct rs_conditions){
		.size_bytes = scenario->size_bytes, .mtu_bytes = scenario->mtu_bytes });
	link->link_gbps = scenario->link_gbps;
}

int rs_ab_link_open(const struct rs_experiment_config *config, struct rs_ab_link *link,
		    struct rs_error *err)
{
	*link = (struct rs_ab_link){ .config = config, .session = config->session };
	if (config->simulation)
		open_simulator(link);
	else if (open_link(link, err))
		return -err->code;
	link->held = link->original;
	return 0;
}

int rs_ab_link_take(struct rs_ab_link *link, struct rs_error *err)
{
	if (link->config->simulation)
		return 0;
	link->lease = rs_lease_take(&link->port, LEASE_TIMEOUT_MS, &link->config->notifier, err);
	if (!link->lease)
		return -err->code;
	link->held = link->original = rs_lease_original(link->lease);
	return 0;
}

int rs_ab_link_close(struct rs_ab_link *link, struct rs_error *err)
{
	int ret = rs_lease_release(link->lease, err);

	link->session.checked = true;
	if (link->manifest)
		rs_release_server(&link->session);
	json_decref(link->manifest);
	return ret;
}

int rs_ab_link_hold(struct rs_ab_link *link, const struct rs_limits *limits, struct rs_error *err)
{
	struct rs_limits applied;
	int ret = link->lease ? rs_lease_verify(link->lease, err) : 0;

	if (!ret && link->lease && memcmp(limits, &link->held, sizeof(*limits)) != 0)
		ret = rs_lease_set(link->lease, limits, &applied, err);
	if (!ret || ret == -ERANGE)
		link->held = ret ? link->original : *limits;
	return ret;
}

int rs_ab_link_restore(struct rs_ab_link *link, struct rs_error *err)
{
	link->held = link->original;
	return link->lease ? rs_lease_restore(link->lease, err) : 0;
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

static int record(struct rs_ab_link *link, const char *folder, int64_t duration_ns,
		  double pace_gbps, struct rs_error *err)
{
	/* The first look has said it all, and a round's events are in its folder. */
	const struct rs_row_listener quiet = { .row = ignore_row,
					       .check = renew,
					       .context = link->lease };
	struct rs_session_config session = link->session;
	struct rs_simulation simulation;
	struct rs_scenario scenario;
	bool recorded;

	if (!link->config->simulation) {
		session.folder = folder;
		session.duration_ns = duration_ns;
		session.flow.rate_bps = llround(pace_gbps * link->payload_share * 1e9);
		return rs_session_run(&session, &quiet, &recorded, err);
	}
	simulation = *link->config->simulation;
	scenario = *simulation.scenario;
	for (int i = 0; i < RS_CLASSES; i++)
		scenario.maxrate_gbps[i] = (double)link->held.kbps[i] / 1e6;
	scenario.duration_s = rs_seconds(duration_ns);
	simulation.scenario = &scenario;
	simulation.folder = folder;
	simulation.duration_ns = duration_ns;
	simulation.seed =
		(int64_t)(((uint64_t)simulation.seed + (uint64_t)link->rounds_run) & INT64_MAX);
	return rs_simulate(&simulation, &quiet, &recorded, err);
}

static int used_priority(const struct rs_report *report)
{
	json_t *priorities = rs_priorities_used(report);
	const json_t *local = json_object_get(priorities, "local");
	int priority =
		rs_json_get_flag(local, "measured") ? (int)integer(local, "priority") : RS_UNKNOWN;

	json_decref(priorities);
	return priority;
}

/* A new map can move the flow out from under its limit, and a change undone leaves only an event.
 */
static int check_qos_held(const struct rs_ab_link *link, const struct rs_run *run,
			  struct rs_error *err)
{
	const char *remedy = "find what else manages this port's QoS, then run again";
	const struct rs_logged_event *event;

	for (size_t i = 0; (event = rs_queue_at(&run->events, i)); i++)
		if (event->host == RS_LOCAL && rs_is_qos_change(event))
			return rs_fail(err, EBUSY, remedy,
				       "someone else changed the port's QoS during the round: %s",
				       event->detail);
	if (link->manifest &&
	    !json_equal(class_of(run), class_of(&(struct rs_run){ .manifest = link->manifest })))
		return rs_fail(err, EBUSY, remedy, "someone else changed the flow's traffic class");
	return 0;
}

static int check_and_report(struct rs_ab_link *link, const char *folder, struct rs_error *err)
{
	const struct rs_input input = { folder,
					{ -INFINITY, INFINITY },
					.notifier = link->config->notifier };
	struct rs_report report;
	int ret = rs_report_open(&input, NULL, &report, err);

	if (ret) {
		err->bad_input = false;
		return ret;
	}
	ret = rs_report_save(&report, folder, err);
	if (!ret)
		ret = check_qos_held(link, &report.run, err);
	link->session.interval_ns =
		llround(rs_run_setting(&report.run, "interval_s") * 1e6) * RS_US;
	link->used_priority = used_priority(&report);
	rs_report_close(&report);
	return ret;
}

int rs_ab_link_record(struct rs_ab_link *link, const char *name, int64_t duration_ns,
		      double pace_gbps, struct rs_error *err)
{
	struct rs_path folder = rs_path("%s/%s", link->config->session.folder, name);
	int ret = *link->session.stop ? 0 : record(link, folder.text, duration_ns, pace_gbps, err);

	link->rounds_run++;
	if (*link->session.stop)
		return rs_fail(err, EINTR, NULL, "interrupted");
	if (ret ||
	    (link->lease &&
	     (rs_lease_renew(link->lease, err) || rs_lease_verify(link->lease, err))) ||
	    rs_ab_link_restore(link, err))
		return -err->code;
	return check_and_report(link, folder.text, err);
}
