package model

// Hosts says which launchers have a copy of their job's store.
type Hosts struct {
	// StoreID is the store that they have. If it is not the one that holds this record,
	// then that one was founded by mistake, and its launchers must go to these.
	StoreID string `json:"store_id"`
	// Addresses are those of their coordinators.
	Addresses []string `json:"addresses"`
	// Shared is set for good once the store may outlive the launcher that founded it.
	Shared bool `json:"shared,omitempty"`
	// Invited has the address of each launcher, by its Process, that is to make a copy. Leader is the peer port to ask at.
	Invited map[string]string `json:"invited,omitempty"`
	Leader  string            `json:"leader,omitempty"`
}
