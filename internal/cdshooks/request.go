// Package cdshooks has the messages of CDS Hooks 2.0, by which an EHR shows Credence's warnings in a chart.
//
// A hook gets at most one card, and only for unreliable fields that nobody has confirmed.
// The package does no I/O. Credence never calls the EHR's FHIR server, so it reads no access token.
package cdshooks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

// A Service is one entry of the discovery document.
type Service struct {
	ID          string            `json:"id"`
	Hook        string            `json:"hook"`
	Title       string            `json:"title"`
	Description string            `json:"description"`
	Prefetch    map[string]string `json:"prefetch"`
}

// Discovery is the answer to GET /cds-services.
type Discovery struct {
	Services []Service `json:"services"`
}

// Services has one service for each hook that Credence answers.
func Services() []Service {
	var services []Service
	for _, hook := range []string{"patient-view", "order-sign"} {
		services = append(services, Service{
			ID: "credence-" + hook, Hook: hook, Title: "Entries to confirm",
			Description: "Warns of the entries in a chart that an unreliable practitioner or provider made, until someone else has confirmed them.",
			Prefetch:    map[string]string{"user": "{{context.userId}}"},
		})
	}
	return services
}

// Find returns the service with an id.
func Find(id string) (Service, bool) {
	all := Services()
	if i := slices.IndexFunc(all, func(s Service) bool { return s.ID == id }); i >= 0 {
		return all[i], true
	}
	return Service{}, false
}

// A Call is what Credence needs of a hook's request.
type Call struct {
	Patient string
	User    string // as the EHR gives them, such as Practitioner/7
	// Practitioner is the user's id as an agent. It is empty if the request does not tell.
	Practitioner string
	// Lay says that the user is a patient or a relative, who is shown no verdicts.
	Lay bool
}

// ErrIncomplete is the one error of [Service.Parse] that the specification gives a status of its own, 412.
var ErrIncomplete = errors.New(`"context" needs a "patientId" and a "userId"`)

type request struct {
	Hook         string `json:"hook"`
	HookInstance string `json:"hookInstance"`
	Context      *struct {
		UserID    string `json:"userId"`
		PatientID string `json:"patientId"`
	} `json:"context"`
	Prefetch struct {
		User struct {
			ResourceType string `json:"resourceType"`
			ID           string `json:"id"`
			Practitioner struct {
				Reference string `json:"reference"`
			} `json:"practitioner"`
		} `json:"user"`
	} `json:"prefetch"`
}

// Parse reads a request to the service. Its errors quote nothing of it.
func (s Service) Parse(body []byte) (Call, error) {
	var r request
	switch err := json.Unmarshal(body, &r); {
	case err != nil || r.Hook == "" || r.HookInstance == "" || r.Context == nil:
		return Call{}, errors.New(`the body must be a JSON object with the strings "hook" and "hookInstance", and a "context" whose ids are strings`)
	case r.Hook != s.Hook:
		return Call{}, fmt.Errorf("this service answers the hook %s: see /cds-services", s.Hook)
	}
	c := Call{Patient: strings.TrimPrefix(schemas.CleanID(r.Context.PatientID), "Patient/"), User: schemas.CleanID(r.Context.UserID)}
	if c.Patient == "" || c.User == "" {
		return Call{}, ErrIncomplete
	}
	if max(len(c.Patient), len(c.User)) > schemas.MaxNameBytes {
		return Call{}, fmt.Errorf("an id is at most %d bytes", schemas.MaxNameBytes)
	}
	kind, id := schemas.SplitReference(c.User)
	// A role stands for whoever holds it, or an author could confirm their own entry under it.
	if user := r.Prefetch.User; kind == "PractitionerRole" && user.ResourceType == kind && user.ID == id {
		kind, id = schemas.SplitReference(user.Practitioner.Reference)
	}
	if kind == "Practitioner" && !schemas.IsFiller(id) {
		c.Practitioner = id
	}
	c.Lay = kind == "Patient" || kind == "RelatedPerson"
	return c, nil
}
