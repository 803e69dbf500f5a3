/* The accuracy benchmark: generates series, has the product analyse them, and scores it. */
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "score.h"

#define MAX_JOBS 64
#define MAX_COUNT 1000000
#define TIMEOUT_S 60

enum { MET, MISSED, BROKEN };

struct options {
	long seed, count, jobs;
	uint64_t classes;
	const char *program, *folder;
	bool verbose;
};

struct paths {
	char series[PATH_MAX], run[PATH_MAX], answer[PATH_MAX];
};

static struct trial trial;

static void print_usage(FILE *out)
{
	fputs("usage: accuracy [OPTION...] [CLASS...]\n"
	      "  --seed N        the first seed [1]\n"
	      "  --count N       series in each class [500]\n"
	      "  --program PATH  what to score [build/rocescope]\n"
	      "  --jobs N        series at once [2]\n"
	      "  --verbose       a line for each miss\n"
	      "  --write DIR     write one class's series and answer.json to a new folder\n"
	      "classes [all]:\n",
	      out);
	for (int i = 0; i < CLASSES; i++)
		fprintf(out, "  %s\n", classes[i].name);
}

static long parse_number(const char *option, long least, long most)
{
	char *end;
	long value = strtol(optarg, &end, 10);

	if (end == optarg || *end || value < least || value > most)
		errx(BROKEN, "%s takes a whole number from %ld to %ld", option, least, most);
	return value;
}

static uint64_t parse_class(const char *name)
{
	for (int i = 0; i < CLASSES; i++)
		if (!strcmp(name, classes[i].name))
			return BIT(i);
	errx(BROKEN, "there is no class '%s'; --help lists them", name);
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'c' },
		{ "program", required_argument, NULL, 'p' },
		{ "jobs", required_argument, NULL, 'j' },
		{ "write", required_argument, NULL, 'w' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = {
		.seed = 1, .count = 500, .jobs = 2, .program = "build/rocescope"
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "", known, NULL)) != -1) {
		switch (letter) {
		case 's':
			options.seed = parse_number("--seed", 0, LONG_MAX - MAX_COUNT);
			break;
		case 'c':
			options.count = parse_number("--count", 1, MAX_COUNT);
			break;
		case 'j':
			options.jobs = parse_number("--jobs", 1, MAX_JOBS);
			break;
		case 'p':
			options.program = optarg;
			break;
		case 'w':
			options.folder = optarg;
			break;
		case 'v':
			options.verbose = true;
			break;
		default:
			print_usage(letter == 'h' ? stdout : stderr);
			exit(letter == 'h' ? MET : BROKEN);
		}
	}
	if (options.folder && argc - optind != 1)
		errx(BROKEN, "--write takes exactly one class");
	options.classes = optind < argc ? 0 : BIT(CLASSES) - 1;
	while (optind < argc)
		options.classes |= parse_class(argv[optind++]);
	return options;
}

static struct paths paths_in(const char *folder)
{
	struct paths paths;

	snprintf(paths.series, PATH_MAX, "%s/series.csv", folder);
	snprintf(paths.run, PATH_MAX, "%s/run.json", folder);
	snprintf(paths.answer, PATH_MAX, "%s/answer.json", folder);
	return paths;
}

/* Returns the path to analyse. */
static const char *write_trial(const char *folder, const struct paths *paths)
{
	if (!write_series(&trial, paths->series))
		err(BROKEN, "cannot write %s", paths->series);
	if (trial.form == BARE_CSV)
		return paths->series;
	if (!write_run(&trial, paths->run))
		err(BROKEN, "cannot write %s", paths->run);
	return folder;
}

static void write_for_study(const struct options *options)
{
	struct paths paths = paths_in(options->folder);

	if (mkdir(options->folder, 0777))
		err(BROKEN, "cannot make the new folder %s", options->folder);
	generate(&trial, &classes[ffsll((long long)options->classes) - 1], options->seed);
	printf("%s: ", write_trial(options->folder, &paths));
	describe(&trial, stdout);
	putchar('\n');
	if (!write_answer(&trial, paths.answer))
		err(BROKEN, "cannot write %s", paths.answer);
}

static pid_t fork_or_exit(void)
{
	pid_t child = fork();

	if (child < 0)
		err(BROKEN, "cannot start a process");
	return child;
}

/* NULL if the program fails, hangs or prints something else than JSON. */
static json_t *analyze(const char *program, const char *path)
{
	FILE *output = tmpfile();
	json_t *report = NULL;
	int status;
	pid_t child;

	if (!output)
		err(BROKEN, "cannot make a temporary file");
	child = fork_or_exit();
	if (!child) {
		dup2(fileno(output), STDOUT_FILENO);
		alarm(TIMEOUT_S);
		execl(program, program, "analyze", path, "--json", (char *)NULL);
		_exit(BROKEN);
	}
	if (waitpid(child, &status, 0) == child && !status && !fseek(output, 0, SEEK_SET))
		report = json_loadf(output, 0, NULL);
	fclose(output);
	return report;
}

static void run_one(const struct options *options, const char *folder,
		    const struct series_class *kind, long seed, struct tally *tally)
{
	struct paths paths = paths_in(folder);
	json_t *report;
	unsigned missed;

	generate(&trial, kind, seed);
	report = analyze(options->program, write_trial(folder, &paths));
	unlink(paths.series);
	unlink(paths.run);
	missed = score(&trial.answer, report, tally);
	if (missed && options->verbose) {
		printf("%s %ld: ", kind->name, seed);
		print_miss(&trial.answer, report, missed, stdout);
		fputs(" | ", stdout);
		describe(&trial, stdout);
		putchar('\n');
		fflush(stdout);
	}
	json_decref(report);
}

static void run_job(const struct options *options, long job, struct tally tallies[CLASSES])
{
	const char *scratch = getenv("TMPDIR");
	char folder[PATH_MAX / 2];

	snprintf(folder, sizeof(folder), "%s/accuracy.XXXXXX", scratch ? scratch : "/tmp");
	if (!mkdtemp(folder))
		err(BROKEN, "cannot make %s", folder);
	for (int i = 0; i < CLASSES; i++)
		for (long n = job; n < options->count && options->classes & BIT(i);
		     n += options->jobs)
			run_one(options, folder, &classes[i], options->seed + n, &tallies[i]);
	rmdir(folder);
}

static bool run_all(const struct options *options)
{
	struct tally(*shared)[CLASSES], sums[CLASSES] = { 0 };
	int status, failed = 0;

	if (access(options->program, X_OK))
		err(BROKEN, "cannot run %s; build it, or give --program", options->program);
	shared = mmap(NULL, options->jobs * sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		err(BROKEN, "cannot share the tallies");
	for (long job = 0; job < options->jobs; job++) {
		if (fork_or_exit())
			continue;
		run_job(options, job, shared[job]);
		exit(MET);
	}
	while (wait(&status) > 0)
		failed |= status;
	if (failed)
		errx(BROKEN, "a job failed, so there is no score");
	for (long job = 0; job < options->jobs; job++)
		for (int i = 0; i < CLASSES; i++)
			add_tally(&sums[i], &shared[job][i]);
	return print_table(sums);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);

	if (!options.folder)
		return run_all(&options) ? MET : MISSED;
	write_for_study(&options);
	return MET;
}
