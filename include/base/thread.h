/* Starting a background thread. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The new thread takes no signals: they are the main thread's. @name shows in top and perf. */
int rs_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		    struct rs_error *err);
