/* Counters from /sys/class/infiniband/DEVICE/ports/PORT/. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/queue.h"
#include "name_tables.h"
#include "sources/netdev.h"
#include "sources/sysfs.h"

#define JIFFY_NS (4 * RS_MS)
#define MAX_LIFESPAN_MS 10000
/* Each file of counters/ is a firmware command on mlx5, and none needs fine timing. */
#define PORT_PACE_NS (100 * RS_MS)

struct files {
	struct rs_queue paths; /* Of char *, each ending in the counter's name. */
};

static int is_counter(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_DIR &&
	       strcmp(entry->d_name, "lifespan") != 0;
}

/* On mlx5 only this file refreshes the cache; read any later, each file asks the firmware again. */
static int refresher_first(const struct dirent **a, const struct dirent **b)
{
	int order = (strcmp((*b)->d_name, "rx_write_requests") == 0) -
		    (strcmp((*a)->d_name, "rx_write_requests") == 0);

	return order ? order : strcmp((*a)->d_name, (*b)->d_name);
}

static void list_folder(struct files *files, const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_counter, refresher_first);

	for (int i = 0; i < count; i++) {
		char *path = strdup(rs_path("%s/%s", folder, entries[i]->d_name).text);

		if (!path || !*path || !rs_queue_push(&files->paths, &path))
			free(path);
		free(entries[i]);
	}
	free(entries);
}

static void sysfs_close(void *state)
{
	struct files *files = state;
	char **path;

	for (size_t i = 0; (path = rs_queue_at(&files->paths, i)); i++)
		free(*path);
	rs_queue_free(&files->paths);
	free(files);
}

static int open_folders(const char *parent, const char *const *folders, void **state,
			struct rs_error *err)
{
	struct files *files = malloc(sizeof(*files));

	if (!files)
		return rs_out_of_memory(err);
	files->paths = RS_QUEUE_OF(char *);
	for (size_t i = 0; folders[i]; i++)
		list_folder(files, rs_path("%s%s", parent, folders[i]).text);
	if (!files->paths.count) {
		sysfs_close(files);
		return rs_fail(err, ENOENT, NULL, "no counters in %s%s", parent, folders[0]);
	}
	*state = files;
	return 0;
}

static int driver_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
		       struct rs_error *err)
{
	static const char *const folders[] = { "hw_counters", NULL };
	const struct rs_path parent = rs_is_switchdev(port) ? rs_sysfs_device_file(port, "")
							    : rs_sysfs_port_file(port, "");
	int64_t lifespan_ms;

	/*
	 * The kernel reuses a set of values for `lifespan` milliseconds, and for the jiffy after.
	 */
	*min_pace_ns = 0;
	if (rs_sysfs_read_integer(rs_path("%shw_counters/lifespan", parent.text).text,
				  &lifespan_ms) &&
	    lifespan_ms >= 0 && lifespan_ms <= MAX_LIFESPAN_MS)
		*min_pace_ns = lifespan_ms * RS_MS + JIFFY_NS;
	return open_folders(parent.text, folders, state, err);
}

static int port_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
		     struct rs_error *err)
{
	/* Older mlx4 drivers keep their 64-bit counters apart. */
	static const char *const folders[] = { "counters", "counters_ext", NULL };

	*min_pace_ns = PORT_PACE_NS;
	return open_folders(rs_sysfs_port_file(port, "").text, folders, state, err);
}

static int sysfs_read(void *state, struct rs_sample *sample, struct rs_error *err)
{
	const struct files *files = state;
	char **path;

	for (size_t i = 0; i < RS_MAX_SAMPLE_READINGS && (path = rs_queue_at(&files->paths, i));
	     i++) {
		uint64_t value = 0;
		bool valid = rs_sysfs_read_count(*path, &value);

		if (!rs_sample_add(sample, strrchr(*path, '/') + 1, value, valid))
			return rs_out_of_memory(err);
	}
	return 0;
}

/* Outside the first network namespace, a device's folder lacks what netlink still has. */
static void explain_missing_port(const struct rs_source_port *port, const struct rs_sample *working,
				 struct rs_missing *missing)
{
	missing->hidden = rs_sample_find(working, RS_SOURCE_DRIVER) &&
			  !rs_sample_find(working, RS_SOURCE_PORT) &&
			  !rs_exists(rs_sysfs_port_file(port, "hw_counters").text);
}

const struct rs_source_ops rs_sysfs_driver_source = {
	.source = RS_SOURCE_DRIVER,
	.method = "sysfs",
	.open = driver_open,
	.read = sysfs_read,
	.close = sysfs_close,
};

const struct rs_source_ops rs_sysfs_port_source = {
	.source = RS_SOURCE_PORT,
	.method = "sysfs",
	.names = &rs_rdma_names,
	.missing.counters = "RDMA bytes and errors in counters/",
	.explain_missing = explain_missing_port,
	.open = port_open,
	.read = sysfs_read,
	.close = sysfs_close,
};
