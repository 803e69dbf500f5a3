#include "base/thread.h"

#include <signal.h>
#include <string.h>

int rs_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		    struct rs_error *err)
{
	sigset_t all, before;
	int code;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code)
		return rs_fail(err, code, "raise the limit on processes (ulimit -u)",
			       "cannot start the %s thread: %s", name, strerror(code));
	pthread_setname_np(*thread, name);
	return 0;
}
