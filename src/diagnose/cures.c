/* The table of cures. Those that fit are the arms of one A/B experiment, which alone proves them.
 */
#include <errno.h>

#include "ab/experiment.h"
#include "base/json.h"
#include "base/units.h"
#include "compare/comparison.h"
#include "diagnosis.h"
#include "report/rerun_command.h"

#define CURES_FOLDER "cures"
#define STEADY_ROUND_S 2.0
#define SETTLE_NS (500 * RS_MS)
#define MIN_ROUND_S 0.5
/* Of a bottleneck's rate: enough for its queue to drain, although it was measured roughly. */
#define UNDER_BOTTLENECK_SHARE 0.95
/* A cure of a queue that gains no rate must shorten the round trip to this share. */
#define DRAINED_SHARE 0.5

/* What a cure is for. */
enum purpose { RAISE_RATE, END_QUEUE };
/* What it changes. diagnose never tries what takes a command of the user's. */
enum scope { FLOW, THIS_NIC, BY_COMMAND };

struct cure {
	const char *name, *what;
	enum scope scope;
	enum purpose purpose;
	const char *option; /* Of ab. */
	/* Gives that option's value, or an empty line if the cure does not fit. */
	struct rs_line (*value)(const struct rs_diagnosis *diagnosis);
};

static const struct rs_run *baseline_run(const struct rs_diagnosis *diagnosis)
{
	return &diagnosis->baseline.report.run;
}

static bool has_cause(const struct rs_diagnosis *diagnosis, enum rs_cause cause)
{
	return rs_diagnosed_cause(diagnosis) == cause;
}

/* The rate on the wire that keeps the queue empty. */
static struct rs_line nic_limit(const struct rs_diagnosis *diagnosis)
{
	const struct rs_conditions *conditions = &baseline_run(diagnosis)->conditions;
	const struct rs_findings *findings = rs_baseline_of(diagnosis);
	double line_gbps =
		conditions->link_gbps > 0 ? conditions->link_gbps : findings->climb.line_gbps;
	bool trickle = diagnosis->confirmed == RS_OTHER_SENDERS && diagnosis->climb_ppm > 0;
	struct rs_line value = { "" };

	/* mlnx_qos takes whole Gb/s. */
	if ((has_cause(diagnosis, RS_CAUSE_CLOCK_MISMATCH) || trickle) && line_gbps > 0)
		RS_SAY(value, "%.4g", line_gbps >= 20 ? round(line_gbps) - 1 : 0.99 * line_gbps);
	else if (diagnosis->confirmed == RS_SLOW_HOP && findings->baseline_gbps > 1e-3)
		RS_SAY(value, "%.3g",
		       UNDER_BOTTLENECK_SHARE * findings->baseline_gbps /
			       rs_payload_share(conditions));
	return value;
}

static struct rs_line pace(const struct rs_diagnosis *diagnosis)
{
	return diagnosis->config->try_settings ? (struct rs_line){ "" } : nic_limit(diagnosis);
}

static struct rs_line no_limit(const struct rs_diagnosis *diagnosis)
{
	return rs_printable(has_cause(diagnosis, RS_CAUSE_RATE_LIMIT) ? "0" : "");
}

static bool clock_brings_marks(const struct rs_diagnosis *diagnosis)
{
	return has_cause(diagnosis, RS_CAUSE_CLOCK_MISMATCH) &&
	       diagnosis->baseline.counts[RS_CAUSE_ECN_CONGESTION] > 0;
}

static struct rs_line faster_recovery(const struct rs_diagnosis *diagnosis)
{
	const json_t *qos = json_object_get(rs_run_host(baseline_run(diagnosis), "local"), "qos");

	return rs_printable(clock_brings_marks(diagnosis) &&
					    rs_json_text_is(qos, "algorithm", "DCQCN")
				    ? "rpg_ai_rate=1000"
				    : "");
}

static struct rs_line what_was_faster(const struct rs_diagnosis *diagnosis, enum rs_suspect suspect,
				      const char *setting)
{
	struct rs_line value = { "" };

	if (diagnosis->confirmed == suspect)
		RS_SAY(value, "%s=%lld", setting, (long long)diagnosis->faster_value);
	return value;
}

static struct rs_line depth(const struct rs_diagnosis *diagnosis)
{
	return what_was_faster(diagnosis, RS_SMALL_WINDOW, "tx-depth");
}

static struct rs_line qps(const struct rs_diagnosis *diagnosis)
{
	return what_was_faster(diagnosis, RS_ONE_QP, "qp");
}

static struct rs_line flow_label(const struct rs_diagnosis *diagnosis)
{
	return what_was_faster(diagnosis, RS_ECMP_COLLISION, "flow-label");
}

static struct rs_line pfc_alone(const struct rs_diagnosis *diagnosis)
{
	return rs_printable(clock_brings_marks(diagnosis) ? "no-ecn=./ecn-off --undo ./ecn-on"
							  : "");
}

static struct rs_line pfc(const struct rs_diagnosis *diagnosis)
{
	bool fits = diagnosis->baseline.counts[RS_CAUSE_PACKET_LOSS] > 0 &&
		    diagnosis->confirmed != RS_RANDOM_LOSS &&
		    (has_cause(diagnosis, RS_CAUSE_PACKET_LOSS) ||
		     has_cause(diagnosis, RS_CAUSE_CLOCK_MISMATCH));

	return rs_printable(fits ? "pfc=./pfc-on --undo ./pfc-off" : "");
}

static const struct cure cures[] = {
	{ "rate-limit", "limit the flow's traffic class to just under what the path carries",
	  THIS_NIC, END_QUEUE, "--limit", nic_limit },
	{ "pace", "have the program send just under what the path carries", FLOW, END_QUEUE,
	  "--limiter pacer --limit", pace },
	{ "remove-limit", "remove the limit on the flow's traffic class", THIS_NIC, RAISE_RATE,
	  "--limit", no_limit },
	{ "faster-recovery", "let DCQCN regain the rate sooner after a cut", THIS_NIC, RAISE_RATE,
	  "--vary", faster_recovery },
	{ "deeper-queue", "keep more messages in flight", FLOW, RAISE_RATE, "--vary", depth },
	{ "more-qps", "spread the load over more QPs", FLOW, RAISE_RATE, "--vary", qps },
	{ "flow-label", "take another ECMP path", FLOW, RAISE_RATE, "--vary", flow_label },
	{ "pfc-without-ecn",
	  "turn ECN marking off on the switch and rely on PFC, at the price of a longer round trip",
	  BY_COMMAND, RAISE_RATE, "--arm", pfc_alone },
	{ "pfc", "turn PFC on for the flow's priority, on both hosts and every switch", BY_COMMAND,
	  RAISE_RATE, "--arm", pfc },
};

struct trial {
	struct rs_experiment_config config;
	struct rs_path folder;
	const struct cure *cures[RS_COUNT_OF(cures)]; /* By arm, from the second. */
	json_t *entries[RS_COUNT_OF(cures)];
};

static int add_arm(const struct cure *cure, const char *value, struct rs_experiment_config *config,
		   struct rs_error *err)
{
	return strcmp(cure->option, "--vary") == 0 ? rs_experiment_add_values(config, value, err)
						   : rs_experiment_add_limit(config, value, err);
}

/* Fails with the reason why it cannot be tried. */
static int admit(const struct rs_diagnosis *diagnosis, const struct cure *cure, const char *value,
		 struct trial *trial, struct rs_error *err)
{
	struct rs_experiment_config alone = trial->config;
	double arms = (double)trial->config.request_count + 2;
	double round_s = MIN_ROUND_S + rs_seconds(SETTLE_NS) + diagnosis->overhead_s;
	json_t *plan;

	if (cure->scope == BY_COMMAND)
		return rs_fail(err, EPERM, NULL,
			       "it takes two scripts of yours, to set and undo it");
	if (cure->scope == THIS_NIC && !diagnosis->config->try_settings)
		return rs_fail(err, EPERM, NULL, "it changes the NIC, which takes --try-settings");
	if (*diagnosis->config->session.stop)
		return rs_fail(err, EINTR, NULL, "the diagnosis was cut short");
	if ((arms * RS_MIN_ROUNDS + 1) * round_s > rs_seconds_left(diagnosis))
		return rs_fail(err, ETIME, NULL, "the budget left no time for it");
	/* One that this NIC cannot take must not keep the others from being tried. */
	if (cure->scope == THIS_NIC) {
		alone.request_count = 0;
		alone.notifier = (struct rs_notifier){ 0 };
		plan = add_arm(cure, value, &alone, err) ? NULL : rs_experiment_plan(&alone, err);
		if (!plan)
			return -err->code;
		json_decref(plan);
	}
	return add_arm(cure, value, &trial->config, err);
}

static void list_cures(struct rs_diagnosis *diagnosis, struct trial *trial)
{
	for (const struct cure *cure = cures; cure < cures + RS_COUNT_OF(cures); cure++) {
		const struct rs_line value = cure->value(diagnosis);
		size_t arm = trial->config.request_count;
		/* The simulator has no scripts to run, so the command is for a real link. */
		const struct rs_run *run =
			cure->scope == BY_COMMAND && diagnosis->config->simulation
				? &(struct rs_run){ 0 }
				: baseline_run(diagnosis);
		struct rs_line result = { "" };
		struct rs_error why;
		json_t *entry;

		if (!value.text[0])
			continue;
		entry = json_pack(
			"{ss ss ss sb sb sn sn sn s[] s[]}", "name", cure->name, "what", cure->what,
			"command",
			rs_command_for(run, RS_AB, "%s %s", cure->option, value.text).text, "tried",
			false, "proven", false, "gain_percent", "rtt_us", "folder", "apply",
			"at_boot");
		if (admit(diagnosis, cure, value.text, trial, &why)) {
			RS_SAY(result, "Not tried: %s.", why.cause);
		} else {
			RS_SAY(result, "Its rounds did not run.");
			trial->cures[arm] = cure;
			trial->entries[arm] = entry;
		}
		rs_json_set_text(entry, "result", result.text);
		json_array_append_new(json_object_get(diagnosis->manifest, "cures"), entry);
	}
}

static bool is_shown_lower(const json_t *arm, const char *figure)
{
	const json_t *difference = json_object_get(json_object_get(arm, "differences"), figure);

	return rs_json_get_flag(difference, "shown") &&
	       rs_json_get_figure(difference, "difference") < 0;
}

static bool has_ended(const json_t *arm, const char *figure)
{
	return is_shown_lower(arm, figure) && rs_json_get_figure(arm, figure) == 0;
}

/* At a bottleneck, marks and pauses only do their job, and ending them is worth no rate. */
static bool ends_queue(const struct rs_diagnosis *diagnosis, const json_t *base, const json_t *arm)
{
	if (is_shown_lower(arm, "rtt_us") &&
	    rs_json_get_figure(arm, "rtt_us") < DRAINED_SHARE * rs_json_get_figure(base, "rtt_us"))
		return true;
	return diagnosis->confirmed != RS_SLOW_HOP &&
	       (rs_json_get_flag(arm, "ends_dips") || has_ended(arm, "cnps_per_s") ||
		has_ended(arm, "pauses_per_s"));
}

static void take_result(const struct rs_diagnosis *diagnosis, const json_t *comparison,
			size_t index, const struct cure *cure, json_t *entry)
{
	const json_t *base = rs_json_get_item(comparison, "arms", 0);
	const json_t *arm = rs_json_get_item(comparison, "arms", index);
	bool proven = rs_json_text_is(arm, "verdict", "faster") ||
		      (cure->purpose == END_QUEUE && ends_queue(diagnosis, base, arm));

	json_object_update_new(entry, json_pack("{sb sb ss}", "tried",
						rs_json_get_count(arm, "rounds") > 0, "proven",
						proven, "folder", CURES_FOLDER));
	rs_json_set_text(entry, "arm", rs_json_get_text(arm, "name"));
	rs_json_set_text(entry, "result", rs_json_get_text(arm, "conclusion"));
	rs_json_set_number(entry, "gain_percent",
			   100 * (rs_json_get_figure(arm, "mean_gbps") /
					  rs_json_get_figure(base, "mean_gbps") -
				  1));
	rs_json_set_number(entry, "rtt_us", rs_json_get_figure(arm, "rtt_us"));
	rs_json_set_number(entry, "unchanged_rtt_us", rs_json_get_figure(base, "rtt_us"));
	if (!proven || rs_json_get_count(comparison, "winner") != index)
		return;
	json_object_set(entry, "apply", json_object_get(comparison, "commands"));
	json_object_set(entry, "at_boot", json_object_get(comparison, "boot_commands"));
}

static bool is_better(const json_t *a, const json_t *b)
{
	if (rs_json_get_flag(a, "proven") != rs_json_get_flag(b, "proven"))
		return rs_json_get_flag(a, "proven");
	if (rs_json_get_flag(a, "tried") != rs_json_get_flag(b, "tried"))
		return rs_json_get_flag(a, "tried");
	return rs_json_get_figure(a, "gain_percent") > rs_json_get_figure(b, "gain_percent");
}

static void sort_best_first(json_t *list)
{
	for (size_t i = 1; i < json_array_size(list); i++) {
		size_t place = 0;

		while (place < i &&
		       !is_better(json_array_get(list, i), json_array_get(list, place)))
			place++;
		json_array_insert(list, place, json_array_get(list, i));
		json_array_remove(list, i + 1);
	}
}

static void configure(const struct rs_diagnosis *diagnosis, struct trial *trial)
{
	const struct rs_diagnose_config *config = diagnosis->config;
	struct rs_session_config *session = &trial->config.session;
	const struct rs_findings *findings = rs_baseline_of(diagnosis);

	trial->folder = rs_path("%s/" CURES_FOLDER, config->session.folder);
	trial->config = (struct rs_experiment_config){
		.session = diagnosis->driver.session,
		.simulation = config->simulation,
		.limiter = config->try_settings ? RS_LIMITER_NONE : RS_LIMITER_PACER,
		.rounds = RS_MIN_ROUNDS,
		.settle_ns = SETTLE_NS,
		.seed = config->seed,
		.notifier = config->notifier,
	};
	session->folder = trial->folder.text;
	/* A setting affects others, so each round then checks that the port is idle. */
	session->checked = !config->try_settings;
	/* Where a queue fills slowly, ab chooses the rounds' length from the period of the dips. */
	session->duration_ns = diagnosis->climb_ppm > 0 || findings->period.period_s > 0
				       ? 0
				       : rs_scaled_ns(diagnosis, STEADY_ROUND_S);
}

int rs_try_cures(struct rs_diagnosis *diagnosis, struct rs_error *err)
{
	const struct rs_notifier *notifier = &diagnosis->config->notifier;
	struct trial trial = { 0 };
	json_t *comparison;
	struct rs_error why;
	bool recorded;
	int ret;

	configure(diagnosis, &trial);
	list_cures(diagnosis, &trial);
	if (!trial.config.request_count)
		return 0;
	rs_notify(notifier, "the cause is %s; trying %zu cure%s against the unchanged link",
		  rs_cause_name(rs_diagnosed_cause(diagnosis)), trial.config.request_count,
		  trial.config.request_count == 1 ? "" : "s");
	trial.config.budget_ns =
		llround(fmax(1, rs_seconds_left(diagnosis) - diagnosis->overhead_s) * 1e9);
	ret = rs_experiment_run(&trial.config, &recorded, err);
	comparison = recorded ? rs_comparison_of_ab(trial.folder.text, &why) : NULL;
	for (size_t i = 0; comparison && i < trial.config.request_count; i++)
		take_result(diagnosis, comparison, i + 1, trial.cures[i], trial.entries[i]);
	if (comparison && rs_comparison_save(comparison, trial.folder.text, notifier, &why))
		rs_notify(notifier, "%s", why.cause);
	json_decref(comparison);
	sort_best_first(json_object_get(diagnosis->manifest, "cures"));
	err->bad_input = false;
	return !recorded && *diagnosis->config->session.stop ? 0 : ret;
}
