package payload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/credence-health/credence/schemas"
)

// A framed message starts with the byte 0 and its schema's number, or with this byte and its schema's GUID.
const magicGUID = 1

// A schemaID has a number or a GUID.
type schemaID struct {
	number int
	guid   string
}

var (
	errFraming    = schemas.Refusal(schemas.CauseMalformed, "the message is binary, and does not start with the id of a schema")
	errNoRegistry = schemas.Refusal(schemas.CauseAmbiguous, "the message names a schema in a registry: set --registry")
	errNoSchema   = schemas.Refusal(schemas.CauseMalformed, "the registry lacks the schema that the message names, or one that it refers to")
	errBadSchema  = schemas.Refusal(schemas.CauseMalformed, "the schema that the message names cannot be read")
	errProtobuf   = schemas.Refusal(schemas.CauseMalformed, "Protobuf cannot be read: have the topic written in Avro or JSON")
)

func schemaOf(framed []byte) (id schemaID, body []byte, err error) {
	id.number, id.guid, body, err = new(sr.ConfluentHeader).DecodeIDOrGUID(framed)
	if err != nil || id == (schemaID{}) {
		return id, nil, errFraming
	}
	return id, body, nil
}

// A registered is what the registry has said of one id. A schema never changes, so only a refusal is asked about again.
type registered struct {
	avro  *avro.Schema
	shape *shape // of JSON

	refusal error
	asked   time.Time
}

// refusalLife spares the registry a request for each message of a topic that has the wrong ids.
const refusalLife = 10 * time.Second

func (d *Decoder) readRegistered(ctx context.Context, id schemaID, body []byte) (value, error) {
	if d.Registry == nil {
		return nil, errNoRegistry
	}
	r, known := d.registered[id]
	if !known || r.refusal != nil && time.Since(r.asked) > refusalLife {
		var err error
		if r, err = d.fetch(ctx, id); err != nil && !IsRefusal(err) {
			return nil, fmt.Errorf("ask the schema registry: %w", err)
		}
		r.refusal, r.asked = err, time.Now()
		d.registered.put(id, r)
	}
	switch {
	case r.refusal != nil:
		return nil, r.refusal
	case r.avro != nil:
		return d.readAvro(r.avro, body)
	}
	return d.readJSON(body, r.shape)
}

func (d *Decoder) fetch(ctx context.Context, id schemaID) (r registered, err error) {
	var found sr.SubjectSchema
	if id.guid != "" {
		found, err = d.Registry.SchemaByGUID(ctx, id.guid)
	} else {
		found.Schema, err = d.Registry.SchemaByID(ctx, id.number)
	}
	switch schema := found.Schema; {
	case err != nil:
		return r, judge(err)
	case len(schema.Schema) > maxSchemaBytes:
		return r, errLargeSchema
	case schema.Type == sr.TypeAvro:
		r.avro, err = d.parseAvro(ctx, schema, new(avro.SchemaCache), map[sr.SchemaReference]bool{})
		return r, err
	case schema.Type == sr.TypeJSON:
		var parsed value
		if json.Unmarshal([]byte(schema.Schema), &parsed) != nil {
			return r, errBadSchema
		}
		return registered{shape: jsonSchemaShape(parsed)}, nil
	}
	return r, errProtobuf
}

// parseAvro first parses the schemas that this one refers to, each of them once.
func (d *Decoder) parseAvro(ctx context.Context, schema sr.Schema, names *avro.SchemaCache, seen map[sr.SchemaReference]bool) (*avro.Schema, error) {
	for _, reference := range schema.References {
		if reference.Name = ""; seen[reference] {
			continue
		}
		seen[reference] = true
		referred, err := d.Registry.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err != nil {
			return nil, judge(err)
		}
		if _, err := d.parseAvro(ctx, referred.Schema, names, seen); err != nil {
			return nil, err
		}
	}
	parsed, err := names.Parse(schema.Schema, d.avroOptions()...)
	if err != nil {
		return nil, errBadSchema
	}
	return parsed, nil
}

// judge blames the message only if a registry says in its own codes that there is no such
// schema. A bare 404 may be from a proxy or a wrong URL, and would cost every message.
func judge(err error) error {
	response, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return err
	}
	switch response.SchemaError() {
	case sr.ErrSchemaNotFound, sr.ErrSubjectNotFound, sr.ErrVersionNotFound:
		return errNoSchema
	}
	return fmt.Errorf("%s answers %d %s: if that lasts, check --registry and its user", response.URL, response.StatusCode, http.StatusText(response.StatusCode))
}
