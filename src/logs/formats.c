/* The table of log formats. */
#include "formats.h"

#include "logs/logs.h"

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
