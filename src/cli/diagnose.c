/* The `diagnose` command: options, report and ticket. */
#include "diagnose/diagnose.h"

#include <errno.h>
#include <string.h>

#include "load_options.h"
#include "run_kinds.h"
#include "step_options.h"
#include "ticket/ticket.h"

struct diagnose_config {
	struct rs_load_config load;
	struct rs_diagnose_config diagnosis;
	bool redact, no_ticket;
};

#define AT(field) offsetof(struct diagnose_config, field)

static const struct rs_option options[] = {
	{ .heading = "Diagnosis" },
	{ "budget", 0, RS_OPTION_DURATION, AT(diagnosis.budget_ns), "TIME",
	  "end the experiments and cures within this time", 5 * RS_SECOND, 86400 * RS_SECOND,
	  .preset = "5min" },
	{ "duration", 'D', RS_OPTION_DURATION, AT(load.session.duration_ns), "TIME",
	  "length of the baseline; raise it for a rare fault [10s]", .min = RS_SECOND,
	  .max = 86400 * RS_SECOND },
	{ "try-settings", 0, RS_OPTION_FLAG, AT(diagnosis.try_settings),
	  .help = "also try cures that change this host's NIC, and restore it; needs root" },
	{ "redact", 0, RS_OPTION_FLAG, AT(redact),
	  .help = "keep host names, addresses and serial numbers out of the ticket" },
	{ "no-ticket", 0, RS_OPTION_FLAG, AT(no_ticket), .help = "write no ticket" },
	RS_LOAD_OPTIONS,
	RS_SIMULATOR_OPTIONS,
	{ 0 },
};

static const struct rs_syntax syntax = {
	"diagnose",
	"rocescope diagnose HOST|--sim SCENARIO [OPTIONS]",
	"Load the link to `rocescope serve` on HOST, run the experiments that tell the possible "
	"causes apart, prove the cures that fit, and write a ticket. No setting is changed "
	"without --try-settings.",
	options,
	.examples =
		"rocescope diagnose --sim clock-mismatch # Try it without an RDMA NIC\n"
		"rocescope diagnose node2 # Find out why the link to node2 is slow\n"
		"sudo rocescope diagnose node2 --try-settings # Try NIC settings as cures too\n",
};

static json_t *open_diagnosis(const char *folder, struct rs_input_options read,
			      struct rs_error *err)
{
	return rs_refuse_window(folder, read, err) ? NULL : rs_diagnosis_open(folder, err);
}

const struct rs_kind rs_diagnose_kind = {
	.name = RS_DIAGNOSE_KIND,
	.stem = RS_DIAGNOSIS_STEM,
	.open = open_diagnosis,
	.print = rs_diagnosis_print,
	.write_script = rs_diagnosis_write_script,
};

/* The plan keeps to the budget. Should a run overrun it, this ends the diagnosis as a signal does.
 */
static int diagnose_in_time(const struct rs_diagnose_config *config, bool *recorded,
			    struct rs_error *err)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM };
	const struct itimerspec deadline = { .it_value = rs_timespec(config->budget_ns) };
	timer_t timer;
	int ret;

	if (config->simulation)
		return rs_diagnose(config, recorded, err);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer))
		return rs_fail(err, errno, "raise ulimit -i", "cannot set a timer for --budget: %s",
			       strerror(errno));
	timer_settime(timer, 0, &deadline, NULL);
	if (config->try_settings)
		rs_restore_leftovers(config->session.sysfs);
	ret = rs_diagnose(config, recorded, err);
	timer_delete(timer);
	return ret;
}

/* The diagnosis stands without it. */
static void write_ticket(const char *folder, bool redact)
{
	const struct rs_ticket_request request = { .folders = &folder,
						   .folder_count = 1,
						   .out = folder,
						   .redact = redact,
						   .notifier = &rs_to_stderr };
	struct rs_ticket_files files;
	struct rs_error why;

	if (rs_ticket_write(&request, &files, &why))
		rs_notify(&rs_to_stderr, "no ticket was written: %s", why.cause);
	else
		rs_notify(&rs_to_stderr, "the ticket for a vendor is %s%s%s", files.pdf.text,
			  files.pdf.text[0] ? " and " : "", files.tarball.text);
}

static int run_and_report(const struct diagnose_config *config, struct rs_error *err)
{
	const char *folder = config->diagnosis.session.folder;
	const struct rs_show_options show = { RS_WHOLE_INPUT, folder, .json = config->load.json };
	struct rs_error later;
	bool recorded = false;
	int ret = diagnose_in_time(&config->diagnosis, &recorded, err);

	if (!recorded)
		return ret;
	if (rs_show_kind(&rs_diagnose_kind, folder, &show, ret ? &later : err))
		return -err->code;
	if (!config->no_ticket)
		write_ticket(folder, config->redact);
	return ret;
}

int rs_command_diagnose(int argc, char **argv, struct rs_error *err)
{
	struct diagnose_config config = { .load = RS_LOAD_CONFIG_INIT };
	struct rs_diagnose_config *diagnosis = &config.diagnosis;
	struct rs_simulation simulation;
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (rs_finish_load_config(&syntax, &arguments, &config.load, err))
		return -err->code;
	if (config.load.session.duration_ns >= diagnosis->budget_ns)
		return rs_refuse(err, "raise --budget, to about four times -D",
				 "-D leaves nothing of the budget");
	config.load.session.folder = rs_folder_or_default(config.load.session.folder);
	config.load.session.stop = rs_catch_stop_signals();
	rs_never_pause();
	simulation = rs_simulation_of(&config.load);
	diagnosis->session = config.load.session;
	diagnosis->simulation = config.load.scenario_name ? &simulation : NULL;
	diagnosis->try_settings |= diagnosis->simulation != NULL;
	diagnosis->seed = config.load.seed;
	diagnosis->notifier = rs_to_stderr;
	return run_and_report(&config, err);
}
