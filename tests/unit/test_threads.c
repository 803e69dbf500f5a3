/* What threads hand to each other. These run under ThreadSanitizer too. */
#include <sched.h>

#include "base/thread.h"
#include "check.h"
#include "sources/samplers.h"
#include "traffic/meter.h"

enum { POLLS = 200000, BYTES_PER_POLL = 7 };

struct producer {
	struct rs_meter meter;
	atomic_bool done;
};

static void *produce(void *context)
{
	struct producer *producer = context;

	for (int64_t i = 1; i <= POLLS; i++)
		rs_meter_poll(&producer->meter, i * 30 * RS_US, (uint64_t)i * BYTES_PER_POLL);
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

	assert_true(rs_meter_init(&producer.meter, 100 * RS_US, RS_MS));
	assert_int_equal(rs_thread_start(&thread, "test", produce, &producer, &err), 0);
	for (bool last_round = false; !last_round; sched_yield()) {
		last_round = producer.done;
		while (rs_meter_take(&producer.meter, &progress)) {
			assert_true(progress.polled_ns >= last_ns);
			assert_int_equal(progress.bytes,
					 progress.polled_ns / (30 * RS_US) * BYTES_PER_POLL);
			last_ns = progress.polled_ns;
		}
	}
	pthread_join(thread, NULL);
	assert_true(last_ns > 0);
	assert_int_equal(producer.meter.now.bytes, POLLS * BYTES_PER_POLL);
	rs_meter_release(&producer.meter);
}

static void keep_notice(void *notices, const char *text)
{
	rs_append(notices, 512, "%s", text);
}

#define COUNTER "tree/class/infiniband/dev0/ports/1/hw_counters/np_cnp_sent"

static void samplers_read_before_they_return_and_again_when_they_stop(void **state)
{
	struct rs_path root = rs_path("%s/tree", scratch_folder());
	struct rs_inbox inbox = RS_INBOX_INIT;
	struct rs_samplers *samplers;
	struct rs_sweep *sweeps, *last;
	char notices[512] = "";
	struct rs_error err;

	scratch_file(COUNTER, "5\n");
	samplers = rs_samplers_start(&(struct rs_source_port){ root.text, "dev0", 1, NULL }, RS_MS,
				     &inbox, &(struct rs_notifier){ keep_notice, notices }, &err);
	assert_string_equal(rs_samplers_describe(samplers), "hw_counters by sysfs");
	sweeps = rs_inbox_take(&inbox);
	assert_int_equal(sweeps->readings[0].raw, 5);
	rs_sweep_destroy(sweeps);
	/* One from the thread, however long that takes. */
	while (!(sweeps = rs_inbox_take(&inbox)))
		sched_yield();
	rs_sweep_destroy(sweeps);
	rs_samplers_set_pace(samplers, RS_SECOND);
	scratch_file(COUNTER, "9\n");
	rs_samplers_stop(samplers);
	sweeps = rs_inbox_take(&inbox);
	for (last = sweeps; last->next;)
		last = last->next;
	assert_int_equal(last->readings[0].raw, 9);
	assert_string_equal(notices, "");
	rs_sweep_destroy(sweeps);
}

static void a_port_without_counters_costs_one_notice(void **state)
{
	struct rs_inbox inbox = RS_INBOX_INIT;
	char notices[512] = "";
	struct rs_error err;
	struct rs_samplers *samplers = rs_samplers_start(
		&(struct rs_source_port){ scratch_folder(), "none", 1, NULL }, RS_MS, &inbox,
		&(struct rs_notifier){ keep_notice, notices }, &err);

	assert_string_equal(rs_samplers_describe(samplers), "none");
	assert_contains(notices, "of none/1 will not be recorded");
	rs_samplers_stop(samplers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reports_cross_the_ring_whole_and_in_order),
		cmocka_unit_test(samplers_read_before_they_return_and_again_when_they_stop),
		cmocka_unit_test(a_port_without_counters_costs_one_notice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
