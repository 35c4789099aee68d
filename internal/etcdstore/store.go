// Package etcdstore keeps package model's records in etcd. It owns the keys,
// the transactions that keep them consistent, and the watches that follow them.
// It uses etcd's client only.
package etcdstore

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/install"
)

// DefaultPrefix is where the keys are unless an operator chooses otherwise.
const DefaultPrefix = "/rankcoord/"

// callTimeout bounds every call, since etcd's client would wait for ever.
const callTimeout = 5 * time.Second

// window is gRPC's flow-control window on a connection to etcd. Left to size it, gRPC
// answers each message after a pause with a ping, which triples the packets.
const window = 1 << 20

// Errors that retrying cannot mend.
var (
	ErrFormat     = errors.New("the store's format is not one that this version can read")
	ErrOtherStore = errors.New("a different store now answers at that address")
)

// Config says how to reach a store.
type Config struct {
	Endpoints      []string
	Prefix         string
	TLS            *tls.Config
	User, Password string
	// Dial, if set, makes the connections.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
}

// Store is a connection to one prefix of an etcd cluster.
type Store struct {
	client *clientv3.Client
	keys   keys
	// timeout bounds each transaction.
	timeout time.Duration
}

// forLease returns the store as the holder of a lease uses it. With a long lease
// it can afford to wait, and giving up on a busy etcd only to ask again would add to the load.
func (s *Store) forLease(ttl time.Duration) *Store {
	patient := *s
	patient.timeout = min(max(callTimeout, ttl/2), 6*callTimeout)
	return &patient
}

// DialOptions returns gRPC's settings for a connection to etcd.
func DialOptions() []grpc.DialOption {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, time.Second
	return []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: callTimeout}), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
	}
}

// Open returns at once, unless it has to log in; the connection is made, and made again, as needed.
func Open(cfg Config) (*Store, error) {
	options := DialOptions()
	if cfg.Dial != nil {
		options = append(options, grpc.WithContextDialer(cfg.Dial))
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: cfg.Endpoints, TLS: cfg.TLS, Username: cfg.User, Password: cfg.Password,
		DialTimeout: callTimeout,
		// A member that hangs or is cut off closes no connection, so news can be missed for the sum of the next two.
		DialKeepAliveTime:    10 * time.Second, // the least that gRPC allows
		DialKeepAliveTimeout: 3 * time.Second,
		DialOptions:          options,
		Logger:               zap.NewNop(),
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to etcd at %s: %w", strings.Join(cfg.Endpoints, ","), err)
	}
	prefix := DefaultPrefix
	if cfg.Prefix != "" {
		prefix = strings.TrimSuffix(cfg.Prefix, "/") + "/"
	}
	return &Store{client: client, keys: keys(prefix), timeout: callTimeout}, nil
}

// Close ends the connection. It revokes no lease.
func (s *Store) Close() { _ = s.client.Close() } // its only error is that it cancelled calls

// Prefix returns the prefix of the store's keys.
func (s *Store) Prefix() string { return string(s.keys) }

// Init returns the store's id, and first makes the store if there is none.
// A store in another format is left untouched.
func (s *Store) Init(ctx context.Context) (id string, err error) {
	id = NewID()
	resp, err := s.txn(ctx,
		when(absent(s.keys.format())),
		then(clientv3.OpPut(s.keys.format(), strconv.Itoa(Format)), clientv3.OpPut(s.keys.id(), id)),
		clientv3.OpGet(s.keys.format()), clientv3.OpGet(s.keys.id()))
	if err != nil || resp.Succeeded {
		return id, err
	}
	return string(value(got(resp, 1))), checkFormat(value(got(resp, 0)))
}

func checkFormat(format []byte) error {
	if string(format) != strconv.Itoa(Format) {
		return fmt.Errorf("%w: it has format %q, and this version, %s, knows format %d; run a newer rankcoord", ErrFormat, format, install.Version(), Format)
	}
	return nil
}

// NewID returns a random identifier that is safe in a key, a URL and a file name.
func NewID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// txn runs one transaction. If it returns an error, the transaction may have
// committed all the same, or may yet.
func (s *Store) txn(ctx context.Context, conditions []clientv3.Cmp, success []clientv3.Op, failure ...clientv3.Op) (*clientv3.TxnResponse, error) {
	return call(ctx, s.timeout, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return s.client.Txn(ctx).If(conditions...).Then(success...).Else(failure...).Commit()
	})
}

// call makes one request within a time.
func call[T any](ctx context.Context, timeout time.Duration, request func(context.Context) (T, error)) (resp T, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = UntilQueued(ctx, func() (err error) {
		resp, err = request(ctx)
		return err
	})
	return resp, unavailable(err)
}

// UntilQueued repeats a request that etcd has had no room to queue, and so has certainly not carried out.
func UntilQueued(ctx context.Context, request func() error) error {
	return await.Slowly.Until(ctx, request, func(err error) bool { return errors.Is(err, rpctypes.ErrTooManyRequests) })
}

// read gets some keys at one revision. A key that is missing gives nil.
func (s *Store) read(ctx context.Context, keys ...string) ([]*mvccpb.KeyValue, error) {
	gets := make([]clientv3.Op, len(keys))
	for i, key := range keys {
		gets[i] = clientv3.OpGet(key)
	}
	resp, err := s.txn(ctx, nil, gets)
	if err != nil {
		return nil, err
	}
	kvs := make([]*mvccpb.KeyValue, len(keys))
	for i := range kvs {
		kvs[i] = got(resp, i)
	}
	return kvs, nil
}

func unavailable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return api.Errorf(api.CodeUnavailable, "etcd did not answer in time")
	default:
		return api.Errorf(api.CodeUnavailable, "etcd: %v", err)
	}
}

func when(conditions ...clientv3.Cmp) []clientv3.Cmp { return conditions }
func then(ops ...clientv3.Op) []clientv3.Op          { return ops }

// unchanged holds while a key has the given revision; 0 stands for no key.
func unchanged(key string, revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", revision)
}

func absent(key string) clientv3.Cmp { return unchanged(key, 0) }

func holds(key, value string) clientv3.Cmp {
	return clientv3.Compare(clientv3.Value(key), "=", value)
}

// got returns the key that the i-th operation of a transaction found, or nil.
func got(resp *clientv3.TxnResponse, i int) *mvccpb.KeyValue {
	if kvs := resp.Responses[i].GetResponseRange().GetKvs(); len(kvs) > 0 {
		return kvs[0]
	}
	return nil
}

func value(kv *mvccpb.KeyValue) []byte { return kv.GetValue() }

func put(key string, record any) clientv3.Op { return clientv3.OpPut(key, encode(record)) }

func encode(record any) string {
	data, err := json.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("a %T cannot be stored: %v", record, err))
	}
	return string(data)
}

// decode returns the record in kv, or nil if kv is nil.
func decode[T any](kv *mvccpb.KeyValue) (*T, error) {
	if kv == nil {
		return nil, nil
	}
	record := new(T)
	if err := json.Unmarshal(kv.Value, record); err != nil {
		return nil, fmt.Errorf("the store's key %q is damaged: %w", kv.Key, err)
	}
	return record, nil
}
