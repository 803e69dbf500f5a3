/* perftest's error messages, and what they mean. */
#pragma once

#include "log.h"

struct rs_perftest_failure {
	const char *kind, *meaning, *check;
	bool is_vague; /* Most often it comes with a message that says more. */
	long status;   /* Of a failed completion; else 0. */
	char message[100];
};

/* Returns where it stopped, or NULL if @at does not start an error message. */
const char *rs_perftest_read_failure(const char *at, struct rs_perftest_failure *failure);

/* Lists @failure, with the line at @message, in @log. */
void rs_perftest_add_failure(struct rs_perftest_log *log, const char *message,
			     struct rs_perftest_failure failure);

/* Messages of one kind and status make one entry of @list. */
void rs_perftest_list_failure(json_t *list, const struct rs_perftest_failure *failure);
