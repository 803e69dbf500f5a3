/* Searches for the highest limit that leaves no queue: no dips, CNPs, pauses or rising RTT. */
#include <errno.h>
#include <math.h>

#include "base/units.h"
#include "experiment_state.h"

/* The search starts from this share of the rate without a limit. */
#define FLOOR_SHARE 0.5
#define MAX_STEP_SHARE 0.1
#define MIN_ACHIEVED_SHARE 0.985
/* Others' CNPs and pauses go on under any limit, and vary. */
#define BACKGROUND_FACTOR 3.0
/* Each round that fails to confirm lowers the limit by a step. */
enum { MAX_CONFIRMATIONS = 3 };
/* Of one limit, while our own stalls spoil its rounds. */
enum { MAX_TRIES = 3 };

struct search {
	struct rs_experiment_state *state;
	int64_t step_kbps;
	struct rs_round floor; /* Shows what goes on even far below the link's rate. */
	struct rs_arm arm;     /* The last one tried. */
	json_t *steps;
};

static bool exceeds_background(double total, double seconds, double floor_total, double floor_s)
{
	return total / seconds > (floor_total > 0 ? BACKGROUND_FACTOR * floor_total / floor_s : 0);
}

/* NULL if the round was clean. @expected_gbps is the payload that its limit allows, or 0. */
static const char *why_not_clean(const struct rs_round *round, const struct rs_round *floor,
				 double expected_gbps)
{
	/* A stall lets a queue drain, which hides the fault that the search is for. */
	if (round->stalled)
		return "rocescope's own stalls disturbed the round";
	if (round->fabric_dips || round->lasting || round->unsteady)
		return "dips";
	if (exceeds_background(round->cnps, round->seconds, floor->cnps, floor->seconds))
		return "CNPs";
	if (exceeds_background(round->pauses, round->seconds, floor->pauses, floor->seconds))
		return "pauses";
	if (rs_round_climbs(round))
		return "the RTT rises";
	if (round->spoiled[0] ||
	    round->mean_gbps + round->stalled_gbps < MIN_ACHIEVED_SHARE * expected_gbps)
		return "the flow does not reach it";
	return NULL;
}

static int too_many_stalls(struct rs_error *err)
{
	return rs_fail(
		err, EAGAIN, "run it on a less busy host, or on a core of its own (taskset)",
		"rocescope itself stalls during the rounds, so the search cannot judge a limit");
}

static int try_limit(struct search *search, int64_t steps, int64_t length_ns,
		     struct rs_round *round, bool *clean, struct rs_error *err)
{
	struct rs_ab_link *link = &search->state->link;
	const struct rs_arm_request limit = { .limit.kbps = steps * search->step_kbps };
	struct rs_arm *arm = &search->arm;

	for (int tries = 0; tries < MAX_TRIES; tries++) {
		struct rs_path name = rs_path("search-%02zu", json_array_size(search->steps) + 1);
		const char *fault;

		if (rs_plan_arm(link, &limit, arm, err) || rs_try_arm(link, arm, err) ||
		    rs_record_round(search->state, arm, name.text, length_ns, round, err))
			return -err->code;
		fault = why_not_clean(round, &search->floor, arm->limit_gbps * link->payload_share);
		*clean = !fault;
		json_array_append_new(search->steps,
				      json_pack("{sf ss ss sb ss?}", "limit_gbps", arm->limit_gbps,
						"limiter", rs_limiter_name(arm->limiter), "folder",
						name.text, "clean", *clean, "why", fault));
		if (!round->stalled)
			return 0;
	}
	return too_many_stalls(err);
}

/* @low is clean and @high is not. A clock mismatch needs only one step, so that is tried first. */
static int bisect(struct search *search, int64_t *low, int64_t high, struct rs_error *err)
{
	for (int64_t next = high - 1; high - *low > 1; next = (*low + high) / 2) {
		struct rs_round round = { 0 };
		bool clean = false;

		if (try_limit(search, next, search->state->round_ns, &round, &clean, err))
			return -err->code;
		*(clean ? low : &high) = next;
	}
	return 0;
}

static int find(struct search *search, const struct rs_round *baseline, double top_gbps,
		const char **outcome, bool *found, struct rs_error *err)
{
	struct rs_experiment_state *state = search->state;
	double per_step_gbps = rs_gbps_of_kbps(search->step_kbps);
	int64_t low = llround(fmax(1, FLOOR_SHARE * baseline->mean_gbps /
					      state->link.payload_share / per_step_gbps));
	struct rs_round round = { 0 };
	bool clean = false;

	*outcome = "No limit is needed: the unchanged host showed no dips, and no evidence of a "
		   "queue. Rarer dips would take a longer -D.";
	if (baseline->stalled)
		return too_many_stalls(err);
	/* Halving a class's rate hurts others, so it is not done just to see the background. */
	if (!why_not_clean(baseline, &search->floor, 0))
		return 0;
	if (try_limit(search, low, state->round_ns, &search->floor, &clean, err))
		return -err->code;
	if (!why_not_clean(baseline, &search->floor, 0))
		return 0;
	*outcome = "No limit helps: the flow is not clean even at half its rate.";
	if (!clean)
		return 0;
	if (bisect(search, &low, llround(ceil(top_gbps / per_step_gbps - 1e-9)), err))
		return -err->code;
	*outcome = "No limit was confirmed: those that seemed clean were not, in a longer round.";
	for (int tries = 0; !*found && tries < MAX_CONFIRMATIONS && low - tries > 0; tries++)
		if (try_limit(search, low - tries, 2 * state->round_ns, &round, found, err))
			return -err->code;
	if (*found)
		*outcome = "This is the highest limit that was clean, and a round of twice the "
			   "length confirmed it.";
	return 0;
}

/* No limit above the link's rate, or above one that is set already, can do anything. */
static double top_gbps_of(const struct rs_ab_link *link, const struct rs_round *baseline)
{
	double existing_gbps = rs_existing_limit_gbps(link);
	/* Without the link's rate: dips that cost a fifth are as much as a limit can win back. */
	double top_gbps = link->link_gbps > 0 ? link->link_gbps
					      : 1.25 * baseline->mean_gbps / link->payload_share;

	return existing_gbps > 0 ? fmin(top_gbps, existing_gbps) : top_gbps;
}

int rs_check_search(const struct rs_ab_link *link, struct rs_error *err)
{
	double step_gbps = (double)link->config->step_bps / 1e9;

	if (link->link_gbps > 0 && step_gbps > MAX_STEP_SHARE * link->link_gbps)
		return rs_refuse(err, "give a tenth of the link's rate at most, in Gb/s",
				 "a step of %s is too coarse for a link of %g Gb/s",
				 rs_format_rate(step_gbps).text, link->link_gbps);
	return 0;
}

int rs_search_limit(struct rs_experiment_state *state, const struct rs_round *baseline,
		    struct rs_error *err)
{
	double top_gbps = top_gbps_of(&state->link, baseline);
	/* mlx5 takes whole Gb/s. A slower link gets a power of ten, at most a fiftieth of it. */
	double step_gbps = fmin(1, pow(10, floor(log10(top_gbps / 50))));
	struct search search = { state, state->link.config->step_bps / 1000,
				 .steps = json_array() };
	const char *outcome = NULL;
	bool found = false;
	int ret;

	if (!search.step_kbps)
		search.step_kbps = llround(fmax(1, step_gbps * RS_KBPS_PER_GBPS));
	ret = find(&search, baseline, top_gbps, &outcome, &found, err);
	if (found)
		state->arms[state->arm_count++] = search.arm;
	json_object_set_new(
		state->manifest, "search",
		json_pack("{sf so? ss so}", "step_gbps", rs_gbps_of_kbps(search.step_kbps),
			  "found_gbps", found ? json_real(search.arm.limit_gbps) : NULL, "outcome",
			  ret ? "The search did not finish." : outcome, "steps", search.steps));
	return ret;
}
