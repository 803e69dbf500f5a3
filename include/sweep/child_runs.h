/*
 * The driver of child runs: ordinary runs below a parent folder, all between the same ports and on
 * the same ECMP path, real or simulated. Create the driver and preview the link. Then, for each
 * run, take an rs_child_of() it, change what is to differ, and record it.
 */
#pragma once

#include "run/session.h"
#include "sim/simulate.h"

struct rs_run_driver {
	struct rs_session_config
		session; /* What each child starts from; its folder is the parent. */
	const struct rs_simulation *simulation; /* NULL on a real link. */
	json_t *preview; /* "settings" and "hosts" as in run.json. @session points into it. */
	bool link_lost;	 /* As the latest rs_driver_check_link() found. */
};

struct rs_child_run {
	const struct rs_run_driver *driver;
	struct rs_path folder;
	/* Of the flow, the simulator takes the size, QPs, depth, MTU, ToS and what simulate.h
	 * lists. */
	struct rs_session_config session;
	struct rs_scenario scenario; /* These two matter only to the simulator. */
	int64_t seed;
	/* Silent at first: the preview printed the notices, and events are in the folder. */
	struct rs_row_listener listener;
	bool recorded; /* The folder was made, which it may have been even if the run failed. */
};

/* Chooses the ECMP path, unless the flow has one. Connects to nothing. */
struct rs_run_driver rs_driver_create(const struct rs_session_config *session,
				      const struct rs_simulation *simulation);
/* Connects once without traffic, refuses a busy port, and pins the ports that were chosen. */
int rs_driver_preview(struct rs_run_driver *driver, const struct rs_notifier *notifier,
		      struct rs_error *err);
/* In place of a preview, pins the ports of a first child. Takes over its @manifest. */
void rs_driver_pin_ports(struct rs_run_driver *driver, json_t *manifest);
/* Connects without traffic, to find out whether the server and both ports can still be used. */
int rs_driver_check_link(struct rs_run_driver *driver, struct rs_error *err);
/* With @release_server, a server that was started for this one command is told to exit. */
void rs_driver_close(struct rs_run_driver *driver, bool release_server);

/* A run in the folder @name below the parent. */
struct rs_child_run rs_child_of(const struct rs_run_driver *driver, const char *name);
/* Children may be recorded on several threads at once. */
int rs_child_record(struct rs_child_run *child, struct rs_error *err);
