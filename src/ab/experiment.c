/* Runs an experiment: a baseline round, the search if one is wanted, then the shuffled rounds. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment_state.h"

#define BASELINE_FOLDER "look"
/* Five periods of the reference case, which is one more than a period needs. */
#define BASELINE_NS (10 * RS_SECOND)
#define LONG_BASELINE_FOLDER "look-longer"
#define LONG_BASELINE_NS (60 * RS_SECOND)
#define SHORT_BASELINE_NS RS_SECOND
#define ROUND_WITHOUT_DIPS_S 5.0
#define MIN_ROUND_S 2.0
#define MIN_BUDGETED_ROUND_NS (100 * RS_MS)
enum { PERIODS_PER_ROUND = 5 };

static int plan_arms(struct rs_experiment_state *state, struct rs_error *err)
{
	const struct rs_experiment_config *config = state->link.config;

	if (rs_check_search(&state->link, err))
		return -err->code;
	state->arms[0] = rs_unchanged_arm(&state->link);
	for (state->arm_count = 1; state->arm_count <= config->request_count; state->arm_count++)
		if (rs_plan_arm(&state->link, &config->requests[state->arm_count - 1],
				&state->arms[state->arm_count], err))
			return -err->code;
	if (!config->search || config->simulation)
		return 0;
	if (config->limiter == RS_LIMITER_NIC && state->link.why_not_nic.code) {
		*err = state->link.why_not_nic;
		return -err->code;
	}
	rs_notify(&config->notifier, "the search will try several limits on the flow's traffic "
				     "class, and announce each one first");
	return 0;
}

static int try_arms(struct rs_experiment_state *state, struct rs_error *err)
{
	for (size_t i = 1; i < state->arm_count; i++)
		if (rs_try_arm(&state->link, &state->arms[i], err))
			return -err->code;
	return 0;
}

/* Adds what is decided so far to the manifest. */
static void describe(struct rs_experiment_state *state)
{
	const struct rs_ab_link *link = &state->link;
	const struct rs_experiment_config *config = link->config;
	json_t *arms = json_array();

	for (size_t i = 0; i < state->arm_count; i++)
		json_array_append_new(arms, rs_arm_to_json(link, &state->arms[i]));
	json_object_update_new(
		state->manifest,
		json_pack("{sb s{sI so? sf sI sI} ss? so? so}", "simulated",
			  config->simulation != NULL, "settings", "rounds",
			  (json_int_t)config->rounds, "round_s",
			  state->round_ns ? json_real(rs_seconds(state->round_ns)) : NULL,
			  "settle_s", rs_seconds(config->settle_ns), "seed",
			  (json_int_t)config->seed, "flow_label",
			  (json_int_t)link->driver.session.flow.flow_label, "netdev",
			  link->qos.netdev[0] ? link->qos.netdev : NULL, "traffic_class",
			  link->traffic_class < 0 ? NULL : json_integer(link->traffic_class),
			  "arms", arms));
}

static int save(struct rs_experiment_state *state, struct rs_error *err)
{
	describe(state);
	return rs_manifest_save(state->link.config->session.folder, state->manifest, err);
}

/* The progress line calls a round by its folder, but the baseline's does not say what it is. */
static const char *progress_name(const char *folder)
{
	if (!strcmp(folder, BASELINE_FOLDER))
		return "initial measurement";
	return !strcmp(folder, LONG_BASELINE_FOLDER) ? "longer measurement" : folder;
}

int rs_record_round(struct rs_experiment_state *state, const struct rs_arm *arm, const char *name,
		    int64_t length_ns, struct rs_round *figures, struct rs_error *err)
{
	const struct rs_experiment_config *config = state->link.config;

	if (rs_ab_link_record(&state->link, arm, name, config->settle_ns + length_ns, err) ||
	    rs_round_read(rs_path("%s/%s", config->session.folder, name).text,
			  rs_seconds(config->settle_ns), figures, err))
		return -err->code;
	rs_notify(&config->notifier, "%s, %s: %s, %zu dip%s%s%s%s", progress_name(name), arm->name,
		  rs_format_rate(figures->mean_gbps).text, figures->dips,
		  figures->dips == 1 ? "" : "s", config->simulation ? " (simulated)" : "",
		  figures->spoiled[0] ? "; " : "", figures->spoiled);
	return 0;
}

/* Whole periods, so that where a round happens to end does not move its mean. */
static int64_t round_ns_for(const struct rs_round *baseline)
{
	double round_s = ROUND_WITHOUT_DIPS_S;

	if (baseline->period_s > 0)
		round_s = baseline->period_s *
			  fmax(PERIODS_PER_ROUND, ceil(MIN_ROUND_S / baseline->period_s));
	else if (baseline->fabric_dips)
		round_s = fmax(round_s, PERIODS_PER_ROUND * baseline->seconds /
						(double)baseline->fabric_dips);
	return llround(round_s * 1e3) * RS_MS;
}

/* The settings say where the bytes should go, but the counters show where they went. */
static int correct_traffic_class(struct rs_experiment_state *state, struct rs_error *err)
{
	struct rs_ab_link *link = &state->link;
	int used_class =
		link->used_priority < 0
			? RS_UNKNOWN
			: rs_qos_path_from_priority(&link->qos, link->used_priority).traffic_class;

	if (used_class < 0 || used_class == link->traffic_class)
		return 0;
	rs_notify(&link->config->notifier,
		  "the traffic used priority %d, so the flow's traffic class is %d, whatever the "
		  "settings say",
		  link->used_priority, used_class);
	link->traffic_class = used_class;
	for (size_t i = 1; i < state->arm_count; i++)
		if (state->arms[i].kind == RS_ARM_LIMIT &&
		    (rs_plan_arm(link, &link->config->requests[i - 1], &state->arms[i], err) ||
		     rs_try_arm(link, &state->arms[i], err)))
			return -err->code;
	return 0;
}

static int64_t spent_ns(const struct rs_experiment_state *state)
{
	return state->link.config->simulation ? state->link.load_ns : rs_now_ns() - state->start_ns;
}

static int64_t left_ns(const struct rs_experiment_state *state)
{
	int64_t budget_ns = state->link.config->budget_ns;

	return budget_ns ? budget_ns - spent_ns(state) : INT64_MAX;
}

/* What the rounds so far took beyond their load, to connect and analyze, the others will too. */
static void fit_rounds_to_budget(struct rs_experiment_state *state, const struct rs_round *baseline)
{
	const struct rs_ab_link *link = &state->link;
	int64_t period_ns = baseline->period_s > 0 ? llround(baseline->period_s * 1e3) * RS_MS : 0;
	int64_t longest_ns = left_ns(state) / link->config->rounds / (int64_t)state->arm_count -
			     link->config->settle_ns -
			     (spent_ns(state) - link->load_ns) / link->rounds_run;

	if (longest_ns >= state->round_ns)
		return;
	longest_ns -= longest_ns % (period_ns && period_ns < longest_ns ? period_ns : RS_MS);
	state->round_ns = MIN(state->round_ns, MAX(longest_ns, MIN_BUDGETED_ROUND_NS));
}

static int record_baseline(struct rs_experiment_state *state, struct rs_round *baseline,
			   struct rs_error *err)
{
	const struct rs_experiment_config *config = state->link.config;
	int64_t length_ns = BASELINE_NS;

	if (state->round_ns)
		length_ns = config->search || state->round_ns < SHORT_BASELINE_NS
				    ? state->round_ns
				    : SHORT_BASELINE_NS;
	length_ns = MIN(length_ns, MAX(left_ns(state) / 4 / RS_MS * RS_MS, MIN_BUDGETED_ROUND_NS));
	if (rs_record_round(state, state->arms, BASELINE_FOLDER, length_ns, baseline, err))
		return -err->code;
	if (!state->round_ns && !baseline->fabric_dips && rs_round_climbs(baseline) &&
	    left_ns(state) / 4 > LONG_BASELINE_NS) {
		rs_notify(&config->notifier,
			  "no dip yet, but the RTT is rising: recording for longer");
		if (rs_record_round(state, state->arms, LONG_BASELINE_FOLDER, LONG_BASELINE_NS,
				    baseline, err))
			return -err->code;
	}
	if (!state->round_ns)
		state->round_ns = round_ns_for(baseline);
	return correct_traffic_class(state, err);
}

static int run_round(struct rs_experiment_state *state, size_t arm, struct rs_error *err)
{
	json_t *rounds = json_object_get(state->manifest, "rounds");
	struct rs_path name = rs_path("round-%02zu", json_array_size(rounds) + 1);
	json_t *entry = json_pack("{ss sI sb}", "folder", name.text, "arm", (json_int_t)arm,
				  "counted", false);
	struct rs_round figures = { 0 };
	int ret = rs_record_round(state, &state->arms[arm], name.text, state->round_ns, &figures,
				  err);
	const char *why = ret ? err->cause : figures.spoiled;

	json_object_set_new(entry, why[0] ? "why" : "counted",
			    why[0] ? rs_json_text(why) : json_true());
	json_array_append_new(rounds, entry);
	return ret ? ret : save(state, err);
}

/* Each block holds every arm once, so that a drift of the link affects all of them alike. */
static int run_rounds(struct rs_experiment_state *state, struct rs_error *err)
{
	const struct rs_experiment_config *config = state->link.config;
	struct rs_random random = { (uint64_t)config->seed };
	size_t order[RS_COUNT_OF(state->arms)] = { 0 };

	rs_notify(&config->notifier,
		  "%d rounds of %s for each of %zu arms, each after %s of warm-up",
		  (int)config->rounds, rs_format_seconds(rs_seconds(state->round_ns)).text,
		  state->arm_count, rs_format_seconds(rs_seconds(config->settle_ns)).text);
	for (int64_t block = 0, before_ns = spent_ns(state); block < config->rounds; block++) {
		if (block && left_ns(state) < (spent_ns(state) - before_ns) / block) {
			rs_notify(&config->notifier, "the time is up after %d rounds of each arm",
				  (int)block);
			break;
		}
		for (size_t i = 0; i < state->arm_count; i++) {
			size_t place = (size_t)(rs_random_bits(&random) % (i + 1));

			order[i] = order[place];
			order[place] = i;
		}
		for (size_t i = 0; i < state->arm_count; i++)
			if (run_round(state, order[i], err))
				return -err->code;
	}
	return 0;
}

static int run_all(struct rs_experiment_state *state, struct rs_error *err)
{
	struct rs_round baseline = { 0 };

	if (record_baseline(state, &baseline, err) ||
	    (state->link.config->search && rs_search_limit(state, &baseline, err)))
		return -err->code;
	fit_rounds_to_budget(state, &baseline);
	if (save(state, err))
		return -err->code;
	return state->arm_count > 1 ? run_rounds(state, err) : 0;
}

static int begin(struct rs_experiment_state *state, const struct rs_experiment_config *config,
		 struct rs_error *err)
{
	if (rs_check_folder_is_free(config->session.folder, err) ||
	    rs_ab_link_open(config, &state->link, err) || rs_ab_link_lock(&state->link, err) ||
	    plan_arms(state, err) || try_arms(state, err))
		return -err->code;
	describe(state);
	return rs_manifest_claim(config->session.folder, state->manifest, err);
}

int rs_experiment_run(const struct rs_experiment_config *config, bool *recorded,
		      struct rs_error *err)
{
	struct rs_experiment_state state = {
		.link.config = config,
		.start_ns = rs_now_ns(),
		.round_ns = config->session.duration_ns,
		.manifest = rs_manifest_create_running(RS_AB_KIND, json_pack("{s[]}", "rounds")),
	};
	bool interrupted = false;
	struct rs_error later;
	int ret = begin(&state, config, err);

	*recorded = !ret;
	if (!ret)
		ret = run_all(&state, err);
	if (ret == -EINTR && *recorded) {
		interrupted = true;
		ret = 0;
	}
	if (*recorded)
		describe(&state);
	/* A change that stays in place matters more than whatever else went wrong. */
	if (rs_ab_link_close(&state.link, &later)) {
		if (ret && strcmp(err->cause, later.cause) != 0)
			rs_notify(&config->notifier, "%s", err->cause);
		*err = later;
		ret = -err->code;
	}
	if (*recorded)
		ret = rs_manifest_finish(config->session.folder, state.manifest, interrupted, ret,
					 err);
	json_decref(state.manifest);
	return ret;
}

json_t *rs_experiment_plan(const struct rs_experiment_config *config, struct rs_error *err)
{
	struct rs_experiment_state state = { .round_ns = config->session.duration_ns };
	struct rs_error ignored;
	json_t *arm;
	size_t i;

	if (!rs_ab_link_open(config, &state.link, err) && !plan_arms(&state, err)) {
		state.manifest = json_pack("{sb}", "dry_run", true);
		describe(&state);
		json_array_foreach(json_object_get(state.manifest, "arms"), i, arm)
			json_object_set_new(arm, "applied_gbps", json_null());
		if (!state.manifest)
			rs_out_of_memory(err);
	}
	rs_ab_link_close(&state.link, &ignored);
	return state.manifest;
}
