/* The steps of a diagnosis: doctor's checks, the experiments, then the cures, within the budget. */
#include <errno.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/units.h"
#include "diagnosis.h"
#include "doctor/doctor.h"

/* Under a smaller budget every run is shorter in proportion, down to this share. */
#define FULL_LENGTH_BUDGET_S 120.0
#define MIN_LENGTH_SHARE 0.2

double rs_seconds_left(const struct rs_diagnosis *diagnosis)
{
	const struct rs_diagnose_config *config = diagnosis->config;

	return rs_seconds(config->budget_ns) -
	       (config->simulation ? diagnosis->recorded_s
				   : rs_seconds(rs_now_ns() - diagnosis->start_ns));
}

static double length_share(const struct rs_diagnose_config *config)
{
	if (config->session.duration_ns)
		return rs_seconds(config->session.duration_ns) / RS_BASELINE_S;
	return fmin(1,
		    fmax(MIN_LENGTH_SHARE, rs_seconds(config->budget_ns) / FULL_LENGTH_BUDGET_S));
}

int64_t rs_scaled_ns(const struct rs_diagnosis *diagnosis, double seconds)
{
	int64_t row_ns = rs_first_interval_ns(&diagnosis->driver.session);
	double share = length_share(diagnosis->config);
	double rows =
		seconds * (seconds < RS_BASELINE_S ? fmin(1, share) : share) / rs_seconds(row_ns);

	return row_ns * MAX(llround(rows), 2 * (int64_t)RS_MIN_ROWS);
}

/* A server that is out of reach is left to the first connection, whose error says more. */
static json_t *check_hosts(const struct rs_diagnosis *diagnosis)
{
	const struct rs_session_config *session = &diagnosis->driver.session;
	const struct rs_doctor_config config = { session->host, session->tcp_port, session->local,
						 session->remote, session->sysfs };
	json_t *report, *findings;
	struct rs_error why;

	if (diagnosis->config->simulation)
		return json_array();
	report = rs_examine(&config, &why);
	if (!report) {
		rs_notify(&diagnosis->config->notifier, "doctor's checks failed: %s", why.cause);
		return json_array();
	}
	rs_judge(report);
	rs_notify(&diagnosis->config->notifier,
		  "doctor's checks of both hosts: %zu errors, %zu warnings",
		  rs_count_findings(report, RS_ERROR), rs_count_findings(report, RS_WARNING));
	findings = json_incref(json_object_get(report, "findings"));
	json_decref(report);
	return findings;
}

static int save(struct rs_diagnosis *diagnosis, struct rs_error *err)
{
	json_object_update_new(diagnosis->manifest, rs_describe_cause(diagnosis));
	return rs_manifest_save(diagnosis->config->session.folder, diagnosis->manifest, err);
}

static void account(struct rs_diagnosis *diagnosis, const struct rs_child_run *child,
		    const struct rs_observation *seen, int64_t took_ns)
{
	const struct rs_flow *flow = &child->session.flow;
	double seconds = rs_json_get_number(seen->report.run.manifest, "duration_s");
	double load_s = (double)flow->load_us / 1e6,
	       period_s = load_s + (double)flow->pause_us / 1e6;

	diagnosis->recorded_s += seconds;
	diagnosis->load_s += flow->pause_us ? floor(seconds / period_s) * load_s +
						      fmin(load_s, fmod(seconds, period_s))
					    : seconds;
	/* A run that ends in a pause waits for a last completion, which no other does. */
	if (!diagnosis->config->simulation && !flow->pause_us)
		diagnosis->overhead_s = fmax(diagnosis->overhead_s, rs_seconds(took_ns) - seconds);
	if (!diagnosis->has_baseline)
		diagnosis->driver.session.interval_ns =
			llround(rs_run_setting(&seen->report.run, "interval_s") * 1e6) * RS_US;
}

/* Only the first baseline is judged if it is cut short: any other would be compared unfairly. */
static int run_experiment(struct rs_diagnosis *diagnosis, const struct rs_experiment *experiment,
			  struct rs_child_run *child, json_t *entry, struct rs_error *err)
{
	int64_t start_ns = rs_now_ns();
	bool first = !diagnosis->has_baseline;
	struct rs_observation seen;
	struct rs_line line = { "" };
	struct rs_error failure;
	int failed = rs_child_record(child, &failure);

	if (child->recorded) {
		json_object_set_new(entry, "folder", json_string(basename(child->folder.text)));
		if (rs_observe(child->folder.text, &seen, err))
			return -err->code;
		account(diagnosis, child, &seen, rs_now_ns() - start_ns);
		if (first || !(failed || *child->session.stop))
			line = experiment->judge(diagnosis, &seen);
		rs_report_close(&seen.report);
	}
	if (*child->session.stop)
		RS_SAY(line, "%sit was cut short", line.text[0] ? "; " : "");
	else if (failed)
		RS_SAY(line, "%sit failed: %s", line.text[0] ? "; " : "", failure.cause);
	rs_json_set_text(entry, "seen", line.text);
	rs_notify(&diagnosis->config->notifier, "  seen: %s%s", line.text,
		  diagnosis->config->simulation ? " (simulated)" : "");
	if (!failed || *child->session.stop)
		return 0;
	if (!first && !rs_driver_check_link(&diagnosis->driver, err))
		return 0;
	*err = failure;
	return failed;
}

static int announce_and_run(struct rs_diagnosis *diagnosis, const struct rs_experiment *experiment,
			    struct rs_child_run *child, struct rs_error *err)
{
	json_t *entries = json_object_get(diagnosis->manifest, "experiments");
	json_t *entry = json_pack("{ss sn ss sn}", "name", experiment->name, "folder", "expected",
				  experiment->expected, "seen");

	rs_notify(&diagnosis->config->notifier, "%s, %s (%.0f s of the budget are left): %s",
		  experiment->name, rs_format_seconds(rs_seconds(child->session.duration_ns)).text,
		  rs_seconds_left(diagnosis), experiment->expected);
	child->seed = (int64_t)(((uint64_t)child->seed + json_array_size(entries)) & INT64_MAX);
	if (json_array_append_new(entries, entry))
		return rs_out_of_memory(err);
	return run_experiment(diagnosis, experiment, child, entry, err) ? -err->code
									: save(diagnosis, err);
}

/* Each outcome changes the suspects, so the search for the next one starts at the top again. */
static int run_experiments(struct rs_diagnosis *diagnosis, struct rs_error *err)
{
	const struct rs_experiment *experiment = rs_experiments;
	unsigned tries[RS_MAX_EXPERIMENTS] = { 0 };

	while (experiment->name && !*diagnosis->config->session.stop) {
		unsigned *try = &tries[experiment - rs_experiments];
		size_t number = rs_json_get_length(diagnosis->manifest, "experiments") + 1;
		struct rs_child_run child = rs_child_of(
			&diagnosis->driver, rs_path("%02zu-%s", number, experiment->name).text);

		if (*try == experiment->tries ||
		    (experiment->separates && !(experiment->separates & diagnosis->open)) ||
		    !experiment->prepare(diagnosis, *try, &child.session)) {
			experiment++;
			continue;
		}
		if (!diagnosis->has_baseline)
			child.session.duration_ns =
				MIN(child.session.duration_ns, diagnosis->config->budget_ns);
		else if (rs_seconds(child.session.duration_ns) + diagnosis->overhead_s >
			 rs_seconds_left(diagnosis)) {
			rs_add_sentence(
				json_object_get(diagnosis->manifest, "notes"),
				"the budget left no time for the experiment %s: raise --budget",
				experiment->name);
			*try = experiment->tries;
			continue;
		}
		++*try;
		if (announce_and_run(diagnosis, experiment, &child, err))
			return -err->code;
		experiment = rs_experiments;
	}
	return 0;
}

static int begin(struct rs_diagnosis *diagnosis, struct rs_error *err)
{
	const struct rs_diagnose_config *config = diagnosis->config;

	if (rs_check_folder_is_free(config->session.folder, err) ||
	    rs_driver_preview(&diagnosis->driver, &config->notifier, err))
		return -err->code;
	diagnosis->manifest = rs_manifest_create_running(
		RS_DIAGNOSE_KIND,
		json_pack("{sb s{sf sb} so s[] s[] s[]}", "simulated", config->simulation != NULL,
			  "settings", "budget_s", rs_seconds(config->budget_ns), "try_settings",
			  config->try_settings, "doctor", check_hosts(diagnosis), "experiments",
			  "cures", "notes"));
	if (json_object_update_new(diagnosis->manifest, rs_describe_cause(diagnosis)))
		return rs_out_of_memory(err);
	return rs_manifest_claim(config->session.folder, diagnosis->manifest, err);
}

int rs_diagnose(const struct rs_diagnose_config *config, bool *recorded, struct rs_error *err)
{
	struct rs_diagnosis diagnosis = {
		.config = config,
		.driver = rs_driver_create(&config->session, config->simulation),
		.start_ns = rs_now_ns(),
		.confirmed = RS_SUSPECTS,
		.climb_ppm = NAN,
		.climb_error_ppm = NAN,
		.foreign_gbps = NAN,
		.too_long_s = INFINITY,
	};
	int ret = begin(&diagnosis, err);

	*recorded = !ret;
	if (!ret)
		ret = run_experiments(&diagnosis, err);
	if (!ret && diagnosis.has_baseline)
		ret = rs_try_cures(&diagnosis, err);
	if (*recorded) {
		json_object_update_new(diagnosis.manifest, rs_describe_cause(&diagnosis));
		ret = rs_manifest_finish(config->session.folder, diagnosis.manifest,
					 *config->session.stop, ret, err);
	}
	rs_driver_close(&diagnosis.driver, !*config->session.stop);
	if (diagnosis.has_baseline)
		rs_report_close(&diagnosis.baseline.report);
	json_decref(diagnosis.manifest);
	return ret;
}
