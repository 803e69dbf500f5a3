/* Several ports of one host: each alone, then all together. */
#pragma once

#include "report/dashboard.h"
#include "sweep/steps.h"

#define RS_RAILS_KIND "rails"

/* Half the clients that a server takes. */
enum { RS_MAX_RAILS = 32 };

struct rs_rail_port {
	char device[RS_DEVICE_NAME_SIZE]; /* Empty for any. */
	int64_t port;			  /* Or RS_ANY. */
};

struct rs_rail_list {
	size_t count;
	struct rs_rail_ends {
		struct rs_rail_port local, remote;
	} rails[RS_MAX_RAILS];
};

struct rs_rail_words {
	const char *devices;	    /* "all", or "mlx5_0,mlx5_1/2". */
	const char *remote_devices; /* One, as many, or NULL. */
	int64_t port;		    /* For a device that names none; or RS_ANY. */
};

/* @ports are this host's. A name that is not among them is kept, to fail as a rail of its own. */
int rs_list_rails(const struct rs_rail_words *words, const struct rs_queue *ports,
		  struct rs_rail_list *list, struct rs_error *err);

/*
 * Fails if a rail did. @recorded says whether the folder was made, and so holds all that was
 * measured.
 */
int rs_try_rails(const struct rs_steps_config *config, const struct rs_rail_list *list,
		 bool *recorded, struct rs_error *err);

/* What report.json holds, a new object. On failure: NULL, with @err set. */
json_t *rs_rails_report(const char *folder, struct rs_error *err);

/* Adds to such a @report, whose rails have their figures, what stands out among them. */
void rs_judge_rails(json_t *report);

void rs_print_rails(FILE *out, const json_t *report);
int rs_save_rails_table(const json_t *report, const char *folder, struct rs_error *err);
int rs_write_rails_script(const json_t *report, const struct rs_picture *picture,
			  struct rs_error *err);
