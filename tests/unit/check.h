/* cmocka, and the few helpers that every test file wants. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/files.h"
#include "base/random.h"
#include "base/text.h"

#define assert_near(value, expected, tolerance)                                                    \
	check_near((value), (expected), (tolerance), #value, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
		int line);
void check_contains(const char *text, const char *part, const char *file, int line);

double uniform(struct rs_random *random, double low, double high);
double normal(struct rs_random *random);

/* Writes a file under a scratch folder that goes when the program ends, and returns its path. */
struct rs_path scratch_file(const char *name, const char *content);
const char *scratch_folder(void);
