package fhir

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// A query is what Credence keeps of a logged request. The rest may hold
// tokens, names and clinical values, and is dropped.
type query struct {
	search   bool // it reads, whatever the event's action says
	codes    []identifier
	patients []ref
	data     []ref
}

// parseQuery reads a query string, a URL or a whole HTTP request, in base64 or not.
func parseQuery(text string) (q query) {
	if plain, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n")); err == nil && utf8.Valid(plain) {
		text = string(plain)
	}
	method, path, params := splitRequest(text)
	path, last := strings.TrimSuffix(path, "/"), ""
	if rest, segment := cutLastSegment(path); strings.HasPrefix(segment, "$") || strings.HasPrefix(segment, "_") {
		path, last = rest, segment
	}
	switch last {
	case "_search", "_history", "$everything", "$export", "$lastn", "$summary":
		q.search = method != "DELETE"
	case "":
		q.search = params != "" && (method == "" || method == "GET")
	}

	// The path is Type, Type/id, or Patient/id/Type for a search in a compartment.
	compartment, kind := cutLastSegment(path)
	for _, f := range []ref{parseReference(compartment), parseReference(path)} {
		switch {
		case f.form == byID && f.kind == patient:
			q.patients = append(q.patients, f)
		case f.form == byID && isRecord(f.kind):
			q.data = append(q.data, f)
		}
	}
	var includes bool
	for name, values := range parameters(params) {
		includes = includes || strings.HasPrefix(name, "_include") || strings.HasPrefix(name, "_revinclude")
		for value := range strings.SplitSeq(values, ",") {
			q.addParameter(kind, name, strings.TrimSpace(value))
		}
	}
	// Included resources have codes of their own, and system| asks for every code of a system.
	if includes || slices.ContainsFunc(q.codes, func(code identifier) bool { return code.value == "" }) {
		q.codes = nil
	}
	return q
}

func (q *query) addParameter(kind, name, value string) {
	switch name {
	case "code", "combo-code", "component-code", "vaccine-code", "medication.code":
		q.codes = append(q.codes, parseToken(value))
	case "_id":
		if f := parseReference(kind + "/" + value); f.form == byID && f.kind == patient {
			q.patients = append(q.patients, f)
		} else if f.form == byID && isRecord(f.kind) {
			q.data = append(q.data, f)
		}
	case "patient", "subject:Patient", "subject":
		if name != "subject" && isID(value) {
			value = patient + "/" + value
		}
		if f := parseReference(value); f.form == byID && f.kind == patient {
			q.patients = append(q.patients, f)
		}
	}
}

// splitRequest returns the parts of a request. The parameters include those in
// the body of a search by POST.
func splitRequest(text string) (method, path, params string) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	head, body, _ := strings.Cut(text, "\n\n")
	target, _, _ := strings.Cut(head, "\n")
	if word, rest, _ := strings.Cut(target, " "); slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, word) {
		method, target = word, rest
	}
	target, _, _ = strings.Cut(target, " HTTP/")
	path, params, found := strings.Cut(target, "?")
	if !found && strings.Contains(target, "=") {
		path, params = "", target
	}
	if strings.HasSuffix(path, "_search") {
		body, _, _ = strings.Cut(strings.TrimSpace(body), "\n")
		params += "&" + body
	}
	return method, strings.TrimSpace(path), params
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
