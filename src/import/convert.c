#include "import/convert.h"

#include "base/text.h"
#include "csv/series.h"
#include "logs/logs.h"
#include "record/manifest.h"

static const struct rs_converter *converter_for(const struct rs_input_file *file)
{
	static const struct rs_converter *const converters[] = { &rs_capture_converter,
								 &rs_perftest_converter };

	for (size_t i = 0; i < RS_COUNT_OF(converters); i++)
		if (converters[i]->recognizes(file->head, file->head_size))
			return converters[i];
	return NULL;
}

static int make_folder(const char *folder, struct rs_imported *imported, struct rs_error *err)
{
	if (folder) {
		imported->folder = rs_path("%s", folder);
		return rs_check_folder_is_free(folder, err) ? -err->code
							    : rs_make_folder(folder, err);
	}
	if (rs_scratch_folder_create(&imported->scratch, err))
		return -err->code;
	imported->folder = imported->scratch.path;
	return 0;
}

static int convert_log(const struct rs_input *input, bool is_table, const char *folder,
		       struct rs_imported *imported, struct rs_error *err)
{
	struct rs_log *log = rs_log_load(input, err);
	int ret;

	if (!log)
		return -err->code;
	/* Any table of one series leaves only its results in @folder, so they can be made again. */
	ret = make_folder(is_table && rs_log_series_count(log) == 1 ? NULL : folder, imported, err);
	if (!ret)
		ret = rs_log_save(log, imported->folder.text, err);
	rs_log_destroy(log);
	return ret;
}

static int convert(const struct rs_input *input, const char *folder, struct rs_imported *imported,
		   struct rs_error *err)
{
	const struct rs_converter *converter = converter_for(input->file);
	bool is_log;

	if (converter)
		return make_folder(folder, imported, err)
			       ? -err->code
			       : converter->convert(input, imported->folder.text, err);
	if (rs_log_format_of(input->file))
		return convert_log(input, false, folder, imported, err);
	if (rs_table_is_log(input, &is_log, err))
		return -err->code;
	return is_log ? convert_log(input, true, folder, imported, err) : 0;
}

int rs_import(struct rs_input *input, const char *folder, struct rs_imported *imported,
	      struct rs_error *err)
{
	*imported = (struct rs_imported){ 0 };
	if (input->file || rs_is_folder(input->path))
		return 0;
	input->file = imported->file = rs_input_file_open(input->path, err);
	if (!input->file || convert(input, folder, imported, err))
		return -err->code;
	input->converted = imported->folder.text[0] ? imported->folder.text : NULL;
	return 0;
}

void rs_imported_release(struct rs_imported *imported)
{
	rs_scratch_folder_remove(&imported->scratch);
	rs_input_file_close(imported->file);
	*imported = (struct rs_imported){ 0 };
}
