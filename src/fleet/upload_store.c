#include "upload_store.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "protocol.h"
#include "record/format.h"
#include "record/run_writer.h"

bool rs_is_rank_folder(const char *name, size_t rank)
{
	char stem[32];
	size_t length = (size_t)snprintf(stem, sizeof(stem), RS_RANK_PREFIX "%zu", rank);

	return name && strlen(name) < RS_RANK_FOLDER_SIZE && strncmp(name, stem, length) == 0 &&
	       (!name[length] || name[length] == '-') && !name[strspn(name, RS_FOLDER_CHARACTERS)];
}

static struct rs_path copy_of(const char *parent, const char *name)
{
	return rs_path("%s/" RS_GATHERED_FOLDER "/%s", parent, name);
}

static off_t series_bytes(const struct rs_path *folder)
{
	struct stat status;

	return stat(rs_path("%s/" RS_SERIES_FILE, folder->text).text, &status) ? -1
									       : status.st_size;
}

struct rs_path rs_fullest_folder(const char *parent, const char *name)
{
	struct rs_path own = rs_path("%s/%s", parent, name), copy = copy_of(parent, name);

	return series_bytes(&copy) > series_bytes(&own) ? copy : own;
}

static void find_rank(void *found, const char *name)
{
	if (strncmp(name, RS_RANK_PREFIX, strlen(RS_RANK_PREFIX)) == 0 ||
	    strcmp(name, RS_GATHERED_FOLDER) == 0)
		rs_copy_printable(found, RS_RANK_FOLDER_SIZE, name);
}

int rs_check_parent_is_free(const char *parent, struct rs_error *err)
{
	char found[RS_RANK_FOLDER_SIZE] = "";

	if (rs_check_folder_is_free(parent, err))
		return -err->code;
	rs_visit_folder(parent, find_rank, found);
	if (!found[0])
		return 0;
	return rs_fail(err, EEXIST, "a run is never overwritten: give --out a new folder",
		       "%s already holds a run (it has %s)", parent, found);
}

static bool starts_formula(const char *field)
{
	if (*field == '-')
		return !strchr(",\n", field[1 + strspn(field + 1, "0123456789.")]);
	return *field == '=' || *field == '+' || *field == '@';
}

/* Changes nothing that rocescope itself writes, but for a "-" after a comma within a text. */
static void write_sanitized(FILE *out, const char *lines)
{
	bool field_starts = true;

	for (const char *next = lines; *next; next++) {
		bool printable = *next == '\n' || (*next >= ' ' && *next <= '~');

		putc_unlocked(!printable || (field_starts && starts_formula(next)) ? '?' : *next,
			      out);
		field_starts = *next == ',' || *next == ';' || *next == '\n' ||
			       (field_starts && (*next == ' ' || *next == '"'));
	}
}

static int append(const char *path, const char *lines, struct rs_error *err)
{
	FILE *out = fopen(path, "ae");
	bool failed;

	if (!out)
		return rs_write_failed(err, errno, path);
	write_sanitized(out, lines);
	failed = ferror(out);
	return fclose(out) || failed ? rs_write_failed(err, errno, path) : 0;
}

int rs_store_upload(const char *parent, const char *name, const json_t *message,
		    struct rs_error *err)
{
	const char *file = rs_json_get_text(message, "name");
	const char *lines = rs_json_get_text(message, "lines");
	const json_t *manifest = json_object_get(message, "about");
	struct rs_path folder = copy_of(parent, name), path = rs_path("%s/%s", folder.text, file);

	if (strcmp(file, RS_RUN_FILE) == 0 && json_is_object(manifest))
		return rs_make_folder(folder.text, err)
			       ? -err->code
			       : rs_manifest_save_unsynced(folder.text, manifest, err);
	if ((strcmp(file, RS_SERIES_FILE) == 0 || strcmp(file, RS_EVENTS_FILE) == 0) && lines[0] &&
	    lines[strlen(lines) - 1] == '\n' && rs_is_folder(folder.text))
		return append(path.text, lines, err);
	return rs_fail(err, EPROTO, RS_SAME_RELEASE, "it sent a file that no run has");
}

void rs_finish_upload(const char *parent, const char *name)
{
	static const char *const files[] = { RS_SERIES_FILE, RS_EVENTS_FILE, RS_RUN_FILE };
	struct rs_path own = rs_path("%s/%s", parent, name), copy = copy_of(parent, name);

	if (!rs_exists(own.text)) {
		rename(copy.text, own.text);
	} else if (series_bytes(&own) >= series_bytes(&copy)) {
		for (size_t i = 0; i < RS_COUNT_OF(files); i++)
			unlink(rs_path("%s/%s", copy.text, files[i]).text);
		rmdir(copy.text);
	}
}
