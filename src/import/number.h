/* Numbers in cells, as people and spreadsheets write them. */
#ifndef RS_IMPORT_NUMBER_H
#define RS_IMPORT_NUMBER_H

#include <stdbool.h>

enum rs_number_result { RS_NUMBER_OK, RS_NUMBER_BAD, RS_NUMBER_AMBIGUOUS };

/*
 * An empty cell, or a mark such as "N/A", gives NAN. "1,234" is a decimal fraction only if
 * @decimal_comma, which a cell such as "0,5" sets; otherwise it is ambiguous.
 */
enum rs_number_result rs_parse_cell(const char *text, bool *decimal_comma, double *value);

#endif
