/* Runs gnuplot on a script of ours. No shell is involved. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "report/dashboard.h"

static int start_gnuplot(char *script, pid_t *child)
{
	/* Without the user's own start-up file, which could change any setting. */
	char *arguments[] = { "gnuplot", "--default-settings", script, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int code;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	/* Its own group, so that the Ctrl-C or hangup that ended the run does not end it too. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	code = posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

int rs_dashboard_draw(const struct rs_picture *picture, struct rs_error *err)
{
	/* gnuplot would take a path that starts with '-' for an option, or with '<' for a command.
	 */
	struct rs_path script =
		rs_path("%s%s", picture->script.text[0] == '/' ? "" : "./", picture->script.text);
	struct stat drawn;
	int status = 0;
	pid_t child;
	int code = start_gnuplot(script.text, &child);

	if (code)
		return rs_fail(err, code,
			       "install gnuplot (gnuplot-nox on Debian and Ubuntu), or copy the "
			       "script to a "
			       "host that has it and run it there",
			       "wrote %s, but cannot run gnuplot to draw it: %s",
			       picture->script.text, strerror(code));
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	/* On a full disk gnuplot still exits with 0. */
	if (status == 0 && stat(picture->path.text, &drawn) == 0 && drawn.st_size > 0)
		return 0;
	return rs_fail(err, EIO,
		       "check that the disk has room, and that gnuplot is 5.2 or later, with cairo",
		       "gnuplot could not draw %s", picture->path.text);
}
