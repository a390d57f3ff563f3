// Package dashboard holds the pages that a browser shows. They are plain ES
// modules and CSS, served as they are written, with no build step.
//
// The files hold no data and no secret. A page gets all that it shows from the
// API with the user's own token, so the API alone decides what a role may see.
package dashboard

import (
	"embed"
	"net/http"
	"path"
	"strings"
)

//go:embed static
var files embed.FS

// Handler serves the dashboard's files. Pages are addressed in the fragment,
// which keeps patient ids out of these requests, so only "/" is a page.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && (path.Ext(r.URL.Path) == "" || strings.HasSuffix(r.URL.Path, "/")) {
			http.NotFound(w, r) // rather than list a folder
			return
		}
		http.ServeFileFS(w, r, files, path.Join("static", r.URL.Path))
	})
}
