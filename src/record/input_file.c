#include "record/input_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A pipe or an archive may never end. A day of 10 ms rows takes about 1.3 GB. */
enum { MAX_COPY_GIB = 8, BLOCK_BYTES = 65536 };

static int cannot_copy(const struct rs_input_file *file, struct rs_error *err)
{
	return rs_fail(err, errno, "set TMPDIR to a folder with room for it",
		       "cannot make a temporary copy of %s: %s", file->path, strerror(errno));
}

static int copy_unpacked(struct rs_input_file *file, gzFile packed, struct rs_error *err)
{
	int fd = rs_open_temporary(), size, code;
	char block[BLOCK_BYTES];

	file->stream = fd < 0 ? NULL : fdopen(fd, "w+");
	if (!file->stream)
		return cannot_copy(file, err);
	for (file->size = 0; (size = gzread(packed, block, sizeof(block))) > 0;) {
		file->size += size;
		if (file->size > (long)MAX_COPY_GIB << 30)
			return rs_refuse(err, "save it unpacked as a file, and give that",
					 "%s gives more than %d GiB", file->path, MAX_COPY_GIB);
		if (fwrite(block, 1, (size_t)size, file->stream) != (size_t)size)
			return cannot_copy(file, err);
	}
	gzerror(packed, &code);
	if (code != Z_OK)
		return rs_refuse(err, "copy it again; or pipe what `zcat` can unpack of it",
				 "%s is damaged or cut short", file->path);
	file->bytes_path = rs_path("/proc/self/fd/%d", fd);
	return fflush(file->stream) ? cannot_copy(file, err) : 0;
}

static int cannot_open(const struct rs_input_file *file, struct rs_error *err)
{
	return rs_refuse(err, "give a run folder or a file that you may read", "cannot open %s: %s",
			 file->path, strerror(errno));
}

static int open_stream(struct rs_input_file *file, struct rs_error *err)
{
	bool is_stdin = strcmp(file->path, "-") == 0;
	struct stat status;
	gzFile packed;
	int ret;

	file->bytes_path = rs_path("%s", is_stdin ? "/dev/stdin" : file->path);
	if (stat(file->bytes_path.text, &status) != 0)
		return cannot_open(file, err);
	if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return rs_refuse(err, "give a file, or pipe one in", "%s is not a file or a pipe",
				 file->path);
	packed = is_stdin && !S_ISREG(status.st_mode) ? gzdopen(dup(STDIN_FILENO), "r")
						      : gzopen(file->bytes_path.text, "re");
	if (!packed)
		return cannot_open(file, err);
	if (S_ISREG(status.st_mode) && gzdirect(packed)) {
		file->size = status.st_size;
		file->stream = fopen(file->bytes_path.text, "re");
		ret = file->stream ? 0 : cannot_open(file, err);
	} else {
		ret = copy_unpacked(file, packed, err);
	}
	gzclose(packed);
	return ret;
}

struct rs_input_file *rs_input_file_open(const char *path, struct rs_error *err)
{
	struct rs_input_file *file = calloc(1, sizeof(*file));

	if (!file) {
		rs_out_of_memory(err);
		return NULL;
	}
	file->path = path;
	if (open_stream(file, err)) {
		rs_input_file_close(file);
		return NULL;
	}
	rewind(file->stream);
	file->head_size = fread(file->head, 1, RS_HEAD_BYTES, file->stream);
	rewind(file->stream);
	return file;
}

void rs_input_file_close(struct rs_input_file *file)
{
	if (file && file->stream)
		fclose(file->stream);
	free(file);
}
