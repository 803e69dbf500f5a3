#include "upload.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "record/format.h"

/* Far longer than a line, and far shorter than the longest message. */
enum { CHUNK_BYTES = 65536 };

static json_t *file_message(const struct rs_shipment *shipment, const char *name, const char *key,
			    json_t *content)
{
	return json_pack("{ss si ss so}", "type", "file", "folder", shipment->index, "name", name,
			 key, content);
}

static json_t *next_about(struct rs_shipment *shipment)
{
	struct rs_path path = rs_path("%s/" RS_RUN_FILE, shipment->folder.text);
	const struct stat *sent = &shipment->about;
	struct stat now;
	json_t *about;

	if (stat(path.text, &now) != 0 ||
	    (now.st_ino == sent->st_ino && now.st_size == sent->st_size &&
	     now.st_mtim.tv_sec == sent->st_mtim.tv_sec &&
	     now.st_mtim.tv_nsec == sent->st_mtim.tv_nsec))
		return NULL;
	about = json_load_file(path.text, 0, NULL);
	if (!about)
		return NULL;
	shipment->about = now;
	return file_message(shipment, RS_RUN_FILE, "about", about);
}

static json_t *next_lines(const struct rs_shipment *shipment, const char *name, off_t *sent_bytes)
{
	int fd = open(rs_path("%s/%s", shipment->folder.text, name).text, O_RDONLY | O_CLOEXEC);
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
	return file_message(shipment, name, "lines", lines);
}

json_t *rs_shipment_next(struct rs_shipment *shipment)
{
	static const char *const tables[] = { RS_EVENTS_FILE, RS_SERIES_FILE };
	json_t *message = next_about(shipment);

	for (size_t i = 0; i < RS_COUNT_OF(tables) && !message && shipment->about.st_size; i++)
		message = next_lines(shipment, tables[i], &shipment->sent_bytes[i]);
	return message;
}
