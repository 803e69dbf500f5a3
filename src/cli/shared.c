/* What more than one command has to say or check. */
#include "base/files.h"
#include "commands.h"

void rs_print_error(const struct rs_error *err)
{
	fprintf(stderr, "rocescope: %s\n", err->cause);
	if (err->remedy[0])
		fprintf(stderr, "  remedy: %s\n", err->remedy);
}

int rs_check_sysfs(const char *root, struct rs_error *err)
{
	if (!root || rs_is_folder(root))
		return 0;
	return rs_refuse(err, "give the folder that stands in for /sys: it holds class/infiniband",
			 "--sysfs %s is not a folder", root);
}
