#include "link.h"

#include <errno.h>
#include <math.h>

#include "analysis/ceiling.h"
#include "apply.h"
#include "base/random.h"
#include "import/run.h"
#include "report/sections.h"
#include "sim/vendor_names.h"
#include "traffic/pacer.h"

/* Well over a round's set-up and a busy disk's sync, during which no change is renewed. */
enum { LEASE_TIMEOUT_MS = 10000 };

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

static void read_preview(struct rs_ab_link *link)
{
	struct rs_session_config *session = &link->driver.session;
	const struct rs_run run = { .manifest = link->driver.preview };
	const json_t *local = rs_run_host(&run, "local");
	const struct rs_conditions conditions = rs_conditions_of(&run);

	/* Each round checks for other traffic, and none may choose these anew. */
	session->checked = link->config->session.checked;
	session->local.gid_index = rs_json_get_integer(local, "gid_index");
	session->remote.gid_index = rs_json_get_integer(rs_run_host(&run, "remote"), "gid_index");
	session->flow.tos = (int64_t)rs_run_setting(&run, "tos");
	session->flow.mtu_bytes = (int64_t)rs_run_setting(&run, "mtu_bytes");
	link->port = (struct rs_source_port){ session->sysfs, session->local.device,
					      (unsigned)session->local.port,
					      rs_json_get_text(local, "netdev") };
	link->qos = rs_qos_from_json(json_object_get(local, "qos"));
	link->traffic_class = json_is_integer(class_of(&run))
				      ? (int)json_integer_value(class_of(&run))
				      : RS_UNKNOWN;
	link->original = limits_of(&link->qos);
	link->payload_share = rs_payload_share(&conditions);
	link->link_gbps = conditions.member_gbps;
	if (link->config->limiter != RS_LIMITER_PACER)
		rs_limits_check(&link->port, &link->why_not_nic);
}

static void read_scenario(struct rs_ab_link *link)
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

static bool may_pace(const struct rs_experiment_config *config)
{
	bool limits = config->search;

	for (size_t i = 0; i < config->request_count; i++)
		limits |= config->requests[i].kind == RS_ASK_LIMIT;
	return limits && !config->simulation && config->limiter != RS_LIMITER_NIC;
}

int rs_ab_link_open(const struct rs_experiment_config *config, struct rs_ab_link *link,
		    struct rs_error *err)
{
	struct rs_session_config session = config->session;
	struct rs_random random = { (uint64_t)config->seed };

	/* The arms may differ in nothing but the limit, and the pacer takes no larger messages. */
	if (may_pace(config) && session.flow.size_bytes > RS_MAX_PACED_BYTES) {
		session.flow.size_bytes = RS_MAX_PACED_BYTES;
		rs_notify(&config->notifier, "smaller messages in every arm, as the pacer may "
					     "be needed; --limiter nic keeps -s");
	}
	if (!config->simulation && !session.flow.flow_label && !session.flow.rdma_cm)
		session.flow.flow_label =
			1 + (int64_t)(rs_random_bits(&random) % RS_MAX_FLOW_LABEL);
	*link = (struct rs_ab_link){ .config = config,
				     .driver = rs_driver_create(&session, config->simulation) };
	if (rs_driver_preview(&link->driver, &config->notifier, err))
		return -err->code;
	if (config->simulation)
		read_scenario(link);
	else
		read_preview(link);
	return 0;
}

int rs_ab_link_lock(struct rs_ab_link *link, struct rs_error *err)
{
	if (link->config->simulation)
		return 0;
	link->lease = rs_lease_take(&link->port, LEASE_TIMEOUT_MS, &link->config->notifier, err);
	if (!link->lease)
		return -err->code;
	link->original = rs_lease_original_limits(link->lease);
	return 0;
}

int rs_ab_link_close(struct rs_ab_link *link, struct rs_error *err)
{
	int ret = rs_lease_release(link->lease, err);

	rs_driver_close(&link->driver, true);
	return ret;
}

int rs_ab_link_try(struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err)
{
	if (rs_apply_arm(link, arm, err) || rs_undo_arm(link, arm, err))
		return -err->code;
	if (link->config->simulation || (arm->kind != RS_ARM_FLOW && arm->kind != RS_ARM_DCQCN))
		return 0;
	/* The ports may refuse the flow, and a driver may change other parameters with ours. */
	return rs_check_hosts_unchanged(link, arm, err);
}

static int renew(void *lease, struct rs_error *err)
{
	return lease ? rs_lease_renew(lease, err) : 0;
}

static int used_priority(const struct rs_report *report)
{
	json_t *priorities = rs_priorities_used(report);
	const json_t *local = json_object_get(priorities, "local");
	int priority = rs_json_get_flag(local, "measured")
			       ? (int)rs_json_get_integer(local, "priority")
			       : RS_UNKNOWN;

	json_decref(priorities);
	return priority;
}

/* A new map can move the flow out of the limited class. An undone change leaves only an event. */
static int check_qos_unchanged(const struct rs_ab_link *link, const struct rs_arm *arm,
			       const struct rs_run *run, struct rs_error *err)
{
	const char *remedy = "find what else manages this port's QoS, then run again";
	const struct rs_logged_event *event;

	for (size_t i = 0; (event = rs_queue_at(&run->events, i)); i++)
		if (event->host == RS_LOCAL && rs_is_qos_change(event))
			return rs_fail(err, EBUSY, remedy,
				       "someone else changed the port's QoS during the round: %s",
				       event->detail);
	/* These arms may change the class on purpose. */
	if (!link->config->simulation && arm->kind != RS_ARM_FLOW && arm->kind != RS_ARM_COMMAND &&
	    !json_equal(class_of(run),
			class_of(&(struct rs_run){ .manifest = link->driver.preview })))
		return rs_fail(err, EBUSY, remedy, "someone else changed the flow's traffic class");
	return 0;
}

static int check_and_report(struct rs_ab_link *link, const struct rs_arm *arm, const char *folder,
			    struct rs_error *err)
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
		ret = check_qos_unchanged(link, arm, &report.run, err);
	link->driver.session.interval_ns =
		llround(rs_run_setting(&report.run, "interval_s") * 1e6) * RS_US;
	link->used_priority = used_priority(&report);
	rs_report_close(&report);
	return ret;
}

int rs_ab_link_record(struct rs_ab_link *link, const struct rs_arm *arm, const char *name,
		      int64_t duration_ns, struct rs_error *err)
{
	struct rs_child_run child = rs_child_of(&link->driver, name);
	int ret;

	child.listener = (struct rs_row_listener){ .check = renew, .context = link->lease };
	child.session.duration_ns = duration_ns;
	child.session.flow = arm->flow;
	if (arm->limiter == RS_LIMITER_PACER)
		child.session.flow.rate_bps = llround(arm->limit_gbps * link->payload_share * 1e9);
	if (arm->kind == RS_ARM_SCENARIO &&
	    rs_scenario_change(arm->request.name, arm->request.value, &child.scenario, err))
		return -err->code;
	link->load_ns += duration_ns;
	for (int i = 0; i < RS_CLASSES; i++)
		child.scenario.maxrate_gbps[i] = rs_gbps_of_kbps(arm->limits.kbps[i]);
	child.seed = (int64_t)(((uint64_t)child.seed + (uint64_t)link->rounds_run++) & INT64_MAX);
	if (!*child.session.stop && rs_apply_arm(link, arm, err))
		return -err->code;
	ret = *child.session.stop ? 0 : rs_child_record(&child, err);
	if (*child.session.stop)
		return rs_fail(err, EINTR, NULL, "interrupted");
	if (ret ||
	    (link->lease &&
	     (rs_lease_renew(link->lease, err) || rs_lease_verify(link->lease, err))) ||
	    rs_undo_arm(link, arm, err))
		return -err->code;
	return check_and_report(link, arm, child.folder.text, err);
}
