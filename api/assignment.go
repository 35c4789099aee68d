package api

import (
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Assignment is one rank's view of a plan.
type Assignment struct {
	Job            string `json:"job"`
	UID            string `json:"uid"`
	Generation     int64  `json:"generation"`
	Rank           int    `json:"rank"`
	WorldSize      int    `json:"world_size"`
	LocalRank      int    `json:"local_rank"`
	LocalWorldSize int    `json:"local_world_size"`
	Node           string `json:"node"`
	NodeRank       int    `json:"node_rank"`
	Nodes          int    `json:"nodes"`
	MasterAddr     string `json:"master_addr"`
	MasterPort     int    `json:"master_port"`
	Backend        string `json:"backend"`
	Device         Device `json:"device"`
	// SecondaryDevice is the rank's second device, else its first.
	SecondaryDevice Device `json:"secondary_device"`
	// Devices lists all of the rank's devices when it has more than one.
	Devices []Device `json:"devices,omitempty"`
	// VisibleDevices lists the devices of the mask in Env, by ordinal.
	VisibleDevices []DeviceRef `json:"visible_devices,omitempty"`
	Threads        int         `json:"threads"`
	InteropThreads int         `json:"interop_threads"`
	// Coordinates places the rank on every axis of every mesh.
	Coordinates map[string]int `json:"coordinates"`
	// Meshes gives the axes' order, slowest first, and their sizes in this generation.
	Meshes []groups.Mesh `json:"meshes,omitempty"`
	// Env is always applied, EnvDefaults only where the variable is unset.
	Env         map[string]string `json:"env,omitempty"`
	EnvDefaults map[string]string `json:"env_defaults,omitempty"`
	// Warnings say what had to be left out.
	Warnings []string `json:"warnings,omitempty"`
}

// Device is a device as its worker sees it.
type Device struct {
	device.Info
	// Ordinal is the device's place in the visible list that the assignment's Env sets.
	Ordinal int `json:"ordinal"`
}

// DeviceRef is enough of a device to find it again inside a container.
type DeviceRef struct {
	Index      int    `json:"index"`
	UUID       string `json:"uuid,omitempty"`
	Partition  string `json:"partition,omitempty"`
	PCIAddress string `json:"pci_address,omitempty"`
}

// Plan is one generation of a job, node by node.
type Plan struct {
	Job        string     `json:"job"`
	UID        string     `json:"uid"`
	Generation int64      `json:"generation"`
	WorldSize  int        `json:"world_size"`
	MasterAddr string     `json:"master_addr"`
	MasterPort int        `json:"master_port"`
	Nodes      []PlanNode `json:"nodes"`
}

// PlanNode is one node's part in a Plan. Its place in the list is its node rank.
type PlanNode struct {
	Name      string `json:"name"`
	Address   string `json:"address"`
	FirstRank int    `json:"first_rank"`
	Ranks     int    `json:"ranks"`
	// Devices are in local-rank order, the same number for each rank. A job on the CPU has none.
	Devices []device.Info `json:"devices,omitempty"`
	// Ports has one for each rank, for the frameworks that need that.
	Ports        []int    `json:"ports,omitempty"`
	Topology     []string `json:"topology,omitempty"`
	NVLinkDomain string   `json:"nvlink_domain,omitempty"`
}

// Preview is the plan that a job would get, worked out without submitting it.
type Preview struct {
	Plan     Plan       `json:"plan"`
	Locality []Locality `json:"locality"`
	// NameOrder is the locality that taking the nodes in the order of their names would give.
	NameOrder []Locality `json:"name_order"`
}
