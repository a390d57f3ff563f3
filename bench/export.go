package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// export gives `run` two large inputs: a FHIR bulk export, which it should take at
// half the rate of only decoding it, and a simulated hospital's events.
func (env *environment) export(ctx context.Context) error {
	defer os.RemoveAll(env.scratch())
	bulk, events := env.scratch("export"), env.scratch("events.jsonl")
	resources, records, err := writeExport(bulk, env.exportBytes)
	if err != nil {
		return err
	}
	floor, err := decodeOnly(bulk)
	if err != nil {
		return err
	}
	ours, err := env.runLarge(ctx, bulk, records)
	if err != nil {
		return err
	}
	if records, err = env.writeHospital(events); err != nil {
		return err
	}
	plain, err := env.runLarge(ctx, events, records)
	if err != nil {
		return err
	}
	env.report.table("Large inputs (each figure is one run, not a median)", "", "CPU, s", "Peak memory, MiB", "Target")
	env.report.printf("| Only decoding an export of %.1f GB, %d resources | %.1f | | |", float64(env.exportBytes)/1e9, resources, floor)
	env.report.printf("| `run` on it | %.1f | %.0f | at most %.1f s; 2 GB in under 1024 MiB |", ours.cpu, ours.memory/mebibyte, 2*floor)
	env.report.printf("| `run` on %d simulated events | %.1f | %.0f | 2 million in under 1024 MiB |", env.evidence, plain.cpu, plain.memory/mebibyte)
	return nil
}

// writeHospital writes the first events of a hospital that has about as many as are wanted.
func (env *environment) writeHospital(path string) (records int, err error) {
	config := simulate.DefaultConfig()
	config.Seed, config.Patients = unseenSeed, env.evidence/33
	hospital, err := simulate.New(config)
	if err != nil {
		return 0, err
	}
	left := env.evidence
	err = writeFile(path, func(w io.Writer) error {
		return writeJSON(w, func(yield func(schemas.Event) bool) {
			for event := range hospital.Events() {
				if left == 0 || !yield(event) {
					return
				}
				if left--; event.Type() == schemas.TypeRecord {
					records++
				}
			}
		})
	})
	if err == nil && left > 0 {
		err = fmt.Errorf("the hospital is %d events short", left)
	}
	return records, err
}

// runLarge checks that each record gets a result.
func (env *environment) runLarge(ctx context.Context, path string, records int) (footprint, error) {
	var out bytes.Buffer
	f, err := env.current().call(ctx, nil, &out, "run", path)
	if n := bytes.Count(out.Bytes(), []byte(`{"type":"reliability"`)); err == nil && n != records {
		err = fmt.Errorf("run gave %d results for %d records", n, records)
	}
	return f, err
}

// decodeOnly returns the CPU seconds of decoding each line to generic values.
func decodeOnly(dir string) (float64, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		return 0, err
	}
	// With a heap this small Go would collect all the time, and the floor be too easy to beat.
	defer runtime.KeepAlive(make([]byte, 64*mebibyte))
	before := pid(os.Getpid()).clock()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		lines := bufio.NewScanner(bufio.NewReaderSize(file, mebibyte))
		for err == nil && lines.Scan() {
			var value any
			err = json.Unmarshal(lines.Bytes(), &value)
		}
		if err := errors.Join(err, lines.Err(), file.Close()); err != nil {
			return 0, err
		}
	}
	return pid(os.Getpid()).clock() - before, nil
}

// The templates of an export. They take 1 the resource's id, 2 its patient, 3 its
// encounter, 4 a doctor's NPI, 5 an organisation and 6 a code.
const (
	profile = `"id":"%[1]s","meta":{"versionId":"1","lastUpdated":"2025-11-03T08:15:27.412+00:00","profile":["http://hl7.org/fhir/us/core/StructureDefinition/us-core-`
	subject = `"subject":{"reference":"Patient/%[2]s"},`
	coded   = `{"coding":[{"system":"http://snomed.info/sct","code":"%[6]d","display":"Finding or procedure number %[6]d"}],"text":"Finding or procedure number %[6]d"}`
	during  = `{"start":"2024-05-14T09:30:00-05:00","end":"2024-05-14T10:05:00-05:00"}`
	author  = `{"reference":"Practitioner?identifier=http://hl7.org/fhir/sid/us-npi|%[4]s","display":"Dr. Example %[4]s"}`
	place   = `{"reference":"Location?identifier=https://hospital.example/ids|%[5]s","display":"Example Community Hospital"}`
	within  = subject + `"encounter":{"reference":"Encounter/%[3]s"},`
)

// exported lists the kinds of resource in the shares, and of about the sizes, that Synthea exports.
var exported = []struct {
	kind     string
	perVisit float64
	template string
}{
	{"Encounter", 1, profile + `encounter"]},"identifier":[{"use":"official","system":"https://hospital.example/ids","value":"%[1]s"}],"status":"finished",` +
		`"class":{"system":"http://terminology.hl7.org/CodeSystem/v3-ActCode","code":"AMB"},"type":[` + coded + `],` + subject +
		`"participant":[{"type":[{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/v3-ParticipationType","code":"PPRF","display":"primary performer"}],"text":"primary performer"}],` +
		`"period":` + during + `,"individual":` + author + `}],"period":` + during + `,"reasonCode":[` + coded + `],"location":[{"location":` + place + `}],` +
		`"serviceProvider":{"reference":"Organization?identifier=https://hospital.example/ids|%[5]s","display":"Example Community Hospital"}`},
	{"Condition", 0.6, profile + `condition-encounter-diagnosis"]},"clinicalStatus":{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/condition-clinical","code":"active"}]},` +
		`"verificationStatus":{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/condition-ver-status","code":"confirmed"}]},` +
		`"category":[{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/condition-category","code":"encounter-diagnosis","display":"Encounter Diagnosis"}]}],` +
		within + `"code":` + coded + `,"onsetDateTime":"2024-05-14T09:30:00-05:00","recordedDate":"2024-05-14T09:30:00-05:00"`},
	{"MedicationRequest", 1.45, profile + `medicationrequest"]},"status":"stopped","intent":"order",` +
		`"category":[{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/medicationrequest-category","code":"community","display":"Community"}],"text":"Community"}],` +
		within + `"medicationCodeableConcept":` + coded + `,"authoredOn":"2024-05-14T09:30:00-05:00","requester":` + author +
		`,"dosageInstruction":[{"sequence":1,"timing":{"repeat":{"frequency":1,"period":1,"periodUnit":"d"}},"asNeededBoolean":false,"doseAndRate":[{"doseQuantity":{"value":1}}]}]`},
	{"Procedure", 1.7, profile + `procedure"]},"status":"completed",` + within + `"code":` + coded + `,"performedPeriod":` + during + `,"location":` + place},
}

// writeExport writes a file for each kind, of at least size bytes in all.
func writeExport(dir string, size int) (resources, records int, err error) {
	const visitsEach, codes = 90, 2000 // a patient; in all
	line := func(dst []byte, kind, n int) []byte {
		e := exported[kind]
		visit := int(float64(n) / e.perVisit)
		patient := visit / visitsEach
		who := int(scramble(patient, visit%4) % practitioners)
		dst = append(dst, `{"resourceType":"`+e.kind+`",`...)
		dst = fmt.Appendf(dst, e.template, id(2+kind, n), patientID(patient), id(2, visit), practitionerID(who), id(9, who%providers), 1e8+scramble(n, kind)%codes)
		return append(dst, "}\n"...)
	}
	visitBytes := 0.0
	for kind, e := range exported {
		visitBytes += e.perVisit * float64(len(line(nil, kind, 0)))
	}
	visits := float64(size)/visitBytes + 2
	for kind, e := range exported {
		count := int(visits * e.perVisit)
		if resources += count; e.kind != "Encounter" {
			records += count
		}
		err = errors.Join(err, writeFile(filepath.Join(dir, e.kind+asFHIR.extension), func(w io.Writer) error {
			var text []byte
			for n := range count {
				text = line(text[:0], kind, n)
				_, _ = w.Write(text)
			}
			return nil
		}))
	}
	return resources, records, err
}
