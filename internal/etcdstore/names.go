package etcdstore

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// The names that jobs have had are kept in a Bloom filter of 256 parts, so that
// the record has a fixed size and yet never forgets one. It errs only by taking
// a new name for a used one: about one in 4,000, after 100,000 names.
const (
	namesPartBytes = 1 << 10
	bitsPerName    = 6
)

// nameUse is what a transaction needs in order to record that a job has had a name.
type nameUse struct {
	again     bool // the name is on record already
	condition clientv3.Cmp
	record    clientv3.Op
}

func (s *Store) useName(ctx context.Context, name string) (nameUse, error) {
	hash := sha256.Sum256([]byte(name))
	key := s.keys.names(hash[0])
	kvs, err := s.read(ctx, key)
	if err != nil {
		return nameUse{}, err
	}
	var stored []byte
	if err := assign(&stored, kvs[0]); err != nil {
		return nameUse{}, err
	}
	part, again := make([]byte, namesPartBytes), true
	copy(part, stored)
	for i := range bitsPerName {
		bit := binary.BigEndian.Uint16(hash[1+2*i:]) % (8 * namesPartBytes)
		again = again && part[bit/8]&(1<<(bit%8)) != 0
		part[bit/8] |= 1 << (bit % 8)
	}
	return nameUse{again: again, condition: unchanged(key, kvs[0].GetModRevision()), record: put(key, part)}, nil
}
