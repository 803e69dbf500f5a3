/* A counter seen through a cache, a scrape, an export step, rounding and a coarse clock. */
#include "check.h"
#include "report/report.h"

/* LOG_SEEDS asks for more, and LOG_FIRST_SEED for others. */
enum { SEEDS = 40, ROWS = 400 };
#define GBPS 392.0

struct path {
	double cache_s, scrape_s, step_s; /* The first two are 0 where there is none. */
	double rounding_bytes, resolution_s;
	double cache_phase_s, scrape_phase_s, start_s;
	double dip_from_s, dip_s; /* At half the rate. */
};

#define PICK(random, ...)                                                                          \
	pick(random, (double[]){ __VA_ARGS__ }, RS_COUNT_OF(((double[]){ __VA_ARGS__ })))

static double pick(struct rs_random *random, const double *values, size_t count)
{
	return values[(size_t)uniform(random, 0, (double)count) % count];
}

static struct path random_path(uint64_t seed)
{
	struct rs_random state = { seed }, *random = &state;
	struct path path = { .cache_s =
				     PICK(random, 0, 0, 0.01, 0.25, 0.5, 0.9765625, 1, 1, 1.024, 2),
			     .scrape_s = PICK(random, 0, 0, 0, 0, 1, 5, 10, 15, 30, 60) };

	/* A shell's loop takes a little longer than its sleep. */
	if (path.scrape_s > 0)
		path.step_s = fmax(path.scrape_s / 10,
				   PICK(random, 1, 2, 5, 7, 10, 14, 15, 20, 28, 30, 60, 100));
	else
		path.step_s = PICK(random, 0.1, 0.2, 0.5, 1, 1, 2, 5) + uniform(random, 0, 0.03);
	path.rounding_bytes = exp10(rint(
		log10(GBPS * 1.25e8 * path.step_s * PICK(random, 1e-6, 1e-6, 0.01, 0.1, 0.5, 1))));
	path.resolution_s = PICK(random, 1e-6, 1e-3, 1e-2, 1, 1);
	path.cache_phase_s = uniform(random, 0, 2);
	path.scrape_phase_s = uniform(random, 0, 60);
	path.start_s = uniform(random, 1000, 2000);
	return path;
}

static double latest_s(double time_s, double period_s, double phase_s)
{
	return period_s > 0 ? floor((time_s - phase_s) / period_s) * period_s + phase_s : time_s;
}

static double error_s(const struct path *path)
{
	return path->cache_s + path->scrape_s + path->resolution_s +
	       path->rounding_bytes / (GBPS * 1.25e8);
}

static struct rs_path write_log(const struct path *path)
{
	struct rs_path file = scratch_file("log.csv", "");
	FILE *out = fopen(file.text, "w");

	fputs("time,tx_bytes\n", out);
	for (int i = 0; i < ROWS; i++) {
		double now_s = path->start_s + i * path->step_s;
		double read_s = latest_s(latest_s(now_s, path->scrape_s, path->scrape_phase_s),
					 path->cache_s, path->cache_phase_s);
		double lost_s = fmin(fmax(read_s - path->dip_from_s, 0), path->dip_s) / 2;
		double bytes = (read_s - lost_s) * GBPS * 1.25e8;

		fprintf(out, "%.6f,%.0fe%.0f\n",
			1783088000 + latest_s(now_s, path->resolution_s, 0),
			bytes / path->rounding_bytes, log10(path->rounding_bytes));
	}
	fclose(out);
	return file;
}

static bool holds(uint64_t seed, bool with_dip)
{
	struct path path = random_path(seed);
	struct rs_input input = { .window = { -INFINITY, INFINITY } };
	double length_s = ROWS * path.step_s;
	const struct rs_findings *findings;
	struct rs_report report;
	struct rs_error err;
	struct rs_path file;
	bool right;

	path.dip_s = with_dip ? 8 * error_s(&path) + 2 * path.step_s : 0;
	path.dip_from_s = path.start_s + 0.4 * length_s;
	/* Such a dip would be most of the log. */
	if (path.dip_s > length_s / 5)
		return true;
	file = write_log(&path);
	input.path = file.text;
	if (rs_report_open(&input, NULL, &report, &err)) {
		print_error("seed %d: %s\n", (int)seed, err.cause);
		return false;
	}
	findings = &report.findings;
	right = fabs(findings->baseline_gbps / GBPS - 1) < 0.02 + 3 * error_s(&path) / length_s;
	if (with_dip)
		right &= findings->fall_count == 1 &&
			 fabs(findings->falls[0].lost_bytes / (path.dip_s / 2 * GBPS * 1.25e8) -
			      1) < 0.5;
	else
		right &= !findings->fall_count && findings->cause == RS_CAUSE_HEALTHY;
	if (!right)
		print_error("seed %d: cache %g s, scrape %g s, step %g s, rounding %.3g s, clock "
			    "%g s: %zu "
			    "falls, %.1f Gb/s, %s\n",
			    (int)seed, path.cache_s, path.scrape_s, path.step_s,
			    path.rounding_bytes / (GBPS * 1.25e8), path.resolution_s,
			    findings->fall_count, findings->baseline_gbps,
			    rs_cause_name(findings->cause));
	rs_report_close(&report);
	return right;
}

static int from_environment(const char *name, int otherwise)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static void check_seeds(bool with_dip)
{
	int first = from_environment("LOG_FIRST_SEED", 1);
	int count = from_environment("LOG_SEEDS", SEEDS), wrong = 0;

	for (int seed = first; seed < first + count; seed++)
		wrong += !holds((uint64_t)seed, with_dip);
	assert_int_equal(wrong, 0);
}

static void a_steady_counter_never_gives_a_dip(void **state)
{
	check_seeds(false);
	/* Rounding hides the few rows that the cache enlarges. */
	assert_true(holds(5571, false));
}

static void a_dip_that_outlasts_the_errors_is_found_with_its_cost(void **state)
{
	check_seeds(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_counter_never_gives_a_dip),
		cmocka_unit_test(a_dip_that_outlasts_the_errors_is_found_with_its_cost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
