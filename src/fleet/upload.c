#include "upload.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "record/format.h"

/* Far longer than a line, and far shorter than the longest message. */
enum { CHUNK_BYTES = 65536 };

static json_t *file_message(const struct rs_upload *upload, const char *name, const char *key,
			    json_t *content)
{
	return json_pack("{ss si ss so}", "type", "file", "folder", upload->index, "name", name,
			 key, content);
}

static json_t *next_manifest(struct rs_upload *upload)
{
	struct rs_path path = rs_path("%s/" RS_RUN_FILE, upload->folder.text);
	const struct stat *sent = &upload->manifest;
	struct stat now;
	json_t *manifest;

	if (stat(path.text, &now) != 0 ||
	    (now.st_ino == sent->st_ino && now.st_size == sent->st_size &&
	     now.st_mtim.tv_sec == sent->st_mtim.tv_sec &&
	     now.st_mtim.tv_nsec == sent->st_mtim.tv_nsec))
		return NULL;
	manifest = json_load_file(path.text, 0, NULL);
	if (!manifest)
		return NULL;
	upload->manifest = now;
	return file_message(upload, RS_RUN_FILE, "about", manifest);
}

static json_t *next_lines(const struct rs_upload *upload, const char *name, off_t *sent_bytes)
{
	int fd = open(rs_path("%s/%s", upload->folder.text, name).text, O_RDONLY | O_CLOEXEC);
	char chunk[CHUNK_BYTES];
	const char *last;
	json_t *lines;
	ssize_t size;

	if (fd < 0)
		return NULL;
	size = pread(fd, chunk, sizeof(chunk), *sent_bytes);
	close(fd);
	last = size > 0 ? memrchr(chunk, '\n', (size_t)size) : NULL;
	lines = last ? json_stringn(chunk, (size_t)(last + 1 - chunk)) : NULL;
	if (!lines)
		return NULL;
	*sent_bytes += last + 1 - chunk;
	return file_message(upload, name, "lines", lines);
}

json_t *rs_upload_next(struct rs_upload *upload)
{
	static const char *const tables[] = { RS_EVENTS_FILE, RS_SERIES_FILE };
	json_t *message = next_manifest(upload);

	for (size_t i = 0; i < RS_COUNT_OF(tables) && !message && upload->manifest.st_size; i++)
		message = next_lines(upload, tables[i], &upload->sent_bytes[i]);
	return message;
}
