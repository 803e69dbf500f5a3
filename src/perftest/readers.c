#include "readers.h"

#include <string.h>

#include "base/text.h"
#include "tokens.h"

/* perftest's is the last, since it takes rows even without their column names. */
static const struct {
	const char *tool;
	rs_log_reader *read;
} readers[] = {
	{ RS_NCCL_TOOL, rs_read_nccl_log },
	{ RS_UCX_TOOL, rs_read_ucx_log },
	{ RS_PERFTEST_TOOL, rs_read_perftest_log },
};

int rs_perftest_read(char *text, size_t size, struct rs_perftest_log *log, struct rs_error *err)
{
	int ret = 0;

	rs_perftest_clean(text, size);
	*log = (struct rs_perftest_log){ 0 };
	for (size_t i = 0; i < RS_COUNT_OF(readers) && !ret && !log->is_recognized; i++) {
		rs_perftest_release(log);
		*log = (struct rs_perftest_log){ .tool = readers[i].tool,
						 .tests = RS_QUEUE_OF(struct rs_perftest_test),
						 .rows = RS_PAGED_QUEUE_OF(struct rs_perftest_row),
						 .failures = json_array() };
		ret = readers[i].read(text, log, err);
	}
	log->has_other_tool =
		strcmp(log->tool, RS_PERFTEST_TOOL) != 0 && strstr(text, "#bytes #iterations");
	/* A report of our own quotes the log that it is about. */
	log->is_recognized &= !strstr(text, "format_version:") && !strstr(text, "simulated:");
	rs_perftest_join_runs(log);
	return ret;
}
