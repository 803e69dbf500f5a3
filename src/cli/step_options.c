#include "step_options.h"

int rs_refuse_window(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	if (!rs_has_window(&read) && !read.input.link_bps)
		return 0;
	return rs_refuse(err, "give one run's folder, below it",
			 "%s holds several runs, and --from, --to and --link-rate take one",
			 folder);
}

int rs_show_steps(const struct rs_kind *kind, const struct rs_load_config *load,
		  struct rs_thresholds thresholds, int ret, struct rs_error *err)
{
	const char *folder = load->session.folder;
	struct rs_show_options show = { RS_WHOLE_INPUT, folder, .json = load->json,
					.extras = load->extras };
	struct rs_error later = { 0 };

	if (!ret) {
		show.thresholds = thresholds;
		ret = rs_show_kind(kind, folder, &show, err);
	} else if (rs_show_kind(kind, folder, &show, &later)) {
		rs_print_error(&later);
	}
	err->bad_input = false;
	return ret;
}
