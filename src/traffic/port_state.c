#include "port_state.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

#define TIMEOUT_NS (100 * RS_MS)

struct rs_port_state {
	struct ibv_context *context;
	uint8_t port;
	pthread_t thread;

	pthread_mutex_t lock; /* Guards all below. Never held during a query. */
	pthread_cond_t changed;
	bool asked, up, stopping, abandoned;
};

static void release(struct rs_port_state *state)
{
	pthread_cond_destroy(&state->changed);
	pthread_mutex_destroy(&state->lock);
	free(state);
}

static void *query_thread(void *context)
{
	struct rs_port_state *state = context;
	bool abandoned;

	pthread_mutex_lock(&state->lock);
	while (!state->stopping) {
		struct ibv_port_attr attr = { 0 };
		bool up;

		if (!state->asked) {
			pthread_cond_wait(&state->changed, &state->lock);
			continue;
		}
		pthread_mutex_unlock(&state->lock);
		up = ibv_query_port(state->context, state->port, &attr) == 0 &&
		     attr.state == IBV_PORT_ACTIVE;
		pthread_mutex_lock(&state->lock);
		state->up = up;
		state->asked = false;
		pthread_cond_broadcast(&state->changed);
	}
	abandoned = state->abandoned;
	pthread_mutex_unlock(&state->lock);
	if (abandoned)
		release(state);
	return NULL;
}

struct rs_port_state *rs_port_state_start(struct ibv_context *context, uint8_t port,
					  struct rs_error *err)
{
	struct rs_port_state *state = malloc(sizeof(*state));

	if (!state) {
		rs_out_of_memory(err);
		return NULL;
	}
	*state = (struct rs_port_state){ .context = context, .port = port, .up = true };
	pthread_mutex_init(&state->lock, NULL);
	pthread_cond_init(&state->changed, NULL);
	if (!rs_thread_start(&state->thread, "port-state", query_thread, state, err))
		return state;
	release(state);
	return NULL;
}

/* With the lock held. */
static void await_answer(struct rs_port_state *state)
{
	struct timespec deadline = rs_timespec(rs_now_ns() + TIMEOUT_NS);

	while (state->asked &&
	       !pthread_cond_clockwait(&state->changed, &state->lock, CLOCK_MONOTONIC, &deadline))
		;
}

bool rs_port_state_is_up(struct rs_port_state *state)
{
	bool up;

	pthread_mutex_lock(&state->lock);
	if (!state->asked) {
		state->asked = true;
		pthread_cond_broadcast(&state->changed);
		await_answer(state);
	}
	up = state->up;
	pthread_mutex_unlock(&state->lock);
	return up;
}

bool rs_port_state_stop(struct rs_port_state *state)
{
	pthread_t thread;
	bool stuck;

	if (!state)
		return true;
	thread = state->thread;
	pthread_mutex_lock(&state->lock);
	await_answer(state);
	stuck = state->abandoned = state->asked;
	state->stopping = true;
	pthread_cond_broadcast(&state->changed);
	pthread_mutex_unlock(&state->lock);
	if (stuck) {
		pthread_detach(thread);
		return false;
	}
	pthread_join(thread, NULL);
	release(state);
	return true;
}
