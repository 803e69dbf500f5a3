/* The settings, and the verbs that describe devices, give their events and register memory. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "nullnic.h"

#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_get_device_list

enum { MAX_DEVICES = 32 };

struct settings settings;
static struct device devices[MAX_DEVICES];
static struct ibv_device *device_list[MAX_DEVICES + 1];

static int setting(const char *name, int preset)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : preset;
}

/* Takes the next number of a list with commas. */
static double next_number(char **list, double preset)
{
	return *list && **list ? strtod(*list + (**list == ','), list) : preset;
}

static const char *file_setting(const char *name)
{
	const char *path = getenv(name);

	return path && *path ? path : NULL;
}

__attribute__((constructor)) static void read_settings(void)
{
	char *rates = getenv("NULLNIC_GBPS"), *dip = getenv("NULLNIC_DIP");
	char *latency_us = getenv("NULLNIC_LATENCY_US");
	char *receive_rates = getenv("NULLNIC_RECEIVE_GBPS"), *path = getenv("NULLNIC_PATH");
	double gbps = 0, receive_gbps = 0;

	settings = (struct settings){
		.latency = next_number(&latency_us, 2) * 1e-6,
		.queue = setting("NULLNIC_QUEUE_US", 0) * 1e-6,
		.origin = now(),
		.profile = profile_named(getenv("NULLNIC_DRIVER")),
		.ece = setting("NULLNIC_ECE", 0),
		.event = setting("NULLNIC_EVENT", 0),
		.devices = setting("NULLNIC_DEVICES", 1),
		.ports = setting("NULLNIC_PORTS", 1),
		.fail_status = setting("NULLNIC_FAIL", 0),
		.lid = setting("NULLNIC_LID", 0),
		.lmc = setting("NULLNIC_LMC", 0),
		.drop = setting("NULLNIC_DROP", 0),
		.swap = setting("NULLNIC_SWAP", 0),
		.pings = setting("NULLNIC_PINGS", 0),
		.twice = setting("NULLNIC_TWICE", 0),
		.depth = setting("NULLNIC_DEPTH", 0),
		.extended = setting("NULLNIC_EXTENDED", 0),
		.sleeps = setting("NULLNIC_SLEEP", 0),
		.host = file_setting("NULLNIC_HOST"),
		.path_gbps = next_number(&path, 0),
		.down = file_setting("NULLNIC_DOWN"),
		.down_device = file_setting("NULLNIC_DOWN_DEVICE"),
		.log = file_setting("NULLNIC_LOG"),
		.fabric = file_setting("NULLNIC_FABRIC"),
	};
	settings.path_host = path && *path == ',' ? path + 1 : NULL;
	settings.dip_period = next_number(&dip, 0);
	settings.dip_length = next_number(&dip, 0);
	settings.dip_share = next_number(&dip, 0);
	if (settings.devices > MAX_DEVICES)
		settings.devices = MAX_DEVICES;
	if (settings.ports <= 0)
		settings.devices = 0;
	for (int i = 0; i < settings.devices; i++) {
		struct device *device = &devices[i];

		snprintf(device->base.name, sizeof(device->base.name), "null%d", i);
		device->base.node_type = IBV_NODE_CA;
		device->base.transport_type = IBV_TRANSPORT_IB;
		device->gbps = gbps = next_number(&rates, gbps);
		device->receive_gbps = receive_gbps = next_number(&receive_rates, receive_gbps);
		device->lid = settings.lid ? settings.lid + (i << settings.lmc) : 0;
		device_list[i] = &device->base;
	}
}

/* A line is one write, at the close, so those of several processes do not mix. */
void log_call(const char *call, const char *fields, ...)
{
	FILE *log = settings.log ? fopen(settings.log, "ae") : NULL;
	va_list values;

	if (!log)
		return;
	fprintf(log, "{\"call\":\"%s\",\"pid\":%d", call, getpid());
	va_start(values, fields);
	vfprintf(log, fields, values);
	va_end(values);
	fputs("}\n", log);
	fclose(log);
}

int gethostname(char *name, size_t size)
{
	struct utsname machine;

	uname(&machine);
	snprintf(name, size, "%s", settings.host ? settings.host : machine.nodename);
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count)
{
	if (count)
		*count = settings.devices;
	return device_list;
}

void ibv_free_device_list(struct ibv_device **list)
{
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct context *whole = calloc(1, sizeof(*whole));
	int ends[2];

	if (!whole || pipe2(ends, O_CLOEXEC)) {
		free(whole);
		return NULL;
	}
	whole->event_writer = ends[1];
	whole->verbs.context = (struct ibv_context){
		.device = device,
		.cmd_fd = -1,
		.async_fd = ends[0],
		.num_comp_vectors = 1,
		.ops = { .post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq },
	};
	if (settings.extended)
		extend_context(&whole->verbs);
	return &whole->verbs.context;
}

int ibv_close_device(struct ibv_context *context)
{
	close(context->async_fd);
	close(context_of(context)->event_writer);
	free(context_of(context));
	return 0;
}

void raise_event(struct ibv_context *context, struct ibv_async_event event)
{
	if (write(context_of(context)->event_writer, &event, sizeof(event)) < 0)
		abort();
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	return read(context->async_fd, event, sizeof(*event)) == sizeof(*event) ? 0 : -1;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
	log_call("ack_async_event", ",\"type\":%d", event->event_type);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr){
		.vendor_id = settings.profile.vendor_id,
		.vendor_part_id = settings.profile.part_id,
		.max_mr_size = UINT64_MAX,
		.max_qp = 4096,
		.max_qp_wr =
			settings.profile.max_depth ? (int)settings.profile.max_depth : MAX_QUEUE,
		.max_sge = 30,
		.max_cq = 4096,
		.max_cqe = MAX_CQE,
		.max_qp_rd_atom = MAX_READS,
		.max_qp_init_rd_atom = MAX_READS,
		.phys_port_cnt = settings.ports,
	};
	return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out)
{
	struct ibv_port_attr *attr = (struct ibv_port_attr *)out;
	bool down = settings.down && access(settings.down, F_OK) == 0 &&
		    (!settings.down_device || !strcmp(settings.down_device, context->device->name));

	attr->state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE;
	attr->phys_state = down ? 3 : 5; /* Disabled, LinkUp */
	attr->max_mtu = attr->active_mtu = IBV_MTU_4096;
	attr->max_msg_sz = 1U << 30;
	attr->gid_tbl_len = 1;
	attr->active_width = 2;	  /* 4X */
	attr->active_speed = 128; /* NDR */
	attr->link_layer = settings.lid ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
	attr->lid = ((struct device *)context->device)->lid;
	attr->lmc = settings.lmc;
	return 0;
}

/* On Ethernet all have the loopback address, which leaves only their names to pair them by. */
int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	int lid = ((struct device *)context->device)->lid;

	if (lid)
		*gid = (union ibv_gid){ .raw = { 0xfe, 0x80, [13] = port, lid >> 8, lid & 0xff } };
	else
		*gid = (union ibv_gid){ .raw = { [10] = 0xff, 0xff, 127, 0, 0, 1 } };
	return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	*entry = (struct ibv_gid_entry){
		.port_num = port,
		.gid_type = settings.lid ? IBV_GID_TYPE_IB : IBV_GID_TYPE_ROCE_V2,
		.ndev_ifindex = !settings.lid,
	};
	return ibv_query_gid(context, port, 0, &entry->gid);
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t room, uint32_t flags, size_t size)
{
	if (room < (size_t)settings.ports)
		return -EINVAL;
	for (int i = 0; i < settings.ports; i++)
		_ibv_query_gid_ex(context, i + 1, 0, &entries[i], flags, size);
	return settings.ports;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct pd *pd = calloc(1, sizeof(*pd));

	if (pd)
		pd->base.context = context;
	return (struct ibv_pd *)pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	free(pd);
	return 0;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	struct ibv_mr *mr = malloc(sizeof(*mr));
	uint32_t key = new_key();
	struct region *region = region_for(key);

	log_call("reg_mr", ",\"length\":%zu,\"access\":%d", length, access);
	if (!mr)
		return NULL;
	*mr = (struct ibv_mr){ pd->context, pd, addr, length, key, key, key };
	*region = (struct region){ 0, getpid(), access, (uintptr_t)addr, length };
	region->key = key;
	return mr;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned access)
{
	return ibv_reg_mr(pd, addr, length, (int)access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	if (settings.profile.name)
		log_call("dereg_mr", ",\"shared_lines\":%" PRIu64, take_shared_lines());
	region_for(mr->lkey)->key = 0;
	free(mr);
	return 0;
}
