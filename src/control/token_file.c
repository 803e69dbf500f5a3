#include "token_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

/* So that `sudo rocescope ab` finds the token of the same user's `rocescope serve`. */
static const struct passwd *sudo_caller(void)
{
	const char *text = getenv("SUDO_UID");
	int64_t uid;

	return geteuid() == 0 && text && rs_parse_integer(text, &uid) ? getpwuid((uid_t)uid) : NULL;
}

const char *rs_token_file_owner(void)
{
	const struct passwd *caller = sudo_caller();

	return caller ? caller->pw_name : NULL;
}

/* The file must be the caller's own, and root may not enter a home folder on NFS. */
static void use_callers_rights(void)
{
	const struct passwd *caller = sudo_caller();

	if (!caller)
		return;
	setfsgid(caller->pw_gid);
	setfsuid(caller->pw_uid);
}

static void use_own_rights(void)
{
	setfsuid(geteuid());
	setfsgid(getegid());
}

struct rs_path rs_token_file_path(void)
{
	const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	const struct passwd *user = sudo_caller();

	if (folder && folder[0] == '/')
		return rs_path("%s/rocescope/token", folder);
	if (!user && (!home || !home[0]) && !(user = getpwuid(geteuid())))
		return (struct rs_path){ "" };
	return rs_path("%s/.config/rocescope/token", user ? user->pw_dir : home);
}

FILE *rs_token_file_open(void)
{
	const struct rs_path path = rs_token_file_path();
	FILE *in;
	int code;

	use_callers_rights();
	in = fopen(path.text, "re");
	code = errno;
	if (!in && !rs_exists(path.text))
		code = ENOENT;
	use_own_rights();
	errno = code;
	return in;
}

/* link() never replaces, so of the hosts that share the folder and start together, one wins. */
static int create(const char *path, const char *text)
{
	struct rs_path draft = rs_path("%s.XXXXXX", path);
	struct rs_error err;
	int fd, code = 0;

	if (rs_make_folder(rs_parent_of(path).text, &err))
		return err.code;
	fd = mkostemp(draft.text, O_CLOEXEC);
	if (fd < 0)
		return errno;
	if (dprintf(fd, "%s\n", text) < 0 || fsync(fd) != 0 ||
	    (link(draft.text, path) != 0 && errno != EEXIST))
		code = errno;
	close(fd);
	unlink(draft.text);
	return code;
}

int rs_token_file_create(const char *text)
{
	const struct rs_path path = rs_token_file_path();
	mode_t mask;
	int code;

	if (!path.text[0])
		return ENOENT;
	mask = umask(S_IRWXG | S_IRWXO);
	use_callers_rights();
	code = create(path.text, text);
	use_own_rights();
	umask(mask);
	return code;
}
