/* Where a command records when it has no --out. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scratch_folder.h"
#include "commands.h"

static struct rs_path default_folder;
static struct rs_scratch_folder scratch;

const char *rs_folder_or_default(const char *folder)
{
	time_t now = time(NULL);
	struct tm fields;
	char stem[64];

	if (folder)
		return folder;
	strftime(stem, sizeof(stem), "rocescope-%Y%m%d-%H%M%S", gmtime_r(&now, &fields));
	default_folder = rs_path("%s", stem);
	/* Runs on several ports are often started in the same second. */
	for (int n = 2; mkdir(default_folder.text, 0777) != 0 && errno == EEXIST; n++)
		default_folder = rs_path("%s-%d", stem, n);
	return default_folder.text;
}

const char *rs_make_temporary_run_folder(struct rs_error *err)
{
	return rs_scratch_folder_create(&scratch, err) ? NULL : scratch.path.text;
}

bool rs_run_folder_is_temporary(void)
{
	return scratch.remover != 0;
}

void rs_release_default_folder(void)
{
	rs_scratch_folder_remove(&scratch);
	if (default_folder.text[0])
		rmdir(default_folder.text);
}
