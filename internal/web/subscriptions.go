package web

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/producers/fhir"
)

// A FHIR server delivers to the endpoint /v1/fhir as if that were another server: in R4 each
// resource by PUT, and in later versions a Bundle by POST. It reads nothing but the status of
// the answer, so only what is durable gets a 2xx. A token's deliveries of one day are one load.

// subscriptionOrigin names a delivery in refusals and in the list of loads.
const subscriptionOrigin = "FHIR subscription"

// A resourceName is what a body says that it is.
type resourceName struct {
	Type string `json:"resourceType"`
	ID   string `json:"id"`
}

func (s *Server) putResource(ctx context.Context, c *call) (any, error) {
	return s.receive(ctx, c, func(name resourceName) error {
		if name != (resourceName{c.r.PathValue("type"), c.r.PathValue("id")}) {
			return badRequest("the resourceType and id in the body must be those in the path")
		}
		return nil
	})
}

func (s *Server) postNotification(ctx context.Context, c *call) (any, error) {
	return s.receive(ctx, c, func(resourceName) error { return nil })
}

const payloadRemedy = "have the subscription send whole resources, as application/fhir+json"

func (s *Server) receive(ctx context.Context, c *call, check func(resourceName) error) (any, error) {
	var out *receipt
	err := s.withBody(ctx, c, func(body []byte) (err error) {
		var name resourceName
		if json.Unmarshal(body, &name, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil || name.Type == "" {
			return badRequest("the body is no FHIR resource in JSON: " + payloadRemedy)
		}
		if err = check(name); err == nil {
			out, err = s.deliver(ctx, c, body)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case out.Taken == 0 && out.Skipped[fhir.SkippedEmptyEntry] > 0:
		return nil, problemf(http.StatusUnprocessableEntity, "the notification has ids alone, and Credence fetches nothing: "+payloadRemedy)
	}
	text, err := encode(outcomeOf(out))
	if err == nil {
		s.allowWriting(c, len(text))
		c.w.Header().Set("Content-Type", "application/fhir+json")
		_, _ = c.w.Write(text) // the client may have gone
	}
	return nil, err
}

func (s *Server) deleteResource(ctx context.Context, c *call) (any, error) {
	_, err := s.deliver(ctx, c, fhir.DeleteRequest(url.PathEscape(c.r.PathValue("type"))+"/"+url.PathEscape(c.r.PathValue("id"))))
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return nil, err
}

// deliver does not wait to compare versions, since no sender would read the result.
func (s *Server) deliver(ctx context.Context, c *call, body []byte) (*receipt, error) {
	maps.DeleteFunc(c.query, func(name string, _ []string) bool { return strings.HasPrefix(name, "_") }) // such as _format
	reader, err := c.reader(s.settings.Reading)
	if err != nil {
		return nil, err
	}
	load := s.loads.For(subscriptionOrigin, c.caller.Name)
	return s.ingest(ctx, reader, load, func(ctx context.Context, out *receipt) error {
		return s.backend.take(ctx, load, reader.Message(ctx, subscriptionOrigin, body), out.refuse, nil)
	})
}

type operationOutcome struct {
	ResourceType string  `json:"resourceType"`
	Issue        []issue `json:"issue"`
}

type issue struct {
	Severity    string `json:"severity"`
	Code        string `json:"code"`
	Diagnostics string `json:"diagnostics"`
}

// outcomeOf is a receipt in the form that a FHIR client can parse.
func outcomeOf(r *receipt) operationOutcome {
	summary := "taken in the load " + r.Load
	if r.Taken == 0 {
		summary = "of no use to Credence: " + strings.Join(slices.Sorted(maps.Keys(r.Skipped)), ", ")
	}
	issues := []issue{{"information", "informational", summary}}
	for _, refused := range r.Refusals {
		issues = append(issues, issue{"warning", "invalid", refused.Detail})
	}
	return operationOutcome{"OperationOutcome", issues}
}
