package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// bystander measures how long one caller's small audits wait beside another caller's costly request.
func (env *environment) bystander(ctx context.Context) error {
	const crowd = 1_000_000
	env.report.table(fmt.Sprintf("A bystander's audit, among %d even accesses and %d to one patient", env.served, crowd),
		"Build", "Beside", "That takes, ms", "Server's CPU, ms", "The bystander's longest wait, ms")
	for _, b := range env.builds {
		dir, in := env.scratch("data"), newInput(env.now, env.patients)
		next := in.log(crowd, 1)
		crowded := func() schemas.Event {
			a := next().(*schemas.Access)
			a.Patient = "celebrity"
			return a
		}
		if _, _, err := env.runOn(ctx, b, dir, in.commands, take(env.served, in.log(env.served, 1)), take(crowd, crowded), env.keenAuditor); err != nil {
			return err
		}
		if err := errors.Join(env.standBy(ctx, b, dir), env.tidy(ctx), os.RemoveAll(dir)); err != nil {
			return err
		}
	}
	return nil
}

func (env *environment) standBy(ctx context.Context, b build, dir string) error {
	server, clients, err := env.serveFolder(ctx, b, dir, "officer", "officer", "ingest")
	if err != nil {
		return err
	}
	heavy, light, producer := clients[0], clients[1], clients[2]
	// The first recommendation builds an index, which is not what is measured here
	// and can outlast a request. The next request goes on with it.
	if err := until(ctx, func() (bool, error) { return heavy.recommend(ctx, patientID(0), "") == nil, nil }); err != nil {
		return err
	}
	cases := []struct {
		name string
		ask  func(run int) error
	}{
		{"Nothing", func(int) error { time.Sleep(500 * time.Millisecond); return nil }},
		{"A page of that patient's audit", func(int) error { _, err := heavy.audit(ctx, "celebrity"); return err }},
		{"A request with a past `to`", func(run int) error {
			return heavy.recommend(ctx, patientID(5*run), "?to="+stamp(env.now.AddDate(0, 0, -100-run)))
		}},
		{"An AuditEvent with 4,000 patients and 4,000 codes", func(run int) error {
			return producer.search(ctx, env.now.Add(-time.Duration(run)*time.Second), numbered("p", 4000), numbered("", 4000))
		}},
		{"20 AuditEvents of a patient with 100 past audits", func(int) (err error) {
			for n := 0; n < 20 && err == nil; n++ {
				time.Sleep(10 * time.Millisecond)
				err = producer.search(ctx, time.Now().Add(time.Hour), []string{keen}, nil)
			}
			return err
		}},
	}
	for _, c := range cases {
		var took, cpu, waits []float64
		for run := range env.runs + 1 {
			start, before, done := time.Now(), server.clock(), make(chan error, 1)
			go func() {
				err := c.ask(run)
				took, cpu = append(took, time.Since(start).Seconds()), append(cpu, server.clock()-before)
				done <- err
			}()
			var longest time.Duration
			for asked := false; !asked || len(done) == 0; asked = true {
				time.Sleep(10 * time.Millisecond)
				sent := time.Now()
				if _, err := light.audit(ctx, patientID(1)); err != nil {
					return err
				}
				longest = max(longest, time.Since(sent))
			}
			if err := <-done; err != nil {
				return err
			}
			waits = append(waits, longest.Seconds())
		}
		env.report.printf("| %s | %s | %.0f | %.0f | %.1f |", b.name, c.name, median(took)*1000, median(cpu)*1000, median(waits)*1000)
	}
	return nil
}

const keen = "keen"

// keenAuditor yields a patient's 5,000 accesses, and 100 audits of them.
func (env *environment) keenAuditor(yield func(schemas.Event) bool) {
	for event := range take(5000, newInput(env.now, env.patients).log(5000, 12)) {
		if event.(*schemas.Access).Patient = keen; !yield(event) {
			return
		}
	}
	for n := range 100 {
		if !yield(&schemas.AuditCommand{ID: fmt.Sprint(n), Time: env.now, Patient: keen}) {
			return
		}
	}
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i+1))
	}
	return names
}

// search posts the AuditEvent of a search in some patients' charts.
func (c client) search(ctx context.Context, at time.Time, patients, codes []string) error {
	query := "Observation?patient=" + strings.Join(patients, ",")
	if codes != nil {
		query += "&code=" + strings.Join(codes, ",")
	}
	event := fmt.Appendf(nil, `{"resourceType":"AuditEvent","subtype":[{"code":"search-type"}],"recorded":%q,`+
		`"agent":[{"requestor":true,"who":{"reference":"Practitioner/7"}}],"entity":[{"role":{"code":"24"},"query":%q}]}`,
		at.Format(time.RFC3339Nano), base64.StdEncoding.EncodeToString([]byte(query)))
	_, err := c.do(ctx, http.MethodPost, "/v1/events", event)
	return err
}

func (c client) audit(ctx context.Context, patient string) ([]byte, error) {
	return c.do(ctx, http.MethodPost, "/v1/patients/"+patient+"/audits", []byte("{}"))
}

func (c client) recommend(ctx context.Context, patient, query string) error {
	_, err := c.do(ctx, http.MethodGet, "/v1/patients/"+patient+"/recommendations"+query, nil)
	return err
}
