/* What threads hand to each other. These run under ThreadSanitizer too. */
#include <errno.h>
#include <sched.h>

#include "base/thread.h"
#include "check.h"
#include "sources/samplers.h"
#include "traffic/progress_ring.h"

enum { POLLS = 200000, BYTES_PER_POLL = 7 };

struct producer {
	struct rs_progress_ring meter;
	atomic_bool done;
};

static void *produce(void *context)
{
	struct producer *producer = context;

	for (int64_t i = 1; i <= POLLS; i++)
		rs_progress_ring_poll(&producer->meter, i * 30 * RS_US,
				      (uint64_t)i * BYTES_PER_POLL);
	producer->done = true;
	return NULL;
}

static void reports_cross_the_ring_whole_and_in_order(void **state)
{
	struct producer producer = { .done = false };
	struct rs_progress progress;
	struct rs_error err;
	int64_t last_ns = 0;
	pthread_t thread;

	assert_true(rs_progress_ring_init(&producer.meter, 100 * RS_US, RS_MS));
	assert_int_equal(rs_thread_start(&thread, "test", produce, &producer, &err), 0);
	for (bool last_round = false; !last_round; sched_yield()) {
		last_round = producer.done;
		while (rs_progress_ring_take(&producer.meter, &progress)) {
			assert_true(progress.polled_ns >= last_ns);
			assert_int_equal(progress.bytes,
					 progress.polled_ns / (30 * RS_US) * BYTES_PER_POLL);
			last_ns = progress.polled_ns;
		}
	}
	pthread_join(thread, NULL);
	assert_true(last_ns > 0);
	assert_int_equal(producer.meter.now.bytes, POLLS * BYTES_PER_POLL);
	rs_progress_ring_release(&producer.meter);
}

static void keep_notice(void *notices, const char *text)
{
	rs_append(notices, 512, "%s\n", text);
}

#define COUNTER "tree/class/infiniband/dev0/ports/1/hw_counters/np_cnp_sent"

static void samplers_read_before_they_return_and_again_when_they_stop(void **state)
{
	struct rs_path root = rs_path("%s/tree", scratch_folder());
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	struct rs_samplers *samplers;
	struct rs_sample *samples, *last;
	char notices[512] = "";
	struct rs_error err;

	scratch_file(COUNTER, "5\n");
	samplers = rs_samplers_start(&(struct rs_source_port){ root.text, "dev0", 1, NULL }, RS_MS,
				     &sample_queue, &(struct rs_notifier){ keep_notice, notices },
				     &err);
	assert_string_equal(rs_samplers_describe(samplers), "hw_counters by sysfs");
	samples = rs_sample_queue_take(&sample_queue);
	assert_int_equal(samples->readings[0].raw, 5);
	rs_sample_destroy(samples);
	/* One from the thread, however long that takes. */
	while (!(samples = rs_sample_queue_take(&sample_queue)))
		sched_yield();
	rs_sample_destroy(samples);
	rs_samplers_set_pace(samplers, RS_SECOND);
	scratch_file(COUNTER, "9\n");
	rs_samplers_stop(samplers);
	samples = rs_sample_queue_take(&sample_queue);
	for (last = samples; last->next;)
		last = last->next;
	assert_int_equal(last->readings[0].raw, 9);
	assert_string_equal(notices, "");
	rs_sample_destroy(samples);
}

static void a_port_without_counters_costs_one_notice(void **state)
{
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	char notices[512] = "";
	struct rs_error err;
	struct rs_samplers *samplers = rs_samplers_start(
		&(struct rs_source_port){ scratch_folder(), "none", 1, NULL }, RS_MS, &sample_queue,
		&(struct rs_notifier){ keep_notice, notices }, &err);

	assert_string_equal(rs_samplers_describe(samplers), "none");
	assert_contains(notices, "of none/1 will not be recorded");
	rs_samplers_stop(samplers);
}

static _Atomic enum mood { ABSENT, WORKS, FAILS, STICKS, SLOW } mood;
static atomic_int opened, reads;

#define SLOW_NS (2 * RS_MS)

static void wait_while_stuck(void)
{
	while (mood == STICKS)
		rs_sleep_ns(RS_MS);
}

static int moody_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
		      struct rs_error *err)
{
	if (mood == ABSENT)
		return rs_fail(err, ENOENT, NULL, "absent");
	opened++;
	wait_while_stuck();
	/* Its caller's copy may be long gone. */
	*min_pace_ns = (int64_t)strlen(port->sysfs);
	return 0;
}

static int moody_read(void *state, struct rs_sample *sample, struct rs_error *err)
{
	reads++;
	wait_while_stuck();
	if (mood == SLOW)
		rs_sleep_ns(SLOW_NS);
	rs_sample_add(sample, "np_cnp_sent", 1, true);
	return mood == FAILS ? rs_fail(err, EPERM, "ask nicely", "it is forbidden") : 0;
}

static void moody_close(void *state)
{
	opened--;
}

/* The linker takes this in place of the library's. */
const struct rs_source_ops rs_netlink_driver_source = {
	.source = RS_SOURCE_DRIVER,
	.method = "mood",
	.holds_rtnl = true,
	.missing = { "CNPs", .important = true },
	.open = moody_open,
	.read = moody_read,
	.close = moody_close,
};

struct rig {
	struct rs_sample_queue sample_queue;
	char notices[512];
	struct rs_notifier notifier;
	struct rs_samplers *samplers;
};

/* The moody source, and beside it one that works. */
static void start(struct rig *rig, enum mood first_mood, int64_t ethtool_pace_ns)
{
	char *root = strdup(rs_path("%s/moods", scratch_folder()).text);
	struct rs_error err;

	scratch_file("moods/class/infiniband/dev0/ports/1/hw_counters/lifespan", "0\n");
	scratch_file("moods/class/infiniband/dev0/ports/1/counters/port_xmit_data", "5\n");
	*rig = (struct rig){ .sample_queue = RS_SAMPLE_QUEUE_INIT,
			     .notifier = { keep_notice, rig->notices } };
	mood = first_mood;
	reads = 0;
	rig->samplers =
		rs_samplers_start_paced(&(struct rs_source_port){ root, "dev0", 1, NULL }, RS_MS,
					ethtool_pace_ns, &rig->sample_queue, &rig->notifier, &err);
	free(root);
}

static void poll_until_told(struct rig *rig)
{
	for (; !rig->notices[0]; rs_sleep_ns(RS_MS))
		rs_samplers_poll(rig->samplers, &rig->notifier);
}

static void stop_with_one_notice(struct rig *rig, const char *part)
{
	rs_samplers_poll(rig->samplers, &rig->notifier);
	rs_samplers_stop(rig->samplers);
	assert_contains(rig->notices, part);
	assert_string_equal(strchr(rig->notices, '\n'), "\n");
	rs_sample_destroy(rs_sample_queue_take(&rig->sample_queue));
	/* A thread that was left behind tidies up when it can, and keeps off the inbox. */
	for (mood = WORKS; opened;)
		rs_sleep_ns(RS_MS);
	assert_null(rs_sample_queue_take(&rig->sample_queue));
	mood = ABSENT;
}

static void a_source_that_sticks_as_it_opens_costs_one_notice(void **state)
{
	struct rig rig;

	start(&rig, STICKS, 0);
	assert_string_equal(rs_samplers_describe(rig.samplers), "counters by sysfs");
	stop_with_one_notice(&rig, "will not be recorded: reading hw_counters has taken over 2 s");
}

static void a_source_that_sticks_later_costs_one_notice(void **state)
{
	struct rig rig;
	json_t *sources;

	start(&rig, WORKS, 0);
	mood = STICKS;
	poll_until_told(&rig);
	sources = rs_samplers_to_json(rig.samplers);
	assert_true(
		json_is_true(json_object_get(json_object_get(sources, "hw_counters"), "stuck")));
	assert_true(json_integer_value(
			    json_object_get(json_object_get(sources, "counters"), "reads")) > 1);
	json_decref(sources);
	stop_with_one_notice(&rig, "hw_counters of dev0/1 stay empty");
}

static void a_source_that_starts_failing_costs_one_notice(void **state)
{
	struct rig rig;

	start(&rig, WORKS, 0);
	mood = FAILS;
	poll_until_told(&rig);
	stop_with_one_notice(&rig, "it is forbidden; ask nicely");
}

static double figure_after(struct rig *rig, int count, const char *key)
{
	json_t *sources;
	double figure;

	while (reads < count)
		rs_sleep_ns(RS_MS);
	sources = rs_samplers_to_json(rig->samplers);
	figure = json_number_value(json_object_get(json_object_get(sources, "hw_counters"), key));
	json_decref(sources);
	return figure;
}

/* A busy machine only makes these paces longer. */
static void costly_reads_slow_down_and_a_min_pace_holds_to_the_end(void **state)
{
	struct rig rig;

	start(&rig, SLOW, 0);
	assert_true(figure_after(&rig, 8, "pace_s") > 30 * rs_seconds(SLOW_NS));
	assert_true(figure_after(&rig, 8, "cost_us") >= (double)SLOW_NS / RS_US);
	rs_samplers_stop(rig.samplers);
	rs_sample_destroy(rs_sample_queue_take(&rig.sample_queue));

	start(&rig, WORKS, 1000 * RS_SECOND);
	rs_sleep_ns(50 * RS_MS);
	rs_samplers_stop(rig.samplers);
	rs_sample_destroy(rs_sample_queue_take(&rig.sample_queue));
	assert_int_equal(reads, 1);
	mood = ABSENT;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reports_cross_the_ring_whole_and_in_order),
		cmocka_unit_test(samplers_read_before_they_return_and_again_when_they_stop),
		cmocka_unit_test(a_port_without_counters_costs_one_notice),
		cmocka_unit_test(a_source_that_sticks_as_it_opens_costs_one_notice),
		cmocka_unit_test(a_source_that_sticks_later_costs_one_notice),
		cmocka_unit_test(a_source_that_starts_failing_costs_one_notice),
		cmocka_unit_test(costly_reads_slow_down_and_a_min_pace_holds_to_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
