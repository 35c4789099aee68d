package embedetcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/snapshot"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// Backup copies the store of the member whose client port is at endpoint, a
// host:port or URL, to file. The file appears whole or not at all, and only its
// owner can read it. The member needs no quorum.
func Backup(ctx context.Context, endpoint string, secret *trust.Secret, file string) error {
	if _, hostport, isURL := strings.Cut(endpoint, "://"); isURL {
		endpoint = strings.TrimSuffix(hostport, "/")
	}
	if err := callOnce(ctx, endpoint, secret.EtcdClientTLS()); err != nil {
		return fmt.Errorf("cannot reach etcd at %s (%s): check that it runs, and has the same secret", endpoint, grpcstatus.Convert(err).Message())
	}
	_, err := snapshot.SaveWithVersion(ctx, zap.NewNop(), clientv3.Config{
		Endpoints: []string{endpoint},
		TLS:       secret.EtcdClientTLS(),
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 20 * time.Second}),
		},
	}, file)
	if err != nil {
		return fmt.Errorf("cannot back up etcd at %s to %s (%w): %s, and back it up again", endpoint, file, err,
			cmp.Or(diskRemedy(err), "see that it runs and that the file's folder exists"))
	}
	return nil
}

// callOnce makes one attempt at a call. etcd's own client would keep trying, and
// would not say what was wrong.
func callOnce(ctx context.Context, endpoint string, config *tls.Config) error {
	creds := insecure.NewCredentials()
	if config != nil {
		creds = credentials.NewTLS(config)
	}
	conn, err := grpc.NewClient("passthrough:///"+endpoint, grpc.WithTransportCredentials(creds), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	_, err = pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
	return err
}
