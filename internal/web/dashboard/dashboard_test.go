package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/web/dashboard"
)

// Under nosniff a browser refuses a module or a style sheet of the wrong type.
func TestHandlerServesFilesAndListsNoFolder(t *testing.T) {
	for _, c := range []struct {
		path        string
		status      int
		contentType string
	}{
		{"/", http.StatusOK, "text/html"},
		{"/js/main.js", http.StatusOK, "text/javascript"},
		{"/css/theme.css", http.StatusOK, "text/css"},
		{"/icon.svg", http.StatusOK, "image/svg+xml"},
		{"/js", http.StatusNotFound, "text/plain"},
		{"/js/", http.StatusNotFound, "text/plain"},
		{"/js/missing.js", http.StatusNotFound, "text/plain"},
		{"/dashboard.go", http.StatusNotFound, "text/plain"},
	} {
		w := httptest.NewRecorder()
		dashboard.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, c.path, nil))
		if got := w.Header().Get("Content-Type"); w.Code != c.status || !strings.HasPrefix(got, c.contentType) {
			t.Errorf("%s: got %d %s, want %d %s", c.path, w.Code, got, c.status, c.contentType)
		}
	}
}
