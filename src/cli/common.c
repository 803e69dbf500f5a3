/* Messages, checks and the default folder, shared by the commands. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "commands.h"

void rs_print_error(struct rs_error *err)
{
	/* It may quote a file's name or the user's words, so non-ASCII letters must stay. */
	for (char *at = err->cause; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	fprintf(stderr, "rocescope: %s\n", err->cause);
	err->cause[0] = '\0';
	if (err->remedy[0])
		fprintf(stderr, "  remedy: %s\n", err->remedy);
}

static void say(void *context, const char *text)
{
	(void)context;
	fprintf(stderr, "rocescope: %s\n", text);
}

const struct rs_notifier rs_to_stderr = { say, NULL };

int rs_check_sysfs(const char *root, struct rs_error *err)
{
	if (!root || rs_is_folder(root))
		return 0;
	return rs_refuse(err, "give the folder that replaces /sys: it holds class/infiniband",
			 "--sysfs %s is not a folder", root);
}

int rs_parse_remote_dev(const struct rs_syntax *syntax, const char *text,
			char device[RS_DEVICE_NAME_SIZE], struct rs_port_filter *filter,
			struct rs_error *err)
{
	size_t length = strcspn(text, "/:");

	rs_copy_printable(device, MIN(length + 1, RS_DEVICE_NAME_SIZE), text);
	filter->device = device;
	if (text[length] && (!rs_parse_integer(text + length + 1, &filter->port) ||
			     filter->port < 1 || filter->port > UINT8_MAX))
		return rs_misused(syntax, err,
				  "--remote-dev takes DEVICE or DEVICE/PORT, not \"%.64s\"", text);
	return 0;
}

const char *rs_device_unless_all(const char *device)
{
	return device && strcmp(device, "all") == 0 ? NULL : device;
}
