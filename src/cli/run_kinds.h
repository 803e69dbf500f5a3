/* The kinds of run folder, and how `analyze` and `plot` treat each. */
#pragma once

#include "commands.h"
#include "report/dashboard.h"

struct rs_show_options {
	struct rs_input_options read;
	const char *out; /* Where the report and the picture go; NULL for nowhere. */
	struct rs_thresholds thresholds;
	bool json;
};

/* A kind leaves NULL what it lacks. A new one needs only those up to write_script. */
struct rs_kind {
	const char *name; /* The "kind" in its run.json, or a fleet's "pattern". */
	const char *stem; /* Of its picture. Without one, the kind takes no --out. */
	bool is_pdf;	  /* The picture that --out gets is a PDF, not a PNG. */
	/* Reads @folder, and gives what report.json holds. On failure: NULL, with @err set. */
	json_t *(*open)(const char *folder, struct rs_input_options read, struct rs_error *err);
	void (*print)(FILE *out, const json_t *report);
	/* Writes the picture's script, which holds its own data. */
	int (*write_script)(const char *folder, const json_t *report,
			    const struct rs_picture *picture, struct rs_error *err);
	/* Writes its CSV files beside the report. */
	int (*save_tables)(const json_t *report, const char *out, struct rs_error *err);
	int (*check_thresholds)(const json_t *report, struct rs_thresholds thresholds,
				struct rs_error *err);
	/* These replace all of the above for rs_show_kind() and for rs_plot_kind(). */
	int (*show)(const char *path, const struct rs_show_options *show, struct rs_error *err);
	int (*plot)(const char *path, struct rs_input_options read,
		    const struct rs_picture *picture, struct rs_error *err);
};

extern const struct rs_kind rs_ports_kind, rs_ab_kind, rs_sweep_kind, rs_rails_kind,
	rs_latency_kind, rs_fleet_kind, rs_diagnose_kind, rs_all_pairs_kind;

/* A file, or a folder that names no other kind, is a single run. */
const struct rs_kind *rs_kind_of(const char *path);

/* Reports on @folder, as its own command does at its end and as `analyze` does later. */
int rs_show_kind(const struct rs_kind *kind, const char *folder, const struct rs_show_options *show,
		 struct rs_error *err);
/* The same for a @report that is already open. */
int rs_show_report(const struct rs_kind *kind, const char *folder, const json_t *report,
		   const struct rs_show_options *show, struct rs_error *err);
/* Writes the script of @picture, and makes its folder. */
int rs_plot_kind(const struct rs_kind *kind, const char *folder, struct rs_input_options read,
		 const struct rs_picture *picture, struct rs_error *err);
