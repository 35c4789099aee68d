package gossip

// Member is an [Endpoint].
type Member = Endpoint

// Witness is a [Pinger].
type Witness = Pinger

// Witness is [Endpoint.Pinger].
func (e *Endpoint) Witness() *Pinger { return e.Pinger() }

// Sighting is [Pinger.Contact].
func (p *Pinger) Sighting(name string) Contact { return p.Contact(name) }
