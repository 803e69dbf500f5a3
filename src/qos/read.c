/* Puts a port's QoS together, and says why a part of it is hidden. */
#include "base/text.h"
#include "ports/ports.h"
#include "readers.h"
#include "sources/host_info.h"
#include "sources/netdev.h"

#define ON_THE_HOST                                                                                \
	"run `rocescope qos` on the host itself, or give the container the host's network"

static void explain(const struct rs_source_port *port, int error, struct rs_qos *qos)
{
	if (error == -NLE_NODEV)
		rs_qos_miss(qos, RS_QOS_DCB, ON_THE_HOST, "%s is not in this network namespace",
			    qos->netdev);
	else if (error != -NLE_OPNOTSUPP)
		rs_qos_miss(qos, RS_QOS_DCB, "compare with `dcb pfc show dev NETDEV`",
			    "dcbnl does not answer for %s: %s", qos->netdev, nl_geterror(error));
	else if (rs_is_function_of_another(rs_sysfs_netdev_file(port, qos->netdev, "device").text))
		rs_qos_miss(qos, RS_QOS_DCB,
			    "run `rocescope qos` on the host, for the physical function",
			    "%s is a virtual function, which has no DCB of its own", qos->netdev);
	else
		rs_qos_miss(qos, RS_QOS_DCB,
			    "in a virtual machine or a container, run `rocescope qos` on the host, "
			    "for the "
			    "physical port",
			    "%s has no DCB support", qos->netdev);
}

/* dcbnl is asked under --sysfs too: no file stands in for it. */
static void read_netdev(const struct rs_source_port *port, const char *netdev, struct rs_qos *qos)
{
	int error;

	rs_copy_printable(qos->netdev, sizeof(qos->netdev), netdev);
	error = rs_dcbnl_read(qos);
	if (error) {
		explain(port, error, qos);
	} else if (qos->pfc == RS_UNKNOWN && qos->priority_class[0] == RS_UNKNOWN) {
		/* The kernel lists no DSCP entries for such a driver either, whatever it trusts. */
		if (qos->trust == RS_TRUST_PCP)
			qos->trust = RS_UNKNOWN;
		rs_qos_miss(qos, RS_QOS_DCB, "ask the NIC vendor's own tool",
			    "the driver of %s gives neither PFC nor ETS in IEEE form", netdev);
	}
	rs_ofed_read_dcb(port, qos);
}

static void keep_first(void *context, const char *text)
{
	struct rs_qos_text *first = context;

	if (!first->text[0])
		rs_copy_printable(first->text, sizeof(first->text), text);
}

static void compare_member(const struct rs_source_port *port, const char *netdev,
			   struct rs_qos *qos)
{
	struct rs_qos member = rs_qos_unknown();
	struct rs_qos_text difference = { "" };

	member.tos_override = qos->tos_override;
	member.tos_rules = qos->tos_rules;
	read_netdev(port, netdev, &member);
	rs_qos_compare(qos, &member, &(struct rs_notifier){ keep_first, &difference });
	if (difference.text[0])
		rs_append(qos->bond_mismatch, sizeof(qos->bond_mismatch), "from %s to %s, %s",
			  qos->netdev, member.netdev, difference.text);
}

/* irdma takes no priority from the service level, and on a VLAN none from the DSCP map alone. */
static void read_intel_rule(const struct rs_source_port *port, struct rs_qos *qos)
{
	if (!port->device[0] ||
	    !rs_sysfs_holds(rs_sysfs_netdev_file(port, qos->netdev, "device/vendor").text,
			    "0x8086") ||
	    rs_is_soft_roce(port->device))
		return;
	if (rs_vlan_id(port) >= 0)
		qos->priority_from = RS_FROM_VLAN_MAP;
	else if (qos->trust == RS_TRUST_PCP)
		qos->priority_from = RS_FROM_TOS_BITS;
}

static void read_dcb(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct rs_netdevs netdevs = rs_physical_netdevs(port);

	if (netdevs.count)
		read_netdev(port, netdevs.names[0], qos);
	else if (netdevs.hidden)
		rs_qos_miss(qos, RS_QOS_DCB, ON_THE_HOST,
			    "the port's netdev is in another network namespace");
	else if (port->netdev && port->netdev[0])
		read_netdev(port, port->netdev, qos);
	else
		rs_qos_miss(qos, RS_QOS_DCB, "`rocescope qos --netdev NAME` reads one by name",
			    "sysfs names no netdev for the port");
	for (size_t i = 1; i < netdevs.count && !qos->bond_mismatch[0]; i++)
		compare_member(port, netdevs.names[i], qos);
	read_intel_rule(port, qos);
}

/* The folder exists only once root has made it, though the value outlasts it. */
static void read_rdma_cm_tos(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct rs_path path = rs_path("%s/kernel/config/rdma_cm/%s/ports/%u/default_roce_tos",
				      rs_sysfs_root(port->sysfs), port->device, port->port);
	int64_t tos;

	if (rs_sysfs_read_integer(path.text, &tos) && tos >= 0 && tos <= UINT8_MAX)
		qos->rdma_cm_tos = tos;
}

void rs_qos_read_part(const struct rs_source_port *port, enum rs_qos_part part, struct rs_qos *qos)
{
	if (part == RS_QOS_OVERRIDE) {
		rs_ofed_read_override(port, qos);
		read_rdma_cm_tos(port, qos);
	} else if (part == RS_QOS_DCB) {
		read_dcb(port, qos);
	} else {
		rs_congestion_read(port, qos);
	}
}

struct rs_qos rs_qos_read(const struct rs_source_port *port)
{
	struct rs_qos qos = rs_qos_unknown();

	for (enum rs_qos_part part = 0; part < RS_QOS_PARTS; part++)
		rs_qos_read_part(port, part, &qos);
	return qos;
}
