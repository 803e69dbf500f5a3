#include "concurrent.h"

#include "base/thread.h"

/* Each run makes its folder in between, and they all do so at once. */
#define LEAD_NS (3 * RS_START_LEAD_NS)

struct start {
	pthread_mutex_t lock;
	pthread_cond_t agreed;
	size_t count, awaited;
	int64_t origin_ns;
};

struct runner {
	struct start *start;
	const struct rs_joint_step *step;
	pthread_t thread;
	bool started, arrived;
};

/* Once for each runner, whether it is ready or has failed. */
static void arrive(struct runner *runner)
{
	struct start *start = runner->start;

	pthread_mutex_lock(&start->lock);
	if (!runner->arrived && --start->awaited == 0) {
		start->origin_ns = rs_now_ns() + LEAD_NS;
		pthread_cond_broadcast(&start->agreed);
	}
	runner->arrived = true;
	pthread_mutex_unlock(&start->lock);
}

static int agree(void *context, int64_t *origin_ns, struct rs_error *err)
{
	struct runner *runner = context;
	struct start *start = runner->start;

	(void)err;
	arrive(runner);
	pthread_mutex_lock(&start->lock);
	while (start->awaited)
		pthread_cond_wait(&start->agreed, &start->lock);
	*origin_ns = start->origin_ns;
	pthread_mutex_unlock(&start->lock);
	return 0;
}

static void *run(void *context)
{
	struct runner *runner = context;
	json_t *step = runner->step->step;
	struct rs_child_run child =
		rs_child_of(runner->step->driver, rs_json_get_text(step, "folder"));

	if (runner->start->count > 1)
		child.session.starter = (struct rs_starter){ agree, runner };
	rs_step_record(&child, step);
	arrive(runner);
	return NULL;
}

void rs_record_together(const struct rs_joint_step *steps, size_t count)
{
	struct start start = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count, count,
			       0 };
	struct runner runners[RS_MAX_RAILS];
	struct rs_error why;

	for (size_t i = 0; i < count; i++) {
		runners[i] = (struct runner){ .start = &start, .step = &steps[i] };
		runners[i].started =
			!rs_thread_start(&runners[i].thread, "rail", run, &runners[i], &why);
		if (!runners[i].started) {
			rs_step_fail(steps[i].step, &why);
			arrive(&runners[i]);
		}
	}
	for (size_t i = 0; i < count; i++)
		if (runners[i].started)
			pthread_join(runners[i].thread, NULL);
}
