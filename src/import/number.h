/* Numbers in cells, as people and spreadsheets write them. */
#ifndef RS_IMPORT_NUMBER_H
#define RS_IMPORT_NUMBER_H

#include <stdbool.h>

enum rs_number_result { RS_NUMBER_OK, RS_NUMBER_BAD, RS_NUMBER_AMBIGUOUS };

/* What a file's cells have shown of its decimal mark so far. */
struct rs_decimal_mark {
	bool comma_expected, comma_seen, point_seen;
};

/*
 * An empty cell, or a mark such as "N/A", gives NAN. "1,234" and "1.234" are ambiguous where the
 * file gives reason to think that the mark in them is not its decimal one.
 */
enum rs_number_result rs_parse_cell(const char *text, struct rs_decimal_mark *mark, double *value);

#endif
