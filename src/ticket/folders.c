/* Finds the runs in the folders that were given, names their copies, and picks those for the PDF.
 */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "draft.h"
#include "record/manifest.h"

enum { MAX_DEPTH = 8, MAX_FOLDERS = 20000 };
/* Below each folder that was given: so many single runs, and so many experiments. */
enum { MAX_SHOWN = 3 };
#define SAME_LENGTH_SHARE 0.1

struct search {
	struct rs_draft *draft;
	size_t given, depth, level;
	const char *source, *copy;
	const char *listed; /* The text of the nearest run.json above. */
	struct rs_error *err;
};

static void note_hosts(struct rs_draft *draft, const json_t *manifest)
{
	static const char *const ends[] = { "local", "remote" };
	struct utsname here = { 0 };

	uname(&here);
	for (size_t i = 0; i < RS_COUNT_OF(ends); i++) {
		const json_t *host = json_object_get(json_object_get(manifest, "hosts"), ends[i]);
		const char *name = rs_json_get_text(host, "hostname");
		/* That of the QoS is the physical one, below a VLAN. */
		const char *netdev = rs_json_get_word(json_object_get(host, "qos"), "netdev",
						      rs_json_get_word(host, "netdev", ""));

		if (name[0] && strcmp(name, here.nodename) != 0)
			json_object_set_new(draft->other_hosts, name, json_true());
		else if (name[0] && netdev[0] && netdev[0] != '-' && !strchr(netdev, '/'))
			json_object_set_new(draft->netdevs, netdev, json_true());
	}
}

static void add_folder(const struct search *search, json_t *manifest)
{
	struct rs_draft *draft = search->draft;
	json_t *report = rs_read_json(rs_path("%s/" RS_REPORT_FILE, search->source).text,
				      &(struct rs_error){ 0 });
	struct rs_ticket_folder folder = {
		.source = strdup(search->source),
		.copy = strdup(search->copy),
		.given = search->given,
		.level = search->level,

		.in_pdf = !search->depth,
		.has_series = rs_exists(rs_path("%s/" RS_SERIES_FILE, search->source).text),
		.is_simulated = rs_json_get_flag(manifest ? manifest : report, "simulated"),
		.mean_gbps = rs_json_get_figure(report, "mean_gbps"),
		.seconds = rs_json_get_number(manifest, "duration_s"),
	};

	rs_copy_printable(folder.kind, sizeof(folder.kind),
			  rs_json_get_word(manifest ? manifest : report, "kind", "run"));
	rs_copy_printable(folder.cause, sizeof(folder.cause), rs_json_get_text(report, "cause"));
	json_decref(report);
	if (!folder.is_simulated)
		note_hosts(draft, manifest);
	if (draft->redactor)
		rs_redactor_add_manifest(draft->redactor, manifest);
	if (!folder.source || !folder.copy || !rs_queue_push(&draft->folders, &folder)) {
		free(folder.source);
		free(folder.copy);
		rs_out_of_memory(search->err);
	} else if (draft->folders.count > MAX_FOLDERS) {
		rs_refuse(search->err, "give the folders that show the fault",
			  "a ticket takes up to %d runs", MAX_FOLDERS);
	}
}

static void search_folder(struct search search);

static bool lists(const char *manifest_text, const char *name)
{
	/* A sweep of latency lists its sizes, and not their folders. */
	if (fnmatch("size-+([0-9])", name, FNM_EXTMATCH) == 0)
		return true;
	for (const char *at = manifest_text ? manifest_text + 1 : NULL;
	     at && (at = strstr(at, name)); at++)
		if (strchr("\"/", at[-1]) && strchr("\"/", at[strlen(name)]))
			return true;
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH. */
static void search_below(void *context, const char *name)
{
	struct search search = *(const struct search *)context;
	struct rs_path source = rs_path("%s/%s", search.source, name), copy;
	struct stat status;

	if (search.err->code || lstat(source.text, &status) || !S_ISDIR(status.st_mode))
		return;
	/* A name that rocescope did not choose may be that of a host which no file records. */
	if (search.draft->redactor && !lists(search.listed, name))
		copy = rs_path("%s/folder-%zu", search.copy, search.draft->folders.count);
	else
		copy = rs_path("%s/%s", search.copy, name);
	search.source = source.text;
	search.copy = copy.text;
	if (++search.depth <= MAX_DEPTH)
		search_folder(search);
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH. */
static void search_folder(struct search search)
{
	json_t *manifest = NULL;
	char *text = NULL;

	if (rs_has_manifest(search.source)) {
		manifest = rs_manifest_load(search.source, NULL, search.err);
		if (!manifest)
			return;
		search.listed = text = json_dumps(manifest, JSON_COMPACT);
	}
	if (manifest || !search.depth) {
		add_folder(&search, manifest);
		search.level++;
	}
	json_decref(manifest);
	rs_visit_folder(search.source, search_below, &search);
	free(text);
}

static int check_given(const struct rs_ticket_request *request, size_t index, struct rs_error *err)
{
	const char *path = request->folders[index];

	if (!rs_exists(path))
		return rs_refuse(err, "give a folder that rocescope wrote", "there is no folder %s",
				 path);
	for (size_t i = 0; i < index; i++)
		if (rs_is_same_file(request->folders[i], path))
			return rs_refuse(err, "leave one out", "%s and %s are the same folder",
					 request->folders[i], path);
	if (rs_has_manifest(path))
		return 0;
	if (!rs_exists(rs_path("%s/" RS_REPORT_FILE, path).text))
		return rs_refuse(err,
				 "give the folder of a run, or for a file, the one that `rocescope "
				 "analyze FILE --out FOLDER` writes",
				 "%s has no " RS_RUN_FILE " and no " RS_REPORT_FILE, path);
	if (request->redact)
		return rs_refuse(err, "give the runs that it reports on, or leave out --redact",
				 "%s has no " RS_RUN_FILE " to tell which hosts its report names",
				 path);
	return 0;
}

/* "1-before", or when redacting, "1-run". The number keeps a/run and b/run apart. */
static struct rs_path name_copy(struct rs_draft *draft, size_t index)
{
	const char *path = draft->request->folders[index];
	json_t *manifest = draft->redactor ? rs_manifest_peek(path) : NULL;
	struct rs_path real = { "" }, copy;
	const char *name = realpath(path, real.text) ? basename(real.text) : "";

	copy = rs_path("%zu-%.100s", index + 1,
		       draft->redactor ? basename(rs_json_get_word(manifest, "kind", "run"))
				       : name);
	if (draft->redactor) {
		rs_redactor_add_folder(draft->redactor, name, copy.text);
		if (strchr(path, '/') && path[strlen(path) - 1] != '/')
			rs_redactor_add_folder(draft->redactor, path, copy.text);
	}
	json_decref(manifest);
	return copy;
}

/* Of runs with one cause: not a round that tries a cure for it, then the longer, then the slower.
 */
static bool shows_better(const struct rs_ticket_folder *run, const struct rs_ticket_folder *other)
{
	if (run->level != other->level)
		return run->level < other->level;
	if (fabs(run->seconds - other->seconds) > SAME_LENGTH_SHARE * other->seconds)
		return run->seconds > other->seconds;
	return run->mean_gbps < other->mean_gbps;
}

/* The first experiments, and a run for each cause. If all are healthy, one still shows the hosts.
 */
static void choose_for_pdf(struct rs_draft *draft, size_t first)
{
	struct rs_ticket_folder *runs[MAX_SHOWN] = { NULL }, *healthy = NULL, *folder;
	size_t experiments = 0;

	for (size_t i = first + 1; (folder = rs_queue_at(&draft->folders, i)); i++) {
		struct rs_ticket_folder **chosen = runs;

		if (!folder->has_series) {
			folder->in_pdf = experiments++ < MAX_SHOWN;
			continue;
		}
		while (chosen < runs + MAX_SHOWN && *chosen &&
		       strcmp((*chosen)->cause, folder->cause) != 0)
			chosen++;
		if (strcmp(folder->cause, "healthy") == 0)
			chosen = &healthy;
		else if (chosen == runs + MAX_SHOWN)
			continue;
		if (!*chosen || shows_better(folder, *chosen))
			*chosen = folder;
	}
	if (!runs[0])
		runs[0] = healthy;
	for (size_t i = 0; i < MAX_SHOWN && runs[i]; i++)
		runs[i]->in_pdf = true;
}

int rs_draft_find_folders(struct rs_draft *draft, struct rs_error *err)
{
	for (size_t i = 0; !err->code && i < draft->request->folder_count; i++) {
		size_t first = draft->folders.count;

		if (check_given(draft->request, i, err))
			break;
		search_folder((struct search){ draft, i, 0, 0, draft->request->folders[i],
					       name_copy(draft, i).text, NULL, err });
		choose_for_pdf(draft, first);
	}
	return -err->code;
}
