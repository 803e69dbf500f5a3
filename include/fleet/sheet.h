/* The acceptance sheet: a verdict for each port of an all-pairs run, from its folder alone. */
#pragma once

#include "report/dashboard.h"

#define RS_SHEET_STEM "sheet"

/* Gives what report.json holds. On failure: NULL. */
json_t *rs_sheet_open(const char *folder, struct rs_error *err);

void rs_sheet_print(FILE *out, const json_t *sheet);
/* sheet.csv and bad-hosts.txt */
int rs_sheet_save_tables(const json_t *sheet, const char *out, struct rs_error *err);
/* A PDF is the whole sheet, and its matrix is drawn beside it. Other formats are the matrix. */
int rs_sheet_write_script(const char *folder, const json_t *sheet, const struct rs_picture *picture,
			  struct rs_error *err);
