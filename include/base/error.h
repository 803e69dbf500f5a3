/* Failures travel up as values: only src/cli prints them or exits. */
#pragma once

#include <stdbool.h>

struct rs_error {
	int code;		/* Positive errno value. */
	bool bad_input;		/* Wrong usage or a bad input file: exit status 2, not 1. */
	bool threshold_crossed; /* The result fails a --fail-* option: exit status 3. */
	char cause[1024];	/* "cannot register 512 MiB on mlx5_0" */
	char remedy[384];	/* Empty when we know of none. */
};

/* Fills @err and returns -@code, so a failure is reported and returned at once. */
int rs_fail(struct rs_error *err, int code, const char *remedy, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* The same for wrong usage or unreadable input. Returns -EINVAL. */
int rs_refuse(struct rs_error *err, const char *remedy, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

int rs_out_of_memory(struct rs_error *err);

/* Takes what the user should know but that stops nothing. Called on the main thread only. */
struct rs_notifier {
	void (*say)(void *context, const char *text); /* NULL drops the notices. */
	void *context;
};

void rs_notify(const struct rs_notifier *notifier, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
