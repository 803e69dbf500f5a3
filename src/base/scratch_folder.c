#include "base/scratch_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * Scripts end perftest with SIGKILL, by its name or its process group. So the remover is another
 * program in a session of its own, with nothing of ours on its command line. Returns an errno.
 */
static int start_remover(struct rs_scratch_folder *folder)
{
	char *const argv[] = { "sh", "-c", "read -r _; command -p rm -rf -- \"$FOLDER\"", NULL };
	struct rs_path variable = rs_path("FOLDER=%s", folder->path.text);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2], code;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	code = posix_spawn(&folder->remover, "/bin/sh", &actions, &attributes, argv,
			   (char *const[]){ variable.text, NULL });
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	folder->remover_fd = ends[1];
	if (code) {
		folder->remover = 0;
		close(folder->remover_fd);
	}
	return code;
}

int rs_scratch_folder_create_at(struct rs_scratch_folder *folder, const char *prefix,
				const char *remedy, struct rs_error *err)
{
	int code;

	folder->path = rs_path("%s-XXXXXX", prefix);
	if (!mkdtemp(folder->path.text))
		return rs_fail(err, errno, remedy, "cannot make %s: %s", folder->path.text,
			       strerror(errno));
	code = start_remover(folder);
	if (!code)
		return 0;
	rmdir(folder->path.text);
	return rs_fail(err, code, "check that it exists, and the limit on processes (ulimit -u)",
		       "cannot start /bin/sh, to remove %s later: %s", folder->path.text,
		       strerror(code));
}

int rs_scratch_folder_create(struct rs_scratch_folder *folder, struct rs_error *err)
{
	return rs_scratch_folder_create_at(folder,
					   rs_path("%s/rocescope", rs_temporary_folder()).text,
					   "set TMPDIR to a folder that you can write to", err);
}

void rs_scratch_folder_remove(struct rs_scratch_folder *folder)
{
	if (!folder->remover)
		return;
	close(folder->remover_fd);
	waitpid(folder->remover, NULL, 0);
	folder->remover = 0;
}
