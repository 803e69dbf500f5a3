#include "journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"

#define FOLDER_VARIABLE "ROCESCOPE_STATE_DIR"
#define ANOTHER_FOLDER RS_AS_ROOT ", or set " FOLDER_VARIABLE " to a folder of your own"

struct boot_id {
	char text[48];
};

/* A reboot drops the settings, but not every folder. */
static struct boot_id this_boot(void)
{
	struct boot_id id;

	rs_read_line("/proc/sys/kernel/random/boot_id", id.text, sizeof(id.text));
	return id;
}

static struct rs_path folder_of(const struct rs_nic *nic)
{
	const char *chosen = secure_getenv(FOLDER_VARIABLE);

	if (nic->stand_in)
		return rs_path("%s/rocescope", nic->sysfs.text);
	return rs_path("%s", chosen && chosen[0] ? chosen : "/run/rocescope");
}

/* Network namespaces may share the folder, and each may have an eth0. */
static struct rs_path file_of(const struct rs_nic *nic, const char *ending)
{
	struct stat netns = { 0 };
	struct rs_path name = rs_path("%s", nic->name);
	char *slash = strchr(name.text, '/');

	if (slash)
		*slash = ':';
	stat("/proc/self/ns/net", &netns);
	return rs_path("%s/limits-%ju-%s.%s", folder_of(nic).text, (uintmax_t)netns.st_ino,
		       name.text, ending);
}

struct rs_path rs_journal_file(const struct rs_nic *nic)
{
	return file_of(nic, "json");
}

/* Whoever can write a journal can have root change a setting. */
static int check_owner(const char *folder, struct rs_error *err)
{
	struct stat status;

	if (lstat(folder, &status) != 0 ||
	    (S_ISDIR(status.st_mode) && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
	     (status.st_uid == 0 || status.st_uid == geteuid())))
		return 0;
	return rs_fail(err, EPERM, "make it a real folder, yours or root's, with mode 755",
		       "other users could change the old settings that are kept in %s", folder);
}

static int cannot_save(const char *folder, int code, struct rs_error *err)
{
	return rs_fail(err, code, code == ENOSPC ? "free some space there" : ANOTHER_FOLDER,
		       "cannot keep the old settings in %s: %s", folder, strerror(code));
}

int rs_journal_check(const struct rs_nic *nic, struct rs_error *err)
{
	struct rs_path folder = folder_of(nic);

	if (eaccess(rs_exists(folder.text) ? folder.text : rs_parent_of(folder.text).text,
		    W_OK | X_OK) != 0)
		return cannot_save(folder.text, errno, err);
	return check_owner(folder.text, err);
}

bool rs_journal_is_of_another(const struct rs_nic *nic, uid_t user)
{
	struct stat status;

	return stat(file_of(nic, "json").text, &status) == 0 && status.st_uid != user;
}

static json_t *value_to_json(const struct rs_setting_kind *kind, const union rs_host_value *value)
{
	json_t *list = json_array();

	for (size_t i = 0; i < kind->count; i++)
		json_array_append_new(list, json_integer(value->numbers[i]));
	return list;
}

static json_t *to_json(const struct rs_journal *journal)
{
	const struct rs_setting_kind *kind = journal->setting.kind;

	if (journal->undo[0])
		return json_pack("{ss ss ss sI si sI}", "boot_id", this_boot().text, "undo",
				 journal->undo, "directory", journal->directory.text, "timeout_ms",
				 (json_int_t)(journal->timeout_ns / RS_MS), "pid",
				 journal->running.pid, "pid_start_ticks",
				 (json_int_t)journal->running.start_ticks);
	return json_pack("{ss so so so}", "boot_id", this_boot().text, "setting",
			 rs_host_setting_to_json(&journal->setting), kind->original_key,
			 value_to_json(kind, &journal->original), kind->held_key,
			 value_to_json(kind, &journal->held));
}

static bool value_from_json(const struct rs_setting_kind *kind, const json_t *list, int64_t min,
			    union rs_host_value *value)
{
	for (size_t i = 0; i < kind->count; i++) {
		const json_t *number = json_array_get(list, i);

		value->numbers[i] = json_integer_value(number);
		if (!json_is_integer(number) || value->numbers[i] < min ||
		    value->numbers[i] > kind->max)
			return false;
	}
	return true;
}

static bool command_from_json(const json_t *json, struct rs_journal *journal)
{
	const char *undo = rs_json_get_text(json, "undo");
	json_int_t timeout_ms = rs_json_get_integer(json, "timeout_ms");

	if (!undo[0] || strlen(undo) >= sizeof(journal->undo) || timeout_ms < 1 ||
	    timeout_ms > INT32_MAX)
		return false;
	memcpy(journal->undo, undo, strlen(undo) + 1);
	journal->directory = rs_path("%s", rs_json_get_text(json, "directory"));
	journal->timeout_ns = timeout_ms * RS_MS;
	journal->running = (struct rs_process){ (pid_t)rs_json_get_integer(json, "pid"),
						rs_json_get_integer(json, "pid_start_ticks") };
	return true;
}

/* One that names no setting holds the rate limits. */
static bool from_json(const json_t *json, struct rs_journal *journal)
{
	const json_t *setting = json_object_get(json, "setting");
	const struct rs_setting_kind *kind;

	*journal = (struct rs_journal){ .setting = rs_rate_limits };
	if (json_object_get(json, "undo"))
		return command_from_json(json, journal);
	if (setting && !rs_host_setting_from_json(setting, &journal->setting))
		return false;
	kind = journal->setting.kind;
	return value_from_json(kind, json_object_get(json, kind->original_key), 0,
			       &journal->original) &&
	       value_from_json(kind, json_object_get(json, kind->held_key), RS_UNKNOWN,
			       &journal->held);
}

/* No fsync: only a crash of the host could lose it, and a reboot drops the settings too. */
static int write_journal(const struct rs_nic *nic, const json_t *json, bool secret,
			 struct rs_error *err)
{
	struct rs_path folder = folder_of(nic), temporary = file_of(nic, "part");

	if (mkdir(folder.text, 0755) != 0 && errno != EEXIST)
		return cannot_save(folder.text, errno, err);
	if (check_owner(folder.text, err))
		return -err->code;
	/* An old one would keep its mode. */
	unlink(temporary.text);
	if (secret)
		umask(S_IRWXG | S_IRWXO);
	if (json_dump_file(json, temporary.text, 0) != 0 ||
	    rename(temporary.text, file_of(nic, "json").text) != 0)
		return cannot_save(folder.text, errno, err);
	return 0;
}

int rs_journal_save(const struct rs_nic *nic, const struct rs_journal *journal,
		    struct rs_error *err)
{
	json_t *json = to_json(journal);
	/* Every user must be able to see what was left behind, but a command may hold a password.
	 */
	mode_t mask = umask(S_IWGRP | S_IWOTH);
	int ret = json ? write_journal(nic, json, journal->undo[0] != '\0', err)
		       : rs_fail(err, EILSEQ, "run it from another folder",
				 "cannot keep the working folder's name, which is not UTF-8");

	umask(mask);
	json_decref(json);
	return ret;
}

static int not_ours_to_run(const char *file, struct rs_error *err)
{
	return rs_fail(err, EACCES,
		       "run `rocescope qos restore` as the user who ran `ab`; or undo the change "
		       "by hand, and delete that file",
		       "%s holds an undo command that another user wrote or could change, so it is "
		       "not run",
		       file);
}

/* By the open file, since whoever owns a folder above could swap it after a check by name. */
static bool only_we_can_write(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

int rs_journal_load(const struct rs_nic *nic, struct rs_journal *journal, struct rs_error *err)
{
	struct rs_path file = file_of(nic, "json");
	json_t *json;
	int fd, ret;

	if (!rs_exists(file.text))
		return 0;
	if (check_owner(folder_of(nic).text, err))
		return -err->code;
	fd = open(file.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 && errno == EACCES)
		return not_ours_to_run(file.text, err);
	json = json_loadfd(fd, 0, NULL);
	if (!from_json(json, journal))
		ret = rs_fail(err, EIO,
			      "check the port with `rocescope qos`, set it as it should be, and "
			      "delete that file",
			      "cannot read the old settings of %s in %s", nic->name, file.text);
	else if (!rs_json_text_is(json, "boot_id", this_boot().text))
		ret = 0;
	else
		ret = journal->undo[0] && !only_we_can_write(fd) ? not_ours_to_run(file.text, err)
								 : 1;
	json_decref(json);
	if (fd >= 0)
		close(fd);
	return ret;
}

int rs_journal_remove(const struct rs_nic *nic, struct rs_error *err)
{
	struct rs_path file = file_of(nic, "json");

	/* An experiment and its watchdog may both be removing it. */
	if (rs_exists(file.text) && unlink(file.text) != 0 && errno != ENOENT)
		return rs_fail(err, errno, "run `rocescope qos restore` as root",
			       "cannot remove %s: %s", file.text, strerror(errno));
	return 0;
}
