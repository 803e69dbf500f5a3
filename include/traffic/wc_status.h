/* What a failed completion means, for our own work requests and for other tools' logs. */
#pragma once

struct rs_status_help {
	const char *name;    /* "REM_ACCESS_ERR": the enumerator, less its IBV_WC_. */
	const char *meaning; /* A clause. "This end" is the one that got the completion. */
	const char *check;   /* What to do next. It fits the remedy of a struct rs_error. */
};

/* @status is an enum ibv_wc_status. Never NULL, even for a number that verbs does not define. */
const struct rs_status_help *rs_explain_status(long status);
