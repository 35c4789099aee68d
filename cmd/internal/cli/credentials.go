package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// SecretFlag is --secret-file.
type SecretFlag struct{ file string }

// Add adds the flag to a set.
func (s *SecretFlag) Add(flags *pflag.FlagSet) {
	flags.StringVar(&s.file, "secret-file", "", "the cluster's secret `FILE` (default: COORD_SECRET, else the one that 'coordctl secret new' writes)")
}

// Load returns the cluster's secret, or "" if there is none.
func (s *SecretFlag) Load() (string, error) { return trust.Load(s.file) }

// EtcdFlags is the credentials of an existing etcd.
type EtcdFlags struct {
	access       trust.EtcdAccess
	passwordFile string
}

// Add adds the flags to a set.
func (e *EtcdFlags) Add(flags *pflag.FlagSet) {
	flags.StringVar(&e.access.CACert, "etcd-cacert", "", "an existing etcd's certificate authority `FILE`")
	flags.StringVar(&e.access.Cert, "etcd-cert", "", "a client certificate `FILE` for an existing etcd")
	flags.StringVar(&e.access.Key, "etcd-key", "", "the key `FILE` of --etcd-cert")
	flags.StringVar(&e.access.User, "etcd-user", "", "the `USER` for an existing etcd")
	flags.StringVar(&e.passwordFile, "etcd-password-file", "", "the password `FILE` of --etcd-user (default: COORD_ETCD_PASSWORD)")
}

// Load reads the password.
func (e *EtcdFlags) Load() (trust.EtcdAccess, error) {
	access := e.access
	access.Password = os.Getenv("COORD_ETCD_PASSWORD")
	if e.passwordFile != "" {
		password, err := document.ReadFile(e.passwordFile)
		if err != nil {
			return access, fmt.Errorf("reading --etcd-password-file: %w", err)
		}
		access.Password = strings.TrimRight(password, "\n")
	}
	return access, nil
}
