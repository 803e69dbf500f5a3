/* A log of perftest, nccl-tests or ucx_perftest, whole and split by host, to its report; then the
 * input as a run.json from anywhere. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "record/format.h"
#include "report/sections.h"
#include "src/perftest/findings.h"
#include "src/perftest/hosts.h"
#include "src/perftest/readers.h"
#include "src/perftest/series.h"

/* In memory, where saving a series waits for no disk. */
static char folder[] = "/dev/shm/rocescope-fuzz-XXXXXX";

static void remove_folder(void)
{
	unlink(rs_path("%s/" RS_SERIES_FILE, folder).text);
	rmdir(folder);
}

static void ignore(void *context, const char *text)
{
}

static void check_is_inert(const json_t *findings, const struct rs_perftest_log *log)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	rs_print_perftest(out, findings, rs_perftest_row_at, log, false);
	fclose(out);
	for (size_t i = 0; i < size; i++)
		assert(text[i] == '\n' || (text[i] >= ' ' && text[i] <= '~'));
	free(text);
}

static void report_on(const struct rs_perftest_log *log)
{
	const struct rs_input input = { .notifier.say = ignore };
	struct rs_error err;
	json_t *findings = rs_perftest_findings(log, 0, &err), *settings = json_object(), *row;

	for (size_t i = 0; (row = rs_perftest_row_at(log, i)); i++) {
		assert(json_integer_value(json_object_get(row, "bytes")) > 0);
		assert(json_is_real(json_object_get(row, "gbps")) ||
		       json_is_real(json_object_get(row, "typical_us")));
		json_decref(row);
	}
	check_is_inert(findings, log);
	if (rs_perftest_save_series(log, &input, folder, settings, &err))
		abort();
	json_decref(settings);
	json_decref(findings);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	if (!mkdtemp(folder))
		abort();
	return atexit(remove_folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *foreign = json_loadb((const char *)data, size, 0, NULL);
	char *text = malloc(size + 1);
	struct rs_perftest_log log;
	struct rs_queue hosts = RS_QUEUE_OF(struct rs_host_log);
	struct rs_error err;

	text[size] = '\0';
	if (!rs_read_host_logs(memcpy(text, data, size), size, &hosts, &err))
		for (size_t i = 0; i < hosts.count; i++)
			report_on(&((struct rs_host_log *)rs_queue_at(&hosts, i))->log);
	rs_host_logs_free(&hosts);
	if (!rs_perftest_read(memcpy(text, data, size), size, &log, &err))
		report_on(&log);
	rs_perftest_release(&log);
	free(text);
	if (foreign)
		check_is_inert(foreign, &(struct rs_perftest_log){ 0 });
	json_decref(foreign);
	return 0;
}
