package model

// Faults is what one agent has found wrong with its machine's devices. It is
// stored under the machine's name, for the launchers that are started there later.
type Faults struct {
	// BootID is the boot for which the faults hold.
	BootID string `json:"boot_id"`
	// Devices maps a device's identity to the reason for which it has failed.
	Devices map[string]string `json:"devices"`
}
