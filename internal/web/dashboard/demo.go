package dashboard

import (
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
	Doubtful     string `json:"doubtful,omitzero"`     // a patient with both unreliable and reliable records
	Practitioner string `json:"practitioner,omitzero"` // who made an unreliable one
	Snooped      string `json:"snooped,omitzero"`      // a patient whose snooper is flagged
}

// Demo is [Handler] for a pipeline that has taken the history of a simulated
// hospital. The pages then say that it is simulated, and offer a tour. The
// tour's three made-up ids are served like the other files, with no token.
func Demo(view *consumers.View, hospital *simulate.Hospital) http.Handler {
	var t tour
	for patient := range hospital.Patients() {
		if t.Doubtful == "" {
			t.Doubtful, t.Practitioner = doubts(view, patient.ID)
		}
		if t.Snooped == "" && caught(view, patient) {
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

// doubts returns the patient and a practitioner if the one has a reliable
// record, and an unreliable one by the other.
func doubts(view *consumers.View, patient string) (doubtful, practitioner string) {
	records, _ := view.Records(patient, "", 100)
	if !slices.ContainsFunc(records, func(r *schemas.Reliability) bool { return r.Verdict == schemas.Reliable }) {
		return "", ""
	}
	for _, record := range records {
		author := schemas.Agent{Kind: schemas.Practitioner, ID: string(record.Fields[0].Practitioner)}
		if record.Verdict == schemas.Unreliable && view.Standing(author).Reputation.Verdict == schemas.Unreliable {
			return patient, author.ID
		}
	}
	return "", ""
}

func caught(view *consumers.View, patient *simulate.Patient) bool {
	if patient.Snooper == "" {
		return false
	}
	audit := view.Audit(&schemas.AuditCommand{Patient: patient.ID})
	return slices.ContainsFunc(audit.Accesses, func(a schemas.AuditedAccess) bool {
		return a.Doctor == patient.Snooper && *a.Unusual
	})
}
