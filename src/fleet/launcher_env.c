#include "fleet/launcher_env.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "control/tcp.h"
#include "ports/ports.h"

#define EXAMPLE                                                                                    \
	"start it on every host: `mpirun -H a,b,c rocescope fleet --pattern ring -D 10`, or "      \
	"`srun -N 3 rocescope fleet --pattern ring -D 10`"

#define MPIRUN_KEY "OMPI_MCA_orte_precondition_transports"

/* Above `serve`'s port, and below those that the kernel hands out. */
enum { FIRST_PORT = 19000, PORTS = 1000 };

/* mpirun sends SIGKILL a second after SIGTERM; Slurm and torchrun usually wait 30 s. */
#define MPIRUN_GRACE_NS (600 * RS_MS)
#define SRUN_GRACE_NS (5 * RS_SECOND)

static const char *variable(const char *name)
{
	const char *text = getenv(name);

	return text ? text : "";
}

static const char *either(const char *name, const char *otherwise)
{
	return variable(name)[0] ? name : otherwise;
}

static int read_count(const char *name, size_t min, size_t max, size_t *count, struct rs_error *err)
{
	char shown[32];
	int64_t value;

	if (rs_parse_integer(variable(name), &value) && value >= (int64_t)min &&
	    value <= (int64_t)max) {
		*count = (size_t)value;
		return 0;
	}
	rs_copy_printable(shown, sizeof(shown), variable(name));
	return rs_refuse(err, EXAMPLE, "$%s is \"%s\", and fleet needs a number from %zu to %zu",
			 name, shown, min, max);
}

static int read_ranks(const char *size, const char *rank, const char *local_rank,
		      struct rs_launch *launch, struct rs_error *err)
{
	if (read_count(size, 1, RS_MAX_RANKS, &launch->size, err) ||
	    read_count(rank, 0, launch->size - 1, &launch->rank, err))
		return -err->code;
	return variable(local_rank)[0]
		       ? read_count(local_rank, 0, launch->size - 1, &launch->local_rank, err)
		       : 0;
}

/* Hashed (FNV-1a), because one of Open MPI's variables is a key that should stay in the job. */
static void name_job(const char *first, const char *second, struct rs_launch *launch)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);
	char text[1024];

	snprintf(text, sizeof(text), "%s/%s", variable(first), variable(second));
	for (const char *next = text; *next; next++)
		hash = (hash ^ (unsigned char)*next) * UINT64_C(0x100000001b3);
	snprintf(launch->job, sizeof(launch->job), "%016" PRIx64, hash);
	launch->tcp_port = FIRST_PORT + (int64_t)(hash % PORTS);
}

static void add_leader(struct rs_launch *launch, const char *name, size_t length)
{
	if (length && length < RS_HOST_NAME_SIZE && launch->leader_count < RS_MAX_LEADER_NAMES)
		rs_copy_printable(launch->leader[launch->leader_count++], length + 1, name);
}

/* From "2050490368.0;tcp://192.0.2.1,198.51.100.1:37375", which is where mpirun runs. */
static void add_mpiruns_addresses(struct rs_launch *launch, const char *uri)
{
	const char *next = strstr(uri, "tcp://");

	if (!next)
		return;
	next += strlen("tcp:/");
	do {
		size_t length = strcspn(++next, ",:;");

		add_leader(launch, next, length);
		next += length;
	} while (*next == ',');
}

static int read_mpirun(struct rs_launch *launch, struct rs_error *err)
{
	const char *mpirun = variable("OMPI_MCA_orte_hnp_uri");

	launch->launcher = "mpirun";
	launch->grace_ns = MPIRUN_GRACE_NS;
	if (read_ranks("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
		       launch, err))
		return -err->code;
	launch->secret = variable(MPIRUN_KEY);
	name_job(MPIRUN_KEY, "PMIX_NAMESPACE", launch);
	if (strcmp(variable("OMPI_COMM_WORLD_LOCAL_SIZE"), variable("OMPI_COMM_WORLD_SIZE")) == 0)
		add_leader(launch, RS_LOOPBACK, strlen(RS_LOOPBACK));
	/* Only rank 0 can tell that it is not on mpirun's host, and its refusal ends the job. */
	else if (launch->rank || strcmp(mpirun, variable("OMPI_MCA_orte_local_daemon_uri")) == 0)
		add_mpiruns_addresses(launch, mpirun);
	return 0;
}

/* "gpu[007-009,012]-r[1-2],login" starts with gpu007-r1. */
static void add_first_node(struct rs_launch *launch, const char *list)
{
	char name[RS_HOST_NAME_SIZE];
	size_t length = 0;
	bool in_range = false, past_first = false;

	for (; *list && (in_range || *list != ',') && length < sizeof(name) - 1; list++) {
		if (*list == '[' || *list == ']') {
			in_range = *list == '[';
			past_first = false;
		} else if (in_range && (*list == '-' || *list == ',')) {
			past_first = true;
		} else if (!past_first) {
			name[length++] = *list;
		}
	}
	name[length] = '\0';
	add_leader(launch, name, length);
}

static int read_srun(struct rs_launch *launch, struct rs_error *err)
{
	const char *step = either("SLURM_STEP_ID", "SLURM_STEPID");
	const char *nodes = variable(
		either("SLURM_STEP_NODELIST", either("SLURM_JOB_NODELIST", "SLURM_NODELIST")));
	const char *node_count = variable(either("SLURM_STEP_NUM_NODES", "SLURM_NNODES"));
	bool on_first_node = !variable("SLURM_NODEID")[0] || !strcmp(variable("SLURM_NODEID"), "0");

	launch->launcher = "srun";
	launch->grace_ns = SRUN_GRACE_NS;
	if (!variable(step)[0] && strcmp(variable("ENVIRONMENT"), "BATCH") == 0)
		return rs_refuse(err, EXAMPLE, "this is a batch script's own process, not srun's");
	if (read_ranks(either("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"), "SLURM_PROCID",
		       "SLURM_LOCALID", launch, err))
		return -err->code;
	name_job(either("SLURM_JOB_ID", "SLURM_JOBID"), step, launch);
	if (variable("SLURMD_NODENAME")[0])
		rs_copy_printable(launch->host, sizeof(launch->host), variable("SLURMD_NODENAME"));
	if (launch->size == 1 || strcmp(node_count, "1") == 0)
		add_leader(launch, RS_LOOPBACK, strlen(RS_LOOPBACK));
	else if (launch->rank || on_first_node)
		add_first_node(launch, nodes);
	return 0;
}

/* MASTER_PORT only names the job: torchrun listens there itself. */
static int read_torchrun(struct rs_launch *launch, struct rs_error *err)
{
	const char *master = variable("MASTER_ADDR");

	launch->launcher = "torchrun";
	launch->grace_ns = SRUN_GRACE_NS;
	if (read_ranks("WORLD_SIZE", "RANK", "LOCAL_RANK", launch, err))
		return -err->code;
	name_job("TORCHELASTIC_RUN_ID", "MASTER_PORT", launch);
	if (strcmp(variable("LOCAL_WORLD_SIZE"), variable("WORLD_SIZE")) == 0)
		master = RS_LOOPBACK;
	add_leader(launch, master, strlen(master));
	return 0;
}

int rs_launch_read(const char *leader, struct rs_launch *launch, struct rs_error *err)
{
	char host[RS_HOST_NAME_SIZE] = "", remedy[sizeof(err->remedy)];
	int ret;

	*launch = (struct rs_launch){ .secret = "" };
	gethostname(host, sizeof(host) - 1);
	rs_copy_printable(launch->host, sizeof(launch->host), host);
	/*
	 * The innermost launcher counts: torchrun's ranks inherit the variables of mpirun or srun,
	 * and mpirun's those of Slurm. A RANK without torchrun may be left over from a batch
	 * script.
	 */
	if (getenv("RANK") && (getenv("TORCHELASTIC_RUN_ID") ||
			       (!getenv("OMPI_COMM_WORLD_RANK") && !getenv("SLURM_PROCID"))))
		ret = read_torchrun(launch, err);
	else if (getenv("OMPI_COMM_WORLD_RANK"))
		ret = read_mpirun(launch, err);
	else if (getenv("SLURM_PROCID"))
		ret = read_srun(launch, err);
	else
		return rs_refuse(
			err, EXAMPLE,
			"fleet takes its rank from mpirun, srun or $RANK, and has none of them");
	if (leader) {
		launch->leader_count = 0;
		add_leader(launch, leader, strlen(leader));
	}
	if (ret || launch->leader_count)
		return ret;
	snprintf(remedy, sizeof(remedy), "add --leader %s", launch->rank ? "HOST" : launch->host);
	return rs_refuse(err, remedy, "%s does not tell the ranks which host has rank 0",
			 launch->launcher);
}

static bool is_on_one_host(const struct rs_launch *launch)
{
	const char *name = launch->leader[0];

	return launch->leader_count == 1 &&
	       (strcmp(name, RS_LOOPBACK) == 0 || strcmp(name, "localhost") == 0);
}

int rs_launch_set_bind(struct rs_launch *launch, const char *name, struct rs_error *err)
{
	struct in6_addr address;

	if ((!rs_parse_gid(name, &address) && !rs_tcp_interface_address(name, &address)) ||
	    IN6_IS_ADDR_UNSPECIFIED(&address) ||
	    (IN6_IS_ADDR_V4MAPPED(&address) && !address.s6_addr32[3]))
		return rs_refuse(
			err,
			"name an interface that every host has; `ip -brief address` lists them",
			"--bind %.64s is neither one address nor an interface of %s that has one",
			name, launch->host);
	rs_copy_printable(launch->bind, sizeof(launch->bind), rs_format_gid(&address).text);
	if (is_on_one_host(launch))
		memcpy(launch->leader[0], launch->bind, sizeof(launch->bind));
	return 0;
}

const char *rs_launch_bind(const struct rs_launch *launch)
{
	if (launch->bind[0])
		return launch->bind;
	return is_on_one_host(launch) ? RS_LOOPBACK : NULL;
}
