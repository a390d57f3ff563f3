package fhir

import "github.com/go-json-experiment/json"

// DeleteRequest returns the Bundle that deletes the resource at a URL such as Observation/7.
// A [Decoder] judges the URL, as it does in any Bundle.
func DeleteRequest(url string) []byte {
	entry := entryJSON{Request: entryRequestJSON{Method: methodDelete, URL: url}}
	data, _ := json.Marshal(bundleJSON{ResourceType: "Bundle", Type: "transaction", Entry: []entryJSON{entry}}, lenient) // texts alone, which cannot fail
	return data
}

// SkippedEmptyEntry is the kind under which a [Decoder] counts an entry of a Bundle that only names a resource.
const SkippedEmptyEntry = "Bundle entry with no resource"
