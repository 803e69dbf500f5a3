#include "run_kinds.h"

#include "base/text.h"
#include "import/convert.h"
#include "record/overwrite.h"
#include "selftest/selftest.h"

static int show_series(const char *path, const struct rs_show_options *show, struct rs_error *err)
{
	struct rs_report report;
	int ret = rs_open_report(path, show->read, show->out, &report, err);

	if (ret)
		return ret;
	if (show->out)
		ret = rs_save_results(&report, show->out, err);
	rs_print_report(&report, show->json);
	if (!ret)
		ret = rs_check_thresholds(&report, show->thresholds, err);
	rs_report_close(&report);
	return ret;
}

static int plot_series(const char *path, struct rs_input_options read,
		       const struct rs_picture *picture, struct rs_error *err)
{
	struct rs_report report;
	int ret = rs_open_report(path, read, NULL, &report, err);

	if (ret)
		return ret;
	if (!report.run.series)
		ret = rs_refuse(err, "`rocescope analyze` reports on it",
				"%s holds no series to draw", path);
	else if (rs_make_folder(rs_parent_of(picture->path.text).text, err) ||
		 rs_dashboard_write(&report, picture, err))
		ret = -err->code;
	rs_report_close(&report);
	return ret;
}

/* Sets @parent to the folder that the file at @path has become, if that holds several series. */
static int import(const char *path, struct rs_input_options *read, const char *out,
		  struct rs_imported *imported, const char **parent, struct rs_error *err)
{
	struct rs_input *input = &read->input;

	*imported = (struct rs_imported){ 0 };
	*parent = NULL;
	input->path = path;
	if (rs_finish_input_options(read, err) || rs_import(input, out, imported, err))
		return -err->code;
	if (input->converted && rs_kind_of(input->converted) == &rs_ports_kind) {
		*parent = input->converted;
		input->converted = NULL;
		input->file = NULL;
	}
	return 0;
}

static int show_run(const char *path, const struct rs_show_options *given, struct rs_error *err)
{
	struct rs_show_options show = *given;
	struct rs_imported imported;
	const char *parent;
	int ret = import(path, &show.read, show.out, &imported, &parent, err);

	if (!ret)
		ret = parent ? rs_show_kind(&rs_ports_kind, parent, &show, err)
			     : show_series(path, &show, err);
	rs_imported_release(&imported);
	return ret;
}

static int plot_run(const char *path, struct rs_input_options read,
		    const struct rs_picture *picture, struct rs_error *err)
{
	struct rs_imported imported;
	const char *parent;
	int ret = import(path, &read, NULL, &imported, &parent, err);

	if (!ret)
		ret = parent ? rs_plot_kind(&rs_ports_kind, parent, read, picture, err)
			     : plot_series(path, read, picture, err);
	rs_imported_release(&imported);
	return ret;
}

/* Also the watch of one port, a capture, a perftest log and a CSV file. */
static const struct rs_kind run_kind = { "run", RS_DASHBOARD_STEM, .show = show_run,
					 .plot = plot_run };
/* Its checks are made while it runs, and only `doctor` reports them. */
static const struct rs_kind self_test_kind = { .name = RS_SELF_TEST_KIND };

static const struct rs_kind *const kinds[] = {
	&run_kind,	  &rs_ports_kind, &rs_ab_kind,	   &rs_sweep_kind,    &rs_rails_kind,
	&rs_latency_kind, &rs_fleet_kind, &self_test_kind, &rs_diagnose_kind, &rs_all_pairs_kind,
};

const struct rs_kind *rs_kind_of(const char *path)
{
	json_t *manifest = rs_manifest_peek(path);
	const struct rs_kind *found = &run_kind;

	for (size_t i = 0; i < RS_COUNT_OF(kinds); i++)
		if (rs_json_text_is(manifest, "kind", kinds[i]->name) ||
		    rs_json_text_is(manifest, "pattern", kinds[i]->name))
			found = kinds[i];
	json_decref(manifest);
	return found;
}

static int refuse_parent(const char *folder, const char *lack, struct rs_error *err)
{
	return rs_refuse(err, "give one of the folders below it",
			 "%s holds several runs, and no %s", folder, lack);
}

static int refuse_every(const char *folder, struct rs_error *err)
{
	return rs_refuse(err, "leave it out, or give the folder of one run, port or rank",
			 "--every takes a series of rates, and %s holds several or none", folder);
}

struct shown {
	const struct rs_kind *kind;
	const json_t *report;
};

static void print_text(FILE *out, const void *context)
{
	const struct shown *shown = context;

	shown->kind->print(out, shown->report);
}

static int save(const struct shown *shown, const char *out, struct rs_error *err)
{
	if (rs_check_results(out, shown->kind->name, err) || rs_make_folder(out, err) ||
	    rs_json_save(rs_path("%s/" RS_REPORT_FILE, out).text, shown->report, err) ||
	    rs_replace_file(rs_path("%s/" RS_REPORT_TEXT_FILE, out).text, print_text, shown, err))
		return -err->code;
	return shown->kind->save_tables ? shown->kind->save_tables(shown->report, out, err) : 0;
}

static int draw(const struct shown *shown, const char *folder, const char *out,
		struct rs_error *err)
{
	struct rs_picture picture = rs_png_in(out, shown->kind->stem);

	if (shown->kind->is_pdf)
		picture = (struct rs_picture){ rs_path("%s/%s.pdf", out, shown->kind->stem),
					       rs_path("%s/%s.pdf.gp", out, shown->kind->stem),
					       "pdf" };
	if (shown->kind->write_script(folder, shown->report, &picture, err))
		return -err->code;
	return rs_draw_or_warn(&picture, &rs_to_stderr, err);
}

int rs_show_report(const struct rs_kind *kind, const char *folder, const json_t *report,
		   const struct rs_show_options *show, struct rs_error *err)
{
	int ret = 0;

	/* Saved first: if the terminal has gone, the files are all that there will be. */
	if (show->out)
		ret = save(&(struct shown){ kind, report }, show->out, err);
	if (show->json)
		rs_json_print(stdout, report);
	else
		kind->print(stdout, report);
	fflush(stdout);
	/* Drawn last: mpirun leaves a fleet only a second between SIGTERM and SIGKILL. */
	if (!ret && show->out && kind->write_script)
		ret = draw(&(struct shown){ kind, report }, folder, show->out, err);
	if (!ret && show->out)
		rs_notify(&rs_to_stderr, "saved in %s", show->out);
	if (!ret && rs_has_thresholds(show->thresholds))
		ret = kind->check_thresholds(report, show->thresholds, err);
	return ret;
}

int rs_show_kind(const struct rs_kind *kind, const char *folder, const struct rs_show_options *show,
		 struct rs_error *err)
{
	bool has_thresholds = rs_has_thresholds(show->thresholds);
	json_t *report;
	int ret;

	if (show->read.input.with && kind != &run_kind)
		return refuse_parent(folder, "one series for --with", err);
	if (show->read.input.every_ns && kind != &run_kind && kind != &rs_ports_kind)
		return refuse_every(folder, err);
	if (kind->show)
		return kind->show(folder, show, err);
	if (!kind->open)
		return refuse_parent(folder, "series to analyse", err);
	if (has_thresholds && !kind->check_thresholds)
		return rs_refuse(err, "leave the option out",
				 "%s holds a %s run, which has no rate for --fail-* to check",
				 folder, kind->name);
	report = kind->open(folder, show->read, err);
	if (!report)
		return -err->code;
	ret = rs_show_report(kind, folder, report, show, err);
	json_decref(report);
	return ret;
}

int rs_plot_kind(const struct rs_kind *kind, const char *folder, struct rs_input_options read,
		 const struct rs_picture *picture, struct rs_error *err)
{
	json_t *report;
	bool failed;

	if (read.input.with && kind != &run_kind)
		return refuse_parent(folder, "one series for --with", err);
	if (kind->plot)
		return kind->plot(folder, read, picture, err);
	if (read.input.every_ns)
		return refuse_every(folder, err);
	if (!kind->write_script)
		return refuse_parent(folder, "series to draw", err);
	report = kind->open(folder, read, err);
	failed = !report || rs_make_folder(rs_parent_of(picture->path.text).text, err) ||
		 kind->write_script(folder, report, picture, err);
	json_decref(report);
	return failed ? -err->code : 0;
}
