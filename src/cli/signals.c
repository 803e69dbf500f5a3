/* Signals that stop a recording without losing it. */
#include <unistd.h>

#include "base/clock.h"
#include "commands.h"
#include "stdio_guard.h"

static volatile sig_atomic_t stop;

static void on_stop_signal(int number)
{
	static _Atomic int64_t first_ns;

	/*
	 * A second Ctrl-C gives up on the report. Not one that follows at once: timeout(1), and a
	 * shell that is closing, send the same signal twice.
	 */
	if (!stop)
		first_ns = rs_now_ns();
	else if (number == SIGINT && rs_now_ns() - first_ns > RS_SECOND)
		_exit(1);
	stop = 1;
}

const volatile sig_atomic_t *rs_catch_stop_signals(void)
{
	struct sigaction action = { .sa_handler = on_stop_signal, .sa_flags = SA_RESTART }, hangup;

	sigfillset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup the user wants the run to outlive the terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* A reader that has gone must not end the recording. */
	signal(SIGPIPE, SIG_IGN);
	rs_output_begin_recording(&stop);
	return &stop;
}

void rs_never_pause(void)
{
	struct sigaction stopping;

	sigaction(SIGTERM, NULL, &stopping);
	sigaction(SIGTSTP, &stopping, NULL);
	/* With `stty tostop`, a job in the background would pause at its next message. */
	signal(SIGTTOU, SIG_IGN);
}
