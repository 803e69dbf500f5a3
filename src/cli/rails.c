/* `run -d all`, or with a list of devices: checks, thresholds and report. */
#include "rails/rails.h"

#include "base/json.h"
#include "step_options.h"

static json_t *open_rails(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	return rs_refuse_window(folder, read, err) ? NULL : rs_rails_report(folder, err);
}

static int write_script(const char *folder, const json_t *report, const struct rs_picture *picture,
			struct rs_error *err)
{
	(void)folder;
	return rs_write_rails_script(report, picture, err);
}

static int check_thresholds(const json_t *report, struct rs_thresholds thresholds,
			    struct rs_error *err)
{
	static const char *const stages[] = { "alone", "together" };
	const json_t *rails = json_object_get(report, "rails"), *rail;
	size_t stage_count = json_array_size(rails) > 1 ? 2 : 1, i;

	for (size_t stage = 0; stage < stage_count; stage++)
		json_array_foreach(rails, i, rail)
			if (rs_check_figures(
				    rs_path("%s %s", rs_json_get_text(rail, "name"), stages[stage])
					    .text,
				    json_object_get(rail, stages[stage]), "gbps", thresholds, err))
				return -err->code;
	return 0;
}

const struct rs_kind rs_rails_kind = {
	.name = RS_RAILS_KIND,
	.stem = "rails",
	.open = open_rails,
	.print = rs_print_rails,
	.write_script = write_script,
	.save_tables = rs_save_rails_table,
	.check_thresholds = check_thresholds,
};

static int check_usage(const struct rs_load_config *load, struct rs_error *err)
{
	if (load->all_sizes)
		return rs_refuse(err,
				 "sweep one rail at a time, with -a -d DEVICE; or leave out -a",
				 "-a cannot be combined with several rails");
	if (load->scenario_name)
		return rs_refuse(err, "leave out -d, or give a HOST",
				 "the simulator has one link, and no rails");
	if (load->session.capture && load->session.capture[0])
		return rs_refuse(err,
				 "give --capture alone, and each rail's device is chosen for it",
				 "--capture names one device, and -d several rails");
	if (load->session.reconnect)
		return rs_refuse(err, "leave it out, or run one rail at a time",
				 "--reconnect does not go with several rails");
	if (load->session.dlid)
		return rs_refuse(err, "use --dlid all, or run one rail at a time",
				 "--dlid names one remote port, and -d several rails");
	return 0;
}

static int list_rails(const struct rs_load_config *load, struct rs_rail_list *list,
		      struct rs_error *err)
{
	const struct rs_rail_words words = { load->session.local.device, load->remote_dev,
					     load->session.local.port };
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	int ret = rs_ports_scan(&ports, err);

	if (!ret)
		ret = rs_list_rails(&words, &ports, list, err);
	rs_queue_free(&ports);
	return ret;
}

int rs_run_rails(const struct rs_load_config *load, struct rs_thresholds thresholds,
		 struct rs_error *err)
{
	const struct rs_steps_config config = { load->session, NULL, rs_to_stderr };
	struct rs_rail_list list;
	bool recorded;
	int ret;

	if (check_usage(load, err) || list_rails(load, &list, err))
		return -err->code;
	ret = rs_try_rails(&config, &list, &recorded, err);
	return recorded ? rs_show_steps(&rs_rails_kind, load, thresholds, ret, err) : ret;
}
