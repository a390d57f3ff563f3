package producers

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/producers/internal/table"
	"github.com/credence-health/credence/schemas"
)

// decoded is what one JSON object held. A Bundle can fill several fields.
type decoded struct {
	event       schemas.Event
	unknownKeys []string
	resources   []*fhir.Resource
	skipped     map[string]int
	err         error
}

// malformed reports whether the object failed as JSON, rather than as an event.
func (d decoded) malformed() bool {
	return d.err != nil && len(d.resources) == 0 && causeOf(d.err) == schemas.CauseMalformed
}

// An objectDecoder decodes events and FHIR resources alike.
type objectDecoder struct {
	events      schemas.Decoder
	resources   fhir.Decoder
	fallback    schemas.Type
	unknownKeys []string // held back until the object is known to be meant as an event
}

func (f *file) newObjectDecoder() *objectDecoder {
	o := &objectDecoder{fallback: f.tables.Type, resources: f.fhirDecoder()}
	o.events = schemas.Decoder{
		OnUnknownKey:        func(name string) { o.unknownKeys = append(o.unknownKeys, name) },
		Location:            f.tables.Location,
		OnZoneless:          f.assumeUTC,
		AllowZonelessAccess: !f.Durable,
	}
	return o
}

func (f *file) fhirDecoder() fhir.Decoder {
	return fhir.Decoder{
		Location: f.tables.Location, OnZoneless: f.assumeUTC, AllowZonelessAccess: !f.Durable,
		PatientSystems: f.patientSystems, ResolveLocal: f.resolveLocal, SharedIDs: f.sharedIDs, OnOtherIdentifier: f.OnOtherIdentifier,
	}
}

func (o *objectDecoder) decode(data []byte) decoded {
	var d decoded
	if len(data) <= schemas.MaxMessageBytes {
		d.event, d.err = o.events.Decode(data, o.fallback)
		d.unknownKeys, o.unknownKeys = o.unknownKeys, nil
		if access, ok := d.event.(*schemas.Access); ok && o.events.LocalTime() {
			access.Time = o.resources.ResolveLocal(access.Time, "", func() string { return fmt.Sprint(*access) })
		}
		if d.err == nil {
			return d
		}
	}
	if d.err == nil || errors.Is(d.err, schemas.ErrResource) {
		d.resources, d.skipped, d.err = o.resources.Decode(data)
	} else if kind := companionKind(data); kind != "" {
		return decoded{skipped: map[string]int{kind: 1}}
	}
	if d.malformed() && !utf8.Valid(data) {
		d.err = table.ErrNotUTF8
	}
	return d
}

func (f *file) takeObject(line int, found decoded) {
	for _, name := range found.unknownKeys {
		f.unknownKey(name)
	}
	if found.event != nil {
		f.emit(line, found.event)
	}
	for _, resource := range found.resources {
		if err := f.checkServer(resource.Server()); err != nil {
			f.refuse(line, err)
		} else {
			f.emit(line, resource)
		}
	}
	for kind, n := range found.skipped {
		count(f.summary.Skipped, kind, n)
	}
	if found.err != nil {
		f.refuse(line, found.err)
	}
}

// companionKind names JSON that is no event but has good reason to lie beside
// events: Credence's own output, and the bookkeeping of a FHIR bulk export.
func companionKind(data []byte) string {
	var object struct {
		Type            schemas.Type `json:"type"`
		TransactionTime string       `json:"transactionTime"`
		ExportID        string       `json:"exportId"`
	}
	isResult := func(t schemas.Topic) bool { return t.Type == object.Type }
	switch {
	case json.Unmarshal(data, &object) != nil:
	case slices.ContainsFunc(append(schemas.ResultTopics(), schemas.CaseTopic()), isResult):
		return "Credence result"
	case object.Type == "" && object.TransactionTime != "":
		return "bulk export manifest"
	case object.Type == "" && object.ExportID != "":
		return "bulk export log line"
	}
	return ""
}

// linesBeforeFault returns how many lines of data come before its first syntax error.
func linesBeforeFault(data []byte) int {
	err := jsontext.NewDecoder(bytes.NewBuffer(data)).SkipValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return bytes.Count(data[:min(syntax.ByteOffset, int64(len(data)))], []byte{'\n'})
	}
	return 0
}
