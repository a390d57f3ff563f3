package web

import (
	"context"
	_ "embed" // for the OpenAPI document
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/credence-health/credence/internal/admin"
	"github.com/credence-health/credence/internal/auth"
)

// A route is one operation of the API.
type route struct {
	pattern string
	// roles may call it. A caller acts in the first of them that they have.
	roles []auth.Role
	// link takes the secret of a sign-in link in place of a token. The handler checks it.
	link bool
	// ehr takes an EHR's JWT in place of a token.
	ehr bool
	// free spares the caller's quota, so that whoever floods with a stolen session cannot keep its owner from ending it.
	free bool
	// reads is how the log of reads names a call, for a route that returns patient data.
	reads auth.What
	// long marks a route that bounds its own time and concurrency.
	long bool
	// handle returns the body to send as JSON, or nil if it has answered by itself.
	handle func(context.Context, *call) (any, error)
}

// patientPaths starts the paths whose {id} is a patient.
const patientPaths = " /v1/patients/{id}/"

func (s *Server) routes() []route {
	var (
		anyone   = auth.Roles()
		readers  = []auth.Role{auth.Officer, auth.Clinician, auth.Patient}
		staff    = []auth.Role{auth.Officer, auth.Clinician}
		auditors = []auth.Role{auth.Officer, auth.Patient, auth.Proxy}
		admins   = []auth.Role{auth.Admin}
		officers = []auth.Role{auth.Officer}
	)
	return []route{
		{pattern: "GET /v1/openapi.yaml", roles: anyone, handle: describe},
		{pattern: "GET /v1/me", roles: anyone, handle: me},
		{pattern: "POST /v1/session", link: true, handle: s.signIn},
		{pattern: "DELETE /v1/session", roles: anyone, free: true, handle: s.signOut},
		{pattern: "POST /v1/events", roles: []auth.Role{auth.Ingest, auth.Admin}, long: true, handle: s.postEvents},
		{pattern: "POST /v1/checks", roles: admins, long: true, handle: s.postCheck},
		{pattern: "POST /v1/fhir", roles: []auth.Role{auth.Ingest}, long: true, handle: s.postNotification},
		{pattern: "PUT /v1/fhir/{type}/{id}", roles: []auth.Role{auth.Ingest}, long: true, handle: s.putResource},
		{pattern: "DELETE /v1/fhir/{type}/{id}", roles: []auth.Role{auth.Ingest}, handle: s.deleteResource},
		{pattern: "GET /v1/patients/{id}/records", roles: staff, reads: auth.ReadRecords, handle: s.listRecords},
		{pattern: "POST /v1/patients/{id}/audits", roles: auditors, reads: auth.ReadAudit, handle: s.audit},
		{pattern: "GET /v1/patients/{id}/recommendations", roles: auditors, reads: auth.ReadRecommendations, handle: s.recommend},
		{pattern: "GET /v1/agents", roles: staff, handle: s.listAgents},
		{pattern: "GET /v1/agents/{kind}/{id}", roles: staff, handle: s.getAgent},
		{pattern: "GET /v1/agents/{kind}/{id}/evidence", roles: officers, handle: s.listEvidence},
		{pattern: "GET /v1/agents/{kind}/{id}/records", roles: officers, reads: auth.ReadAgentRecords, handle: s.listAgentRecords},
		{pattern: "POST /v1/patients/{id}/confirmations", roles: []auth.Role{auth.Clinician}, reads: auth.ReadConfirmation, handle: s.confirm},
		{pattern: "GET /cds-services", ehr: true, handle: discoverHooks},
		{pattern: "POST /cds-services/{id}", ehr: true, reads: auth.ReadHook, handle: s.answerHook},
		{pattern: "POST /cds-services/{id}/feedback", ehr: true, handle: s.takeFeedback},
		{pattern: "GET /v1/overview", roles: officers, handle: s.overview},
		{pattern: "GET /v1/cases", roles: officers, reads: auth.ReadCases, handle: s.listCases},
		{pattern: "GET /v1/cases/{id}", roles: officers, reads: auth.ReadCase, handle: s.getCase},
		{pattern: "GET /v1/cases/{id}/care", roles: officers, reads: auth.ReadCase, handle: s.getCare},
		{pattern: "POST /v1/cases/{id}/reviews", roles: officers, reads: auth.ReadCase, handle: s.reviewCase},
		{pattern: "GET /v1/readers/{id}/accesses", roles: officers, reads: auth.ReadReader, handle: s.listReadsBy},
		{pattern: "GET /v1/reads", roles: officers, reads: auth.ReadReads, handle: s.listReads},
		{pattern: "GET /v1/loads", roles: admins, handle: s.listLoads},
		{pattern: "DELETE /v1/loads/{id}", roles: admins, handle: s.undoLoad},
		{pattern: "GET /v1/patients/{id}/erasure", roles: admins, handle: s.erasure(admin.Admin.Preview)},
		{pattern: "DELETE /v1/patients/{id}", roles: admins, handle: s.erasure(admin.Admin.Erase)},
		{pattern: "GET /v1/holds", roles: admins, handle: s.listHolds},
		{pattern: "PUT /v1/patients/{id}/holds", roles: admins, handle: s.hold(admin.Admin.Hold)},
		{pattern: "DELETE /v1/patients/{id}/holds", roles: admins, handle: s.hold(admin.Admin.Release)},
		{pattern: "GET /v1/stream", roles: readers, reads: auth.ReadStream, long: true, handle: s.stream},
	}
}

// probes are all that answers with no token, apart from the dashboard's files.
func (s *Server) probes() map[string]http.Handler {
	probe := func(check func() error) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if err := check(); err != nil {
				unavailable(err.Error()).write(w)
				return
			}
			_, _ = io.WriteString(w, "ok\n")
		}
	}
	return map[string]http.Handler{
		"GET /healthz": probe(func() error { return nil }),
		"GET /readyz":  probe(s.backend.Ready),
		"GET /metrics": promhttp.HandlerFor(s.settings.Metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 8}),
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, probe := range s.probes() {
		mux.Handle(pattern, probe)
	}
	for _, rt := range s.routes() {
		mux.Handle(rt.pattern, s.endpoint(rt))
	}
	mux.Handle("/v1/", s.endpoint(route{pattern: "/v1/", roles: auth.Roles(), handle: missing(mux)}))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if s.settings.Dashboard == nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
			problemf(http.StatusNotFound, "the API is under /v1").write(w)
			return
		}
		s.settings.Dashboard.ServeHTTP(w, r)
	})
	return s.guard(s.allowEHRs(mux))
}

// missing answers what no route does, which the mux would do in plain text and with no token.
func missing(mux *http.ServeMux) func(context.Context, *call) (any, error) {
	return func(_ context.Context, c *call) (any, error) {
		allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete}, func(method string) bool {
			_, pattern := mux.Handler(&http.Request{Method: method, URL: c.r.URL})
			return pattern == c.r.Pattern
		})
		if len(allowed) == 0 {
			return nil, problemf(http.StatusNotFound, "there is no such route: see /v1/openapi.yaml")
		}
		c.w.Header().Set("Allow", strings.Join(allowed, ", "))
		return nil, problemf(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " and "))
	}
}

//go:embed openapi.yaml
var openAPI []byte

func describe(_ context.Context, c *call) (any, error) {
	c.w.Header().Set("Content-Type", "application/yaml")
	_, _ = c.w.Write(openAPI)
	return nil, nil
}
