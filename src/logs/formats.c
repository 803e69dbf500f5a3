/* The table of log formats. */
#include "formats.h"

#include "logs/logs.h"

#include "csv/series.h"

/* The first whose signature fits is taken. */
static const struct rs_log_format *const formats[] = {
	&rs_prometheus_format,
	&rs_mlnx_perf_format,
	&rs_snapshots_format,
	NULL,
};

const struct rs_log_format *rs_log_format_of(const struct rs_input_file *file)
{
	const struct rs_log_format *const *format = formats;

	while (*format && !(*format)->recognizes(file->head, file->head_size))
		format++;
	return *format ? *format : rs_declined_format_of(file->head);
}

static int read_file(const struct rs_input *input, const struct rs_log_sink *sink,
		     struct rs_error *err)
{
	const struct rs_log_format *format = rs_log_format_of(input->file);

	if (!format)
		return rs_table_read(input, sink, err);
	if (!format->read)
		return rs_refuse(err, format->remedy, "%s is %s: %s", input->path, format->name,
				 format->why_declined);
	if (input->time_column || input->time_unit ||
	    (format != &rs_prometheus_format && (input->rate_column || input->rate_unit)))
		rs_notify(&input->notifier,
			  "%s is %s, so the options for a table's columns are not used",
			  input->path, format->name);
	rewind(input->file->stream);
	return format->read(input->file, input, sink, err);
}

int rs_log_read(const struct rs_input *input, const struct rs_log_sink *sink, struct rs_error *err)
{
	struct rs_input opened = *input;
	struct rs_input_file *file = NULL;
	int ret;

	/* A copy of another input's options still has that input's file. */
	if (!input->file || input->file->path != input->path)
		opened.file = file = rs_input_file_open(input->path, err);
	ret = opened.file ? read_file(&opened, sink, err) : -err->code;
	rs_input_file_close(file);
	return ret;
}
