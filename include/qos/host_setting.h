/*
 * The settings of this host that an experiment can change: the rate limits, and each driver's
 * DCQCN parameters. A kind of setting is one row, which the lease, journal and undo all work from.
 */
#pragma once

#include "base/files.h"
#include "qos/qos.h"

struct rs_nic {
	struct rs_path sysfs;
	char netdev[IF_NAMESIZE]; /* The physical one; of a bond, the first. Empty if none. */
	char name[96];		  /* The netdev, or else "DEVICE/PORT". */
	bool stand_in;		  /* Its limits are at most a file in a --sysfs tree. */
};

struct rs_nic rs_nic_of(const struct rs_source_port *port);

struct rs_limits {
	int64_t kbps[RS_CLASSES]; /* By traffic class; 0 for none. */
};

/* What a setting holds. The numbers that it does not use are 0. */
union rs_host_value {
	int64_t numbers[RS_CLASSES];
	struct rs_limits limits;
};

struct rs_host_setting {
	const struct rs_setting_kind *kind;
	char file[48];	 /* Below the driver's folder; empty for the rate limits. */
	char device[64]; /* What that folder is named for: a netdev, PCI address or RDMA device. */
	unsigned port;
	bool makes_folder; /* The device's folder in configfs exists only while we use it. */
};

/* Shell commands for root, which hold no quote. */
struct rs_setting_commands {
	char scripts[2][512]; /* Alternatives. An empty one does not apply. */
	char note[384];
};

struct rs_setting_kind {
	const char *key, *noun;		     /* "rate-limit", "rate limit" */
	const char *original_key, *held_key; /* In the journal. */
	const char *index;		     /* What its numbers go by; NULL if it has one. */
	size_t count;
	int64_t max;
	bool staged; /* A refused write may stay pending, so it too must be overwritten. */
	const struct rs_dcqcn_files *files;

	bool (*read)(const struct rs_nic *nic, const struct rs_host_setting *setting,
		     union rs_host_value *value);
	/* 0 or a negative errno value. Success does not mean that the driver holds @value. */
	int (*write)(const struct rs_nic *nic, const struct rs_host_setting *setting,
		     const union rs_host_value *value);
	struct rs_qos_text (*format)(const struct rs_host_setting *setting, int64_t number);
	/* What to try when @wanted became @applied. NULL if nothing is known. */
	const char *(*remedy)(int64_t wanted, int64_t applied, bool refused);
	struct rs_setting_commands (*commands)(const struct rs_host_setting *setting,
					       const union rs_host_value *from,
					       const union rs_host_value *to);
};

extern const struct rs_host_setting rs_rate_limits;

/* Fails, with the reason and a remedy, if we cannot set @port's limits. Writes nothing. */
int rs_limits_check(const struct rs_source_port *port, struct rs_error *err);
/*
 * The same for setting a DCQCN parameter to @number. @name is any that its vendor has for it.
 * Returns -ENOENT if the NIC shows no such parameter.
 */
int rs_dcqcn_find(const struct rs_source_port *port, const char *name, int64_t number,
		  struct rs_host_setting *setting, struct rs_error *err);

int rs_host_setting_read(const struct rs_nic *nic, const struct rs_host_setting *setting,
			 union rs_host_value *value, struct rs_error *err);

struct rs_setting_changes {
	char text[768]; /* "class 3 from 50 Gb/s to none, class 4 ..."; empty if none. */
};

struct rs_setting_changes rs_setting_changes(const struct rs_host_setting *setting,
					     const union rs_host_value *from,
					     const union rs_host_value *to);
/* "class 3", "rp_ai_rate" */
struct rs_qos_text rs_setting_label(const struct rs_host_setting *setting, size_t index);

/* A new object. */
json_t *rs_host_setting_to_json(const struct rs_host_setting *setting);
/* False unless its names are safe both in a path and in a shell. */
bool rs_host_setting_from_json(const json_t *json, struct rs_host_setting *setting);
