package gossip

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"
)

// Pings share memberlist's port but do not travel as its user messages.
// Those wait behind all news of members, are served last in, first out, hide
// their sender, and cannot be answered on the connection that brought them.
//
// A frame, in a datagram or on a connection, is frameMark, two bytes of length,
// and a message as JSON sealed with AES-GCM.
const (
	frameMark   = 'R' // memberlist's traffic starts with its label mark, 244
	frameHeader = 3
	maxFrame    = 1400 // also the largest datagram that memberlist is let to send
)

// kind says what a message wants of its receiver. Unknown kinds are ignored.
type kind int

const (
	kindPing   kind = iota + 1 // answer me
	kindRelay                  // pass this ping on to Target
	kindAnswer                 // here I am
)

// A message must stay readable by other releases, which meet during an upgrade.
type message struct {
	Kind kind `json:"kind"`
	// Nonce ties an answer to one ping, so an old answer proves nothing.
	Nonce string `json:"nonce,omitzero"`
	// Name is who is pinged, or who answers. JSON would alter a string that is
	// not UTF-8.
	Name []byte `json:"name,omitzero"`

	Target netip.AddrPort `json:"target,omitzero"`
	// Origin is the leader for which a relay pings. The answer repeats it, so
	// relays keep no state.
	Origin netip.AddrPort `json:"origin,omitzero"`
	// Relayed marks an answer that came back through a relay.
	Relayed bool `json:"relayed,omitzero"`

	// Host is the sender of a leader's ping, if that is a hosted coordinator.
	Host Target `json:"host,omitzero"`
	// Job is set on a peer's ping, and asks for a Report on the job with that uid.
	Job    string `json:"job,omitzero"`
	Report Report `json:"report,omitzero"`
}

// A Target is a process to ping.
type Target struct {
	Name string         `json:"name"`
	Addr netip.AddrPort `json:"addr"`
}

// A Report is what a node tells its peers of a job.
type Report struct {
	// Generation is the latest that the node has heard of.
	Generation int64 `json:"generation,omitzero"`
	// Member is whether the node has ranks in it.
	Member bool `json:"member,omitzero"`
	// Calm is how far back the node can rule out that the leader had its part
	// in giving any of the generation's ranks away.
	Calm time.Duration `json:"calm,omitzero"`
}

// deriveKey gives each protocol a key of its own. Without a secret anyone can
// derive it, which is why gossip then stays on loopback.
func deriveKey(secret []byte, protocol string) ([]byte, error) {
	return hkdf.Key(sha256.New, secret, nil, "rankcoord gossip "+protocol, 32)
}

// A codec turns messages into frames and back.
type codec struct{ aead cipher.AEAD }

func newCodec(secret []byte) (codec, error) {
	key, err := deriveKey(secret, "asks")
	if err != nil {
		return codec{}, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return codec{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return codec{aead}, err
}

func (c codec) seal(msg message) []byte {
	plain, _ := json.Marshal(msg) // no field's type can fail to encode
	size := len(plain) + c.aead.Overhead()
	frame := append(make([]byte, 0, frameHeader+size), frameMark)
	frame = binary.BigEndian.AppendUint16(frame, uint16(size))
	return c.aead.Seal(frame, nil, plain, nil)
}

// read takes one frame from r.
func (c codec) read(r io.Reader) (msg message, err error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return msg, err
	}
	size := binary.BigEndian.Uint16(header[1:])
	if header[0] != frameMark || size > maxFrame-frameHeader {
		return msg, errors.New("not a gossip message")
	}
	sealed := make([]byte, size)
	if _, err := io.ReadFull(r, sealed); err != nil {
		return msg, err
	}
	plain, err := c.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return msg, fmt.Errorf("sealed with another secret: %w", err)
	}
	err = json.Unmarshal(plain, &msg)
	return msg, err
}
