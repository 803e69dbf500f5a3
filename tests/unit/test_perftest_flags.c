/* perftest's flags: each against the option of ours that it must equal, and against the manual. */
#include <unistd.h>

#include "check.h"
#include "src/cli/commands.h"
#include "src/cli/typo.h"

enum { MAX_WORDS = 64, CONFIG_BYTES = 1 << 16 };

struct parsed {
	int ret;
	struct rs_error err;
	char settings[2048], notices[1024];
};

static void describe(const struct rs_syntax *syntax, const char *config,
		     const struct rs_arguments *arguments, struct parsed *out)
{
	char *text = out->settings;
	size_t size = sizeof(out->settings);

	rs_for_each_option(option, syntax) {
		const void *field = config + option->offset;

		if (!rs_option_given(syntax, arguments, option->name))
			continue;
		rs_append(text, size, "%s%s", text[0] ? " " : "", option->name);
		if (option->kind >= RS_OPTION_INTEGER)
			rs_append(text, size, "=%lld", (long long)*(const int64_t *)field);
		else if (option->kind != RS_OPTION_FLAG)
			rs_append(text, size, "=%s", *(const char *const *)field);
	}
	if (arguments->operand)
		rs_append(text, size, " @%s", arguments->operand);
}

static struct parsed parse_by(const struct rs_syntax *syntax, const char *line)
{
	char *copy = strdup(line), *rest = copy, *argv[MAX_WORDS],
	     *config = calloc(1, CONFIG_BYTES);
	FILE *notices = tmpfile();
	struct rs_arguments arguments;
	struct parsed out = { 0 };
	int argc = 0, saved = dup(STDERR_FILENO);

	while ((argv[argc] = strtok_r(argc ? NULL : copy, " ", &rest)))
		argc++;
	dup2(fileno(notices), STDERR_FILENO);
	out.ret = rs_options_parse(syntax, argc, argv, config, &arguments, &out.err);
	dup2(saved, STDERR_FILENO);
	close(saved);
	assert_true(pread(fileno(notices), out.notices, sizeof(out.notices) - 1, 0) >= 0);
	fclose(notices);
	describe(syntax, config, &arguments, &out);
	free(config);
	free(copy);
	return out;
}

static struct parsed parse(const char *line)
{
	return parse_by(&rs_run_syntax, line);
}

static void assert_sets(const char *line, const char *settings)
{
	struct parsed got = parse(line);

	if (got.ret || strcmp(got.settings, settings) != 0)
		fail_msg("%s gives \"%s\", not \"%s\" %s", line, got.settings, settings,
			 got.err.cause);
}

static void assert_refuses(const char *line, const char *cause)
{
	struct parsed got = parse(line);

	assert_true(got.ret && got.err.bad_input && got.err.remedy[0]);
	assert_contains(got.err.cause, cause);
}

/* NULL settings: it needs a device, and tests/cli/switching.sh has it. */
static const struct example {
	const char *name, *value, *settings;
} examples[] = {
	{ "ib-dev", "mlx5_0", "ib-dev=mlx5_0" },
	{ "ib-port", "2", "ib-port=2" },
	{ "gid-index", "3", "gid-index=3" },
	{ "port", "18515", "port=18515" },
	{ "size", "8M", "size=8388608" },
	{ "all", NULL, "all" },
	{ "duration", "30", "duration=30000000000" },
	{ "iters", "5000", "iters=5000" },
	{ "qp", "8", "qp=8" },
	{ "tx-depth", "64", "tx-depth=64" },
	{ "rx-depth", "512", "rx-depth=512" },
	{ "qp-timeout", "18", "qp-timeout=18" },
	{ "mtu", "1024", "mtu=1024" },
	{ "connection", "UD", "connection=UD" },
	{ "bidirectional", NULL, "bidirectional" },
	{ "sl", "3", "sl=3" },
	{ "tos", "106", "tos=106" },
	{ "dlid", "49", "dlid=49" },
	{ "run_infinitely", NULL, "run_infinitely" },
	{ "margin", "2", "margin=2000000000" },
	{ "out_json", NULL, "out_json" },
	{ "out_json_file", "a.json", "out_json_file=a.json" },
	{ "cpu_util", NULL, "cpu_util" },
	{ "output", "bandwidth", "output=bandwidth" },
	{ "limit_bw", "1000", "limit_bw=1000" },
	{ "report_gbits", NULL, "report_gbits" },
	{ "report-both", NULL, "report-both" },
	{ "outs", "4", "outs=4" },
	{ "rdma_cm", NULL, "rdma-cm" },
	{ "post_list", "16", "post-list=16" },
	{ "cq-mod", "8", "post-list=8" },
	{ "inline_size", "64", "inline-size=64" },
	{ "tclass", "0x6a", "tos=106" },
	{ "flow_label", "77", "flow-label=77" },
	{ "use_hugepages", NULL, "hugepages" },
	{ "use_cuda", "3", "gpu=cuda:3" },
	{ "use_cuda_bus_id", "00000000:AB:00.0", "gpu=cuda:00000000:AB:00.0" },
	{ "use_rocm", "1", "gpu=rocm:1" },
	{ "use_cuda_dmabuf", NULL, "gpu-dmabuf" },
	{ "use_rocm_dmabuf", NULL, "gpu-dmabuf" },
	{ "disable_numa", NULL, "no-pin" },
	{ "rate_limit", "2.5", "rate=2500000000" },
	{ "rate_units", "M --rate_limit 100", "rate=838860800" },
	{ "rate_limit_type", "HW --rate_limit 10 -q 4", "qp=4 rate=40000000000" },
	{ "ipv6", NULL, NULL },
	{ "bind_source_ip", NULL, NULL },
	{ "source_ip", NULL, NULL },
	{ "report_gbit", NULL, "report_gbits" },
	{ "CPU-freq", NULL, "" },
	{ "noPeak", NULL, "" },
	{ "ipv6-addr", NULL, "" },
	{ "dont_xchg_versions", NULL, "" },
	{ "use_old_post_send", NULL, "" },
	{ "comm_rdma_cm", NULL, "" },
	{ "com_rdma_cm", NULL, "" },
	{ "events", NULL, "" },
	{ "vector", "1", "" },
	{ "report-counters", "counters/port_xmit_data,hw_counters/out_of_buffer", "" },
	{ "perform_warm_up", NULL, "" },
	{ "op", "read", "op=read" },
	{ "threads", "2", "threads=2" },
	{ "rate", "10M", "rate=10000000" },
	{ "rdma-cm", NULL, "rdma-cm" },
	{ "post-list", "4", "post-list=4" },
	{ "inline-size", "32", "inline-size=32" },
	{ "flow-label", "5", "flow-label=5" },
	{ "hugepages", NULL, "hugepages" },
	{ "no-pin", NULL, "no-pin" },
	{ "no-ece", NULL, "no-ece" },
};

static void check_spelling(const struct rs_flag *flag, const struct example *example,
			   const char *word, const char *joint)
{
	char line[256], settings[256];

	snprintf(line, sizeof(line), "run %s%s%s host", word, example->value ? joint : "",
		 example->value ? example->value : "");
	snprintf(settings, sizeof(settings), "%s @host", example->settings);
	assert_sets(line, settings);
	if (flag->notice)
		assert_contains(parse(line).notices, word);
	else if (strncmp(flag->name, "rate_", 5) != 0)
		assert_string_equal(parse(line).notices, "");
}

static void every_flag_sets_its_option_in_every_spelling(void **state)
{
	const struct example *example = examples;

	for (const struct rs_flag *flag = rs_flags; flag->name; flag++, example++) {
		char word[64];

		assert_true(example < examples + RS_COUNT_OF(examples));
		assert_string_equal(flag->name, example->name);
		if (!example->settings)
			continue;
		snprintf(word, sizeof(word), "--%s", flag->name);
		check_spelling(flag, example, word, "=");
		check_spelling(flag, example, word, " ");
		if (!flag->letter)
			continue;
		snprintf(word, sizeof(word), "-%c", flag->letter);
		check_spelling(flag, example, word, "");
		check_spelling(flag, example, word, " ");
	}
}

static void the_letters_are_perftests(void **state)
{
	assert_sets(
		"run -aFNze -d a -i 2 -x 3 -p 4 -s 5 -D 6 -n 7 -q 8 -t 90 -r 10 -u 11 -m 256 "
		"-c UC -bRS12 -T13 -f1 -l14 -w1 -X1 -Wx",
		parse("run --all --ib-dev a --ib-port 2 --gid-index 3 --port 4 --size 5 "
		      "--duration 6 --iters 7 --qp=8 --tx-depth=90 --rx-depth=10 --qp-timeout=11 "
		      "--mtu=256 --connection=UC --bidirectional --rdma-cm --sl=12 --tos=13 "
		      "--margin=1 --post-list=14 --limit_bw=1")
			.settings);
	rs_for_each_option(option, &rs_run_syntax)
		for (const struct rs_flag *flag = rs_flags; flag->name; flag++)
			if (flag->letter && flag->letter == option->letter)
				assert_string_equal(flag->option ? flag->option : flag->name,
						    option->name);
}

static void every_lacking_flag_is_refused_by_name(void **state)
{
	static const char *const endings[] = { "", " 0", "=0" };

	for (const struct rs_refused_flag *lack = rs_refused_flags; lack->flags; lack++) {
		char *copy = strdup(lack->flags), *rest = copy, line[128], cause[256];

		for (const char *word; (word = strsep(&rest, " "));) {
			snprintf(cause, sizeof(cause), "%s: %s", word, lack->reason);
			for (size_t i = 0; i < RS_COUNT_OF(endings); i++) {
				snprintf(line, sizeof(line), "run -F %s%s", word, endings[i]);
				assert_refuses(line, cause);
			}
		}
		free(copy);
	}
	assert_refuses("run -aFO host", "-O: one run loads one port");
	assert_refuses("run -W --use_cuda=0 host", "--report-counters needs a value");
	assert_refuses("run -c XRC", "no XRC transport");
	assert_refuses("run --connection=RawEth", "no RawEth transport");
}

static void a_programs_line_ends_by_itself(void **state)
{
	assert_sets("rocescope host", "duration=5000000000 @host");
	assert_contains(parse("rocescope host").notices, "running for 5 s");
	assert_sets("ib_read_bw -n 9 host", "op=read iters=9 outs=255 @host");
	assert_sets("ib_send_bw -a -s 64 host", "all op=send @host");
	assert_sets("ib_write_bw -n 9 -D 1 host", "duration=1000000000 op=write @host");
	assert_sets("rocescope -a -n 9 --run_infinitely host", "run_infinitely @host");
	assert_sets("rocescope --sim healthy", "sim=healthy");
	/* After the command's name, our own meanings hold. */
	assert_sets("run host", " @host");
	assert_sets("run -a -s 64", "all size=64");
}

static void amounts_and_rivals_follow_perftest(void **state)
{
	assert_sets("run --rate_limit=1000 --rate_units=p -s 1K", "size=1024 rate=8192000");
	assert_sets("run --rate_limit=1000 --rate_units=p", "rate=524288000");
	assert_sets("run --rate_limit=3 --rate_limit_type=SW -q 4", "qp=4 rate=3000000000");
	assert_sets("run -Q 100", "post-list=64");
	assert_sets("run -Q 1024 -t 4096", "tx-depth=4096 post-list=256");
	assert_sets("run -Q 100 -t 1", "tx-depth=1 post-list=1");
	assert_sets("run -Q 1 -l 16", "post-list=16");
	assert_sets("run -T 1 --tclass 2", "tos=2");
	assert_sets("run -T 1 --tclass 2 -R", "tos=1 rdma-cm");
	assert_sets("run --flow_label=0", "");
	assert_sets("run --ipv6 -x 3", "gid-index=3");
	assert_refuses("run --tclass=256", "--tclass takes a whole number from 0 to 255");
	assert_refuses("run -Q many", "-Q or --cq-mod takes");
	assert_refuses("run --rate_limit=10M", "--rate_limit takes a number above 0");
	assert_refuses("run --rate_limit=1 --rate_units=G", "M, g or p");
	assert_refuses("run --rate_limit=1 --rate_units=p -c UD", "one size");
	assert_refuses("run --rate_limit=1 --rate_limit_type=PP", "SW or HW");
	assert_refuses("run --rate_units=M", "needs --rate_limit");
	assert_refuses("run --flow_label=1,2", "no list");
	assert_refuses("run --source_ip=eth0", "--source_ip takes an IP address");
	assert_refuses("run --bind_source_ip=eth0", "takes an IP address");
	assert_contains(parse("run --run_inf").err.remedy, "--run_infinitely?");
}

static void the_host_is_found_anywhere(void **state)
{
	static const char *const parts[][2] = {
		{ "-d", "host2" }, { "-aF" },	       { "--report_gbits" }, { "-W", "a,b" },
		{ "-s4K" },	   { "--tclass=106" }, { "--bind", "::1" },  { "--capture" },
	};
	struct rs_random random = { 6 };

	for (int trial = 0; trial < 500; trial++) {
		char *argv[MAX_WORDS] = { "rocescope" };
		int argc = 1, host_at = (int)uniform(&random, 0, 12);
		struct rs_line_preview glance;

		for (int i = 0; i < 8; i++) {
			const char *const *part = parts[(int)uniform(&random, 0, 8)];

			if (i == host_at)
				argv[argc++] = "host";
			for (int j = 0; j < 2 && part[j]; j++)
				argv[argc++] = (char *)part[j];
		}
		glance = rs_options_preview(&rs_run_syntax, argc, argv);
		assert_string_equal(glance.operand ? glance.operand : "",
				    host_at < 8 ? "host" : "");
	}
}

static void slips_are_told_from_hosts(void **state)
{
	assert_true(rs_is_typo("anaylze", "analyze") && rs_is_typo("analyse", "analyze"));
	assert_true(rs_is_typo("serv", "serve") && rs_is_typo("server", "serve"));
	assert_true(rs_is_typo("RUN", "run") && rs_is_typo("rnu", "run"));
	assert_true(rs_is_typo("lat", "latency") && rs_is_typo("AB", "ab"));
	assert_false(rs_is_typo("server1", "serve") || rs_is_typo("run.lab", "run"));
	assert_false(rs_is_typo("db", "ab") || rs_is_typo("node", "doctor"));
	assert_false(rs_is_typo("", "run") || rs_is_typo("localhost", "latency"));
}

static const char *section_of(const char *word)
{
	static const char *const titles[] = { [RS_FLAG_HANDLING_SAME] = "Same meaning",
					      [RS_FLAG_HANDLING_TRANSLATED] = "Translated",
					      [RS_FLAG_HANDLING_ACCEPTED] = "Accepted",
					      [RS_FLAG_HANDLING_OURS] = "none" };

	for (const struct rs_flag *flag = rs_flags; flag->name; flag++)
		if (word[1] == '-' ? strcmp(word + 2, flag->name) == 0 : word[1] == flag->letter)
			return titles[flag->handling];
	return rs_refused_flag_of(word) ? "Refused" : "none";
}

/* Checks the flags in a row's first cell, and adds them to @seen. */
static void check_row(char *row, const char *section, char *seen, size_t size)
{
	char *rest = row + 1, *cell = strsep(&rest, "|"), *becomes = strsep(&rest, "|");

	while (strsep(&cell, "`") && cell) {
		const char *word = strsep(&cell, "`");
		const struct rs_flag *flag = rs_flag_named(word + 2);

		rs_append(seen, size, "%s ", word);
		if (word[0] == '-')
			assert_string_equal(section_of(word), section);
		else
			assert_non_null(rs_program_named(word));
		if (flag && flag->option)
			assert_contains(becomes, flag->option);
	}
}

static void the_manual_has_the_same_table(void **state)
{
	char row[2048], section[64] = "", seen[8192] = " ", word[64];
	FILE *manual = fopen("docs/switching.md", "re");

	assert_non_null(manual);
	while (fgets(row, sizeof(row), manual))
		if (sscanf(row, "## %63[^\n]", section) != 1 && strncmp(row, "| `", 3) == 0)
			check_row(row, section, seen, sizeof(seen));
	fclose(manual);
	for (const struct rs_flag *flag = rs_flags; flag->name; flag++) {
		if (flag->handling == RS_FLAG_HANDLING_OURS)
			continue;
		snprintf(word, sizeof(word), flag->letter ? " -%2$c --%1$s " : " --%1$s ",
			 flag->name, flag->letter);
		assert_contains(seen, word);
	}
	for (const struct rs_refused_flag *lack = rs_refused_flags; lack->flags; lack++)
		assert_contains(seen, lack->flags);
	for (const struct rs_program *program = rs_programs + 1; program->name; program++)
		assert_contains(seen, program->name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_flag_sets_its_option_in_every_spelling),
		cmocka_unit_test(the_letters_are_perftests),
		cmocka_unit_test(every_lacking_flag_is_refused_by_name),
		cmocka_unit_test(a_programs_line_ends_by_itself),
		cmocka_unit_test(amounts_and_rivals_follow_perftest),
		cmocka_unit_test(the_host_is_found_anywhere),
		cmocka_unit_test(slips_are_told_from_hosts),
		cmocka_unit_test(the_manual_has_the_same_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
