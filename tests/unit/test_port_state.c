/* A port's state, from a driver that may stop answering. */
#include <stdatomic.h>

#include "base/clock.h"
#include "check.h"
#include "src/traffic/port_state.h"

static atomic_bool down, stuck;
static atomic_int questions, answers;

int(ibv_query_port)(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out)
{
	questions++;
	while (stuck)
		rs_sleep_ns(RS_MS);
	((struct ibv_port_attr *)out)->state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE;
	answers++;
	return 0;
}

static void becomes(struct rs_port_state *port, bool up)
{
	for (int tries = 0; rs_port_state_is_up(port) != up; tries++) {
		assert_true(tries < 10000);
		rs_sleep_ns(RS_MS);
	}
}

static void a_stuck_driver_holds_up_neither_the_caller_nor_the_end(void **state)
{
	static struct ibv_context context;
	struct rs_error err;
	struct rs_port_state *port = rs_port_state_start(&context, 1, &err);

	down = true;
	becomes(port, false);
	down = false;
	stuck = true;
	while (questions == answers)
		assert_false(rs_port_state_is_up(port));
	assert_false(rs_port_state_is_up(port));
	stuck = false;
	becomes(port, true);

	stuck = true;
	while (questions == answers)
		assert_true(rs_port_state_is_up(port));
	assert_false(rs_port_state_stop(port));
	stuck = false;
	while (questions != answers)
		rs_sleep_ns(RS_MS);
}

static void a_driver_that_answers_may_be_closed(void **state)
{
	static struct ibv_context context;
	struct rs_error err;

	assert_true(rs_port_state_stop(rs_port_state_start(&context, 1, &err)));
	assert_true(rs_port_state_stop(NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stuck_driver_holds_up_neither_the_caller_nor_the_end),
		cmocka_unit_test(a_driver_that_answers_may_be_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
