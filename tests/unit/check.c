#include "check.h"

#include <ftw.h>
#include <libgen.h>

/* No test may read or make the user's own token, and nothing can be made below this. */
__attribute__((constructor)) static void hide_the_configuration_folder(void)
{
	setenv("XDG_CONFIG_HOME", "/dev/null", 1);
}

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
		int line)
{
	if (fabs(value - expected) <= tolerance)
		return;
	print_error("%s is %.12g, not %.12g +- %g\n", what, value, expected, tolerance);
	_fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
	if (strstr(text, part))
		return;
	print_error("\"%s\" lacks \"%s\"\n", text, part);
	_fail(file, line);
}

double uniform(struct rs_random *random, double low, double high)
{
	return low + (high - low) * rs_random_unit(random);
}

double normal(struct rs_random *random)
{
	double radius = sqrt(-2 * log(rs_random_unit(random)));

	return radius * cos(2 * M_PI * rs_random_unit(random));
}

static struct rs_path scratch;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
	if (!scratch.text[0]) {
		scratch = rs_path("%s/rocescope-XXXXXX", rs_temporary_folder());
		assert_non_null(mkdtemp(scratch.text));
		atexit(remove_scratch);
	}
	return scratch.text;
}

static void write_content(FILE *out, const void *content)
{
	fputs(content, out);
}

struct rs_path scratch_file(const char *name, const char *content)
{
	struct rs_path path = rs_path("%s/%s", scratch_folder(), name), folder = path;
	struct rs_error err;

	assert_int_equal(rs_make_folder(dirname(folder.text), &err), 0);
	assert_int_equal(rs_replace_file(path.text, write_content, content, &err), 0);
	return path;
}
