package driver

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/rankcoord/rankcoord/probe/device"
)

// A child is this program, run under ChildName with a library's name as its one
// argument. Each line on its standard input asks for a reading. It answers with
// messages on standard output, marked because libraries print there too.
const (
	ChildName     = "rankcoord-probe"
	messagePrefix = ChildName + ": "
)

// message is an event if it has one, and otherwise the answer to a request.
type message struct {
	Event   *event    `json:"event,omitempty"`
	Devices []Reading `json:"devices,omitempty"`
	Error   string    `json:"error,omitempty"`
}

type event struct {
	Device device.Info `json:"device"`
	Reason string      `json:"reason"`
}

// ServeIfChild takes this process over, never to return, if it was started to serve a vendor's library.
func ServeIfChild(vendors []*Vendor) {
	if len(os.Args) != 2 || os.Args[0] != ChildName {
		return
	}
	for _, v := range vendors {
		if v.Library != nil && v.Library.Name == os.Args[1] {
			serve(v.Library, os.Stdin, os.Stdout)
			os.Exit(0)
		}
	}
	fmt.Fprintf(os.Stderr, "%s: unknown library %q\n", ChildName, os.Args[1])
	os.Exit(2)
}

// serve answers requests until they end, as they do however the parent dies.
// It then returns even if a call into the library never has.
func serve(lib *Library, requests io.Reader, out io.Writer) {
	send := func(m message) {
		payload, _ := json.Marshal(m) // plain data
		fmt.Fprintf(out, "\n%s%s\n", messagePrefix, payload)
	}
	asked := make(chan struct{}, 1)
	go func() {
		read := loadOrFail(lib, func(d device.Info, reason string) { send(message{Event: &event{d, reason}}) })
		for range asked {
			if devices, err := read(); err != nil {
				send(message{Error: err.Error()})
			} else {
				send(message{Devices: devices})
			}
		}
	}()
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		asked <- struct{}{}
	}
}

// loadOrFail returns the library's reading function, or one that says why there is none.
func loadOrFail(lib *Library, fault func(device.Info, string)) (read func() ([]Reading, error)) {
	path, err := lib.Find(new(Host))
	if err == nil {
		read, err = lib.Load(path, fault)
	}
	if err != nil {
		return func() ([]Reading, error) { return nil, err }
	}
	return read
}
