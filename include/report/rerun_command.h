/* Commands that can be pasted, with the settings of the run that a report is about. */
#pragma once

#include "report/report.h"

/* Long enough for a scenario's changes and several paths. RS_SAY() adds to it. */
struct rs_command {
	char text[8192];
};

enum rs_subcommand {
	RS_RUN_AGAIN = 1, /* `run`; after a watch, `watch`. */
	RS_AB = 2,
	RS_DOCTOR = 4, /* With the run's server, if it had one. */
};

/*
 * @format gives the step's own options, such as "-D 60 -q 8", which replace those of the run. After
 * a simulated run the command is for the simulator. Only a file that names no server gets "HOST".
 */
struct rs_command rs_command_for(const struct rs_run *run, enum rs_subcommand subcommand,
				 const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Whether @run was simulated, and names its scenario. */
bool rs_can_simulate_again(const struct rs_run *run);

/* That simulation again, with the keys of the JSON object @changes set in its scenario. */
struct rs_command rs_simulation_with(const struct rs_run *run, const char *changes);

/* Adds a blank and @word, quoted if a shell would act on it. */
void rs_add_word(struct rs_command *command, const char *word);
