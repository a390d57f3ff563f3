package web

import (
	"net/http"
	"net/url"

	"github.com/credence-health/credence/internal/auth"
)

// contentPolicy lets a page load only our own files, and turn no text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps other sites from using a browser against the server.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		switch {
		case s.rebound(r):
			problemf(http.StatusMisdirectedRequest, "this server answers to localhost alone: behind a proxy, start it with --http.behind-proxy").write(w)
		case origins.Check(r) != nil && !s.fromEHRPage(r):
			problemf(http.StatusForbidden, "a page of another origin may not call this server").write(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// rebound reports a request for some other name, whose owner has pointed it at
// loopback to pass for our origin. Where there is TLS, the certificate stops that.
func (s *Server) rebound(r *http.Request) bool {
	return s.options.plain() && !auth.IsLoopback((&url.URL{Host: r.Host}).Hostname())
}
