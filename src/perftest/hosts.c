#include "hosts.h"

#include <string.h>

#include "error_messages.h"
#include "readers.h"
#include "senders.h"

struct survey {
	size_t tested; /* Senders with a table or a failure. */
	bool has_names_alone, has_rows_alone;
	size_t collectives;
};

static bool has_column_names(const struct rs_perftest_log *log)
{
	for (size_t i = 0; i < log->tests.count; i++)
		if (rs_perftest_log_test(log, i)->processes)
			return true;
	return false;
}

static bool is_of_a_silent_server(const struct rs_perftest_log *log)
{
	for (size_t i = 0; i < log->tests.count; i++)
		if (rs_perftest_log_test(log, i)->ended_early)
			return false;
	return log->tests.count && rs_perftest_log_test(log, 0)->servers && !log->rows.count;
}

/* Not "WARNING", "srun" or "pdsh@login1". */
static bool is_named_as_a_host(const struct rs_log_sender *sender)
{
	return strpbrk(sender->name, "0123456789") && !strchr(sender->name, '@');
}

/* Whether @log is one to report on. A host that printed something else counts as failed. */
static bool takes_part(const struct rs_log_sender *sender, struct rs_perftest_log *log,
		       struct survey *survey)
{
	bool failed = json_array_size(log->failures) > 0;

	if (!log->tests.count && !is_named_as_a_host(sender))
		return false;
	if (!log->is_recognized && strstr(sender->text, "CCL INFO"))
		return false;
	if (is_of_a_silent_server(log) && !failed)
		return false;
	survey->tested += log->tests.count || failed;
	survey->has_names_alone |= has_column_names(log) && !log->rows.count;
	survey->has_rows_alone |= log->rows.count && !has_column_names(log);
	survey->collectives += strcmp(log->tool, RS_NCCL_TOOL) == 0;
	if (!log->tests.count && !failed && !log->is_recognized)
		rs_perftest_add_failure(
			log, sender->text + strspn(sender->text, " \n"),
			(struct rs_perftest_failure){ .kind = "no-results",
						      "it printed no results",
						      "check that the test was started there" });
	return true;
}

static int read_each(const struct rs_queue *senders, struct rs_queue *logs, struct survey *survey,
		     struct rs_error *err)
{
	const struct rs_log_sender *sender;

	for (size_t i = 0; (sender = rs_queue_at(senders, i)); i++) {
		struct rs_host_log host;
		int ret = rs_perftest_read(sender->text, sender->size, &host.log, err);
		/* Results without a prefix show that the prefixes are only words. */
		bool has_no_prefixes = !sender->name[0] && host.log.rows.count;

		memcpy(host.name, sender->name, sizeof(host.name));
		if (!ret && sender->name[0] && takes_part(sender, &host.log, survey)) {
			if (rs_queue_push(logs, &host))
				continue;
			ret = rs_out_of_memory(err);
		}
		rs_perftest_release(&host.log);
		if (ret || has_no_prefixes)
			return ret;
	}
	return 0;
}

int rs_read_host_logs(const char *text, size_t size, struct rs_queue *logs, struct rs_error *err)
{
	struct rs_queue senders = RS_QUEUE_OF(struct rs_log_sender);
	struct survey survey = { 0 };
	int ret = rs_split_by_sender(text, size, &senders, err);

	if (!ret && senders.count > 2)
		ret = read_each(&senders, logs, &survey, err);
	rs_senders_free(&senders);
	/* Of one collective's ranks only the first prints the table, and the others their errors.
	 */
	if (survey.collectives == 1)
		rs_host_logs_free(logs);
	/* Names under one prefix and rows under another: those are line numbers, as from grep -n.
	 */
	if (logs->count < 2 || !survey.tested || (survey.has_names_alone && survey.has_rows_alone))
		rs_host_logs_free(logs);
	if (!ret && logs->count > RS_MAX_HOST_LOGS)
		return rs_refuse(err, "split the log", "the log is of more than %d hosts or ranks",
				 RS_MAX_HOST_LOGS);
	return ret;
}

void rs_host_logs_free(struct rs_queue *logs)
{
	for (size_t i = 0; i < logs->count; i++)
		rs_perftest_release(&((struct rs_host_log *)rs_queue_at(logs, i))->log);
	rs_queue_free(logs);
	*logs = RS_QUEUE_OF(struct rs_host_log);
}
