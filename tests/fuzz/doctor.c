/* Whatever facts a server sends, they are judged and shown, and put no shell syntax in a fix. */
#include "doctor/doctor.h"

#include <stdlib.h>
#include <string.h>

#include "control/messages.h"
#include "doctor/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *nowhere;
	json_t *report = json_loadb((const char *)data, size, 0, NULL), *finding, *command;
	size_t i, j;

	if (!nowhere)
		nowhere = fopen("/dev/null", "we");
	if (json_is_object(report)) {
		report = rs_message_clean(report);
		rs_judge(report);
		rs_print_doctor(nowhere, report);
	}
	json_array_foreach(json_object_get(report, "findings"), i, finding)
		json_array_foreach(json_object_get(finding, "fix"), j, command)
			if (strpbrk(json_string_value(command), "`(){}<\"\\\n"))
				abort();
	json_decref(report);
	return 0;
}
