package dashboard

import (
	"context"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// A tour says where a visitor to a simulated hospital should look first.
// A stop is empty if the hospital has nothing to show there.
type tour struct {
	Practitioner string `json:"practitioner,omitzero"` // an unreliable one
	Doubtful     string `json:"doubtful,omitzero"`     // a patient of theirs
	Snooped      string `json:"snooped,omitzero"`      // a patient whose snooper is flagged
}

// Demo is [Handler] for a pipeline that has taken the history of a simulated
// hospital. The pages then say that it is simulated, and offer a tour. The
// tour's three made-up ids are served like the other files, with no token. A stop
// that cannot be found, for whatever reason, is left out.
func Demo(ctx context.Context, view *consumers.View, hospital *simulate.Hospital) http.Handler {
	t := tour{Practitioner: example(ctx, view)}
	for patient := range hospital.Patients() {
		if t.Doubtful == "" && mixed(ctx, view, patient.ID, t.Practitioner) {
			t.Doubtful = patient.ID
		}
		if t.Snooped == "" && caught(ctx, view, patient) {
			t.Snooped = patient.ID
		}
		if t.Doubtful != "" && t.Snooped != "" {
			break
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/", Handler())
	mux.HandleFunc("/tour.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, t) // the client may have gone
	})
	return mux
}

// enough bounds the lists that the tour chooses from.
const enough = 100

// example returns the unreliable practitioner with the most to show: the most
// reasons and, among those, the furthest fall in score.
func example(ctx context.Context, view *consumers.View) (id string) {
	agents, _ := view.Agents(consumers.AgentFilter{Kind: schemas.Practitioner, Verdict: schemas.Unreliable}, enough)
	best := 0.0
	for _, agent := range agents {
		standing, _ := view.Standing(ctx, agent.Agent)
		for _, month := range standing.Months {
			if interest := float64(len(agent.Reasons)) + month.Score - agent.Score; interest > best && standing.Records > 0 {
				id, best = agent.ID, interest
			}
		}
	}
	return id
}

// mixed reports whether a patient has a record by the practitioner, and a reliable one.
func mixed(ctx context.Context, view *consumers.View, patient, practitioner string) bool {
	records, _, _ := view.Records(ctx, patient, "", enough)
	return slices.ContainsFunc(records, func(r *schemas.Reliability) bool { return r.Verdict == schemas.Reliable }) &&
		slices.ContainsFunc(records, func(r *schemas.Reliability) bool { return string(r.Fields[0].Practitioner) == practitioner })
}

func caught(ctx context.Context, view *consumers.View, patient *simulate.Patient) bool {
	if patient.Snooper == "" {
		return false
	}
	audit, err := view.Audit(ctx, &schemas.AuditCommand{Patient: patient.ID})
	return err == nil && slices.ContainsFunc(audit.Accesses, func(a schemas.AuditedAccess) bool {
		return a.Doctor == patient.Snooper && *a.Unusual
	})
}
