#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 4, 0))) static void
fill(struct rs_error *err, int code, const char *remedy, const char *format, va_list arguments)
{
	/* Built apart, because a caller may quote the error that it is replacing. */
	struct rs_error fresh = { .code = code > 0 ? code : EIO };

	vsnprintf(fresh.cause, sizeof(fresh.cause), format, arguments);
	snprintf(fresh.remedy, sizeof(fresh.remedy), "%s", remedy ? remedy : "");
	*err = fresh;
}

int rs_fail(struct rs_error *err, int code, const char *remedy, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(err, code, remedy, format, arguments);
	va_end(arguments);
	return -err->code;
}

int rs_refuse(struct rs_error *err, const char *remedy, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(err, EINVAL, remedy, format, arguments);
	va_end(arguments);
	err->bad_input = true;
	return -EINVAL;
}

int rs_out_of_memory(struct rs_error *err)
{
	return rs_fail(err, ENOMEM, "free some memory, or raise this process's limit (ulimit -v)",
		       "out of memory");
}

void rs_notify(const struct rs_notifier *notifier, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (notifier->say)
		notifier->say(notifier->context, text);
}
