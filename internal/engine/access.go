package engine

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
)

const loopback = "127.0.0.1"

// access is what stays the same across restarts, so that clients reconnect and links keep working.
type access struct {
	Admin  string `json:"admin_token"`
	Reader string `json:"reader_token"`
	UIPort int    `json:"ui_port"`
}

// openAccess loads or makes the tokens, and listens for the UI, on its last port if that is free.
func (e *Engine) openAccess(ctx context.Context) (access, net.Listener, error) {
	var a access
	path := e.path(accessFile)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		a = access{Admin: rand.Text(), Reader: rand.Text()}
	case err != nil:
		return a, nil, err
	case json.Unmarshal(data, &a) != nil || a.Admin == "" || a.Reader == "":
		return a, nil, fmt.Errorf("%s is damaged: delete it, and new tokens will be made", path)
	}
	listener, port, err := listen(ctx, a.UIPort)
	if err != nil {
		if listener, port, err = listen(ctx, 0); err != nil {
			return a, nil, err
		}
	}
	if port != a.UIPort {
		a.UIPort = port
		if data, err = json.Marshal(a); err == nil {
			err = renameio.WriteFile(path, data, 0o600)
		}
		if err != nil {
			return a, nil, errors.Join(err, listener.Close())
		}
	}
	return a, listener, nil
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func listen(ctx context.Context, port int) (net.Listener, int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(port))
	if err != nil {
		return nil, 0, err
	}
	return listener, listener.Addr().(*net.TCPAddr).Port, nil
}

// GetClaims gives each token its role, and anyone else none.
func (a access) GetClaims(info *authorization.AuthInfo) (*authorization.Claims, error) {
	switch token := strings.TrimPrefix(info.AuthToken, "Bearer "); {
	case sameToken(token, a.Admin):
		return &authorization.Claims{Subject: "dualring", System: authorization.RoleAdmin}, nil
	case sameToken(token, a.Reader):
		return &authorization.Claims{Subject: "reader", System: authorization.RoleReader}, nil
	}
	return &authorization.Claims{}, nil
}

func sameToken(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// internodeTLS closes the history and matching ports, which check no token, with a certificate that
// exists only in this process.
func internodeTLS() (config.GroupTLS, error) {
	const name = "engine.internal"
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return config.GroupTLS{}, err
	}
	template := &x509.Certificate{
		DNSNames: []string{name}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return config.GroupTLS{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return config.GroupTLS{}, err
	}
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	cert := encode("CERTIFICATE", certDER)
	return config.GroupTLS{
		Server: config.ServerTLS{
			CertData: cert, KeyData: encode("PRIVATE KEY", keyDER),
			ClientCAData: []string{cert}, RequireClientAuth: true,
		},
		Client: config.ClientTLS{ServerName: name, RootCAData: []string{cert}},
	}, nil
}
