/* Any text is refused, or gives settings that can be shown and that survive JSON unchanged. */
#include "import/saved_qos.h"

#include <stdlib.h>

#include "qos/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void exercise(const struct rs_qos *qos)
{
	static FILE *nowhere;
	json_t *json = rs_qos_to_json(qos), *again;
	struct rs_qos copy = rs_qos_from_json(json);
	struct rs_qos_path path = rs_qos_path(qos, rs_qos_default_tos(qos, NULL, NULL).tos);

	again = rs_qos_to_json(&copy);
	if (!json_equal(json, again))
		abort();
	json_decref(json);
	json_decref(again);
	if (!nowhere)
		nowhere = fopen("/dev/null", "we");
	rs_print_qos(nowhere, qos);
	fputs(rs_qos_describe_path(&path).text, nowhere);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
	struct rs_error err;
	struct rs_saved_qos saved;

	if (!in)
		return 0;
	if (rs_saved_qos_read(in, "input", &saved, &err) == 0)
		exercise(&saved.qos);
	fclose(in);
	return 0;
}
