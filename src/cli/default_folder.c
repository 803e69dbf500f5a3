/* Where a command records when it has no --out. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"

static struct rs_path default_folder;
/* Of a temporary folder: the process that removes it, once this pipe is closed. */
static pid_t remover;
static int remover_fd;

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

/*
 * Scripts end perftest with SIGKILL, by its name or its process group. So the remover is another
 * program in a session of its own, with nothing of ours on its command line. Returns an errno.
 */
static int start_remover(void)
{
	char *const argv[] = { "sh", "-c", "read -r _; command -p rm -rf -- \"$FOLDER\"", NULL };
	struct rs_path variable = rs_path("FOLDER=%s", default_folder.text);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2], code;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	code = posix_spawn(&remover, "/bin/sh", &actions, &attributes, argv,
			   (char *const[]){ variable.text, NULL });
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	remover_fd = ends[1];
	if (code) {
		remover = 0;
		close(remover_fd);
	}
	return code;
}

const char *rs_make_temporary_run_folder(struct rs_error *err)
{
	int code;

	default_folder = rs_path("%s/rocescope-XXXXXX", rs_temporary_folder());
	code = mkdtemp(default_folder.text) ? start_remover() : errno;
	if (!code)
		return default_folder.text;
	rs_fail(err, code, "give --out DIR, or set TMPDIR to a folder that you can write to",
		"cannot make a temporary folder in %s: %s", rs_temporary_folder(), strerror(code));
	return NULL;
}

bool rs_run_folder_is_temporary(void)
{
	return remover != 0;
}

void rs_release_default_folder(void)
{
	if (remover) {
		close(remover_fd);
		waitpid(remover, NULL, 0);
	}
	if (default_folder.text[0])
		rmdir(default_folder.text);
}
