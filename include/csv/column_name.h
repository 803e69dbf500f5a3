/* What the words of a column's name, a row of units, a cell or a flag say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { RS_LABEL_SIZE = 80 };

/* Printable and trimmed, with a micro sign as "u". The functions below take such text. */
struct rs_label {
	char text[RS_LABEL_SIZE];
};

struct rs_label rs_label_of(const char *text);

/* In lower case, with underscores for spaces and dashes: "Time S" is time_s. */
struct rs_label rs_label_key(const char *label);

/* @words are in lower case, with a space between them. "rxBytes" has the word "bytes". */
bool rs_label_has(const char *label, const char *words);

bool rs_label_names_time(const char *label);
bool rs_label_names_rate(const char *label);
bool rs_label_names_received(const char *label);
bool rs_label_names_totals(const char *label);
/* It is "port", "device_id" or the like, and no more. */
bool rs_label_names_source(const char *label);
/* It is a unit of time or data, and no more. */
bool rs_label_is_unit(const char *label);
/* It names a time, a rate, or a unit of either. */
bool rs_label_is_known(const char *label);

/* 0 if it names no unit of time. With @alone, the label may hold nothing else but brackets. */
double rs_label_unit_ns(const char *label, bool alone);
/* The short name of such a unit. */
const char *rs_time_unit_name(double unit_ns);

struct rs_data_unit {
	double bits; /* 0 if there is no unit. */
	bool per_second;
	bool unclear; /* Such as "mb/s", which may have been MB/s. @bits goes by the letters. */
};

struct rs_data_unit rs_label_data_unit(const char *label, bool alone);
/* Beside a number, where case is not lost and "b/s" and "kb/s" are the right spellings. */
struct rs_data_unit rs_cell_data_unit(const char *suffix);
/* Without its words for a direction, a rate or a unit: "eth0" of "eth0 TX (Gb/s)". */
struct rs_label rs_label_without_measure(const char *label);
/* "Mb", "KiB", "bytes". */
struct rs_label rs_data_unit_name(double bits);
