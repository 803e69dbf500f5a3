/* Chooses the command, and turns its result into the exit status. */
#include <errno.h>
#include <locale.h>
#include <string.h>

#include "base/text.h"
#include "commands.h"
#include "stdio_guard.h"
#include "typo.h"

#define LIST_COMMANDS "`rocescope --help` lists the commands"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_THRESHOLD_CROSSED = 3 };

static const struct command {
	const char *name;
	rs_command *run;
	const char *summary, *task; /* A task begins a group in --help. */
} commands[] = {
	{ "diagnose", rs_command_diagnose, "find why a link is slow, and prove a cure",
	  "Test a link" },
	{ "serve", rs_command_serve, .summary = "accept tests from other hosts" },
	{ "run", rs_command_run, .summary = "load a link or the simulator, record it, and report" },
	{ "latency", rs_command_latency, .summary = "measure latency, and explain its outliers" },
	{ "fleet", rs_command_fleet, .summary = "test many hosts at once, or accept a rack" },
	{ "watch", rs_command_watch, "record ports, sending nothing", "Observe a running job" },
	{ "doctor", rs_command_doctor, "find wrong settings, and their fixes", "Check the setup" },
	{ "qos", rs_command_qos, .summary = "show a port's QoS, and the path that a ToS takes" },
	{ "ab", rs_command_ab, "compare rate limits or other settings, then restore them",
	  "Try a fix" },
	{ "analyze", rs_command_analyze, "report on a run, CSV, log or pcap", "Study saved data" },
	{ "plot", rs_command_plot, .summary = "draw a run, or a part of it" },
	{ "compare", rs_command_compare, .summary = "compare finished runs" },
	{ "ticket", rs_command_ticket, .summary = "write a PDF and a tarball for a vendor" },
};

static void print_usage(FILE *out)
{
	fputs("rocescope finds the dips in an RDMA link's throughput, and their cause.\n\n"
	      "usage: rocescope COMMAND [OPTIONS]\n"
	      "       rocescope [FLAGS] [HOST]    as perftest: a client, or with no HOST a "
	      "server\n",
	      out);
	for (size_t i = 0; i < RS_COUNT_OF(commands); i++) {
		if (commands[i].task)
			fprintf(out, "\n%s:\n", commands[i].task);
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	}
	rs_print_examples(out,
			  "rocescope diagnose --sim clock-mismatch # Try it without an RDMA NIC\n"
			  "rocescope serve # To test a link, start this on node2\n"
			  "rocescope diagnose node2 # Then this on the other host\n");
	fputs("\n`rocescope help COMMAND` shows a command's examples and options.\n", out);
}

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < RS_COUNT_OF(commands); i++)
		if (strcmp(name, commands[i].name) == 0)
			return &commands[i];
	return NULL;
}

static const char *command_like(const char *word)
{
	for (size_t i = 0; i < RS_COUNT_OF(commands); i++)
		if (rs_is_typo(word, commands[i].name))
			return commands[i].name;
	if (rs_is_typo(word, "help"))
		return "--help";
	return rs_is_typo(word, "version") ? "--version" : NULL;
}

static int help(const char *word, struct rs_error *err)
{
	const struct command *command = word ? command_named(word) : NULL;
	char remedy[64] = LIST_COMMANDS;

	if (command)
		return command->run(2, (char *[]){ (char *)word, "--help", NULL }, err);
	if (!word || word[0] == '-' || strcmp(word, "help") == 0) {
		print_usage(stdout);
		return 0;
	}
	if (command_like(word))
		snprintf(remedy, sizeof(remedy), "did you mean `rocescope help %s`?",
			 command_like(word));
	return rs_refuse(err, remedy, "there is no command \"%.64s\"", word);
}

/* A mistyped command must not be connected to as a host. */
static int check_host(const char *word, bool first, struct rs_error *err)
{
	const char *meant = first ? command_like(word) : NULL;
	char remedy[192] = LIST_COMMANDS;

	if (command_named(word) || rs_program_named(word))
		return rs_refuse(err, "put the options after it", "the command %s must come first",
				 word);
	if (meant)
		snprintf(remedy, sizeof(remedy),
			 "did you mean `rocescope %s`? For a host of that name, `rocescope run "
			 "%.64s`",
			 meant, word);
	else if (rs_exists(word) && strpbrk(word, "./"))
		snprintf(remedy, sizeof(remedy), "to report on that file, `rocescope analyze` it");
	else if (word[0] && !strchr(word, '/') && strncmp(word, "ib_", strlen("ib_")) != 0)
		return 0;
	return rs_refuse(err, remedy, "there is no command \"%.64s\"", word);
}

/* A perftest command line. The command recognises it by the program's name in @argv. */
static int run_as_perftest(const struct rs_program *program, int argc, char **argv,
			   struct rs_error *err)
{
	struct rs_line_preview preview = rs_options_preview(&rs_run_syntax, argc, argv);

	if (!program->client)
		return rs_refuse(
			err,
			"it stands in for ib_write_bw, ib_read_bw, ib_send_bw and their _lat tests",
			"rocescope has no test like %s", program->name);
	if (program == rs_programs && preview.operand &&
	    check_host(preview.operand, preview.operand == argv[1], err))
		return -err->code;
	argv[0] = (char *)program->name;
	if (!preview.operand && !preview.for_client)
		return rs_command_serve(argc, argv, err);
	return command_named(program->client)->run(argc, argv, err);
}

/* No arguments: a perftest server or, on a host without RDMA, someone who wants the usage. */
static int serve_or_explain(char **argv, struct rs_error *err)
{
	int ret;

	rs_notify(&rs_to_stderr,
		  "no command and no HOST means a server for one client; " LIST_COMMANDS);
	ret = run_as_perftest(rs_programs, 1, argv, err);
	if (ret == -ENODEV) {
		print_usage(stderr);
		err->bad_input = true;
	}
	return ret;
}

static int dispatch(int argc, char **argv, struct rs_error *err)
{
	const struct rs_program *called = rs_program_named(basename(argv[0]));
	const char *word = argc > 1 ? argv[1] : "";

	if (called && called != rs_programs)
		return run_as_perftest(called, argc, argv, err);
	if (argc < 2)
		return serve_or_explain(argv, err);
	if (command_named(word))
		return command_named(word)->run(argc - 1, argv + 1, err);
	if (rs_program_named(word))
		return run_as_perftest(rs_program_named(word), argc - 1, argv + 1, err);
	if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0)
		return run_as_perftest(rs_programs, argc, argv, err);
	return help(argv[2], err);
}

int main(int argc, char **argv)
{
	struct rs_error err = { 0 }, later;
	int ret = rs_output_open(&err);

	/* For the sparkline only. Numbers are read and written the same in every locale. */
	setlocale(LC_CTYPE, "");
	/* A write past `ulimit -f` then fails, and is reported like any other. */
	signal(SIGXFSZ, SIG_IGN);
	/* Left ignored by whatever started us, it would hide how and when our children end. */
	signal(SIGCHLD, SIG_DFL);
	if (!ret)
		ret = dispatch(argc, argv, &err);
	rs_release_default_folder();
	if (rs_output_finish(&later) && (!ret || err.threshold_crossed)) {
		err = later;
		ret = -err.code;
	}
	if (!ret)
		return EXIT_DONE;
	if (err.cause[0])
		rs_print_error(&err);
	if (err.threshold_crossed)
		return EXIT_THRESHOLD_CROSSED;
	return err.bad_input ? EXIT_BAD_INPUT : EXIT_FAILED;
}
