package api

// Locality says how well the groups of one kind sit on the network.
type Locality struct {
	Kind   string `json:"kind"`
	Groups int    `json:"groups"`
	// InNode, InDomain and Crossing add up to Groups. A domain is the nearest
	// thing above a node: its NVLink domain if it has one, else its leaf switch.
	InNode   int `json:"in_node"`
	InDomain int `json:"in_domain"`
	Crossing int `json:"crossing"`
	// Tiers counts, nearest tier first, the groups that span more than one of its units.
	Tiers []TierCrossing `json:"tiers,omitempty"`
}

// TierCrossing counts the groups that leave a "node", an "nvlink" domain or a switch of "tierN".
type TierCrossing struct {
	Tier     string `json:"tier"`
	Crossing int    `json:"crossing"`
}
