//go:build browser

package dashboard_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
)

// A proxy stands between the browser and a site, and can answer 503 in its place.
type proxy struct {
	url     string
	failing atomic.Value // the start of the paths that fail, or ""
	failed  atomic.Int64
}

// behindProxy gives the site a proxy's address. Call it before a tab is opened.
func (s *site) behindProxy() *proxy {
	target, err := url.Parse(s.URL())
	check(s.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0) // a page that is left cancels its requests
	p := &proxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if prefix, _ := p.failing.Load().(string); prefix != "" && strings.HasPrefix(r.URL.Path, prefix) {
			p.failed.Add(1)
			http.Error(w, `{"detail":"the issuer is down"}`, http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	p.url, s.proxy = server.URL, p
	return p
}

func (p *proxy) fail(prefix string) { p.failing.Store(prefix) }

// URL is where the browser finds the site.
func (s *site) URL() string {
	if s.proxy != nil {
		return s.proxy.url
	}
	return s.Server.URL()
}
