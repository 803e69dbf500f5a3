#include "run_kinds.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "import/json_file.h"
#include "record/format.h"
#include "record/overwrite.h"

const struct rs_kind *rs_kind_of(const char *path)
{
	static const struct rs_kind *const kinds[] = { &rs_sweep_kind, &rs_rails_kind,
						       &rs_latency_kind, &rs_fleet_kind };
	json_t *manifest = rs_peek_manifest(path);
	const struct rs_kind *found = NULL;

	for (size_t i = 0; i < RS_COUNT_OF(kinds); i++)
		if (rs_json_text_is(manifest, "kind", kinds[i]->name))
			found = kinds[i];
	json_decref(manifest);
	return found;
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
	const struct rs_picture picture = rs_png_in(out, shown->kind->stem);

	if (shown->kind->write_script(folder, shown->report, &picture, err))
		return -err->code;
	return rs_draw_or_warn(&picture, &rs_to_stderr, err);
}

int rs_show_kind(const struct rs_kind *kind, const char *folder, const struct rs_show_options *show,
		 struct rs_error *err)
{
	bool gated = rs_has_thresholds(show->thresholds);
	json_t *report;
	int ret = 0;

	if (gated && !kind->check_thresholds)
		return rs_refuse(err, "leave the option out",
				 "%s holds a %s run, which has no rate to hold against --fail-*",
				 folder, kind->name);
	report = kind->open(folder, show->read, err);
	if (!report)
		return -err->code;
	/* Saved first: if the terminal has gone, the files are all that there will be. */
	if (show->out)
		ret = save(&(struct shown){ kind, report }, show->out, err);
	if (show->json)
		rs_json_print(stdout, report);
	else
		kind->print(stdout, report);
	fflush(stdout);
	/* Drawn last: mpirun leaves a fleet only a second between SIGTERM and SIGKILL. */
	if (!ret && show->out)
		ret = draw(&(struct shown){ kind, report }, folder, show->out, err);
	if (!ret && show->out)
		rs_notify(&rs_to_stderr, "saved in %s", show->out);
	if (!ret && gated)
		ret = kind->check_thresholds(report, show->thresholds, err);
	json_decref(report);
	return ret;
}
