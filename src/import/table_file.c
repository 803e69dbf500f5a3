#include "import/table_file.h"

#include <csv.h>
#include <stdlib.h>

#include "base/files.h"
#include "record/json_file.h"

enum { MAX_CELL_KIB = 64 };

static void *grow_cell(void *cell, size_t size)
{
	return size > MAX_CELL_KIB << 10 ? NULL : realloc(cell, size);
}

int rs_read_table(const char *path, void (*on_field)(void *field, size_t length, void *context),
		  void (*on_line_end)(int terminator, void *context), void *context,
		  struct rs_error *err)
{
	FILE *file = rs_open_regular(path, err);
	struct csv_parser parser;
	char block[BUFSIZ];
	int ret = 0;

	if (!file)
		return -err->code;
	csv_init(&parser, CSV_APPEND_NULL);
	csv_set_realloc_func(&parser, grow_cell);
	for (size_t size; !ret && (size = fread(block, 1, sizeof(block), file));)
		if (csv_parse(&parser, block, size, on_field, on_line_end, context) != size)
			ret = rs_refuse(err, RS_COPY_AGAIN, "%s has a cell of more than %d KiB",
					path, MAX_CELL_KIB);
	if (ferror(file))
		ret = rs_refuse(err, RS_COPY_AGAIN, "cannot read all of %s", path);
	csv_free(&parser);
	fclose(file);
	return ret;
}
