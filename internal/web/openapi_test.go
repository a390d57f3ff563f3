package web

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

type operation struct {
	Security  []map[string][]string
	Responses map[string]struct {
		Ref string `yaml:"$ref"`
	}
}

// operations are those of the document, by pattern.
var operations = sync.OnceValue(func() map[string]operation {
	var document struct {
		Paths map[string]map[string]operation
	}
	must(0, yaml.Unmarshal(openAPI, &document))
	all := map[string]operation{}
	for path, methods := range document.Paths {
		for method, op := range methods {
			all[strings.ToUpper(method)+" "+path] = op
		}
	}
	return all
})

var documented = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern := range operations() {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	return mux
})

var (
	compiling sync.Mutex
	compiler  = sync.OnceValue(func() *jsonschema.Compiler {
		var document any
		must(0, yaml.Unmarshal(openAPI, &document))
		closeObjects(document)
		c := jsonschema.NewCompiler()
		c.AssertFormat()
		return must(c, c.AddResource("openapi.json", document))
	})
)

// closeObjects makes a member that the document does not describe an error.
func closeObjects(node any) {
	if object, ok := node.(map[string]any); ok {
		for _, child := range object {
			closeObjects(child)
		}
		if object["properties"] != nil && object["additionalProperties"] == nil {
			object["additionalProperties"] = false
		}
	}
}

func matches(t testing.TB, pointer, text string) {
	t.Helper()
	compiling.Lock()
	defer compiling.Unlock()
	schema, err := compiler().Compile("openapi.json" + pointer)
	if err == nil {
		err = schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(text))))
	}
	if err != nil {
		t.Errorf("the answer is not as documented: %v\n%.500s", err, text)
	}
}

func conforms(t testing.TB, r *http.Request, a answer) {
	t.Helper()
	_, pattern := documented().Handler(r)
	status, media := strconv.Itoa(a.status), a.header.Get("Content-Type")
	response, listed := operations()[pattern].Responses[status]
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace
	method, path, _ := strings.Cut(pattern, " ")
	switch {
	case !listed && a.status >= 400 && media == "application/problem+json":
		matches(t, "#/components/schemas/Problem", a.text)
	case !listed:
		t.Errorf("%q does not document status %d as %s", pattern, a.status, media)
	case response.Ref == "" && strings.HasSuffix(media, "json"):
		matches(t, fmt.Sprintf("#/paths/%s/%s/responses/%s/content/%s/schema", escape(path), strings.ToLower(method), status, escape(media)), a.text)
	}
}

func conformsAsEvent(t testing.TB, event, data string) {
	t.Helper()
	if event != "ready" {
		matches(t, "#/components/schemas/"+map[string]string{
			"reliability": "Reliability", "reputation": "Agent", "audit_result": "AuditResult", "recommendation": "Recommendation",
			"digest": "DigestEvent", "end": "Problem",
		}[event], data)
	}
}

func TestDocumentListsTheRoutesAndTheirRoles(t *testing.T) {
	s := embeddedSite(t)
	got, want := map[string]string{}, map[string]string{}
	for pattern := range s.probes() {
		want[pattern] = "[]"
	}
	for _, rt := range s.routes() {
		want[rt.pattern] = fmt.Sprint(rt.roles)
	}
	for pattern, op := range operations() {
		var roles []string
		for _, way := range op.Security {
			roles = slices.Concat(roles, way["token"])
		}
		got[pattern] = fmt.Sprint(roles)
	}
	if !maps.Equal(got, want) {
		t.Errorf("documented: %v\nserved:     %v", got, want)
	}
}
