package fhir

import (
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/producers/internal/auditlog"
)

// A query is what Credence keeps of a logged request. The rest may hold
// tokens, names and clinical values, and is dropped.
type query struct {
	auditlog.Request
	mentions
	kind  string // the type of resource that it asks for, or ""
	codes []identifier
}

func (q query) empty() bool {
	return q.kind == "" && q.codes == nil && len(q.patients)+len(q.identified)+len(q.data)+len(q.leads) == 0
}

// parseQuery reads a query string, a URL, a whole HTTP request or its body, in base64 or not.
func parseQuery(text string) query {
	if text == "" {
		return query{}
	}
	if text = fromBase64(text); !strings.ContainsAny(text, "?=") {
		text = unescape(text) // as a whole
	}
	return parseRequest(text)
}

// fromBase64 returns the text itself unless it is text in base64.
func fromBase64(text string) string {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if plain, err := encoding.DecodeString(strings.TrimRight(text, "=\r\n")); err == nil && utf8.Valid(plain) {
			return string(plain)
		}
	}
	return text
}

// searchOperations return a patient's data by some criteria, as a search does.
var searchOperations = []string{"_search", "_history", "$everything", "$export", "$lastn", "$summary"}

func parseRequest(text string) (q query) {
	method, path, params, body := splitRequest(text)
	kind, operation := q.addPath(path)
	q.kind, q.Method, q.Typed = kind, method, kind != ""
	if strings.HasPrefix(operation, "$") {
		q.Operation = operation
	}
	if operation == "" {
		q.Search = params != "" && (method == "" || method == "GET")
	} else {
		q.Search = method != "DELETE" && slices.Contains(searchOperations, operation)
	}

	var document any
	if json.Unmarshal([]byte(body), &document) == nil {
		q.addJSON(document)
	} else if operation != "" || method == "POST" {
		form, _, _ := strings.Cut(body, "\n")
		params += "&" + form
	}
	var includes bool
	for name, values := range parameters(params) {
		includes = includes || strings.HasPrefix(name, "_include") || strings.HasPrefix(name, "_revinclude")
		q.addNamed(name, values)
	}
	// Included resources have codes of their own, and system| asks for every code of a system.
	if includes || slices.ContainsFunc(q.codes, func(code identifier) bool { return code.value == "" }) {
		q.codes = nil
	}
	return q
}

// graphQLPatient matches the ways in which a GraphQL query asks for one patient or their data.
var graphQLPatient = regexp.MustCompile(`(?:Patient[ +]*\([ +]*id|\b(?:patient|subject))[ +]*:[ +]*"([^"]+)"`)

func (q *query) addNamed(name, values string) {
	switch name {
	case "code", "combo-code", "component-code", "vaccine-code", "medication.code":
		for _, value := range splitValues(values) {
			q.codes = append(q.codes, parseToken(value))
		}
	case "_type":
		if q.kind == "" && isKnown(values) {
			q.kind = values
		}
	case "query":
		for _, match := range graphQLPatient.FindAllStringSubmatch(values, -1) {
			q.addValue(patient, match[1], false)
		}
	default:
		q.addParameter(q.kind, name, values)
	}
}

// addJSON takes the patients in a request's body: a Parameters resource, the
// requests of a batch, a resource to write, or search parameters as an object.
func (q *query) addJSON(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			q.addJSON(item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			text, isText := v[key].(string)
			name, _ := v["name"].(string)
			switch {
			case !isText:
				q.addJSON(v[key])
			case key == "url":
				q.scan(text)
			case key == "query":
				q.addNamed(key, text)
			case strings.HasPrefix(key, "value"):
				q.addParameter(q.kind, name, text)
			case key == "reference" || targetOf(key) == patient && !strings.Contains(text, " "):
				q.addParameter(q.kind, key, text)
			}
		}
	}
}

func cutMethod(line string) (method, rest string) {
	if word, rest, _ := strings.Cut(line, " "); slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, word) {
		return word, strings.TrimSpace(rest)
	}
	return "", line
}

// splitRequest returns the parts of a request, and leaves out its headers.
func splitRequest(text string) (method, path, params, body string) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "<") {
		return "", "", "", text
	}
	head, body, _ := strings.Cut(text, "\n\n")
	target, _, _ := strings.Cut(head, "\n")
	method, target = cutMethod(target)
	target, _, _ = strings.Cut(target, " HTTP/")
	path, params, found := strings.Cut(target, "?")
	if !found && strings.Contains(target, "=") {
		path, params = "", target
	}
	return method, strings.TrimSpace(path), params, strings.TrimSpace(body)
}

// searchedCodes returns the codes that the queries asked for, or none if any
// of them was a search for more than codes can tell.
func searchedCodes(queries []query) (codes []identifier) {
	for _, q := range queries {
		if q.codes == nil && q.data == nil {
			return nil
		}
		codes = append(codes, q.codes...)
	}
	slices.SortFunc(codes, identifier.compare)
	return slices.Compact(codes)
}

// formatQuery returns a query that asks for the codes and nothing else.
func formatQuery(codes []identifier) string {
	params := make([]string, len(codes))
	for i, code := range codes {
		params[i] = "code=" + strings.ReplaceAll(url.QueryEscape(code.system+"|"+code.value), "+", "%20")
	}
	return base64.StdEncoding.EncodeToString([]byte(strings.Join(params, "&")))
}

// PatientsInRequest returns, sorted, the patients that a logged reference, URL or
// request names: by id, or else as system|value.
func PatientsInRequest(request string) (patients []string) {
	q := parseRequest(request)
	if q.patients == nil {
		q.patients = q.identified
	}
	for _, f := range distinct(q.patients) {
		patients = append(patients, f.String())
	}
	return patients
}

// IsReference reports whether a text starts as Type/id does, with a type of resource that FHIR has.
func IsReference(text string) bool {
	kind, id, _ := strings.Cut(text, "/")
	return isKnown(kind) && id != ""
}
