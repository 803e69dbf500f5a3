#include <errno.h>
#include <locale.h>
#include <string.h>

#include "base/text.h"
#include "base/version.h"
#include "commands.h"
#include "perftest_flags.h"
#include "run.h"
#include "stdio_guard.h"
#include "typo.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_THRESHOLD_CROSSED = 3 };

static const struct command {
	const char *name, *job;
	int (*run)(int argc, char **argv, struct rs_error *err);
} commands[] = {
	{ "serve", "be the far end of runs", rs_command_serve },
	{ "run", "load a link or the simulator, record it, and report", rs_command_run },
	{ "watch", "record ports beside a real job, with no load of our own", rs_command_watch },
	{ "ab", "compare rate limits in shuffled rounds, or search for the best", rs_command_ab },
	{ "latency", "measure latency both ways over time, and explain its outliers",
	  rs_command_latency },
	{ "fleet", "load or watch many hosts at once, under mpirun or srun", rs_command_fleet },
	{ "doctor", "find what will break or cap a run, and how to mend it", rs_command_doctor },
	{ "qos", "show a port's QoS, and the path that a ToS takes", rs_command_qos },
	{ "analyze", "report on a run, a CSV file, a perftest log or a capture",
	  rs_command_analyze },
	{ "plot", "draw a run again, or a part of it", rs_command_plot },
	{ "compare", "put finished runs side by side", rs_command_compare },
};

static void print_usage(FILE *out)
{
	fputs("rocescope finds the dips in an RDMA link's throughput, and what comes with them.\n\n"
	      "usage: rocescope COMMAND [OPTIONS]\n"
	      "       rocescope [FLAGS] [HOST]    as perftest: run, or without HOST serve one "
	      "client\n\n",
	      out);
	for (size_t i = 0; i < RS_COUNT_OF(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].job);
	fputs("\nEach command takes --help. With no RDMA NIC, try: rocescope run --sim "
	      "clock-mismatch\n",
	      out);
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

/* A mistake must not be dialled. */
static int check_host(const char *word, bool first, struct rs_error *err)
{
	const char *meant = first ? command_like(word) : NULL;
	char remedy[192] = "`rocescope --help` lists the commands";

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

/* A line as perftest takes it. The command learns of that from the program's name in @argv. */
static int stand_in(const struct rs_program *program, int argc, char **argv, struct rs_error *err)
{
	struct rs_line_preview glance = rs_options_preview(&rs_run_syntax, argc, argv);

	if (!program->client)
		return rs_refuse(
			err, "it stands in for ib_write_bw, ib_read_bw, ib_send_bw and ib_send_lat",
			"rocescope has no test like %s", program->name);
	if (program == rs_programs && glance.operand &&
	    check_host(glance.operand, glance.operand == argv[1], err))
		return -err->code;
	argv[0] = (char *)program->name;
	if (!glance.operand && !glance.for_client)
		return rs_command_serve(argc, argv, err);
	return command_named(program->client)->run(argc, argv, err);
}

/* A server's line, or someone who wants to know what this is. */
static int serve_or_explain(char **argv, struct rs_error *err)
{
	int ret;

	rs_notify(&rs_to_stderr, "no command and no HOST means a server for one client; "
				 "`rocescope --help` lists the commands");
	ret = stand_in(rs_programs, 1, argv, err);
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
		return stand_in(called, argc, argv, err);
	if (argc < 2)
		return serve_or_explain(argv, err);
	if (command_named(word))
		return command_named(word)->run(argc - 1, argv + 1, err);
	if (rs_program_named(word))
		return stand_in(rs_program_named(word), argc - 1, argv + 1, err);
	if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0)
		return stand_in(rs_programs, argc, argv, err);
	print_usage(stdout);
	return 0;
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
