package schemas

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func schemaPath(typ Type) string { return "json/" + string(typ) + ".schema.json" }

// compile returns the schema of each type that has one.
func compile(t *testing.T) map[Type]*jsonschema.Schema {
	t.Helper()
	compiler, all := jsonschema.NewCompiler(), map[Type]*jsonschema.Schema{}
	compiler.AssertFormat()
	for _, topic := range slices.Concat(InputTopics(), ResultTopics(), []Topic{CaseTopic()}) {
		if topic.Type == TypeFHIR {
			continue
		}
		var err error
		if all[topic.Type], err = compiler.Compile(schemaPath(topic.Type)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func conform(schema *jsonschema.Schema, data []byte) error {
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(instance)
}

func TestSchemasHaveTheKeysOfTheTypes(t *testing.T) {
	types := map[Type]reflect.Type{}
	for _, c := range accepted {
		types[c.want.Type()] = reflect.TypeOf(c.want).Elem()
	}
	results := map[Type]bool{}
	for _, r := range sampleResults() {
		types[r.Type()], results[r.Type()] = reflect.TypeOf(r).Elem(), true
	}
	for typ, schema := range compile(t) {
		if got := *schema.Properties["type"].Const; got != string(typ) {
			t.Errorf("the schema of %s is for %v", typ, got)
		}
		sameKeys(t, string(typ), schema, types[typ], results[typ])
	}
}

// sameKeys walks a schema and a type together. In a result, just the keys that
// are never omitted must be required.
func sameKeys(t *testing.T, path string, schema *jsonschema.Schema, typ reflect.Type, result bool) {
	t.Helper()
	switch {
	case schema.Ref != nil:
		sameKeys(t, path, schema.Ref, typ, result)
	case typ.Kind() == reflect.Slice && typ.Elem().Kind() == reflect.Struct:
		sameKeys(t, path, schema.Items.(*jsonschema.Schema), typ.Elem(), result)
	case typ.Kind() == reflect.Struct && typ != reflect.TypeFor[time.Time]():
		extra := maps.Clone(schema.Properties)
		delete(extra, "type")
		for _, field := range reflect.VisibleFields(typ) {
			if field.Anonymous {
				continue
			}
			name, _, omitted := strings.Cut(field.Tag.Get("json"), ",")
			if extra[name] == nil {
				t.Fatalf("the schema of %s lacks %s", path, name)
			}
			if result && slices.Contains(schema.Required, name) == omitted {
				t.Errorf("%s.%s: the schema and the type differ on whether it may be absent", path, name)
			}
			sameKeys(t, path+"."+name, extra[name], field.Type, result)
			delete(extra, name)
		}
		for name := range extra {
			t.Errorf("%s lacks the schema's %s.%s", typ, path, name)
		}
	}
}

func TestWhatWeWriteConforms(t *testing.T) {
	schemas := compile(t)
	for _, c := range accepted {
		data, err := AppendEvent(nil, c.want)
		if err = errors.Join(err, conform(schemas[c.want.Type()], data)); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
	for _, r := range sampleResults() {
		if err := conform(schemas[r.Type()], []byte(encode(t, r))); err != nil {
			t.Error(err)
		}
	}
}

// A producer that checks its events against the schemas should learn of a
// refusal there, wherever JSON Schema can say it.
func TestSchemasRefuseWhatTheDecoderDoes(t *testing.T) {
	beyondSchemas := []string{"time never set", "year 0", "from after to", "long name", "id as a float", "many keys", "deep"}
	schemas := compile(t)
	for _, c := range refused {
		schema := schemas[c.topic]
		looseForm := strings.Contains(c.detail, "filler") || strings.Contains(c.detail, "deletion")
		if schema == nil || c.cause == CauseMalformed || looseForm || slices.Contains(beyondSchemas, c.name) {
			continue
		}
		if conform(schema, []byte(expand(c.json))) == nil {
			t.Errorf("%s: the schema accepts it", c.name)
		}
	}
}

func TestReferenceCasesConform(t *testing.T) {
	paths, err := filepath.Glob("../testdata/cases/*.jsonl")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	schemas := compile(t)
	d := Decoder{OnUnknownKey: func(name string) { t.Errorf("unknown key %q", name) }}
	for _, path := range paths {
		for line := range bytes.Lines(readFile(t, path)) {
			event, err := d.Decode(line, "")
			if err == nil {
				err = conform(schemas[event.Type()], line)
			}
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type reference struct {
	Ref string `yaml:"$ref"`
}

type asyncAPI struct {
	Channels map[string]struct {
		Address  string
		Messages map[Type]reference
		Bindings struct {
			Kafka struct {
				Config struct {
					Cleanup   []string `yaml:"cleanup.policy"`
					Retention int64    `yaml:"retention.ms"`
				} `yaml:"topicConfiguration"`
			}
		}
	}
	Operations map[string]struct {
		Action  string
		Channel reference
	}
	Components struct {
		Messages map[Type]struct{ Payload reference }
		Schemas  map[string]struct {
			Properties map[string]struct{ Enum []Cause }
		}
	}
}

func readAsyncAPI(t *testing.T) (api asyncAPI) {
	t.Helper()
	if err := yaml.Unmarshal(readFile(t, "asyncapi.yaml"), &api); err != nil {
		t.Fatal(err)
	}
	return api
}

func TestAsyncAPIHasTheTopics(t *testing.T) {
	api := readAsyncAPI(t)
	if n := len(Topics()); len(api.Channels) != n || len(api.Operations) != n {
		t.Errorf("%d channels and %d operations for %d topics", len(api.Channels), len(api.Operations), n)
	}
	for _, topic := range Topics() {
		action, cleanup, retention := "send", "delete", int64(-1)
		if slices.Contains(SourceTopics(), topic) {
			action = "receive"
		}
		if topic.Compacted {
			cleanup = "compact"
		}
		if topic.RetentionDays > 0 {
			retention = int64(topic.RetentionDays) * 24 * time.Hour.Milliseconds()
		}
		channel := api.Channels[topic.Name]
		config := channel.Bindings.Kafka.Config
		if channel.Address != topic.In("{namespace}") || !slices.Equal(config.Cleanup, []string{cleanup}) || config.Retention != retention {
			t.Errorf("%+v is described as %+v", topic, channel)
		}
		if op := api.Operations[action+"-"+topic.Name]; op.Action != action || op.Channel.Ref != "#/channels/"+topic.Name {
			t.Errorf("%s has the operation %+v", topic.Name, op)
		}
		if topic.Type == "" || topic.Type == TypeFHIR {
			continue
		}
		if channel.Messages[topic.Type].Ref != "#/components/messages/"+string(topic.Type) ||
			api.Components.Messages[topic.Type].Payload.Ref != schemaPath(topic.Type) {
			t.Errorf("%s does not carry %s", topic.Name, schemaPath(topic.Type))
		}
	}
}

func TestAsyncAPIHasTheHeaders(t *testing.T) {
	schemas := readAsyncAPI(t).Components.Schemas
	for name, want := range map[string][]string{
		"resultHeaders":  {HeaderSpecVersion, HeaderID, HeaderSource, HeaderType, HeaderTime, HeaderContentType},
		"revisedHeaders": {HeaderSaid},
		"deadLetterHeaders": {
			HeaderErrorTopic, HeaderErrorPartition, HeaderErrorOffset, HeaderErrorStage,
			HeaderErrorCause, HeaderErrorDetail, HeaderPart, HeaderParts, HeaderWrapped, HeaderTimestamp,
		},
	} {
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(schemas[name].Properties)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	for _, c := range refused {
		if !slices.Contains(schemas["deadLetterHeaders"].Properties[HeaderErrorCause].Enum, c.cause) {
			t.Fatalf("the cause %s is not listed", c.cause)
		}
	}
}
