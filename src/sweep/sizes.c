/* Runs the sizes one after the other, each with its own connection and buffers at both ends. */
#include "sweep/sizes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/units.h"
#include "sweep/steps_text.h"
#include "traffic/pacer.h"

#define DEFAULT_STEP_NS RS_SECOND
/* A size is given more than this only by -D. */
#define LONGEST_STEP_NS (300 * RS_SECOND)
#define SHORTEST_ROW_NS (100 * RS_US)

enum {
	SMALLEST_BYTES = 2,
	LARGEST_BYTES = 8 << 20,
	FEWEST_ROWS = 20,
	SECOND_TRY_FACTOR = 4,
	/* A path with a small MTU, or a lack of locked memory, fails every larger size too. */
	MAX_FAILURES_IN_A_ROW = 3,
};

struct walk {
	const struct rs_steps_config *config;
	struct rs_run_driver driver;
	json_t *manifest;
	int64_t duration_ns;
	double gbps; /* Sent at the latest size that carried anything. */
	size_t failures_in_a_row;
	bool too_short; /* Of the latest try. */
	const char *stopped;
	struct rs_error first_failure;
};

static int64_t largest_bytes(const struct walk *walk)
{
	const struct rs_flow *flow = &walk->config->session.flow;
	int64_t bytes = flow->size_bytes ? flow->size_bytes : LARGEST_BYTES;
	int64_t mtu_bytes =
		rs_json_get_integer(json_object_get(walk->driver.preview, "settings"), "mtu_bytes");

	if (walk->config->simulation)
		return bytes;
	if (flow->transport == RS_UD && bytes > mtu_bytes) {
		bytes = mtu_bytes;
		rs_notify(&walk->config->notifier,
			  "a UD message is one packet, so the sweep ends at the MTU of %" PRId64
			  " B",
			  bytes);
	}
	if (flow->rate_bps && bytes > rs_paced_size_limit_bytes(flow->rate_bps)) {
		bytes = rs_paced_size_limit_bytes(flow->rate_bps);
		rs_notify(&walk->config->notifier,
			  "the sweep ends at %s, the largest message that this --rate can pace",
			  rs_format_size((double)bytes).text);
	}
	return bytes;
}

static json_t *list_sizes(const struct walk *walk, int64_t last_bytes)
{
	int64_t first_bytes = MIN(last_bytes, SMALLEST_BYTES);
	json_t *sizes = json_array();

	for (int64_t power = first_bytes; power < 2 * last_bytes; power *= 2) {
		int64_t bytes = MIN(power, last_bytes);

		json_array_append_new(sizes,
				      json_pack("{sI ss}", "bytes", (json_int_t)bytes, "folder",
						rs_path("size-%" PRId64, bytes).text));
	}
	rs_notify(&walk->config->notifier,
		  "sweeping from %s to %s, for %s each, or longer where messages are slow",
		  rs_format_size((double)first_bytes).text, rs_format_size((double)last_bytes).text,
		  rs_format_seconds(rs_seconds(walk->duration_ns)).text);
	return sizes;
}

/* Short even on a slow link, because they time its few completions. */
static int64_t row_ns(int64_t duration_ns)
{
	int64_t fitting_ns = duration_ns / FEWEST_ROWS / SHORTEST_ROW_NS * SHORTEST_ROW_NS;

	return MIN(MAX(fitting_ns, SHORTEST_ROW_NS), RS_DEFAULT_INTERVAL_NS);
}

static json_t *give_up_on(struct walk *walk, json_t *step, int64_t needed_ns)
{
	struct rs_error why;

	rs_fail(&why, ETIMEDOUT,
		"end the sweep earlier with -s, lower -q, or allow that long with -D",
		"at %s it would take %s to finish enough messages", rs_format_rate(walk->gbps).text,
		rs_format_seconds(rs_seconds(needed_ns)).text);
	rs_step_fail(step, &why);
	walk->stopped = "larger sizes would take longer still";
	return rs_step_figures(walk->driver.session.folder, step);
}

/* Returns the figures. If the parent cannot be saved: NULL, with @err set. */
static json_t *record(struct walk *walk, struct rs_session_config session, json_t *step,
		      struct rs_error *err)
{
	struct rs_child_run child = rs_child_of(&walk->driver, rs_json_get_text(step, "folder"));
	json_t *figures;
	int ret;

	child.session = session;
	if (!session.interval_ns)
		child.session.interval_ns = row_ns(session.duration_ns);
	if (rs_step_begin(session.folder, walk->manifest, step, walk->duration_ns, err))
		return NULL;
	ret = rs_step_record(&child, step);
	figures = rs_step_finish(&walk->driver, step);
	walk->too_short =
		ret ? ret == -ETIMEDOUT : !json_is_number(json_object_get(figures, "spread_gbps"));
	return figures;
}

/* A size may be much slower than the one before it, by which it was planned. */
static json_t *measure(struct walk *walk, json_t *step, int64_t bytes, struct rs_error *err)
{
	struct rs_session_config session = walk->driver.session;
	struct rs_size_step plan;
	json_t *figures;

	session.flow.size_bytes = bytes;
	plan = rs_plan_size(&session.flow, walk->duration_ns, walk->gbps);
	if (plan.duration_ns > walk->duration_ns && plan.duration_ns > LONGEST_STEP_NS)
		return give_up_on(walk, step, plan.duration_ns);
	session.duration_ns = plan.duration_ns;
	/* A simulated link needs no time to drain. */
	if (!walk->config->simulation)
		session.flow.depth = plan.depth;
	session.flow.post_list = plan.post_list;
	figures = record(walk, session, step, err);
	session.duration_ns = SECOND_TRY_FACTOR * plan.duration_ns + RS_MAX_WAIT_NS;
	if (!figures || !walk->too_short || walk->driver.link_lost || *session.stop ||
	    session.duration_ns > LONGEST_STEP_NS)
		return figures;
	json_decref(figures);
	rs_notify(&walk->config->notifier, "%s: too few messages completed; again, for %s",
		  rs_format_size((double)bytes).text,
		  rs_format_seconds(rs_seconds(session.duration_ns)).text);
	json_object_del(step, "failure");
	json_object_set_new(step, "folder", json_sprintf("size-%" PRId64 "-again", bytes));
	return record(walk, session, step, err);
}

/* On UC and UD what was lost took its time on the link too. */
static void note_rate(struct walk *walk, const json_t *figures)
{
	double gbps = rs_json_get_number(figures, "gbps");
	double arrived = 1 - rs_json_get_number(figures, "loss_percent") / 100;

	if (gbps > 0 && arrived > 0)
		walk->gbps = gbps / arrived;
}

static int take_step(struct walk *walk, json_t *step, struct rs_error *err)
{
	int64_t bytes = rs_json_get_integer(step, "bytes");
	struct rs_quantity name = rs_format_size((double)bytes);
	json_t *figures = measure(walk, step, bytes, err);

	if (!figures)
		return -err->code;
	rs_announce_step(&walk->config->notifier, name.text, figures);
	note_rate(walk, figures);
	walk->failures_in_a_row = rs_step_has_failed(figures) ? walk->failures_in_a_row + 1 : 0;
	if (walk->failures_in_a_row && !walk->first_failure.code)
		rs_step_error(figures, rs_path("the sweep failed at %s", name.text).text,
			      &walk->first_failure);
	json_decref(figures);
	if (walk->driver.link_lost)
		walk->stopped = "the server or a port is gone";
	else if (walk->failures_in_a_row == MAX_FAILURES_IN_A_ROW)
		walk->stopped = "three sizes in a row failed";
	return 0;
}

static int take_steps(struct walk *walk, struct rs_error *err)
{
	json_t *sizes = json_object_get(walk->manifest, "sizes"), *step;

	for (size_t i = 0;
	     !walk->stopped && !*walk->driver.session.stop && (step = json_array_get(sizes, i));
	     i++)
		if (take_step(walk, step, err))
			return -err->code;
	if (walk->stopped)
		json_object_set_new(walk->manifest, "stopped", json_string(walk->stopped));
	if (walk->first_failure.code)
		*err = walk->first_failure;
	return -walk->first_failure.code;
}

static json_t *describe(const struct walk *walk)
{
	json_t *own = json_deep_copy(walk->driver.preview),
	       *settings = json_object_get(own, "settings");

	json_object_del(settings, "size_bytes");
	json_object_del(settings, "interval_s");
	if (walk->driver.session.flow.auto_depth)
		json_object_del(settings, "depth");
	json_object_set_new(settings, "duration_s", json_real(rs_seconds(walk->duration_ns)));
	json_object_set_new(own, "sizes", list_sizes(walk, largest_bytes(walk)));
	return own;
}

int rs_sweep_sizes(const struct rs_steps_config *config, bool *recorded, struct rs_error *err)
{
	struct walk walk = { config, rs_driver_create(&config->session, config->simulation),
			     .gbps = NAN };
	int ret;

	*recorded = false;
	if (rs_check_folder_is_free(config->session.folder, err))
		return -err->code;
	walk.duration_ns = rs_steps_duration_ns(config, DEFAULT_STEP_NS);
	walk.driver.session.flow.size_bytes = SMALLEST_BYTES;
	if (rs_driver_preview(&walk.driver, &config->notifier, err))
		return -err->code;
	walk.manifest = rs_steps_begin(config, RS_SWEEP_KIND, describe(&walk), err);
	*recorded = walk.manifest != NULL;
	ret = walk.manifest ? rs_steps_end(config, walk.manifest, take_steps(&walk, err), err)
			    : -err->code;
	rs_driver_close(&walk.driver, !walk.driver.link_lost);
	json_decref(walk.manifest);
	return ret;
}
