#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct rs_path rs_path(const char *format, ...)
{
	struct rs_path path;
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path.text, sizeof(path.text), format, arguments) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	va_end(arguments);
	return path;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

void rs_visit_folder(const char *folder, void (*visit)(void *context, const char *name),
		     void *context)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);

	for (int i = 0; i < count; i++) {
		visit(context, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

const char *rs_temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : P_tmpdir;
}

int rs_open_temporary(void)
{
	struct rs_path path = rs_path("%s/rocescope-XXXXXX", rs_temporary_folder());
	int fd = mkostemp(path.text, O_CLOEXEC);

	if (fd >= 0)
		unlink(path.text);
	return fd;
}

struct rs_path rs_parent_of(const char *path)
{
	struct rs_path copy = rs_path("%s", path);

	return rs_path("%s", dirname(copy.text));
}

bool rs_exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

bool rs_is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool rs_is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int rs_make_folder(const char *path, struct rs_error *err)
{
	struct rs_path parent = rs_path("%s/", path);

	for (char *slash = parent.text; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(parent.text, 0777) != 0 && errno != EEXIST)
			return rs_write_failed(err, errno, parent.text);
		*slash = '/';
	}
	return rs_is_folder(path) ? 0 : rs_write_failed(err, ENOTDIR, path);
}

FILE *rs_open_regular(const char *path, struct rs_error *err)
{
	struct stat status;
	/* Checked before opening, because opening a pipe waits for its writer. */
	bool is_other = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
	FILE *file = is_other ? NULL : fopen(path, "re");

	if (!file)
		rs_refuse(err, "check the path and its permissions", "cannot read %s: %s", path,
			  is_other ? "it is not a regular file" : strerror(errno));
	return file;
}

bool rs_read_line(const char *path, char *out, size_t size)
{
	/* O_NONBLOCK, so that a FIFO in a --sysfs tree cannot hang us. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);

	if (fd >= 0)
		close(fd);
	out[length > 0 ? length : 0] = '\0';
	out[strcspn(out, "\r\n")] = '\0';
	return length > 0;
}

static bool is_full(int code)
{
	return code == ENOSPC || code == EDQUOT;
}

int rs_write_failed(struct rs_error *err, int code, const char *path)
{
	const char *remedy = "give --out a folder that you can write to";

	if (is_full(code))
		remedy = "the disk is full: free some space, give --out a folder on another disk, "
			 "or record fewer rows with a longer --interval";
	else if (code == EFBIG)
		remedy = "raise the limit on file size (ulimit -f), or record fewer rows with a "
			 "longer --interval";
	return rs_fail(err, code, remedy, "cannot write %s: %s", path, strerror(code));
}

int rs_replace_file_with_reserve(const char *path, void (*write)(FILE *out, const void *context),
				 const void *context, off_t growth_bytes, struct rs_error *err)
{
	struct rs_path temporary = rs_path("%s.%d.part", path, getpid());
	FILE *out = fopen(temporary.text, "wxe");
	int code = 0;

	if (!out)
		return rs_write_failed(err, errno, path);
	write(out, context);
	if (fflush(out) != 0 || ferror(out) || fdatasync(fileno(out)) != 0)
		code = errno;
	if (!code && growth_bytes &&
	    fallocate(fileno(out), FALLOC_FL_KEEP_SIZE, 0, 2 * ftello(out) + growth_bytes) != 0 &&
	    is_full(errno))
		code = errno;
	if (fclose(out) != 0 && !code)
		code = errno;
	if (!code && rename(temporary.text, path) != 0)
		code = errno;
	if (!code)
		return 0;
	unlink(temporary.text);
	return rs_write_failed(err, code, path);
}

int rs_replace_file(const char *path, void (*write)(FILE *out, const void *context),
		    const void *context, struct rs_error *err)
{
	int ret = rs_replace_file_with_reserve(path, write, context, 0, err);
	struct stat old;

	/* Cutting a file to its own size frees the blocks past its end. */
	if (is_full(-ret) && lstat(path, &old) == 0 && S_ISREG(old.st_mode) &&
	    truncate(path, old.st_size) == 0)
		ret = rs_replace_file_with_reserve(path, write, context, 0, err);
	return ret;
}
