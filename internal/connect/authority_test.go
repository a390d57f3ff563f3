//go:build integration

package connect_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/connect"
)

// credentials are the files of a new authority and of one certificate that it
// signed, good for 127.0.0.1 as a server and as a client.
type credentials struct {
	connect.TLS
	keystore string // the key and the certificate in one file, as Kafka wants them
}

func newCredentials(t *testing.T) credentials {
	t.Helper()
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test peer"}, NotAfter: authority.NotAfter,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	encode := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			if err != nil {
				t.Fatal(err)
			}
			return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		}
	}
	authorityKey, leafKey := newKey(t), newKey(t)
	ca := encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey))
	cert := encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, authority, leafKey.Public(), authorityKey))
	key := encode("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(leafKey))
	return credentials{
		TLS:      connect.TLS{CA: writeFile(t, ca), Cert: writeFile(t, cert), Key: writeFile(t, key)},
		keystore: writeFile(t, key+cert),
	}
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}
