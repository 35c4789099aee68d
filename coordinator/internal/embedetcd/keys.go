package embedetcd

import (
	"os"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// peerKeys puts a member's keys in files, which is all that etcd's peer transport takes.
func peerKeys(secret *trust.Secret, write func(name string, content []byte) (path string, err error)) (info transport.TLSInfo, err error) {
	if secret == nil {
		return info, nil
	}
	info = transport.TLSInfo{
		ClientCertAuth: true,
		// Both ends check the role's name in place of an address.
		ServerName:          trust.EtcdMemberName,
		AllowedHostnames:    []string{trust.EtcdMemberName},
		SkipClientSANVerify: true,
	}
	cert, key := secret.EtcdMemberPEM()
	if info.CertFile, err = write("cert.pem", cert); err != nil {
		return info, err
	}
	if info.KeyFile, err = write("key.pem", key); err != nil {
		return info, err
	}
	info.TrustedCAFile, err = write("ca.pem", secret.CAPEM())
	return info, err
}

// keepInMemory writes a file that lasts until the member is closed. It is a temporary file where it cannot be in memory.
func (s *Server) keepInMemory(name string, content []byte) (string, error) {
	file, err := install.MemoryFile(name)
	release := func() { file.Close() }
	if err != nil {
		if file, err = os.CreateTemp("", "rankcoord-*-"+name); err != nil {
			return "", err
		}
		file.Close()
		release = func() { os.Remove(file.Name()) }
	}
	s.releases = append(s.releases, release)
	return file.Name(), os.WriteFile(file.Name(), content, 0o600)
}
