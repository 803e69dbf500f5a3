/*
 * A result is recognized by its first bytes, which works for a copy too, and for an earlier
 * release's. report.txt and the pictures have no fixed start, so the files beside them decide.
 */
#include "record/overwrite.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "record/manifest.h"

/* For fnmatch(). "simulated" is a report's first key, or follows "kind", except in two kinds. */
#define USUAL_REPORTS "?(\"kind\": \"*\",\n  )\"simulated\": "
#define STEPS_REPORTS "\"format_version\": *\"kind\": \"@(sweep|rails)\""
#define REPORT_START "{\n  @(" USUAL_REPORTS "|" STEPS_REPORTS ")*"
#define SCRIPT_START "# Written by rocescope. *"
#define SHEET_START "rank,host,device,port,rail,verdict,*"

#define MAX_WRITING_S 60.0

static const struct table {
	const char *kind, *name;
	const char *start; /* NULL for one that only a recording writes, into a free folder. */
} tables[] = {
	{ "run", RS_DIPS_FILE, "time_s,utc,length_s,depth_percent,*" },
	{ "run", RS_EVERY_FILE, "time_s,utc,length_s,mean_gbps,*" },
	{ "ab", "arms.csv", "name,limit_gbps,limiter,*" },
	{ "ab", "rounds.csv", "arm,folder,counted,*" },
	{ "sweep", "sweep.csv", "bytes,gbps,spread_gbps,*" },
	{ "rails", "rails.csv", "name,far_port,numa_node,*" },
	{ "latency", "sizes.csv", "bytes,from,pings,*" },
	{ "fleet", "flows.csv", "folder,from_rank,from_host,*" },
	{ "fleet", "common-dips.csv", "time_s,utc,flow_count,*" },
	{ "all-pairs", "sheet.csv", SHEET_START },
	{ "", "figures.json", NULL },
	{ "", "outliers.csv", NULL },
	{ "", "histogram.csv", NULL },
	{ "", "ranks.log", NULL },
};

static const struct {
	const char *kind, *stem;
} pictures[] = {
	{ "run", RS_DASHBOARD_STEM },	{ "fleet", RS_DASHBOARD_STEM }, { "ab", "comparison" },
	{ "sweep", "sweep" },		{ "rails", "rails" },		{ "latency", "latency" },
	{ "ports", RS_DASHBOARD_STEM }, { "diagnose", "diagnosis" },	{ "all-pairs", "sheet" },
};

/* Files without a start of their own, which are known by one of ours beside them. */
static const struct {
	const char *kind, *name, *beside, *start;
} companions[] = {
	{ "all-pairs", "bad-hosts.txt", "sheet.csv", SHEET_START },
	{ "all-pairs", "sheet.pdf", "sheet.pdf.gp", SCRIPT_START },
	{ "all-pairs", "sheet.pdf.gp", "sheet.pdf.gp", SCRIPT_START },
};

static bool starts_as(const char *path, const char *start)
{
	FILE *file = start ? rs_open_regular(path, &(struct rs_error){ 0 }) : NULL;
	char head[128] = "";

	if (!file)
		return false;
	head[fread(head, 1, sizeof(head) - 1, file)] = '\0';
	fclose(file);
	return fnmatch(start, head, FNM_EXTMATCH) == 0;
}

static bool may_replace(const char *path, bool is_ours)
{
	struct stat status;

	/* Renaming would destroy a link or a device. */
	return lstat(path, &status) != 0 ||
	       (S_ISREG(status.st_mode) && (is_ours || !status.st_size));
}

bool rs_may_replace_report(const char *path)
{
	return may_replace(path, starts_as(path, REPORT_START));
}

static int check_file(const char *path, bool is_ours, struct rs_error *err)
{
	if (may_replace(path, is_ours))
		return 0;
	return rs_fail(err, EEXIST, "move it away, or give another --out", "%s " RS_NOT_OURS, path);
}

int rs_check_picture(const char *picture, const char *script, struct rs_error *err)
{
	bool is_ours = starts_as(script, SCRIPT_START);

	return check_file(script, is_ours, err) ? -err->code : check_file(picture, is_ours, err);
}

/*
 * We write report.txt just after report.json. One that is much newer was edited. An older one is
 * ours only in a copy of a run: elsewhere --json was sent to a file beside someone's notes.
 */
static int check_reports(const char *folder, struct rs_error *err)
{
	const struct rs_path json = rs_path("%s/" RS_REPORT_FILE, folder),
			     text = rs_path("%s/" RS_REPORT_TEXT_FILE, folder);
	bool is_ours = starts_as(json.text, REPORT_START);
	struct stat of_json, of_text;

	if (check_file(json.text, is_ours, err))
		return -err->code;
	if (stat(json.text, &of_json) == 0 && stat(text.text, &of_text) == 0) {
		double later_s = difftime(of_text.st_mtim.tv_sec, of_json.st_mtim.tv_sec) +
				 rs_seconds(of_text.st_mtim.tv_nsec - of_json.st_mtim.tv_nsec);

		is_ours &= later_s < MAX_WRITING_S && (later_s >= 0 || rs_has_manifest(folder));
	}
	return check_file(text.text, is_ours, err);
}

int rs_check_other_run(const char *file, const char *folder, struct rs_error *err)
{
	const struct rs_path parent = rs_parent_of(file);

	if (!rs_exists(file) || !rs_has_manifest(parent.text) ||
	    (folder && rs_is_same_file(parent.text, folder)))
		return 0;
	return rs_fail(err, EEXIST, "a run is never overwritten: give another name",
		       "%s is in the folder of another run", file);
}

int rs_check_results(const char *folder, const char *kind, struct rs_error *err)
{
	for (const struct table *table = tables; table < tables + RS_COUNT_OF(tables); table++) {
		struct rs_path path = rs_path("%s/%s", folder, table->name);

		if ((!kind || strcmp(kind, table->kind) == 0) &&
		    check_file(path.text, starts_as(path.text, table->start), err))
			return -err->code;
	}
	for (size_t i = 0; i < RS_COUNT_OF(companions); i++)
		if ((!kind || strcmp(kind, companions[i].kind) == 0) &&
		    check_file(rs_path("%s/%s", folder, companions[i].name).text,
			       starts_as(rs_path("%s/%s", folder, companions[i].beside).text,
					 companions[i].start),
			       err))
			return -err->code;
	for (size_t i = 0; i < RS_COUNT_OF(pictures); i++)
		if ((!kind || strcmp(kind, pictures[i].kind) == 0) &&
		    rs_check_picture(rs_path("%s/%s.png", folder, pictures[i].stem).text,
				     rs_path("%s/%s.gp", folder, pictures[i].stem).text, err))
			return -err->code;
	return check_reports(folder, err);
}
