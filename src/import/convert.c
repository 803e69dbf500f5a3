#include "import/convert.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "csv/series.h"
#include "logs/logs.h"
#include "record/manifest.h"

static const struct rs_converter *converter_for(const struct rs_input_file *file)
{
	static const struct rs_converter *const converters[] = { &rs_capture_converter,
								 &rs_perftest_converter };

	for (size_t i = 0; i < RS_COUNT_OF(converters); i++)
		if (converters[i]->recognizes(file->head, file->head_size))
			return converters[i];
	return NULL;
}

/* A process holds one temporary folder at a time. */
static struct rs_path temporary_folder;

/* nftw() allocates, which a signal handler may not. */
static void remove_folder_and_die(int number)
{
	char *const arguments[] = { "rm", "-rf", "--", temporary_folder.text, NULL };
	pid_t child;

	if (!posix_spawn(&child, "/bin/rm", NULL, NULL, arguments, (char *const[]){ NULL }))
		waitpid(child, NULL, 0);
	signal(number, SIG_DFL);
	raise(number);
}

/* A signal that is ignored or caught elsewhere stays so. */
static void replace_handlers(void (*from)(int), void (*to)(int))
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
	struct sigaction old, action = { .sa_handler = to };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < RS_COUNT_OF(numbers); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == from)
			sigaction(numbers[i], &action, NULL);
}

static int make_folder(const char *folder, struct rs_imported *imported, struct rs_error *err)
{
	if (folder) {
		imported->folder = rs_path("%s", folder);
		return rs_check_folder_is_free(folder, err) ? -err->code
							    : rs_make_folder(folder, err);
	}
	imported->folder = rs_path("%s/rocescope-XXXXXX", rs_temporary_folder());
	imported->is_temporary = mkdtemp(imported->folder.text) != NULL;
	if (imported->is_temporary) {
		temporary_folder = imported->folder;
		replace_handlers(SIG_DFL, remove_folder_and_die);
		return 0;
	}
	return rs_fail(err, errno, "set TMPDIR to a folder that you can write to",
		       "cannot make %s: %s", imported->folder.text, strerror(errno));
}

static int convert_log(const struct rs_input *input, bool is_table, const char *folder,
		       struct rs_imported *imported, struct rs_error *err)
{
	struct rs_log *log = rs_log_load(input, err);
	int ret;

	if (!log)
		return -err->code;
	/* Any table of one series leaves only its results in @folder, so they can be made again. */
	ret = make_folder(is_table && rs_log_series_count(log) == 1 ? NULL : folder, imported, err);
	if (!ret)
		ret = rs_log_save(log, imported->folder.text, err);
	rs_log_destroy(log);
	return ret;
}

static int convert(const struct rs_input *input, const char *folder, struct rs_imported *imported,
		   struct rs_error *err)
{
	const struct rs_converter *converter = converter_for(input->file);
	bool is_log;

	if (converter)
		return make_folder(folder, imported, err)
			       ? -err->code
			       : converter->convert(input, imported->folder.text, err);
	if (rs_log_format_of(input->file))
		return convert_log(input, false, folder, imported, err);
	if (rs_table_is_log(input, &is_log, err))
		return -err->code;
	return is_log ? convert_log(input, true, folder, imported, err) : 0;
}

int rs_import(struct rs_input *input, const char *folder, struct rs_imported *imported,
	      struct rs_error *err)
{
	*imported = (struct rs_imported){ 0 };
	if (input->file || rs_is_folder(input->path))
		return 0;
	input->file = imported->file = rs_input_file_open(input->path, err);
	if (!input->file || convert(input, folder, imported, err))
		return -err->code;
	input->converted = imported->folder.text[0] ? imported->folder.text : NULL;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)status;
	(void)kind;
	(void)position;
	return remove(path);
}

void rs_imported_release(struct rs_imported *imported)
{
	if (imported->is_temporary) {
		nftw(imported->folder.text, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
		replace_handlers(remove_folder_and_die, SIG_DFL);
	}
	rs_input_file_close(imported->file);
	*imported = (struct rs_imported){ 0 };
}
