#include "pair_jobs.h"

#include <errno.h>

#include "base/json.h"
#include "doctor/doctor.h"
#include "rank_ports.h"
#include "report/explanation.h"
#include "report/outcome.h"
#include "sources/host_info.h"
#include "upload.h"

/* Of the active ports that -d names, so that rank 0 can tell which of them no rank took. */
static json_t *asked_ports(const struct rs_fleet_config *config)
{
	struct rs_queue ports = RS_QUEUE_OF(struct rs_listed_port);
	const struct rs_listed_port *port;
	json_t *list = json_array();

	rs_list_rank_rails(config, &ports);
	for (size_t i = 0; (port = rs_queue_at(&ports, i)); i++)
		json_array_append_new(list,
				      json_pack("{so si}", "device", rs_json_text(port->device),
						"port", (int)port->number));
	rs_queue_free(&ports);
	return list;
}

/* The facts of a run, and over them those of @examined, doctor's port. */
static json_t *inventory_of(const struct rs_session_config *session, json_t *examined)
{
	json_t *facts = rs_host_facts(
		&(struct rs_source_port){ session->sysfs, session->local.device,
					  (unsigned)rs_json_get_count(examined, "port"),
					  rs_json_get_word(examined, "netdev", "") });

	json_object_update_missing(facts, examined);
	json_object_del(json_object_get(facts, "qos"), "unseen");
	return facts;
}

int rs_describe_port(struct rs_pair_job *job, struct rs_error *err)
{
	const struct rs_session_config *session = &job->session;
	const struct rs_doctor_config doctor = { .local = session->local, .sysfs = session->sysfs };
	json_t *message = json_pack("{ss so}", "type", "port", "asked", asked_ports(job->config));
	json_t *report = session->local.device ? rs_examine(&doctor, err) : NULL;
	json_t *host = json_object_get(json_object_get(report, "hosts"), "local");
	json_t *port = rs_json_get_item(host, "ports", 0);

	if (port) {
		rs_judge(report);
		json_object_set(message, "findings", json_object_get(report, "findings"));
		json_object_set_new(message, "inventory", inventory_of(session, port));
	}
	json_decref(report);
	return rs_channel_send(&job->channel, message, err);
}

/* The two lines on the ends are left out, since both are this port here. */
static void send_notice(void *channel, const char *text)
{
	struct rs_error ignored;

	if (strncmp(text, "from ", strlen("from ")) == 0 || text[0] == ' ')
		return;
	rs_channel_send(channel, json_pack("{ss so}", "type", "notice", "text", rs_json_text(text)),
			&ignored);
}

int rs_preview_port(struct rs_pair_job *job, struct rs_error *err)
{
	json_t *manifest = rs_session_preview(
		&job->session, &(struct rs_notifier){ send_notice, &job->channel }, err);

	json_decref(manifest);
	return manifest ? 0 : -err->code;
}

/* Several counters see the same lost packet or bad frame, so the highest stands for all. */
static void add_counters(json_t *result, const struct rs_report *report)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	double link_errors = NAN, loss = NAN;
	json_t *counters = json_object();

	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &report->findings.evidence[i];
		const char *column = rows->counter_names[i];
		enum rs_cause cause = rs_cause_of_counter(column);
		bool local = strncmp(column, "local_", strlen("local_")) == 0;

		if (!evidence->readings ||
		    (cause != RS_CAUSE_LINK_ERRORS && cause != RS_CAUSE_PACKET_LOSS))
			continue;
		if (local)
			json_object_set_new(counters, rs_counter_of_column(column),
					    rs_json_count(evidence->total));
		if (local && cause == RS_CAUSE_LINK_ERRORS)
			link_errors = fmax(link_errors, evidence->total);
		if (evidence->cause == RS_CAUSE_PACKET_LOSS)
			loss = fmax(loss, evidence->total);
	}
	json_object_set_new(result, "counters", counters);
	rs_json_set_number(result, "link_errors", link_errors);
	rs_json_set_number(result, "loss", loss);
}

static int add_figures(json_t *result, const struct rs_pair_job *job, struct rs_error *err)
{
	const struct rs_input input = { .path = job->session.folder,
					.window = { -INFINITY, INFINITY } };
	const struct rs_findings *findings;
	struct rs_report report;

	if (rs_report_open(&input, NULL, &report, err))
		return -err->code;
	findings = &report.findings;
	if (report.run.series) {
		rs_add_mean_and_outcome(result, &report);
		add_counters(result, &report);
	}
	if (findings->count && json_object_get(job->order, "folder"))
		rs_json_set_text(result, "detail",
				 rs_describe_finding(&report, &findings->list[0]).text);
	rs_report_close(&report);
	return 0;
}

static int send_folder(struct rs_pair_job *job, struct rs_error *err)
{
	struct rs_upload upload = { rs_path("%s", job->session.folder),
				    .index = (int)rs_json_get_integer(job->order, "folder") };
	json_t *message;

	while ((message = rs_upload_next(&upload)))
		if (rs_channel_send(&job->channel, message, err))
			return -err->code;
	return 0;
}

int rs_measure_flow(struct rs_pair_job *job, struct rs_error *err)
{
	json_t *result = json_pack("{ss sO}", "type", "result", "round",
				   json_object_get(job->order, "round"));
	struct rs_error why, later;
	bool recorded, failed;

	/* The partner's flow is on both ports by now. */
	job->session.checked = true;
	failed = rs_session_run(&job->session, &(struct rs_row_listener){ 0 }, &recorded, &why);
	if (recorded && add_figures(result, job, failed ? &later : &why))
		failed = true;
	if (failed)
		rs_json_set_text(result, "failure", why.cause);
	if (recorded && json_object_get(job->order, "folder"))
		json_object_set_new(result, "uploaded", json_boolean(!send_folder(job, &later)));
	if (!*job->session.stop)
		return rs_channel_send(&job->channel, result, err);
	json_decref(result);
	return rs_fail(err, EINTR, NULL, "its process got a signal to stop");
}
