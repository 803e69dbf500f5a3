/* Runs the steps of a self-test: each operation, a load for the counters, the probe's rounds. */
#include "selftest/selftest.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "checks.h"
#include "record/counter_cache.h"
#include "sweep/steps_text.h"

#define COUNTERS_FOLDER "counters"
#define ROUND_FOLDER "probe-%d"

static const struct operation {
	const char *id;
	enum rs_transport transport;
	enum rs_op op;
	bool both_ways;
} operations[] = {
	{ "rc-write", RS_RC, RS_WRITE, false }, { "rc-read", RS_RC, RS_READ, false },
	{ "rc-send", RS_RC, RS_SEND, false },	{ "rc-write-both-ways", RS_RC, RS_WRITE, true },
	{ "uc-write", RS_UC, RS_WRITE, false }, { "uc-send", RS_UC, RS_SEND, false },
	{ "ud-send", RS_UD, RS_SEND, false },
};

/* The time is cut into slots. An operation, a round and each of two pauses take one. */
enum {
	ROUNDS = 12,
	COUNTERS_SLOTS = 5,
	SLOTS = RS_COUNT_OF(operations) + COUNTERS_SLOTS + 2 + ROUNDS,
};

struct test {
	const struct rs_notifier *notifier;
	struct rs_run_driver driver; /* Its session is an RC WRITE of one slot. */
	json_t *manifest, *checks;
	double write_gbps;
	struct rs_error ended; /* Why no more steps are run; its code is 0 until then. */
};

static bool may_continue(struct test *test)
{
	if (!test->ended.code && *test->driver.session.stop)
		rs_fail(&test->ended, EINTR, NULL, "the self-test was interrupted");
	return !test->ended.code;
}

/* Returns its figures, a new object. Once the test has ended they say that it was not run. */
static json_t *run_step(struct test *test, const struct rs_session_config *session,
			const char *name)
{
	json_t *step = json_pack("{ss}", "folder", name), *figures;
	struct rs_child_run child = rs_child_of(&test->driver, name);

	json_array_append_new(json_object_get(test->manifest, "steps"), step);
	if (!may_continue(test))
		return rs_step_figures(session->folder, step);
	child.session = *session;
	if (!rs_step_begin(session->folder, test->manifest, step, test->driver.session.duration_ns,
			   &test->ended))
		rs_step_record(&child, step);
	figures = rs_step_finish(&test->driver, step);
	if (test->driver.link_lost && may_continue(test))
		rs_fail(&test->ended, ENETDOWN,
			"check the server and both ports, then run it again",
			"the self-test ended at %s: %s", name,
			rs_json_get_text(json_object_get(step, "failure"), "afterwards"));
	rs_announce_step(test->notifier, name, figures);
	return figures;
}

static void try_operation(struct test *test, const struct operation *operation)
{
	struct rs_session_config session = test->driver.session;
	json_t *figures;

	session.flow.transport = operation->transport;
	session.flow.op = operation->op;
	session.flow.both_ways = operation->both_ways;
	figures = run_step(test, &session, operation->id);
	rs_check_operation(test->checks, operation->id, &session.flow, figures);
	if (operation == operations)
		test->write_gbps = rs_json_get_number(figures, "gbps");
	json_decref(figures);
}

/* Lets a counter that is refreshed slowly catch up. */
static int64_t idle_ns(const struct test *test)
{
	return MIN(test->driver.session.duration_ns, RS_MAX_REFRESH_NS);
}

static void stay_idle(struct test *test)
{
	for (int64_t end_ns = rs_now_ns() + idle_ns(test);
	     may_continue(test) && rs_now_ns() < end_ns;)
		rs_sleep_ns(10 * RS_MS);
}

/* A number of messages rather than a time, so that none is under way, and uncounted, at the end. */
static json_t *load_for_counters(struct test *test)
{
	enum { MAX_TIMES_SLOWER = 8 };
	struct rs_session_config session = test->driver.session;
	int64_t planned_ns = COUNTERS_SLOTS * session.duration_ns;
	json_t *figures;

	session.flow.probe = false;
	session.flow.messages = 1 + llround(rs_bytes_from_gbit(test->write_gbps) *
					    rs_seconds(planned_ns) / RS_DEFAULT_SIZE_BYTES);
	session.duration_ns = MAX_TIMES_SLOWER * planned_ns + RS_MAX_WAIT_NS;
	session.interval_ns = RS_MS;
	stay_idle(test);
	figures = run_step(test, &session, COUNTERS_FOLDER);
	stay_idle(test);
	return figures;
}

static bool is_complete(const json_t *figures)
{
	return rs_json_text_is(figures, "status", "complete");
}

static void report_failed_step(struct test *test, const json_t *figures)
{
	if (rs_step_has_failed(figures))
		rs_check_operation(test->checks, rs_json_get_text(figures, "folder"),
				   &test->driver.session.flow, figures);
}

static bool has_round_trips(const char *parent, int round)
{
	struct rs_error ignored;
	json_t *report = rs_read_json(
		rs_path("%s/" ROUND_FOLDER "/" RS_REPORT_FILE, parent, round).text, &ignored);
	bool has = json_is_number(json_object_get(report, "rtt_us"));

	json_decref(report);
	return has;
}

/* In the order without, with, with, without, so that a steady drift favours neither. */
static void run_round(struct test *test, int round, struct rs_running_stats rates[2])
{
	struct rs_session_config session = test->driver.session;
	json_t *figures;

	session.flow.probe = round % 4 >= 2;
	figures = run_step(test, &session, rs_path(ROUND_FOLDER, round).text);
	report_failed_step(test, figures);
	if (is_complete(figures) && has_round_trips(session.folder, round) == session.flow.probe)
		rs_running_stats_add(&rates[session.flow.probe],
				     rs_json_get_figure(figures, "gbps"));
	json_decref(figures);
}

static void run_steps(struct test *test)
{
	const char *parent = test->driver.session.folder;
	struct rs_running_stats rates[2] = { 0 };
	json_t *counted = NULL;

	for (size_t i = 0; i < RS_COUNT_OF(operations); i++)
		try_operation(test, &operations[i]);
	if (test->write_gbps > 0) {
		counted = load_for_counters(test);
		report_failed_step(test, counted);
		for (int round = 1; round <= ROUNDS; round++)
			run_round(test, round, rates);
	}
	if (is_complete(counted))
		rs_check_counters(test->checks, rs_path("%s/" COUNTERS_FOLDER, parent).text,
				  rs_path("%s/" ROUND_FOLDER, parent, 1).text,
				  rs_seconds(idle_ns(test)));
	else
		rs_add_check(test->checks, "counters", "unchecked",
			     "the load that checks byte counts and counters did not run, or not to "
			     "its end");
	rs_check_probe(test->checks, &rates[false], &rates[true]);
	json_decref(counted);
}

int rs_self_test(const struct rs_steps_config *config, json_t **result, struct rs_error *err)
{
	struct test test = { .notifier = &config->notifier,
			     .driver = rs_driver_create(&config->session, NULL) };
	int ret;

	*result = NULL;
	test.manifest = rs_steps_begin(config, RS_SELF_TEST_KIND, json_pack("{s[]}", "steps"), err);
	if (!test.manifest)
		return -err->code;
	test.checks = json_array();
	test.driver.session.duration_ns = config->session.duration_ns / SLOTS / RS_MS * RS_MS;
	if (may_continue(&test) && !rs_driver_preview(&test.driver, test.notifier, err))
		json_object_update(test.manifest, test.driver.preview);
	else if (may_continue(&test))
		test.ended = *err;
	run_steps(&test);
	if (!may_continue(&test))
		*err = test.ended;
	ret = rs_steps_end(config, test.manifest, test.ended.code == EINTR ? 0 : -test.ended.code,
			   err);
	*result = json_copy(test.manifest);
	json_object_del(*result, "steps");
	json_object_set_new(*result, "checks", test.checks);
	if (test.ended.code)
		json_object_set_new(*result, "why", rs_json_text(test.ended.cause));
	rs_driver_close(&test.driver, true);
	json_decref(test.manifest);
	return ret ? ret : -test.ended.code;
}
