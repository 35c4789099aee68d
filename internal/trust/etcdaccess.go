package trust

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
)

// EtcdAccess is how to get into an existing etcd, whose credentials are its
// operator's and owe nothing to the secret. It prints and logs without the
// password.
type EtcdAccess struct {
	CACert   string // PEM file of the authorities to trust; "" is the system's
	Cert     string // PEM file of the client's certificate
	Key      string // PEM file of that certificate's key
	User     string
	Password string `json:"-"`
}

// TLS returns the client configuration, or nil if no file is named.
func (a EtcdAccess) TLS() (*tls.Config, error) {
	if a.CACert == "" && a.Cert == "" && a.Key == "" {
		return nil, nil
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CACert != "" {
		var err error
		if cfg.RootCAs, err = ReadAuthorities(a.CACert); err != nil {
			return nil, fmt.Errorf("cannot read etcd's CA certificate: %w", err)
		}
	}
	if a.Cert != "" || a.Key != "" {
		pair, err := loadKeyPair(a.Cert, a.Key)
		if err != nil {
			return nil, fmt.Errorf("etcd's client certificate: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}

// ReadAuthorities returns the certificates in a PEM file.
func ReadAuthorities(file string) (*x509.CertPool, error) {
	data, err := ReadFile(file, 16<<20)
	if err != nil {
		return nil, err
	}
	if text, err := DecodeText(data); err == nil { // a bundle's comments may be in any encoding
		data = []byte(text)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

func (a EtcdAccess) String() string {
	return fmt.Sprintf("{ca %q, cert %q, key %q, user %q}", a.CACert, a.Cert, a.Key, a.User)
}

// GoString is the same as String.
func (a EtcdAccess) GoString() string { return a.String() }

// LogValue is the same as String.
func (a EtcdAccess) LogValue() slog.Value { return slog.StringValue(a.String()) }
