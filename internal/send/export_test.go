package send

import (
	"crypto/x509"
	"time"
)

// Trust makes h accept a test server's certificate.
func (h *HTTP) Trust(certificate *x509.Certificate) {
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	h.pool.dialer.TLSClientConfig.RootCAs = roots
}

// Rest makes every pooled connection d older.
func (h *HTTP) Rest(d time.Duration) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	for _, conns := range h.pool.rested {
		for _, c := range conns {
			c.used = c.used.Add(-d)
		}
	}
}
