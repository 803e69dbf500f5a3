#include "commands.h"

int rs_command_watch(int argc, char **argv, struct rs_error *err)
{
	(void)argc;
	return rs_refuse(err, NULL, "%s is not built yet", argv[0]);
}

bool rs_holds_ports(const char *folder)
{
	(void)folder;
	return false;
}

int rs_report_on_ports(const char *folder, struct rs_input_options read, bool json,
		       struct rs_error *err)
{
	(void)read;
	(void)json;
	return rs_refuse(err, NULL, "%s holds no ports", folder);
}
