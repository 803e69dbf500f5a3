/* The `plot` command. */
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "record/format.h"
#include "record/overwrite.h"
#include "run_kinds.h"

struct plot_config {
	struct rs_input_options read;
	const char *out, *format;
};

static const struct rs_option options[] = {
	RS_INPUT_OPTIONS(struct plot_config),
	RS_SWITCH_OPTIONS(struct plot_config),
	{ .heading = "Output" },
	RS_EVERY_OPTION(struct plot_config, "also draw the mean rate of each such stretch"),
	{ "format", 0, RS_OPTION_TEXT, offsetof(struct plot_config, format), "TYPE",
	  .help = "png, svg or pdf [the ending of --out, or png]" },
	{ "out", 0, RS_OPTION_TEXT, offsetof(struct plot_config, out), "FILE|DIR",
	  .help = "where the picture goes [beside the series]" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"plot",
	"rocescope plot RUN [OPTIONS]",
	"Draw a folder that rocescope wrote, or the series in a CSV file, log or capture, and "
	"print the picture's path. Its gnuplot script is saved beside it.",
	options,
	.examples =
		"rocescope run --sim incast -D 3 --out incast # Make a run to try it on\n"
		"rocescope plot incast --from 1 --to 2 --out zoom.svg # Draw one second of it\n",
};

/* The ending of --out if that names a file; NULL if it names a folder. */
static const char *ending_of(const char *out)
{
	const char *dot = out ? strrchr(out, '.') : NULL;

	if (!dot || strchr(dot, '/') || rs_is_folder(out))
		return NULL;
	/* A folder may be called v1.2, but an ending has no digits. */
	return dot[1] && !strpbrk(dot, "0123456789") ? dot + 1 : NULL;
}

static int choose_format(struct plot_config *config, struct rs_error *err)
{
	const char *ending = ending_of(config->out), *asked = config->format;

	if (!asked)
		asked = ending ? ending : "png";
	config->format = rs_picture_format(asked);
	if (!config->format)
		return rs_misused(&syntax, err, "a picture is png, svg or pdf, not \"%.32s\"",
				  asked);
	if (ending && rs_picture_format(ending) != config->format)
		return rs_misused(&syntax, err, "--out ends in .%.32s, but --format is %s", ending,
				  config->format);
	return 0;
}

/* Without colons, which scp and other systems' file names do not take. */
static void add_time(struct rs_path *stem, const char *lead, double time_s, const char *clock_time)
{
	if (!clock_time && isinf(time_s))
		return;
	rs_append(stem->text, sizeof(stem->text), "-%s-", lead);
	if (!clock_time)
		rs_append(stem->text, sizeof(stem->text), "%.15g", time_s);
	for (const char *next = clock_time; next && *next; next++)
		rs_append(stem->text, sizeof(stem->text), "%c",
			  *next == ':'	   ? '.'
			  : isspace(*next) ? '_'
					   : *next);
}

/*
 * The script takes the picture's name, but only a run's own PNG has dashboard.gp, and a window is
 * named for its times: drawing something else never replaces what the run left.
 */
static struct rs_picture choose_picture(const char *run, const char *name,
					const struct plot_config *config)
{
	const struct rs_input_options *read = &config->read;
	struct rs_picture picture = { .format = config->format };
	struct rs_path stem;

	if (ending_of(config->out)) {
		picture.path = rs_path("%s", config->out);
		picture.script = rs_path("%s.gp", config->out);
		return picture;
	}
	if (config->out || rs_is_folder(run))
		stem = rs_path("%s/%s", config->out ? config->out : run, name);
	else
		stem = rs_path("%s-%s", run, name);
	add_time(&stem, "from", read->input.window.from_s, read->input.from.text);
	add_time(&stem, "to", read->input.window.to_s, read->input.to.text);
	if (read->input.every_ns)
		add_time(&stem, "every", rs_seconds(read->input.every_ns), NULL);
	if (read->input.with)
		rs_append(stem.text, sizeof(stem.text), "-with-switch");
	picture.path = rs_path("%s.%s", stem.text, config->format);
	picture.script = rs_path("%s.gp", strcmp(config->format, "png") == 0 ? stem.text
									     : picture.path.text);
	return picture;
}

int rs_command_plot(int argc, char **argv, struct rs_error *err)
{
	struct plot_config config = { .read = RS_WHOLE_INPUT };
	struct rs_arguments arguments;
	const struct rs_kind *kind;
	struct rs_picture picture;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);
	const char *run = arguments.operand;

	if (ret || arguments.help)
		return ret;
	if (!run)
		return rs_misused(&syntax, err, "plot needs a run folder or a CSV file");
	if (choose_format(&config, err) || rs_finish_input_options(&config.read, err))
		return -err->code;
	kind = rs_kind_of(run);
	picture = choose_picture(run, kind->stem ? kind->stem : RS_DASHBOARD_STEM, &config);
	if (rs_check_picture(picture.path.text, picture.script.text, err) ||
	    (config.out && rs_check_other_run(picture.script.text, run, err)) ||
	    rs_plot_kind(kind, run, config.read, &picture, err) || rs_dashboard_draw(&picture, err))
		return -err->code;
	puts(picture.path.text);
	return 0;
}
