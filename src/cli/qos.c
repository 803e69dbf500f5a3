#include "commands.h"

int rs_command_qos(int argc, char **argv, struct rs_error *err)
{
	(void)argc;
	return rs_refuse(err, NULL, "%s is not built yet", argv[0]);
}
