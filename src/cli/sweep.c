/* `run -a`: the thresholds and report of a sweep over message sizes. */

#include "base/json.h"
#include "base/text.h"
#include "step_options.h"
#include "sweep/sizes.h"
#include "sweep/steps_text.h"

static json_t *open_sweep(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	return rs_refuse_window(folder, read, err) ? NULL : rs_sweep_report(folder, err);
}

static int write_script(const char *folder, const json_t *report, const struct rs_picture *picture,
			struct rs_error *err)
{
	(void)folder;
	return rs_write_sweep_script(report, picture, err);
}

/* Whether the message rate of small messages could be all that is wrong with @row. */
static bool may_be_only_slow(const json_t *row)
{
	const char *cause = rs_json_get_text(row, "cause");

	return !cause[0] ||
	       rs_has_word("healthy inconclusive host-stall host-limit unexplained", cause);
}

/* Small messages are slow by nature, so only the best size must reach a rate. */
static int check_thresholds(const json_t *report, struct rs_thresholds thresholds,
			    struct rs_error *err)
{
	const json_t *row;
	size_t i;

	json_array_foreach(json_object_get(report, "rows"), i, row) {
		const json_t *bytes = json_object_get(row, "bytes");
		bool best = json_equal(bytes, json_object_get(report, "best_bytes"));
		struct rs_path name = rs_path("%s%s", rs_format_size(json_number_value(bytes)).text,
					      best ? " (the best size)" : "");
		const struct rs_thresholds for_others = {
			.no_dips = thresholds.no_dips,
			.healthy = thresholds.healthy &&
				   !(may_be_only_slow(row) &&
				     may_be_only_slow(json_object_get(row, "reverse"))),
		};

		if (rs_check_figures(name.text, row, "gbps", best ? thresholds : for_others, err))
			return -err->code;
		if ((thresholds.no_dips || thresholds.healthy) &&
		    rs_json_get_flag(row, "out_of_line"))
			return rs_cross_threshold(err, "--fail-%s: %s is an outlier",
						  thresholds.no_dips ? "on-dips" : "unless-healthy",
						  name.text);
	}
	return 0;
}

const struct rs_kind rs_sweep_kind = {
	.name = RS_SWEEP_KIND,
	.stem = "sweep",
	.open = open_sweep,
	.print = rs_print_sweep,
	.write_script = write_script,
	.save_tables = rs_save_sweep_table,
	.check_thresholds = check_thresholds,
};

int rs_run_sweep(const struct rs_load_config *load, struct rs_thresholds thresholds,
		 struct rs_error *err)
{
	const struct rs_simulation simulation = rs_simulation_of(load);
	const struct rs_steps_config config = { load->session,
						load->scenario_name ? &simulation : NULL,
						rs_to_stderr };
	bool recorded;
	int ret = rs_sweep_sizes(&config, &recorded, err);

	return recorded ? rs_show_steps(&rs_sweep_kind, load, thresholds, ret, err) : ret;
}
