#include "journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "qos/settings.h"

#define FOLDER_VARIABLE "ROCESCOPE_STATE_DIR"
#define ANOTHER_FOLDER RS_AS_ROOT ", or set " FOLDER_VARIABLE " to a folder of your own"

struct boot_id {
	char text[48];
};

/* A reboot drops the limits, but not every folder. */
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

	stat("/proc/self/ns/net", &netns);
	return rs_path("%s/limits-%ju-%s.%s", folder_of(nic).text, (uintmax_t)netns.st_ino,
		       nic->netdev, ending);
}

/* Whoever can write a journal can have root set any limit. */
static int check_owner(const char *folder, struct rs_error *err)
{
	struct stat status;

	if (lstat(folder, &status) != 0 ||
	    (S_ISDIR(status.st_mode) && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
	     (status.st_uid == 0 || status.st_uid == geteuid())))
		return 0;
	return rs_fail(err, EPERM, "make it a real folder, yours or root's, with mode 755",
		       "other users could change the old limits that are kept in %s", folder);
}

static int cannot_save(const char *folder, int code, struct rs_error *err)
{
	return rs_fail(err, code, code == ENOSPC ? "free some space there" : ANOTHER_FOLDER,
		       "cannot keep the old limits in %s: %s", folder, strerror(code));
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

static json_t *limits_to_json(const struct rs_limits *limits)
{
	json_t *list = json_array();

	for (int i = 0; i < RS_CLASSES; i++)
		json_array_append_new(list, json_integer(limits->kbps[i]));
	return list;
}

static bool limits_from_json(const json_t *list, int64_t min, struct rs_limits *limits)
{
	for (size_t i = 0; i < RS_CLASSES; i++) {
		const json_t *value = json_array_get(list, i);

		limits->kbps[i] = json_integer_value(value);
		if (!json_is_integer(value) || limits->kbps[i] < min ||
		    limits->kbps[i] > RS_MAX_KBPS)
			return false;
	}
	return true;
}

/* No fsync: only a crash of the host could lose it, and a reboot drops the limits too. */
static int write_journal(const struct rs_nic *nic, const json_t *json, struct rs_error *err)
{
	struct rs_path folder = folder_of(nic), temporary = file_of(nic, "part");

	if (mkdir(folder.text, 0755) != 0 && errno != EEXIST)
		return cannot_save(folder.text, errno, err);
	if (check_owner(folder.text, err))
		return -err->code;
	if (json_dump_file(json, temporary.text, 0) != 0 ||
	    rename(temporary.text, file_of(nic, "json").text) != 0)
		return cannot_save(folder.text, errno, err);
	return 0;
}

int rs_journal_save(const struct rs_nic *nic, const struct rs_journal *journal,
		    struct rs_error *err)
{
	json_t *json = json_pack("{ss so so}", "boot_id", this_boot().text, "original_kbps",
				 limits_to_json(&journal->original), "held_kbps",
				 limits_to_json(&journal->held));
	/* Every user must be able to see that a limit was left behind. */
	mode_t mask = umask(S_IWGRP | S_IWOTH);
	int ret = json ? write_journal(nic, json, err) : rs_out_of_memory(err);

	umask(mask);
	json_decref(json);
	return ret;
}

int rs_journal_load(const struct rs_nic *nic, struct rs_journal *journal, struct rs_error *err)
{
	struct rs_path file = file_of(nic, "json");
	json_t *json;
	int ret;

	if (!rs_exists(file.text))
		return 0;
	if (check_owner(folder_of(nic).text, err))
		return -err->code;
	json = json_load_file(file.text, 0, NULL);
	if (limits_from_json(json_object_get(json, "original_kbps"), 0, &journal->original) &&
	    limits_from_json(json_object_get(json, "held_kbps"), RS_UNKNOWN, &journal->held))
		ret = rs_json_text_is(json, "boot_id", this_boot().text);
	else
		ret = rs_fail(err, EIO,
			      "check the limits with `rocescope qos`, set them as they should be, "
			      "and delete that file",
			      "cannot read the old limits of %s in %s", nic->name, file.text);
	json_decref(json);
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
