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

struct sweep {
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

static int64_t largest_bytes(const struct sweep *sweep)
{
	const struct rs_flow *flow = &sweep->config->session.flow;
	int64_t bytes = flow->size_bytes ? flow->size_bytes : LARGEST_BYTES;
	int64_t mtu_bytes = rs_json_get_integer(json_object_get(sweep->driver.preview, "settings"),
						"mtu_bytes");

	if (sweep->config->simulation)
		return bytes;
	if (flow->transport == RS_UD && bytes > mtu_bytes) {
		bytes = mtu_bytes;
		rs_notify(&sweep->config->notifier,
			  "a UD message is one packet, so the sweep ends at the MTU of %" PRId64
			  " B",
			  bytes);
	}
	if (flow->rate_bps && bytes > rs_paced_size_limit_bytes(flow->rate_bps)) {
		bytes = rs_paced_size_limit_bytes(flow->rate_bps);
		rs_notify(&sweep->config->notifier,
			  "the sweep ends at %s, the largest message that this --rate can pace",
			  rs_format_size((double)bytes).text);
	}
	return bytes;
}

static json_t *list_sizes(const struct sweep *sweep, int64_t last_bytes)
{
	int64_t first_bytes = MIN(last_bytes, SMALLEST_BYTES);
	json_t *sizes = json_array();

	for (int64_t power = first_bytes; power < 2 * last_bytes; power *= 2) {
		int64_t bytes = MIN(power, last_bytes);

		json_array_append_new(sizes,
				      json_pack("{sI ss}", "bytes", (json_int_t)bytes, "folder",
						rs_path("size-%" PRId64, bytes).text));
	}
	rs_notify(&sweep->config->notifier,
		  "sweeping from %s to %s, for %s each, or longer where messages are slow",
		  rs_format_size((double)first_bytes).text, rs_format_size((double)last_bytes).text,
		  rs_format_seconds(rs_seconds(sweep->duration_ns)).text);
	return sizes;
}

/* Short even on a slow link, because they time its few completions. */
static int64_t row_ns(int64_t duration_ns)
{
	int64_t fitting_ns = duration_ns / FEWEST_ROWS / SHORTEST_ROW_NS * SHORTEST_ROW_NS;

	return MIN(MAX(fitting_ns, SHORTEST_ROW_NS), RS_DEFAULT_INTERVAL_NS);
}

static json_t *skip_slow_size(struct sweep *sweep, json_t *step, int64_t needed_ns)
{
	struct rs_error why;

	rs_fail(&why, ETIMEDOUT,
		"end the sweep earlier with -s, lower -q, or allow that long with -D",
		"at %s it would take %s to finish enough messages",
		rs_format_rate(sweep->gbps).text, rs_format_seconds(rs_seconds(needed_ns)).text);
	rs_step_fail(step, &why);
	sweep->stopped = "larger sizes would take longer still";
	return rs_step_figures(sweep->driver.session.folder, step);
}

/* Returns the figures. If the parent cannot be saved: NULL, with @err set. */
static json_t *record(struct sweep *sweep, struct rs_session_config session, json_t *step,
		      struct rs_error *err)
{
	struct rs_child_run child = rs_child_of(&sweep->driver, rs_json_get_text(step, "folder"));
	json_t *figures;
	int ret;

	child.session = session;
	if (!session.interval_ns)
		child.session.interval_ns = row_ns(session.duration_ns);
	if (rs_step_begin(session.folder, sweep->manifest, step, sweep->duration_ns, err))
		return NULL;
	ret = rs_step_record(&child, step);
	figures = rs_step_finish(&sweep->driver, step);
	sweep->too_short =
		ret ? ret == -ETIMEDOUT : !json_is_number(json_object_get(figures, "spread_gbps"));
	return figures;
}

/* A size may be much slower than the one before it, by which it was planned. */
static json_t *measure(struct sweep *sweep, json_t *step, int64_t bytes, struct rs_error *err)
{
	struct rs_session_config session = sweep->driver.session;
	struct rs_size_step plan;
	json_t *figures;

	session.flow.size_bytes = bytes;
	plan = rs_plan_size(&session.flow, sweep->duration_ns, sweep->gbps);
	if (plan.duration_ns > sweep->duration_ns && plan.duration_ns > LONGEST_STEP_NS)
		return skip_slow_size(sweep, step, plan.duration_ns);
	session.duration_ns = plan.duration_ns;
	/* A simulated link needs no time to drain. */
	if (!sweep->config->simulation)
		session.flow.depth = plan.depth;
	session.flow.post_list = plan.post_list;
	figures = record(sweep, session, step, err);
	session.duration_ns = SECOND_TRY_FACTOR * plan.duration_ns + RS_MAX_WAIT_NS;
	if (!figures || !sweep->too_short || sweep->driver.link_lost || *session.stop ||
	    session.duration_ns > LONGEST_STEP_NS)
		return figures;
	json_decref(figures);
	rs_notify(&sweep->config->notifier, "%s: too few messages completed; again, for %s",
		  rs_format_size((double)bytes).text,
		  rs_format_seconds(rs_seconds(session.duration_ns)).text);
	json_object_del(step, "failure");
	json_object_set_new(step, "folder", json_sprintf("size-%" PRId64 "-again", bytes));
	return record(sweep, session, step, err);
}

/* On UC and UD what was lost took its time on the link too. */
static void note_rate(struct sweep *sweep, const json_t *figures)
{
	double gbps = rs_json_get_number(figures, "gbps");
	double arrived = 1 - rs_json_get_number(figures, "loss_percent") / 100;

	if (gbps > 0 && arrived > 0)
		sweep->gbps = gbps / arrived;
}

static int run_size(struct sweep *sweep, json_t *step, struct rs_error *err)
{
	int64_t bytes = rs_json_get_integer(step, "bytes");
	struct rs_quantity name = rs_format_size((double)bytes);
	const struct rs_server_table *table = sweep->config->session.table;
	json_t *figures = measure(sweep, step, bytes, err);

	if (!figures)
		return -err->code;
	if (table) {
		json_t *report = json_pack("{s[O]}", "rows", figures);

		json_object_set_new(figures, "bytes", json_integer(bytes));
		table->on_size(table->context, sweep->manifest, report);
		json_decref(report);
	}
	rs_announce_step(&sweep->config->notifier, name.text, figures);
	note_rate(sweep, figures);
	sweep->failures_in_a_row = rs_step_has_failed(figures) ? sweep->failures_in_a_row + 1 : 0;
	if (sweep->failures_in_a_row && !sweep->first_failure.code)
		rs_step_error(figures, rs_path("the sweep failed at %s", name.text).text,
			      &sweep->first_failure);
	json_decref(figures);
	if (sweep->driver.link_lost)
		sweep->stopped = "the server or a port is gone";
	else if (sweep->failures_in_a_row == MAX_FAILURES_IN_A_ROW)
		sweep->stopped = "three sizes in a row failed";
	return 0;
}

static int run_sizes(struct sweep *sweep, struct rs_error *err)
{
	json_t *sizes = json_object_get(sweep->manifest, "sizes"), *step;

	for (size_t i = 0;
	     !sweep->stopped && !*sweep->driver.session.stop && (step = json_array_get(sizes, i));
	     i++)
		if (run_size(sweep, step, err))
			return -err->code;
	if (sweep->stopped)
		json_object_set_new(sweep->manifest, "stopped", json_string(sweep->stopped));
	if (sweep->first_failure.code)
		*err = sweep->first_failure;
	return -sweep->first_failure.code;
}

static json_t *describe(const struct sweep *sweep)
{
	json_t *keys = json_deep_copy(sweep->driver.preview),
	       *settings = json_object_get(keys, "settings");

	json_object_del(settings, "size_bytes");
	json_object_del(settings, "interval_s");
	if (sweep->driver.session.flow.auto_depth)
		json_object_del(settings, "depth");
	json_object_set_new(settings, "duration_s", json_real(rs_seconds(sweep->duration_ns)));
	json_object_set_new(keys, "sizes", list_sizes(sweep, largest_bytes(sweep)));
	return keys;
}

int rs_sweep_sizes(const struct rs_steps_config *config, bool *recorded, struct rs_error *err)
{
	struct sweep sweep = { config, rs_driver_create(&config->session, config->simulation),
			       .gbps = NAN };
	int ret;

	*recorded = false;
	if (rs_check_folder_is_free(config->session.folder, err))
		return -err->code;
	sweep.duration_ns = rs_steps_duration_ns(config, DEFAULT_STEP_NS);
	sweep.driver.session.flow.size_bytes = SMALLEST_BYTES;
	if (rs_driver_preview(&sweep.driver, &config->notifier, err))
		return -err->code;
	sweep.manifest = rs_steps_begin(config, RS_SWEEP_KIND, describe(&sweep), err);
	*recorded = sweep.manifest != NULL;
	ret = sweep.manifest ? rs_steps_end(config, sweep.manifest, run_sizes(&sweep, err), err)
			     : -err->code;
	rs_driver_close(&sweep.driver, !sweep.driver.link_lost);
	json_decref(sweep.manifest);
	return ret;
}
