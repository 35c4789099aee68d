# Settings for coord-agent --config FILE. Remove the # in front of a key to use it.
# Each key is also a flag (--data-dir) and a variable (COORD_DATA_DIR); a flag
# wins over a variable, and a variable over this file.

# One coordinator, or all of them: [head1, head2, head3].
coordinator: 127.0.0.1:7470

# The cluster's secret. The default is COORD_SECRET, else the file that
# `coordctl secret new` writes.
#secret_file: /etc/rankcoord/secret

# The default is the machine's name.
#name: gpu01

# What the agent remembers across a restart. The default is under the user's state folder.
#data_dir: /var/lib/rankcoord/agent

# debug, info, warn or error; text or json.
#log_level: info
#log_format: json

# --- The network

# Where workers ask. Containers use the socket.
#listen: 127.0.0.1:7480
#socket: /run/rankcoord/agent.sock

# The IP, interface or CIDR block at which other nodes reach this one; it becomes
# MASTER_ADDR. The default is the source address of the route to the coordinator.
#advertise: ib0

# By default the port after listen's.
#gossip_port: 7481

# Behind a firewall: the ports that may become MASTER_PORT.
#port_range: 29500-29599

# --- The devices

# Offer only one kind, or some of its indices.
#device: gpu:0,1,2,3

# The order of kinds, for jobs that name none.
#prefer: [gpu, cpu]

# Offer devices that other programs are using.
#allow_busy: true

# The NVIDIA Xids that fail a GPU, or changes to the usual set.
#fatal_xids: "+94,-109"

# Made-up devices, to try rankcoord on any machine.
#simulate: gpu=8

# --- The site's own check

# A shell line. A status other than 0 makes the node unfit, with its last line as the reason.
#health_check: sh /etc/rankcoord/health-check.sh
#health_check_timeout: 30s

# The time between the checks of an idle or spare node.
#health_check_interval: 30s

# --- The node's place

# The switches above the node, the top one first.
#topology: spine1/leaf2

# What a job's `select` matches. These win over the file's, which are K=V lines or a JSON object.
#labels: {pool: a}
#labels_file: /etc/rankcoord/labels

# --- Only where the coordinators use an existing etcd

#etcd_cacert: /etc/rankcoord/etcd-ca.crt
#etcd_cert: /etc/rankcoord/etcd.crt
#etcd_key: /etc/rankcoord/etcd.key
#etcd_user: rankcoord
#etcd_password_file: /etc/rankcoord/etcd-password
