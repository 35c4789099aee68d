package probe

import (
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

var Label, WithholdTwins, WithinQuota = label, withholdTwins, withinQuota

// ReadFirstVendorFrom puts a source that may block in place of the first vendor's.
func (p *Prober) ReadFirstVendorFrom(source driver.Source) {
	p.monitors[0].source, p.monitors[0].inline = source, false
}
